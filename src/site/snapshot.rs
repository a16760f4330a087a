//! The cached snapshot of one cluster for one user, and the cache key that separates clusters.

use std::env;
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use sask_facts::Site;
use sask_facts::site::UserAccess;
use sask_index_build::pack::INDEX_REVISION;
use serde::{Deserialize, Serialize};

use crate::slurm::SlurmConfigSource;
use crate::slurm::import::SlurmConf;

/// Increment it with any change to the fields of [`ClusterSnapshot`] or of the user's permissions.
const SCHEMA_VERSION: u32 = 2;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ClusterSnapshot {
    pub fingerprint: ConfigFingerprint,
    /// The age at which it expires.
    pub time_to_live: Duration,
    /// It was read from Slurm's commands, not from `slurm.conf`.
    pub is_from_commands: bool,
    /// A partition was down or drained, and `slurm.conf` does not configure it so.
    pub has_transient_state: bool,
    /// Stored separately, since `Site` does not serialize it.
    pub user_access: Option<UserAccess>,
    pub site: Site,
}

/// The configuration that a snapshot was taken under.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ConfigFingerprint {
    /// Each file that `slurm.conf` includes, with the hash of its metadata.
    includes: Vec<(PathBuf, u64)>,
    /// Stays the same when this machine's `slurm.conf` is edited.
    location_hash: u64,
    /// The same for a copy of the configuration on another node, where it names a controller.
    content_hash: Option<u64>,
}

fn compute_hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Changes with any modification of the file. It omits the device number, which differs between the
/// clients of a network file system.
fn hash_file_metadata(metadata: &Metadata) -> u64 {
    compute_hash((
        metadata.ino(),
        metadata.size(),
        metadata.mtime(),
        metadata.mtime_nsec(),
        metadata.ctime(),
        metadata.ctime_nsec(),
    ))
}

/// `SLURM_CLUSTERS` sends Slurm's commands to another cluster than the configured one.
pub(super) fn get_cluster_override() -> Option<std::ffi::OsString> {
    env::var_os("SLURM_CLUSTERS").filter(|clusters| !clusters.is_empty())
}

fn read_host_name() -> Vec<u8> {
    fs::read("/proc/sys/kernel/hostname").unwrap_or_default()
}

/// The file name prefix for this user and this version of the configuration. Clusters that share a
/// home directory often share the path of `slurm.conf`, and even their name.
pub(super) fn compute_cache_key(
    config_source: &SlurmConfigSource,
    uid: u32,
    may_call_slurm: bool,
) -> String {
    let configuration = match config_source {
        SlurmConfigSource::File(_, metadata) => hash_file_metadata(metadata),
        SlurmConfigSource::Server(server) => compute_hash((server, read_host_name())),
    };
    format!(
        "cluster-{:016x}",
        compute_hash((
            configuration,
            get_cluster_override(),
            uid,
            may_call_slurm,
            SCHEMA_VERSION,
            INDEX_REVISION
        ))
    )
}

impl ConfigFingerprint {
    /// Reads all of `slurm.conf`, so do not call it for a cache hit.
    pub(super) fn compute(config_source: &SlurmConfigSource, uid: u32) -> Self {
        let (address, conf) = match config_source {
            SlurmConfigSource::File(path, _) => {
                (path.as_os_str(), SlurmConf::read(path).unwrap_or_default())
            }
            SlurmConfigSource::Server(server) => (server.as_os_str(), SlurmConf::default()),
        };
        let lines: Vec<_> = conf.lines().collect();
        let controllers: Vec<_> = lines
            .iter()
            .copied()
            .filter(|line| {
                ["slurmctldhost", "controlmachine"]
                    .iter()
                    .any(|key| line.to_ascii_lowercase().starts_with(key))
            })
            .collect();
        Self {
            includes: conf
                .files
                .iter()
                .skip(1)
                .filter(|path| path.to_str().is_some())
                .filter_map(|path| {
                    Some((path.clone(), hash_file_metadata(&fs::metadata(path).ok()?)))
                })
                .collect(),
            location_hash: compute_hash((
                read_host_name(),
                address,
                &conf.cluster,
                &controllers,
                get_cluster_override(),
                uid,
            )),
            content_hash: (!controllers.is_empty())
                .then(|| compute_hash((lines, get_cluster_override(), uid))),
        }
    }

    pub(super) fn is_same_cluster(&self, other: &Self) -> bool {
        self.location_hash == other.location_hash
            || self.content_hash.is_some() && self.content_hash == other.content_hash
    }

    /// Whether no included file has changed.
    pub(super) fn is_current(&self) -> bool {
        self.includes.iter().all(|(path, recorded_hash)| {
            fs::metadata(path).is_ok_and(|metadata| hash_file_metadata(&metadata) == *recorded_hash)
        })
    }
}

impl ClusterSnapshot {
    /// Appends a checksum that also covers sask's version, since postcard is not self-describing.
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut bytes =
            postcard::to_vec(self).expect("every field is plain data, and every path UTF-8");
        bytes.extend(compute_checksum(&bytes));
        bytes
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let (body, checksum) = bytes.split_last_chunk()?;
        (*checksum == compute_checksum(body)).then(|| postcard::from_bytes(body).ok())?
    }
}

fn compute_checksum(bytes: &[u8]) -> [u8; 8] {
    compute_hash((
        bytes,
        SCHEMA_VERSION,
        INDEX_REVISION,
        env!("CARGO_PKG_VERSION"),
    ))
    .to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corrupt_or_truncated_snapshot_is_rejected() {
        let site =
            Site::from_toml("format = 1\n[nodes.a]\ncpus = 4\n[partitions.p]\nnodes = ['a']")
                .unwrap();
        let user_access = Some(UserAccess::default());
        let snapshot = ClusterSnapshot {
            fingerprint: ConfigFingerprint::default(),
            time_to_live: Duration::ZERO,
            is_from_commands: true,
            has_transient_state: false,
            user_access,
            site,
        };
        let bytes = snapshot.encode();
        assert_eq!(ClusterSnapshot::decode(&bytes).unwrap().site, snapshot.site);
        for offset in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[offset] ^= 1;
            assert!(
                ClusterSnapshot::decode(&flipped).is_none()
                    && ClusterSnapshot::decode(&bytes[..offset]).is_none()
            );
        }
    }
}
