//! Joins the arguments of the `sask` process into the text of a question. The shell has removed
//! their quotes, so the word boundaries that matter are restored as quotes or backticks.

use std::borrow::Cow;
use std::path::Path;

use super::boundary::{read_word, starts_quantity};
use super::quoted::is_command;
use super::word_class::{WordClass, classify_word, is_script_name};
use super::{MAX_QUESTION_BYTES, SegmentKind, WorkloadOrigin, split_segments};
use crate::solver::workload::{Workload, starts_with_job_variable};
use crate::util::shell::{self, ShellTokenKind};

/// Replaces an argument that needs quotes while the arguments are located. It is a path, so that
/// it continues a command, and it starts none.
const PLACEHOLDER: &str = "a/b";

/// Returns the question that `words` form, with `command`, the arguments after `--`, as its command.
pub fn join_arguments(words: &[&str], command: &[&str]) -> String {
    let mut text = match words {
        [word] => (*word).to_owned(),
        _ => {
            let is_program_argument = find_program_arguments(words);
            let quoted = (0..words.len())
                .map(|index| requote_word(words, index, is_program_argument[index]));
            quoted.collect::<Vec<_>>().join(" ")
        }
    };
    let code = match command {
        [] => return text,
        // As for ssh, a single argument is shell source.
        [code] if !Path::new(code).is_file() => (*code).to_owned(),
        _ => command
            .iter()
            .map(|word| shell::quote_argument(word))
            .collect::<Vec<_>>()
            .join(" "),
    };
    text.extend([" -- ", &enclose_in_backticks(&code)]);
    text
}

/// Returns for each of `words` whether it is an argument of an unquoted command or script.
pub fn find_program_arguments(words: &[&str]) -> Vec<bool> {
    let (mut text, mut offsets) = (String::new(), Vec::new());
    for index in 0..words.len() {
        offsets.push(text.len());
        let follows_option = index > 0 && classify_word(words[index - 1]) == WordClass::Option;
        let is_prose = words[index].contains(' ') && !follows_option && describes_job(words[index]);
        let word = match words[index].split_once('=') {
            _ if !needs_quotes(words, index) || is_prose => words[index].into(),
            Some((name, _))
                if !name.contains(' ')
                    && !words[index].contains(" -")
                    && (name.starts_with('-') || shell::is_assignment(words[index])) =>
            {
                format!("{name}={PLACEHOLDER}")
            }
            _ if index > 0 && words[index - 1] == "run" => "\n".into(),
            _ => PLACEHOLDER.into(),
        };
        text.extend([&word, " "]);
    }
    let mut is_argument = vec![false; words.len()];
    if text.len() > MAX_QUESTION_BYTES {
        return is_argument;
    }
    for segment in split_segments(&text, 0) {
        if let SegmentKind::Workload(workload) = segment.kind
            && workload.origin != WorkloadOrigin::Delimited
        {
            let first = offsets.partition_point(|offset| *offset <= workload.source.start);
            let end = offsets.partition_point(|offset| *offset < workload.source.end);
            is_argument[first..end.max(first)].fill(true);
        }
    }
    is_argument
}

/// Whether the question that `words` form ends in an unquoted command, which a further option would
/// continue. A file name that the sentence only mentions is not one.
pub fn ends_in_command(words: &[&str]) -> bool {
    let text = join_arguments(words, &[]);
    let last = (text.len() <= MAX_QUESTION_BYTES).then(|| split_segments(&text, 0).pop());
    let Some(SegmentKind::Workload(segment)) = last.flatten().map(|segment| segment.kind) else {
        return false;
    };
    match (segment.origin, segment.workload) {
        (WorkloadOrigin::Delimited, _) => false,
        (WorkloadOrigin::Introduced, _) | (WorkloadOrigin::Recognized, Workload::Command(_)) => {
            true
        }
        _ => text[segment.source].contains(' '),
    }
}

fn requote_word<'a>(words: &[&'a str], index: usize, is_program_argument: bool) -> Cow<'a, str> {
    let word = words[index];
    let previous = index.checked_sub(1).map_or("", |index| words[index]);
    let name = word.split('=').next().unwrap_or(word);
    let is_option_value = word.starts_with("--")
        && name.len() < word.len()
        && !name.contains(' ')
        && !word.contains(" --")
        || word.starts_with("--wrap=")
        || previous.starts_with('-')
            && !previous.contains(['=', ' '])
            && (previous == "--wrap"
                || !describes_job(word) && !is_command(word, WorkloadOrigin::Recognized));
    let evidence = if previous == "run" {
        WorkloadOrigin::Delimited
    } else {
        WorkloadOrigin::Introduced
    };
    if is_program_argument && would_expand(word) {
        shell::quote_argument(word)
    } else if !needs_quotes(words, index) {
        word.into()
    } else if is_program_argument || is_option_value && word.contains(' ') {
        shell::quote_argument(word)
    } else if !word.contains(char::is_whitespace) && previous != "run" {
        word.into()
    } else if is_script_name(word)
        && (previous == "sbatch"
            || Path::new(word).is_file()
            || !describes_job(word) && !is_command(word, WorkloadOrigin::Recognized))
    {
        format!("\"{word}\"").into()
    } else if is_command(word, evidence)
        && (previous == "run" || !describes_job(word) || !ends_in_prose(word))
    {
        enclose_in_backticks(word).into()
    } else {
        word.into()
    }
}

/// Whether `word` has a glob or a variable. The user's shell has left it, so it is literal. Only a
/// variable of the job, which can have no value before the job starts, is left to expand.
fn would_expand(word: &str) -> bool {
    word.trim_end_matches('?').contains(['*', '?', '['])
        || word
            .match_indices('$')
            .any(|(index, _)| !starts_with_job_variable(&word[index..]))
}

/// Whether the word would split or lose characters if it were joined to a command line as it is.
/// A lone operator does not count: the user has quoted it to pass it on to the job.
fn needs_quotes(words: &[&str], index: usize) -> bool {
    let word = words[index];
    let is_operator = shell::tokenize(word)
        .next()
        .is_some_and(|token| match token.kind {
            ShellTokenKind::Redirection => !word.contains(' '),
            ShellTokenKind::ControlOperator => token.span.len() == word.len(),
            _ => false,
        });
    if is_operator {
        return is_operator_an_operand(words, index);
    }
    let is_punctuation_value = matches!(word, "," | ":" | "?" | "!")
        && index > 0
        && words[index - 1].len() == 2
        && words[index - 1].starts_with('-');
    word.is_empty()
        || is_punctuation_value
        || word
            .trim_end_matches(';')
            .contains(|c: char| c.is_whitespace() || "'\"\\();|&<>#`".contains(c))
        || word.contains('{') && !word.contains("${")
}

/// Whether a lone operator is data, as in `grep -c '>' in.fa` and `cut -d '|'`.
fn is_operator_an_operand(words: &[&str], index: usize) -> bool {
    let mut earlier = words[..index].iter().rev().take(8).copied().peekable();
    let follows_separator_option = earlier.next_if(|word| {
        [
            "-d",
            "-F",
            "--sep",
            "--separator",
            "--delim",
            "--delimiter",
            "{}",
        ]
        .contains(word)
    });
    let program = earlier.find(|word| !word.starts_with('-'));
    follows_separator_option.is_some()
        || program.is_some_and(|program| program.ends_with("grep") || program == "tr")
}

/// Whether `text` has a quantity, as "on 4 GPUs" does.
pub(super) fn describes_job(text: &str) -> bool {
    let offsets = text
        .split_whitespace()
        .filter_map(|word| text.substr_range(word));
    offsets
        .filter(|span| text[span.start..].starts_with(char::is_alphanumeric))
        .filter_map(|span| read_word(text, span.start))
        .any(|word| starts_quantity(text, &word))
}

/// Whether a description of the job follows the command that starts `text`.
fn ends_in_prose(text: &str) -> bool {
    let segments = split_segments(text, 0);
    segments.last().is_some_and(|last| {
        last.kind == SegmentKind::Prose && describes_job(&text[last.span.clone()])
    })
}

/// Returns `code` as a Markdown code span, whose fence is longer than any run of backticks in it.
pub(in crate::question) fn enclose_in_backticks(code: &str) -> String {
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) = (
        "`".repeat(longest_run + 1),
        if longest_run > 0 { " " } else { "" },
    );
    format!("{fence}{padding}{code}{padding}{fence}")
}
