//! What a job is billed, by Slurm's `TRESBillingWeights`.

use sask_facts::Job;
use sask_facts::site::Partition;

use super::Allocation;

/// Billing units for each hour. A partition with no weights bills its CPUs.
pub fn compute_hourly_cost(partition: &Partition, job: &Job, allocation: &Allocation) -> f64 {
    let Some(weights) = &partition.billing else {
        return allocation.cpus as f64;
    };
    let requested_type = job.gpu_requests().find_map(|gres| gres.gres_type.as_ref());
    let available_types = allocation
        .groups
        .iter()
        .flat_map(|group| &group.gpus)
        .filter_map(|gpu| gpu.gres_type.as_ref());
    let get_type_weight = |kind: &String| weights.gpu_types.get(kind).copied().unwrap_or(0.0);
    let type_weight = requested_type
        .map(get_type_weight)
        .or_else(|| available_types.map(get_type_weight).min_by(f64::total_cmp))
        .unwrap_or(0.0);
    let total_gib = allocation.memory_per_node.map_or(0.0, |per_node| {
        per_node.saturating_mul(allocation.nodes).mib() as f64 / 1024.0
    });
    let costs = [
        weights.cpu * allocation.cpus as f64,
        weights.memory_gb * total_gib,
        weights.node * allocation.nodes as f64,
        weights.gpu * allocation.gpus as f64,
        type_weight * allocation.gpus as f64,
    ];
    let competing_cost_count = match (weights.largest_only, weights.gpus_on_top) {
        (false, _) => 0,
        (true, true) => 3,
        (true, false) => costs.len(),
    };
    costs[..competing_cost_count]
        .iter()
        .copied()
        .fold(0.0, f64::max)
        + costs[competing_cost_count..].iter().sum::<f64>()
}
