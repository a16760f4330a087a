//! A read-only tantivy `Directory` over the components of a pack. It takes no lock.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use tantivy::HasLen;
use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    Directory, DirectoryLock, FileHandle, Lock, OwnedBytes, WatchCallback, WatchHandle, WritePtr,
};

use crate::pack::container::{Container, PackComponent};

pub(super) const META_FILE: &str = "meta.json";

/// The file name suffix of each file of a single-segment index, in the order of [`PackComponent`].
pub(super) const INDEX_FILES: [(&str, PackComponent); 7] = [
    (META_FILE, PackComponent::IndexMeta),
    (".term", PackComponent::Terms),
    (".idx", PackComponent::Postings),
    (".pos", PackComponent::Positions),
    (".fieldnorm", PackComponent::FieldNorms),
    (".fast", PackComponent::FastFields),
    (".store", PackComponent::Store),
];

#[derive(Clone)]
pub(super) struct PackDirectory(pub Container);

struct ComponentFile(Container, PackComponent);

impl PackDirectory {
    fn open_file(&self, path: &Path) -> Result<ComponentFile, OpenReadError> {
        let name = path.as_os_str().as_encoded_bytes();
        let entry = INDEX_FILES
            .iter()
            .find(|(suffix, _)| name.ends_with(suffix.as_bytes()));
        let (_, component) = entry.ok_or_else(|| OpenReadError::FileDoesNotExist(path.into()))?;
        Ok(ComponentFile(self.0.clone(), *component))
    }
}

fn make_read_only_error() -> io::Error {
    io::ErrorKind::ReadOnlyFilesystem.into()
}

impl Directory for PackDirectory {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        Ok(Arc::new(self.open_file(path)?))
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        Ok(self.open_file(path).is_ok())
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        let file = self.open_file(path)?;
        let bytes = file.read_bytes(0..file.len());
        Ok(bytes
            .map_err(|error| OpenReadError::wrap_io_error(error, path.into()))?
            .to_vec())
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        Err(DeleteError::IoError {
            io_error: make_read_only_error().into(),
            filepath: path.into(),
        })
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        Err(OpenWriteError::wrap_io_error(
            make_read_only_error(),
            path.into(),
        ))
    }

    fn atomic_write(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        Err(make_read_only_error())
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn acquire_lock(&self, _: &Lock) -> Result<DirectoryLock, LockError> {
        Ok(Box::new(()).into())
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}

impl FileHandle for ComponentFile {
    fn read_bytes(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        self.0.read_range(self.1, range).map_err(io::Error::other)
    }
}

impl HasLen for ComponentFile {
    fn len(&self) -> usize {
        self.0.component_len(self.1)
    }
}

impl fmt::Debug for PackDirectory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("PackDirectory")
    }
}

impl fmt::Debug for ComponentFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.1.fmt(f)
    }
}
