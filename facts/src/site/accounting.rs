//! Limits from Slurm's accounting database: QOS, and a user's associations.

use serde::{Deserialize, Serialize};

use super::{Site, SourceSection, toml_shapes};
use crate::Walltime;
use crate::serde_text::define_keywords;

define_keywords! {
    /// How much is known about the limits in QOS and associations.
    Accounting {
        /// Slurm enforces none beyond those that the file lists.
        Listed = "listed",
        /// Slurm enforces them, and they could not be read.
        Unknown = "unknown",
    }
}

/// A trackable resource. Memory is counted in MiB.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Resource {
    Cpus,
    Memory,
    Nodes,
    /// Of one GRES type, or of all.
    Gpus(Option<String>),
    Billing,
}

/// Amounts of trackable resources, written `{ cpus = 64, memory = "1T", "gpus:a100" = 4 }`.
pub type Tres = Vec<(Resource, u64)>;

/// The limits that a QOS or an association can set. One that is left out is not set there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// `MaxWall`.
    pub time: Option<Walltime>,
    /// `MaxTRESPerJob`.
    #[serde(with = "toml_shapes::tres")]
    pub per_job: Tres,
    /// `MaxTRESPerNode`.
    #[serde(with = "toml_shapes::tres")]
    pub per_node: Tres,
    /// `MaxTRESPerUser`.
    #[serde(with = "toml_shapes::tres")]
    pub per_user: Tres,
    /// `MaxTRESPerAccount`.
    #[serde(with = "toml_shapes::tres")]
    pub per_account: Tres,
    /// `GrpTRES`. For an association, the least along its chain of parents.
    #[serde(with = "toml_shapes::tres")]
    pub in_total: Tres,
    /// `MaxTRESMinsPerJob`: each amount times the job's minutes.
    #[serde(with = "toml_shapes::tres")]
    pub minutes_per_job: Tres,
    /// `MinTRESPerJob`.
    #[serde(with = "toml_shapes::tres")]
    pub at_least: Tres,
    /// `MaxJobs`, for a user.
    pub running_jobs: Option<u32>,
    /// `MaxSubmitJobs`, for a user. Each task of an array counts.
    pub submitted_jobs: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Qos {
    pub name: String,
    pub limits: Limits,
    /// `OverPartQOS`: its limits come before those of the partition's QOS.
    pub overrides_partition_qos: bool,
    /// `PartitionTimeLimit`.
    pub overrides_max_time: bool,
    /// `PartitionMaxNodes`.
    pub overrides_max_nodes: bool,
    /// `PartitionMinNodes`.
    pub overrides_min_nodes: bool,
    /// `RequiresReservation`.
    pub needs_reservation: bool,
    /// Another QOS can preempt its jobs.
    pub preemptible: bool,
    /// `UsageFactor`, which scales the cost.
    pub usage_factor: Option<f64>,
    pub note: Option<String>,
    pub source: Option<SourceSection>,
}

/// One user's permissions on one cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UserAccess {
    /// Unix groups, if they could be read.
    pub groups: Option<Vec<String>>,
    /// Root is exempt from `AllowGroups`.
    pub is_superuser: bool,
    /// `None` if Slurm does not enforce associations, or they could not be read.
    pub associations: Option<Vec<Association>>,
    pub default_account: Option<String>,
}

/// The user's membership of an account, with all that it inherits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Association {
    pub account: String,
    /// Its ancestor accounts, if the Slurm release lets `AllowAccounts` name those.
    pub parents: Vec<String>,
    /// The one partition that it is for, or `None` for all others.
    pub partition: Option<String>,
    pub qos: Vec<String>,
    pub default_qos: Option<String>,
    pub limits: Limits,
}

impl Site {
    /// Slurm ignores letter case in QOS names.
    pub fn find_qos(&self, name: &str) -> Option<&Qos> {
        self.qos
            .iter()
            .find(|qos| qos.name.eq_ignore_ascii_case(name))
    }
}
