//! Chooses how the workload starts: as it is, under srun or the site's MPI launcher, or under
//! torchrun. The user's command is never rewritten; at most a launcher is put before its program.

use sask_facts::Site;

use super::{ScriptWriter, replace_control_characters};
use crate::solver::Plan;
use crate::solver::programs::ProgramKind;
use crate::solver::request::Request;
use crate::solver::workload::{ProgramCall, ScriptCall, ShellCommand, Workload};
use crate::util::shell::{self, ShellTokenKind};

const PLACEHOLDER_PROGRAM: &str = "./simulate";
const PLACEHOLDER_TRAINING_PROGRAM: &str = "train.py";
/// The batch script runs on the job's first node. The port varies, since jobs can share that node.
const RENDEZVOUS_ENDPOINT: &str = "\"$SLURMD_NODENAME:$((20000 + SLURM_JOB_ID % 10000))\"";

/// The shell source that starts one run, and the comments to put above it.
pub(in crate::solver) struct Launch {
    pub(super) comments: Vec<String>,
    /// `NAME=value` assignments to export first.
    pub(super) exports: Vec<String>,
    pub(super) command: ShellCommand,
    lacks_launcher: bool,
}

impl Launch {
    pub(in crate::solver) fn new(site: &Site, request: &Request, plan: &Plan) -> Self {
        let mut launch = Self::without_launcher(request);
        if matches!(
            request.workload,
            Some(Workload::Script(_) | Workload::Wrapped(_))
        ) || launch.has_job_launcher()
            || launch.starts_own_ranks()
        {
            return launch;
        }
        let node_count = plan.node_count();
        let task_count = plan.job.count_tasks(node_count);
        let has_ranks = request.mpi
            || task_count > node_count
            || request.tasks.or(request.tasks_per_node).is_some() && task_count > 1;
        let gpu_count = plan.job.gpu_requests().next().map_or(0, |gres| gres.count);
        let wants_torchrun = !has_ranks && gpu_count > 0;
        let srun = format_srun(plan);
        if request.workload.is_none() && wants_torchrun && (node_count > 1 || gpu_count > 1) {
            launch = Self::for_placeholder(request, PLACEHOLDER_TRAINING_PROGRAM);
            launch.insert_torchrun(plan, "");
        } else if launch.command.names_program(ProgramKind::TorchLauncher) {
            if node_count > 1 {
                launch.exports = list_rendezvous_variables(plan);
                launch
                    .insert_launcher(&format!("{srun} --ntasks={node_count} --ntasks-per-node=1"));
            }
        } else if wants_torchrun && node_count > 1 && launch.runs_python() {
            launch.insert_torchrun(plan, " --no-python");
        } else if task_count > 1
            && gpu_count == 0
            && counts_only_nodes(request)
            && !launch.runs_mpi_program()
        {
            launch.comments.push(
                "This runs once, on the first node. For an MPI program, request ranks or put srun before it.".to_owned(),
            );
        } else if task_count > 1 {
            if !has_ranks && gpu_count == 0 {
                launch.comments.push(
                    "This starts one process per node. Set --ntasks-per-node for more.".to_owned(),
                );
            }
            let mpi_launcher = site.script.mpi_launcher.as_deref();
            launch
                .insert_launcher(&mpi_launcher.map_or(srun.to_owned(), replace_control_characters));
        } else if launch.is_executable() {
            launch.insert_launcher(srun);
        }
        launch
    }

    /// Returns the workload as it is, or else a placeholder with a comment that says so.
    pub(super) fn without_launcher(request: &Request) -> Self {
        match &request.workload {
            Some(workload) => Self::for_workload(workload),
            None => Self::for_placeholder(request, PLACEHOLDER_PROGRAM),
        }
    }

    fn for_workload(workload: &Workload) -> Self {
        match workload {
            Workload::Command(command) | Workload::Wrapped(command) => {
                Self::for_command(command.clone(), None)
            }
            Workload::Script(call) => Self::for_command(
                ShellCommand(format!("{} {}", select_interpreter(call), call.to_shell())),
                Some(format!(
                    "The #SBATCH directives of {} do not apply here.",
                    call.path
                )),
            ),
        }
    }

    fn for_placeholder(request: &Request, program: &str) -> Self {
        let argument = if request.sweep.is_some() {
            " \"$RUN\""
        } else {
            ""
        };
        Self::for_command(
            ShellCommand(format!("{program}{argument}")),
            Some(format!("Replace {program} with your program.")),
        )
    }

    fn for_command(command: ShellCommand, comment: Option<String>) -> Self {
        Self {
            comments: comment.into_iter().collect(),
            exports: Vec::new(),
            command,
            lacks_launcher: false,
        }
    }

    /// Whether the command needs a launcher, and it is unknown before which of its programs.
    pub(in crate::solver) fn lacks_launcher(&self) -> bool {
        self.lacks_launcher
    }

    pub(super) fn has_job_launcher(&self) -> bool {
        self.command.names_program(ProgramKind::JobLauncher)
    }

    /// Whether a launcher can take the whole command as its operands.
    pub(super) fn is_executable(&self) -> bool {
        self.command.is_single_program()
            && ProgramKind::of(self.command.list_program_calls()[0].program)
                != Some(ProgramKind::Builtin)
    }

    /// Whether the main program is a shell script, a launcher in a variable, or known to start its
    /// own ranks. Under a launcher, each task would run a whole copy of it.
    pub(super) fn starts_own_ranks(&self) -> bool {
        find_main_program(&self.command).is_some_and(|ProgramCall { program, .. }| {
            let shell = program.rsplit('.').next().unwrap_or(program);
            ProgramKind::of(program) == Some(ProgramKind::SelfLaunching)
                || ["sh", "bash", "zsh", "ksh", "csh", "tcsh"].contains(&shell)
                || program.starts_with("Allrun")
                || program.contains('$')
                    && ["MPI", "SRUN", "LAUNCH"]
                        .iter()
                        .any(|part| program.contains(part))
        })
    }

    fn runs_mpi_program(&self) -> bool {
        find_main_program(&self.command).is_some_and(|main| {
            ProgramKind::of(main.program) == Some(ProgramKind::MpiProgram)
                || main
                    .program
                    .split(['_', '.', '-'])
                    .any(|part| part.eq_ignore_ascii_case("mpi"))
        })
    }

    fn runs_python(&self) -> bool {
        find_main_program(&self.command).is_some_and(|main| main.program.starts_with("python"))
    }

    /// Puts `launcher` before the one program that does the work.
    pub(super) fn insert_launcher(&mut self, launcher: &str) {
        let Some(ProgramCall {
            assignments,
            program,
        }) = find_main_program(&self.command)
        else {
            self.lacks_launcher = true;
            self.comments.push(
                "This runs on one task. Put srun before each program that must run on all tasks."
                    .to_owned(),
            );
            return;
        };
        let separator = if !assignments.is_empty() {
            " env "
        } else if program.starts_with('-') {
            " -- "
        } else {
            " "
        };
        self.command
            .0
            .insert_str(assignments.start, &format!("{launcher}{separator}"));
    }

    fn insert_torchrun(&mut self, plan: &Plan, extra_options: &str) {
        self.comments.insert(
            0,
            "torchrun starts one process per GPU, so the program must use torch.distributed."
                .to_owned(),
        );
        let rendezvous = match plan.node_count() {
            1 => "--standalone".to_owned(),
            node_count => format!(
                "--nnodes={node_count} \\\n    --rdzv-backend=c10d --rdzv-id=\"$SLURM_JOB_ID\" \\\n    --rdzv-endpoint={RENDEZVOUS_ENDPOINT} \\\n   "
            ),
        };
        self.insert_launcher(&format!(
            "{} torchrun --nproc-per-node={} {rendezvous}{extra_options}",
            format_srun(plan),
            format_processes_per_node(plan)
        ));
    }

    /// Returns the command, followed by `wait` if it would leave a process in the background.
    pub(super) fn to_statement(&self) -> String {
        match (
            self.command.ends_in_background(),
            self.command.has_token(ShellTokenKind::Comment),
        ) {
            (false, _) => self.command.0.clone(),
            (true, false) => format!("{} wait \"$!\"", self.command.0),
            (true, true) => format!("{}\nwait \"$!\"", self.command.0),
        }
    }

    /// Returns the exports and the command, without line continuations.
    pub(in crate::solver) fn to_line(&self) -> String {
        let exports: String = self
            .exports
            .iter()
            .map(|export| format!("export {export}; "))
            .collect();
        exports + &ShellCommand(self.to_statement()).join_continuations()
    }

    /// Returns what salloc must execute. salloc runs it on the login node, so it must start a step.
    pub(in crate::solver) fn to_salloc_operands(&self, has_several_tasks: bool) -> String {
        let line = self.to_line();
        let is_step = self.has_job_launcher() && (has_several_tasks || self.is_executable());
        // The variables of the job do not exist yet in the shell that calls salloc.
        let operands = if self.is_executable() && !line.contains('$') {
            line
        } else {
            format_bash_call(&line)
        };
        if is_step {
            operands
        } else {
            format!("srun --ntasks=1 --pty {operands}")
        }
    }

    pub(super) fn write_preamble(&self, script: &mut ScriptWriter) {
        for comment in &self.comments {
            script.write_comment(comment);
        }
        for export in &self.exports {
            script.write_line(format!("export {export}"));
        }
    }

    pub(super) fn write(&self, script: &mut ScriptWriter) {
        self.write_preamble(script);
        script.write_line(self.to_statement());
    }
}

/// Returns the operands with which an interactive srun runs `workload` on each task, or `None`
/// if it must run only once.
pub(in crate::solver) fn format_srun_operands(
    workload: &Workload,
    has_several_tasks: bool,
) -> Option<String> {
    let launch = Launch::for_workload(workload);
    let line = launch.to_line();
    if launch.has_job_launcher() || has_several_tasks && !launch.is_executable() {
        None
    } else if launch.is_executable() && !line.contains('$') {
        Some(line)
    } else {
        Some(format_bash_call(&line))
    }
}

pub(super) fn format_bash_call(source: &str) -> String {
    format!("bash -c {}", shell::quote_argument(source))
}

/// srun does not inherit `--cpus-per-task` in Slurm 22.05 and 23.02.
pub(super) fn format_srun(plan: &Plan) -> &'static str {
    if plan.job.cpus_per_task.is_some() {
        "srun --cpus-per-task=\"$SLURM_CPUS_PER_TASK\""
    } else {
        "srun"
    }
}

/// Whether `request` has the user's command, and nothing that shows how to divide it among nodes.
fn counts_only_nodes(request: &Request) -> bool {
    let counts = [
        request.tasks,
        request.tasks_per_node,
        request.cores,
        request.cores_per_node,
        request.cpus_per_task,
    ];
    request.workload.is_some() && !request.mpi && counts.iter().all(Option::is_none)
}

/// Returns the only MPI program, or else the only one that is neither a builtin nor a utility.
fn find_main_program(command: &ShellCommand) -> Option<ProgramCall<'_>> {
    let mut candidates = command.list_program_calls();
    candidates.retain(|candidate| ProgramKind::of(candidate.program) != Some(ProgramKind::Builtin));
    if command.names_program(ProgramKind::MpiProgram) && candidates.len() > 1 {
        candidates.retain(|candidate| {
            ProgramKind::of(candidate.program) == Some(ProgramKind::MpiProgram)
        });
    }
    if candidates.len() > 1 {
        candidates
            .retain(|candidate| ProgramKind::of(candidate.program) != Some(ProgramKind::Utility));
    }
    candidates.pop().filter(|_| candidates.is_empty())
}

/// sbatch needs no execute permission on a script, so the script may have none.
fn select_interpreter(call: &ScriptCall) -> &str {
    match call.path.rsplit_once('.').map(|(_, extension)| extension) {
        Some("py") => "python3",
        Some(shell @ ("csh" | "tcsh" | "zsh" | "ksh")) => shell,
        _ => "bash",
    }
}

fn format_processes_per_node(plan: &Plan) -> String {
    match plan.job.gpu_requests().next() {
        None => "1".to_owned(),
        Some(_) if !plan.job.gres.iter().any(|gres| gres.is_gpu()) => "gpu".to_owned(),
        Some(gres) => gres.count.to_string(),
    }
}

/// Returns torchrun's options as variables, over which the user's own options take precedence.
fn list_rendezvous_variables(plan: &Plan) -> Vec<String> {
    vec![
        format!(
            "PET_NNODES={} PET_NPROC_PER_NODE={}",
            plan.node_count(),
            format_processes_per_node(plan)
        ),
        "PET_RDZV_BACKEND=c10d PET_RDZV_ID=\"$SLURM_JOB_ID\"".to_owned(),
        format!("PET_RDZV_ENDPOINT={RENDEZVOUS_ENDPOINT}"),
    ]
}
