//! Sizes: of main memory, of a GPU's own memory, or of data, which is ignored.

use sask_facts::Memory;

use super::StatementParser;
use super::amount::AmountForm;
use crate::question::ambiguity::{AmbiguityKind, RequestField};
use crate::question::assumption::{AssumedQuantity, AssumptionKind};
use crate::question::statement::{QuantityScope, ResourceKind, StatementKind};
use crate::question::token::{MAX_LOOKAROUND, TokenKind, TokenLookup};

/// An exbibyte, in MiB.
const MAX_MEMORY_MIB: f64 = (1u64 << 40) as f64;

impl<'a> StatementParser<'_, 'a> {
    pub(super) fn parse_size(&mut self) -> Option<usize> {
        // In "mem_gb=100" the unit comes first.
        let index = self.index;
        let is_unit_first = matches!(
            self.kind_at(index),
            TokenKind::Binary(_) | TokenKind::Decimal(_)
        ) && self.kind_at(index + 1) == TokenKind::Equals;
        let amount = self.parse_amount(if is_unit_first { index + 2 } else { index })?;
        let (unit, decimal) = match self.kind_at(if is_unit_first { index } else { amount.end }) {
            _ if is_unit_first
                && self.kind_at(amount.end).is_unit()
                && self.kind_at(amount.end + 1) != TokenKind::Equals =>
            {
                return None;
            }
            _ if amount.form == AmountForm::Article && self.word_at(amount.end).len() == 1 => {
                return None;
            }
            TokenKind::Binary(unit) => (unit, false),
            TokenKind::Decimal(unit) => (unit, true),
            TokenKind::M => (1.0, false),
            TokenKind::Memory | TokenKind::Ram if amount.form == AmountForm::Vague => {
                return self
                    .push_ambiguity(AmbiguityKind::Vague(RequestField::Memory), amount.end + 1);
            }
            _ => return None,
        };
        let is_abbreviated = self.word_at(amount.end).len() == 1;
        let (mut end, mut label) = (
            amount.end + usize::from(!is_unit_first),
            self.find_size_label(),
        );
        let position = self.skip_while_kind(end, |kind| {
            matches!(
                kind,
                TokenKind::Of | TokenKind::Adjective | TokenKind::AtLeast | TokenKind::Total
            )
        });
        let position = position
            + usize::from(
                matches!(self.kind_at(position), TokenKind::Unknown | TokenKind::Run)
                    && matches!(
                        self.kind_at(position + 1),
                        TokenKind::Storage | TokenKind::Item
                    ),
            );
        match self.kind_at(position) {
            // In "64 GB memory: ..." and "64 GB scratch 2 TB" the label may belong to what follows.
            _ if self.kind_at(position + 1) == TokenKind::Equals && label.is_some() => {}
            kind @ (TokenKind::Memory | TokenKind::Ram | TokenKind::Vram) => {
                (end, label) = (position + 1, Some(kind))
            }
            TokenKind::Storage
            | TokenKind::Item
            | TokenKind::OtherNoun
            | TokenKind::Step
            | TokenKind::Restart
                if label.is_none() && !self.is_in_memory(position) =>
            {
                return self.push_ignored(position + 1);
            }
            TokenKind::Unknown
                if label.is_none()
                    && (is_abbreviated && unit != 1024.0
                        || position > end
                        || matches!(self.kind_before(index, 1), TokenKind::A | TokenKind::The)) =>
            {
                return self.push_ignored(position + 1);
            }
            _ => {}
        }
        if label == Some(TokenKind::Storage) && !self.is_in_memory(end)
            || self.kind_before(index, 1) == TokenKind::Not
            || self.kind_at(self.skip_while_kind(end, |kind| kind == TokenKind::Is))
                == TokenKind::Unsuitable
        {
            return self.push_ignored(end);
        }
        let mib = amount.value * unit;
        match amount.form {
            AmountForm::Vague => {
                return self.push_ambiguity(AmbiguityKind::Vague(RequestField::Memory), end);
            }
            AmountForm::Either(_) => {
                return self.push_ambiguity(AmbiguityKind::Conflict(RequestField::Memory), end);
            }
            _ if mib <= 0.0 => {
                return self.push_ambiguity(AmbiguityKind::NotPositive(RequestField::Memory), end);
            }
            _ if mib >= MAX_MEMORY_MIB => {
                return self.push_ambiguity(AmbiguityKind::OutOfRange(RequestField::Memory), end);
            }
            _ => {}
        }
        let is_exceeded = self.is_exceeded();
        let size = Memory::from_mib(
            mib.ceil() as u64
                + if is_exceeded {
                    unit.min(1024.0) as u64
                } else {
                    0
                },
        );
        let total = (amount.end + 1..end)
            .any(|index| self.kind_at(index) == TokenKind::Total)
            .then_some((QuantityScope::Total, end));
        let (scope, after) = total.unwrap_or_else(|| self.find_quantity_scope(end, None));
        let mut assumption = is_exceeded
            .then_some(AssumptionKind::Exceeded(size))
            .or(amount.to_assumption(AssumedQuantity::Memory(size)));
        let kind = match self.is_gpu_memory(label, size, end, scope) {
            None => return self.push_ambiguity(AmbiguityKind::MemoryKind, after),
            Some(true) => {
                let is_explicit = label == Some(TokenKind::Vram) || self.is_next_to_gpu(end);
                assumption =
                    assumption.or((!is_explicit).then_some(AssumptionKind::GpuMemory(size)));
                StatementKind::GpuMemory(size)
            }
            Some(false) => {
                let thousands = unit.log2() / 10.0;
                let decimal = (decimal && !is_exceeded).then(|| {
                    Memory::from_mib((amount.value * 1000f64.powf(thousands.round())).ceil() as u64)
                });
                StatementKind::Memory { size, decimal }
            }
        };
        let statement = self.push_statement(kind, after);
        (statement.scope, statement.assumption) = (scope, assumption);
        Some(after)
    }

    /// Returns the label before the size: "memory of every node 900 GB", "the dataset is 2 TB".
    pub(super) fn find_size_label(&self) -> Option<TokenKind<'a>> {
        let consumed = self.statements.last().map_or(0, |last| {
            if last.kind.is_quantity() || last.kind == StatementKind::Ignored {
                last.tokens.end
            } else {
                0
            }
        });
        let before = (consumed.max(self.index.saturating_sub(MAX_LOOKAROUND))..self.index)
            .rev()
            .map(|index| self.kind_at(index));
        let mut requested = false;
        for kind in before.take_while(|kind| !kind.ends_clause() && *kind != TokenKind::And) {
            match kind {
                TokenKind::Memory | TokenKind::Ram | TokenKind::Vram => return Some(kind),
                TokenKind::Storage | TokenKind::Item | TokenKind::Restart if !requested => {
                    return Some(TokenKind::Storage);
                }
                TokenKind::Need | TokenKind::With | TokenKind::For | TokenKind::Use => {
                    requested = true
                }
                _ => {}
            }
        }
        self.describes_data().then_some(TokenKind::Storage)
    }

    /// "The dataset has a million images and is 150 GB".
    fn describes_data(&self) -> bool {
        let earlier =
            (1..=2 * MAX_LOOKAROUND).map(|distance| self.kind_before(self.index, distance));
        let mut sentence = earlier.take_while(|kind| {
            !matches!(
                kind,
                TokenKind::SentenceEnd | TokenKind::Need | TokenKind::Contrast | TokenKind::End
            )
        });
        // Beside GPUs, the size of a model says nothing of main memory.
        self.find_kind_before(self.index, |kind| kind == TokenKind::StopWord) == TokenKind::Is
            && sentence.any(|kind| {
                kind == TokenKind::Storage || kind == TokenKind::OtherNoun && self.has_gpu
            })
    }

    /// "A 300 GB matrix in memory".
    fn is_in_memory(&self, from: usize) -> bool {
        let mut clause = (from..from + MAX_LOOKAROUND).take_while(|index| {
            !self.kind_at(*index).ends_clause() && !self.kind_at(*index).is_number()
        });
        clause.any(|index| {
            self.kind_at(index) == TokenKind::On
                && matches!(self.kind_at(index + 1), TokenKind::Memory | TokenKind::Ram)
        })
    }

    /// "A100 80GB" and "an 80 GB card".
    fn is_next_to_gpu(&self, end: usize) -> bool {
        let after = self.kind_at(end);
        (after == TokenKind::Gpu || after.is_gpu_name()) && self.kind_at(end + 1) != TokenKind::Node
            || self.kind_before(self.index, 1).is_gpu_name()
    }

    /// `None` if the words allow both assumptions.
    fn is_gpu_memory(
        &self,
        label: Option<TokenKind>,
        size: Memory,
        end: usize,
        scope: QuantityScope,
    ) -> Option<bool> {
        match label {
            Some(TokenKind::Vram) => return Some(true),
            Some(TokenKind::Ram) => return Some(false),
            _ if !matches!(
                scope,
                QuantityScope::Unstated
                    | QuantityScope::Each
                    | QuantityScope::Per(ResourceKind::Gpu)
            ) =>
            {
                return Some(false);
            }
            _ => {}
        }
        let is_available_size = |kind: TokenKind| matches!(kind, TokenKind::Model(model) if model.list_memory_sizes().any(|candidate| candidate == size));
        let is_link = |kind| {
            matches!(
                kind,
                TokenKind::With
                    | TokenKind::AtLeast
                    | TokenKind::Each
                    | TokenKind::StopWord
                    | TokenKind::Of
                    | TokenKind::The
                    | TokenKind::Minimum
            )
        };
        let owner = self.find_kind_before(self.index, is_link);
        let model =
            self.find_kind_before(self.index, |kind| is_link(kind) || kind == TokenKind::Gpu);
        let is_lower_bound = self.kind_before(self.index, 1) == TokenKind::AtLeast
            || self.kind_at(end) == TokenKind::AtLeast;
        let some_gpu_has = || {
            crate::slurm::hardware::GpuModel::all()
                .iter()
                .any(|model| is_available_size(TokenKind::Model(*model)))
        };
        let gpu_follows = (self.kind_at(end) == TokenKind::Gpu || self.kind_at(end).is_gpu_name())
            && self.kind_at(end + 1) != TokenKind::Node;
        if label.is_none()
            && gpu_follows
            && self.kind_at(end + 1) != TokenKind::Equals
            && size <= Memory::from_gib(512)
        {
            Some(true)
        } else if is_available_size(model) {
            // "An A100 with 80 GB of memory" can mean either.
            label.is_none().then_some(true)
        } else if (owner == TokenKind::Gpu || owner.is_gpu_name()) && label.is_none() {
            Some(
                (is_lower_bound
                    || scope == QuantityScope::Each && !model.is_gpu_name()
                    || self.is_adjacent(self.index))
                    && some_gpu_has(),
            )
        } else {
            Some(false)
        }
    }
}
