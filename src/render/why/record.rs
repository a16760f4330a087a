//! Words the fields of a job's record.

use sask_facts::job::MemoryOption;

use crate::explain::why::JobDiagnosis;
use crate::render::Part;
use crate::slurm::jobs::{JobRecord, JobState};

const MAX_FAILED_STEPS: usize = 3;

pub(super) fn render_record(diagnosis: &JobDiagnosis, step_name: Option<&str>) -> Vec<Part> {
    let record = &diagnosis.record;
    let mut parts = vec![Part::field("Job", format_identity(record))];
    let task_counts: Vec<_> = (diagnosis.task_counts.iter())
        .map(|(state, count)| format!("{count} {state}"))
        .collect();
    if !task_counts.is_empty() {
        parts.push(Part::field("Tasks", task_counts.join(", ")));
    }
    parts.push(Part::field("State", format_state(record)));
    parts.extend(Part::fields("Step", format_steps(record, step_name)));
    let fields = if record.is_pending() {
        vec![
            ("Waits for", record.dependency.clone()),
            (
                "Start",
                (record.start_time.as_ref()).map(|time| format!("{time}, by Slurm's estimate")),
            ),
        ]
    } else if record.has_ended_before_start() {
        vec![
            (
                "Start",
                Some(
                    "It ended before it started, so it has no exit code and no output.".to_owned(),
                ),
            ),
            ("Reason", record.reason.clone()),
        ]
    } else {
        vec![
            (
                "Code",
                diagnosis
                    .exit_code
                    .map(crate::render::explanation::describe_exit_code),
            ),
            ("Time", format_time(record)),
            (
                "Memory",
                format_memory(record).filter(|_| record.has_ended()),
            ),
            ("Output", record.output_path.clone()),
        ]
    };
    parts.extend(
        fields
            .into_iter()
            .filter_map(|(label, text)| Some(Part::field(label, text?))),
    );
    parts
}

fn format_identity(record: &JobRecord) -> String {
    match record.request.partitions.join(",").as_str() {
        "" => format!("{} ({})", record.id, record.name),
        partitions => format!("{} ({}) in {partitions}", record.id, record.name),
    }
}

fn format_state(record: &JobRecord) -> String {
    let mut text = record.state.to_string();
    text.extend(record.cancelled_by.map(|uid| match uid {
        _ if Some(uid) == record.owner_uid => " by its owner".to_owned(),
        0 => " by root (an administrator or the system)".to_owned(),
        _ => format!(" by user id {uid}"),
    }));
    text.extend(
        (record.reason.as_ref())
            .filter(|_| !record.has_ended())
            .map(|reason| format!(" ({reason})")),
    );
    text.extend(
        record
            .node_list
            .as_ref()
            .map(|nodes| format!(" on {nodes}")),
    );
    text
}

/// The requested step, or else the first steps that failed in another way than the job.
fn format_steps(record: &JobRecord, step_name: Option<&str>) -> Vec<String> {
    let steps: Vec<_> = match step_name {
        Some(name) if let Some(step) = record.find_step(name) => vec![step],
        Some(name) => return vec![format!("Slurm has no record of a step {name}.")],
        None => (record.steps.iter())
            .filter(|step| {
                matches!(step.state, JobState::Failed | JobState::OutOfMemory)
                    && step.state != record.state
            })
            .take(MAX_FAILED_STEPS)
            .collect(),
    };
    steps
        .into_iter()
        .map(|step| format!("{} {}", step.id, format_state(step)))
        .collect()
}

fn format_time(record: &JobRecord) -> Option<String> {
    let mut text = record.elapsed_time.clone()?;
    text.extend(
        record
            .request
            .time
            .map(|limit| format!(" of {}", limit.to_slurm_string())),
    );
    Some(text)
}

fn format_memory(record: &JobRecord) -> Option<String> {
    let mut text = match record.request.memory? {
        MemoryOption::PerNode(size) if size.mib() == 0 => "all of each node's".to_owned(),
        MemoryOption::PerNode(size) => format!("{size} per node"),
        MemoryOption::PerCpu(size) => format!("{size} per CPU"),
        MemoryOption::PerGpu(size) => format!("{size} per GPU"),
    };
    let max_rss = record.steps.iter().filter_map(|step| step.max_rss).max();
    text.extend(
        (max_rss.filter(|size| size.mib() > 0))
            .map(|size| format!("; the largest task used {size} (MaxRSS)")),
    );
    Some(text)
}
