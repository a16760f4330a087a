//! The kinds of token. Those without a payload from the text are the labels of `knowledge/words.txt`,
//! which lists their words.

use std::ops::Range;

use super::segment::WorkloadSegment;
use crate::slurm::hardware::GpuModel;
use crate::slurm::options::OptionSpec;

/// A byte range of the question.
pub(super) type Span = Range<usize>;

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub kind: TokenKind<'a>,
    pub span: Span,
    /// No space precedes it, as for `h` in `30h` and `GPU` in `4-GPU`.
    pub is_adjacent: bool,
}

macro_rules! tags {
    (plain: $($plain:ident)*; valued: $($(#[$doc:meta])* $valued:ident)*; named: $($named:ident)*; $($rest:tt)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(super) enum TokenKind<'a> {
            $($plain,)*
            $($(#[$doc])* $valued(f64),)*
            $($named(&'static str),)*
            $($rest)*
        }

        impl TokenKind<'static> {
            /// Parses the label of a line of `knowledge/words.txt`.
            pub(super) fn from_label(label: &'static str) -> Option<Self> {
                let (name, value) = label.split_once(' ').unwrap_or((label, ""));
                match name {
                    $(stringify!($plain) => Some(Self::$plain),)*
                    $(stringify!($valued) => value.parse().ok().map(Self::$valued),)*
                    $(stringify!($named) => Some(Self::$named(value)),)*
                    _ => None,
                }
            }
        }
    };
}

tags! {
    plain:
        Couple Vague A Times VagueTime M
        Node Gpu Task Thread Core Socket Island Run Repeats Pronoun Item Step OtherNoun Label OtherAccelerator
        Memory Ram Vram Storage Time Partition Account Project Qos Feature Hardware HardwareFeature
        Brand OrNewer Kind
        Per Each Every All Total Across Not Unsuitable Or And To Between Of With On For Is The Any Only Contrast AtLeast
        Interactive Shell Srun Salloc Exclusive Whole Cluster Shared Mpi OpenMp Serial Sweep Concurrent Pack Restart
        Different Sequential Uninterrupted LargeMemory Prefer Indifferent
        Need Use HowTo Explain Failure Past OtherSystem LocalComputer Deadline Ago Instead Correction
        What HowMany HowLong Maximum Minimum Default Omit Must Name Modal Unpublished Preempt Script Line
        Adjective StopWord;
    valued:
        /// A number in words.
        NumberWord
        Fraction
        /// A word that multiplies the number before it.
        Scale
        /// A unit of time.
        Seconds
        /// A unit of memory, in MiB.
        Binary
        /// A unit of memory that some mean as a power of 1000, in MiB as Slurm reads it.
        Decimal;
    named: Vendor Toolkit Architecture;

    /// A number in digits.
    Number(f64),
    /// Digits with colons, such as `1-12:00:00`.
    Clock,
    Comma,
    SentenceEnd,
    /// `=` or `:`.
    Equals,
    /// A hyphen between two quantities.
    Dash,
    /// A word that the table lacks.
    Unknown,
    /// An unknown word with digits, a version, a date or a path.
    Identifier,
    Model(GpuModel),
    /// An option of Slurm's, and its value if it has one.
    SlurmOption(&'static OptionSpec, Option<&'a str>),
    /// What the job runs.
    Workload(&'a WorkloadSegment),
    /// Shell source that the job does not run.
    ShellSource,
    /// The site's own names, in its spelling. A partition or QOS that it lacks stays as typed.
    PartitionName(&'a str),
    GroupName(&'a str),
    FeatureName(&'a str),
    TypeName(&'a str),
    QosName(&'a str),
    AccountName(&'a str),
    /// Beyond either end of the question.
    End,
}

impl TokenKind<'_> {
    pub(super) fn is_number(self) -> bool {
        matches!(self, Self::Number(_) | Self::NumberWord(_))
    }

    pub(super) fn is_unit(self) -> bool {
        matches!(
            self,
            Self::Seconds(_) | Self::Binary(_) | Self::Decimal(_) | Self::M
        )
    }

    /// Whether it is a countable resource.
    pub(super) fn is_resource(self) -> bool {
        use TokenKind::*;
        matches!(self, Node | Gpu | Task | Thread | Core | Socket | Island)
    }

    /// A model or a GRES type: a word that can stand for the GPU itself.
    pub(super) fn is_gpu_name(self) -> bool {
        matches!(self, Self::Model(_) | Self::TypeName(_))
    }

    pub(super) fn describes_gpu(self) -> bool {
        self.is_gpu_name()
            || matches!(
                self,
                Self::Vendor(_) | Self::Architecture(_) | Self::Toolkit(_)
            )
    }

    /// A noun, or what may be one, that has nothing to do with resources.
    pub(super) fn is_other_noun(self) -> bool {
        matches!(
            self,
            Self::Item | Self::Step | Self::OtherNoun | Self::Storage | Self::Unknown
        )
    }

    pub(super) fn ends_clause(self) -> bool {
        matches!(
            self,
            Self::Comma | Self::SentenceEnd | Self::Contrast | Self::End
        )
    }
}

/// The tokens of a question, with `Tag::End` on both sides so that any index is valid.
pub(super) trait TokenLookup<'a> {
    fn kind_at(&self, index: usize) -> TokenKind<'a>;

    /// The kind of the token that is `distance` tokens before `index`.
    fn kind_before(&self, index: usize, distance: usize) -> TokenKind<'a> {
        self.kind_at(index.wrapping_sub(distance))
    }

    /// The first index from `index` whose kind `skip_if` rejects.
    fn skip_while_kind(&self, index: usize, skip_if: impl Fn(TokenKind<'a>) -> bool) -> usize {
        (index..index + MAX_LOOKAROUND)
            .find(|index| !skip_if(self.kind_at(*index)))
            .unwrap_or(index + MAX_LOOKAROUND)
    }

    /// The nearest kind before `index` that `skip_if` rejects.
    fn find_kind_before(
        &self,
        index: usize,
        skip_if: impl Fn(TokenKind<'a>) -> bool,
    ) -> TokenKind<'a> {
        (1..=MAX_LOOKAROUND)
            .map(|distance| self.kind_before(index, distance))
            .find(|kind| !skip_if(*kind))
            .unwrap_or(TokenKind::End)
    }
}

/// How many tokens any rule looks ahead or back, which keeps the work linear in the question.
pub(super) const MAX_LOOKAROUND: usize = 8;

impl<'a> TokenLookup<'a> for [Token<'a>] {
    fn kind_at(&self, index: usize) -> TokenKind<'a> {
        self.get(index).map_or(TokenKind::End, |token| token.kind)
    }
}
