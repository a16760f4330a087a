//! Parses Markdown's block structure.

use super::block_start::{BlockStart, parse_block_start};
use super::extent::{
    collect_list_item, collect_through_terminator, count_block_lines, dedent_block,
};
use super::fence::Fence;
use super::prose;
use crate::markup::MarkupFormat::Markdown;
use crate::markup::builder::TextRole;
use crate::markup::directive::SphinxDirective;
use crate::markup::draft::capitalize;
use crate::markup::html::{self, HtmlTag};
use crate::markup::lines::{self, SourceLine};
use crate::markup::parser::PageParser;
use crate::markup::role;

/// The lookahead for the end of a colon or slash fence.
const MAX_BLOCK_LINES: usize = 1000;

pub(crate) fn parse_blocks(parser: &mut PageParser, lines: &[SourceLine]) {
    let mut rest = lines;
    let mut next_number = None;
    while let [line, following_lines @ ..] = rest {
        if let Some(end) = parser.markdown.open_comment_terminator {
            if let Some((_, after)) = line.text.split_once(end) {
                parser.markdown.open_comment_terminator = None;
                parser.parse_blocks(Markdown, &[line.with_text(after.trim())]);
            }
            rest = following_lines;
            continue;
        }
        if line.is_blank() {
            rest = following_lines;
            continue;
        }
        let start = parse_block_start(line.trimmed());
        let expected_number = next_number.take();
        let consumed_count = match start {
            _ if is_indented_code(parser, *line, start.as_ref()) => {
                let line_count = lines::count_indented(rest, 4);
                let block = lines::dedent_lines(&rest[..line_count]);
                // A block that contains markup is accidentally indented prose.
                let is_markup = |line: &SourceLine| {
                    line.text.starts_with("```") || line.text.contains("](http")
                };
                if block.iter().any(is_markup) {
                    parser.parse_blocks(Markdown, &block)
                } else {
                    parser.builder.push_code("", &block)
                }
                line_count
            }
            None => parse_prose(parser, rest),
            Some(BlockStart::Heading(..))
                if line.text.contains('|')
                    && following_lines
                        .first()
                        .is_some_and(|next| prose::is_table_delimiter_row(next.text)) =>
            {
                parse_prose(parser, rest)
            }
            Some(BlockStart::Item(number, text)) => {
                // Authors often number every item 1, and rely on automatic numbering.
                let number =
                    number.map(|number| expected_number.filter(|_| number <= 1).unwrap_or(number));
                next_number = number.map(|number| number + 1);
                let body = collect_list_item(parser, *line, text, following_lines);
                parser.parse_list_item(Markdown, number, &body);
                body.len()
            }
            Some(start) => 1 + parse_container(parser, start, *line, following_lines),
        };
        rest = &rest[consumed_count..];
    }
}

/// Parses the block that `line` opens, and returns how many of `following_lines` it consumes.
fn parse_container(
    parser: &mut PageParser,
    start: BlockStart,
    line: SourceLine,
    following_lines: &[SourceLine],
) -> usize {
    match start {
        BlockStart::Fence(fence) => {
            return parse_fenced_block(parser, fence, line, following_lines);
        }
        BlockStart::Admonition {
            kind,
            title,
            is_collapsible,
        } => {
            let mut line_count = count_block_lines(following_lines, line.indent() + 2, false);
            if line_count == 0 {
                line_count = following_lines
                    .iter()
                    .take_while(|line| {
                        !line.is_blank() && self::parse_block_start(line.trimmed()).is_none()
                    })
                    .count();
            }
            parse_admonition(
                parser,
                kind,
                title.map(|title| line.with_text(title)),
                is_collapsible,
                &dedent_block(&following_lines[..line_count], line.indent() + 4),
            );
            return line_count;
        }
        BlockStart::Definition(text) | BlockStart::Item(_, text) => {
            let body = collect_list_item(parser, line, text, following_lines);
            parser.parse_blocks(Markdown, &body);
            return body.len() - 1;
        }
        BlockStart::Footnote(name, text) => {
            let line_count = count_block_lines(following_lines, line.indent() + 2, true);
            let first = format!("\\[{name}\\] {text}");
            parser.parse_blocks(
                Markdown,
                &[
                    &[line.with_text(&first)],
                    &dedent_block(&following_lines[..line_count], usize::MAX)[..],
                ]
                .concat(),
            );
            return line_count;
        }
        BlockStart::Quote => return parse_block_quote(parser, line, following_lines),
        BlockStart::Heading(level, text) => parser.parse_text_block(
            Markdown,
            TextRole::Heading {
                level,
                line: line.number,
            },
            line.with_text(text),
        ),
        BlockStart::Anchor(name) => parser.builder.push_anchor(name),
        BlockStart::Preformatted => {
            let lines = collect_through_terminator(line, following_lines, "</pre>");
            html::parse_fragment(
                parser,
                &lines::join_lines(&lines::dedent_lines(&lines)),
                line.number,
            );
            return lines.len() - 1;
        }
        BlockStart::Math(end) => {
            let lines = collect_through_terminator(
                line.with_text(&line.trimmed()[2..]),
                &following_lines[..following_lines
                    .iter()
                    .take(50)
                    .take_while(|line| !line.is_blank())
                    .count()],
                end,
            );
            parser.builder.push_text(&role::convert_tex(
                &lines::join_lines(&lines).replace(end, ""),
            ));
            parser.builder.end_text();
            return lines.len() - 1;
        }
        BlockStart::Ignored => {}
    }
    0
}

fn parse_admonition(
    parser: &mut PageParser,
    kind: &str,
    title: Option<SourceLine>,
    is_collapsible: bool,
    body: &[SourceLine],
) {
    match title {
        Some(title)
            if (is_collapsible && parser.is_faq_entry(title.text))
                || (matches!(kind, "question" | "faq") && !title.is_blank()) =>
        {
            return parser.parse_subsection(Markdown, title, body);
        }
        Some(title) => parser.parse_text_block(Markdown, TextRole::Label, title),
        None => parser
            .builder
            .push_label(&capitalize(&kind.to_lowercase().replace('-', " "))),
    }
    parser.parse_blocks(Markdown, body);
}

fn is_indented_code(parser: &PageParser, line: SourceLine, start: Option<&BlockStart>) -> bool {
    let is_markup = matches!(
        start,
        Some(BlockStart::Fence(_) | BlockStart::Admonition { .. } | BlockStart::Preformatted)
    ) || line.trimmed().starts_with("<!--");
    line.indent() >= 4 && !is_markup && !parser.html.is_in_block()
}

/// Parses a paragraph, a table or a setext heading, and returns its line count.
fn parse_prose(parser: &mut PageParser, lines: &[SourceLine]) -> usize {
    let first = lines[0];
    let underline = lines
        .get(1)
        .map(|line| line.trimmed())
        .filter(|text| text.len() >= 2 && !first.trimmed().starts_with('<'));
    if let Some(level) = ['=', '-']
        .iter()
        .position(|&marker| underline.is_some_and(|text| lines::is_run_of(text, marker)))
    {
        parser.parse_text_block(
            Markdown,
            TextRole::Heading {
                level: level as u8 + 1,
                line: first.number,
            },
            first,
        );
        return 2;
    }
    let is_table = lines
        .get(1)
        .is_some_and(|line| prose::is_table_delimiter_row(line.text));
    let is_continuation = |index: &usize| {
        let line = lines[*index];
        let starts_table = !is_table
            && lines
                .get(index + 1)
                .is_some_and(|next| prose::is_table_delimiter_row(next.text));
        let starts_heading =
            HtmlTag::parse(line.trimmed()).is_some_and(|tag| tag.name.starts_with('h'));
        match parse_block_start(line.trimmed()) {
            _ if line.is_blank() || starts_table || starts_heading => false,
            // A sentence may be wrapped just before a number, as in "released in\n2024. It".
            Some(BlockStart::Item(Some(number), _)) => number > 20,
            Some(BlockStart::Heading(..)) => line.indent() >= 4,
            // The `>` that ends a tag with one attribute per line.
            Some(BlockStart::Quote) => {
                lines[index - 1].trimmed().ends_with('"') && lines[index - 1].text.contains("=\"")
            }
            Some(_) => is_table && line.text.contains('|'),
            None => true,
        }
    };
    let line_count = 1 + (1..lines.len()).take_while(is_continuation).count();
    let next = lines[line_count..]
        .iter()
        .take(2)
        .find(|line| !line.is_blank());
    let is_term = line_count == 1
        && matches!(
            next.and_then(|line| parse_block_start(line.trimmed())),
            Some(BlockStart::Definition(_))
        );
    parser.builder.begin_text(if is_term {
        TextRole::Label
    } else {
        TextRole::Paragraph
    });
    prose::parse_commonmark(parser, &lines[..line_count], is_table);
    parser.builder.end_text();
    line_count
}

fn parse_fenced_block(
    parser: &mut PageParser,
    fence: Fence,
    line: SourceLine,
    following_lines: &[SourceLine],
) -> usize {
    if !fence.is_code() && fence.info.is_empty() {
        return 0;
    }
    let is_closing_fence = |candidate: &SourceLine| {
        fence.is_closed_by(candidate.text) && candidate.indent() < line.indent() + 4
    };
    let end = following_lines
        .iter()
        .take(if fence.is_code() {
            usize::MAX
        } else {
            MAX_BLOCK_LINES
        })
        .position(is_closing_fence);
    if end.is_none() && !fence.is_code() {
        // For example the `::: module` of mkdocstrings, which has no closing fence.
        return 0;
    }
    let inner = &following_lines[..end.unwrap_or(following_lines.len())];
    let min_indent = inner
        .iter()
        .filter(|line| !line.is_blank())
        .map(|line| line.indent())
        .min()
        .unwrap_or(0);
    let inner: Vec<SourceLine> = inner
        .iter()
        .map(|inner| inner.dedent(line.indent().min(min_indent)))
        .collect();
    if let Some((name, argument)) = fence.parse_directive() {
        SphinxDirective::new(parser, Markdown, name, line.with_text(argument), &inner)
            .parse(parser);
    } else if fence.is_code() {
        parser.parse_text_block(
            Markdown,
            TextRole::Label,
            line.with_text(&fence.parse_title().unwrap_or_default().replace('_', "\\_")),
        );
        parser.builder.push_code(fence.parse_language(), &inner);
    } else {
        let (kind, title) = fence
            .info
            .split_once('|')
            .map_or((fence.info, None), |(kind, title)| (kind, Some(title)));
        let is_plain = fence.marker == ':'
            || kind.contains("caption")
            || matches!(kind.trim(), "html" | "define");
        let title = if is_plain {
            Some("")
        } else {
            title.map(str::trim)
        };
        let options = inner
            .iter()
            .take_while(|line| line.indent() >= 4 && line.text.contains(':'))
            .count();
        parse_admonition(
            parser,
            kind.trim(),
            title.map(|title| line.with_text(title)),
            kind.trim() == "details",
            &inner[options..],
        );
    }
    end.map_or(following_lines.len(), |end| end + 1)
}

fn parse_block_quote(
    parser: &mut PageParser,
    line: SourceLine,
    following_lines: &[SourceLine],
) -> usize {
    let mut body: Vec<SourceLine> = [line]
        .iter()
        .chain(following_lines)
        .map_while(|line| {
            Some(
                line.with_text(line.text.trim_ascii_start().strip_prefix('>')?)
                    .dedent(1),
            )
        })
        .collect();
    let line_count = body.len() - 1;
    // GitHub's alerts: `> [!NOTE]`.
    if let Some((kind, title)) = body[0]
        .trimmed()
        .strip_prefix("[!")
        .and_then(|rest| rest.split_once(']'))
    {
        parser.builder.push_label(&capitalize(&kind.to_lowercase()));
        body[0].text = title.trim();
    }
    parser.parse_blocks(Markdown, &body);
    line_count
}
