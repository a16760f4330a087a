//! Hardware: groups of identical nodes, their GPUs and their features.

use serde::{Deserialize, Serialize};

use super::{KnownBound, SourceSection, toml_shapes};
use crate::Memory;

/// Nodes that are identical for the scheduler.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NodeGroup {
    pub name: String,
    /// A host list.
    pub hosts: Option<String>,
    /// How many there are. Left out, it is counted from `hosts`.
    pub count: Option<u32>,
    /// CPUs that jobs may use. Threads count, reserved cores do not.
    pub cpus: KnownBound<u32>,
    pub sockets: Option<u32>,
    /// Set if Slurm allocates whole cores of several CPUs each.
    pub threads_per_core: Option<u32>,
    /// Memory that jobs may use.
    pub memory: KnownBound<Memory>,
    /// For a site that publishes only the physical memory, which is more than jobs may use.
    pub installed_memory: Option<Memory>,
    #[serde(with = "toml_shapes::one_or_many")]
    pub gpus: Vec<Gpu>,
    /// Generic resources other than GPUs, as `name[:type]:count`.
    pub other_gres: Vec<String>,
    pub features: Vec<String>,
    /// The feature that a job must request if its memory requires these nodes.
    pub selected_by: Option<String>,
    pub note: Option<String>,
    pub source: Option<SourceSection>,
}

/// The GPUs of one kind in a node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gpu {
    /// The product, such as `A100`.
    pub model: Option<String>,
    /// The GRES type, as in `--gres=gpu:a100:1`.
    #[serde(rename = "type")]
    pub gres_type: Option<String>,
    /// Other GRES types that the site accepts for it.
    pub aliases: Vec<String>,
    /// The node feature that selects it, where it has no GRES type.
    pub feature: Option<String>,
    pub count: KnownBound<u32>,
    /// Of each GPU.
    pub memory: Option<Memory>,
}

/// What a node feature means, and the words that ask for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Feature {
    pub name: String,
    pub means: Option<String>,
    pub words: Vec<String>,
    pub source: Option<SourceSection>,
}

impl NodeGroup {
    pub fn has_feature(&self, name: &str) -> bool {
        self.features.iter().any(|feature| feature == name)
    }

    /// The usable or else the installed memory, for comparing node groups.
    pub fn nominal_memory(&self) -> Option<Memory> {
        self.memory.lower_bound().or(self.installed_memory)
    }
}

impl Gpu {
    /// Whether `--gres=gpu:KIND` selects this GPU.
    pub fn matches_gres_type(&self, kind: &str) -> bool {
        self.gres_type
            .iter()
            .chain(&self.aliases)
            .any(|accepted| accepted == kind)
    }

    /// The model, or else the GRES type, or else `GPU`.
    pub fn label(&self) -> &str {
        self.model
            .as_deref()
            .or(self.gres_type.as_deref())
            .unwrap_or("GPU")
    }
}
