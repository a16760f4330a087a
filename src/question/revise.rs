//! Applies a follow-up to the earlier lines of a conversation: it replaces the statements of the same kind.

use super::ambiguity::{AmbiguityKind, RequestField};
use super::statement::{
    QuantityScope, Relevance, ResourceKind, SelectionKind, Statement, StatementKind,
};
use super::token::Span;
use crate::slurm::hardware::{GpuAttribute, GpuModel};

pub(super) fn apply_line(statements: &mut Vec<Statement>, later: Vec<Statement>) {
    // One reply resolves one number that had no unit.
    let bare = statements.iter().position(|old| {
        matches!(
            old.kind,
            StatementKind::Ambiguous(AmbiguityKind::MissingUnit(None) | AmbiguityKind::UnknownUnit)
        )
    });
    if let Some(bare) = bare.filter(|_| later.iter().any(|new| new.kind.is_quantity())) {
        statements.remove(bare);
    }
    statements.retain(|old| {
        old.kind != StatementKind::Ambiguous(AmbiguityKind::UnsupportedScope)
            && !later.iter().any(|new| replaces(new, old))
    });
    statements.extend(later.into_iter().map(|new| Statement {
        relevance: Relevance::Requested,
        ..new
    }));
}

/// Returns the indices of the `lines` that the request depends on. The first is always one.
pub(super) fn find_effective_lines(lines: &[Vec<Statement>]) -> Vec<usize> {
    let mut indices: Vec<_> = (0..lines.len()).collect();
    let expected = replay_lines(lines, &indices);
    for index in 1..lines.len() {
        // A line whose own statements are all replaced may still have removed an earlier one.
        let is_superseded = lines[index]
            .iter()
            .all(|statement| !expected.contains(&statement.span));
        let others: Vec<_> = indices
            .iter()
            .copied()
            .filter(|other| *other != index)
            .collect();
        if is_superseded && replay_lines(lines, &others) == expected {
            indices = others;
        }
    }
    indices
}

/// Applies the `lines` at `indices` in order. Returns the spans of the statements in effect.
fn replay_lines(lines: &[Vec<Statement>], indices: &[usize]) -> Vec<Span> {
    let mut statements = lines[0].clone();
    for index in &indices[1..] {
        apply_line(&mut statements, lines[*index].clone());
    }
    statements.retain(|statement| {
        !matches!(
            statement.kind,
            StatementKind::Ignored | StatementKind::Merged | StatementKind::Items { .. }
        )
    });
    statements
        .into_iter()
        .map(|statement| statement.span)
        .collect()
}

fn find_measure(kind: &StatementKind) -> Option<RequestField> {
    match kind {
        StatementKind::Time(_) => Some(RequestField::Time),
        StatementKind::Memory { .. } | StatementKind::LargeMemory => Some(RequestField::Memory),
        StatementKind::Count(ResourceKind::Thread, _) => {
            Some(RequestField::Count(ResourceKind::Core))
        }
        StatementKind::Count(noun, _) => Some(RequestField::Count(*noun)),
        StatementKind::AllGpus => Some(RequestField::Count(ResourceKind::Gpu)),
        StatementKind::Array(_) => Some(RequestField::Count(ResourceKind::Run)),
        StatementKind::Ambiguous(ambiguity_kind) => match ambiguity_kind.measure() {
            Some(RequestField::Count(ResourceKind::Thread)) => {
                Some(RequestField::Count(ResourceKind::Core))
            }
            measure => measure,
        },
        _ => None,
    }
}

fn replaces(new: &Statement, old: &Statement) -> bool {
    use StatementKind::*;
    let option_name = |word: &str| word.split('=').next().map(str::to_owned);
    match (&new.kind, &old.kind) {
        // "On an A100" changes the kind of GPU, and not their number.
        (Count(..), Count(..)) if !new.is_explicit && new.kind != Count(ResourceKind::Node, 1) => {
            false
        }
        (Gpus(false), NotGpu(_) | Ambiguous(AmbiguityKind::UnsupportedAccelerator)) => true,
        (Gpus(false), _) => {
            old.kind.concerns_gpus()
                || old.scope == QuantityScope::Per(ResourceKind::Gpu)
                || find_measure(&old.kind) == Some(RequestField::Count(ResourceKind::Gpu))
        }
        (new, Gpus(false) | Ambiguous(AmbiguityKind::UnsupportedAccelerator)) => {
            new.concerns_gpus()
        }
        (
            Gpu(_) | Any(SelectionKind::Gpu),
            Gpu(_) | OrGpu(_) | NotGpu(_) | Toolkit(_) | GpuMemory(_),
        ) => true,
        (Toolkit(_), Toolkit(_)) => true,
        (
            NotGpu(GpuAttribute::Vendor(vendor)),
            Gpu(GpuAttribute::GpuModel(name)) | OrGpu(GpuAttribute::GpuModel(name)),
        ) => GpuModel::find_by_name(name).is_some_and(|model| model.vendor == vendor),
        (NotGpu(new), Gpu(old) | OrGpu(old) | NotGpu(old)) | (OrGpu(new), OrGpu(old)) => new == old,
        (
            Partition(_) | Any(SelectionKind::Partition),
            Partition(_) | NotPartition(_) | Group(_),
        ) => true,
        (NotPartition(new), Partition(old) | NotPartition(old))
        | (NotFeature(new), NotFeature(old)) => new == old,
        (NotFeature(name), Constraint(old)) => old.features().any(|candidate| candidate == name),
        (Constraint(new), NotFeature(name)) => new.features().any(|candidate| candidate == name),
        (GpuMemory(_), Ambiguous(AmbiguityKind::MemoryKind)) => true,
        (
            _,
            Ambiguous(AmbiguityKind::InvalidValue { .. } | AmbiguityKind::AbbreviatedOption(_)),
        ) => new.is_explicit,
        (Gres(new), Gres(old)) => new.name == old.name,
        (Excluded(RequestField::Account, new), Account(old))
        | (Account(new), Excluded(RequestField::Account, old))
        | (Excluded(RequestField::Qos, new), Qos(old))
        | (Qos(new), Excluded(RequestField::Qos, old)) => new == old,
        (Option(new), Option(old)) => option_name(new) == option_name(old),
        (
            Workload(_),
            Ambiguous(AmbiguityKind::CommandBoundary { .. } | AmbiguityKind::IncompleteCommand),
        ) => true,
        (Account(_), Ambiguous(AmbiguityKind::MissingName(RequestField::Account)))
        | (Qos(_), Ambiguous(AmbiguityKind::MissingName(RequestField::Qos)))
        | (Partition(_), Ambiguous(AmbiguityKind::MissingName(RequestField::Partition))) => true,
        (new, old) if find_measure(new).is_some() => find_measure(new) == find_measure(old),
        (
            Ignored
            | Items { .. }
            | Ambiguous(_)
            | OrGpu(_)
            | NotGpu(_)
            | NotPartition(_)
            | Excluded(..)
            | NotFeature(_),
            _,
        ) => false,
        (new, old) => std::mem::discriminant(new) == std::mem::discriminant(old),
    }
}
