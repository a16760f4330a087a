//! The command line that starts a plan, and whether that line alone is the whole job.

use sask_facts::Site;
use sask_facts::site::Interactive;

use super::script::{self, Launch};
use super::{Batching, Plan};
use crate::solver::request::{InteractiveMode, Request};
use crate::solver::workload::Workload;
use crate::util::shell;

/// The batch script that an sbatch command submits if the question names none.
pub(super) const DEFAULT_SCRIPT_NAME: &str = "job.sh";

/// Why the command line of a plan is only a part of the job that the question describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartialCommand {
    /// The generated script must start this many runs concurrently in each job.
    Packed { runs_per_job: u32 },
    /// The generated script must loop over this many runs in each array task.
    Folded { runs_per_job: u32 },
    /// The command submits only the first of this many jobs.
    Chain { chain_length: u32 },
    /// An interactive job is only one of this many runs.
    InteractiveSweep { run_count: u64 },
    /// The user's command has several lines or a control character, so it fits in no line.
    Multiline,
    /// The job has several tasks, and it is unknown which program of the command runs on them.
    UnknownParallelProgram,
    /// An argument of the user's script expands a variable that is set only in the job.
    JobVariable,
}

impl Plan<'_> {
    /// Returns the plan's options and the question's other options, one unquoted word each.
    pub fn list_options(&self, request: &Request) -> Vec<String> {
        let planned = self.job.to_options();
        let is_planned = |option: &str| {
            planned
                .iter()
                .any(|other| get_option_name(other) == get_option_name(option))
        };
        let others = request
            .other_options
            .iter()
            .filter(|option| !is_planned(option));
        planned.iter().chain(others).cloned().collect()
    }

    /// Returns the `sbatch`, `srun` or `salloc` command, quoted for a shell.
    pub fn format_command(&self, site: &Site, request: &Request) -> String {
        let is_whole_job = self.check_command_is_whole_job(site, request).is_ok();
        let launch = || Launch::new(site, request, self);
        // `srun --pty` gives a shell to the first task alone, while `salloc` lets steps use them all.
        let has_several_tasks =
            self.node_count() > 1 || self.job.tasks.or(self.job.tasks_per_node) > Some(1);
        let prefers_salloc = has_several_tasks || site.rules.interactive == Interactive::Salloc;
        let (program, operands) = match (request.interactive, &request.workload) {
            (None, Some(Workload::Script(call))) if !call.uses_job_variable() => {
                ("sbatch", call.to_shell())
            }
            (None, Some(_)) if is_whole_job => {
                let body = script::format_wrap_body(site, request, self);
                (
                    "sbatch",
                    shell::quote_word(&format!("--wrap={body}")).into_owned(),
                )
            }
            (None, _) => ("sbatch", DEFAULT_SCRIPT_NAME.to_owned()),
            (Some(InteractiveMode::Salloc), None) => ("salloc", String::new()),
            (Some(InteractiveMode::Any), None) if prefers_salloc => ("salloc", String::new()),
            (Some(_), None) => ("srun", "--pty bash".to_owned()),
            (Some(session), Some(workload)) => {
                match script::format_srun_operands(workload, has_several_tasks) {
                    Some(operands) if has_several_tasks && session == InteractiveMode::Srun => {
                        ("srun", operands)
                    }
                    Some(operands)
                        if session == InteractiveMode::Srun
                            || session == InteractiveMode::Any && !prefers_salloc =>
                    {
                        ("srun", format!("--pty {operands}"))
                    }
                    _ => ("salloc", launch().to_salloc_operands(has_several_tasks)),
                }
            }
        };
        let line = shell::join_quoted(
            [program.to_owned()]
                .into_iter()
                .chain(self.list_options(request)),
        );
        format!("{line} {operands}").trim_end().to_owned()
    }

    /// Checks that running [`Self::format_command`] does everything that `request` describes. If it does
    /// not, the job needs the script of [`script::write`].
    pub fn check_command_is_whole_job(
        &self,
        site: &Site,
        request: &Request,
    ) -> Result<(), PartialCommand> {
        match self.batching {
            Batching::Packed { runs_per_job, .. } => {
                return Err(PartialCommand::Packed { runs_per_job });
            }
            Batching::Folded { runs_per_job, .. } => {
                return Err(PartialCommand::Folded { runs_per_job });
            }
            Batching::Chain { chain_length } => return Err(PartialCommand::Chain { chain_length }),
            Batching::Single => {}
        }
        let run_count = request
            .sweep
            .as_ref()
            .map_or(1, |sweep| sweep.count_tasks());
        if run_count > 1 && request.interactive.is_some() {
            return Err(PartialCommand::InteractiveSweep { run_count });
        }
        if let Some(Workload::Script(call)) = &request.workload
            && call.uses_job_variable()
            && request.interactive.is_none()
        {
            return Err(PartialCommand::JobVariable);
        }
        if matches!(request.workload, None | Some(Workload::Script(_))) {
            return Ok(());
        }
        let launch = Launch::new(site, request, self);
        if launch.to_line().contains(char::is_control) {
            Err(PartialCommand::Multiline)
        } else if launch.lacks_launcher() && request.interactive != Some(InteractiveMode::Srun) {
            Err(PartialCommand::UnknownParallelProgram)
        } else {
            Ok(())
        }
    }
}

fn get_option_name(option: &str) -> &str {
    option.split_once('=').map_or(option, |(name, _)| name)
}
