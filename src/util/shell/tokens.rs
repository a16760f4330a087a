//! Splits a command line into words and operators, without expanding or validating it.
//!
//! Scanning can start anywhere and stop after any token, so the line may be part of a sentence.

use std::ops::Range;

/// Longer operators precede their prefixes.
const REDIRECTIONS: [&str; 11] = [
    "&>>", "<<<", "&>", ">>", ">&", ">|", "<<", "<&", "<>", ">", "<",
];
const CONTROL_OPERATORS: [&str; 9] = ["&&", "||", "|&", "|", "&", ";", "\n", "(", ")"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ShellToken {
    pub kind: ShellTokenKind,
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShellTokenKind {
    Word,
    /// A word with an unclosed quote or substitution. It extends to the end of the text.
    UnclosedWord,
    /// `|`, `&&`, `;`, a line feed, a parenthesis and the like.
    ControlOperator,
    /// With its file descriptor, as in `2>`.
    Redirection,
    Comment,
}

pub(crate) fn tokenize(text: &str) -> impl Iterator<Item = ShellToken> {
    std::iter::successors(scan_token(text, 0), |token| {
        scan_token(text, token.span.end)
    })
}

/// Returns the first token at or after byte `offset`.
pub(crate) fn scan_token(text: &str, offset: usize) -> Option<ShellToken> {
    let rest = skip_separators(&text[offset..]);
    let start = text.len() - rest.len();
    let descriptor_length = match rest.as_bytes() {
        [] => return None,
        [b'0'..=b'9', b'<' | b'>', ..] => 1,
        _ => 0,
    };
    let (kind, length) = if rest.starts_with('#') {
        (
            ShellTokenKind::Comment,
            rest.find('\n').unwrap_or(rest.len()),
        )
    } else if let Some(length) = match_operator(&rest[descriptor_length..], &REDIRECTIONS)
        && !is_process_substitution(&rest.as_bytes()[descriptor_length..])
    {
        (ShellTokenKind::Redirection, descriptor_length + length)
    } else if let Some(length) = match_operator(rest, &CONTROL_OPERATORS) {
        (ShellTokenKind::ControlOperator, length)
    } else {
        find_word_end(rest).map_or((ShellTokenKind::UnclosedWord, rest.len()), |end| {
            (ShellTokenKind::Word, end)
        })
    };
    Some(ShellToken {
        kind,
        span: start..start + length,
    })
}

/// Whether `word` has the form `NAME=value`.
pub(crate) fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| super::is_variable_name(name))
}

/// Skips spaces and line continuations.
fn skip_separators(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
        match text.strip_prefix("\\\n").or(text.strip_prefix("\\\r\n")) {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

fn match_operator(text: &str, operators: &[&str]) -> Option<usize> {
    operators
        .iter()
        .find(|operator| text.starts_with(**operator))
        .map(|operator| operator.len())
}

fn is_process_substitution(bytes: &[u8]) -> bool {
    matches!(bytes, [b'<' | b'>', b'(', ..])
}

/// Returns the length of the word that starts `text`, or `None` if it is not closed.
fn find_word_end(text: &str) -> Option<usize> {
    // The closing delimiter of each open construct. `$` stands for the quote that ends `$'…'`.
    let mut delimiters = Vec::new();
    let mut characters = text.char_indices().peekable();
    while let Some((index, character)) = characters.next() {
        let next = characters.peek().map(|(_, next)| *next);
        let (delimiter, skips_next) = match (delimiters.last().copied(), character, next) {
            (Some('\'' | '$'), '\'', _)
            | (Some('"'), '"', _)
            | (Some('`'), '`', _)
            | (Some(')'), ')', _)
            | (Some('}'), '}', _) => {
                delimiters.pop();
                (None, false)
            }
            (Some('\''), ..) => (None, false),
            (_, '\\', _) => (None, true),
            (Some('$' | '`'), ..) => (None, false),
            (_, '$', Some('(')) | (None, '<' | '>' | '=', Some('(')) => (Some(')'), true),
            (_, '$', Some('{')) => (Some('}'), true),
            (_, '`', _) => (Some('`'), false),
            (Some('"'), ..) => (None, false),
            (_, '$', Some('\'')) => (Some('$'), true),
            (_, '\'' | '"', _) => (Some(character), false),
            (Some(_), '(', _) => (Some(')'), false),
            (None, ..) if character.is_whitespace() || "|&;<>()".contains(character) => {
                return Some(index);
            }
            _ => (None, false),
        };
        delimiters.extend(delimiter);
        characters.next_if(|_| skips_next);
    }
    delimiters.is_empty().then_some(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_at_operators_outside_quotes_and_substitutions() {
        let cases: [(&str, &[&str]); 5] = [
            (
                "a|b 2>&1 >>f&&c",
                &["a", "|", "b", "2>&", "1", ">>", "f", "&&", "c"],
            ),
            (
                "a 'b | c'\"d ' $(e \")\")\" \\\n f",
                &["a", "'b | c'\"d ' $(e \")\")\"", "f"],
            ),
            (
                "diff <(sort a) ${b:-c d};e #f g",
                &["diff", "<(sort a)", "${b:-c d}", ";", "e", "#f g"],
            ),
            (
                "a $'it\\'s x' b\\ c 2&>f",
                &["a", "$'it\\'s x'", "b\\ c", "2", "&>", "f"],
            ),
            ("echo it's open", &["echo", "it's open"]),
        ];
        for (text, expected) in cases {
            let actual: Vec<_> = tokenize(text).map(|token| &text[token.span]).collect();
            assert_eq!(actual, expected);
        }
        assert_eq!(
            scan_token("\"$(a)", 0).unwrap().kind,
            ShellTokenKind::UnclosedWord
        );
    }
}
