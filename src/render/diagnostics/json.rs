//! The object that `check --json` and `site lint --json` print. `docs/check.md` lists its keys.

use serde::Serialize;

use super::SourceFile;
use super::message::format_message;
use crate::check::{Finding, Severity};

#[derive(Default, Serialize)]
pub(crate) struct JsonReport {
    findings: Vec<JsonFinding>,
    #[serde(rename = "repaired", skip_serializing_if = "Vec::is_empty")]
    fixed_files: Vec<JsonFixedFile>,
}

#[derive(Serialize)]
struct JsonFinding {
    file: String,
    line: usize,
    column: usize,
    rule: &'static str,
    severity: Severity,
    message: String,
    consequence: String,
    help: String,
    #[serde(rename = "fixable")]
    is_fixable: bool,
    edits: Vec<JsonEdit>,
}

#[derive(Serialize)]
struct JsonEdit {
    start: usize,
    end: usize,
    text: String,
}

#[derive(Serialize)]
struct JsonFixedFile {
    file: String,
    diff: String,
}

impl JsonReport {
    pub(crate) fn add_finding(&mut self, source: &SourceFile, finding: Finding) {
        let message = format_message(&finding);
        let edits = finding.edits.into_iter().map(|edit| JsonEdit {
            start: edit.span.start,
            end: edit.span.end,
            text: edit.text,
        });
        self.findings.push(JsonFinding {
            file: source.name.to_owned(),
            line: finding.line + source.line_offset,
            column: finding.column,
            rule: finding.rule,
            severity: finding.severity,
            message,
            consequence: finding.consequence,
            help: finding.help,
            is_fixable: edits.len() > 0,
            edits: edits.collect(),
        });
    }

    pub(crate) fn add_fixed_file(&mut self, name: &str, diff: String) {
        let file = name.to_owned();
        self.fixed_files.push(JsonFixedFile { file, diff });
    }
}
