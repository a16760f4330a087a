//! An offline assistant for Slurm login nodes. `docs/architecture.md` is the map.

#![warn(unreachable_pub)]

pub mod assistant;
pub mod check;
pub mod cli;
pub mod explain;
pub mod limits;
pub mod question;
pub mod render;
pub mod search;
pub mod site;
pub mod slurm;
pub mod solver;
pub mod util;
