//! The smallest changes that make an impossible request fit.

use std::mem::discriminant;

use sask_facts::site::{Partition, Routing};
use sask_facts::{ArraySpec, Memory, Site, Walltime};

use super::partition_search::{PlanResult, plan_on_partition};
use super::{LayoutError, Plan, Rejection, Solution, find_solution};
use crate::limits::{AccessTable, LimitScope, OptionGroup, Violation};
use crate::slurm::hardware::GpuRequirement;
use crate::solver::request::{MemoryRequest, Request};

/// How many of the nearest misses are relaxed.
const MAX_RELAXED_PARTITIONS: usize = 5;
const MAX_ALTERNATIVES: usize = 4;

#[derive(Debug)]
pub struct Alternative<'a> {
    pub changes: Vec<Relaxation>,
    /// The request with the changes made.
    pub request: Request,
    pub plan: Plan<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relaxation {
    Time(Walltime),
    Chain,
    Reduce(ResourceDimension, u64),
    /// Lets the solver choose the number of nodes.
    FreeNodeCount,
    OtherGpus,
    NoGpus,
    OtherNodes,
    OtherPartition,
    /// Lets the solver choose the account in place of the one that the user names.
    OtherAccount,
    OtherQos,
    NoIslands,
}

/// An amount in a request that can be lowered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ResourceDimension {
    Nodes,
    Gpus,
    GpusPerNode,
    Tasks,
    TasksPerNode,
    #[serde(rename = "cpus_per_task")]
    Threads,
    Cores,
    CoresPerNode,
    CpusPerGpu,
    /// In GiB, in the scope of the request's memory.
    Memory,
    Runs,
}

impl ResourceDimension {
    /// The dimensions that affect a limit of `option_group`, the likeliest first.
    fn for_option_group(option_group: OptionGroup) -> &'static [Self] {
        use ResourceDimension::*;
        match option_group {
            OptionGroup::Nodes => &[Nodes, Gpus, Tasks, Cores, Memory, GpusPerNode],
            OptionGroup::Cpus => &[
                Threads,
                TasksPerNode,
                CoresPerNode,
                CpusPerGpu,
                Tasks,
                Cores,
                Nodes,
                Gpus,
            ],
            OptionGroup::Memory => &[Memory, Nodes, Tasks, Cores],
            OptionGroup::Gres => &[GpusPerNode, Gpus, Nodes],
            OptionGroup::Array => &[Runs],
            _ => &[],
        }
    }

    fn count_field(self, request: &mut Request) -> Option<&mut Option<u32>> {
        Some(match self {
            Self::Nodes => &mut request.nodes,
            Self::Gpus => &mut request.gpus,
            Self::GpusPerNode => &mut request.gpus_per_node,
            Self::Tasks => &mut request.tasks,
            Self::TasksPerNode => &mut request.tasks_per_node,
            Self::Threads => &mut request.cpus_per_task,
            Self::Cores => &mut request.cores,
            Self::CoresPerNode => &mut request.cores_per_node,
            Self::CpusPerGpu => &mut request.cpus_per_gpu,
            Self::Memory | Self::Runs => return None,
        })
    }

    fn get_amount(self, request: &mut Request) -> Option<u64> {
        match self {
            Self::Memory => request.memory.map(|need| need.size.mib().div_ceil(1024)),
            Self::Runs => request.sweep.as_ref().map(ArraySpec::count_tasks),
            _ => self
                .count_field(request)
                .and_then(|count| *count)
                .map(u64::from),
        }
    }

    fn set_amount(self, request: &mut Request, value: u64) {
        let count = u32::try_from(value).unwrap_or(u32::MAX);
        match self.count_field(request) {
            Some(field) => *field = Some(count),
            None if self == Self::Runs => request.sweep = Some(ArraySpec::with_task_count(count)),
            None => {
                request.memory = request.memory.map(|need| MemoryRequest {
                    size: Memory::from_gib(value),
                    decimal: None,
                    ..need
                })
            }
        }
    }
}

impl Relaxation {
    fn apply(self, request: &mut Request) {
        match self {
            Self::Time(time) => request.time = Some(time),
            Self::Chain => request.restartable = Some(true),
            Self::Reduce(dimension, value) => dimension.set_amount(request, value),
            Self::FreeNodeCount => {
                request.gpus = request.gpus.or(request
                    .gpus_per_node
                    .map(|each| each.saturating_mul(request.nodes.unwrap_or(1))));
                request.tasks = request.tasks.or(request
                    .tasks_per_node
                    .map(|each| each.saturating_mul(request.nodes.unwrap_or(1))));
                (request.nodes, request.gpus_per_node, request.tasks_per_node) = (None, None, None);
            }
            Self::OtherGpus => request.gpu = GpuRequirement::default(),
            Self::NoGpus => {
                (request.gpus, request.gpus_per_node, request.gpus_per_task) = (None, None, None);
                (request.tasks_per_gpu, request.cpus_per_gpu, request.gpu) =
                    (None, None, GpuRequirement::default());
            }
            Self::OtherNodes => {
                (
                    request.constraint,
                    request.node_groups,
                    request.excluded_features,
                ) = (None, Vec::new(), Vec::new())
            }
            Self::OtherPartition => {
                (request.partitions, request.excluded_partitions) = (Vec::new(), Vec::new());
                request.is_partition_list = false;
            }
            Self::OtherAccount => request.account = None,
            Self::OtherQos => request.qos = None,
            Self::NoIslands => request.islands = None,
        }
    }

    /// How much of the request is lost, in thousandths.
    fn compute_loss(self, original: &mut Request) -> u64 {
        let relative_loss = |kept: u64, requested: Option<u64>| {
            1000 - kept.saturating_mul(1000) / requested.unwrap_or(kept).max(kept).max(1)
        };
        match self {
            Self::Time(time) => relative_loss(time.minutes(), original.time.map(Walltime::minutes)),
            Self::Reduce(dimension, value) => relative_loss(value, dimension.get_amount(original)),
            Self::OtherPartition | Self::OtherQos => 0,
            // Another account charges another project, so it follows every smaller job.
            Self::OtherAccount => 1000,
            Self::FreeNodeCount | Self::NoIslands | Self::OtherNodes => 250,
            Self::Chain => 400,
            Self::OtherGpus => 450,
            Self::NoGpus => 1000,
        }
    }

    fn is_same_kind(self, other: Self) -> bool {
        match (self, other) {
            (Self::Reduce(a, _), Self::Reduce(b, _)) => a == b,
            _ => discriminant(&self) == discriminant(&other),
        }
    }
}

/// A request with the changes made so far to fit it to one partition.
#[derive(Clone)]
struct RelaxedRequest<'a> {
    table: AccessTable<'a>,
    partition: &'a Partition,
    request: Request,
    changes: Vec<Relaxation>,
}

impl<'a> RelaxedRequest<'a> {
    fn with_relaxation(&self, change: Relaxation) -> Self {
        let mut next = self.clone();
        change.apply(&mut next.request);
        next.changes.push(change);
        next
    }

    fn plan(&self) -> PlanResult<'a> {
        plan_on_partition(&self.table, self.partition, &self.request)
    }

    /// Tries each change that addresses `result`, recursively up to `depth` changes.
    fn search_relaxations(
        mut self,
        result: PlanResult<'a>,
        depth: usize,
        found: &mut Vec<Alternative<'a>>,
    ) {
        let rejection = match result {
            Ok(plan) => {
                return found.push(Alternative {
                    changes: self.changes,
                    request: self.request,
                    plan,
                });
            }
            Err(_) if depth == 0 => return,
            Err(rejection) => rejection,
        };
        for change in self.list_relaxations(&rejection) {
            if !self
                .changes
                .iter()
                .any(|applied| applied.is_same_kind(change))
            {
                let next = self.with_relaxation(change);
                let result = next.plan();
                next.search_relaxations(result, depth - 1, found);
            }
        }
    }

    fn list_relaxations(&mut self, rejection: &Rejection) -> Vec<Relaxation> {
        let site_has_no_gpus = self
            .table
            .site
            .nodes
            .iter()
            .all(|group| group.gpus.is_empty());
        match rejection.layout_error {
            Some(LayoutError::NoGpus) => {
                return site_has_no_gpus
                    .then_some(Relaxation::NoGpus)
                    .into_iter()
                    .collect();
            }
            Some(LayoutError::NoMatchingGpus) => return vec![Relaxation::OtherGpus],
            Some(LayoutError::NoMatchingNodes) => return vec![Relaxation::OtherNodes],
            Some(LayoutError::Islands { max_nodes }) => {
                return vec![
                    Relaxation::Reduce(ResourceDimension::Nodes, max_nodes),
                    Relaxation::NoIslands,
                ];
            }
            Some(LayoutError::FewerTasksThanNodes | LayoutError::FewerGpusThanNodes) => {
                return vec![Relaxation::FreeNodeCount];
            }
            None => {}
        }
        if rejection
            .violations
            .iter()
            .any(|violation| matches!(violation, Violation::NoFeature { .. }))
        {
            return vec![Relaxation::OtherNodes];
        }
        let is_unknown_gpu_type = |violation: &Violation| matches!(violation, Violation::NoGres { name, kind: Some(_) } if name == "gpu");
        if rejection.violations.iter().any(is_unknown_gpu_type) {
            return vec![Relaxation::OtherGpus];
        }
        let is_relaxable = |violation: &Violation| {
            is_excess(violation) || violation.option_group() == OptionGroup::Time
        };
        if !rejection.violations.iter().all(is_relaxable) {
            return Vec::new();
        }
        if let Some(limit) = rejection.exceeded_time_limit() {
            let chain = self.request.restartable.is_none()
                && self.request.sweep.is_none()
                && self.request.interactive.is_none();
            return [Relaxation::Time(limit)]
                .into_iter()
                .chain((chain && self.changes.is_empty()).then_some(Relaxation::Chain))
                .collect();
        }
        let Some(first) = rejection.violations.first() else {
            return Vec::new();
        };
        let request = &self.request;
        let is_node_count_fixed = request
            .nodes
            .or(request.gpus_per_node)
            .or(request.tasks_per_node)
            .is_some();
        let exceeds_node_capacity = matches!(
            first,
            Violation::GresPerNode { .. }
                | Violation::CpusPerNode {
                    is_raised_by_memory: false,
                    ..
                }
                | Violation::TotalCapacity { .. }
        );
        let mut changes: Vec<_> = (is_node_count_fixed && exceeds_node_capacity)
            .then_some(Relaxation::FreeNodeCount)
            .into_iter()
            .collect();
        let dimensions: Vec<_> = ResourceDimension::for_option_group(first.option_group())
            .iter()
            .filter_map(|dimension| Some((*dimension, dimension.get_amount(&mut self.request)?)))
            .collect();
        let sufficient = dimensions
            .iter()
            .filter_map(|&(dimension, requested)| {
                self.find_largest_amount(dimension, requested, is_excess)
            })
            .take(2)
            .collect::<Vec<_>>();
        if sufficient.is_empty() {
            // No single amount resolves every violation, so resolve this one and recurse.
            let is_same_limit =
                |violation: &Violation| discriminant(violation) == discriminant(first);
            changes.extend(dimensions.iter().find_map(|&(dimension, requested)| {
                self.find_largest_amount(dimension, requested, is_same_limit)
            }));
        }
        changes.extend(sufficient);
        changes
    }

    /// The largest amount of `dimension` that has no violation which `is_relevant` accepts.
    fn find_largest_amount(
        &self,
        dimension: ResourceDimension,
        requested: u64,
        is_relevant: impl Fn(&Violation) -> bool,
    ) -> Option<Relaxation> {
        let mut trial = self.clone();
        let mut fits = |value| {
            dimension.set_amount(&mut trial.request, value);
            !trial
                .plan()
                .is_err_and(|rejection| rejection.violations.iter().any(&is_relevant))
        };
        let (mut low, mut high) = (1, requested);
        if requested < 2 || !fits(low) {
            return None;
        }
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            if fits(middle) {
                low = middle
            } else {
                high = middle
            }
        }
        Some(Relaxation::Reduce(dimension, low))
    }
}

fn is_excess(violation: &Violation) -> bool {
    let is_shortfall = matches!(
        violation,
        Violation::TooFewNodes { .. }
            | Violation::Quota {
                scope: LimitScope::MinPerJob,
                ..
            }
            | Violation::NoGres { .. }
    );
    !is_shortfall && !ResourceDimension::for_option_group(violation.option_group()).is_empty()
}

impl<'a> Solution<'a> {
    /// The plan with a slightly shorter time on more nodes, and the plans on other partitions.
    pub fn list_alternatives(&self, site: &'a Site, request: &Request) -> Vec<Alternative<'a>> {
        let table = AccessTable::new(site);
        let shorter = self.shorter_plan.iter().map(|(time, plan)| Alternative {
            changes: vec![Relaxation::Time(*time)],
            request: Request {
                time: Some(*time),
                ..request.clone()
            },
            plan: (**plan).clone(),
        });
        let moved = self.other_partitions.iter().filter_map(|partition| {
            let plan = plan_on_partition(&table, partition, request).ok()?;
            Some(Alternative {
                changes: vec![Relaxation::OtherPartition],
                request: request.clone(),
                plan,
            })
        });
        shorter.chain(moved).take(MAX_ALTERNATIVES).collect()
    }
}

/// The same job with a partition, QOS or account other than the one that the user names.
fn find_substitutes<'a>(table: &AccessTable<'a>, request: &Request) -> Vec<Alternative<'a>> {
    let names_partition = !request.partitions.is_empty() || !request.excluded_partitions.is_empty();
    let substitutions = [
        (Relaxation::OtherPartition, names_partition),
        (Relaxation::OtherQos, request.qos.is_some()),
        (Relaxation::OtherAccount, request.account.is_some()),
    ];
    let applicable = substitutions.into_iter().filter(|(_, is_named)| *is_named);
    applicable
        .filter_map(|(change, _)| {
            let mut request = request.clone();
            change.apply(&mut request);
            let plan = *find_solution(table, &request).ok()?.plan;
            Some(Alternative {
                changes: vec![change],
                request,
                plan,
            })
        })
        .collect()
}

pub(super) fn find_alternatives<'a>(
    table: &AccessTable<'a>,
    request: &Request,
    rejections: &[Rejection<'a>],
) -> Vec<Alternative<'a>> {
    let mut found = find_substitutes(table, request);
    let accessible = rejections.iter().filter(|rejection| {
        !rejection.partition.hidden && !rejection.violations.iter().any(Violation::is_about_access)
    });
    for rejection in accessible.take(MAX_RELAXED_PARTITIONS) {
        // Once a single change suffices, combinations of changes are not searched.
        let has_single_change = found
            .iter()
            .any(|alternative| alternative.changes.len() == 1);
        let attempt = RelaxedRequest {
            table: table.clone(),
            partition: rejection.partition,
            request: request.clone(),
            changes: Vec::new(),
        };
        attempt.search_relaxations(
            Err(rejection.clone()),
            if has_single_change { 1 } else { 3 },
            &mut found,
        );
    }
    let mut original = request.clone();
    found.sort_by_cached_key(|alternative| {
        let loss: u64 = alternative
            .changes
            .iter()
            .map(|change| change.compute_loss(&mut original))
            .sum();
        let is_access_unknown = alternative
            .plan
            .report
            .unknown_limits
            .iter()
            .any(|limit| limit.is_about_access());
        let plan = &alternative.plan;

        (
            is_access_unknown,
            plan.leaves_gpus_idle(),
            alternative.changes.len(),
            loss,
            plan.chain_length(),
            plan.node_count(),
        )
    });
    let mut kept: Vec<Alternative> = Vec::new();
    for mut next in found {
        let covers = |earlier: &Alternative| {
            let same_gpu = !earlier.changes.contains(&Relaxation::OtherGpus)
                || earlier.plan.gpu.map(|gpu| gpu.label()) == next.plan.gpu.map(|gpu| gpu.label());
            same_gpu
                && earlier
                    .changes
                    .iter()
                    .all(|a| next.changes.iter().any(|b| a.is_same_kind(*b)))
        };
        if kept.len() < MAX_ALTERNATIVES && !kept.iter().any(covers) {
            // A site that routes jobs itself decides where the changed job lands.
            // A list of partitions stays in the changed job.
            if (table.site.rules.routing == Routing::Automatic || next.request.is_partition_list)
                && let Ok(solution) = find_solution(table, &next.request)
            {
                next.plan = *solution.plan;
            }
            kept.push(next);
        }
    }
    kept
}
