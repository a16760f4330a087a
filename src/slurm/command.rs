//! Runs Slurm's commands with a timeout, since a busy controller can block its clients for minutes.

use std::ffi::OsStr;
use std::process::Command;
use std::time::Duration;

use crate::util::subprocess::{self, RunError, SubprocessOutput};

/// The timeout for a call that a user at a prompt waits for.
pub const COMMAND_TIMEOUT: Duration = Duration::from_secs(4);
/// Environment variables that change the output format, or add other clusters to the output.
const OUTPUT_VARIABLES: [&str; 7] = [
    "SCONTROL_FEDERATION",
    "SCONTROL_FUTURE",
    "SCONTROL_SIB",
    "SCONTROL_SIBLING",
    "SLURM_JSON",
    "SLURM_TIME_FORMAT",
    "SLURM_YAML",
];

/// The standard output of a command that succeeds within [`COMMAND_TIMEOUT`].
pub fn run_command(program: &str, arguments: &[impl AsRef<OsStr>]) -> Result<String, RunError> {
    run_with_timeout(program, arguments, COMMAND_TIMEOUT)
}

/// The standard output of a command that succeeds within `timeout`.
pub fn run_with_timeout(
    program: &str,
    arguments: &[impl AsRef<OsStr>],
    timeout: Duration,
) -> Result<String, RunError> {
    subprocess::read_stdout(&mut build_command(program, arguments), timeout)
}

/// The exit status and output of a command that finishes within `timeout`.
pub fn capture_command(
    program: &str,
    arguments: &[impl AsRef<OsStr>],
    timeout: Duration,
) -> Result<SubprocessOutput, RunError> {
    subprocess::capture_output(&mut build_command(program, arguments), timeout)
}

fn build_command(program: &str, arguments: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    for name in OUTPUT_VARIABLES {
        command.env_remove(name);
    }
    command
}
