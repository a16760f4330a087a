//! Parses the Markdown dialects of MkDocs Material and MyST.
//!
//! Both nest blocks by rules that CommonMark lacks, so parsing has four stages: `preprocess`
//! expands snippets, `block` parses code, lists, admonitions and tabs, `extension` rewrites inline
//! extensions as CommonMark, and `prose` parses the result with pulldown-cmark.

mod block;
mod block_start;
mod conditional;
mod extension;
mod extent;
mod fence;
mod preprocess;
mod prose;

use std::collections::{HashMap, HashSet};

pub(super) use block::parse_blocks;
pub(super) use prose::parse_inline;

use super::lines::{self, SourceLine};
use super::parser::PageParser;
use super::yaml::YamlNode;
use super::{MarkupFormat, PageWarningKind};

#[derive(Default)]
pub(super) struct MarkdownState {
    /// The URLs of reference links, keyed by lowercase label.
    references: HashMap<String, String>,
    /// The HTML elements that have an end tag in the page. Any other `<word>` is a placeholder.
    closed_elements: HashSet<String>,
    /// The values of `{{ name }}` from the front matter.
    variables: HashMap<String, String>,
    /// The closing delimiter of the open comment or script.
    open_comment_terminator: Option<&'static str>,
    /// The number of the last line that contains each closing delimiter.
    last_terminator_lines: HashMap<&'static str, u32>,
}

pub(super) fn parse_document(parser: &mut PageParser, lines: &[SourceLine]) {
    let Some((front_matter, body)) = split_front_matter(lines) else {
        return parse_body(parser, lines);
    };
    for (key, value) in parse_front_matter(parser, front_matter) {
        if !value.is_empty() {
            apply_metadata(parser, &key, value);
        }
    }
    parse_body(parser, body);
}

/// Returns the scalars in `lines` with their key paths. Invalid YAML yields a warning and no scalars.
pub(super) fn parse_front_matter(
    parser: &mut PageParser,
    lines: &[SourceLine],
) -> Vec<(String, String)> {
    match YamlNode::parse(&lines::join_lines(lines)) {
        Ok(root) => root.flatten(),
        Err(error) => {
            let line = lines
                .iter()
                .take(error.line)
                .next_back()
                .map(|line| line.number);
            parser.add_warning(line, PageWarningKind::InvalidFrontMatter(error.cause));
            Vec::new()
        }
    }
}

/// Records one scalar of the front matter as a variable, and as the title or keywords if `key` says so.
fn apply_metadata(parser: &mut PageParser, key: &str, value: String) {
    let lowercase_key = key.to_lowercase();
    match lowercase_key.rsplit('.').next().unwrap_or_default() {
        _ if lowercase_key == "title" => parser.title = Some(value.clone()),
        "tags" | "keywords" => value
            .split(',')
            .for_each(|keyword| parser.builder.push_keyword(keyword)),
        "description" => parser.builder.push_keyword(&value),
        _ => {}
    }
    let name = key
        .trim_start_matches("myst.")
        .trim_start_matches("substitutions.");
    parser.markdown.variables.insert(name.to_owned(), value);
}

/// Parses a whole file without its front matter.
pub(super) fn parse_body(parser: &mut PageParser, lines: &[SourceLine]) {
    let source = preprocess::preprocess_lines(parser, lines);
    let lines: Vec<SourceLine> = source
        .iter()
        .map(|(text, number)| SourceLine {
            text,
            number: *number,
        })
        .collect();
    parser.parse_blocks(MarkupFormat::Markdown, &lines);
}

/// Splits `lines` into the YAML between the leading `---` delimiters and the body.
pub(super) fn split_front_matter<'l, 'a>(
    lines: &'l [SourceLine<'a>],
) -> Option<(&'l [SourceLine<'a>], &'l [SourceLine<'a>])> {
    let (first, rest) = lines[lines.iter().position(|line| !line.is_blank())?..].split_first()?;
    if first.trimmed() != "---" {
        return None;
    }
    let end = rest
        .iter()
        .position(|line| matches!(line.text.trim_end(), "---" | "..."))?;
    let is_key = |line: &SourceLine| {
        line.text
            .split_once(':')
            .is_some_and(|(key, _)| !key.trim().contains(' '))
    };
    let mut entries = rest[..end]
        .iter()
        .filter(|line| !line.is_blank() && !line.text.starts_with('#'));
    entries
        .next()
        .map_or(end == 0, is_key)
        .then(|| (&rest[..end], &rest[end + 1..]))
}

/// The value of `{{ name }}`.
fn get_variable<'r>(parser: &'r PageParser, name: &str) -> Option<&'r str> {
    let name = name
        .trim()
        .trim_start_matches("config.")
        .trim_start_matches("extra.")
        .trim_start_matches("page.meta.");
    parser
        .markdown
        .variables
        .get(name)
        .or_else(|| get_macros(parser)?.get(name))
        .map(String::as_str)
}

/// Returns the site's variables, if the `macros` plugin is enabled.
fn get_macros<'r>(parser: &'r PageParser) -> Option<&'r HashMap<String, String>> {
    parser.site.mkdocs.as_ref()?.macros.as_ref()
}
