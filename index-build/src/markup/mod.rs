//! Parses Markdown, reStructuredText, HTML and plain text into pages.
//!
//! Each format's module splits its input into blocks for a `PageBuilder`. `PageParser` has what
//! they share: includes, links and limits. Links are resolved last, when all pages are known.

mod acl;
mod builder;
mod condition;
mod directive;
mod draft;
mod html;
mod include;
pub mod limits;
mod lines;
mod links;
mod markdown;
mod parser;
mod plain;
mod publication;
mod role;
mod rst;
mod source_directory;
mod table;
mod warning;
mod yaml;

use std::collections::BTreeMap;
use std::path::Path;

use crate::page::Page;
pub use lines::collapse_whitespace;
use links::LinkIndex;
use parser::{ParseOutput, SiteContext};
pub use publication::{DirectoryError, ExcludedPage, ExclusionReason};
use source_directory::{DirectoryScan, format_path, make_skip_warning};
pub use warning::{PageWarning, PageWarningKind, SkipReason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkupFormat {
    Markdown,
    Rst,
    Html,
    Plain,
}

impl MarkupFormat {
    pub const ALL: [Self; 4] = [Self::Markdown, Self::Rst, Self::Html, Self::Plain];

    /// Detects the format from the file extension, ignoring case.
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "md" | "markdown" => Some(Self::Markdown),
            "rst" | "rest" => Some(Self::Rst),
            "html" | "htm" | "xhtml" => Some(Self::Html),
            "txt" | "text" => Some(Self::Plain),
            _ => None,
        }
    }
}

/// Which pages of a directory are parsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageSelection {
    /// The pages that the site's configuration publishes and that other users can read.
    Published,
    /// Every page, regardless of exclusions and file modes. An invalid configuration is ignored.
    All,
}

#[derive(Debug, Default, PartialEq)]
pub struct ParsedSite {
    /// Sorted by path. Each has at least one section, and the first section's heading is the title.
    pub pages: Vec<Page>,
    pub warnings: Vec<PageWarning>,
    pub excluded_pages: Vec<ExcludedPage>,
    /// Whether neither the directory nor any file in it is world-readable.
    pub is_private_tree: bool,
}

impl ParsedSite {
    /// Returns one line for each warning, and one for each reason that excluded pages.
    pub fn format_warnings(&self) -> Vec<String> {
        const MAX_LISTED_PATHS: usize = 10;
        let mut lines: Vec<_> = self.warnings.iter().map(ToString::to_string).collect();
        let mut paths_by_reason: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for page in &self.excluded_pages {
            paths_by_reason
                .entry(&page.reason)
                .or_default()
                .push(&page.path);
        }
        for (reason, paths) in paths_by_reason {
            let (listed, omitted) = paths.split_at(paths.len().min(MAX_LISTED_PATHS));
            let suffix = match omitted.len() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            lines.push(format!("left out {}{suffix}: {reason}", listed.join(", ")));
        }
        if self.is_private_tree && !self.pages.is_empty() {
            lines.push("no file in the directory is world-readable, but every user of the pack can read its pages".into());
        }
        lines
    }
}

/// Parses the pages under `path`. A page that cannot be read is skipped with a warning.
/// `report_progress` receives the parsed and total page counts.
pub fn parse_directory(
    path: &Path,
    selection: PageSelection,
    mut report_progress: impl FnMut(usize, usize),
) -> Result<ParsedSite, DirectoryError> {
    let DirectoryScan {
        directory,
        pages,
        mkdocs,
        report,
    } = source_directory::scan_directory(path, selection)?;
    let mut total_bytes = 0;
    let sources = pages
        .iter()
        .enumerate()
        .map_while(|(index, (path, format))| {
            if total_bytes > limits::MAX_SITE_BYTES {
                return None;
            }
            let mut text = directory.read_file(path);
            total_bytes += text.as_ref().map_or(0, String::len);
            if total_bytes > limits::MAX_SITE_BYTES {
                text = Err(SkipReason::SiteSizeLimit);
            }
            report_progress(index + 1, pages.len());
            Some((path.as_path(), *format, text))
        });
    let site = SiteContext {
        directory: Some(&directory),
        mkdocs,
        ..SiteContext::default()
    };
    Ok(parse_pages(site, sources, report))
}

/// Parses one page without a directory, so every include is reported as missing.
pub fn parse_page(path: &str, format: MarkupFormat, text: &str) -> ParsedSite {
    let source = (Path::new(path), format, Ok(lines::normalize_text(text)));
    parse_pages(
        SiteContext::default(),
        [source].into_iter(),
        ParsedSite::default(),
    )
}

/// Appends the pages of `sources` to `parsed`. The first pass builds the link index, and the second
/// parses again each page that takes link text from another page's heading.
fn parse_pages<'a>(
    site: SiteContext,
    sources: impl Iterator<Item = (&'a Path, MarkupFormat, Result<String, SkipReason>)>,
    mut parsed: ParsedSite,
) -> ParsedSite {
    let mut link_index = LinkIndex::default();
    let mut first_pass = Vec::new();
    for (path, format, text) in sources {
        match text {
            Ok(text) => {
                let output = parser::parse_markup(&site, path, format, &text);
                if let Ok(draft) = &output.draft {
                    link_index.add_page(&format_path(path), draft);
                }
                first_pass.push((
                    path,
                    format,
                    output.needs_link_titles.then_some(text),
                    output,
                ));
            }
            Err(reason) => parsed.warnings.push(make_skip_warning(path, reason)),
        }
    }

    let site = SiteContext {
        link_index: Some(&link_index),
        expanded_bytes: 0.into(),
        ..site
    };
    for (path, format, text, first_output) in first_pass {
        let ParseOutput {
            draft, warnings, ..
        } = text.map_or(first_output, |text| {
            parser::parse_markup(&site, path, format, &text)
        });
        parsed.warnings.extend(warnings);
        match draft {
            Ok(draft) if draft.is_empty() => {}
            Ok(mut draft) => {
                let path = format_path(path);
                link_index.resolve_links(&path, &mut draft);
                parsed.pages.push(draft.into_page(path));
            }
            Err(reason) => parsed.warnings.push(make_skip_warning(path, reason)),
        }
    }
    parsed
}
