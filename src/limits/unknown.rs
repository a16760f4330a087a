//! A limit that a job may or may not meet.

#[derive(Clone, Debug, PartialEq)]
pub enum UnknownLimit<'a> {
    PartitionExists,
    /// The partition is `DOWN`: it queues jobs for an unknown time.
    PartitionDown,
    PartitionNames,
    DefaultPartition,
    TimeLimit,
    ArraySize,

    Hardware,
    CpusPerNode,
    GpusPerNode,
    MemoryPerNode,
    NodeCount,
    PartitionGpuTypes,
    PartitionNodeTypes,
    GpuTypeNames,
    /// Whether the nodes have the generic resource of this name.
    OtherGres(String),
    /// Whether the GPUs meet the request. The solver adds it, since sbatch has no such option.
    GpuModel,
    GpuMemory,

    Accounting,
    QosLimits(&'a str),
    Group(&'a [String]),
    Account(&'a [String]),
    QosAccess(String),
    DefaultQos(&'a [String]),
}

impl UnknownLimit<'_> {
    /// Whether the user may be unable to use the partition at all.
    pub fn is_about_access(&self) -> bool {
        matches!(
            self,
            Self::PartitionExists
                | Self::PartitionDown
                | Self::Group(_)
                | Self::Account(_)
                | Self::QosAccess(_)
                | Self::DefaultQos(_)
        )
    }

    /// Whether a node may be too small for the job.
    pub fn is_about_node_size(&self) -> bool {
        matches!(
            self,
            Self::Hardware | Self::CpusPerNode | Self::GpusPerNode | Self::MemoryPerNode
        )
    }
}
