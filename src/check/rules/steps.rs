//! Job steps, checked against the resources of the job.

use sask_facts::job::MemoryOption;
use sask_facts::{Gres, Job};

use super::{CheckRule, DocLintScope, RuleStage, list_contains};
use crate::check::collector::FindingCollector;
use crate::check::option_list::OptionList;
use crate::check::script::{JobComponent, ParsedScript};
use crate::check::shell::{SimpleCommand, get_basename};
use crate::check::{Finding, Severity};
use crate::slurm::options::{ArgumentWord, OptionSet};
use crate::util::prose::pluralize;

pub(super) static STEP_LARGER_THAN_JOB: CheckRule = CheckRule {
    name: "step-larger-than-job",
    summary: "A step requests more nodes, CPUs, GPUs or memory than the job has.",
    rationale: "A step can use only what the header requested. srun fails, and mpirun and torchrun \
                fail or oversubscribe the allocation, after the job has waited in the queue.",
    bad_example: "#SBATCH --ntasks=4\nsrun --ntasks=16 ./run",
    good_example: "#SBATCH --ntasks=16\nsrun ./run",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::NoExamples,
    check: check_step_size,
};

/// Upper bounds on the job's resources, where its options determine them.
struct JobResources {
    nodes: Option<u64>,
    cpus: Option<u64>,
    gpus: Option<u64>,
    gpus_per_node: Option<u64>,
    /// The header sets the task count, or the site is known not to allocate whole nodes.
    is_cpu_count_certain: bool,
}

fn count_requested_gpus(list: &[Gres]) -> Option<u64> {
    list.iter()
        .any(Gres::is_gpu)
        .then(|| crate::limits::count_gpus(list))
}

impl JobResources {
    fn from_component(script: &ParsedScript, component: &JobComponent) -> Self {
        let JobComponent { job, options } = component;
        let may_span_nodes =
            job.tasks.is_some() || options.contains("gpus") || options.contains("nodelist");
        let nodes = job
            .nodes
            .map(|range| range.max.into())
            .or(if may_span_nodes {
                job.tasks.map(u64::from)
            } else {
                Some(1)
            });
        let is_shared = !script.allocates_whole_nodes(job);
        let has_default_cpus_per_gpu = job.cpus_per_task.is_none()
            && job.requests_gpus()
            && script
                .list_candidate_partitions(job)
                .iter()
                .any(|partition| partition.default_cpus_per_gpu.is_some());
        let has_more_cpus = has_default_cpus_per_gpu
            || [
                "cpus-per-gpu",
                "mincpus",
                "overcommit",
                "cores-per-socket",
                "extra-node-info",
            ]
            .iter()
            .any(|name| options.contains(name));
        let cpus = component
            .count_tasks()
            .map(|tasks| tasks.saturating_mul(job.cpus_per_task.unwrap_or(1).into()));
        let gpus = count_requested_gpus(&job.gpus)
            .or(multiply_counts(count_requested_gpus(&job.gres), nodes))
            .or(multiply_counts(
                count_requested_gpus(&job.gpus_per_task),
                component.count_tasks(),
            ));
        let gpus = gpus
            .or((!component.requests_gpus() && script.site().is_some()).then_some(0))
            .filter(|_| is_shared);
        Self {
            nodes,
            cpus: cpus.filter(|_| is_shared && !has_more_cpus),
            gpus,
            gpus_per_node: count_requested_gpus(&job.gres)
                .filter(|_| is_shared)
                .or(gpus),
            is_cpu_count_certain: job.tasks.or(job.tasks_per_node).is_some()
                || (script.site().is_some() && job.nodes.is_none()),
        }
    }
}

fn multiply_counts(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    Some(a?.saturating_mul(b?))
}

fn check_step_size(script: &ParsedScript, collector: &mut FindingCollector) {
    let Some(component) = script
        .get_single_component()
        .filter(|component| component.has_literal_size() && !script.header.directives.is_empty())
    else {
        return;
    };
    let resources = JobResources::from_component(script, component);
    let help = "request as much in the header, or make the step smaller";
    for step in script.list_steps() {
        check_step_resources(step, &component.job, &resources)
            .into_iter()
            .for_each(|finding| {
                collector.add(
                    finding
                        .with_consequence("srun cannot start the step")
                        .with_help(help),
                )
            });
    }
    for command in script.body.list_non_printing_commands() {
        let (names, available, noun, is_certain) =
            if list_contains("mpirun mpiexec mpiexec.hydra", command.name()) {
                (
                    "-n -np --np --n",
                    resources.cpus,
                    "CPU",
                    resources.is_cpu_count_certain,
                )
            } else if command
                .arguments()
                .iter()
                .chain(command.program())
                .any(|word| {
                    list_contains(
                        "torchrun torch.distributed.run torch.distributed.launch",
                        get_basename(&word.text),
                    )
                })
            {
                (
                    "--nproc-per-node --nproc_per_node",
                    resources.gpus_per_node.filter(|gpus| *gpus > 0),
                    "GPU",
                    true,
                )
            } else {
                continue;
            };
        let is_oversubscribed = command
            .arguments()
            .iter()
            .any(|word| word.text.to_lowercase().contains("oversubscribe"));
        if let (Some((requested, word)), Some(available)) =
            (find_numeric_option(command, names), available)
            && requested > available
            && !is_oversubscribed
        {
            let message = format!(
                "this starts {requested} processes, and the job has {} for them",
                pluralize(available, noun)
            );
            let finding = Finding::new(Severity::Warning.if_certain(is_certain), word, message);
            collector.add(
                finding
                    .with_consequence("they fail, or oversubscribe the allocation")
                    .with_help(help),
            );
        }
    }
}

/// Returns the value of the first option in `names`, if it is a number.
fn find_numeric_option<'a>(
    command: &'a SimpleCommand,
    names: &str,
) -> Option<(u64, &'a ArgumentWord)> {
    let mut words = command.arguments().iter();
    let word =
        words.find(|word| list_contains(names, word.text.split('=').next().unwrap_or("")))?;
    let value = word
        .text
        .split_once('=')
        .map(|(_, value)| value)
        .or_else(|| Some(&words.next()?.text))?;
    Some((value.parse().ok()?, word))
}

fn check_step_resources(
    step: &OptionList,
    job: &Job,
    resources: &JobResources,
) -> Option<Finding<'static>> {
    let options = step.to_option_set();
    let requested = options.to_job();
    if options.contains("jobid") {
        return None;
    }
    let nodes = requested.nodes.map(|range| u64::from(range.min));
    let tasks = requested.tasks.map(u64::from).or(requested
        .tasks_per_node
        .map(|count| u64::from(count) * nodes.unwrap_or(1)));
    let cpus = (!requested.overcommit).then(|| {
        tasks
            .unwrap_or(1)
            .saturating_mul(requested.cpus_per_task.unwrap_or(1).into())
    });
    let counts: [(&[&str], _, _, _, _); 4] = [
        (&["nodes"], nodes, resources.nodes, "node", true),
        (
            &["ntasks", "ntasks-per-node", "cpus-per-task"],
            cpus,
            resources.cpus,
            "CPU",
            resources.is_cpu_count_certain,
        ),
        (
            &["gres", "gpus-per-node"],
            count_requested_gpus(&requested.gres),
            resources.gpus_per_node,
            "GPU",
            true,
        ),
        (
            &["gpus", "gpus-per-task"],
            count_requested_gpus(&requested.gpus)
                .or(count_requested_gpus(&requested.gpus_per_task)
                    .map(|count| count.saturating_mul(tasks.unwrap_or(1)))),
            resources.gpus,
            "GPU",
            true,
        ),
    ];
    let count_finding =
        counts
            .into_iter()
            .find_map(|(names, requested, available, noun, is_certain)| {
                let (requested, available) = requested
                    .zip(available)
                    .filter(|(requested, available)| requested > available)?;
                build_excess_finding(
                    &options,
                    names,
                    is_certain,
                    pluralize(requested, noun),
                    available.to_string(),
                )
            });
    count_finding.or_else(|| {
        let available = match job.memory? {
            MemoryOption::PerNode(size) => size,
            MemoryOption::PerCpu(size) => size.saturating_mul(resources.cpus?),
            MemoryOption::PerGpu(size) => size.saturating_mul(resources.gpus?),
        };
        let MemoryOption::PerNode(requested) = requested.memory? else {
            return None;
        };
        (requested > available && available.mib() > 0).then(|| {
            build_excess_finding(
                &options,
                &["mem"],
                true,
                requested.to_string(),
                available.to_string(),
            )
        })?
    })
}

fn build_excess_finding(
    options: &OptionSet,
    names: &[&str],
    is_certain: bool,
    requested: String,
    available: String,
) -> Option<Finding<'static>> {
    let parsed_option = names.iter().find_map(|name| options.get(name))?;
    Some(Finding::new(
        Severity::Error.if_certain(is_certain),
        parsed_option,
        format!("this step needs {requested}, and the job has {available}"),
    ))
}

pub(super) static CPUS_NOT_INHERITED: CheckRule = CheckRule {
    name: "cpus-not-inherited",
    summary: "srun does not inherit `--cpus-per-task` at this site.",
    rationale: "In Slurm 22.05 and 23.02 srun needs the option again, or its tasks may get one CPU \
                each. The rule is silent for other releases, and where the release is unknown.",
    bad_example: "#SBATCH --ntasks=2 --cpus-per-task=8\nsrun ./run",
    good_example: "#SBATCH --ntasks=2 --cpus-per-task=8\nsrun --cpus-per-task=\"$SLURM_CPUS_PER_TASK\" ./run",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        let is_affected = script
            .release()
            .is_some_and(|release| release.srun_ignores_job_cpus_per_task());
        if !is_affected
            || script.components[0].job.cpus_per_task <= Some(1)
            || script.text.contains("SRUN_CPUS_PER_TASK")
        {
            return;
        }
        let mut steps = script.list_steps().filter(|step| {
            step.is_fully_parsed() && !step.to_option_set().contains("cpus-per-task")
        });
        if let Some(word) = steps.find_map(|step| step.words.first()) {
            // A site can set SRUN_CPUS_PER_TASK for every job, and many do.
            let finding = Finding::note(
                word,
                "in this site's Slurm, srun does not inherit --cpus-per-task",
            );
            collector.add(
                finding
                    .with_consequence("each task may get one CPU")
                    .with_help("add `--cpus-per-task=\"$SLURM_CPUS_PER_TASK\"` to srun"),
            );
        }
    },
};
