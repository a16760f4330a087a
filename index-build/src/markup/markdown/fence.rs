//! Fences: backticks or tildes around code, colons around a MyST directive, slashes around a
//! PyMdown block.

use crate::markup::lines::{self, SourceLine};

#[derive(Clone, Copy)]
pub(super) struct Fence<'a> {
    pub marker: char,
    length: usize,
    /// The info string after the markers.
    pub info: &'a str,
}

impl<'a> Fence<'a> {
    /// `text` must have no indentation.
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let marker = text
            .chars()
            .next()
            .filter(|marker| matches!(marker, '`' | '~' | ':' | '/'))?;
        let info = text.trim_start_matches(marker);
        let length = text.len() - info.len();
        let is_inline = matches!(marker, '`' | '~') && info.trim_end().ends_with(marker);
        let is_fence = length >= 3
            && !is_inline
            && !(marker == '`' && info.contains('`') && !info.contains(['"', '{']));
        is_fence.then_some(Self {
            marker,
            length,
            info: info.trim(),
        })
    }

    /// Parses a code fence in `line`, which may follow a list or block quote marker.
    pub(super) fn parse_code_fence(line: SourceLine<'a>) -> Option<Self> {
        let text = line.text.trim_start_matches([' ', '\t', '>']);
        Self::parse(lines::parse_list_marker(text).map_or(text, |(_, rest)| rest))
            .filter(|fence| fence.is_code())
    }

    pub(super) fn is_code(self) -> bool {
        matches!(self.marker, '`' | '~')
    }

    pub(super) fn is_closed_by(self, text: &str) -> bool {
        let text = text.trim_ascii();
        text.len() >= self.length && lines::is_run_of(text, self.marker)
    }

    /// Returns the name and argument of a MyST directive.
    pub(super) fn parse_directive(self) -> Option<(&'a str, &'a str)> {
        let (name, argument) = match self.info.strip_prefix('{') {
            Some(rest) => rest.split_once('}')?,
            None if self.marker == ':' => self.info.split_once(' ').unwrap_or((self.info, "")),
            None => return None,
        };
        // R Markdown uses the same syntax for a language.
        let is_name = name.starts_with(char::is_alphabetic) && !name.contains([' ', ',', '=']);
        (is_name && !matches!(name, "r" | "bash" | "sh" | "python"))
            .then(|| (name, argument.trim()))
    }

    /// Returns the language in `bash`, `bash title="job.sh"` or `{ .bash .copy }`.
    pub(super) fn parse_language(self) -> &'a str {
        let word = self
            .info
            .split([' ', '{', '}', ','])
            .find(|word| !word.is_empty())
            .unwrap_or_default();
        if word.contains('=') {
            ""
        } else {
            word.trim_start_matches('.')
        }
    }

    pub(super) fn parse_title(self) -> Option<&'a str> {
        let (_, value) = self.info.split_once("title=")?;
        let quote = value
            .chars()
            .next()
            .filter(|quote| matches!(quote, '"' | '\''))?;
        value[1..].split(quote).next()
    }
}
