//! Adapts the html5gum tokenizer: string attributes, line numbers, and raw text elements.

use html5gum::{DefaultEmitter, HtmlString, State, StringReader, Token, Tokenizer};

use crate::markup::lines;

pub(super) enum HtmlToken {
    /// A tag, and the number of the line on which it starts.
    Tag(HtmlTag, u32),
    /// Text with its character references decoded.
    Text(String),
}

#[derive(Default)]
pub(crate) struct HtmlTag {
    /// In lowercase.
    pub name: String,
    pub is_end_tag: bool,
    pub is_self_closing: bool,
    /// Lowercase names with decoded values. An attribute without a value has an empty one.
    attributes: Vec<(String, String)>,
}

impl HtmlTag {
    /// Parses the complete tag that `text` starts with.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let name = text.strip_prefix("</").or(text.strip_prefix('<'))?;
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return None;
        }
        match HtmlTokenizer::new(text, 1).next()? {
            HtmlToken::Tag(tag, _) => Some(tag),
            HtmlToken::Text(_) => None,
        }
    }

    pub(crate) fn get_attribute(&self, name: &str) -> Option<&str> {
        let (_, value) = self.attributes.iter().find(|(key, _)| key == name)?;
        Some(value)
    }

    /// The values of `id`, `class` and `role`, split at whitespace.
    pub(crate) fn iter_identifiers(&self) -> impl Iterator<Item = &str> {
        ["id", "class", "role"]
            .into_iter()
            .filter_map(|name| self.get_attribute(name))
            .flat_map(str::split_whitespace)
    }

    /// The tokenizer state for the content of this element, if that content is not markup.
    fn select_raw_text_state(&self) -> Option<State> {
        match self.name.as_str() {
            // In XHTML and SVG, `<script/>` has no content.
            _ if self.is_self_closing => None,
            "script" => Some(State::ScriptData),
            "style" | "xmp" | "iframe" | "noembed" | "noframes" => Some(State::RawText),
            "title" | "textarea" => Some(State::RcData),
            "plaintext" => Some(State::PlainText),
            _ => None,
        }
    }
}

/// Yields tags and text. Comments, doctypes and parse errors are dropped.
pub(super) struct HtmlTokenizer<'a> {
    tokenizer: Tokenizer<StringReader<'a>, DefaultEmitter<usize>>,
    source: &'a [u8],
    /// The byte offset of the last tag, and its line number.
    offset: usize,
    line: u32,
}

impl<'a> HtmlTokenizer<'a> {
    pub(super) fn new(source: &'a str, first_line: u32) -> Self {
        Self {
            tokenizer: Tokenizer::new_with_emitter(source, DefaultEmitter::new_with_span()),
            source: source.as_bytes(),
            offset: 0,
            line: first_line,
        }
    }

    fn advance_line(&mut self, offset: usize) -> u32 {
        if let Some(skipped) = self.source.get(self.offset..offset) {
            self.line += skipped.iter().filter(|byte| **byte == b'\n').count() as u32;
            self.offset = offset;
        }
        self.line
    }
}

impl Iterator for HtmlTokenizer<'_> {
    type Item = HtmlToken;

    fn next(&mut self) -> Option<HtmlToken> {
        loop {
            let Ok(token) = self.tokenizer.next()?;
            match token {
                Token::StartTag(start) => {
                    let attributes = start.attributes.iter();
                    let tag = HtmlTag {
                        name: decode_string(&start.name),
                        is_end_tag: false,
                        is_self_closing: start.self_closing,
                        attributes: attributes
                            .map(|(name, value)| (decode_string(name), decode_string(value)))
                            .collect(),
                    };
                    if let Some(state) = tag.select_raw_text_state() {
                        self.tokenizer.set_state(state);
                    }
                    return Some(HtmlToken::Tag(tag, self.advance_line(start.span.start)));
                }
                Token::EndTag(end) => {
                    let tag = HtmlTag {
                        name: decode_string(&end.name),
                        is_end_tag: true,
                        ..HtmlTag::default()
                    };
                    return Some(HtmlToken::Tag(tag, self.advance_line(end.span.start)));
                }
                Token::String(text) => return Some(HtmlToken::Text(decode_string(&text))),
                _ => {}
            }
        }
    }
}

/// Normalizes again, because a character reference can produce a control character.
fn decode_string(string: &HtmlString) -> String {
    lines::normalize_text(&String::from_utf8_lossy(string))
}
