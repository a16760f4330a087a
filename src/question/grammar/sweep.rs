//! Decides which numbers count the runs of a sweep.
//!
//! "24 configs" and "300 files" do if something is given for each of them. In "my model was tested
//! on 5 folds" nothing is, and the number is ignored.

use sask_facts::Walltime;

use super::StatementParser;
use super::count::MAX_COUNT;
use super::scope::get_counted_noun;
use crate::question::ambiguity::{AmbiguityKind, RequestField};
use crate::question::assumption::{AssumedQuantity, AssumptionKind};
use crate::question::statement::{
    ItemKind, QuantityScope, Relevance, ResourceKind, Statement, StatementKind,
};
use crate::question::token::{TokenKind, TokenLookup};

/// The maximum length of one axis of a parameter grid. The samples of "5 seeds and 1000 samples" are data.
const MAX_AXIS_LENGTH: u32 = 50;

fn is_time(statement: &Statement) -> bool {
    matches!(statement.kind, StatementKind::Time(_))
}

fn counts_runs(statement: &Statement) -> bool {
    get_counted_noun(statement) == Some(ResourceKind::Run)
}

impl StatementParser<'_, '_> {
    pub(super) fn find_sweep(&mut self) {
        let sweep_keyword = (0..self.tokens.len()).find(|index| {
            self.kind_at(*index) == TokenKind::Sweep
                && !self.is_negated(*index)
                && self.kind_at(index + 1) != TokenKind::Node
        });
        let for_each = self.statements.iter().any(|statement| {
            matches!(
                statement.scope,
                QuantityScope::Each
                    | QuantityScope::PerUnit
                    | QuantityScope::Per(ResourceKind::Run)
            )
        });
        let is_concurrent = self
            .tokens
            .iter()
            .any(|token| matches!(token.kind, TokenKind::Concurrent | TokenKind::Pack));
        for index in 0..self.statements.len() {
            let statement = &self.statements[index];
            let has_sweep_evidence = sweep_keyword.is_some()
                || for_each
                || is_concurrent
                || self.is_explicit_run_count(statement)
                || self.is_varied(statement);
            if matches!(statement.kind, StatementKind::Count(ResourceKind::Run, _))
                && (statement.relevance < Relevance::Incidental || !has_sweep_evidence)
            {
                self.statements[index].kind = StatementKind::Ignored;
            }
        }
        self.multiply_steps();
        self.infer_counts_from_workers();
        if !self.statements.iter().any(counts_runs) {
            self.infer_runs_from_items(sweep_keyword.is_some());
        }
        if !self.statements.iter().any(counts_runs) {
            self.infer_runs_from_tasks(sweep_keyword.is_some());
        }
        self.multiply_runs();
        let several_times = self
            .statements
            .iter()
            .filter(|statement| is_time(statement))
            .count()
            > 1;
        let has_sweep = self.statements.iter().any(counts_runs);
        for statement in self
            .statements
            .iter_mut()
            .filter(|statement| statement.scope == QuantityScope::PerUnit)
        {
            statement.scope = QuantityScope::Per(ResourceKind::Run);
            if statement.kind.is_quantity() && !is_time(statement) && !has_sweep {
                // "2 GB per worker".
                statement.kind = StatementKind::Ambiguous(AmbiguityKind::UnsupportedScope);
            }
            if is_time(statement) && !has_sweep {
                // "2 minutes per epoch" is not a run time while the number of epochs is unknown.
                statement.kind = if several_times {
                    StatementKind::Ignored
                } else {
                    StatementKind::Ambiguous(AmbiguityKind::Vague(RequestField::Time))
                };
            }
        }
        // "A job array", that does not state its size.
        if let Some(sweep_keyword) = sweep_keyword.filter(|index| {
            !has_sweep
                && (self.kind_before(*index, 1) == TokenKind::Run
                    || self.kind_at(index + 1) == TokenKind::Run)
        }) {
            self.index = sweep_keyword;
            self.push_ambiguity(
                AmbiguityKind::Vague(RequestField::Count(ResourceKind::Run)),
                sweep_keyword + 1,
            );
        }
    }

    /// "50 jobs", "run 50 simulations", or a count that opens its sentence.
    fn is_explicit_run_count(&self, statement: &Statement) -> bool {
        let before =
            self.find_kind_before(statement.tokens.start, |kind| kind == TokenKind::StopWord);
        self.names_jobs(statement)
            || matches!(
                before,
                TokenKind::End
                    | TokenKind::SentenceEnd
                    | TokenKind::Run
                    | TokenKind::Use
                    | TokenKind::Need
                    | TokenKind::Equals
            )
    }

    fn names_jobs(&self, statement: &Statement) -> bool {
        let noun = statement
            .tokens
            .clone()
            .find(|index| matches!(self.kind_at(*index), TokenKind::Run | TokenKind::Repeats));
        noun.is_some_and(|index| {
            matches!(
                &*self.word_at(index).to_lowercase(),
                "jobs" | "runs" | "times" | "copies" | "läufe"
            )
        })
    }

    /// "100 tasks of 10 minutes each" are runs, unless they are MPI's.
    fn infer_runs_from_tasks(&mut self, has_sweep_keyword: bool) {
        let time_each = |statement: &Statement| {
            is_time(statement)
                && matches!(
                    statement.scope,
                    QuantityScope::Each | QuantityScope::Per(ResourceKind::Task)
                )
        };
        if !has_sweep_keyword && !self.statements.iter().any(time_each)
            || self
                .statements
                .iter()
                .any(|statement| statement.kind == StatementKind::Mpi)
        {
            return;
        }
        for statement in self
            .statements
            .iter_mut()
            .filter(|statement| statement.relevance >= Relevance::Incidental)
        {
            if let (
                StatementKind::Count(ResourceKind::Task, count @ 2..),
                QuantityScope::Unstated,
            ) = (&statement.kind, statement.scope)
            {
                statement.assumption = Some(AssumptionKind::IndependentRuns(*count));
                statement.kind = StatementKind::Count(ResourceKind::Run, *count);
                return;
            }
        }
    }

    /// "5 seeds x 4 learning rates" are 20 runs, and so are "4 models with 5 seeds each".
    fn multiply_runs(&mut self) {
        let factor = |statement: &Statement| match statement.kind {
            StatementKind::Count(ResourceKind::Run, count)
            | StatementKind::Items {
                count,
                unit: ItemKind::Input | ItemKind::Other,
            } => Some(count),
            _ => None,
        };
        for index in 1..self.statements.len() {
            let (left, right) = (&self.statements[index - 1], &self.statements[index]);
            let is_product = left.tokens.end + 1 == right.tokens.start
                && match self.kind_at(left.tokens.end) {
                    TokenKind::Times | TokenKind::Repeats => true,
                    TokenKind::And => [left, right].into_iter().all(|side| {
                        !self.names_jobs(side)
                            && factor(side) <= Some(MAX_AXIS_LENGTH)
                            && self.kind_at(side.tokens.end - 1) != TokenKind::Restart
                    }),
                    TokenKind::With | TokenKind::Comma => {
                        counts_runs(right)
                            && matches!(right.scope, QuantityScope::Each | QuantityScope::PerUnit)
                    }
                    _ => false,
                };
            let product = factor(left)
                .zip(factor(right))
                .and_then(|(a, b)| a.checked_mul(b))
                .filter(|runs| *runs <= MAX_COUNT);
            if let Some(runs) =
                product.filter(|_| is_product && (counts_runs(left) || counts_runs(right)))
            {
                let span = left.span.start..right.span.end;
                let assumption = Some(AssumptionKind::Value(AssumedQuantity::Count(
                    ResourceKind::Run,
                    runs,
                )));
                let (kind, scope) = (
                    StatementKind::Count(ResourceKind::Run, runs),
                    QuantityScope::Unstated,
                );
                self.statements[index] = Statement {
                    kind,
                    scope,
                    span,
                    assumption,
                    is_explicit: true,
                    ..right.clone()
                };
                self.statements[index - 1].kind = StatementKind::Merged;
            }
        }
    }

    /// "50 epochs of 6 minutes each" is one job of 5 hours.
    fn multiply_steps(&mut self) {
        let has_sweep = self.statements.iter().any(counts_runs);
        let mut is_product = self
            .statements
            .iter()
            .enumerate()
            .filter(|(_, statement)| is_time(statement));
        let (Some((index, time)), None) = (is_product.next(), is_product.next()) else {
            return;
        };
        let of_step = match time.scope {
            QuantityScope::PerUnit => {
                self.kind_at(self.skip_while_kind(time.tokens.end, |kind| {
                    matches!(
                        kind,
                        TokenKind::Per | TokenKind::Each | TokenKind::For | TokenKind::Every
                    )
                })) != TokenKind::Item
            }
            QuantityScope::Each => {
                !has_sweep
                    && !self.statements.iter().any(|statement| {
                        matches!(
                            statement.kind,
                            StatementKind::Items {
                                unit: ItemKind::Input | ItemKind::Other,
                                ..
                            }
                        )
                    })
            }
            _ => false,
        };
        let steps = self
            .statements
            .iter()
            .enumerate()
            .find_map(|(position, statement)| match statement.kind {
                StatementKind::Items {
                    count,
                    unit: ItemKind::Step,
                } => Some((position, count)),
                _ => None,
            });
        if let (StatementKind::Time(each), Some((position, count)), true) =
            (&time.kind, steps, of_step)
        {
            let total = Walltime::from_minutes(each.minutes().saturating_mul(count.into()));
            // A time is rounded up to a minute, which a product must not multiply.
            let in_seconds = (time.tokens.clone()).any(|index| {
                self.kind_at(index) == TokenKind::Seconds(1.0)
                    || matches!(self.kind_at(index), TokenKind::Number(n) if n.fract() != 0.0)
            });
            self.statements[index].assumption = Some(AssumptionKind::StepProduct {
                step_count: count,
                total,
            });
            self.statements[index].kind = if in_seconds || total > Walltime::MAX {
                StatementKind::Ambiguous(AmbiguityKind::Vague(RequestField::Time))
            } else {
                StatementKind::Time(total)
            };
            (self.statements[index].scope, self.statements[position].kind) =
                (QuantityScope::Unstated, StatementKind::Merged);
        }
    }
}
