//! The rules. Each defines its name, rationale, examples, check and fix together.

mod activation;
mod background;
mod conflicts;
mod environment;
mod file;
mod gpus;
mod ignored;
mod launch;
mod logs;
mod names;
mod pasted;
mod shebang;
mod site;
mod spacing;
mod steps;
mod suspicious;
mod syntax;
mod threads;
mod values;
mod variables;

pub(crate) use pasted::is_invisible;

use super::Severity;
use super::collector::FindingCollector;
use super::script::ParsedScript;
use crate::slurm::options::{OptionSpec, ValueKind};

pub(crate) struct CheckRule {
    pub name: &'static str,
    /// One sentence that says what it finds.
    pub summary: &'static str,
    pub rationale: &'static str,
    /// An example, without its `#!/bin/bash` unless the rule is about that line.
    pub bad_example: &'static str,
    /// The corrected example.
    pub good_example: &'static str,
    /// What `--fix` does, as the rest of a sentence.
    pub fix_description: Option<&'static str>,
    pub(super) stage: RuleStage,
    pub(super) doc_lint_scope: DocLintScope,
    pub(super) check: fn(&ParsedScript, &mut FindingCollector),
}

impl CheckRule {
    pub(crate) fn find_by_name(name: &str) -> Option<&'static Self> {
        RULES
            .iter()
            .copied()
            .find(|rule| rule.name.eq_ignore_ascii_case(name))
    }
}

/// How a rule's findings suppress those of later rules, so that one error has one finding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RuleStage {
    /// The file is not text. No other rule runs.
    Encoding,
    Independent,
    /// The line has a placeholder. It gets no other finding, and the job is checked without the value.
    Template,
    /// The line is not parsed as intended. It gets no other finding, and an error in the header
    /// skips the rules about the job.
    Parsing,
    /// The job's options contradict each other. An error in the header skips the rules about the job.
    Consistency,
    /// The rule is about the job that the header requests.
    Job,
}

/// The documentation examples on which a rule reports.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DocLintScope {
    AllExamples,
    WholeScripts,
    NoExamples,
}

/// In execution order: of two rules that report on one line, the first names the cause.
pub(crate) static RULES: &[&CheckRule] = &[
    &file::NOT_TEXT,
    &file::BYTE_ORDER_MARK,
    &file::CRLF,
    &shebang::MISSING_SHEBANG,
    &shebang::MISPLACED_SHEBANG,
    &shebang::BROKEN_SHEBANG,
    &ignored::DIRECTIVE_AFTER_COMMAND,
    &ignored::INDENTED_DIRECTIVE,
    &ignored::MISSPELT_DIRECTIVE,
    &ignored::SPACE_AFTER_HASH,
    &ignored::MISSING_HASH,
    &ignored::OTHER_SCHEDULER,
    &pasted::PLACEHOLDER,
    &pasted::TYPOGRAPHY,
    &syntax::SHELL_SYNTAX_IN_DIRECTIVE,
    &syntax::BROKEN_CONTINUATION,
    &syntax::UNCLOSED,
    &names::WRONG_DASHES,
    &spacing::MISPLACED_SPACE,
    &spacing::MISSING_VALUE,
    &names::UNKNOWN_OPTION,
    &names::AMBIGUOUS_OPTION,
    &spacing::STRAY_WORD,
    &values::INVALID_VALUE,
    &conflicts::REPEATED_OPTION,
    &conflicts::OVERRIDDEN_DIRECTIVE,
    &conflicts::CONFLICTING_OPTIONS,
    &conflicts::INCONSISTENT_REQUEST,
    &suspicious::MEMORY_WITHOUT_UNIT,
    &suspicious::TIME_IN_MINUTES,
    &suspicious::FEWER_TASKS_THAN_NODES,
    &logs::ARRAY_SHARES_LOG,
    &logs::MISSING_DIRECTORY,
    &site::SITE_LIMIT,
    &site::SITE_ADVICE,
    &launch::NODES_WITHOUT_LAUNCHER,
    &launch::NESTED_LAUNCHERS,
    &threads::THREADS_AS_TASKS,
    &threads::MORE_THREADS_THAN_CPUS,
    &steps::STEP_LARGER_THAN_JOB,
    &steps::CPUS_NOT_INHERITED,
    &background::BACKGROUND_WITHOUT_WAIT,
    &gpus::GPU_NOT_REQUESTED,
    &gpus::GPU_OF_OTHER_VENDOR,
    &variables::INDEX_WITHOUT_ARRAY,
    &variables::UNSET_VARIABLE,
    &environment::SCRIPT_PATH,
    &environment::CONDA_NOT_INITIALISED,
    &environment::EXPORT_DROPS_ENVIRONMENT,
    &file::UNKNOWN_RULE,
];

/// The severity of passing an unintended value to `option`. Some options accept any text.
fn get_unintended_value_severity(option: &OptionSpec) -> Severity {
    if matches!(
        option.kind,
        ValueKind::Text | ValueKind::File | ValueKind::Directory
    ) {
        Severity::Warning
    } else {
        Severity::Error
    }
}

/// Whether the space-separated `list` contains `word`.
fn list_contains(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|item| item == word)
}

/// Whether `text` contains, ignoring case, one of the space-separated, lower-case `patterns`.
fn contains_any(text: &str, patterns: &str) -> bool {
    let text = text.to_ascii_lowercase();
    patterns
        .split_ascii_whitespace()
        .any(|pattern| text.contains(pattern))
}
