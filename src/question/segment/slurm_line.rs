//! Splits a pasted `sbatch` or `srun` line. Its options stay prose, which the grammar parses.

use super::boundary::{
    CommandWord, read_next, read_word, scan_arguments, scan_introduced_arguments, starts_quantity,
};
use super::quoted::unquote_word;
use super::unquoted::{Introducer, build_segment};
use super::word_class::{WordClass, parse_slurm_option};
use super::{SegmentKind, Splitter, WordCursor, WorkloadOrigin, WorkloadSegment};
use crate::question::token::TokenKind;
use crate::question::vocabulary;
use crate::slurm::options::{self, Arity, OptionLookup, OptionSpec, SlurmCommand};
use crate::solver::programs::ProgramKind;
use crate::solver::workload::{ShellCommand, Workload};

/// Options with which an srun requests an allocation, instead of starting a step in one.
const ALLOCATION_OPTIONS: [&str; 9] = [
    "pty",
    "time",
    "partition",
    "account",
    "qos",
    "gres",
    "gpus",
    "mem",
    "nodes",
];
/// More options than any real line has. The limit keeps the work linear in the question.
const MAX_OPTIONS: usize = 64;

/// The options at the start of a line, and the word after them.
struct SlurmLine<'a> {
    options: Vec<Option<&'static OptionSpec>>,
    operand: Option<CommandWord<'a>>,
}

impl Splitter<'_> {
    /// Ignores what a pasted line has before `sbatch`: a prompt, a directory, or `jid=$(`.
    pub(super) fn split_line_prefix(&mut self, cursor: WordCursor) -> Option<usize> {
        let rest = &cursor.probe_text()[cursor.offset..];
        let (length, _) = rest.match_indices('s').find(|(index, _)| {
            ["sbatch ", "srun ", "salloc "]
                .iter()
                .any(|name| rest[*index..].starts_with(name))
        })?;
        let prefix = rest[..length].trim_end_matches(' ');
        let first_word = prefix.split_whitespace().next()?;
        let is_prompt = first_word.contains('@')
            && prefix.ends_with(['$', '%', '>', '#'])
            && prefix.split_whitespace().count() <= 3;
        let is_attached = first_word.len() == length
            && (prefix.ends_with("$(") || prefix.starts_with('/') && prefix.ends_with("bin/"))
            && Introducer::find(cursor).is_none();
        (is_prompt || is_attached).then(|| {
            self.push_segment(
                cursor.offset..cursor.offset + prefix.len(),
                SegmentKind::Ignored,
            )
        })
    }

    pub(super) fn split_wrap_option(&mut self, cursor: WordCursor) -> Option<usize> {
        let rest = cursor
            .rest()
            .strip_prefix("--wrap")?
            .strip_prefix(['=', ' '])?;
        let start = cursor.text.len() - rest.len();
        let value = read_word(cursor.text, start).filter(|value| value.class.is_some())?;
        let (code, end) = if value.text.starts_with(['"', '\'']) {
            (unquote_word(value.text), value.span.end)
        } else if let Some(quotation) = super::quoted::read_quotation(cursor.text, start) {
            (quotation.code, quotation.end)
        } else if cursor.text[..start].ends_with('=')
            || value.is_code()
            || ProgramKind::of(value.text).is_some()
        {
            let end = scan_arguments(cursor.text, &value, WorkloadOrigin::Introduced).end;
            (cursor.text[value.span.start..end].to_owned(), end)
        } else {
            // "How does --wrap work?"
            return None;
        };
        let segment = WorkloadSegment::new(
            Workload::Wrapped(ShellCommand(code)),
            value.span.start..end,
            WorkloadOrigin::Delimited,
        );
        Some(self.push_workload(cursor.offset..end, segment))
    }

    pub(super) fn split_slurm_line(&mut self, cursor: WordCursor) -> Option<usize> {
        let (tool, SlurmLine { options, operand }) =
            read_slurm_line(cursor, Introducer::find(cursor).is_some())?;
        let Some(operand) =
            operand.filter(|operand| is_operand(cursor.text, operand, !options.is_empty()))
        else {
            return Some(cursor.offset + tool.name().len());
        };
        let mut extent = if options.is_empty() {
            scan_arguments(cursor.text, &operand, WorkloadOrigin::Introduced)
        } else {
            scan_introduced_arguments(cursor.text, &operand)
        };
        if tool != SlurmCommand::Sbatch
            && operand.text.ends_with("bash")
            && extent.arguments.iter().all(|word| word.text == "-i")
        {
            // An interactive job runs this shell by default.
            return Some(self.push_segment(operand.span.start..extent.end, SegmentKind::Prose));
        }
        // The redirections and later commands of an sbatch line belong to the login shell.
        let mut line_end = extent.end;
        if let Some(index) = extent
            .arguments
            .iter()
            .position(|word| word.class.is_none())
            .filter(|_| tool == SlurmCommand::Sbatch)
        {
            // A second sbatch is another workload, which conflicts with this one.
            if let Some(second) = (index + 1..extent.arguments.len())
                .find(|index| extent.arguments[*index].text == "sbatch")
            {
                line_end = extent.arguments[second - 1].span.end;
            }
            extent.arguments.truncate(index);
            (extent.trailing_word, extent.unknown_phrase) = (None, None);
            (extent.end, extent.dispute) =
                (extent.arguments.last().unwrap_or(&operand).span.end, None);
        }
        let is_script = tool == SlurmCommand::Sbatch
            && ProgramKind::of(operand.text) != Some(ProgramKind::Interpreter);
        let mut segment = build_segment(
            cursor.text,
            &operand,
            extent,
            WorkloadOrigin::Introduced,
            is_script,
        );
        if tool != SlurmCommand::Sbatch && matches!(segment.workload, Workload::Script(_)) {
            segment = WorkloadSegment::from_command(
                &cursor.text[segment.source.clone()],
                segment.source,
                WorkloadOrigin::Introduced,
            );
        }
        let end = self.push_workload(segment.source.clone(), segment);
        Some(if end < line_end {
            self.push_segment(
                end + cursor.text[end..].find(|c: char| !c.is_whitespace())?..line_end,
                SegmentKind::Ignored,
            )
        } else {
            end
        })
    }
}

/// Whether a line starts at `cursor` whose options describe the job. After "run", an srun without
/// allocation options is instead the launcher of a command.
pub(super) fn is_slurm_line(cursor: WordCursor, is_introduced: bool) -> bool {
    read_slurm_line(cursor, is_introduced).is_some()
}

fn read_slurm_line(
    cursor: WordCursor<'_>,
    is_introduced: bool,
) -> Option<(SlurmCommand, SlurmLine<'_>)> {
    let tool = SlurmCommand::from_name(
        &cursor
            .rest()
            .split_whitespace()
            .next()?
            .get(..)
            .filter(|word| word.len() <= 6)?
            .to_ascii_lowercase(),
    )?;
    let list = read_options(cursor.text, read_word(cursor.text, cursor.offset)?);
    let allocates = list
        .options
        .iter()
        .flatten()
        .any(|option| ALLOCATION_OPTIONS.contains(&option.long));
    (tool != SlurmCommand::Srun || !is_introduced || allocates).then_some((tool, list))
}

fn read_options<'a>(text: &'a str, mut previous: CommandWord<'a>) -> SlurmLine<'a> {
    let mut options = Vec::new();
    loop {
        let word = read_next(text, &previous)
            .filter(|word| options.len() < MAX_OPTIONS && !word.text.starts_with("--wrap"));
        let Some(word) = word
            .clone()
            .filter(|word| word.class == Some(WordClass::Option))
        else {
            return SlurmLine {
                options,
                operand: word,
            };
        };
        let option = find_option(word.text);
        options.push(option.map(|(option, _)| option));
        previous = match (option, read_next(text, &word)) {
            (Some((option, false)), Some(value)) if option.arity == Arity::Required => value,
            // The value of a misspelt option.
            (None, Some(value))
                if !word.text.contains('=')
                    && matches!(
                        value.class,
                        Some(WordClass::Number | WordClass::Quantity(_))
                    ) =>
            {
                value
            }
            _ => word,
        };
    }
}

/// Returns the option that `word` spells or abbreviates, and whether its value is attached.
fn find_option(word: &str) -> Option<(&'static OptionSpec, bool)> {
    let abbreviated = || match options::resolve_long_option(
        SlurmCommand::Sbatch,
        word.strip_prefix("--")?.split('=').next()?,
        None,
    ) {
        OptionLookup::Found(option) => Some((option, word.contains('='))),
        _ => None,
    };
    parse_slurm_option(word)
        .map(|(option, value)| (option, value.is_some()))
        .or_else(abbreviated)
}

/// Returns the end of the Slurm option at `cursor`, with a value that could be taken for a workload.
pub(super) fn find_option_end(cursor: WordCursor) -> Option<usize> {
    let name = cursor
        .rest()
        .starts_with('-')
        .then(|| read_word(cursor.probe_text(), cursor.offset))??;
    let (option, has_value) = find_option(name.text)?;
    let (text, word) = (cursor.text, read_word(cursor.text, cursor.offset)?);
    let value = read_next(text, &word).filter(|value| {
        !has_value
            && option.arity == Arity::Required
            && value.class.is_some_and(|class| class != WordClass::Option)
    });
    Some(value.unwrap_or(word).span.end)
}

/// Whether `word`, which follows the options, is a script or a program and not more prose.
fn is_operand(text: &str, word: &CommandWord, has_options: bool) -> bool {
    let next = read_next(text, word);
    let ends_line = next.as_ref().is_none_or(|next| next.is_code());
    match word.class {
        Some(WordClass::Path | WordClass::ShellSyntax) => true,
        _ if ProgramKind::of(word.text).is_some_and(|kind| {
            !matches!(kind, ProgramKind::Application | ProgramKind::Builtin)
        }) =>
        {
            has_options || ends_line
        }
        Some(WordClass::Neutral) if vocabulary::look_up_word(word.text).is_none() => {
            let precedes_job = next.is_some_and(|next| {
                matches!(
                    next.class,
                    Some(WordClass::Connective(
                        TokenKind::On | TokenKind::For | TokenKind::With
                    ))
                ) || starts_quantity(text, &next)
            });
            has_options || ends_line || precedes_job
        }
        Some(
            WordClass::Neutral
            | WordClass::Keyword(
                TokenKind::Run
                | TokenKind::Script
                | TokenKind::Use
                | TokenKind::Sweep
                | TokenKind::Mpi,
            ),
        ) => {
            // A longer word after `run` may be a program, and one after `job` a part of a sentence.
            let precedes_argument = next
                .is_some_and(|next| next.class == Some(WordClass::Neutral) && next.text.len() == 1);
            has_options && (ends_line || precedes_argument)
        }
        _ => false,
    }
}
