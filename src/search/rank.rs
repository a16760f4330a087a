//! Scores the sections of one pack for a query, and computes the confidence in the best one.

use std::mem::take;

use sask_index_build::PackError;
use sask_index_build::index::{SearchIndex, compute_idf};
use sask_index_build::pack::SectionId;

use super::query::SearchQuery;

/// The weight of a synonym, relative to the query term that it replaces.
const SYNONYM_WEIGHT: f32 = 0.75;
/// A query term scores its best match in a section, plus this fraction of the second best.
const SECOND_MATCH_WEIGHT: f32 = 0.35;
/// A section gains this fraction of its parent's score: "Limits" under "GPU jobs" is about GPUs.
const PARENT_WEIGHT: f32 = 0.25;
/// A section's score is multiplied by this for each better section of the same page.
const SAME_PAGE_DECAY: f32 = 0.9;
/// Subtracted from the confidence if a spelling correction may have replaced a correct word.
const UNCERTAIN_CORRECTION_PENALTY: f32 = 0.2;
/// The minimum collection size for IDF. In a smaller one, every term would have a low IDF.
const MIN_IDF_SECTION_COUNT: usize = 16;
/// A pack with fewer sections mentions most subjects once, and lacks most words.
const SMALL_PACK_SECTION_COUNT: usize = 24;
/// Leaves three distinct sections after duplicates are removed.
const MAX_RANKED_SECTIONS: usize = 8;

#[derive(Debug, Default)]
pub(super) struct SectionRanking {
    /// Best first.
    pub sections: Vec<SectionId>,
    /// The best section's score, in units of the IDF of a term in two sections, plus `coverage`.
    /// The scale does not depend on the size of the pack.
    pub confidence: f32,
    /// The IDF-weighted mean of each query term's highest weight in any section.
    pub coverage: f32,
    /// The query terms and the terms of their matched expansions, each with its weight.
    pub term_weights: Vec<(String, f32)>,
    /// For a small pack: whether the best section matches each query term, or an expansion of it.
    pub matched_terms: Option<Vec<bool>>,
}

type ScoredSections = Vec<(SectionId, f32)>;

/// Accumulates section scores, one query term at a time.
struct ScoreAccumulator {
    totals: Vec<f32>,
    /// For each section, the best and second best match of the current term.
    term_scores: Vec<[f32; 2]>,
    /// The sections that match the current term.
    matched_sections: Vec<SectionId>,
}

impl ScoreAccumulator {
    fn new(section_count: usize) -> Self {
        Self {
            totals: vec![0.0; section_count],
            term_scores: vec![[0.0; 2]; section_count],
            matched_sections: Vec::new(),
        }
    }

    /// Adds matches of the current term, or of one of its expansions.
    fn add_postings(&mut self, postings: &[(SectionId, f32)], factor: f32) {
        for &(id, weight) in postings {
            if let Some([best, second_best]) = self.term_scores.get_mut(id as usize) {
                if *best == 0.0 {
                    self.matched_sections.push(id);
                }
                *second_best = second_best.max(best.min(weight * factor));
                *best = best.max(weight * factor);
            }
        }
    }

    /// Adds the current term to the totals, and returns its highest score in any section.
    fn finish_term(&mut self) -> f32 {
        let mut max_score = 0.0_f32;
        for id in self.matched_sections.drain(..) {
            let [best, second_best] = take(&mut self.term_scores[id as usize]);
            let score = best + SECOND_MATCH_WEIGHT * second_best;
            self.totals[id as usize] += score;
            max_score = max_score.max(score);
        }
        max_score
    }
}

pub(super) fn rank_sections(
    index: &SearchIndex,
    query: &SearchQuery,
) -> Result<SectionRanking, PackError> {
    let idfs = query
        .terms
        .iter()
        .map(|term| Ok(compute_pack_idf(index, index.get_doc_freq(term)?)));
    let idfs = idfs.collect::<Result<Vec<_>, PackError>>()?;
    let mut term_weights: Vec<_> = query
        .terms
        .iter()
        .cloned()
        .zip(idfs.iter().copied())
        .collect();

    let mut scores = ScoreAccumulator::new(index.section_count());
    let mut term_score_sum = 0.0;
    let mut sections_by_term = (index.section_count() < SMALL_PACK_SECTION_COUNT).then(Vec::new);
    for (term_index, term) in query.terms.iter().enumerate() {
        scores.add_postings(&index.read_postings(term)?, idfs[term_index]);
        for expansion in &query.expansions {
            if expansion.query_term_indices.contains(&term_index)
                && let postings = intersect_postings(index, &expansion.terms)?
                && !postings.is_empty()
            {
                // However rare a synonym is, it weighs no more than the terms that it replaces.
                let replaced_idf: f32 = expansion
                    .query_term_indices
                    .iter()
                    .map(|&index| idfs[index])
                    .sum();
                let expansion_weight = if expansion.is_compound {
                    replaced_idf
                } else {
                    SYNONYM_WEIGHT * replaced_idf.min(compute_pack_idf(index, postings.len()))
                };
                let factor = expansion_weight * idfs[term_index] / replaced_idf;
                scores.add_postings(&postings, factor);
                let term_weight = factor / expansion.terms.len() as f32;
                term_weights.extend(
                    expansion
                        .terms
                        .iter()
                        .map(|term| (term.clone(), term_weight)),
                );
            }
        }
        if let Some(sections_by_term) = &mut sections_by_term {
            sections_by_term.push(scores.matched_sections.clone());
        }
        term_score_sum += scores.finish_term();
    }

    let top_sections = select_top_sections(index, &scores.totals);
    let Some(&(best_section, best_score)) = top_sections.first() else {
        return Ok(SectionRanking::default());
    };
    let coverage = term_score_sum / idfs.iter().sum::<f32>();
    let penalty = if query.has_uncertain_correction() {
        UNCERTAIN_CORRECTION_PENALTY
    } else {
        0.0
    };
    term_weights.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
    term_weights.dedup_by(|a, b| a.0 == b.0);
    Ok(SectionRanking {
        sections: top_sections.into_iter().map(|(id, _)| id).collect(),
        confidence: best_score / compute_pack_idf(index, 2) + coverage - penalty,
        coverage,
        term_weights,
        matched_terms: sections_by_term.map(|lists| {
            lists
                .iter()
                .map(|sections| sections.contains(&best_section))
                .collect()
        }),
    })
}

fn compute_pack_idf(index: &SearchIndex, doc_freq: usize) -> f32 {
    compute_idf(doc_freq, index.section_count().max(MIN_IDF_SECTION_COUNT))
}

/// Returns the sections that contain all of `terms`, each with the minimum of their weights.
fn intersect_postings(index: &SearchIndex, terms: &[String]) -> Result<ScoredSections, PackError> {
    let Some((first_term, other_terms)) = terms.split_first() else {
        return Ok(Vec::new());
    };
    let mut intersection = index.read_postings(first_term)?;
    for term in other_terms {
        if intersection.is_empty() {
            break;
        }
        let mut postings = index.read_postings(term)?.into_iter().peekable();
        intersection.retain_mut(|(id, weight)| {
            while postings.next_if(|(other_id, _)| other_id < id).is_some() {}
            postings
                .next_if(|(other_id, _)| other_id == id)
                .map(|(_, other_weight)| *weight = weight.min(other_weight))
                .is_some()
        });
    }
    Ok(intersection)
}

/// Returns the best sections, after applying [`PARENT_WEIGHT`] and [`SAME_PAGE_DECAY`].
fn select_top_sections(index: &SearchIndex, scores: &[f32]) -> ScoredSections {
    let mut top_sections = ScoredSections::with_capacity(MAX_RANKED_SECTIONS + 1);
    let mut min_score = 0.0;
    for (id, &base_score) in (0..).zip(scores).filter(|(_, score)| **score > 0.0) {
        let score = base_score + PARENT_WEIGHT * scores[index.get_parent(id) as usize];
        if score > min_score {
            let rank = top_sections.partition_point(|(_, other_score)| *other_score >= score);
            top_sections.insert(rank, (id, score));
            top_sections.truncate(MAX_RANKED_SECTIONS);
            min_score = top_sections
                .get(MAX_RANKED_SECTIONS - 1)
                .map_or(0.0, |(_, score)| *score);
        }
    }
    let roots: Vec<_> = top_sections
        .iter()
        .map(|(id, _)| find_root_section(index, *id))
        .collect();
    for (rank, (_, score)) in top_sections.iter_mut().enumerate() {
        let same_page_count = roots[..rank]
            .iter()
            .filter(|root| **root == roots[rank])
            .count();
        *score *= SAME_PAGE_DECAY.powi(same_page_count as i32);
    }
    top_sections.sort_by(|a, b| b.1.total_cmp(&a.1));
    top_sections
}

/// Returns the first section of the page that contains section `id`.
fn find_root_section(index: &SearchIndex, mut id: SectionId) -> SectionId {
    while index.get_parent(id) != id {
        id = index.get_parent(id);
    }
    id
}
