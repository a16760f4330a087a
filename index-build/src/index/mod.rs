//! The full-text index of a pack: text analysis, and the weight of each term in each section.

mod directory;
mod english;
mod lexicon;
mod outline;
mod segment;
mod spelling;
pub mod synonyms;
pub mod terms;
mod weights;

use std::sync::Arc;

use sask_facts::Site;
use tantivy::directory::OwnedBytes;
use tantivy::postings::TermInfo;
use tantivy::schema::IndexRecordOption;
use tantivy::{InvertedIndexReader, SegmentReader};

use crate::pack::container::{Container, PackComponent};
use crate::pack::{Pack, PackError, PackErrorKind, SectionId};
use crate::page::Page;
use synonyms::SynonymTable;

/// Weights are multiplied by this and rounded, so that each fits in a byte.
const WEIGHT_SCALE: f32 = 64.0;

/// Returns BM25's inverse document frequency of a term that occurs in `doc_freq` of `section_count`
/// sections.
pub fn compute_idf(doc_freq: usize, section_count: usize) -> f32 {
    ((section_count.saturating_sub(doc_freq) as f32 + 0.5) / (doc_freq as f32 + 1.5)).ln_1p()
}

pub struct SearchIndex {
    reader: Arc<InvertedIndexReader>,
    /// For each section, its id minus its parent's id, as a little-endian `u16`.
    parent_offsets: OwnedBytes,
    synonyms: String,
    pack_name: String,
    container: Container,
}

impl SearchIndex {
    pub(crate) fn open(pack: &Pack) -> Result<Self, PackError> {
        let open_reader = || {
            let index =
                tantivy::Index::open(directory::PackDirectory(pack.container.clone())).ok()?;
            let segment = SegmentReader::open(index.searchable_segments().ok()?.first()?).ok()?;
            segment.inverted_index(segment::TEXT_FIELD).ok()
        };
        let make_corrupt_error = || pack.make_error(PackErrorKind::Corrupt);
        Ok(Self {
            reader: open_reader().ok_or_else(make_corrupt_error)?,
            parent_offsets: pack.read_component(PackComponent::Parents)?,
            synonyms: String::from_utf8(pack.read_component(PackComponent::Synonyms)?.to_vec())
                .map_err(|_| make_corrupt_error())?,
            pack_name: pack.name().into(),
            container: pack.container.clone(),
        })
    }

    pub fn section_count(&self) -> usize {
        self.parent_offsets.len() / 2
    }

    /// The synonym groups from `site.toml`.
    pub fn synonyms(&self) -> SynonymTable<'_> {
        SynonymTable(&self.synonyms)
    }

    /// Returns the parent of section `id` in its page's outline. A page's first section is its own
    /// parent.
    pub fn get_parent(&self, id: SectionId) -> SectionId {
        let parent_offset = self
            .parent_offsets
            .as_chunks()
            .0
            .get(id as usize)
            .copied()
            .map_or(0, u16::from_le_bytes);
        id.saturating_sub(parent_offset.into())
    }

    /// Returns the number of sections that contain `term`.
    pub fn get_doc_freq(&self, term: &str) -> Result<usize, PackError> {
        Ok(self
            .find_term_info(term)?
            .map_or(0, |term_info| term_info.doc_freq as usize))
    }

    /// Returns the sections that contain `term`, sorted by id, each with the term's weight: about
    /// 0.4 for a single mention, and about 1 for the section's subject.
    pub fn read_postings(&self, term: &str) -> Result<Vec<(SectionId, f32)>, PackError> {
        let Some(term_info) = self.find_term_info(term)? else {
            return Ok(Vec::new());
        };
        let blocks = self
            .reader
            .read_block_postings_from_terminfo(&term_info, IndexRecordOption::WithFreqs);
        let mut blocks = blocks.map_err(|_| self.make_corrupt_error())?;
        let mut postings =
            Vec::with_capacity(self.section_count().min(term_info.doc_freq as usize));
        while !blocks.docs().is_empty() {
            postings.extend(
                blocks
                    .docs()
                    .iter()
                    .zip(blocks.freqs())
                    .map(|(&id, &scaled_weight)| (id, scaled_weight as f32 / WEIGHT_SCALE)),
            );
            blocks.advance();
        }
        Ok(postings)
    }

    fn find_term_info(&self, term: &str) -> Result<Option<TermInfo>, PackError> {
        self.reader
            .terms()
            .get(term)
            .map_err(|_| self.make_corrupt_error())
    }

    fn make_corrupt_error(&self) -> PackError {
        self.container
            .make_error(&self.pack_name, PackErrorKind::Corrupt)
    }
}

/// Serializes the components from [`PackComponent::Synonyms`] to the last.
pub(crate) fn write_index(site: &Site, pages: &[Page]) -> tantivy::Result<Vec<Vec<u8>>> {
    let outline = outline::build_outline(pages);
    let mut lexicon = lexicon::Lexicon::default();
    let postings = weights::compute_postings(&outline, &mut lexicon);
    let mut terms: Vec<_> = lexicon.terms().collect();
    terms.sort_unstable();
    let postings_lists = terms.into_iter().map(|(term, id)| {
        (
            term,
            postings[id as usize]
                .iter()
                .map(|&(section, weight)| (section, (weight * WEIGHT_SCALE).round() as u32)),
        )
    });
    let compute_parent_offset =
        |(id, node): (usize, &outline::OutlineNode)| u16::try_from(id - node.parent).unwrap_or(0);
    let mut components = vec![
        synonyms::compile_groups(&site.synonyms).into_bytes(),
        outline
            .iter()
            .enumerate()
            .map(compute_parent_offset)
            .flat_map(u16::to_le_bytes)
            .collect(),
        spelling::write_dictionary(lexicon.tokens()),
    ];
    components.extend(segment::write_segment(outline.len(), postings_lists)?);
    Ok(components)
}
