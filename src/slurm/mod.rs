//! The only caller of Slurm's commands: whether they are configured, running them with a timeout,
//! and parsing their output.

mod command;
mod config_source;
pub mod hardware;
pub mod import;
pub mod jobs;
pub mod options;
mod record;
pub mod test_only;

pub use command::{COMMAND_TIMEOUT, capture_command, run_command, run_with_timeout};
pub use record::{KeyValueRecord, parse_records};

pub use config_source::{SlurmConfigSource, is_configured, is_inside_job};

pub use crate::util::subprocess::{RunError, SubprocessOutput};
