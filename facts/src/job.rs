//! A job as sbatch options: the input of the limit check and the output of the solver.

use std::fmt;

use crate::{ArraySpec, Constraint, Gres, Memory, Walltime};

/// The options that decide where and whether a job can run. An empty field is an option not given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    pub partitions: Vec<String>,
    pub account: Option<String>,
    /// One name, or a comma-separated list.
    pub qos: Option<String>,
    pub reservation: Option<String>,
    pub time: Option<Walltime>,
    pub time_min: Option<Walltime>,
    pub nodes: Option<NodeRange>,
    pub tasks: Option<u32>,
    pub tasks_per_node: Option<u32>,
    pub tasks_per_socket: Option<u32>,
    pub tasks_per_gpu: Option<u32>,
    pub cpus_per_task: Option<u32>,
    pub cpus_per_gpu: Option<u32>,
    pub memory: Option<MemoryOption>,
    /// `--gres` and `--gpus-per-node`: what each node must have, GPUs or not.
    pub gres: Vec<Gres>,
    /// `--gpus`: for the whole job.
    pub gpus: Vec<Gres>,
    pub gpus_per_task: Vec<Gres>,
    pub constraint: Option<Constraint>,
    /// `--nodelist`, as a host list.
    pub nodelist: Option<String>,
    /// `--exclude`, as a host list.
    pub exclude: Option<String>,
    pub exclusive: bool,
    /// `--overcommit`: tasks need no CPU of their own.
    pub overcommit: bool,
    pub array: Option<ArraySpec>,
    pub switches: Option<Switches>,
}

/// `--nodes=min[-max]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeRange {
    pub min: u32,
    pub max: u32,
}

impl NodeRange {
    pub fn exactly(nodes: u32) -> Self {
        Self {
            min: nodes,
            max: nodes,
        }
    }
}

/// The three mutually exclusive memory options. Zero requests all of a node's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryOption {
    PerNode(Memory),
    PerCpu(Memory),
    PerGpu(Memory),
}

impl MemoryOption {
    pub fn size(self) -> Memory {
        let (Self::PerNode(size) | Self::PerCpu(size) | Self::PerGpu(size)) = self;
        size
    }

    /// The memory on a node where the job has `cpus` CPUs and `gpus` GPUs.
    pub fn compute_per_node(self, cpus: u64, gpus: u64) -> Memory {
        match self {
            Self::PerNode(size) => size,
            Self::PerCpu(size) => size.saturating_mul(cpus),
            Self::PerGpu(size) => size.saturating_mul(gpus),
        }
    }
}

/// `--switches=count[@wait]`: a preference that expires after `wait`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switches {
    pub count: u32,
    pub wait: Option<Walltime>,
}

impl Job {
    /// A copy of the job for each name in `qos`, or one copy if it is `None`.
    pub fn split_by_qos(&self) -> Vec<Self> {
        let Some(list) = &self.qos else {
            return vec![self.clone()];
        };
        list.split(',')
            .filter(|name| !name.is_empty())
            .map(|name| Self {
                qos: Some(name.to_owned()),
                ..self.clone()
            })
            .collect()
    }

    /// Every GPU request, whichever option made it.
    pub fn gpu_requests(&self) -> impl Iterator<Item = &Gres> {
        self.gres
            .iter()
            .chain(&self.gpus)
            .chain(&self.gpus_per_task)
            .filter(|gres| gres.is_gpu() && gres.count > 0)
    }

    pub fn requests_gpus(&self) -> bool {
        self.gpu_requests().next().is_some()
    }

    /// The job's tasks on that many nodes: `--ntasks`, or else `--ntasks-per-node` or one on each.
    pub fn count_tasks(&self, nodes: u64) -> u64 {
        self.tasks.map_or(
            nodes.saturating_mul(self.tasks_per_node.unwrap_or(1).into()),
            u64::from,
        )
    }

    /// The job as long options, one word each and not yet quoted for a shell.
    pub fn to_options(&self) -> Vec<String> {
        let memory = match self.memory {
            None => ("mem", None),
            Some(MemoryOption::PerNode(size)) => ("mem", Some(size.to_slurm_string())),
            Some(MemoryOption::PerCpu(size)) => ("mem-per-cpu", Some(size.to_slurm_string())),
            Some(MemoryOption::PerGpu(size)) => ("mem-per-gpu", Some(size.to_slurm_string())),
        };
        let value_options = [
            ("partition", format_list(&self.partitions, String::clone)),
            ("account", self.account.clone()),
            ("qos", self.qos.clone()),
            ("reservation", self.reservation.clone()),
            ("array", format_optional(self.array.as_ref())),
            ("nodes", format_optional(self.nodes)),
            ("ntasks", format_optional(self.tasks)),
            ("ntasks-per-node", format_optional(self.tasks_per_node)),
            ("ntasks-per-socket", format_optional(self.tasks_per_socket)),
            ("ntasks-per-gpu", format_optional(self.tasks_per_gpu)),
            ("cpus-per-task", format_optional(self.cpus_per_task)),
            ("gres", format_list(&self.gres, Gres::to_string)),
            ("gpus", format_list(&self.gpus, Gres::format_without_name)),
            (
                "gpus-per-task",
                format_list(&self.gpus_per_task, Gres::format_without_name),
            ),
            ("cpus-per-gpu", format_optional(self.cpus_per_gpu)),
            memory,
            ("constraint", format_optional(self.constraint.as_ref())),
            ("nodelist", self.nodelist.clone()),
            ("exclude", self.exclude.clone()),
            ("switches", format_optional(self.switches)),
            ("time", self.time.map(Walltime::to_slurm_string)),
            ("time-min", self.time_min.map(Walltime::to_slurm_string)),
        ];
        let flags = [
            ("--exclusive", self.exclusive),
            ("--overcommit", self.overcommit),
        ];
        let value_options = value_options
            .into_iter()
            .filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
        value_options
            .chain(
                flags
                    .into_iter()
                    .filter(|(_, is_set)| *is_set)
                    .map(|(name, _)| name.to_owned()),
            )
            .collect()
    }
}

impl fmt::Display for NodeRange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.min == self.max {
            write!(f, "{}", self.min)
        } else {
            write!(f, "{}-{}", self.min, self.max)
        }
    }
}

impl fmt::Display for Switches {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.count)?;
        self.wait
            .map_or(Ok(()), |wait| write!(f, "@{}", wait.to_slurm_string()))
    }
}

fn format_optional(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

fn format_list<T>(items: &[T], format_item: impl Fn(&T) -> String) -> Option<String> {
    (!items.is_empty()).then(|| items.iter().map(format_item).collect::<Vec<_>>().join(","))
}
