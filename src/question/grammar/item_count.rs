//! Counts of items that are not resources, and when such items are the runs of a sweep.
//!
//! No table can list all sweep parameters, so the sentence must show it: "22 chromosomes, 3 h
//! each", "30 min per pressure", "9 different optimizers".

use super::StatementParser;
use super::amount::Amount;
use super::count::MAX_COUNT;
use crate::question::ambiguity::AmbiguityKind;
use crate::question::assumption::{AssumedQuantity, AssumptionKind};
use crate::question::statement::{
    ItemKind, QuantityScope, Relevance, ResourceKind, Statement, StatementKind,
};
use crate::question::token::{TokenKind, TokenLookup};

/// More items than this are data, whatever is said of each, unless they are known to be inputs.
const MAX_INFERRED_RUNS: u32 = 10_000;
/// The nouns after "each" and "per" that are compared with the items.
const MAX_COMPARED_NOUNS: usize = 8;

/// How strongly the words of a count indicate independent runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SweepEvidence {
    /// "80 classes".
    None,
    /// "16 ablations", "300 files".
    Likely,
    /// "9 different optimizers".
    Varied,
    /// "25 pressures", where something is given "per pressure".
    Named,
}

impl StatementParser<'_, '_> {
    /// "300 files", "50 epochs", "9 different batch sizes".
    pub(super) fn parse_item_count(&mut self, amount: Amount) -> Option<usize> {
        use TokenKind::*;
        let first = self.skip_while_kind(amount.end, |kind| {
            matches!(kind, Adjective | Sweep | Different)
        });
        let is_noun = |index: &usize| {
            self.kind_at(*index).is_other_noun()
                || matches!(self.kind_at(*index), Label | Restart | Script | Run)
        };
        let nouns = || (first..first + 3).take_while(is_noun);
        let known = nouns()
            .take(2)
            .filter(|index| matches!(self.kind_at(*index), Item | Step))
            .last();
        // In "ResNet 50 results" the number belongs to the word before it.
        let is_part_of_name = matches!(
            self.kind_before(self.index, 1),
            Label | Identifier | Toolkit(_) | Project
        ) || self.is_adjacent(self.index);
        let plural = || {
            nouns()
                .find(|index| self.is_plural(*index) && self.word_at(*index).len() > 3)
                .filter(|_| !is_part_of_name)
        };
        let is_cross_validation = self.is_adjacent(first)
            && (self.kind_at(first) == Run || self.kind_at(first + 1) == Sweep);
        // German plurals have many endings.
        let is_varied = self.kind_before(first, 1) == Different && self.kind_at(first) == Unknown;
        let noun = known
            .or_else(plural)
            .or((is_cross_validation || is_varied).then_some(first))?;
        if amount.value <= 1.0 || amount.value > f64::from(MAX_COUNT) || amount.value.fract() != 0.0
        {
            return None;
        }
        let unit = match self.kind_at(noun) {
            Item => ItemKind::Input,
            // The steps of a packed job are its runs.
            Step if self.has_pack => ItemKind::Input,
            Step => ItemKind::Step,
            Unknown if self.may_be_misspelt_unit(first..noun + 1) => return None,
            OtherNoun | Storage | Run => ItemKind::Part,
            _ => ItemKind::Other,
        };
        self.push_statement(
            StatementKind::Items {
                count: amount.value as u32,
                unit,
            },
            noun + 1,
        );
        Some(noun + 1)
    }

    /// The "2 dgrs" of "4 nodes, 2 dgrs" may be a misspelt time, if nothing is given for each.
    fn may_be_misspelt_unit(&self, nouns: std::ops::Range<usize>) -> bool {
        let before = self.kind_before(self.index, 1);
        nouns == (self.index + 1..self.index + 2)
            && !self.has_each
            && (before == TokenKind::For
                || before.ends_clause() && self.kind_at(nouns.end).ends_clause())
    }

    /// "5 different seeds".
    pub(super) fn is_varied(&self, statement: &Statement) -> bool {
        statement
            .tokens
            .clone()
            .any(|index| self.kind_at(index) == TokenKind::Different)
    }

    /// The starts of the words that follow "each" or "per", less an ending that a plural changes.
    fn list_stems_after_each(&self) -> Vec<String> {
        let distributive_indices = (0..self.tokens.len()).filter(|index| {
            matches!(
                self.kind_at(*index),
                TokenKind::Each | TokenKind::Every | TokenKind::Per
            )
        });
        let nouns = distributive_indices.flat_map(|index| {
            (index + 1..index + 3).take_while(|index| {
                self.kind_at(*index).is_other_noun()
                    || matches!(
                        self.kind_at(*index),
                        TokenKind::Run | TokenKind::Label | TokenKind::Restart
                    )
            })
        });
        let stem = |index| {
            self.word_at(index)
                .to_lowercase()
                .trim_end_matches(['y', 'e', 's'])
                .to_owned()
        };
        nouns
            .map(stem)
            .filter(|stem| stem.len() > 2)
            .take(MAX_COMPARED_NOUNS)
            .collect()
    }

    fn rate_sweep_evidence(
        &self,
        statement: &Statement,
        stems: &[String],
    ) -> Option<(SweepEvidence, u32)> {
        let StatementKind::Items { count, unit } = statement.kind else {
            return None;
        };
        if statement.relevance < Relevance::Incidental
            || unit == ItemKind::Step
            || unit != ItemKind::Input && count > MAX_INFERRED_RUNS
        {
            return None;
        }
        let noun = self.word_at(statement.tokens.end - 1).to_lowercase();
        let before = self.find_kind_before(statement.tokens.start, |kind| {
            matches!(kind, TokenKind::The | TokenKind::StopWord)
        });
        let each_of = before == TokenKind::Of
            && self.find_kind_before(statement.tokens.start, |kind| {
                matches!(kind, TokenKind::The | TokenKind::Of)
            }) == TokenKind::Each;
        let evidence = match unit {
            _ if each_of
                || noun
                    .split(' ')
                    .any(|word| stems.iter().any(|stem| word.starts_with(stem))) =>
            {
                SweepEvidence::Named
            }
            // A model may be trained on 5 different corpora at once.
            _ if self.is_varied(statement) && !matches!(before, TokenKind::On | TokenKind::Of) => {
                SweepEvidence::Varied
            }
            ItemKind::Part
                if !self.is_varied(statement)
                    && !matches!(before, TokenKind::End | TokenKind::SentenceEnd) =>
            {
                SweepEvidence::None
            }
            _ => SweepEvidence::Likely,
        };
        Some((evidence, count))
    }

    /// Something is given for each of several items, and these are no nodes, tasks or GPUs.
    fn has_per_item_quantity(&self) -> bool {
        let of_thing = |statement: &Statement| match statement.scope {
            QuantityScope::Each | QuantityScope::Per(ResourceKind::Task)
                if matches!(statement.kind, StatementKind::Time(_)) =>
            {
                true
            }
            scope => {
                matches!(
                    scope,
                    QuantityScope::PerUnit | QuantityScope::Per(ResourceKind::Run)
                ) && statement.kind != StatementKind::Ignored
            }
        };
        let first_each = self
            .statements
            .iter()
            .position(|statement| statement.scope == QuantityScope::Each);
        let lacks_owner = first_each.is_some_and(|each| {
            self.statements[..each]
                .iter()
                .all(|statement| !matches!(statement.kind, StatementKind::Count(_, 2..)))
        });
        let each_run = |index: usize| {
            matches!(
                self.kind_at(index),
                TokenKind::Each | TokenKind::Every | TokenKind::Per
            ) && self.kind_at(index + 1) == TokenKind::Run
        };
        lacks_owner || self.statements.iter().any(of_thing) || (0..self.tokens.len()).any(each_run)
    }

    /// Workers run concurrently: as tasks if each has something, and on a core each if nothing else is counted.
    pub(super) fn infer_counts_from_workers(&mut self) {
        let is_workers = |statement: &Statement| {
            matches!(statement.kind, StatementKind::Items { .. })
                && self.is_word_one_of(statement.tokens.end - 1, &["workers"])
        };
        let Some(index) = self.statements.iter().position(is_workers) else {
            return;
        };
        let StatementKind::Items { count, .. } = self.statements[index].kind else {
            return;
        };
        let counts = |nouns: &[ResourceKind]| {
            self.statements
                .iter()
                .any(|statement| matches!(statement.kind, StatementKind::Count(noun, _) if nouns.contains(&noun)))
        };
        let noun = match self.has_per_item_quantity() {
            _ if counts(&[ResourceKind::Task, ResourceKind::Run]) => None,
            true => Some(ResourceKind::Task),
            false
                if self.has_gpu
                    || counts(&[ResourceKind::Node, ResourceKind::Core, ResourceKind::Thread]) =>
            {
                None
            }
            false => Some(ResourceKind::Core),
        };
        let statement = &mut self.statements[index];
        let Some(noun) = noun else {
            return statement.kind = StatementKind::Ignored;
        };
        statement.assumption = Some(AssumptionKind::Value(AssumedQuantity::Count(noun, count)));
        (statement.kind, statement.is_explicit) = (StatementKind::Count(noun, count), true);
        let of_worker = |statement: &&mut Statement| {
            statement.scope == QuantityScope::PerUnit
                && !matches!(statement.kind, StatementKind::Time(_))
        };
        self.statements
            .iter_mut()
            .filter(of_worker)
            .for_each(|statement| statement.scope = QuantityScope::Per(ResourceKind::Task));
    }

    /// With no runs named, the items for which something is given are the runs. Where it is ambiguous
    /// which those are, the user is asked. `has_sweep_keyword`: the question has a sweep keyword.
    pub(super) fn infer_runs_from_items(&mut self, has_sweep_keyword: bool) {
        let (stems, for_each) = (self.list_stems_after_each(), self.has_per_item_quantity());
        let candidates = self.statements.iter().enumerate().rev();
        let candidates = candidates.filter_map(|(index, statement)| {
            Some((self.rate_sweep_evidence(statement, &stems)?, index))
        });
        let Some(((evidence, count), index)) =
            candidates.max_by_key(|((evidence, _), _)| *evidence)
        else {
            return;
        };
        let in_turn = self
            .tokens
            .iter()
            .any(|token| token.kind == TokenKind::Sequential);
        let statement = &mut self.statements[index];
        match evidence {
            _ if in_turn && !has_sweep_keyword && for_each => {
                statement.kind = StatementKind::Ambiguous(AmbiguityKind::PossibleSweep)
            }
            _ if in_turn && !has_sweep_keyword => {}
            SweepEvidence::None if for_each => {
                statement.kind = StatementKind::Ambiguous(AmbiguityKind::PossibleSweep)
            }
            SweepEvidence::None => {}
            SweepEvidence::Likely if !has_sweep_keyword && !for_each => {}
            _ => {
                statement.assumption = Some(AssumptionKind::IndependentRuns(count));
                (statement.kind, statement.is_explicit) =
                    (StatementKind::Count(ResourceKind::Run, count), true);
            }
        }
    }
}
