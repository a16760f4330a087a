//! What a quantity is counted for: "per node", "in total", and the owner of an "each".

use super::StatementParser;
use super::count::to_noun;
use crate::question::statement::{QuantityScope, ResourceKind, Statement, StatementKind};
use crate::question::token::{TokenKind, TokenLookup};

/// Whether a quantity can be stated for each of the `owner`.
fn can_own(owner: ResourceKind, kind: &StatementKind) -> bool {
    match (owner, kind) {
        (ResourceKind::Run, _) => !matches!(kind, StatementKind::Count(ResourceKind::Run, _)),
        (
            ResourceKind::Node,
            StatementKind::Count(
                ResourceKind::Gpu | ResourceKind::Task | ResourceKind::Core | ResourceKind::Run,
                _,
            ),
        ) => true,
        (
            ResourceKind::Task,
            StatementKind::Count(ResourceKind::Gpu | ResourceKind::Core | ResourceKind::Thread, _),
        ) => true,
        (
            ResourceKind::Gpu,
            StatementKind::Count(ResourceKind::Task | ResourceKind::Core | ResourceKind::Thread, _),
        ) => true,
        (ResourceKind::Node, StatementKind::Count(ResourceKind::Thread, _)) => true,
        (
            ResourceKind::Node
            | ResourceKind::Task
            | ResourceKind::Gpu
            | ResourceKind::Core
            | ResourceKind::Thread,
            StatementKind::Memory { .. },
        ) => true,
        _ => false,
    }
}

impl StatementParser<'_, '_> {
    /// The scope that is written at `index`, and the index after it.
    pub(super) fn parse_scope(&self, index: usize) -> Option<(QuantityScope, usize)> {
        let of_noun = |from: usize| {
            let position = self.skip_while_kind(from, |kind| {
                matches!(
                    kind,
                    TokenKind::The
                        | TokenKind::Mpi
                        | TokenKind::OpenMp
                        | TokenKind::Adjective
                        | TokenKind::Sweep
                        | TokenKind::NumberWord(1.0)
                )
            });
            // "Per CPU core", "per GPU node".
            let compound = matches!(
                (to_noun(self.kind_at(position)), self.kind_at(position + 1)),
                (Some(ResourceKind::Core), TokenKind::Core)
                    | (Some(ResourceKind::Gpu), TokenKind::Node)
            );
            let position = position + usize::from(compound);
            let position = position
                + usize::from(
                    self.kind_at(position) == TokenKind::Item
                        && self.kind_at(position + 1) == TokenKind::Item,
                );
            match self.kind_at(position) {
                TokenKind::Item | TokenKind::Step | TokenKind::OtherNoun => {
                    Some((QuantityScope::PerUnit, position + 1))
                }
                _ if self.kind_before(position, 1) == TokenKind::Mpi
                    && to_noun(self.kind_at(position)).is_none() =>
                {
                    Some((QuantityScope::Per(ResourceKind::Task), position))
                }
                // A model is left to be read for the kind of GPU.
                kind => Some((
                    QuantityScope::Per(to_noun(kind)?),
                    position + usize::from(!kind.is_gpu_name()),
                )),
            }
        };
        let each = index
            + usize::from(matches!(
                self.kind_at(index),
                TokenKind::On | TokenKind::For | TokenKind::Of | TokenKind::To
            ));
        match (self.kind_at(index), self.kind_at(each)) {
            (TokenKind::Per, _) => of_noun(index + 1).or_else(|| {
                (self.kind_at(index + 1).is_other_noun()
                    || matches!(
                        self.kind_at(index + 1),
                        TokenKind::Label | TokenKind::Restart
                    ))
                .then_some((QuantityScope::PerUnit, index + 2))
            }),
            (TokenKind::A, _)
                if matches!(
                    self.kind_at(index + 1),
                    TokenKind::Node | TokenKind::Task | TokenKind::Core
                ) =>
            {
                of_noun(index + 1)
            }
            (TokenKind::To, TokenKind::A) if self.kind_at(each + 1) == TokenKind::Node => {
                of_noun(each + 1)
            }
            // "On each of 2 nodes" leaves the count of nodes to be read.
            (_, TokenKind::Each) if self.kind_at(each + 1) == TokenKind::Of => {
                let noun = self.skip_while_kind(each + 2, |kind| {
                    matches!(kind, TokenKind::The | TokenKind::Different) || kind.is_number()
                });
                let other = if self.kind_at(noun).is_other_noun() {
                    QuantityScope::PerUnit
                } else {
                    QuantityScope::Each
                };
                Some((
                    to_noun(self.kind_at(noun)).map_or(other, QuantityScope::Per),
                    each + 1,
                ))
            }
            (_, TokenKind::Each | TokenKind::Every)
                if let Some(found) =
                    of_noun(each + 1).filter(|_| !self.kind_at(each + 1).is_number()) =>
            {
                Some(found)
            }
            (_, TokenKind::Each) => Some((QuantityScope::Each, each + 1)),
            (TokenKind::Total, _) => Some((QuantityScope::Total, index + 1)),
            _ => None,
        }
    }

    /// The scope of the quantity from `self.index` up to `end`, wherever it is written.
    pub(super) fn find_quantity_scope(
        &self,
        end: usize,
        noun: Option<ResourceKind>,
    ) -> (QuantityScope, usize) {
        let start = self.skip_while_kind(end, |kind| {
            matches!(
                kind,
                TokenKind::AtLeast | TokenKind::Maximum | TokenKind::StopWord
            ) || noun.is_none() && matches!(kind, TokenKind::Memory | TokenKind::Ram)
        });
        let trailing = self
            .parse_scope(start)
            .filter(|(scope, after)| match scope {
                // In "2 nodes each with 4 GPUs" and "2 nodes, each node has ..." it belongs to what follows.
                QuantityScope::Each => {
                    self.has_owner()
                        && !matches!(self.kind_at(*after), TokenKind::With | TokenKind::Need)
                        && (noun != Some(ResourceKind::Node) || !self.kind_at(*after).is_number())
                }
                QuantityScope::Per(owner) => noun != Some(*owner),
                QuantityScope::Total => {
                    noun != Some(ResourceKind::Node) || self.kind_at(*after).ends_clause()
                }
                _ => true,
            });
        let distribution_index = self.skip_while_kind(end, |kind| {
            matches!(kind, TokenKind::Comma | TokenKind::StopWord | TokenKind::Is)
        });
        let label = |kind| {
            matches!(
                kind,
                TokenKind::Of
                    | TokenKind::Is
                    | TokenKind::Equals
                    | TokenKind::Memory
                    | TokenKind::Ram
                    | TokenKind::StopWord
                    | TokenKind::Need
            )
        };
        let total = self.find_kind_before(self.index, label) == TokenKind::Total
            && !self.is_consumed(self.index - 1)
            || self.kind_before(self.index, 1) == TokenKind::Shared && noun.is_none()
            || self.kind_at(distribution_index) == TokenKind::Across
                && noun != Some(ResourceKind::Node)
            || self.kind_at(end) == TokenKind::On && self.kind_at(end + 1) == TokenKind::All;
        // "2 nodes x 4 GPUs".
        let is_multiplied =
            matches!(self.kind_before(self.index, 1), TokenKind::Times) && self.has_owner();
        let lead = self.get_leading_scope().filter(|lead| {
            noun != Some(ResourceKind::Node)
                && noun.is_none_or(|noun| *lead != QuantityScope::Per(noun))
        });
        let scope = if total {
            QuantityScope::Total
        } else if is_multiplied {
            QuantityScope::Each
        } else {
            lead.unwrap_or(QuantityScope::Unstated)
        };
        trailing.unwrap_or((scope, end))
    }

    fn is_consumed(&self, index: usize) -> bool {
        self.statements
            .iter()
            .rev()
            .take(4)
            .any(|statement| statement.tokens.contains(&index))
    }

    fn has_owner(&self) -> bool {
        self.list_recent_statements().any(|statement| {
            matches!(
                statement.kind,
                StatementKind::Count(..) | StatementKind::Array(_) | StatementKind::Items { .. }
            )
        })
    }

    pub(super) fn get_leading_scope(&self) -> Option<QuantityScope> {
        self.lead
            .filter(|(_, end)| self.index < *end)
            .map(|(scope, _)| scope)
    }

    /// A scope before its quantities. It holds to the end of its clause, or of the list that it starts.
    pub(super) fn parse_leading_scope(&mut self) -> Option<usize> {
        if self.counted[self.index]
            || !matches!(
                self.kind_at(self.index),
                TokenKind::Each | TokenKind::Every | TokenKind::Per
            )
        {
            return None;
        }
        let (scope, after) = self.parse_scope(self.index)?;
        if scope == QuantityScope::Per(ResourceKind::Gpu)
            && self.kind_at(self.index) == TokenKind::Every
            && matches!(self.kind_at(after), TokenKind::On | TokenKind::Of)
        {
            self.push_statement(StatementKind::AllGpus, after);
            return Some(after);
        }
        let window = after..after + 32;
        let stop = |kind: TokenKind| kind.ends_clause() && kind != TokenKind::Comma;
        let sentence = window
            .clone()
            .find(|index| stop(self.kind_at(*index)))
            .unwrap_or(window.end);
        let ends = |index: &usize| {
            self.kind_at(*index) == TokenKind::Comma
                || self.kind_at(*index) == TokenKind::And
                    && self.is_word_one_of(index + 1, &["i", "we", "ich", "wir"])
        };
        let clause_end = |from: usize| (from..sentence).find(ends).unwrap_or(sentence);
        let last_item = (after..sentence).find(|index| {
            self.kind_at(*index) == TokenKind::And && self.parse_amount(index + 1).is_some()
        });
        let is_list = self.kind_at(after) == TokenKind::Equals;
        // In "memory per node: 900 GB" the scope is that of one quantity.
        let is_labeled = matches!(
            self.find_kind_before(self.index, |kind| matches!(
                kind,
                TokenKind::Of | TokenKind::For | TokenKind::On
            )),
            TokenKind::Memory | TokenKind::Ram | TokenKind::Vram | TokenKind::Time
        );
        let end = match (is_labeled && !self.is_consumed(self.index - 1), is_list) {
            (true, _) => {
                self.skip_while_kind(after, |kind| !kind.is_number() && !kind.ends_clause()) + 1
            }
            (false, true) => sentence,
            (false, false) => clause_end(last_item.unwrap_or(after)),
        };
        self.lead = Some((scope, end));
        Some(after)
    }

    /// Gives each "each" its owner.
    pub(super) fn resolve_scopes(&mut self) {
        // In "4 ranks x 18 threads per node" the ranks are per node, and the threads per rank.
        let counts: Vec<_> = (0..self.statements.len())
            .filter(|index| get_counted_noun(&self.statements[*index]).is_some())
            .collect();
        for pair in counts.windows(2) {
            let (ranks, threads) = (&self.statements[pair[0]], &self.statements[pair[1]]);
            let product = get_counted_noun(ranks) == Some(ResourceKind::Task)
                && ranks.scope == QuantityScope::Unstated
                && self.kind_before(threads.tokens.start, 1) == TokenKind::Times;
            let trailing = matches!(
                self.kind_before(threads.tokens.end, 1),
                TokenKind::Each | TokenKind::Node
            );
            if product
                && trailing
                && self
                    .list_statements_before(pair[0])
                    .any(|(_, statement)| get_counted_noun(statement) == Some(ResourceKind::Node))
            {
                (
                    self.statements[pair[0]].scope,
                    self.statements[pair[1]].scope,
                ) = (
                    QuantityScope::Per(ResourceKind::Node),
                    QuantityScope::Per(ResourceKind::Task),
                );
            }
        }
        for index in 0..self.statements.len() {
            let owner = match (self.statements[index].scope, &self.statements[index].kind) {
                (QuantityScope::Each, StatementKind::Count(..) | StatementKind::Memory { .. }) => {
                    let owner = self.find_owner(index);
                    let noun = owner.and_then(|owner| get_counted_noun(&self.statements[owner]));
                    self.statements[index].scope =
                        noun.map_or(QuantityScope::Unstated, QuantityScope::Per);
                    owner
                }
                (QuantityScope::Per(noun), _) => self
                    .list_statements_before(index)
                    .find(|(_, statement)| get_counted_noun(statement) == Some(noun))
                    .map(|(owner, _)| owner),
                _ => None,
            };
            if let Some(owner) = owner {
                self.share_scope(owner, index);
            }
        }
    }

    /// The earlier count that an "each" refers to.
    fn find_owner(&self, index: usize) -> Option<usize> {
        let kind = &self.statements[index].kind;
        let candidates = || {
            let can_be_owner = |(_, statement): &(usize, &Statement)| {
                get_counted_noun(statement).is_some_and(|noun| can_own(noun, kind))
            };
            self.list_statements_before(index).filter(can_be_owner)
        };
        let plural = |statement: &Statement| !matches!(statement.kind, StatementKind::Count(_, 1));
        let threads = matches!(kind, StatementKind::Count(ResourceKind::Thread, _));
        let direct = candidates().next().filter(|(_, statement)| {
            let between = statement.tokens.end..self.statements[index].tokens.start;
            plural(statement)
                && !between
                    .into_iter()
                    .any(|index| matches!(self.kind_at(index), TokenKind::And | TokenKind::Comma))
                && self.heads_list(statement)
        });
        let tasks = candidates().find(|(_, statement)| {
            get_counted_noun(statement) == Some(ResourceKind::Task)
                && (threads || matches!(kind, StatementKind::Count(ResourceKind::Core, _)))
        });
        let head =
            candidates().find(|(_, statement)| plural(statement) && self.heads_list(statement));
        let rank = |statement: &Statement| {
            [ResourceKind::Run, ResourceKind::Node, ResourceKind::Task]
                .iter()
                .position(|noun| get_counted_noun(statement) == Some(*noun))
                .unwrap_or(3)
        };
        let outermost = candidates()
            .filter(|(_, statement)| plural(statement))
            .min_by_key(|(_, statement)| rank(statement));
        direct
            .or(tasks)
            .or(head)
            .or(outermost)
            .or_else(|| candidates().next())
            .map(|(index, _)| index)
    }

    /// The count is followed by "with", "of" or "x", and so by what each of its items has.
    fn heads_list(&self, statement: &Statement) -> bool {
        let next = self.kind_at(self.skip_while_kind(statement.tokens.end, |kind| {
            kind == TokenKind::Gpu || kind == TokenKind::Node
        }));
        matches!(
            next,
            TokenKind::With | TokenKind::Of | TokenKind::Times | TokenKind::Each
        )
    }

    /// In "2 nodes with 4 GPUs and 200 GB each" the GPUs are also for each node.
    fn share_scope(&mut self, owner: usize, index: usize) {
        let (QuantityScope::Per(noun), true) = (
            self.statements[index].scope,
            self.heads_list(&self.statements[owner]),
        ) else {
            return;
        };
        let is_coordinated =
            self.kind_before(self.statements[index].tokens.start, 1) == TokenKind::And;
        for statement in self.statements[owner + 1..index]
            .iter_mut()
            .filter(|_| is_coordinated)
        {
            if statement.scope == QuantityScope::Unstated
                && statement.is_explicit
                && can_own(noun, &statement.kind)
            {
                statement.scope = QuantityScope::Per(noun);
            }
        }
    }
}

pub(super) fn get_counted_noun(statement: &Statement) -> Option<ResourceKind> {
    match statement.kind {
        StatementKind::Count(noun, _) => Some(noun),
        StatementKind::Array(_) => Some(ResourceKind::Run),
        _ => None,
    }
}
