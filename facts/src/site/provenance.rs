//! Where a site's configuration came from, which decides what an omitted key means.

use super::{Sharing, Site};
use crate::TimeLimit;
use crate::serde_text::define_keywords;

/// The start of the first line of a file that `sask site import` created.
pub const IMPORT_HEADER: &str = "# Written by `sask site import`";

define_keywords! {
    /// The source of a site's nodes, partitions and limits.
    Provenance {
        /// Written by hand: an omitted limit or default is not published.
        Manual = "manual",
        /// Imported from `slurm.conf` or partial output, which may lack cluster-wide settings.
        Files = "files",
        /// Imported from slurmctld's own configuration: an omitted limit or default is not set.
        Controller = "controller",
    }
}

impl Provenance {
    /// The provenance of `site`, parsed from `text` with no `provenance` key.
    ///
    /// An import that read slurmctld's configuration recorded `slurm_version`. It wrote
    /// [`IMPORT_HEADER`] only into a new file, so any other file is recognised by its keys.
    pub(super) fn infer(site: &Site, text: &str) -> Self {
        let is_imported = text.contains(IMPORT_HEADER) || has_all_imported_keys(site);
        match (is_imported, &site.slurm_version) {
            (false, _) => Self::Manual,
            (true, None) => Self::Files,
            (true, Some(_)) => Self::Controller,
        }
    }
}

/// Call before `Site::link`, which derives `count` from `hosts`: only an import writes both.
fn has_all_imported_keys(site: &Site) -> bool {
    site.cluster.is_some()
        && site.max_array_size.is_some()
        && !site.nodes.is_empty()
        && (site.nodes.iter()).all(|group| group.hosts.is_some() && group.count.is_some())
        && site.partitions.iter().all(|partition| {
            partition.sharing != Sharing::Unknown && partition.max_time != TimeLimit::Unknown
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION: &str = "format = 1\nslurm_version = '24.05.4'\n";
    const MANUAL: &str = "nodes.a = { hosts = 'n[1-4]' }\npartitions.p.nodes = ['a']";
    const IMPORTED: &str = "cluster = 'c'\nmax_array_size = 1001\n\
        nodes.a = { hosts = 'n[1-4]', count = 4 }\n\
        partitions.p = { nodes = ['a'], sharing = 'shared', max_time = '1d' }";

    #[test]
    fn slurm_version_alone_does_not_imply_an_import() {
        for (text, expected) in [
            (format!("{VERSION}{MANUAL}"), Provenance::Manual),
            (format!("{VERSION}{IMPORTED}"), Provenance::Controller),
            (
                format!("{IMPORT_HEADER}\n{VERSION}{MANUAL}"),
                Provenance::Controller,
            ),
            (
                format!("{IMPORT_HEADER}\nformat = 1\n{MANUAL}"),
                Provenance::Files,
            ),
            (
                format!("{VERSION}provenance = 'manual'\n{IMPORTED}"),
                Provenance::Manual,
            ),
        ] {
            assert_eq!(
                Site::from_toml(&text).unwrap().provenance,
                expected,
                "{text}"
            );
        }
    }
}
