//! Answers go to standard output, and warnings to standard error.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};

use super::{CliStatus, OutputFormat};
use crate::assistant::{Response, ResponseKind};
use crate::render::{self, CitationStyle, Part, TerminalStyle, TextStyle};

static STDOUT_IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Whether the reader of standard output has exited, as `head` does. Further output is discarded,
/// so a command still finishes its work and returns its own exit status.
pub fn is_stdout_closed() -> bool {
    STDOUT_IS_CLOSED.load(Ordering::Relaxed)
}

/// Writes `text` as it is: whatever a user or a site wrote must have passed through `render`.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout
        .write_all(text.as_ref())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            STDOUT_IS_CLOSED.store(true, Ordering::Relaxed);
            Ok(())
        }
        result => result.context("cannot write to standard output"),
    }
}

/// Nothing can be done about a standard error that fails.
pub fn print_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Lays out `parts` on standard error.
pub fn print_parts_to_stderr(parts: &[Part]) {
    print_stderr(&render::format_parts(parts, &TerminalStyle::for_stderr()));
}

/// Prints a message that is not part of the response. `text` is sanitized here.
pub fn print_warning(text: &str) {
    print_message(TextStyle::Label, text);
}

pub fn print_error(error: &anyhow::Error) {
    print_message(TextStyle::Alert, &format!("{error:#}"));
}

fn print_message(text_style: TextStyle, text: &str) {
    let (style, mut output) = (TerminalStyle::for_stderr(), String::new());
    style.write_styled(&mut output, text_style, "sask:");
    output.extend([" ", &style.to_printable(text.trim_end()), "\n"]);
    print_stderr(&output);
}

/// Help, the version, or what is wrong with the arguments.
pub(super) fn print_usage(message: &clap::Error) -> Result<CliStatus> {
    let text = message.render();
    if message.use_stderr() {
        print_stderr(&TerminalStyle::for_stderr().to_printable(&text.to_string()));
        return Ok(CliStatus::Failure);
    }
    let style = TerminalStyle::for_stdout();
    print(if style.colour {
        text.ansi().to_string()
    } else {
        style.to_printable(&text.to_string()).into()
    })?;
    Ok(CliStatus::Success)
}

/// Prints `response` in `format`. With `Line` and `Script`, all else in it goes to standard error.
pub fn print_response(
    response: &Response,
    format: OutputFormat,
    citation_style: &CitationStyle,
) -> Result<CliStatus> {
    let style = TerminalStyle::for_stdout();
    let bare_text = match format.with_requested_form(response.requested_form) {
        OutputFormat::Text => {
            print(render::format_parts(
                &render::render_response(response, citation_style),
                &style,
            ))?;
            return Ok(get_status(response));
        }
        OutputFormat::Json => {
            print(render::format_response_json(response, &style))?;
            return Ok(get_status(response));
        }
        OutputFormat::Line => response.get_complete_command(),
        OutputFormat::Script => response.get_complete_script(),
    };
    match bare_text {
        Ok(text) => {
            print(format!(
                "{}\n",
                render::sanitize(&text).trim_end_matches('\n')
            ))?;
            if io::stdout().is_terminal() {
                print_stderr("\n");
            }
            print_parts_to_stderr(&render::render_without_command(response, citation_style));
            Ok(CliStatus::Success)
        }
        Err(cause) => {
            print_parts_to_stderr(&render::render_response(response, citation_style));
            render::describe_incompleteness(&cause).inspect(|text| print_warning(text));
            Ok(CliStatus::Negative)
        }
    }
}

fn get_status(response: &Response) -> CliStatus {
    match response.kind() {
        ResponseKind::Plan | ResponseKind::Fact | ResponseKind::Docs => CliStatus::Success,
        ResponseKind::Impossible | ResponseKind::Clarify | ResponseKind::None => {
            CliStatus::Negative
        }
    }
}
