//! Determines which files of a site directory its MkDocs and Sphinx projects publish.

mod mkdocs;
mod path_pattern;
mod python;
mod sphinx;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use mkdocs::MkDocsConfig;
pub(super) use mkdocs::MkDocsParseOptions;
use sphinx::SphinxConfig;
use walkdir::WalkDir;

use super::source_directory::format_path;
use super::{limits, lines};
use crate::text;

const MKDOCS_FILE_NAMES: [&str; 2] = ["mkdocs.yml", "mkdocs.yaml"];
const SPHINX_FILE_NAME: &str = "conf.py";

/// A site directory or one of its configuration files cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{location}: {cause}")]
pub struct DirectoryError {
    location: String,
    cause: String,
}

impl DirectoryError {
    pub(super) fn new(path: &Path, line: Option<usize>, cause: impl fmt::Display) -> Self {
        let line = line.map_or_else(String::new, |line| format!(":{line}"));
        Self {
            location: format_path(path) + &line,
            cause: cause.to_string(),
        }
    }
}

/// A page that is deliberately not in the pack.
#[derive(Clone, Debug, PartialEq)]
pub struct ExcludedPage {
    /// Relative to the site directory.
    pub path: String,
    pub reason: ExclusionReason,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum ExclusionReason {
    #[error("outside MkDocs' docs_dir")]
    OutsideDocsDirectory,
    #[error("outside the directory of Sphinx's conf.py")]
    OutsideSphinxDirectory,
    #[error("matched by `{pattern}` in {setting}")]
    Pattern {
        setting: &'static str,
        pattern: String,
    },
    #[error("not matched by include_patterns")]
    NotIncluded,
    #[error("Sphinx does not build this suffix; see source_suffix and extensions in conf.py")]
    NotSphinxSource,
    #[error(
        "not readable by other users; `chmod o+rX` publishes a file or directory, unless its ACL denies access"
    )]
    Private,
}

/// The MkDocs and Sphinx projects that are inside a site directory or contain it, outermost first.
#[derive(Default)]
pub(super) struct PublicationRules {
    /// The canonical site directory.
    root: PathBuf,
    mkdocs_projects: Vec<MkDocsConfig>,
    /// Each with its source directory.
    sphinx_projects: Vec<(PathBuf, SphinxConfig)>,
}

impl PublicationRules {
    /// Loads the configuration files in the ancestors of `directory`, and those among `files`, which
    /// are relative to `root`, the canonical form of `directory`.
    pub(super) fn load(
        directory: &Path,
        root: &Path,
        files: &[PathBuf],
    ) -> Result<Self, DirectoryError> {
        let mut rules = Self {
            root: root.to_owned(),
            ..Self::default()
        };
        for ancestor in list_ancestors(directory, root) {
            rules.load_ancestor(&ancestor)?;
        }
        for path in list_sibling_mkdocs_files(root) {
            if MkDocsConfig::find_docs_directory(&path)
                .is_some_and(|docs| rules.overlaps_root(&docs))
            {
                rules.mkdocs_projects.push(MkDocsConfig::load(&path)?);
            }
        }
        let config_files = files.iter().filter(|path| {
            path.ends_with(SPHINX_FILE_NAME)
                || MKDOCS_FILE_NAMES.iter().any(|name| path.ends_with(name))
        });
        let config_directories: BTreeSet<_> =
            config_files.filter_map(|path| path.parent()).collect();
        let mut mkdocs_directories: Vec<&Path> = Vec::new();
        for relative in config_directories {
            let absolute = root.join(relative);
            // Below a MkDocs project, another `mkdocs.yml` is an example or belongs to a different site.
            let is_nested = mkdocs_directories
                .iter()
                .any(|outer| relative.starts_with(outer));
            if (!is_nested || rules.is_in_docs_directory(&absolute))
                && let Some(config) = load_sphinx_config(&absolute)?
            {
                rules.sphinx_projects.push((absolute.clone(), config));
            }
            if let Some(path) = find_mkdocs_file(&absolute).filter(|_| !is_nested) {
                let config = MkDocsConfig::load(&path)?;
                if config.docs_directory.is_some() {
                    rules.mkdocs_projects.push(config);
                    mkdocs_directories.push(relative);
                } else if absolute == root {
                    return Err(DirectoryError::new(
                        &path,
                        None,
                        "docs_dir (by default `docs`) does not exist",
                    ));
                }
            }
        }
        Ok(rules)
    }

    /// Adds the projects in `ancestor` whose sources contain the site directory or are inside it.
    fn load_ancestor(&mut self, ancestor: &Path) -> Result<(), DirectoryError> {
        if let Some(path) = find_mkdocs_file(ancestor) {
            let config = MkDocsConfig::load(&path)?;
            let docs_directory = config.docs_directory.as_ref();
            if docs_directory.is_some_and(|docs| self.overlaps_root(docs)) {
                self.mkdocs_projects.push(config);
            }
        }
        if self.root.starts_with(ancestor)
            && let Some(config) = load_sphinx_config(ancestor)?
        {
            self.sphinx_projects.push((ancestor.to_owned(), config));
        }
        Ok(())
    }

    fn overlaps_root(&self, directory: &Path) -> bool {
        self.root.starts_with(directory) || directory.starts_with(&self.root)
    }

    /// Returns why the file at `path`, relative to the site directory, is not published.
    ///
    /// If there are projects, a file must be in the sources of one, and excluded by none.
    pub(super) fn find_exclusion(&self, path: &Path) -> Option<ExclusionReason> {
        let path = self.root.join(path);
        let mkdocs_results = self.mkdocs_projects.iter().filter_map(|config| {
            let relative = path.strip_prefix(config.docs_directory.as_ref()?).ok()?;
            Some(config.find_exclusion(&relative.to_string_lossy()))
        });
        let sphinx_results = self
            .sphinx_projects
            .iter()
            .filter_map(|(directory, config)| {
                let relative = path.strip_prefix(directory).ok()?.to_string_lossy();
                let is_built =
                    config.has_source_suffix(&relative) || self.is_in_docs_directory(&path);
                Some(
                    (config.find_exclusion(&relative))
                        .or((!is_built).then_some(ExclusionReason::NotSphinxSource)),
                )
            });
        match mkdocs_results.chain(sphinx_results).reduce(Option::or) {
            Some(result) => result,
            None if !self.mkdocs_projects.is_empty() => Some(ExclusionReason::OutsideDocsDirectory),
            None if !self.sphinx_projects.is_empty() => {
                Some(ExclusionReason::OutsideSphinxDirectory)
            }
            None => None,
        }
    }

    pub(super) fn may_publish_hidden_files(&self) -> bool {
        self.mkdocs_projects.iter().any(MkDocsConfig::has_negation)
    }

    /// Whether a negated pattern of `exclude_docs` publishes the hidden file at `path`.
    pub(super) fn publishes_hidden_file(&self, path: &Path) -> bool {
        self.is_in_docs_directory(&self.root.join(path)) && self.find_exclusion(path).is_none()
    }

    /// The parse options of the outermost MkDocs project.
    pub(super) fn to_parse_options(&self) -> Option<MkDocsParseOptions> {
        Some(self.mkdocs_projects.first()?.to_parse_options(&self.root))
    }

    fn is_in_docs_directory(&self, absolute: &Path) -> bool {
        let mut docs_directories = self
            .mkdocs_projects
            .iter()
            .flat_map(|config| &config.docs_directory);
        docs_directories.any(|docs| absolute.starts_with(docs))
    }
}

/// The canonical directories above the site directory, up to the top of its Git repository. If
/// `directory` is a symbolic link, both its own ancestors and its target's count.
fn list_ancestors(directory: &Path, root: &Path) -> BTreeSet<PathBuf> {
    let absolute = std::path::absolute(directory).unwrap_or_else(|_| root.to_owned());
    [&absolute, root]
        .into_iter()
        .flat_map(list_repository_ancestors)
        .filter_map(|ancestor| ancestor.canonicalize().ok())
        .filter(|ancestor| !ancestor.starts_with(root))
        .collect()
}

fn list_repository_ancestors(path: &Path) -> impl Iterator<Item = &Path> {
    let children = path
        .ancestors()
        .take_while(|child| !child.join(".git").exists());
    children.filter_map(Path::parent)
}

/// The MkDocs files in the Git repository of `root` that are neither below it nor in its ancestors.
fn list_sibling_mkdocs_files(root: &Path) -> Vec<PathBuf> {
    let Some(repository) = root.ancestors().find(|path| path.join(".git").exists()) else {
        return Vec::new();
    };
    let entries = WalkDir::new(repository).sort_by_file_name().into_iter();
    let directories = entries.filter_entry(|entry| {
        let path = entry.path();
        entry.file_type().is_dir()
            && path != root
            && !path.ends_with(".git")
            && !path.ends_with("node_modules")
            // These mark another repository and a build cache.
            && (entry.depth() == 0 || [".git", "CACHEDIR.TAG"].iter().all(|name| !path.join(name).exists()))
    });
    (directories.flatten())
        .filter(|entry| !root.starts_with(entry.path()))
        .filter_map(|entry| find_mkdocs_file(entry.path()))
        .collect()
}

fn find_mkdocs_file(directory: &Path) -> Option<PathBuf> {
    let mut paths = MKDOCS_FILE_NAMES.iter().map(|name| directory.join(name));
    paths.find(|path| path.symlink_metadata().is_ok())
}

fn load_sphinx_config(directory: &Path) -> Result<Option<SphinxConfig>, DirectoryError> {
    let path = directory.join(SPHINX_FILE_NAME);
    if path.symlink_metadata().is_err() {
        return Ok(None);
    }
    SphinxConfig::load(&path)
}

/// Reads a configuration file regardless of its location and mode, since its exclusions apply either way.
fn read_config_file(path: &Path) -> Result<String, DirectoryError> {
    // Opening a named pipe would block until it has a writer.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(DirectoryError::new(path, None, "not a regular file"));
    }
    match text::read_file_lossy(path, limits::MAX_FILE_BYTES) {
        Ok(text) => Ok(lines::normalize_text(&text)),
        Err(error) => Err(DirectoryError::new(path, None, error)),
    }
}
