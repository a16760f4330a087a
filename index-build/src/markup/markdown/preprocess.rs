//! Expands snippets and macros before parsing, as MkDocs does, and collects page-wide definitions.

use std::borrow::Cow;

use super::conditional::ConditionalFilter;
use super::extension::COMMENT_DELIMITERS;
use super::fence::Fence;
use crate::markup::include::{self, IncludeBase};
use crate::markup::limits;
use crate::markup::lines::{self, SourceLine};
use crate::markup::parser::PageParser;

type ExpandedLines<'a> = Vec<(Cow<'a, str>, u32)>;

/// Returns each line with its number, after expansion.
pub(super) fn preprocess_lines<'a>(
    parser: &mut PageParser,
    lines: &[SourceLine<'a>],
) -> ExpandedLines<'a> {
    let mut source = ExpandedLines::with_capacity(lines.len());
    expand_lines(parser, lines, &mut source);
    collect_definitions(parser, &mut source);
    source
}

fn expand_lines<'a>(
    parser: &mut PageParser,
    lines: &[SourceLine<'a>],
    source: &mut ExpandedLines<'a>,
) {
    let mut in_list = false;
    let mut is_raw = false;
    let mut conditionals = ConditionalFilter::default();
    for &line in lines {
        if let Some(published) = conditionals.filter_line(parser, line) {
            if !published.trim().is_empty() {
                let mut inner = ExpandedLines::new();
                expand_lines(parser, &[line.with_text(&published)], &mut inner);
                source.extend(
                    (inner.into_iter()).map(|(text, number)| (text.into_owned().into(), number)),
                );
            }
            continue;
        }
        let text = line.trimmed();
        match strip_snippet_marker(text) {
            _ if parser.has_stopped() => return,
            Some("") => in_list = !in_list,
            Some(name) if name.starts_with(['"', '\'']) => {
                expand_snippet(parser, line, name.trim_matches(['"', '\'']), source)
            }
            _ if in_list => expand_snippet(parser, line, text, source),
            _ if parse_section_marker(text).is_some() => {}
            _ if text
                .strip_prefix(';')
                .and_then(strip_snippet_marker)
                .is_some() =>
            {
                source.push((line.text.replacen(';', "", 1).into(), line.number));
            }
            _ if !text.contains('{') => source.push((line.text.into(), line.number)),
            _ => match parse_jinja_statement(text)
                .map(|statement| statement.split_once(' ').unwrap_or((statement, "")))
            {
                Some(("include" | "include-markdown", name)) if !is_raw => {
                    expand_snippet(
                        parser,
                        line,
                        name.split(['"', '\'']).nth(1).unwrap_or(name),
                        source,
                    );
                }
                Some((word @ ("raw" | "endraw"), _)) => is_raw = word == "raw",
                _ if is_raw || super::get_macros(parser).is_none() => {
                    source.push((line.text.into(), line.number))
                }
                _ => source.push((substitute_variables(parser, line.text).into(), line.number)),
            },
        }
    }
}

/// Includes `name`, which may end in `:section` or `:first:last`, with the indentation of `line`.
fn expand_snippet(
    parser: &mut PageParser,
    line: SourceLine,
    name: &str,
    source: &mut ExpandedLines,
) {
    if name.is_empty() || name.starts_with(';') {
        return;
    }
    let (file, selector) = name
        .split_once(':')
        .filter(|_| !name.contains("://"))
        .unwrap_or((name, ""));
    let indent = &line.text[..line.text.len() - line.text.trim_ascii_start().len()];
    parser.include_file(line.with_text(file), IncludeBase::Site, |parser, text| {
        let mut lines = lines::number_included_lines(text, line.number);
        if selector.starts_with(char::is_alphabetic) {
            let is_marker = |line: &SourceLine, end: &str| {
                parse_section_marker(line.text) == Some((end, selector))
            };
            lines = lines
                .into_iter()
                .skip_while(|line| !is_marker(line, "start"))
                .take_while(|line| !is_marker(line, "end"))
                .collect();
        } else {
            lines = include::select_line_ranges(&lines, selector, ':');
        }
        let is_page = file.ends_with(".md");
        let mut inner = ExpandedLines::new();
        expand_lines(
            parser,
            super::split_front_matter(&lines)
                .filter(|_| is_page)
                .map_or(&lines, |(_, rest)| rest),
            &mut inner,
        );
        if parser.reserve_expansion(indent.len() * inner.len()) {
            let indent_line = |text: &str| {
                if text.is_empty() {
                    String::new()
                } else {
                    format!("{indent}{text}")
                }
            };
            source.extend(
                inner
                    .into_iter()
                    .map(|(text, number)| (indent_line(&text).into(), number)),
            );
        }
    });
}

/// Returns the text after `--8<--`.
fn strip_snippet_marker(text: &str) -> Option<&str> {
    let rest = text
        .strip_prefix('-')?
        .trim_start_matches('-')
        .strip_prefix("8<-")?;
    Some(rest.trim_start_matches('-').trim())
}

/// Returns `("start", "name")` for a line that contains `--8<-- [start:name]`.
fn parse_section_marker(text: &str) -> Option<(&str, &str)> {
    let marker = strip_snippet_marker(&text[text.find("-8<-")?..])?.strip_prefix('[')?;
    marker.split_once(']')?.0.split_once(':')
}

fn parse_jinja_statement(text: &str) -> Option<&str> {
    Some(
        text.strip_prefix("{%")?
            .strip_suffix("%}")?
            .trim_matches([' ', '-']),
    )
}

/// Substitutes the defined variables. Jinja also applies inside code.
fn substitute_variables(parser: &mut PageParser, text: &str) -> String {
    let text = text.replace("{% raw %}", "").replace("{% endraw %}", "");
    let mut parts = text.split("{{");
    let mut output = parts.next().unwrap_or_default().to_owned();
    for selector in parts {
        let substitution = selector.split_once("}}").and_then(|(name, rest)| {
            Some((super::get_variable(parser, name)?.replace('\n', " "), rest))
        });
        match substitution {
            Some((value, _)) if !parser.reserve_expansion(value.len()) => break,
            Some((value, rest)) => output.extend([&value, rest]),
            None => output.extend(["{{", selector]),
        }
    }
    output
}

/// Records link definitions, end tags and comment terminators, and clears the definitions' lines.
fn collect_definitions(parser: &mut PageParser, source: &mut ExpandedLines) {
    let state = &mut parser.markdown;
    let mut definitions = Vec::new();
    let mut fence: Option<Fence> = None;
    for (index, (text, number)) in source.iter().enumerate() {
        let line = SourceLine {
            text,
            number: *number,
        };
        if text.contains(['>', '}']) {
            state.last_terminator_lines.extend(
                COMMENT_DELIMITERS
                    .iter()
                    .filter(|(_, end)| text.contains(end))
                    .map(|(_, end)| (*end, *number)),
            );
        }
        if let Some(open) = fence {
            fence = (!open.is_closed_by(text.trim_start_matches([' ', '\t', '>']))).then_some(open);
            continue;
        }
        fence = Fence::parse_code_fence(line);
        let end_tags = text
            .split("</")
            .skip(1)
            .filter_map(|rest| rest.split_once('>'));
        state
            .closed_elements
            .extend(end_tags.map(|(name, _)| name.trim().to_ascii_lowercase()));
        if let Some((label, url)) = parse_link_definition(line.trimmed()) {
            let url = if url.is_empty() {
                source.get(index + 1).map_or("", |(next, _)| next.trim())
            } else {
                url
            };
            // Drops a data URL.
            let url = if url.len() > limits::MAX_LINK_BYTES {
                ""
            } else {
                url
            };
            state
                .references
                .entry(label.to_lowercase())
                .or_insert_with(|| url.trim_matches(['<', '>']).to_owned());
            definitions.push(index);
            definitions.extend(
                (line.trimmed().ends_with(':') && url.contains('/') && !url.contains(' '))
                    .then_some(index + 1),
            );
        }
    }
    for index in definitions {
        source[index].0 = "".into();
    }
}

/// Parses `[label]: url "title"`, or the abbreviation `*[HPC]: meaning`, which has no URL.
fn parse_link_definition(text: &str) -> Option<(&str, &str)> {
    if text.starts_with("*[") {
        return text.split_once("]:").map(|(label, _)| (label, "#"));
    }
    let (label, rest) = text.strip_prefix('[')?.split_once("]:")?;
    let (url, title) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
    let is_title = title.is_empty() || title.trim_start().starts_with(['"', '\'', '(']);
    (is_title && !label.starts_with('^') && !label.contains(']')).then_some((label, url))
}
