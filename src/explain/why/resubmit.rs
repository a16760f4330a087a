//! How to correct a job that can never start, or that ran out of time or memory.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sask_facts::job::MemoryOption;
use sask_facts::site::Association;
use sask_facts::{ArraySpec, Job, Memory, Site, Walltime};

use super::cause::FailureCause;
use super::rank_severity;
use super::submission::{Submission, subtract_options};
use super::submit_line::RebuildError;
use crate::limits::{UnknownLimit, Violation, check_job};
use crate::slurm::jobs::JobRecord;
use crate::solver::find_feasible_partition;

/// The factors to try for memory, in eighths. Slurm does not record how much the job needed.
const MEMORY_FACTORS_IN_EIGHTHS: [u64; 5] = [16, 14, 12, 10, 9];

const SLURM_DEFAULT_QOS: &str = "normal";
/// The options that the owner of a pending job may change, with their names in `scontrol update`.
/// An owner may only lower the time limit.
const UPDATE_FIELDS: [(&str, &str); 4] = [
    ("--partition", "Partition"),
    ("--qos", "QOS"),
    ("--account", "Account"),
    ("--time", "TimeLimit"),
];

pub enum Remedy<'a> {
    Resubmit(Box<Resubmission<'a>>),
    /// No partition or QOS accepts the corrected request under the job's account.
    Infeasible {
        /// For a pending job, how it would fit at a shorter time limit.
        shorter_time: Option<JobChange>,
        /// The user's other accounts that accept it.
        other_accounts: Vec<(String, JobChange)>,
    },
}

/// The difference between a job and its correction.
pub struct JobChange {
    pub options: Vec<String>,
    /// For a pending job, the `scontrol update` command that applies `options`, one word each.
    pub update_arguments: Option<Vec<String>>,
}

pub struct Resubmission<'a> {
    /// The command line, one unquoted word each.
    pub arguments: Result<Vec<String>, RebuildError>,
    pub change: JobChange,
    pub replaced_options: Vec<String>,
    /// The options that a new submission needs besides `change`: the affected array tasks and the
    /// remaining dependencies.
    pub selection_options: Vec<String>,
    pub partition: Option<String>,
    /// For a pending job, the argument for `scancel`.
    pub job_to_cancel: Option<String>,
    /// `None` if no site's limits apply.
    pub unknown_limits: Option<Vec<UnknownLimit<'a>>>,
}

impl JobChange {
    /// `pending_id` is `None` for a job that has ended.
    fn new(job: &Job, original: &Job, pending_id: Option<&str>) -> Self {
        let options = subtract_options(job, original);
        let update_arguments = pending_id.and_then(|id| {
            let command = [
                "scontrol".to_owned(),
                "update".to_owned(),
                format!("JobId={id}"),
            ];
            (command.into_iter().map(Some))
                .chain(options.iter().map(|option| format_update_field(option)))
                .collect()
        });
        Self {
            options,
            update_arguments,
        }
    }
}

fn format_update_field(option: &str) -> Option<String> {
    let (name, value) = option.split_once('=')?;
    let (_, field) = UPDATE_FIELDS.iter().find(|(other, _)| *other == name)?;
    Some(format!("{field}={value}"))
}

/// `tasks` are all the records of the array. `None` if one command cannot restate the job.
pub(super) fn find_remedy<'a>(
    cause: &FailureCause,
    record: &JobRecord,
    tasks: &[JobRecord],
    submission: &Submission,
    site: Option<&'a Site>,
) -> Option<Remedy<'a>> {
    let candidates = list_candidates(cause, record, site);
    let is_heterogeneous = record.id.contains('+');
    if candidates.is_empty() || is_heterogeneous {
        return None;
    }
    let indices = format_affected_indices(record, tasks);
    let pending_id = (record.is_pending()).then(|| format_pending_id(record, indices.as_deref()));
    let Some(job) = find_first_feasible(candidates.clone(), site) else {
        let site = site?;
        let to_change = |job: &Job| JobChange::new(job, &record.request, pending_id.as_deref());
        return Some(Remedy::Infeasible {
            shorter_time: (pending_id.as_ref())
                .and_then(|_| shorten_job(&record.request, site))
                .map(|job| to_change(&job)),
            other_accounts: (list_other_accounts(site, &record.request).into_iter())
                .filter_map(|account| {
                    let job = find_feasible_with_account(&candidates, account, site)?;
                    Some((account.to_owned(), to_change(&job)))
                })
                .collect(),
        });
    };
    let change = JobChange::new(&job, &record.request, pending_id.as_deref());
    if change.options.is_empty() {
        return None;
    }
    let dependency = record.format_dependency().filter(|_| record.is_pending());
    let selection_options: Vec<_> = (indices
        .map(|indices| build_array_option(&indices, submission)))
    .into_iter()
    .chain(dependency.map(|dependency| format!("--dependency={dependency}")))
    .collect();
    Some(Remedy::Resubmit(Box::new(Resubmission {
        arguments: submission
            .build_arguments(record, &[&change.options[..], &selection_options].concat()),
        change,
        replaced_options: subtract_options(&record.request, &job),
        selection_options,
        partition: job.partitions.first().cloned(),
        job_to_cancel: pending_id,
        unknown_limits: site.map(|site| check_job(site, &job).unknown_limits),
    })))
}

fn list_associations(site: &Site) -> impl Iterator<Item = &Association> {
    (site.user_access.iter()).flat_map(|access| access.associations.iter().flatten())
}

fn list_other_accounts<'a>(site: &'a Site, job: &Job) -> BTreeSet<&'a str> {
    list_associations(site)
        .map(|association| association.account.as_str())
        .filter(|account| job.account.as_deref() != Some(account))
        .collect()
}

fn find_feasible_with_account(candidates: &[Job], account: &str, site: &Site) -> Option<Job> {
    let jobs = candidates.iter().map(|job| Job {
        account: Some(account.to_owned()),
        ..job.clone()
    });
    find_first_feasible(jobs, Some(site))
}

/// The requests that might avoid `cause`, best first. Empty if the record lacks the old value.
fn list_candidates(cause: &FailureCause, record: &JobRecord, site: Option<&Site>) -> Vec<Job> {
    let job = &record.request;
    match cause {
        FailureCause::NeverStarts(_) => vec![job.clone()],
        FailureCause::Timeout => (job.time.into_iter())
            .flat_map(|time| list_longer_times(time, site))
            .map(|time| replace_time(job, time))
            .collect(),
        FailureCause::OutOfMemory => (MEMORY_FACTORS_IN_EIGHTHS.into_iter())
            .filter_map(|eighths| scale_memory(record, eighths))
            .map(|memory| Job {
                memory: Some(memory),
                ..job.clone()
            })
            .collect(),
    }
}

fn replace_time(job: &Job, time: Walltime) -> Job {
    Job {
        time: Some(time),
        ..job.clone()
    }
}

/// The first candidate that fits, in another partition or QOS if necessary.
fn find_first_feasible(
    candidates: impl IntoIterator<Item = Job>,
    site: Option<&Site>,
) -> Option<Job> {
    candidates.into_iter().find_map(|job| match site {
        Some(site) if violates_limit(&job, site) => {
            find_feasible_partition(site, &job).map(|moved| set_explicit_options(moved, &job, site))
        }
        _ => Some(job),
    })
}

/// Names the partition and QOS that `job` gets by default, where `original` names another. Without
/// the option, the script's directive or the pending job's value would apply.
fn set_explicit_options(mut job: Job, original: &Job, site: &Site) -> Job {
    if job.partitions.is_empty() && !original.partitions.is_empty() {
        let name = (check_job(site, &job).partition).map(|partition| partition.name.clone());
        job.partitions = (name.filter(|name| !name.is_empty()))
            .map_or_else(|| original.partitions.clone(), |name| vec![name]);
    }
    if job.qos.is_some() || original.qos.is_none() {
        return job;
    }
    let associations = list_associations(site)
        .filter(|association| Some(&association.account) == job.account.as_ref());
    let defaults = associations.filter_map(|association| match &association.qos[..] {
        [only] => Some(only.as_str()),
        _ => association.default_qos.as_deref(),
    });
    let fallback = site.default_qos.as_deref().unwrap_or(SLURM_DEFAULT_QOS);
    let name = (defaults.chain([fallback, SLURM_DEFAULT_QOS]))
        .find(|name| !violates_limit(&replace_qos(&job, name), site));
    replace_qos(&job, name.unwrap_or(fallback))
}

fn replace_qos(job: &Job, name: &str) -> Job {
    Job {
        qos: Some(name.to_owned()),
        ..job.clone()
    }
}

/// Slurm accepted the job, so it lacks no required option, whatever its record omits.
fn violates_limit(job: &Job, site: &Site) -> bool {
    (check_job(site, job).violations.iter())
        .any(|violation| !matches!(violation, Violation::OptionRequired(_)))
}

/// Every time limit of the site, longest first.
fn list_time_limits(site: &Site) -> Vec<Walltime> {
    let mut limits: Vec<_> = site
        .partitions
        .iter()
        .filter_map(|partition| partition.max_time.to_walltime())
        .collect();
    limits.extend(site.qos.iter().filter_map(|qos| qos.limits.time));
    limits.extend(list_associations(site).filter_map(|association| association.limits.time));
    limits.sort_by_key(|limit| Reverse(*limit));
    limits.dedup();
    limits
}

/// Twice `time`, and then each of the site's limits between the two.
fn list_longer_times(time: Walltime, site: Option<&Site>) -> impl Iterator<Item = Walltime> {
    let doubled = Walltime::from_minutes(time.minutes().saturating_mul(2)).min(Walltime::MAX);
    let limits = site.map(list_time_limits).unwrap_or_default();
    [doubled]
        .into_iter()
        .chain(limits.into_iter().filter(move |limit| *limit < doubled))
        .filter(move |candidate| *candidate > time)
}

/// The job at the longest time limit below its own with which it fits.
fn shorten_job(job: &Job, site: &Site) -> Option<Job> {
    let candidates = list_time_limits(site)
        .into_iter()
        .filter(|limit| Some(*limit) < job.time)
        .map(|limit| replace_time(job, limit));
    find_first_feasible(candidates, Some(site))
}

/// Keeps the kind of option, since sbatch rejects a kind that differs from the script's.
fn scale_memory(record: &JobRecord, eighths: u64) -> Option<MemoryOption> {
    let (build_option, size): (fn(Memory) -> MemoryOption, _) = match record.request.memory? {
        MemoryOption::PerNode(Memory::ZERO) => (MemoryOption::PerNode, record.memory_per_node?),
        MemoryOption::PerNode(size) => (MemoryOption::PerNode, size),
        MemoryOption::PerCpu(size) => (MemoryOption::PerCpu, size),
        MemoryOption::PerGpu(size) => (MemoryOption::PerGpu, size),
    };
    let scaled = size.saturating_mul(eighths).div_ceil(8);
    (scaled > size).then(|| build_option(scaled))
}

/// The id of the pending job, or of the array's pending tasks `indices`.
fn format_pending_id(record: &JobRecord, indices: Option<&str>) -> String {
    let job_id = record.id.split('_').next().unwrap_or(&record.id);
    match indices.and_then(|indices| indices.split('%').next()) {
        Some(index) if index.parse::<u32>().is_ok() => format!("{job_id}_{index}"),
        Some(indices) => format!("{job_id}_[{indices}]"),
        None => record.get_base_id().to_owned(),
    }
}

/// `--array` for `indices`, with the throttle that the array was submitted with.
fn build_array_option(indices: &str, submission: &Submission) -> String {
    match (submission.find_option("array")).and_then(|array| array.value_text().split_once('%')) {
        Some((_, throttle)) if !indices.contains('%') => format!("--array={indices}%{throttle}"),
        _ => format!("--array={indices}"),
    }
}

/// The indices of the tasks in the same state as `record`. `None` if Slurm truncated them, in which
/// case the job's own `--array` applies.
fn format_affected_indices(record: &JobRecord, tasks: &[JobRecord]) -> Option<String> {
    let (mut indices, mut ranges) = (Vec::new(), Vec::new());
    let affected = tasks
        .iter()
        .filter(|task| task.state == record.state && rank_severity(task) == rank_severity(record));
    for text in affected.filter_map(JobRecord::get_array_indices) {
        match text.parse::<u32>() {
            Ok(index) => indices.push(index),
            Err(_) => ranges.push(text.to_owned()),
        }
    }
    let runs = indices
        .chunk_by(|a, b| a.checked_add(1) == Some(*b))
        .map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
    // A range comes last, since it may end in a throttle.
    let list = runs.chain(ranges).collect::<Vec<_>>().join(",");
    list.parse::<ArraySpec>().is_ok().then_some(list)
}
