//! Interpretations that the user is told of. `render::question` has the wording.

use sask_facts::{Gres, Memory, Walltime};

use super::statement::ResourceKind;
use super::token::Span;

/// How the parser interpreted words that allow more than one interpretation.
#[derive(Clone, Debug, PartialEq)]
pub struct Assumption {
    pub kind: AssumptionKind,
    /// A byte range of `Question::text`. Empty if the assumption fills an omission.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AssumptionKind {
    /// A misspelt word, with its correction.
    CorrectedWord(&'static str),
    /// A misspelt option, with the long name of its correction.
    CorrectedOption(&'static str),
    /// A malformed `--gres`, with its correction.
    CorrectedGres(Gres),
    /// A word that is also the site's GRES type `gres_type` is the plural of `model`.
    PluralOfModel {
        model: &'static str,
        gres_type: String,
    },
    /// A word that is also the plural of `model` is the site's GRES type `gres_type`.
    GresType {
        model: &'static str,
        gres_type: String,
    },
    /// A range stands for its upper bound.
    UpperBound(AssumedQuantity),
    /// Imprecise words ("a couple of", "a month", "12 workers") stand for this quantity.
    Value(AssumedQuantity),
    /// "More than" a size stands for this size.
    Exceeded(Memory),
    /// A `--time` value in one of Slurm's short formats.
    SlurmTime(Walltime),
    /// A number of items is this many independent runs.
    IndependentRuns(u32),
    /// The span is the time of one step, and the job needs `total` for `step_count` of them.
    StepProduct { step_count: u32, total: Walltime },
    /// A size is GPU memory, not main memory.
    GpuMemory(Memory),
    /// A size without a scope is per node.
    MemoryPerNode,
    /// A count without a scope is the total, not per this noun.
    TotalCount(ResourceKind),
    /// A count without a scope is per this noun.
    CountPer(ResourceKind),
    /// "All GPUs" are this many per node.
    GpusPerNode(u32),
    /// "Large-memory nodes" are these node groups.
    LargeMemoryGroups(Vec<String>),
    /// The question gives no GPU count, so the job gets one GPU, or one per node.
    SingleGpu { is_per_node: bool },
    /// The job has as many tasks as the command's launcher starts.
    LauncherTasks(u32),
    /// A source file is run with this interpreter.
    Interpreter(&'static str),
    /// A quoted shell operator in the command is an argument of the program.
    LiteralOperator(String),
    /// An argument after `--` names a variable of the job, and is passed as it is.
    LiteralVariable(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AssumedQuantity {
    Time(Walltime),
    Memory(Memory),
    Count(ResourceKind, u32),
}

impl AssumptionKind {
    pub(super) fn with_span(self, span: Span) -> Assumption {
        Assumption { kind: self, span }
    }
}
