//! What Tab offers in the REPL: partitions, GPUs, sites and topics.

use crate::cli::complete::{Candidates, site_words};
use crate::site::LoadedSite;

const COMMAND_WORDS: &[&str] = &[
    "check",
    "help",
    "man",
    "new",
    "partitions",
    "quit",
    "save",
    "site",
    "why",
];

pub(super) struct TabCompleter {
    cluster: Option<LoadedSite>,
    files: rustyline::completion::FilenameCompleter,
}

impl TabCompleter {
    pub(super) fn new(cluster: Option<&LoadedSite>) -> Self {
        Self {
            cluster: cluster.cloned(),
            files: Default::default(),
        }
    }

    /// Where the word at the end of `line` starts, and what can replace it.
    pub(super) fn list_candidates(&self, line: &str) -> (usize, Vec<String>) {
        let stem = line
            .rsplit(|c: char| c.is_whitespace() || ",=:(".contains(c))
            .next()
            .unwrap_or("");
        let start = line.len() - stem.len();
        let mut candidates = Candidates::ignoring_case(stem);
        match line[..start].split_whitespace().next() {
            Some("check" | "save") => {
                let (start, files) = self
                    .files
                    .complete_path(line, line.len())
                    .unwrap_or_default();
                return (
                    start,
                    files.into_iter().map(|file| file.replacement).collect(),
                );
            }
            Some("man") => site_words::add_topics(self.cluster.as_ref(), &mut candidates),
            Some("site") => site_words::add_sites(&mut candidates),
            first_word => {
                self.cluster
                    .iter()
                    .for_each(|cluster| site_words::add_hardware(cluster, &mut candidates));
                if first_word.is_none() {
                    COMMAND_WORDS
                        .iter()
                        .for_each(|word| candidates.add(word, ""));
                }
                if !stem.is_empty() {
                    site_words::add_sites(&mut candidates);
                    site_words::add_topics(self.cluster.as_ref(), &mut candidates);
                }
            }
        }
        (
            start,
            candidates
                .items()
                .iter()
                .map(|(word, _)| word.clone())
                .collect(),
        )
    }
}
