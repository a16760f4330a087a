//! Detects the negation of a word.

use super::StatementParser;
use crate::question::statement::{Statement, StatementKind};
use crate::question::token::{TokenKind, TokenLookup};

impl StatementParser<'_, '_> {
    /// "No GPU", "not on the V100s", "neither gpu1 nor gpu4", "V100 is too slow".
    pub(super) fn is_negated(&self, index: usize) -> bool {
        use TokenKind::*;
        let is_own_label = |kind: TokenKind| {
            matches!(
                (kind, self.kind_at(index)),
                (Account | Project, AccountName(_) | Default) | (Qos, QosName(_))
            )
        };
        let is_transparent = |kind: TokenKind| {
            is_own_label(kind)
                || matches!(
                    kind,
                    The | A
                        | Any
                        | On
                        | With
                        | For
                        | Of
                        | To
                        | Is
                        | Need
                        | Use
                        | Run
                        | Modal
                        | Must
                        | Adjective
                        | Partition
                        | Feature
                        | StopWord
                        | Whole
                        | Vendor(_)
                        | Toolkit(_)
                )
        };
        let not = (1..=index.min(6))
            .map(|distance| index - distance)
            .find(|index| !is_transparent(self.kind_at(*index)));
        let same_kind = |other: TokenKind| {
            other.describes_gpu() == self.kind_at(index).describes_gpu()
                && (other.describes_gpu()
                    || std::mem::discriminant(&other)
                        == std::mem::discriminant(&self.kind_at(index)))
        };
        let follows_negation = match not.map(|not| (not, self.kind_at(not))) {
            // "Not NVIDIA H100" rules out the model; in "no AMD use H100" the negation applies only to AMD.
            Some((not, Not)) => {
                !(not + 1..index.saturating_sub(1)).any(|index| self.kind_at(index).describes_gpu())
            }
            // "Any account but chem".
            Some((link, Contrast)) => {
                self.is_word_one_of(link, &["but"])
                    && matches!(
                        self.kind_before(link, 1),
                        Account | Project | Qos | Partition
                    )
                    && matches!(self.kind_before(link, 2), Any | Every | All)
            }
            Some((link, Or | And)) => {
                let other = link.wrapping_sub(
                    1 + usize::from(
                        matches!(self.kind_before(link, 1), Gpu | Node)
                            && self.kind_at(index) != Gpu,
                    ),
                );
                let is_negated = |statement: &Statement| {
                    statement.tokens.start == other
                        && matches!(
                            statement.kind,
                            StatementKind::NotGpu(_)
                                | StatementKind::NotPartition(_)
                                | StatementKind::Excluded(..)
                                | StatementKind::NotFeature(_)
                        )
                };
                same_kind(self.kind_at(other)) && self.statements.last().is_some_and(is_negated)
            }
            _ => false,
        };
        let predicate_index = self.skip_while_kind(index + 1, |kind| {
            matches!(kind, Gpu | Node | Partition | Is | Equals) || is_own_label(kind)
        });
        let is_answered_no =
            self.kind_before(predicate_index, 1) == Equals && self.kind_at(predicate_index) == Not;
        let is_hyphenated = self.is_adjacent(index + 1)
            && ["free", "less"]
                .iter()
                .any(|word| self.word_at(index + 1).eq_ignore_ascii_case(word));
        // "GPUs don't help", "V100s crash".
        let is_rejected = match (
            self.kind_at(predicate_index),
            self.kind_at(predicate_index + 1),
        ) {
            (Not, Use | Need) => true,
            (Not, _) => ["help", "helfen", "hilft"]
                .iter()
                .any(|word| self.word_at(predicate_index + 1).eq_ignore_ascii_case(word)),
            (Failure, _) => self.kind_at(index).describes_gpu(),
            _ => false,
        };
        let is_rejected = is_rejected
            && !self.counted[index]
            && self
                .find_kind_before(index, |kind| matches!(kind, The | A | And))
                .ends_clause();
        follows_negation
            || is_answered_no
            || is_hyphenated
            || is_rejected
            || self.kind_at(predicate_index) == Unsuitable
    }
}
