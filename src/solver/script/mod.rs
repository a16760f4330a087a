//! Generates the batch script of a plan in the site's style, or its body for `sbatch --wrap`.

mod batching;
mod launch;

use sask_facts::Site;

pub(super) use self::launch::{Launch, format_srun_operands};
use crate::slurm::hardware::GpuModel;
use crate::solver::request::Request;
use crate::solver::workload::Workload;
use crate::solver::{Batching, Plan};

const COMMENT_WIDTH: usize = 78;
const EXPORT_THREAD_COUNT: &str = "export OMP_NUM_THREADS=\"$SLURM_CPUS_PER_TASK\"";
const EXPORT_RUN_INDEX: &str = "export RUN=\"$SLURM_ARRAY_TASK_ID\"";

/// Returns the script's text. The only text of a user or a site that is code in it is the
/// request's workload and the site's `[script]` table.
pub fn generate_script(site: &Site, request: &Request, plan: &Plan) -> String {
    let mut script = ScriptWriter::default();
    let shell = site.script.shell.as_deref().unwrap_or("/bin/bash");
    script.write_line(format!("#!{}", replace_control_characters(shell)));
    for option in plan.list_options(request) {
        script.write_line(format!("#SBATCH {}", quote_directive(&option)));
    }

    script.write_line("");
    for line in list_setup_lines(site, plan) {
        script.write_line(replace_control_characters(line));
    }
    script.write_line("set -eo pipefail");
    if plan.job.cpus_per_task.is_some() {
        script.write_line(EXPORT_THREAD_COUNT);
    }
    if let Some(advice) = &site.script.scratch {
        script.write_line("");
        script.write_comment(advice);
    }

    script.write_line("");
    let launch = Launch::new(site, request, plan);
    match plan.batching {
        Batching::Single if plan.job.array.is_some() => batching::write_array(&mut script, &launch),
        Batching::Single => launch.write(&mut script),
        Batching::Packed { runs_per_job, runs } => {
            batching::write_packed(&mut script, request, plan, runs_per_job, runs)
        }
        Batching::Folded { runs_per_job, runs } => {
            batching::write_folded(&mut script, &launch, plan, runs_per_job, runs)
        }
        Batching::Chain { chain_length } => {
            batching::write_chain(&mut script, &launch, chain_length)
        }
    }
    script.0
}

/// Returns the value of `--wrap` for an unbatched plan. sbatch runs it with `/bin/sh`.
pub(super) fn format_wrap_body(site: &Site, request: &Request, plan: &Plan) -> String {
    let launch = Launch::new(site, request, plan);
    let mut body = launch.to_line();
    if let Some(Workload::Command(command)) = &request.workload {
        if command.requires_bash() {
            body = launch::format_bash_call(&body);
        }
        if plan.job.array.is_some() && command.0.contains("RUN") {
            body = format!("{EXPORT_RUN_INDEX}; {body}");
        }
        if plan.job.cpus_per_task.is_some() {
            body = format!("{EXPORT_THREAD_COUNT}; {body}");
        }
    }
    body
}

/// Returns the site's lines for every job, then those for the GPUs that the job may get.
fn list_setup_lines<'a>(site: &'a Site, plan: &Plan) -> Vec<&'a String> {
    let vendors: Vec<_> = plan
        .gpus()
        .filter_map(GpuModel::identify_gpu)
        .map(|model| model.vendor)
        .collect();
    let gpu_lines = site.script.gpu_setup.iter().filter(|(key, _)| {
        let matches_vendor = !vendors.is_empty()
            && vendors
                .iter()
                .all(|vendor| vendor.eq_ignore_ascii_case(key));
        plan.job.requests_gpus() && (*key == "any" || matches_vendor)
    });
    site.script
        .setup
        .iter()
        .chain(gpu_lines.flat_map(|(_, lines)| lines))
        .collect()
}

#[derive(Default)]
struct ScriptWriter(String);

impl ScriptWriter {
    fn write_line(&mut self, text: impl AsRef<str>) {
        self.0.push_str(text.as_ref());
        self.0.push('\n');
    }

    fn write_comment(&mut self, text: &str) {
        for line in textwrap::wrap(&replace_control_characters(text), COMMENT_WIDTH) {
            self.write_line(format!("# {line}"));
        }
    }
}

fn replace_control_characters(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Quotes `option` for an `#SBATCH` line, where quotes and backslashes work but nothing expands.
fn quote_directive(option: &str) -> String {
    let option = replace_control_characters(option);
    match option.split_once('=') {
        Some((name, value))
            if value.contains(|c: char| c.is_whitespace() || "\"'\\#".contains(c)) =>
        {
            format!(
                "{name}=\"{}\"",
                value.replace('\\', "\\\\").replace('"', "\\\"")
            )
        }
        _ => option,
    }
}
