//! Queries the installed `sbatch`, `srun` or `salloc` for an option that is missing from sask's
//! table.

use std::cell::OnceCell;

use crate::slurm;
use crate::slurm::options::SlurmCommand;

/// Caches each command's `--help` output, which includes the options of the site's plugins.
#[derive(Default)]
pub struct OptionProbe([OnceCell<Option<String>>; 3]);

impl OptionProbe {
    /// Whether `tool` has the option `dashed_name`, or `None` if the command cannot be run.
    pub(super) fn supports_option(&self, tool: SlurmCommand, dashed_name: &str) -> Option<bool> {
        let index = SlurmCommand::ALL
            .iter()
            .position(|candidate| *candidate == tool)?;
        let run_help = || {
            slurm::is_configured()
                .then(|| slurm::run_command(tool.name(), &["--help"]).ok())
                .flatten()
        };
        let help_text = self.0[index].get_or_init(run_help).as_deref()?;
        // Only the start of a line declares options; the description may mention others.
        let declared_words = help_text.lines().flat_map(|line| {
            line.split_whitespace()
                .take_while(|word| word.starts_with('-'))
        });
        let mut names = declared_words.filter_map(|word| word.split([',', '=', '[']).next());
        Some(names.any(|name| {
            name == dashed_name || (dashed_name.starts_with("--") && name.starts_with(dashed_name))
        }))
    }
}
