//! The backing store of a pack: a byte buffer, or a file that is read by range.

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use memmap2::MmapOptions;
use tantivy::directory::OwnedBytes;

/// From this size on, mapping a range is faster than copying it. The whole file is never mapped,
/// because the kernel's fault-around would then map megabytes for each small read.
pub(super) const MIN_MAPPED_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(super) enum Storage {
    Memory(OwnedBytes),
    File(Arc<FileStorage>),
}

pub(super) struct FileStorage {
    file: File,
    metadata_at_open: Metadata,
    is_mapping_enabled: AtomicBool,
}

impl Storage {
    pub(super) fn from_file(file: File) -> io::Result<Self> {
        Ok(Self::File(Arc::new(FileStorage {
            metadata_at_open: file.metadata()?,
            file,
            is_mapping_enabled: false.into(),
        })))
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::File(storage) => {
                usize::try_from(storage.metadata_at_open.len()).unwrap_or(usize::MAX)
            }
        }
    }

    pub(super) fn enable_memory_mapping(&self) {
        if let Self::File(storage) = self {
            storage.is_mapping_enabled.store(true, Ordering::Relaxed);
        }
    }

    /// Whether the file's size or modification time has changed since it was opened.
    pub(super) fn is_modified(&self) -> bool {
        matches!(self, Self::File(storage) if storage.is_modified())
    }

    /// `range` must end at or before [`Self::len`].
    pub(super) fn read_range(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        match self {
            Self::Memory(bytes) => Ok(bytes.slice(range)),
            Self::File(storage) => storage.read_range(range),
        }
    }
}

impl FileStorage {
    fn is_modified(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| {
            metadata.len() != self.metadata_at_open.len()
                || metadata.modified().ok() != self.metadata_at_open.modified().ok()
        })
    }

    fn read_range(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        if range.len() >= MIN_MAPPED_BYTES
            && self.is_mapping_enabled.load(Ordering::Relaxed)
            && !self.is_modified()
        {
            let mut options = MmapOptions::new();
            options.offset(range.start as u64).len(range.len());
            // SAFETY: the mapping is read-only, the file is unmodified, and mapping is enabled only
            // in a process that exits after one question.
            return unsafe { options.map(&self.file) }.map(OwnedBytes::new);
        }
        let mut bytes = vec![0; range.len()];
        self.file.read_exact_at(&mut bytes, range.start as u64)?;
        Ok(OwnedBytes::new(bytes))
    }
}
