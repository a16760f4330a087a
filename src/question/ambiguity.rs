//! Why a request needs a clarification. `render::question` has the wording.

use super::segment::enclose_in_backticks;
use super::statement::ResourceKind;
use super::token::Span;
use crate::slurm::options::OptionSpec;

/// A part of the question that the user must clarify.
#[derive(Clone, Debug, PartialEq)]
pub struct Ambiguity {
    pub kind: AmbiguityKind,
    /// Byte ranges of `Question::text`. A contradiction has one for each side.
    pub spans: Vec<Span>,
    /// Unambiguous texts to write instead. Empty if the user must supply a value.
    pub choices: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AmbiguityKind {
    /// A number without a unit, and its dimension if a label gives one.
    MissingUnit(Option<RequestField>),
    /// A number with an unknown unit, in a request that lacks a time or a size.
    UnknownUnit,
    /// "A few hours", "several GPUs".
    Vague(RequestField),
    /// Zero or less.
    NotPositive(RequestField),
    /// Larger than Slurm can represent.
    OutOfRange(RequestField),
    /// "2.5 nodes".
    Fractional(RequestField),
    /// Two values for one dimension.
    Conflict(RequestField),
    /// Something is both requested and excluded.
    RequestedAndExcluded,
    /// A total that differs from the product `implied` of its parts.
    Mismatch { noun: ResourceKind, implied: u64 },
    /// Fewer of `noun` than of `of`, each of which needs one: 2 tasks on 4 nodes.
    TooFew {
        noun: ResourceKind,
        of: ResourceKind,
    },
    /// `12:00`, which is MM:SS to Slurm and usually HH:MM to users.
    ClockFormat,
    /// A size that may be GPU memory or main memory.
    MemoryKind,
    /// A ratio that Slurm has no option for, such as nodes per core.
    UnsupportedScope,
    /// A number of items that may each be a separate job.
    PossibleSweep,
    /// An accelerator that is not a GPU.
    UnsupportedAccelerator,
    /// Slurm would reject `value` for `option`.
    InvalidValue {
        option: &'static OptionSpec,
        value: String,
    },
    /// An account, QOS or partition is mentioned, and its name was not recognized.
    MissingName(RequestField),
    /// An account or a QOS is ruled out, and no other is named.
    MissingReplacement(RequestField),
    /// A prefix of each of these options.
    AbbreviatedOption(Vec<&'static OptionSpec>),
    /// A path starts with `~/`, and `HOME` is not set.
    UnknownHome,
    /// The value of an option has a variable other than `$HOME` and `$USER`.
    UnexpandedVariable,
    /// The job must wait for another, whose ID is not given.
    MissingJobId,
    /// The `disputed` words may belong to the unquoted `command` before them, or to the description of the job.
    CommandBoundary { command: Span, disputed: Span },
    /// A command with an unclosed quote or parenthesis, or with an operator at its end.
    IncompleteCommand,
    /// The question has more than `MAX_QUESTION_BYTES`.
    TooLong,
}

/// The part of a request that an ambiguity concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestField {
    Time,
    Memory,
    Count(ResourceKind),
    GpuKind,
    Gres,
    Account,
    Qos,
    Partition,
    Sharing,
    Workload,
}

impl Ambiguity {
    /// Derives the choices from `kind` and the `spans` of `text`.
    pub(super) fn new(kind: AmbiguityKind, spans: Vec<Span>, text: &str) -> Self {
        use AmbiguityKind::*;
        let first = spans.first().map_or("", |span| &text[span.clone()]);
        let choices = match &kind {
            MissingUnit(None) => append_units(first, &["hours", "GPUs", "GB"]),
            MissingUnit(Some(RequestField::Memory)) => append_units(first, &["GB", "MB"]),
            MissingUnit(Some(_)) => append_units(first, &["hours", "minutes", "days"]),
            ClockFormat => append_units(first, &["hours", "minutes"]),
            MemoryKind => append_units(strip_size_label(first), &["VRAM", "RAM"]),
            Conflict(_) | RequestedAndExcluded if spans.len() > 1 => {
                spans.iter().map(|span| text[span.clone()].into()).collect()
            }
            CommandBoundary { command, disputed } => {
                let (code, words) = (&text[command.clone()], &text[disputed.clone()]);
                // The closing quote of the command is replaced by the backticks.
                let between =
                    text[command.end..disputed.start].trim_start_matches(['"', '\'', '”']);
                let with_words = enclose_in_backticks(&format!("{code} {words}"));
                vec![
                    format!("{}{between}{words}", enclose_in_backticks(code)),
                    format!("{with_words}{}", between.trim_end()),
                ]
            }
            _ => Vec::new(),
        };
        Self {
            kind,
            spans,
            choices,
        }
    }
}

impl AmbiguityKind {
    pub(super) fn measure(&self) -> Option<RequestField> {
        match self {
            Self::MissingUnit(measure) => *measure,
            Self::Vague(measure)
            | Self::NotPositive(measure)
            | Self::OutOfRange(measure)
            | Self::Fractional(measure)
            | Self::Conflict(measure) => Some(*measure),
            Self::Mismatch { noun, .. } | Self::TooFew { noun, .. } => {
                Some(RequestField::Count(*noun))
            }
            Self::ClockFormat => Some(RequestField::Time),
            Self::MemoryKind => Some(RequestField::Memory),
            Self::PossibleSweep => Some(RequestField::Count(ResourceKind::Run)),
            Self::UnsupportedAccelerator => Some(RequestField::GpuKind),
            _ => None,
        }
    }
}

fn append_units(number: &str, units: &[&str]) -> Vec<String> {
    units
        .iter()
        .map(|unit| format!("{number} {unit}"))
        .collect()
}

/// Returns the `80 GB` of "80 GB of memory".
fn strip_size_label(size: &str) -> &str {
    let from_unit = size.trim_start_matches(|c: char| !c.is_alphabetic());
    &size[..size.len() - from_unit.trim_start_matches(char::is_alphabetic).len()]
}
