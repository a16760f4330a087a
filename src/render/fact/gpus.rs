//! Which GPUs there are, and their memory.

use std::cmp::Reverse;

use sask_facts::site::{Gpu, KnownBound, NodeGroup, Resource};

use super::hardware::{
    count_nodes, join_offering_partitions, name_single_node, render_unconfirmed_key,
};
use super::{FactText, format_location, join_names, render_truncated_table};
use crate::assistant::FactScope;
use crate::render::Part;
use crate::render::quantity::{UNKNOWN_CELL, UNPUBLISHED, format_limit_range};
use crate::slurm::hardware::GpuModel;
use crate::util::prose::{join_list, pluralize};

/// The node groups that have the same number of the same GPU.
struct GpuConfiguration<'a> {
    gpu: &'a Gpu,
    groups: Vec<&'a NodeGroup>,
}

pub(super) fn describe_gpus(scope: &FactScope) -> FactText {
    let text = match &list_configurations(scope)[..] {
        [] => {
            return FactText::new(format!(
                "There are no GPUs {}.",
                format_location(scope, "any")
            ));
        }
        [configuration] => describe_configuration(scope, configuration),
        configurations => compare_configurations(scope, configurations),
    };
    text.with_details(Part::fields("Limit", list_node_limits(scope)))
        .with_details(render_unconfirmed_key(scope))
}

/// Newest first.
fn list_configurations<'a>(scope: &FactScope<'a>) -> Vec<GpuConfiguration<'a>> {
    let gpus = scope
        .node_groups
        .iter()
        .flat_map(|group| group.gpus.iter().map(move |gpu| (gpu, *group)));
    let mut gpus: Vec<_> = gpus
        .filter(|(gpu, _)| !scope.filter.partitions.is_empty() || scope.accepts_gpu(gpu))
        .collect();
    gpus.sort_by_cached_key(|(gpu, _)| {
        (
            Reverse(GpuModel::identify_gpu(gpu).map(GpuModel::get_table_index)),
            describe_model(gpu),
            gpu.gres_type.clone(),
            gpu.count.lower_bound(),
        )
    });
    let identical = gpus.chunk_by(|(a, _), (b, _)| {
        (&a.model, &a.gres_type, a.memory, a.count) == (&b.model, &b.gres_type, b.memory, b.count)
    });
    identical
        .map(|gpus| GpuConfiguration {
            gpu: gpus[0].0,
            groups: gpus.iter().map(|(_, group)| *group).collect(),
        })
        .collect()
}

fn describe_configuration(
    scope: &FactScope,
    GpuConfiguration { gpu, groups }: &GpuConfiguration,
) -> FactText {
    let (node, model) = (name_single_node(scope, groups), describe_model(gpu));
    let summary = match gpu.count {
        KnownBound::Exactly(count) => format!("{node} has {}: {model}.", pluralize(count, "GPU")),
        KnownBound::AtLeast(count) => format!(
            "{node} has at least {} (the number is {UNPUBLISHED}): {model}.",
            pluralize(count, "GPU")
        ),
        KnownBound::Unknown | KnownBound::Under(_) => {
            format!("{node} has GPUs (the number is {UNPUBLISHED}): {model}.")
        }
    };
    let node_count = count_nodes(groups);
    let total = node_count
        .zip(gpu.count.exact())
        .filter(|(nodes, _)| *nodes > 1);
    let fields = [
        (
            "Partitions",
            Some(join_offering_partitions(scope, groups)).filter(|names| !names.is_empty()),
        ),
        ("Nodes", node_count.map(|count| count.to_string())),
        (
            "Total",
            total.map(|(nodes, per_node)| pluralize(nodes * u64::from(per_node), "GPU")),
        ),
        (
            "GRES type",
            gpu.gres_type
                .as_ref()
                .map(|gres_type| join_list([gres_type].into_iter().chain(&gpu.aliases), "or")),
        ),
    ];
    FactText::new(summary).with_details(
        fields
            .into_iter()
            .filter_map(|(label, text)| Some(Part::field(label, text?))),
    )
}

fn compare_configurations(scope: &FactScope, configurations: &[GpuConfiguration]) -> FactText {
    let has_node_counts = configurations
        .iter()
        .any(|configuration| count_nodes(&configuration.groups).is_some());
    let rows = configurations
        .iter()
        .map(|GpuConfiguration { gpu, groups }| {
            let per_node = match gpu.count {
                KnownBound::Exactly(count) => count.to_string(),
                KnownBound::AtLeast(count) => format!("{UNPUBLISHED} (at least {count})"),
                KnownBound::Unknown | KnownBound::Under(_) => UNPUBLISHED.to_owned(),
            };
            let unknown_count = if has_node_counts { UNKNOWN_CELL } else { "" };
            vec![
                describe_model(gpu),
                gpu.gres_type.clone().unwrap_or_default(),
                per_node,
                count_nodes(groups).map_or(unknown_count.to_owned(), |count| count.to_string()),
                join_offering_partitions(scope, groups),
            ]
        });
    let mut models: Vec<_> = configurations
        .iter()
        .map(|configuration| configuration.gpu.label())
        .collect();
    models.dedup();
    FactText::new(format!("The GPUs are {}.", join_list(models, "and"))).with_details(
        render_truncated_table(&["GPU", "Type", "Per node", "Nodes", "Partitions"], rows),
    )
}

/// The limits that keep a job from all of a node's GPUs, each with its partitions.
fn list_node_limits(scope: &FactScope) -> Vec<String> {
    let with_quotas = scope
        .partitions
        .iter()
        .filter(|limits| limits.is_accessible() && limits.has_quota(&Resource::Gpus(None)));
    let mut limits: Vec<_> = with_quotas
        .filter_map(|limits| {
            let range = limits.gpus_per_node(&scope.filter.gpu);
            range.configured()?;
            Some((
                format_limit_range(&range, |count| pluralize(count, "GPU") + " per node")?,
                limits.partition,
            ))
        })
        .collect();
    limits.sort_by(|(a, _), (b, _)| a.cmp(b));
    let identical = limits
        .chunk_by(|(a, _), (b, _)| a == b)
        .take(super::MAX_TABLE_ROWS);
    identical
        .map(|limits| {
            format!(
                "{} on {}.",
                limits[0].0,
                join_names(limits.iter().map(|(_, partition)| *partition))
            )
        })
        .collect()
}

/// `NVIDIA H100`, with its memory if the site or the model fixes that.
fn describe_model(gpu: &Gpu) -> String {
    let model = GpuModel::identify_gpu(gpu);
    let only_size = model
        .map(GpuModel::list_memory_sizes)
        .and_then(|mut sizes| sizes.next().filter(|_| sizes.next().is_none()));
    let memory = gpu
        .memory
        .or(only_size)
        .map(|size| format!(", {size}"))
        .unwrap_or_default();
    match (model, gpu.model.as_ref().or(gpu.gres_type.as_ref())) {
        (Some(model), _) => format!(
            "{} {}{memory}",
            model.vendor,
            gpu.model.as_deref().unwrap_or(model.name)
        ),
        (None, Some(name)) => format!("{name}{memory}"),
        (None, None) => format!("model {UNPUBLISHED}{memory}"),
    }
}

pub(super) fn describe_gpu_memory(scope: &FactScope) -> FactText {
    let gpus = scope
        .node_groups
        .iter()
        .flat_map(|group| &group.gpus)
        .filter(|gpu| scope.accepts_gpu(gpu));
    let mut rows: Vec<_> = gpus
        .map(|gpu| {
            let model_sizes: Vec<_> = GpuModel::identify_gpu(gpu)
                .into_iter()
                .flat_map(GpuModel::list_memory_sizes)
                .collect();
            let size = match (gpu.memory, &model_sizes[..]) {
                (Some(size), _) | (None, &[size]) => size.to_string(),
                (None, []) => UNPUBLISHED.to_owned(),
                (None, _) => format!(
                    "{UNPUBLISHED}; the model is sold with {}",
                    join_list(&model_sizes, "or")
                ),
            };
            (
                Reverse(gpu.memory.or(model_sizes.first().copied())),
                gpu.label(),
                size,
            )
        })
        .collect();
    rows.sort();
    rows.dedup();
    let Some((_, largest_model, largest_size)) = rows.first() else {
        return describe_gpus(scope);
    };
    let text = FactText::new(format!(
        "The memory of each {largest_model} is {largest_size}."
    ));
    if rows.len() == 1 {
        return text;
    }
    text.with_details(render_truncated_table(
        &["GPU", "GPU memory"],
        rows.into_iter()
            .map(|(_, model, size)| vec![model.to_owned(), size]),
    ))
}
