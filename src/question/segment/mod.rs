//! Splits a question into prose and what the job runs. This is the first step in reading a
//! question and needs no site. Later steps interpret only the prose, so that a flag of the user's
//! program never becomes a Slurm option.
//!
//! | A workload is | Module |
//! |---|---|
//! | What follows `--`, and a quoted or backticked span | `quoted` |
//! | The operands of a pasted `sbatch` or `srun` line, and `--wrap` | `slurm_line` |
//! | What follows `run`, a script's name, and a program with arguments | `unquoted` |
//!
//! `argv` turns the arguments of the `sask` process into text that splits the same way.

mod argv;
mod boundary;
mod compound;
mod description;
mod quoted;
mod slurm_line;
#[cfg(test)]
mod tests;
mod unquoted;
mod word_class;

use std::borrow::Cow;

pub(super) use self::argv::enclose_in_backticks;
pub use self::argv::{ends_in_command, find_program_arguments, join_arguments};
use self::boundary::Dispute;
pub(super) use self::word_class::find_extension;
use self::word_class::find_interpreter;
pub use self::word_class::is_script_name;
use super::MAX_QUESTION_BYTES;
use super::ambiguity::AmbiguityKind;
use super::assumption::AssumptionKind;
use super::token::Span;
use crate::solver::programs::ProgramKind;
use crate::solver::workload::{ScriptCall, ShellCommand, Workload};
use crate::util::shell::{self, ShellTokenKind};

/// Characters that may precede a word without belonging to it.
const OPENING_PUNCTUATION: [char; 3] = ['(', '[', '\u{feff}'];

/// A longer word is not split at its commas, which keeps the work linear in the question.
const MAX_LIST_BYTES: usize = 256;

/// Whether a word starts a workload is decided from this much text, so that an unclosed quote is
/// not scanned to its end from every word.
const MAX_PROBE_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Segment {
    pub span: Span,
    pub kind: SegmentKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum SegmentKind {
    Prose,
    /// Its span includes the `run` or `--` that introduces it, and its quotes.
    Workload(Box<WorkloadSegment>),
    /// Shell source that the job does not run, such as `| tee id.txt` after an sbatch line.
    Ignored,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct WorkloadSegment {
    pub workload: Workload,
    /// The byte range of the command or of the script with its arguments, inside any quotes.
    pub source: Span,
    pub origin: WorkloadOrigin,
    pub assumption: Option<AssumptionKind>,
    pub ambiguity: Option<AmbiguityKind>,
    /// The last argument, if it is a plain word that could also be one of a site's names.
    pub trailing_word: Option<Span>,
    /// The words after the command, if only one of a site's names would make them a description.
    pub unknown_phrase: Option<Span>,
    dispute: Option<Dispute>,
}

/// What marks a segment as a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum WorkloadOrigin {
    /// A source file that the prose names in passing.
    Mentioned,
    /// Its own form: a script's name, or a program with arguments.
    Recognized,
    /// `run`, `sbatch` or a similar word before it.
    Introduced,
    /// Backticks or `--`, which also fix its end.
    Delimited,
}

/// Splits `text[start..]` into consecutive segments that cover it.
pub(super) fn split_segments(text: &str, start: usize) -> Vec<Segment> {
    let mut splitter = Splitter {
        text,
        prose_start: start,
        segments: Vec::new(),
        quote_depth: 0,
    };
    splitter.split_range(start..text.len());
    splitter.end_prose(text.len());
    let mut segments = splitter.segments;
    boundary::resolve_disputes(text, &mut segments);
    segments
}

/// Returns `text` with each byte outside its prose replaced by a space, so that offsets are kept.
pub fn mask_workloads(text: &str) -> Cow<'_, str> {
    let mut masked = Cow::from(text);
    if text.len() <= MAX_QUESTION_BYTES {
        for Segment { span, kind } in split_segments(text, 0) {
            if kind != SegmentKind::Prose {
                masked
                    .to_mut()
                    .replace_range(span.clone(), &" ".repeat(span.len()));
            }
        }
    }
    masked
}

/// Returns the unquoted words of each command and script call in `text`.
pub fn list_workload_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for segment in split_segments(text, 0) {
        if let SegmentKind::Workload(segment) = segment.kind {
            let code = match segment.workload {
                Workload::Script(call) => {
                    words.push(call.path);
                    call.arguments
                }
                Workload::Command(command) | Workload::Wrapped(command) => command.0,
            };
            words.extend(
                shell::tokenize(&code).map(|token| quoted::unquote_word(&code[token.span])),
            );
        }
    }
    words
}

struct Splitter<'a> {
    text: &'a str,
    /// The end of the last segment.
    prose_start: usize,
    segments: Vec<Segment>,
    /// How many quotations enclose the range that is being split.
    quote_depth: usize,
}

/// The position of a word that may start a workload.
#[derive(Clone, Copy)]
struct WordCursor<'a> {
    /// The question, up to the end of the line or of the enclosing quotes.
    text: &'a str,
    /// The start of the prose before the word.
    prose_start: usize,
    offset: usize,
}

impl<'a> WordCursor<'a> {
    fn rest(self) -> &'a str {
        &self.text[self.offset..]
    }

    /// Returns `text`, up to `MAX_PROBE_BYTES` after the cursor.
    fn probe_text(self) -> &'a str {
        &self.text[..self.text.floor_char_boundary(self.offset + MAX_PROBE_BYTES)]
    }

    /// Whether a resource is among the last words before the cursor.
    fn follows_resources(self) -> bool {
        (self.previous_words().take(8)).any(|word| boundary::find_dimension(word).is_some())
    }

    /// Returns the words of the prose before the cursor, nearest first.
    fn previous_words(self) -> impl Iterator<Item = &'a str> {
        self.text[self.prose_start..self.offset]
            .split_whitespace()
            .rev()
    }
}

impl Splitter<'_> {
    fn split_range(&mut self, range: Span) {
        let (text, mut offset) = (&self.text[..range.end], range.start);
        let is_word_start = |index: usize, c: char| {
            let is_punctuation = OPENING_PUNCTUATION.contains(&c)
                && (c != '[' || compound::read_test_command(text, index).is_none());
            !c.is_whitespace() && !is_punctuation
        };
        while let Some((gap, _)) =
            (text[offset..].char_indices()).find(|(gap, c)| is_word_start(offset + gap, *c))
        {
            let cursor = WordCursor {
                text,
                prose_start: self.prose_start,
                offset: offset + gap,
            };
            offset = self
                .split_comment(cursor)
                .or_else(|| self.split_after_separator(cursor))
                .or_else(|| self.split_line_prefix(cursor))
                .or_else(|| self.split_quoted(cursor))
                .or_else(|| self.split_wrap_option(cursor))
                .or_else(|| self.split_slurm_line(cursor))
                .or_else(|| self.split_unquoted(cursor))
                .unwrap_or_else(|| skip_prose_word(cursor));
        }
    }

    /// Ignores a shell comment that directly follows a workload, unless it describes the job.
    fn split_comment(&mut self, cursor: WordCursor) -> Option<usize> {
        let follows_workload = !self.segments.is_empty()
            && cursor.rest().starts_with("# ")
            && cursor.previous_words().next().is_none();
        let comment = follows_workload
            .then(|| cursor.rest().lines().next())??
            .trim_end();
        (!argv::describes_job(comment)).then(|| {
            self.push_segment(
                cursor.offset..cursor.offset + comment.len(),
                SegmentKind::Ignored,
            )
        })
    }

    fn end_prose(&mut self, end: usize) {
        if self.prose_start < end {
            self.segments.push(Segment {
                span: self.prose_start..end,
                kind: SegmentKind::Prose,
            });
        }
    }

    /// Appends a segment, and returns its end.
    fn push_segment(&mut self, span: Span, kind: SegmentKind) -> usize {
        self.end_prose(span.start);
        self.prose_start = span.end;
        self.segments.push(Segment { span, kind });
        self.prose_start
    }

    fn push_workload(&mut self, span: Span, segment: WorkloadSegment) -> usize {
        let program = self.text[segment.source.clone()].split_whitespace().next();
        let is_query = program.and_then(ProgramKind::of) == Some(ProgramKind::SlurmClient)
            && !self.text[span.clone()].starts_with("--");
        self.push_segment(
            span,
            if is_query {
                SegmentKind::Ignored
            } else {
                SegmentKind::Workload(Box::new(segment))
            },
        )
    }
}

/// Returns the offset after the word at `cursor`, and after the value if it is a Slurm option.
fn skip_prose_word(cursor: WordCursor) -> usize {
    let rest = cursor.rest();
    let word_length = rest.find(char::is_whitespace).unwrap_or(rest.len());
    // In "2h,train.sh" a workload starts after the comma.
    let length = rest[..word_length]
        .find([',', ';'])
        .filter(|_| word_length <= MAX_LIST_BYTES)
        .map_or(word_length, |index| index + 1);
    slurm_line::find_option_end(cursor).unwrap_or(cursor.offset + length)
}

impl WorkloadSegment {
    fn new(workload: Workload, source: Span, origin: WorkloadOrigin) -> Self {
        let ambiguity = match &workload {
            Workload::Command(command) | Workload::Wrapped(command) if !command.is_complete() => {
                Some(AmbiguityKind::IncompleteCommand)
            }
            _ => None,
        };
        Self {
            workload,
            source,
            origin,
            assumption: None,
            ambiguity,
            trailing_word: None,
            unknown_phrase: None,
            dispute: None,
        }
    }

    /// Interprets `code`, the text at `source`: as a script call if it is one, else as a command.
    fn from_code(code: &str, source: Span, origin: WorkloadOrigin) -> Self {
        match parse_script_call(code).filter(|call| is_script_name(&call.path)) {
            Some(call) => Self::new(Workload::Script(call), source, origin),
            None => Self::from_command(code, source, origin),
        }
    }

    /// A file name that is neither executable nor on `PATH` gets its interpreter.
    fn from_command(code: &str, source: Span, origin: WorkloadOrigin) -> Self {
        let program = shell::scan_token(code, 0).map_or("", |token| &code[token.span]);
        let interpreter = find_interpreter(program)
            .filter(|_| !program.starts_with("./") && ProgramKind::of(program).is_none());
        let prefix = interpreter
            .map(|name| format!("{name} "))
            .unwrap_or_default();
        let command = ShellCommand(prefix + &code.replace("\r\n", "\n"));
        Self {
            assumption: interpreter.map(AssumptionKind::Interpreter),
            ..Self::new(Workload::Command(command), source, origin)
        }
    }
}

/// Splits `code` into a path and its arguments, unless it has an operator.
fn parse_script_call(code: &str) -> Option<ScriptCall> {
    let first = shell::scan_token(code, 0)?;
    let has_only_words = shell::tokenize(code).all(|token| token.kind == ShellTokenKind::Word);
    has_only_words.then(|| ScriptCall {
        path: quoted::unquote_word(&code[first.span.clone()]),
        arguments: ShellCommand(code[first.span.end..].trim_start().to_owned())
            .join_continuations(),
    })
}
