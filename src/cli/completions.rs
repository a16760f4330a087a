//! `sask completions`: the completion hook for a shell.

use std::ffi::OsString;

use anyhow::Result;

use super::{CliStatus, output};
use crate::cli::complete::{self, Shell};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    eval \"$(sask completions bash)\"\n  \
    eval \"$(sask completions zsh --slurm)\"\n  \
    sask completions fish | source")]
pub(super) struct CompletionsArguments {
    /// The shell that will read the hook
    shell: Shell,
    /// Complete sbatch, srun and salloc, with this site's values, in place of sask itself
    #[arg(long)]
    slurm: bool,
}

pub(super) fn print_hook(arguments: &CompletionsArguments) -> Result<CliStatus> {
    output::print(complete::generate_hook(arguments.shell, arguments.slurm))?;
    Ok(CliStatus::Success)
}

/// Answers a hook, which passes the program's name and the text on each side of the cursor.
pub(super) fn print_candidates(words: &[OsString]) -> Result<CliStatus> {
    let [program, before, after] = [0, 1, 2].map(|index| {
        words
            .get(index)
            .map(|word| word.to_string_lossy())
            .unwrap_or_default()
    });
    output::print(complete::format_reply(&program, &before, &after))?;
    Ok(CliStatus::Success)
}
