//! The launchers that start the job's processes on its nodes.

use super::{CheckRule, DocLintScope, RuleStage, contains_any, list_contains};
use crate::check::collector::FindingCollector;
use crate::check::script::ParsedScript;
use crate::check::shell::{SimpleCommand, get_basename};
use crate::check::{Finding, Severity};

/// Substrings that indicate that a script uses its other nodes.
const LAUNCHER_PATTERNS: &str = "srun mpirun mpiexec mpprun ibrun aprun jsrun orterun prterun prun oshrun upcrun cafrun \
                         charmrun horovodrun deepspeed nodelist hostfile machinefile nodefile hostnames sshlogin \
                         pdsh clush sbatch";

/// Programs that start their own processes on the job's nodes.
const SELF_LAUNCHING_PROGRAMS: &str = "ssh fluent starccm+ cfx5solve abaqus comsol ansys mapdl lsdyna orca g09 g16 molpro \
                              nextflow snakemake matlab julia hq flux launcher paramrun ams adf runwb2 foamJob \
                              runParallel ridft dscf jobex qchem castep rungms pymolcas spark-submit spark-start \
                              ipcluster haddock3 greasy glost_launch staskfarm";

pub(super) static NODES_WITHOUT_LAUNCHER: CheckRule = CheckRule {
    name: "nodes-without-launcher",
    summary: "The job has several nodes, and nothing starts a process on the others.",
    rationale: "The script runs on the first node only. The others are idle, and are charged. It \
                is only a note if the script runs another script, or a command in a variable.",
    bad_example: "#SBATCH --nodes=4\npython3 train.py",
    good_example: "#SBATCH --nodes=4\nsrun python3 train.py",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::NoExamples,
    check: check_nodes_without_launcher,
};

/// Whether a launcher appears anywhere except in a comment or a printed message.
pub(super) fn has_launcher(script: &ParsedScript) -> bool {
    // A here-document may contain commands too.
    script.body.list_non_printing_commands().any(is_launcher)
        || script
            .text
            .split_once("<<")
            .is_some_and(|(_, rest)| contains_any(rest, LAUNCHER_PATTERNS))
}

fn is_launcher(command: &SimpleCommand) -> bool {
    let program = command
        .name()
        .trim_end_matches(|c: char| c.is_ascii_digit());
    list_contains(SELF_LAUNCHING_PROGRAMS, program)
        || list_contains(SELF_LAUNCHING_PROGRAMS, command.name())
        || command
            .words
            .iter()
            .any(|word| contains_any(&word.text, LAUNCHER_PATTERNS))
}

/// Whether `command` runs shell code that is not in the script.
pub(super) fn runs_external_shell_code(command: &SimpleCommand) -> bool {
    let name = command.name();
    let sources_script = matches!(name, "source" | ".")
        && command.arguments().first().is_some_and(|file| {
            has_script_extension(&file.text)
                && !contains_any(&file.text, "conda env setup profile init module")
        });
    name.starts_with(['$', '`'])
        || has_script_extension(name)
        || sources_script
        || list_contains("bash sh eval make", name)
}

fn has_script_extension(name: &str) -> bool {
    name.ends_with(".sh") || name.ends_with(".bash")
}

fn check_nodes_without_launcher(script: &ParsedScript, collector: &mut FindingCollector) {
    let Some(component) = script
        .get_single_component()
        .filter(|_| script.body.parse_error.is_none())
    else {
        return;
    };
    let (Some(nodes), Some(parsed_option)) = (component.job.nodes, component.options.get("nodes"))
    else {
        return;
    };
    let nodes = nodes.min.min(component.job.tasks.unwrap_or(u32::MAX));
    if nodes < 2 || has_launcher(script) {
        return;
    }
    let Some(program) = script
        .body
        .commands
        .iter()
        .rfind(|command| super::background::is_workload(command))
    else {
        return;
    };
    let is_certain = !script.body.commands.iter().any(runs_external_shell_code);
    let finding = Finding::new(
        Severity::Warning.if_certain(is_certain),
        parsed_option,
        format!("the job has {nodes} nodes, and nothing starts a process on the others"),
    );
    let finding = finding
        .with_consequence("all nodes except the first are idle")
        .with_related_span(program.span(), "this runs on the first node only");
    collector.add(finding.with_help("start the program with srun or mpirun, or request one node"));
}

pub(super) static NESTED_LAUNCHERS: CheckRule = CheckRule {
    name: "nested-launchers",
    summary: "srun starts a launcher once per task.",
    rationale: "Each copy of `mpirun` starts all the ranks, and each copy of `torchrun` one worker \
                per GPU, so they compete for the same cores, GPUs and ports.",
    bad_example: "#SBATCH --ntasks=8\nsrun mpirun ./run",
    good_example: "#SBATCH --ntasks=8\nsrun ./run",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::WholeScripts,
    check: |script, collector| {
        let Some(component) = script.get_single_component() else {
            return;
        };
        for step in script.list_steps().filter(|step| step.errors.is_empty()) {
            let Some(program) = step.operands().first() else {
                continue;
            };
            let options = step.to_option_set();
            let has_own_size = ["ntasks", "ntasks-per-node", "nodes"]
                .iter()
                .any(|name| options.contains(name));
            let help = match get_basename(&program.text) {
                "mpirun" | "mpiexec" if component.count_tasks() > Some(1) => "use one of the two",
                "torchrun" if component.job.tasks_per_node > Some(1) => {
                    "give torchrun one task per node: `--ntasks-per-node=1`"
                }
                _ => continue,
            };
            if !has_own_size {
                let finding = Finding::warning(
                    program,
                    format!("srun starts `{}` once per task", program.text),
                );
                collector.add(
                    finding
                        .with_consequence("each copy starts all the processes again")
                        .with_help(help),
                );
            }
        }
    },
};
