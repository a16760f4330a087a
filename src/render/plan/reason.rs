//! Words for why a plan has its partition.

use sask_facts::Site;
use sask_facts::site::KnownBound;

use crate::assistant::{PlanReason, PlanResponse};
use crate::render::quantity::format_source_suffix;
use crate::solver::request::Request;
use crate::solver::{Plan, RankingCriterion};
use crate::util::prose::{join_list, pluralize};

pub(super) fn describe_reason(response: &PlanResponse) -> String {
    let (site, request, plan) = (response.job.site, &response.job.request, response.plan());
    let (name, capacity) = (plan.partition.label(), describe_capacity(site, plan));
    match response.find_reason() {
        PlanReason::Routed => {
            format!(
                "{} routes jobs itself, so the command has no -p. It lands in {name}: {capacity}.",
                site.name
            )
        }
        PlanReason::NoPublishedPartitions => {
            format!(
                "{} publishes no partitions, so the job goes to the default one. It has {capacity}.",
                site.name
            )
        }
        PlanReason::Named => format!("{name} fits: {capacity}."),
        PlanReason::Ranked(criterion) => format!(
            "{name} {}: {capacity}.",
            describe_criterion(criterion, request, plan)
        ),
        PlanReason::OnlyWithGpus => {
            let gpus = match plan.gpu {
                _ if request.gpu.is_unconstrained() => "GPUs".to_owned(),
                Some(gpu) if request.gpu.names_only(gpu) => format!("{} GPUs", gpu.label()),
                _ => "such GPUs".to_owned(),
            };
            format!("Only {name} has {gpus}: {capacity}.")
        }
        PlanReason::OnlyFit => format!("Only {name} fits: {capacity}."),
    }
}

fn describe_criterion(criterion: RankingCriterion, request: &Request, plan: &Plan) -> &'static str {
    match criterion {
        RankingCriterion::NoIdleNodes => "fits without idle nodes",
        RankingCriterion::Accessible => "fits and is open to you",
        RankingCriterion::NoIdleGpus => "fits and leaves the GPU nodes free",
        RankingCriterion::SmallerMemory => "fits and leaves the large-memory nodes free",
        RankingCriterion::FewerJobs => "runs it in the fewest jobs",
        RankingCriterion::Sharing if request.exclusive || request.packed => "allocates whole nodes",
        RankingCriterion::Sharing => "fits without leaving most of a node idle",
        RankingCriterion::KnownGpu => "is known to have the requested GPU",
        RankingCriterion::KnownNodeSize => "is known to have large enough nodes",
        RankingCriterion::SingleNode => "holds the job on one node",
        RankingCriterion::DefaultVendor => "fits, and its GPUs run CUDA",
        RankingCriterion::NoPreemption => "fits and does not preempt jobs",
        RankingCriterion::Cost => "costs least",
        RankingCriterion::DefaultAccess => "fits with your default account and QOS",
        RankingCriterion::Capacity if plan.gpus().any(|gpu| gpu.count.exact().is_some()) => {
            "has the most matching GPUs"
        }
        RankingCriterion::Capacity => "has the most matching nodes",
        RankingCriterion::OlderGpu => "fits and leaves the newer GPUs free",
        RankingCriterion::DefaultPartition => "fits and is the default",
        RankingCriterion::Order => "fits",
    }
}

/// What the partition has for this job: `45 nodes in total with 1 GPU each, for up to 72 h`.
fn describe_capacity(site: &Site, plan: &Plan) -> String {
    let matching_count = plan
        .allocation()
        .and_then(|allocation| allocation.eligible_node_count);
    let nodes = plan
        .eligible_node_count(site)
        .map(|count| pluralize(count, "node") + if count > 1 { " in total" } else { "" });
    let hardware = match (nodes, describe_node(plan), matching_count) {
        (Some(nodes), Some(node), Some(1)) => Some(format!("{nodes} with {node}")),
        (Some(nodes), Some(node), Some(_)) => Some(format!("{nodes} with {node} each")),
        (None, Some(node), _) => Some(format!("{node} per node")),
        (nodes, ..) => nodes,
    };
    let node_range = plan
        .partition
        .min_nodes
        .filter(|minimum| *minimum > 1)
        .map(|minimum| match plan.partition.max_nodes {
            Some(maximum) => format!("{minimum} to {maximum} nodes per job"),
            None => format!("{minimum} or more nodes per job"),
        });
    let time = plan
        .report
        .time_limit
        .map(|(limit, source)| format!("for up to {limit}{}", format_source_suffix(source)));
    let phrases: Vec<_> = [hardware, node_range, time].into_iter().flatten().collect();
    if phrases.is_empty() {
        "no published limit rules it out".to_owned()
    } else {
        phrases.join(", ")
    }
}

/// What every matching node has: its GPUs or else its CPUs, and its memory if the job gives any.
fn describe_node(plan: &Plan) -> Option<String> {
    let groups = plan
        .allocation()
        .map_or(&[][..], |allocation| &allocation.groups);
    let gpus = find_common_value(
        plan.gpus()
            .map(|gpu| Some((gpu.count.exact()?, gpu.label()))),
    );
    let gpus = gpus.map(|(count, model)| {
        if model == "GPU" {
            pluralize(count, model)
        } else {
            format!("{count} × {model}")
        }
    });
    let cpus = find_common_value(groups.iter().map(|group| group.cpus.exact()))
        .map(|count| pluralize(count, "CPU"));
    let memory = groups.iter().map(|group| match group.memory {
        KnownBound::Exactly(size) => Some(
            plan.partition
                .max_memory_per_node
                .map_or(size, |limit| limit.min(size)),
        ),
        _ => group.installed_memory,
    });
    let memory = find_common_value(memory)
        .filter(|_| plan.job.memory.is_some())
        .map(|size| size.to_string());
    Some(join_list(
        [gpus.or(cpus), memory].into_iter().flatten(),
        "and",
    ))
    .filter(|text| !text.is_empty())
}

fn find_common_value<T: PartialEq>(mut values: impl Iterator<Item = Option<T>>) -> Option<T> {
    let first = values.next()?;
    if values.all(|value| value == first) {
        first
    } else {
        None
    }
}
