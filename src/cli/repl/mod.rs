//! `sask` with no question: a conversation on a terminal, or an answer for each piped line.

mod editor;
mod greeting;
mod history;
mod instruction;
mod paste;
mod piped;
mod session;
mod tab;

use std::io::{self, IsTerminal};

use anyhow::Result;

use crate::assistant::Assistant;
use crate::cli::{CliStatus, SharedOptions};

pub fn run(options: &SharedOptions) -> Result<CliStatus> {
    let format = options.format()?;
    let assistant = Assistant::new(options.select_site()?);
    if io::stdin().is_terminal() {
        session::ReplSession::new(assistant, options, format)?.run()
    } else {
        piped::run(assistant, options, format)
    }
}
