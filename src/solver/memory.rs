//! The interpretations of a request's memory: binary units, decimal units, or a whole node's.

use sask_facts::job::MemoryOption;
use sask_facts::site::NodeGroup;
use sask_facts::{Constraint, Job, Memory};

use super::layout::{JobLayout, to_memory_option};
use super::partition_search::{PlanResult, add_adjustment, fails_by, try_alternative};
use super::{Adjustment, node_filter};
use crate::limits::{OptionGroup, can_provide_memory};

impl<'a> JobLayout<'a, '_> {
    /// Adds the request's memory to `job`, in the first interpretation that fits.
    pub(super) fn plan_with_requested_memory(&self, mut job: Job) -> PlanResult<'a> {
        let Some(memory_request) = self.request.memory else {
            return self.plan_with_defaults(job);
        };
        let requested = to_memory_option(&job, memory_request.size, memory_request.scope);
        if let MemoryOption::PerNode(size) = requested
            && self
                .node_filter
                .groups
                .iter()
                .any(|group| group.installed_memory == Some(size) && group.memory.exact().is_none())
        {
            job.memory = Some(MemoryOption::PerNode(Memory::ZERO));
            let is_large_enough = |group: &NodeGroup| group.nominal_memory() >= Some(size);
            return add_adjustment(
                self.plan_on_large_nodes(job, &is_large_enough),
                Adjustment::WholeNodeMemory(size),
            );
        }
        let Some(decimal) = memory_request.decimal else {
            return self.plan_with_memory(job, requested);
        };
        let mut result = self.plan_with_memory(job.clone(), requested);
        if !fails_by(&result, |violation| {
            matches!(
                violation.option_group(),
                OptionGroup::Memory | OptionGroup::Nodes | OptionGroup::Cpus
            )
        }) {
            return result;
        }
        // A limit such as 512G has the question's own unit, so 513 GB always exceeds it.
        let exact = self
            .node_filter
            .groups
            .iter()
            .filter_map(|group| group.memory.exact());
        let mut limits: Vec<_> = exact.chain(self.partition.max_memory_per_node).collect();
        limits.retain(|limit| limit.mib() % 1000 == 0 || limit.mib() % 1024 != 0);
        limits.sort_unstable_by(|a, b| b.cmp(a));
        limits.dedup();
        let decimal_options: Vec<_> = match (
            to_memory_option(&job, decimal, memory_request.scope),
            requested,
        ) {
            (MemoryOption::PerNode(low), MemoryOption::PerNode(high)) => limits
                .into_iter()
                .filter(|limit| (low..high).contains(limit))
                .map(MemoryOption::PerNode)
                .collect(),
            (smaller, _) => limits.first().map(|_| smaller).into_iter().collect(),
        };
        for option in decimal_options {
            let adjustment = Adjustment::DecimalMemory {
                requested: requested.size(),
                adjusted: option.size(),
            };
            result = try_alternative(result, || {
                add_adjustment(self.plan_with_memory(job.clone(), option), adjustment)
            });
        }
        result
    }

    fn plan_with_memory(&self, mut job: Job, memory: MemoryOption) -> PlanResult<'a> {
        job.memory = Some(memory);
        let plan = self.plan_with_defaults(job)?;
        let Some(memory_per_node) = plan
            .allocation()
            .and_then(|allocation| allocation.memory_per_node)
        else {
            return Ok(plan);
        };
        let has_enough_memory =
            |group: &NodeGroup| can_provide_memory(group, memory_per_node) != Some(false);
        let matches_constraint = |group: &NodeGroup| {
            plan.job
                .constraint
                .as_ref()
                .is_none_or(|c| c.matches_features(|name| group.has_feature(name)))
        };
        let groups = || {
            self.node_filter
                .groups
                .iter()
                .filter(|group| matches_constraint(group))
        };
        if groups().all(|group| has_enough_memory(group))
            || groups().any(|group| has_enough_memory(group) && group.selected_by.is_none())
        {
            return Ok(plan);
        }
        add_adjustment(
            self.plan_on_large_nodes(plan.job.clone(), &has_enough_memory),
            Adjustment::ConstraintForMemory,
        )
        .or(Ok(plan))
    }

    /// Constrains `job` to the smallest sufficient nodes, and adds larger ones only if those are
    /// too few.
    fn plan_on_large_nodes(
        &self,
        job: Job,
        is_large_enough: &dyn Fn(&NodeGroup) -> bool,
    ) -> PlanResult<'a> {
        let mut groups: Vec<_> = self
            .node_filter
            .groups
            .iter()
            .filter(|group| is_large_enough(group))
            .collect();
        groups.sort_by_key(|group| group.nominal_memory());
        let plan_on_smallest = |count: usize| {
            let features: Option<Vec<_>> = groups[..count]
                .iter()
                .map(|group| group.selected_by.as_deref())
                .collect();
            let constraint = node_filter::combine_constraints(
                job.constraint.clone(),
                features.and_then(Constraint::any_of),
            );
            self.plan_with_defaults(Job {
                constraint,
                ..job.clone()
            })
        };
        (2..=groups.len()).fold(plan_on_smallest(groups.len().min(1)), |result, count| {
            result.or_else(|_| plan_on_smallest(count))
        })
    }
}
