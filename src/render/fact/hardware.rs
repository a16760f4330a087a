//! What the nodes have, and how much of it a job can request.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ptr;

use sask_facts::Memory;
use sask_facts::site::{KnownBound, NodeGroup, Partition, Resource};

use super::limits::to_partition_value;
use super::{
    FactText, PartitionValue, compare_partitions, format_location, get_site_name, join_names,
    render_truncated_table,
};
use crate::assistant::FactScope;
use crate::limits::{EffectiveLimits, LimitRange};
use crate::render::Part;
use crate::render::quantity::{
    UNKNOWN_CELL, UNPUBLISHED, format_figure_range, format_gpus, format_limit_range,
    format_memory_limit, format_table_key,
};
use crate::util::prose::{join_list, join_truncated, pluralize};

/// How to read and word one resource of a node.
struct NodeResource<'a, T> {
    kind: Resource,
    /// The column title.
    title: &'static str,
    /// What a node has, or `None` if that is not published, and its words.
    describe_group: fn(&NodeGroup) -> (Option<u64>, String),
    find_node_limit: fn(&EffectiveLimits<'a>) -> LimitRange<'a, T>,
    find_job_limit: fn(&EffectiveLimits<'a>) -> LimitRange<'a, T>,
    to_magnitude: fn(T) -> u64,
    format_amount: fn(T) -> String,
    /// Further limits of a partition.
    describe_other_limit: fn(&Partition) -> Option<String>,
}

pub(super) fn describe_memory(scope: &FactScope) -> FactText {
    let resource = NodeResource {
        kind: Resource::Memory,
        title: "Memory",
        describe_group: |group| {
            (
                group.nominal_memory().map(Memory::mib),
                describe_node_memory(group),
            )
        },
        find_node_limit: EffectiveLimits::memory_per_node,
        find_job_limit: EffectiveLimits::memory_per_job,
        to_magnitude: Memory::mib,
        format_amount: format_memory_limit,
        describe_other_limit: |partition| {
            Some(format!("{} per CPU", partition.max_memory_per_cpu?))
        },
    };
    let has_installed_figure = scope
        .node_groups
        .iter()
        .any(|group| group.installed_memory.is_some() && group.memory.exact().is_none());
    let note =
        "A job can get a little less than is installed. --mem=0 requests all that it can get.";
    describe_resource(scope, &resource)
        .with_details(has_installed_figure.then(|| Part::field("Installed", note)))
}

pub(super) fn describe_cpus(scope: &FactScope) -> FactText {
    let resource = NodeResource {
        kind: Resource::Cpus,
        title: "CPUs",
        describe_group: |group| {
            (
                group.cpus.lower_bound().map(u64::from),
                describe_node_cpus(group),
            )
        },
        find_node_limit: EffectiveLimits::cpus_per_node,
        find_job_limit: EffectiveLimits::cpus_per_job,
        to_magnitude: |count| count,
        format_amount: |count| pluralize(count, "CPU"),
        describe_other_limit: |_| None,
    };
    describe_resource(scope, &resource)
}

fn describe_node_memory(group: &NodeGroup) -> String {
    match (group.memory, group.installed_memory) {
        (KnownBound::Exactly(size), _) => format_memory_limit(size),
        (_, Some(size)) => format!("{size} installed"),
        (KnownBound::AtLeast(size), _) => {
            format!("at least {size} (the full figure is {UNPUBLISHED})")
        }
        (KnownBound::Unknown | KnownBound::Under(_), _) => UNPUBLISHED.to_owned(),
    }
}

fn describe_node_cpus(group: &NodeGroup) -> String {
    let count = match group.cpus {
        KnownBound::Exactly(count) => pluralize(count, "CPU"),
        KnownBound::AtLeast(count) => format!(
            "at least {} (the full figure is {UNPUBLISHED})",
            pluralize(count, "CPU")
        ),
        KnownBound::Unknown | KnownBound::Under(_) => return UNPUBLISHED.to_owned(),
    };
    let threads = group
        .threads_per_core
        .filter(|count| *count > 1)
        .map(|count| format!(", {count} per core"));
    let sockets = group
        .sockets
        .map(|count| format!(", on {}", pluralize(count, "socket")));
    count + &threads.unwrap_or_default() + &sockets.unwrap_or_default()
}

/// What the nodes have. If no job can request all of that, the limit comes first.
fn describe_resource<'a, T: Copy>(
    scope: &FactScope<'a>,
    resource: &NodeResource<'a, T>,
) -> FactText {
    let hardware = compare_node_groups(scope, resource.title, resource.describe_group);
    let node_limits: Vec<_> = scope
        .partitions
        .iter()
        .map(|limits| (limits, (resource.find_node_limit)(limits)))
        .collect();
    let mut rows: Vec<_> = node_limits
        .iter()
        .filter_map(|(limits, node_limit)| {
            let value = to_partition_value(node_limit, resource.to_magnitude, |amount| {
                (resource.format_amount)(amount) + " per node"
            });
            let job_limit = limits
                .has_quota(&resource.kind)
                .then(|| (resource.find_job_limit)(limits));
            let job_limit = job_limit.filter(|range| {
                range.is_set_by_accounting() && limits.nodes().highest_maximum() != Some(1)
            });
            let phrases = [
                node_limit.configured().and(value.text),
                (resource.describe_other_limit)(limits.partition),
                job_limit.and_then(|range| {
                    format_limit_range(&range, |amount| {
                        (resource.format_amount)(amount) + " per job"
                    })
                }),
            ];
            let text = phrases
                .into_iter()
                .flatten()
                .reduce(|text, next| format!("{text}; {next}"))?;
            Some((Reverse(value.magnitude), text, limits.partition))
        })
        .collect();
    rows.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    let rows: Vec<_> = rows
        .chunk_by(|a, b| a.1 == b.1)
        .map(|group| {
            vec![
                group[0].1.clone(),
                join_names(group.iter().map(|row| row.2)),
            ]
        })
        .collect();
    let limit_parts = match &rows[..] {
        [] => return hardware,
        [row] => vec![Part::field("Limit", format!("On {}: {}.", row[1], row[0]))],
        _ => render_truncated_table(&["Limit", "Partitions"], rows.into_iter()),
    };
    let get_magnitude = |range: &LimitRange<T>| {
        range
            .default_maximum()
            .map_or(u64::MAX, resource.to_magnitude)
    };
    let highest = node_limits
        .iter()
        .map(|(_, range)| range)
        .max_by_key(|range| (get_magnitude(range), range.configured().is_none()));
    let Some(highest) = highest.filter(|range| range.configured().is_some()) else {
        return hardware.with_details(limit_parts);
    };
    let with_highest = node_limits
        .iter()
        .filter(|(_, range)| get_magnitude(range) == get_magnitude(highest));
    let summary = format!(
        "On {} a job can request up to {}.",
        join_names(with_highest.map(|(limits, _)| limits.partition)),
        format_limit_range(highest, |amount| (resource.format_amount)(amount)
            + " per node")
        .unwrap_or_default()
    );
    FactText::new(summary)
        .with_details(hardware.into_parts())
        .with_details(limit_parts)
}

/// The largest nodes in a sentence, and a table with a row for each size if there are several.
fn compare_node_groups(
    scope: &FactScope,
    title: &str,
    describe_group: fn(&NodeGroup) -> (Option<u64>, String),
) -> FactText {
    let mut values: Vec<_> = scope
        .node_groups
        .iter()
        .map(|group| (describe_group(group), *group))
        .collect();
    values.sort_by(|(a, _), (b, _)| b.cmp(a));
    let sizes: Vec<_> = (values.chunk_by(|(a, _), (b, _)| a == b))
        .map(|same_size| {
            (
                &same_size[0].0,
                same_size
                    .iter()
                    .map(|(_, group)| *group)
                    .collect::<Vec<_>>(),
            )
        })
        .collect();
    let summary = match &sizes[..] {
        [] | [((None, _), _), ..] => format!(
            "{title} per node {}: {UNPUBLISHED}.",
            format_location(scope, "every")
        ),
        [((_, text), groups)] => format!("{} has {text}.", name_single_node(scope, groups)),
        [((_, text), groups), ..] => {
            let qualifier = if values.iter().all(|((size, _), _)| size.is_some()) {
                ""
            } else {
                "known "
            };
            format!(
                "The largest {qualifier}nodes ({}) have {text}.",
                join_group_names(groups)
            )
        }
    };
    if sizes.len() < 2 {
        return FactText::new(summary);
    }
    let rows = sizes.iter().map(|((_, text), groups)| {
        let names = join_group_names(groups);
        let nodes =
            count_nodes(groups).map_or_else(|| names.clone(), |count| format!("{count} ({names})"));
        vec![text.clone(), nodes, join_offering_partitions(scope, groups)]
    });
    FactText::new(summary)
        .with_details(render_truncated_table(
            &[title, "Nodes", "Partitions"],
            rows,
        ))
        .with_details(render_unconfirmed_key(scope))
}

/// `A DGX node`, `A node on gpu8`, `Every node`.
pub(super) fn name_single_node(scope: &FactScope, groups: &[&NodeGroup]) -> String {
    match groups {
        _ if !scope.filter.partitions.is_empty() => {
            format!("A node {}", format_location(scope, "every"))
        }
        _ if groups.len() == scope.site.nodes.len() => "Every node".to_owned(),
        _ => format!("Each {} node", join_group_names(groups)),
    }
}

fn join_group_names(groups: &[&NodeGroup]) -> String {
    join_truncated(
        &groups.iter().map(|group| &group.name).collect::<Vec<_>>(),
        "and",
    )
}

/// `None` if a group's count is not published.
pub(super) fn count_nodes(groups: &[&NodeGroup]) -> Option<u64> {
    groups.iter().map(|group| group.count.map(u64::from)).sum()
}

/// The partitions in `scope` that offer any of `groups`. A `?` marks an unconfirmed one.
pub(super) fn join_offering_partitions(scope: &FactScope, groups: &[&NodeGroup]) -> String {
    let groups: HashSet<_> = groups.iter().map(|group| ptr::from_ref(*group)).collect();
    let partitions = scope.partitions.iter().filter(|limits| {
        limits.iter_node_groups().any(|group| {
            groups.contains(&ptr::from_ref(group)) && is_offered(group, limits.partition)
        })
    });
    let names = partitions
        .map(|limits| limits.partition)
        .filter(|partition| !partition.name.is_empty())
        .map(|partition| {
            std::fmt::from_fn(move |f| {
                write!(
                    f,
                    "{}{}",
                    partition.name,
                    if partition.nodes_unconfirmed { "?" } else { "" }
                )
            })
        });
    join_truncated(&names.collect::<Vec<_>>(), "and")
}

/// A partition that limits a large node's memory to half or less does not offer it as such.
fn is_offered(group: &NodeGroup, partition: &Partition) -> bool {
    let sizes = partition.max_memory_per_node.zip(group.nominal_memory());
    !group.gpus.is_empty() || sizes.is_none_or(|(limit, size)| limit.saturating_mul(2) > size)
}

pub(super) fn render_unconfirmed_key(scope: &FactScope) -> Option<Part> {
    let is_unconfirmed = scope
        .iter_partitions()
        .any(|partition| partition.nodes_unconfirmed);
    is_unconfirmed.then(|| {
        Part::paragraph("? The site does not say which kinds of node this partition holds.")
    })
}

pub(super) fn describe_node_counts(scope: &FactScope) -> FactText {
    let total = count_nodes(&scope.node_groups).filter(|_| scope.filter.partitions.is_empty());
    let largest_group_count = scope
        .iter_partitions()
        .map(|partition| partition.nodes.len())
        .max()
        .unwrap_or(0);
    let summary = match total {
        Some(total) if scope.is_about_node_kind() => {
            return FactText::new(format!(
                "{} of that kind in total.",
                pluralize(total, "node")
            ))
            .with_details(render_group_table(scope));
        }
        Some(total) => Some(format!(
            "{} has {} in total.",
            get_site_name(scope),
            pluralize(total, "node")
        )),
        None if scope.filter.partitions.is_empty()
            && scope.node_groups.len() < largest_group_count =>
        {
            Some(format!(
                "The number of nodes of that kind is {UNPUBLISHED}. These partitions hold them, among others."
            ))
        }
        None => None,
    };
    let by_partition = compare_partitions(scope, "total node count", |limits| {
        let count = scope.site.count_nodes(limits.partition).map(u64::from);
        let job_limit = limits.nodes();
        let job_limit = job_limit
            .configured()
            .and(format_limit_range(&job_limit, |count| {
                format!("at most {count} per job")
            }));
        let text = match (count, job_limit) {
            (count, None) => count.map(|count| count.to_string()),
            (count, Some(limit)) => Some(format!(
                "{}, with {limit}",
                count.map_or(UNPUBLISHED.to_owned(), |count| count.to_string())
            )),
        };
        PartitionValue {
            magnitude: count,
            text,
        }
    });
    match summary {
        Some(summary) if scope.site.find_partition("").is_some() => {
            FactText::new(summary).with_details(render_group_table(scope))
        }
        Some(summary) if by_partition.details.is_empty() => {
            FactText::new(summary).with_details(by_partition.into_parts())
        }
        Some(summary) => FactText {
            summary,
            ..by_partition
        },
        None => by_partition,
    }
}

pub(super) fn describe_hardware(scope: &FactScope) -> FactText {
    let is_requested = |name: &str| {
        scope
            .filter
            .constraint
            .as_ref()
            .is_some_and(|constraint| constraint.features().any(|feature| feature == name))
    };
    let requested = scope
        .site
        .features
        .iter()
        .filter(|feature| is_requested(&feature.name));
    let meanings: Vec<_> = requested
        .filter_map(|feature| {
            Some(format!(
                "{} selects {}.",
                feature.name,
                feature.means.as_ref()?
            ))
        })
        .collect();
    let summary = match &scope.node_groups[..] {
        _ if !meanings.is_empty() => meanings.join(" "),
        [] => format!(
            "The hardware is {UNPUBLISHED} {}.",
            format_location(scope, "any")
        ),
        [group] => {
            let gpus = group
                .gpus
                .iter()
                .filter(|gpu| gpu.count.lower_bound().is_some())
                .map(|gpu| format_gpus(gpu, gpu.count) + " GPUs");
            let cpus = group.cpus.lower_bound().map(|_| describe_node_cpus(group));
            let memory = group.nominal_memory().map(|_| describe_node_memory(group));
            match join_list(gpus.chain(cpus).chain(memory), "and") {
                hardware if hardware.is_empty() => {
                    format!("The size of the {} nodes is {UNPUBLISHED}.", group.name)
                }
                hardware => format!("{} has {hardware}.", name_single_node(scope, &[group])),
            }
        }
        groups => format!(
            "There are {} kinds of node: {}.",
            groups.len(),
            join_group_names(groups)
        ),
    };
    FactText::new(summary).with_details(render_group_table(scope))
}

fn render_group_table(scope: &FactScope) -> Vec<Part> {
    let mut groups = scope.node_groups.clone();
    groups.sort_by_key(|group| Reverse(group.count));
    let rows: Vec<_> = groups
        .into_iter()
        .map(|group| {
            vec![
                group.name.clone(),
                group
                    .count
                    .map_or(UNKNOWN_CELL.to_owned(), |count| count.to_string()),
                format_figure_range([group.cpus], |count| count.to_string()),
                group
                    .nominal_memory()
                    .map_or(UNKNOWN_CELL.to_owned(), |_| describe_node_memory(group)),
                join_list(
                    group.gpus.iter().map(|gpu| format_gpus(gpu, gpu.count)),
                    "and",
                ),
                join_truncated(&group.features, "and"),
            ]
        })
        .collect();
    let key = format_table_key(&rows).map(Part::paragraph);
    let header = ["Nodes", "Count", "CPUs", "Memory", "GPUs", "Features"];
    render_truncated_table(&header, rows.into_iter())
        .into_iter()
        .chain(key)
        .collect()
}

pub(super) fn describe_features(scope: &FactScope) -> FactText {
    let mut names: Vec<_> = scope
        .node_groups
        .iter()
        .flat_map(|group| &group.features)
        .collect();
    names.sort();
    names.dedup();
    if names.is_empty() {
        return FactText::new(format!(
            "No node features are known {}.",
            format_location(scope, "any")
        ));
    }
    let rows = names.iter().map(|name| {
        let feature = scope
            .site
            .features
            .iter()
            .find(|feature| feature.name == **name);
        let meaning = feature
            .and_then(|feature| feature.means.clone())
            .unwrap_or_else(|| {
                let groups: Vec<_> = scope
                    .node_groups
                    .iter()
                    .copied()
                    .filter(|group| group.has_feature(name))
                    .collect();
                format!("the {} nodes", join_group_names(&groups))
            });
        vec![name.to_string(), meaning]
    });
    FactText::new(format!(
        "The node features are {}.",
        join_truncated(&names, "and")
    ))
    .with_details(render_truncated_table(&["--constraint", "Selects"], rows))
}

pub(super) fn describe_islands(scope: &FactScope) -> FactText {
    FactText::new(match scope.site.rules.island_nodes {
        Some(count) => format!(
            "An island has {}. --switches=1 requests one, but is only a preference: after a wait, Slurm starts the job \
             anyway.",
            pluralize(count, "node")
        ),
        None => format!(
            "The network's islands are {UNPUBLISHED}. On the cluster, `scontrol show topology` lists its switches."
        ),
    })
}
