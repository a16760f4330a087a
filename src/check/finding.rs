//! A rule's result for one location in a script.

use serde::Serialize;

use crate::limits::{UnknownLimit, Violation};
use crate::slurm::options::{ArgumentWord, ByteRange, OptionOrigin, ParsedOption};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It may be intended.
    Note,
    /// The job runs, but not as intended.
    Warning,
    /// sbatch rejects the script, or the job cannot work.
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }

    /// Downgrades an uncertain finding to a note.
    pub(super) fn if_certain(self, is_certain: bool) -> Self {
        if is_certain { self } else { Self::Note }
    }
}

/// Replaces the bytes of `span` with `text`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextEdit {
    pub span: ByteRange,
    pub text: String,
}

/// The source of the text or option that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FindingLocation {
    Script(ByteRange),
    /// The environment variable with this name.
    Variable(String),
    CommandLine,
}

/// What is wrong.
#[derive(Clone, Debug, PartialEq)]
pub enum FindingMessage<'site> {
    Text(String),
    Violation {
        site_name: &'site str,
        /// `None` for a rule of the whole site.
        partition: Option<&'site sask_facts::site::Partition>,
        violation: Violation<'site>,
    },
    UnknownLimits {
        /// The name of the partition, or else of the site.
        scope: &'site str,
        limits: Vec<UnknownLimit<'site>>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding<'site> {
    pub location: FindingLocation,
    /// 1-based; 1 for a location outside the script.
    pub line: usize,
    /// 1-based, in characters; 1 for a location outside the script.
    pub column: usize,
    pub rule: &'static str,
    pub severity: Severity,
    pub message: FindingMessage<'site>,
    /// The effect on the job.
    pub consequence: String,
    /// How to correct it.
    pub help: String,
    /// Other spans that contribute to it, each with a label.
    pub related_spans: Vec<(ByteRange, &'static str)>,
    /// The fix, if one preserves the author's intent: sorted, and without overlaps.
    pub edits: Vec<TextEdit>,
}

impl FindingLocation {
    pub fn span(&self) -> Option<&ByteRange> {
        match self {
            Self::Script(span) => Some(span),
            Self::Variable(_) | Self::CommandLine => None,
        }
    }
}

impl From<ByteRange> for FindingLocation {
    fn from(span: ByteRange) -> Self {
        Self::Script(span)
    }
}

impl From<&ArgumentWord> for FindingLocation {
    fn from(word: &ArgumentWord) -> Self {
        match word.origin {
            OptionOrigin::Script => Self::Script(word.span.clone()),
            OptionOrigin::Variable => Self::Variable(word.text.clone()),
            OptionOrigin::CommandLine => Self::CommandLine,
        }
    }
}

impl From<&ParsedOption> for FindingLocation {
    fn from(parsed: &ParsedOption) -> Self {
        match Self::from(&parsed.word) {
            Self::Script(_) => Self::Script(parsed.span()),
            other => other,
        }
    }
}

impl<T: Into<String>> From<T> for FindingMessage<'_> {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

impl<'site> Finding<'site> {
    pub(super) fn new(
        severity: Severity,
        location: impl Into<FindingLocation>,
        message: impl Into<FindingMessage<'site>>,
    ) -> Self {
        Self {
            location: location.into(),
            line: 1,
            column: 1,
            rule: "",
            severity,
            message: message.into(),
            consequence: String::new(),
            help: String::new(),
            related_spans: Vec::new(),
            edits: Vec::new(),
        }
    }

    pub(super) fn error(
        location: impl Into<FindingLocation>,
        message: impl Into<FindingMessage<'site>>,
    ) -> Self {
        Self::new(Severity::Error, location, message)
    }

    pub(super) fn warning(
        location: impl Into<FindingLocation>,
        message: impl Into<FindingMessage<'site>>,
    ) -> Self {
        Self::new(Severity::Warning, location, message)
    }

    pub(super) fn note(
        location: impl Into<FindingLocation>,
        message: impl Into<FindingMessage<'site>>,
    ) -> Self {
        Self::new(Severity::Note, location, message)
    }

    pub(super) fn with_consequence(mut self, consequence: impl Into<String>) -> Self {
        self.consequence = consequence.into();
        self
    }

    pub(super) fn with_rejection(self) -> Self {
        self.with_consequence("Slurm rejects this")
    }

    pub(super) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = help.into();
        self
    }

    pub(super) fn with_related_span(
        mut self,
        location: impl Into<FindingLocation>,
        label: &'static str,
    ) -> Self {
        if let FindingLocation::Script(span) = location.into() {
            self.related_spans.push((span, label));
        }
        self
    }

    /// Adds an edit to the fix, unless the finding is about something outside the script.
    pub(super) fn with_edit(mut self, span: ByteRange, text: impl Into<String>) -> Self {
        if self.location.span().is_some() {
            let text = text.into();
            self.edits.push(TextEdit { span, text });
        }
        self
    }

    pub(super) fn with_edit_if(
        self,
        is_safe: bool,
        span: ByteRange,
        text: impl Into<String>,
    ) -> Self {
        if is_safe {
            self.with_edit(span, text)
        } else {
            self
        }
    }
}
