//! Values that a plan must set although the request omits them.

use sask_facts::job::MemoryOption;
use sask_facts::site::{NodeGroup, SiteOption};
use sask_facts::{Job, Memory, Walltime};

use super::layout::JobLayout;
use super::partition_search::{PlanResult, fails_by, try_alternative};
use super::{Adjustment, Plan, Rejection};
use crate::limits::{OptionGroup, Violation};

impl<'a> JobLayout<'a, '_> {
    /// Checks `job`, and sets a value wherever the site's default is missing or does not fit.
    pub(super) fn plan_with_defaults(&self, mut job: Job) -> PlanResult<'a> {
        const TIME_IF_REQUIRED: Walltime = Walltime::from_hours(1);
        let (partition, mut adjustments) = (self.partition, Vec::new());
        let is_required = |option| self.site.rules.required.contains(&option);
        let memory_share_per_cpu = || {
            let get_share = |group: &&NodeGroup| {
                Some(Memory::from_mib(
                    group
                        .memory
                        .exact()?
                        .min(
                            partition
                                .max_memory_per_node
                                .unwrap_or(Memory::from_mib(u64::MAX)),
                        )
                        .mib()
                        / u64::from(group.cpus.exact()?).max(1),
                ))
            };
            self.node_filter
                .groups
                .iter()
                .filter_map(get_share)
                .chain(partition.max_memory_per_cpu)
                .min()
                .filter(|size| *size > Memory::ZERO)
        };
        if job.time.is_none() && is_required(SiteOption::Time) {
            job.time = partition.default_time.or(Some(TIME_IF_REQUIRED));
            adjustments.push(Adjustment::ExplicitTime);
        }
        if job.memory.is_none() && is_required(SiteOption::Memory) {
            job.memory = Some(MemoryOption::PerCpu(
                partition
                    .default_memory_per_cpu
                    .or_else(memory_share_per_cpu)
                    .unwrap_or(Memory::from_gib(1)),
            ));
            adjustments.push(Adjustment::ExplicitMemory);
        }
        let mut result = self.check_plan(job.clone(), &adjustments);
        if job.time.is_none()
            && let Some(limit) = result
                .as_ref()
                .err()
                .and_then(Rejection::exceeded_time_limit)
        {
            job.time = Some(limit);
            adjustments.push(Adjustment::ExplicitTime);
            result = self.check_plan(job.clone(), &adjustments);
        }
        let is_about_size = |violation: &Violation| {
            matches!(
                violation.option_group(),
                OptionGroup::Memory | OptionGroup::Cpus | OptionGroup::Gres | OptionGroup::Nodes
            )
        };
        let uses_default_cpus_per_gpu = partition.default_cpus_per_gpu.is_some()
            && job.requests_gpus()
            && job.cpus_per_gpu.or(job.cpus_per_task).is_none();
        if uses_default_cpus_per_gpu && fails_by(&result, is_about_size) {
            let get_share = |group: &&NodeGroup| {
                group.cpus.exact()?.checked_div(
                    group
                        .gpus
                        .iter()
                        .filter_map(|gpu| gpu.count.exact())
                        .fold(0, u32::saturating_add),
                )
            };
            let share = self
                .node_filter
                .groups
                .iter()
                .filter_map(get_share)
                .min()
                .filter(|cpus| Some(*cpus) < partition.default_cpus_per_gpu);
            adjustments.push(Adjustment::ExplicitCpusPerGpu);
            for cpus in share.filter(|cpus| *cpus > 1).into_iter().chain([1]) {
                job.cpus_per_gpu = Some(cpus);
                if result.is_err() {
                    result = try_alternative(self.check_plan(job.clone(), &adjustments), || result);
                }
            }
        }
        let default_memory = partition
            .default_memory_per_cpu
            .or(partition.default_memory_per_gpu)
            .or(partition.default_memory_per_node);
        if job.memory.is_none()
            && default_memory.is_some()
            && fails_by(&result, is_about_size)
            && let Some(share) = memory_share_per_cpu()
        {
            job.memory = Some(MemoryOption::PerCpu(share));
            adjustments.push(Adjustment::ExplicitMemory);
            result = try_alternative(self.check_plan(job, &adjustments), || result);
        }
        result.map(|plan| self.convert_to_memory_per_node(plan))
    }

    /// On nodes with two threads per core, slurmctld 22.05 miscounts and rejects a GPU job with an
    /// odd `--cpus-per-task` and memory per CPU. It accepts the same memory per node.
    fn convert_to_memory_per_node(&self, plan: Plan<'a>) -> Plan<'a> {
        let job = &plan.job;
        let has_memory_per_cpu = job
            .memory
            .map_or(self.partition.default_memory_per_cpu.is_some(), |memory| {
                matches!(memory, MemoryOption::PerCpu(_))
            });
        let has_odd_cpus_per_task = job
            .cpus_per_task
            .is_some_and(|cpus| cpus > 1 && cpus % 2 == 1)
            && job.tasks.or(job.tasks_per_node) > Some(1);
        let is_affected = has_memory_per_cpu
            && has_odd_cpus_per_task
            && job.requests_gpus()
            && self.site.release().is_some();
        let memory = plan
            .allocation()
            .filter(|allocation| is_affected && !allocation.is_raised_by_memory)
            .and_then(|allocation| allocation.memory_per_node);
        let converted = memory.and_then(|size| {
            self.check_plan(
                Job {
                    memory: Some(MemoryOption::PerNode(size)),
                    ..job.clone()
                },
                &plan.adjustments,
            )
            .ok()
        });
        converted.unwrap_or(plan)
    }
}
