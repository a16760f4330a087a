//! Parses grid tables and simple tables.

use unicode_width::UnicodeWidthChar;

use crate::markup::MarkupFormat::Rst;
use crate::markup::lines::{self, SourceLine};
use crate::markup::parser::PageParser;

/// A border with more columns is not parsed as a table.
const MAX_COLUMNS: usize = 64;

/// If `lines` start with a table, parses it and returns its line count.
pub(super) fn parse_table(parser: &mut PageParser, lines: &[SourceLine]) -> Option<usize> {
    let top_border = lines[0].trimmed();
    if is_grid_border(top_border) {
        let boundaries: Vec<usize> = top_border
            .match_indices('+')
            .map(|(index, _)| index)
            .collect();
        (boundaries.len() <= MAX_COLUMNS).then(|| parse_grid_table(parser, lines, boundaries))
    } else if is_simple_border(top_border, '=') && top_border.contains(' ') {
        let column_starts: Vec<usize> = [0]
            .into_iter()
            .chain(top_border.match_indices(" =").map(|(index, _)| index + 1))
            .collect();
        (column_starts.len() <= MAX_COLUMNS)
            .then(|| parse_simple_table(parser, lines, &column_starts))
    } else {
        None
    }
}

fn is_grid_border(text: &str) -> bool {
    text.len() > 2
        && text.starts_with('+')
        && text.ends_with('+')
        && text.bytes().all(|byte| b"+-=".contains(&byte))
}

fn is_simple_border(text: &str, marker: char) -> bool {
    text.len() > 1 && text.starts_with(marker) && text.chars().all(|c| c == marker || c == ' ')
}

fn parse_grid_table(
    parser: &mut PageParser,
    lines: &[SourceLine],
    mut boundaries: Vec<usize>,
) -> usize {
    let lines = &lines[..lines
        .iter()
        .take_while(|line| line.text.starts_with(['+', '|']))
        .count()];
    // A cell that spans columns omits a column boundary, which another border has.
    for border in lines.iter().filter(|line| is_grid_border(line.trimmed())) {
        boundaries.extend(border.text.match_indices('+').map(|(index, _)| index));
        boundaries.sort_unstable();
        boundaries.dedup();
        boundaries.truncate(MAX_COLUMNS);
    }
    let has_header = lines.iter().any(|line| line.text.starts_with("+="));
    let is_border = |line: &SourceLine| {
        line.text.starts_with('+')
            || line.text.contains("+---") && line.trimmed().ends_with(['+', '|'])
    };
    parser.builder.begin_table();
    for (index, row) in lines
        .split(is_border)
        .filter(|row| !row.is_empty())
        .enumerate()
    {
        let offsets: Vec<Vec<usize>> = row
            .iter()
            .map(|line| find_column_offsets(line.text, &boundaries))
            .collect();
        let is_boundary_present =
            |boundary: &usize| row[0].text[offsets[0][*boundary]..].starts_with('|');
        let present_boundaries: Vec<usize> = (0..boundaries.len() - 1)
            .filter(is_boundary_present)
            .chain([boundaries.len() - 1])
            .collect();
        parser.builder.begin_row();
        for pair in present_boundaries.windows(2) {
            let cell = row.iter().zip(&offsets).map(|(line, offsets)| {
                let text = &line.text[offsets[pair[0]]..offsets[pair[1]]];
                line.with_text(text.strip_prefix('|').unwrap_or(text).trim_end())
            });
            parser
                .builder
                .begin_cell(index == 0 && has_header, pair[1] - pair[0], 1);
            parser.parse_blocks(Rst, &lines::dedent_lines(&cell.collect::<Vec<_>>()));
        }
    }
    parser.builder.end_table();
    lines.len()
}

fn parse_simple_table(
    parser: &mut PageParser,
    lines: &[SourceLine],
    column_starts: &[usize],
) -> usize {
    let is_border = |line: &SourceLine| is_simple_border(line.text.trim_end(), '=');
    let is_bottom_border = |index: &usize| {
        is_border(&lines[*index]) && lines.get(index + 1).is_none_or(|next| next.is_blank())
    };
    let end = (1..lines.len())
        .find(is_bottom_border)
        .unwrap_or(lines.len());
    let inner = &lines[1..end];
    let has_header = inner.iter().any(is_border);
    let text: Vec<SourceLine> = inner
        .iter()
        .filter(|line| !is_border(line))
        .copied()
        .collect();
    let is_underline = |line: &SourceLine| is_simple_border(line.text.trim_end(), '-');
    parser.builder.begin_table();
    // A line with an empty first column continues the previous row.
    let rows = text.chunk_by(|_, line| {
        line.is_blank() || line.indent() >= column_starts[1] || is_underline(line)
    });
    for (index, row) in rows.enumerate() {
        let offsets: Vec<Vec<usize>> = row
            .iter()
            .map(|line| find_column_offsets(line.text, column_starts))
            .collect();
        // Text or an underline that crosses the gap before a column merges it with the previous
        // column.
        let is_merged = |column: usize| {
            row.iter().zip(&offsets).any(|(line, offsets)| {
                let (before, after) = line.text.split_at(offsets[column]);
                before.ends_with(|c| c != ' ') && after.starts_with(|c| c != ' ')
            })
        };
        let columns: Vec<usize> = (0..column_starts.len())
            .filter(|&column| !is_merged(column))
            .chain([column_starts.len()])
            .collect();
        parser.builder.begin_row();
        for pair in columns.windows(2) {
            let cell = row
                .iter()
                .zip(&offsets)
                .filter(|(line, _)| !is_underline(line))
                .map(|(line, offsets)| {
                    line.with_text(
                        &line.text[offsets[pair[0]]
                            ..offsets.get(pair[1]).copied().unwrap_or(line.text.len())],
                    )
                });
            parser
                .builder
                .begin_cell(index == 0 && has_header, pair[1] - pair[0], 1);
            parser.parse_blocks(Rst, &lines::dedent_lines(&cell.collect::<Vec<_>>()));
        }
    }
    parser.builder.end_table();
    lines.len().min(end + 1)
}

/// Returns the byte offset in `text` of each display column in `columns`, which must be sorted.
fn find_column_offsets(text: &str, columns: &[usize]) -> Vec<usize> {
    let mut chars = text.chars();
    let mut column = 0;
    let find_offset = |&target_column: &usize| {
        while column < target_column {
            column = chars
                .next()
                .map_or(usize::MAX, |c| column + c.width().unwrap_or(1));
        }
        text.len() - chars.as_str().len()
    };
    columns.iter().map(find_offset).collect()
}
