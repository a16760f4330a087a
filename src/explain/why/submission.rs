//! Rebuilds the command that submitted a job, and replaces options in it.

use std::path::Path;

use sask_facts::Job;
use sask_facts::job::MemoryOption;

use super::submit_line::{RebuildError, SubmitLine};
use crate::check::{MAX_SCRIPT_BYTES, parse_directives};
use crate::slurm::jobs::JobRecord;
use crate::slurm::options::{OptionSet, ParsedOption, SlurmCommand};

/// The options that `scontrol update` commonly changes after submission.
const UPDATABLE_OPTIONS: [&str; 4] = ["--partition", "--qos", "--account", "--time"];

/// How a job was submitted, as far as Slurm recorded it.
pub(super) struct Submission {
    line: Option<SubmitLine>,
    /// The script's `#SBATCH` lines as they are now. Empty if it cannot be read.
    header: OptionSet,
}

impl Submission {
    pub(super) fn from_record(record: &JobRecord) -> Self {
        let line = SubmitLine::from_record(record);
        let directory = Path::new(record.working_directory.as_deref().unwrap_or(""));
        let operand = (line.iter())
            .filter(|line| line.tool == SlurmCommand::Sbatch)
            .find_map(|line| line.operands.first());
        let text = (record.command.iter().chain(operand))
            .map(|script| directory.join(script))
            .find(|path| !record.is_interactive && path.is_file())
            .and_then(|path| sask_index_build::text::read_file_lossy(path, MAX_SCRIPT_BYTES).ok());
        Self {
            line,
            header: text.map(|text| parse_directives(&text)).unwrap_or_default(),
        }
    }

    /// Converts the memory per node that accounting reports to the option that the job used.
    pub(super) fn restore_memory_option(&self, record: &mut JobRecord) {
        let Some(per_node) = record
            .memory_per_node
            .filter(|_| !record.is_from_controller)
        else {
            return;
        };
        let job = &mut record.request;
        let total = per_node.saturating_mul(job.nodes.map_or(1, |nodes| nodes.min.into()));
        if self.find_option("mem-per-cpu").is_some() {
            job.memory = Some(MemoryOption::PerCpu(
                total.div_ceil(job.tasks.unwrap_or(1).max(1).into()),
            ));
        } else if let (Some(gpus), Some(_)) = (job.gpus.first(), self.find_option("mem-per-gpu")) {
            job.memory = Some(MemoryOption::PerGpu(total.div_ceil(gpus.count.max(1))));
        }
    }

    /// The option from the command line, or else from the script.
    pub(super) fn find_option(&self, long_name: &str) -> Option<&ParsedOption> {
        (self.line.as_ref())
            .and_then(|line| line.options.get(long_name))
            .or(self.header.get(long_name))
    }

    /// The new command line, in which `overrides` replace the options of the same name.
    pub(super) fn build_arguments(
        &self,
        record: &JobRecord,
        overrides: &[String],
    ) -> Result<Vec<String>, RebuildError> {
        let line = self.line.as_ref().ok_or(RebuildError::NotRecorded)?;
        if let Some(error) = line.error {
            return Err(error);
        }
        let mut operands = line.operands.clone();
        let mut added = self.list_updated_options(line, record);
        // The working directory is then not the directory from which the job was submitted.
        if self.find_option("chdir").is_some() {
            let directory = record.working_directory.as_ref();
            added.extend(directory.map(|directory| format!("--chdir={directory}")));
            if line.tool == SlurmCommand::Sbatch && !operands[0].starts_with(['/', '-']) {
                operands[0] = (record.command.clone())
                    .filter(|path| path.starts_with('/') && Path::new(path).is_file())
                    .ok_or(RebuildError::UnknownDirectory)?;
            }
        }
        added.retain(|option| !contains_option(overrides, option));
        added.extend_from_slice(overrides);
        let retained = (line.options.iter())
            .filter(|parsed| is_still_applicable(parsed, record))
            .map(format_option)
            .filter(|option| !contains_option(&added, option));
        Ok([line.tool.name().to_owned()]
            .into_iter()
            .chain(retained)
            .chain(line.plugin_options.iter().chain(&added).cloned())
            .chain(operands)
            .collect())
    }

    /// The options of a pending job whose values are no longer those that it was submitted with.
    fn list_updated_options(&self, line: &SubmitLine, record: &JobRecord) -> Vec<String> {
        let mut submitted = self.header.clone();
        for parsed in line.options.iter() {
            submitted.push(parsed.clone());
        }
        let mut options = subtract_options(&record.request, &submitted.to_job());
        options.retain(|option| {
            let name = strip_value(option);
            record.is_pending()
                && UPDATABLE_OPTIONS.contains(&name)
                && submitted.contains(&name[2..])
        });
        options
    }
}

/// A job that waits for a limit has been released, and its record has its remaining dependencies.
fn is_still_applicable(parsed: &ParsedOption, record: &JobRecord) -> bool {
    match parsed.option.long {
        "hold" => false,
        "dependency" => parsed.value_text() == "singleton",
        "begin" | "deadline" => record.is_pending(),
        _ => true,
    }
}

fn format_option(parsed: &ParsedOption) -> String {
    match &parsed.value {
        Some(value) => format!("--{}={}", parsed.option.long, value.text),
        None => format!("--{}", parsed.option.long),
    }
}

fn strip_value(option: &str) -> &str {
    option.split('=').next().unwrap_or(option)
}

/// Whether one of `options` has the name of `option`.
fn contains_option(options: &[String], option: &str) -> bool {
    (options.iter()).any(|other| strip_value(other) == strip_value(option))
}

/// The options of `job` that `other` does not have, word for word.
pub(super) fn subtract_options(job: &Job, other: &Job) -> Vec<String> {
    let other_options = other.to_options();
    job.to_options()
        .into_iter()
        .filter(|option| !other_options.contains(option))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::RebuildError::*;
    use super::*;

    fn rebuild_command(submit_line: &str, name: &str) -> Result<Vec<String>, RebuildError> {
        let record = JobRecord {
            name: name.into(),
            submit_line: Some(submit_line.into()),
            ..JobRecord::default()
        };
        Submission::from_record(&record).build_arguments(&record, &["--time=10".into()])
    }

    #[test]
    fn keeps_the_submit_line_except_for_replaced_options() {
        for (submit_line, expected) in [
            (
                "sbatch -t 5 -d afterok:1 -J my job run.sh -t",
                "sbatch '--job-name=my job' --time=10 run.sh -t",
            ),
            (
                "/usr/bin/sbatch -N2 --wrap echo a;  id",
                "sbatch --nodes=2 --time=10 '--wrap=echo a;  id'",
            ),
            (
                "sbatch --image=x -b 16:00 --wrap=a",
                "sbatch --begin=16:00 --image=x --time=10 --wrap=a",
            ),
            ("srun --time=5 --pty bash", "srun --pty --time=10 bash"),
        ] {
            assert_eq!(
                rebuild_command(submit_line, "my job").ok(),
                shlex::split(expected)
            );
        }
    }

    #[test]
    fn rejects_a_line_with_several_interpretations() {
        for (submit_line, expected) in [
            ("sbatch --wrap sleep 9 -t 1", Ambiguous),
            ("sbatch --wrap a --part b", Ambiguous),
            ("sbatch --wrap cd a\n./b", Ambiguous),
            ("sbatch --wra sleep 9", Ambiguous),
            ("sbatch run.sh a b", Ambiguous),
            ("sbatch run.sh ", Ambiguous),
            ("sbatch run.sh --wrap a", Ambiguous),
            ("sbatch --comment two words run.sh", Ambiguous),
            ("sbatch --image x run.sh", Ambiguous),
            ("sbatch -t 5", StandardInput),
            ("sbatch /dev/fd/63", StandardInput),
            ("sbatch -D out -t 5 run.sh", UnknownDirectory),
            ("python submit.py", NotRecorded),
        ] {
            assert_eq!(
                rebuild_command(submit_line, "fit"),
                Err(expected),
                "{submit_line}"
            );
        }
    }
}
