//! Converts Slurm's description of a cluster into a [`Site`].
//!
//! `slurm_conf` and `scontrol_output` parse their input into the same records, which fill a
//! `ClusterBuilder`. The text comes from the [`live`] cluster or [`from_files`].
//! [`overlay_live_site`] adds what an admin has written, and [`update_site_file`] writes `site.toml`.

mod accounts;
mod builder;
mod encode;
pub mod from_files;
mod gpus;
mod grouping;
mod limits;
pub mod live;
mod merge;
mod naming;
mod node;
mod overlay;
mod partition;
mod partition_state;
mod qos;
mod sacctmgr_table;
mod scontrol_output;
mod settings;
mod slurm_conf;
mod update;
mod value;

use std::io;
use std::path::PathBuf;

pub use merge::KeptEdit;
pub use overlay::{is_same_cluster, overlay_live_site};
use sask_facts::Site;
pub use slurm_conf::SlurmConf;
pub use update::{EditPolicy, SiteUpdate, update_site_file};

use crate::slurm::RunError;

/// A cluster's configuration, without any user's permissions.
#[derive(Clone, Debug)]
pub struct ImportedSite {
    pub site: Site,
    /// What could not be read, and how to supply it.
    pub warnings: Vec<String>,
    /// The indices in `site.partitions` of those that would be usable if their `State` were `UP`.
    unavailable_partitions: Vec<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Command(#[from] RunError),
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    /// `location` is a file or a command, with a line number where one applies.
    #[error("{location}: {cause}")]
    Invalid { location: String, cause: String },
    /// The input is valid but insufficient. The message says what to supply.
    #[error("{0}")]
    Incomplete(String),
}

/// The longest real lines list a partition's nodes or accounts, in some tens of kB.
const MAX_LINE_BYTES: usize = 1 << 20;

/// The content of a file or the output of a command, and its name for error messages.
struct SourceText {
    origin: String,
    body: String,
}

impl SourceText {
    fn new(origin: impl Into<String>, body: String) -> Self {
        let body = if body.is_ascii() {
            body
        } else {
            body.replace(['\u{a0}', '\u{202f}'], " ")
        };
        Self {
            origin: origin.into(),
            body,
        }
    }

    fn read(path: &std::path::Path, max_bytes: u64) -> Result<Self, ImportError> {
        let body = sask_index_build::text::read_file_lossy(path, max_bytes).map_err(|cause| {
            ImportError::Unreadable {
                path: path.to_owned(),
                cause,
            }
        })?;
        let body = if body.contains('\n') {
            body
        } else {
            body.replace('\r', "\n")
        };
        let text = Self::new(path.display().to_string(), body);
        (1..)
            .zip(text.body.lines())
            .try_for_each(|(number, line)| text.check_line_length(number, line))?;
        Ok(text)
    }

    fn check_line_length(&self, number: usize, line: &str) -> Result<(), ImportError> {
        if line.len() > MAX_LINE_BYTES {
            let cause = format!("the line exceeds the limit of {} MiB", MAX_LINE_BYTES >> 20);
            return Err(self.build_line_error(number, cause));
        }
        Ok(())
    }

    fn build_error(&self, cause: impl Into<String>) -> ImportError {
        ImportError::Invalid {
            location: self.origin.clone(),
            cause: cause.into(),
        }
    }

    fn build_line_error(&self, line: usize, cause: impl Into<String>) -> ImportError {
        ImportError::Invalid {
            location: format!("{}:{line}", self.origin),
            cause: cause.into(),
        }
    }
}
