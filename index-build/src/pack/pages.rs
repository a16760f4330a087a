//! The encoding of pages: two fixed-width tables of offsets into postcard records.
//!
//! It is part of the pack format, so every later release must read it.

use std::ops::Range;

use sask_facts::site::SourceSection;
use serde::de::DeserializeOwned;

use super::container::{PackComponent, read_u32};
use super::{Pack, PackError, PackErrorKind, encode_record};
use crate::page::{Page, Section};

/// A page's index in its pack. Pages are sorted by path.
pub type PageId = u32;
/// A section's index in its pack. The sections of a page are consecutive, in document order.
pub type SectionId = u32;

/// A page without its sections.
#[derive(Clone, Debug, PartialEq)]
pub struct PageEntry {
    pub path: String,
    pub title: String,
    pub keywords: Vec<String>,
    pub sections: Range<SectionId>,
}

/// A section without its text.
#[derive(Clone, Debug, PartialEq)]
pub struct SectionHeading {
    pub page: PageId,
    pub line: u32,
    pub level: u8,
    pub text: String,
    pub anchor: String,
}

/// A row of either table is two `u32` values. Each starts a range that ends in the next row.
const ROW_BYTES: usize = 8;
/// LZ4 cannot exceed this ratio, so a larger uncompressed size indicates corruption.
const MAX_COMPRESSION_RATIO: usize = 255;

/// Serializes the components from `PageTable` to `Bodies`. `pages` must be sorted by path.
pub(super) fn write_pages(pages: &[Page]) -> [Vec<u8>; 5] {
    let [
        mut page_table,
        mut entries,
        mut section_table,
        mut headings,
        mut bodies,
    ] = <[Vec<u8>; 5]>::default();
    let encode_row =
        |a: usize, b: usize| [a as u32, b as u32].into_iter().flat_map(u32::to_le_bytes);
    for (id, page) in (0u32..).zip(pages) {
        page_table.extend(encode_row(entries.len(), section_table.len() / ROW_BYTES));
        entries.extend(encode_record(&(&page.path, &page.title, &page.keywords)));
        for section in &page.sections {
            section_table.extend(encode_row(headings.len(), bodies.len()));
            headings.extend(encode_record(&(
                id,
                section.line,
                section.level,
                &section.heading,
                &section.anchor,
            )));
            bodies.extend(lz4_flex::block::compress_prepend_size(&encode_record(&(
                &section.blocks,
                &section.links,
            ))));
        }
    }
    page_table.extend(encode_row(entries.len(), section_table.len() / ROW_BYTES));
    section_table.extend(encode_row(headings.len(), bodies.len()));
    [page_table, entries, section_table, headings, bodies]
}

impl Pack {
    pub fn page_count(&self) -> u32 {
        self.count_rows(PackComponent::PageTable)
    }

    pub fn section_count(&self) -> u32 {
        self.count_rows(PackComponent::SectionTable)
    }

    pub fn read_page_entry(&self, id: PageId) -> Result<PageEntry, PackError> {
        let [entry, sections] = self.read_row(PackComponent::PageTable, id)?;
        let (path, title, keywords) = self.read_record(PackComponent::Pages, entry)?;
        Ok(PageEntry {
            path,
            title,
            keywords,
            sections,
        })
    }

    /// Returns every page entry, sorted by path.
    pub fn read_page_entries(&self) -> Result<Vec<PageEntry>, PackError> {
        let (table, entries) = (
            self.read_component(PackComponent::PageTable)?,
            self.read_component(PackComponent::Pages)?,
        );
        let decode_entry = |rows: &[u8]| {
            let [entry, sections] = decode_ranges(rows);
            let record = entries
                .get(entry.start as usize..entry.end as usize)
                .ok_or_else(|| self.make_error(PackErrorKind::Corrupt))?;
            let (path, title, keywords) = self.decode_record(record)?;
            Ok(PageEntry {
                path,
                title,
                keywords,
                sections,
            })
        };
        table
            .windows(2 * ROW_BYTES)
            .step_by(ROW_BYTES)
            .map(decode_entry)
            .collect()
    }

    pub fn read_heading(&self, id: SectionId) -> Result<SectionHeading, PackError> {
        let [heading, _] = self.read_row(PackComponent::SectionTable, id)?;
        let (page, line, level, text, anchor) =
            self.read_record(PackComponent::Headings, heading)?;
        Ok(SectionHeading {
            page,
            line,
            level,
            text,
            anchor,
        })
    }

    /// Returns section `id` with its blocks and links.
    pub fn read_section(&self, id: SectionId) -> Result<Section, PackError> {
        let SectionHeading {
            line,
            level,
            text: heading,
            anchor,
            ..
        } = self.read_heading(id)?;
        let [_, body] = self.read_row(PackComponent::SectionTable, id)?;
        let compressed = self.read_range(
            PackComponent::Bodies,
            body.start as usize..body.end as usize,
        )?;
        let body = read_u32(&compressed, 0)
            .filter(|size| *size as usize / MAX_COMPRESSION_RATIO <= compressed.len())
            .and_then(|_| lz4_flex::block::decompress_size_prepended(&compressed).ok())
            .ok_or_else(|| self.make_error(PackErrorKind::Corrupt))?;
        let (blocks, links) = self.decode_record(&body)?;
        Ok(Section {
            line,
            level,
            heading,
            anchor,
            blocks,
            links,
        })
    }

    /// Returns page `id` with all its sections.
    pub fn read_page(&self, id: PageId) -> Result<Page, PackError> {
        let PageEntry {
            path,
            title,
            keywords,
            sections,
        } = self.read_page_entry(id)?;
        let sections = sections
            .map(|id| self.read_section(id))
            .collect::<Result<_, _>>()?;
        Ok(Page {
            path,
            title,
            keywords,
            sections,
        })
    }

    pub fn find_page(&self, path: &str) -> Result<Option<PageId>, PackError> {
        let mut range = 0..self.page_count();
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            match self.read_page_entry(middle)?.path.as_str().cmp(path) {
                std::cmp::Ordering::Less => range.start = middle + 1,
                std::cmp::Ordering::Greater => range.end = middle,
                std::cmp::Ordering::Equal => return Ok(Some(middle)),
            }
        }
        Ok(None)
    }

    /// Returns the first section of the page at `path` whose heading satisfies `predicate`.
    pub fn find_section(
        &self,
        path: &str,
        predicate: impl Fn(&SectionHeading) -> bool,
    ) -> Result<Option<SectionId>, PackError> {
        let Some(page) = self.find_page(path)? else {
            return Ok(None);
        };
        for id in self.read_page_entry(page)?.sections {
            if predicate(&self.read_heading(id)?) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// Returns the section that a `source` in `site.toml` cites.
    pub fn find_source_section(
        &self,
        source: &SourceSection,
    ) -> Result<Option<SectionId>, PackError> {
        self.find_section(&source.path, |heading| {
            matches_anchor(source, &heading.anchor)
        })
    }

    fn count_rows(&self, table: PackComponent) -> u32 {
        (self.container.component_len(table) / ROW_BYTES).saturating_sub(1) as u32
    }

    fn read_row(&self, table: PackComponent, index: u32) -> Result<[Range<u32>; 2], PackError> {
        let start = index as usize * ROW_BYTES;
        Ok(decode_ranges(
            &self.read_range(table, start..start + 2 * ROW_BYTES)?,
        ))
    }

    fn read_record<T: DeserializeOwned>(
        &self,
        component: PackComponent,
        range: Range<u32>,
    ) -> Result<T, PackError> {
        self.decode_record(&self.read_range(component, range.start as usize..range.end as usize)?)
    }
}

/// Decodes the two ranges that start in the first of two consecutive `rows`.
fn decode_ranges(rows: &[u8]) -> [Range<u32>; 2] {
    let read_offset = |index| read_u32(rows, index).unwrap_or_default();
    [
        read_offset(0)..read_offset(2),
        read_offset(1)..read_offset(3),
    ]
}

/// Whether `source` has no anchor, or one that equals `anchor` in lowercase.
pub(crate) fn matches_anchor(source: &SourceSection, anchor: &str) -> bool {
    source
        .anchor
        .as_ref()
        .is_none_or(|expected| *expected == anchor.to_lowercase())
}
