//! Numbers without a noun or a unit: ignored if a word explains them, and otherwise ambiguous.

use super::StatementParser;
use super::amount::AmountForm;
use crate::question::ambiguity::{AmbiguityKind, RequestField};
use crate::question::statement::{QuantityScope, ResourceKind, StatementKind};
use crate::question::token::{MAX_LOOKAROUND, TokenKind, TokenLookup};

/// A larger number that is not adjacent to its GPUs may as well be hours or gigabytes.
const MAX_UNITLESS_GPUS: f64 = 8.0;

impl StatementParser<'_, '_> {
    /// Parses a number that no other rule has consumed.
    pub(super) fn parse_unitless_number(&mut self) -> Option<usize> {
        let (index, amount) = (self.index, self.parse_amount(self.index)?);
        if matches!(
            amount.form,
            AmountForm::Article | AmountForm::Vague | AmountForm::Couple
        ) {
            return None;
        }
        let (end, after) = (amount.end, self.kind_at(amount.end));
        // "3312 ranks at 72 per node" still counts ranks.
        if let Some((scope, end)) = self
            .parse_scope(end)
            .filter(|(scope, _)| *scope != QuantityScope::Total)
            && self.kind_before(index, 1) != TokenKind::Label
            && let Some(noun) = self.find_last_counted_noun(scope)
        {
            self.push_count(noun, amount, scope, end);
            return Some(end);
        }
        if self.is_throttle(end) && amount.value >= 1.0 {
            self.push_statement(StatementKind::Throttle(amount.value as u32), end);
            return Some(end);
        }
        if after == TokenKind::OtherAccelerator {
            return self.push_ambiguity(AmbiguityKind::UnsupportedAccelerator, end + 1);
        }
        if let Some(end) = self.parse_item_count(amount) {
            return Some(end);
        }
        if !matches!(self.kind_at(index), TokenKind::Number(_))
            && (amount.value <= 1.0 || amount.value == 2.0 && after != TokenKind::Total)
        {
            // "Which one", "both".
            return Some(end);
        }
        if self.kind_before(index, 1) == TokenKind::For && after == TokenKind::Unknown {
            // "For 12 heures" may be a time, unless the question has another.
            return self.push_ambiguity(AmbiguityKind::Vague(RequestField::Time), end + 1);
        }
        // "H100s, all four", "L40S cards, I need three".
        let requested = matches!(
            self.find_kind_before(index, |kind| matches!(
                kind,
                TokenKind::StopWord | TokenKind::Only
            )),
            TokenKind::All | TokenKind::Need | TokenKind::HowMany
        );
        let is_alone = after.ends_clause() || matches!(after, TokenKind::For | TokenKind::And);
        if requested && is_alone && amount.value <= MAX_UNITLESS_GPUS && self.has_uncounted_gpus() {
            self.push_count(ResourceKind::Gpu, amount, QuantityScope::Unstated, end);
            return Some(end);
        }
        if let Some(measure) = self.find_labeled_measure(after) {
            return self.push_ambiguity(AmbiguityKind::MissingUnit(Some(measure)), end);
        }
        if after == TokenKind::Times
            && self.is_adjacent(end + 1)
            && self.parse_amount(end + 1).is_some_and(|other| {
                self.find_head_noun(other).is_none() && !self.kind_at(other.end).is_unit()
            })
        {
            // "A 512x512 grid".
            return self.push_ignored(
                self.skip_while_kind(end, |kind| kind == TokenKind::Times || kind.is_number()),
            );
        }
        let is_link = |kind| matches!(kind, TokenKind::Equals | TokenKind::Of | TokenKind::Is);
        let label = self.find_kind_before(index, is_link);
        let is_labeled = label.is_other_noun() && !after.is_other_noun()
            || matches!(
                label,
                TokenKind::Label
                    | TokenKind::Identifier
                    | TokenKind::Toolkit(_)
                    | TokenKind::Mpi
                    | TokenKind::Failure
                    | TokenKind::Line
                    | TokenKind::Project
                    | TokenKind::Script
                    | TokenKind::Shell
            );
        let before = self.kind_before(index, 1);
        let is_numbered = before == TokenKind::Run
            && (amount.value >= 1000.0 || !self.word_at(index - 1).eq_ignore_ascii_case("run"));
        let is_labeled = is_labeled
            || is_numbered
            || matches!(before, TokenKind::Not | TokenKind::Deadline)
            || before == TokenKind::Equals
                && self.is_adjacent(index - 1)
                && self.is_adjacent(index);
        // "The 2023 benchmark", "in 2025", "at 300 K".
        let is_attribute = matches!(before, TokenKind::The | TokenKind::A)
            && matches!(
                after,
                TokenKind::Adjective
                    | TokenKind::Run
                    | TokenKind::Label
                    | TokenKind::Identifier
                    | TokenKind::Project
                    | TokenKind::Script
                    | TokenKind::StopWord
            );
        let is_year = matches!(amount.value, 1990.0..=2100.0)
            && matches!(
                before,
                TokenKind::On | TokenKind::Of | TokenKind::The | TokenKind::StopWord
            );
        let is_date = amount.value <= 31.0
            && self.word_at(end).eq_ignore_ascii_case("may")
            && before == TokenKind::On;
        let is_scaled =
            matches!(self.kind_before(end, 1), TokenKind::Scale(1000.0..)) && end > index + 1;
        let noun_index = self.skip_while_kind(end, |kind| {
            matches!(kind, TokenKind::Adjective | TokenKind::Different)
        });
        if noun_index > end && self.kind_at(noun_index).is_other_noun() && !is_labeled {
            self.push_ignored(noun_index + 1)
        } else if after == TokenKind::Unknown
            && !is_labeled
            && before.ends_clause()
            && self.kind_at(end + 1).ends_clause()
        {
            self.push_ambiguity(AmbiguityKind::UnknownUnit, end + 1)
        } else if self.is_adjacent(end)
            && matches!(
                after,
                TokenKind::Run
                    | TokenKind::Label
                    | TokenKind::Adjective
                    | TokenKind::StopWord
                    | TokenKind::Identifier
            )
            || after.is_other_noun() && !is_labeled
        {
            self.push_ignored(end + 1)
        } else if !is_labeled && (is_attribute || is_year || is_date || is_scaled) {
            self.push_ignored(end)
        } else if is_labeled {
            let distance = (1..=index.min(MAX_LOOKAROUND))
                .find(|distance| !is_link(self.kind_before(index, *distance)))
                .unwrap_or(0);
            let start = self.tokens[index - distance].span.start;
            self.push_statement(StatementKind::Ignored, end).span.start = start;
            Some(end)
        } else {
            self.push_ambiguity(AmbiguityKind::MissingUnit(None), end)
        }
    }

    /// The last counted noun that can be given for each of `scope`.
    fn find_last_counted_noun(&self, scope: QuantityScope) -> Option<ResourceKind> {
        self.list_recent_statements()
            .find_map(|statement| match statement.kind {
                StatementKind::Count(noun, _)
                    if noun != ResourceKind::Node && scope != QuantityScope::Per(noun) =>
                {
                    Some(noun)
                }
                _ => None,
            })
            .or_else(|| {
                (scope == QuantityScope::Per(ResourceKind::Node) && self.has_uncounted_gpus())
                    .then_some(ResourceKind::Gpu)
            })
    }

    fn has_uncounted_gpus(&self) -> bool {
        let mentions = || {
            self.list_recent_statements()
                .filter(|statement| statement.kind.concerns_gpus())
        };
        mentions().next().is_some() && mentions().all(|statement| !statement.is_explicit)
    }

    /// The measure that a label gives to a number with no unit: "walltime 12", "64 RAM".
    fn find_labeled_measure(&self, after: TokenKind) -> Option<RequestField> {
        let label = self.find_kind_before(self.index, |kind| {
            matches!(
                kind,
                TokenKind::Equals
                    | TokenKind::Is
                    | TokenKind::Of
                    | TokenKind::Maximum
                    | TokenKind::StopWord
            )
        });
        match (label, after) {
            (TokenKind::Memory | TokenKind::Ram | TokenKind::Vram, _)
            | (_, TokenKind::Memory | TokenKind::Ram | TokenKind::Vram) => {
                Some(RequestField::Memory)
            }
            (TokenKind::Time, _) => Some(RequestField::Time),
            (TokenKind::For, _) if after.ends_clause() => Some(RequestField::Time),
            _ => None,
        }
    }
}
