//! A site's names, for a question that is being typed in a shell or in the REPL.

use super::{Candidates, values};
use crate::limits::{AccessTable, EffectiveLimits};
use crate::site::builtin;
use crate::site::{self, LoadedSite};

/// Partitions and GPUs.
pub fn add_hardware(cluster: &LoadedSite, candidates: &mut Candidates) {
    let site = &cluster.site;
    let table = AccessTable::new(site);
    for partition in &site.partitions {
        if candidates.accepts(&partition.name)
            && let limits = EffectiveLimits::new(&table, partition, None, None)
            && limits.is_accessible()
        {
            candidates.add(&partition.name, values::describe_partition(&limits));
        }
    }
    for gpu in site.nodes.iter().flat_map(|group| &group.gpus) {
        // A model of several words is also known by its GRES type.
        let name = gpu
            .gres_type
            .as_deref()
            .filter(|_| gpu.label().contains(' '))
            .unwrap_or(gpu.label());
        candidates.add(name, "GPU");
    }
}

/// The names of the site's pages, and then of the general manual's.
pub fn add_topics(cluster: Option<&LoadedSite>, candidates: &mut Candidates) {
    let packs = cluster
        .and_then(|cluster| cluster.pack.as_ref())
        .into_iter()
        .chain([builtin::get_manual()]);
    for page in packs.flat_map(|pack| pack.read_page_entries().unwrap_or_default()) {
        candidates.add(
            sask_index_build::pack::name_index::get_page_name(&page.path),
            &page.title,
        );
    }
}

pub fn add_sites(candidates: &mut Candidates) {
    for cluster in site::list_known_sites() {
        candidates.add(&cluster.id, &cluster.site.name);
    }
}
