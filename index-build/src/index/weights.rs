//! Computes the weight of each term in each section at build time: BM25F times the section's prior.

use super::compute_idf;
use super::lexicon::{Lexicon, TermId, WeightedTerms};
use super::outline::OutlineNode;
use crate::pack::SectionId;
use crate::page::Block;

// The weight of one occurrence in each field, relative to prose.
const HEADING_WEIGHT: f32 = 3.0;
const LINK_TEXT_WEIGHT: f32 = 3.0;
const TITLE_WEIGHT: f32 = 2.0;
const PATH_WEIGHT: f32 = 2.0;
const KEYWORD_WEIGHT: f32 = 1.0;
const LABEL_WEIGHT: f32 = 1.0;
const CODE_WEIGHT: f32 = 0.5;

/// The term frequency at which a term reaches half its maximum weight.
const BM25_K1: f32 = 3.0;
/// The strength of length normalization.
const BM25_B: f32 = 0.5;
/// Added for any occurrence, which favors a section that contains every query term.
const PRESENCE_BONUS: f32 = 0.15;
/// Distributed over the terms of a heading, and again over those of a title. Only a query with all
/// the terms gets the whole bonus, so a page on one application ranks below a general page unless
/// the query names the application.
const TITLE_COVERAGE_BONUS: f32 = 0.2;

/// The terms of a section, by field.
struct SectionFields {
    heading: Vec<(TermId, f32)>,
    title: Vec<(TermId, f32)>,
    /// Labels, path, keywords and link text, which are not length-normalized.
    metadata: Vec<(TermId, f32)>,
    text: Vec<(TermId, f32)>,
    length: f32,
}

/// Returns the postings list of each term, indexed by term id.
pub(super) fn compute_postings<'a>(
    outline: &[OutlineNode<'a>],
    lexicon: &mut Lexicon<'a>,
) -> Vec<Vec<(SectionId, f32)>> {
    let mut sections: Vec<_> = outline
        .iter()
        .map(|node| SectionFields::analyze(node, lexicon))
        .collect();
    let mean_length =
        sections.iter().map(|fields| fields.length).sum::<f32>() / sections.len() as f32;

    let mut postings = vec![Vec::new(); lexicon.terms().len()];
    for (id, fields) in (0..).zip(&mut sections) {
        // Freed as the postings grow, to limit peak memory.
        let (labels, text) = (
            std::mem::take(&mut fields.metadata),
            std::mem::take(&mut fields.text),
        );
        let length_norm = 1.0 - BM25_B + BM25_B * fields.length / mean_length.max(1.0);
        let weighted = [
            (&fields.heading, HEADING_WEIGHT),
            (&fields.title, TITLE_WEIGHT),
            (&labels, 1.0),
            (&text, 1.0 / length_norm),
        ];
        for (term, count) in weighted
            .into_iter()
            .flat_map(|(terms, weight)| scale_counts(terms, weight))
        {
            match postings[term as usize].last_mut() {
                Some((last, sum)) if *last == id => *sum += count,
                _ => postings[term as usize].push((id, count)),
            }
        }
    }
    for (_, count) in postings.iter_mut().flatten() {
        *count = PRESENCE_BONUS + *count / (*count + BM25_K1);
    }

    let idfs: Vec<_> = postings
        .iter()
        .map(|list| compute_idf(list.len(), sections.len()))
        .collect();
    for (id, fields) in (0..).zip(&sections) {
        for field in [&fields.heading, &fields.title] {
            let compute_share = |&(term, count): &(TermId, f32)| count * idfs[term as usize];
            let total_share: f32 = field.iter().map(compute_share).sum();
            for entry in field {
                let list = &mut postings[entry.0 as usize];
                let index = list.partition_point(|(section, _)| *section < id);
                list[index].1 += TITLE_COVERAGE_BONUS * compute_share(entry) / total_share;
            }
        }
    }
    for (id, weight) in postings.iter_mut().flatten() {
        *weight *= outline[*id as usize].prior;
    }
    postings
}

impl SectionFields {
    fn analyze<'a>(
        OutlineNode {
            page,
            section,
            link_texts,
            ..
        }: &OutlineNode<'a>,
        lexicon: &mut Lexicon<'a>,
    ) -> Self {
        let mut analyze_blocks = |predicate: fn(&Block) -> bool| {
            lexicon.analyze_texts(
                section
                    .blocks
                    .iter()
                    .filter(|block| predicate(block))
                    .flat_map(Block::iter_texts),
            )
        };
        let prose = analyze_blocks(|block| !matches!(block, Block::Code { .. } | Block::Label(_)));
        let code = analyze_blocks(|block| matches!(block, Block::Code { .. }));
        let label = analyze_blocks(|block| matches!(block, Block::Label(_)));
        let path = lexicon
            .analyze_texts([page
                .path
                .rsplit_once('.')
                .map_or(&*page.path, |(stem, _)| stem)])
            .into_deduplicated();
        let keywords = lexicon
            .analyze_texts(page.keywords.iter().map(String::as_str))
            .into_deduplicated();
        let links = apply_log_frequency(lexicon.analyze_texts(link_texts.iter().copied()));
        let labels = [
            (&label.terms, LABEL_WEIGHT),
            (&path, PATH_WEIGHT),
            (&keywords, KEYWORD_WEIGHT),
            (&links, LINK_TEXT_WEIGHT),
        ];
        Self {
            heading: lexicon
                .analyze_texts([&*section.heading])
                .into_deduplicated(),
            title: lexicon.analyze_texts([&*page.title]).into_deduplicated(),
            metadata: labels
                .into_iter()
                .flat_map(|(terms, weight)| scale_counts(terms, weight))
                .collect(),
            text: scale_counts(&prose.terms, 1.0)
                .chain(scale_counts(&code.terms, CODE_WEIGHT))
                .collect(),
            length: prose.word_count as f32 + CODE_WEIGHT * code.word_count as f32,
        }
    }
}

fn scale_counts(terms: &[(TermId, f32)], weight: f32) -> impl Iterator<Item = (TermId, f32)> {
    terms
        .iter()
        .map(move |&(term, count)| (term, count * weight))
}

/// Returns each term once, with the logarithm of its frequency: many pages often have the same
/// link.
fn apply_log_frequency(mut analyzed: WeightedTerms) -> Vec<(TermId, f32)> {
    analyzed.terms.sort_by_key(|(term, _)| *term);
    let runs = analyzed.terms.chunk_by(|a, b| a.0 == b.0);
    runs.map(|run| {
        (
            run[0].0,
            run.iter().fold(1.0, |sum, (_, count)| sum + count).log2(),
        )
    })
    .collect()
}
