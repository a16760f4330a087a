//! Prints the findings of `check` and `site lint`, as text or as one JSON object.

use anyhow::{Result, bail};

use super::{CliStatus, OutputFormat, SharedOptions, output};
use crate::check::Finding;
use crate::render::diagnostics::{FindingCounts, JsonReport, SourceFile, render_findings};
use crate::render::{self, TerminalStyle};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OutputStream {
    Stdout,
    Stderr,
}

enum FindingSink {
    /// Each file's findings are printed as soon as it is checked.
    Text(TerminalStyle),
    Json(JsonReport),
}

pub(super) struct FindingPrinter {
    sink: FindingSink,
    stream: OutputStream,
    counts: FindingCounts,
}

impl OutputStream {
    fn print_text(self, text: &str) -> Result<()> {
        match self {
            Self::Stdout => output::print(text)?,
            Self::Stderr => output::print_stderr(text),
        }
        Ok(())
    }
}

impl FindingPrinter {
    pub(super) fn new(options: &SharedOptions, stream: OutputStream) -> Result<Self> {
        let sink = match (options.format()?, stream) {
            (OutputFormat::Text, OutputStream::Stdout) => {
                FindingSink::Text(TerminalStyle::for_stdout())
            }
            (OutputFormat::Text, OutputStream::Stderr) => {
                FindingSink::Text(TerminalStyle::for_stderr())
            }
            (OutputFormat::Json, _) => FindingSink::Json(JsonReport::default()),
            _ => bail!("--line and --script apply only to questions"),
        };
        Ok(Self {
            sink,
            stream,
            counts: FindingCounts::default(),
        })
    }

    pub(super) fn add_fixed_file(&mut self, name: &str, mut diff: String) -> Result<()> {
        match &mut self.sink {
            FindingSink::Json(report) => report.add_fixed_file(name, diff),
            FindingSink::Text(style) => {
                // Transliterated to ASCII, both sides of a fixed dash or quote would look the same.
                if style.ascii {
                    diff = diff.replace(|c: char| !c.is_ascii(), "?");
                }
                let text = format!("{diff}\nFixed {name}.\n\n");
                self.stream.print_text(&style.to_printable(&text))?;
            }
        }
        Ok(())
    }

    pub(super) fn add_source(&mut self, source: &SourceFile, findings: Vec<Finding>) -> Result<()> {
        self.counts.add_source(&findings);
        match &mut self.sink {
            _ if findings.is_empty() => {}
            FindingSink::Text(style) => self
                .stream
                .print_text(&render_findings(source, &findings, style))?,
            FindingSink::Json(report) => findings
                .into_iter()
                .for_each(|finding| report.add_finding(source, finding)),
        }
        Ok(())
    }

    /// `source_noun` names what was checked, and `site_name` the site whose limits applied.
    pub(super) fn finish(self, source_noun: &str, site_name: Option<&str>) -> Result<CliStatus> {
        let text = match &self.sink {
            FindingSink::Json(report) => {
                format!("{}\n", render::sanitize(&serde_json::to_string(report)?))
            }
            // No script could be read, and each has had its error.
            FindingSink::Text(_) if self.counts.source_count == 0 && source_noun == "script" => {
                String::new()
            }
            FindingSink::Text(style) => {
                let summary = self.counts.format_summary(source_noun, site_name);
                style.to_printable(&summary).into_owned()
            }
        };
        self.stream.print_text(&text)?;
        Ok(if self.counts.has_errors_or_warnings() {
            CliStatus::Negative
        } else {
            CliStatus::Success
        })
    }
}
