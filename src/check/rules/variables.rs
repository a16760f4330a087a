//! Variables that the script reads, and that Slurm does not set for this job.

use std::collections::BTreeSet;

use super::{CheckRule, DocLintScope, RuleStage, list_contains};
use crate::check::collector::FindingCollector;
use crate::check::script::ParsedScript;
use crate::check::shell::{ShellBody, SimpleCommand, VariableUse};
use crate::check::{Finding, Severity};

/// Variables that are set only if the job has one of these options.
const CONDITIONAL_VARIABLES: [(&str, &str); 8] = [
    (
        "SLURM_CPUS_PER_TASK",
        "cpus-per-task cpus-per-gpu tres-per-task",
    ),
    (
        "SLURM_NTASKS",
        "ntasks ntasks-per-node ntasks-per-gpu ntasks-per-socket ntasks-per-core gpus-per-task",
    ),
    ("SLURM_NTASKS_PER_NODE", "ntasks-per-node"),
    ("SLURM_GPUS", "gpus"),
    ("SLURM_GPUS_PER_NODE", "gpus-per-node"),
    ("SLURM_GPUS_PER_TASK", "gpus-per-task tres-per-task"),
    ("SLURM_CPUS_PER_GPU", "cpus-per-gpu"),
    ("SLURM_MEM_PER_GPU", "mem-per-gpu"),
];

/// For each of Slurm's variables, its names in other schedulers.
const FOREIGN_VARIABLES: [(&str, &str); 4] = [
    ("SLURM_SUBMIT_DIR", "PBS_O_WORKDIR SGE_O_WORKDIR LS_SUBCWD"),
    ("SLURM_JOB_ID", "PBS_JOBID LSB_JOBID"),
    (
        "SLURM_ARRAY_TASK_ID",
        "PBS_ARRAYID PBS_ARRAY_INDEX SGE_TASK_ID LSB_JOBINDEX SLURM_ARRAY_ID SLURM_TASK_ID SLURM_ARRAY_INDEX",
    ),
    ("SLURM_NTASKS", "PBS_NP NSLOTS LSB_DJOB_NUMPROC"),
];

/// The variables that are most used, and so most often misspelt.
const COMMON_VARIABLES: &str = "SLURM_ARRAY_TASK_ID SLURM_ARRAY_JOB_ID SLURM_CPUS_PER_TASK SLURM_SUBMIT_DIR SLURM_NTASKS \
                      SLURM_JOB_NAME SLURM_JOB_NODELIST SLURM_JOB_NUM_NODES SLURM_NTASKS_PER_NODE SLURM_JOB_ID";
/// Real variables within one edit of those in `COMMON_VARIABLES`.
const SIMILAR_VARIABLES: &str =
    "SLURM_JOBID SLURM_JOB_UID SLURM_JOB_GID SLURM_GPUS_PER_TASK SLURM_TASKS_PER_NODE";

/// Returns the first use of each variable that `is_selected` accepts, unless the script sets it,
/// tests it or has a default for it. The flag marks a use that does more than print; these come
/// first.
fn find_unguarded_uses<'a>(
    script: &'a ParsedScript,
    is_selected: impl Fn(&str) -> bool,
) -> Vec<(&'a str, &'a VariableUse, bool)> {
    let body = &script.body;
    let uses = body
        .variable_uses
        .iter()
        .map(|variable_use| (&script.text[variable_use.name.clone()], variable_use))
        .filter(|(name, _)| is_selected(name));
    let mut uses: Vec<_> = uses
        .map(|(name, variable_use)| {
            let is_only_printed =
                get_command(body, variable_use).is_some_and(SimpleCommand::is_print_only);
            (name, variable_use, !is_only_printed)
        })
        .collect();
    if uses.is_empty() {
        return uses;
    }
    let guarded_names = uses
        .iter()
        .filter(|(_, variable_use, _)| is_guarded(body, variable_use))
        .map(|(name, ..)| *name);
    let tested_with_v = body
        .commands
        .iter()
        .filter(|command| command.has_argument("-v"))
        .flat_map(|command| &command.words)
        .map(|word| word.text.as_str());
    let mut skipped_names: BTreeSet<_> = guarded_names
        .chain(tested_with_v)
        .chain(body.list_assignments().map(|(name, ..)| name))
        .collect();
    uses.sort_by_key(|(.., affects_result)| !affects_result);
    uses.retain(|(name, ..)| skipped_names.insert(name));
    uses
}

fn get_command<'a>(body: &'a ShellBody, variable_use: &VariableUse) -> Option<&'a SimpleCommand> {
    variable_use
        .command_index
        .map(|index| &body.commands[index])
}

fn is_guarded(body: &ShellBody, variable_use: &VariableUse) -> bool {
    variable_use.has_default
        || get_command(body, variable_use).is_some_and(|command| {
            list_contains("[ [[ test", command.name())
                && command
                    .words
                    .iter()
                    .take(16)
                    .any(|word| word.text.is_empty() || list_contains("-z -n -v", &word.text))
        })
}

pub(super) static INDEX_WITHOUT_ARRAY: CheckRule = CheckRule {
    name: "index-without-array",
    summary: "The script reads an array's index, and the job is not an array.",
    rationale: "The variable is empty, so file names and seeds come out wrong. If you give \
                `--array` when you submit, say so in a comment, or check with `sask check job.sh \
                -- --array=1-9`.",
    bad_example: "./run \"input-$SLURM_ARRAY_TASK_ID.dat\"",
    good_example: "#SBATCH --array=1-9\n./run \"input-$SLURM_ARRAY_TASK_ID.dat\"",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        if script.has_option("array")
            || script
                .list_comments()
                .any(|(_, comment)| mentions_array_option(comment))
        {
            return;
        }
        if let Some((name, variable_use, affects_result)) =
            find_unguarded_uses(script, is_array_variable).first()
        {
            let finding = Finding::new(
                Severity::Warning.if_certain(*affects_result),
                variable_use.name.clone(),
                format!("${name} is used, and the job is not an array"),
            );
            collector.add(
                finding
                    .with_consequence("it is empty")
                    .with_help("add a directive such as `#SBATCH --array=1-10`"),
            );
        }
    },
};

fn is_array_variable(name: &str) -> bool {
    name.strip_prefix("SLURM_ARRAY_").is_some_and(|rest| {
        list_contains(
            "TASK_ID JOB_ID TASK_COUNT TASK_MIN TASK_MAX TASK_STEP",
            rest,
        )
    })
}

fn mentions_array_option(comment: &str) -> bool {
    (comment.contains("--array") || comment.contains("sbatch -a")) && !comment.contains("SBATCH")
}

pub(super) static UNSET_VARIABLE: CheckRule = CheckRule {
    name: "unset-variable",
    summary: "The script reads a variable that Slurm does not set for this job.",
    rationale: "Many of Slurm's variables exist only if the job sets the matching option. Others \
                are misspelt, or belong to another scheduler. They expand to nothing, without any \
                error.",
    bad_example: "#SBATCH --mem=8G\n./run --threads \"$SLURM_CPUS_PER_TASK\"",
    good_example: "#SBATCH --mem=8G --cpus-per-task=8\n./run --threads \"$SLURM_CPUS_PER_TASK\"",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::NoExamples,
    check: check_unset_variables,
};

fn check_unset_variables(script: &ParsedScript, collector: &mut FindingCollector) {
    for (name, variable_use, affects_result) in find_unguarded_uses(script, is_scheduler_variable)
        .into_iter()
        .take(100)
    {
        let translated_name = FOREIGN_VARIABLES
            .iter()
            .find(|(_, aliases)| list_contains(aliases, name))
            .map(|(slurm_name, _)| *slurm_name);
        let (message, help, is_certain) = if let Some((_, options)) = CONDITIONAL_VARIABLES
            .iter()
            .find(|(variable, _)| *variable == name)
        {
            let option = options.split(' ').next().unwrap_or("");
            let is_documented_option = script
                .list_comments()
                .any(|(_, comment)| comment.contains("sbatch ") && comment.contains(" -"));
            if script.header.directives.is_empty()
                || options.split(' ').any(|option| script.has_option(option))
            {
                continue;
            }
            // Newer releases derive a task count for more jobs.
            let is_certain =
                !is_documented_option && (name != "SLURM_NTASKS" || !script.has_option("nodes"));
            (
                format!("${name} is set only if the job sets --{option}"),
                format!("add --{option}, or a default: `${{{name}:-1}}`"),
                is_certain,
            )
        } else if let Some(slurm_name) = translated_name.or_else(|| correct_variable_name(name)) {
            (
                format!("Slurm sets no ${name}"),
                format!("write `${slurm_name}`"),
                true,
            )
        } else {
            continue;
        };
        let finding = Finding::new(
            Severity::Warning.if_certain(affects_result && is_certain),
            variable_use.name.clone(),
            message,
        );
        collector.add(finding.with_consequence("it is empty").with_help(help));
    }
}

fn correct_variable_name(name: &str) -> Option<&'static str> {
    COMMON_VARIABLES
        .split(' ')
        .find(|slurm_name| strsim::osa_distance(slurm_name, name) == 1)
        .filter(|_| !list_contains(SIMILAR_VARIABLES, name))
}

fn is_scheduler_variable(name: &str) -> bool {
    name == "NSLOTS"
        || ["SLURM_", "PBS_", "SGE_", "LSB_", "LS_"]
            .iter()
            .any(|start| name.starts_with(start))
}
