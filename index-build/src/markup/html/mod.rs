//! Parses HTML pages, and HTML embedded in other formats.

mod boilerplate;
mod element;
mod token;

pub(super) use element::{HtmlState, handle_tag};
pub(super) use token::HtmlTag;
use token::{HtmlToken, HtmlTokenizer};

use super::parser::PageParser;

/// Parses the main content element, or the whole page if none is identified.
pub(super) fn parse_document(parser: &mut PageParser, text: &str) {
    // Skips a Jinja template.
    if text.trim_start().starts_with('{') {
        return;
    }
    let mut content_rank: Option<usize> = None;
    let mut tokens = HtmlTokenizer::new(text, 1).peekable();
    while let Some(token) = tokens.next() {
        let HtmlToken::Tag(tag, _) = token else {
            continue;
        };
        content_rank = content_rank
            .into_iter()
            .chain(boilerplate::rank_content_element(&tag))
            .min();
        if tag.name == "title" && !tag.is_end_tag && parser.title.is_none() {
            let mut title = String::new();
            while let Some(HtmlToken::Text(text)) =
                tokens.next_if(|token| matches!(token, HtmlToken::Text(_)))
            {
                title.push_str(&text);
            }
            parser.title = Some(strip_site_name(&title).to_owned());
        }
    }
    parser.html.content_rank = content_rank;
    parser.builder.suppression_depth = usize::from(content_rank.is_some());
    parse_fragment(parser, text, 1);
}

/// Parses HTML that starts at line `first_line`, and closes its unclosed elements.
pub(super) fn parse_fragment(parser: &mut PageParser, text: &str, first_line: u32) {
    let outer_depth = parser.html.depth();
    for token in HtmlTokenizer::new(text, first_line) {
        match token {
            _ if parser.has_stopped() => break,
            HtmlToken::Tag(tag, line) => handle_tag(parser, &tag, line),
            HtmlToken::Text(text) => element::handle_text(parser, &text),
        }
    }
    element::close_to_depth(parser, outer_depth);
    parser.builder.end_text();
}

fn strip_site_name(title: &str) -> &str {
    let separator_offset = [" - ", " – ", " — ", " | ", " · "]
        .iter()
        .filter_map(|separator| title.rfind(separator))
        .max();
    &title[..separator_offset.unwrap_or(title.len())]
}
