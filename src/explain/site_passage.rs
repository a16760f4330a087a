//! What the site's own documentation says about a message.

use sask_index_build::message_patterns::{MessagePattern, PatternKind, SiteTopic};
use sask_index_build::pack::{Pack, PackError};
use sask_index_build::page::{Block, Section};

use super::scan::{PatternMatch, find_matches};
use crate::search::HitOrigin;
use crate::search::{self, Citation};

/// The approximate size of a passage: in bytes from a quotation, or else in lines.
const PASSAGE_BYTES: usize = 700;
const PASSAGE_LINES: usize = 9;
/// How many of the best sections are read for the message.
const MAX_CANDIDATE_SECTIONS: usize = 5;

/// A passage of the site's documentation, which goes before the manual's entry.
#[derive(Clone)]
pub struct SitePassage {
    pub citation: Citation,
    pub blocks: Vec<Block>,
}

/// A passage that quotes the message or, if the remedy depends on the site, that matches it well.
/// Also returns the other sections found, best first.
pub(super) fn search_site(
    pack: &Pack,
    text: &str,
    found: &PatternMatch,
) -> Result<(Option<SitePassage>, Vec<Citation>), PackError> {
    if pack.section_count() == 0 {
        return Ok(Default::default());
    }
    let depends_on_site = found.pattern.topics.contains(&SiteTopic::Pages);
    // The rest of a line of Slurm's is ids, names and a preamble that many messages share.
    let matches = search::search_site_pack(
        pack,
        if depends_on_site {
            get_matched_line(text, found)
        } else {
            &text[found.span.clone()]
        },
    )?;
    let sections = matches
        .sections()
        .take(MAX_CANDIDATE_SECTIONS)
        .map(|id| Ok((id, pack.read_section(id)?)));
    let sections: Vec<_> = sections.collect::<Result<_, PackError>>()?;
    let quotation = [find_by_title, find_by_quotation]
        .into_iter()
        .find_map(|passage| {
            sections.iter().find_map(|(id, section)| {
                Some((*id, truncate_passage(passage(section, &found.pattern)?)?))
            })
        });
    let site_passage = match (quotation, sections.first()) {
        (None, Some((best, _))) if depends_on_site && matches.is_confident() => {
            Some((*best, matches.extract_passage(PASSAGE_LINES)?.blocks))
        }
        (quotation, _) => quotation,
    };
    let site_passage = site_passage
        .map(|(id, blocks)| {
            Ok(SitePassage {
                citation: Citation::new(pack, HitOrigin::Site, id)?,
                blocks,
            })
        })
        .transpose()?;
    let mut related = matches.read_citations()?;
    related.retain(|related| {
        site_passage
            .as_ref()
            .is_none_or(|passage| passage.citation != *related)
    });
    Ok((site_passage, related))
}

fn get_matched_line<'a>(text: &'a str, found: &PatternMatch) -> &'a str {
    let start = text[..found.span.start]
        .rfind('\n')
        .map_or(0, |newline| newline + 1);
    let end = text[found.span.end..]
        .find('\n')
        .map_or(text.len(), |newline| found.span.end + newline);
    &text[start..end]
}

/// What follows a heading or label that names the entry of `pattern`, in any of its wordings.
fn find_by_title(section: &Section, pattern: &MessagePattern) -> Option<Vec<Block>> {
    let names_entry = |title: &str| {
        find_matches(title)
            .iter()
            .any(|found| found.pattern.has_same_entry(pattern))
    };
    let is_label = |block: &Block| matches!(block, Block::Label(label) if names_entry(label));
    let start = if names_entry(&section.heading) {
        0
    } else {
        section.blocks.iter().position(is_label)?
    };
    Some(section.blocks[start..].to_vec())
}

/// The row or item that matches `pattern` itself, or else the text from the block that does.
fn find_by_quotation(section: &Section, pattern: &MessagePattern) -> Option<Vec<Block>> {
    let matches_pattern = |text: &str| {
        find_matches(text)
            .iter()
            .any(|found| found.pattern == *pattern)
    };
    // Many pages name a state, a reason or a code in passing, or show one in sample output.
    let is_common = !matches!(pattern.kind, PatternKind::Text | PatternKind::Name);
    let may_explain =
        |block: &Block| !is_common || matches!(block, Block::Table { .. } | Block::Item { .. });
    let start = section
        .blocks
        .iter()
        .position(|block| may_explain(block) && matches_pattern(&get_block_text(block)))?;
    Some(match &section.blocks[start] {
        Block::Table { header, rows } => {
            let rows = rows
                .iter()
                .filter(|row| matches_pattern(&row.join(" | ")))
                .cloned()
                .collect();
            vec![Block::Table {
                header: header.clone(),
                rows,
            }]
        }
        item @ Block::Item { .. } => vec![item.clone()],
        _ => section.blocks[start..].to_vec(),
    })
}

fn truncate_passage(mut blocks: Vec<Block>) -> Option<Vec<Block>> {
    let mut byte_count = 0;
    blocks.retain(|block| {
        let fits = byte_count < PASSAGE_BYTES;
        byte_count += get_block_text(block).len();
        // One long listing would bury the manual's entry.
        fits && byte_count < 3 * PASSAGE_BYTES
    });
    (!blocks.is_empty()).then_some(blocks)
}

fn get_block_text(block: &Block) -> String {
    match block {
        Block::Paragraph(text)
        | Block::Label(text)
        | Block::Item { text, .. }
        | Block::Code { text, .. } => text.clone(),
        Block::Table { rows, .. } => rows.iter().map(|row| row.join(" | ") + "\n").collect(),
    }
}
