//! A job in the user's terms: what the question parser produces and the solver lays out.

use sask_facts::{ArraySpec, Constraint, Gres, Memory, Walltime};

use super::workload::Workload;
use crate::slurm::hardware::GpuRequirement;

/// An empty field was not requested, and the solver is free to choose it. Counts are at least 1.
/// For a sweep, every field describes one run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub time: Option<Walltime>,
    pub nodes: Option<u32>,

    /// In the whole job.
    pub gpus: Option<u32>,
    pub gpus_per_node: Option<u32>,
    pub gpus_per_task: Option<u32>,
    /// The acceptable GPUs. It requests none by itself: the parser also sets a count.
    pub gpu: GpuRequirement,
    /// Generic resources other than GPUs, per node: `shard:2`.
    pub other_gres: Vec<Gres>,

    /// Processes (MPI ranks) in the whole job.
    pub tasks: Option<u32>,
    pub tasks_per_node: Option<u32>,
    pub tasks_per_gpu: Option<u32>,
    /// Threads of each task.
    pub cpus_per_task: Option<u32>,
    /// "48 cores": in the whole job, without a division into tasks and threads.
    pub cores: Option<u32>,
    pub cores_per_node: Option<u32>,
    pub cpus_per_gpu: Option<u32>,

    pub memory: Option<MemoryRequest>,

    /// In the site's own feature names.
    pub constraint: Option<Constraint>,
    pub excluded_features: Vec<String>,
    /// Node groups, by name, of which any is acceptable: "on the HIM nodes".
    pub node_groups: Vec<String>,
    /// Partitions of which any is acceptable. The site's spelling where it has them, else as typed.
    pub partitions: Vec<String>,
    /// The job is submitted to all of `partitions`, as with `-p a,b`.
    pub is_partition_list: bool,
    pub excluded_partitions: Vec<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
    /// No other job may share its nodes.
    pub exclusive: bool,
    /// At most this many network islands (leaf switches).
    pub islands: Option<u32>,

    pub interactive: Option<InteractiveMode>,
    /// Independent runs of the same job.
    pub sweep: Option<ArraySpec>,
    /// The user asks for a sweep's runs to be packed into whole nodes.
    pub packed: bool,
    /// `Some(true)`: the program can checkpoint, or a chain of jobs is asked for. `Some(false)`: it cannot.
    pub restartable: Option<bool>,
    /// The question names MPI, so cores are ranks and not threads.
    pub mpi: bool,

    /// The script or command that the question names.
    pub workload: Option<Workload>,
    /// Other sbatch options from the question, one unquoted word each: `--mail-type=END`.
    pub other_options: Vec<String>,
    pub units: DisplayUnits,
}

impl Request {
    pub fn requests_gpus(&self) -> bool {
        self.gpus
            .or(self.gpus_per_node)
            .or(self.gpus_per_task)
            .is_some()
    }

    /// The value of one of `other_options`, such as `--reservation`.
    pub fn get_other_option(&self, name: &str) -> Option<&str> {
        self.other_options
            .iter()
            .rev()
            .find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    /// The same request, without any amount of nodes, tasks, CPUs, GPUs or memory.
    pub fn without_size(&self) -> Self {
        Self {
            nodes: None,
            gpus: None,
            gpus_per_node: None,
            gpus_per_task: None,
            tasks: None,
            tasks_per_node: None,
            tasks_per_gpu: None,
            cpus_per_task: None,
            cores: None,
            cores_per_node: None,
            cpus_per_gpu: None,
            memory: None,
            ..self.clone()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MemoryRequest {
    /// With GB read as GiB. Zero is all of a node's memory.
    pub size: Memory,
    /// The smaller, decimal reading of "300 GB" (300000 MB). `None` for GiB, `G` and flags.
    pub decimal: Option<Memory>,
    pub scope: MemoryScope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryScope {
    Node,
    Cpu,
    Task,
    Gpu,
    Job,
}

/// How an interactive job is to start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InteractiveMode {
    /// With the command that the site prefers.
    Any,
    Srun,
    Salloc,
}

/// The units in which the user gave the time and the memory, so that a response can use them too.
#[derive(Clone, Copy, Debug, Default)]
pub struct DisplayUnits {
    pub time: Option<TimeUnit>,
    pub memory: Option<MemoryUnit>,
}

/// Two requests for the same job are equal in whichever units they were given.
impl PartialEq for DisplayUnits {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    Minute,
    Hour,
    Day,
    Week,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryUnit {
    Megabyte,
    Gigabyte,
    Terabyte,
}
