//! Inline markup: emphasis, literals, roles, references and substitutions.

use crate::markup::draft::{self, LinkTarget};
use crate::markup::lines::{self, SourceLine};
use crate::markup::parser::PageParser;
use crate::markup::{MarkupFormat, role};

/// Appends `line`, which may contain newlines, to the current paragraph.
pub(crate) fn parse_inline(parser: &mut PageParser, line: SourceLine) {
    let mut scanner = InlineScanner {
        parser,
        line,
        unclosed_delimiters: Vec::new(),
    };
    let text = line.text;
    let mut offset = 0;
    while let Some(c) = text[offset..]
        .chars()
        .next()
        .filter(|_| !scanner.parser.has_stopped())
    {
        let rest = &text[offset..];
        let can_start_markup = text[..offset]
            .chars()
            .next_back()
            .is_none_or(|before| !before.is_alphanumeric() && !"*`|_\\".contains(before));
        let after = match c {
            '\\' => Some(scanner.scan_escape(&rest[1..])),
            _ if c.is_alphanumeric() => Some(scanner.scan_word(rest)),
            _ if !can_start_markup => None,
            '`' => scanner
                .scan_literal(rest)
                .or_else(|| scanner.scan_interpreted_text(None, rest)),
            '*' => scanner.scan_emphasis(rest),
            ':' => split_role_name(rest)
                .and_then(|(name, rest)| scanner.scan_interpreted_text(Some(name), rest)),
            '|' => scanner.scan_substitution(rest),
            '[' => scanner.scan_footnote_reference(rest),
            '_' if rest.starts_with("_`") => scanner.scan_interpreted_text(None, &rest[1..]),
            _ => None,
        };
        let after = after.unwrap_or_else(|| {
            scanner.parser.builder.push_text(&rest[..c.len_utf8()]);
            &rest[c.len_utf8()..]
        });
        offset = text.len() - after.len();
    }
}

/// Each `scan_` method examines the start of `text`. If its syntax matches, it consumes the markup
/// and returns the remaining text.
struct InlineScanner<'r, 's, 'a> {
    parser: &'r mut PageParser<'s>,
    line: SourceLine<'a>,
    /// Delimiters without a closing match in the remaining text, cached to keep scanning linear.
    unclosed_delimiters: Vec<&'static str>,
}

impl<'a> InlineScanner<'_, '_, 'a> {
    /// Returns the text between two `delimiter`s, and the remaining text.
    fn split_delimited(
        &mut self,
        text: &'a str,
        delimiter: &'static str,
    ) -> Option<(&'a str, &'a str)> {
        let inner = text
            .strip_prefix(delimiter)
            .filter(|_| !self.unclosed_delimiters.contains(&delimiter))?;
        let first = inner.chars().next().filter(|c| !c.is_whitespace())?;
        let before = self.line.text[..self.line.text.len() - text.len()]
            .chars()
            .next_back();
        if matches!(
            (before, first),
            (Some('"'), '"') | (Some('\''), '\'') | (Some('('), ')') | (Some('['), ']')
        ) {
            return None;
        }
        let is_closing_delimiter = |&offset: &usize| {
            let (before, after) = (&inner[..offset], &inner[offset..]);
            after.starts_with(delimiter)
                && !before.ends_with(char::is_whitespace)
                && (delimiter == "``" || !before.ends_with('\\'))
                && !after[delimiter.len()..].starts_with(|c: char| {
                    delimiter.starts_with(c) || (c.is_alphanumeric() && !delimiter.starts_with('`'))
                })
        };
        let end = inner
            .match_indices(&delimiter[..1])
            .map(|(offset, _)| offset)
            .filter(|&offset| offset > 0)
            .find(is_closing_delimiter);
        self.unclosed_delimiters
            .extend(end.is_none().then_some(delimiter));
        end.map(|end| (&inner[..end], &inner[end + delimiter.len()..]))
    }

    fn scan_escape(&mut self, text: &'a str) -> &'a str {
        let (escaped, rest) = text.split_at(text.ceil_char_boundary(1));
        self.parser.builder.push_text(escaped.trim());
        rest
    }

    /// A word that ends in `_` is a reference if the page defines it or it is capitalized like a
    /// heading.
    fn scan_word(&mut self, text: &'a str) -> &'a str {
        let end = text
            .find(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')
            .unwrap_or(text.len());
        let (word, rest) = text.split_at(end);
        let name = word.trim_end_matches('_');
        let is_heading =
            || name.starts_with(char::is_uppercase) && name.chars().skip(1).all(char::is_lowercase);
        if name.len() < word.len()
            && (is_heading() || self.parser.rst.targets.contains_key(&name.to_lowercase()))
        {
            self.add_reference(name);
        } else {
            self.parser.builder.push_prose(word);
        }
        rest
    }

    fn scan_literal(&mut self, text: &'a str) -> Option<&'a str> {
        let (code, rest) = self.split_delimited(text, "``")?;
        self.parser.builder.push_text(code);
        Some(rest)
    }

    /// Markup does not nest in reStructuredText, but authors write as if it did.
    fn scan_emphasis(&mut self, text: &'a str) -> Option<&'a str> {
        // `*.txt` and `*/data` are glob patterns.
        if text[1..].starts_with(['.', '/']) {
            return None;
        }
        let (inner, rest) =
            self.split_delimited(text, if text.starts_with("**") { "**" } else { "*" })?;
        if inner.starts_with('*') && !inner.ends_with('*') || inner.trim_matches('*').is_empty() {
            self.parser.builder.push_text(inner);
        } else {
            self.parser
                .parse_inline(MarkupFormat::Rst, self.line.with_text(inner));
        }
        Some(rest)
    }

    fn scan_interpreted_text(&mut self, role: Option<&str>, text: &'a str) -> Option<&'a str> {
        let (content, rest) = self.split_delimited(text, "`")?;
        match role {
            Some("math") => role::parse_role(self.parser, "math", content),
            Some(name) => role::parse_role(
                self.parser,
                name,
                &content.replace("``", "").replace("\\<", "<"),
            ),
            None if rest.starts_with('_') => self.add_reference(content),
            // A link without its trailing underscore.
            None if content.contains(" <")
                && (content.contains('/') || content.starts_with(char::is_uppercase)) =>
            {
                self.parser
                    .builder
                    .push_text(role::split_title_and_target(content).0.unwrap_or(content))
            }
            None => self.parser.builder.push_text(content),
        }
        Some(rest.trim_start_matches('_'))
    }

    /// `content` is `title <url>`, or the name of a target or section.
    fn add_reference(&mut self, content: &str) {
        let (title, target) = role::split_title_and_target(content);
        let text_start = self.parser.builder.text_offset();
        let name = lines::collapse_whitespace(target);
        let is_url = content.trim_end().ends_with('>') && !name.ends_with('_');
        let name = name.trim_end_matches('_');
        self.parser.builder.push_text(title.unwrap_or(name));
        let target = match self.parser.rst.targets.get(&name.to_lowercase()) {
            _ if is_url => LinkTarget::Url(name.replace(' ', "")),
            Some(url) => LinkTarget::Url(url.clone()),
            None => LinkTarget::Url(format!("#{}", draft::slugify(name, MarkupFormat::Rst))),
        };
        self.parser.add_link(text_start, target);
    }

    fn scan_substitution(&mut self, text: &'a str) -> Option<&'a str> {
        let (name, rest) = self.split_delimited(text, "|")?;
        // A substitution that is defined in `conf.py` is unknown here, and is replaced by its name.
        let value = self
            .parser
            .rst
            .substitutions
            .get(&name.to_lowercase())
            .map_or(name, String::as_str)
            .to_owned();
        if self.parser.reserve_expansion(value.len() + 1) {
            self.parser
                .parse_inline(MarkupFormat::Rst, self.line.with_text(&value));
        }
        Some(rest.trim_start_matches('_'))
    }

    fn scan_footnote_reference(&mut self, text: &'a str) -> Option<&'a str> {
        let (name, rest) = text[1..]
            .split_at(text[1..].find(|c: char| !c.is_alphanumeric() && !"#*-".contains(c))?);
        let rest = rest.strip_prefix("]_")?;
        self.parser
            .builder
            .push_text(&format!("[{}]", format_footnote_label(name)));
        Some(rest)
    }
}

/// Removes the auto-numbering prefix from a footnote's `name`.
pub(super) fn format_footnote_label(name: &str) -> &str {
    Some(name.trim_start_matches(['#', '*']))
        .filter(|name| !name.is_empty())
        .unwrap_or("note")
}

/// Returns the name in ``:name:`text` ``, and the text from the backtick on.
fn split_role_name(text: &str) -> Option<(&str, &str)> {
    let length = text
        .bytes()
        .take(64)
        .position(|byte| !byte.is_ascii_alphanumeric() && !b":-_+.".contains(&byte))?;
    let (name, rest) = text.split_at(length);
    Some((
        name[1..]
            .strip_suffix(':')
            .filter(|name| !name.is_empty() && rest.starts_with('`'))?,
        rest,
    ))
}
