//! The layout of an answer's parts: spacing, wrapping and alignment.

use std::borrow::Cow;
use std::ops::Range;

use sask_index_build::page::Block;
use textwrap::core::display_width;

use super::Part;
use super::{TerminalStyle, TextStyle, sanitize, table};

const INDENT: usize = 2;
const CODE_INDENT: usize = 4;
/// Between a label and its text, and between columns.
pub(super) const GAP: usize = 2;
/// Text is not squeezed into fewer columns than this by what stands to its left.
const MIN_TEXT_WIDTH: usize = 16;

/// Every line ends in a line feed.
pub fn format_parts(parts: &[Part], style: &TerminalStyle) -> String {
    let mut writer = TextWriter {
        output: String::with_capacity(1024),
        style,
    };
    let mut previous = None;
    for run in parts.chunk_by(|one, next| is_field(one) && is_field(next)) {
        if previous.is_some_and(|previous| !follows_closely(previous, &run[0])) {
            writer.output.push('\n');
        }
        let label_widths = run.iter().map(|part| match part {
            Part::Field { label, .. } => display_width(&style.to_printable(label)),
            _ => 0,
        });
        let column = INDENT
            + label_widths
                .max()
                .filter(|&max_width| max_width > 0)
                .map_or(0, |max_width| max_width + GAP);
        // A command that the terminal wraps is harder to read than one that is not aligned.
        let is_too_wide = |part: &Part| matches!(part, Part::FieldCommand(line) if column + display_width(line) > style.width);
        let command_column = if run.iter().any(is_too_wide) {
            column.min(CODE_INDENT)
        } else {
            column
        };
        for part in run {
            writer.write_part(
                part,
                if matches!(part, Part::FieldCommand(_)) {
                    command_column
                } else {
                    column
                },
            );
        }
        previous = run.last();
    }
    writer.output
}

fn is_field(part: &Part) -> bool {
    matches!(part, Part::Field { .. } | Part::FieldCommand(_))
}

/// Whether no blank line comes between the two.
fn follows_closely(previous: &Part, part: &Part) -> bool {
    matches!(
        (previous, part),
        (
            Part::Block(Block::Label(_)),
            Part::Block(Block::Paragraph(_) | Block::Item { .. } | Block::Code { .. })
        ) | (
            Part::Block(Block::Item { .. }),
            Part::Block(Block::Item { .. })
        ) | (Part::Command(_), Part::Command(_))
    )
}

/// Breaks only at spaces, so that options, paths and addresses can be copied.
pub(super) fn wrap_words(text: &str, width: usize) -> Vec<Cow<'_, str>> {
    let whole_words = textwrap::WordSplitter::NoHyphenation;
    textwrap::wrap(
        text,
        textwrap::Options::new(width)
            .break_words(false)
            .word_splitter(whole_words),
    )
}

/// Accumulates the laid-out text.
pub(super) struct TextWriter<'a> {
    pub output: String,
    pub style: &'a TerminalStyle,
}

impl TextWriter<'_> {
    /// `column` is where a field's text or command starts.
    fn write_part(&mut self, part: &Part, column: usize) {
        match part {
            Part::Command(command) => self.write_command(0, command),
            Part::FieldCommand(command) => self.write_command(column, command),
            Part::Heading(text) | Part::Block(Block::Label(text)) => {
                self.write_paragraph(0, text, TextStyle::Strong)
            }
            Part::Field { label, text } => {
                self.write_labelled(INDENT, &self.style.to_printable(label), column, text)
            }
            Part::Underlined { text, spans } => self.write_underlined(text, spans),
            Part::Block(Block::Paragraph(text)) => self.write_paragraph(0, text, TextStyle::Plain),
            Part::Block(Block::Item {
                depth,
                number,
                text,
            }) => {
                let indent = INDENT * (1 + usize::from(*depth).min(4));
                let marker = number.map_or_else(|| "-".to_owned(), |number| format!("{number}."));
                self.write_labelled(indent, &marker, indent + marker.len() + 1, text);
            }
            Part::Block(Block::Code { text, .. }) => {
                self.style
                    .to_printable(text)
                    .lines()
                    .for_each(|line| self.write_line(CODE_INDENT, line, TextStyle::Plain));
            }
            Part::Block(Block::Table { header, rows }) => table::write_table(self, header, rows),
        }
    }

    pub(super) fn pad(&mut self, columns: usize) {
        self.output.extend(std::iter::repeat_n(' ', columns));
    }

    pub(super) fn end_line(&mut self) {
        self.output
            .truncate(self.output.trim_end_matches(' ').len());
        self.output.push('\n');
    }

    fn write_line(&mut self, indent: usize, text: &str, text_style: TextStyle) {
        self.pad(indent);
        self.style.write_styled(&mut self.output, text_style, text);
        self.end_line();
    }

    /// A command keeps its own letters in any locale: spelt otherwise, it would name another file.
    fn write_command(&mut self, indent: usize, command: &str) {
        self.write_line(indent, &sanitize(command), TextStyle::Strong);
    }

    /// Wraps `text` to the right of `column`, where the current line stands already.
    fn write_wrapped(&mut self, column: usize, text: &str, text_style: TextStyle) {
        let mut text = self.style.to_printable(text);
        if text.contains('\t') {
            text = text.replace('\t', " ").into();
        }
        let available_width = self.style.prose_width().saturating_sub(column).max(1);
        for (line_index, line) in wrap_words(&text, available_width).iter().enumerate() {
            self.write_line(if line_index == 0 { 0 } else { column }, line, text_style);
        }
    }

    pub(super) fn write_paragraph(&mut self, indent: usize, text: &str, text_style: TextStyle) {
        self.pad(indent);
        self.write_wrapped(indent, text, text_style);
    }

    /// `label`, which is printable already, at `indent`, and `text` from `column` on.
    pub(super) fn write_labelled(&mut self, indent: usize, label: &str, column: usize, text: &str) {
        if column + MIN_TEXT_WIDTH > self.style.prose_width() {
            if !label.is_empty() {
                self.write_paragraph(indent, label, TextStyle::Label);
            }
            return self.write_paragraph(indent + INDENT, text, TextStyle::Plain);
        }
        self.pad(indent);
        self.style
            .write_styled(&mut self.output, TextStyle::Label, label);
        self.pad(column.saturating_sub(indent + display_width(label)));
        self.write_wrapped(column, text, TextStyle::Plain);
    }

    /// Each wrapped line of `text`, over a line of carets where it has any.
    fn write_underlined(&mut self, text: &str, spans: &[Range<usize>]) {
        let mut in_span = vec![false; text.len()];
        for span in spans {
            in_span
                .iter_mut()
                .take(span.end)
                .skip(span.start)
                .for_each(|byte| *byte = true);
        }
        let (mut printed, mut marks) = (String::new(), Vec::new());
        for (offset, c) in text.char_indices() {
            let c = if c.is_whitespace() { ' ' } else { c };
            printed.push_str(&self.style.to_printable(c.encode_utf8(&mut [0; 4])));
            marks.resize(printed.len(), in_span[offset]);
        }
        let mut start = 0;
        for line in wrap_words(
            &printed,
            self.style.prose_width().saturating_sub(INDENT).max(1),
        ) {
            start += printed[start..].find(&*line).unwrap_or(0);
            let to_marker = |(offset, c): (usize, char)| {
                let mark = if marks[start + offset] { "^" } else { " " };
                mark.repeat(display_width(c.encode_utf8(&mut [0; 4])))
            };
            let carets: String = line.char_indices().map(to_marker).collect();
            self.write_line(INDENT, &line, TextStyle::Plain);
            if carets.contains('^') {
                self.write_line(INDENT, carets.trim_end(), TextStyle::Alert);
            }
            start += line.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_style(width: usize) -> TerminalStyle {
        TerminalStyle {
            width,
            ..TerminalStyle::PLAIN
        }
    }

    #[test]
    fn fields_line_up_and_commands_stay_whole() {
        let command = "sbatch --partition=big --gres=gpu:4 --time=1-06:00:00 job.sh";
        let response_parts = [
            Part::Command(command.into()),
            Part::field("Understood", "4 × H100 for 30 h"),
            Part::field("Why", "Only big has H100s: 8 a node, for up to 48 h."),
            Part::field("", "Or:"),
            Part::FieldCommand("sbatch -p small job.sh".into()),
            Part::FieldCommand(command.into()),
            Part::paragraph("That is all."),
        ];
        insta::assert_snapshot!(format_parts(&response_parts, &create_style(40)), @r"
        sbatch --partition=big --gres=gpu:4 --time=1-06:00:00 job.sh

          Understood  4 × H100 for 30 h
          Why         Only big has H100s: 8 a
                      node, for up to 48 h.
                      Or:
            sbatch -p small job.sh
            sbatch --partition=big --gres=gpu:4 --time=1-06:00:00 job.sh

        That is all.
        ");
    }

    #[test]
    fn carets_follow_their_words_across_lines_and_spellings() {
        let text = "größer 4 × 日本 nodes and then 30 of them";
        let span = |word: &str| {
            text.find(word)
                .map(|offset| offset..offset + word.len())
                .unwrap()
        };
        let part = [Part::Underlined {
            text: text.into(),
            spans: vec![span("日本"), span("30")],
        }];
        assert_eq!(
            format_parts(&part, &create_style(24)),
            "  größer 4 × 日本 nodes\n             ^^^^\n  and then 30 of them\n           ^^\n"
        );
        let ascii = format_parts(
            &part,
            &TerminalStyle {
                ascii: true,
                ..create_style(24)
            },
        );
        assert!(
            ascii.starts_with("  groesser 4 x ?? nodes\n               ^^\n"),
            "{ascii}"
        );
    }

    #[test]
    fn any_text_fits_the_width_and_controls_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        let words = [
            "a", "gpu8", "\x1b[2J", "\u{9b}", "\u{202e}", "\t", "\r", "\n", "日本", "×",
            "e\u{301}", "",
        ];
        for _ in 0..300 {
            let style = TerminalStyle {
                width: random.usize(20..120),
                colour: false,
                ascii: random.bool(),
            };
            let columns = random.usize(0..9);
            let mut text = || {
                let length = random.usize(0..25);
                (0..length)
                    .map(|_| words[random.usize(..words.len())])
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            let response_parts = [
                Part::Heading(text()),
                Part::field("Understood", text()),
                Part::Underlined {
                    text: text(),
                    spans: vec![3..9, 40..4000],
                },
                Part::Block(Block::Item {
                    depth: 200,
                    number: Some(12),
                    text: text(),
                }),
                Part::Block(Block::Table {
                    header: (0..columns).map(|_| text()).collect(),
                    rows: (0..4)
                        .map(|cells| (0..cells * 2).map(|_| text()).collect())
                        .collect(),
                }),
            ];
            let printed = format_parts(&response_parts, &style);
            assert!(
                printed
                    .lines()
                    .all(|line| display_width(line) <= style.width),
                "{style:?}\n{printed}"
            );
            assert!(
                !printed.contains(['\x1b', '\u{9b}', '\u{202e}', '\r', '\t']),
                "{printed:?}"
            );
            assert!(printed.is_ascii() || !style.ascii);
        }
    }
}
