//! The JSON rows of partitions.

use std::collections::BTreeSet;

use sask_facts::{Memory, Walltime};
use serde_json::{Value, json};

use crate::assistant::{PartitionSummary, PartitionTable};
use crate::limits::EffectiveLimits;

pub(super) fn build_table_rows(tables: &[PartitionTable]) -> Value {
    let rows = tables.iter().flat_map(|table| {
        table.partitions.iter().map(|limits| {
            let mut row = build_partition(limits);
            row["site"] = table.site_id.into();
            row
        })
    });
    rows.collect()
}

/// The limits are those under the user's default account and QOS. `null` is no known limit.
pub(super) fn build_partition(limits: &EffectiveLimits) -> Value {
    let (partition, summary) = (limits.partition, PartitionSummary::new(limits));
    let gpu_models: BTreeSet<_> = limits
        .iter_node_groups()
        .flat_map(|group| &group.gpus)
        .map(|gpu| gpu.label())
        .collect();
    json!({
        "name": partition.name,
        "default": partition.default,
        "state": partition.state.as_str(),
        "accessible": limits.is_accessible(),
        "nodes": limits.site().count_nodes(partition),
        "max_minutes": summary.time.default_maximum().map(Walltime::minutes),
        "min_nodes": partition.min_nodes.unwrap_or(1).max(1),
        "max_nodes": summary.nodes.default_maximum(),
        "max_cpus_per_node": summary.cpus_per_node.default_maximum(),
        "max_memory_mib_per_node": summary.memory_per_node.default_maximum().map(Memory::mib),
        "max_gpus_per_node": summary.gpus_per_node.map_or(Some(0), |range| range.default_maximum()),
        "gpu_models": gpu_models,
    })
}
