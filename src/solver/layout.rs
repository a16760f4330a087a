//! Lays a request out over a number of nodes, as sbatch options.

use sask_facts::job::{MemoryOption, NodeRange, Switches};
use sask_facts::site::{KnownBound, Partition, Routing, Sharing};
use sask_facts::{Gres, Job, Memory, Site};

use super::LayoutError;
use super::node_filter::NodeFilter;
use crate::limits::AccessTable;
use crate::slurm::hardware::GpuAttribute;
use crate::solver::request::{MemoryScope, Request};

/// The assumed size of a node whose size is not published. It only selects a layout: no limit is
/// checked against it, and the plan reports the figure as unknown.
const ASSUMED_GPUS_PER_NODE: u32 = 4;
const ASSUMED_CPUS_PER_NODE: u32 = 64;

#[derive(Clone, Copy)]
pub(super) struct JobLayout<'a, 'r> {
    pub site: &'a Site,
    pub table: &'r AccessTable<'a>,
    pub partition: &'a Partition,
    pub request: &'r Request,
    pub node_filter: &'r NodeFilter<'a>,
    /// Requests tasks and GPUs as totals even if they divide evenly, so that mixed nodes qualify.
    pub is_uneven: bool,
}

impl JobLayout<'_, '_> {
    /// The job's GPUs, where that does not depend on its nodes.
    pub(super) fn total_gpus(&self) -> Option<u32> {
        let request = self.request;
        request
            .gpus
            .or_else(|| Some(request.gpus_per_task?.saturating_mul(request.tasks?)))
    }

    /// The job's tasks, where that does not depend on its nodes.
    pub(super) fn total_tasks(&self) -> Option<u32> {
        let request = self.request;
        request
            .tasks
            .or_else(|| Some(request.tasks_per_gpu?.saturating_mul(request.gpus?)))
            .or_else(|| Some(request.gpus?.div_ceil(request.gpus_per_task?)))
            .or_else(|| Some(request.cores?.div_ceil(request.cpus_per_task?)))
    }

    /// The node count, if the request states or implies one.
    pub(super) fn fixed_node_count(&self) -> Option<u32> {
        let request = self.request;
        let divide_total =
            |total: Option<u32>, each: Option<u32>| Some(total?.div_ceil(each?.max(1)));
        request
            .nodes
            .or(divide_total(self.total_gpus(), request.gpus_per_node))
            .or(divide_total(self.total_tasks(), request.tasks_per_node))
            .or(divide_total(request.cores, request.cores_per_node))
            .or_else(|| (self.max_node_count() == 1).then_some(1))
    }

    /// The most nodes that the request can be spread over.
    pub(super) fn max_node_count(&self) -> u32 {
        let request = self.request;
        let spread_memory = request
            .memory
            .is_some_and(|memory| memory.scope == MemoryScope::Job)
            && request.cpus_per_task.is_none();
        let units = [self.total_gpus(), self.total_tasks(), request.cores]
            .into_iter()
            .flatten()
            .min();
        units.unwrap_or(if spread_memory && request.gpus_per_node.is_none() {
            u32::MAX
        } else {
            1
        })
    }

    /// The minimum node count, if nodes of unknown size have the assumed one and a job without GPUs
    /// avoids GPU nodes.
    pub(super) fn estimate_node_count(&self) -> u32 {
        let avoids_gpu_nodes = !self.request.requests_gpus()
            && self
                .node_filter
                .groups
                .iter()
                .any(|group| group.gpus.is_empty());
        let groups = || {
            self.node_filter
                .groups
                .iter()
                .filter(|group| !avoids_gpu_nodes || group.gpus.is_empty())
        };
        let size = |figure: KnownBound<u32>, assumed: u32| {
            figure
                .exact()
                .or(figure.lower_bound().filter(|n| *n > assumed / 2))
                .unwrap_or(assumed)
        };
        let cpus = groups()
            .map(|group| size(group.cpus, ASSUMED_CPUS_PER_NODE))
            .max()
            .unwrap_or(ASSUMED_CPUS_PER_NODE);
        let gpus = groups()
            .map(|group| {
                group.gpus.iter().fold(0u32, |sum, gpu| {
                    sum.saturating_add(size(gpu.count, ASSUMED_GPUS_PER_NODE))
                })
            })
            .max();
        let tasks_per_node = cpus / self.request.cpus_per_task.unwrap_or(1).max(1);
        let memory = groups()
            .filter_map(|group| group.memory.exact().or(group.installed_memory))
            .max();
        let memory = memory
            .into_iter()
            .chain(self.partition.max_memory_per_node)
            .min();
        let for_memory = self
            .request
            .memory
            .filter(|requested| requested.scope == MemoryScope::Job)
            .zip(memory)
            .map(|(requested, each)| {
                u32::try_from(
                    requested
                        .decimal
                        .unwrap_or(requested.size)
                        .mib()
                        .div_ceil(each.mib().max(1)),
                )
                .unwrap_or(u32::MAX)
            });
        let for_gpus = self
            .total_gpus()
            .map(|total| total.div_ceil(gpus.unwrap_or(ASSUMED_GPUS_PER_NODE).max(1)));
        let for_cpus = self
            .total_tasks()
            .or(self.request.cores)
            .map(|total| total.div_ceil(tasks_per_node.max(1)));
        [for_memory, for_gpus, for_cpus]
            .into_iter()
            .flatten()
            .max()
            .unwrap_or(1)
            .clamp(1, self.max_node_count().max(1))
    }

    /// The job on `nodes` nodes, without its memory. With `None`, Slurm chooses the count.
    pub(super) fn build_job(&self, nodes: Option<u32>) -> Result<Job, LayoutError> {
        let (request, count) = (self.request, nodes.unwrap_or(1).max(1));
        let times_nodes = |each: Option<u32>| each.map(|each| each.saturating_mul(count));
        let even_share = |total: u32| {
            nodes
                .filter(|_| !self.is_uneven && total.is_multiple_of(count))
                .map(|_| total / count)
        };

        let mut gpus = self.total_gpus().or(times_nodes(request.gpus_per_node));
        let mut tasks = self.total_tasks().or(times_nodes(request.tasks_per_node));
        tasks = tasks.or_else(|| Some(request.tasks_per_gpu?.saturating_mul(gpus?)));
        if let Some(each) = request.gpus_per_task {
            let total = *tasks.get_or_insert(gpus.map_or(count, |gpus| gpus.div_ceil(each.max(1))));
            gpus = gpus.or(Some(total.saturating_mul(each)));
        }
        let mut threads = request.cpus_per_task;
        if let Some(cores) = request.cores.or(times_nodes(request.cores_per_node)) {
            let is_one_process_per_node = !request.mpi && (count == 1 || gpus.is_some());
            match (tasks, threads) {
                (Some(_), Some(_)) => {}
                (Some(tasks), None) => {
                    threads = Some(cores.div_ceil(tasks.max(1))).filter(|each| *each > 1)
                }
                (None, Some(each)) => tasks = Some(cores.div_ceil(each.max(1))),
                (None, None) if is_one_process_per_node && let Some(each) = even_share(cores) => {
                    threads = Some(each)
                }
                (None, None) => tasks = Some(cores),
            }
        }
        if tasks.is_some_and(|tasks| tasks < count) {
            return Err(LayoutError::FewerTasksThanNodes);
        }
        if gpus.is_some_and(|gpus| gpus < count) {
            return Err(LayoutError::FewerGpusThanNodes);
        }

        let mut job = self.build_base_job();
        let is_given_per_node =
            request.tasks_per_node.is_some() || request.cores_per_node.is_some();
        let tasks_per_node = tasks
            .and_then(even_share)
            .filter(|_| is_given_per_node || gpus.is_some() && count > 1);
        job.tasks_per_node = tasks_per_node.or(request.tasks_per_node);
        job.tasks = tasks.filter(|_| tasks_per_node.is_none());
        if self.site.rules.state_tasks && gpus.is_some() && count > 1 {
            job.tasks = tasks.or(Some(count));
        }
        job.cpus_per_task = threads;
        job.cpus_per_gpu = request
            .cpus_per_gpu
            .filter(|_| threads.is_none() && gpus.is_some());
        // A type that the user names stays in the job, so that the limit check judges it.
        let gres_type = match &request.gpu.any_of[..] {
            [GpuAttribute::Type(name)] => self.node_filter.gres_type.or(Some(name)),
            _ => self.node_filter.gres_type,
        };
        let gres = |count: u32| vec![Gres::gpu(gres_type, count.into())];
        let gpus_per_task = request.gpus_per_task.filter(|each| {
            gpus == tasks.map(|tasks| tasks.saturating_mul(*each)) && tasks != Some(1)
        });
        job.gpus_per_task = gpus_per_task.map(gres).unwrap_or_default();
        match (gpus, gpus.and_then(even_share)) {
            (_, Some(each)) if gpus_per_task.is_none() || tasks.and_then(even_share).is_some() => {
                job.gres = gres(each)
            }
            (Some(total), _) if gpus_per_task.is_none() => job.gpus = gres(total),
            _ => {}
        }
        job.gres.extend_from_slice(&request.other_gres);
        let needs_node_count =
            count > 1 || request.nodes.is_some() || tasks.is_some_and(|tasks| tasks > 1);
        job.nodes = nodes
            .filter(|_| needs_node_count || self.partition.min_nodes > Some(1))
            .map(NodeRange::exactly);
        Ok(job)
    }

    /// The options that do not depend on the layout.
    fn build_base_job(&self) -> Job {
        let (request, partition) = (self.request, self.partition);
        let partitions = match self.site.rules.routing {
            Routing::Automatic => Vec::new(),
            Routing::Named if partition.name.is_empty() => request.partitions.clone(),
            Routing::Named => vec![partition.name.clone()],
        };
        Job {
            partitions,
            account: request.account.clone(),
            qos: request.qos.clone(),
            reservation: request.get_other_option("--reservation").map(str::to_owned),
            nodelist: request.get_other_option("--nodelist").map(str::to_owned),
            exclude: self
                .node_filter
                .exclude
                .iter()
                .map(String::as_str)
                .chain(request.get_other_option("--exclude"))
                .map(str::to_owned)
                .reduce(|a, b| format!("{a},{b}")),
            time: request.time,
            constraint: self.node_filter.constraint.clone(),
            exclusive: request.exclusive && partition.sharing != Sharing::Exclusive,
            array: request
                .sweep
                .clone()
                .filter(|_| request.interactive.is_none()),
            switches: request.islands.map(|count| Switches { count, wait: None }),
            ..Job::default()
        }
    }
}

/// The option that gives `job` a memory of `size` for each `per`.
pub(super) fn to_memory_option(job: &Job, size: Memory, per: MemoryScope) -> MemoryOption {
    let threads = job.cpus_per_task.unwrap_or(1).into();
    match (per, job.nodes) {
        _ if size == Memory::ZERO => MemoryOption::PerNode(size),
        (MemoryScope::Gpu, _) if job.requests_gpus() => MemoryOption::PerGpu(size),
        (MemoryScope::Cpu, _) => MemoryOption::PerCpu(size),
        (MemoryScope::Task, _)
            if job
                .tasks
                .or(job.tasks_per_node)
                .is_some_and(|tasks| tasks > 1) =>
        {
            MemoryOption::PerCpu(size.div_ceil(threads))
        }
        (MemoryScope::Job, Some(nodes)) => MemoryOption::PerNode(size.div_ceil(nodes.min.into())),
        _ => MemoryOption::PerNode(size),
    }
}
