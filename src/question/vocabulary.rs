//! Looks words up in `knowledge/words.txt`, which `build.rs` compiles into a perfect hash map.

use super::token::TokenKind;

/// The maximum number of words in one phrase.
pub(super) const MAX_PHRASE_WORDS: usize = 5;

/// Maps each phrase to the label of its line.
static LABELS: phf::Map<&str, &str> = include!(concat!(env!("OUT_DIR"), "/words.rs"));

/// Appends a word as the table spells it.
pub(super) fn append_folded(word: &str, out: &mut String) {
    for letter in word.chars().flat_map(char::to_lowercase) {
        match letter {
            'ä' => out.push_str("ae"),
            'ö' => out.push_str("oe"),
            'ü' => out.push_str("ue"),
            'ß' => out.push_str("ss"),
            '\'' | '’' => {}
            _ => out.push(letter),
        }
    }
}

/// The token kind of a folded phrase.
pub(super) fn look_up_phrase(phrase: &str) -> Option<TokenKind<'static>> {
    TokenKind::from_label(LABELS.get(phrase)?)
}

/// The token kind of one word, as it was typed.
pub(super) fn look_up_word(word: &str) -> Option<TokenKind<'static>> {
    let mut folded = String::new();
    append_folded(word, &mut folded);
    look_up_phrase(&folded).or_else(|| parse_german_number(&folded).map(TokenKind::NumberWord))
}

/// Numbers that German writes as one word: `achtundvierzig`, `zweihundert`, `zweieinhalb`.
fn parse_german_number(word: &str) -> Option<f64> {
    let part = |word: &str, empty: Option<f64>| match (word, look_up_phrase(word)) {
        ("", _) => empty,
        ("ein", _) => Some(1.0),
        (_, Some(TokenKind::NumberWord(value))) => Some(value),
        _ => parse_german_number(word),
    };
    if word.len() > 48 {
        None
    } else if let Some(whole) = word.strip_suffix("einhalb") {
        Some(part(whole, None)? + 0.5)
    } else if let Some((thousands, rest)) = word.split_once("tausend") {
        Some(part(thousands, Some(1.0))? * 1000.0 + part(rest, Some(0.0))?)
    } else if let Some((hundreds, rest)) = word.split_once("hundert") {
        Some(part(hundreds, Some(1.0))? * 100.0 + part(rest, Some(0.0))?)
    } else {
        let (ones, tens) = word.split_once("und")?;
        Some(part(ones, None)? + part(tens, None)?)
    }
}

/// Words that are corrected in any position. A typo in one of them would change the answer.
const ALWAYS_CORRECTED_WORDS: &[&str] = &[
    "partition",
    "partitions",
    "interactive",
    "interactively",
    "walltime",
    "runtime",
    "memory",
    "exclusive",
    "maximum",
    "default",
    "account",
    "nvidia",
    "without",
    "checkpoint",
    "island",
    "altogether",
    "limit",
    "total",
    "session",
    "nvlink",
    "array",
    "speicher",
    "arbeitsspeicher",
    "interaktiv",
    "laufzeit",
    "nodes",
    "hours",
    "minutes",
];
/// Words that are corrected after a number.
const UNIT_WORDS: &[&str] = &[
    "hours",
    "hour",
    "minutes",
    "mins",
    "seconds",
    "days",
    "weeks",
    "week",
    "nodes",
    "node",
    "cores",
    "core",
    "cpus",
    "gpus",
    "gpu",
    "tasks",
    "task",
    "ranks",
    "threads",
    "processes",
    "cards",
    "gigabytes",
    "terabytes",
    "jobs",
    "runs",
    "stunden",
    "minuten",
    "tage",
    "knoten",
    "kerne",
];

/// The word that an unknown one misspells. Only a near miss counts, since most unknown words are
/// simply not about resources.
pub(super) fn correct_spelling(word: &str, after_number: bool) -> Option<&'static str> {
    let word = word.to_ascii_lowercase();
    let counted = if after_number { UNIT_WORDS } else { &[] };
    let near = |known: &&str| {
        let allowed = if known.len() >= 9 { 2 } else { 1 };
        known.as_bytes().first() == word.as_bytes().first()
            && word.len() >= 3
            && word.len().abs_diff(known.len()) <= allowed
            && strsim::osa_distance(&word, known) <= allowed
    };
    // A doubled letter forms no other word, so that typo is corrected without a number too.
    let is_doubled_letter = |known: &&str| {
        let mut doubled = (1..word.len()).filter(|index| {
            word.is_ascii() && word.as_bytes()[*index] == word.as_bytes()[index - 1]
        });
        known.len() + 1 == word.len()
            && doubled.any(|index| {
                known.get(..index) == word.get(..index)
                    && known.get(index..) == word.get(index + 1..)
            })
    };
    counted
        .iter()
        .chain(ALWAYS_CORRECTED_WORDS)
        .copied()
        .find(near)
        .or_else(|| UNIT_WORDS.iter().copied().find(is_doubled_letter))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    const TEXT: &str = include_str!("../../knowledge/words.txt");

    #[test]
    fn every_phrase_is_well_formed_listed_once_and_found() {
        let (mut seen, mut twice) = (HashSet::new(), Vec::new());
        for line in TEXT
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            let (label, phrases) = line.split_once(": ").expect(line);
            let kind = TokenKind::from_label(label).expect(label);
            for listed in phrases.split(", ") {
                let plain =
                    |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b' ';
                assert!(
                    listed.bytes().all(plain) && listed.split(' ').count() <= MAX_PHRASE_WORDS,
                    "{listed}"
                );
                if seen.insert(listed) {
                    assert_eq!(look_up_phrase(listed), Some(kind), "{listed}");
                } else {
                    twice.push(listed);
                }
            }
        }
        assert_eq!(twice, [""; 0]);
        assert!(
            ALWAYS_CORRECTED_WORDS
                .iter()
                .chain(UNIT_WORDS)
                .all(|word| seen.contains(word))
        );
    }

    #[test]
    fn reads_german_compounds() {
        for (text, value) in [
            ("Achtundvierzig", 48.0),
            ("zweieinhalb", 2.5),
            ("einhundertzwanzig", 120.0),
        ] {
            assert_eq!(look_up_word(text), Some(TokenKind::NumberWord(value)));
        }
        assert_eq!(look_up_word("Grund"), None);
    }

    #[test]
    fn corrects_only_near_misses() {
        assert_eq!(correct_spelling("huors", true), Some("hours"));
        assert_eq!(correct_spelling("partiton", false), Some("partition"));
        assert_eq!(
            [
                correct_spelling("coers", false),
                correct_spelling("cats", true),
                correct_spelling("modes", true)
            ],
            [None; 3]
        );
    }
}
