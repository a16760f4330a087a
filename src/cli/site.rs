//! `sask site …`: the commands that create and inspect sites.

use anyhow::Result;

use super::{CliStatus, SharedOptions, site_build, site_import, site_lint, site_list};

#[derive(Debug, clap::Subcommand)]
pub(super) enum Command {
    /// List the known sites, and say which one is in use and why
    List(site_list::ListArguments),
    /// Write DIR/site.toml from the running cluster, or from files
    ///
    /// With no files named, sask asks scontrol and sacctmgr. Importing again keeps your edits,
    /// rules and comments, and lists what changed.
    Import(site_import::ImportArguments),
    /// Build a pack from a directory's site.toml and documentation
    Build(site_build::BuildArguments),
    /// Check the scripts and sbatch commands in a site's documentation against its configuration
    Lint(site_lint::LintArguments),
}

pub(super) fn run(command: &Command, options: &SharedOptions) -> Result<CliStatus> {
    match command {
        Command::List(arguments) => site_list::run(arguments, options),
        Command::Import(arguments) => site_import::run(arguments, options),
        Command::Lint(arguments) => site_lint::run(arguments, options),
        Command::Build(arguments) => site_build::run(arguments, options),
    }
}
