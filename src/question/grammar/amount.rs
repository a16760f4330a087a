//! Numbers in digits and words, and ranges of them.

use super::StatementParser;
use crate::question::assumption::{AssumedQuantity, AssumptionKind};
use crate::question::token::{TokenKind, TokenLookup};

#[derive(Clone, Copy, Debug)]
pub(super) struct Amount {
    /// Of a range, the upper end.
    pub value: f64,
    pub form: AmountForm,
    /// The index of the token after it.
    pub end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum AmountForm {
    Exact,
    /// "A" or "an".
    Article,
    /// "A couple of".
    Couple,
    Range,
    /// "4 or 8", with the first of them.
    Either(f64),
    /// "A few".
    Vague,
}

impl Amount {
    /// Returns the assumption that is made in taking this amount as `quantity`.
    pub(super) fn to_assumption(self, quantity: AssumedQuantity) -> Option<AssumptionKind> {
        match self.form {
            AmountForm::Range | AmountForm::Either(_) => Some(AssumptionKind::UpperBound(quantity)),
            AmountForm::Couple => Some(AssumptionKind::Value(quantity)),
            AmountForm::Exact | AmountForm::Article | AmountForm::Vague => None,
        }
    }
}

impl StatementParser<'_, '_> {
    pub(super) fn parse_amount(&self, index: usize) -> Option<Amount> {
        let low = self.parse_simple_amount(index)?;
        let form = match self.kind_at(low.end) {
            TokenKind::To | TokenKind::Dash => AmountForm::Range,
            TokenKind::And if self.kind_before(index, 1) == TokenKind::Between => AmountForm::Range,
            TokenKind::Or => AmountForm::Either(low.value),
            _ => return Some(low),
        };
        let high = self
            .parse_simple_amount(low.end + 1)
            .filter(|high| high.form == AmountForm::Exact && low.form == AmountForm::Exact);
        // "From 48 to 24 hours" is a change, and "Python 3 to 4 nodes" no range at all; both end at the second.
        Some(high.map_or(low, |high| Amount {
            form: if high.value > low.value {
                form
            } else {
                AmountForm::Exact
            },
            ..high
        }))
    }

    fn parse_simple_amount(&self, index: usize) -> Option<Amount> {
        let exact = |value, end| Amount {
            value,
            form: AmountForm::Exact,
            end,
        };
        let mut amount = match (self.kind_at(index), self.kind_at(index + 1)) {
            (
                TokenKind::A,
                TokenKind::Scale(_) | TokenKind::Fraction(_) | TokenKind::Vague | TokenKind::Couple,
            ) => {
                return self.parse_simple_amount(index + 1);
            }
            (TokenKind::A, TokenKind::NumberWord(_)) if !self.is_adjacent(index + 2) => {
                return self.parse_simple_amount(index + 1);
            }
            (TokenKind::A, _) => Amount {
                value: 1.0,
                form: AmountForm::Article,
                end: index + 1,
            },
            (TokenKind::Couple, _) => Amount {
                value: 2.0,
                form: AmountForm::Couple,
                end: index + 1,
            },
            (TokenKind::Vague, _) => {
                return Some(Amount {
                    value: 2.0,
                    form: AmountForm::Vague,
                    end: index + 1,
                });
            }
            (TokenKind::Fraction(part), _) => exact(
                part,
                self.skip_while_kind(index + 1, |kind| {
                    matches!(kind, TokenKind::Of | TokenKind::A)
                }),
            ),
            (TokenKind::NumberWord(count), TokenKind::Fraction(part)) if count * part <= 0.75 => {
                exact(
                    count * part,
                    self.skip_while_kind(index + 2, |kind| {
                        matches!(kind, TokenKind::Of | TokenKind::A)
                    }),
                )
            }
            (TokenKind::Number(whole), TokenKind::Fraction(part)) => exact(whole + part, index + 2),
            (TokenKind::NumberWord(tens), TokenKind::NumberWord(ones))
                if tens >= 20.0
                    && tens % 10.0 == 0.0
                    && ones < 10.0
                    && !self.starts_compound(index + 1) =>
            {
                exact(tens + ones, index + 2)
            }
            (TokenKind::Number(value) | TokenKind::NumberWord(value), _) => exact(value, index + 1),
            (TokenKind::Scale(value), _) if self.word_at(index).len() > 1 => {
                exact(value, index + 1)
            }
            _ => return None,
        };
        let mut scale = if let TokenKind::Scale(scale) = self.kind_at(index) {
            scale
        } else {
            1.0
        };
        while let TokenKind::Scale(factor) = self.kind_at(amount.end) {
            (scale, amount.value, amount.end) = (factor, amount.value * factor, amount.end + 1);
        }
        let rest = amount.end + usize::from(self.kind_at(amount.end) == TokenKind::And);
        if scale >= 100.0
            && matches!(self.kind_at(rest), TokenKind::NumberWord(_))
            && !self.starts_compound(rest)
            && self.kind_before(index, 1) != TokenKind::And
            && let Some(rest) = self
                .parse_simple_amount(rest)
                .filter(|rest| rest.value < scale)
        {
            amount = exact(amount.value + rest.value, rest.end);
        }
        Some(
            self.parse_added_fraction(amount.end)
                .map_or(amount, |(part, end)| exact(amount.value + part, end)),
        )
    }

    /// The "single" of "twenty single-core jobs", which is not part of the number before it.
    fn starts_compound(&self, index: usize) -> bool {
        !self.is_adjacent(index)
            && (self.is_adjacent(index + 1) || self.word_at(index).eq_ignore_ascii_case("single"))
    }

    /// The fraction of "and a half" at `index`, and the index after it.
    pub(super) fn parse_added_fraction(&self, index: usize) -> Option<(f64, usize)> {
        let fraction = self.skip_while_kind(index + 1, |kind| {
            matches!(kind, TokenKind::A | TokenKind::NumberWord(1.0))
        });
        match (
            self.kind_at(index),
            self.kind_at(fraction),
            self.kind_at(fraction + 1),
        ) {
            // "4 nodes and half an hour" starts a quantity of its own.
            (_, _, TokenKind::A | TokenKind::Of) => None,
            (TokenKind::And, TokenKind::Fraction(part), _) => Some((part, fraction + 1)),
            _ => None,
        }
    }
}
