//! What a job gets on a partition for an option that it omits.

use sask_facts::{Memory, TimeLimit, Walltime};

use super::EffectiveLimits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultTime {
    /// `DefaultTime`.
    Configured(Walltime),
    /// With no `DefaultTime`, Slurm uses the time limit.
    TimeLimit(Walltime),
    Unlimited,
}

/// The memory of a job without GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultMemory {
    PerCpu(Memory),
    PerNode(Memory),
    WholeNode,
}

impl EffectiveLimits<'_> {
    /// `None` if it is not published. Only the controller shows that no default is set.
    pub fn default_time(&self) -> Option<DefaultTime> {
        if let Some(time) = self.partition.default_time {
            return Some(DefaultTime::Configured(time));
        }
        if !self.site().is_from_controller() {
            return None;
        }
        let is_unlimited = self.partition.max_time == TimeLimit::Unlimited;
        (self.time().default_maximum().map(DefaultTime::TimeLimit))
            .or(is_unlimited.then_some(DefaultTime::Unlimited))
    }

    /// `None` if it is not published.
    pub fn default_memory(&self) -> Option<DefaultMemory> {
        match (
            self.partition.default_memory_per_cpu,
            self.partition.default_memory_per_node,
        ) {
            (Some(size), _) => Some(DefaultMemory::PerCpu(size)),
            (_, Some(Memory::ZERO)) => Some(DefaultMemory::WholeNode),
            (_, Some(size)) => Some(DefaultMemory::PerNode(size)),
            (None, None) => self
                .site()
                .is_from_controller()
                .then_some(DefaultMemory::WholeNode),
        }
    }
}
