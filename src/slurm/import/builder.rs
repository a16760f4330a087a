//! Collects nodes and partitions from any source, and resolves each partition's node list.

use std::collections::{BTreeSet, HashMap, HashSet};

use sask_facts::hostlist;

use super::ImportError;
use super::grouping::ResolvedCluster;
use super::node::NodeHardware;
use super::partition::UnresolvedPartition;
use super::settings::ClusterSettings;
use super::value::{ValueResult, equals_any};

const MAX_NODES: usize = 300_000;
const MAX_PARTITIONS: usize = 10_000;
/// The most host names expanded over all lists. Partitions with the same list count once.
const MAX_EXPANDED_HOSTS: usize = 12_000_000;

#[derive(Default)]
pub(super) struct ClusterBuilder {
    pub settings: ClusterSettings,
    /// Each node's index in `node_kinds`.
    pub node_indices: HashMap<String, u32>,
    pub node_kinds: Vec<NodeKind>,
    pub hardware_indices: HashMap<NodeHardware, usize>,
    node_sets: HashMap<String, Vec<u32>>,
    pub partitions: Vec<UnresolvedPartition>,
    partition_names: HashSet<String>,
    expanded_host_count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum NodeKind {
    /// With its value in `ClusterBuilder::hardware_indices`.
    Known(usize),
    /// In a partition, with no record of its own. Old releases hide cloud nodes that are powered down.
    Undescribed,
    Future,
}

impl ClusterBuilder {
    pub(super) fn new(settings: ClusterSettings) -> Self {
        Self {
            settings,
            ..Self::default()
        }
    }

    /// `hardware` is `None` for nodes in the state `FUTURE`. A node that is already described is unchanged.
    pub(super) fn add_nodes(
        &mut self,
        hosts: &str,
        hardware: Option<NodeHardware>,
    ) -> ValueResult<()> {
        let next_index = self.hardware_indices.len();
        let new_kind = hardware.map_or(NodeKind::Future, |hardware| {
            NodeKind::Known(*self.hardware_indices.entry(hardware).or_insert(next_index))
        });
        for node in self.intern_hosts(hosts)? {
            let kind = &mut self.node_kinds[node as usize];
            if *kind == NodeKind::Undescribed {
                *kind = new_kind;
            }
        }
        Ok(())
    }

    pub(super) fn add_node_set(
        &mut self,
        name: &str,
        hosts: Option<&str>,
        feature: Option<&str>,
    ) -> ValueResult<()> {
        let mut nodes = self.resolve_node_list(hosts.unwrap_or(""))?;
        if let Some(feature) = feature {
            self.count_expanded_hosts(self.node_kinds.len() + self.hardware_indices.len())?;
            let mut has_feature = vec![false; self.hardware_indices.len()];
            for (hardware, index) in &self.hardware_indices {
                has_feature[*index] = hardware.has_feature(feature);
            }
            nodes.extend(
                (0..)
                    .zip(&self.node_kinds)
                    .filter(
                        |(_, kind)| matches!(kind, NodeKind::Known(index) if has_feature[*index]),
                    )
                    .map(|(node, _)| node),
            );
        }
        self.node_sets.insert(name.to_owned(), nodes);
        Ok(())
    }

    pub(super) fn add_partition(&mut self, partition: UnresolvedPartition) -> ValueResult<()> {
        if self.partitions.len() == MAX_PARTITIONS {
            return Err(format!("there are more than {MAX_PARTITIONS} partitions"));
        }
        if !self
            .partition_names
            .insert(partition.partition.name.clone())
        {
            return Err(format!(
                "the partition `{}` is described twice",
                partition.partition.name
            ));
        }
        hostlist::count_hosts(&partition.hosts).map_err(|error| error.to_string())?;
        self.partitions.push(partition);
        Ok(())
    }

    pub(super) fn has_nodes(&self) -> bool {
        !self.hardware_indices.is_empty()
    }

    /// One of `names` that is not among the partitions.
    pub(super) fn find_missing_partition(&self, names: BTreeSet<String>) -> Option<String> {
        names
            .into_iter()
            .find(|name| !self.partition_names.contains(name))
    }

    fn count_expanded_hosts(&mut self, host_count: usize) -> ValueResult<()> {
        self.expanded_host_count += host_count;
        if self.expanded_host_count > MAX_EXPANDED_HOSTS {
            return Err(format!(
                "the host lists name more than {MAX_EXPANDED_HOSTS} nodes in total"
            ));
        }
        Ok(())
    }

    /// The node indices of `hosts`. A new host is added as undescribed.
    fn intern_hosts(&mut self, hosts: &str) -> ValueResult<Vec<u32>> {
        let host_count = hostlist::count_hosts(hosts).map_err(|error| error.to_string())? as usize;
        check_node_count(host_count)?;
        self.count_expanded_hosts(host_count)?;
        let names = hostlist::expand_hosts(hosts).map_err(|error| error.to_string())?;
        let indices = names
            .into_iter()
            .map(|name| {
                *self.node_indices.entry(name).or_insert_with(|| {
                    self.node_kinds.push(NodeKind::Undescribed);
                    self.node_kinds.len() as u32 - 1
                })
            })
            .collect();
        check_node_count(self.node_kinds.len())?;
        Ok(indices)
    }

    /// The distinct nodes of a list that may contain node sets and `ALL`.
    fn resolve_node_list(&mut self, list: &str) -> ValueResult<Vec<u32>> {
        let mut nodes = Vec::new();
        for item in hostlist::split_items(list) {
            let members = match self.node_sets.get(item) {
                Some(set) => set.clone(),
                None if equals_any(item, &["ALL"]) => (0..self.node_kinds.len() as u32).collect(),
                None => {
                    nodes.extend(self.intern_hosts(item)?);
                    continue;
                }
            };
            self.count_expanded_hosts(members.len())?;
            nodes.extend(members);
        }
        nodes.sort_unstable();
        nodes.dedup();
        Ok(nodes)
    }

    /// Resolves each partition's `Nodes`. Call after all nodes, node sets and partitions are added.
    pub(super) fn resolve_partitions(mut self) -> Result<ResolvedCluster, ImportError> {
        let partitions = std::mem::take(&mut self.partitions);
        let (mut node_lists, mut node_list_indices) = (Vec::new(), Vec::new());
        let mut index_by_hosts = HashMap::new();
        for UnresolvedPartition {
            partition, hosts, ..
        } in &partitions
        {
            let index = *index_by_hosts
                .entry(hosts.as_str())
                .or_insert(node_lists.len());
            if index == node_lists.len() {
                node_lists.push(self.resolve_node_list(hosts).map_err(|cause| {
                    ImportError::Invalid {
                        location: format!("partition {}", partition.name),
                        cause,
                    }
                })?);
            }
            node_list_indices.push(index);
        }
        self.partitions = partitions;
        Ok(ResolvedCluster {
            builder: self,
            node_lists,
            node_list_indices,
        })
    }
}

fn check_node_count(node_count: usize) -> ValueResult<()> {
    if node_count > MAX_NODES {
        return Err(format!("there are more than {MAX_NODES} nodes"));
    }
    Ok(())
}
