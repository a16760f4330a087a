//! Loads the cluster that this machine belongs to: from the user's cache, which one process at a
//! time refreshes from Slurm, or else from an expired cache entry or `slurm.conf`.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use sask_facts::Site;
use sask_facts::site::UserAccess;

use super::RefreshPolicy;
use super::cache::{CacheEntry, LockResult, UserCache, compute_age, get_modification_time};
use super::freshness::{DataSource, LocalMetadata, MAX_REFUSAL_AGE, RefreshError};
use super::snapshot::{self, ClusterSnapshot, ConfigFingerprint};
use super::user::UserIdentity;
use crate::slurm::import::live::{self, UserClusterView};
use crate::slurm::import::{ImportError, from_files};
use crate::slurm::{self, COMMAND_TIMEOUT, RunError, SlurmConfigSource};

pub(super) const DEFAULT_TTL: Duration = Duration::from_hours(24);
/// For data that is likely to change soon.
const VOLATILE_TTL: Duration = Duration::from_mins(15);
/// For data that lacks the accounting limits.
const INCOMPLETE_TTL: Duration = Duration::from_hours(1);
/// The delay after a failed refresh of an expired entry.
const RETRY_DELAY: Duration = Duration::from_mins(15);
/// How long cached associations are preferred to none while slurmdbd is unreachable.
const MAX_ASSOCIATIONS_AGE: Duration = Duration::from_hours(7 * 24);
const MAX_UNUSED_AGE: Duration = Duration::from_hours(60 * 24);
const SNAPSHOT_SUFFIX: &str = ".facts";
/// This file holds the error message of the last refresh, and its age delays the next one.
const FAILURE_SUFFIX: &str = ".failed";
const LOCK_SUFFIX: &str = ".lock";

pub(super) struct LocalCluster {
    /// Includes the user's permissions.
    pub site: Site,
    pub metadata: LocalMetadata,
    /// Set only by the refresh that could not read the accounting database.
    pub accounting_error: Option<RefreshError>,
}

struct CachedSnapshot {
    snapshot: ClusterSnapshot,
    path: Option<PathBuf>,
    read_at: SystemTime,
}

impl CachedSnapshot {
    fn decode_entry(entry: CacheEntry) -> Option<Self> {
        Some(Self {
            snapshot: ClusterSnapshot::decode(&entry.bytes)?,
            path: Some(entry.path),
            read_at: entry.modified_at,
        })
    }

    fn get_age(&self) -> Duration {
        compute_age(self.read_at)
    }
}

struct ClusterLoader<'a> {
    config_source: &'a SlurmConfigSource,
    policy: RefreshPolicy,
    /// The `call_slurm` setting.
    may_call_slurm: bool,
    cache: UserCache,
    cache_key: String,
}

/// Waits little longer than [`TIME_LIMIT`]. Fails only if there is neither a cache entry nor a
/// usable `slurm.conf`, with no error if `policy` forbade a refresh.
pub(super) fn load_local_cluster(
    config_source: &SlurmConfigSource,
    policy: RefreshPolicy,
    may_call_slurm: bool,
) -> Result<LocalCluster, Option<RefreshError>> {
    let cache = UserCache::for_current_user();
    let loader = ClusterLoader {
        config_source,
        policy,
        may_call_slurm,
        cache_key: snapshot::compute_cache_key(config_source, cache.uid, may_call_slurm),
        cache,
    };
    if let Some(cached) = loader.read_valid_snapshot() {
        return Ok(loader.build_cluster(cached, None));
    }
    let previous = loader.read_previous_snapshot();
    match loader.refresh_under_lock(previous.as_ref()) {
        Ok(cluster) => Ok(cluster),
        Err(error) => match previous.or_else(|| loader.read_uncached_slurm_conf()) {
            Some(fallback) => Ok(loader.build_cluster(fallback, error)),
            None => Err(error),
        },
    }
}

fn is_command_missing(error: &ImportError) -> bool {
    matches!(error, ImportError::Command(RunError::Missing { .. }))
}

fn count_associations(access: Option<&UserAccess>) -> Option<usize> {
    Some(access?.associations.as_ref()?.len())
}

impl ClusterLoader<'_> {
    fn format_entry_name(&self, suffix: &str) -> String {
        format!("{}{suffix}", self.cache_key)
    }

    fn read_own_snapshots(&self) -> impl Iterator<Item = CachedSnapshot> {
        self.cache
            .read_entries(self.format_entry_name(SNAPSHOT_SUFFIX))
            .filter_map(CachedSnapshot::decode_entry)
            .filter(|cached| cached.snapshot.fingerprint.is_current())
    }

    /// A snapshot that `policy` accepts without a refresh.
    fn read_valid_snapshot(&self) -> Option<CachedSnapshot> {
        let max_age = match self.policy {
            RefreshPolicy::Force => return None,
            RefreshPolicy::IfOlderThan(max_age) => max_age,
            RefreshPolicy::IfExpired | RefreshPolicy::Never => Duration::MAX,
        };
        self.read_own_snapshots()
            .find(|cached| cached.get_age() < cached.snapshot.time_to_live.min(max_age))
    }

    /// Slurm's latest output for this cluster: under this configuration, or else under an earlier
    /// version of it or a copy on another node.
    fn read_previous_snapshot(&self) -> Option<CachedSnapshot> {
        if !self.may_call_slurm {
            return None;
        }
        let exact_match = self
            .read_own_snapshots()
            .min_by_key(CachedSnapshot::get_age);
        exact_match.or_else(|| {
            let fingerprint = ConfigFingerprint::compute(self.config_source, self.cache.uid);
            self.cache
                .read_entries_with_suffix(SNAPSHOT_SUFFIX)
                .filter_map(CachedSnapshot::decode_entry)
                .filter(|cached| {
                    cached.snapshot.is_from_commands
                        && fingerprint.is_same_cluster(&cached.snapshot.fingerprint)
                })
                .min_by_key(CachedSnapshot::get_age)
        })
    }

    /// Fails with the error of a refresh that is too recent to retry.
    fn check_retry_delay(&self) -> Result<(), RefreshError> {
        let retry_delay = match self.policy {
            RefreshPolicy::Force => return Ok(()),
            RefreshPolicy::IfOlderThan(_) => MAX_REFUSAL_AGE,
            RefreshPolicy::IfExpired | RefreshPolicy::Never => RETRY_DELAY,
        };
        let failure = (self
            .cache
            .read_entries(self.format_entry_name(FAILURE_SUFFIX)))
        .find(|entry| compute_age(entry.modified_at) < retry_delay);
        match failure {
            None => Ok(()),
            Some(entry) if entry.bytes.is_empty() => Err(RefreshError::CacheFull),
            Some(entry) => Err(RefreshError::Import(
                String::from_utf8_lossy(&entry.bytes).into_owned(),
            )),
        }
    }

    /// Falls back to an empty file, which fits on a full disk.
    fn record_failure(&self, message: &str) {
        let name = self.format_entry_name(FAILURE_SUFFIX);
        if self.cache.write_entry(&name, message.as_bytes()).is_none() {
            self.cache.write_entry(&name, b"");
        }
    }

    fn refresh_under_lock(
        &self,
        previous: Option<&CachedSnapshot>,
    ) -> Result<LocalCluster, Option<RefreshError>> {
        if slurm::is_inside_job() {
            return Err(Some(RefreshError::InsideJob));
        }
        self.check_retry_delay()?;
        let lock_timeout = match self.policy {
            RefreshPolicy::Never => return Err(None),
            // An expired snapshot serves while another process refreshes it.
            RefreshPolicy::IfExpired if previous.is_some() => Duration::ZERO,
            _ => COMMAND_TIMEOUT + Duration::from_secs(1),
        };
        let lock = self
            .cache
            .acquire_lock(&self.format_entry_name(LOCK_SUFFIX), lock_timeout);
        if let Some(cached) = self.read_valid_snapshot() {
            return Ok(self.build_cluster(cached, None));
        }
        self.check_retry_delay()?;
        match &lock {
            LockResult::TimedOut => {
                Err((!lock_timeout.is_zero()).then_some(RefreshError::LockTimeout))
            }
            LockResult::Unsupported => Err(Some(RefreshError::NoCacheDirectory)),
            LockResult::Acquired(_) => self.refresh_snapshot(previous).map_err(|error| {
                // Neither case says that the controller is overloaded, so neither delays a retry.
                let is_interrupted =
                    matches!(error, ImportError::Command(RunError::Interrupted { .. }));
                if !is_command_missing(&error) && !is_interrupted {
                    self.record_failure(&error.to_string());
                }
                Some(RefreshError::Import(error.to_string()))
            }),
        }
    }

    fn refresh_snapshot(
        &self,
        previous: Option<&CachedSnapshot>,
    ) -> Result<LocalCluster, ImportError> {
        let fingerprint = ConfigFingerprint::compute(self.config_source, self.cache.uid);
        let mut view = self.import_user_view()?;
        let mut time_to_live = self.choose_time_to_live(&view);
        let accounting_error =
            (view.accounting_error.as_ref()).map(|error| RefreshError::Import(error.to_string()));
        if let Some(error) = view
            .accounting_error
            .filter(|error| !is_command_missing(error))
        {
            let has_cached_associations = previous.is_some_and(|cached| {
                cached.get_age() < MAX_ASSOCIATIONS_AGE
                    && count_associations(cached.snapshot.user_access.as_ref()).is_some()
            });
            if has_cached_associations {
                return Err(error);
            }
            time_to_live = time_to_live.min(INCOMPLETE_TTL);
        }
        let cached = self.store_snapshot(ClusterSnapshot {
            fingerprint,
            time_to_live,
            is_from_commands: self.may_call_slurm,
            has_transient_state: view.has_transient_state,
            user_access: view.site.user_access.take(),
            site: view.site,
        });
        let mut cluster = self.build_cluster(cached, None);
        cluster.metadata.is_refreshed = true;
        cluster.accounting_error = accounting_error;
        Ok(cluster)
    }

    fn import_user_view(&self) -> Result<UserClusterView, ImportError> {
        let start = Instant::now();
        let UserIdentity { name, access } = UserIdentity::query_current(COMMAND_TIMEOUT / 2);
        if self.may_call_slurm {
            let timeout = COMMAND_TIMEOUT.saturating_sub(start.elapsed());
            return live::import_user_view(self.config_source, name.as_deref(), access, timeout);
        }
        Ok(UserClusterView {
            site: Site {
                user_access: Some(access),
                ..self.import_slurm_conf()?
            },
            accounting_error: None,
            has_transient_state: false,
        })
    }

    fn choose_time_to_live(&self, view: &UserClusterView) -> Duration {
        let access = view.site.user_access.as_ref();
        // A new user's first account can be added at any time, and an edit to slurm.conf takes
        // effect only at the next `scontrol reconfigure`.
        let is_volatile = view.has_transient_state
            || access.is_none_or(|access| access.groups.is_none())
            || count_associations(access) == Some(0)
            || (self.config_source.get_modification_time())
                .is_some_and(|time| compute_age(time) < VOLATILE_TTL);
        if is_volatile {
            VOLATILE_TTL
        } else {
            DEFAULT_TTL
        }
    }

    fn store_snapshot(&self, snapshot: ClusterSnapshot) -> CachedSnapshot {
        let path = self
            .cache
            .write_entry(&self.format_entry_name(SNAPSHOT_SUFFIX), &snapshot.encode());
        if path.is_some() {
            self.cache
                .remove_entry(&self.format_entry_name(FAILURE_SUFFIX));
        } else {
            self.record_failure("");
        }
        // `.sask-` is the prefix of a temporary file whose writer was killed.
        self.cache
            .prune_entries(&["cluster-", ".sask-"], MAX_UNUSED_AGE);
        CachedSnapshot {
            snapshot,
            read_at: path
                .as_deref()
                .and_then(get_modification_time)
                .unwrap_or_else(SystemTime::now),
            path,
        }
    }

    fn import_slurm_conf(&self) -> Result<Site, ImportError> {
        match self.config_source {
            SlurmConfigSource::File(path, _) if snapshot::get_cluster_override().is_none() => {
                Ok(from_files::import_slurm_conf(path)?.site)
            }
            _ => Err(ImportError::Incomplete(
                "this machine has no slurm.conf for the cluster".to_owned(),
            )),
        }
    }

    fn read_uncached_slurm_conf(&self) -> Option<CachedSnapshot> {
        Some(CachedSnapshot {
            snapshot: ClusterSnapshot {
                fingerprint: ConfigFingerprint::default(),
                time_to_live: VOLATILE_TTL,
                is_from_commands: false,
                has_transient_state: false,
                user_access: None,
                site: self.import_slurm_conf().ok()?,
            },
            path: None,
            read_at: SystemTime::now(),
        })
    }

    fn build_cluster(
        &self,
        cached: CachedSnapshot,
        refresh_error: Option<RefreshError>,
    ) -> LocalCluster {
        let CachedSnapshot {
            snapshot,
            path,
            read_at,
        } = cached;
        LocalCluster {
            metadata: LocalMetadata {
                source: if snapshot.is_from_commands {
                    DataSource::SlurmCommands
                } else {
                    DataSource::SlurmConf
                },
                slurm_conf_modified_at: self.config_source.get_modification_time(),
                read_at,
                is_refreshed: false,
                cache_path: path,
                time_to_live: snapshot.time_to_live,
                has_transient_state: snapshot.has_transient_state,
                refresh_error: if self.may_call_slurm {
                    refresh_error
                } else {
                    Some(RefreshError::CallsDisabled)
                },
            },
            site: Site {
                user_access: snapshot.user_access,
                ..snapshot.site
            },
            accounting_error: None,
        }
    }
}
