//! Helpers that know nothing of Slurm or of sites.

pub mod files;
#[cfg(target_os = "linux")]
pub mod prefault;
pub mod prose;
pub mod shell;
mod signals;
pub mod subprocess;
