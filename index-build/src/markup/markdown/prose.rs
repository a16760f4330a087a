//! Parses paragraphs and tables with pulldown-cmark.

use pulldown_cmark::{BrokenLink, CowStr, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::extension::{self, SENTINEL};
use crate::markup::draft::LinkTarget;
use crate::markup::lines::SourceLine;
use crate::markup::parser::PageParser;
use crate::markup::{SkipReason, html, limits, role};

const PARSER_OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_OLD_FOOTNOTES);

/// Elements that are HTML even without an attribute or an end tag.
const UNAMBIGUOUS_ELEMENTS: [&str; 11] = [
    "br", "th", "hr", "wbr", "p", "li", "tr", "td", "center", "div", "b",
];

pub(crate) fn parse_inline(parser: &mut PageParser, line: SourceLine) {
    parse_commonmark(parser, &[line], false);
}

/// Whether `text` is the `|---|:-:|` under a table's header.
pub(super) fn is_table_delimiter_row(text: &str) -> bool {
    text.bytes().all(|byte| b"|-: \t".contains(&byte)) && text.contains('|') && text.contains('-')
}

/// Appends `lines` to the current paragraph, or with `is_table` parses them as a table.
pub(super) fn parse_commonmark(parser: &mut PageParser, lines: &[SourceLine], is_table: bool) {
    let (Some(first), Some(last)) = (lines.first(), lines.last()) else {
        return;
    };
    let text = lines
        .iter()
        .map(|line| line.trimmed())
        .collect::<Vec<_>>()
        .join("\n");
    if !text.contains([
        '\\', '`', '<', '{', ':', '+', '=', '^', '$', '*', '_', '[', '&', '~', '|',
    ]) {
        return parser.builder.push_prose(&text);
    }
    if text
        .bytes()
        .filter(|byte| b"*_[]<>`~|\\&!".contains(byte))
        .count()
        > limits::MAX_PAGE_ELEMENTS
    {
        return parser.skip_page(SkipReason::TooManyElements);
    }
    let text = extension::rewrite_extensions(parser, &text, last.number, is_table);
    // Blocks are already parsed, so the sentinel prevents pulldown-cmark from opening one.
    let text = if is_table {
        normalize_table(&text)
    } else {
        format!("{SENTINEL} {}", text.replace('\n', " "))
    };

    let mut links = Vec::new();
    let references = std::mem::take(&mut parser.markdown.references);
    let resolve_broken_link = |link: BrokenLink<'_>| -> Option<(CowStr, CowStr)> {
        let label = link.reference.to_lowercase();
        // `[text][anchor]` with no definition is a cross-reference, but `a[0][1]` is not.
        let is_cross_reference = link.link_type != LinkType::Shortcut
            && label.starts_with(char::is_alphabetic)
            && label.len() > 2;
        let url = references
            .get(&label)
            .cloned()
            .or_else(|| is_cross_reference.then(|| format!("#{label}")))?;
        Some((url.into(), "".into()))
    };
    let mut in_header = false;
    for event in
        Parser::new_with_broken_link_callback(&text, PARSER_OPTIONS, Some(resolve_broken_link))
    {
        match event {
            _ if parser.has_stopped() => break,
            Event::Text(text) => parser.builder.push_prose(&text),
            Event::Code(code) => match code
                .strip_prefix(SENTINEL)
                .and_then(|role| role.split_once(SENTINEL))
            {
                Some((name, content)) => role::parse_role(parser, name, content),
                None => parser.builder.push_text(&code),
            },
            Event::InlineHtml(text) | Event::Html(text) => {
                parse_inline_html(parser, &text, first.number)
            }
            Event::SoftBreak | Event::HardBreak => parser.builder.push_text(" "),
            Event::FootnoteReference(name) => parser.builder.push_text(&format!("[{name}]")),
            Event::Start(Tag::Image { .. }) => {
                links
                    .last_mut()
                    .into_iter()
                    .for_each(|(_, _, has_image)| *has_image = true);
                parser.builder.suppression_depth += 1;
            }
            Event::Start(Tag::Strikethrough) => parser.builder.suppression_depth += 1,
            Event::End(TagEnd::Image | TagEnd::Strikethrough) => {
                parser.builder.suppression_depth =
                    parser.builder.suppression_depth.saturating_sub(1)
            }
            Event::Start(Tag::Link {
                dest_url,
                link_type,
                ..
            }) => {
                links.push((
                    parser.builder.text_offset(),
                    if link_type == LinkType::Email {
                        "".into()
                    } else {
                        dest_url
                    },
                    false,
                ));
            }
            Event::End(TagEnd::Link) => match links.pop() {
                Some((text_start, url, has_image))
                    if !(url.is_empty()
                        || (has_image && parser.builder.text_since(text_start).is_empty())) =>
                {
                    parser.add_link(text_start, LinkTarget::Url(url.into_string()));
                }
                _ => {}
            },
            Event::Start(Tag::Table(_)) => parser.builder.begin_table(),
            Event::Start(row @ (Tag::TableHead | Tag::TableRow)) => {
                in_header = row == Tag::TableHead;
                parser.builder.begin_row();
            }
            Event::Start(Tag::TableCell) => parser.builder.begin_cell(in_header, 1, 1),
            Event::End(TagEnd::Table) => parser.builder.end_table(),
            _ => {}
        }
    }
    parser.markdown.references = references;
}

/// Makes every row start with `|`, and gives the delimiter row as many cells as the header.
fn normalize_table(text: &str) -> String {
    let mut rows = text
        .lines()
        .filter(|row| !row.trim().is_empty())
        .map(|row| format!("|{}\n", row.strip_prefix('|').unwrap_or(row)));
    let header = rows.next().unwrap_or_default();
    let pipe_count = header.matches('|').count() - header.matches("\\|").count();
    let column_count = pipe_count - usize::from(header.trim_end().ends_with('|') && pipe_count > 1);
    [header, "|-".repeat(column_count) + "|\n"]
        .into_iter()
        .chain(rows.skip(1))
        .collect()
}

fn parse_inline_html(parser: &mut PageParser, text: &str, line: u32) {
    let Some(tag) = html::HtmlTag::parse(text) else {
        return;
    };
    let has_attribute_values = text.contains('=');
    let is_closed = parser.markdown.closed_elements.contains(&tag.name);
    if tag.is_end_tag
        || is_closed
        || UNAMBIGUOUS_ELEMENTS.contains(&tag.name.as_str())
        || (tag.name == "a" && has_attribute_values)
    {
        html::handle_tag(parser, &tag, line);
    } else if !has_attribute_values && !tag.is_self_closing {
        parser.builder.push_text(text);
    }
}
