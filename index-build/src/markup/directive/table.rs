//! The `list-table` and `csv-table` directives.

use super::SphinxDirective;
use crate::markup::limits;
use crate::markup::lines::{self, SourceLine};
use crate::markup::parser::PageParser;

impl SphinxDirective<'_> {
    fn has_header_row(&self) -> bool {
        self.get_option("header-rows")
            .is_some_and(|rows| rows != "0")
    }

    pub(super) fn parse_list_table(&self, parser: &mut PageParser) {
        self.parse_label(parser, self.argument.text);
        parser.builder.begin_table();
        for (row_index, row) in split_list_items(self.body).iter().enumerate() {
            parser.builder.begin_row();
            for cell in split_list_items(row) {
                parser
                    .builder
                    .begin_cell(row_index == 0 && self.has_header_row(), 1, 1);
                parser.parse_blocks(self.format, &cell);
            }
        }
        parser.builder.end_table();
    }

    pub(super) fn parse_csv_table(&self, parser: &mut PageParser, text: &str) {
        let delimiter = match self.get_option("delim").unwrap_or(",") {
            "tab" => '\t',
            "space" => ' ',
            other => other.chars().next().unwrap_or(','),
        };
        let header = self.get_option("header").unwrap_or_default();
        let header = parse_csv_records(
            header,
            if header.contains(delimiter) {
                delimiter
            } else {
                ','
            },
        );
        let has_header = !header.is_empty() || self.has_header_row();
        self.parse_label(parser, self.argument.text);
        parser.builder.begin_table();
        for (row_index, row) in header
            .iter()
            .chain(&parse_csv_records(text, delimiter))
            .enumerate()
        {
            parser.builder.begin_row();
            for cell in row {
                parser
                    .builder
                    .begin_cell(row_index == 0 && has_header, 1, 1);
                parser.parse_inline(self.format, self.argument.with_text(cell));
            }
        }
        parser.builder.end_table();
    }
}

/// Splits a list into its items, each without its marker.
fn split_list_items<'a>(lines: &[SourceLine<'a>]) -> Vec<Vec<SourceLine<'a>>> {
    let mut items = Vec::new();
    let mut rest = lines;
    while let [line, following_lines @ ..] = rest {
        rest = following_lines;
        if let Some((_, text)) = lines::parse_list_marker(line.trimmed()) {
            let (body, after) =
                following_lines.split_at(lines::count_indented(following_lines, line.indent() + 1));
            items.push([&[line.with_text(text)], &lines::dedent_lines(body)[..]].concat());
            rest = after;
        }
    }
    items
}

/// Parses CSV. A field that contains `delimiter` or a newline is in double quotes.
fn parse_csv_records(text: &str, delimiter: char) -> Vec<Vec<String>> {
    let (mut records, mut record, mut field) = (Vec::new(), Vec::new(), String::new());
    let mut is_quoted = false;
    let mut chars = text.chars().chain(['\n']).peekable();
    let mut field_count = 0;
    while let Some(c) = chars
        .next()
        .filter(|_| field_count <= limits::MAX_PAGE_ELEMENTS)
    {
        field_count += usize::from(c == delimiter && !is_quoted);
        match c {
            '"' if is_quoted && chars.next_if_eq(&'"').is_some() => field.push('"'),
            '"' if is_quoted || field.is_empty() => is_quoted = !is_quoted,
            _ if is_quoted => field.push(c),
            '\n' if record.is_empty() && field.is_empty() => {}
            '\n' => {
                record.push(std::mem::take(&mut field));
                records.push(std::mem::take(&mut record));
            }
            _ if c == delimiter => record.push(std::mem::take(&mut field)),
            ' ' if field.is_empty() => {}
            _ => field.push(c),
        }
    }
    record.extend((!field.is_empty()).then_some(field));
    records.extend((!record.is_empty()).then_some(record));
    records
}
