//! Decodes a question, from the arguments, standard input or a terminal.

use std::io::Read;

use anyhow::{Result, bail};
use sask_index_build::text;

use super::{MAX_INPUT_BYTES, output};
use crate::explain;

/// Reads all of `source`, which must not exceed `MAX_INPUT_BYTES`.
pub(super) fn read_input(source: impl Read) -> std::io::Result<Vec<u8>> {
    text::read_bytes(source, MAX_INPUT_BYTES)
}

/// An invalid byte is an error, because the word that it corrupts may be part of the request.
/// Programs write arbitrary bytes to logs, so in a log with a known error message it is a warning.
pub(super) fn decode_question(bytes: &[u8]) -> Result<String> {
    let error = match text::decode_strict(&read_input(bytes)?) {
        Ok(question) => return Ok(question),
        Err(error) => error,
    };
    let question = text::read_lossy(bytes, MAX_INPUT_BYTES)?;
    let mut cause = format!("invalid byte 0x{:02X}", error.byte);
    if question.trim_end().contains('\n') {
        cause += &format!(" on line {}", error.line);
    }
    if explain::explain_message(&question, None).is_none() {
        bail!(
            "the question is not UTF-8: {cause}; set the terminal to UTF-8, or convert the text with iconv"
        );
    }
    output::print_warning(&format!(
        "the log is not UTF-8: ignoring the {cause} and any others"
    ));
    Ok(question)
}
