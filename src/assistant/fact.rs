//! Resolves a question about limits or hardware to the partitions and nodes that it is about.

use sask_facts::Site;
use sask_facts::site::{Gpu, NodeGroup, Partition, SiteOption, SourceSection};
use sask_index_build::PackError;

use super::documentation::cite_sources;
use crate::limits::{AccessTable, EffectiveLimits, can_provide_memory};
use crate::question::{FactQuestion, Topic};
use crate::search::Citation;
use crate::site::LoadedSite;
use crate::slurm::hardware::GpuRequirement;
use crate::solver::request::{MemoryScope, Request};

/// A site with more node groups gets their notes only for a narrow question.
const MAX_ANNOTATED_GROUPS: usize = 10;

pub struct FactResponse<'a> {
    /// Set if nothing is as the question describes it. `topics` then say what there is instead.
    pub absence: Option<Absence>,
    pub topics: Vec<Topic>,
    pub scope: FactScope<'a>,
    /// The admin's notes on what the question names.
    pub notes: Vec<&'a str>,
    pub citations: Vec<Citation>,
}

/// What a question presumes and the site lacks.
pub enum Absence {
    Partitions(Vec<String>),
    Gpus(GpuRequirement),
    NodesWithoutGpus,
    /// Any other combination of requirements.
    Match,
}

/// The partitions and nodes that a question is about.
pub struct FactScope<'a> {
    pub site: &'a Site,
    /// What the question says of them: "on gpu8", "with H100s", "for 100 nodes".
    pub filter: Request,
    /// Only nodes with GPUs, or with `false` only those without.
    pub with_gpus: Option<bool>,
    pub partitions: Vec<EffectiveLimits<'a>>,
    /// In the site's order.
    pub node_groups: Vec<&'a NodeGroup>,
    /// It has fewer than all the visible partitions, or the question names them.
    pub is_narrowed: bool,
    pub access_table: AccessTable<'a>,
}

impl<'a> FactResponse<'a> {
    pub(super) fn new(loaded: &'a LoadedSite, fact: &FactQuestion) -> Result<Self, PackError> {
        let mut response = Self::without_citations(&loaded.site, fact);
        let sources: Vec<_> = match response.absence {
            Some(_) => loaded.site.sources.partitions.iter().collect(),
            None => fact
                .topics
                .iter()
                .filter_map(|topic| response.scope.find_source(*topic))
                .collect(),
        };
        response.citations = cite_sources(loaded.pack.as_ref(), sources)?;
        Ok(response)
    }

    fn without_citations(site: &'a Site, fact: &FactQuestion) -> Self {
        let scope = FactScope::new(site, fact);
        if !scope.partitions.is_empty() {
            let notes = scope.list_notes(&fact.topics);
            return Self {
                absence: None,
                topics: fact.topics.clone(),
                scope,
                notes,
                citations: Vec::new(),
            };
        }
        let gpus = || site.nodes.iter().flat_map(|group| &group.gpus);
        let (absence, topic) = if !fact.filter.partitions.is_empty() {
            (
                Absence::Partitions(fact.filter.partitions.clone()),
                Some(Topic::Overview),
            )
        } else if fact.with_gpus == Some(true) && !gpus().any(|gpu| scope.accepts_gpu(gpu)) {
            (
                Absence::Gpus(fact.filter.gpu.clone()),
                gpus().next().map(|_| Topic::Gpus),
            )
        } else if fact.with_gpus == Some(false)
            && site.nodes.iter().all(|group| !group.gpus.is_empty())
        {
            (Absence::NodesWithoutGpus, Some(Topic::Overview))
        } else {
            (Absence::Match, Some(Topic::Overview))
        };
        let whole_site = FactQuestion {
            topics: Vec::new(),
            filter: Request::default(),
            with_gpus: None,
        };
        let scope = FactScope::new(site, &whole_site);
        Self {
            absence: Some(absence),
            topics: topic
                .into_iter()
                .filter(|_| !scope.partitions.is_empty())
                .collect(),
            scope,
            notes: Vec::new(),
            citations: Vec::new(),
        }
    }

    /// Whether it says that something named does not exist.
    pub(super) fn is_denial(&self) -> bool {
        let names_unknown_qos = self
            .scope
            .filter
            .qos
            .as_ref()
            .is_some_and(|name| self.scope.site.find_qos(name).is_none());
        self.absence.is_some() || names_unknown_qos
    }
}

impl<'a> FactScope<'a> {
    fn new(site: &'a Site, fact: &FactQuestion) -> Self {
        let mut scope = Self {
            site,
            filter: fact.filter.clone(),
            with_gpus: fact.with_gpus,
            partitions: Vec::new(),
            node_groups: Vec::new(),
            is_narrowed: false,
            access_table: AccessTable::new(site),
        };
        let visible = site.partitions.iter().filter(|partition| !partition.hidden);
        if fact.filter.partitions.is_empty() {
            let matching = visible
                .clone()
                .filter(|partition| scope.has_matching_nodes(partition));
            let matching = matching.map(|partition| scope.get_limits(partition));
            scope.partitions = matching
                .filter(|limits| scope.allows_filter(limits))
                .collect();
            // The limits of a partition that the user may not use would only mislead.
            let is_about_limits = fact.topics.iter().any(|topic| {
                !matches!(
                    topic,
                    Topic::Overview
                        | Topic::MatchingPartitions
                        | Topic::Gpus
                        | Topic::Hardware
                        | Topic::Accounts
                )
            });
            if is_about_limits
                && site.user_access.is_some()
                && scope.partitions.iter().any(EffectiveLimits::is_accessible)
            {
                scope.partitions.retain(EffectiveLimits::is_accessible);
            }
        } else {
            // "What is in gpu8, AMD or NVIDIA?" is about all of gpu8.
            let named = fact
                .filter
                .partitions
                .iter()
                .filter_map(|name| site.find_partition(name).or(site.find_partition("")));
            scope.partitions = named.map(|partition| scope.get_limits(partition)).collect();
        }
        scope.is_narrowed =
            !fact.filter.partitions.is_empty() || scope.partitions.len() < visible.count();
        scope.node_groups = scope.list_node_groups();
        scope
    }

    pub fn iter_partitions(&self) -> impl Iterator<Item = &'a Partition> + Clone {
        self.partitions.iter().map(|limits| limits.partition)
    }

    /// Whether `gpu` is, or may be, of the kind that the question names.
    pub fn accepts_gpu(&self, gpu: &Gpu) -> bool {
        self.filter.gpu.accepts_gpu(gpu) != Some(false)
    }

    /// Whether the question describes a kind of node, and not a partition or the whole site.
    pub fn is_about_node_kind(&self) -> bool {
        let filter = &self.filter;
        let describes_nodes = self.with_gpus.is_some()
            || !filter.node_groups.is_empty()
            || filter.constraint.is_some()
            || filter.memory.is_some();
        describes_nodes
            && filter.partitions.is_empty()
            && self.node_groups.len() < self.site.nodes.len()
    }

    fn get_limits(&self, partition: &'a Partition) -> EffectiveLimits<'a> {
        let Request { account, qos, .. } = &self.filter;
        EffectiveLimits::new(
            &self.access_table,
            partition,
            account.as_deref(),
            qos.as_deref(),
        )
    }

    fn has_matching_nodes(&self, partition: &'a Partition) -> bool {
        !self.filter.excluded_partitions.contains(&partition.name)
            && (partition.nodes.is_empty() && self.with_gpus.is_none()
                || self
                    .site
                    .iter_node_groups(partition)
                    .any(|(group, _)| self.matches_group(group)))
    }

    /// Whether the limits allow the time, node count and memory that the question gives.
    fn allows_filter(&self, limits: &EffectiveLimits) -> bool {
        let filter = &self.filter;
        let allows_nodes = |nodes: u32| {
            nodes == 1 && filter.time.is_none()
                || limits.partition.min_nodes <= Some(nodes) && limits.nodes().allows(nodes.into())
        };
        let memory_per_node = filter
            .memory
            .filter(|memory| memory.scope == MemoryScope::Node);
        memory_per_node.is_none_or(|memory| {
            limits
                .memory_per_node()
                .allows(memory.decimal.unwrap_or(memory.size))
        }) && filter.nodes.is_none_or(allows_nodes)
            && filter.time.is_none_or(|time| limits.time().allows(time))
            && (filter.qos.is_none() || limits.is_accessible())
    }

    fn matches_group(&self, group: &NodeGroup) -> bool {
        let filter = &self.filter;
        let gpu_count = filter.gpus_per_node.or(filter.gpus);
        let matches_gpus = match self.with_gpus {
            Some(true) => group.gpus.iter().any(|gpu| {
                self.accepts_gpu(gpu)
                    && gpu_count.is_none_or(|count| gpu.count.accommodates(count) != Some(false))
            }),
            Some(false) => group.gpus.is_empty(),
            None => true,
        };
        let memory = filter
            .memory
            .map(|memory| memory.decimal.unwrap_or(memory.size));
        !filter.partitions.is_empty()
            || matches_gpus
                && (filter.node_groups.is_empty() || filter.node_groups.contains(&group.name))
                && filter.constraint.as_ref().is_none_or(|constraint| {
                    constraint.matches_features(|name| group.has_feature(name))
                })
                && memory.is_none_or(|size| can_provide_memory(group, size) != Some(false))
                && filter
                    .cores
                    .or(filter.cores_per_node)
                    .is_none_or(|cores| group.cpus.accommodates(cores) != Some(false))
    }

    fn list_node_groups(&self) -> Vec<&'a NodeGroup> {
        let mut is_member = vec![false; self.site.nodes.len()];
        for member in self
            .iter_partitions()
            .flat_map(|partition| &partition.nodes)
        {
            is_member
                .get_mut(member.index)
                .into_iter()
                .for_each(|flag| *flag = true);
        }
        let members = self
            .site
            .nodes
            .iter()
            .zip(is_member)
            .filter(|(_, is_member)| *is_member);
        members
            .map(|(group, _)| group)
            .filter(|group| self.matches_group(group))
            .collect()
    }

    fn list_notes(&self, topics: &[Topic]) -> Vec<&'a str> {
        use Topic::{Gpus, Hardware, MatchingPartitions, NodeCount, Overview};
        let is_about_hardware = topics.iter().any(|topic| {
            matches!(
                topic,
                Gpus | Hardware | Overview | NodeCount | MatchingPartitions
            )
        });
        let is_specific = self.partitions.len() <= 3 && self.is_narrowed;
        let has_group_notes = is_about_hardware
            && (is_specific
                || self.site.nodes.len() <= MAX_ANNOTATED_GROUPS && topics != [Overview]);
        // The overview has the partitions' notes already.
        let has_partition_notes =
            is_specific && !topics.contains(&Overview) && !topics.contains(&MatchingPartitions);
        let groups = self
            .node_groups
            .iter()
            .filter(|group| has_group_notes && (!topics.contains(&Gpus) || !group.gpus.is_empty()));
        let partitions = self.iter_partitions().filter(|_| has_partition_notes);
        let notes = groups
            .map(|group| &group.note)
            .chain(partitions.map(|partition| &partition.note));
        let mut notes: Vec<_> = notes.flatten().map(String::as_str).collect();
        notes.dedup();
        notes
    }

    /// The section of the site's documentation that states the answer.
    fn find_source(&self, topic: Topic) -> Option<&'a SourceSection> {
        let sources = &self.site.sources;
        let find_group_source = |needs_gpus: bool| {
            let mut groups = self
                .node_groups
                .iter()
                .filter(|group| !needs_gpus || !group.gpus.is_empty());
            groups.find_map(|group| group.source.as_ref())
        };
        let specific_source = match topic {
            Topic::Gpus | Topic::GpuMemory | Topic::GpusPerJob => {
                find_group_source(true).or(sources.gpus.as_ref())
            }
            Topic::Memory | Topic::Cpus | Topic::Hardware => find_group_source(false),
            Topic::Features => self
                .site
                .features
                .iter()
                .find_map(|feature| feature.source.as_ref())
                .or_else(|| find_group_source(false)),
            Topic::Islands => return sources.islands.as_ref(),
            Topic::Arrays => return sources.arrays.as_ref(),
            Topic::Qos => return self.site.qos.iter().find_map(|qos| qos.source.as_ref()),
            Topic::Accounts | Topic::Required(SiteOption::Account) => {
                return sources.account.as_ref();
            }
            Topic::Required(_) | Topic::DefaultPartition | Topic::Unpublished => {
                sources.partitions.as_ref()
            }
            _ => None,
        };
        specific_source
            .or_else(|| {
                self.iter_partitions()
                    .find_map(|partition| partition.source.as_ref())
            })
            .or(sources.partitions.as_ref())
    }
}
