//! Decides whether `--fix` may turn a line that sbatch ignores into a directive.
//!
//! Such a line can also be a usage note, a commented-out command or a directive that the author
//! disabled, and activating one of those would change the job.

use std::collections::BTreeMap;

use super::contains_any;
use super::pasted::TYPOGRAPHIC_DASHES;
use crate::check::header::{DIRECTIVE_PREFIX, ScriptHeader};
use crate::check::option_list::{OptionError, OptionList};
use crate::check::script::ParsedScript;
use crate::slurm::options::{OptionSpec, ParsedOption, SlurmCommand};

/// Words with which a comment marks a line as an example or as disabled.
const INACTIVE_MARKERS: &str = "usage example e.g. comment enable disable activate optional unused \
    alternativ instead submit invoke previous skip ignor todo";
/// As [`INACTIVE_MARKERS`], for phrases and for words that are too short to match as a substring.
const INACTIVE_PHRASES: [&str; 10] = [
    " off ",
    " old ",
    " if ",
    " or ",
    " not ",
    " no ",
    " was ",
    " run with ",
    " run as ",
    " run it ",
];
/// How many lines above a candidate are searched for the comment that introduces it.
const MAX_BLOCK_LINES: usize = 32;

/// How many lines of a script's header set each option group, whether sbatch reads them or not.
pub(super) struct ActivationPolicy<'a> {
    script: &'a ParsedScript<'a>,
    group_counts: BTreeMap<&'static str, usize>,
}

impl<'a> ActivationPolicy<'a> {
    pub(super) fn new(script: &'a ParsedScript<'a>) -> Self {
        let ignored_lines = script
            .lines()
            .filter(|(_, line)| !line.starts_with(DIRECTIVE_PREFIX))
            .filter_map(|(_, line)| strip_keyword(line));
        let ignored_options =
            ignored_lines.flat_map(|text| parse_arguments(script, text).parsed_options);
        let mut group_counts = BTreeMap::new();
        for option in ignored_options.map(|parsed| parsed.option).chain(
            script.components[0]
                .options
                .iter()
                .map(|parsed| parsed.option),
        ) {
            *group_counts.entry(get_option_group(option)).or_default() += 1;
        }
        Self {
            script,
            group_counts,
        }
    }

    /// Whether the line at `offset` consists of valid options that no other line sets, and no
    /// comment on or above it marks it as inactive.
    pub(super) fn allows(&self, offset: usize) -> bool {
        let line = &self.script.text[self.script.get_line_span_at(offset)];
        let Some(arguments) = strip_keyword(line) else {
            return false;
        };
        let (code, comment) = arguments.split_once('#').unwrap_or((arguments, ""));
        let list = parse_arguments(self.script, arguments);
        !list.parsed_options.is_empty()
            && list.errors.is_empty()
            && list
                .parsed_options
                .iter()
                .all(|parsed| self.allows_option(parsed))
            && !code.contains([';', '\\', '<', '>'])
            && code.matches(['"', '\'']).count() % 2 == 0
            && !marks_inactive(comment)
            && !self.find_introduction(offset).is_some_and(marks_inactive)
    }

    fn allows_option(&self, parsed: &ParsedOption) -> bool {
        !parsed.has_name("wrap")
            && !parsed.has_expansion()
            && (parsed.value.is_none() || parsed.option.validate(parsed.value_text()).is_ok())
            && self.group_counts.get(get_option_group(parsed.option)) == Some(&1)
    }

    /// The comment above the block of ignored directives that contains `offset`.
    fn find_introduction(&self, offset: usize) -> Option<&'a str> {
        let script = self.script;
        (1..script.get_line_number(offset))
            .rev()
            .take(MAX_BLOCK_LINES)
            .map(|line_number| &script.text[script.get_line_span(line_number)])
            .filter(|line| !line.trim().trim_start_matches('#').is_empty())
            .find(|line| line.starts_with(DIRECTIVE_PREFIX) || strip_keyword(line).is_none())
            .filter(|line| !line.starts_with(DIRECTIVE_PREFIX) && !line.starts_with("#!"))
    }
}

/// Whether `arguments`, which follow `#sbatch`, are those of a whole command line: they include a
/// script or `--wrap`, or continue on the next line.
pub(super) fn is_command_line(script: &ParsedScript, arguments: &str) -> bool {
    let list = parse_arguments(script, arguments);
    let has_operand = list
        .errors
        .iter()
        .any(|(_, fault)| matches!(fault, OptionError::StrayOperand));
    (has_operand && list.words.iter().all(|word| word.text != "="))
        || list
            .parsed_options
            .iter()
            .any(|parsed| parsed.has_name("wrap"))
        || arguments.trim_end().ends_with('\\')
}

/// One name for options that replace or exclude each other.
pub(super) fn get_option_group(option: &OptionSpec) -> &'static str {
    match option.canonical_name() {
        "mem-per-cpu" | "mem-per-gpu" => "mem",
        "gpus" | "gpus-per-node" | "gpus-per-task" => "gres",
        "cpus-per-gpu" => "cpus-per-task",
        "no-requeue" => "requeue",
        "oversubscribe" => "exclusive",
        name => name,
    }
}

/// The arguments of a line whose first word is `#SBATCH` or a near miss. `##` and `#x` prefixes
/// disable a directive, so such a line has none.
fn strip_keyword(line: &str) -> Option<&str> {
    let (keyword, arguments) = line.trim_start().split_once(char::is_whitespace)?;
    let name = keyword
        .strip_prefix(['#', '!', '@', '%', '$'])
        .or((keyword == "SBATCH").then_some(keyword))
        .filter(|name| (5..=7).contains(&name.len()))?
        .to_ascii_uppercase();
    let is_disabled = name.len() > 6 && name.ends_with("SBATCH") && !name.starts_with('S');
    (!is_disabled && strsim::osa_distance(&name, "SBATCH") <= 1).then_some(arguments)
}

/// Parses `arguments` as a directive's, after the `typography` fix has replaced their dashes.
fn parse_arguments(script: &ParsedScript, arguments: &str) -> OptionList {
    let line = format!(
        "{DIRECTIVE_PREFIX} {}",
        arguments.replace(TYPOGRAPHIC_DASHES, "--")
    );
    let mut header = ScriptHeader::parse([(0, line.as_str())].into_iter(), line.len());
    let words = header.components.swap_remove(0);
    OptionList::parse(SlurmCommand::Sbatch, script.release(), words, true)
}

fn marks_inactive(comment: &str) -> bool {
    let words = comment
        .to_ascii_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), " ");
    let words = format!(" {words} ");
    contains_any(comment, INACTIVE_MARKERS)
        || INACTIVE_PHRASES.iter().any(|phrase| words.contains(phrase))
}
