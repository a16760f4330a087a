//! Background processes that the script does not wait for.

use super::{CheckRule, DocLintScope, RuleStage, contains_any, list_contains};
use crate::check::collector::FindingCollector;
use crate::check::script::ParsedScript;
use crate::check::shell::{BackgroundJob, ShellBody, SimpleCommand};
use crate::check::{Finding, Severity};

/// Commands that return immediately.
const SHORT_LIVED_COMMANDS: &str = "cd cp mv rm ls ln cat date hostname pwd mkdir touch export set unset shift exit return true \
                     false test [ [[ for case read local declare let module ml source . conda deactivate disown \
                     seq basename dirname wc sync break continue trap pushd popd sacct squeue seff jobs";

/// Substrings of the names of monitors and servers, which are intended to run until the job ends.
const SIDECAR_PATTERNS: &str = "-smi monitor dcgmi vmstat iostat mpstat pidstat watch server serve daemon tensorboard \
                          xvfb --block worker scheduler redis mongod postgres mysqld tunnel";

pub(super) fn is_workload(command: &SimpleCommand) -> bool {
    !command.name().is_empty()
        && !command.is_print_only()
        && !list_contains(SHORT_LIVED_COMMANDS, command.name())
}

pub(super) static BACKGROUND_WITHOUT_WAIT: CheckRule = CheckRule {
    name: "background-without-wait",
    summary: "The script may end while its background commands still run.",
    rationale: "When the script ends, so does the job, and Slurm kills what is left. `wait` sees \
                only the children of its own shell, so for a loop in a pipeline it must be inside \
                the loop. A monitor or server that runs alongside the workload is not reported.",
    bad_example: "#SBATCH --ntasks=2\nfor part in a b; do\n    srun --exact -n1 ./run $part &\ndone",
    good_example: "#SBATCH --ntasks=2\nfor part in a b; do\n    srun --exact -n1 ./run $part &\ndone\nwait",
    fix_description: None,
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::NoExamples,
    check: check_background_without_wait,
};

fn check_background_without_wait(script: &ParsedScript, collector: &mut FindingCollector) {
    let body = &script.body;
    let wait_commands: Vec<_> = body
        .commands
        .iter()
        .filter(|command| is_wait_command(command))
        .collect();
    let Some(job) = body
        .background_jobs
        .iter()
        .rev()
        .filter(|job| runs_workload(body, job))
        .find(|job| !is_awaited(&wait_commands, job))
        .filter(|_| body.parse_error.is_none())
    else {
        return;
    };
    let later_commands = &body.commands[job.commands.end..];
    let has_foreground_work =
        later_commands
            .iter()
            .zip(job.commands.end..)
            .any(|(command, index)| {
                is_workload(command)
                    && !is_short_sleep(command)
                    && !is_in_background(body, index)
                    && !may_start_job(body, job, command)
            });
    let is_killed_explicitly = later_commands
        .iter()
        .any(|command| list_contains("kill pkill", command.name()))
        || body.commands.iter().any(|command| command.name() == "trap");
    let is_one_of_several = job.scope.loop_start.is_some()
        || body
            .background_jobs
            .iter()
            .filter(|job| runs_workload(body, job))
            .count()
            > 1;
    if has_foreground_work && (is_killed_explicitly || !is_one_of_several || is_sidecar(body, job))
    {
        return;
    }
    let is_in_subshell = job.scope.subshell_start != 0 && !wait_commands.is_empty();
    let is_certain =
        !has_foreground_work || (job.scope.loop_start.is_some() && !job.scope.is_in_function);
    let finding = Finding::new(
        Severity::Warning.if_certain(is_certain),
        job.ampersand_offset..job.ampersand_offset + 1,
        "nothing waits for this background command",
    );
    collector.add(finding.with_consequence("it is killed when the script ends").with_help(if is_in_subshell {
        "this runs in a subshell, so the outer `wait` does not cover it: wait inside it, or redirect the loop's input with `done < FILE`"
    } else {
        "add `wait` after the last command that is started with `&`"
    }));
}

fn may_start_job(body: &ShellBody, job: &BackgroundJob, command: &SimpleCommand) -> bool {
    job.scope.is_in_function && body.functions.len() == 1 && body.functions.contains(command.name())
}

fn is_short_sleep(command: &SimpleCommand) -> bool {
    command.name() == "sleep"
        && command
            .arguments()
            .first()
            .and_then(|time| time.text.parse::<f32>().ok())
            .is_some_and(|seconds| seconds <= 60.0)
}

fn is_in_background(body: &ShellBody, index: usize) -> bool {
    let next = body
        .background_jobs
        .partition_point(|other| other.commands.end <= index);
    body.background_jobs
        .get(next)
        .is_some_and(|other| other.commands.contains(&index))
}

fn is_sidecar(body: &ShellBody, job: &BackgroundJob) -> bool {
    body.commands[job.commands.clone()]
        .iter()
        .flat_map(|command| &command.words)
        .any(|word| contains_any(&word.text, SIDECAR_PATTERNS))
}

fn runs_workload(body: &ShellBody, job: &BackgroundJob) -> bool {
    body.commands[job.commands.clone()].iter().any(is_workload)
}

fn is_awaited(wait_commands: &[&SimpleCommand], job: &BackgroundJob) -> bool {
    wait_commands.iter().rev().take(64).any(|wait| {
        let is_after_start = wait.span().start > job.ampersand_offset || job.scope.is_in_function;
        wait.scope.is_in_function
            || (is_after_start
                && (wait.scope.subshell_start == job.scope.subshell_start || wait.name() != "wait"))
    })
}

fn is_wait_command(command: &SimpleCommand) -> bool {
    command.name() == "wait"
        || (list_contains("jobs pgrep ps kill squeue", command.name())
            && command.scope.loop_start.is_some())
}
