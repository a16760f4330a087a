//! How old a selected site's data is, and reloading it before a refusal that depends on it.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::cache::{compute_age, get_modification_time};
use super::{RefreshPolicy, SiteSelection, select_site};

/// The oldest data on which a refusal may rest. It also bounds the rate of the refreshes that
/// refusals cause.
pub const MAX_REFUSAL_AGE: Duration = Duration::from_mins(3);
/// Replaces [`MAX_REFUSAL_AGE`] while a partition is down or drained.
const MAX_STATE_AGE: Duration = Duration::from_mins(1);
/// How long data that this process read from Slurm counts as current.
const MAX_UNREPORTED_AGE: Duration = Duration::from_secs(10);

/// Where a site's limits were read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataSource {
    SlurmCommands,
    SlurmConf,
    PackFile,
    BuiltInPack,
}

/// Why the local cluster was not read from Slurm.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RefreshError {
    /// The message of the import error, which the cache keeps between processes.
    #[error("{0}")]
    Import(String),
    #[error("another sask process is still waiting for Slurm")]
    LockTimeout,
    #[error("there is no writable cache directory")]
    NoCacheDirectory,
    #[error("there is no space for the cache")]
    CacheFull,
    #[error("sask does not call Slurm inside a job")]
    InsideJob,
    #[error("call_slurm is false in settings.toml")]
    CallsDisabled,
}

/// How and when the cluster that this machine belongs to was read.
#[derive(Clone, Debug)]
pub struct LocalMetadata {
    /// `SlurmCommands` or `SlurmConf`.
    pub source: DataSource,
    pub(super) slurm_conf_modified_at: Option<SystemTime>,
    /// The modification time of `cache_path`, or else the time of loading.
    pub(super) read_at: SystemTime,
    /// This process read the data from Slurm, and not from the cache.
    pub(super) is_refreshed: bool,
    pub(super) cache_path: Option<PathBuf>,
    pub(super) time_to_live: Duration,
    pub(super) has_transient_state: bool,
    pub(super) refresh_error: Option<RefreshError>,
}

/// Limits that are not known to match Slurm's current ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StaleData {
    pub source: DataSource,
    /// Of the cache entry, `slurm.conf` or the pack file. A built-in pack has no timestamp.
    pub age: Option<Duration>,
    /// `None` if the site is not the local cluster, or no refresh was attempted.
    pub refresh_error: Option<RefreshError>,
}

/// The result of [`Selection::revalidate`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Revalidation {
    /// The site was loaded again, so the caller must compute its answer again.
    pub is_reloaded: bool,
    /// Show this with the answer if that is still a refusal.
    pub stale_data: Option<StaleData>,
}

impl LocalMetadata {
    pub fn get_age(&self) -> Duration {
        compute_age(self.read_at)
    }

    /// Whether the data is younger than `max_age`, and no process has replaced its cache entry.
    fn is_current(&self, max_age: Duration) -> bool {
        self.refresh_error
            .as_ref()
            .is_none_or(|error| *error == RefreshError::CallsDisabled)
            && self.get_age() < max_age
            && (self.cache_path.as_deref())
                .is_none_or(|path| get_modification_time(path) == Some(self.read_at))
    }
}

impl SiteSelection {
    /// Call before showing a refusal or an error that depends on the site's limits. Reads the local
    /// cluster from Slurm again if its data is older than [`MAX_REFUSAL_AGE`].
    pub fn revalidate(&mut self) -> Revalidation {
        Revalidation {
            is_reloaded: self.is_outdated_for_refusal()
                && self.reload(RefreshPolicy::IfOlderThan(self.get_max_refusal_age())),
            stale_data: self.find_stale_data(),
        }
    }

    /// Whether [`Self::revalidate`] would read the local cluster again.
    pub fn is_outdated_for_refusal(&self) -> bool {
        self.local
            .as_ref()
            .is_some_and(|local| !local.is_current(self.get_max_refusal_age()))
    }

    fn get_max_refusal_age(&self) -> Duration {
        match &self.local {
            Some(local) if local.has_transient_state => MAX_STATE_AGE,
            _ => MAX_REFUSAL_AGE,
        }
    }

    /// Call before each question of a long-lived process, so that it uses the same data as a new
    /// process would. Returns whether the site was loaded again.
    pub fn reload_if_expired(&mut self) -> bool {
        let is_expired =
            (self.local.as_ref()).is_some_and(|local| !local.is_current(local.time_to_live));
        is_expired && self.reload(RefreshPolicy::IfExpired)
    }

    /// Keeps the loaded site if it can no longer be selected, as after its pack is removed.
    fn reload(&mut self, policy: RefreshPolicy) -> bool {
        select_site(self.site_argument.as_deref(), policy)
            .ok()
            .filter(|reloaded| reloaded.loaded_site.is_some())
            .map(|reloaded| *self = reloaded)
            .is_some()
    }

    /// `None` if there are no limits, or this process has just read them from Slurm. A partition's
    /// state or a user's access can change at any time, so a cache of any age is reported.
    pub fn find_stale_data(&self) -> Option<StaleData> {
        let loaded = self
            .loaded_site
            .as_ref()
            .filter(|loaded| loaded.site.has_partitions())?;
        let refresh_error = self
            .local
            .as_ref()
            .and_then(|local| local.refresh_error.clone());
        let (source, timestamp) = match (&self.local, &loaded.pack) {
            (Some(local), _) if local.source == DataSource::SlurmCommands => {
                if local.is_refreshed && local.get_age() < MAX_UNREPORTED_AGE {
                    return None;
                }
                (local.source, Some(local.read_at))
            }
            (local, None) => (
                DataSource::SlurmConf,
                local.as_ref()?.slurm_conf_modified_at,
            ),
            (_, Some(_)) if let Some(path) = &loaded.path => {
                (DataSource::PackFile, get_modification_time(path))
            }
            (_, Some(_)) => (DataSource::BuiltInPack, None),
        };
        Some(StaleData {
            source,
            age: timestamp.map(compute_age),
            refresh_error,
        })
    }
}
