//! Translates HTML tags into calls on the page builder.

use super::boilerplate;
use super::token::HtmlTag;
use crate::markup::builder::TextRole;
use crate::markup::draft::LinkTarget;
use crate::markup::lines::SourceLine;
use crate::markup::parser::PageParser;
use crate::markup::{SkipReason, limits};

const VOID_ELEMENTS: [&str; 13] = [
    "br", "hr", "img", "input", "meta", "link", "source", "col", "wbr", "area", "base", "embed",
    "track",
];
const BLOCK_ELEMENTS: [&str; 16] = [
    "p",
    "div",
    "section",
    "article",
    "main",
    "header",
    "aside",
    "blockquote",
    "figure",
    "figcaption",
    "details",
    "dl",
    "dd",
    "center",
    "form",
    "hr",
];
/// These are often unclosed and do not affect the text, so they are not tracked.
const STYLE_ELEMENTS: [&str; 8] = ["b", "i", "u", "em", "strong", "font", "small", "big"];
/// Classes of an element that titles an admonition, a tab or a listing.
const LABEL_CLASSES: [&str; 6] = [
    "admonition-title",
    "title",
    "panelHeader",
    "codeHeader",
    "expand-control-text",
    "filename",
];

#[derive(Default)]
pub(crate) struct HtmlState {
    open_elements: Vec<(String, CloseAction)>,
    /// The rank of the main content elements. Text outside them is suppressed.
    pub content_rank: Option<usize>,
    in_content: bool,
    code: Option<OpenCodeBlock>,
}

struct OpenCodeBlock {
    language: String,
    text: String,
    line: u32,
}

/// The action to perform when an element closes.
enum CloseAction {
    None,
    Block,
    TextBlock,
    Suppressed,
    /// Restores this suppression depth.
    Content(usize),
    /// Stores the next item's number.
    List(Option<u32>),
    Item,
    Table,
    Code,
    Link(usize, String),
}

impl HtmlState {
    pub(crate) fn depth(&self) -> usize {
        self.open_elements.len()
    }

    /// Whether a block element is open, in which case indentation does not mean a code block.
    pub(crate) fn is_in_block(&self) -> bool {
        self.open_elements.iter().any(|(name, action)| {
            name != "p"
                && matches!(
                    action,
                    CloseAction::Block | CloseAction::List(_) | CloseAction::Table
                )
        })
    }
}

pub(super) fn handle_text(parser: &mut PageParser, text: &str) {
    match &mut parser.html.code {
        Some(code) if parser.builder.suppression_depth == 0 => code.text.push_str(text),
        _ => parser.builder.push_text(text),
    }
}

pub(crate) fn handle_tag(parser: &mut PageParser, tag: &HtmlTag, line: u32) {
    let name = tag.name.as_str();
    if name == "br" {
        return handle_text(parser, "\n");
    }
    if tag.is_end_tag {
        // A heading is closed by the end tag of any level.
        let matches_name = |open: &str| {
            open == name
                || (parse_heading_level(open).is_some() && parse_heading_level(name).is_some())
        };
        if let Some(index) = parser
            .html
            .open_elements
            .iter()
            .rposition(|(open, _)| matches_name(open))
        {
            close_to_depth(parser, index);
        }
        return;
    }
    close_implied_elements(parser, name);
    if parser.html.depth() >= limits::MAX_HTML_NESTING_DEPTH {
        return parser.skip_page(SkipReason::NestingLimit(limits::MAX_HTML_NESTING_DEPTH));
    }
    let outer_depth = parser.html.depth();
    let is_content =
        |rank| boilerplate::rank_content_element(tag) == Some(rank) || boilerplate::is_title(tag);
    if !parser.html.in_content && parser.html.content_rank.is_some_and(is_content) {
        parser.html.in_content = true;
        parser.html.open_elements.push((
            tag.name.clone(),
            CloseAction::Content(std::mem::take(&mut parser.builder.suppression_depth)),
        ));
        open_element(parser, tag, line);
    } else {
        let action = open_element(parser, tag, line);
        if !(STYLE_ELEMENTS.contains(&name) && matches!(action, CloseAction::None)) {
            parser.html.open_elements.push((tag.name.clone(), action));
        }
    }
    if VOID_ELEMENTS.contains(&name) || tag.is_self_closing {
        close_to_depth(parser, outer_depth);
    }
}

/// Closes elements until `depth` remain open.
pub(super) fn close_to_depth(parser: &mut PageParser, depth: usize) {
    while parser.html.depth() > depth {
        let Some((_, action)) = parser.html.open_elements.pop() else {
            return;
        };
        match action {
            CloseAction::None => {}
            CloseAction::Block | CloseAction::List(_) => parser.builder.break_paragraph(),
            CloseAction::TextBlock => parser.builder.end_text(),
            CloseAction::Suppressed => parser.builder.suppression_depth -= 1,
            CloseAction::Content(suppression_depth) => {
                parser.builder.end_text();
                (parser.builder.suppression_depth, parser.html.in_content) =
                    (suppression_depth, false);
            }
            CloseAction::Item => parser.builder.end_item(),
            CloseAction::Table => parser.builder.end_table(),
            CloseAction::Code => {
                let Some(OpenCodeBlock {
                    language,
                    text,
                    line,
                }) = parser.html.code.take()
                else {
                    continue;
                };
                let lines = text
                    .lines()
                    .zip(line..)
                    .map(|(text, number)| SourceLine { text, number });
                parser
                    .builder
                    .push_code(&language, &lines.collect::<Vec<_>>());
            }
            // A link that contains only an image is dropped.
            CloseAction::Link(text_start, _)
                if parser.builder.text_since(text_start).is_empty() => {}
            CloseAction::Link(text_start, url) => parser.add_link(text_start, LinkTarget::Url(url)),
        }
    }
}

/// Closes the elements whose end tag is implied by the start tag `name`.
fn close_implied_elements(parser: &mut PageParser, name: &str) {
    let (implied_names, scope_names): (&[&str], &[&str]) = match name {
        "li" => (&["li"], &["ul", "ol"]),
        "dt" | "dd" => (&["dt", "dd"], &["dl"]),
        "td" | "th" => (&["td", "th"], &["table"]),
        "tr" => (&["tr"], &["table"]),
        "body" => (&["head"], &[]),
        "p" | "a" | "option" => (&[name], &["div", "td", "li"]),
        _ => return,
    };
    let open = &parser.html.open_elements;
    let nearest = open.iter().rposition(|(open, _)| {
        implied_names.contains(&open.as_str()) || scope_names.contains(&open.as_str())
    });
    if let Some(index) = nearest.filter(|&index| implied_names.contains(&open[index].0.as_str())) {
        close_to_depth(parser, index);
    }
}

fn open_element(parser: &mut PageParser, tag: &HtmlTag, line: u32) -> CloseAction {
    let name = tag.name.as_str();
    if parser.builder.suppression_depth > 0 {
        return CloseAction::None;
    }
    if boilerplate::is_boilerplate(tag) {
        parser.builder.suppression_depth += 1;
        return CloseAction::Suppressed;
    }
    if let Some(code) = &mut parser.html.code {
        code.language = find_code_language(tag).unwrap_or(&code.language).to_owned();
        return CloseAction::None;
    }
    let action = begin_block(parser, tag, line);
    if matches!(name, "a" | "span" | "section") || parse_heading_level(name).is_some() {
        parser.builder.push_anchor(
            tag.get_attribute("id")
                .or(tag.get_attribute("name"))
                .unwrap_or_default(),
        );
    }
    action
}

fn begin_block(parser: &mut PageParser, tag: &HtmlTag, line: u32) -> CloseAction {
    let name = tag.name.as_str();
    let get_number_attribute = |attribute| {
        tag.get_attribute(attribute)
            .and_then(|value| value.parse::<u16>().ok())
            .unwrap_or(1)
    };
    let builder = &mut parser.builder;
    if let Some(level) = parse_heading_level(name) {
        // A table that contains headings is a layout table.
        builder.close_all_tables();
        builder.begin_text(TextRole::Heading { level, line });
        return CloseAction::TextBlock;
    }
    match name {
        "pre" | "xmp" | "listing" | "plaintext" => {
            builder.end_text();
            let language = find_code_language(tag).unwrap_or_default().to_owned();
            parser.html.code = Some(OpenCodeBlock {
                language,
                text: String::new(),
                line,
            });
            CloseAction::Code
        }
        "ul" | "ol" => {
            builder.end_text();
            CloseAction::List((name == "ol").then(|| get_number_attribute("start").into()))
        }
        "li" => {
            let list = parser
                .html
                .open_elements
                .iter_mut()
                .rev()
                .find_map(|(_, action)| match action {
                    CloseAction::List(next_number) => Some(next_number),
                    _ => None,
                });
            builder
                .begin_item(list.and_then(|next_number| next_number.replace((*next_number)? + 1)));
            CloseAction::Item
        }
        "table" => {
            builder.begin_table();
            CloseAction::Table
        }
        "tr" => {
            builder.begin_row();
            CloseAction::Block
        }
        "td" | "th" => {
            builder.begin_cell(
                name == "th",
                get_number_attribute("colspan").into(),
                get_number_attribute("rowspan").into(),
            );
            CloseAction::Block
        }
        "a" => tag.get_attribute("href").map_or(CloseAction::None, |url| {
            CloseAction::Link(builder.text_offset(), url.to_owned())
        }),
        _ if matches!(name, "dt" | "summary" | "caption")
            || tag
                .iter_identifiers()
                .any(|name| LABEL_CLASSES.contains(&name)) =>
        {
            builder.begin_text(TextRole::Label);
            CloseAction::TextBlock
        }
        _ if BLOCK_ELEMENTS.contains(&name) => {
            builder.break_paragraph();
            CloseAction::Block
        }
        _ => CloseAction::None,
    }
}

fn parse_heading_level(name: &str) -> Option<u8> {
    name.strip_prefix('h')?
        .parse()
        .ok()
        .filter(|level| (1..=6).contains(level))
}

fn find_code_language(tag: &HtmlTag) -> Option<&str> {
    tag.iter_identifiers()
        .find_map(|name| name.strip_prefix("language-"))
        .filter(|name| name.len() < 32)
}
