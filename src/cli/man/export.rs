//! Exports pages as a man tree, which `man` and `apropos` search.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::render::TerminalStyle;
use crate::render::roff::{self, ManPage};
use crate::util::files;

/// The terminal width is unknown when a page is exported.
pub const EXPORT_STYLE: TerminalStyle = TerminalStyle {
    width: 80,
    ..TerminalStyle::PLAIN
};

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("cannot write {}", .0.display())]
    Write(PathBuf, #[source] io::Error),
    #[error("{} exists and was not written by sask, so nothing was exported", .0.display())]
    ForeignFile(PathBuf),
}

/// Writes `pages` under `root`, and removes the stale pages of an earlier export of the same
/// volumes. No other file is modified.
pub fn write_pages(root: &Path, pages: &[ManPage]) -> Result<(), ExportError> {
    let paths: Vec<_> = pages
        .iter()
        .map(|page| get_section_directory(root, page).join(page.file_name()))
        .collect();
    if let Some(path) = paths
        .iter()
        .find(|path| path.exists() && !read_file_header(path).contains(roff::SIGNATURE_PREFIX))
    {
        return Err(ExportError::ForeignFile(path.clone()));
    }
    for (page, path) in pages.iter().zip(&paths) {
        let result = fs::create_dir_all(get_section_directory(root, page))
            .and_then(|()| files::replace(path, page.to_roff(&EXPORT_STYLE).as_bytes()));
        result.map_err(|error| ExportError::Write(path.clone(), error))?;
    }

    let current_paths: HashSet<_> = paths.into_iter().collect();
    let signatures: HashSet<_> = pages
        .iter()
        .map(|page| roff::format_signature(&page.volume))
        .collect();
    let directories: HashSet<_> = pages
        .iter()
        .map(|page| get_section_directory(root, page))
        .collect();
    for path in directories
        .iter()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten()
        .map(|entry| entry.path())
    {
        if !current_paths.contains(&path)
            && read_file_header(&path)
                .split_inclusive('\n')
                .any(|line| signatures.contains(line))
        {
            fs::remove_file(&path).map_err(|error| ExportError::Write(path, error))?;
        }
    }
    Ok(())
}

fn get_section_directory(root: &Path, page: &ManPage) -> PathBuf {
    root.join(format!("man{}", page.section))
}

/// Updates the index that `apropos` reads, and returns whether that succeeded.
pub fn update_whatis_index(root: &Path) -> bool {
    Command::new("mandb")
        .arg("--quiet")
        .arg(root)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .status()
        .is_ok_and(|status| status.success())
}

/// The first bytes of a regular file; empty if it cannot be read.
fn read_file_header(path: &Path) -> String {
    let mut bytes = Vec::new();
    match path
        .is_file()
        .then(|| File::open(path)?.take(256).read_to_end(&mut bytes))
    {
        Some(Ok(_)) => String::from_utf8_lossy(&bytes).into_owned(),
        _ => String::new(),
    }
}
