//! Caches the reindexed copy of a pack whose index revision differs from this release's.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use sask_index_build::pack::{INDEX_REVISION, PackFile};
use sask_index_build::{Pack, PackError};

use crate::util::files;

/// Opens the pack at `path`. One of another index revision is reindexed and stored in the directory
/// that `get_cache_directory` returns. Without a writable cache it is reindexed on every call.
pub(super) fn open_pack(
    path: &Path,
    get_cache_directory: impl FnOnce() -> Option<PathBuf>,
) -> Result<Pack, PackError> {
    let original = PackFile::open(path)?;
    if original.is_current() {
        return original.into_pack();
    }
    let Some(cache_directory) = get_cache_directory() else {
        return original.into_pack();
    };
    let cache_path = cache_directory.join(format_cache_file_name(path));
    if let Ok(cached) = PackFile::open(&cache_path)
        && cached.is_current()
        && cached.source_digest() == original.source_digest()
    {
        return cached.into_pack();
    }
    let bytes = original.reindex()?;
    // A full or read-only cache only makes the next call slower.
    let _ = fs::create_dir_all(&cache_directory)
        .and_then(|()| files::replace_private(&cache_path, &bytes));
    Pack::from_vec(&path.display().to_string(), bytes)
}

/// The name depends on the pack's path, not its content, so a new version overwrites the old entry.
fn format_cache_file_name(pack_path: &Path) -> String {
    let mut hasher = DefaultHasher::new();
    std::path::absolute(pack_path)
        .unwrap_or_else(|_| pack_path.to_owned())
        .hash(&mut hasher);
    format!("{:016x}-r{INDEX_REVISION}.sask", hasher.finish())
}

#[cfg(test)]
mod tests {
    use sask_index_build::pack;

    use super::*;

    /// Has index revision 1.
    const OLD_PACK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.sask");

    /// Returns the name of the file that was opened.
    fn open_old_pack(cache_directory: Option<&Path>) -> String {
        let pack = open_pack(Path::new(OLD_PACK), || cache_directory.map(Path::to_owned)).unwrap();
        assert_eq!(pack.read_site().unwrap().name, "Heron");
        pack.name().to_owned()
    }

    #[test]
    fn reindexes_once_and_replaces_an_invalid_cache_entry() {
        let cache = tempfile::tempdir().unwrap();
        let cache_path = cache
            .path()
            .join(format_cache_file_name(Path::new(OLD_PACK)));
        let other_pack = pack::write_pack(Some("format = 1"), Vec::new()).unwrap();
        for invalid_entry in [None, Some(b"truncated".to_vec()), Some(other_pack)] {
            if let Some(bytes) = invalid_entry {
                fs::write(&cache_path, bytes).unwrap();
            }
            assert_eq!(open_old_pack(Some(cache.path())), OLD_PACK);
            assert_eq!(Path::new(&open_old_pack(Some(cache.path()))), cache_path);
            assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 1);
        }
    }

    #[test]
    fn opens_without_a_writable_cache() {
        assert_eq!(open_old_pack(None), OLD_PACK);
        assert_eq!(
            open_old_pack(Some(&Path::new(OLD_PACK).join("cache"))),
            OLD_PACK
        );
    }
}
