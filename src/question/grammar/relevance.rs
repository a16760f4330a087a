//! Distinguishes requests from reports: "it crashed with 64 GB", "it takes 3
//! days on my laptop".

use super::StatementParser;
use crate::question::statement::{Relevance, ResourceKind, Statement, StatementKind};
use crate::question::token::{Token, TokenKind, TokenLookup};

impl StatementParser<'_, '_> {
    pub(super) fn assign_relevance(&mut self) {
        let (mut start, mut statements) = (0, self.statements.iter_mut().peekable());
        let mut is_correction = false;
        // "sbatch refuses this, which partition do I need?" asks for the job that it reports.
        let has_kind = |kind| self.tokens.iter().any(|token| token.kind == kind);
        let last = self
            .tokens
            .split(|token| token.kind.ends_clause())
            .rfind(|clause| !clause.is_empty())
            .unwrap_or_default();
        let asks_only = last.iter().any(|token| token.kind == TokenKind::What)
            && last.iter().all(|token| {
                token.kind != TokenKind::Failure && !matches!(token.kind, TokenKind::Number(_))
            });
        let omits_partition = (0..self.tokens.len()).any(|index| {
            self.tokens.kind_at(index) == TokenKind::Partition
                && matches!(
                    self.tokens.find_kind_before(index, |kind| matches!(
                        kind,
                        TokenKind::A | TokenKind::The
                    )),
                    TokenKind::Omit | TokenKind::Not | TokenKind::Name
                )
        });
        let asks_for_partition = (omits_partition
            || asks_only
                && (has_kind(TokenKind::Partition)
                    || last.iter().any(|token| token.kind == TokenKind::Line)))
            && !self
                .tokens
                .split(|token| token.kind.ends_clause())
                .any(is_request);
        for clause in self
            .tokens
            .split_inclusive(|token| token.kind.ends_clause())
        {
            let has = |kind| clause.iter().any(|token| token.kind == kind);
            let first = statements
                .peek()
                .map_or(0, |first| first.tokens.start.saturating_sub(start));
            let request = find_request_start(self.text, clause, first)
                .map_or(usize::MAX, |need_index| start + need_index);
            let own_computer = |index: usize| {
                let position = clause.find_kind_before(index, |kind| {
                    !matches!(
                        kind,
                        TokenKind::On
                            | TokenKind::Of
                            | TokenKind::To
                            | TokenKind::For
                            | TokenKind::End
                    )
                });
                clause.kind_at(index) == TokenKind::LocalComputer
                    && (position == TokenKind::On || clause.kind_at(index + 1) == TokenKind::With)
            };
            let own_gpu = |index: usize| {
                let owner = || self.text[clause[index - 1].span.clone()].to_lowercase();
                clause.kind_at(index).is_gpu_name()
                    && (clause.kind_before(index, 2), clause.kind_before(index, 1))
                        == (TokenKind::On, TokenKind::The)
                    && matches!(&*owner(), "my" | "our" | "meiner" | "meinem")
            };
            let is_other_system = has(TokenKind::OtherSystem)
                || (0..clause.len()).any(|index| own_computer(index) || own_gpu(index));
            // "Should be trained on" reports nothing.
            let is_passive = |index: usize| {
                clause.kind_before(index, 1) == TokenKind::Is
                    && !self.text[clause[index - 1].span.clone()].eq_ignore_ascii_case("was")
            };
            let is_past = (0..clause.len())
                .any(|index| clause.kind_at(index) == TokenKind::Past && !is_passive(index));
            let indifference_index = clause
                .iter()
                .position(|token| token.kind == TokenKind::Indifferent)
                .map_or(usize::MAX, |index| start + index);
            start += clause.len();
            is_correction |= has(TokenKind::Correction);
            let (is_preference, has_failure) = (has(TokenKind::Prefer), has(TokenKind::Failure));
            let mut has_statement = false;
            while let Some(statement) =
                statements.next_if(|statement| statement.tokens.start < start)
            {
                let is_reported = statement.tokens.start < request;
                has_statement = true;
                if let (StatementKind::Count(ResourceKind::Island, count), true) =
                    (&statement.kind, is_preference)
                {
                    statement.kind = StatementKind::Option(format!("--switches={count}"));
                } else if is_reported && is_other_system {
                    statement.kind = StatementKind::Ignored;
                } else if is_reported
                    && has_failure
                    && (!asks_for_partition
                        || self.text[..statement.span.start]
                            .split_whitespace()
                            .next_back()
                            .is_some_and(|word| word.eq_ignore_ascii_case("after")))
                {
                    statement.relevance = Relevance::Failure;
                } else if statement.tokens.start > indifference_index
                    && matches!(
                        statement.kind,
                        StatementKind::Gpu(_) | StatementKind::OrGpu(_)
                    )
                {
                    statement.kind = StatementKind::Gpus(true);
                } else if is_reported && is_past {
                    statement.relevance = Relevance::Past;
                } else if is_correction {
                    statement.relevance = Relevance::Corrected;
                }
            }
            is_correction &= !has_statement;
        }
        // "I used a GPU before, now 96 cores" asks for none.
        if self.statements.iter().any(|statement| {
            statement.relevance >= Relevance::Requested
                && statement.is_explicit
                && matches!(
                    statement.kind,
                    StatementKind::Count(ResourceKind::Core | ResourceKind::Task, _)
                )
        }) {
            let is_incidental_gpu = |statement: &&mut Statement| {
                statement.relevance == Relevance::Past
                    && !statement.is_explicit
                    && statement.kind.concerns_gpus()
            };
            self.statements
                .iter_mut()
                .filter(is_incidental_gpu)
                .for_each(|statement| statement.kind = StatementKind::Ignored);
        }
    }
}

/// Where the request starts in a clause that also has a report: at "need" in "it crashed and
/// I need 128 GB", and in "I need 4 GPUs without waiting". `first` is the index of its first statement.
fn find_request_start(text: &str, clause: &[Token], first: usize) -> Option<usize> {
    if clause
        .iter()
        .any(|token| text[token.span.clone()].eq_ignore_ascii_case("why"))
    {
        return None;
    }
    let is_reported = clause.iter().rposition(|token| {
        matches!(
            token.kind,
            TokenKind::Failure
                | TokenKind::Past
                | TokenKind::OtherSystem
                | TokenKind::LocalComputer
        )
    });
    let precedes_first = |need_index: usize| {
        clause.skip_while_kind(need_index + 1, |kind| {
            matches!(
                kind,
                TokenKind::To | TokenKind::Use | TokenKind::Run | TokenKind::On | TokenKind::Only
            )
        }) == first
    };
    (0..clause.len()).find(|index| {
        clause.kind_at(*index) == TokenKind::Need
            && (Some(*index) > is_reported
                || precedes_first(*index)
                    && !matches!(
                        clause.kind_at(is_reported.unwrap_or(0)),
                        TokenKind::OtherSystem | TokenKind::LocalComputer
                    ))
    })
}

/// The clause has a number, and reports no failure.
fn is_request(clause: &[Token]) -> bool {
    clause
        .iter()
        .any(|token| matches!(token.kind, TokenKind::Number(_)))
        && clause.iter().all(|token| token.kind != TokenKind::Failure)
}
