//! Determines the lines of a block from its indentation, more leniently than CommonMark.

use super::block_start::parse_block_start;
use super::fence::Fence;
use crate::markup::lines::SourceLine;
use crate::markup::parser::PageParser;

/// Returns the lines of the list item that `line` opens, with `text` as the first.
pub(super) fn collect_list_item<'a>(
    parser: &PageParser,
    line: SourceLine<'a>,
    text: &'a str,
    following_lines: &[SourceLine<'a>],
) -> Vec<SourceLine<'a>> {
    let column = line.indent() + line.trimmed().len() - text.len();
    // MkDocs indents an item's blocks by 4 whatever its marker; CommonMark aligns them with its text.
    let column = if parser.site.mkdocs.is_some() {
        column.max(line.indent() + 4)
    } else {
        column
    };
    let text = ["[ ] ", "[x] ", "[X] "]
        .iter()
        .find_map(|checkbox| text.strip_prefix(checkbox))
        .unwrap_or(text);
    let following_lines = &following_lines[..count_block_lines(
        following_lines,
        line.indent() + 1,
        !text.is_empty() && parse_block_start(text).is_none(),
    )];
    [
        &[line.with_text(text)],
        &dedent_block(following_lines, column)[..],
    ]
    .concat()
}

/// Counts the `lines` of a block whose content is indented by at least `columns`. With `is_lazy`,
/// its paragraphs can have lazy continuation lines at any indentation.
pub(super) fn count_block_lines(lines: &[SourceLine], columns: usize, is_lazy: bool) -> usize {
    let mut in_paragraph = is_lazy;
    let mut line_count = 0;
    let mut index = 0;
    let mut in_code = false;
    while let Some(&line) = lines.get(index) {
        index += 1;
        if line.is_blank() {
            in_paragraph = false;
            continue;
        }
        let is_text = parse_block_start(line.trimmed()).is_none();
        let starts_new_block =
            line.trimmed().starts_with(['<', '|']) || line.trimmed().starts_with("[](");
        let is_continuation = in_paragraph && is_text && !starts_new_block;
        if line.indent() < columns && !is_continuation {
            break;
        }
        in_paragraph = is_lazy && is_text && !in_code && !line.trimmed().starts_with('|');
        if let Some(fence) = Fence::parse_code_fence(line) {
            // Code is often pasted into an indented fence without being indented itself.
            let next = lines[index..]
                .iter()
                .position(|line| Fence::parse_code_fence(*line).is_some());
            let closing_index = next.filter(|next| {
                fence.is_closed_by(lines[index + next].text)
                    && lines[index + next].indent() >= columns
            });
            index += closing_index
                .filter(|_| !in_code)
                .map_or(0, |closing_index| closing_index + 1);
            in_code = closing_index.is_none() && !in_code;
        }
        line_count = index;
    }
    line_count
}

/// Removes the block's indentation, which is that of its first indented line and at most `columns`.
pub(super) fn dedent_block<'a>(lines: &[SourceLine<'a>], columns: usize) -> Vec<SourceLine<'a>> {
    let first = lines
        .iter()
        .find(|line| !line.is_blank() && line.indent() > 0);
    let columns = first.map_or(0, |line| line.indent().min(columns));
    // Code that is indented less than its fence keeps its relative indentation.
    let mut margin = None;
    let dedent_line =
        |(index, line): (usize, &SourceLine<'a>)| match (margin, Fence::parse_code_fence(*line)) {
            (None, Some(fence)) => {
                let code = lines[index + 1..]
                    .iter()
                    .take_while(|line| !fence.is_closed_by(line.text));
                let min_indent = code
                    .filter(|line| !line.is_blank())
                    .map(|line| line.indent())
                    .min();
                margin = Some((fence, min_indent.unwrap_or(columns).min(columns)));
                line.dedent(columns)
            }
            (Some((fence, _)), Some(_)) if fence.is_closed_by(line.text) => {
                margin = None;
                line.dedent(columns)
            }
            (Some((_, margin)), _) => line.dedent(margin),
            (None, None) => line.dedent(columns),
        };
    lines.iter().enumerate().map(dedent_line).collect()
}

/// Returns `first` and `following_lines` up to and including the line that contains `terminator`.
pub(super) fn collect_through_terminator<'a>(
    first: SourceLine<'a>,
    following_lines: &[SourceLine<'a>],
    terminator: &str,
) -> Vec<SourceLine<'a>> {
    let last = [first]
        .iter()
        .chain(following_lines)
        .position(|line| line.text.contains(terminator));
    [
        &[first],
        &following_lines[..last.unwrap_or(following_lines.len())],
    ]
    .concat()
}
