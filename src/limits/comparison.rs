//! A violation as two comparable amounts, for ranking near misses, searching limits and JSON.

use sask_facts::site::{Partition, Resource};

use super::{LimitScope, LimitSource, Violation};

/// The requested amount and the limit that it violates, in one unit.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison<'a> {
    pub quantity: LimitQuantity,
    pub scope: LimitScope,
    pub requested: u64,
    /// A minimum if `scope` is [`LimitScope::MinPerJob`], and otherwise a maximum.
    pub limit: u64,
    pub source: LimitSource<'a>,
}

/// What a limit counts.
#[derive(Clone, Debug, PartialEq)]
pub enum LimitQuantity {
    /// In minutes.
    Time,
    /// Memory is in MiB.
    Resource(Resource),
    /// A generic resource other than GPUs, by name.
    Gres(String),
    ArrayIndex,
    ArrayTasks,
}

impl Comparison<'_> {
    pub fn is_excess(&self) -> bool {
        self.scope != LimitScope::MinPerJob
    }
}

impl<'a> Violation<'a> {
    /// `None` if the violated limit is not an amount. `partition` is where the job was checked;
    /// it tells the partition's own per-node limits from those of the hardware.
    pub fn to_comparison(&self, partition: Option<&Partition>) -> Option<Comparison<'a>> {
        use LimitScope::{Job, MinPerJob, Node};
        use LimitSource::Hardware;

        let node_limit_source = |is_partition_limit| match is_partition_limit {
            true => LimitSource::Partition,
            false => Hardware,
        };
        let nodes = LimitQuantity::Resource(Resource::Nodes);
        let (quantity, scope, requested, limit, source) = match *self {
            Self::Time {
                requested,
                maximum,
                source,
            } => (
                LimitQuantity::Time,
                Job,
                requested.minutes(),
                maximum.minutes(),
                source,
            ),
            Self::TooManyNodes { requested, maximum } => (
                nodes,
                Job,
                requested,
                maximum.into(),
                LimitSource::Partition,
            ),
            Self::TooFewNodes { requested, minimum } => (
                nodes,
                MinPerJob,
                requested,
                minimum.into(),
                LimitSource::Partition,
            ),
            Self::TooFewEligibleNodes {
                requested, maximum, ..
            } => (nodes, Job, requested, maximum, Hardware),
            Self::GresPerNode {
                ref name,
                requested,
                maximum,
            } => {
                let quantity = match name.as_str() {
                    "gpu" => LimitQuantity::Resource(Resource::Gpus(None)),
                    _ => LimitQuantity::Gres(name.clone()),
                };
                (quantity, Node, requested, maximum, Hardware)
            }
            Self::CpusPerNode {
                requested, maximum, ..
            } => {
                let partition_limit = partition.and_then(|partition| partition.max_cpus_per_node);
                let source = node_limit_source(partition_limit.map(u64::from) == Some(maximum));
                (
                    LimitQuantity::Resource(Resource::Cpus),
                    Node,
                    requested,
                    maximum,
                    source,
                )
            }
            Self::MemoryPerNode {
                requested, maximum, ..
            } => {
                let partition_limit = partition.and_then(|partition| partition.max_memory_per_node);
                let source = node_limit_source(partition_limit == Some(maximum));
                (
                    LimitQuantity::Resource(Resource::Memory),
                    Node,
                    requested.mib(),
                    maximum.mib(),
                    source,
                )
            }
            Self::TotalCapacity {
                ref resource,
                requested,
                maximum,
                ..
            } => (
                LimitQuantity::Resource(resource.clone()),
                Job,
                requested,
                maximum,
                Hardware,
            ),
            Self::Quota {
                source,
                scope,
                ref resource,
                requested,
                limit,
            } => (
                LimitQuantity::Resource(resource.clone()),
                scope,
                requested,
                limit,
                source,
            ),
            Self::ArrayIndex { requested, size } => {
                let highest_index = size.saturating_sub(1).into();
                (
                    LimitQuantity::ArrayIndex,
                    Job,
                    requested.into(),
                    highest_index,
                    LimitSource::Slurm,
                )
            }
            Self::ArrayTasks {
                requested,
                maximum,
                source,
            } => (
                LimitQuantity::ArrayTasks,
                Job,
                requested,
                maximum.into(),
                source,
            ),
            _ => return None,
        };
        Some(Comparison {
            quantity,
            scope,
            requested,
            limit,
            source,
        })
    }

    /// How far the job is from meeting the limit, to find the nearest miss. A partition of the
    /// wrong kind is further than any amount that is too large.
    pub fn distance_to_fit(&self) -> u64 {
        let (larger, smaller) = match (self, self.to_comparison(None)) {
            (Self::TooFewNodes { requested, minimum }, _) => (u64::from(*minimum), *requested),
            (_, Some(comparison)) if comparison.is_excess() => {
                (comparison.requested, comparison.limit)
            }
            _ => return 10_000,
        };
        1999 - smaller.min(larger).saturating_mul(999) / larger.max(1)
    }
}
