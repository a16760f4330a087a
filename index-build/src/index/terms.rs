//! Converts text to terms, identically for pages, questions and synonym rules.
//!
//! A token is a run of letters and digits, or several runs joined by `-`, `_` or `.`. Every other
//! character is a separator, so a question has no query syntax.

use super::english;

/// Longer words, such as keys and checksums, are not indexed.
const MAX_WORD_BYTES: usize = 32;
/// A token with more words is a path or a URL, and gets no compound term.
const MAX_COMPOUND_WORDS: usize = 5;
const JOINERS: [char; 3] = ['-', '_', '.'];

#[derive(Clone, Debug, PartialEq)]
pub struct AnalyzedWord {
    /// Lowercase.
    pub text: String,
    pub term: String,
    /// False for a stop word, which can still be part of a phrase in a synonym rule.
    pub is_indexed: bool,
    /// The terms of the subwords of an identifier such as `QuotaExceeded` or `python3`.
    pub subword_terms: Vec<String>,
}

impl AnalyzedWord {
    pub fn new(original: &str) -> Self {
        let text = original.to_lowercase();
        let is_indexed = text.len() <= MAX_WORD_BYTES && !english::is_stop_word(&text);
        let (term, subword_terms) = if is_indexed {
            (english::stem_word(&text), split_subwords(original))
        } else {
            (text.clone(), vec![])
        };
        Self {
            text,
            term,
            is_indexed,
            subword_terms,
        }
    }
}

/// Splits `text` into tokens. A phrasal verb such as "log in" becomes one token.
pub fn tokenize(text: &str) -> impl Iterator<Item = &str> {
    let mut lookahead = split_token(text);
    std::iter::from_fn(move || {
        let (token, rest) = lookahead?;
        lookahead = split_token(rest);
        if let Some((next, after)) = lookahead
            && let Some(compound) = english::join_phrasal_verb(token, next)
            && rest[..rest.len() - after.len() - next.len()]
                .trim()
                .is_empty()
        {
            lookahead = split_token(after);
            return Some(compound);
        }
        Some(token)
    })
}

/// Returns the first token and the remaining text.
fn split_token(text: &str) -> Option<(&str, &str)> {
    let text = &text[text.find(char::is_alphanumeric)?..];
    let run_end = text
        .find(|c: char| !c.is_alphanumeric() && !JOINERS.contains(&c))
        .unwrap_or(text.len());
    let end = text[..run_end].trim_end_matches(JOINERS).len();
    Some(text.split_at(if text[end..].starts_with("++") {
        end + 2
    } else {
        end
    }))
}

pub fn analyze_words(token: &str) -> impl Iterator<Item = AnalyzedWord> {
    split_words(token).map(AnalyzedWord::new)
}

pub(super) fn split_words(token: &str) -> impl Iterator<Item = &str> {
    token.split(JOINERS).filter(|word| !word.is_empty())
}

/// Returns the term of `words` concatenated, so that `multi-node` matches `multinode`.
pub fn join_compound(words: &[AnalyzedWord]) -> Option<String> {
    let concatenate_words = || {
        words
            .iter()
            .map(|word| word.text.as_str())
            .collect::<String>()
    };
    let is_within_limit = (2..=MAX_COMPOUND_WORDS).contains(&words.len());
    is_within_limit
        .then(concatenate_words)
        .filter(|text| text.len() <= 2 * MAX_WORD_BYTES)
        .map(|text| english::stem_word(&text))
}

fn split_subwords(word: &str) -> Vec<String> {
    if !word.is_ascii() || word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()) {
        return Vec::new();
    }
    let (bytes, mut start, mut subword_terms) = (word.as_bytes(), 0, Vec::new());
    for end in 1..=bytes.len() {
        let is_boundary = bytes.get(end).is_none_or(|next| {
            let is_before_lowercase = bytes.get(end + 1).is_some_and(u8::is_ascii_lowercase);
            next.is_ascii_alphabetic() != bytes[end - 1].is_ascii_alphabetic()
                || next.is_ascii_uppercase()
                    && (bytes[end - 1].is_ascii_lowercase() || is_before_lowercase)
        });
        if is_boundary {
            let subword = word[start..end].to_ascii_lowercase();
            let is_word = bytes[start].is_ascii_alphabetic() && !english::is_stop_word(&subword);
            if is_word && (3..word.len()).contains(&subword.len()) {
                subword_terms.push(english::stem_word(&subword));
            }
            start = end;
        }
    }
    subword_terms
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extract_terms(text: &str) -> Vec<String> {
        let extract_token_terms = |token| {
            let words: Vec<_> = analyze_words(token).collect();
            let compound_term = join_compound(&words);
            let is_indexed = words.into_iter().filter(|word| word.is_indexed);
            is_indexed
                .flat_map(|word| [vec![word.term], word.subword_terms].concat())
                .chain(compound_term)
        };
        tokenize(text).flat_map(extract_token_terms).collect()
    }

    #[test]
    fn identifiers_yield_compound_and_subword_terms() {
        assert_eq!(
            extract_terms("--mem-per-cpu=2G"),
            ["mem", "per", "cpu", "mempercpu", "2g"]
        );
        assert_eq!(
            extract_terms("$TMPDIR, h100 and C++."),
            ["tmpdir", "h100", "c++"]
        );
        assert_eq!(
            extract_terms("QOSMaxJobs python3"),
            ["qosmaxjob", "qos", "max", "job", "python3", "python"]
        );
    }

    #[test]
    fn inflected_forms_share_a_term() {
        let equivalent_pairs = [
            ("Logging\u{a0} in", "login"),
            ("backed up", "backups"),
            ("optimisation", "optimize"),
            ("it ran", "running"),
            ("I can't find the files", "finding a file"),
        ];
        for (left, right) in equivalent_pairs {
            assert_eq!(extract_terms(left), extract_terms(right), "{left}");
        }
        assert_eq!(extract_terms("the log. In it"), ["log"]);
    }

    proptest::proptest! {
        #[test]
        fn terms_never_contain_separators(text in "\\PC*|[a-zA-Zß0-9+._ -]*") {
            for term in extract_terms(&text) {
                assert!(!term.is_empty() && !term.contains([' ', '\t', '\n', ',', '|']), "{term:?}");
            }
        }
    }
}
