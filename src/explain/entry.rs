//! The manual's entry for a message pattern.

use sask_index_build::message_patterns::{MessagePattern, SiteTopic};
use sask_index_build::page::Block;

use crate::search::{Citation, HitOrigin};
use crate::site::builtin;

/// Starts the paragraph that lists an entry's rarer names, which serves only the search.
const OTHER_NAMES_PREFIX: &str = "Also shown as ";

#[derive(Clone)]
pub struct ManualEntry {
    pub citation: Citation,
    pub blocks: Vec<Block>,
    /// The site's limits that bear on it.
    pub site_topics: Vec<SiteTopic>,
}

impl ManualEntry {
    pub fn new(pattern: &MessagePattern) -> Self {
        Self::read(pattern).expect("the patterns and the manual are built from the same pages")
    }

    fn read(pattern: &MessagePattern) -> Option<Self> {
        let manual = builtin::get_manual();
        let id = manual
            .find_section(pattern.path, |heading| heading.line == pattern.line)
            .ok()??;
        let mut blocks = manual.read_section(id).ok()?.blocks;
        blocks.retain(|block| !matches!(block, Block::Paragraph(text) if text.starts_with(OTHER_NAMES_PREFIX)));
        Some(Self {
            citation: Citation::new(manual, HitOrigin::Slurm, id).ok()?,
            blocks,
            site_topics: pattern.topics.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use sask_index_build::message_patterns::PatternKind;

    use super::*;
    use crate::explain::get_pattern_table;
    use crate::explain::scan::find_matches;

    #[test]
    fn every_pattern_has_a_short_section() {
        assert!(get_pattern_table().iter_patterns().count() > 800);
        for pattern in get_pattern_table().iter_patterns() {
            let entry = ManualEntry::new(&pattern);
            let length = |block: &Block| match block {
                Block::Paragraph(text) | Block::Code { text, .. } => text.len(),
                other => panic!("{other:?} in {pattern:?}"),
            };
            let length: usize = entry.blocks.iter().map(length).sum();
            assert!(
                (100..=1000).contains(&length),
                "{length} bytes in {}",
                entry.citation.breadcrumb
            );
        }
    }

    #[test]
    fn no_pattern_belongs_to_two_entries() {
        let mut seen = HashMap::new();
        for pattern in get_pattern_table().iter_patterns() {
            let earlier = seen.insert(
                (pattern.kind as u8, pattern.text.to_lowercase()),
                pattern.clone(),
            );
            assert_eq!(earlier, None);
        }
    }

    #[test]
    fn every_pattern_finds_its_own_entry_first() {
        let mut mismatches = Vec::new();
        for pattern in get_pattern_table().iter_patterns() {
            let text = match pattern.kind {
                PatternKind::Text | PatternKind::Name => pattern.text.replace(['*', '#'], "7"),
                PatternKind::Log => format!("prog: {}", pattern.text),
                PatternKind::Reason => format!("Reason={}", pattern.text),
                PatternKind::State => format!("State={}", pattern.text),
                PatternKind::Exit => format!("exit code {}", pattern.text.replace("other", "42")),
                PatternKind::Signal => format!("signal {}", pattern.text.replace("other", "42")),
            };
            if !find_matches(&text)
                .first()
                .is_some_and(|found| found.pattern.has_same_entry(&pattern))
            {
                mismatches.push(text);
            }
        }
        assert_eq!(mismatches, [""; 0]);
    }
}
