//! Words for a job that cannot run: what rules out each partition, and what would fit.

use sask_facts::Site;
use sask_facts::site::{Partition, State};

use super::quantity::capitalize;
use super::request::{describe_memory, render_understood};
use super::violation::{ViolationContext, describe_unknown_limit};
use super::{CitationStyle, Part, documentation};
use crate::assistant::InfeasibleResponse;
use crate::limits::Violation;
use crate::slurm::hardware::GpuAttribute;
use crate::solver::request::Request;
use crate::solver::{
    Alternative, Batching, Infeasibility, LayoutError, Rejection, Relaxation, ResourceDimension,
};
use crate::util::prose::{join_list, join_truncated, pluralize};

/// Partitions that fail for one cause share a line, and this many lines are shown.
const MAX_CAUSES: usize = 10;

/// What rules out a partition, reduced to what is shown of it.
#[derive(PartialEq)]
enum RejectionCause<'r, 'a> {
    Layout(LayoutError),
    Violations(&'r [Violation<'a>]),
    /// In a long list, partitions of other groups share one line whichever groups those are.
    OtherGroups,
}

pub(super) fn format_headline(response: &InfeasibleResponse) -> String {
    let (site, request, infeasibility) = (
        response.job.site,
        &response.job.request,
        &response.infeasibility,
    );
    if let Some(violation) = &infeasibility.unknown_partition {
        return ViolationContext::new(&site.name, &[], request.units).describe(violation) + ".";
    }
    if !infeasibility.lacks_gpus() {
        return format!("This job cannot run on {} as requested.", site.name);
    }
    let subject = if request.partitions.is_empty() {
        site.name.clone()
    } else {
        join_list(&request.partitions, "or")
    };
    format!(
        "{subject} {}.",
        describe_missing_gpus(site, request, &infeasibility.rejections)
    )
}

/// Everything but the headline.
pub(super) fn render_infeasible(
    response: &InfeasibleResponse,
    citation_style: &CitationStyle,
) -> Vec<Part> {
    let (job, infeasibility) = (&response.job, &response.infeasibility);
    let (site, request) = (job.site, &job.request);
    let mut parts: Vec<_> = render_understood(&job.question, request).collect();
    if !infeasibility.lacks_gpus() && infeasibility.unknown_partition.is_none() {
        parts.extend(Part::fields(
            "Ruled out",
            list_causes(site, request, infeasibility),
        ));
    }
    if let Some(rejection) = &infeasibility.inaccessible_partition {
        let cause = describe_cause(
            site,
            request,
            &[rejection.partition],
            &RejectionCause::Violations(&rejection.violations),
        );
        let text = format!(
            "It would fit {} with permissions that you lack: {cause}.",
            rejection.partition.label()
        );
        parts.push(Part::field("Access", text));
    }
    for (index, alternative) in infeasibility.alternatives.iter().enumerate() {
        let label = if index == 0 { "Instead" } else { "" };
        let description = describe_alternative(alternative);
        // The first job of a chain has the same command as the job that is only shortened.
        if alternative.changes.contains(&Relaxation::Chain) {
            parts.push(Part::field(
                label,
                description + ". Add \"as a chain\" and --script for its script.",
            ));
        } else if matches!(
            alternative.plan.batching,
            Batching::Packed { .. } | Batching::Folded { .. }
        ) {
            parts.push(Part::field(
                label,
                description + ". Each job does several runs, so ask for that with --script.",
            ));
        } else {
            parts.push(Part::field(label, description + ":"));
            parts.push(Part::FieldCommand(
                alternative.plan.format_command(site, &alternative.request),
            ));
        }
    }
    parts.extend(Part::fields("Long jobs", response.find_long_job_advice()));
    parts.extend(documentation::render_job_sources(job, citation_style));
    parts
}

/// The one cause that says most, as a clause.
pub(super) fn summarize_infeasibility(
    site: &Site,
    request: &Request,
    infeasibility: &Infeasibility,
) -> String {
    match (
        &infeasibility.unknown_partition,
        infeasibility.rejections.first(),
    ) {
        (Some(violation), _) => {
            ViolationContext::new(&site.name, &[], request.units).describe(violation)
        }
        (None, Some(nearest)) if !infeasibility.lacks_gpus() => describe_cause(
            site,
            request,
            &[nearest.partition],
            &find_cause(nearest, false),
        ),
        _ => describe_missing_gpus(site, request, &infeasibility.rejections),
    }
}

/// `has no H100, only V100 and A40`.
fn describe_missing_gpus(site: &Site, request: &Request, rejections: &[Rejection]) -> String {
    let partitions = rejections.iter().map(|rejection| rejection.partition);
    let groups = partitions
        .filter(|partition| matches!(partition.state, State::Up | State::Down))
        .flat_map(|partition| site.iter_node_groups(partition));
    let names_type = matches!(request.gpu.any_of[..], [GpuAttribute::Type(_)]);
    let mut models = Vec::new();
    for gpu in groups.flat_map(|(group, _)| &group.gpus) {
        let name = gpu
            .gres_type
            .as_deref()
            .filter(|_| names_type)
            .unwrap_or(gpu.label());
        if !models.contains(&name) {
            models.push(name);
        }
    }
    if models.is_empty() {
        "has no GPUs".to_owned()
    } else {
        format!(
            "has no {}, only {}",
            request.gpu,
            join_truncated(&models, "and")
        )
    }
}

/// A violation that bars every such job from the partition hides the others.
fn find_cause<'r, 'a>(rejection: &'r Rejection<'a>, is_long_list: bool) -> RejectionCause<'r, 'a> {
    let barring = rejection.violations.iter().find(|violation| {
        matches!(
            violation,
            Violation::NeedsGpu | Violation::PartitionClosed | Violation::GroupDenied { .. }
        )
    });
    match (rejection.layout_error, barring) {
        (Some(error), _) => RejectionCause::Layout(error),
        (_, Some(Violation::GroupDenied { .. })) if is_long_list => RejectionCause::OtherGroups,
        (_, Some(violation)) => RejectionCause::Violations(std::slice::from_ref(violation)),
        (None, None) => RejectionCause::Violations(&rejection.violations),
    }
}

fn describe_cause(
    site: &Site,
    request: &Request,
    partitions: &[&Partition],
    cause: &RejectionCause,
) -> String {
    let context = ViolationContext::new(&site.name, partitions, request.units);
    let location = context.location();
    match cause {
        RejectionCause::Violations(violations) => context.describe_all(violations),
        RejectionCause::OtherGroups => format!("only members of other groups may use {location}"),
        RejectionCause::Layout(error) => describe_layout_error(*error, request, location),
    }
}

pub(super) fn describe_layout_error(
    error: LayoutError,
    request: &Request,
    location: &str,
) -> String {
    match error {
        LayoutError::NoGpus => format!("there are no GPUs in {location}"),
        LayoutError::NoMatchingGpus => format!("there is no {} in {location}", request.gpu),
        LayoutError::NoMatchingNodes => format!("the requested nodes are not in {location}"),
        LayoutError::Islands { max_nodes } => {
            format!(
                "{} can hold at most {max_nodes} nodes of {location}",
                pluralize(request.islands.unwrap_or(1), "island")
            )
        }
        LayoutError::FewerTasksThanNodes => {
            format!("in {location} the job needs more nodes than it has tasks")
        }
        LayoutError::FewerGpusThanNodes => {
            format!(
                "in {location} the job has more nodes than GPUs, and Slurm gives each node at least one"
            )
        }
    }
}

fn list_causes(site: &Site, request: &Request, infeasibility: &Infeasibility) -> Vec<String> {
    let mut causes: Vec<(RejectionCause, Vec<&Partition>)> = Vec::new();
    let mut omitted_count = 0u64;
    for rejection in infeasibility.list_visible_rejections() {
        let cause = find_cause(rejection, infeasibility.rejections.len() > MAX_CAUSES);
        match causes.iter().position(|(listed, _)| *listed == cause) {
            Some(index) => causes[index].1.push(rejection.partition),
            None if causes.len() < MAX_CAUSES => causes.push((cause, vec![rejection.partition])),
            None => omitted_count += 1,
        }
    }
    let sentences = causes.iter().map(|(cause, partitions)| {
        capitalize(describe_cause(site, request, partitions, cause)) + "."
    });
    let rest = (omitted_count > 0).then(|| {
        format!(
            "{} further from fitting.",
            pluralize(omitted_count, "more partition")
        )
    });
    sentences.chain(rest).collect()
}

/// `For 48 h, on gpu8`.
pub(super) fn describe_alternative(alternative: &Alternative) -> String {
    let Alternative { changes, plan, .. } = alternative;
    let mut text = capitalize(join_list(
        changes
            .iter()
            .map(|change| describe_relaxation(*change, alternative)),
        "and",
    ));
    if !changes.contains(&Relaxation::OtherPartition) && !plan.partition.name.is_empty() {
        text += &format!(", in partition {}", plan.partition.name);
    }
    if !plan.report.unknown_limits.is_empty() {
        text += &format!(
            " (unverified: {})",
            join_list(
                plan.report
                    .unknown_limits
                    .iter()
                    .map(describe_unknown_limit),
                "and"
            )
        );
    }
    text
}

fn describe_relaxation(
    change: Relaxation,
    Alternative { request, plan, .. }: &Alternative,
) -> String {
    let accounting = &plan.report.accounting;
    match (change, plan.batching) {
        (Relaxation::Time(time), _) => format!("for {time}"),
        (Relaxation::Chain, Batching::Chain { chain_length }) => {
            format!("as a chain of {chain_length} jobs, if the program can checkpoint")
        }
        (Relaxation::Chain, _) => "as a chain of jobs".to_owned(),
        (Relaxation::Reduce(dimension, amount), _) => {
            format!("with {}", format_dimension(dimension, amount, request))
        }
        (Relaxation::FreeNodeCount, _) => {
            format!("spread over {}", pluralize(plan.node_count(), "node"))
        }
        (Relaxation::OtherGpus, _) => {
            let mut models: Vec<_> = plan.gpus().map(|gpu| gpu.label()).collect();
            models.dedup();
            format!("on {}", join_truncated(&models, "or"))
        }
        (Relaxation::NoGpus, _) => "without GPUs".to_owned(),
        (Relaxation::OtherNodes, _) => "on other nodes".to_owned(),
        (Relaxation::OtherPartition, _) => {
            format!("in another partition, {}", plan.partition.label())
        }
        (Relaxation::OtherAccount, _) => match accounting.association {
            Some(association) => format!("charged to another account, {}", association.account),
            None => "charged to your default account".to_owned(),
        },
        (Relaxation::OtherQos, _) => match &plan.job.qos {
            Some(name) => format!("with another QOS, {name}"),
            None => "with your default QOS".to_owned(),
        },
        (Relaxation::NoIslands, _) => "across islands".to_owned(),
    }
}

fn format_dimension(dimension: ResourceDimension, amount: u64, request: &Request) -> String {
    let (noun, scope) = match dimension {
        ResourceDimension::Nodes => ("node", ""),
        ResourceDimension::Gpus => ("GPU", ""),
        ResourceDimension::GpusPerNode => ("GPU", " per node"),
        ResourceDimension::Tasks => ("task", ""),
        ResourceDimension::TasksPerNode => ("task", " per node"),
        ResourceDimension::Threads => ("CPU", " per task"),
        ResourceDimension::Cores => ("core", ""),
        ResourceDimension::CoresPerNode => ("core", " per node"),
        ResourceDimension::CpusPerGpu => ("CPU", " per GPU"),
        ResourceDimension::Runs => ("run", " in total"),
        ResourceDimension::Memory => {
            return request
                .memory
                .map(|memory| describe_memory(memory, request))
                .unwrap_or_default();
        }
    };
    pluralize(amount, noun) + scope
}
