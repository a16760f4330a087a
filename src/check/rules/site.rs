//! The site's limits and policy, as `check_job` evaluates them.

use sask_facts::site::Routing;
use sask_facts::{Job, Site};

use super::{CheckRule, DocLintScope, RuleStage, gpus};
use crate::check::collector::FindingCollector;
use crate::check::script::{JobComponent, ParsedScript};
use crate::check::{Finding, FindingLocation, FindingMessage};
use crate::limits::{LimitReport, OptionGroup, UnknownLimit, Violation, check_job, has_option};
use crate::slurm::options::{OptionSet, ParsedOption};
use crate::solver;
use crate::util::shell;

pub(super) static SITE_LIMIT: CheckRule = CheckRule {
    name: "site-limit",
    summary: "The job violates a limit or the policy of the site.",
    rationale: "Slurm rejects such a job, or accepts it and never starts it. The help names a \
                partition that would accept the same job, if there is one. Here `short` allows two \
                hours.",
    bad_example: "#SBATCH --partition=short\n#SBATCH --time=12:00:00",
    good_example: "#SBATCH --partition=long\n#SBATCH --time=12:00:00",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::AllExamples,
    check: |script, collector| {
        let Some(site) = collector.site else { return };
        let is_script = !script.context.is_example || !script.header.directives.is_empty();
        if is_script {
            script
                .components
                .iter()
                .for_each(|component| check_limits(script, site, component, collector));
        } else {
            for options in script
                .option_lists
                .iter()
                .filter(|list| list.errors.is_empty())
                .map(|list| list.to_option_set())
            {
                check_limits(
                    script,
                    site,
                    &JobComponent {
                        job: options.to_job(),
                        options,
                    },
                    collector,
                );
            }
        }
    },
};

/// The options that can violate a limit of `group`, the likeliest first.
fn get_group_option_names(group: OptionGroup) -> &'static [&'static str] {
    match group {
        OptionGroup::Partition => &["partition"],
        OptionGroup::Account => &["account"],
        OptionGroup::Qos => &["qos"],
        OptionGroup::Time => &["time-min", "time"],
        OptionGroup::Nodes => &["nodes", "ntasks", "gpus"],
        OptionGroup::Cpus => &[
            "cpus-per-task",
            "cpus-per-gpu",
            "ntasks-per-node",
            "ntasks-per-gpu",
            "ntasks",
        ],
        OptionGroup::Memory => &["mem", "mem-per-cpu", "mem-per-gpu"],
        OptionGroup::Gres => &[
            "gres",
            "gpus-per-node",
            "gpus",
            "gpus-per-task",
            "tres-per-task",
        ],
        OptionGroup::Constraint => &["constraint"],
        OptionGroup::Nodelist => &["nodelist"],
        OptionGroup::Array => &["array"],
    }
}

/// The job's options in `group`. A CPU count of 1 never exceeds a limit, so it sorts last.
fn find_offending_options(options: &OptionSet, group: OptionGroup) -> Vec<&ParsedOption> {
    let mut parsed_options: Vec<_> = get_group_option_names(group)
        .iter()
        .filter_map(|name| options.get(name))
        .collect();
    parsed_options.sort_by_key(|parsed_option| {
        parsed_option.value_text() == "1" && group == OptionGroup::Cpus
    });
    parsed_options
}

/// The location of a violation that no option of the job causes.
fn get_header_location(script: &ParsedScript, options: &OptionSet) -> FindingLocation {
    let get_first_line = || {
        script
            .header
            .directives
            .first()
            .cloned()
            .unwrap_or_else(|| script.get_line_span(1))
            .into()
    };
    options
        .get("partition")
        .map_or_else(get_first_line, FindingLocation::from)
}

/// Whether the job is submitted to this cluster, and to a known partition.
fn targets_site(options: &OptionSet, site: &Site) -> bool {
    let is_this_cluster = options
        .get("clusters")
        .is_none_or(|parsed_option| site.cluster.as_deref() == Some(parsed_option.value_text()));
    is_this_cluster
        && !options
            .get("partition")
            .is_some_and(ParsedOption::has_expansion)
}

fn check_limits<'site>(
    script: &ParsedScript,
    site: &'site Site,
    component: &JobComponent,
    collector: &mut FindingCollector<'_, 'site>,
) {
    let JobComponent { job, options } = component;
    let is_fragment = script.context.is_example && script.shebang.is_none();
    let has_unknown_partition = job.partitions.is_empty()
        && site.rules.routing != Routing::Automatic
        && site.find_partition("").is_none();
    if !targets_site(options, site) || (is_fragment && has_unknown_partition) {
        return;
    }
    let report = check_job(site, job);
    let mut advice = None;
    for violation in &report.violations {
        let group = violation.option_group();
        let offending_options = find_offending_options(options, group);
        let is_size_limit = matches!(
            group,
            OptionGroup::Nodes | OptionGroup::Cpus | OptionGroup::Memory
        );
        let depends_on_expansion = offending_options
            .iter()
            .any(|parsed_option| parsed_option.has_expansion())
            || (is_size_limit && !component.has_literal_size());
        let is_omitted = is_fragment
            && (offending_options.is_empty()
                || matches!(violation, Violation::NeedsGpu | Violation::NeedsReservation));
        if depends_on_expansion
            || is_omitted
            || (script.context.is_example && violation.is_about_access())
        {
            continue;
        }
        let partition = report
            .partition
            .filter(|_| !matches!(violation, Violation::OptionRequired(_)));
        let message = FindingMessage::Violation {
            site_name: &site.name,
            partition,
            violation: violation.clone(),
        };
        let location = offending_options.first().map_or_else(
            || get_header_location(script, options),
            |parsed_option| FindingLocation::from(*parsed_option),
        );
        let finding = Finding::error(location, message)
            .with_consequence("Slurm rejects the job, or never starts it");
        let finding = offending_options
            .iter()
            .skip(1)
            .fold(finding, |finding, other| {
                finding.with_related_span(*other, "")
            });
        collector.add(
            finding.with_help(
                advice
                    .get_or_insert_with(|| suggest_alternative(script, site, job, &report))
                    .as_str(),
            ),
        );
    }
}

fn suggest_alternative(
    script: &ParsedScript,
    site: &Site,
    job: &Job,
    report: &LimitReport,
) -> String {
    let Some(feasible_job) = solver::find_feasible_partition(site, job) else {
        let is_too_long = report
            .violations
            .iter()
            .any(|violation| violation.option_group() == OptionGroup::Time);
        let advice = site.rules.long_jobs.clone().filter(|_| is_too_long);
        return advice.unwrap_or_else(|| {
            "no partition accepts this job; `sask partitions` shows their limits".to_owned()
        });
    };
    let original_options = job.to_options();
    let changes = shell::join_quoted(
        feasible_job
            .to_options()
            .into_iter()
            .filter(|option| !original_options.contains(option)),
    );
    match [job, &feasible_job].map(|job| gpus::get_gpu_vendor(script, job)) {
        _ if changes.is_empty() => format!(
            "the same job fits without {}",
            if job.qos == feasible_job.qos {
                "--partition"
            } else {
                "--qos"
            }
        ),
        [Some(old_vendor), Some(new_vendor)] if old_vendor != new_vendor => {
            format!("the same job fits with `{changes}`, but the GPUs there are {new_vendor}'s")
        }
        _ => format!("the same job fits with `{changes}`"),
    }
}

/// The name of the partition that the report is about, or else of the site.
fn get_scope_name<'a>(site: &'a Site, report: &LimitReport<'a>) -> &'a str {
    report
        .partition
        .map(|partition| partition.name.as_str())
        .filter(|name| !name.is_empty())
        .unwrap_or(&site.name)
}

pub(super) static SITE_ADVICE: CheckRule = CheckRule {
    name: "site-advice",
    summary: "The site advises an option, or does not publish a limit that the job may exceed.",
    rationale: "This is always a note: the job may run. Here the site does not say how long a job \
                on `lab` may be.",
    bad_example: "#SBATCH --partition=lab\n#SBATCH --time=12:00:00",
    good_example: "#SBATCH --partition=long\n#SBATCH --time=12:00:00",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        let (Some(site), JobComponent { job, options }) = (collector.site, &script.components[0])
        else {
            return;
        };
        if !targets_site(options, site) {
            return;
        }
        for option in site
            .rules
            .advised
            .iter()
            .filter(|option| !has_option(job, **option) && !options.contains(option.as_str()))
        {
            let finding = Finding::note(
                get_header_location(script, options),
                format!("{} advises --{}", site.name, option.as_str()),
            );
            collector.add(finding.with_consequence("the job gets the default"));
        }
        let report = check_job(site, job);
        // Nearly every site has unpublished accounting limits, so that note would be noise.
        let unknown_limits: Vec<_> = report
            .unknown_limits
            .iter()
            .filter(|limit| **limit != UnknownLimit::Accounting)
            .cloned()
            .collect();
        if report.fits() && !unknown_limits.is_empty() {
            let message = FindingMessage::UnknownLimits {
                scope: get_scope_name(site, &report),
                limits: unknown_limits,
            };
            collector.add(
                Finding::note(get_header_location(script, options), message)
                    .with_consequence("the job may still be rejected"),
            );
        }
    },
};
