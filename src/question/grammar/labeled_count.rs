//! Counts whose noun comes first.

use sask_facts::ArraySpec;

use super::StatementParser;
use super::amount::{Amount, AmountForm};
use super::count::to_noun;
use crate::question::statement::{QuantityScope, ResourceKind, StatementKind};
use crate::question::token::{MAX_LOOKAROUND, TokenKind, TokenLookup};

impl StatementParser<'_, '_> {
    /// A noun before its number: "nodes: 2", "tasks per node = 8", "H100 x4", "gpu:a100:2".
    pub(super) fn parse_labeled_count(&mut self) -> Option<usize> {
        let index = self.index;
        if self.kind_at(index) == TokenKind::Sweep {
            return self.parse_array();
        }
        let noun = to_noun(self.kind_at(index))
            .filter(|noun| *noun != ResourceKind::Run || self.is_plural(index))?;
        if self.counted[index] && self.kind_at(index + 1) != TokenKind::Times {
            return None;
        }
        let noun_end = index + 1 + usize::from(self.kind_at(index + 1) == TokenKind::HowMany);
        let (scope, separator_index) = match self.parse_scope(noun_end) {
            Some(found @ (QuantityScope::Per(_), _)) => found,
            _ => (QuantityScope::Unstated, noun_end),
        };
        let start = self.skip_while_kind(separator_index, |kind| {
            matches!(kind, TokenKind::Equals | TokenKind::Is | TokenKind::Times)
        });
        let amount = self.parse_amount(start).filter(|amount| {
            amount.form == AmountForm::Exact || amount.form == AmountForm::Range
        })?;
        // In "nodes: 2 hours: 5" the unit is the next label.
        let next_label = self.kind_at(separator_index) == TokenKind::Equals
            && self.kind_at(amount.end + 1) == TokenKind::Equals
            && !self.is_adjacent(amount.end);
        let after = if next_label && self.kind_at(amount.end).is_unit() {
            TokenKind::Comma
        } else {
            self.kind_at(amount.end)
        };
        let is_assignment = self.kind_at(separator_index) == TokenKind::Equals
            && matches!(
                self.kind_at(
                    self.parse_scope(amount.end + 1)
                        .map_or(amount.end + 1, |(_, end)| end)
                ),
                TokenKind::Equals | TokenKind::Only
            )
            && !after.is_unit()
            && to_noun(after) != Some(noun);
        let is_postfix = self.kind_at(separator_index) == TokenKind::Times
            && self.is_adjacent(start)
            && !self.is_adjacent(amount.end)
            && !self.counted[index];
        let is_consumed = self.find_head_noun(amount).is_some()
            || after.is_other_noun()
            || after == TokenKind::Times
            || self.counted[index];
        // In "nodes 2 gpus 4" the last number has no noun after it, so each belongs to the one before.
        let pair_count = (index..index + MAX_LOOKAROUND)
            .step_by(2)
            .take_while(|index| {
                self.kind_at(*index).is_resource() && self.kind_at(index + 1).is_number()
            })
            .count();
        let last = self.kind_at(index + 2 * pair_count);
        let is_alternating = pair_count > 1 && to_noun(last).is_none() && !last.is_unit();
        let refers_to_antecedent =
            after == TokenKind::Pronoun && self.find_head_noun(amount).is_some();
        if after.is_unit()
            || refers_to_antecedent
            || is_consumed && !is_assignment && !is_postfix && !is_alternating
        {
            return None;
        }
        // "GPU 0" and "rank 3" name one, but "gpu 2" counts.
        let is_explicit = start > separator_index
            || self.is_plural(index)
            || self.kind_at(index).is_gpu_name()
            || separator_index > noun_end;
        if !is_explicit && (amount.value == 0.0 || self.word_at(index).eq_ignore_ascii_case("rank"))
        {
            return self.push_ignored(amount.end);
        }
        // "Seeds 0-9" are ten.
        if noun == ResourceKind::Run
            && let Some(array) = self.parse_index_range(start, amount)
        {
            self.push_statement(StatementKind::Array(array), amount.end);
            return Some(amount.end);
        }
        self.parse_keyword();
        let (scope, end) = if separator_index > noun_end {
            (scope, amount.end)
        } else {
            self.find_quantity_scope(amount.end, Some(noun))
        };
        // "gpu:a100:2" is a GRES, which counts for each node.
        let gres = self.kind_before(index, 2) == TokenKind::Gpu
            && self.word_at(index - 1) == ":"
            && self.is_adjacent(index)
            && self.word_at(separator_index) == ":";
        let scope = if gres && scope == QuantityScope::Unstated {
            QuantityScope::Per(ResourceKind::Node)
        } else {
            scope
        };
        self.push_count(noun, amount, scope, end);
        Some(end)
    }

    /// The range that starts at `start`, as the indices of an array.
    fn parse_index_range(&self, start: usize, amount: Amount) -> Option<ArraySpec> {
        let (TokenKind::Number(first), AmountForm::Range) = (self.kind_at(start), amount.form)
        else {
            return None;
        };
        format!("{first}-{}", amount.value).parse().ok()
    }

    /// "Array 1-100", "a sweep of 64".
    fn parse_array(&mut self) -> Option<usize> {
        let start = self.skip_while_kind(self.index + 1, |kind| {
            matches!(
                kind,
                TokenKind::Run
                    | TokenKind::Of
                    | TokenKind::Equals
                    | TokenKind::With
                    | TokenKind::Label
                    | TokenKind::Unknown
                    | TokenKind::Across
            )
        });
        let amount = self
            .parse_amount(start)
            .filter(|amount| amount.form != AmountForm::Article)?;
        let head = self.find_head_noun(amount);
        if self.kind_at(amount.end).is_unit()
            || head.is_some_and(|(noun, _)| noun != ResourceKind::Task)
            || self.word_at(self.index).len() > 16
        {
            return None;
        }
        if let Some(mut array) = self.parse_index_range(start, amount) {
            if let (true, TokenKind::Number(maximum @ 1.0..)) = (
                self.word_at(amount.end) == "%",
                self.kind_at(amount.end + 1),
            ) {
                array.throttle = Some(maximum as u32);
                self.push_statement(StatementKind::Array(array), amount.end + 2);
                return Some(amount.end + 2);
            }
            self.push_statement(StatementKind::Array(array), amount.end);
        } else if head.is_some()
            && !matches!(self.kind_before(start, 1), TokenKind::Of | TokenKind::With)
            || self.kind_before(start, 1) == TokenKind::Unknown
        {
            return None;
        } else {
            let end = head.map_or(
                amount.end + usize::from(self.kind_at(amount.end).is_other_noun()),
                |(_, head)| head + 1,
            );
            head.into_iter()
                .for_each(|(_, head)| self.counted[head] = true);
            self.push_count(ResourceKind::Run, amount, QuantityScope::Unstated, end);
        }
        Some(amount.end)
    }
}
