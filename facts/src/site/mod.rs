//! The configuration of one cluster. `docs/site-toml.md` describes the file that it is parsed from.

mod accounting;
mod file;
mod kept_limits;
mod known_bound;
mod nodes;
mod partition;
mod provenance;
mod rules;
mod toml_shapes;
mod validate;

use serde::{Deserialize, Serialize};

use crate::SlurmRelease;

pub use accounting::{Accounting, Association, Limits, Qos, Resource, Tres, UserAccess};
pub use file::{MAX_FILE_BYTES, SITE_FORMAT_VERSION, SiteFileError};
pub use known_bound::KnownBound;
pub use nodes::{Feature, Gpu, NodeGroup};
pub use partition::{Billing, Partition, PartitionMember, Sharing, State};
pub use provenance::{IMPORT_HEADER, Provenance};
pub use rules::{
    GpuTypes, Interactive, PolicySources, Routing, ScriptStyle, SiteOption, SitePolicy,
    SourceSection,
};
pub use validate::ValidationError;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Site {
    pub format: u32,
    /// The display name.
    pub name: String,
    /// Who runs the cluster.
    pub operator: Option<String>,
    /// Slurm's `ClusterName`.
    pub cluster: Option<String>,
    /// Where the pages are published.
    pub base_url: Option<String>,
    /// Such as `23.02.7`.
    pub slurm_version: Option<String>,
    pub provenance: Provenance,
    /// Slurm's `MaxArraySize`: one more than the highest index.
    pub max_array_size: Option<u32>,
    /// Slurm's `max_array_tasks`.
    pub max_array_tasks: Option<u32>,
    /// `CR_ONE_TASK_PER_CORE`: a task takes a whole core, with all its threads.
    pub one_task_per_core: bool,
    pub accounting: Accounting,
    /// The QOS of a job that names none, where the user's own is not known.
    pub default_qos: Option<String>,
    /// Groups of words that mean the same in this site's pages.
    pub synonyms: Vec<Vec<String>>,
    /// The keys of the limits that apply on the live cluster where Slurm's are less strict.
    pub kept_limits: Vec<String>,
    pub rules: SitePolicy,
    pub script: ScriptStyle,
    pub sources: PolicySources,
    #[serde(with = "toml_shapes::named")]
    pub nodes: Vec<NodeGroup>,
    /// In the file's order. A site with nodes and no published partitions has one, with no name.
    #[serde(with = "toml_shapes::named")]
    pub partitions: Vec<Partition>,
    #[serde(with = "toml_shapes::named")]
    pub qos: Vec<Qos>,
    #[serde(with = "toml_shapes::named")]
    pub features: Vec<Feature>,
    /// The current user's permissions. They come from the user's cache, never from a file or pack.
    #[serde(skip)]
    pub user_access: Option<UserAccess>,
}

impl Site {
    /// Whether there are limits to check a job against. A pack may contain only documentation.
    pub fn has_partitions(&self) -> bool {
        !self.partitions.is_empty()
    }

    /// Slurm compares partition names exactly.
    pub fn find_partition(&self, name: &str) -> Option<&Partition> {
        self.partitions
            .iter()
            .find(|partition| partition.name == name)
    }

    /// Where a job that names no partition goes.
    pub fn default_partition(&self) -> Option<&Partition> {
        self.partitions.iter().rfind(|partition| partition.default)
    }

    /// Each node group of `partition`, with the number of its nodes in the partition if that is
    /// known.
    pub fn iter_node_groups<'a>(
        &'a self,
        partition: &'a Partition,
    ) -> impl Iterator<Item = (&'a NodeGroup, Option<u32>)> + Clone {
        partition.nodes.iter().filter_map(|member| {
            let group = self.nodes.get(member.index)?;
            Some((group, member.count.or(group.count)))
        })
    }

    /// How many nodes the partition holds, if that is known.
    pub fn count_nodes(&self, partition: &Partition) -> Option<u32> {
        partition.node_count.or_else(|| {
            self.iter_node_groups(partition)
                .try_fold(0u32, |sum, (_, count)| Some(sum.saturating_add(count?)))
        })
    }

    /// The major release of `slurm_version`.
    pub fn release(&self) -> Option<SlurmRelease> {
        SlurmRelease::from_version(self.slurm_version.as_deref()?)
    }

    /// Whether an omitted limit or default is known to be unset, as opposed to unpublished.
    pub fn is_from_controller(&self) -> bool {
        self.provenance == Provenance::Controller
    }

    /// Every documentation section that `site.toml` cites, with the path of the citing key.
    pub fn list_sources(&self) -> Vec<(Vec<&str>, &SourceSection)> {
        let nodes = self
            .nodes
            .iter()
            .map(|group| (vec!["nodes", &group.name, "source"], &group.source));
        let partitions = self.partitions.iter().map(|partition| {
            (
                vec!["partitions", &partition.name, "source"],
                &partition.source,
            )
        });
        let qos = self
            .qos
            .iter()
            .map(|qos| (vec!["qos", &qos.name, "source"], &qos.source));
        let features = self
            .features
            .iter()
            .map(|feature| (vec!["features", &feature.name, "source"], &feature.source));
        let topics = self
            .sources
            .list_topics()
            .into_iter()
            .map(|(topic, source)| (vec!["sources", topic], source));
        let all = nodes
            .chain(partitions)
            .chain(qos)
            .chain(features)
            .chain(topics);
        all.filter_map(|(keys, source)| Some((keys, source.as_ref()?)))
            .collect()
    }
}
