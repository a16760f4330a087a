//! Responses from the site's documentation and the general manual.

use sask_facts::site::SourceSection;
use sask_index_build::page::Section;
use sask_index_build::{Pack, PackError};

use crate::search::{self, Citation, HitOrigin, Passage, RankedPack, SearchHit, SearchResults};
use crate::site::builtin;

/// With its heading and sources, a passage of this many lines fills a small terminal.
const FULL_PASSAGE_LINES: usize = 18;
const BRIEF_PASSAGE_LINES: usize = 9;
const MAX_RELATED_SECTIONS: usize = 2;

pub struct DocumentationResponse {
    /// `None` if no section is a good match.
    pub excerpt: Option<Excerpt>,
    /// Further sections or, with no excerpt, the closest ones.
    pub related: Vec<Citation>,
    /// Every section found, best first.
    pub ranked: Vec<Citation>,
    /// Each misspelt word and its correction.
    pub corrections: Vec<(String, String)>,
    pub has_site_pages: bool,
    /// The question is a job, and the site has no partitions to plan it on.
    pub is_unplannable_job: bool,
}

/// The passage of a section that answers a question.
pub struct Excerpt {
    pub citation: Citation,
    pub passage: Passage,
}

pub fn search_documentation(
    pack: Option<&Pack>,
    question: &str,
) -> Result<DocumentationResponse, PackError> {
    search_passage(pack, question, FULL_PASSAGE_LINES)
}

/// A few lines to show under a plan, if a section is a good match.
pub(super) fn search_briefly(
    pack: Option<&Pack>,
    question: &str,
) -> Result<Option<DocumentationResponse>, PackError> {
    Ok(Some(search_passage(pack, question, BRIEF_PASSAGE_LINES)?)
        .filter(|response| response.excerpt.is_some()))
}

fn search_passage(
    pack: Option<&Pack>,
    question: &str,
    max_lines: usize,
) -> Result<DocumentationResponse, PackError> {
    let SearchResults {
        ranked_packs: sources,
        corrections: repairs,
    } = search::search_packs(pack, question)?;
    let citations = sources
        .iter()
        .map(RankedPack::read_citations)
        .collect::<Result<Vec<_>, _>>()?;
    let mut related: Vec<_> = citations.iter().flatten().collect();
    // If both sources match, or neither, the second's best section outranks the first's third.
    if matches!(&sources[..], [first, second] if first.is_confident() == second.is_confident()) {
        related.drain(citations[0].len().min(MAX_RELATED_SECTIONS)..citations[0].len());
    }
    let mut related: Vec<_> = related
        .into_iter()
        .take(1 + MAX_RELATED_SECTIONS)
        .cloned()
        .collect();
    let excerpt = match sources
        .first()
        .filter(|best| best.is_confident() && !related.is_empty())
    {
        Some(best) => Some(Excerpt {
            citation: related.remove(0),
            passage: best.extract_passage(max_lines)?,
        }),
        None => None,
    };
    Ok(DocumentationResponse {
        excerpt,
        related,
        ranked: citations.into_iter().flatten().collect(),
        corrections: repairs,
        has_site_pages: pack.is_some_and(|pack| pack.section_count() > 0),
        is_unplannable_job: false,
    })
}

/// The distinct sections that `sources` point to. This does not open the search index.
pub(super) fn cite_sources<'a>(
    pack: Option<&Pack>,
    sources: impl IntoIterator<Item = &'a SourceSection>,
) -> Result<Vec<Citation>, PackError> {
    let mut citations = Vec::new();
    let Some(pack) = pack else {
        return Ok(citations);
    };
    for source in sources {
        let citation = pack
            .find_source_section(source)?
            .map(|id| Citation::new(pack, HitOrigin::Site, id))
            .transpose()?;
        citations.extend(citation.filter(|citation| !citations.contains(citation)));
    }
    Ok(citations)
}

/// The whole section behind a hit of an earlier response.
pub fn read_section(
    site_pack: Option<&Pack>,
    hit: &SearchHit,
) -> Result<Option<Section>, PackError> {
    let Some(pack) = (if hit.origin == HitOrigin::Site {
        site_pack
    } else {
        Some(builtin::get_manual())
    }) else {
        return Ok(None);
    };
    let id = pack.find_section(&hit.path, |heading| {
        heading.line == hit.line && heading.text == hit.heading
    })?;
    id.map(|id| pack.read_section(id)).transpose()
}
