//! Splits the submit line that Slurm recorded. Slurm joins the arguments with spaces and without
//! quotes, so a line is accepted only if the job's record leaves it one interpretation.

use std::path::Path;

use crate::slurm::jobs::JobRecord;
use crate::slurm::options::{
    ArgumentWord, OptionParser, OptionSet, ParsedItem, SlurmCommand, ValueKind,
};

/// Replaces a space inside a value while the line is split. No argument can contain it.
const PROTECTED_SPACE: &str = "\0";

/// Why the command that submitted a job cannot be rebuilt exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RebuildError {
    #[error("Slurm has no record of the command line")]
    NotRecorded,
    #[error("Slurm records the command line without quotes, and this one is ambiguous")]
    Ambiguous,
    #[error("the script was read from standard input")]
    StandardInput,
    #[error("the script's path is relative to a directory that Slurm does not record")]
    UnknownDirectory,
}

pub(super) struct SubmitLine {
    pub tool: SlurmCommand,
    pub options: OptionSet,
    /// The options of plugins, such as `--container-image=x`.
    pub plugin_options: Vec<String>,
    /// The script or program and its arguments, or one `--wrap=…`.
    pub operands: Vec<String>,
    /// Set if the fields above may differ from what the user typed.
    pub error: Option<RebuildError>,
}

impl SubmitLine {
    /// `None` if the job has no submit line, or was not submitted by one of Slurm's commands.
    pub(super) fn from_record(record: &JobRecord) -> Option<Self> {
        let line = record.submit_line.as_deref()?;
        let wrapped = (["--wrap=", "--wrap "].iter())
            .filter_map(|marker| line.split_once(&format!(" {marker}")))
            .min_by_key(|(before, _)| before.len());
        let words = split_words(wrapped.map_or(line, |(before, _)| before), record);
        let (program, arguments) = words.split_first()?;
        let mut parsed = Self::parse_arguments(
            SlurmCommand::from_name(program.text.rsplit('/').next()?)?,
            arguments,
        );
        let is_ambiguous = line.contains(char::is_control)
            || words.iter().any(|word| word.text.is_empty())
            || parsed.options.contains("wrap")
            || match wrapped {
                Some((_, command)) => {
                    !parsed.operands.is_empty() || command.split(' ').any(is_possible_option)
                }
                None => !parsed.has_certain_operands(record),
            };
        (parsed.operands).extend(wrapped.map(|(_, command)| format!("--wrap={command}")));
        if is_ambiguous {
            parsed.error = Some(RebuildError::Ambiguous);
        } else if parsed.tool == SlurmCommand::Sbatch && parsed.reads_stream() {
            parsed.error = Some(RebuildError::StandardInput);
        }
        Some(parsed)
    }

    fn parse_arguments(tool: SlurmCommand, arguments: &[ArgumentWord]) -> Self {
        let (options, operands) = OptionSet::parse(tool, None, arguments);
        let mut parsed = Self {
            tool,
            options,
            plugin_options: Vec::new(),
            operands: operands.iter().map(|word| word.text.clone()).collect(),
            error: None,
        };
        for item in OptionParser::new(tool, None, &arguments[..arguments.len() - operands.len()]) {
            match item {
                ParsedItem::ParsedOption(_) => {}
                ParsedItem::Unknown { word, .. }
                    if word.text.starts_with("--") && word.text.contains('=') =>
                {
                    parsed.plugin_options.push(word.text.clone())
                }
                _ => parsed.error = Some(RebuildError::Ambiguous),
            }
        }
        parsed
    }

    fn reads_stream(&self) -> bool {
        self.operands.first().is_none_or(|script| {
            script == "/dev/stdin" || script.starts_with("/dev/fd/") || script.starts_with("/proc/")
        })
    }

    /// Two arguments can be one with a space, and the first operand can be the rest of a value.
    fn has_certain_operands(&self, record: &JobRecord) -> bool {
        let (program, argument) = match &self.operands[..] {
            [] => return true,
            [program] => (program, None),
            [program, argument] => (program, Some(argument)),
            _ => return false,
        };
        if argument.is_some_and(|argument| argument.contains(' ')) {
            return false;
        }
        let file_name = program.rsplit('/').next().unwrap_or(program);
        if let Some(command) = &record.command {
            // Some releases append the arguments.
            let suffix = argument.map_or(String::new(), |argument| format!(" {argument}"));
            let path = command.strip_suffix(&suffix).unwrap_or(command);
            return Path::new(path).ends_with(file_name);
        }
        let ends_in_free_text = !self.plugin_options.is_empty()
            || self.options.iter().next_back().is_some_and(|last| {
                last.value.is_some()
                    && matches!(last.option.kind, ValueKind::Text | ValueKind::Constraint)
                    && last.value_text() != record.name
            });
        let directory = Path::new(record.working_directory.as_deref().unwrap_or(""));
        !ends_in_free_text || record.name == file_name || directory.join(program).is_file()
    }
}

/// Splits `line` at spaces, except for those in a value that `record` has in a field of its own.
fn split_words(line: &str, record: &JobRecord) -> Vec<ArgumentWord> {
    let values = [
        Some(&record.name),
        record.comment.as_ref(),
        record.working_directory.as_ref(),
    ];
    let protected = (values.into_iter().flatten()).fold(line.to_owned(), |line, value| {
        line.replace(value, &value.replace(' ', PROTECTED_SPACE))
    });
    (protected.split(' '))
        .map(|word| ArgumentWord::from_argument(word.replace(PROTECTED_SPACE, " ")))
        .collect()
}

/// Whether sbatch would accept `word` as an option, or as the abbreviation of one.
fn is_possible_option(word: &str) -> bool {
    match word.strip_prefix("--") {
        Some(option) => {
            let name = option.split('=').next().unwrap_or(option);
            (SlurmCommand::Sbatch.list_options()).any(|option| option.long.starts_with(name))
        }
        None => word.starts_with('-'),
    }
}
