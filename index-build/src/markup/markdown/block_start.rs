//! Classifies a Markdown line by the block that it opens, without context.

use super::fence::Fence;
use crate::markup::lines;

pub(super) enum BlockStart<'a> {
    Fence(Fence<'a>),
    /// An admonition or a tab.
    Admonition {
        kind: &'a str,
        title: Option<&'a str>,
        is_collapsible: bool,
    },
    Item(Option<u32>, &'a str),
    /// The definition of the term on the previous line.
    Definition(&'a str),
    Footnote(&'a str, &'a str),
    Quote,
    Heading(u8, &'a str),
    /// MyST's `(name)=`.
    Anchor(&'a str),
    Preformatted,
    /// Display math, with its closing delimiter.
    Math(&'static str),
    /// A horizontal rule, a table of contents or a MyST comment.
    Ignored,
}

/// `text` must have no indentation. Returns `None` for prose.
pub(super) fn parse_block_start(text: &str) -> Option<BlockStart<'_>> {
    let first = text.chars().next()?;
    let rest = text.trim_start_matches(first);
    let marker_count = text.len() - rest.len();
    let is_rule = || {
        text.len() >= 3
            && text.chars().all(|c| c == first || c == ' ')
            && text.matches(first).count() >= 3
    };
    match first {
        '!' | '?' if marker_count >= 3 => Some(parse_admonition_start(
            rest.trim_start_matches('+').trim(),
            first == '?',
        )),
        '=' if marker_count >= 3 && rest.contains(['"', '\'']) => Some(parse_admonition_start(
            rest.trim_start_matches(['+', '!']).trim(),
            false,
        )),
        '-' | '*' | '_' | '=' | '+' if is_rule() => Some(BlockStart::Ignored),
        // MkDocs needs no space after `#`, but shebangs and `#SBATCH` directives are never
        // headings.
        '#' if marker_count <= 6
            && !rest.starts_with('!')
            && !rest.starts_with("SBATCH")
            && !rest.starts_with(|c: char| c.is_ascii_digit()) =>
        {
            let without_closing_markers = rest.trim_end_matches('#');
            Some(BlockStart::Heading(
                marker_count as u8,
                if without_closing_markers.ends_with(' ') {
                    without_closing_markers
                } else {
                    rest
                }
                .trim(),
            ))
        }
        '>' => Some(BlockStart::Quote),
        ':' if marker_count == 1 && rest.starts_with([' ', '\t']) => {
            Some(BlockStart::Definition(rest.trim()))
        }
        '`' | '~' | ':' | '/' => Fence::parse(text).map(BlockStart::Fence),
        '%' if marker_count == 1 && (rest.is_empty() || rest.starts_with(' ')) => {
            Some(BlockStart::Ignored)
        }
        '[' if text.eq_ignore_ascii_case("[toc]") || text == "[[_TOC_]]" => {
            Some(BlockStart::Ignored)
        }
        '[' => text
            .strip_prefix("[^")?
            .split_once("]:")
            .map(|(name, text)| BlockStart::Footnote(name, text.trim())),
        '(' => rest.strip_suffix(")=").map(BlockStart::Anchor),
        '<' if text.starts_with("<pre>") || text.starts_with("<pre ") => {
            Some(BlockStart::Preformatted)
        }
        '$' if marker_count == 2 && (rest.is_empty() || rest.ends_with("$$")) => {
            Some(BlockStart::Math("$$"))
        }
        '\\' if text == "\\[" => Some(BlockStart::Math("\\]")),
        _ => lines::parse_list_marker(text).map(|(number, text)| BlockStart::Item(number, text)),
    }
}

/// Parses `note "Title"`, `note inline end`, `"Title"` or `Note Title`.
fn parse_admonition_start(text: &str, is_collapsible: bool) -> BlockStart<'_> {
    let (kind, rest) = if text.starts_with(['"', '\'']) {
        ("", text)
    } else {
        text.split_once([' ', '\t']).unwrap_or((text, ""))
    };
    let rest = rest
        .trim()
        .trim_start_matches("inline")
        .trim_start()
        .trim_start_matches("end ");
    let title = match rest.chars().next() {
        Some(quote @ ('"' | '\'')) => Some(rest[1..].strip_suffix(quote).unwrap_or(&rest[1..])),
        _ => Some(rest).filter(|rest| !matches!(*rest, "" | "end")),
    };
    BlockStart::Admonition {
        kind,
        title,
        is_collapsible,
    }
}
