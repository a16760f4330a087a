//! Text that is longer than the screen goes through the user's pager.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::cli::output;

/// A shell's status for a program that it cannot find or run.
const CANNOT_RUN: [i32; 2] = [126, 127];

pub(super) fn show_text(text: &str) -> Result<()> {
    let rows = terminal_size::terminal_size().map_or(usize::MAX, |(_, rows)| rows.0.into());
    let can_page =
        io::stdout().is_terminal() && env::var_os("TERM").is_some_and(|term| term != "dumb");
    if can_page && text.lines().count() >= rows && run_pager(text).unwrap_or(false) {
        return Ok(());
    }
    output::print(text)
}

/// Whether a pager ran.
fn run_pager(text: &str) -> io::Result<bool> {
    let pager = env::var_os("PAGER").unwrap_or_else(|| "less 2>/dev/null".into());
    if pager.is_empty() {
        return Ok(false);
    }
    // Whatever else the user has chosen, less must let colour through.
    let mut less = env::var_os("LESS").unwrap_or_else(|| "-FX".into());
    less.push(" -R");
    let mut child = Command::new("/bin/sh")
        .arg("-c")
        .arg(pager)
        .env("LESS", less)
        .stdin(Stdio::piped())
        .spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // The reader may quit before the end.
        let _ = input.write_all(text.as_bytes());
    }
    Ok(!child
        .wait()?
        .code()
        .is_some_and(|code| CANNOT_RUN.contains(&code)))
}
