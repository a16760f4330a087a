//! A job's resource requirements on one partition, after Slurm's defaults and adjustments.

use sask_facts::job::MemoryOption;
use sask_facts::site::{NodeGroup, Partition, Sharing};
use sask_facts::{Gres, Job, Memory};

/// Independent of any particular node.
#[derive(Debug)]
pub(super) struct ResourceRequirements {
    pub min_nodes: u64,
    pub max_nodes: u64,
    /// Tasks and GPUs that Slurm may distribute freely over the nodes. Zero if there are none.
    pub distributable_tasks: u64,
    pub distributable_gpus: u64,
    /// What each node must hold.
    pub min_tasks_per_node: u64,
    pub min_gpus_per_node: u64,
    pub max_tasks_per_node: u64,
    pub cpus_per_task: u64,
    pub cpus_per_gpu: u64,
    pub gpus_per_task: u64,
    pub tasks_per_gpu: u64,
    /// CPUs that each node must allocate because of `MaxMemPerCPU`.
    pub cpus_for_memory: u64,
    /// `MaxMemPerCPU` made Slurm add CPUs.
    pub is_raised_by_memory: bool,
    pub required_memory: Option<MemoryOption>,
    pub is_exclusive: bool,
}

/// The GPUs in a list, of all types.
pub fn count_gpus(list: &[Gres]) -> u64 {
    list.iter()
        .filter(|gres| gres.is_gpu())
        .fold(0, |sum, gres| sum.saturating_add(gres.count))
}

impl ResourceRequirements {
    /// `first_group` has the partition's first node, which Slurm uses for all at submission.
    pub(super) fn new(partition: &Partition, first_group: Option<&NodeGroup>, job: &Job) -> Self {
        let positive_count = |value: Option<u32>| {
            value
                .map(u64::from)
                .filter(|positive_count| *positive_count > 0)
        };
        let [gpus_per_node, total_gpus, gpus_per_task] =
            [&job.gres, &job.gpus, &job.gpus_per_task].map(|list| count_gpus(list));
        let tasks_per_gpu = positive_count(job.tasks_per_gpu).unwrap_or(0);
        let tasks_per_node = positive_count(job.tasks_per_node)
            .or(Some(tasks_per_gpu.saturating_mul(gpus_per_node)).filter(|n| *n > 0));
        let implied_tasks = total_gpus
            .checked_div(gpus_per_task)
            .unwrap_or(total_gpus.saturating_mul(tasks_per_gpu));
        let tasks = positive_count(job.tasks).or(Some(implied_tasks).filter(|n| *n > 0));

        let partition_min_nodes = u64::from(partition.min_nodes.unwrap_or(1)).max(1);
        let (mut min_nodes, mut max_nodes) = match job.nodes {
            Some(range) => (
                range.min.max(1).into(),
                range.max.max(range.min).max(1).into(),
            ),
            None if total_gpus > 0 && gpus_per_node > 0 => (
                total_gpus.div_ceil(gpus_per_node),
                total_gpus.div_ceil(gpus_per_node),
            ),
            None if tasks.is_some() || total_gpus > 0 => (partition_min_nodes, u64::MAX),
            None => (partition_min_nodes, partition_min_nodes),
        };
        // sbatch shrinks `--nodes` to the number of tasks, while Slurm pads a job without it to `MinNodes`.
        // Every node gets one of `--gpus`.
        max_nodes = max_nodes.min(tasks.unwrap_or(u64::MAX).max(if job.nodes.is_some() {
            1
        } else {
            partition_min_nodes
        }));
        if job.nodes.is_none() && total_gpus > 0 {
            max_nodes = max_nodes.min(total_gpus);
        }
        min_nodes = min_nodes.min(max_nodes);

        let distributable_gpus = if gpus_per_node > 0 { 0 } else { total_gpus };
        let is_single_node = max_nodes == 1;
        let min_tasks_per_node = match (tasks, tasks_per_node) {
            (Some(tasks), _) if is_single_node => tasks,
            (Some(tasks), Some(maximum)) => tasks
                .saturating_sub(maximum.saturating_mul(max_nodes - 1))
                .clamp(1, maximum),
            (Some(_), None) => 1,
            (None, per_node) => per_node.unwrap_or(1),
        };
        let distributed_gpus_per_node = if is_single_node {
            distributable_gpus
        } else {
            distributable_gpus.min(1)
        };
        let explicit_cpus_per_task = positive_count(job.cpus_per_task);
        let default_cpus = positive_count(partition.default_cpus_per_gpu)
            .filter(|_| explicit_cpus_per_task.is_none());
        let mut requirements = Self {
            min_nodes,
            max_nodes,
            distributable_tasks: tasks.unwrap_or(0),
            distributable_gpus,
            min_tasks_per_node,
            min_gpus_per_node: gpus_per_node
                .max(distributed_gpus_per_node)
                .max(gpus_per_task.saturating_mul(min_tasks_per_node)),
            max_tasks_per_node: tasks_per_node.unwrap_or(u64::MAX),
            cpus_per_task: explicit_cpus_per_task.unwrap_or(1),
            cpus_per_gpu: positive_count(job.cpus_per_gpu)
                .or(default_cpus)
                .unwrap_or(0),
            gpus_per_task,
            tasks_per_gpu,
            cpus_for_memory: 0,
            is_raised_by_memory: false,
            required_memory: job.memory.or_else(|| get_default_memory(partition, job)),
            is_exclusive: job.exclusive || partition.sharing == Sharing::Exclusive,
        };
        if job.overcommit {
            (
                requirements.distributable_tasks,
                requirements.min_tasks_per_node,
            ) = (0, 1);
        }
        if let Some(maximum) = partition
            .max_memory_per_cpu
            .filter(|maximum| *maximum > Memory::ZERO)
        {
            requirements.add_cpus_for_memory(
                maximum,
                first_group.and_then(|group| group.memory.exact()),
                job,
            );
        }
        requirements
    }

    /// Slurm enforces `MaxMemPerCPU` by adding CPUs (`_valid_pn_min_mem` in job_mgr.c).
    fn add_cpus_for_memory(&mut self, maximum: Memory, node_memory: Option<Memory>, job: &Job) {
        match self.required_memory {
            Some(MemoryOption::PerCpu(size)) if size > maximum => {
                let factor = size.mib().div_ceil(maximum.mib());
                self.cpus_per_task = self.cpus_per_task.saturating_mul(factor);
                self.required_memory = Some(MemoryOption::PerCpu(size.div_ceil(factor)));
                self.is_raised_by_memory = true;
            }
            Some(MemoryOption::PerNode(size)) => {
                let size = node_memory.filter(|_| size == Memory::ZERO).unwrap_or(size);
                self.cpus_for_memory = size.mib().div_ceil(maximum.mib());
                self.is_raised_by_memory = self.cpus_for_memory
                    > self.min_tasks_per_node.saturating_mul(self.cpus_per_task);
                if let Some(tasks) = job
                    .tasks_per_node
                    .filter(|tasks| self.is_raised_by_memory && *tasks > 0)
                {
                    self.cpus_per_task = self.cpus_for_memory.div_ceil(tasks.into());
                }
            }
            _ => {}
        }
    }

    /// The CPUs that this many tasks and GPUs need on one node.
    pub(super) fn required_cpus(&self, tasks: u64, gpus: u64) -> u64 {
        tasks
            .saturating_mul(self.cpus_per_task)
            .max(gpus.saturating_mul(self.cpus_per_gpu))
            .max(self.cpus_for_memory)
    }

    /// `required_cpus`, rounded up to whole cores or to the whole node.
    pub(super) fn allocated_cpus(&self, group: &NodeGroup, required_cpus: u64) -> u64 {
        let threads = u64::from(group.threads_per_core.unwrap_or(1)).max(1);
        let exclusive_cpus = group
            .cpus
            .exact()
            .filter(|_| self.is_exclusive)
            .map_or(0, u64::from);
        required_cpus
            .div_ceil(threads)
            .saturating_mul(threads)
            .max(exclusive_cpus)
    }

    /// The memory for `cpus` and `gpus` on one node. Zero if the job has no memory option.
    pub(super) fn required_memory(&self, cpus: u64, gpus: u64) -> Memory {
        self.required_memory
            .map_or(Memory::ZERO, |option| option.compute_per_node(cpus, gpus))
    }

    /// `--mem=0`.
    pub(super) fn requires_all_memory(&self) -> bool {
        matches!(
            self.required_memory,
            Some(MemoryOption::PerNode(Memory::ZERO) | MemoryOption::PerCpu(Memory::ZERO))
        )
    }
}

fn get_default_memory(partition: &Partition, job: &Job) -> Option<MemoryOption> {
    let per_gpu = partition
        .default_memory_per_gpu
        .filter(|_| job.requests_gpus())
        .map(MemoryOption::PerGpu);
    per_gpu
        .or(partition.default_memory_per_cpu.map(MemoryOption::PerCpu))
        .or(partition.default_memory_per_node.map(MemoryOption::PerNode))
}
