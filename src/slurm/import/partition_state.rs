//! Separates a partition's configured state from one that an admin set with `scontrol update`,
//! typically for maintenance. Only the first belongs in `site.toml`.

use std::path::Path;

use sask_facts::site::State;

use super::{ImportedSite, from_files};

impl ImportedSite {
    /// For each partition whose state is not known to come from `slurm_conf`, its index and the
    /// state to record. That is `Down`, which ranks last and refuses nothing, if `slurm_conf` lacks it.
    pub(super) fn find_transient_states(&self, slurm_conf: Option<&Path>) -> Vec<(usize, State)> {
        let configured = slurm_conf
            .filter(|_| !self.unavailable_partitions.is_empty())
            .and_then(|path| from_files::import_slurm_conf(path).ok());
        (self.unavailable_partitions.iter())
            .filter_map(|&index| {
                let partition = &self.site.partitions[index];
                match configured
                    .as_ref()
                    .and_then(|configured| configured.site.find_partition(&partition.name))
                {
                    Some(configured) if configured.state == partition.state => None,
                    Some(configured) => Some((index, configured.state)),
                    None => Some((index, State::Down)),
                }
            })
            .collect()
    }

    /// Replaces each transient state, and warns about the partitions that stay `Down`.
    pub(super) fn reset_transient_states(&mut self, slurm_conf: Option<&Path>) {
        for (index, state) in self.find_transient_states(slurm_conf) {
            let partition = &mut self.site.partitions[index];
            partition.state = state;
            if state == State::Down {
                self.warnings.push(format!(
                    "partition {} is not UP, and is imported with state = \"down\": set \"closed\" if it is retired",
                    partition.name
                ));
            }
        }
    }
}
