//! Turns hardware requirements into options: a GRES type, a constraint, or excluded hosts.

use sask_facts::site::{Gpu, GpuTypes, NodeGroup, Partition, Routing};
use sask_facts::{Constraint, Site};

use super::LayoutError;
use crate::limits::UnknownLimit;
use crate::slurm::hardware::GpuRequirement;
use crate::solver::request::Request;

/// One way to select suitable nodes of a partition.
#[derive(Clone, Debug, Default)]
pub(super) struct NodeFilter<'a> {
    pub groups: Vec<&'a NodeGroup>,
    pub gpu: Option<&'a Gpu>,
    pub gres_type: Option<&'a str>,
    pub constraint: Option<Constraint>,
    pub exclude: Option<String>,
    pub unknown_limit: Option<UnknownLimit<'a>>,
}

pub(super) fn list_node_filters<'a>(
    site: &'a Site,
    partition: &'a Partition,
    request: &Request,
) -> Result<Vec<NodeFilter<'a>>, LayoutError> {
    let is_routed = site.rules.routing == Routing::Automatic && request.partitions.is_empty();
    let members: Vec<_> = site
        .iter_node_groups(partition)
        .map(|(group, _)| group)
        .collect();
    let is_suitable = |group: &NodeGroup| {
        (request.node_groups.is_empty() || request.node_groups.contains(&group.name))
            && !request
                .excluded_features
                .iter()
                .any(|feature| group.has_feature(feature))
    };
    let mut suitable = members
        .iter()
        .copied()
        .filter(|group| is_suitable(group))
        .peekable();
    if suitable.peek().is_none() && !members.is_empty() {
        return Err(LayoutError::NoMatchingNodes);
    }
    // A site that routes jobs itself may send this one to any of its nodes.
    let reachable: Vec<_> = if is_routed {
        site.nodes
            .iter()
            .filter(|g| g.gpus.is_empty() != request.requests_gpus())
            .collect()
    } else {
        members.clone()
    };
    let complete_filter = |filter| exclude_other_nodes(site, request, filter, &reachable);
    if !request.requests_gpus() || members.is_empty() {
        return complete_filter(NodeFilter {
            groups: suitable.collect(),
            ..NodeFilter::default()
        })
        .map(|one| vec![one])
        .ok_or(LayoutError::NoMatchingNodes);
    }

    let all: Vec<_> = suitable
        .flat_map(|group| {
            group
                .gpus
                .iter()
                .map(move |gpu| (group, gpu, request.gpu.accepts_gpu(gpu)))
        })
        .collect();
    if all.is_empty() {
        return Err(LayoutError::NoGpus);
    }
    let best_match = all
        .iter()
        .map(|(.., accepted)| *accepted)
        .filter(|accepted| *accepted != Some(false))
        .max();
    let best_match = best_match.ok_or(LayoutError::NoMatchingGpus)?;
    let matching: Vec<_> = all
        .iter()
        .filter(|(.., accepted)| *accepted == best_match)
        .map(|&(group, gpu, _)| (group, gpu))
        .collect();
    let unknown_limit = best_match.is_none().then(|| {
        let by_model = GpuRequirement {
            min_memory: None,
            ..request.gpu.clone()
        };
        if matching
            .iter()
            .any(|(_, gpu)| by_model.accepts_gpu(gpu).is_some())
        {
            UnknownLimit::GpuMemory
        } else {
            UnknownLimit::GpuModel
        }
    });

    let mut gres_types = Vec::new();
    let needs_type = site.rules.gpu_types == GpuTypes::Always || !request.gpu.is_unconstrained();
    for (_, gpu) in matching.iter().filter(|_| needs_type) {
        if !gres_types.contains(&gpu.gres_type.as_deref()) {
            gres_types.push(gpu.gres_type.as_deref());
        }
    }
    // An untyped request can use every GPU of a node, which is right if all of them match.
    if site.rules.gpu_types != GpuTypes::Always
        && matching.len() == all.len()
        && gres_types.len() != 1
        && !gres_types.contains(&None)
    {
        gres_types.insert(0, None);
    }
    let build_filter = |kind: Option<&'a str>| {
        let chosen = matching
            .iter()
            .filter(|(_, gpu)| kind.is_none() || gpu.gres_type.as_deref() == kind);
        let mut groups: Vec<_> = chosen.clone().map(|(group, _)| *group).collect();
        groups.dedup_by_key(|group| &group.name);
        let mut gpus = chosen.map(|(_, gpu)| *gpu);
        let gpu = gpus
            .next()
            .filter(|first| gpus.all(|other| other.label() == first.label()));
        complete_filter(NodeFilter {
            groups,
            gpu,
            gres_type: kind,
            unknown_limit: unknown_limit.clone(),
            ..NodeFilter::default()
        })
    };
    Some(
        gres_types
            .into_iter()
            .filter_map(build_filter)
            .collect::<Vec<_>>(),
    )
    .filter(|found| !found.is_empty())
    .ok_or(LayoutError::NoMatchingGpus)
}

/// Adds a constraint or an exclusion for the `reachable` nodes that do not match. `None` if no
/// option can exclude them.
fn exclude_other_nodes<'a>(
    site: &Site,
    request: &Request,
    mut filter: NodeFilter<'a>,
    reachable: &[&NodeGroup],
) -> Option<NodeFilter<'a>> {
    filter.constraint = request.constraint.clone();
    let matches_constraint = |group: &NodeGroup| {
        request
            .constraint
            .as_ref()
            .is_none_or(|c| c.matches_features(|name| group.has_feature(name)))
    };
    let has_gpu = |group: &NodeGroup| {
        group.gpus.iter().any(|gpu| {
            filter
                .gres_type
                .is_none_or(|kind| gpu.matches_gres_type(kind))
        })
    };
    let chosen = |group: &NodeGroup| {
        filter
            .groups
            .iter()
            .any(|member| std::ptr::eq(*member, group))
    };
    let has_no_node_restriction =
        request.node_groups.is_empty() && request.excluded_features.is_empty();
    if has_no_node_restriction && request.gpu.is_unconstrained() {
        return Some(filter);
    }
    let others: Vec<_> = reachable
        .iter()
        .filter(|g| !chosen(g) && matches_constraint(g) && (!request.requests_gpus() || has_gpu(g)))
        .collect();
    if others.is_empty() {
        return Some(filter);
    }
    let find_distinguishing_feature = |group: &&'a NodeGroup| {
        let preferred = group
            .gpus
            .iter()
            .filter_map(|gpu| gpu.feature.as_ref())
            .chain(&group.selected_by);
        let usable = |feature: &&String| {
            feature.parse::<Constraint>().is_ok()
                && !others.iter().any(|other| other.has_feature(feature))
        };
        preferred
            .chain(&group.features)
            .find(usable)
            .map(String::as_str)
    };
    if let Some(mut features) = filter
        .groups
        .iter()
        .map(find_distinguishing_feature)
        .collect::<Option<Vec<_>>>()
    {
        features.sort_unstable();
        features.dedup();
        filter.constraint = combine_constraints(filter.constraint, Constraint::any_of(features));
        return Some(filter);
    }
    // Nodes that have a partition of their own are meant to be reached through it.
    let has_only_requested_groups = |partition: &Partition| {
        site.iter_node_groups(partition)
            .all(|(group, _)| request.node_groups.contains(&group.name))
    };
    if !request.node_groups.is_empty() && site.partitions.iter().any(has_only_requested_groups) {
        return None;
    }
    filter.exclude = Some(
        others
            .iter()
            .map(|group| group.hosts.as_deref())
            .collect::<Option<Vec<_>>>()?
            .join(","),
    );
    Some(filter)
}

/// The conjunction of both constraints, without a duplicate.
pub(super) fn combine_constraints(
    first: Option<Constraint>,
    second: Option<Constraint>,
) -> Option<Constraint> {
    match (first, second) {
        (Some(first), Some(second)) if first != second => Some(first.and(&second)),
        (first, second) => first.or(second),
    }
}
