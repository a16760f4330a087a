//! Thread counts, checked against the job's CPUs.

use sask_facts::Site;
use sask_facts::site::Partition;

use super::{CheckRule, DocLintScope, RuleStage, launch, list_contains};
use crate::check::collector::FindingCollector;
use crate::check::script::{JobComponent, ParsedScript};
use crate::check::{Finding, Severity};
use crate::slurm::options::{ArgumentWord, ParsedOption};
use crate::util::prose::pluralize;

const THREAD_COUNT_VARIABLES: &str =
    "OMP_NUM_THREADS MKL_NUM_THREADS OPENBLAS_NUM_THREADS JULIA_NUM_THREADS NUMBA_NUM_THREADS";
const THREAD_COUNT_OPTIONS: &str = "--threads -threads --nthreads -nthreads --num-threads --num_threads -num_threads --n-threads \
                       --runThreadN -ntomp";

#[derive(Clone, Copy, PartialEq)]
enum ThreadCount {
    Fixed(u64),
    /// As many as the job has tasks.
    OnePerTask,
}

/// Each variable or option with which the script sets a thread count above one.
fn list_thread_settings<'a>(
    script: &'a ParsedScript,
) -> impl Iterator<Item = (ThreadCount, &'a ArgumentWord)> {
    let variables = script
        .body
        .list_assignments()
        .filter(|(name, ..)| list_contains(THREAD_COUNT_VARIABLES, name))
        .map(|(_, value, word)| (value, word));
    let options = script
        .body
        .list_non_printing_commands()
        .flat_map(|command| {
            let words = command.arguments();
            words
                .iter()
                .enumerate()
                .filter(|(_, word)| word.text.starts_with('-'))
                .filter_map(|(index, word)| {
                    let (name, value) = word
                        .text
                        .split_once('=')
                        .or_else(|| Some((&word.text, &words.get(index + 1)?.text)))?;
                    list_contains(THREAD_COUNT_OPTIONS, name).then_some((value, word))
                })
        });
    variables.chain(options).filter_map(|(value, word)| {
        let variable = value
            .trim_start_matches(['$', '{'])
            .split([':', '}'])
            .next()
            .unwrap_or("");
        match value.parse() {
            Ok(count @ 2..) => Some((ThreadCount::Fixed(count), word)),
            _ => list_contains("SLURM_NTASKS SLURM_NPROCS SLURM_NTASKS_PER_NODE", variable)
                .then_some((ThreadCount::OnePerTask, word)),
        }
    })
}

/// Whether something other than `--cpus-per-task` may give a task more than one CPU.
fn may_have_extra_cpus(script: &ParsedScript, component: &JobComponent) -> bool {
    let header_options = [
        "cpus-per-gpu",
        "mincpus",
        "threads-per-core",
        "ntasks-per-core",
        "extra-node-info",
        "cores-per-socket",
        "hint",
    ];
    let has_step_override = script
        .list_steps()
        .any(|step| !step.is_fully_parsed() || step.parsed_options.iter().any(sets_step_cpus));
    let has_default_cpus_per_gpu = component.requests_gpus()
        && script
            .list_candidate_partitions(&component.job)
            .iter()
            .any(|partition| partition.default_cpus_per_gpu.is_some());
    has_step_override
        || (has_default_cpus_per_gpu && component.job.cpus_per_task.is_none())
        || script.allocates_whole_nodes(&component.job)
        || header_options.iter().any(|name| {
            component
                .options
                .get(name)
                .is_some_and(|parsed_option| parsed_option.value_text() != "nomultithread")
        })
        || script
            .body
            .list_assignments()
            .any(|(name, ..)| name == "SRUN_CPUS_PER_TASK" && component.job.cpus_per_task.is_none())
}

fn sets_step_cpus(parsed_option: &ParsedOption) -> bool {
    parsed_option.has_name("cpus-per-task")
        || parsed_option.has_name("whole")
        || (parsed_option.has_name("cpu-bind")
            && (parsed_option.has_expansion() || parsed_option.value_text().contains("mask")))
}

pub(super) static THREADS_AS_TASKS: CheckRule = CheckRule {
    name: "threads-as-tasks",
    summary: "A threaded program gets tasks, not CPUs.",
    rationale: "Tasks are processes. srun starts a copy of the program for each, on one CPU. \
                Without srun, Slurm may still scatter the tasks' CPUs over nodes that the program \
                cannot reach.",
    bad_example: "#SBATCH --ntasks=16\nexport OMP_NUM_THREADS=16\nsrun ./run",
    good_example: "#SBATCH --cpus-per-task=16\nexport OMP_NUM_THREADS=16\nsrun --cpus-per-task=16 ./run",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::NoExamples,
    check: check_threads_as_tasks,
};

fn check_threads_as_tasks(script: &ParsedScript, collector: &mut FindingCollector) {
    let Some(component) = script.get_single_component() else {
        return;
    };
    let JobComponent { job, options } = component;
    let parsed_option = options.get("ntasks").or(options.get("ntasks-per-node"));
    let (Some(tasks @ 2..), Some(parsed_option), None | Some(1)) =
        (component.count_tasks(), parsed_option, job.cpus_per_task)
    else {
        return;
    };
    let Some((threads, word)) = list_thread_settings(script)
        .next()
        .filter(|_| !may_have_extra_cpus(script, component))
    else {
        return;
    };
    let starts_one_copy_per_task = script
        .list_steps()
        .any(|step| !step.to_option_set().contains("ntasks"));
    let partitions = script.list_candidate_partitions(job);
    let is_single_node = job
        .nodes
        .map_or(job.tasks.is_none(), |nodes| nodes.max == 1)
        || script
            .site()
            .is_some_and(|site| has_single_node_limit(&partitions, site));
    let count = if let ThreadCount::Fixed(count) = threads {
        count
    } else {
        tasks
    };
    let (severity, consequence) = if starts_one_copy_per_task {
        // A hybrid job needs no CPU count where whole nodes are allocated, as they may be at an
        // unknown site.
        (
            Severity::Warning.if_certain(
                (count == tasks && job.nodes.is_none_or(|nodes| nodes.max == 1))
                    || script.site().is_some(),
            ),
            format!("srun starts {tasks} copies, each with its threads on one CPU"),
        )
    } else if launch::has_launcher(script) || !script.body.background_jobs.is_empty() {
        return;
    } else {
        (
            Severity::Warning.if_certain(!is_single_node),
            "the program can use only those that are allocated on its own node".to_owned(),
        )
    };
    let finding = Finding::new(
        severity,
        parsed_option,
        "these are tasks, and the program needs CPUs for threads",
    )
    .with_consequence(consequence);
    let ntasks_option = if count == tasks { "--ntasks=1 " } else { "" };
    collector.add(
        finding
            .with_related_span(word, "the threads are set here")
            .with_help(format!("write `{ntasks_option}--cpus-per-task={count}`")),
    );
}

fn has_single_node_limit(partitions: &[&Partition], site: &Site) -> bool {
    !partitions.is_empty()
        && partitions.iter().all(|partition| {
            partition.max_nodes == Some(1) || site.count_nodes(partition) == Some(1)
        })
}

pub(super) static MORE_THREADS_THAN_CPUS: CheckRule = CheckRule {
    name: "more-threads-than-cpus",
    summary: "A program starts more threads than its task has CPUs.",
    rationale: "The threads compete for the allocated CPUs, and the job runs slower than with \
                fewer threads.",
    bad_example: "#SBATCH --cpus-per-task=2\nexport OMP_NUM_THREADS=16\n./run",
    good_example: "#SBATCH --cpus-per-task=16\nexport OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK\n./run",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        let Some(component) = script
            .get_single_component()
            .filter(|component| !may_have_extra_cpus(script, component))
        else {
            return;
        };
        let (Some(tasks), cpus) = (
            component.count_tasks(),
            u64::from(component.job.cpus_per_task.unwrap_or(1)),
        ) else {
            return;
        };
        let is_launched = launch::has_launcher(script)
            && script
                .list_steps()
                .all(|step| !step.to_option_set().contains("ntasks"));
        if tasks > 1 && (cpus == 1 && script.list_steps().next().is_some() || !is_launched) {
            return;
        }
        let find_excess = |(threads, word)| {
            if let ThreadCount::Fixed(count) = threads {
                (count > cpus).then_some((count, word))
            } else {
                None
            }
        };
        let Some((count, word)) = list_thread_settings(script).find_map(find_excess) else {
            return;
        };
        // At an unknown site, a job with no CPU count may get a whole node, or a GPU's share of
        // one.
        let is_certain = component.job.cpus_per_task.is_some() || script.site().is_some();
        let finding = Finding::new(
            Severity::Warning.if_certain(is_certain),
            word,
            format!("{count} threads share {}", pluralize(cpus, "CPU")),
        );
        let finding = component
            .options
            .get("cpus-per-task")
            .into_iter()
            .fold(finding, |finding, parsed_option| {
                finding.with_related_span(parsed_option, "")
            });
        collector.add(
            finding
                .with_consequence("they compete for CPU time")
                .with_help(format!(
                    "request `--cpus-per-task={count}`, and start $SLURM_CPUS_PER_TASK threads"
                )),
        );
    },
};
