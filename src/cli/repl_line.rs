//! Parses a REPL line, which may be a command or have options, as in the shell.

use std::process;

use anyhow::{Context, Result, bail};

use super::definition::CliCommand;
use super::route::{Route, route_arguments};
use super::{Cli, SharedOptions};
use crate::util::files::expand_tilde;

pub enum ReplLine {
    /// The line was a command, which has finished.
    FinishedCommand,
    /// A question, with the options on its line.
    Question {
        text: String,
        options: SharedOptions,
    },
}

/// A command runs on `site` unless `line` names another. `line` may start with `sask`.
pub fn interpret_repl_line(line: &str, site: Option<&str>) -> Result<ReplLine> {
    let verbatim_question = || {
        Ok(ReplLine::Question {
            text: line.to_owned(),
            options: SharedOptions::default(),
        })
    };
    let Some(words) = shlex::split(line).filter(|_| !line.contains('\n')) else {
        return verbatim_question();
    };
    let has_no_command_prefix = words
        .first()
        .is_none_or(|word| word != "sask" && word != "ask");
    let words: Vec<_> = words
        .into_iter()
        .skip_while(|word| word == "sask")
        .map(expand_tilde)
        .collect();
    match route_arguments(&words)? {
        Route::Direct(Cli {
            options,
            command: None | Some(CliCommand::Ask(_)),
        }) if has_no_command_prefix && options == SharedOptions::default() => verbatim_question(),
        Route::Direct(Cli {
            options,
            command: Some(CliCommand::Ask(mut ask)),
        }) => {
            anyhow::ensure!(
                options.save.is_none(),
                "in a conversation, type `save as FILE` instead of --save"
            );
            // No shell has read this line, so its command is still shell source.
            if let Some((_, source)) = line.split_once(" -- ").filter(|_| !ask.command.is_empty()) {
                ask.command = vec![source.into()];
            }
            Ok(ReplLine::Question {
                text: ask.read_question()?,
                options,
            })
        }
        Route::Direct(Cli { command: None, .. }) => {
            bail!("sask is already running: ask a question, or type help")
        }
        _ => {
            let site = site.into_iter().flat_map(|site| ["--site", site]);
            // In a child process a command can be interrupted, or can exec `man`.
            let status = std::env::current_exe().and_then(|executable| {
                process::Command::new(executable)
                    .args(site)
                    .args(words)
                    .status()
            });
            status.context("cannot start sask for that command")?;
            Ok(ReplLine::FinishedCommand)
        }
    }
}
