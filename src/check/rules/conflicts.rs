//! Options that are valid individually and conflict with each other.

use sask_facts::{Gres, SlurmRelease, hostlist};

use super::{CheckRule, DocLintScope, RuleStage};
use crate::check::script::{JobComponent, ParsedScript};
use crate::check::{Finding, Severity};
use crate::slurm::options::{OptionOrigin, OptionSet, ParsedOption, SlurmCommand, ValueKind};

/// A longer `--nodelist` is not compared with `--exclude`.
const MAX_COMPARED_HOSTS: u32 = 256;
const EVERY_RELEASE: SlurmRelease = SlurmRelease::MIN;

/// Mutually exclusive options, and the first release that rejects them.
const EXCLUSIVE_PAIRS: [(&str, &str, SlurmRelease); 12] = [
    ("mem", "mem-per-cpu", EVERY_RELEASE),
    ("mem", "mem-per-gpu", EVERY_RELEASE),
    ("mem-per-cpu", "mem-per-gpu", EVERY_RELEASE),
    ("cpus-per-task", "cpus-per-gpu", EVERY_RELEASE),
    ("ntasks-per-gpu", "ntasks-per-node", EVERY_RELEASE),
    ("ntasks-per-gpu", "gpus-per-task", EVERY_RELEASE),
    ("ntasks-per-gpu", "gpus-per-socket", EVERY_RELEASE),
    ("core-spec", "thread-spec", EVERY_RELEASE),
    ("quiet", "verbose", EVERY_RELEASE),
    ("bb", "bbf", EVERY_RELEASE),
    ("exclusive", "oversubscribe", SlurmRelease::new(23, 2)),
    ("gres", "gpus-per-node", SlurmRelease::new(26, 5)),
];

pub(super) static REPEATED_OPTION: CheckRule = CheckRule {
    name: "repeated-option",
    summary: "Two directives give one option different values.",
    rationale: "The later one silently takes effect. Two dependencies or resources go into one \
                list.",
    bad_example: "#SBATCH --dependency=afterok:11\n#SBATCH --dependency=afterok:12",
    good_example: "#SBATCH --dependency=afterok:11:12",
    fix_description: None,
    stage: RuleStage::Job,
    // Documentation lists alternatives as repeated directives.
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        for list in script.option_lists.iter().filter(|list| list.is_header) {
            let mut options = OptionSet::default();
            for parsed_option in &list.parsed_options {
                let opposite = [("requeue", "no-requeue"), ("no-requeue", "requeue")]
                    .into_iter()
                    .find(|(name, _)| parsed_option.has_name(name));
                let negated = opposite.and_then(|(_, other)| options.get(other)).cloned();
                let Some(previous) = options
                    .push(parsed_option.clone())
                    .filter(|previous| !are_equivalent(previous, parsed_option))
                    .or(negated)
                else {
                    continue;
                };
                let (severity, consequence) = match script.release() {
                    Some(release)
                        if parsed_option.has_name("mail-type")
                            && release.accumulates_mail_types() =>
                    {
                        continue;
                    }
                    None if parsed_option.has_name("mail-type") => (
                        Severity::Note,
                        "since Slurm 25.05 only this one takes effect",
                    ),
                    _ => (Severity::Warning, "only this one takes effect"),
                };
                let accepts_list = matches!(
                    parsed_option.option.kind,
                    ValueKind::Gres
                        | ValueKind::Dependency
                        | ValueKind::MailTypes
                        | ValueKind::Partition
                        | ValueKind::Hosts
                );
                let help = if accepts_list {
                    format!(
                        "keep one, or write `--{}={},{}`",
                        parsed_option.option.long,
                        previous.value_text(),
                        parsed_option.value_text()
                    )
                } else {
                    "keep one of them".to_owned()
                };
                let finding = Finding::new(
                    severity,
                    parsed_option,
                    format!("--{} is given twice", previous.option.canonical_name()),
                );
                collector.add(
                    finding
                        .with_consequence(consequence)
                        .with_related_span(&previous, "this one is overridden")
                        .with_help(help),
                );
            }
        }
    },
};

fn are_equivalent(a: &ParsedOption, b: &ParsedOption) -> bool {
    a.value_text() == b.value_text()
        || (matches!(a.option.kind, ValueKind::Time | ValueKind::Memory)
            && build_single_option_job(a) == build_single_option_job(b))
}

fn build_single_option_job(parsed_option: &ParsedOption) -> sask_facts::Job {
    let mut options = OptionSet::default();
    options.push(parsed_option.clone());
    options.to_job()
}

pub(super) static OVERRIDDEN_DIRECTIVE: CheckRule = CheckRule {
    name: "overridden-directive",
    summary: "An `SBATCH_*` variable overrides a directive.",
    rationale: "A variable that is set where you submit, perhaps by a login file, takes precedence \
                over the script. With `SBATCH_TIMELIMIT=10` this job gets ten minutes, unless you \
                unset the variable or the directive agrees.",
    bad_example: "#SBATCH --time=08:00:00",
    good_example: "#SBATCH --time=00:10:00",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        for parsed_option in script
            .option_lists
            .iter()
            .filter(|list| list.is_header)
            .flat_map(|list| &list.parsed_options)
        {
            let effective = script.components[0]
                .options
                .get(parsed_option.option.canonical_name());
            if let Some(effective) = effective.filter(|effective| {
                effective.word.origin == OptionOrigin::Variable
                    && !are_equivalent(parsed_option, effective)
            }) {
                let variable = &effective.word.text;
                let finding = Finding::warning(
                    parsed_option,
                    format!("${variable} overrides this directive"),
                );
                collector.add(
                    finding
                        .with_consequence(format!("the job gets `{}`", effective.value_text()))
                        .with_help(format!("unset {variable} before you submit")),
                );
            }
        }
    },
};

pub(super) static CONFLICTING_OPTIONS: CheckRule = CheckRule {
    name: "conflicting-options",
    summary: "Two options are mutually exclusive.",
    rationale: "Slurm rejects them, even if one is a directive and the other on the command line.",
    bad_example: "#SBATCH --mem=8G\n#SBATCH --mem-per-cpu=2G",
    good_example: "#SBATCH --mem=8G",
    fix_description: None,
    stage: RuleStage::Consistency,
    doc_lint_scope: DocLintScope::WholeScripts,
    check: |script, collector| {
        let steps = script
            .list_steps()
            .map(|list| (SlurmCommand::Srun, list.to_option_set()));
        for (tool, options) in script
            .components
            .iter()
            .map(|component| (SlurmCommand::Sbatch, component.options.clone()))
            .chain(steps)
        {
            // An option from a variable is overridden, and causes no conflict.
            let get_explicit_option = |name| {
                options
                    .get(name)
                    .filter(|parsed_option| parsed_option.word.origin != OptionOrigin::Variable)
            };
            for (a, b, since) in EXCLUSIVE_PAIRS {
                let (Some(a), Some(b)) = (get_explicit_option(a), get_explicit_option(b)) else {
                    continue;
                };
                if (a.has_name("gres") && !a.value_text().contains("gpu"))
                    || (tool == SlurmCommand::Srun && since != EVERY_RELEASE)
                {
                    continue;
                }
                let (first, last) = if b.word.origin == OptionOrigin::Script
                    && a.word.span.start < b.word.span.start
                {
                    (a, b)
                } else {
                    (b, a)
                };
                let finding = Finding::error(
                    last,
                    format!(
                        "--{} and --{} are mutually exclusive",
                        a.option.long, b.option.long
                    ),
                );
                let finding = finding
                    .with_rejection()
                    .with_related_span(first, "it conflicts with this")
                    .with_help("keep one of them");
                if since <= script.release().unwrap_or(EVERY_RELEASE) {
                    collector.add(finding);
                } else {
                    let are_equal = a.has_name("gres")
                        && Gres::parse_list(a.value_text()).ok()
                            == Gres::parse_gpus(b.value_text()).ok();
                    let finding = Finding {
                        severity: Severity::Warning.if_certain(!are_equal),
                        ..finding
                    };
                    collector.add(finding.with_consequence(format!(
                        "only one takes effect, and Slurm {since} rejects them"
                    )));
                }
            }
        }
    },
};

pub(super) static INCONSISTENT_REQUEST: CheckRule = CheckRule {
    name: "inconsistent-request",
    summary: "The job's options contradict each other on any cluster.",
    rationale: "Slurm rejects a job with more tasks than its nodes may hold, fewer GPUs than \
                nodes, memory for GPUs that it lacks, or a node that it both needs and excludes. \
                Its own message seldom names the cause.",
    bad_example: "#SBATCH --nodes=2 --ntasks-per-node=4\n#SBATCH --ntasks=16",
    good_example: "#SBATCH --nodes=2 --ntasks-per-node=8\n#SBATCH --ntasks=16",
    fix_description: None,
    stage: RuleStage::Consistency,
    doc_lint_scope: DocLintScope::WholeScripts,
    check: |script, collector| {
        for component in script
            .components
            .iter()
            .filter(|component| component.has_literal_size())
        {
            let Some((names, message)) = find_inconsistency(script, component) else {
                continue;
            };
            let mut parsed_options = names.iter().filter_map(|name| component.options.get(name));
            let Some(first) = parsed_options.next() else {
                continue;
            };
            let finding = Finding::error(first, message)
                .with_rejection()
                .with_help("make the options agree, or leave one out");
            collector.add(parsed_options.fold(finding, |finding, other| {
                finding.with_related_span(other, "")
            }));
        }
    },
};

/// Returns the names of the inconsistent options, the likeliest cause first, and a message.
fn find_inconsistency(
    script: &ParsedScript,
    component: &JobComponent,
) -> Option<(&'static [&'static str], String)> {
    let JobComponent { job, options } = component;

    let [gpus_per_node, gpus, gpus_per_task] =
        [&job.gres, &job.gpus, &job.gpus_per_task].map(|list| crate::limits::count_gpus(list));
    let [tasks, tasks_per_node] =
        [job.tasks, job.tasks_per_node].map(|count| u64::from(count.unwrap_or(0)));
    let (minimum, maximum) = job
        .nodes
        .map_or((0, u64::MAX), |range| (range.min.into(), range.max.into()));
    let nodelist_count = job
        .nodelist
        .as_deref()
        .and_then(|list| hostlist::count_hosts(list).ok())
        .unwrap_or(0);
    let lists = job
        .nodelist
        .as_deref()
        .zip(job.exclude.as_deref())
        .filter(|_| nodelist_count <= MAX_COMPARED_HOSTS);
    let excluded_host = lists.and_then(|(nodelist, exclude)| {
        hostlist::expand_hosts(nodelist)
            .ok()?
            .into_iter()
            .find(|host| hostlist::contains_host(exclude, host))
    });
    let has_no_tasks = tasks + tasks_per_node + minimum + gpus + gpus_per_node == 0;
    Some(if maximum == 0 {
        (&["nodes"], "the job requests 0 nodes".to_owned())
    } else if tasks_per_node > 0 && tasks > maximum.saturating_mul(tasks_per_node) {
        (
            &["ntasks", "ntasks-per-node", "nodes"],
            format!(
                "{tasks} tasks do not fit: --nodes and --ntasks-per-node allow {}",
                maximum * tasks_per_node
            ),
        )
    } else if gpus > 0 && gpus < minimum && (tasks == 0 || tasks >= minimum) {
        (
            &["gpus", "nodes"],
            format!("--gpus is the total for the job, and {minimum} nodes need at least {minimum}"),
        )
    } else if gpus > 0
        && gpus_per_node > 0
        && (gpus % gpus_per_node != 0 || !(minimum..=maximum).contains(&(gpus / gpus_per_node)))
    {
        (
            &["gpus", "gpus-per-node", "gres", "nodes"],
            format!("{gpus_per_node} GPUs per node are inconsistent with --gpus={gpus}"),
        )
    } else if gpus > 0
        && gpus_per_task > 0
        && tasks > 0
        && gpus != tasks.saturating_mul(gpus_per_task)
    {
        (
            &["gpus", "gpus-per-task", "ntasks"],
            format!(
                "{gpus_per_task} GPUs per task for {tasks} tasks are inconsistent with --gpus={gpus}"
            ),
        )
    } else if gpus_per_task > 0 && has_no_tasks {
        (
            &["gpus-per-task"],
            "--gpus-per-task needs a number of tasks".to_owned(),
        )
    } else if options.contains("gpus-per-socket")
        && !options.contains("sockets-per-node")
        && !options.contains("extra-node-info")
    {
        (
            &["gpus-per-socket"],
            "--gpus-per-socket needs --sockets-per-node".to_owned(),
        )
    } else if options.contains("mem-per-gpu") && !component.requests_gpus() {
        (
            &["mem-per-gpu"],
            "--mem-per-gpu is set, and the job requests no GPU".to_owned(),
        )
    } else if options.contains("ntasks-per-gpu") && has_no_tasks {
        (
            &["ntasks-per-gpu"],
            "--ntasks-per-gpu needs a number of GPUs or of tasks".to_owned(),
        )
    } else if job
        .time_min
        .zip(job.time)
        .is_some_and(|(minimum, maximum)| minimum > maximum)
    {
        (
            &["time-min", "time"],
            "--time-min is longer than --time".to_owned(),
        )
    } else if let Some(host) = excluded_host {
        (
            &["exclude", "nodelist"],
            format!("the job both needs and excludes {host}"),
        )
    } else if u64::from(nodelist_count) > maximum
        && script
            .release()
            .is_some_and(|release| !release.selects_from_nodelist())
    {
        (
            &["nodelist", "nodes"],
            format!("the job needs all of these {nodelist_count} nodes, and may have {maximum}"),
        )
    } else {
        return None;
    })
}
