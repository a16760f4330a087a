//! Merges Slurm's current configuration with what an admin has written about the same cluster.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use sask_facts::site::{Accounting, Gpu, NodeGroup};
use sask_facts::{Site, hostlist};

use super::naming::NameAllocator;
use super::value::equals_any;
use crate::slurm::hardware::GpuModel;

/// Whether `written` describes the cluster that `live` was read from. `ClusterName` is often just
/// `cluster`, so most of its partitions or most of its node groups must match too.
pub fn is_same_cluster(written: &Site, live: &Site) -> bool {
    let has_same_name = (written.cluster.as_ref().zip(live.cluster.as_ref()))
        .is_some_and(|(left, right)| equals_any(left, &[right]));
    let partition_matches =
        (written.partitions.iter()).map(|partition| live.find_partition(&partition.name).is_some());
    let group_matches = (written.nodes.iter().filter_map(get_first_host))
        .map(|host| live.nodes.iter().any(|group| contains_host(group, &host)));
    has_same_name && (is_majority(partition_matches) || is_majority(group_matches))
}

/// Looks at a sample only, since every answer on a cluster waits for this.
fn is_majority(matches: impl Iterator<Item = bool>) -> bool {
    const SAMPLE_SIZE: usize = 16;
    matches
        .take(SAMPLE_SIZE)
        .map(|is_match| if is_match { 1 } else { -1 })
        .sum::<i32>()
        > 0
}

/// Slurm's nodes, partitions and limits from `live`, with the names, rules, notes and sources of `written`.
pub fn overlay_live_site(mut written: Site, mut live: Site) -> Site {
    carry_over_groups(take(&mut written.nodes), &mut live.nodes);

    // The admin's order decides automatic routing. New partitions come last.
    let written_by_name: HashMap<_, _> = written
        .partitions
        .iter()
        .zip(0..)
        .map(|(partition, index)| (partition.name.as_str(), (index, partition)))
        .collect();
    for partition in &mut live.partitions {
        for member in &mut partition.nodes {
            member.group.clone_from(&live.nodes[member.index].name);
        }
        if let Some((_, annotated)) = written_by_name.get(partition.name.as_str()) {
            (partition.note, partition.source) = (annotated.note.clone(), annotated.source.clone());
            partition.gpu_jobs_only = annotated.gpu_jobs_only;
        }
    }
    live.partitions.sort_by_cached_key(|partition| {
        written_by_name
            .get(partition.name.as_str())
            .map_or(usize::MAX, |(index, _)| *index)
    });

    if live.qos.is_empty() && live.accounting == Accounting::Unknown {
        (live.qos, live.default_qos) = (take(&mut written.qos), written.default_qos.take());
    }
    for annotated in written
        .qos
        .drain(..)
        .filter(|annotated| annotated.note.is_some() || annotated.source.is_some())
    {
        if let Some(qos) = live
            .qos
            .iter_mut()
            .find(|qos| equals_any(&qos.name, &[&annotated.name]))
        {
            (qos.note, qos.source) = (annotated.note, annotated.source);
        }
    }
    written.features.retain(|feature| {
        live.nodes
            .iter()
            .any(|group| group.has_feature(&feature.name))
    });
    Site {
        format: live.format,
        name: if written.name.is_empty() {
            live.name
        } else {
            written.name
        },
        cluster: live.cluster.or(written.cluster),
        slurm_version: live.slurm_version.or(written.slurm_version),
        provenance: live.provenance,
        // A source without `MaxArraySize` has none of the cluster-wide settings.
        max_array_tasks: live
            .max_array_size
            .map_or(written.max_array_tasks, |_| live.max_array_tasks),
        one_task_per_core: live
            .max_array_size
            .map_or(written.one_task_per_core, |_| live.one_task_per_core),
        max_array_size: live.max_array_size.or(written.max_array_size),
        accounting: live.accounting,
        default_qos: live.default_qos,
        nodes: live.nodes,
        partitions: live.partitions,
        qos: live.qos,
        user_access: live.user_access,
        ..written
    }
}

/// Gives each live group the name and the annotations of the written group that had its hosts.
fn carry_over_groups(written: Vec<NodeGroup>, live: &mut [NodeGroup]) {
    let predecessors = find_predecessors(&written, live);
    let mut pairs: Vec<_> = predecessors.into_iter().zip(live).collect();
    pairs.sort_by_key(|(predecessor, group)| {
        (predecessor.is_none(), std::cmp::Reverse(group.count))
    });
    let (mut names, mut new_groups) = (NameAllocator::default(), Vec::new());
    for (predecessor, group) in pairs {
        predecessor.inspect(|predecessor| carry_over_annotations(predecessor, group));
        match predecessor.filter(|predecessor| names.is_available(&predecessor.name)) {
            Some(predecessor) => group.name = names.allocate_name(&predecessor.name),
            None => new_groups.push(group),
        }
    }
    // A new group must not reuse the name of a removed one, or it would inherit its comments.
    for group in written.iter().filter(|_| !new_groups.is_empty()) {
        names.allocate_name(&group.name);
    }
    for group in new_groups {
        group.name = names.allocate_name(&group.name);
    }
}

/// For each live group, the written group with the same host list, or else one that overlaps it.
fn find_predecessors<'a>(
    written: &'a [NodeGroup],
    live: &[NodeGroup],
) -> Vec<Option<&'a NodeGroup>> {
    let written_by_hosts: HashMap<_, _> = written
        .iter()
        .filter_map(|group| Some((group.hosts.as_deref()?, group)))
        .collect();
    let live_host_lists: HashSet<_> = live
        .iter()
        .filter_map(|group| group.hosts.as_deref())
        .collect();
    let changed: Vec<_> = (written.iter())
        .filter(|group| {
            group
                .hosts
                .as_deref()
                .is_none_or(|hosts| !live_host_lists.contains(hosts))
        })
        .map(|group| (group, get_first_host(group)))
        .take(MAX_CHANGED_GROUPS)
        .collect();
    live.iter()
        .map(|group| {
            (written_by_hosts.get(group.hosts.as_deref()?).copied())
                .or_else(|| find_overlapping_group(&changed, group))
        })
        .collect()
}

/// The largest of `candidates`, each with its first host, that shares hosts with `group`.
fn find_overlapping_group<'a>(
    candidates: &[(&'a NodeGroup, Option<String>)],
    group: &NodeGroup,
) -> Option<&'a NodeGroup> {
    let host = get_first_host(group)?;
    (candidates.iter().rev())
        .filter(|(candidate, first_host)| match first_host {
            Some(first_host) => contains_host(candidate, &host) || contains_host(group, first_host),
            None => candidate.name == group.name || host.starts_with(&candidate.name),
        })
        .map(|(candidate, _)| *candidate)
        .max_by_key(|candidate| candidate.count)
}

/// The most groups with a changed host list that are compared pairwise.
const MAX_CHANGED_GROUPS: usize = 200;

fn carry_over_annotations(written: &NodeGroup, live: &mut NodeGroup) {
    (live.note, live.source) = (written.note.clone(), written.source.clone());
    live.installed_memory = written.installed_memory;
    live.selected_by = written
        .selected_by
        .clone()
        .filter(|feature| live.has_feature(feature));
    let is_only_kind = written.gpus.len() == 1 && live.gpus.len() == 1;
    for gpu in &mut live.gpus {
        if let Some(annotated) = written
            .gpus
            .iter()
            .find(|annotated| is_same_gpu(annotated, gpu, is_only_kind))
        {
            gpu.model = annotated.model.clone().or(gpu.model.take());
            gpu.memory = gpu.memory.or(annotated.memory);
            gpu.aliases.clone_from(&annotated.aliases);
            gpu.feature = annotated
                .feature
                .clone()
                .filter(|name| live.features.contains(name))
                .or(gpu.feature.take());
        }
    }
}

/// `is_only_kind`: both node groups have one kind of GPU.
fn is_same_gpu(written: &Gpu, live: &Gpu, is_only_kind: bool) -> bool {
    let has_same_model = GpuModel::identify_gpu(written)
        .zip(GpuModel::identify_gpu(live))
        .is_none_or(|(written, live)| written == live);
    match (&written.gres_type, &live.gres_type) {
        // For an unchanged GRES type the admin's model applies, unless a feature names another.
        (Some(written_type), Some(live_type)) => {
            written_type == live_type && (live.feature.is_none() || has_same_model)
        }
        _ => is_only_kind && has_same_model,
    }
}

fn contains_host(group: &NodeGroup, host: &str) -> bool {
    group
        .hosts
        .as_deref()
        .is_some_and(|hosts| hostlist::contains_host(hosts, host))
}

/// `r1n01` for `r[1-2]n[01-16],login`.
fn get_first_host(group: &NodeGroup) -> Option<String> {
    let segments = hostlist::split_items(group.hosts.as_deref()?)
        .next()?
        .split(['[', ']']);
    let host = segments
        .enumerate()
        .map(|(index, segment)| match index % 2 {
            0 => segment,
            _ => segment.split([',', '-']).next().unwrap_or("").trim(),
        });
    Some(host.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_site(text: &str) -> Site {
        Site::from_toml(&format!("format = 1\ncluster = 'c'\n{text}")).unwrap()
    }

    #[test]
    fn split_group_keeps_its_name_for_the_larger_part() {
        let written = parse_site(
            "nodes.old = { hosts = 'n[1-9]', note = 'Slow.' }\nnodes.n = { hosts = 'gone' }",
        );
        let live = parse_site(
            "nodes.n = { hosts = 'n1' }\nnodes.rest = { hosts = 'n[2-9]' }\npartitions.p.nodes = ['n', 'rest']",
        );
        let mut merged = overlay_live_site(written, live);
        let groups: Vec<_> = merged
            .nodes
            .iter()
            .map(|group| (group.name.as_str(), group.note.as_deref()))
            .collect();
        assert_eq!(groups, [("n-2", Some("Slow.")), ("old", Some("Slow."))]);
        let before = merged.clone();
        assert_eq!((merged.resolve_and_validate(), merged), (Ok(()), before));
    }

    #[test]
    fn written_gpu_model_is_kept_until_the_hardware_changes() {
        let written = || {
            parse_site(
                "nodes.g = { hosts = 'g1', gpus = { model = 'V100', memory = '32G', count = 4 } }",
            )
        };
        let merged = |gpus: &str| {
            let live = parse_site(&format!(
                "nodes.g = {{ hosts = 'g1', features = ['h100'], gpus = {{ count = 2, {gpus} }} }}"
            ));
            let gpu = overlay_live_site(written(), live)
                .nodes
                .remove(0)
                .gpus
                .remove(0);
            (
                gpu.label().to_owned(),
                gpu.memory.is_some(),
                gpu.count.exact(),
            )
        };
        assert_eq!(merged("type = 'tesla'"), ("V100".to_owned(), true, Some(2)));
        for replaced in [
            "model = 'H100', feature = 'h100'",
            "model = 'H100', type = 'h100'",
        ] {
            assert_eq!(
                merged(replaced),
                ("H100".to_owned(), false, Some(2)),
                "{replaced}"
            );
        }
    }
}
