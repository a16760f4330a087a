//! Whether this machine belongs to a cluster. Without a configuration, Slurm's commands search DNS
//! for a controller, so they are never called then.

use std::env;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Where distributions put `slurm.conf`, and where a configless slurmd keeps its copy.
const DEFAULT_CONF_PATHS: [&str; 3] = [
    "/etc/slurm/slurm.conf",
    "/etc/slurm-llnl/slurm.conf",
    "/run/slurm/conf/slurm.conf",
];

/// Where Slurm's commands get their configuration.
#[derive(Debug)]
pub enum SlurmConfigSource {
    File(PathBuf, Metadata),
    /// `SLURM_CONF_SERVER`.
    Server(OsString),
}

impl SlurmConfigSource {
    /// Searches in the same order as Slurm.
    pub fn find() -> Option<Self> {
        match get_nonempty_variable("SLURM_CONF") {
            // Slurm waits a minute for a named file that is missing, and tries nothing else.
            Some(path) => Self::from_file(path.into()),
            None => (DEFAULT_CONF_PATHS
                .into_iter()
                .find_map(|path| Self::from_file(path.into())))
            .or_else(Self::find_in_install_prefix)
            .or_else(|| get_nonempty_variable("SLURM_CONF_SERVER").map(Self::Server)),
        }
    }

    /// The path of `slurm.conf`.
    pub fn get_path(&self) -> Option<&Path> {
        match self {
            Self::File(path, _) => Some(path),
            Self::Server(_) => None,
        }
    }

    /// The modification time of `slurm.conf`.
    pub fn get_modification_time(&self) -> Option<SystemTime> {
        match self {
            Self::File(_, metadata) => metadata.modified().ok(),
            Self::Server(_) => None,
        }
    }

    fn from_file(path: PathBuf) -> Option<Self> {
        let metadata = fs::metadata(&path).ok().filter(Metadata::is_file)?;
        Some(Self::File(path, metadata))
    }

    /// An installation under its own prefix has `bin/scontrol` and `etc/slurm.conf` side by side.
    fn find_in_install_prefix() -> Option<Self> {
        let path = get_nonempty_variable("PATH")?;
        let directories = env::split_paths(&path)
            .filter(|directory| directory.is_absolute() && directory.ends_with("bin"));
        let (program, metadata) = directories
            .map(|directory| directory.join("scontrol"))
            .find_map(|program| {
                fs::symlink_metadata(&program)
                    .ok()
                    .map(|metadata| (program, metadata))
            })?;
        let program = if metadata.is_symlink() {
            fs::canonicalize(program).ok()?
        } else {
            program
        };
        let relative_paths = ["../etc/slurm.conf", "../etc/slurm/slurm.conf"];
        relative_paths
            .into_iter()
            .find_map(|relative_path| Self::from_file(program.with_file_name(relative_path)))
    }
}

/// Whether Slurm's commands can find their controller without a DNS lookup.
pub fn is_configured() -> bool {
    SlurmConfigSource::find().is_some()
}

/// A job can start thousands of tasks at once, and each would call the controller.
pub fn is_inside_job() -> bool {
    get_nonempty_variable("SLURM_JOB_ID")
        .or_else(|| get_nonempty_variable("SLURM_JOBID"))
        .is_some()
}

fn get_nonempty_variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}
