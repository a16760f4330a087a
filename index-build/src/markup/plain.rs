//! Parses plain text, inferring its structure from the layout.

use super::builder::TextRole;
use super::lines::{self, SourceLine};
use super::parser::PageParser;

const MAX_HEADING_WORDS: usize = 8;

pub(super) fn parse_document(parser: &mut PageParser, lines: &[SourceLine]) {
    let lines = lines::dedent_lines(lines);
    let mut rest = &lines[..];
    let mut level = 1;
    while let Some(start) = rest
        .iter()
        .position(|line| !line.is_blank() && !is_horizontal_rule(line))
    {
        rest = &rest[start..];
        let line = rest[0];
        let block = &rest[..rest
            .iter()
            .take(3)
            .take_while(|line| !line.is_blank())
            .count()];
        let is_underlined = rest.get(1).is_some_and(is_horizontal_rule);
        let consumed_count =
            if is_underlined || (block.len() == 1 && rest.len() > 2 && is_heading(line)) {
                parser.builder.begin_text(TextRole::Heading {
                    level,
                    line: line.number,
                });
                parser.builder.push_text(line.text);
                1
            } else if let Some((number, text)) = lines::parse_list_marker(line.trimmed()) {
                let is_continuation = |next: &&SourceLine| {
                    !next.is_blank()
                        && next.indent() > line.indent()
                        && lines::parse_list_marker(next.trimmed()).is_none()
                };
                let continuation_lines =
                    &rest[1..=rest[1..].iter().take_while(is_continuation).count()];
                parser.builder.begin_item(number);
                parser
                    .builder
                    .push_text(&format!("{text} {}", lines::join_lines(continuation_lines)));
                parser.builder.end_item();
                1 + continuation_lines.len()
            } else if block.len() > 1 && block[..2].iter().all(is_table_row) {
                parse_table(parser, rest)
            } else if line.indent() > 0 {
                let line_count = lines::count_indented(rest, 1);
                parser
                    .builder
                    .push_code("", &lines::dedent_lines(&rest[..line_count]));
                line_count
            } else if is_command(&line) {
                let line_count = lines::count_nonblank(rest);
                parser.builder.push_code("", &rest[..line_count]);
                line_count
            } else {
                let is_prose = |line: &&SourceLine| {
                    !line.is_blank()
                        && line.indent() == 0
                        && !is_command(line)
                        && !is_table_row(line)
                        && !is_horizontal_rule(line)
                        && lines::parse_list_marker(line.text).is_none()
                };
                let line_count = 1 + rest[1..].iter().take_while(is_prose).count();
                parser
                    .builder
                    .push_text(&lines::join_lines(&rest[..line_count]));
                line_count
            };
        parser.builder.end_text();
        rest = &rest[consumed_count..];
        level = 2;
    }
}

/// Parses tab-separated rows, as copied from a browser, and returns their count.
fn parse_table(parser: &mut PageParser, lines: &[SourceLine]) -> usize {
    let rows = &lines[..lines.iter().take_while(|line| is_table_row(line)).count()];
    parser.builder.begin_table();
    for (row_index, row) in rows.iter().enumerate() {
        parser.builder.begin_row();
        for cell in row.text.trim_end().split('\t') {
            parser.builder.begin_cell(row_index == 0, 1, 1);
            parser.builder.push_text(cell);
        }
    }
    parser.builder.end_table();
    rows.len()
}

fn is_table_row(line: &SourceLine) -> bool {
    line.trimmed().contains('\t') && !is_command(line)
}

fn is_horizontal_rule(line: &SourceLine) -> bool {
    line.trimmed().len() >= 3
        && "=-~*_"
            .chars()
            .any(|marker| lines::is_run_of(line.trimmed(), marker))
}

fn is_command(line: &SourceLine) -> bool {
    ["#!", "#SBATCH", "$ "]
        .iter()
        .any(|start| line.trimmed().starts_with(start))
}

/// Whether `line` is short, starts with a capital or digit, and has no final punctuation.
fn is_heading(line: SourceLine) -> bool {
    let has_heading_start = line
        .text
        .starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit());
    let has_heading_end = !line.trimmed().ends_with(['.', ':', ',', ';', '!']);
    has_heading_start
        && has_heading_end
        && !line.text.contains('=')
        && line.text.split_whitespace().count() <= MAX_HEADING_WORDS
}
