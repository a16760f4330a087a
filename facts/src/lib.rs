//! Slurm's quantities and the model of a site. Nothing here does I/O.

#![warn(unreachable_pub)]

pub mod array;
pub mod constraint;
pub mod gres;
pub mod hostlist;
pub mod job;
pub mod memory;
mod release;
mod serde_text;
pub mod site;
pub mod time;

pub use array::ArraySpec;
pub use constraint::Constraint;
pub use gres::Gres;
pub use job::Job;
pub use memory::Memory;
pub use release::SlurmRelease;
pub use site::Site;
pub use time::{TimeLimit, Walltime};

/// The candidate that `word` most likely misspells, if any is close.
pub fn find_closest_match<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let word = word.to_lowercase();
    let max_distance = (word.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= max_distance)
        .map(|candidate| {
            (
                strsim::osa_distance(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= max_distance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Parses decimal digits only: `str::parse` would also accept a sign.
fn parse_digits<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.bytes()
        .all(|byte| byte.is_ascii_digit())
        .then(|| text.parse().ok())?
}
