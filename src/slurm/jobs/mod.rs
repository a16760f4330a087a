//! Reads jobs from `scontrol` and `sacct`.

mod reason;
mod record;
mod sacct;
mod scontrol;

use std::collections::HashMap;

pub use reason::LimitReason;
pub use record::{JobExitCode, JobRecord, JobState};

use crate::slurm::{self, RunError};

#[derive(Debug, thiserror::Error)]
pub enum JobLookupError {
    #[error("`{0}` is not a job id such as 123456, 123456_7 or 123456.0")]
    InvalidId(String),
    #[error("this machine has no Slurm configuration: run this on a login node, or set SLURM_CONF")]
    NotConfigured,
    /// `controller` and `accounting` are the outcomes of `scontrol` and `sacct`.
    #[error("cannot look up job {id}: {controller}; {accounting}")]
    Unreachable {
        id: String,
        controller: String,
        accounting: String,
    },
}

/// A parsed id of a job, an array or some of its tasks, a heterogeneous component or a step.
#[derive(Clone, Copy, Debug)]
pub struct JobQuery<'a> {
    /// The part that `scontrol` and `sacct` accept.
    job_id: &'a str,
    /// The id is a range of pending tasks as `squeue` prints it, such as `12_[4-9]`.
    is_task_range: bool,
    /// What follows the dot, such as `0` or `batch`.
    pub step_name: Option<&'a str>,
}

impl<'a> JobQuery<'a> {
    pub fn parse(id: &'a str) -> Result<Self, JobLookupError> {
        let (job_id, step_name) =
            (id.split_once('.')).map_or((id, None), |(job_id, step)| (job_id, Some(step)));
        let (job_id, is_task_range) =
            (job_id.split_once("_[")).map_or((job_id, false), |(array_id, _)| (array_id, true));
        let is_numeric = (job_id.splitn(2, ['_', '+'])).all(|number| number.parse::<u32>().is_ok());
        if !record::is_valid_id(id) || !is_numeric {
            return Err(JobLookupError::InvalidId(id.to_owned()));
        }
        Ok(Self {
            job_id,
            is_task_range,
            step_name,
        })
    }
}

/// The controller's records, with the steps, usage and earlier tasks that only accounting has.
/// Empty if neither knows the job.
pub fn read_jobs(query: JobQuery) -> Result<Vec<JobRecord>, JobLookupError> {
    if !slurm::is_configured() {
        return Err(JobLookupError::NotConfigured);
    }
    let id = query.job_id;
    let mut records = match (scontrol::read_records(id), sacct::read_records(id)) {
        (Ok(current), accounted) if !current.is_empty() => {
            merge_records(current, accounted.unwrap_or_default())
        }
        (_, Ok(accounted)) if !accounted.is_empty() => merge_records(Vec::new(), accounted),
        (Ok(_), Ok(_)) => Vec::new(),
        (current, accounted) => {
            return Err(JobLookupError::Unreachable {
                id: id.to_owned(),
                controller: describe_failure(current.err(), "scontrol"),
                accounting: describe_failure(accounted.err(), "sacct"),
            });
        }
    };
    if query.is_task_range && records.iter().any(JobRecord::is_pending) {
        records.retain(JobRecord::is_pending);
    }
    Ok(records)
}

fn describe_failure(error: Option<RunError>, program: &str) -> String {
    error.map_or_else(
        || format!("{program} has no record of it"),
        |error| error.to_string(),
    )
}

fn merge_records(mut records: Vec<JobRecord>, accounted: Vec<JobRecord>) -> Vec<JobRecord> {
    let index_by_id: HashMap<_, usize> = records
        .iter()
        .map(|record| record.id.clone())
        .zip(0..)
        .collect();
    let submit_line = accounted.iter().find_map(|row| row.submit_line.clone());
    for row in accounted {
        match index_by_id.get(&row.id).map(|index| &mut records[*index]) {
            Some(record) if record.has_ended() || record.state == row.state => {
                (record.steps, record.cancelled_by) = (row.steps, row.cancelled_by);
            }
            // The controller knows every job that has not ended, and accounting lags behind it.
            None if index_by_id.is_empty() || row.has_ended() => records.push(row),
            _ => {}
        }
    }
    for record in records
        .iter_mut()
        .filter(|record| record.submit_line.is_none())
    {
        record.submit_line.clone_from(&submit_line);
    }
    records
}
