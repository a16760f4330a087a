//! The single definition of sask's commands, for parsing, `--help`, the man pages and completion.

use clap::{Arg, CommandFactory, Parser, Subcommand};

use super::{SharedOptions, ask, check, completions, man_command, site, why};

const EXAMPLES: &str = "\
Examples:
  sask which partition for 30h on 4 H100s
  sask --save job.sh 64 MPI ranks for 2 days -- ./solver
  sask how do I copy data to the cluster
  sask check job.sh
  sask why 123456
  sask";

const HELP_TEMPLATE: &str =
    "{before-help}{about-with-newline}\n{usage-heading} {usage}\n\n{all-args}{after-help}";

/// An offline assistant for Slurm login nodes
///
/// Ask in plain words, with or without quotes. sask turns the description of a job into an sbatch
/// command that fits the cluster, answers from the site's documentation, explains Slurm's messages
/// and checks batch scripts. It never submits a job. With no arguments it starts a REPL, and with
/// piped input it answers each line.
#[derive(Debug, Default, Parser)]
#[command(
    name = "sask",
    version,
    before_help = EXAMPLES,
    help_template = HELP_TEMPLATE,
    override_usage = "sask [OPTIONS] [QUESTION]... [-- PROGRAM...]\n       sask [OPTIONS] <COMMAND>",
    after_help = "Exit status: 0 for an answer or a clean script; 1 for impossible, unclear, not found or \
                  findings; 2 for a usage error or a failure.",
    max_term_width = 100
)]
pub struct Cli {
    #[command(flatten)]
    pub options: SharedOptions,
    #[command(subcommand)]
    pub(super) command: Option<CliCommand>,
}

#[derive(Debug, Subcommand)]
pub(super) enum CliCommand {
    /// Answer one question, even one that starts like a command
    Ask(ask::AskArguments),
    /// Check batch scripts, and fix them
    ///
    /// sask reads a script as sbatch does, with the SBATCH_* variables and any options after `--`. It
    /// checks the header against the site's limits, and the body against the header. A comment
    /// `# sask: ignore RULE` disables a rule for its line or, on a line of its own, for the script.
    Check(check::CheckArguments),
    /// Explain why a job waits or how it ended, and correct its request
    Why(why::WhyArguments),
    /// Show the site's partitions as a table
    Partitions,
    /// Read the site's documentation in man
    ///
    /// With no topic, this opens the site's overview with its partitions and its list of pages. A pipe
    /// gets plain text.
    Man(man_command::ManArguments),
    /// Print the Tab completion hook for bash, zsh or fish
    Completions(completions::CompletionsArguments),
    /// List, import, build and lint sites
    #[command(subcommand)]
    Site(site::Command),
}

impl Cli {
    /// Whether the global `option` has an effect on `command`. Every command accepts all of them, so
    /// that an alias can pass one, but help, man pages and completion list only the applicable ones.
    pub fn is_option_applicable(option: &Arg, command: &str) -> bool {
        let applicable_options: &[&str] = match command {
            "sask" | "ask" => return true,
            "why" => &["site", "json", "line"],
            "import" | "build" => &["json"],
            "site" | "completions" => &[],
            _ => &["site", "json"],
        };
        !option.is_global_set() || applicable_options.contains(&option.get_id().as_str())
    }

    /// The definition, with each command's help listing only the global options that apply to it.
    pub fn build_definition() -> clap::Command {
        let root = Self::command();
        let global_options: Vec<_> = root.get_arguments().cloned().collect();
        root.mut_subcommands(|command| add_global_options(command, &global_options))
    }
}

fn add_global_options(command: clap::Command, global_options: &[Arg]) -> clap::Command {
    let own_options: Vec<_> = global_options
        .iter()
        .map(|option| {
            option
                .clone()
                .hide(!Cli::is_option_applicable(option, command.get_name()))
        })
        .collect();
    command
        .args(own_options)
        .mut_subcommands(|command| add_global_options(command, global_options))
}
