//! Builds a pack from a site directory: its `site.toml`, and the pages at any depth below it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use sask_facts::site::{MAX_FILE_BYTES, SiteFileError, SourceSection};
use sask_facts::{Site, find_closest_match};

use crate::markup::{self, DirectoryError, ExcludedPage, PageSelection, ParsedSite};
use crate::pack::{self, PackErrorKind, pages::matches_anchor};
use crate::text::{self, DecodeError};

/// What `sask site import` last read from Slurm.
pub const BASELINE_FILE_NAME: &str = "last-import.toml";

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
    #[error("{}:{error}", path.display())]
    InvalidEncoding { path: PathBuf, error: DecodeError },
    #[error("{}:{error}", path.display())]
    InvalidSiteToml { path: PathBuf, error: SiteFileError },
    #[error("{}: the symbolic link points outside the directory", .0.display())]
    ExternalSiteToml(PathBuf),
    #[error("{}: there is no site.toml and no page in this directory", .0.display())]
    Empty(PathBuf),
    #[error("{}: no page in this directory can be used:\n{}", directory.display(), warnings.join("\n"))]
    AllSkipped {
        directory: PathBuf,
        warnings: Vec<String>,
    },
    #[error(transparent)]
    Directory(#[from] DirectoryError),
    #[error(transparent)]
    Pack(#[from] PackErrorKind),
}

/// The bytes of a pack, and a summary of its input.
#[derive(Debug)]
pub struct BuiltPack {
    pub bytes: Vec<u8>,
    /// `None` without a `site.toml`.
    pub site: Option<Site>,
    pub page_count: usize,
    pub section_count: usize,
    /// The result of [`ParsedSite::format_warnings`].
    pub warnings: Vec<String>,
    pub excluded_pages: Vec<ExcludedPage>,
}

/// Builds a pack of the pages in `selection`. `report_progress` receives the parsed and total page counts.
pub fn build_pack(
    directory: &Path,
    selection: PageSelection,
    report_progress: impl FnMut(usize, usize),
) -> Result<BuiltPack, BuildError> {
    let (site_toml, site) = load_site(directory)?.unzip();
    let parsed = markup::parse_directory(directory, selection, report_progress)?;
    let warnings = parsed.format_warnings();
    if let (Some(site_toml), Some(site)) = (&site_toml, &site) {
        for (keys, source) in site.list_sources() {
            validate_source(source, &parsed).map_err(|cause| BuildError::InvalidSiteToml {
                path: directory.join("site.toml"),
                error: SiteFileError::at_key(site_toml, &keys, cause),
            })?;
        }
    } else if parsed.pages.is_empty() && warnings.is_empty() {
        return Err(BuildError::Empty(directory.into()));
    } else if parsed.pages.is_empty() {
        return Err(BuildError::AllSkipped {
            directory: directory.into(),
            warnings,
        });
    }
    let site_toml = (site_toml.zip(site.as_ref()))
        .map(|(site_toml, site)| add_kept_limits(site_toml, site, directory))
        .transpose()?;
    Ok(BuiltPack {
        site,
        page_count: parsed.pages.len(),
        section_count: parsed.pages.iter().map(|page| page.sections.len()).sum(),
        warnings,
        excluded_pages: parsed.excluded_pages,
        bytes: pack::write_pack(site_toml.as_deref(), parsed.pages)?,
    })
}

/// Unless `site_toml` sets `kept_limits`, sets it to the limits that are stricter than at the last import.
fn add_kept_limits(site_toml: String, site: &Site, directory: &Path) -> Result<String, BuildError> {
    let path = directory.join(BASELINE_FILE_NAME);
    let has_key = site_toml
        .lines()
        .any(|line| line.trim_start().starts_with("kept_limits"));
    let Some(baseline) = read_site_toml(&path)?.filter(|_| !has_key) else {
        return Ok(site_toml);
    };
    let baseline =
        Site::from_toml(&baseline).map_err(|error| BuildError::InvalidSiteToml { path, error })?;
    let keys = site.list_stricter_limits(baseline);
    if keys.is_empty() {
        return Ok(site_toml);
    }
    // The key precedes the first table, and follows the header that marks an imported file.
    let header_length = (site_toml.split_inclusive('\n'))
        .take_while(|line| line.starts_with('#'))
        .map(str::len)
        .sum();
    let (header, body) = site_toml.split_at(header_length);
    Ok(format!("{header}kept_limits = {keys:?}\n{body}"))
}

/// Returns the text of `site.toml` in `directory` and the site that it describes, if the file exists.
pub fn load_site(directory: &Path) -> Result<Option<(String, Site)>, BuildError> {
    let path = directory.join("site.toml");
    if path.is_symlink() && !canonicalize_path(&path)?.starts_with(canonicalize_path(directory)?) {
        return Err(BuildError::ExternalSiteToml(path));
    }
    let Some(site_toml) = read_site_toml(&path)? else {
        return Ok(None);
    };
    match Site::from_toml(&site_toml) {
        Ok(site) => Ok(Some((site_toml, site))),
        Err(error) => Err(BuildError::InvalidSiteToml { path, error }),
    }
}

/// Returns the text of the `site.toml` at `path`, or `None` if it does not exist.
pub fn read_site_toml(path: &Path) -> Result<Option<String>, BuildError> {
    let path = path.to_owned();
    match File::open(&path).and_then(|file| text::read_bytes(file, MAX_FILE_BYTES as u64)) {
        Ok(bytes) => text::decode_strict(&bytes)
            .map(Some)
            .map_err(|error| BuildError::InvalidEncoding { path, error }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(BuildError::Io { path, error }),
    }
}

fn canonicalize_path(path: &Path) -> Result<PathBuf, BuildError> {
    path.canonicalize().map_err(|error| BuildError::Io {
        path: path.into(),
        error,
    })
}

/// Checks that `source` names a page of the pack, and a section if it has an anchor.
fn validate_source(source: &SourceSection, parsed: &ParsedSite) -> Result<(), String> {
    let SourceSection { path, anchor } = source;
    if let Some(excluded) = parsed.excluded_pages.iter().find(|page| page.path == *path) {
        return Err(format!("page `{path}` is left out: {}", excluded.reason));
    }
    let Some(page) = parsed.pages.iter().find(|page| page.path == *path) else {
        let suggestion =
            find_closest_match(path, parsed.pages.iter().map(|page| page.path.as_str()));
        return Err(format!(
            "there is no page `{path}`{}",
            format_suggestion(suggestion)
        ));
    };
    let anchors = page.sections.iter().map(|section| section.anchor.as_str());
    if anchors.clone().any(|anchor| matches_anchor(source, anchor)) {
        return Ok(());
    }
    let anchor = anchor.as_deref().unwrap_or_default();
    Err(format!(
        "`{path}` has no section `#{anchor}`{}",
        format_suggestion(find_closest_match(anchor, anchors))
    ))
}

fn format_suggestion(suggestion: Option<&str>) -> String {
    suggestion.map_or_else(String::new, |name| format!(": did you mean `{name}`?"))
}
