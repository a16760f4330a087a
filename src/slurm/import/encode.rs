//! Encodes the imported values as the tables of `site.toml`. A default value is omitted.

use sask_facts::site::{
    Accounting, Billing, Gpu, KnownBound, Limits, NodeGroup, Partition, Qos, Resource, State, Tres,
};
use sask_facts::{Memory, Site, TimeLimit, Walltime};
use toml_edit::{Array, InlineTable, Value};

/// Every key that an import writes in one table, with `None` for an omitted one.
pub(super) type TableEntries = Vec<(&'static str, Option<Value>)>;

/// The keys at the top of the file.
pub(super) fn encode_top_level(site: &Site) -> TableEntries {
    vec![
        ("format", encode_number(Some(site.format))),
        (
            "name",
            encode_text(Some(&site.name).filter(|name| !name.is_empty())),
        ),
        ("cluster", encode_text(site.cluster.as_ref())),
        ("slurm_version", encode_text(site.slurm_version.as_ref())),
        ("provenance", Some(site.provenance.as_str().into())),
        ("max_array_size", encode_number(site.max_array_size)),
        ("max_array_tasks", encode_number(site.max_array_tasks)),
        ("one_task_per_core", encode_flag(site.one_task_per_core)),
        (
            "accounting",
            (site.accounting != Accounting::default()).then(|| site.accounting.as_str().into()),
        ),
        ("default_qos", encode_text(site.default_qos.as_ref())),
    ]
}

/// The tables below each of `[nodes]`, `[partitions]`, `[qos]` and `[features]`, by name.
pub(super) fn encode_sections(site: &Site) -> [(&'static str, Vec<(&str, TableEntries)>); 4] {
    let named_partitions = site
        .partitions
        .iter()
        .filter(|partition| !partition.name.is_empty());
    [
        (
            "nodes",
            site.nodes
                .iter()
                .map(|group| (group.name.as_str(), encode_node_group(group)))
                .collect(),
        ),
        (
            "partitions",
            named_partitions
                .map(|partition| (partition.name.as_str(), encode_partition(partition)))
                .collect(),
        ),
        (
            "qos",
            site.qos
                .iter()
                .map(|qos| (qos.name.as_str(), encode_qos(qos)))
                .collect(),
        ),
        (
            "features",
            site.features
                .iter()
                .map(|feature| (feature.name.as_str(), TableEntries::new()))
                .collect(),
        ),
    ]
}

fn encode_node_group(group: &NodeGroup) -> TableEntries {
    let gpus = match &group.gpus[..] {
        [] => None,
        [one] => Some(encode_gpu(one)),
        many => Some(many.iter().map(encode_gpu).collect()),
    };
    vec![
        ("hosts", encode_text(group.hosts.as_ref())),
        ("count", encode_number(group.count)),
        (
            "cpus",
            encode_bound(group.cpus, |cpus| encode_number(Some(cpus))),
        ),
        ("sockets", encode_number(group.sockets)),
        ("threads_per_core", encode_number(group.threads_per_core)),
        (
            "memory",
            encode_bound(group.memory, |size| encode_memory(Some(size))),
        ),
        ("gpus", gpus),
        ("other_gres", encode_list(&group.other_gres)),
        ("features", encode_list(&group.features)),
        ("selected_by", encode_text(group.selected_by.as_ref())),
    ]
}

fn encode_gpu(gpu: &Gpu) -> Value {
    encode_inline_table([
        ("model", encode_text(gpu.model.as_ref())),
        ("type", encode_text(gpu.gres_type.as_ref())),
        ("aliases", encode_list(&gpu.aliases)),
        ("feature", encode_text(gpu.feature.as_ref())),
        (
            "count",
            encode_bound(gpu.count, |count| encode_number(Some(count))),
        ),
        ("memory", encode_memory(gpu.memory)),
    ])
}

fn encode_partition(partition: &Partition) -> TableEntries {
    let mut members: Vec<_> = partition.nodes.iter().collect();
    members.sort_by_key(|member| &member.group);
    let nodes = if members.iter().all(|member| member.count.is_none()) {
        members.iter().map(|member| &member.group).collect()
    } else {
        encode_inline_table(members.iter().map(|member| {
            (
                member.group.as_str(),
                encode_number(member.count).or(Some("all".into())),
            )
        }))
    };
    let max_time = match partition.max_time {
        TimeLimit::Unknown => None,
        TimeLimit::Unlimited => Some("unlimited".into()),
        TimeLimit::Max(max) => encode_time(Some(max)),
    };
    vec![
        ("nodes", Some(nodes)),
        ("node_count", encode_number(partition.node_count)),
        (
            "nodes_unconfirmed",
            encode_flag(partition.nodes_unconfirmed),
        ),
        ("default", encode_flag(partition.default)),
        (
            "state",
            (partition.state != State::default()).then(|| partition.state.as_str().into()),
        ),
        ("hidden", encode_flag(partition.hidden)),
        (
            "sharing",
            (partition.sharing != Default::default()).then(|| partition.sharing.as_str().into()),
        ),
        ("max_time", max_time),
        ("min_nodes", encode_number(partition.min_nodes)),
        ("max_nodes", encode_number(partition.max_nodes)),
        (
            "max_cpus_per_node",
            encode_number(partition.max_cpus_per_node),
        ),
        (
            "max_memory_per_node",
            encode_memory(partition.max_memory_per_node),
        ),
        (
            "max_memory_per_cpu",
            encode_memory(partition.max_memory_per_cpu),
        ),
        ("default_time", encode_time(partition.default_time)),
        (
            "default_memory_per_node",
            encode_memory(partition.default_memory_per_node),
        ),
        (
            "default_memory_per_cpu",
            encode_memory(partition.default_memory_per_cpu),
        ),
        (
            "default_memory_per_gpu",
            encode_memory(partition.default_memory_per_gpu),
        ),
        (
            "default_cpus_per_gpu",
            encode_number(partition.default_cpus_per_gpu),
        ),
        ("qos", encode_text(partition.qos.as_ref())),
        ("allow_groups", encode_list(&partition.allow_groups)),
        ("allow_accounts", encode_list(&partition.allow_accounts)),
        ("deny_accounts", encode_list(&partition.deny_accounts)),
        ("allow_qos", encode_list(&partition.allow_qos)),
        ("deny_qos", encode_list(&partition.deny_qos)),
        (
            "needs_reservation",
            encode_flag(partition.needs_reservation),
        ),
        ("preemptible", encode_flag(partition.preemptible)),
        ("billing", partition.billing.as_ref().map(encode_billing)),
    ]
}

fn encode_billing(billing: &Billing) -> Value {
    let types = billing
        .gpu_types
        .iter()
        .map(|(gres_type, weight)| (gres_type.as_str(), Some((*weight).into())));
    encode_inline_table([
        ("cpu", encode_weight(billing.cpu)),
        ("memory_gb", encode_weight(billing.memory_gb)),
        ("node", encode_weight(billing.node)),
        ("gpu", encode_weight(billing.gpu)),
        (
            "gpu_types",
            (types.len() > 0).then(|| encode_inline_table(types)),
        ),
        ("largest_only", encode_flag(billing.largest_only)),
        ("gpus_on_top", encode_flag(billing.gpus_on_top)),
    ])
}

fn encode_qos(qos: &Qos) -> TableEntries {
    vec![
        (
            "limits",
            (qos.limits != Limits::default()).then(|| encode_limits(&qos.limits)),
        ),
        (
            "overrides_partition_qos",
            encode_flag(qos.overrides_partition_qos),
        ),
        ("overrides_max_time", encode_flag(qos.overrides_max_time)),
        ("overrides_max_nodes", encode_flag(qos.overrides_max_nodes)),
        ("overrides_min_nodes", encode_flag(qos.overrides_min_nodes)),
        ("needs_reservation", encode_flag(qos.needs_reservation)),
        ("preemptible", encode_flag(qos.preemptible)),
        ("usage_factor", qos.usage_factor.map(Value::from)),
    ]
}

fn encode_limits(limits: &Limits) -> Value {
    encode_inline_table([
        ("time", encode_time(limits.time)),
        ("per_job", encode_tres(&limits.per_job)),
        ("per_node", encode_tres(&limits.per_node)),
        ("per_user", encode_tres(&limits.per_user)),
        ("per_account", encode_tres(&limits.per_account)),
        ("in_total", encode_tres(&limits.in_total)),
        ("minutes_per_job", encode_tres(&limits.minutes_per_job)),
        ("at_least", encode_tres(&limits.at_least)),
        ("running_jobs", encode_number(limits.running_jobs)),
        ("submitted_jobs", encode_number(limits.submitted_jobs)),
    ])
}

fn encode_weight(weight: f64) -> Option<Value> {
    (weight != 0.0).then(|| weight.into())
}

fn encode_tres(amounts: &Tres) -> Option<Value> {
    (!amounts.is_empty()).then(|| encode_inline_table(amounts.iter().map(encode_tres_entry)))
}

fn encode_tres_entry((resource, amount): &(Resource, u64)) -> (String, Option<Value>) {
    let count = Some(Value::from(i64::try_from(*amount).unwrap_or(i64::MAX)));
    match resource {
        Resource::Cpus => ("cpus".to_owned(), count),
        Resource::Memory => (
            "memory".to_owned(),
            encode_memory(Some(Memory::from_mib(*amount))),
        ),
        Resource::Nodes => ("nodes".to_owned(), count),
        Resource::Gpus(None) => ("gpus".to_owned(), count),
        Resource::Gpus(Some(gres_type)) => (format!("gpus:{gres_type}"), count),
        Resource::Billing => ("billing".to_owned(), count),
    }
}

fn encode_inline_table<K: AsRef<str>>(
    entries: impl IntoIterator<Item = (K, Option<Value>)>,
) -> Value {
    let present = entries
        .into_iter()
        .filter_map(|(key, value)| Some((key.as_ref().to_owned(), value?)));
    let mut table: InlineTable = present.collect();
    table.fmt();
    table.into()
}

fn encode_bound<T: Copy + std::fmt::Display>(
    bound: KnownBound<T>,
    encode_exact: impl Fn(T) -> Option<Value>,
) -> Option<Value> {
    match bound {
        KnownBound::Unknown => None,
        KnownBound::Exactly(value) => encode_exact(value),
        KnownBound::AtLeast(_) | KnownBound::Under(_) => Some(bound.to_string().into()),
    }
}

fn encode_text(text: Option<&String>) -> Option<Value> {
    text.map(Value::from)
}

fn encode_number(number: Option<u32>) -> Option<Value> {
    number.map(|number| i64::from(number).into())
}

fn encode_flag(is_set: bool) -> Option<Value> {
    is_set.then(|| true.into())
}

fn encode_list(items: &[String]) -> Option<Value> {
    (!items.is_empty()).then(|| items.iter().collect::<Array>().into())
}

fn encode_memory(size: Option<Memory>) -> Option<Value> {
    size.map(|size| size.to_slurm_string().into())
}

/// In the largest unit that keeps the number whole.
fn encode_time(time: Option<Walltime>) -> Option<Value> {
    let minutes = time?.minutes();
    let (length, unit) = [(1440, "d"), (60, "h")]
        .into_iter()
        .find(|(length, _)| minutes % length == 0)
        .unwrap_or((1, "min"));
    Some(format!("{}{unit}", minutes / length).into())
}
