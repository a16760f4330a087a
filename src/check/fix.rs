//! Applies the edits of findings.

use super::{CheckContext, Finding, TextEdit};

/// A fix can reveal another error on its line, so passes repeat up to this count.
const MAX_PASSES: usize = 16;

/// Returns the script with every safe fix applied, and the findings that remain in it.
pub fn fix_script<'site>(
    script: &[u8],
    context: &CheckContext<'site>,
) -> (Vec<u8>, Vec<Finding<'site>>) {
    let mut script = script.to_vec();
    let mut findings = context.check_script(&script);
    for _ in 0..MAX_PASSES {
        let mut edits: Vec<_> = findings
            .iter()
            .flat_map(|finding| finding.edits.clone())
            .collect();
        if edits.is_empty() {
            break;
        }
        normalize_edits(&mut edits);
        script = apply_edits(&script, &edits);
        findings = context.check_script(&script);
    }
    (script, findings)
}

/// Sorts `edits`, and keeps the first of any that overlap. The next pass finds the others again.
pub(super) fn normalize_edits(edits: &mut Vec<TextEdit>) {
    edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
    edits.dedup_by(|next, previous| next.span.start < previous.span.end);
}

fn apply_edits(script: &[u8], edits: &[TextEdit]) -> Vec<u8> {
    let (mut fixed, mut offset) = (Vec::with_capacity(script.len()), 0);
    for edit in edits {
        fixed.extend_from_slice(&script[offset..edit.span.start]);
        fixed.extend_from_slice(edit.text.as_bytes());
        offset = edit.span.end;
    }
    fixed.extend_from_slice(&script[offset..]);
    fixed
}
