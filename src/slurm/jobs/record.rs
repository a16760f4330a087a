//! A job as `scontrol` or `sacct` reports it.

use std::fmt;

use sask_facts::{Job, Memory};

/// A job, an array task, a range of pending array tasks, or a step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobRecord {
    /// As `sacct` prints it: `12`, `12_3`, `12_[4-9]`, `12+1` or `12.batch`.
    pub id: String,
    pub name: String,
    pub comment: Option<String>,
    pub owner_uid: Option<u32>,
    pub state: JobState,
    /// The user id in `CANCELLED by 1000`.
    pub cancelled_by: Option<u32>,
    /// `scontrol` prints its spaces as underscores.
    pub reason: Option<String>,
    pub exit_code: Option<JobExitCode>,
    /// In Slurm's format.
    pub elapsed_time: Option<String>,
    pub node_list: Option<String>,
    /// For a pending job, the scheduler's estimate.
    pub start_time: Option<String>,
    pub dependency: Option<String>,
    pub output_path: Option<String>,
    pub working_directory: Option<String>,
    pub max_rss: Option<Memory>,
    pub request: Job,
    /// The job's total memory divided by its node count.
    pub memory_per_node: Option<Memory>,
    /// `request` holds the job's own options. Accounting keeps only their totals.
    pub is_from_controller: bool,
    pub is_interactive: bool,
    /// The script and its arguments, separated by spaces and unquoted.
    pub command: Option<String>,
    /// The whole command line, in the same form.
    pub submit_line: Option<String>,
    pub steps: Vec<JobRecord>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum JobState {
    #[default]
    Pending,
    Completed,
    Cancelled,
    Failed,
    Timeout,
    OutOfMemory,
    BootFail,
    /// Any other state, as Slurm spells it.
    Other(String),
}

/// Slurm's `status:signal`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobExitCode {
    pub status: u8,
    pub signal: u8,
}

impl JobState {
    pub(super) fn parse(name: &str) -> Self {
        [
            Self::Pending,
            Self::Completed,
            Self::Cancelled,
            Self::Failed,
            Self::Timeout,
            Self::OutOfMemory,
            Self::BootFail,
        ]
        .into_iter()
        .find(|state| state.as_str() == name)
        .unwrap_or_else(|| Self::Other(name.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Pending => "PENDING",
            Self::Completed => "COMPLETED",
            Self::Cancelled => "CANCELLED",
            Self::Failed => "FAILED",
            Self::Timeout => "TIMEOUT",
            Self::OutOfMemory => "OUT_OF_MEMORY",
            Self::BootFail => "BOOT_FAIL",
            Self::Other(name) => name,
        }
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl JobExitCode {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (status, signal) = text.split_once(':')?;
        Some(Self {
            status: status.parse().ok()?,
            signal: signal.parse().ok()?,
        })
    }
}

impl JobRecord {
    pub fn is_pending(&self) -> bool {
        self.state == JobState::Pending
    }

    pub fn has_ended(&self) -> bool {
        const ACTIVE_STATES: [&str; 13] = [
            "PENDING",
            "RUNNING",
            "CONFIGURING",
            "SUSPENDED",
            "STOPPED",
            "REQUEUED",
            "REQUEUE_HOLD",
            "REQUEUE_FED",
            "RESV_DEL_HOLD",
            "SPECIAL_EXIT",
            "RESIZING",
            "SIGNALING",
            "POWER_UP_NODE",
        ];
        !ACTIVE_STATES.contains(&self.state.as_str())
    }

    /// The job ended before any of its processes ran, so slurmctld itself set its exit code.
    pub fn has_ended_before_start(&self) -> bool {
        let has_run_time = (self.elapsed_time.as_deref()).is_some_and(|time| time != "00:00:00");
        let has_run = self.node_list.is_some() || has_run_time || !self.steps.is_empty();
        self.state == JobState::BootFail || self.has_ended() && !has_run
    }

    /// What follows the `_` in the id of an array task or task range, without brackets.
    pub fn get_array_indices(&self) -> Option<&str> {
        self.id
            .split_once('_')
            .map(|(_, indices)| indices.trim_matches(['[', ']']))
    }

    /// The dependencies that remain, as the value of `--dependency`.
    pub fn format_dependency(&self) -> Option<String> {
        // scontrol prints `afterok:12_*(unfulfilled),afterany:13(failed)`.
        let text = self.dependency.as_deref()?.replace("_*", "");
        Some(text.split(['(', ')']).step_by(2).collect())
    }

    /// The id without a task range, which needs no shell quoting.
    pub fn get_base_id(&self) -> &str {
        self.id.split("_[").next().unwrap_or(&self.id)
    }

    /// The job can end in any state after the kernel kills one of its steps.
    pub fn has_out_of_memory_step(&self) -> bool {
        self.steps
            .iter()
            .any(|step| step.state == JobState::OutOfMemory)
    }

    pub fn find_step(&self, name: &str) -> Option<&Self> {
        (self.steps.iter()).find(|step| {
            step.id
                .split_once('.')
                .is_some_and(|(_, suffix)| suffix == name)
        })
    }
}

/// Whether `id` has only the characters of Slurm's ids, and so is safe as a command's argument.
pub(super) fn is_valid_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_digit())
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_+.,:%[]-".contains(&byte))
}

pub(super) fn split_partitions(list: Option<&str>) -> Vec<String> {
    list.into_iter()
        .flat_map(|list| list.split(','))
        .map(Into::into)
        .collect()
}

/// The amount of `name` in a list such as `cpu=4,mem=8G,gres/gpu=1`.
pub(super) fn find_tres<'a>(list: &'a str, name: &str) -> Option<&'a str> {
    list.split(',')
        .find_map(|item| item.strip_prefix(name)?.strip_prefix('='))
}

pub(super) fn compute_memory_per_node(tres_list: &str) -> Option<Memory> {
    let node_count = find_tres(tres_list, "node")
        .and_then(|count| count.parse().ok())
        .unwrap_or(1_u64);
    let total: Memory = find_tres(tres_list, "mem")?.parse().ok()?;
    Some(total.div_ceil(node_count.max(1)))
}
