//! Parses `sacct`, which has finished jobs and their steps, but only the totals of a request.

use sask_facts::job::{MemoryOption, NodeRange};
use sask_facts::{Gres, Job, Walltime};

use super::record::{
    JobExitCode, JobRecord, JobState, compute_memory_per_node, find_tres, is_valid_id,
    split_partitions,
};
use crate::slurm::{self, RunError};

const COLUMNS: &str = "JobID,JobName,UID,State,ExitCode,Elapsed,Timelimit,Partition,Account,QOS,ReqTRES,MaxRSS,NodeList,Constraints,WorkDir";
/// The default `|` also occurs in job names and constraints.
const DELIMITER_OPTION: &str = "--delimiter=\u{1f}";

struct AccountingRow<'a> {
    header: &'a [&'a str],
    cells: Vec<&'a str>,
}

pub(super) fn read_records(id: &str) -> Result<Vec<JobRecord>, RunError> {
    let output = match run_sacct(id, &format!("{COLUMNS},SubmitLine")) {
        // SubmitLine exists since 21.08.
        Err(RunError::Failed { message, .. }) if message.contains("Invalid field") => {
            run_sacct(id, COLUMNS)
        }
        output => output,
    };
    Ok(parse_output(&output?))
}

fn run_sacct(id: &str, columns: &str) -> Result<String, RunError> {
    slurm::run_command(
        "sacct",
        &[
            "--parsable2",
            DELIMITER_OPTION,
            "--jobs",
            id,
            "--format",
            columns,
        ],
    )
}

fn parse_output(output: &str) -> Vec<JobRecord> {
    let mut lines = output.lines().skip_while(|line| !line.starts_with("JobID"));
    let header = lines.next().unwrap_or_default();
    let Some(delimiter) = header.chars().find(|c| !c.is_ascii_alphanumeric()) else {
        return Vec::new();
    };
    let header: Vec<_> = header.split(delimiter).collect();
    let rows = join_continuation_lines(lines, delimiter);
    let records = rows
        .iter()
        .map(|line| AccountingRow {
            header: &header,
            cells: line.split(delimiter).collect(),
        })
        .filter(|row| row.cells.len() == header.len())
        .filter_map(|row| row.to_record());
    let mut jobs: Vec<JobRecord> = Vec::new();
    for record in records {
        match (record.id.split_once('.'), jobs.last_mut()) {
            (None, _) => jobs.push(record),
            (Some((job_id, _)), Some(job)) if job.id == job_id => job.steps.push(record),
            _ => {}
        }
    }
    jobs
}

/// `SubmitLine` is the last column, and has the line feeds of a `--wrap` command.
fn join_continuation_lines<'a>(
    lines: impl Iterator<Item = &'a str>,
    delimiter: char,
) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for line in lines {
        match rows.last_mut() {
            Some(row) if !line.contains(delimiter) => row.extend(["\n", line]),
            _ => rows.push(line.to_owned()),
        }
    }
    rows
}

impl AccountingRow<'_> {
    fn get_cell(&self, column: &str) -> Option<&str> {
        let index = self.header.iter().position(|name| *name == column)?;
        Some(self.cells[index]).filter(|value| !["", "None assigned"].contains(value))
    }

    fn parse_cell<T: std::str::FromStr>(&self, column: &str) -> Option<T> {
        self.get_cell(column)?.parse().ok()
    }

    fn to_record(&self) -> Option<JobRecord> {
        let mut state_words = self.get_cell("State")?.split(' ');
        let tres_list = self.get_cell("ReqTRES").unwrap_or("");
        let memory_per_node = compute_memory_per_node(tres_list);
        Some(JobRecord {
            id: self
                .get_cell("JobID")
                .filter(|id| is_valid_id(id))?
                .to_owned(),
            name: self.parse_cell("JobName").unwrap_or_default(),
            owner_uid: self.parse_cell("UID"),
            state: JobState::parse(state_words.next()?),
            cancelled_by: state_words.next_back().and_then(|uid| uid.parse().ok()),
            exit_code: self.get_cell("ExitCode").and_then(JobExitCode::parse),
            elapsed_time: self.parse_cell("Elapsed"),
            node_list: self.parse_cell("NodeList"),
            working_directory: self.parse_cell("WorkDir"),
            max_rss: self.parse_cell("MaxRSS"),
            request: Job {
                partitions: split_partitions(self.get_cell("Partition")),
                account: self.parse_cell("Account"),
                qos: self.parse_cell("QOS"),
                time: self
                    .get_cell("Timelimit")
                    .and_then(|limit| Walltime::parse_slurm(limit).ok()),
                nodes: parse_tres_count(tres_list, "node").map(NodeRange::exactly),
                tasks: parse_tres_count(tres_list, "cpu"),
                memory: memory_per_node.map(MemoryOption::PerNode),
                gpus: parse_gpus(tres_list).into_iter().collect(),
                constraint: self.parse_cell("Constraints"),
                ..Job::default()
            },
            memory_per_node,
            submit_line: self.parse_cell("SubmitLine"),
            ..JobRecord::default()
        })
    }
}

fn parse_tres_count(tres_list: &str, name: &str) -> Option<u32> {
    find_tres(tres_list, name)?.parse().ok()
}

/// A typed request is listed twice, with and without its type.
fn parse_gpus(tres_list: &str) -> Option<Gres> {
    let typed = tres_list
        .split(',')
        .find_map(|item| item.strip_prefix("gres/gpu:")?.split_once('='));
    let (gpu_type, count) = typed
        .map(|(gpu_type, count)| (Some(gpu_type), count))
        .or(find_tres(tres_list, "gres/gpu").map(|count| (None, count)))?;
    Some(Gres::gpu(gpu_type, count.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use sask_facts::Memory;

    use super::*;

    #[test]
    fn attaches_steps_to_their_job_and_skips_a_truncated_row() {
        let output = "JobID|State|ReqTRES|MaxRSS\n\
                      7_1|CANCELLED by 1000|cpu=8,gres/gpu:a100=4,gres/gpu=4,mem=1.50G,node=2|\n\
                      7_1.batch|CANCELLED||2048K\n\
                      7_2|FAI";
        let [job] = &parse_output(output)[..] else {
            panic!("expected one job")
        };
        assert_eq!(
            (&job.state, job.cancelled_by, job.get_array_indices()),
            (&JobState::Cancelled, Some(1000), Some("1"))
        );
        assert_eq!(
            (job.memory_per_node, job.steps[0].max_rss),
            (Some(Memory::from_mib(768)), Some(Memory::from_mib(2)))
        );
        assert_eq!(job.request.gpus, [Gres::gpu(Some("a100"), 4)]);
    }
}
