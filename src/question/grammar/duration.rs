//! Run times.

use sask_facts::Walltime;

use super::StatementParser;
use super::amount::{Amount, AmountForm};
use crate::question::ambiguity::{AmbiguityKind, RequestField};
use crate::question::assumption::{AssumedQuantity, AssumptionKind};
use crate::question::statement::{QuantityScope, Relevance, StatementKind};
use crate::question::token::{TokenKind, TokenLookup};

const MINUTE: f64 = 60.0;
const HOUR: f64 = 3600.0;
const DAY: f64 = 86_400.0;
const MONTH: f64 = 30.0 * DAY;

/// An amount of seconds, and the unit in which its last part was written.
#[derive(Clone, Copy)]
struct DurationPart {
    amount: Amount,
    unit: f64,
}

impl StatementParser<'_, '_> {
    pub(super) fn parse_duration(&mut self) -> Option<usize> {
        let index = self.index;
        let DurationPart { mut amount, unit } = match self.kind_at(index) {
            TokenKind::VagueTime => {
                return self.push_ambiguity(AmbiguityKind::Vague(RequestField::Time), index + 1);
            }
            TokenKind::Clock => match self.parse_clock() {
                Ok(amount) => DurationPart { amount, unit: 1.0 },
                Err(end) => return end,
            },
            _ => self
                .parse_duration_parts(index)
                .or_else(|| self.parse_labeled_duration())?,
        };
        if let Some(high) = self.parse_upper_bound(amount) {
            amount = high;
        }
        let end = amount.end;
        if self.is_other_duration(end) {
            return self.push_ignored(end);
        }
        if self.is_exceeded() {
            let start = self.tokens[index - 1].span.start;
            self.push_statement(
                StatementKind::Ambiguous(AmbiguityKind::Vague(RequestField::Time)),
                end,
            )
            .span
            .start = start;
            return Some(end);
        }
        // "A 3D simulation" is not a run time, and a lone "3D" yields to any other.
        let is_dimensionality = end == index + 2
            && self.is_adjacent(index + 1)
            && unit == DAY
            && amount.value <= 4.0 * DAY;
        let is_dimensionality =
            is_dimensionality && self.word_at(index + 1).len() == 1 && !self.has_time_label();
        if is_dimensionality
            && (self.kind_at(end).is_other_noun()
                || self.kind_at(end) == TokenKind::Identifier
                || self.word_at(end).len() > 4 && self.kind_at(end) == TokenKind::Run)
        {
            return self.push_ignored(end);
        }
        let time = Walltime::from_seconds(amount.value.round().max(1.0) as u64);
        match amount.form {
            AmountForm::Vague => {
                return self.push_ambiguity(AmbiguityKind::Vague(RequestField::Time), end);
            }
            AmountForm::Either(low) if amount.value > 2.0 * low * unit => {
                return self.push_ambiguity(AmbiguityKind::Conflict(RequestField::Time), end);
            }
            _ if amount.value <= 0.0 => {
                return self.push_ambiguity(AmbiguityKind::NotPositive(RequestField::Time), end);
            }
            _ if time > Walltime::MAX => {
                return self.push_ambiguity(AmbiguityKind::OutOfRange(RequestField::Time), end);
            }
            _ => {}
        }
        let month = (unit == MONTH).then_some(AssumptionKind::Value(AssumedQuantity::Time(time)));
        let (scope, after) = match self.parse_scope(end) {
            Some((
                scope @ (QuantityScope::PerUnit | QuantityScope::Each | QuantityScope::Total),
                after,
            )) => (scope, after),
            Some((_, after)) => (QuantityScope::Unstated, after),
            None => (
                self.get_leading_scope()
                    .filter(|lead| matches!(lead, QuantityScope::PerUnit | QuantityScope::Each))
                    .unwrap_or(QuantityScope::Unstated),
                end,
            ),
        };
        let is_incidental = is_dimensionality || unit >= MONTH || self.may_be_incidental(amount);
        let statement = self.push_statement(StatementKind::Time(time), end);
        (statement.scope, statement.assumption) = (
            scope,
            amount.to_assumption(AssumedQuantity::Time(time)).or(month),
        );
        if is_incidental {
            statement.relevance = Relevance::Incidental;
        }
        Some(after)
    }

    /// `Err` holds what the rule returns for a clock that is not a run time.
    fn parse_clock(&mut self) -> Result<Amount, Option<usize>> {
        let (index, source_text) = (self.index, self.word_at(self.index));
        let unit = if let TokenKind::Seconds(unit) = self.kind_at(index + 1) {
            Some(unit)
        } else {
            None
        };
        let end = index + 1 + usize::from(unit.is_some());
        let has_two_fields = source_text.matches(':').count() == 1 && !source_text.contains('-');
        let time_of_day = self.kind_at(end) == TokenKind::OtherNoun
            || matches!(
                self.kind_before(index, 1),
                TokenKind::On | TokenKind::To | TokenKind::Deadline
            )
            || self.is_word_one_of(
                index.wrapping_sub(1),
                &["by", "after", "before", "ab", "um"],
            );
        let value = match (has_two_fields, unit) {
            (true, None) if time_of_day => return Err(self.push_ignored(end)),
            (true, None) => return Err(self.push_ambiguity(AmbiguityKind::ClockFormat, end)),
            (true, Some(HOUR)) => format!("{source_text}:00"),
            _ => source_text.to_owned(),
        };
        match Walltime::parse_slurm(&value) {
            Ok(time) => Ok(Amount {
                value: time.minutes() as f64 * MINUTE,
                form: AmountForm::Exact,
                end,
            }),
            Err(_) => {
                let option = crate::slurm::options::find_option("time").expect("sbatch has --time");
                Err(self.push_ambiguity(AmbiguityKind::InvalidValue { option, value }, end))
            }
        }
    }

    /// "1 day and 6 hours", "2d12h", "1h30".
    fn parse_duration_parts(&self, index: usize) -> Option<DurationPart> {
        let mut sum = self.parse_duration_part(index, false)?;
        loop {
            let end = sum.amount.end;
            let abbreviated = self.kind_at(end) == TokenKind::SentenceEnd
                && self.word_at(end - 1).eq_ignore_ascii_case("std");
            let next = end
                + usize::from(
                    abbreviated || matches!(self.kind_at(end), TokenKind::And | TokenKind::Comma),
                );
            let is_smaller =
                |part: &DurationPart| part.unit < sum.unit && part.amount.value < sum.unit;
            let part = self
                .parse_duration_part(next, true)
                .filter(|part| part.amount.form == AmountForm::Exact)
                .filter(is_smaller);
            let part = part.or_else(|| match self.kind_at(end) {
                TokenKind::Number(minutes @ 0.0..60.0)
                    if sum.unit == HOUR
                        && (self.is_adjacent(end)
                            || self.kind_at(end + 1).ends_clause()
                                && self.word_at(end).len() == 2) =>
                {
                    Some(DurationPart {
                        amount: Amount {
                            value: minutes * MINUTE,
                            form: AmountForm::Exact,
                            end: end + 1,
                        },
                        unit: MINUTE,
                    })
                }
                _ => None,
            });
            let Some(DurationPart { amount, unit }) = part else {
                return Some(sum);
            };
            sum = DurationPart {
                amount: Amount {
                    value: sum.amount.value + amount.value,
                    end: amount.end,
                    ..sum.amount
                },
                unit,
            };
        }
    }

    fn parse_duration_part(&self, index: usize, continued: bool) -> Option<DurationPart> {
        // "Day and half" lacks its article.
        let implied = matches!(self.kind_at(index), TokenKind::Seconds(_))
            && (self.parse_added_fraction(index + 1).is_some()
                || matches!(
                    self.kind_before(index, 1),
                    TokenKind::For | TokenKind::Whole
                ) && !self.is_plural(index));
        let amount = if implied {
            Amount {
                value: 1.0,
                form: AmountForm::Article,
                end: index,
            }
        } else {
            self.parse_amount(index)?
        };
        let suffix = usize::from(
            self.is_adjacent(amount.end) && self.kind_at(amount.end) == TokenKind::StopWord,
        );
        let position = self.skip_while_kind(amount.end + suffix, |kind| {
            matches!(
                kind,
                TokenKind::Whole
                    | TokenKind::Adjective
                    | TokenKind::Uninterrupted
                    | TokenKind::Time
                    | TokenKind::And
            )
        });
        let position =
            if self.kind_at(amount.end) == TokenKind::And && !self.is_adjacent(amount.end) {
                amount.end
            } else {
                position
            };
        let unit = match self.kind_at(position) {
            TokenKind::Seconds(unit)
                if amount.form == AmountForm::Article
                    && (unit == 1.0 || self.word_at(position).len() == 1) =>
            {
                return None;
            }
            TokenKind::Seconds(unit) => unit,
            TokenKind::M if continued || self.is_m_minutes(amount) => MINUTE,
            _ => return None,
        };
        let half = self.parse_added_fraction(position + 1).filter(|(_, end)| {
            !self.kind_at(*end).is_unit() || self.kind_at(*end) == self.kind_at(position)
        });
        let (extra, end) = half.unwrap_or((0.0, position + 1));
        Some(DurationPart {
            amount: Amount {
                value: (amount.value + extra) * unit,
                end,
                ..amount
            },
            unit,
        })
    }

    /// "hours: 10", as in a form.
    fn parse_labeled_duration(&self) -> Option<DurationPart> {
        let (index, TokenKind::Seconds(unit)) = (self.index, self.kind_at(self.index)) else {
            return None;
        };
        let is_assignment = self.kind_at(index + 1) == TokenKind::Equals;
        let amount = self
            .parse_amount(index + 1 + usize::from(is_assignment))
            .filter(|amount| amount.form == AmountForm::Exact)?;
        let after = self.kind_at(amount.end);
        let is_alone = after.ends_clause()
            || is_assignment && !after.is_unit() && self.find_head_noun(amount).is_none()
            || is_assignment && self.kind_at(amount.end + 1) == TokenKind::Equals;
        (is_alone && self.is_plural(index) && self.word_at(index).len() > 2).then_some(
            DurationPart {
                amount: Amount {
                    value: amount.value * unit,
                    ..amount
                },
                unit,
            },
        )
    }

    /// "20h-30h", "from 12 hours to 2 days".
    fn parse_upper_bound(&self, low: Amount) -> Option<Amount> {
        let between = self.kind_at(low.end) == TokenKind::And
            && self.kind_before(self.index, 1) == TokenKind::Between;
        let is_range = matches!(self.kind_at(low.end), TokenKind::To | TokenKind::Dash) || between;
        let high = self
            .parse_duration_parts(low.end + 1)
            .filter(|_| is_range)?
            .amount;
        Some(Amount {
            form: if high.value > low.value {
                AmountForm::Range
            } else {
                AmountForm::Exact
            },
            ..high
        })
    }

    /// `45m` is minutes, `500M` memory, and `40M cells` neither.
    fn is_m_minutes(&self, amount: Amount) -> bool {
        let after =
            self.kind_at(self.skip_while_kind(amount.end + 1, |kind| kind == TokenKind::Of));
        let other = after.is_other_noun()
            || matches!(after, TokenKind::Memory | TokenKind::Ram | TokenKind::Vram);
        amount.form != AmountForm::Article
            && !other
            && (self.has_time_label() || amount.value < 200.0 && self.find_size_label().is_none())
    }

    pub(super) fn has_time_label(&self) -> bool {
        let before = self.find_kind_before(self.index, |kind| {
            matches!(
                kind,
                TokenKind::Equals
                    | TokenKind::Is
                    | TokenKind::Of
                    | TokenKind::Maximum
                    | TokenKind::StopWord
            )
        });
        matches!(before, TokenKind::For | TokenKind::Time)
    }

    /// "Every 30 minutes", "2 days ago", "the deadline is in 3 days".
    fn is_other_duration(&self, end: usize) -> bool {
        let before = self.find_kind_before(self.index, |kind| {
            matches!(
                kind,
                TokenKind::Is | TokenKind::StopWord | TokenKind::Only | TokenKind::Equals
            )
        });
        let is_deadline = self.kind_before(self.index, 1) == TokenKind::On
            && self.find_kind_before(self.index - 1, |kind| {
                matches!(kind, TokenKind::Is | TokenKind::StopWord)
            }) == TokenKind::Deadline;
        let is_interval = self.kind_before(self.index, 1) == TokenKind::All
            && self.word_at(self.index - 1).eq_ignore_ascii_case("alle");
        is_interval
            || is_deadline
            || before == TokenKind::Every
            || before == TokenKind::Deadline && self.word_at(self.index - 1).contains(' ')
            || self.kind_before(self.index, 1) == TokenKind::Not
            || matches!(self.kind_at(end), TokenKind::Ago | TokenKind::Unsuitable)
            || self.kind_at(end) == TokenKind::Is && self.kind_at(end + 1) == TokenKind::Unsuitable
            || self.kind_at(end) == TokenKind::Of
                && matches!(self.kind_at(end + 1), TokenKind::Storage | TokenKind::Item)
    }

    /// A time that is the run time only if the question has no other: "in 2 days", "a 48-hour
    /// forecast", "the 30 minute default".
    fn may_be_incidental(&self, amount: Amount) -> bool {
        let (before, after) = (self.kind_before(self.index, 1), self.kind_at(amount.end));
        let is_limit = matches!(after, TokenKind::Default | TokenKind::Maximum)
            && before == TokenKind::The
            || self.find_kind_before(self.index, |kind| {
                matches!(kind, TokenKind::Of | TokenKind::Is | TokenKind::Time)
            }) == TokenKind::Default;
        let is_attribute = after == TokenKind::Unknown
            && matches!(before, TokenKind::A | TokenKind::The)
            || after == TokenKind::Of && self.kind_at(amount.end + 1) == TokenKind::Unknown;
        is_limit
            || self.is_word_one_of(self.index.wrapping_sub(1), &["since", "seit"])
            || is_attribute
            || !self.has_time_label()
                && (before == TokenKind::On
                    || amount.form == AmountForm::Article
                        && !before.ends_clause()
                        && before != TokenKind::Or)
    }
}
