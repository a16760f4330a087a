//! Formats the results of `check`: findings for a terminal or as JSON, the diff of a fix, the
//! summary, and the manual of rules.

mod diff;
mod json;
mod message;
mod rule_manual;
mod summary;
mod terminal;
#[cfg(test)]
mod tests;

pub use diff::format_diff;
pub(crate) use json::JsonReport;
pub(crate) use rule_manual::{build_rule_list, build_rule_page};
pub(crate) use summary::FindingCounts;
pub use terminal::render_findings;

/// The text that findings refer to.
pub struct SourceFile<'a> {
    pub name: &'a str,
    pub script: &'a [u8],
    /// The number of lines that precede `script` in its file.
    pub line_offset: usize,
}
