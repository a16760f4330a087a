//! Opens a pack file of any index revision.

use std::fs::{self, File};
use std::path::Path;

use super::storage::Storage;
use super::{INDEX_REVISION, Pack, PackError, PackErrorKind};

/// A pack file whose index revision may differ from [`REVISION`].
pub struct PackFile(Pack);

impl PackFile {
    /// Reads and verifies the header only.
    pub fn open(path: &Path) -> Result<Self, PackError> {
        let name = path.display().to_string();
        match open_storage(path) {
            Ok(storage) => Pack::from_storage(&name, storage).map(Self),
            Err(kind) => Err(PackError { name, kind }),
        }
    }

    /// Whether the index revision is [`REVISION`], so that [`Self::into_pack`] does not reindex.
    pub fn is_current(&self) -> bool {
        self.0.container.revision == INDEX_REVISION
    }

    /// A checksum of `site.toml` and the pages, which reindexing preserves.
    pub fn source_digest(&self) -> u32 {
        self.0.container.source_digest
    }

    /// Returns the bytes of a pack with the same source and the current index revision.
    pub fn reindex(&self) -> Result<Vec<u8>, PackError> {
        self.0.reindex()
    }

    /// Returns the pack, reindexed in memory if its index revision is not current.
    pub fn into_pack(self) -> Result<Pack, PackError> {
        self.0.into_current()
    }
}

fn open_storage(path: &Path) -> Result<Storage, PackErrorKind> {
    // Opening a named pipe would block until it has a writer.
    if !fs::metadata(path).map_err(PackErrorKind::Io)?.is_file() {
        return Err(PackErrorKind::NotAPack);
    }
    File::open(path)
        .and_then(Storage::from_file)
        .map_err(PackErrorKind::Io)
}
