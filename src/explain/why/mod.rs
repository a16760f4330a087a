//! `sask why JOBID`: diagnoses a job from Slurm's records. `render::why` words the result.

mod cause;
mod resubmit;
mod submission;
mod submit_line;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

pub use cause::FailureCause;
pub use resubmit::{JobChange, Remedy, Resubmission};
use sask_facts::{ArraySpec, Site};
use sask_index_build::message_patterns::{MessagePattern, PatternKind};
use submission::Submission;

use super::get_pattern_table;
use super::scan::find_matches;
use super::{ExitCode, ManualEntry};
use crate::site::{MAX_REFUSAL_AGE, RefreshPolicy, SiteSelection, StaleData};
use crate::slurm::jobs::{JobRecord, JobState};

/// The state of a job, its cause, and what to submit instead.
pub struct JobDiagnosis<'a> {
    /// Of an array, the task that most needs attention.
    pub record: JobRecord,
    /// The number of tasks in each state. Empty for a single job.
    pub task_counts: BTreeMap<String, u64>,
    /// Of the requested step or else the job, if a process of it ran and failed.
    pub exit_code: Option<ExitCode>,
    pub cause: Option<FailureCause<'a>>,
    pub remedy: Option<Remedy<'a>>,
    /// Slurm's reason names a limit that the job meets in one of its partitions and QOS.
    pub is_reason_superseded: bool,
    /// The manual's entry for the state, reason or exit code.
    pub entry: Option<ManualEntry>,
    pub site: Option<&'a Site>,
    /// Set if `cause` or `remedy` depends on limits that could not be read from Slurm.
    pub stale_data: Option<StaleData>,
}

impl<'a> JobDiagnosis<'a> {
    pub fn resubmission(&self) -> Option<&Resubmission<'a>> {
        match &self.remedy {
            Some(Remedy::Resubmit(resubmission)) => Some(resubmission),
            _ => None,
        }
    }
}

/// A job that Slurm holds for a limit is compared with the limits as they are now.
pub fn choose_refresh_policy(records: &[JobRecord]) -> RefreshPolicy {
    if records
        .iter()
        .any(|record| cause::get_limit_reason(record).is_some())
    {
        RefreshPolicy::IfOlderThan(Duration::ZERO)
    } else {
        RefreshPolicy::IfOlderThan(MAX_REFUSAL_AGE)
    }
}

/// The selected site, if it has the jobs' partitions. For another user's jobs it lacks the current
/// user's permissions.
pub fn get_site_for_jobs<'a>(
    records: &[JobRecord],
    selection: &'a SiteSelection,
) -> Option<Cow<'a, Site>> {
    let site = selection
        .slurm_site
        .as_ref()
        .unwrap_or(&selection.loaded_site.as_ref()?.site);
    let has_partitions =
        (records.iter().flat_map(|record| &record.request.partitions)).all(|name| {
            site.find_partition(name)
                .or(site.find_partition(""))
                .is_some()
        });
    let uid = rustix::process::getuid().as_raw();
    if !site.has_partitions() || !has_partitions {
        None
    } else if records
        .iter()
        .all(|record| record.owner_uid.is_none_or(|owner| owner == uid))
    {
        Some(Cow::Borrowed(site))
    } else {
        Some(Cow::Owned(Site {
            user_access: None,
            ..site.clone()
        }))
    }
}

/// `records` are those of one job, array or heterogeneous job. `None` if there are none.
pub fn diagnose_job<'a>(
    mut records: Vec<JobRecord>,
    step_name: Option<&str>,
    site: Option<&'a Site>,
    stale_data: Option<StaleData>,
) -> Option<JobDiagnosis<'a>> {
    records.sort_by_cached_key(|record| {
        (record
            .get_array_indices()
            .and_then(|index| index.parse().ok()))
        .unwrap_or(u32::MAX)
    });
    let mut record = records
        .iter()
        .min_by_key(|record| rank_severity(record))?
        .clone();
    let submission = Submission::from_record(&record);
    submission.restore_memory_option(&mut record);
    if cause::ignores_time_min(&record) {
        record.request.time_min = None;
    }
    let step = step_name.and_then(|name| record.find_step(name));
    let cause = FailureCause::find(&record, site);
    let is_reason_superseded =
        site.is_some_and(|site| cause::is_reason_superseded(&record, site, stale_data.is_none()));
    let pattern = if is_reason_superseded {
        None
    } else {
        find_pattern(&record, step, cause.as_ref())
    };
    Some(JobDiagnosis {
        task_counts: count_tasks_by_state(&records),
        exit_code: get_failure_code(step.unwrap_or(&record)).filter(|_| record.has_ended()),
        remedy: (cause.as_ref())
            .and_then(|cause| resubmit::find_remedy(cause, &record, &records, &submission, site)),
        stale_data: stale_data.filter(|_| cause.is_some() && site.is_some()),
        record,
        cause,
        is_reason_superseded,
        entry: pattern.as_ref().map(ManualEntry::new),
        site,
    })
}

/// Of an array's tasks, the one with the lowest rank is diagnosed.
fn rank_severity(record: &JobRecord) -> u8 {
    match record.state {
        _ if record.has_out_of_memory_step() => 0,
        JobState::Timeout | JobState::OutOfMemory => 0,
        JobState::Pending => 2,
        JobState::Cancelled => 3,
        JobState::Completed => 5,
        _ if record.has_ended() => 1,
        _ => 4,
    }
}

fn count_tasks_by_state(records: &[JobRecord]) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    for record in records.iter().filter(|_| records.len() > 1) {
        let range =
            (record.get_array_indices()).and_then(|indices| indices.parse::<ArraySpec>().ok());
        *counts.entry(record.state.to_string()).or_default() +=
            range.map_or(1, |range| range.count_tasks());
    }
    counts
}

/// slurmctld gives a job that never started a code such as `0:1`, which is no signal.
fn get_failure_code(record: &JobRecord) -> Option<ExitCode> {
    let code = record
        .exit_code
        .filter(|_| !record.has_ended_before_start())?;
    Some(ExitCode::Pair(code.status, code.signal)).filter(|code| !code.is_success())
}

fn find_pattern(
    job: &JobRecord,
    step: Option<&JobRecord>,
    cause: Option<&FailureCause>,
) -> Option<MessagePattern<'static>> {
    // A step is also cancelled when its job ends, so the job's state is the cause.
    let record = step
        .filter(|step| step.state != JobState::Cancelled)
        .unwrap_or(job);
    let specific = match record.state {
        _ if step.is_none() && matches!(cause, Some(FailureCause::OutOfMemory)) => {
            get_pattern_table().find_exact(PatternKind::Name, "OUT_OF_MEMORY")
        }
        JobState::Pending if record.is_from_controller => find_field_pattern(
            "Reason",
            &record.reason.as_deref().unwrap_or("None").replace('_', " "),
        ),
        JobState::Failed => (get_failure_code(record).and_then(ExitCode::find_pattern))
            .or_else(|| find_field_pattern("Reason", record.reason.as_deref()?)),
        _ => None,
    };
    // The general entries for PENDING and FAILED would tell the user to wait, or to read the log.
    let is_state_misleading = matches!(cause, Some(FailureCause::NeverStarts(_)))
        || record.state == JobState::Failed && record.has_ended_before_start();
    specific.or_else(|| {
        find_field_pattern("State", record.state.as_str()).filter(|_| !is_state_misleading)
    })
}

fn find_field_pattern(key: &str, value: &str) -> Option<MessagePattern<'static>> {
    find_matches(&format!("{key}={value}"))
        .into_iter()
        .next()
        .map(|found| found.pattern)
}
