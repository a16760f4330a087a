//! Warnings about pages, for the administrator who builds the pack.

use std::fmt;

use super::limits;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PageWarning {
    /// The page's path, relative to the site directory.
    pub path: String,
    pub line: Option<u32>,
    pub kind: PageWarningKind,
}

impl fmt::Display for PageWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path, self.kind),
            None => write!(f, "{}: {}", self.path, self.kind),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PageWarningKind {
    #[error("skipped: {0}")]
    Skipped(SkipReason),
    #[error("include \"{target}\" skipped: {reason}")]
    Include { target: String, reason: SkipReason },
    #[error("some bytes are not UTF-8 and were replaced; save the page as UTF-8")]
    Encoding,
    #[error("front matter ignored: invalid YAML: {0}")]
    InvalidFrontMatter(String),
    #[error("conditional text left out: its condition depends on how the site is built")]
    UnknownCondition,
}

/// Why a page or an included file was not read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SkipReason {
    #[error("no such file")]
    Missing,
    #[error("it is outside the directory")]
    Outside,
    #[error("it is hidden")]
    Hidden,
    #[error("other users cannot read it")]
    Private,
    #[error("it is not a text file")]
    NotText,
    #[error("{0}")]
    Unreadable(String),
    #[error("it includes itself")]
    Circular,
    #[error("includes are nested more than {} deep", limits::MAX_INCLUDE_DEPTH)]
    IncludeDepth,
    #[error(
        "includes and substitutions add more than {} MiB to the page, or {} MiB to all pages",
        limits::MAX_PAGE_EXPANSION_BYTES >> 20,
        limits::MAX_SITE_EXPANSION_BYTES >> 20
    )]
    ExpansionLimit,
    #[error("it has more than {} lines", limits::MAX_PAGE_LINES)]
    TooManyLines,
    #[error(
        "it has more than {} paragraphs, links and table cells",
        limits::MAX_PAGE_ELEMENTS
    )]
    TooManyElements,
    #[error("its markup is nested more than {0} deep")]
    NestingLimit(usize),
    #[error("the pages total more than {} MiB, so this page and all later ones are skipped", limits::MAX_SITE_BYTES >> 20)]
    SiteSizeLimit,
}

impl From<std::io::Error> for SkipReason {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory => Self::Missing,
            _ => Self::Unreadable(error.to_string()),
        }
    }
}
