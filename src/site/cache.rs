//! The per-user cache directory: private files, their ages, and locks.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::paths::{get_absolute_path, get_xdg_directory};
use crate::util::files;

/// The configuration of 1,000 partitions takes about 100 kB.
const MAX_ENTRY_BYTES: u64 = 64 << 20;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Stored under the home directory, or in a runtime directory if that is full or read-only.
pub(super) struct UserCache {
    home_directory: Option<PathBuf>,
    runtime_directory: PathBuf,
    pub uid: u32,
}

pub(super) struct CacheEntry {
    pub bytes: Vec<u8>,
    pub path: PathBuf,
    pub modified_at: SystemTime,
}

pub(super) enum LockResult {
    /// Held until the file is dropped or the process exits.
    Acquired(#[expect(dead_code, reason = "only its lifetime matters")] File),
    TimedOut,
    /// No cache directory is writable and supports locks.
    Unsupported,
}

impl UserCache {
    pub(super) fn for_current_user() -> Self {
        let uid = rustix::process::geteuid().as_raw();
        let runtime_base = get_absolute_path("XDG_RUNTIME_DIR")
            .or_else(|| get_absolute_path("TMPDIR"))
            .unwrap_or_else(|| "/tmp".into());
        Self {
            home_directory: get_xdg_directory("XDG_CACHE_HOME", ".cache"),
            runtime_directory: runtime_base.join(format!("sask-{uid}")),
            uid,
        }
    }

    /// Any user can create a directory in /tmp, so the runtime directory must have mode 0700 and
    /// belong to `uid`.
    fn is_trusted(&self, directory: &Path) -> bool {
        directory != self.runtime_directory
            || fs::symlink_metadata(directory).is_ok_and(|metadata| {
                metadata.is_dir() && metadata.uid() == self.uid && metadata.mode() & 0o077 == 0
            })
    }

    fn list_directories(&self) -> impl Iterator<Item = &Path> {
        (self.home_directory.iter())
            .chain([&self.runtime_directory])
            .map(PathBuf::as_path)
    }

    /// Lazy, so a hit in the home directory costs no `stat` of the runtime directory.
    fn list_readable_directories(&self) -> impl Iterator<Item = &Path> {
        self.list_directories()
            .filter(|directory| self.is_trusted(directory))
    }

    /// Creates each directory when the iterator reaches it, and skips it on failure.
    pub(super) fn create_directories(&self) -> impl Iterator<Item = &Path> {
        self.list_directories().filter(|directory| {
            let result = DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(directory);
            result.is_ok() && self.is_trusted(directory)
        })
    }

    /// The entry called `name` from each directory that has one.
    pub(super) fn read_entries(&self, name: String) -> impl Iterator<Item = CacheEntry> {
        self.list_readable_directories()
            .filter_map(move |directory| read_entry(directory.join(&name)).ok())
    }

    pub(super) fn read_entries_with_suffix(
        &self,
        suffix: &str,
    ) -> impl Iterator<Item = CacheEntry> {
        self.list_files()
            .filter(move |path| (path.as_os_str().as_encoded_bytes()).ends_with(suffix.as_bytes()))
            .filter_map(|path| read_entry(path).ok())
    }

    fn list_files(&self) -> impl Iterator<Item = PathBuf> {
        self.list_readable_directories()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    }

    /// Writes a file of mode 0600 into the first directory that accepts it, and returns its path.
    pub(super) fn write_entry(&self, name: &str, bytes: &[u8]) -> Option<PathBuf> {
        self.create_directories()
            .map(|directory| directory.join(name))
            .find(|path| files::replace_private(path, bytes).is_ok())
    }

    /// Ignores errors.
    pub(super) fn remove_entry(&self, name: &str) {
        self.list_readable_directories()
            .for_each(|directory| drop(fs::remove_file(directory.join(name))));
    }

    /// Removes the files whose name has one of `prefixes` and whose age exceeds `max_age`. Ignores errors.
    pub(super) fn prune_entries(&self, prefixes: &[&str], max_age: Duration) {
        for path in self.list_files() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if prefixes.iter().any(|prefix| name.starts_with(prefix))
                && get_modification_time(&path).is_some_and(|time| compute_age(time) > max_age)
            {
                let _ = fs::remove_file(path);
            }
        }
    }

    /// Waits at most `timeout` for an exclusive lock on the file `name`.
    pub(super) fn acquire_lock(&self, name: &str, timeout: Duration) -> LockResult {
        let start = Instant::now();
        for directory in self.create_directories() {
            let opened = File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .mode(0o600)
                .open(directory.join(name));
            let Ok(file) = opened else { continue };
            loop {
                match file.try_lock() {
                    Ok(()) => return LockResult::Acquired(file),
                    Err(TryLockError::WouldBlock) if start.elapsed() >= timeout => {
                        return LockResult::TimedOut;
                    }
                    Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_POLL_INTERVAL),
                    // Some parallel file systems are mounted without lock support.
                    Err(TryLockError::Error(_)) => break,
                }
            }
        }
        LockResult::Unsupported
    }
}

fn read_entry(path: PathBuf) -> io::Result<CacheEntry> {
    let mut file = File::open(&path)?;
    let metadata = file.metadata()?;
    let mut bytes = vec![0; metadata.len().min(MAX_ENTRY_BYTES) as usize];
    file.read_exact(&mut bytes)?;
    Ok(CacheEntry {
        bytes,
        path,
        modified_at: metadata.modified()?,
    })
}

pub(super) fn get_modification_time(path: &Path) -> Option<SystemTime> {
    fs::metadata(path)
        .and_then(|metadata| metadata.modified())
        .ok()
}

/// The absolute difference from now: a file server's clock may be ahead, and a timestamp in the
/// far future must still expire.
pub(super) fn compute_age(timestamp: SystemTime) -> Duration {
    timestamp.elapsed().unwrap_or_else(|error| error.duration())
}
