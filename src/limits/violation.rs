//! A limit that a job violates.

use sask_facts::site::{Limits, Resource, SiteOption, Tres};
use sask_facts::{Memory, Walltime};

#[derive(Clone, Debug, PartialEq)]
pub enum Violation<'a> {
    OptionRequired(SiteOption),
    NoSuchPartition {
        name: String,
        suggestion: Option<&'a str>,
    },
    PartitionClosed,
    NeedsReservation,
    NeedsGpu,

    GroupDenied {
        allowed: &'a [String],
    },
    NoAccount,
    AccountNotGranted {
        account: String,
    },
    AccountDenied {
        account: String,
        allowed: &'a [String],
    },
    NoSuchQos {
        qos: String,
    },
    QosNotGranted {
        qos: String,
        granted: &'a [String],
    },
    QosDenied {
        qos: String,
        allowed: &'a [String],
    },

    Time {
        requested: Walltime,
        maximum: Walltime,
        source: LimitSource<'a>,
    },
    TooManyNodes {
        requested: u64,
        maximum: u32,
    },
    TooFewNodes {
        requested: u64,
        minimum: u32,
    },

    NoFeature {
        constraint: String,
    },
    NoGres {
        name: String,
        kind: Option<String>,
    },
    GresPerNode {
        name: String,
        requested: u64,
        maximum: u64,
    },
    CpusPerNode {
        requested: u64,
        maximum: u64,
        /// `MaxMemPerCPU` raised the CPU count to `requested`.
        is_raised_by_memory: bool,
    },
    MemoryPerNode {
        requested: Memory,
        maximum: Memory,
        /// False if `requested` is the partition's default.
        is_explicit: bool,
    },
    IneligibleNode {
        host: String,
    },
    TooFewEligibleNodes {
        requested: u64,
        maximum: u64,
        is_whole_partition: bool,
    },
    /// The tasks or GPUs exceed the capacity of the `nodes` that the job can get.
    TotalCapacity {
        resource: Resource,
        requested: u64,
        maximum: u64,
        nodes: u64,
    },

    Quota {
        source: LimitSource<'a>,
        scope: LimitScope,
        resource: Resource,
        requested: u64,
        limit: u64,
    },
    ArrayIndex {
        requested: u32,
        size: u32,
    },
    ArrayTasks {
        requested: u64,
        maximum: u32,
        source: LimitSource<'a>,
    },
}

/// What sets a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimitSource<'a> {
    /// A global setting, or a limit of Slurm itself.
    Slurm,
    /// The size or number of the partition's nodes.
    Hardware,
    Partition,
    Qos(&'a str),
    Account(&'a str),
}

/// What an accounting limit applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimitScope {
    Job,
    Node,
    User,
    Account,
    Group,
    /// The amount times the job's minutes.
    Minutes,
    /// A minimum for each job.
    MinPerJob,
}

impl LimitScope {
    pub const ALL: [Self; 7] = [
        Self::Job,
        Self::Node,
        Self::User,
        Self::Account,
        Self::Group,
        Self::Minutes,
        Self::MinPerJob,
    ];

    /// The amounts that `limits` sets for this scope.
    pub fn get_tres(self, limits: &Limits) -> &Tres {
        match self {
            Self::Job => &limits.per_job,
            Self::Node => &limits.per_node,
            Self::User => &limits.per_user,
            Self::Account => &limits.per_account,
            Self::Group => &limits.in_total,
            Self::Minutes => &limits.minutes_per_job,
            Self::MinPerJob => &limits.at_least,
        }
    }
}

/// The family of sbatch options that a limit is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionGroup {
    Partition,
    Account,
    Qos,
    Time,
    Nodes,
    /// Tasks, or their CPUs.
    Cpus,
    Memory,
    Gres,
    Constraint,
    Nodelist,
    Array,
}

impl Violation<'_> {
    pub fn option_group(&self) -> OptionGroup {
        match self {
            Self::OptionRequired(SiteOption::Partition)
            | Self::NoSuchPartition { .. }
            | Self::PartitionClosed
            | Self::NeedsReservation
            | Self::NeedsGpu
            | Self::GroupDenied { .. } => OptionGroup::Partition,
            Self::OptionRequired(SiteOption::Account)
            | Self::NoAccount
            | Self::AccountNotGranted { .. }
            | Self::AccountDenied { .. } => OptionGroup::Account,
            Self::OptionRequired(SiteOption::Qos)
            | Self::NoSuchQos { .. }
            | Self::QosNotGranted { .. }
            | Self::QosDenied { .. } => OptionGroup::Qos,
            Self::OptionRequired(SiteOption::Time) | Self::Time { .. } => OptionGroup::Time,
            Self::TooManyNodes { .. }
            | Self::TooFewNodes { .. }
            | Self::TooFewEligibleNodes { .. } => OptionGroup::Nodes,
            Self::OptionRequired(SiteOption::Memory)
            | Self::MemoryPerNode { .. }
            | Self::CpusPerNode {
                is_raised_by_memory: true,
                ..
            } => OptionGroup::Memory,
            Self::CpusPerNode { .. } => OptionGroup::Cpus,
            Self::NoGres { .. } | Self::GresPerNode { .. } => OptionGroup::Gres,
            Self::NoFeature { .. } => OptionGroup::Constraint,
            Self::IneligibleNode { .. } => OptionGroup::Nodelist,
            Self::ArrayIndex { .. } | Self::ArrayTasks { .. } => OptionGroup::Array,
            Self::TotalCapacity { resource, .. } | Self::Quota { resource, .. } => match resource {
                Resource::Cpus | Resource::Billing => OptionGroup::Cpus,
                Resource::Memory => OptionGroup::Memory,
                Resource::Nodes => OptionGroup::Nodes,
                Resource::Gpus(_) => OptionGroup::Gres,
            },
        }
    }

    /// Whether the limit is about the user's permissions, and not about the job.
    pub fn is_about_access(&self) -> bool {
        matches!(
            self,
            Self::GroupDenied { .. }
                | Self::NoAccount
                | Self::AccountNotGranted { .. }
                | Self::AccountDenied { .. }
                | Self::QosNotGranted { .. }
        )
    }
}
