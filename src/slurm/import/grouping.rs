//! Groups identical nodes, and builds the site from the groups and the partitions.

use std::collections::{BTreeMap, HashMap};

use sask_facts::site::{
    Accounting, NodeGroup, Partition, PartitionMember, Provenance, SITE_FORMAT_VERSION,
};
use sask_facts::{Site, hostlist};

use super::builder::{ClusterBuilder, NodeKind};
use super::node::NodeHardware;
use super::partition::UnresolvedPartition;
use super::settings::{AccountingEnforcement, ClusterSettings};
use super::{ImportError, ImportedSite, naming};

/// The most pairs of a partition and a node group in it. More would not fit in `site.toml`.
const MAX_MEMBERS: usize = 300_000;
const MAX_HOSTLIST_CHARS: usize = 100;

/// A cluster whose partitions' `Nodes` values are resolved to node indices.
pub(super) struct ResolvedCluster {
    /// Hardware can still be added for undescribed nodes.
    pub builder: ClusterBuilder,
    /// The distinct node lists of the partitions.
    pub node_lists: Vec<Vec<u32>>,
    /// For each partition, its index in `node_lists`.
    pub node_list_indices: Vec<usize>,
}

/// The groups of identical nodes, in the order of `NodeKind`.
struct NodeGroups<'a> {
    kinds: Vec<NodeKind>,
    groups: Vec<NodeGroup>,
    hardware: Vec<Option<&'a NodeHardware>>,
}

/// What the partitions that share one node list have in common.
struct NodeListSummary {
    /// The group of the first node comes first.
    members: Vec<PartitionMember>,
    /// The highest `PriorityTier` of any partition on these nodes.
    max_priority_tier: Option<u32>,
    max_sockets: Option<u32>,
}

impl ResolvedCluster {
    /// The nodes that partitions list and no record describes, as a truncated host list.
    pub(super) fn format_undescribed_hosts(&self) -> Option<String> {
        let undescribed = (self.builder.node_indices.iter())
            .filter(|(_, node)| self.get_kind(**node) == NodeKind::Undescribed);
        let mut list = hostlist::compress_hosts(undescribed.map(|(name, _)| name.as_str()));
        if let Some((offset, _)) = list.char_indices().nth(MAX_HOSTLIST_CHARS) {
            list.replace_range(offset.., "…");
        }
        (!list.is_empty()).then_some(list)
    }

    /// Whether any partition has a node whose hardware is known.
    pub(super) fn has_hardware(&self) -> bool {
        (self.node_lists.iter().flatten())
            .any(|node| matches!(self.get_kind(*node), NodeKind::Known(_)))
    }

    /// The site without its QOS. Nodes that are in no partition are omitted.
    pub(super) fn build_site(self) -> Result<ImportedSite, ImportError> {
        let node_tiers = self.compute_node_tiers();
        let groups = self.group_nodes(&node_tiers);
        let summaries = self.summarize_node_lists(&groups, &node_tiers);
        let member_count: usize = (self.node_list_indices.iter())
            .map(|index| summaries[*index].members.len())
            .sum();
        if member_count > MAX_MEMBERS {
            return Err(ImportError::Invalid {
                location: "the partitions".to_owned(),
                cause: format!(
                    "they contain more than {MAX_MEMBERS} groups of identical nodes in total"
                ),
            });
        }
        let partitions = &self.builder.partitions;
        let default_index = partitions
            .iter()
            .rposition(|unresolved| unresolved.partition.default);
        let mut site = create_site(&self.builder.settings);
        for (index, unresolved) in partitions.iter().enumerate() {
            let summary = &summaries[self.node_list_indices[index]];
            site.partitions.push(Partition {
                default: Some(index) == default_index,
                ..resolve_partition(unresolved, summary)
            });
        }
        let warnings = (groups.groups.iter().zip(&groups.hardware))
            .find(|(_, hardware)| hardware.is_some_and(NodeHardware::lacks_memory))
            .map(|(group, _)| {
                format!(
                    "the nodes in `{}` have no RealMemory, so Slurm rejects any --mem on them",
                    group.name
                )
            });
        site.nodes = groups.groups;
        remove_unenforced_rules(&mut site, self.builder.settings.enforced);
        site.resolve_and_validate()
            .map_err(|error| ImportError::Invalid {
                location: error.keys.join("."),
                cause: error.cause,
            })?;
        Ok(ImportedSite {
            site,
            warnings: warnings.into_iter().collect(),
            unavailable_partitions: (0..partitions.len())
                .filter(|index| partitions[*index].is_unavailable)
                .collect(),
        })
    }

    fn get_kind(&self, node: u32) -> NodeKind {
        self.builder.node_kinds[node as usize]
    }

    /// The highest `PriorityTier` on each node, and `None` for a node in no partition.
    fn compute_node_tiers(&self) -> Vec<Option<u32>> {
        let mut list_tiers = vec![0; self.node_lists.len()];
        for (partition, &index) in self.builder.partitions.iter().zip(&self.node_list_indices) {
            list_tiers[index] = partition.priority_tier.max(list_tiers[index]);
        }
        let mut node_tiers = vec![None; self.builder.node_kinds.len()];
        for (nodes, tier) in self.node_lists.iter().zip(list_tiers) {
            for &node in nodes {
                node_tiers[node as usize] = node_tiers[node as usize].max(Some(tier));
            }
        }
        node_tiers
    }

    fn group_nodes(&self, node_tiers: &[Option<u32>]) -> NodeGroups<'_> {
        let mut hosts_by_kind: BTreeMap<NodeKind, Vec<&str>> = BTreeMap::new();
        for (name, &node) in &self.builder.node_indices {
            if node_tiers[node as usize].is_some() && self.get_kind(node) != NodeKind::Future {
                hosts_by_kind
                    .entry(self.get_kind(node))
                    .or_default()
                    .push(name);
            }
        }
        let hardware_by_kind: HashMap<_, _> = (self.builder.hardware_indices.iter())
            .map(|(hardware, index)| (NodeKind::Known(*index), hardware))
            .collect();
        let kinds: Vec<_> = hosts_by_kind.keys().copied().collect();
        let hardware: Vec<_> = kinds
            .iter()
            .map(|kind| hardware_by_kind.get(kind).copied())
            .collect();
        let allocates_whole_cores = self.builder.settings.allocates_whole_cores;
        let mut groups: Vec<_> = (hosts_by_kind.values().zip(&hardware))
            .map(|(hosts, hardware)| NodeGroup {
                hosts: Some(hostlist::compress_hosts(hosts.iter().copied())),
                count: Some(hosts.len() as u32),
                ..hardware
                    .map(|hardware| hardware.to_node_group(allocates_whole_cores))
                    .unwrap_or_default()
            })
            .collect();
        naming::assign_group_names(&mut groups);
        NodeGroups {
            kinds,
            groups,
            hardware,
        }
    }

    fn summarize_node_lists(
        &self,
        groups: &NodeGroups,
        node_tiers: &[Option<u32>],
    ) -> Vec<NodeListSummary> {
        let mut sort_keys = vec![Vec::new(); node_tiers.len()];
        for (name, &node) in &self.builder.node_indices {
            sort_keys[node as usize] = compute_natural_sort_key(name);
        }
        let mut summaries = Vec::new();
        for nodes in &self.node_lists {
            let mut node_counts: BTreeMap<usize, u32> = BTreeMap::new();
            for index in nodes
                .iter()
                .filter_map(|node| groups.find_index(self.get_kind(*node)))
            {
                *node_counts.entry(index).or_default() += 1;
            }
            let first_node = nodes.iter().min_by_key(|node| &sort_keys[**node as usize]);
            let first_group = first_node.and_then(|node| groups.find_index(self.get_kind(*node)));
            let mut members: Vec<_> = (node_counts.iter())
                .map(|(index, count)| groups.build_member(*index, *count))
                .collect();
            members.sort_by_key(|member| Some(member.index) != first_group);
            summaries.push(NodeListSummary {
                members,
                max_priority_tier: nodes
                    .iter()
                    .filter_map(|node| node_tiers[*node as usize])
                    .max(),
                max_sockets: (node_counts.keys())
                    .filter_map(|index| Some(groups.hardware[*index]?.sockets))
                    .max(),
            });
        }
        summaries
    }
}

impl NodeGroups<'_> {
    fn find_index(&self, kind: NodeKind) -> Option<usize> {
        self.kinds.binary_search(&kind).ok()
    }

    fn build_member(&self, index: usize, node_count: u32) -> PartitionMember {
        let group = &self.groups[index];
        PartitionMember {
            group: group.name.clone(),
            count: Some(node_count).filter(|count| Some(*count) != group.count),
            index,
        }
    }
}

fn resolve_partition(unresolved: &UnresolvedPartition, summary: &NodeListSummary) -> Partition {
    let partition = unresolved.partition.clone();
    let socket_limit = (unresolved.max_cpus_per_socket.zip(summary.max_sockets))
        .map(|(cpus, sockets)| cpus.saturating_mul(sockets));
    Partition {
        nodes: summary.members.clone(),
        preemptible: partition.preemptible
            && summary.max_priority_tier > Some(unresolved.priority_tier),
        max_cpus_per_node: partition
            .max_cpus_per_node
            .into_iter()
            .chain(socket_limit)
            .min(),
        ..partition
    }
}

/// Sorts host names as slurmctld does, with `n9` before `n10`.
fn compute_natural_sort_key(name: &str) -> Vec<(Option<u64>, &[u8])> {
    let runs = name
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| {
        (
            str::from_utf8(run)
                .ok()
                .and_then(|digits| digits.parse().ok()),
            run,
        )
    })
    .collect()
}

fn create_site(settings: &ClusterSettings) -> Site {
    Site {
        format: SITE_FORMAT_VERSION,
        name: settings
            .cluster
            .clone()
            .unwrap_or_else(|| "this cluster".to_owned()),
        cluster: settings.cluster.clone(),
        slurm_version: settings.version.clone(),
        // Only `scontrol show config` prints the version.
        provenance: match settings.version {
            Some(_) => Provenance::Controller,
            None => Provenance::Files,
        },
        max_array_size: settings.max_array_size,
        max_array_tasks: settings.max_array_tasks,
        one_task_per_core: settings.one_task_per_core,
        accounting: Accounting::Unknown,
        ..Site::default()
    }
}

/// Removes the rules that Slurm does not enforce, and records whether slurmdbd holds any others.
fn remove_unenforced_rules(site: &mut Site, enforced: Option<AccountingEnforcement>) {
    let Some(enforced) = enforced else { return };
    let checks_accounts = enforced.associations
        || site
            .release()
            .is_none_or(|release| release.always_checks_partition_accounts());
    for partition in &mut site.partitions {
        if !enforced.limits && !enforced.qos {
            partition.qos = None;
        }
        if !checks_accounts {
            partition.allow_accounts.clear();
            partition.deny_accounts.clear();
        }
    }
    if !enforced.limits && !enforced.qos {
        site.accounting = Accounting::Listed;
    }
}
