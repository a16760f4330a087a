//! Checks batch scripts, and returns data that `render::diagnostics` formats. `docs/check.md` is
//! the user's page, and `docs/rules.md` lists the rules.
//!
//! A script is parsed once into a `ParsedScript`: its header as sbatch parses it, and its body as
//! a shell does. Each rule inspects that and reports [`Finding`]s, some of which include a fix.

mod collector;
mod finding;
mod fix;
mod header;
mod lint;
mod option_list;
mod option_probe;
mod placeholder;
mod rules;
mod script;
mod shell;
#[cfg(test)]
pub(crate) mod tests;

use std::borrow::Cow;
use std::path::Path;

use sask_facts::Site;

pub use finding::{Finding, FindingLocation, FindingMessage, Severity, TextEdit};
pub use fix::fix_script;
pub(crate) use lint::lint_page;
pub use option_probe::OptionProbe;
pub(crate) use rules::{CheckRule, RULES, is_invisible};
use script::ParsedScript;

use crate::slurm::options::{ArgumentWord, OptionSet};

/// The size of the largest script that is checked.
pub const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// Everything besides a script's text that affects its submission. By default nothing is known.
#[derive(Clone, Default)]
pub struct CheckContext<'site> {
    pub site: Option<&'site Site>,
    /// The options that the `SBATCH_*` variables set.
    pub variables: OptionSet,
    /// The options on sbatch's command line.
    pub arguments: Vec<ArgumentWord>,
    pub submit_directory: Option<&'site Path>,
    /// Queried only for an option that is missing from sask's table.
    pub option_probe: Option<&'site OptionProbe>,
    /// The text is an example in documentation, which may have omissions and placeholders.
    pub is_example: bool,
}

impl<'site> CheckContext<'site> {
    /// Returns the findings in line order. Their spans are byte offsets into `script`.
    pub fn check_script(&self, script: &[u8]) -> Vec<Finding<'site>> {
        let text = decode_script(script);
        let mut findings = collector::run_rules(&ParsedScript::parse(&text, self), self.site);
        for finding in &mut findings {
            // An edit is built from the decoded text, so it would lose an invalid byte in its span.
            let mut spans = finding.edits.iter().map(|edit| edit.span.clone());
            if spans.any(|span| str::from_utf8(&script[span]).is_err()) {
                finding.edits.clear();
            }
            fix::normalize_edits(&mut finding.edits);
        }
        findings
    }

    /// Returns the options with which sbatch would submit `script`, for each job component.
    pub fn resolve_options(&self, script: &[u8]) -> Vec<OptionSet> {
        ParsedScript::parse(&decode_script(script), self)
            .components
            .into_iter()
            .map(|component| component.options)
            .collect()
    }
}

/// Checks `text` with no context but the limits of `site`.
pub fn check_text<'site>(text: &str, site: Option<&'site Site>) -> Vec<Finding<'site>> {
    CheckContext {
        site,
        ..CheckContext::default()
    }
    .check_script(text.as_bytes())
}

/// The options of a script's `#SBATCH` lines; for a heterogeneous job, those of its first component.
pub fn parse_directives(text: &str) -> OptionSet {
    let components = CheckContext::default().resolve_options(text.as_bytes());
    components.into_iter().next().unwrap_or_default()
}

/// Replaces each invalid byte with one `?`, so that offsets into the text and the file are equal.
pub(crate) fn decode_script(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
        bytes
            .utf8_chunks()
            .flat_map(|chunk| [chunk.valid(), &"???"[..chunk.invalid().len()]])
            .collect()
    })
}
