//! POSIX access control lists, which can deny access that a file's mode grants.

use std::path::Path;

const ATTRIBUTE_NAME: &str = "system.posix_acl_access";
/// Linux's `XATTR_SIZE_MAX`.
const MAX_ATTRIBUTE_BYTES: usize = 1 << 16;
const HEADER_BYTES: usize = 4;
/// `ACL_USER`, `ACL_GROUP_OBJ` and `ACL_GROUP`.
const NAMED_USER_TAG: u8 = 0x02;
const OWNING_GROUP_TAG: u8 = 0x04;
const NAMED_GROUP_TAG: u8 = 0x08;

/// Whether the ACL of `path` denies a user or a group the permission in `mode_mask`, which has the
/// same bit for others and, optionally, for the group.
pub(super) fn has_denying_entry(path: &Path, mode_mask: u32) -> bool {
    let mut attribute = vec![0; MAX_ATTRIBUTE_BYTES];
    let length = rustix::fs::getxattr(path, ATTRIBUTE_NAME, &mut attribute[..]).unwrap_or(0);
    let entries = attribute.get(HEADER_BYTES..length).unwrap_or_default();
    // Each entry is a 16-bit tag, 16 permission bits and a 32-bit id, in little-endian order.
    (entries.as_chunks::<8>().0.iter()).any(|&[tag, _, permissions, ..]| {
        let is_relevant = match tag {
            NAMED_USER_TAG | NAMED_GROUP_TAG => true,
            OWNING_GROUP_TAG => mode_mask & 0o070 != 0,
            _ => false,
        };
        is_relevant && u32::from(permissions) & mode_mask & 0o007 == 0
    })
}
