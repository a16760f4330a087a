//! Piped input: an answer for each line, written as soon as the line has been read.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result, ensure};

use crate::assistant::{AskOptions, Assistant, Continuity};
use crate::cli::encoding::decode_question;
use crate::cli::{CliStatus, MAX_INPUT_BYTES, OutputFormat, SharedOptions, output};

/// The status is the worst of all the answers'.
pub(super) fn run(
    mut assistant: Assistant,
    options: &SharedOptions,
    format: OutputFormat,
) -> Result<CliStatus> {
    let (mut input, mut bytes) = (BufReader::new(io::stdin().lock()), Vec::new());
    let mut worst_status = None;
    for line_number in 1u64.. {
        // With no reader, the exit status still covers the input that is available without waiting.
        if output::is_stdout_closed() && !input.buffer().contains(&b'\n') && !is_stdin_a_file() {
            break;
        }
        bytes.clear();
        let length = (&mut input)
            .take(MAX_INPUT_BYTES + 1)
            .read_until(b'\n', &mut bytes);
        if length.context("cannot read standard input")? == 0 {
            break;
        }
        let decoded = decode_question(&bytes)
            .with_context(|| format!("line {line_number} of standard input"));
        // UTF-16 cannot be cut into lines byte by byte, and its letters would be read one at a time.
        let is_too_long = bytes.len() as u64 > MAX_INPUT_BYTES;
        ensure!(
            is_too_long || !bytes.contains(&0),
            "line {line_number} of standard input has a NUL byte: save it as UTF-8"
        );
        let line = match decoded {
            Ok(line) => line,
            Err(error) if is_too_long => return Err(error),
            Err(error) => {
                output::print_error(&error);
                // A follow-up to this line must not revise the job before it.
                assistant.reset();
                worst_status = Some(CliStatus::Failure);
                continue;
            }
        };
        if line.trim().is_empty() {
            continue;
        }
        if worst_status.is_some() && format == OutputFormat::Text {
            output::print("\n")?;
        }
        let response = assistant.ask(
            line.trim(),
            AskOptions {
                continuity: Continuity::List,
                verify: options.verify,
            },
        )?;
        worst_status = worst_status.max(Some(output::print_response(
            &response,
            format,
            &Default::default(),
        )?));
    }
    // With no line at all, there is no plan for --line or --script either.
    let is_bare = matches!(format, OutputFormat::Line | OutputFormat::Script);
    Ok(worst_status.unwrap_or(if is_bare {
        CliStatus::Negative
    } else {
        CliStatus::Success
    }))
}

fn is_stdin_a_file() -> bool {
    rustix::fs::fstat(io::stdin())
        .is_ok_and(|stat| rustix::fs::FileType::from_raw_mode(stat.st_mode).is_file())
}
