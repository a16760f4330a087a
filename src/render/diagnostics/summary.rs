//! The lines that follow the last finding.

use crate::check::{Finding, Severity};
use crate::util::prose::{join_list, pluralize};

#[derive(Default)]
pub(crate) struct FindingCounts {
    /// The number of scripts or examples that were checked.
    pub source_count: u64,
    /// Indexed by `Severity`.
    severity_counts: [u64; 3],
    fixable_count: u64,
    /// The rule of the first error or warning.
    first_failed_rule: Option<&'static str>,
}

impl FindingCounts {
    /// Counts one script or example with its `findings`.
    pub(crate) fn add_source(&mut self, findings: &[Finding]) {
        self.source_count += 1;
        for finding in findings {
            self.severity_counts[finding.severity as usize] += 1;
            self.fixable_count += u64::from(!finding.edits.is_empty());
            if finding.severity > Severity::Note {
                self.first_failed_rule.get_or_insert(finding.rule);
            }
        }
    }

    pub(crate) fn has_errors_or_warnings(&self) -> bool {
        self.first_failed_rule.is_some()
    }

    /// `source_noun` names what was checked, and `site_name` the site whose limits applied.
    pub(crate) fn format_summary(&self, source_noun: &str, site_name: Option<&str>) -> String {
        let counts = [Severity::Error, Severity::Warning, Severity::Note]
            .into_iter()
            .map(|severity| (self.severity_counts[severity as usize], severity.name()))
            .filter(|(count, _)| *count > 0)
            .map(|(count, name)| pluralize(count, name));
        let counts = join_list(counts, "and");
        let mut summary = format!(
            "{} in {} ({}).\n",
            if counts.is_empty() {
                "No findings"
            } else {
                &counts
            },
            pluralize(self.source_count, source_noun),
            site_name.map_or("no site's limits are known".to_owned(), |name| {
                format!("with the limits of {name}")
            }),
        );
        if self.fixable_count > 0 {
            let findings = pluralize(self.fixable_count, "finding");
            summary += &format!("`sask check --fix` fixes {findings}.\n");
        }
        if let Some(rule) = self.first_failed_rule {
            summary += &format!("More on a rule: sask check --explain {rule}\n");
        }
        summary
    }
}
