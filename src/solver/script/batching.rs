//! The bodies of scripts that run the workload more than once: arrays, packed runs and chains.

use sask_facts::{Gres, Memory};

use super::launch::{Launch, format_bash_call, format_srun};
use super::{EXPORT_RUN_INDEX, ScriptWriter};
use crate::solver::request::Request;
use crate::solver::workload::Workload;
use crate::solver::{Plan, RunRange};
use crate::util::shell;

const RUN_INDEX_COMMENT: &str = "$RUN is the index of the run: use it to select that run's input.";
const RUN_LOG: &str = "\"slurm-$SLURM_JOB_ID-run$RUN.out\"";

pub(super) fn write_array(script: &mut ScriptWriter, launch: &Launch) {
    script.write_comment(&format!("Each array task is one run. {RUN_INDEX_COMMENT}"));
    script.write_line(EXPORT_RUN_INDEX);
    launch.write(script);
}

pub(super) fn write_packed(
    script: &mut ScriptWriter,
    request: &Request,
    plan: &Plan,
    runs_per_job: u32,
    runs: RunRange,
) {
    let step = StepResources::new(plan, runs_per_job);
    let srun = format!(
        "{} {}",
        format_srun(plan),
        shell::join_quoted(step.to_options())
    );
    let logged_srun = format!("{srun} \\\n        --output={RUN_LOG}");
    let mut launch = Launch::without_launcher(request);
    let is_batch_body = matches!(
        request.workload,
        Some(Workload::Script(_) | Workload::Wrapped(_))
    ) || launch.starts_own_ranks();
    let statement = if launch.has_job_launcher() || is_batch_body && step.task_count > 1 {
        // The workload starts its own steps, which take their resources from these variables.
        let body = format!(
            "export {}\n        {}",
            shell::join_quoted(step.to_variables()),
            launch.to_statement()
        );
        format!("{} >{RUN_LOG} 2>&1", format_subshell(&body))
    } else if launch.is_executable() {
        format!("{logged_srun} -- {}", launch.to_statement())
    } else if step.task_count == 1 {
        format!(
            "{logged_srun} -- {}",
            format_bash_call(&launch.to_statement())
        )
    } else {
        launch.insert_launcher(&srun);
        format!(
            "{} >{RUN_LOG} 2>&1",
            format_subshell(&launch.to_statement())
        )
    };
    script.write_comment(&format!(
        "{runs_per_job} runs share the node, each as one job step. {RUN_INDEX_COMMENT}"
    ));
    launch.write_preamble(script);
    script.write_line("steps=()");
    write_loop_header(script, plan, runs_per_job, runs);
    script.write_line(format!("    {statement} &\n    steps+=(\"$!\")\ndone\n"));
    script.write_comment("Wait for all steps. The job fails if any of them fails.");
    script.write_line("status=0\nfor step in \"${steps[@]}\"; do\n    wait \"$step\" || status=1\ndone\nexit \"$status\"");
}

pub(super) fn write_folded(
    script: &mut ScriptWriter,
    launch: &Launch,
    plan: &Plan,
    runs_per_job: u32,
    runs: RunRange,
) {
    script.write_comment(&format!(
        "To stay within the site's array limit, each array task does {runs_per_job} runs sequentially. {RUN_INDEX_COMMENT}"
    ));
    launch.write_preamble(script);
    script.write_line("status=0");
    write_loop_header(script, plan, runs_per_job, runs);
    // In a subshell, a `cd` or an `exit` affects only its own run.
    let statement = if launch.is_executable() {
        launch.to_statement()
    } else {
        format_subshell(&launch.to_statement())
    };
    script.write_line(format!(
        "    {statement} || status=1\ndone\nexit \"$status\""
    ));
}

pub(super) fn write_chain(script: &mut ScriptWriter, launch: &Launch, chain_length: u32) {
    script.write_comment(&format!(
        "The run exceeds the time limit, so it is a chain of {chain_length} jobs. Submit this script once: each job submits \
         the next, which starts when it ends for any reason. To stop the chain, cancel the pending job first."
    ));
    script.write_line("link=\"${CHAIN_LINK:-1}\"");
    script.write_line(format!("if ((link < {chain_length})); then"));
    script.write_line("    CHAIN_LINK=$((link + 1)) sbatch --job-name=\"$SLURM_JOB_NAME\" \\");
    script.write_line("        --dependency=\"afterany:$SLURM_JOB_ID\" \"$0\"\nfi\n");
    script.write_comment("The program must write checkpoints and resume from the newest one, or each job starts from the beginning.");
    launch.write(script);
}

/// Opens a loop over this job's `runs_per_job` runs.
fn write_loop_header(
    script: &mut ScriptWriter,
    plan: &Plan,
    runs_per_job: u32,
    RunRange { first, count }: RunRange,
) {
    let end = u64::from(first) + u64::from(count);
    if plan.job.array.is_some() {
        let offset = if first > 0 {
            format!("{first} + ")
        } else {
            String::new()
        };
        script.write_line(format!(
            "first=$(({offset}SLURM_ARRAY_TASK_ID * {runs_per_job}))"
        ));
        script.write_line(format!(
            "for ((RUN = first; RUN < first + {runs_per_job} && RUN < {end}; RUN++)); do"
        ));
    } else {
        script.write_line(format!("for ((RUN = {first}; RUN < {end}; RUN++)); do"));
    }
    script.write_line("    export RUN");
}

fn format_subshell(body: &str) -> String {
    format!("(\n        {body}\n    )")
}

/// The share of a packed job that one run gets.
struct StepResources {
    task_count: u32,
    gres: Vec<String>,
    memory: Option<Memory>,
}

impl StepResources {
    fn new(plan: &Plan, runs_per_job: u32) -> Self {
        let (job, divisor) = (&plan.job, u64::from(runs_per_job));
        Self {
            task_count: job.tasks.or(job.tasks_per_node).unwrap_or(runs_per_job) / runs_per_job,
            gres: job
                .gres
                .iter()
                .map(|gres| {
                    Gres {
                        count: gres.count / divisor,
                        ..gres.clone()
                    }
                    .to_string()
                })
                .collect(),
            memory: job
                .memory
                .map(|memory| Memory::from_mib(memory.size().mib() / divisor)),
        }
    }

    fn to_options(&self) -> Vec<String> {
        let mut options = vec![
            "--exact".to_owned(),
            "--nodes=1".to_owned(),
            format!("--ntasks={}", self.task_count),
        ];
        options.extend(self.gres.iter().map(|gres| format!("--gres={gres}")));
        options.extend(
            self.memory
                .map(|size| format!("--mem={}", size.to_slurm_string())),
        );
        options
    }

    /// Returns the input variables of srun that correspond to [`Self::to_options`].
    fn to_variables(&self) -> Vec<String> {
        let mut variables = vec![
            "SLURM_EXACT=1".to_owned(),
            format!("SLURM_NTASKS={}", self.task_count),
            format!("SLURM_NTASKS_PER_NODE={}", self.task_count),
        ];
        variables
            .extend((!self.gres.is_empty()).then(|| format!("SLURM_GRES={}", self.gres.join(","))));
        variables.extend(
            self.memory
                .map(|size| format!("SLURM_MEM_PER_NODE={}", size.mib())),
        );
        variables
    }
}
