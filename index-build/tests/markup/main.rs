//! Tests of the markup parsers and of page selection.

mod directory;
mod html;
mod limits;
mod markdown;
mod plain;
mod properties;
mod publication;
mod rst;
mod yaml;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sask_index_build::markup::PageSelection::Published;
use sask_index_build::markup::{MarkupFormat, ParsedSite, parse_directory, parse_page};
use sask_index_build::page::{Block, Page};
use tempfile::TempDir;

/// Formats `page` with one line for each heading, block and link.
fn format_page(page: &Page) -> String {
    let mut lines = Vec::new();
    for section in &page.sections {
        lines.push(format!(
            "{} {} @{} #{}",
            "#".repeat(section.level.into()),
            section.heading,
            section.line,
            section.anchor
        ));
        lines.extend(section.blocks.iter().map(format_block));
        let links = section.links.iter();
        lines.extend(links.map(|link| {
            format!(
                "link {} -> {}#{}",
                link.text,
                link.path,
                link.anchor.as_deref().unwrap_or_default()
            )
        }));
    }
    lines.join("\n")
}

fn format_block(block: &Block) -> String {
    match block {
        Block::Paragraph(text) => text.clone(),
        Block::Label(text) => format!("[{text}]"),
        Block::Item {
            depth,
            number,
            text,
        } => {
            format!(
                "{}{} {text}",
                "  ".repeat((*depth).into()),
                number.map_or("-".into(), |number| format!("{number}."))
            )
        }
        Block::Code {
            language,
            text,
            line,
        } => format!("code {language}@{line} {text:?}"),
        Block::Table { header, rows } => format!("table {header:?} {rows:?}"),
    }
}

fn parse_and_format(format: MarkupFormat, text: &str) -> String {
    let parsed = parse_page("page", format, text);
    assert_eq!(parsed.warnings, []);
    format_page(&parsed.pages[0])
}

/// Checks the blocks of pages that have no heading.
#[track_caller]
fn assert_blocks(format: MarkupFormat, cases: &[(&str, &str)]) {
    for (text, blocks) in cases {
        assert_eq!(
            parse_and_format(format, text).strip_prefix("# Page @1 #page\n"),
            Some(*blocks),
            "from {text:?}"
        );
    }
}

fn create_directory(files: &[(&str, &str)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (path, text) in files {
        let path = directory.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    directory
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn list_page_paths(parsed: &ParsedSite) -> Vec<&str> {
    parsed.pages.iter().map(|page| page.path.as_str()).collect()
}

fn parse_files(files: &[(&str, &str)]) -> ParsedSite {
    parse_directory(create_directory(files).path(), Published, |_, _| {}).unwrap()
}

fn format_page_at(parsed: &ParsedSite, path: &str) -> String {
    format_page(
        parsed
            .pages
            .iter()
            .find(|page| page.path == path)
            .expect("the page is read"),
    )
}

fn format_warnings(parsed: &ParsedSite) -> Vec<String> {
    parsed.warnings.iter().map(ToString::to_string).collect()
}
