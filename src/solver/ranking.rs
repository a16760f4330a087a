//! Ranks the plans for one request. `docs/solver.md` lists the criteria in order.

use std::cmp::Reverse;

use sask_facts::site::Sharing;
use sask_facts::{Memory, Site};

use super::{Adjustment, Batching, Plan};
use crate::limits::{UnknownLimit, compute_hourly_cost};
use crate::slurm::hardware::{GpuAttribute, GpuModel};
use crate::solver::request::Request;

/// A smaller key is better, and an earlier field outweighs all later ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PlanSortKey {
    /// The job holds nodes that it has no tasks for.
    is_padded: bool,
    is_access_unknown: bool,
    is_hidden: bool,
    /// A job with no GPU on GPU nodes.
    leaves_gpus_idle: bool,
    /// The base-2 logarithm of the smallest eligible node's memory over that of a typical node.
    memory_class: u32,
    /// The number of jobs that run in sequence.
    chain_length: u32,
    /// Whole nodes for a job that needs half of one, or shared nodes for an exclusive job.
    has_sharing_mismatch: bool,
    is_gpu_unknown: bool,
    /// A variant of the model that was named.
    is_model_variant: bool,
    is_node_size_unknown: bool,
    /// The solver, and not the user, put the job on several nodes.
    is_spread_by_solver: bool,
    /// The user named no vendor, and most GPU programs are written for CUDA.
    is_other_vendor: bool,
    is_preemptible: bool,
    cost: u64,
    needs_other_access: bool,
    /// In GPUs for a GPU job, else in nodes.
    eligible_capacity: Reverse<u64>,
    model_generation: usize,
    is_not_default: bool,
    partition_index: usize,
}

/// What ranks one plan before another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RankingCriterion {
    NoIdleNodes,
    Accessible,
    NoIdleGpus,
    SmallerMemory,
    FewerJobs,
    Sharing,
    KnownGpu,
    KnownNodeSize,
    SingleNode,
    DefaultVendor,
    NoPreemption,
    Cost,
    DefaultAccess,
    Capacity,
    OlderGpu,
    DefaultPartition,
    Order,
}

impl PlanSortKey {
    /// The first criterion in which the two keys differ.
    pub(super) fn find_deciding_criterion(&self, next: &Self) -> RankingCriterion {
        use RankingCriterion::*;
        let (a, b) = (self, next);
        let criteria = [
            (NoIdleNodes, a.is_padded != b.is_padded),
            (Accessible, a.is_access_unknown != b.is_access_unknown),
            (Accessible, a.is_hidden != b.is_hidden),
            (NoIdleGpus, a.leaves_gpus_idle != b.leaves_gpus_idle),
            (SmallerMemory, a.memory_class != b.memory_class),
            (FewerJobs, a.chain_length != b.chain_length),
            (Sharing, a.has_sharing_mismatch != b.has_sharing_mismatch),
            (KnownGpu, a.is_gpu_unknown != b.is_gpu_unknown),
            (KnownGpu, a.is_model_variant != b.is_model_variant),
            (
                KnownNodeSize,
                a.is_node_size_unknown != b.is_node_size_unknown,
            ),
            (SingleNode, a.is_spread_by_solver != b.is_spread_by_solver),
            (DefaultVendor, a.is_other_vendor != b.is_other_vendor),
            (NoPreemption, a.is_preemptible != b.is_preemptible),
            (Cost, a.cost != b.cost),
            (DefaultAccess, a.needs_other_access != b.needs_other_access),
            (Capacity, a.eligible_capacity != b.eligible_capacity),
            (OlderGpu, a.model_generation != b.model_generation),
            (DefaultPartition, a.is_not_default != b.is_not_default),
        ];
        criteria
            .into_iter()
            .find(|(_, differs)| *differs)
            .map_or(Order, |(criterion, _)| criterion)
    }

    /// A site that routes jobs itself selects the first partition that fits.
    pub(super) fn for_routed_site(plan: &Plan, partition_index: usize) -> Self {
        Self {
            chain_length: plan.chain_length(),
            partition_index,
            ..Self::default()
        }
    }
    /// Whether the plan is as accessible as `best`, and on hardware that is no scarcer.
    pub(super) fn is_peer_of(&self, best: &Self) -> bool {
        let class = |key: &Self| {
            (
                key.is_padded,
                key.is_access_unknown,
                key.is_hidden,
                key.leaves_gpus_idle,
                key.memory_class,
                key.chain_length,
            )
        };
        class(self) <= class(best)
    }
}

/// Computes the sort keys of the plans for one request.
pub(super) struct PlanRanker<'r> {
    request: &'r Request,
    typical_node_memory: Option<Memory>,
    has_billing: bool,
}

impl<'r> PlanRanker<'r> {
    pub(super) fn new(site: &Site, request: &'r Request) -> Self {
        let cpu_groups = site
            .nodes
            .iter()
            .filter(|group| group.gpus.is_empty() && !request.requests_gpus());
        let typical_node_memory = cpu_groups
            .max_by_key(|group| (group.count, Reverse(group.nominal_memory())))
            .and_then(|group| group.nominal_memory());
        Self {
            request,
            typical_node_memory,
            has_billing: site
                .partitions
                .iter()
                .any(|partition| partition.billing.is_some()),
        }
    }

    pub(super) fn compute_sort_key(&self, plan: &Plan, partition_index: usize) -> PlanSortKey {
        let (request, partition, unknown_limits) =
            (self.request, plan.partition, &plan.report.unknown_limits);
        let chain_length = plan.chain_length();
        let groups = plan
            .allocation()
            .map_or(&[][..], |allocation| &allocation.groups);

        let smallest = groups
            .iter()
            .filter(|group| group.gpus.is_empty())
            .filter_map(|group| group.nominal_memory())
            .min();
        let doubling = smallest
            .zip(self.typical_node_memory)
            .and_then(|(size, typical)| size.mib().checked_div(typical.mib())?.checked_ilog2());
        let models: Vec<_> = plan.gpus().filter_map(GpuModel::identify_gpu).collect();
        let is_requested_model = |label: &str| {
            request.gpu.any_of.iter().any(
                |requested| matches!(requested, GpuAttribute::GpuModel(name) if name.eq_ignore_ascii_case(label)),
            )
        };
        let gpus_per_node = plan
            .gpus()
            .filter_map(|gpu| gpu.count.lower_bound())
            .max()
            .unwrap_or(1);
        PlanSortKey {
            is_padded: plan.adjustments.contains(&Adjustment::PaddedToMinNodes),
            is_access_unknown: unknown_limits.iter().any(UnknownLimit::is_about_access),
            is_hidden: partition.hidden,
            leaves_gpus_idle: plan.leaves_gpus_idle(),
            memory_class: doubling.unwrap_or(0),
            chain_length,
            has_sharing_mismatch: self.has_sharing_mismatch(plan),
            is_gpu_unknown: unknown_limits
                .iter()
                .any(|limit| matches!(limit, UnknownLimit::GpuModel | UnknownLimit::GpuMemory)),
            is_model_variant: !plan.gpus().any(|gpu| is_requested_model(gpu.label())),
            is_node_size_unknown: unknown_limits.iter().any(UnknownLimit::is_about_node_size),
            is_spread_by_solver: request.nodes.is_none()
                && plan.node_count() > 1
                && (request.requests_gpus()
                    || request.tasks.is_none() && !request.mpi
                    || partition.min_nodes > Some(1)),
            is_other_vendor: models
                .iter()
                .any(|model| model.vendor != GpuModel::DEFAULT_VENDOR),
            is_preemptible: plan.is_preemptible(),
            cost: self.get_cost(plan).map_or(0, |cost| (cost * 1000.0) as u64),
            needs_other_access: plan.adjustments.iter().any(|adjustment| {
                matches!(adjustment, Adjustment::OtherAccount | Adjustment::OtherQos)
            }),
            eligible_capacity: Reverse(
                plan.allocation()
                    .and_then(|allocation| allocation.eligible_node_count)
                    .unwrap_or(0)
                    .saturating_mul(gpus_per_node.into()),
            ),
            model_generation: models
                .iter()
                .map(|model| model.get_table_index())
                .min()
                .unwrap_or(0),
            is_not_default: !partition.default,
            partition_index,
        }
    }

    fn get_cost(&self, plan: &Plan) -> Option<f64> {
        self.has_billing.then(|| plan.hourly_cost()).flatten()
    }

    fn has_sharing_mismatch(&self, plan: &Plan) -> bool {
        let exclusive = plan.partition.sharing == Sharing::Exclusive;
        if self.request.exclusive || self.request.packed {
            return !exclusive;
        }
        let Some(allocation) = plan.allocation().filter(|_| exclusive) else {
            return false;
        };
        let (requested, allocated) = if allocation.requested_gpus > 0 {
            (allocation.requested_gpus, allocation.gpus)
        } else {
            (allocation.requested_cpus, allocation.cpus)
        };
        matches!(plan.batching, Batching::Packed { .. }) || requested.saturating_mul(2) <= allocated
    }
}

impl Plan<'_> {
    /// Billing units for each hour of one job.
    pub fn hourly_cost(&self) -> Option<f64> {
        let accounting = &self.report.accounting;
        let factor = accounting
            .qos
            .and_then(|qos| qos.usage_factor)
            .unwrap_or(1.0);
        Some(compute_hourly_cost(self.partition, &self.job, self.allocation()?) * factor)
    }
}
