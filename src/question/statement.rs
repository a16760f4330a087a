//! The output of the grammar: one statement for each assertion in the question. Statements may
//! repeat or contradict each other; `resolve` builds one request from them.

use sask_facts::{ArraySpec, Constraint, Gres, Memory, Walltime};

use super::ambiguity::{AmbiguityKind, RequestField};
use super::assumption::AssumptionKind;
use super::token::Span;
use crate::slurm::hardware::GpuAttribute;
use crate::solver::request::InteractiveMode;
use crate::solver::workload::Workload;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Statement {
    pub kind: StatementKind,
    pub scope: QuantityScope,
    pub span: Span,
    /// The index range of its tokens.
    pub tokens: Span,
    pub relevance: Relevance,
    /// Stated with a number or an option. "A GPU" is not, and yields to "4 GPUs".
    pub is_explicit: bool,
    /// Reported if the statement is used.
    pub assumption: Option<AssumptionKind>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum StatementKind {
    Time(Walltime),
    Count(ResourceKind, u32),
    Memory {
        size: Memory,
        decimal: Option<Memory>,
    },
    GpuMemory(Memory),
    /// GPUs are required, or with `false` none are.
    Gpus(bool),
    /// Every node of a partition or a kind.
    AllNodes,
    /// Every GPU that a node has.
    AllGpus,
    Gpu(GpuAttribute),
    /// One more acceptable kind of GPU, after an "or".
    OrGpu(GpuAttribute),
    NotGpu(GpuAttribute),
    /// The vendor that a toolkit such as CUDA implies.
    Toolkit(&'static str),
    /// "Any GPU" or "any partition", which clears an earlier selection.
    Any(SelectionKind),
    Partition(String),
    NotPartition(String),
    Group(String),
    /// Nodes with more memory than usual.
    LargeMemory,
    Constraint(Constraint),
    NotFeature(String),
    Account(String),
    Qos(String),
    /// An account or a QOS that the job must not use.
    Excluded(RequestField, String),
    /// A generic resource other than a GPU, per node.
    Gres(Gres),
    Exclusive(bool),
    Session(Option<InteractiveMode>),
    Array(ArraySpec),
    /// At most this many runs at once.
    Throttle(u32),
    Packed,
    Restartable(bool),
    Mpi,
    Workload(Workload),
    Option(String),
    /// A number of files or epochs, which matters only if something is given for each.
    Items {
        count: u32,
        unit: ItemKind,
    },
    /// A quantity that was merged into another statement.
    Merged,
    /// A quantity that is not a resource.
    Ignored,
    Ambiguous(AmbiguityKind),
}

/// What is counted, where it is not a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ItemKind {
    /// Files or samples, which can be worked on one by one.
    Input,
    /// Epochs, which follow one another.
    Step,
    /// Atoms or layers, which are usually parts of one problem.
    Part,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SelectionKind {
    Gpu,
    Partition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    Node,
    Gpu,
    Task,
    Thread,
    Core,
    Socket,
    Island,
    Run,
}

impl ResourceKind {
    pub fn plural(self) -> &'static str {
        match self {
            Self::Node => "nodes",
            Self::Gpu => "GPUs",
            Self::Task => "tasks",
            Self::Thread => "threads",
            Self::Core => "cores",
            Self::Socket => "sockets",
            Self::Island => "islands",
            Self::Run => "runs",
        }
    }

    pub fn singular(self) -> &'static str {
        self.plural().trim_end_matches('s')
    }
}

/// What a quantity is counted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum QuantityScope {
    Unstated,
    Total,
    Per(ResourceKind),
    /// Per file, epoch or the like.
    PerUnit,
    /// "Each", until `scope` has resolved its owner.
    Each,
}

/// Whether a statement is a request or a report, in ascending order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relevance {
    /// Reported of a failed job.
    Failure,
    /// Reported of an earlier job.
    Past,
    /// Requested, unless another statement of its kind is.
    Incidental,
    Requested,
    /// Replaces an earlier statement: "no wait, 4 GPUs".
    Corrected,
}

impl StatementKind {
    pub(super) fn is_quantity(&self) -> bool {
        matches!(
            self,
            Self::Time(_)
                | Self::Count(..)
                | Self::Memory { .. }
                | Self::GpuMemory(_)
                | Self::Array(_)
        )
    }

    pub(super) fn concerns_gpus(&self) -> bool {
        use StatementKind::*;
        matches!(
            self,
            Count(ResourceKind::Gpu, _)
                | GpuMemory(_)
                | Gpus(true)
                | AllGpus
                | Gpu(_)
                | OrGpu(_)
                | Toolkit(_)
        )
    }
}
