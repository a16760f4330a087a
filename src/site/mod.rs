//! Selects the site that a question is about, and overlays the current configuration of the cluster
//! that this machine belongs to. `docs/choosing-a-site.md` gives the order of precedence.

pub mod builtin;
mod cache;
mod freshness;
mod local_cluster;
mod pack_cache;
mod packs;
pub(crate) mod paths;
mod settings;
mod snapshot;
mod user;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
pub use freshness::{
    DataSource, LocalMetadata, MAX_REFUSAL_AGE, RefreshError, Revalidation, StaleData,
};
use local_cluster::{DEFAULT_TTL, LocalCluster, load_local_cluster};
pub use packs::{list_ids as known_ids, load_all as list_sites_with_paths};
use sask_facts::Site;
use sask_facts::site::{Routing, State};
use sask_index_build::Pack;
use settings::Settings;

use crate::slurm::SlurmConfigSource;
use crate::slurm::import::{is_same_cluster, overlay_live_site};

/// The site id that selects the local cluster without a pack.
const LIVE_SITE_ID: &str = "live";

/// A site's configuration, and its documentation if it has any.
#[derive(Clone)]
pub struct LoadedSite {
    /// The value of `--site` that selects it.
    pub id: String,
    pub site: Site,
    /// `None` for the local cluster without a pack.
    pub pack: Option<Pack>,
    /// The pack's file, unless it is built in.
    pub path: Option<PathBuf>,
}

/// When selecting a site may call Slurm and write the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefreshPolicy {
    Never,
    /// If the cache entry is missing or expired.
    IfExpired,
    /// Also if the cache entry is older than this.
    IfOlderThan(Duration),
    /// Even if a refresh has just failed.
    Force,
}

#[derive(Clone, Default)]
pub struct SiteSelection {
    /// `None` with no site, or with all of them.
    pub loaded_site: Option<LoadedSite>,
    pub reason: SelectionReason,
    /// Set if the selected site is the cluster that this machine belongs to.
    pub local: Option<LocalMetadata>,
    /// The local cluster with only the limits that Slurm enforces, if the pack has `kept_limits`.
    pub slurm_site: Option<Site>,
    pub warnings: Vec<SiteWarning>,
    /// The value of `--site`, with which the site is reloaded.
    pub site_argument: Option<String>,
}

/// What selected the site.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum SelectionReason {
    #[default]
    NoSite,
    /// `all` was named.
    All,
    Argument,
    EnvironmentVariable,
    Settings(PathBuf),
    Installed,
    BuiltIn,
    Live,
}

/// A problem that did not prevent the selection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SiteWarning {
    /// The error message for an installed pack that was skipped.
    UnreadablePack(String),
    /// Neither Slurm, the cache nor `slurm.conf` describes the local cluster.
    UnreadableCluster(RefreshError),
    UnknownAccounting(RefreshError),
    StaleData(StaleData),
}

/// `site_argument` is the value of `--site`.
pub fn select_site(site_argument: Option<&str>, policy: RefreshPolicy) -> Result<SiteSelection> {
    let mut settings = Settings::default();
    let mut selection = SiteSelection {
        site_argument: site_argument.map(str::to_owned),
        ..SiteSelection::default()
    };
    let name;
    (name, selection.reason) = find_site_name(site_argument, &mut settings)?;
    if name
        .as_ref()
        .is_some_and(|name| name.eq_ignore_ascii_case("all"))
    {
        selection.reason = SelectionReason::All;
        return Ok(selection);
    }
    let config_source = SlurmConfigSource::find();
    // A named pack is opened first, so that an invalid one fails before any call to Slurm.
    if let Some(name) = &name {
        selection.loaded_site = packs::load_by_name(name, config_source.is_some())
            .map_err(|error| add_source_context(error, &selection.reason))?;
    }
    let (local, load_error) = match config_source {
        Some(source) => {
            let may_call_slurm = settings.may_call_slurm()?;
            match load_local_cluster(&source, policy, may_call_slurm) {
                Ok(local) => (Some(local), None),
                Err(error) => (None, error.filter(|_| may_call_slurm)),
            }
        }
        None => (None, None),
    };
    match (name, &local) {
        _ if selection.loaded_site.is_some() => {}
        (None, Some(local)) => {
            selection.reason = selection
                .select_matching_pack(&local.site)
                .unwrap_or(SelectionReason::Live)
        }
        (None, None) => selection
            .warnings
            .extend(load_error.map(SiteWarning::UnreadableCluster)),
        (Some(name), Some(local)) if local.site.name.eq_ignore_ascii_case(&name) => {
            selection.select_matching_pack(&local.site);
        }
        (Some(name), Some(_)) if name.eq_ignore_ascii_case(LIVE_SITE_ID) => {}
        (Some(name), _) => {
            let error = packs::make_unknown_site_error(
                &name,
                load_error.map(|error| error.to_string()).as_ref(),
            );
            return Err(add_source_context(error, &selection.reason));
        }
    }
    if let Some(local) = local {
        selection.apply_local_cluster(local);
    }
    Ok(selection)
}

/// Every installed and built-in site that can be read, without the local cluster's overlay.
pub fn list_known_sites() -> Vec<LoadedSite> {
    packs::load_all(&mut Vec::new())
        .into_iter()
        .map(|(loaded, _)| loaded)
        .collect()
}

/// The name from `--site`, `SASK_SITE` or the settings, and which of them gave it.
fn find_site_name(
    site_argument: Option<&str>,
    settings: &mut Settings,
) -> Result<(Option<String>, SelectionReason)> {
    let variable = std::env::var_os("SASK_SITE")
        .map(|name| name.to_string_lossy().trim().to_owned())
        .filter(|name| !name.is_empty());
    Ok(match (site_argument, variable) {
        (Some(name), _) => (Some(name.to_owned()), SelectionReason::Argument),
        (None, Some(name)) => (Some(name), SelectionReason::EnvironmentVariable),
        (None, None) => match settings.find_site_name()? {
            Some((name, path)) => (Some(name), SelectionReason::Settings(path)),
            None => (None, SelectionReason::NoSite),
        },
    })
}

impl SiteSelection {
    /// Selects the first pack that describes `live`, and returns whether it is installed or built in.
    fn select_matching_pack(&mut self, live: &Site) -> Option<SelectionReason> {
        let mut errors = Vec::new();
        let reason;
        (self.loaded_site, reason) = packs::find_matching_cluster(live, &mut errors).unzip();
        self.warnings
            .extend(errors.into_iter().map(SiteWarning::UnreadablePack));
        reason
    }

    /// Does nothing if the selected pack describes another cluster.
    fn apply_local_cluster(&mut self, local: LocalCluster) {
        let LocalCluster {
            site,
            metadata,
            accounting_error,
        } = local;
        if (self.loaded_site.as_ref()).is_some_and(|loaded| !is_same_cluster(&loaded.site, &site)) {
            return;
        }
        self.loaded_site = Some(match self.loaded_site.take() {
            Some(loaded) => {
                let written = (!loaded.site.kept_limits.is_empty()).then(|| loaded.site.clone());
                let mut site = merge_local_site(loaded.site, site, metadata.source);
                if let Some(written) = written {
                    self.slurm_site = Some(site.clone());
                    site.apply_kept_limits(&written);
                }
                LoadedSite { site, ..loaded }
            }
            None => LoadedSite {
                id: LIVE_SITE_ID.to_owned(),
                site,
                pack: None,
                path: None,
            },
        });
        let warns_of_age = match (&metadata.refresh_error, metadata.source) {
            (Some(RefreshError::CallsDisabled), _) => false,
            (None | Some(RefreshError::InsideJob), DataSource::SlurmCommands) => {
                metadata.get_age() >= DEFAULT_TTL
            }
            (error, _) => error.is_some(),
        };
        self.local = Some(metadata);
        self.warnings
            .extend(accounting_error.map(SiteWarning::UnknownAccounting));
        if warns_of_age {
            self.warnings
                .extend(self.find_stale_data().map(SiteWarning::StaleData));
        }
    }
}

/// `slurm.conf` has less information than a pack, so it contributes only the user's permissions.
fn merge_local_site(documented: Site, live: Site, source: DataSource) -> Site {
    if source == DataSource::SlurmConf {
        return Site {
            user_access: live.user_access,
            ..documented
        };
    }
    if documented.rules.routing != Routing::Automatic {
        return overlay_live_site(documented, live);
    }
    let documented_count = (documented.partitions.iter())
        .filter(|partition| live.find_partition(&partition.name).is_some())
        .count();
    let mut site = overlay_live_site(documented, live);
    // It is unknown which jobs the site routes to a partition that its pack does not list.
    for partition in site.partitions.iter_mut().skip(documented_count) {
        if partition.state == State::Up {
            partition.state = State::Unconfirmed;
        }
    }
    site
}

/// Prefixes `error` with the source of the site's name, unless that is the command line.
fn add_source_context(error: anyhow::Error, reason: &SelectionReason) -> anyhow::Error {
    match reason {
        SelectionReason::EnvironmentVariable => anyhow!("SASK_SITE: {error:#}"),
        SelectionReason::Settings(path) => anyhow!("{}: {error:#}", path.display()),
        _ => error,
    }
}
