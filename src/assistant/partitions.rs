//! A site's partitions with the limits that the user meets on each.

use sask_facts::site::{KnownBound, NodeGroup};
use sask_facts::{Memory, Site, Walltime};

use crate::limits::{AccessTable, EffectiveLimits, LimitRange};

/// Every partition of a site that is not hidden.
pub struct PartitionTable<'a> {
    pub site_id: &'a str,
    pub site: &'a Site,
    pub partitions: Vec<EffectiveLimits<'a>>,
}

/// The limits that a row of the partition table shows.
pub struct PartitionSummary<'l, 'a> {
    pub limits: &'l EffectiveLimits<'a>,
    pub time: LimitRange<'a, Walltime>,
    pub nodes: LimitRange<'a, u64>,
    pub cpus_per_node: LimitRange<'a, u64>,
    pub memory_per_node: LimitRange<'a, Memory>,
    /// `None` for a partition without GPUs.
    pub gpus_per_node: Option<LimitRange<'a, u64>>,
}

impl<'a> PartitionTable<'a> {
    pub fn new(site_id: &'a str, site: &'a Site) -> Self {
        let table = AccessTable::new(site);
        let visible = site.partitions.iter().filter(|partition| !partition.hidden);
        Self {
            site_id,
            site,
            partitions: visible
                .map(|partition| EffectiveLimits::new(&table, partition, None, None))
                .collect(),
        }
    }
}

impl<'l, 'a> PartitionSummary<'l, 'a> {
    pub fn new(limits: &'l EffectiveLimits<'a>) -> Self {
        let has_gpus = limits
            .iter_node_groups()
            .any(|group| !group.gpus.is_empty());
        Self {
            limits,
            time: limits.time(),
            nodes: limits.nodes(),
            cpus_per_node: limits.cpus_per_node(),
            memory_per_node: limits.memory_per_node(),
            gpus_per_node: has_gpus.then(|| limits.gpus_per_node(&Default::default())),
        }
    }

    /// The CPUs that a job can get on one node of `group`.
    pub fn get_usable_cpus(&self, group: &NodeGroup) -> KnownBound<u32> {
        apply_limit(group.cpus, find_configured_count(&self.cpus_per_node))
    }

    /// The memory that a job can get on one node of `group`, or else what is installed.
    pub fn get_usable_memory(&self, group: &NodeGroup) -> KnownBound<Memory> {
        let size = group
            .memory
            .exact()
            .or(group.installed_memory)
            .map_or(group.memory, KnownBound::Exactly);
        apply_limit(
            size,
            self.memory_per_node.configured().map(|limit| limit.maximum),
        )
    }

    /// As many of a node's `count` GPUs as a job can get.
    pub fn get_usable_gpus(&self, count: KnownBound<u32>) -> KnownBound<u32> {
        apply_limit(
            count,
            self.gpus_per_node.as_ref().and_then(find_configured_count),
        )
    }

    /// Whether another account or QOS raises one of the limits.
    pub fn has_raised_limit(&self) -> bool {
        let counts = [
            Some(self.nodes),
            Some(self.cpus_per_node),
            self.gpus_per_node,
        ];
        self.time.raised.is_some()
            || self.memory_per_node.raised.is_some()
            || counts.iter().flatten().any(|range| range.raised.is_some())
    }
}

fn find_configured_count(range: &LimitRange<u64>) -> Option<u32> {
    range.configured()?.maximum.try_into().ok()
}

fn apply_limit<T: Copy + Ord>(figure: KnownBound<T>, limit: Option<T>) -> KnownBound<T> {
    match (figure.lower_bound(), limit) {
        (Some(amount), Some(limit)) if limit <= amount => KnownBound::Exactly(limit),
        _ => figure,
    }
}
