//! Finds a page by its file name or title, without reading other pages.

use super::container::{PackComponent, read_u32};
use super::{Pack, PackError, PageEntry, PageId};
use crate::page::Page;

/// A row is the hash of a normalized name, and a page id.
const ROW_BYTES: usize = 8;

/// Returns the file stem of `path`, or the directory name for an index page.
pub fn get_page_name(path: &str) -> &str {
    split_page_path(path).next_back().unwrap_or("index")
}

/// Splits `path` into its components, without the extension, `index` and `readme`.
pub fn split_page_path(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    let stem = path
        .rsplit_once('.')
        .filter(|(_, extension)| !extension.contains('/'))
        .map_or(path, |(stem, _)| stem);
    stem.split('/').filter(|name| {
        !["", "index", "readme"]
            .iter()
            .any(|generic_name| generic_name.eq_ignore_ascii_case(name))
    })
}

/// Returns the letters and digits of `text`, in lowercase.
pub fn normalize_name(text: &str) -> String {
    text.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

fn hash_name(name: &str) -> u32 {
    crc32fast::hash(normalize_name(name).as_bytes())
}

pub(super) fn write_name_index(pages: &[Page]) -> Vec<u8> {
    let names = (0u32..).zip(pages).flat_map(|(id, page)| {
        [
            [hash_name(get_page_name(&page.path)), id],
            [hash_name(&page.title), id],
        ]
    });
    let mut rows: Vec<_> = names.collect();
    rows.sort_unstable();
    rows.dedup();
    rows.into_iter()
        .flatten()
        .flat_map(u32::to_le_bytes)
        .collect()
}

impl Pack {
    /// Returns the pages whose [`get_page_name`] or title equals `name` after [`normalize_name`],
    /// sorted by path.
    pub fn find_pages_by_name(&self, name: &str) -> Result<Vec<(PageId, PageEntry)>, PackError> {
        let (table, hash, normalized_name) = (
            self.read_component(PackComponent::Names)?,
            hash_name(name),
            normalize_name(name),
        );
        let rows = table.as_chunks::<ROW_BYTES>().0;
        let first_row = rows.partition_point(|row| read_u32(row, 0) < Some(hash));
        let ids = rows[first_row..]
            .iter()
            .take_while(|row| read_u32(*row, 0) == Some(hash))
            .filter_map(|row| read_u32(row, 1));
        let mut pages = ids
            .map(|id| Ok((id, self.read_page_entry(id)?)))
            .collect::<Result<Vec<_>, _>>()?;
        pages.retain(|(_, page)| {
            [get_page_name(&page.path), &page.title]
                .into_iter()
                .any(|page_name| normalize_name(page_name) == normalized_name)
        });
        Ok(pages)
    }
}
