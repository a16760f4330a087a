//! The defaults that apply to a plan, which are often far smaller than users expect.

use sask_facts::{Memory, Walltime};

use super::PlanResponse;

/// On a node with no more CPUs than this, a default of one CPU is not worth a mention.
const SMALL_NODE_CPUS: u32 = 8;

/// What a job gets for the options that it omits. A field is `None` if the job gives the option.
pub struct AppliedDefaults {
    /// `Some(None)` if the site does not publish its default.
    pub time: Option<Option<Walltime>>,
    pub cpus_per_node: Option<u64>,
    /// `cpus_per_node` comes from `DefCpuPerGPU`.
    pub has_cpus_per_gpu: bool,
    pub memory: Option<DefaultedMemory>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultedMemory {
    WholeNode,
    PerCpu(Memory),
    PerNode(Memory),
    Unpublished,
}

impl PlanResponse<'_> {
    pub fn find_defaults(&self) -> AppliedDefaults {
        let plan = self.plan();
        let (job, partition) = (&plan.job, plan.partition);
        let time_limit = plan
            .report
            .time_limit
            .filter(|_| self.job.site.is_from_controller());
        let has_cpus_per_gpu = partition.default_cpus_per_gpu.is_some() && job.requests_gpus();
        let gives_cpus = job
            .cpus_per_task
            .or(job.cpus_per_gpu)
            .or(job.tasks)
            .or(job.tasks_per_node)
            .is_some();
        let cpus_per_node = plan
            .allocation()
            .filter(|allocation| {
                !gives_cpus && !allocation.is_exclusive && !allocation.is_raised_by_memory
            })
            .filter(|allocation| {
                has_cpus_per_gpu
                    || allocation.nodes > 1
                    || job.nodes.is_some()
                    || allocation
                        .groups
                        .iter()
                        .all(|group| group.cpus.lower_bound() > Some(SMALL_NODE_CPUS))
            })
            .map(|allocation| allocation.cpus.div_ceil(allocation.nodes));
        AppliedDefaults {
            time: job.time.is_none().then(|| {
                partition
                    .default_time
                    .or(time_limit.map(|(limit, _)| limit))
            }),
            cpus_per_node,
            has_cpus_per_gpu,
            memory: job.memory.is_none().then(|| self.find_default_memory()),
        }
    }

    fn find_default_memory(&self) -> DefaultedMemory {
        let plan = self.plan();
        let has_free_layout = plan.job.nodes.is_none() && plan.job.tasks.is_some();
        match (plan.allocation(), plan.partition.default_memory_per_cpu) {
            (Some(allocation), _) if allocation.has_all_memory => DefaultedMemory::WholeNode,
            (_, Some(size)) if has_free_layout => DefaultedMemory::PerCpu(size),
            (allocation, _) => allocation
                .and_then(|allocation| allocation.memory_per_node)
                .map_or(DefaultedMemory::Unpublished, DefaultedMemory::PerNode),
        }
    }
}
