//! The command line: argument dispatch and the exit status. Each command has its own module.

mod ask;
mod check;
pub mod complete;
mod completions;
mod definition;
mod encoding;
mod findings;
mod freshness;
pub mod man;
mod man_command;
mod options;
pub mod output;
mod pager;
mod partitions;
pub mod repl;
mod repl_line;
mod route;
mod save;
mod site;
mod site_build;
mod site_import;
mod site_lint;
mod site_list;
mod why;

use std::ffi::OsString;

use anyhow::Result;
use clap::FromArgMatches;

pub use ask::MAX_INPUT_BYTES;
pub use check::check_pasted_script;
pub use definition::Cli;
use definition::CliCommand;
pub use options::{OutputFormat, SharedOptions};
pub use repl_line::{ReplLine, interpret_repl_line};
use route::Route;

/// The exit status. Of several results, the greatest applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CliStatus {
    /// An answer, or a clean script.
    Success = 0,
    /// Impossible, unclear, not found, or findings.
    Negative = 1,
    /// A usage error or a runtime error.
    Failure = 2,
}

/// `arguments` are those after the program's name.
pub fn run(arguments: Vec<OsString>) -> CliStatus {
    route::route_arguments(&arguments)
        .and_then(|route| execute_route(route, &arguments))
        .unwrap_or_else(|error| {
            output::print_error(&error);
            CliStatus::Failure
        })
}

fn execute_route(route: Route, arguments: &[OsString]) -> Result<CliStatus> {
    match route {
        Route::Direct(cli) => dispatch_command(cli),
        Route::Completion(words) => completions::print_candidates(words),
        Route::Clap => match parse_arguments(arguments) {
            Ok(cli) => dispatch_command(cli),
            Err(message) => output::print_usage(&message),
        },
    }
}

fn parse_arguments(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let matches = Cli::build_definition()
        .try_get_matches_from([OsString::from("sask")].iter().chain(arguments))?;
    Cli::from_arg_matches(&matches)
}

fn dispatch_command(Cli { options, command }: Cli) -> Result<CliStatus> {
    let Some(command) = command else {
        anyhow::ensure!(options.save.is_none(), "--save needs a question");
        return crate::cli::repl::run(&options);
    };
    match command {
        CliCommand::Ask(arguments) => ask::run(&arguments, &options),
        CliCommand::Check(arguments) => check::run_check(&arguments, &options),
        CliCommand::Completions(arguments) => completions::print_hook(&arguments),
        CliCommand::Partitions => partitions::run(&options),
        CliCommand::Why(arguments) => why::run(&arguments, &options),
        CliCommand::Man(arguments) => man_command::run_man(&arguments, &options),
        CliCommand::Site(command) => site::run(&command, &options),
    }
}
