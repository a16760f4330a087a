//! What an admin adds to Slurm's configuration: site policy, script style, and their documentation.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::serde_text::{define_keywords, impl_serde_as_text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SitePolicy {
    pub routing: Routing,
    /// Options that every job must give.
    pub required: Vec<SiteOption>,
    /// Options that jobs should give.
    pub advised: Vec<SiteOption>,
    pub gpu_types: GpuTypes,
    /// A job on several GPU nodes states `--ntasks`.
    pub state_tasks: bool,
    pub interactive: Interactive,
    /// Nodes under one leaf switch.
    pub island_nodes: Option<u32>,
    /// What to do about a job that is longer than any partition allows.
    pub long_jobs: Option<String>,
}

define_keywords! {
    /// How a job gets its partition.
    Routing {
        /// By `--partition`.
        Named = "named",
        /// The site sends it to the first partition in the file that can run it.
        Automatic = "automatic",
    }
}

define_keywords! {
    /// An sbatch option that a site can require.
    SiteOption {
        Partition = "partition",
        Account = "account",
        Qos = "qos",
        Time = "time",
        Memory = "mem",
    }
}

define_keywords! {
    /// When `--gres` names the type of GPU.
    GpuTypes {
        /// When the request narrows the choice.
        WhenAsked = "when-asked",
        Always = "always",
    }
}

define_keywords! {
    /// The command for interactive work.
    Interactive {
        Srun = "srun",
        Salloc = "salloc",
    }
}

/// How a batch script looks at this site. The lines are shell code, written by the admin.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScriptStyle {
    /// What follows `#!`.
    pub shell: Option<String>,
    /// Lines for every script.
    pub setup: Vec<String>,
    /// Lines for GPU jobs, by vendor (`nvidia`, `amd`, `intel`) or for `any`.
    pub gpu_setup: BTreeMap<String, Vec<String>>,
    /// What starts MPI programs, if not `srun`.
    pub mpi_launcher: Option<String>,
    /// Advice on fast storage, for a comment.
    pub scratch: Option<String>,
}

/// The sections that state the site's rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PolicySources {
    /// Routing, and whether a partition must be named.
    pub partitions: Option<SourceSection>,
    pub gpus: Option<SourceSection>,
    pub account: Option<SourceSection>,
    pub interactive: Option<SourceSection>,
    pub islands: Option<SourceSection>,
    pub long_jobs: Option<SourceSection>,
    pub arrays: Option<SourceSection>,
    pub packing: Option<SourceSection>,
    pub script: Option<SourceSection>,
}

impl PolicySources {
    pub(super) fn list_topics(&self) -> [(&'static str, &Option<SourceSection>); 9] {
        [
            ("partitions", &self.partitions),
            ("gpus", &self.gpus),
            ("account", &self.account),
            ("interactive", &self.interactive),
            ("islands", &self.islands),
            ("long_jobs", &self.long_jobs),
            ("arrays", &self.arrays),
            ("packing", &self.packing),
            ("script", &self.script),
        ]
    }
}

/// A section of the site's pages, written `page.md#anchor`. With no anchor, the page's first section.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct SourceSection {
    pub path: String,
    pub anchor: Option<String>,
}

impl FromStr for SourceSection {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (path, anchor) = text
            .split_once('#')
            .map_or((text, None), |(path, anchor)| (path, Some(anchor)));
        if path.is_empty() {
            return Err("a source starts with its page, as in \"partitions.md#limits\"");
        }
        Ok(Self {
            path: path.to_owned(),
            anchor: anchor.map(str::to_lowercase),
        })
    }
}

impl fmt::Display for SourceSection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.path)?;
        self.anchor
            .as_ref()
            .map_or(Ok(()), |anchor| write!(f, "#{anchor}"))
    }
}

impl_serde_as_text!(SourceSection);
