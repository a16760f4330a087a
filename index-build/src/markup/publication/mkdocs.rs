//! The settings of `mkdocs.yml`: which pages are published, and how they are parsed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glob::Pattern;

use super::path_pattern::GitignorePattern;
use super::{DirectoryError, ExclusionReason, read_config_file};
use crate::markup::limits;
use crate::markup::source_directory::normalize_path;
use crate::markup::yaml::YamlNode;

/// MkDocs prepends these to `exclude_docs`.
const DEFAULT_EXCLUSIONS: &str = ".*\n/templates/\n";
const MAX_SNIPPET_DIRECTORIES: usize = 16;

pub(super) struct MkDocsConfig {
    /// The canonical `docs_dir`, if it exists.
    pub docs_directory: Option<PathBuf>,
    config_directory: PathBuf,
    settings: YamlNode,
    exclude_docs: Vec<GitignorePattern>,
    draft_docs: Vec<GitignorePattern>,
    /// The `glob` option of the `exclude` plugin, in which `*` also matches a slash.
    plugin_exclusions: Vec<Pattern>,
}

/// The settings that affect parsing. Paths are relative to the site directory.
#[derive(Default)]
pub(crate) struct MkDocsParseOptions {
    pub snippet_directories: Vec<PathBuf>,
    /// The theme's `custom_dir`, whose HTML files are not pages.
    pub template_directory: Option<PathBuf>,
    /// The values of `{{ name }}`, if the `macros` plugin is enabled.
    pub macros: Option<HashMap<String, String>>,
    /// The page titles from `nav`.
    pub titles: HashMap<PathBuf, String>,
}

impl MkDocsConfig {
    /// The directory of `path` must be canonical.
    pub(super) fn load(path: &Path) -> Result<Self, DirectoryError> {
        let settings = load_inherited_settings(path, 0)?;
        Self::from_settings(path.with_file_name(""), settings).map_err(|cause| {
            DirectoryError::new(
                path,
                None,
                format!("cannot tell which pages are published: {cause}"),
            )
        })
    }

    /// The canonical `docs_dir` of the file at `path`, even if its other settings are unsupported.
    pub(super) fn find_docs_directory(path: &Path) -> Option<PathBuf> {
        let settings = load_inherited_settings(path, 0).ok()?;
        resolve_docs_directory(path.parent()?, &settings).ok()?
    }

    fn from_settings(config_directory: PathBuf, settings: YamlNode) -> Result<Self, String> {
        let exclude_docs = get_string(&settings, "exclude_docs")?.unwrap_or_default();
        let draft_docs = get_string(&settings, "draft_docs")?.unwrap_or_default();
        Ok(Self {
            docs_directory: resolve_docs_directory(&config_directory, &settings)?,
            exclude_docs: GitignorePattern::parse_lines(&format!(
                "{DEFAULT_EXCLUSIONS}{exclude_docs}"
            ))
            .map_err(|error| format!("exclude_docs: {error}"))?,
            draft_docs: GitignorePattern::parse_lines(draft_docs)
                .map_err(|error| format!("draft_docs: {error}"))?,
            plugin_exclusions: parse_plugin_exclusions(&settings)?,
            config_directory,
            settings,
        })
    }

    /// `path` is relative to `docs_dir`.
    pub(super) fn find_exclusion(&self, path: &str) -> Option<ExclusionReason> {
        let (setting, pattern) =
            if let Some(pattern) = GitignorePattern::find_exclusion(&self.exclude_docs, path) {
                let is_default = DEFAULT_EXCLUSIONS
                    .lines()
                    .any(|line| line == pattern.source);
                (
                    if is_default {
                        "MkDocs' default exclusions"
                    } else {
                        "exclude_docs"
                    },
                    pattern.source.as_str(),
                )
            } else if let Some(pattern) = GitignorePattern::find_exclusion(&self.draft_docs, path) {
                ("draft_docs", pattern.source.as_str())
            } else {
                let pattern = self
                    .plugin_exclusions
                    .iter()
                    .find(|pattern| pattern.matches(path))?;
                ("the exclude plugin", pattern.as_str())
            };
        Some(ExclusionReason::Pattern {
            setting,
            pattern: pattern.to_owned(),
        })
    }

    /// Whether `exclude_docs` has a negated pattern, which can publish a hidden file.
    pub(super) fn has_negation(&self) -> bool {
        self.exclude_docs.iter().any(|pattern| pattern.is_negated)
    }

    /// `root` is the canonical site directory. Paths outside it are dropped.
    pub(super) fn to_parse_options(&self, root: &Path) -> MkDocsParseOptions {
        let snippets = find_named_entry(
            self.settings.get("markdown_extensions"),
            "pymdownx.snippets",
        );
        let base_paths = snippets.map_or(&[][..], |options| options.get("base_path").as_slice());
        let mut titles = HashMap::new();
        collect_nav_titles(self.settings.get("nav"), None, &mut titles);
        MkDocsParseOptions {
            snippet_directories: base_paths
                .iter()
                .take(MAX_SNIPPET_DIRECTORIES)
                .filter_map(|path| self.resolve_path(root, path.as_str()?))
                .collect(),
            template_directory: (self.settings.get("theme").get("custom_dir").as_str())
                .and_then(|path| self.resolve_path(root, path)),
            macros: find_named_entry(self.settings.get("plugins"), "macros")
                .map(|_| self.settings.get("extra").flatten().into_iter().collect()),
            titles: titles
                .into_iter()
                .filter_map(|(page, title)| {
                    Some((
                        self.resolve_path(root, &format!("$docs_dir/{page}"))?,
                        title.to_owned(),
                    ))
                })
                .collect(),
        }
    }

    /// Makes a path setting relative to `root`. It may start with a variable of the `!relative` tag.
    fn resolve_path(&self, root: &Path, setting: &str) -> Option<PathBuf> {
        let (base, relative) = match setting.split_once('/').unwrap_or((setting, "")) {
            ("$docs_dir", relative) => (self.docs_directory.as_ref()?, relative),
            ("$config_dir", relative) => (&self.config_directory, relative),
            _ => (&self.config_directory, setting),
        };
        let path = normalize_path(base.join(relative).strip_prefix("/").ok()?)?;
        Some(
            Path::new("/")
                .join(path)
                .strip_prefix(root)
                .ok()?
                .to_owned(),
        )
    }
}

fn resolve_docs_directory(
    config_directory: &Path,
    settings: &YamlNode,
) -> Result<Option<PathBuf>, String> {
    let setting = get_string(settings, "docs_dir")?.unwrap_or("docs");
    Ok(config_directory.join(setting).canonicalize().ok())
}

/// Loads the file at `path`, merged over the file that its `INHERIT` key names.
fn load_inherited_settings(path: &Path, depth: usize) -> Result<YamlNode, DirectoryError> {
    let settings = YamlNode::parse(&read_config_file(path)?)
        .map_err(|error| DirectoryError::new(path, Some(error.line), error))?;
    let parent_path =
        get_string(&settings, "INHERIT").map_err(|cause| DirectoryError::new(path, None, cause))?;
    let Some(parent_path) = parent_path else {
        return Ok(settings);
    };
    if depth == limits::MAX_INCLUDE_DEPTH {
        let cause = format!("INHERIT is nested more than {depth} deep");
        return Err(DirectoryError::new(path, None, cause));
    }
    let mut inherited =
        load_inherited_settings(&path.with_file_name("").join(parent_path), depth + 1)?;
    inherited.merge(settings);
    Ok(inherited)
}

fn get_string<'a>(settings: &'a YamlNode, key: &str) -> Result<Option<&'a str>, String> {
    match settings.get(key) {
        YamlNode::Null => Ok(None),
        YamlNode::Scalar(text) => Ok(Some(text)),
        YamlNode::Dynamic => Err(format!(
            "{key} depends on the environment or on code; give !ENV a default value"
        )),
        _ => Err(format!("{key} must be a string")),
    }
}

/// Returns the options of a plugin or extension. `list` is a mapping, or a sequence of names and mappings.
fn find_named_entry<'a>(list: &'a YamlNode, name: &str) -> Option<&'a YamlNode> {
    list.as_slice().iter().find_map(|item| match item {
        YamlNode::Mapping(entries) => entries.get(name),
        _ => (item.as_str() == Some(name)).then_some(&YamlNode::Null),
    })
}

fn parse_plugin_exclusions(settings: &YamlNode) -> Result<Vec<Pattern>, String> {
    let options = find_named_entry(settings.get("plugins"), "exclude").unwrap_or(&YamlNode::Null);
    if !options.get("regex").as_slice().is_empty() {
        return Err(
            "the exclude plugin's regex option is not supported; use glob or exclude_docs".into(),
        );
    }
    let patterns = options.get("glob").as_slice().iter().map(|glob| {
        let source = glob
            .as_str()
            .ok_or("the exclude plugin's glob option must list strings")?;
        Pattern::new(&source.replace("**", "*"))
            .map_err(|_| format!("unsupported pattern `{source}`"))
    });
    patterns.collect()
}

/// Maps each page in `nav` to its title. A page without one takes the title of its section.
fn collect_nav_titles<'a>(
    nav: &'a YamlNode,
    title: Option<&'a str>,
    titles: &mut HashMap<&'a str, &'a str>,
) {
    match nav {
        YamlNode::Scalar(page) => titles.extend(title.map(|title| (page.as_str(), title))),
        YamlNode::Sequence(items) => items
            .iter()
            .for_each(|item| collect_nav_titles(item, title, titles)),
        YamlNode::Mapping(entries) => {
            entries
                .iter()
                .for_each(|(title, item)| collect_nav_titles(item, Some(title), titles));
        }
        YamlNode::Null | YamlNode::Dynamic => {}
    }
}
