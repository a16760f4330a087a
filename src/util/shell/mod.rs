//! Quoting for a POSIX shell, and the tokens of a command line.

mod tokens;

use std::borrow::Cow;

pub(crate) use tokens::{ShellTokenKind, is_assignment, scan_token, tokenize};

/// Returns `text` as one word, quoted only if a POSIX shell would otherwise interpret it.
pub fn quote_word(text: &str) -> Cow<'_, str> {
    match text.split_once('=') {
        _ if is_literal(text) && !text.is_empty() && !text.starts_with('=') => text.into(),
        Some((option, value)) if option.starts_with("--") && is_literal(option) => {
            format!("{option}={}", force_quotes(value)).into()
        }
        _ => force_quotes(text).into(),
    }
}

/// Returns `words` as a command line, each quoted as needed.
pub fn join_quoted(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words
        .into_iter()
        .map(|text| quote_word(text.as_ref()).into_owned())
        .collect::<Vec<_>>()
        .join(" ")
}

/// As [`quote_word`], but a leading `~/`, `$NAME/` or `${NAME}/` still expands.
pub(crate) fn quote_path(path: &str) -> Cow<'_, str> {
    let Some((root, rest)) = path.split_once('/') else {
        return quote_word(path);
    };
    let rest = if rest.is_empty() {
        rest.into()
    } else {
        quote_word(rest)
    };
    match root
        .strip_prefix('$')
        .map(|name| name.trim_matches(['{', '}']))
    {
        Some(name) if is_variable_name(name) => format!("\"${name}\"/{rest}").into(),
        _ if root.strip_prefix('~').is_some_and(is_literal) => format!("{root}/{rest}").into(),
        _ => quote_word(path),
    }
}

/// Quotes one argument of the user's program for bash. Unlike [`quote_word`] it keeps control
/// characters, as escapes. A leading `~/` still expands, and `NAME=value` is still an assignment.
pub(crate) fn quote_argument(text: &str) -> Cow<'_, str> {
    match text.split_once('=') {
        Some((name, value)) if is_assignment(text) && !is_literal(value) => {
            format!("{name}={}", quote_value(value)).into()
        }
        _ => quote_value(text),
    }
}

fn quote_value(text: &str) -> Cow<'_, str> {
    if text.contains(char::is_control) {
        let escaped: String = text.chars().map(escape_ansi_c).collect();
        format!("$'{escaped}'").into()
    } else if text.starts_with("~/") {
        quote_path(text)
    } else {
        quote_word(text)
    }
}

fn escape_ansi_c(character: char) -> String {
    match character {
        '\'' | '\\' | '\n' | '\t' | '\r' => character.escape_default().to_string(),
        _ if character.is_control() => character
            .to_string()
            .bytes()
            .map(|byte| format!("\\x{byte:02x}"))
            .collect(),
        _ => character.to_string(),
    }
}

/// shlex also quotes `=`, `,` and `%`, which would put quotes on nearly every sbatch option.
fn is_literal(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_./:,%+@=".contains(&byte))
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Replaces control characters with spaces: no quoting makes them safe in a pasted line.
fn force_quotes(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    // shlex changes the quoting style at each special character, which makes a command unreadable.
    if !text.contains(['\'', '\\', '!']) && !is_literal(&text) {
        return format!("'{text}'");
    }
    shlex::try_quote(&text)
        .map(Cow::into_owned)
        .expect("only NUL cannot be quoted, and it is a control character")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate_words(fragments: &[&str]) -> Vec<String> {
        let mut rng = fastrand::Rng::with_seed(1);
        (0..500)
            .map(|_| {
                (0..rng.usize(..5))
                    .map(|_| fragments[rng.usize(..fragments.len())])
                    .collect()
            })
            .collect()
    }

    fn split_with_bash(arguments: &str) -> Vec<String> {
        let output = std::process::Command::new("bash")
            .args(["-c", &format!("printf '%s\\0' {arguments}")])
            .env("HOME", "/home/u")
            .output();
        let stdout = String::from_utf8(output.unwrap().stdout).unwrap();
        stdout.split_terminator('\0').map(str::to_owned).collect()
    }

    const FRAGMENTS: [&str; 16] = [
        "--a=", "'", "\"", "$(id)", "`id`", " ", ";", "*", "~", "\\", "!", "{a,b}", "#", "x", "=",
        "é",
    ];

    #[test]
    fn quotes_only_words_that_need_it() {
        assert_eq!(
            join_quoted(["sbatch", "--array=0-9%2", "--constraint=a|b", "my job.sh"]),
            "sbatch --array=0-9%2 --constraint='a|b' 'my job.sh'"
        );
    }

    #[test]
    fn quoted_words_round_trip_through_bash() {
        let words = generate_words(&FRAGMENTS);
        assert_eq!(split_with_bash(&join_quoted(&words)), words);
    }

    #[test]
    fn quoted_arguments_keep_control_characters() {
        let words = generate_words(&[&FRAGMENTS[..], &["\n", "\t", "\u{1b}", "\u{85}"]].concat());
        let quoted: Vec<_> = words.iter().map(|text| quote_argument(text)).collect();
        assert_eq!(split_with_bash(&quoted.join(" ")), words);
    }

    #[test]
    fn only_the_root_of_a_path_expands() {
        let paths = [
            "~/my job.sh",
            "$HOME/$(id).sh",
            "${HOME}/a",
            "a/~/$HOME",
            "$(id)/a",
        ];
        assert_eq!(
            split_with_bash(&paths.map(quote_path).join(" ")),
            [
                "/home/u/my job.sh",
                "/home/u/$(id).sh",
                "/home/u/a",
                "a/~/$HOME",
                "$(id)/a"
            ]
        );
    }
}
