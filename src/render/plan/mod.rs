//! Words for a plan: why that partition, and all that the user should know before submitting.

mod defaults;
mod notes;
mod reason;

use super::quantity::format_decimal;
use super::request::{describe_request, render_understood};
use super::violation::describe_unknown_limit;
use super::{CitationStyle, Part, documentation};
use crate::assistant::{PlanResponse, Verification};
use crate::limits::UnknownLimit;
use crate::slurm::test_only::{StartEstimate, TestOnlyVerdict};
use crate::solver::Plan;
use crate::util::prose::{join_list, join_truncated};

/// Everything but the command.
pub(super) fn render_plan(response: &PlanResponse, citation_style: &CitationStyle) -> Vec<Part> {
    let (job, plan) = (&response.job, response.plan());
    let mut parts = Vec::new();
    parts.extend(
        response
            .verification
            .as_ref()
            .map(|verification| render_verification(verification, &job.site.name)),
    );
    parts.extend(render_understood(&job.question, &job.request));
    parts.push(Part::field("Why", reason::describe_reason(response)));
    parts.extend(Part::fields(
        "Note",
        response
            .list_notes()
            .iter()
            .map(|note| notes::describe_note(note, plan)),
    ));
    parts.extend(Part::fields(
        "Defaults",
        defaults::describe_defaults(response),
    ));
    parts.extend(Part::fields(
        "Unverified",
        describe_unknown_limits(&plan.report.unknown_limits),
    ));
    parts.extend(Part::fields("Cost", describe_cost(plan)));
    let other_names: Vec<_> = response
        .solution
        .other_partitions
        .iter()
        .map(|partition| partition.label())
        .collect();
    parts.extend(
        (!other_names.is_empty())
            .then(|| Part::field("Also fits", join_truncated(&other_names, "and") + ".")),
    );
    if let Some((time, shorter_plan)) = &response.solution.shorter_plan {
        let [more_nodes, fewer_nodes] =
            [&**shorter_plan, plan].map(|plan| plan.eligible_node_count(job.site).unwrap_or(0));
        let name = shorter_plan.partition.label();
        let tip = format!(
            "At {time} or less it fits {name}, with {more_nodes} nodes in total instead of {fewer_nodes}."
        );
        parts.push(Part::field("Tip", tip));
    }
    parts.extend(documentation::render_job_sources(job, citation_style));
    parts
}

/// A plan that `sbatch --test-only` has rejected with `messages`.
pub(super) fn render_rejection_by_slurm(response: &PlanResponse, messages: &[String]) -> Vec<Part> {
    let explanation =
        "It fits the limits that sask knows, so the site has another rule, or the nodes are down.";
    [
        Part::field("Understood", describe_request(&response.job.request)),
        Part::field("Tried", response.options().join(" ")),
    ]
    .into_iter()
    .chain(Part::fields("Slurm says", messages))
    .chain([Part::field("Why", explanation)])
    .collect()
}

fn render_verification(verification: &Verification, site_name: &str) -> Part {
    let cause = match verification {
        Verification::Verdict(TestOnlyVerdict::Accepted(Some(StartEstimate {
            date,
            time,
            partition,
        }))) => {
            let partition = partition
                .as_ref()
                .map(|name| format!(" in {name}"))
                .unwrap_or_default();
            return Part::field(
                "Verified",
                format!("Slurm accepts it, and expects a start on {date} at {time}{partition}."),
            );
        }
        Verification::Verdict(_) => return Part::field("Verified", "Slurm accepts it."),
        Verification::SlurmNotConfigured => "Slurm is not set up on this machine".to_owned(),
        Verification::OtherCluster => format!("this machine is not known to belong to {site_name}"),
        Verification::SbatchFailed(message) => message.clone(),
    };
    Part::field(
        "Not verified",
        format!("Slurm gave no verdict, since {cause}."),
    )
}

fn describe_unknown_limits(limits: &[UnknownLimit]) -> Option<String> {
    let (unreadable, unpublished): (Vec<_>, Vec<_>) =
        limits.iter().partition(|limit| match limit {
            UnknownLimit::PartitionExists => false,
            UnknownLimit::Accounting | UnknownLimit::QosLimits(_) => true,
            _ => limit.is_about_access(),
        });
    let groups = [
        ("The site does not publish", unpublished),
        ("sask cannot see", unreadable),
    ];
    let sentences = groups
        .into_iter()
        .filter(|(_, limits)| !limits.is_empty())
        .map(|(subject, limits)| {
            format!(
                "{subject} {}.",
                join_list(limits.into_iter().map(describe_unknown_limit), "or")
            )
        });
    sentences.reduce(|first, second| format!("{first} {second}"))
}

fn describe_cost(plan: &Plan) -> Option<String> {
    plan.partition.billing.as_ref()?;
    let (hourly_cost, job_count) = (plan.hourly_cost()?, plan.job_count());
    let rate = format!(
        "{} billing units per hour{}",
        format_decimal(hourly_cost),
        if job_count > 1 { " for each job" } else { "" }
    );
    Some(match plan.job.time {
        Some(time) => {
            let total = hourly_cost * job_count as f64 * time.minutes() as f64 / 60.0;
            format!("{rate}, {} for the full time.", format_decimal(total))
        }
        None => rate + ".",
    })
}
