//! Parses `scontrol show job`, which has a job's exact request until `MinJobAge` after its end.

use std::str::FromStr;

use sask_facts::job::{MemoryOption, NodeRange};
use sask_facts::{Gres, Job, Walltime};

use super::record::{
    JobExitCode, JobRecord, JobState, compute_memory_per_node, is_valid_id, split_partitions,
};
use crate::slurm::{self, KeyValueRecord, RunError};

pub(super) fn read_records(id: &str) -> Result<Vec<JobRecord>, RunError> {
    match slurm::run_command("scontrol", &["show", "job", id]) {
        Err(RunError::Failed { message, .. }) if message.contains("Invalid job id") => {
            Ok(Vec::new())
        }
        output => Ok(parse_output(&output?)),
    }
}

fn parse_output(output: &str) -> Vec<JobRecord> {
    // `JobName` precedes `JobState`, extends to the end of its line, and can contain `Key=Value`.
    let (mut without_names, mut name_by_line) = (String::new(), Vec::new());
    let mut rest = output;
    for line in output.split_inclusive('\n') {
        let (fields, name) = match line.split_once(" JobName=") {
            Some(parts) if line.starts_with("JobId=") => parts,
            _ => (line, ""),
        };
        without_names.extend([fields.trim_end(), "\n"]);
        name_by_line.push((name.trim(), rest));
        rest = &rest[line.len()..];
    }
    slurm::parse_records(&without_names, "JobId")
        .filter_map(|fields| {
            let (name, rest) = name_by_line[fields.line - 1];
            let text = rest.split("\nJobId=").next()?;
            Some(JobRecord {
                submit_line: find_verbatim_value(text, "SubmitLine"),
                comment: find_verbatim_value(text, "Comment")
                    .map(|text| text.trim_end().to_owned()),
                ..parse_record(&fields, name)?
            })
        })
        .collect()
}

/// The value of a field that starts a line of `record_text`, with its spaces and line feeds.
fn find_verbatim_value(record_text: &str, key: &str) -> Option<String> {
    let (_, rest) = record_text.split_once(&format!("\n   {key}="))?;
    // A line of a `--wrap` command can be indented like a field.
    let terminator = if key == "SubmitLine" {
        "\n   WorkDir="
    } else {
        "\n"
    };
    let (value, _) = rest.split_once(terminator)?;
    (value != "(null)").then(|| value.to_owned())
}

/// `None` for a truncated record: `WorkDir` follows every field of the request except its GPUs.
fn parse_record(fields: &KeyValueRecord, name: &str) -> Option<JobRecord> {
    Some(JobRecord {
        id: Some(format_job_id(fields)).filter(|id| is_valid_id(id))?,
        name: name.to_owned(),
        owner_uid: (fields.get("UserId"))
            .and_then(|user| user.rsplit_once('(')?.1.strip_suffix(')')?.parse().ok()),
        state: JobState::parse(fields.get("JobState")?),
        reason: get_known_text(fields, "Reason"),
        exit_code: fields.get("ExitCode").and_then(JobExitCode::parse),
        elapsed_time: get_known_text(fields, "RunTime"),
        node_list: get_known_text(fields, "NodeList"),
        start_time: get_known_text(fields, "StartTime"),
        dependency: get_known_text(fields, "Dependency"),
        output_path: get_known_text(fields, "StdErr").or(get_known_text(fields, "StdOut")),
        working_directory: Some(get_known_text(fields, "WorkDir")?),
        request: parse_request(fields),
        memory_per_node: ["AllocTRES", "TRES", "ReqTRES"]
            .iter()
            .find_map(|key| compute_memory_per_node(fields.get(key)?)),
        is_from_controller: true,
        is_interactive: fields.get("BatchFlag") == Some("0"),
        command: get_known_text(fields, "Command"),
        ..JobRecord::default()
    })
}

fn format_job_id(fields: &KeyValueRecord) -> String {
    match (
        fields.get("ArrayJobId").zip(fields.get("ArrayTaskId")),
        fields.get("HetJobId").zip(fields.get("HetJobOffset")),
    ) {
        (Some((array, task)), _) if task.parse::<u32>().is_ok() => format!("{array}_{task}"),
        (Some((array, tasks)), _) => format!("{array}_[{tasks}]"),
        (_, Some((leader, offset))) => format!("{leader}+{offset}"),
        _ => fields.name().to_owned(),
    }
}

fn parse_request(fields: &KeyValueRecord) -> Job {
    let task_count = parse_first_count(fields, "NumTasks");
    let tasks_per_node = parse_first_count(fields, "NtasksPerN:B:S:C");
    let gpus_per_task = parse_gpus(fields, "TresPerTask");
    let cpus_per_gpu = parse_per_gpu(fields, "CpusPerTres");
    let is_task_count_implied =
        task_count == Some(1) && gpus_per_task.is_empty() || tasks_per_node.is_some();
    Job {
        partitions: split_partitions(fields.get("Partition")),
        account: parse_field(fields, "Account"),
        qos: parse_field(fields, "QOS"),
        reservation: parse_field(fields, "Reservation"),
        time: parse_time(fields, "TimeLimit"),
        time_min: parse_time(fields, "TimeMin"),
        nodes: parse_node_range(fields),
        tasks: task_count.filter(|_| !is_task_count_implied),
        tasks_per_node,
        tasks_per_gpu: parse_per_gpu(fields, "NtasksPerTRES").filter(|count| *count > 0),
        cpus_per_task: parse_first_count(fields, "CPUs/Task")
            .filter(|cpus| *cpus > 1 && cpus_per_gpu.is_none()),
        cpus_per_gpu,
        memory: (parse_per_gpu(fields, "MemPerTres").map(MemoryOption::PerGpu))
            .or(parse_field(fields, "MinMemoryCPU").map(MemoryOption::PerCpu))
            .or(parse_field(fields, "MinMemoryNode").map(MemoryOption::PerNode)),
        gres: parse_gres_list(fields.get("TresPerNode").unwrap_or("")),
        gpus: parse_gpus(fields, "TresPerJob"),
        gpus_per_task,
        constraint: parse_field(fields, "Features"),
        nodelist: parse_field(fields, "ReqNodeList"),
        exclude: parse_field(fields, "ExcNodeList"),
        exclusive: (fields.get("Exclusive"))
            .map_or(fields.get("OverSubscribe") == Some("NO"), |value| {
                value == "NODE"
            }),
        // No field shows `--overcommit`, but nothing else gives a job fewer CPUs than tasks.
        overcommit: parse_first_count(fields, "NumCPUs")
            .is_some_and(|cpus| Some(cpus) < task_count),
        ..Job::default()
    }
}

/// `None` for a pending job's single count: that is slurmctld's estimate, as `--nodes` gives a range.
fn parse_node_range(fields: &KeyValueRecord) -> Option<NodeRange> {
    let min = parse_first_count(fields, "NumNodes")?;
    let max = match fields.get("NumNodes")?.split_once('-') {
        Some((_, max)) => max.parse().unwrap_or(min),
        None if fields.get("JobState") == Some("PENDING") => return None,
        None => min,
    };
    Some(NodeRange {
        min: min.min(max),
        max,
    })
}

fn get_known_text(fields: &KeyValueRecord, key: &str) -> Option<String> {
    fields
        .get(key)
        .filter(|value| !["None", "Unknown"].contains(value))
        .map(str::to_owned)
}

fn parse_field<T: FromStr>(fields: &KeyValueRecord, key: &str) -> Option<T> {
    fields.get(key)?.parse().ok()
}

fn parse_time(fields: &KeyValueRecord, key: &str) -> Option<Walltime> {
    Walltime::parse_slurm(fields.get(key)?).ok()
}

/// The first number of `2-4` or `8:0:*:*`, unless it is 0.
fn parse_first_count(fields: &KeyValueRecord, key: &str) -> Option<u32> {
    let count = fields.get(key)?.split([':', '-']).next()?.parse().ok();
    count.filter(|count| *count > 0)
}

/// The amount in `gres/gpu:4` or `gres/gpu=4`.
fn parse_per_gpu<T: FromStr>(fields: &KeyValueRecord, key: &str) -> Option<T> {
    fields.get(key)?.rsplit([':', '=']).next()?.parse().ok()
}

fn parse_gpus(fields: &KeyValueRecord, key: &str) -> Vec<Gres> {
    let mut list = parse_gres_list(fields.get(key).unwrap_or(""));
    list.retain(Gres::is_gpu);
    list
}

/// Releases print `gpu:2`, `gres:gpu:2`, `gres/gpu:2` or `gres/gpu=2`.
fn parse_gres_list(list: &str) -> Vec<Gres> {
    list.split(',')
        .filter(|item| !item.is_empty())
        .map(|item| item.trim_start_matches("gres:").trim_start_matches("gres/"))
        .flat_map(|item| Gres::parse_list(&item.replace('=', ":")))
        .flatten()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_the_gres_syntax_of_each_release() {
        for list in [
            "gpu:a100:2",
            "gres:gpu:a100:2",
            "gres/gpu:a100:2",
            "gres/gpu:a100=2",
        ] {
            assert_eq!(
                parse_gres_list(list),
                [Gres::gpu(Some("a100"), 2)],
                "{list}"
            );
        }
    }

    #[test]
    fn ignores_fields_in_the_job_name_and_skips_a_truncated_record() {
        let output =
            "JobId=7 JobName=x JobState=FAILED\n   JobState=RUNNING Reason=None\n   WorkDir=/a b\n";
        let [job] = &parse_output(output)[..] else {
            panic!("expected one job")
        };
        assert_eq!(
            (
                &*job.name,
                job.state.as_str(),
                job.working_directory.as_deref()
            ),
            ("x JobState=FAILED", "RUNNING", Some("/a b"))
        );
        assert_eq!(parse_output(&output[..output.find("WorkDir").unwrap()]), []);
    }
}
