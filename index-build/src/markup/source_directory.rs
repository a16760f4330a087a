//! The site directory. Every page and include is opened here, which enforces that it is inside the
//! directory, not hidden, and readable by other users.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use super::publication::{
    DirectoryError, ExcludedPage, ExclusionReason, MkDocsParseOptions, PublicationRules,
};
use super::{
    MarkupFormat, PageSelection, PageWarning, PageWarningKind, ParsedSite, SkipReason, acl, limits,
    lines,
};
use crate::text;

/// Directories of generated output, dependencies and templates.
const IGNORED_DIRECTORIES: [&str; 6] = [
    ".git",
    "node_modules",
    "_build",
    "_static",
    "_templates",
    "_sources",
];

const OTHER_READ: u32 = 0o004;
const GROUP_OR_OTHER_READ: u32 = 0o044;

pub(super) struct SourceDirectory {
    /// Canonical.
    root: PathBuf,
    /// A file must have one of these mode bits. `None` disables the check.
    read_mask: Option<u32>,
    /// The hidden files that `exclude_docs` publishes.
    published_hidden_files: HashSet<PathBuf>,
}

/// The selected pages of a site directory, and what is needed to parse them.
pub(super) struct DirectoryScan {
    pub directory: SourceDirectory,
    /// Relative paths, sorted.
    pub pages: Vec<(PathBuf, MarkupFormat)>,
    pub mkdocs: Option<MkDocsParseOptions>,
    /// The warnings and exclusions so far.
    pub report: ParsedSite,
}

/// Sorted relative paths.
#[derive(Default)]
struct DirectoryListing {
    files: Vec<PathBuf>,
    /// Each symbolic link to a directory, with its target.
    directory_links: Vec<(PathBuf, PathBuf)>,
    warnings: Vec<PageWarning>,
}

pub(super) fn scan_directory(
    path: &Path,
    selection: PageSelection,
) -> Result<DirectoryScan, DirectoryError> {
    let root = path.read_dir().and_then(|_| path.canonicalize());
    let mut directory = SourceDirectory {
        root: root.map_err(|error| DirectoryError::new(path, None, error))?,
        read_mask: None,
        published_hidden_files: HashSet::new(),
    };
    let listing = directory.list_files(false);
    let (mut files, mut report) = (listing.files, ParsedSite::default());
    report.warnings = listing.warnings;
    let rules = match selection {
        PageSelection::Published => PublicationRules::load(path, &directory.root, &files)?,
        PageSelection::All => {
            PublicationRules::load(path, &directory.root, &files).unwrap_or_default()
        }
    };
    let mkdocs = rules.to_parse_options();
    if selection == PageSelection::Published {
        directory.read_mask = directory.choose_read_mask(&files);
        report.is_private_tree = directory.read_mask != Some(OTHER_READ);
        files.extend(list_published_aliases(
            &files,
            &listing.directory_links,
            &rules,
        ));
        files.extend(directory.admit_hidden_files(&rules));
        files.sort();
    }

    let template_directory = mkdocs
        .as_ref()
        .and_then(|options| options.template_directory.as_ref());
    let mut pages = Vec::new();
    for path in files {
        let Some(format) = detect_page_format(&path) else {
            continue;
        };
        if format == MarkupFormat::Html
            && template_directory.is_some_and(|templates| path.starts_with(templates))
        {
            continue;
        }
        let exclusion = match selection {
            PageSelection::Published => directory.find_exclusion(&path, &rules),
            PageSelection::All => None,
        };
        match exclusion {
            Some(reason) => report.excluded_pages.push(ExcludedPage {
                path: format_path(&path),
                reason,
            }),
            None => pages.push((path, format)),
        }
    }
    Ok(DirectoryScan {
        directory,
        pages,
        mkdocs,
        report,
    })
}

/// Returns the published paths through `directory_links` of those `files` whose own path is not published.
fn list_published_aliases(
    files: &[PathBuf],
    directory_links: &[(PathBuf, PathBuf)],
    rules: &PublicationRules,
) -> Vec<PathBuf> {
    let aliases = files.iter().filter_map(|file| {
        let mut aliases = directory_links
            .iter()
            .filter_map(|(link, target)| Some(link.join(file.strip_prefix(target).ok()?)));
        let alias = aliases.find(|alias| rules.find_exclusion(alias).is_none())?;
        rules.find_exclusion(file).map(|_| alias)
    });
    aliases.collect()
}

impl SourceDirectory {
    fn list_files(&self, include_hidden: bool) -> DirectoryListing {
        let entries = WalkDir::new(&self.root)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| {
                (include_hidden || !is_hidden(entry.file_name()))
                    && !IGNORED_DIRECTORIES
                        .iter()
                        .any(|name| entry.file_name() == *name)
            });
        let mut listing = DirectoryListing::default();
        for entry in entries {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) if entry.path_is_symlink() && entry.path().is_dir() => {
                    let link = self.strip_root(entry.path());
                    match self.resolve_path(link) {
                        // A link to its own ancestor is a cycle.
                        Ok(target) if link.starts_with(&target) => {}
                        Ok(target) => listing.directory_links.push((link.to_owned(), target)),
                        Err(reason) => listing.warnings.push(make_skip_warning(link, reason)),
                    }
                }
                Ok(entry) => listing.files.push(self.strip_root(entry.path()).to_owned()),
                Err(error) => {
                    let path = self
                        .strip_root(error.path().unwrap_or(&self.root))
                        .to_owned();
                    let reason = error
                        .into_io_error()
                        .map_or(SkipReason::Missing, SkipReason::from);
                    listing.warnings.push(make_skip_warning(&path, reason));
                }
            }
        }
        listing
    }

    /// Allows access to the hidden files that `rules` publish, and returns them.
    fn admit_hidden_files(&mut self, rules: &PublicationRules) -> Vec<PathBuf> {
        if !rules.may_publish_hidden_files() {
            return Vec::new();
        }
        let mut files = self.list_files(true).files;
        files.retain(|path| path.iter().any(is_hidden) && rules.publishes_hidden_file(path));
        self.published_hidden_files.extend(files.iter().cloned());
        files
    }

    /// Returns the widest read permission that the root or any of `files` has.
    ///
    /// In a tree created with umask 027 or 077 no file is world-readable, so only a mode that is
    /// stricter than the rest of the tree marks a file as private.
    fn choose_read_mask(&self, files: &[PathBuf]) -> Option<u32> {
        [OTHER_READ, GROUP_OR_OTHER_READ].into_iter().find(|&mask| {
            let mut paths = files.iter().map(PathBuf::as_path).chain([Path::new("")]);
            paths.any(|path| self.has_mode(path, mask))
        })
    }

    fn has_mode(&self, path: &Path, mask: u32) -> bool {
        self.root
            .join(path)
            .metadata()
            .is_ok_and(|metadata| metadata.mode() & mask != 0)
    }

    /// Whether the file at `path` is readable, and each directory between it and the root is searchable.
    fn is_public(&self, path: &Path) -> bool {
        self.read_mask.is_none_or(|read_mask| {
            let search_mask = read_mask >> 2;
            let mut directories = path
                .ancestors()
                .skip(1)
                .filter(|directory| *directory != Path::new(""));
            self.grants_access(path, read_mask)
                && directories.all(|directory| self.grants_access(directory, search_mask))
        })
    }

    fn grants_access(&self, path: &Path, mask: u32) -> bool {
        self.has_mode(path, mask) && !acl::has_denying_entry(&self.root.join(path), mask)
    }

    fn find_exclusion(&self, path: &Path, rules: &PublicationRules) -> Option<ExclusionReason> {
        rules.find_exclusion(path).or_else(|| {
            (self.resolve_path(path) == Err(SkipReason::Private))
                .then_some(ExclusionReason::Private)
        })
    }

    /// Resolves the symbolic links in `path`, and checks that the target may be read. Both the
    /// argument and the result are relative to the root.
    pub(super) fn resolve_path(&self, path: &Path) -> Result<PathBuf, SkipReason> {
        let path = normalize_path(path).ok_or(SkipReason::Outside)?;
        let canonical = self.root.join(&path).canonicalize()?;
        let target = canonical
            .strip_prefix(&self.root)
            .map_err(|_| SkipReason::Outside)?;
        if target.iter().any(is_hidden) && !self.published_hidden_files.contains(target) {
            Err(SkipReason::Hidden)
        } else if !self.is_public(target) || target != path && !self.is_public(&path) {
            Err(SkipReason::Private)
        } else {
            Ok(target.to_owned())
        }
    }

    /// Returns the text of the file at `path`, normalized by [`lines::normalize_text`].
    pub(super) fn read_file(&self, path: &Path) -> Result<String, SkipReason> {
        let path = self.root.join(self.resolve_path(path)?);
        // Opening a named pipe would block until it has a writer.
        if !path.metadata()?.is_file() {
            return Err(SkipReason::NotText);
        }
        let text = text::read_file_lossy(path, limits::MAX_FILE_BYTES)?;
        if text.contains('\0') {
            Err(SkipReason::NotText)
        } else {
            Ok(lines::normalize_text(&text))
        }
    }

    fn strip_root<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

/// Returns the format of the file at `path`, or `None` if it is not a page.
pub(super) fn detect_page_format(path: &Path) -> Option<MarkupFormat> {
    const NOT_PAGES: [&str; 7] = [
        "license",
        "licence",
        "copying",
        "requirements",
        "robots",
        "cmakelists",
        "vocabulary",
    ];
    let format = MarkupFormat::from_path(path)?;
    let stem = path.file_stem()?.to_string_lossy().to_lowercase();
    let is_project_file =
        format == MarkupFormat::Plain && NOT_PAGES.iter().any(|name| stem.starts_with(name));
    (!is_project_file).then_some(format)
}

/// Removes `.` and `..` from `path`. Returns `None` if it is absolute or escapes its base
/// directory.
pub(super) fn normalize_path(path: &Path) -> Option<PathBuf> {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => normalized.push(name),
            Component::CurDir => {}
            Component::ParentDir if normalized.pop() => {}
            _ => return None,
        }
    }
    Some(normalized)
}

/// Formats `path` for pages and warnings. Control characters and invalid UTF-8 are percent-encoded,
/// so distinct files keep distinct names.
pub(super) fn format_path(path: &Path) -> String {
    let percent_encode = |bytes: &[u8]| {
        bytes
            .iter()
            .map(|byte| format!("%{byte:02X}"))
            .collect::<String>()
    };
    let mut name = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_control() {
                name.push_str(&percent_encode(c.to_string().as_bytes()))
            } else {
                name.push(c)
            }
        }
        name.push_str(&percent_encode(chunk.invalid()));
    }
    name
}

pub(super) fn make_skip_warning(path: &Path, reason: SkipReason) -> PageWarning {
    PageWarning {
        path: format_path(path),
        line: None,
        kind: PageWarningKind::Skipped(reason),
    }
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}
