//! Runs `cases.txt`, whose first lines describe its format.

use super::*;

/// Returns each case as (expected findings, script), with the markers for invisible characters
/// decoded.
pub(super) fn load_cases() -> impl Iterator<Item = (&'static str, String)> {
    include_str!("cases.txt")
        .split("\n== ")
        .skip(1)
        .map(|case| {
            let (expected, script) = case.split_once('\n').unwrap_or((case, ""));
            let script = script
                .trim_end()
                .replace('␣', " ")
                .replace('⍽', "\u{a0}")
                .replace('␍', "\r");
            let add_shebang = |script: &str| {
                script
                    .strip_prefix("^")
                    .map_or_else(|| format!("#!/bin/bash\n{script}"), str::to_owned)
            };
            (
                expected,
                script
                    .split("\n-- fixed\n")
                    .map(add_shebang)
                    .collect::<Vec<_>>()
                    .join("\n\0")
                    + "\n",
            )
        })
}

#[test]
fn cases_have_the_expected_findings_and_fixes() {
    let mut failures = String::new();
    for (expected, case) in load_cases() {
        let (script, expected_script) = case.split_once('\0').unwrap_or((&case, &case));
        let findings = create_context().check_script(script.as_bytes());
        let actual = findings
            .iter()
            .filter(|finding| finding.severity > Severity::Note);
        let actual: Vec<_> = actual
            .map(|finding| format!("{}:{}", finding.rule, finding.line))
            .collect();
        let actual = if actual.is_empty() {
            "ok".to_owned()
        } else {
            actual.join(" ")
        };
        let fixed_script =
            String::from_utf8(fix_until_stable(script.as_bytes(), &create_context()).0).unwrap();
        if actual != expected || fixed_script != expected_script {
            failures += &format!("== {expected}, but {actual}\n{script}-- fixed\n{fixed_script}\n");
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
}
