//! The container format of a pack: a header, a checksum for each block, and the components.
//!
//! Every read goes through [`Container::read_range`], which verifies only the blocks that it
//! touches.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use tantivy::directory::OwnedBytes;

use super::storage::Storage;
use super::{PackError, PackErrorKind};

const MAGIC: &[u8; 8] = b"saskpack";
/// The version of this layout and of the source components' encoding. A higher version is rejected.
pub const PACK_FORMAT: u32 = 1;
/// Offsets are 32 bits wide. A site of 7,000 pages takes about 50 MiB.
pub const MAX_PACK_BYTES: usize = 1 << 30;
const BLOCK_BYTES: usize = 4096;
const BLOCK_CACHE_SLOTS: usize = 31;
/// The magic bytes, then the format, revision, source digest and component count.
const FIXED_HEADER_BYTES: usize = MAGIC.len() + 4 * 4;

/// The components in storage order. Those up to `Bodies` are the source, which every release can
/// read. The rest are derived, and only a release with the same index revision reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PackComponent {
    SiteToml,
    PageTable,
    Pages,
    SectionTable,
    Headings,
    Bodies,
    Site,
    BaseUrl,
    Names,
    Synonyms,
    Parents,
    Spellings,
    IndexMeta,
    Terms,
    Postings,
    Positions,
    FieldNorms,
    FastFields,
    Store,
}

const MAX_COMPONENTS: usize = 256;
const SOURCE_COMPONENT_COUNT: usize = PackComponent::Bodies as usize + 1;

type BlockCache = [Option<(usize, OwnedBytes)>; BLOCK_CACHE_SLOTS];

#[derive(Clone)]
pub(crate) struct Container {
    pub revision: u32,
    /// A checksum of the source components, which identifies the pack's content.
    pub source_digest: u32,
    /// The end offset of each component in `body`.
    component_ends: OwnedBytes,
    checksums: OwnedBytes,
    storage: Storage,
    /// The range of the components in `storage`.
    body: Range<usize>,
    /// A direct-mapped cache of verified blocks, by block index. A query rereads the same table
    /// blocks often.
    block_cache: Arc<Mutex<BlockCache>>,
}

/// Returns the little-endian `u32` at `index` in `table`.
pub(crate) fn read_u32(table: &[u8], index: usize) -> Option<u32> {
    table
        .as_chunks()
        .0
        .get(index)
        .copied()
        .map(u32::from_le_bytes)
}

impl Container {
    /// Validates the header and the total length, and reads the checksums.
    pub(super) fn open(storage: Storage) -> Result<Self, PackErrorKind> {
        let max_header_bytes = FIXED_HEADER_BYTES + 4 * (MAX_COMPONENTS + 1);
        let bytes = storage
            .read_range(0..storage.len().min(max_header_bytes))
            .map_err(PackErrorKind::Io)?;
        let Some(header) = bytes.strip_prefix(MAGIC) else {
            return Err(if MAGIC.starts_with(&bytes) {
                PackErrorKind::Truncated
            } else {
                PackErrorKind::NotAPack
            });
        };
        if storage.len() > MAX_PACK_BYTES {
            return Err(PackErrorKind::TooLarge);
        }
        let read_field = |index| read_u32(header, index).ok_or(PackErrorKind::Truncated);
        let (format, revision, digest, component_count) = (
            read_field(0)?,
            read_field(1)?,
            read_field(2)?,
            read_field(3)? as usize,
        );
        if format > PACK_FORMAT {
            return Err(PackErrorKind::UnsupportedFormat(format));
        }
        if !(SOURCE_COMPONENT_COUNT..=MAX_COMPONENTS).contains(&component_count) {
            return Err(PackErrorKind::Corrupt);
        }
        let ends = FIXED_HEADER_BYTES..FIXED_HEADER_BYTES + 4 * component_count;
        if read_field(4 + component_count)? != crc32fast::hash(&bytes[..ends.end]) {
            return Err(PackErrorKind::Corrupt);
        }
        let body_len = read_field(3 + component_count)? as usize;
        let checksums = ends.end + 4..ends.end + 4 + 4 * body_len.div_ceil(BLOCK_BYTES);
        let body = checksums.end..checksums.end + body_len;
        if storage.len() != body.end {
            return Err(if storage.len() < body.end {
                PackErrorKind::Truncated
            } else {
                PackErrorKind::Corrupt
            });
        }
        let checksums = storage.read_range(checksums).map_err(PackErrorKind::Io)?;
        Ok(Self {
            revision,
            source_digest: digest,
            component_ends: bytes.slice(ends),
            checksums,
            storage,
            body,
            block_cache: Arc::default(),
        })
    }

    pub(crate) fn enable_memory_mapping(&self) {
        self.storage.enable_memory_mapping();
    }

    /// Replaces `kind` with `Overwritten` if the file has changed since it was opened.
    pub(crate) fn make_error(&self, pack_name: &str, kind: PackErrorKind) -> PackError {
        PackError {
            name: pack_name.into(),
            kind: if self.storage.is_modified() {
                PackErrorKind::Overwritten
            } else {
                kind
            },
        }
    }

    fn locate_component(&self, component: PackComponent) -> Range<usize> {
        let get_end_offset = |index| {
            read_u32(&self.component_ends, index).map_or(self.body.len(), |end| end as usize)
        };
        (component as usize)
            .checked_sub(1)
            .map_or(0, get_end_offset)..get_end_offset(component as usize)
    }

    pub(crate) fn component_len(&self, component: PackComponent) -> usize {
        self.locate_component(component).len()
    }

    /// Returns the verified bytes in `range` of `component`.
    pub(crate) fn read_range(
        &self,
        component: PackComponent,
        range: Range<usize>,
    ) -> Result<OwnedBytes, PackErrorKind> {
        let component_range = self.locate_component(component);
        if range.start > range.end
            || range.end > component_range.len()
            || component_range.start.max(component_range.end) > self.body.len()
        {
            return Err(PackErrorKind::Corrupt);
        }
        let range = component_range.start + range.start..component_range.start + range.end;
        let blocks = range.start / BLOCK_BYTES..range.end.div_ceil(BLOCK_BYTES);
        let range_in_blocks =
            range.start - blocks.start * BLOCK_BYTES..range.end - blocks.start * BLOCK_BYTES;
        if blocks.len() != 1 {
            return Ok(self.read_verified_blocks(blocks)?.slice(range_in_blocks));
        }
        let slot = &mut self
            .block_cache
            .lock()
            .unwrap_or_else(PoisonError::into_inner)[blocks.start % BLOCK_CACHE_SLOTS];
        match slot {
            Some((block_index, block)) if *block_index == blocks.start => {
                Ok(block.slice(range_in_blocks))
            }
            _ => Ok(slot
                .insert((blocks.start, self.read_verified_blocks(blocks)?))
                .1
                .slice(range_in_blocks)),
        }
    }

    fn read_verified_blocks(&self, blocks: Range<usize>) -> Result<OwnedBytes, PackErrorKind> {
        let get_block_offset =
            |block: usize| self.body.start + (block * BLOCK_BYTES).min(self.body.len());
        let bytes = self
            .storage
            .read_range(get_block_offset(blocks.start)..get_block_offset(blocks.end))
            .map_err(PackErrorKind::Io)?;
        let is_valid = blocks
            .zip(bytes.chunks(BLOCK_BYTES))
            .all(|(index, block)| read_u32(&self.checksums, index) == Some(crc32fast::hash(block)));
        if is_valid {
            Ok(bytes)
        } else {
            Err(PackErrorKind::Corrupt)
        }
    }

    pub(crate) fn read_component(
        &self,
        component: PackComponent,
    ) -> Result<OwnedBytes, PackErrorKind> {
        self.read_range(component, 0..self.component_len(component))
    }
}

/// Serializes `components`, which must be in the order of [`PackComponent`].
pub(crate) fn write_container(
    revision: u32,
    components: &[Vec<u8>],
) -> Result<Vec<u8>, PackErrorKind> {
    let body = components.concat();
    if body.len() + body.len() / 512 > MAX_PACK_BYTES {
        return Err(PackErrorKind::TooLarge);
    }
    let ends = components.iter().scan(0, |end, component| {
        *end += component.len() as u32;
        Some(*end)
    });
    let source_len = components
        .iter()
        .take(SOURCE_COMPONENT_COUNT)
        .map(Vec::len)
        .sum();
    let fields = [
        PACK_FORMAT,
        revision,
        crc32fast::hash(&body[..source_len]),
        components.len() as u32,
    ];
    let mut pack = MAGIC.to_vec();
    pack.extend(fields.into_iter().chain(ends).flat_map(u32::to_le_bytes));
    pack.extend(crc32fast::hash(&pack).to_le_bytes());
    pack.extend(
        body.chunks(BLOCK_BYTES)
            .map(crc32fast::hash)
            .flat_map(u32::to_le_bytes),
    );
    pack.extend(body);
    Ok(pack)
}
