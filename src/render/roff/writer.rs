//! Writes a man page as roff, for both groff and mandoc. All text is escaped, and no line of it
//! starts with a control character, so it is never interpreted as a request.

use std::borrow::Cow;

use sask_index_build::page::Block;

use super::{ManElement, ManPage};
use crate::render::{self, TerminalStyle};
use crate::util::prose::collapse_whitespace;

/// The date in the footer of every page.
const RELEASE_DATE: &str = "2027-01-02";
/// mandoc warns about longer source lines.
const MAX_SOURCE_WIDTH: usize = 78;
/// The width of `man`'s left and right margins, plus one column.
const MARGIN_COLUMNS: usize = 10;
/// Deeper indentation would leave no width for the text.
const MAX_LIST_DEPTH: u8 = 4;

pub(crate) const SIGNATURE_PREFIX: &str = ".\\\" Written by sask for:";

/// The second line of every page, by which an export recognises its own files.
pub(crate) fn format_signature(volume: &str) -> String {
    let volume: String = volume
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || " -".contains(*c))
        .collect();
    format!("{SIGNATURE_PREFIX} {}.\n", volume.trim())
}

impl ManPage {
    /// Tables are laid out for the width in `style`.
    pub fn to_roff(&self, style: &TerminalStyle) -> String {
        // The first line makes `man` run tbl. The settings disable hyphenation and justification,
        // which would corrupt commands.
        let source = format!(
            "'\\\" t\n{}.nr HY 0\n.ds AD l\n",
            format_signature(&self.volume)
        );
        let mut writer = RoffWriter {
            source,
            style,
            is_after_heading: true,
            is_past_name_section: false,
        };
        let version = concat!("sask ", env!("CARGO_PKG_VERSION"));
        let (name, volume) = (
            self.name.to_ascii_uppercase(),
            writer.escape_text(&self.volume),
        );
        writer.write_line(&format!(
            ".TH {name} {} {RELEASE_DATE} \"{version}\" \"{volume}\"",
            self.section
        ));
        writer.write_line(".nh\n.ad l\n.SH NAME");
        // mandb does not decode the escapes for quotes and accents that the rest of a page needs.
        let summary = style.to_printable(&self.summary).replace('\\', "\\e");
        writer.fill_lines(format!("{} \\- {summary}", self.name).split_whitespace());
        self.elements
            .iter()
            .for_each(|element| writer.write_element(element));
        writer.source
    }
}

struct RoffWriter<'a> {
    source: String,
    style: &'a TerminalStyle,
    /// Nothing has followed the last heading, so a paragraph needs no request.
    is_after_heading: bool,
    /// A heading has ended the NAME section.
    is_past_name_section: bool,
}

impl RoffWriter<'_> {
    fn write_element(&mut self, element: &ManElement) {
        match element {
            ManElement::Subheading(text) if self.is_past_name_section => {
                self.write_heading(".SS", text)
            }
            ManElement::Heading(text) | ManElement::Subheading(text) => {
                self.write_heading(".SH", text)
            }
            ManElement::TaggedParagraph(term, text) => self.write_tagged_paragraph(term, text),
            ManElement::Block(Block::Paragraph(text)) => {
                self.start_paragraph();
                self.write_text(text);
            }
            ManElement::Block(Block::Label(text)) => {
                self.start_paragraph();
                self.write_bold(text);
            }
            ManElement::Block(Block::Item {
                depth,
                number,
                text,
            }) => self.write_list_item(*depth, *number, text),
            ManElement::Block(Block::Code { text, .. }) => self.write_code(text),
            ManElement::Block(Block::Table { header, rows }) => self.write_table(header, rows),
        }
    }

    fn write_heading(&mut self, request: &str, text: &str) {
        let text = self.escape_text(&collapse_whitespace(text));
        // mandb would parse a second section called NAME as the page's own.
        self.write_line(&format!(
            "{request} \"{}\"",
            if text.is_empty() || text.eq_ignore_ascii_case("name") {
                format!("\\&{text}")
            } else {
                text
            }
        ));
        (self.is_after_heading, self.is_past_name_section) = (true, true);
    }

    fn start_paragraph(&mut self) {
        if !self.is_after_heading {
            self.write_line(".PP");
        }
    }

    fn write_tagged_paragraph(&mut self, term: &str, text: &str) {
        self.write_line(&format!(".TP\n.B \"\\&{}\"", self.escape_text(term)));
        self.write_text(text);
    }

    fn write_list_item(&mut self, depth: u8, number: Option<u32>, text: &str) {
        let (marker, width) =
            number.map_or(("\\(bu".into(), 2), |number| (format!("{number}."), 4));
        if depth > 0 {
            self.write_line(&format!(".RS {}", 3 * depth.min(MAX_LIST_DEPTH)));
        }
        self.write_line(&format!(".IP {marker} {width}"));
        self.write_text(text);
        if depth > 0 {
            self.write_line(".RE");
        }
    }

    fn write_code(&mut self, text: &str) {
        self.start_paragraph();
        self.write_line(".RS 4\n.nf");
        for line in text.split('\n') {
            let line = line
                .trim_end()
                .split('\t')
                .map(|part| self.escape_text(part))
                .collect::<Vec<_>>()
                .join("\t");
            self.write_line(&format!("\\&{line}"));
        }
        self.write_line(".fi\n.RE");
    }

    /// Writes columns if they fit the width, and otherwise one record per row.
    fn write_table<'t>(&mut self, header: &'t [String], rows: &'t [Vec<String>]) {
        let sanitize_row = |cells: &'t [String]| {
            cells
                .iter()
                .map(|cell| self.style.to_printable(cell))
                .collect::<Vec<Cow<str>>>()
        };
        let body: Vec<_> = rows.iter().map(|cells| sanitize_row(cells)).collect();
        let widths = render::column_widths(
            &sanitize_row(header),
            &body,
            self.style.width.saturating_sub(MARGIN_COLUMNS),
        );
        let Some(widths) = widths.filter(|widths| !widths.is_empty() && !rows.is_empty()) else {
            return rows.iter().for_each(|row| self.write_record(header, row));
        };
        self.start_paragraph();
        // Without `nokeep`, groff limits a table to one page length.
        self.write_line(".TS\nnokeep;");
        if header.is_empty() {
            self.write_line(&format!("{}.", format_table_layout(&widths, "")));
        } else {
            self.write_line(&format!(
                "{}\n{}.",
                format_table_layout(&widths, "b"),
                format_table_layout(&widths, "")
            ));
            self.write_row(header, &widths);
            self.write_line("_");
        }
        rows.iter().for_each(|row| self.write_row(row, &widths));
        self.write_line(".TE");
    }

    fn write_row(&mut self, cells: &[String], widths: &[usize]) {
        for (column, (cell, width)) in cells.iter().zip(widths).enumerate() {
            self.source.push_str(if column == 0 { "" } else { "\t" });
            if textwrap::core::display_width(&self.style.to_printable(cell)) <= *width {
                self.source
                    .push_str(&format!("\\&{}", self.escape_text(cell.trim())));
            } else {
                self.write_line("T{");
                self.write_text(cell);
                self.source.push_str("T}");
            }
        }
        self.write_line(if cells.is_empty() { "\\&" } else { "" });
    }

    fn write_record(&mut self, header: &[String], row: &[String]) {
        let mut cells = row
            .iter()
            .enumerate()
            .filter(|(_, cell)| !cell.is_empty())
            .map(|item| label_cell(header, item));
        self.write_tagged_paragraph(
            &cells.next().unwrap_or_default(),
            &cells.next().unwrap_or_default(),
        );
        for cell in cells {
            self.write_line(".br");
            self.write_text(&cell);
        }
    }

    fn write_bold(&mut self, text: &str) {
        self.write_line(&format!(".B \"\\&{}\"", self.escape_text(text)));
    }

    fn write_text(&mut self, text: &str) {
        let words: Vec<String> = text
            .split_whitespace()
            .map(|word| self.escape_text(word))
            .collect();
        self.fill_lines(words.iter().map(String::as_str));
    }

    /// Wraps already escaped `words` into one or more source lines.
    fn fill_lines<'w>(&mut self, words: impl Iterator<Item = &'w str>) {
        let mut line = String::new();
        for word in words.filter(|word| !word.is_empty()) {
            if !line.is_empty()
                && measure_source_width(&line) + measure_source_width(word) + 3 > MAX_SOURCE_WIDTH
            {
                // roff would put two spaces after a full stop that ends a source line.
                let guard = if line.ends_with(['.', '?', '!', ')', ']']) {
                    "\\&"
                } else {
                    ""
                };
                self.write_line(&(std::mem::take(&mut line) + guard));
            }
            // `.` and `'` start a request, and `T}` ends a table's cell.
            let needs_guard = word.starts_with(['.', '\'']) || word.starts_with("T}");
            line.extend([
                if !line.is_empty() {
                    " "
                } else if needs_guard {
                    "\\&"
                } else {
                    ""
                },
                word,
            ]);
        }
        self.write_line(if line.is_empty() { "\\&" } else { &line });
    }

    fn write_line(&mut self, line: &str) {
        self.source.extend([line, "\n"]);
        self.is_after_heading = false;
    }

    /// Escapes `text` to one line of ASCII that prints verbatim. roff would otherwise turn quotes
    /// and hyphens into typographic characters, which break a command that is pasted into a shell.
    fn escape_text(&self, text: &str) -> String {
        let mut source = String::with_capacity(text.len());
        for c in self.style.to_printable(text).chars() {
            match c {
                '\\' => source.push_str("\\e"),
                '-' => source.push_str("\\-"),
                '\'' => source.push_str("\\(aq"),
                '"' => source.push_str("\\(dq"),
                '`' => source.push_str("\\(ga"),
                '^' => source.push_str("\\(ha"),
                '~' => source.push_str("\\(ti"),
                _ if c.is_whitespace() => source.push(' '),
                _ if c.is_ascii() => source.push(c),
                _ => source.push_str(&format!("\\[u{:04X}]", u32::from(c))),
            }
        }
        source
    }
}

fn format_table_layout(widths: &[usize], font: &str) -> String {
    widths
        .iter()
        .map(|width| format!("l{font}w({}n)", width.max(&1)))
        .collect::<Vec<_>>()
        .join("2 ")
}

fn label_cell(header: &[String], (column, cell): (usize, &String)) -> String {
    match header.get(column).filter(|label| !label.is_empty()) {
        Some(label) => format!("{label}: {cell}"),
        None => cell.clone(),
    }
}

/// mandoc measures a non-ASCII character by the length of its escape.
fn measure_source_width(text: &str) -> usize {
    text.chars()
        .map(|c| if c.is_ascii() { 1 } else { "\\[u10FFFF]".len() })
        .sum()
}
