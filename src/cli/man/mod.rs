//! Builds, displays and exports man pages: a site's documentation, the general Slurm manual, and
//! sask's own commands. Nothing here imports the rest of `cli`.

pub mod commands;
pub mod export;
pub mod page_set;
pub mod viewer;
