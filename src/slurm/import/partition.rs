//! One partition, from its line in `slurm.conf` or its record in `scontrol show partition`.

use sask_facts::TimeLimit;
use sask_facts::site::{Billing, Partition, Sharing, State};

use super::settings::{
    ClusterSettings, InheritedSettings, MemoryRule, PreemptionType, parse_preemption_ends_jobs,
};
use super::value::{
    FieldAccess, ValueResult, equals_any, format_invalid_value, parse_factor, split_items,
};
use crate::slurm::KeyValueRecord;

/// A partition, and the values that are resolved once all nodes and partitions are known.
#[derive(Clone, Debug)]
pub(super) struct UnresolvedPartition {
    /// Its `preemptible` applies only if a partition of a higher tier shares some of its nodes.
    pub partition: Partition,
    /// The value of `Nodes`.
    pub hosts: String,
    pub priority_tier: u32,
    /// Only its `State` keeps it from running jobs.
    pub is_unavailable: bool,
    pub max_cpus_per_socket: Option<u32>,
}

pub(super) fn parse_partition(
    record: &KeyValueRecord,
    settings: &ClusterSettings,
) -> ValueResult<UnresolvedPartition> {
    let defaults = InheritedSettings::parse(record)?.or(settings.defaults);
    let (default_memory_per_node, default_memory_per_cpu) = match defaults.memory {
        // With no default anywhere, a job that gives no memory takes all of its nodes'.
        None if settings.enforced.is_some() => (Some(sask_facts::Memory::ZERO), None),
        rule => MemoryRule::split_by_scope(rule),
    };
    let (max_memory_per_node, max_memory_per_cpu) = MemoryRule::split_by_scope(defaults.max_memory);
    let max_time = record.get_time("MaxTime")?;
    let min_nodes = record
        .get_number::<u32>("MinNodes")?
        .filter(|nodes| *nodes > 1);
    let max_nodes = record.get_number::<u32>("MaxNodes")?;
    let has_valid_node_range = min_nodes.zip(max_nodes).is_none_or(|(min, max)| min <= max);
    let state = parse_state(record)?;
    let is_usable = has_valid_node_range && !record.get_flag("RootOnly")?;
    let is_exclusive = settings.allocates_whole_nodes
        || record.list_contains("Exclusive", &["NODE", "TOPO"])
        || record
            .get("OverSubscribe")
            .or(record.get("Shared"))
            .is_some_and(|mode| equals_any(mode, &["EXCLUSIVE"]))
        || record.get_flag("ExclusiveTopo")?;
    let (allow_accounts, deny_accounts) =
        parse_access_lists(record, "AllowAccounts", "DenyAccounts");
    let (allow_qos, deny_qos) = parse_access_lists(record, "AllowQos", "DenyQos");
    let partition = Partition {
        name: record.name().to_owned(),
        default: record.get_flag("Default")?,
        state: if is_usable { state } else { State::Closed },
        hidden: record.get_flag("Hidden")?,
        sharing: if is_exclusive {
            Sharing::Exclusive
        } else {
            Sharing::Shared
        },
        max_time: max_time.map_or(TimeLimit::Unlimited, TimeLimit::Max),
        min_nodes: min_nodes.filter(|_| has_valid_node_range),
        max_nodes,
        max_cpus_per_node: record.get_number("MaxCPUsPerNode")?,
        max_memory_per_node,
        max_memory_per_cpu,
        // Slurm ignores a default that is above the limit.
        default_time: record
            .get_time("DefaultTime")?
            .filter(|time| max_time.is_none_or(|max| *time <= max)),
        default_memory_per_node,
        default_memory_per_cpu,
        default_memory_per_gpu: defaults.memory_per_gpu,
        default_cpus_per_gpu: defaults.cpus_per_gpu,
        qos: record.get("QoS").map(str::to_lowercase),
        allow_groups: list_allowed_names(record, "AllowGroups")
            .map(str::to_owned)
            .collect(),
        allow_accounts,
        deny_accounts,
        allow_qos,
        deny_qos,
        needs_reservation: record.get_flag("ReqResv")?,
        preemptible: matches!(
            settings.preemption,
            PreemptionType::ByPartition | PreemptionType::Unknown
        ) && parse_preemption_ends_jobs(record)
            .unwrap_or(settings.preemption_ends_jobs),
        billing: record
            .get("TRESBillingWeights")
            .map(|weights| parse_billing_weights(weights, settings))
            .transpose()?,
        ..Partition::default()
    };
    Ok(UnresolvedPartition {
        partition,
        hosts: record.get("Nodes").unwrap_or("").to_owned(),
        is_unavailable: is_usable && state != State::Up,
        priority_tier: record
            .get_number("Priority")?
            .or(record.get_number("PriorityTier")?)
            .unwrap_or(1),
        max_cpus_per_socket: record.get_number("MaxCPUsPerSocket")?,
    })
}

fn parse_state(record: &KeyValueRecord) -> ValueResult<State> {
    let state = record.get("State").unwrap_or("UP");
    let rejects_jobs = equals_any(state, &["DRAIN", "DRAINED", "INACTIVE", "UNKNOWN"]);
    if equals_any(state, &["UP"]) {
        Ok(State::Up)
    } else if equals_any(state, &["DOWN"]) || rejects_jobs && record.get("Alternate").is_some() {
        // slurmctld redirects a rejected job to the `Alternate` partition.
        Ok(State::Down)
    } else if rejects_jobs {
        Ok(State::Closed)
    } else {
        Err(format_invalid_value(
            "State",
            state,
            "UP, DOWN, DRAIN or INACTIVE",
        ))
    }
}

fn list_allowed_names<'a>(record: &KeyValueRecord<'a>, key: &str) -> impl Iterator<Item = &'a str> {
    split_items(
        record
            .get(key)
            .filter(|list| !equals_any(list, &["ALL"]))
            .unwrap_or(""),
    )
}

/// Slurm keeps accounts and QOS in lower case, and ignores a deny list beside an allow list.
fn parse_access_lists(
    record: &KeyValueRecord,
    allow: &str,
    deny: &str,
) -> (Vec<String>, Vec<String>) {
    let allowed: Vec<_> = list_allowed_names(record, allow)
        .map(str::to_lowercase)
        .collect();
    let denied = record
        .get_list(deny)
        .filter(|_| allowed.is_empty())
        .map(str::to_lowercase)
        .collect();
    (allowed, denied)
}

/// Parses `CPU=1.0,Mem=0.25G,GRES/gpu=16`. A unit is the amount of the resource that the weight is
/// for.
fn parse_billing_weights(weights: &str, settings: &ClusterSettings) -> ValueResult<Billing> {
    let mut billing = Billing {
        largest_only: settings.bills_max_tres,
        gpus_on_top: settings.bills_gres_separately,
        ..Billing::default()
    };
    for item in split_items(weights) {
        let (resource, factor, power) = parse_weight(item).ok_or_else(|| {
            format_invalid_value(
                "TRESBillingWeights",
                weights,
                "a list such as CPU=1.0,Mem=0.25G",
            )
        })?;
        let unit_weight = factor / 1024f64.powi(power.unwrap_or(0));
        let (resource, gres_type) = resource
            .split_once(':')
            .map_or((resource, None), |(name, gres_type)| {
                (name, Some(gres_type))
            });
        match (resource.to_ascii_lowercase().as_str(), gres_type) {
            ("cpu", None) => billing.cpu = unit_weight,
            ("node", None) => billing.node = unit_weight,
            ("mem", None) => billing.memory_gb = factor * 1024f64.powi(3 - power.unwrap_or(2)),
            ("gres/gpu", None) => billing.gpu = unit_weight,
            ("gres/gpu", Some(gres_type)) => {
                billing.gpu_types.insert(gres_type.to_owned(), unit_weight);
            }
            _ => {}
        }
    }
    Ok(billing)
}

/// The resource, the factor, and the unit as a power of 1024, from an item such as `Mem=0.25G`.
fn parse_weight(item: &str) -> Option<(&str, f64, Option<i32>)> {
    let (resource, weight) = item.split_once('=')?;
    let number = weight.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let power = match weight[number.len()..].chars().next() {
        Some(unit) => Some("KMGTP".find(unit.to_ascii_uppercase())? as i32 + 1),
        None => None,
    };
    Some((resource.trim(), parse_factor(number.trim())?, power))
}

#[cfg(test)]
mod tests {
    use sask_facts::Memory;

    use super::*;
    use crate::slurm::parse_records;

    fn parse_test_partition(cluster: &str, fields: &str) -> Partition {
        let (cluster, line) = (
            format!("ClusterName=c {cluster}"),
            format!("PartitionName=p {fields}"),
        );
        let settings =
            ClusterSettings::parse(&parse_records(&cluster, "ClusterName").next().unwrap())
                .unwrap();
        parse_partition(
            &parse_records(&line, "PartitionName").next().unwrap(),
            &settings,
        )
        .unwrap()
        .partition
    }

    #[test]
    fn partition_memory_setting_overrides_the_clusters() {
        let cluster =
            "DefMemPerCPU=2000 MaxMemPerNode=9000 JobDefaults=DefCpuPerGPU=4,DefMemPerGPU=100";
        let parse_sizes = |fields| {
            let partition = parse_test_partition(cluster, fields);
            [
                partition.default_memory_per_node,
                partition.default_memory_per_cpu,
                partition.max_memory_per_node,
                partition.max_memory_per_cpu,
            ]
            .map(|size| size.map_or(0, Memory::mib))
        };
        assert_eq!(
            parse_sizes("DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED"),
            [0, 2000, 9000, 0]
        );
        assert_eq!(
            parse_sizes("DefMemPerNode=500 MaxMemPerCPU=700"),
            [500, 0, 0, 700]
        );
        assert_eq!(
            parse_sizes("DefMemPerCPU=UNLIMITED MaxMemPerCPU=UNLIMITED"),
            [0, 2000, 0, 0]
        );
        let partition = parse_test_partition(cluster, "DefCpuPerGPU=8");
        assert_eq!(
            (
                partition.default_cpus_per_gpu,
                partition.default_memory_per_gpu
            ),
            (Some(8), Some(Memory::from_mib(100)))
        );
    }

    #[test]
    fn each_exclusive_setting_is_recognised() {
        for fields in [
            "OverSubscribe=EXCLUSIVE",
            "Shared=exclusive",
            "Exclusive=NODE OverSubscribe=NO",
        ] {
            assert_eq!(
                parse_test_partition("", fields).sharing,
                Sharing::Exclusive,
                "{fields}"
            );
        }
        assert_eq!(
            parse_test_partition("SelectType=select/linear", "").sharing,
            Sharing::Exclusive
        );
        assert_eq!(
            parse_test_partition("", "Exclusive=USER OverSubscribe=FORCE:4").sharing,
            Sharing::Shared
        );
    }

    #[test]
    fn memory_weight_is_per_gib_for_every_unit() {
        let weights = |list| {
            parse_test_partition("", &format!("TRESBillingWeights={list}"))
                .billing
                .unwrap()
        };
        assert_eq!(
            ["Mem=0.25G", "mem=256T", "MEM=0.000244140625"].map(|list| weights(list).memory_gb),
            [0.25; 3]
        );
        let mixed = weights("CPU=2,GRES/gpu=8,gres/gpu:A100=4,license/x=9");
        assert_eq!(
            (mixed.cpu, mixed.gpu, mixed.gpu_types["A100"]),
            (2.0, 8.0, 4.0)
        );
    }
}
