//! Partitions: which nodes they hold, their limits and defaults, and who may use them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{SourceSection, toml_shapes};
use crate::serde_text::define_keywords;
use crate::{Memory, TimeLimit, Walltime};

/// Apart from `max_time`, a limit that is left out does not exist: the hardware is the limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Partition {
    /// Empty at a site that publishes no partitions.
    pub name: String,
    /// The group of its first node stands first.
    #[serde(with = "toml_shapes::members")]
    pub nodes: Vec<PartitionMember>,
    /// The total, where the counts of its groups are not known.
    pub node_count: Option<u32>,
    /// The partition holds some of the listed groups, and the site does not say which.
    pub nodes_unconfirmed: bool,
    pub default: bool,
    pub state: State,
    pub hidden: bool,
    pub sharing: Sharing,

    pub max_time: TimeLimit,
    pub min_nodes: Option<u32>,
    pub max_nodes: Option<u32>,
    /// Only jobs with a GPU are admitted or routed here.
    pub gpu_jobs_only: bool,
    pub max_cpus_per_node: Option<u32>,
    pub max_memory_per_node: Option<Memory>,
    pub max_memory_per_cpu: Option<Memory>,

    pub default_time: Option<Walltime>,
    /// Zero is all of the node's memory.
    pub default_memory_per_node: Option<Memory>,
    pub default_memory_per_cpu: Option<Memory>,
    pub default_memory_per_gpu: Option<Memory>,
    pub default_cpus_per_gpu: Option<u32>,

    /// The partition's own QOS. Its limits are unknown if the site has no such `[qos]` table.
    pub qos: Option<String>,
    /// An empty allow list allows all, and only then does the deny list count.
    pub allow_groups: Vec<String>,
    pub allow_accounts: Vec<String>,
    pub deny_accounts: Vec<String>,
    pub allow_qos: Vec<String>,
    pub deny_qos: Vec<String>,
    /// Slurm's `ReqResv`.
    pub needs_reservation: bool,
    /// Jobs here can be cancelled or requeued to make room for others.
    pub preemptible: bool,
    pub billing: Option<Billing>,

    pub note: Option<String>,
    pub source: Option<SourceSection>,
}

impl Partition {
    /// The name, or a placeholder at a site that publishes no partitions.
    pub fn label(&self) -> &str {
        if self.name.is_empty() {
            "the cluster"
        } else {
            &self.name
        }
    }
}

/// A partition's part of a group of nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PartitionMember {
    pub group: String,
    /// `None` is the whole group.
    pub count: Option<u32>,
    /// The group's index in `Site::nodes`, set by validation.
    pub index: usize,
}

define_keywords! {
    /// Whether a partition runs new jobs.
    State {
        Up = "up",
        /// It rejects new jobs: `DRAIN`, `INACTIVE` or `RootOnly`.
        Closed = "closed",
        /// The site mentions it only in passing.
        Unconfirmed = "unconfirmed",
        /// It accepts jobs, which wait until it is up again.
        Down = "down",
    }
}

define_keywords! {
    /// Whether jobs share a node.
    Sharing {
        Unknown = "unknown",
        Shared = "shared",
        Exclusive = "exclusive",
    }
}

/// Slurm's `TRESBillingWeights`: the cost of each resource for an hour.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Billing {
    pub cpu: f64,
    /// For each GiB.
    pub memory_gb: f64,
    pub node: f64,
    pub gpu: f64,
    /// By GRES type, on top of `gpu`.
    pub gpu_types: BTreeMap<String, f64>,
    /// `PriorityFlags=MAX_TRES`: a node is billed for its most expensive resource, not the sum.
    pub largest_only: bool,
    /// `PriorityFlags=MAX_TRES_GRES`: with `largest_only`, GPUs are added to the most expensive
    /// other resource.
    pub gpus_on_top: bool,
}
