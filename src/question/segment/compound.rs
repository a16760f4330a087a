//! Reads a shell loop or conditional as one unit, since its keywords are also English words.

use super::boundary::{CommandWord, read_next};
use crate::solver::programs::ProgramKind;
use crate::util::shell::{self, ShellTokenKind};

/// The keyword that starts the body must be within this many bytes.
const MAX_HEADER_BYTES: usize = 512;

/// Returns the compound command that `keyword` opens. One that is not closed ends with `text`.
pub(super) fn read_compound_command<'a>(
    text: &'a str,
    keyword: &CommandWord<'a>,
) -> Option<CommandWord<'a>> {
    let body_keyword = match keyword.text {
        "for" | "while" | "until" => "do",
        "if" => "then",
        "case" => ";",
        _ => return None,
    };
    let start = keyword.span.start;
    let header = &text[start..text.floor_char_boundary(start + MAX_HEADER_BYTES)];
    let has_condition = match keyword.text {
        "for" | "case" => {
            header.split_whitespace().nth(2) == Some("in")
                || header[keyword.text.len()..].trim_start().starts_with("((")
        }
        _ => {
            header.split_whitespace().nth(1) == Some("!")
                || read_next(text, keyword).is_some_and(|next| {
                    next.is_code()
                        || next.text.contains('=')
                        || ProgramKind::of(next.text).is_some()
                })
        }
    };
    let has_body = header.contains(";;") && body_keyword == ";"
        || (header.split([';', '\n']).skip(1))
            .any(|clause| clause.split_whitespace().next() == Some(body_keyword));
    (has_condition && has_body)
        .then(|| CommandWord::for_path(text, start..start + find_length(&text[start..])))
}

/// Returns the test at `start`, such as `[ -f a ]`, if an operator makes it a command's condition.
pub(super) fn read_test_command(text: &str, start: usize) -> Option<CommandWord<'_>> {
    let header = &text[start..text.floor_char_boundary(start + MAX_HEADER_BYTES)];
    let closing = [("[ ", " ]"), ("[[ ", " ]]")]
        .into_iter()
        .find_map(|(opening, closing)| header.starts_with(opening).then_some(closing))?;
    let length = header.find(closing)? + closing.len();
    let operator = header[length..].trim_start().get(..2)?;
    matches!(operator, "&&" | "||").then(|| CommandWord::for_path(text, start..start + length))
}

/// Returns the length of the compound command that starts `code`.
fn find_length(code: &str) -> usize {
    let (mut depth, mut expects_program) = (0, true);
    for token in shell::tokenize(code) {
        let word = &code[token.span.clone()];
        match word.trim_end_matches([',', '.', '?']) {
            "for" | "while" | "until" | "if" | "case" if expects_program => depth += 1,
            closing @ ("done" | "fi" | "esac") if expects_program => {
                depth -= 1;
                if depth == 0 {
                    return token.span.start + closing.len();
                }
            }
            _ => {}
        }
        expects_program = token.kind == ShellTokenKind::ControlOperator
            || expects_program && matches!(word, "do" | "then" | "else");
    }
    code.trim_end().len()
}
