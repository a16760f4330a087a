//! `--save FILE`: writes the batch script of a complete plan to a new file.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{CliStatus, OutputFormat, output};
use crate::assistant::Response;
use crate::question;
use crate::render;
use crate::util::files::expand_tilde;
use crate::util::shell;

/// Saves the script of a complete plan. Only `--json` also prints to standard output.
pub(super) fn save_response(
    path: &Path,
    response: &Response,
    question_text: &str,
    format: OutputFormat,
) -> Result<CliStatus> {
    let citation_style = Default::default();
    let Ok(script) = response.get_complete_script() else {
        let format = if format == OutputFormat::Json {
            format
        } else {
            OutputFormat::Script
        };
        return output::print_response(response, format, &citation_style)
            .map(|_| CliStatus::Negative);
    };
    let submit_command = save_script(path, &script, question_text)?;
    if format == OutputFormat::Json {
        output::print_response(response, format, &citation_style)?;
    } else {
        output::print_parts_to_stderr(&render::render_without_command(response, &citation_style));
    }
    output::print_warning(&format!("saved; submit it with: {submit_command}"));
    Ok(CliStatus::Success)
}

/// Creates `path` with `script`, the batch script for `question_text`, and returns the command
/// that submits it. An existing file is never replaced: a generated script has none of its body.
fn save_script(path: &Path, script: &str, question_text: &str) -> Result<String> {
    let name = path.to_string_lossy();
    ensure_not_used_by_job(path, question_text)?;
    match create_atomically(path, render::sanitize(script).as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            bail!("cannot save as {name}: it exists. Give --save another name, or remove it first")
        }
        result => result.with_context(|| format!("cannot save as {name}"))?,
    }
    Ok(format!(
        "sbatch {}{}",
        if name.starts_with('-') { "./" } else { "" },
        shell::quote_word(&name)
    ))
}

/// Fails if the command or script call in `question_text` names `path`.
pub(super) fn ensure_not_used_by_job(path: &Path, question_text: &str) -> Result<()> {
    let is_named = question::list_workload_words(question_text)
        .iter()
        .any(|named| is_same_path(path, Path::new(&expand_tilde(named))));
    let name = path.to_string_lossy();
    ensure!(
        !is_named,
        "cannot save as {name}: the new script runs {name}, and would replace its body. Choose another name"
    );
    Ok(())
}

/// Whether both paths lead to one file, or would once it exists.
fn is_same_path(left: &Path, right: &Path) -> bool {
    match (fs::metadata(left), fs::metadata(right)) {
        (Ok(left), Ok(right)) => (left.dev(), left.ino()) == (right.dev(), right.ino()),
        _ => std::path::absolute(left).ok() == std::path::absolute(right).ok(),
    }
}

/// Creates `path` with all of `content` or not at all, and fails if it exists.
fn create_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let directory = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    // tempfile's error would name the temporary file instead of the missing directory.
    fs::metadata(directory)?;
    let mut file = tempfile::Builder::new()
        .prefix(".sask-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(directory)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(&path)?;
    Ok(())
}
