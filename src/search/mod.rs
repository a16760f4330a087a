//! Finds the sections that answer a question. `docs/search.md` describes the ranking.

mod citation;
mod passage;
mod query;
mod rank;
#[cfg(test)]
mod tests;

use sask_index_build::index::{compute_idf, terms};
use sask_index_build::pack::{Pack, PackError, SectionId};
use sask_index_build::page::Block;

use crate::site::builtin;
pub use citation::{Citation, HitOrigin, SearchHit};
pub use passage::Passage;
use query::SearchQuery;
use rank::{SectionRanking, rank_sections};

/// The minimum confidence at which a pack's best section is presented as the answer.
const ANSWER_CONFIDENCE: f32 = 1.6;
/// If the site answers, the manual comes first only if its confidence is higher by this margin.
const SITE_PREFERENCE_MARGIN: f32 = 0.5;
/// If the site reaches this confidence, the manual is not searched.
const CONCLUSIVE_CONFIDENCE: f32 = 2.1;
/// A small site's best section answers if it matches this IDF-weighted fraction of the query terms,
/// and is no longer than [`MAX_SHORT_SECTION_BYTES`], so that no match is incidental.
const MIN_SMALL_SITE_COVERAGE: f32 = 0.75;
const MAX_SHORT_SECTION_BYTES: usize = 300;
/// A query of one term answers if the term has this weight in a section, which takes a heading or
/// many mentions. A term that is frequent on the site would otherwise fail for its low IDF.
const MIN_KEYWORD_WEIGHT: f32 = 0.8;
/// A query with more terms is not compared with headings.
const MAX_HEADING_QUERY_TERMS: usize = 4;
const MAX_CITATIONS_PER_PACK: usize = 3;

pub struct SearchResults<'a> {
    /// The preferred pack first.
    pub ranked_packs: Vec<RankedPack<'a>>,
    /// Each misspelled word, and its correction.
    pub corrections: Vec<(String, String)>,
}

/// The ranked sections of one pack.
pub struct RankedPack<'a> {
    pack: &'a Pack,
    origin: HitOrigin,
    ranking: SectionRanking,
}

/// Searches the site's pages and the general manual.
pub fn search_packs<'a>(
    site: Option<&'a Pack>,
    question: &str,
) -> Result<SearchResults<'a>, PackError> {
    let site = site.filter(|pack| pack.section_count() > 0);
    let packs: Vec<_> = site.into_iter().chain([builtin::get_manual()]).collect();
    let query = SearchQuery::new(question, &packs)?;
    let mut sources = Vec::from_iter(
        site.map(|pack| RankedPack::rank_site(pack, &query))
            .transpose()?,
    );
    if sources
        .first()
        .is_none_or(|site| site.ranking.confidence < CONCLUSIVE_CONFIDENCE)
    {
        let mut manual = RankedPack::new(builtin::get_manual(), HitOrigin::Slurm, &query)?;
        let has_heading_match = manual.promote_heading_match(&query)?;
        let is_manual_preferred = match sources.first() {
            Some(site) if site.is_confident() => {
                manual.ranking.confidence > site.ranking.confidence + SITE_PREFERENCE_MARGIN
                    || has_heading_match && !site.has_heading_match(&query)?
            }
            Some(site) => manual.ranking.confidence > site.ranking.confidence,
            None => true,
        };
        sources.insert(if is_manual_preferred { 0 } else { 1 }, manual);
    }
    sources.retain(|source| !source.ranking.sections.is_empty());
    Ok(SearchResults {
        ranked_packs: sources,
        corrections: query.corrections,
    })
}

/// Searches only the site's pages.
pub fn search_site_pack<'a>(pack: &'a Pack, question: &str) -> Result<RankedPack<'a>, PackError> {
    RankedPack::new(pack, HitOrigin::Site, &SearchQuery::new(question, &[pack])?)
}

impl<'a> RankedPack<'a> {
    fn new(pack: &'a Pack, origin: HitOrigin, query: &SearchQuery) -> Result<Self, PackError> {
        Ok(Self {
            pack,
            origin,
            ranking: rank_sections(pack.load_index()?, query)?,
        })
    }

    /// Ranks the site's sections, and raises the confidence where the site's IDF understates it: for
    /// a single keyword, and on a small site, which uses the manual's IDF instead.
    fn rank_site(pack: &'a Pack, query: &SearchQuery) -> Result<Self, PackError> {
        let mut site = Self::new(pack, HitOrigin::Site, query)?;
        if query.terms.len() == 1
            && !query.has_uncertain_correction()
            && site.ranking.coverage >= MIN_KEYWORD_WEIGHT
        {
            site.ranking.confidence = site.ranking.confidence.max(ANSWER_CONFIDENCE);
        }
        if let Some(matched_terms) = &site.ranking.matched_terms
            && !site.is_confident()
            && !query.has_uncertain_correction()
            && site.is_best_section_short()?
        {
            let manual = builtin::get_manual().load_index()?;
            let (mut total_idf, mut matched_idf) = (0.0, 0.0);
            for (term, &is_matched) in query.terms.iter().zip(matched_terms) {
                let idf = compute_idf(manual.get_doc_freq(term)?, manual.section_count());
                total_idf += idf;
                matched_idf += if is_matched { idf } else { 0.0 };
            }
            if matched_idf >= MIN_SMALL_SITE_COVERAGE * total_idf {
                site.ranking.confidence = ANSWER_CONFIDENCE;
            }
        }
        Ok(site)
    }

    fn is_best_section_short(&self) -> Result<bool, PackError> {
        let Some(id) = self.sections().next() else {
            return Ok(false);
        };
        let blocks = self.read_blocks(id)?;
        let byte_count: usize = blocks
            .iter()
            .flat_map(Block::iter_texts)
            .map(str::len)
            .sum();
        Ok(byte_count <= MAX_SHORT_SECTION_BYTES)
    }

    fn read_blocks(&self, id: SectionId) -> Result<Vec<Block>, PackError> {
        Ok(self.pack.read_section(id)?.blocks)
    }

    /// Returns the number of terms in the heading of section `id`, if they include every query term.
    fn match_heading(
        &self,
        id: SectionId,
        query: &SearchQuery,
    ) -> Result<Option<usize>, PackError> {
        let heading = self.pack.read_heading(id)?.text;
        let words = terms::tokenize(&heading)
            .flat_map(terms::analyze_words)
            .filter(|word| word.is_indexed);
        let heading_terms: Vec<_> = words.map(|word| word.term).collect();
        let is_match = query.terms.iter().all(|term| heading_terms.contains(term));
        Ok(is_match.then_some(heading_terms.len()))
    }

    /// Whether the best section's heading contains every query term.
    fn has_heading_match(&self, query: &SearchQuery) -> Result<bool, PackError> {
        self.sections()
            .next()
            .map_or(Ok(false), |id| Ok(self.match_heading(id, query)?.is_some()))
    }

    /// Makes a section the answer if its heading has the query terms and at most one more. A question
    /// such as "how do I hold a job" has only low-IDF terms, and so a low confidence otherwise.
    fn promote_heading_match(&mut self, query: &SearchQuery) -> Result<bool, PackError> {
        if !(2..=MAX_HEADING_QUERY_TERMS).contains(&query.terms.len()) {
            return Ok(false);
        }
        for rank in 0..self.ranking.sections.len() {
            let heading_term_count = self.match_heading(self.ranking.sections[rank], query)?;
            if heading_term_count.is_some_and(|count| count <= query.terms.len() + 1) {
                self.ranking.sections[..=rank].rotate_right(1);
                self.ranking.confidence = self.ranking.confidence.max(ANSWER_CONFIDENCE);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the confidence is high enough to present the best section as the answer.
    pub fn is_confident(&self) -> bool {
        self.ranking.confidence >= ANSWER_CONFIDENCE
    }

    /// Cites the best sections. A section that several pages include is cited once.
    pub fn read_citations(&self) -> Result<Vec<Citation>, PackError> {
        let mut citations: Vec<(SectionId, Citation)> = Vec::new();
        for id in self.sections() {
            let citation = Citation::new(self.pack, self.origin, id)?;
            match citations
                .iter()
                .find(|(_, previous)| previous.hit.heading == citation.hit.heading)
            {
                Some(&(previous_id, _))
                    if self.read_blocks(previous_id)? == self.read_blocks(id)? => {}
                _ => citations.push((id, citation)),
            }
            if citations.len() == MAX_CITATIONS_PER_PACK {
                break;
            }
        }
        Ok(citations
            .into_iter()
            .map(|(_, citation)| citation)
            .collect())
    }

    /// The ranked sections, best first.
    pub fn sections(&self) -> impl Iterator<Item = SectionId> {
        self.ranking.sections.iter().copied()
    }

    /// Returns the most relevant part of the best section, in about `max_lines` lines.
    pub fn extract_passage(&self, max_lines: usize) -> Result<Passage, PackError> {
        let Some(id) = self.sections().next() else {
            return Ok(Passage::default());
        };
        Passage::extract(self.pack, id, &self.ranking.term_weights, max_lines)
    }
}
