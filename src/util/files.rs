//! File helpers, chiefly atomic replacement: a kill or a full disk leaves the old file intact.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD, XattrFlags};
use rustix::io::Errno;
use tempfile::NamedTempFile;

/// Linux's limit on the symbolic links in one path lookup.
const MAX_SYMLINK_DEPTH: usize = 40;
/// Linux's limit on the size of an extended attribute, and of the list of names.
const MAX_XATTR_BYTES: usize = 64 << 10;
const POSIX_ACL_XATTR: &str = "system.posix_acl_access";
/// Extended attributes in which the kernel or the file system describes one inode: its
/// storage layout, identifier or checksum. They are invalid on any other inode.
const INODE_XATTR_PREFIXES: [&str; 15] = [
    "afs.",
    "ceph.",
    "gpfs.",
    "lustre.",
    "security.evm",
    "security.ima",
    "trusted.SGI_",
    "trusted.gfid",
    "trusted.glusterfs",
    "trusted.hsm",
    "trusted.link",
    "trusted.lma",
    "trusted.lov",
    "trusted.overlay",
    "trusted.som",
];

type Xattrs = BTreeMap<Vec<u8>, Vec<u8>>;

/// Atomically makes `bytes` the content of `path`, following symbolic links.
///
/// An existing file keeps its owner, group, mode, ACL and extended attributes. If that is
/// impossible, or the user may not write the file, it is unchanged and the error names the
/// cause. A new file gets the permissions of the umask or of the directory's default ACL.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = resolve_symlinks(path)?;
    let temporary = match fs::metadata(&target) {
        Ok(original) => {
            ensure_writable(&target, &original)?;
            // Mode 0600 also masks an inherited ACL until the original's permissions apply.
            let temporary = write_temporary(&target, bytes, 0o600)?;
            copy_access_control(&target, &original, &temporary)?;
            temporary
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            write_temporary(&target, bytes, 0o666)?
        }
        Err(error) => return Err(error),
    };
    persist(temporary, &target)
}

/// Atomically replaces `path` with a file that only the user can read, as for a cache entry.
pub fn replace_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    persist(write_temporary(path, bytes, 0o600)?, path)
}

/// Expands a leading `~/` in a word that no shell has processed.
pub fn expand_tilde(word: impl AsRef<str>) -> OsString {
    match (word.as_ref().strip_prefix("~/"), std::env::var_os("HOME")) {
        (Some(rest), Some(home)) => Path::new(&home).join(rest).into(),
        _ => word.as_ref().into(),
    }
}

/// Unlike `fs::canonicalize`, this also resolves a link whose target does not exist yet.
fn resolve_symlinks(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_SYMLINK_DEPTH {
        if !path.is_symlink() {
            return Ok(path);
        }
        // The kernel refuses to follow another user's link in a sticky directory; so does this.
        fs::exists(&path)?;
        path = path.with_file_name("").join(path.read_link()?);
    }
    Err(Errno::LOOP.into())
}

/// A rename needs only the directory's permission, so the file's own is checked here.
fn ensure_writable(path: &Path, metadata: &Metadata) -> io::Result<()> {
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.permissions().readonly() {
        let kind = io::ErrorKind::PermissionDenied;
        return Err(io::Error::new(kind, "it is read-only"));
    }
    rustix::fs::accessat(CWD, path, Access::WRITE_OK, AtFlags::empty())
        .map_err(|error| add_context(error, "it is not writable"))
}

fn write_temporary(target: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let directory = target
        .parent()
        .filter(|directory| !directory.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let mut temporary = tempfile::Builder::new()
        .prefix(".sask-")
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(directory)?;
    temporary.write_all(bytes)?;
    Ok(temporary)
}

fn persist(temporary: NamedTempFile, target: &Path) -> io::Result<()> {
    temporary.as_file().sync_all()?;
    temporary.persist(target)?;
    Ok(())
}

/// The order never grants more than `original` does: owner and group, then the ACL, then the mode.
fn copy_access_control(
    source: &Path,
    original: &Metadata,
    temporary: &NamedTempFile,
) -> io::Result<()> {
    let file = temporary.as_file();
    copy_ownership(original, file)?;
    copy_xattrs(source, temporary)?;
    // A redundant chmod would rewrite an NFSv4 ACL.
    if file.metadata()?.mode() != original.mode() {
        file.set_permissions(original.permissions())?;
    }
    // The kernel drops the setgid bit without an error, as some file systems drop a chown.
    let copy = file.metadata()?;
    if (copy.uid(), copy.gid(), copy.mode()) != (original.uid(), original.gid(), original.mode()) {
        return Err(io::Error::other(format!(
            "its owner, group and mode ({}:{} {:04o}) cannot be preserved",
            original.uid(),
            original.gid(),
            original.mode() & 0o7777
        )));
    }
    Ok(())
}

fn copy_ownership(original: &Metadata, file: &File) -> io::Result<()> {
    let (copy, uid, gid) = (file.metadata()?, original.uid(), original.gid());
    if copy.uid() != uid {
        fchown(file, Some(uid), None).map_err(|error| {
            add_context(error, &format!("its owner (UID {uid}) cannot be preserved"))
        })?;
    }
    if copy.gid() != gid {
        fchown(file, None, Some(gid)).map_err(|error| {
            add_context(error, &format!("its group (GID {gid}) cannot be preserved"))
        })?;
    }
    Ok(())
}

fn copy_xattrs(source: &Path, temporary: &NamedTempFile) -> io::Result<()> {
    let original = read_xattrs(source)
        .map_err(|error| add_context(error, "its extended attributes cannot be read"))?;
    let inherited = read_xattrs(temporary.path())?;
    let acl_name = POSIX_ACL_XATTR.as_bytes();
    if inherited.contains_key(acl_name) && !original.contains_key(acl_name) {
        rustix::fs::fremovexattr(temporary, acl_name).map_err(|error| {
            add_context(error, "it would inherit the default ACL of its directory")
        })?;
    }
    // In reverse order `user.*`, which needs write permission, precedes the ACL in `system.*`.
    for (name, value) in original.iter().rev() {
        if inherited.get(name) != Some(value) {
            rustix::fs::fsetxattr(temporary, &name[..], value, XattrFlags::empty()).map_err(
                |error| {
                    let name = name.escape_ascii();
                    let context = format!("its extended attribute {name} cannot be preserved");
                    add_context(error, &context)
                },
            )?;
        }
    }
    Ok(())
}

/// The transferable extended attributes of `path`; none if the file system has no support for them.
fn read_xattrs(path: &Path) -> io::Result<Xattrs> {
    let mut buffer = vec![0; MAX_XATTR_BYTES];
    let names = match rustix::fs::listxattr(path, &mut buffer[..]) {
        Ok(length) => buffer[..length].to_vec(),
        Err(Errno::NOTSUP | Errno::NOSYS) => Vec::new(),
        Err(error) => return Err(error.into()),
    };
    let mut xattrs = Xattrs::new();
    for name in names
        .split(|byte| *byte == 0)
        .filter(|name| is_transferable(name))
    {
        match rustix::fs::getxattr(path, name, &mut buffer[..]) {
            Ok(length) => drop(xattrs.insert(name.to_vec(), buffer[..length].to_vec())),
            // Network file systems list an ACL that the file does not have.
            Err(Errno::NODATA | Errno::NOTSUP) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(xattrs)
}

fn is_transferable(xattr_name: &[u8]) -> bool {
    !xattr_name.is_empty()
        && !INODE_XATTR_PREFIXES
            .iter()
            .any(|prefix| xattr_name.starts_with(prefix.as_bytes()))
}

fn add_context(error: impl Into<io::Error>, context: &str) -> io::Error {
    let error = error.into();
    io::Error::new(error.kind(), format!("{context}: {error}"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    const DEFAULT_ACL_XATTR: &str = "system.posix_acl_default";

    /// The kernel's encoding of `u::rw,u:UID:rw,g::-,m::rw,o::-`.
    fn encode_acl(uid: u32) -> Vec<u8> {
        let entries = [
            (1, 6, !0),
            (2, 6, uid),
            (4, 0, !0),
            (16, 6, !0),
            (32, 0, !0),
        ];
        let mut bytes = 2u32.to_le_bytes().to_vec();
        for (tag, permissions, id) in entries {
            bytes.extend(u16::to_le_bytes(tag));
            bytes.extend(u16::to_le_bytes(permissions));
            bytes.extend(u32::to_le_bytes(id));
        }
        bytes
    }

    fn set_xattr(path: &Path, name: &str, value: &[u8]) {
        rustix::fs::setxattr(path, name, value, XattrFlags::empty()).unwrap();
    }

    fn get_mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().mode() & 0o7777
    }

    fn create_file(mode: u32) -> (tempfile::TempDir, PathBuf) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("job.sh");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        (directory, path)
    }

    #[test]
    fn preserves_mode_and_symlink() {
        let (directory, path) = create_file(0o2750);
        let link = directory.path().join("link.sh");
        symlink("job.sh", &link).unwrap();
        replace(&link, b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(get_mode(&path), 0o2750);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
    }

    #[test]
    fn creates_the_target_of_a_dangling_symlink() {
        let directory = tempfile::tempdir().unwrap();
        let link = directory.path().join("link.sh");
        symlink("job.sh", &link).unwrap();
        replace(&link, b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(directory.path().join("job.sh")).unwrap(), b"new");
    }

    #[test]
    fn preserves_acl_and_extended_attributes() {
        let (directory, path) = create_file(0o600);
        set_xattr(directory.path(), DEFAULT_ACL_XATTR, &encode_acl(1700));
        set_xattr(&path, POSIX_ACL_XATTR, &encode_acl(1600));
        set_xattr(&path, "user.origin", b"run 7");
        replace(&path, b"new").unwrap();
        let xattrs = read_xattrs(&path).unwrap();
        assert_eq!(xattrs[POSIX_ACL_XATTR.as_bytes()], encode_acl(1600));
        assert_eq!(xattrs[&b"user.origin"[..]], b"run 7");
        assert_eq!(get_mode(&path), 0o660);
    }

    #[test]
    fn only_a_new_file_inherits_the_default_acl() {
        let (directory, path) = create_file(0o640);
        set_xattr(directory.path(), DEFAULT_ACL_XATTR, &encode_acl(1700));
        let new_path = directory.path().join("new.sh");
        let has_acl = [&path, &new_path].map(|path| {
            replace(path, b"new").unwrap();
            let xattrs = read_xattrs(path).unwrap();
            xattrs.contains_key(POSIX_ACL_XATTR.as_bytes())
        });
        assert_eq!((has_acl, get_mode(&path)), ([false, true], 0o640));
    }

    #[test]
    fn private_file_masks_the_default_acl() {
        let (directory, path) = create_file(0o644);
        set_xattr(directory.path(), DEFAULT_ACL_XATTR, &encode_acl(1700));
        replace_private(&path, b"new").unwrap();
        assert_eq!(get_mode(&path), 0o600);
    }

    #[test]
    fn refuses_a_read_only_file() {
        let (directory, path) = create_file(0o444);
        let error = replace(&path, b"new").unwrap_err();
        assert_eq!(error.to_string(), "it is read-only");
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }

    /// Only root can give a file to another owner, such as that of `/`.
    #[test]
    fn ownership_is_preserved_or_refused() {
        let (_directory, path) = create_file(0o600);
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&path, Some(1600), Some(1601)).unwrap();
            replace(&path, b"new").unwrap();
            let metadata = fs::metadata(&path).unwrap();
            assert_eq!((metadata.uid(), metadata.gid()), (1600, 1601));
        } else {
            let original = fs::metadata("/").unwrap();
            let error = copy_ownership(&original, &File::open(&path).unwrap()).unwrap_err();
            assert!(error.to_string().starts_with("its owner (UID"), "{error}");
        }
    }
}
