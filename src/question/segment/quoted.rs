//! Recognizes a workload that is delimited: by quotes, by backticks, or by `--` and the end.

use super::boundary::{
    CommandWord, find_dimension, read_word, scan_arguments, scan_introduced_arguments,
};
use super::slurm_line::is_slurm_line;
use super::unquoted::{Introducer, build_segment, recognize_workload};
use super::word_class::{WordClass, classify_word, has_english_suffix, is_script_name};
use super::{Splitter, WordCursor, WorkloadOrigin, WorkloadSegment};
use crate::question::assumption::AssumptionKind;
use crate::question::token::Span;
use crate::question::vocabulary;
use crate::solver::programs::ProgramKind;
use crate::solver::workload::names_job_variable;
use crate::util::shell::{self, ShellTokenKind};

/// Text inside more quotations than this is prose.
const MAX_QUOTE_DEPTH: usize = 3;

/// Text between delimiters.
pub(super) struct Quotation {
    /// The byte range inside the delimiters, without surrounding whitespace.
    pub inner: Span,
    /// The offset after the closing delimiter.
    pub end: usize,
    /// The inner text, with escaped quotes resolved.
    pub code: String,
}

impl Splitter<'_> {
    /// Takes the rest of the text as a command if a `--` and a command are at `cursor`.
    pub(super) fn split_after_separator(&mut self, cursor: WordCursor) -> Option<usize> {
        let rest = cursor
            .rest()
            .strip_prefix("--")
            .filter(|rest| rest.starts_with([' ', '\t']))?
            .trim_start_matches([' ', '\t']);
        let start = cursor.text.len() - rest.len();
        let quotation = read_quotation(cursor.text, start)
            .filter(|quotation| cursor.text[quotation.end..].trim().is_empty());
        // Otherwise the `--` may be a dash in the sentence.
        let is_certain = quotation.is_some() && rest.starts_with('`');
        let Quotation { inner, code, .. } = quotation.unwrap_or_else(|| Quotation {
            inner: start..start + rest.trim_end().len(),
            end: cursor.text.len(),
            code: rest.trim_end().to_owned(),
        });
        if code.is_empty()
            || code.starts_with("sbatch ")
            || !is_certain && !is_command(&code, WorkloadOrigin::Delimited)
        {
            return None;
        }
        // `./run.sh` is an executable, which may need a launcher.
        let is_path = code
            .split_whitespace()
            .next()
            .is_some_and(|program| program.contains('/'));
        let build = if is_path {
            WorkloadSegment::from_command
        } else {
            WorkloadSegment::from_code
        };
        let mut segment = build(&code, inner, WorkloadOrigin::Delimited);
        segment.assumption = find_literal_operator(&code)
            .map(AssumptionKind::LiteralOperator)
            .or_else(|| find_literal_variable(&code).map(AssumptionKind::LiteralVariable))
            .or(segment.assumption);
        Some(self.push_workload(cursor.offset..cursor.text.len(), segment))
    }

    pub(super) fn split_quoted(&mut self, cursor: WordCursor) -> Option<usize> {
        let Quotation { inner, end, code } = read_quotation(cursor.text, cursor.offset)?;
        let introducer = Introducer::find(cursor);
        let start = introducer.map_or(cursor.offset, |introducer| introducer.start);
        let is_backticked = cursor.rest().starts_with('`');
        let origin = match introducer {
            _ if is_backticked => WorkloadOrigin::Delimited,
            Some(_) => WorkloadOrigin::Introduced,
            None => WorkloadOrigin::Recognized,
        };
        let is_multiword = code.contains(char::is_whitespace);
        if !is_backticked
            && is_script_name(&code)
            && !(is_multiword && is_command_with_script_operand(&code))
        {
            // Quotes around a script's name protect its spaces, and its arguments follow them.
            let program = CommandWord::for_path(cursor.text, cursor.offset..end);
            let extent = match introducer {
                Some(_) => scan_introduced_arguments(cursor.text, &program),
                None => scan_arguments(cursor.text, &program, origin),
            };
            let segment = build_segment(cursor.text, &program, extent, origin, true);
            return Some(self.push_workload(start..segment.source.end, segment));
        }
        let inner_cursor = WordCursor {
            text: &cursor.text[..inner.end],
            offset: inner.start,
            ..cursor
        };
        // In `4 cores 2h "mytool input"`, the quotation has no other role.
        let ends_request = cursor.text[end..].trim_start().is_empty()
            && cursor
                .previous_words()
                .next()
                .and_then(find_dimension)
                .is_some()
            && is_multiword
            && !code
                .split_whitespace()
                .all(|word| has_english_suffix(word) || vocabulary::look_up_word(word).is_some());
        let is_standalone = cursor.follows_resources()
            && matches!(
                ProgramKind::of(&code),
                Some(ProgramKind::Standalone | ProgramKind::MpiProgram)
            );
        let evidence = if introducer.is_some() {
            WorkloadOrigin::Delimited
        } else if is_backticked && is_multiword || ends_request || is_standalone {
            WorkloadOrigin::Introduced
        } else {
            WorkloadOrigin::Recognized
        };
        if !is_slurm_line(inner_cursor, introducer.is_some()) && is_command(&code, evidence) {
            let mut segment = WorkloadSegment::from_code(&code, inner, origin);
            segment.origin = if is_backticked {
                origin
            } else {
                origin.max(WorkloadOrigin::Introduced)
            };
            return Some(self.push_workload(start..end, segment));
        }
        if self.quote_depth < MAX_QUOTE_DEPTH {
            self.quote_depth += 1;
            self.split_range(inner);
            self.quote_depth -= 1;
        }
        Some(end)
    }
}

/// Whether all of `code` is a command and not prose. `evidence` is what its context shows:
/// nothing (`Recognized`), that it is code (`Introduced`), or that it is to be run (`Delimited`).
pub(super) fn is_command(code: &str, evidence: WorkloadOrigin) -> bool {
    let cursor = WordCursor {
        text: code,
        prose_start: 0,
        offset: 0,
    };
    let Some(program) =
        read_word(code, 0).filter(|program| !code[program.span.end..].starts_with(':'))
    else {
        return false;
    };
    let is_compound =
        shell::tokenize(code).any(|token| token.kind == ShellTokenKind::ControlOperator);
    let kind = ProgramKind::of(program.text);
    if evidence < WorkloadOrigin::Delimited && kind == Some(ProgramKind::Builtin) && !is_compound {
        return code.split_whitespace().nth(1) == Some("run");
    }
    let introducer =
        (evidence > WorkloadOrigin::Recognized).then_some(Introducer::for_delimiter(0));
    if recognize_workload(cursor, introducer).is_some()
        || code.starts_with(['(', '{']) && is_compound && code.contains(['&', ';', '|'])
    {
        return true;
    }
    let is_known = kind.is_some_and(|kind| kind != ProgramKind::Application)
        && !matches!(program.class, Some(WordClass::Connective(_)));
    let is_unknown = program.class == Some(WordClass::Neutral)
        && vocabulary::look_up_word(program.text).is_none();
    match evidence {
        WorkloadOrigin::Delimited => {
            is_known
                || program.class == Some(WordClass::ShellSyntax)
                || is_unknown && !has_prose(code)
        }
        WorkloadOrigin::Introduced => {
            (is_known || is_unknown && code.starts_with(char::is_lowercase)) && !has_prose(code)
        }
        _ => false,
    }
}

/// Whether `text` has a connective, a unit or a resource among its words.
fn has_prose(text: &str) -> bool {
    text.split_whitespace()
        .any(|word| match classify_word(word.trim_end_matches(',')) {
            WordClass::Connective(_) | WordClass::Quantity(_) => true,
            WordClass::Keyword(kind) => kind.is_unit() || kind.is_resource(),
            _ => false,
        })
}

/// Whether `code` is "bash job.sh" or "./wrap job.sh", as opposed to "my job.sh" or "~/my job.sh".
fn is_command_with_script_operand(code: &str) -> bool {
    let program = code.split_whitespace().next().unwrap_or(code);
    program == "sbatch"
        || program.starts_with("./")
        || is_script_name(program)
        || code.contains(" -")
        || code.contains(['&', '|'])
        || shell::is_assignment(program)
        || !matches!(
            ProgramKind::of(program),
            None | Some(ProgramKind::Utility | ProgramKind::Application)
        )
}

/// Returns a quoted `|` or `&&` that follows no option, and so may be meant as an operator.
fn find_literal_operator(code: &str) -> Option<String> {
    let words: Vec<_> = shell::tokenize(code)
        .map(|token| &code[token.span])
        .collect();
    let pair = words.windows(2).find(|pair| {
        !pair[0].starts_with('-') && ["'|'", "'&&'", "'>'", "'<'", "'>>'"].contains(&pair[1])
    })?;
    Some(pair[1].trim_matches('\'').to_owned())
}

/// Returns a quoted word that refers to a variable of the job, unless it is code for another shell.
fn find_literal_variable(code: &str) -> Option<String> {
    let mut words = shell::tokenize(code).map(|token| &code[token.span]);
    let word = words.find(|word| {
        word.contains('\'') && !word.contains([' ', '"']) && names_job_variable(word)
    })?;
    Some(unquote_word(word))
}

/// Reads the quotation that opens at `start`, if it is closed.
pub(super) fn read_quotation(text: &str, start: usize) -> Option<Quotation> {
    let rest = &text[start..];
    let (inner, length) = match rest.chars().next()? {
        '`' => read_code_span(rest)?,
        quote @ ('"' | '\'') => {
            let length = find_closing_quote(rest, quote)? + 1;
            (&rest[1..length - 1], length)
        }
        quote @ ('“' | '„') => {
            let (inner, _) = rest[quote.len_utf8()..].split_once(['”', '“', '„'])?;
            (inner, inner.len() + 2 * quote.len_utf8())
        }
        _ => return None,
    };
    let inner = inner.trim();
    let inner = inner.strip_prefix("$ ").unwrap_or(inner);
    let has_escapes = match rest.as_bytes()[0] {
        b'"' => inner.contains("\\\"") || inner.contains("\\$"),
        b'\'' => inner.contains("'\\''"),
        _ => false,
    };
    Some(Quotation {
        inner: text.substr_range(inner)?.into(),
        end: start + length,
        code: if has_escapes {
            unquote_word(&rest[..length])
        } else {
            inner.to_owned()
        },
    })
}

/// Reads a Markdown code span or fenced block. Returns its content and its whole length.
fn read_code_span(text: &str) -> Option<(&str, usize)> {
    let body = text.trim_start_matches('`');
    let fence = &text[..text.len() - body.len()];
    let (content, _) = body.split_once(fence)?;
    let code = match content.split_once('\n') {
        Some((language, code)) if ["bash", "sh", "shell", "console"].contains(&language.trim()) => {
            code
        }
        _ => content,
    };
    Some((code, content.len() + 2 * fence.len()))
}

/// Returns the index of the quote that closes the first one. Nested quotes need not be escaped.
fn find_closing_quote(text: &str, quote: char) -> Option<usize> {
    let token = shell::scan_token(text, 0)?;
    let word = text[token.span].trim_end_matches([',', '.', '?', '!', ':']);
    if token.kind == ShellTokenKind::Word && word.len() > 1 && word.ends_with(quote) {
        return Some(word.len() - 1);
    }
    let line = text.lines().next()?;
    line.rfind(quote)
        .filter(|index| *index > 0 && !line[index + 1..].starts_with(char::is_alphanumeric))
}

/// Removes the quotes of one shell word, or typographic quotes around it.
pub(super) fn unquote_word(word: &str) -> String {
    match shlex::split(word) {
        Some(mut words) if words.len() == 1 => {
            words.remove(0).trim_matches(['“', '”', '„']).to_owned()
        }
        _ => word.trim_matches(['“', '”', '„']).to_owned(),
    }
}
