//! Selects the part of a section that is most relevant to a query and fits a number of lines.

use std::ops::Range;

use sask_index_build::pack::{Pack, PackError, SectionId};
use sask_index_build::page::Block;

/// The line width that heights are estimated with. The terminal's width is not known here.
const LINE_WIDTH: usize = 90;
/// A shorter section only introduces its subsections, so they are appended to it.
const MIN_SECTION_LINES: usize = 5;
/// The bonus for a window with a code block, as a fraction of the total term weight.
const CODE_BONUS: f32 = 0.25;
/// The bonus for the window at the start of the section, in the same unit.
const SECTION_START_BONUS: f32 = 0.1;
/// Marks omitted text, lines or rows.
const ELLIPSIS: &str = "…";

#[derive(Debug, Default, PartialEq)]
pub struct Passage {
    pub blocks: Vec<Block>,
    /// Whether part of the section is omitted.
    pub is_partial: bool,
}

type TermWeights = [(String, f32)];

impl Passage {
    pub(super) fn extract(
        pack: &Pack,
        id: SectionId,
        terms: &TermWeights,
        max_lines: usize,
    ) -> Result<Self, PackError> {
        let mut blocks = pack.read_section(id)?.blocks;
        let heading = pack.read_heading(id)?;
        for next_id in id + 1..pack.section_count() {
            if blocks.iter().map(estimate_height).sum::<usize>() >= MIN_SECTION_LINES {
                break;
            }
            let next_heading = pack.read_heading(next_id)?;
            if next_heading.page != heading.page
                || next_heading.level <= heading.level && !blocks.is_empty()
            {
                break;
            }
            blocks.push(Block::Label(next_heading.text));
            blocks.extend(pack.read_section(next_id)?.blocks);
        }
        Ok(Self::select_blocks(blocks, terms, max_lines))
    }

    fn select_blocks(mut blocks: Vec<Block>, terms: &TermWeights, max_lines: usize) -> Self {
        if blocks.iter().map(estimate_height).sum::<usize>() <= max_lines {
            return Self {
                blocks,
                is_partial: false,
            };
        }
        let window = find_best_window(&blocks, terms, max_lines);
        let mut selected: Vec<_> = blocks
            .drain(window)
            .flat_map(|block| truncate_block(block, terms, max_lines))
            .collect();
        while selected.len() > 1 && selected.last().is_some_and(introduces_next_block) {
            selected.pop();
        }
        Self {
            blocks: selected,
            is_partial: true,
        }
    }
}

/// Returns the number of lines that `block` occupies, including the empty line after it.
fn estimate_height(block: &Block) -> usize {
    match block {
        Block::Paragraph(text) => text.len().div_ceil(LINE_WIDTH) + 1,
        Block::Label(text) | Block::Item { text, .. } => text.len().div_ceil(LINE_WIDTH).max(1),
        Block::Code { text, .. } => text.lines().count() + 1,
        Block::Table { rows, .. } => {
            rows.iter()
                .map(|row| estimate_row_height(row))
                .sum::<usize>()
                + 3
        }
    }
}

fn estimate_row_height(row: &[String]) -> usize {
    row.iter()
        .map(|cell| cell.len() + 2)
        .sum::<usize>()
        .div_ceil(LINE_WIDTH)
}

fn introduces_next_block(block: &Block) -> bool {
    matches!(block, Block::Label(_))
        || block
            .iter_texts()
            .last()
            .is_some_and(|text| text.ends_with(':'))
}

/// Whether `block` needs `previous` as context, so that no passage may start at it.
fn depends_on_previous(previous: &Block, block: &Block) -> bool {
    matches!(previous, Block::Label(_))
        || matches!(block, Block::Code { .. } | Block::Table { .. })
            && !matches!(previous, Block::Code { .. })
}

/// Returns, for each of `terms`, whether it is a prefix of a word in `texts`. Prefix matching
/// approximates stemming, and is much faster.
fn match_terms<'a>(texts: impl Iterator<Item = &'a str>, terms: &TermWeights) -> Vec<bool> {
    let mut matches = vec![false; terms.len()];
    let mut is_first_byte = [false; 256];
    for byte in terms.iter().flat_map(|(term, _)| term.bytes().next()) {
        is_first_byte[usize::from(byte)] = true;
    }
    let words = texts.flat_map(|text| {
        text.as_bytes()
            .split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric())
    });
    for word in words.filter(|word| {
        word.first()
            .is_some_and(|byte| is_first_byte[usize::from(byte.to_ascii_lowercase())])
    }) {
        for ((term, _), is_matched) in terms.iter().zip(&mut matches) {
            // The stem of "copy" is "copi", and a stem of one or two letters is a prefix of too many words.
            let stem = if term.len() > 3 {
                term.trim_end_matches(['i', 'e'])
            } else {
                term
            };
            let prefix = if term.len() > 2 {
                word.get(..stem.len())
            } else {
                Some(word)
            };
            *is_matched |=
                prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(stem.as_bytes()));
        }
    }
    matches
}

/// Returns the first range of blocks that fits `max_lines` and has the highest term weight. A tall
/// block counts as two thirds of `max_lines`, so that its introduction fits; it is truncated later.
fn find_best_window(blocks: &[Block], terms: &TermWeights, max_lines: usize) -> Range<usize> {
    let block_matches: Vec<_> = blocks
        .iter()
        .map(|block| match_terms(block.iter_texts(), terms))
        .collect();
    let heights: Vec<_> = blocks
        .iter()
        .map(|block| estimate_height(block).min(max_lines * 2 / 3).max(1))
        .collect();
    let weights = discount_frequent_terms(terms, &block_matches);
    let total_weight: f32 = weights.iter().sum();
    let (mut best_score, mut best_window) = (f32::MIN, 0..0);
    for start in (0..blocks.len())
        .filter(|&start| start == 0 || !depends_on_previous(&blocks[start - 1], &blocks[start]))
    {
        let mut line_count = 0;
        let fitting_blocks = heights[start..].iter().take_while(|height| {
            line_count += *height;
            line_count <= max_lines
        });
        let window = start..start + fitting_blocks.count().max(1);
        let matched_weight: f32 = (0..terms.len())
            .filter(|&term_index| {
                block_matches[window.clone()]
                    .iter()
                    .any(|matches| matches[term_index])
            })
            .map(|term_index| weights[term_index])
            .sum();
        let has_code = blocks[window.clone()]
            .iter()
            .any(|block| matches!(block, Block::Code { .. }));
        let code_bonus = if has_code { CODE_BONUS } else { 0.0 };
        let start_bonus = if start == 0 { SECTION_START_BONUS } else { 0.0 };
        let score = matched_weight + total_weight * (code_bonus + start_bonus);
        if score > best_score {
            (best_score, best_window) = (score, window);
        }
    }
    best_window
}

/// Divides each term's weight by the square root of the number of blocks that match it.
fn discount_frequent_terms(terms: &TermWeights, block_matches: &[Vec<bool>]) -> Vec<f32> {
    let weights = terms.iter().enumerate().map(|(term_index, (_, weight))| {
        match block_matches
            .iter()
            .filter(|matches| matches[term_index])
            .count()
        {
            0 => 0.0,
            block_count => weight / (block_count as f32).sqrt(),
        }
    });
    weights.collect()
}

/// Shortens a block that alone exceeds `max_lines`. Code only loses trailing lines.
fn truncate_block(block: Block, terms: &TermWeights, max_lines: usize) -> Vec<Block> {
    let height = estimate_height(&block);
    match block {
        // A script is of little use without its last line, so code may take twice the limit.
        Block::Code {
            language,
            text,
            line,
        } if height > 2 * max_lines => {
            let text = text.split_inclusive('\n').take(max_lines).collect();
            let omission = Block::Paragraph(format!(
                "{ELLIPSIS} and {} more lines.",
                height - 1 - max_lines
            ));
            vec![
                Block::Code {
                    language,
                    text,
                    line,
                },
                omission,
            ]
        }
        Block::Table { header, rows } if height > max_lines => {
            let row_count = rows.len();
            let rows = select_rows(rows, terms, max_lines * 2 / 3);
            let omission = (rows.len() < row_count).then(|| {
                Block::Paragraph(format!("{ELLIPSIS} {} of {row_count} rows.", rows.len()))
            });
            [Block::Table { header, rows }]
                .into_iter()
                .chain(omission)
                .collect()
        }
        Block::Paragraph(text) | Block::Label(text) | Block::Item { text, .. }
            if height > max_lines + 1 =>
        {
            let prefix = &text[..text.floor_char_boundary(max_lines * LINE_WIDTH)];
            let whole_words = prefix.rsplit_once(' ').map_or(prefix, |(words, _)| words);
            vec![Block::Paragraph(format!("{whole_words} {ELLIPSIS}"))]
        }
        block => vec![block],
    }
}

/// Keeps the rows with the highest term weight that fill `max_lines`, in their original order.
fn select_rows(rows: Vec<Vec<String>>, terms: &TermWeights, max_lines: usize) -> Vec<Vec<String>> {
    let mut scored_rows: Vec<_> = rows
        .into_iter()
        .enumerate()
        .map(|(index, row)| (score_row(&row, terms), index, row))
        .collect();
    scored_rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut line_count = 0;
    scored_rows.retain(|(.., row)| {
        let has_space = line_count < max_lines;
        line_count += estimate_row_height(row);
        has_space
    });
    scored_rows.sort_by_key(|(_, index, _)| *index);
    scored_rows.into_iter().map(|(.., row)| row).collect()
}

fn score_row(row: &[String], terms: &TermWeights) -> f32 {
    let matches = match_terms(row.iter().map(String::as_str), terms);
    terms
        .iter()
        .zip(matches)
        .filter(|(_, is_matched)| *is_matched)
        .map(|((_, weight), _)| weight)
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn make_paragraph(text: &str) -> Block {
        Block::Paragraph(text.into())
    }

    fn make_code(text: &str) -> Block {
        Block::Code {
            language: String::new(),
            text: text.into(),
            line: 1,
        }
    }

    fn select_passage(blocks: &[Block], term: &str) -> Passage {
        Passage::select_blocks(blocks.to_vec(), &[(term.into(), 1.0)], 9)
    }

    #[test]
    fn selects_the_matching_blocks_and_their_code() {
        let mut blocks = vec![make_paragraph("Some history."); 20];
        let answer = [
            make_paragraph("Copy a directory like this:"),
            make_code("rsync -a data/ host:data/"),
        ];
        blocks.splice(12..12, answer.clone());
        let passage = select_passage(&blocks, "copi");
        assert!(
            passage.is_partial && passage.blocks.len() < 6 && passage.blocks.ends_with(&answer),
            "{passage:?}"
        );
        assert_eq!(
            select_passage(&answer, "other"),
            Passage {
                blocks: answer.to_vec(),
                is_partial: false
            }
        );
    }

    #[test]
    fn truncated_table_keeps_matching_rows() {
        let rows: Vec<_> = (0..40).map(|row| vec![format!("--option{row}x")]).collect();
        let passage = select_passage(
            &[Block::Table {
                header: vec!["Option".into()],
                rows,
            }],
            "option33x",
        );
        assert!(
            passage.blocks[0]
                .iter_texts()
                .any(|cell| cell == "--option33x")
        );
        assert_eq!(passage.blocks[1], make_paragraph("… 6 of 40 rows."));
    }

    #[test]
    fn truncated_code_reports_the_omitted_line_count() {
        assert_eq!(
            select_passage(&[make_code(&"echo\n".repeat(15))], "echo").blocks,
            [make_code(&"echo\n".repeat(15))]
        );
        assert_eq!(
            select_passage(&[make_code(&"echo\n".repeat(50))], "echo").blocks,
            [
                make_code(&"echo\n".repeat(9)),
                make_paragraph("… and 41 more lines.")
            ]
        );
    }
}
