//! Words the warnings about a site, and the reason why it was selected.

use std::time::Duration;

use crate::site::{DataSource, SelectionReason, SiteWarning, StaleData};

pub fn format_site_warning(warning: &SiteWarning) -> String {
    match warning {
        SiteWarning::UnreadablePack(message) => message.clone(),
        SiteWarning::UnreadableCluster(error) => {
            format!("cannot read this cluster's configuration: {error}")
        }
        SiteWarning::UnknownAccounting(error) => {
            format!("the limits of QOS and accounts are unknown: {error}")
        }
        SiteWarning::StaleData(stale_data) => format_stale_data(stale_data),
    }
}

/// A clause that starts in lower case.
pub fn format_stale_data(stale_data: &StaleData) -> String {
    let source = match (stale_data.source, stale_data.age.map(format_age)) {
        (DataSource::SlurmCommands, Some(age)) => format!("were read from Slurm {age}"),
        (DataSource::SlurmCommands, None) => "are cached".to_owned(),
        (DataSource::SlurmConf, Some(age)) => format!("are from slurm.conf, modified {age}"),
        (DataSource::SlurmConf, None) => "are from slurm.conf".to_owned(),
        (DataSource::PackFile, Some(age)) => format!("are from a pack written {age}"),
        (DataSource::PackFile, None) => "are from a pack".to_owned(),
        (DataSource::BuiltInPack, _) => {
            format!("are those built into sask {}", env!("CARGO_PKG_VERSION"))
        }
    };
    match &stale_data.refresh_error {
        Some(error) => format!("the limits {source}, and cannot be refreshed: {error}"),
        None if stale_data.source == DataSource::SlurmCommands => format!(
            "the limits {source}, and may have changed; `sask site list --refresh` reads them again"
        ),
        None => format!("the limits {source}, and may have changed"),
    }
}

/// Completes "in use because …".
pub fn format_selection_reason(reason: &SelectionReason) -> String {
    match reason {
        SelectionReason::NoSite => {
            "none is named, and this machine belongs to no cluster that sask can read"
        }
        SelectionReason::All => "`all` is named",
        SelectionReason::Argument => "--site names it",
        SelectionReason::EnvironmentVariable => "SASK_SITE names it",
        SelectionReason::Settings(path) => return format!("{} names it", path.display()),
        SelectionReason::Installed => "this installed pack matches the cluster",
        SelectionReason::BuiltIn => "this built-in site matches the cluster",
        SelectionReason::Live => "this machine belongs to it, and no pack matches",
    }
    .to_owned()
}

/// `3 days ago`, `5 h ago`, `just now`.
pub fn format_age(age: Duration) -> String {
    match age.as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}
