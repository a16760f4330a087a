//! The paths of a job's log files.

use std::path::{Path, PathBuf};

use super::{CheckRule, DocLintScope, RuleStage};
use crate::check::collector::FindingCollector;
use crate::check::script::ParsedScript;
use crate::check::{Finding, Severity};
use crate::slurm::options::{OptionSet, ParsedOption};

/// The `--output` and `--error` options that name a regular file.
fn list_log_options(options: &OptionSet) -> impl Iterator<Item = &ParsedOption> {
    ["output", "error"]
        .into_iter()
        .filter_map(|name| options.get(name))
        .filter(|parsed_option| names_regular_file(parsed_option))
}

fn names_regular_file(parsed_option: &ParsedOption) -> bool {
    !parsed_option.has_expansion()
        && !parsed_option.value_text().starts_with("/dev/")
        && !parsed_option.value_text().eq_ignore_ascii_case("none")
}

/// The letters of the filename patterns in `name`, such as `j` for `%j` and `a` for `%3a`.
fn list_pattern_letters(name: &str) -> String {
    let name = name.replace("%%", "");
    name.split('%')
        .skip(1)
        .filter_map(|rest| rest.chars().find(|c| !c.is_ascii_digit()))
        .collect()
}

pub(super) static ARRAY_SHARES_LOG: CheckRule = CheckRule {
    name: "array-shares-log",
    summary: "All tasks of an array write to one log file.",
    rationale: "Each task truncates the file when it starts. `%A` and `%x` are the same for all of \
                them; `%a` and `%j` differ.",
    bad_example: "#SBATCH --array=1-20\n#SBATCH --output=run-%A.log",
    good_example: "#SBATCH --array=1-20\n#SBATCH --output=run-%A_%a.log",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::WholeScripts,
    check: |script, collector| {
        let Some(component) = script.get_single_component() else {
            return;
        };
        let is_append_mode = component
            .options
            .get_value("open-mode")
            .is_some_and(|mode| mode.starts_with(['a', 'A']));
        let task_count = component
            .job
            .array
            .as_ref()
            .map_or(1, |array| array.count_tasks());
        for log in list_log_options(&component.options) {
            let letters = list_pattern_letters(log.value_text());
            match component.options.get("array") {
                Some(array)
                    if task_count > 1
                        && !is_append_mode
                        && !letters.contains(['a', 'j', 'J', 'b']) =>
                {
                    let finding = Finding::warning(
                        log,
                        format!("all {task_count} tasks of the array write to this one file"),
                    );
                    collector.add(
                        finding
                            .with_consequence("they overwrite each other")
                            .with_related_span(array, "")
                            .with_help("put `%A_%a` in its name"),
                    );
                }
                None if letters.contains('a') => {
                    let finding =
                        Finding::note(log, "`%a` is an array's index, and the job is not an array");
                    collector.add(
                        finding
                            .with_consequence("it becomes 4294967294")
                            .with_help("use `%j`, or add --array"),
                    );
                }
                _ => {}
            }
        }
    },
};

pub(super) static MISSING_DIRECTORY: CheckRule = CheckRule {
    name: "missing-folder",
    summary: "The directory for a log, or for `--chdir`, does not exist.",
    rationale: "Slurm opens the log before the script runs, so a `mkdir` in it comes too late. \
                Before 23.02 the job then fails and leaves no log at all; later releases create \
                the directory. Where the release is unknown this is a note. A relative path is \
                resolved against the working directory, as sbatch resolves it.",
    bad_example: "#SBATCH --output=logs/%j.out\nmkdir -p logs",
    good_example: "#SBATCH --output=%j.out",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::NoExamples,
    check: check_missing_directory,
};

fn check_missing_directory(script: &ParsedScript, collector: &mut FindingCollector) {
    let options = &script.components[0].options;
    let mut working_directory = script.context.submit_directory.map(PathBuf::from);
    if let Some(chdir) = options.get("chdir") {
        working_directory = working_directory
            .filter(|_| !chdir.has_expansion())
            .map(|working_directory| working_directory.join(chdir.value_text()));
        if working_directory
            .take_if(|working_directory| is_missing(working_directory))
            .is_some()
        {
            let finding = Finding::note(
                chdir,
                format!("there is no directory `{}` here", chdir.value_text()),
            );
            collector.add(
                finding
                    .with_consequence("if the node lacks it too, the job runs in /tmp or fails")
                    .with_help("create it before you submit"),
            );
        }
    }
    for log in list_log_options(options) {
        let name = log.value_text();
        let directory = Path::new(name).parent().unwrap_or(Path::new(""));
        let directory_name = directory.to_string_lossy();
        let letters = list_pattern_letters(&directory_name);
        // A directory for `%u` or `%x` may exist, but none can exist for the ID of a new job.
        let is_absent = || {
            letters.contains(['j', 'J', 'A'])
                || (letters.is_empty()
                    && working_directory.as_ref().is_some_and(|working_directory| {
                        is_missing(&working_directory.join(directory))
                    }))
        };
        if name.ends_with('/') {
            let finding = Finding::error(log, "this names a directory, not a file")
                .with_consequence("the job fails, and leaves no log");
            collector.add(finding.with_help(format!("write `{name}%j.out`")));
        } else if !directory_name.is_empty()
            && script
                .release()
                .is_none_or(|release| !release.creates_log_directories())
            && is_absent()
        {
            let is_old_release = script.release().is_some();
            let finding = Finding::new(
                Severity::Error.if_certain(is_old_release),
                log,
                format!("there is no directory `{directory_name}` for this log"),
            );
            let finding = finding.with_consequence(format!(
                "{}the job fails, and leaves no log",
                if is_old_release {
                    ""
                } else {
                    "before Slurm 23.02 "
                }
            ));
            collector.add(finding.with_help("create the directory before you submit"));
            break;
        }
    }
}

/// A path that cannot be accessed is not known to be missing.
fn is_missing(path: &Path) -> bool {
    matches!(path.try_exists(), Ok(false))
}
