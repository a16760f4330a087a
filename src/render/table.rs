//! Tables: columns where they fit, with long cells wrapped, and else one record under another.

use std::borrow::Cow;

use textwrap::core::display_width;

use super::TextStyle;
use super::text::{GAP, TextWriter, wrap_words};

/// A column is not narrowed below this, since a word on every line is not readable.
const MIN_WRAPPED_WIDTH: usize = 14;

type PrintedRow<'a> = Vec<Cow<'a, str>>;

pub(super) fn write_table(writer: &mut TextWriter, header: &[String], rows: &[Vec<String>]) {
    let style = writer.style;
    let cell = |text| match style.to_printable(text) {
        text if text.contains(['\t', '\n']) => text.replace(['\t', '\n'], " ").into(),
        text => text,
    };
    let header: PrintedRow = header.iter().map(|text| cell(text.as_str())).collect();
    let rows: Vec<PrintedRow> = rows
        .iter()
        .map(|row| row.iter().map(|text| cell(text.as_str())).collect())
        .collect();
    match compute_column_widths(&header, &rows, style.width) {
        Some(widths) => {
            write_row(writer, &header, &widths, TextStyle::Label);
            rows.iter()
                .for_each(|row| write_row(writer, row, &widths, TextStyle::Plain));
        }
        None => write_records(writer, &header, &rows),
    }
}

/// The width of each column, or `None` if they cannot stand side by side in `room`.
pub fn compute_column_widths(
    header: &PrintedRow,
    rows: &[PrintedRow],
    available_width: usize,
) -> Option<Vec<usize>> {
    let count = rows.iter().map(Vec::len).fold(header.len(), usize::max);
    let measure_columns = |rows: &mut dyn Iterator<Item = &PrintedRow>,
                           measure: fn(&str) -> usize| {
        let mut widths = vec![0; count];
        for (column, cell) in rows.flat_map(|row| row.iter().enumerate()) {
            widths[column] = measure(cell).max(widths[column]);
        }
        widths
    };
    let available_width = available_width.checked_sub(GAP * count.saturating_sub(1))?;
    let full_widths = measure_columns(&mut rows.iter().chain([header]), display_width);
    if full_widths.iter().sum::<usize>() <= available_width {
        return Some(full_widths);
    }

    let longest_word = |cell: &str| cell.split(' ').map(display_width).max().unwrap_or(0);
    let word_widths = measure_columns(&mut rows.iter().chain([header]), longest_word);
    let body_widths = measure_columns(&mut rows.iter(), display_width);
    let mut widths: Vec<_> = word_widths
        .iter()
        .zip(&body_widths)
        .map(|(&word, &body)| word.max(body.min(MIN_WRAPPED_WIDTH)))
        .collect();
    for _ in 0..available_width.checked_sub(widths.iter().sum())? {
        // Wrapping a header costs one line in all, so the cells come first.
        let narrow_columns = (0..count).filter(|&column| widths[column] < full_widths[column]);
        let narrowest = narrow_columns
            .min_by_key(|&column| (widths[column] >= body_widths[column], widths[column]))?;
        widths[narrowest] += 1;
    }
    Some(widths)
}

fn write_row(writer: &mut TextWriter, row: &PrintedRow, widths: &[usize], text_style: TextStyle) {
    if row.iter().all(|cell| cell.is_empty()) {
        return;
    }
    let cells: Vec<_> = row
        .iter()
        .zip(widths)
        .map(|(cell, width)| wrap_words(cell, (*width).max(1)))
        .collect();
    for number in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
        for (lines, width) in cells.iter().zip(widths) {
            let line = lines.get(number).map_or("", |line| line);
            writer
                .style
                .write_styled(&mut writer.output, text_style, line);
            writer.pad(width.saturating_sub(display_width(line)) + GAP);
        }
        writer.end_line();
    }
}

/// Each row as its first cell, over the other cells beside their headers.
fn write_records(writer: &mut TextWriter, header: &PrintedRow, rows: &[PrintedRow]) {
    let label = |column: usize| header.get(column).map_or("", |label| label);
    let column = GAP
        + header
            .iter()
            .skip(1)
            .map(|label| display_width(label))
            .max()
            .unwrap_or(0)
        + GAP;
    for (number, row) in rows.iter().enumerate() {
        if number > 0 {
            writer.end_line();
        }
        for (column_index, cell) in row.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            match (column_index, label(column_index)) {
                (0, "") => writer.write_paragraph(0, cell, TextStyle::Strong),
                (0, label) => {
                    writer.write_paragraph(0, &format!("{label}: {cell}"), TextStyle::Strong)
                }
                (_, label) => writer.write_labelled(GAP, label, column, cell),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use sask_index_build::page::Block;

    use crate::render::Part;
    use crate::render::{TerminalStyle, format_parts};

    fn render_table(width: usize) -> String {
        let row = |cells: [&str; 4]| cells.map(String::from).to_vec();
        let header = row(["Partition", "Max time", "GPUs", "Note"]);
        let rows = vec![
            row([
                "short",
                "30 min",
                "",
                "For tests, and for building software",
            ]),
            row(["accelerated", "7 d", "4 × A100 or 8 × H100", ""]),
        ];
        format_parts(
            &[Part::Block(Block::Table { header, rows })],
            &TerminalStyle {
                width,
                ..TerminalStyle::PLAIN
            },
        )
    }

    #[test]
    fn cells_wrap_before_columns_give_way() {
        insta::assert_snapshot!([render_table(100), render_table(60), render_table(40)].join("\n"), @r"
        Partition    Max time  GPUs                  Note
        short        30 min                          For tests, and for building software
        accelerated  7 d       4 × A100 or 8 × H100

        Partition    Max     GPUs                 Note
                     time
        short        30 min                       For tests, and for
                                                  building software
        accelerated  7 d     4 × A100 or 8 ×
                             H100

        Partition: short
          Max time  30 min
          Note      For tests, and for building
                    software

        Partition: accelerated
          Max time  7 d
          GPUs      4 × A100 or 8 × H100
        ");
    }
}
