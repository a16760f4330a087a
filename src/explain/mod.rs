//! Explains what Slurm says: a pasted message, reason, state or exit code, or a job by its id.
//! The explanations are the entries of the general manual in `knowledge/slurm`.

mod entry;
mod exit_code;
mod match_context;
mod message;
mod scan;
mod site_passage;
#[cfg(test)]
mod tests;
pub mod why;

use sask_index_build::message_patterns::PatternTable;

pub use entry::ManualEntry;
pub use exit_code::{ExitCode, OUT_OF_MEMORY_SIGNAL, OUTPUT_FAILURE_SIGNAL, get_signal_name};
pub use message::{Explanation, explain_message};

fn get_pattern_table() -> PatternTable<'static> {
    PatternTable::new(include_bytes!(concat!(
        env!("OUT_DIR"),
        "/message_patterns"
    )))
    .expect("build.rs writes a valid table")
}
