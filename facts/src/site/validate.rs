//! Resolves the references between a site's tables, and validates its values.

use std::collections::HashMap;

use super::{KnownBound, NodeGroup, Partition, PartitionMember, Site};
use crate::{Constraint, Gres, find_closest_match, hostlist};

/// An invalid value, and its key path in `site.toml`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", keys.join("."))]
pub struct ValidationError {
    pub keys: Vec<String>,
    pub cause: String,
}

/// The key inside one table, and the cause.
type KeyResult = Result<(), (&'static str, String)>;

impl Site {
    /// Counts hosts, points each partition at its node groups, and checks the result. Call it
    /// after building or changing a site in code.
    pub fn resolve_and_validate(&mut self) -> Result<(), ValidationError> {
        for group in &mut self.nodes {
            resolve_group(group).map_err(|error| build_error("nodes", &group.name, error))?;
        }
        let has_no_partition_names = self
            .partitions
            .iter()
            .all(|partition| partition.name.is_empty());
        if has_no_partition_names && self.partitions.is_empty() && !self.nodes.is_empty() {
            let nodes = self.nodes.iter().map(|group| PartitionMember {
                group: group.name.clone(),
                ..PartitionMember::default()
            });
            let source = self.sources.partitions.clone();
            self.partitions.push(Partition {
                nodes: nodes.collect(),
                default: true,
                source,
                ..Partition::default()
            });
        }
        let group_indices: HashMap<_, _> = self
            .nodes
            .iter()
            .enumerate()
            .map(|(index, group)| (&*group.name, index))
            .collect();
        for partition in &mut self.partitions {
            let name_result = if has_no_partition_names {
                Ok(())
            } else {
                check_name(&partition.name)
            };
            name_result
                .and_then(|()| resolve_members(partition, &self.nodes, &group_indices))
                .and_then(|()| check_limits(partition))
                .map_err(|error| build_error("partitions", &partition.name, error))?;
        }
        for qos in &self.qos {
            check_name(&qos.name).map_err(|error| build_error("qos", &qos.name, error))?;
        }
        if let Some(second) = self
            .partitions
            .iter()
            .filter(|partition| partition.default)
            .nth(1)
        {
            return Err(build_error(
                "partitions",
                &second.name,
                ("default", "only one partition can be the default".into()),
            ));
        }
        if let Some(unused) = self
            .features
            .iter()
            .find(|f| !self.nodes.iter().any(|group| group.has_feature(&f.name)))
        {
            return Err(build_error(
                "features",
                &unused.name,
                ("", format!("no node has the feature `{}`", unused.name)),
            ));
        }
        Ok(())
    }
}

fn build_error(table: &str, name: &str, (key, cause): (&str, String)) -> ValidationError {
    ValidationError {
        keys: [table, name, key]
            .into_iter()
            .filter(|key| !key.is_empty())
            .map(str::to_owned)
            .collect(),
        cause,
    }
}

fn ensure(condition: bool, key: &'static str, cause: impl FnOnce() -> String) -> KeyResult {
    if condition {
        Ok(())
    } else {
        Err((key, cause()))
    }
}

/// Slurm splits lists of names at commas, and its configuration at whitespace.
fn check_name(name: &str) -> KeyResult {
    let is_valid = !name.is_empty()
        && !name.contains(|c: char| c == ',' || c.is_whitespace() || c.is_control());
    ensure(is_valid, "", || {
        format!("`{}` cannot be a name in Slurm", name.escape_debug())
    })
}

fn resolve_group(group: &mut NodeGroup) -> KeyResult {
    if let Some(hosts) = &group.hosts {
        let host_count =
            hostlist::count_hosts(hosts).map_err(|error| ("hosts", error.to_string()))?;
        let count = *group.count.get_or_insert(host_count);
        ensure(count == host_count, "count", || {
            format!("the count is {count}, but `hosts` names {host_count}")
        })?;
    }
    let counts = [
        ("count", group.count),
        ("cpus", group.cpus.exact()),
        ("sockets", group.sockets),
    ];
    for (key, count) in counts
        .into_iter()
        .chain([("threads_per_core", group.threads_per_core)])
    {
        ensure(count != Some(0), key, || {
            format!("`{key}` must be at least 1")
        })?;
    }
    for gpu in &group.gpus {
        ensure(gpu.count != KnownBound::Exactly(0), "gpus", || {
            "leave `gpus` out for nodes with none".into()
        })?;
        for kind in gpu.gres_type.iter().chain(&gpu.aliases) {
            ensure(
                check_name(kind).is_ok() && !kind.contains(':'),
                "gpus",
                || format!("`{kind}` cannot be a GRES type"),
            )?;
        }
    }
    for gres in &group.other_gres {
        Gres::parse_list(gres).map_err(|error| ("other_gres", error.to_string()))?;
    }
    let selectors = group
        .gpus
        .iter()
        .map(|gpu| ("gpus", &gpu.feature))
        .chain([("selected_by", &group.selected_by)]);
    for (key, feature) in selectors.filter_map(|(key, feature)| Some((key, feature.as_ref()?))) {
        ensure(group.has_feature(feature), key, || {
            format!("`{feature}` is not among these nodes' features")
        })?;
        feature
            .parse::<Constraint>()
            .map_err(|error| (key, error.to_string()))?;
    }
    Ok(())
}

fn resolve_members(
    partition: &mut Partition,
    groups: &[NodeGroup],
    group_indices: &HashMap<&str, usize>,
) -> KeyResult {
    for PartitionMember {
        group,
        count,
        index,
    } in &mut partition.nodes
    {
        *index = *group_indices.get(group.as_str()).ok_or_else(|| {
            let suggestion =
                find_closest_match(group, groups.iter().map(|group| group.name.as_str()));
            let hint = suggestion
                .map(|name| format!(": did you mean `{name}`?"))
                .unwrap_or_default();
            ("nodes", format!("there is no [nodes.{group}]{hint}"))
        })?;
        if let (Some(member_count), Some(group_count)) = (*count, groups[*index].count) {
            ensure(member_count <= group_count, "nodes", || {
                format!("`{group}` has only {group_count} nodes")
            })?;
        }
    }
    let mut indices: Vec<_> = partition.nodes.iter().map(|member| member.index).collect();
    indices.sort_unstable();
    ensure(
        indices.windows(2).all(|pair| pair[0] != pair[1]),
        "nodes",
        || "a node group is listed twice".into(),
    )
}

fn check_limits(partition: &Partition) -> KeyResult {
    fn is_ordered<T: Ord>(low: Option<T>, high: Option<T>) -> bool {
        low.zip(high).is_none_or(|(low, high)| low <= high)
    }
    let time = is_ordered(partition.default_time, partition.max_time.to_walltime());
    ensure(time, "default_time", || {
        "the default time is above max_time".into()
    })?;
    ensure(
        is_ordered(partition.min_nodes, partition.max_nodes),
        "min_nodes",
        || "min_nodes is above max_nodes".into(),
    )?;
    let one_default =
        partition.default_memory_per_node.is_none() || partition.default_memory_per_cpu.is_none();
    ensure(one_default, "default_memory_per_cpu", || {
        "default memory is per node or per CPU, not both".into()
    })
}
