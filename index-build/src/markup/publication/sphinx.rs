//! The settings of a Sphinx `conf.py` that select its source files.

use std::path::Path;

use super::path_pattern::SphinxPattern;
use super::python::{ListValue, PythonModule, list_related_literals};
use super::{DirectoryError, ExclusionReason, read_config_file};

const ROOT_DOCUMENTS: [&str; 3] = ["index.rst", "index.md", "contents.rst"];
/// The extensions that register the suffix `.md`.
const MARKDOWN_EXTENSIONS: [&str; 6] = [
    "myst_parser",
    "myst_nb",
    "recommonmark",
    "m2r",
    "m2r2",
    "sphinx_mdinclude",
];

pub(super) struct SphinxConfig {
    source_suffixes: Vec<String>,
    exclude_patterns: Vec<SphinxPattern>,
    /// `None` includes every file.
    include_patterns: Option<Vec<SphinxPattern>>,
}

impl SphinxConfig {
    /// Returns `None` if the file at `path` is the `conf.py` of another program.
    ///
    /// Where a list depends on a condition, every branch's exclusions apply, and only the
    /// inclusions that all branches share.
    pub(super) fn load(path: &Path) -> Result<Option<Self>, DirectoryError> {
        let source = read_config_file(path)?;
        if !source.contains("clude_patterns")
            && !ROOT_DOCUMENTS
                .iter()
                .any(|name| path.with_file_name(name).exists())
        {
            return Ok(None);
        }
        let module = PythonModule::evaluate(&source);
        let exclude_patterns = match module.get_list("exclude_patterns") {
            ListValue::Unassigned => Vec::new(),
            ListValue::Known { possible, .. } => parse_patterns(path, &possible)?,
            ListValue::Unknown { line } => {
                return Err(make_dynamic_error(path, line, "exclude_patterns"));
            }
        };
        let include_patterns = match module.get_list("include_patterns") {
            ListValue::Unassigned => None,
            // `exec` and `import *` are common, and this setting is rare.
            ListValue::Unknown { .. } if !is_mentioned_beside(path, "include_patterns") => None,
            ListValue::Known { definite, .. } => Some(parse_patterns(path, &definite)?),
            ListValue::Unknown { line } => {
                return Err(make_dynamic_error(path, line, "include_patterns"));
            }
        };
        Ok(Some(Self {
            source_suffixes: list_source_suffixes(path, &source),
            exclude_patterns,
            include_patterns,
        }))
    }

    pub(super) fn has_source_suffix(&self, path: &str) -> bool {
        (self.source_suffixes.iter()).any(|suffix| path.ends_with(suffix))
    }

    /// `path` is relative to the directory of `conf.py`.
    pub(super) fn find_exclusion(&self, path: &str) -> Option<ExclusionReason> {
        let mut exclusions = self.exclude_patterns.iter();
        if let Some(pattern) = exclusions.find(|pattern| pattern.matches_file_or_directory(path)) {
            return Some(ExclusionReason::Pattern {
                setting: "exclude_patterns",
                pattern: pattern.source.clone(),
            });
        }
        let is_included = self
            .include_patterns
            .as_ref()?
            .iter()
            .any(|pattern| pattern.matches(path));
        (!is_included).then_some(ExclusionReason::NotIncluded)
    }
}

/// The suffixes that Sphinx builds, for the `conf.py` at `path` whose text is `source`.
fn list_source_suffixes(path: &Path, source: &str) -> Vec<String> {
    let mut suffixes = list_related_literals(source, "source_suffix");
    suffixes.retain(|literal| literal.starts_with('.'));
    if suffixes.is_empty() {
        suffixes.push(".rst".to_owned());
    }
    let has_markdown_extension = (list_related_literals(source, "extensions").iter())
        .any(|name| MARKDOWN_EXTENSIONS.contains(&name.as_str()));
    // Sphinx fails without its root document, so an imported setting must enable its suffix.
    let has_markdown_root =
        path.with_file_name("index.md").exists() && !path.with_file_name("index.rst").exists();
    if has_markdown_extension || has_markdown_root {
        suffixes.push(".md".to_owned());
    }
    suffixes
}

/// Whether a Python file in the directory of `path` contains `setting`.
fn is_mentioned_beside(path: &Path, setting: &str) -> bool {
    path.with_file_name("")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|file| file.extension().is_some_and(|extension| extension == "py"))
        .any(|file| read_config_file(&file).is_ok_and(|source| source.contains(setting)))
}

fn parse_patterns(path: &Path, sources: &[String]) -> Result<Vec<SphinxPattern>, DirectoryError> {
    let patterns = sources.iter().map(|source| SphinxPattern::parse(source));
    patterns
        .collect::<Result<_, _>>()
        .map_err(|error| DirectoryError::new(path, None, error))
}

fn make_dynamic_error(path: &Path, line: usize, setting: &str) -> DirectoryError {
    let cause = format!(
        "cannot tell which pages are published: {setting} depends on code, which sask does not run; \
         assign it a list of string literals after this line"
    );
    DirectoryError::new(path, Some(line), cause)
}
