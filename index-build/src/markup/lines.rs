//! Numbered lines and indentation helpers, shared by the line-based parsers.

/// A line, without the indentation of its enclosing blocks.
#[derive(Clone, Copy, Debug)]
pub(super) struct SourceLine<'a> {
    pub text: &'a str,
    /// The line number in the page's file. Every line of an included file has the number of the
    /// include.
    pub number: u32,
}

const TAB_STOP: usize = 4;

impl<'a> SourceLine<'a> {
    pub(super) fn is_blank(self) -> bool {
        self.text.trim_ascii_end().is_empty()
    }

    /// The indentation in columns.
    pub(super) fn indent(self) -> usize {
        self.text
            .bytes()
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .fold(0, advance_column)
    }

    pub(super) fn trimmed(self) -> &'a str {
        self.text.trim_ascii()
    }

    pub(super) fn with_text(self, text: &str) -> SourceLine<'_> {
        SourceLine {
            text,
            number: self.number,
        }
    }

    /// Removes up to `columns` of indentation, and preserves the rest.
    pub(super) fn dedent(self, columns: usize) -> Self {
        let mut column = 0;
        let whitespace = self.text.bytes().take_while(|&byte| {
            let is_removed = column < columns && matches!(byte, b' ' | b'\t');
            column = advance_column(column, byte);
            is_removed
        });
        self.with_text(&self.text[whitespace.count()..])
    }
}

fn advance_column(column: usize, byte: u8) -> usize {
    if byte == b'\t' {
        (column / TAB_STOP + 1) * TAB_STOP
    } else {
        column + 1
    }
}

/// These corrupt a command that is copied from the page, so code keeps them for `site lint` to
/// report.
const WORD_BREAKS: [char; 3] = ['\u{ad}', '\u{200b}', '\u{2060}'];

/// Normalizes line endings and non-breaking spaces, and removes invisible characters except tab,
/// newline and [`WORD_BREAKS`].
pub(super) fn normalize_text(text: &str) -> String {
    let mut normalized = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(offset) = rest
        .bytes()
        .position(|byte| !matches!(byte, b' '..=b'~' | b'\n' | b'\t'))
    {
        normalized.push_str(&rest[..offset]);
        let mut chars = rest[offset..].chars();
        match chars.next() {
            Some('\r') if !chars.as_str().starts_with('\n') => normalized.push('\n'),
            Some('\u{a0}' | '\u{2007}' | '\u{202f}') => normalized.push(' '),
            Some(c) if !is_invisible(c) || WORD_BREAKS.contains(&c) => normalized.push(c),
            _ => {}
        }
        rest = chars.as_str();
    }
    normalized + rest
}

/// Whether `c` is a control, zero-width or bidirectional formatting character.
pub(super) fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

pub(super) fn number_lines(text: &str) -> Vec<SourceLine<'_>> {
    text.lines()
        .zip(1..)
        .map(|(text, number)| SourceLine { text, number })
        .collect()
}

/// Splits `text`, which is included at line `number`, into lines with that number.
pub(super) fn number_included_lines(text: &str, number: u32) -> Vec<SourceLine<'_>> {
    text.lines()
        .map(|text| SourceLine { text, number })
        .collect()
}

/// Counts the leading lines that are blank or indented by at least `columns`, excluding trailing
/// blank lines.
pub(super) fn count_indented(lines: &[SourceLine], columns: usize) -> usize {
    let end = lines
        .iter()
        .position(|line| !line.is_blank() && line.indent() < columns)
        .unwrap_or(lines.len());
    lines[..end]
        .iter()
        .rposition(|line| !line.is_blank())
        .map_or(0, |last| last + 1)
}

/// Counts the lines before the first blank line.
pub(super) fn count_nonblank(lines: &[SourceLine]) -> usize {
    lines.iter().take_while(|line| !line.is_blank()).count()
}

/// Removes the indentation that all `lines` have in common.
pub(super) fn dedent_lines<'a>(lines: &[SourceLine<'a>]) -> Vec<SourceLine<'a>> {
    let common_indent = lines
        .iter()
        .filter(|line| !line.is_blank())
        .map(|line| line.indent())
        .min()
        .unwrap_or(0);
    lines
        .iter()
        .map(|line| line.dedent(common_indent))
        .collect()
}

pub(super) fn join_lines(lines: &[SourceLine]) -> String {
    lines
        .iter()
        .map(|line| line.text)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Trims `text`, collapses each run of whitespace to one space, and removes soft hyphens and
/// zero-width breaks.
pub fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace(WORD_BREAKS, "")
}

/// Whether `text` consists of one or more `marker` characters.
pub(super) fn is_run_of(text: &str, marker: char) -> bool {
    !text.is_empty() && text.chars().all(|c| c == marker)
}

/// Parses a leading list marker, and returns the item's number, if any, and the text after the
/// marker.
pub(super) fn parse_list_marker(text: &str) -> Option<(Option<u32>, &str)> {
    let digit_count = text.bytes().take_while(u8::is_ascii_digit).count();
    let (number, rest) = match digit_count {
        0 => (None, text.strip_prefix(['-', '*', '+', '•'])?),
        1..=3 => (
            text[..digit_count].parse().ok(),
            text[digit_count..].strip_prefix(['.', ')'])?,
        ),
        _ => return None,
    };
    (rest.is_empty() || rest.starts_with([' ', '\t'])).then(|| (number, rest.trim_ascii_start()))
}
