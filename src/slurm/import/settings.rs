//! The settings of the whole cluster, and the defaults that partitions inherit from them.

use sask_facts::Memory;

use super::value::{FieldAccess, ValueResult, equals_any, find_item_value, parse_number};
use crate::slurm::KeyValueRecord;

const ENFORCE_KEY: &str = "AccountingStorageEnforce";

#[derive(Clone, Debug)]
pub(super) struct ClusterSettings {
    pub cluster: Option<String>,
    pub version: Option<String>,
    pub max_array_size: Option<u32>,
    pub max_array_tasks: Option<u32>,
    /// `select/linear`.
    pub allocates_whole_nodes: bool,
    /// `CR_Core` or `CR_Socket`, as opposed to `CR_CPU`.
    pub allocates_whole_cores: bool,
    pub one_task_per_core: bool,
    /// `None` if the input has no accounting settings.
    pub enforced: Option<AccountingEnforcement>,
    pub preemption: PreemptionType,
    /// Whether preemption cancels or requeues a job whose partition and QOS set no `PreemptMode`.
    pub preemption_ends_jobs: bool,
    /// `PriorityFlags=MAX_TRES` or `MAX_TRES_GRES`.
    pub bills_max_tres: bool,
    pub bills_gres_separately: bool,
    pub defaults: InheritedSettings,
}

/// `AccountingStorageEnforce`, including the flags that each flag implies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct AccountingEnforcement {
    pub associations: bool,
    pub limits: bool,
    /// A job may name only the QOS of its association.
    pub qos: bool,
}

impl AccountingEnforcement {
    pub(super) const ALL: Self = Self {
        associations: true,
        limits: true,
        qos: true,
    };
}

/// `PreemptType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PreemptionType {
    Off,
    ByPartition,
    ByQos,
    Unknown,
}

/// Slurm keeps each memory setting either per node or per CPU, never both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MemoryRule {
    PerNode(Memory),
    PerCpu(Memory),
    /// Explicitly `UNLIMITED`, which overrides the cluster's value.
    Unlimited,
}

/// The settings that the cluster and each partition both have.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct InheritedSettings {
    pub memory: Option<MemoryRule>,
    pub max_memory: Option<MemoryRule>,
    pub memory_per_gpu: Option<Memory>,
    pub cpus_per_gpu: Option<u32>,
}

impl Default for ClusterSettings {
    /// For input without settings. Most clusters allocate whole cores.
    fn default() -> Self {
        Self {
            cluster: None,
            version: None,
            max_array_size: None,
            max_array_tasks: None,
            allocates_whole_nodes: false,
            allocates_whole_cores: true,
            one_task_per_core: false,
            enforced: None,
            preemption: PreemptionType::Unknown,
            preemption_ends_jobs: false,
            bills_max_tres: false,
            bills_gres_separately: false,
            defaults: InheritedSettings::default(),
        }
    }
}

impl ClusterSettings {
    /// Reads the settings of `slurm.conf` or of `scontrol show config`.
    pub(super) fn parse(settings: &KeyValueRecord) -> ValueResult<Self> {
        let limits = settings.list_contains(ENFORCE_KEY, &["limits", "safe", "all", "2"]);
        let qos = settings.list_contains(ENFORCE_KEY, &["qos", "all"]);
        let associations =
            limits || qos || settings.list_contains(ENFORCE_KEY, &["associations", "wckeys", "1"]);
        let has_accounting_keys = [ENFORCE_KEY, "AccountingStorageType"]
            .iter()
            .any(|key| settings.get_raw(key).is_some());
        let array_tasks = settings
            .get("SchedulerParameters")
            .and_then(|list| find_item_value(list, "max_array_tasks"));
        Ok(Self {
            cluster: settings.get("ClusterName").map(str::to_lowercase),
            version: settings.get("SLURM_VERSION").map(str::to_owned),
            max_array_size: settings.get_number("MaxArraySize")?.or(Some(1001)),
            max_array_tasks: array_tasks
                .map_or(Ok(None), |value| parse_number("max_array_tasks", value))?,
            allocates_whole_nodes: uses_plugin(settings, "SelectType", "linear"),
            allocates_whole_cores: !settings
                .list_contains("SelectTypeParameters", &["CR_CPU", "CR_CPU_Memory"]),
            one_task_per_core: settings
                .list_contains("SelectTypeParameters", &["CR_ONE_TASK_PER_CORE"]),
            enforced: has_accounting_keys.then_some(AccountingEnforcement {
                associations,
                limits,
                qos,
            }),
            preemption: if uses_plugin(settings, "PreemptType", "partition_prio") {
                PreemptionType::ByPartition
            } else if uses_plugin(settings, "PreemptType", "qos") {
                PreemptionType::ByQos
            } else {
                PreemptionType::Off
            },
            preemption_ends_jobs: parse_preemption_ends_jobs(settings).unwrap_or(false),
            bills_max_tres: settings.list_contains("PriorityFlags", &["MAX_TRES", "MAX_TRES_GRES"]),
            bills_gres_separately: settings.list_contains("PriorityFlags", &["MAX_TRES_GRES"]),
            defaults: InheritedSettings::parse(settings)?,
        })
    }
}

/// Whether `PreemptMode` cancels or requeues, or `None` if it is left to the cluster.
pub(super) fn parse_preemption_ends_jobs(fields: &impl FieldAccess) -> Option<bool> {
    let overrides_cluster_mode = fields
        .get_list("PreemptMode")
        .any(|mode| !equals_any(mode, &["cluster", "within"]));
    overrides_cluster_mode.then(|| fields.list_contains("PreemptMode", &["CANCEL", "REQUEUE"]))
}

impl InheritedSettings {
    pub(super) fn parse(record: &KeyValueRecord) -> ValueResult<Self> {
        let default = MemoryRule::parse(record, "DefMemPerNode", "DefMemPerCPU")?;
        Ok(Self {
            memory: default.filter(|rule| *rule != MemoryRule::Unlimited),
            max_memory: MemoryRule::parse(record, "MaxMemPerNode", "MaxMemPerCPU")?,
            memory_per_gpu: parse_job_default(record, "DefMemPerGPU")?
                .filter(|mib| *mib > 0)
                .map(|mib| Memory::from_mib(mib.into())),
            cpus_per_gpu: parse_job_default(record, "DefCpuPerGPU")?.filter(|cpus| *cpus > 0),
        })
    }

    /// A partition's own settings, and the cluster's where it has none.
    pub(super) fn or(self, cluster: Self) -> Self {
        Self {
            memory: self.memory.or(cluster.memory),
            max_memory: self.max_memory.or(cluster.max_memory),
            memory_per_gpu: self.memory_per_gpu.or(cluster.memory_per_gpu),
            cpus_per_gpu: self.cpus_per_gpu.or(cluster.cpus_per_gpu),
        }
    }
}

impl MemoryRule {
    /// Slurm stores "not set" as zero for a node, which scontrol prints as `UNLIMITED`.
    fn parse(record: &KeyValueRecord, per_node: &str, per_cpu: &str) -> ValueResult<Option<Self>> {
        Ok(if record.get(per_node).is_some() {
            parse_memory(record, per_node)?.map(Self::PerNode)
        } else if record.get(per_cpu).is_some() {
            Some(parse_memory(record, per_cpu)?.map_or(Self::Unlimited, Self::PerCpu))
        } else {
            None
        })
    }

    /// The size per node and the size per CPU.
    pub(super) fn split_by_scope(rule: Option<Self>) -> (Option<Memory>, Option<Memory>) {
        match rule {
            Some(Self::PerNode(size)) => (Some(size), None),
            Some(Self::PerCpu(size)) => (None, Some(size)),
            Some(Self::Unlimited) | None => (None, None),
        }
    }
}

fn uses_plugin(settings: &KeyValueRecord, key: &str, plugin: &str) -> bool {
    (settings.get(key).and_then(|value| value.rsplit('/').next()))
        .is_some_and(|name| equals_any(name, &[plugin]))
}

/// `slurm.conf` has a key for each of these settings, and scontrol lists them in `JobDefaults`.
fn parse_job_default(record: &KeyValueRecord, key: &str) -> ValueResult<Option<u32>> {
    let value = record
        .get(key)
        .or_else(|| find_item_value(record.get("JobDefaults")?, key));
    value.map_or(Ok(None), |value| parse_number(key, value))
}

/// scontrol prints an `UNLIMITED` from `slurm.conf` as the largest number.
fn parse_memory(record: &KeyValueRecord, key: &str) -> ValueResult<Option<Memory>> {
    let mib = record
        .get_number::<u64>(key)?
        .filter(|mib| (1..i64::MAX as u64).contains(mib));
    Ok(mib.map(Memory::from_mib))
}
