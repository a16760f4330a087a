//! Parses the reStructuredText dialect of Sphinx.

mod inline;
mod table;

use std::collections::HashMap;

pub(super) use inline::parse_inline;

use super::MarkupFormat::Rst;
use super::builder::TextRole;
use super::directive::SphinxDirective;
use super::limits;
use super::lines::{self, SourceLine};
use super::parser::PageParser;

#[derive(Default)]
pub(super) struct RstState {
    /// The language of literal blocks, which `highlight` sets.
    pub language: String,
    /// Each title adornment and whether it has an overline, in order of first use, which defines
    /// the levels.
    adornments: Vec<(char, bool)>,
    /// The replacement markup of each `|name|`.
    substitutions: HashMap<String, String>,
    /// The URL of each `name_`, keyed by lowercase name.
    targets: HashMap<String, String>,
}

/// Parses a whole file.
pub(super) fn parse_document(parser: &mut PageParser, lines: &[SourceLine]) {
    let expanded: Vec<_> = lines
        .iter()
        .map(|line| expand_leading_tabs(line.text))
        .collect();
    let lines: Vec<SourceLine> = lines
        .iter()
        .zip(&expanded)
        .map(|(line, text)| line.with_text(text))
        .collect();
    collect_definitions(parser, &lines);
    // A leading field list is the page's metadata.
    let is_metadata = |line: &&SourceLine| line.is_blank() || parse_field(line.trimmed()).is_some();
    let metadata = if parser.include_stack.len() == 1 {
        lines.iter().take_while(is_metadata).count()
    } else {
        0
    };
    parser.parse_blocks(Rst, &lines[metadata..]);
}

/// Expands each leading tab to 8 columns, the tab stop of reStructuredText.
fn expand_leading_tabs(text: &str) -> std::borrow::Cow<'_, str> {
    match text.trim_start_matches('\t') {
        rest if rest.len() == text.len() || text.len() - rest.len() > 16 => text.into(),
        rest => (" ".repeat(8 * (text.len() - rest.len())) + rest).into(),
    }
}

/// Substitutions and targets may be used above their definition.
fn collect_definitions(parser: &mut PageParser, lines: &[SourceLine]) {
    for (index, line) in lines.iter().enumerate() {
        let Some(text) = line.trimmed().strip_prefix(".. ").map(str::trim_start) else {
            continue;
        };
        let list_continuation_lines = || {
            lines[index + 1..]
                .iter()
                .take_while(|next| !next.is_blank() && next.indent() > line.indent())
                .take(20)
                .map(|next| next.trimmed())
        };
        if let Some((name, rest)) = text.strip_prefix('|').and_then(|rest| rest.split_once('|')) {
            let value = match rest.trim().split_once("::") {
                Some(("replace", value)) => [value.trim()]
                    .into_iter()
                    .chain(list_continuation_lines())
                    .collect::<Vec<_>>()
                    .join(" "),
                Some(("unicode", codes)) => codes
                    .split_whitespace()
                    .map_while(parse_code_point)
                    .collect(),
                Some(("raw", _)) => " ".to_owned(),
                _ => String::new(),
            };
            parser.rst.substitutions.insert(name.to_lowercase(), value);
        } else if let Some((name, url)) = parse_target(text) {
            let url: String = [url].into_iter().chain(list_continuation_lines()).collect();
            if (1..=limits::MAX_LINK_BYTES).contains(&url.len()) {
                parser.rst.targets.insert(name.to_lowercase(), url);
            }
        }
    }
}

/// Replaces each `|name|` in `code` that the page defines.
pub(super) fn apply_substitutions(parser: &mut PageParser, code: &str) -> String {
    let mut output = String::new();
    let mut rest = code;
    while let Some((before, after)) = rest.split_once('|').filter(|_| !parser.has_stopped()) {
        let existing = after.split_once('|').and_then(|(name, rest)| {
            Some((parser.rst.substitutions.get(&name.to_lowercase())?, rest))
        });
        let (value, after) = existing.map_or(("|", after), |(value, rest)| (value.as_str(), rest));
        let line_count = value.len();
        output.extend([before, value]);
        rest = after;
        parser.reserve_expansion(line_count);
    }
    output + rest
}

fn parse_code_point(code: &str) -> Option<char> {
    let hex = ["U+", "0x", "\\x", "\\u", "x"]
        .iter()
        .find_map(|start| code.strip_prefix(start));
    char::from_u32(
        hex.map_or(code.parse(), |hex| u32::from_str_radix(hex, 16))
            .ok()?,
    )
}

pub(super) fn parse_blocks(parser: &mut PageParser, lines: &[SourceLine]) {
    let mut rest = lines;
    let mut last_number = 0;
    while let Some(start) = rest.iter().position(|line| !line.is_blank()) {
        rest = &rest[start..];
        let (line, text) = (rest[0], rest[0].trimmed());
        let previous_number = std::mem::take(&mut last_number);
        let consumed_count = if let Some(consumed_count) = parse_title(parser, rest) {
            consumed_count
        } else if line.indent() > 0 {
            let line_count = lines::count_indented(rest, 1);
            parser.parse_blocks(Rst, &lines::dedent_lines(&rest[..line_count]));
            line_count
        } else if text == ".." || text.starts_with(".. ") || text.starts_with("__ ") {
            parse_explicit_markup(parser, rest)
        } else if let Some(consumed_count) = table::parse_table(parser, rest) {
            consumed_count
        } else if parse_adornment(text).is_some() && text.len() >= 3 && text != "..." {
            1
        } else if let Some((number, first)) = parse_list_marker(text, previous_number) {
            last_number = number.unwrap_or(0);
            let body =
                collect_hanging_block(line.with_text(first), text.len() - first.len(), &rest[1..]);
            parser.parse_list_item(Rst, number, &body);
            body.len()
        } else if let Some((name, value)) = parse_field(text) {
            let first = format!("{name}: {value}");
            let body = collect_hanging_block(line.with_text(&first), usize::MAX, &rest[1..]);
            parser.parse_list_item(Rst, None, &body);
            body.len()
        } else if text.starts_with(">>> ") {
            let line_count = lines::count_nonblank(rest);
            parser.builder.push_code("pycon", &rest[..line_count]);
            line_count
        } else if text == "|" || text.starts_with("| ") {
            let body = collect_hanging_block(
                line.with_text(text[1..].trim_start()),
                usize::MAX,
                &rest[1..],
            );
            parser.parse_blocks(Rst, &body);
            body.len()
        } else {
            parse_paragraph(parser, rest)
        };
        rest = &rest[consumed_count..];
    }
}

fn parse_title(parser: &mut PageParser, lines: &[SourceLine]) -> Option<usize> {
    let get_adornment = |index: usize| {
        lines
            .get(index)
            .filter(|line| line.indent() == 0)
            .and_then(|line| parse_adornment(line.trimmed()))
    };
    let (text, style, consumed_count) = match (get_adornment(0), get_adornment(1), get_adornment(2))
    {
        (Some(overline), None, Some(underline))
            if overline == underline && !lines[1].is_blank() =>
        {
            (lines[1], (overline, true), 3)
        }
        (None, Some(underline), _)
            if lines[0].indent() == 0
                && lines[1].trimmed().len() >= lines[0].trimmed().chars().count().min(4) =>
        {
            (lines[0], (underline, false), 2)
        }
        _ => return None,
    };
    let existing = &mut parser.rst.adornments;
    if !existing.contains(&style) {
        existing.push(style);
    }
    let level = existing.iter().position(|other| *other == style)? as u8 + 1;
    parser.parse_text_block(
        Rst,
        TextRole::Heading {
            level,
            line: lines[0].number,
        },
        text,
    );
    Some(consumed_count)
}

/// Returns the punctuation character that `text` consists of.
fn parse_adornment(text: &str) -> Option<char> {
    text.chars().next().filter(|&marker| {
        marker.is_ascii_punctuation()
            && lines::is_run_of(text, marker)
            && !matches!(text, "::" | ".." | "|" | "-" | "*")
    })
}

fn parse_list_marker(text: &str, previous_number: u32) -> Option<(Option<u32>, &str)> {
    match text.strip_prefix("#. ") {
        Some(rest) => Some((Some(previous_number + 1), rest.trim_start())),
        None => lines::parse_list_marker(text),
    }
}

/// Returns `first` and its indented continuation lines, dedented by at most `columns`.
fn collect_hanging_block<'a>(
    first: SourceLine<'a>,
    columns: usize,
    following_lines: &[SourceLine<'a>],
) -> Vec<SourceLine<'a>> {
    let following_lines = &following_lines[..lines::count_indented(following_lines, 1)];
    let common_indent = following_lines
        .iter()
        .filter(|line| !line.is_blank())
        .map(|line| line.indent())
        .min()
        .unwrap_or(0);
    [first]
        .into_iter()
        .chain(
            following_lines
                .iter()
                .map(|line| line.dedent(common_indent.min(columns))),
        )
        .collect()
}

/// Parses `:name: value`.
pub(super) fn parse_field(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.strip_prefix(':')?.split_once(':')?;
    let is_name = !name.is_empty() && !name.starts_with(' ') && !name.contains('`');
    (is_name && (value.is_empty() || value.starts_with([' ', '\t']))).then(|| (name, value.trim()))
}

/// Parses `_name: url`.
fn parse_target(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('_')?;
    let (name, url) = match text.strip_prefix('`') {
        Some(count_quoted_lines) => count_quoted_lines.split_once("`:")?,
        None => text
            .split_once(": ")
            .or_else(|| text.strip_suffix(':').map(|name| (name, "")))?,
    };
    Some((name, url.trim()))
}

/// Parses a directive, target, footnote or comment, and returns its line count.
fn parse_explicit_markup(parser: &mut PageParser, lines: &[SourceLine]) -> usize {
    let (line, text) = (lines[0], lines[0].trimmed()[2..].trim_start());
    if text.is_empty() && lines.get(1).is_none_or(|next| next.is_blank()) {
        return 1;
    }
    let body = lines::dedent_lines(&lines[1..=lines::count_indented(&lines[1..], 1)]);
    let is_name = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name
                .trim_end()
                .chars()
                .all(|c| c.is_alphanumeric() || "-_:.".contains(c))
    };
    if let Some((name, "")) = parse_target(text).filter(|_| body.is_empty()) {
        parser.builder.push_anchor(name);
    } else if let Some((name, note)) = text
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("] "))
    {
        let first = format!("[{}] {note}", inline::format_footnote_label(name));
        parser.parse_blocks(Rst, &[&[line.with_text(&first)], &body[..]].concat());
    } else if let Some((name, argument)) = text.split_once("::").filter(|(name, _)| is_name(name)) {
        SphinxDirective::new(
            parser,
            Rst,
            name.trim_end(),
            line.with_text(argument.trim()),
            &body,
        )
        .parse(parser);
    }
    1 + body.len()
}

/// Parses a paragraph and the literal block that its `::` introduces, or a definition term. Returns
/// the line count.
fn parse_paragraph(parser: &mut PageParser, lines: &[SourceLine]) -> usize {
    let line_count = lines
        .iter()
        .take_while(|line| !line.is_blank() && line.indent() == 0)
        .count();
    let (text, following_lines) = (
        lines::join_lines(&lines[..line_count]),
        &lines[line_count..],
    );
    let indented = lines::count_indented(following_lines, 1);
    let Some(introduction) = text.trim_end().strip_suffix("::") else {
        let is_term = line_count == 1 && indented > 0 && !following_lines[0].is_blank();
        parser.parse_text_block(
            Rst,
            if is_term {
                TextRole::Label
            } else {
                TextRole::Paragraph
            },
            lines[0].with_text(&text),
        );
        return line_count;
    };
    let colon = if introduction.is_empty() || introduction.ends_with(char::is_whitespace) {
        ""
    } else {
        ":"
    };
    parser.parse_text_block(
        Rst,
        TextRole::Paragraph,
        lines[0].with_text(&format!("{introduction}{colon}")),
    );
    // A quoted literal block is unindented lines that start with the same character, such as a
    // prompt.
    let count_quoted_lines = || {
        let marker = following_lines
            .get(1)?
            .text
            .chars()
            .next()
            .filter(|marker| "$>#%".contains(*marker))?;
        Some(
            1 + following_lines[1..]
                .iter()
                .take_while(|line| line.text.starts_with(marker))
                .count(),
        )
    };
    let code = if indented > 0 {
        indented
    } else {
        count_quoted_lines().unwrap_or(0)
    };
    parser.builder.push_code(
        &parser.rst.language,
        &lines::dedent_lines(&following_lines[..code]),
    );
    line_count + code
}
