//! Counts of nodes, GPUs, tasks, cores and runs.

use super::StatementParser;
use super::amount::{Amount, AmountForm};
use crate::question::ambiguity::{AmbiguityKind, RequestField};
use crate::question::assumption::AssumedQuantity;
use crate::question::statement::{QuantityScope, ResourceKind, StatementKind};
use crate::question::token::{MAX_LOOKAROUND, TokenKind, TokenLookup};

/// More than any cluster has of anything.
pub(super) const MAX_COUNT: u32 = 100_000_000;

pub(crate) fn to_noun(kind: TokenKind) -> Option<ResourceKind> {
    Some(match kind {
        TokenKind::Node => ResourceKind::Node,
        TokenKind::Gpu | TokenKind::Model(_) | TokenKind::TypeName(_) => ResourceKind::Gpu,
        TokenKind::Task => ResourceKind::Task,
        TokenKind::Thread => ResourceKind::Thread,
        TokenKind::Core => ResourceKind::Core,
        TokenKind::Socket => ResourceKind::Socket,
        TokenKind::Island => ResourceKind::Island,
        TokenKind::Run => ResourceKind::Run,
        _ => return None,
    })
}

/// Words that can occur between a number and its noun.
fn is_modifier(kind: TokenKind) -> bool {
    use TokenKind::*;
    matches!(
        kind,
        Adjective
            | Whole
            | Exclusive
            | Shared
            | Mpi
            | OpenMp
            | Serial
            | Sweep
            | Interactive
            | LargeMemory
            | HardwareFeature
    ) || matches!(
        kind,
        Vendor(_) | Architecture(_) | Toolkit(_) | PartitionName(_) | GroupName(_) | FeatureName(_)
    ) || matches!(
        kind,
        Default | Total | Concurrent | Pack | AtLeast | Different
    )
}

impl StatementParser<'_, '_> {
    pub(super) fn parse_count(&mut self) -> Option<usize> {
        let (index, amount) = (self.index, self.parse_amount(self.index)?);
        let (noun, head) = self
            .find_head_noun(amount)
            .filter(|_| !self.is_labeled_number(amount))?;
        if matches!(self.kind_at(head + 1), TokenKind::Seconds(3600.0))
            && self.word_at(head + 1).len() > 1
        {
            // "5000 core hours" is a budget.
            return self.push_ignored(head + 2);
        }
        if noun == ResourceKind::Island
            && matches!(amount.form, AmountForm::Vague | AmountForm::Article)
            && !self.is_one_island(head)
        {
            return Some(amount.end);
        }
        // "Not on several islands" asks for one.
        let amount = match (noun, amount.form) {
            (ResourceKind::Island, AmountForm::Vague) => Amount {
                value: 1.0,
                form: AmountForm::Exact,
                ..amount
            },
            _ => amount,
        };
        self.counted[head] = true;
        // In "a 4-GPU node" and "single-core jobs" the next noun gives the scope.
        let next = self.skip_while_kind(head + 1, |kind| {
            is_modifier(kind) && kind != TokenKind::Total
                || kind == TokenKind::Gpu
                || kind.is_gpu_name()
        });
        let (scope, end) = match to_noun(self.kind_at(next)) {
            Some(outer @ (ResourceKind::Node | ResourceKind::Task))
                if outer != noun
                    && self.kind_at(next + 1) != TokenKind::Equals
                    && noun != ResourceKind::Node
                    && noun != ResourceKind::Run =>
            {
                (QuantityScope::Per(outer), head + 1)
            }
            _ => {
                let tail = self.skip_while_kind(head + 1, |kind| {
                    noun == ResourceKind::Gpu && (kind == TokenKind::Gpu || kind.describes_gpu())
                });
                let (scope, end) = self.find_quantity_scope(tail, Some(noun));
                (scope, if end > tail { end } else { head + 1 })
            }
        };
        let is_not_needed = self.kind_before(index, 2) == TokenKind::Not
            && self.is_word_one_of(index.wrapping_sub(1), &["need", "want", "require"]);
        let is_negated = self.kind_before(index, 1) == TokenKind::Not || is_not_needed;
        let is_only_mentioned =
            is_negated && !matches!(self.kind_at(index), TokenKind::Vague | TokenKind::A);
        if is_only_mentioned || self.kind_at(head + 1) == TokenKind::LocalComputer {
            return self.push_ignored(end);
        }
        if amount.form != AmountForm::Article
            || !self.is_negated(index) && !self.is_negated(head)
            || self.kind_at(amount.end) == TokenKind::Not
        {
            self.push_count(noun, amount, scope, end);
        }
        // The words after the number are read again for what else they say, but not the scope.
        self.counted[head + 1..end.max(head + 1)].fill(true);
        Some(amount.end)
    }

    pub(super) fn push_count(
        &mut self,
        noun: ResourceKind,
        amount: Amount,
        scope: QuantityScope,
        end: usize,
    ) {
        let (measure, value) = (RequestField::Count(noun), amount.value);
        let is_compound = amount.form == AmountForm::Vague
            && self.word_at(self.index).eq_ignore_ascii_case("multi");
        let kind = match amount.form {
            AmountForm::Vague
                if is_compound && noun != ResourceKind::Gpu && noun != ResourceKind::Node =>
            {
                return;
            }
            AmountForm::Vague => StatementKind::Ambiguous(AmbiguityKind::Vague(measure)),
            _ if self.is_exceeded() => StatementKind::Ambiguous(AmbiguityKind::Vague(measure)),
            AmountForm::Either(_) => StatementKind::Ambiguous(AmbiguityKind::Conflict(measure)),
            _ if value <= 0.0 => StatementKind::Ambiguous(AmbiguityKind::NotPositive(measure)),
            _ if value > f64::from(MAX_COUNT) => {
                StatementKind::Ambiguous(AmbiguityKind::OutOfRange(measure))
            }
            _ if value.fract() != 0.0 => {
                StatementKind::Ambiguous(AmbiguityKind::Fractional(measure))
            }
            _ if noun == ResourceKind::Run && value == 1.0 && scope == QuantityScope::PerUnit => {
                StatementKind::Merged
            }
            _ if noun == ResourceKind::Run && value == 1.0 => return,
            _ if noun == ResourceKind::Run && self.is_throttle(end) => {
                StatementKind::Throttle(value as u32)
            }
            _ => StatementKind::Count(noun, value as u32),
        };
        let assumption = amount.to_assumption(AssumedQuantity::Count(noun, value as u32));
        let statement = self.push_statement(kind, end);
        (statement.scope, statement.assumption) = (scope, assumption);
        statement.is_explicit &= amount.form != AmountForm::Article;
    }

    /// "At most 10 at a time", once the number of runs is known.
    pub(super) fn is_throttle(&self, end: usize) -> bool {
        let has_sweep = || {
            self.list_recent_statements().any(|statement| {
                matches!(
                    statement.kind,
                    StatementKind::Count(ResourceKind::Run, _) | StatementKind::Array(_)
                )
            })
        };
        self.kind_at(self.skip_while_kind(end, |kind| {
            matches!(
                kind,
                TokenKind::Use | TokenKind::Modal | TokenKind::Run | TokenKind::Task
            )
        })) == TokenKind::Concurrent
            && has_sweep()
    }

    /// The number of "batch size 32 GPU job" or "CUDA 12 GPU", which the word before it has taken.
    fn is_labeled_number(&self, amount: Amount) -> bool {
        let before = self.kind_before(self.index, 1);
        let is_version = amount.value.fract() != 0.0
            && matches!(
                before,
                TokenKind::Unknown | TokenKind::Toolkit(_) | TokenKind::Identifier | TokenKind::Mpi
            );
        let is_singular = !self.is_plural(amount.end)
            && !self.kind_at(amount.end).is_gpu_name()
            && amount.value > 8.0;
        is_version
            || is_singular
                && matches!(before, TokenKind::Label | TokenKind::Toolkit(_))
                && !self.is_adjacent(amount.end)
    }

    /// What a number counts, and the index of that noun.
    pub(super) fn find_head_noun(&self, amount: Amount) -> Option<(ResourceKind, usize)> {
        let is_many = amount.value > 1.0;
        let mut index = amount.end + usize::from(self.kind_at(amount.end) == TokenKind::Times);
        // "4 of the H100s", and "2 number of GPU".
        if matches!(self.kind_at(index), TokenKind::Of | TokenKind::HowMany)
            && amount.form != AmountForm::Article
        {
            index = self.skip_while_kind(index + 1, |kind| kind == TokenKind::The);
        }
        // "Half of the H100s".
        index += usize::from(
            self.kind_before(index, 1) == TokenKind::Of
                && self.kind_at(index) == TokenKind::The
                && amount.value < 1.0,
        );
        let (first, mut fallback, mut unknown_count, mut is_nested) = (index, None, 0, false);
        while index < first + MAX_LOOKAROUND {
            let kind = self.kind_at(index);
            if self.counted.get(index) == Some(&true) {
                break;
            }
            if self.describes_next(index)
                && is_many
                && (index > amount.end || !self.is_adjacent(index))
            {
                index += 1;
                continue;
            }
            if let Some(noun) = to_noun(kind) {
                if self.kind_at(index + 1) == TokenKind::Equals
                    && self.kind_before(self.index, 1) == TokenKind::Equals
                {
                    break;
                }
                // "One DGX A100 with 8 GPUs" counts the machine.
                if matches!(fallback, Some((ResourceKind::Node, _)))
                    && kind.is_gpu_name()
                    && self.kind_at(index + 1) == TokenKind::With
                    && self.is_gpu_count_at(index + 2)
                {
                    break;
                }
                let plural = self.is_plural(index);
                let is_match = match noun {
                    ResourceKind::Run => plural && is_many || !is_many && unknown_count == 0,
                    // "Ticket 4711 regarding GPUs".
                    _ if unknown_count > 0
                        && (amount.value >= 1000.0
                            || self.kind_before(self.index, 1) == TokenKind::Label) =>
                    {
                        false
                    }
                    _ => {
                        unknown_count == 0 && !is_nested
                            || plural == is_many
                            || kind.is_gpu_name() && (unknown_count == 0 || amount.value <= 16.0)
                    }
                };
                return if is_match {
                    Some(self.find_last_noun(noun, index, amount))
                } else {
                    fallback
                };
            }
            match kind {
                TokenKind::Repeats
                    if index == first
                        && !self.kind_at(index + 1).is_number()
                        && !matches!(
                            self.kind_at(index + 1),
                            TokenKind::Explain
                                | TokenKind::Failure
                                | TokenKind::Adjective
                                | TokenKind::StopWord
                        ) =>
                {
                    return Some((ResourceKind::Run, index));
                }
                TokenKind::Pronoun if unknown_count == 0 && amount.form != AmountForm::Article => {
                    return fallback.or(Some((self.find_antecedent()?, index)));
                }
                TokenKind::Mpi => {
                    fallback = fallback.or(is_many.then_some((ResourceKind::Task, index)))
                }
                TokenKind::OpenMp => {
                    fallback = fallback.or(is_many.then_some((ResourceKind::Thread, index)))
                }
                TokenKind::Architecture(_) | TokenKind::Vendor(_) if unknown_count == 0 => {
                    fallback = Some((ResourceKind::Gpu, index))
                }
                TokenKind::GroupName(_) | TokenKind::FeatureName(_)
                    if unknown_count == 0 && amount.form != AmountForm::Article =>
                {
                    fallback = Some((ResourceKind::Node, index))
                }
                TokenKind::Unknown | TokenKind::Identifier | TokenKind::Brand
                    if unknown_count < 2 =>
                {
                    unknown_count += 1
                }
                TokenKind::OtherNoun | TokenKind::Item | TokenKind::Script | TokenKind::Label
                    if is_many
                        && !self.is_plural(index)
                        && self.kind_at(index + 1) == TokenKind::Run => {}
                TokenKind::OtherNoun if self.kind_at(index + 1) == TokenKind::Island => {}
                TokenKind::Comma
                    if index > first
                        && self.kind_before(index, 1) != TokenKind::Unknown
                        && fallback.is_none()
                        && unknown_count == 0
                        && !is_nested
                        && !self.kind_at(index + 1).is_number() => {}
                // A quantity inside another: "500 single-core jobs", "two 80 GB A100s".
                TokenKind::Number(_) | TokenKind::NumberWord(_)
                    if amount.form != AmountForm::Article
                        && unknown_count == 0
                        && self.is_attribute(index + 1) =>
                {
                    (index, is_nested) = (index + 1, true);
                }
                TokenKind::Not if self.word_at(index).eq_ignore_ascii_case("non") => {
                    index += usize::from(self.kind_at(index + 1) == TokenKind::Gpu)
                }
                _ if is_modifier(kind) => {}
                _ => break,
            }
            index += 1;
        }
        fallback
    }

    /// What "4 of them" counts: the last resource named, or else the next.
    fn find_antecedent(&self) -> Option<ResourceKind> {
        let noun = |index: usize| match self.kind_at(index) {
            TokenKind::Vendor(_) | TokenKind::Architecture(_) => Some(ResourceKind::Gpu),
            kind => {
                to_noun(kind).filter(|noun| *noun != ResourceKind::Run || self.is_plural(index))
            }
        };
        (self.index.saturating_sub(2 * MAX_LOOKAROUND)..self.index)
            .rev()
            .chain(self.index..self.index + MAX_LOOKAROUND)
            .find_map(noun)
    }

    /// A known word that serves as an adjective: "8 worker nodes", "4 free GPUs", "NVLink-connected".
    fn describes_next(&self, index: usize) -> bool {
        use TokenKind::*;
        let next = self.kind_at(index + 1);
        let is_adjective = matches!(
            self.kind_at(index),
            StopWord
                | What
                | Explain
                | Ago
                | Any
                | Failure
                | OtherNoun
                | Item
                | Storage
                | Run
                | Past
                | Use
                | Across
                | Memory
        );
        is_adjective
            && (next.is_resource() && self.is_plural(index + 1)
                || next.is_gpu_name() && !self.kind_at(index).is_other_noun())
            && !self.word_at(index).ends_with(['s', 'S'])
    }

    /// A count of GPUs starts at `index`.
    fn is_gpu_count_at(&self, index: usize) -> bool {
        let number = self.skip_while_kind(index, |kind| {
            matches!(kind, TokenKind::All | TokenKind::The)
        });
        self.kind_at(number).is_number() && self.kind_at(number + 1) == TokenKind::Gpu
    }

    fn is_attribute(&self, index: usize) -> bool {
        self.kind_at(index).is_unit()
            || to_noun(self.kind_at(index)).is_some() && !self.is_plural(index)
    }

    /// In "9 GPU nodes" and "48 CPU cores" the last noun is the one counted, but not in "a 4-GPU node".
    fn find_last_noun(
        &self,
        noun: ResourceKind,
        index: usize,
        amount: Amount,
    ) -> (ResourceKind, usize) {
        let mut next = self.skip_while_kind(index + 1, |kind| {
            is_modifier(kind) && kind != TokenKind::Total || kind == TokenKind::Only
        });
        if noun == ResourceKind::Gpu
            && self.kind_at(next).is_number()
            && self.kind_at(next + 1).is_unit()
        {
            next += 2;
        }
        let (is_many, plural) = (amount.value > 1.0, self.is_plural(next));
        let is_compound = self.is_adjacent(amount.end) && index == amount.end
            || self.is_plural(index) && !self.kind_at(index).is_gpu_name();
        let is_uncounted = self.counted.get(next) == Some(&false)
            && self.kind_at(next + 1) != TokenKind::Equals
            && next < amount.end + MAX_LOOKAROUND;
        match (
            noun,
            to_noun(self.kind_at(next)).filter(|_| is_uncounted && !is_compound),
        ) {
            (ResourceKind::Gpu | ResourceKind::Core, Some(ResourceKind::Node))
                if is_many == plural || self.word_at(next).eq_ignore_ascii_case("knoten") =>
            {
                (ResourceKind::Node, next)
            }
            (
                ResourceKind::Gpu | ResourceKind::Core | ResourceKind::Run,
                Some(ResourceKind::Run),
            ) if is_many && plural => (ResourceKind::Run, next),
            (
                ResourceKind::Core,
                Some(last @ (ResourceKind::Core | ResourceKind::Thread | ResourceKind::Socket)),
            ) => (last, next),
            (ResourceKind::Gpu, Some(ResourceKind::Gpu))
                if to_noun(self.kind_at(next + 1)) == Some(ResourceKind::Node) =>
            {
                self.find_last_noun(noun, next, amount)
            }
            _ => (noun, index),
        }
    }
}
