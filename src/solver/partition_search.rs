//! Searches one partition for a job that meets a request: over GPU choices and node counts.

use std::iter::once_with;

use sask_facts::job::MemoryOption;
use sask_facts::site::{Partition, Resource};
use sask_facts::{Job, Memory};

use super::layout::{JobLayout, to_memory_option};
use super::{
    Adjustment, Batching, LayoutError, Plan, Rejection, access, batching, node_filter, ranking,
};
use crate::limits::{AccessTable, LimitScope, OptionGroup, Violation, check_job_on_partition};
use crate::solver::request::{MemoryScope, Request};

/// How many node counts to try above the minimum, while only per-node limits are violated.
const MAX_EXTRA_NODE_COUNTS: u32 = 64;

pub(super) type PlanResult<'a> = Result<Plan<'a>, Rejection<'a>>;

/// The best plan for the request on this partition, whichever partition the request names.
pub(super) fn plan_on_partition<'a>(
    table: &AccessTable<'a>,
    partition: &'a Partition,
    request: &Request,
) -> Result<Plan<'a>, Rejection<'a>> {
    batching::plan_with_batching(partition, request, |request| {
        plan_single_job(table, partition, request)
    })
}

fn plan_single_job<'a>(
    table: &AccessTable<'a>,
    partition: &'a Partition,
    request: &Request,
) -> PlanResult<'a> {
    let site = table.site;
    let reject = |layout_error| Rejection {
        partition,
        layout_error: Some(layout_error),
        violations: Vec::new(),
    };
    let node_filters = node_filter::list_node_filters(site, partition, request).map_err(reject)?;
    let attempts = node_filters.iter().map(|node_filter| {
        JobLayout {
            site,
            table,
            partition,
            request,
            node_filter,
            is_uneven: false,
        }
        .search_node_counts()
    });
    let choose_better = |best: PlanResult<'a>, next: PlanResult<'a>| match (best, next) {
        (Ok(best), Ok(next)) => {
            let ranker = ranking::PlanRanker::new(site, request);
            Ok(
                if ranker.compute_sort_key(&next, 0) < ranker.compute_sort_key(&best, 0) {
                    next
                } else {
                    best
                },
            )
        }
        (best, next) => try_alternative(best, || next),
    };
    attempts
        .reduce(choose_better)
        .unwrap_or_else(|| Err(reject(LayoutError::NoMatchingNodes)))
}

/// The first plan, or else the rejection with fewer causes.
pub(super) fn try_alternative<'a>(
    first: PlanResult<'a>,
    second: impl FnOnce() -> PlanResult<'a>,
) -> PlanResult<'a> {
    let Err(first) = first else { return first };
    let count_causes =
        |rejection: &Rejection| (rejection.layout_error.is_some(), rejection.violations.len());
    second().map_err(|second| {
        if count_causes(&second) < count_causes(&first) {
            second
        } else {
            first
        }
    })
}

/// Whether `result` is a rejection, and `predicate` accepts all its violations.
fn fails_only_by(result: &PlanResult, predicate: impl Fn(&Violation) -> bool) -> bool {
    result.as_ref().is_err_and(|rejection| {
        rejection.layout_error.is_none() && rejection.violations.iter().all(predicate)
    })
}

/// Whether `result` is a rejection with a violation that `limit` accepts.
pub(super) fn fails_by(result: &PlanResult, limit: impl Fn(&Violation) -> bool) -> bool {
    result
        .as_ref()
        .is_err_and(|rejection| rejection.violations.iter().any(limit))
}

fn needs_more_nodes(violation: &Violation) -> bool {
    matches!(
        violation,
        Violation::GresPerNode { .. }
            | Violation::CpusPerNode { .. }
            | Violation::MemoryPerNode { .. }
            | Violation::TooFewEligibleNodes {
                is_whole_partition: false,
                ..
            }
            | Violation::TotalCapacity { .. }
            | Violation::Quota {
                scope: LimitScope::Node,
                ..
            }
            | Violation::Quota {
                scope: LimitScope::MinPerJob,
                resource: Resource::Nodes,
                ..
            }
    )
}

impl<'a> JobLayout<'a, '_> {
    fn search_node_counts(&self) -> PlanResult<'a> {
        let partition_min_nodes = self.partition.min_nodes.unwrap_or(1).max(1);
        let per_node = self
            .request
            .nodes
            .or(self.request.tasks_per_node)
            .or(self.request.cores_per_node)
            .is_some();
        if self.max_node_count() < partition_min_nodes && !per_node && !self.request.requests_gpus()
        {
            return add_adjustment(self.plan_on_nodes(None), Adjustment::PaddedToMinNodes);
        }
        if let Some(nodes) = self.fixed_node_count() {
            return self.plan_even_or_uneven(nodes);
        }
        let (request, estimated_nodes) = (self.request, self.estimate_node_count());
        let has_only_cores = request.cores.is_some()
            && self.total_tasks().is_none()
            && !request.mpi
            && !request.requests_gpus();
        if has_only_cores && estimated_nodes == 1 && partition_min_nodes == 1 {
            return try_alternative(self.plan_on_nodes(Some(1)), || {
                self.plan_across_nodes(estimated_nodes, partition_min_nodes)
                    .map(mark_cores_as_tasks)
            });
        }
        self.plan_across_nodes(estimated_nodes, partition_min_nodes)
            .map(|plan| {
                if has_only_cores {
                    mark_cores_as_tasks(plan)
                } else {
                    plan
                }
            })
    }

    /// Chooses the minimum node count, or up to twice that if the GPUs then divide evenly.
    fn plan_across_nodes(&self, estimated_nodes: u32, partition_min_nodes: u32) -> PlanResult<'a> {
        let request = self.request;
        let has_memory_per_node = request.memory.is_some_and(|requested| {
            matches!(requested.scope, MemoryScope::Node | MemoryScope::Job)
        });
        let is_node_count_free = !request.requests_gpus()
            && !has_memory_per_node
            && partition_min_nodes == 1
            && request.islands.is_none();
        let unconstrained = is_node_count_free.then(|| self.plan_on_nodes(None));
        if let Some(unconstrained) = unconstrained.filter(|unconstrained| {
            !fails_only_by(unconstrained, |violation| {
                matches!(
                    violation,
                    Violation::Quota {
                        scope: LimitScope::Node | LimitScope::MinPerJob,
                        ..
                    }
                )
            })
        }) {
            return unconstrained;
        }
        let min_nodes = self.find_min_node_count()?.max(partition_min_nodes);
        let max_nodes = self.max_node_count().max(1);
        let partition_max_nodes = self
            .partition
            .max_nodes
            .into_iter()
            .chain(self.site.count_nodes(self.partition))
            .min();
        let start = estimated_nodes
            .min(partition_max_nodes.unwrap_or(u32::MAX))
            .max(min_nodes)
            .min(max_nodes);
        let even_layout = self.total_gpus().into_iter().flat_map(|gpus| {
            (start
                ..=start
                    .saturating_mul(2)
                    .min(max_nodes)
                    .min(start.saturating_add(MAX_EXTRA_NODE_COUNTS)))
                .filter(move |nodes| gpus % nodes == 0)
        });
        let mut attempts = even_layout
            .take(2)
            .map(|nodes| self.plan_on_nodes(Some(nodes)))
            .chain(once_with(|| self.plan_even_or_uneven(start)));
        let mut result = attempts
            .next()
            .unwrap_or_else(|| self.plan_on_nodes(Some(start)));
        let depends_on_layout = |violation: &Violation| {
            matches!(
                violation.option_group(),
                OptionGroup::Nodes | OptionGroup::Cpus | OptionGroup::Memory | OptionGroup::Gres
            )
        };
        while fails_by(&result, depends_on_layout)
            && let Some(next) = attempts.next()
        {
            result = try_alternative(result, || next);
        }
        let mut larger_counts = (start..=max_nodes)
            .skip(1)
            .take(MAX_EXTRA_NODE_COUNTS as usize);
        // Other accounts and QOS are tried only once the nodes fit, so their limits are not final
        // yet.
        let depends_on_access = |violation: &Violation| {
            !self.site.qos.is_empty()
                && matches!(
                    violation.option_group(),
                    OptionGroup::Time | OptionGroup::Qos | OptionGroup::Account
                )
        };
        let should_add_nodes = |result: &PlanResult| {
            fails_by(result, needs_more_nodes)
                && fails_only_by(result, |violation| {
                    needs_more_nodes(violation) || depends_on_access(violation)
                })
        };
        let mut should_continue = should_add_nodes(&result);
        while should_continue && let Some(nodes) = larger_counts.next() {
            let next = self.plan_even_or_uneven(nodes);
            should_continue = should_add_nodes(&next);
            result = try_alternative(result, || next);
        }
        if min_nodes < start {
            result = try_alternative(result, || self.plan_on_nodes(Some(min_nodes)));
        }
        if partition_min_nodes > 1 && !request.requests_gpus() && !has_memory_per_node {
            try_alternative(result, || self.plan_on_nodes(None))
        } else {
            result
        }
    }

    fn plan_even_or_uneven(&self, nodes: u32) -> PlanResult<'a> {
        let even_layout = self.plan_on_nodes(Some(nodes));
        let can_be_uneven = nodes > 1
            && self.total_gpus().is_some()
            && self
                .request
                .gpus_per_node
                .or(self.request.tasks_per_node)
                .is_none();
        if can_be_uneven
            && fails_by(&even_layout, |violation| {
                matches!(
                    violation,
                    Violation::TooFewEligibleNodes {
                        is_whole_partition: false,
                        ..
                    }
                )
            })
        {
            return try_alternative(even_layout, || {
                Self {
                    is_uneven: true,
                    ..*self
                }
                .plan_on_nodes(Some(nodes))
            });
        }
        even_layout
    }

    /// The minimum node count if Slurm may distribute the tasks and GPUs freely.
    fn find_min_node_count(&self) -> Result<u32, Rejection<'a>> {
        let mut job = self
            .build_job(None)
            .map_err(|layout_error| self.reject(layout_error))?;
        let divisible = self.request.memory.filter(|requested| {
            matches!(
                requested.scope,
                MemoryScope::Cpu | MemoryScope::Task | MemoryScope::Gpu
            )
        });
        let minimal_memory = MemoryOption::PerNode(Memory::from_mib(1));
        job.memory = Some(divisible.map_or(minimal_memory, |requested| {
            to_memory_option(
                &job,
                requested.decimal.unwrap_or(requested.size),
                requested.scope,
            )
        }));
        job.cpus_per_gpu = job.cpus_per_gpu.or(Some(1));
        let report = check_job_on_partition(self.site, self.partition, &job);
        match &report.allocation {
            None if !self.partition.nodes.is_empty() => Err(Rejection {
                partition: self.partition,
                layout_error: None,
                violations: report.violations,
            }),
            allocation => Ok(allocation.as_ref().map_or(1, |allocation| {
                u32::try_from(allocation.nodes).unwrap_or(u32::MAX)
            })),
        }
    }

    fn reject(&self, layout_error: LayoutError) -> Rejection<'a> {
        Rejection {
            partition: self.partition,
            layout_error: Some(layout_error),
            violations: Vec::new(),
        }
    }

    /// Tries one node count.
    fn plan_on_nodes(&self, nodes: Option<u32>) -> PlanResult<'a> {
        let job = self
            .build_job(nodes)
            .map_err(|layout_error| self.reject(layout_error))?;
        if let Some((islands, attempts)) = self.request.islands.zip(self.site.rules.island_nodes) {
            let max_nodes = u64::from(islands) * u64::from(attempts);
            if nodes.is_some_and(|nodes| u64::from(nodes) > max_nodes) {
                return Err(self.reject(LayoutError::Islands { max_nodes }));
            }
        }
        self.plan_with_requested_memory(job)
    }

    pub(super) fn check_plan(
        &self,
        mut job: Job,
        initial_adjustments: &[Adjustment],
    ) -> PlanResult<'a> {
        let mut adjustments = initial_adjustments.to_vec();
        let mut report =
            access::select_account_and_qos(self.table, self.partition, &mut job, &mut adjustments);
        if !report.fits() {
            return Err(Rejection {
                partition: self.partition,
                layout_error: None,
                violations: report.violations,
            });
        }
        report
            .unknown_limits
            .extend(self.node_filter.unknown_limit.clone());
        Ok(Plan {
            partition: self.partition,
            job,
            report,
            gpu: self.node_filter.gpu,
            batching: Batching::Single,
            adjustments,
        })
    }
}

pub(super) fn add_adjustment(result: PlanResult, adjustment: Adjustment) -> PlanResult {
    result.map(|mut plan| {
        plan.adjustments.push(adjustment);
        plan
    })
}

fn mark_cores_as_tasks(mut plan: Plan) -> Plan {
    plan.adjustments
        .extend(plan.job.tasks.map(|_| Adjustment::CoresAsTasks));
    plan
}
