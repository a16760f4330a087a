//! Interprets a short line of a conversation, and rewrites it as self-contained text.

use sask_facts::{Site, Walltime};

use super::ambiguity::{Ambiguity, AmbiguityKind, RequestField};
use super::follow_up::{OutputForm, is_why_not};

use super::intent::IntentFeatures;
use super::lexer::peek_kind;
use super::statement::{QuantityScope, ResourceKind, Statement, StatementKind};
use super::token::{Span, Token, TokenKind, TokenLookup};
use super::{Intent, Question, list_line_spans, parse_line, parse_question};
use crate::solver::request::{MemoryScope, Request};

pub(super) struct FollowUpLine<'t, 'a> {
    pub line: &'a str,
    /// `line` with its workloads masked.
    pub prose: &'t str,
    pub tokens: &'t [Token<'a>],
    pub statements: &'t [Statement],
}

/// A reply, rewritten as self-contained text.
pub(super) struct CompletedReply {
    pub words: String,
    /// They replace the ambiguous words.
    pub replaces_span: bool,
}

/// Words that carry no content of their own in a short line.
fn is_function_word(kind: TokenKind) -> bool {
    use TokenKind::*;
    matches!(
        kind,
        StopWord
            | Comma
            | SentenceEnd
            | And
            | Contrast
            | Instead
            | Correction
            | The
            | A
            | On
            | For
            | Is
            | Need
            | Use
            | Only
            | Of
            | To
            | Modal
    )
}

impl<'a> FollowUpLine<'_, 'a> {
    fn has_any(&self, tags: &[TokenKind]) -> bool {
        self.tokens.iter().any(|token| tags.contains(&token.kind))
    }

    fn has_word(&self, words: &[&str]) -> bool {
        self.prose
            .split(|c: char| !c.is_alphanumeric())
            .any(|candidate| {
                words
                    .iter()
                    .any(|word| word.eq_ignore_ascii_case(candidate))
            })
    }

    /// The tokens that are not function words.
    fn list_content_kinds(&self) -> Vec<TokenKind<'a>> {
        self.tokens
            .iter()
            .map(|token| token.kind)
            .filter(|kind| !is_function_word(*kind))
            .collect()
    }

    /// Nothing is left once the site and the form are taken out.
    pub(super) fn is_empty(&self) -> bool {
        let is_form_word = |kind: &TokenKind| {
            matches!(
                kind,
                TokenKind::Script
                    | TokenKind::Line
                    | TokenKind::What
                    | TokenKind::Run
                    | TokenKind::Whole
                    | TokenKind::Name
            )
        };
        self.list_content_kinds().iter().all(is_form_word)
    }

    pub(super) fn find_output_form(&self) -> Option<OutputForm> {
        let is_requested_form = |kind| {
            (0..self.tokens.len()).any(|index| {
                let before = self.tokens.find_kind_before(index, |kind| {
                    matches!(kind, TokenKind::A | TokenKind::The | TokenKind::Whole)
                });
                self.tokens.kind_at(index) == kind
                    && (self.is_empty()
                        || matches!(
                            before,
                            TokenKind::StopWord | TokenKind::Need | TokenKind::Only
                        ) && self.tokens.kind_before(index, 1) != TokenKind::The)
            })
        };
        if is_requested_form(TokenKind::Script)
            && !self.has_any(&[TokenKind::HowTo, TokenKind::Failure])
        {
            Some(OutputForm::Script)
        } else {
            (self.is_empty() && self.has_word(&["line", "command", "befehl"]))
                .then_some(OutputForm::Line)
        }
    }

    /// Completes a short reply to a clarification.
    pub(super) fn complete_reply(
        &self,
        text: &str,
        ambiguity: &Ambiguity,
    ) -> Option<CompletedReply> {
        let (first, last) = (
            &text[ambiguity.spans.first()?.clone()],
            &text[ambiguity.spans.last()?.clone()],
        );
        let reply = self.line.trim_end_matches(['.', '!', '?']);
        let replaces_span = |words: String| {
            Some(CompletedReply {
                words,
                replaces_span: true,
            })
        };
        let as_new_line = |words: &str| {
            Some(CompletedReply {
                words: words.to_owned(),
                replaces_span: false,
            })
        };
        let content = self.list_content_kinds();
        let number = self
            .tokens
            .iter()
            .find(|token| token.kind.is_number())
            .map(|token| &self.line[token.span.clone()]);
        match (&ambiguity.kind, &content[..]) {
            // The words of a denial are not self-contained.
            (AmbiguityKind::RequestedAndExcluded, _) => None,
            (AmbiguityKind::CommandBoundary { .. }, _) => {
                let is_included = self.has_word(&["yes", "second", "latter", "last", "ja"]);
                let is_reply = self.tokens.len() <= 3
                    && (is_included || self.has_word(&["no", "first", "former", "nein"]));
                replaces_span(ambiguity.choices[usize::from(is_included)].clone())
                    .filter(|_| is_reply)
            }
            _ if ambiguity.spans.len() > 1
                && self.has_word(&["first", "former", "erste", "ersteres"]) =>
            {
                as_new_line(first)
            }
            _ if ambiguity.spans.len() > 1
                && self.statements.is_empty()
                && self.has_word(&["second", "latter", "last", "zweite", "letzteres"]) =>
            {
                as_new_line(last)
            }
            (_, [] | [TokenKind::Not | TokenKind::Unknown | TokenKind::Omit])
                if self.has_word(&["ignore", "nothing", "forget", "drop", "skip", "none"]) =>
            {
                replaces_span(String::new())
            }
            (AmbiguityKind::ClockFormat, [TokenKind::Seconds(_)])
            | (AmbiguityKind::MissingUnit(_), [_, ..])
                if self.statements.iter().all(|statement| {
                    !statement.is_explicit && !matches!(statement.kind, StatementKind::Ambiguous(_))
                }) =>
            {
                let unit = content[0];
                let noun = unit.is_unit()
                    || unit.is_resource()
                    || unit.describes_gpu()
                    || unit == TokenKind::Run
                    || self.has_word(&["min"]);
                let start = self
                    .tokens
                    .iter()
                    .find(|token| token.kind == unit)?
                    .span
                    .start;
                replaces_span(format!("{last} {}", reply.get(start..)?)).filter(|_| noun)
            }
            (AmbiguityKind::MemoryKind, [TokenKind::Vram | TokenKind::Gpu, ..])
                if number.is_none() =>
            {
                replaces_span(ambiguity.choices[0].clone())
            }
            (
                AmbiguityKind::MemoryKind,
                [
                    TokenKind::Ram | TokenKind::Node | TokenKind::Adjective | TokenKind::Core,
                    ..,
                ],
            ) if number.is_none() => replaces_span(ambiguity.choices[1].clone()),
            (ambiguity_kind, [kind])
                if kind.is_number()
                    && let Some(RequestField::Count(noun)) = ambiguity_kind.measure() =>
            {
                // "4" to "4 GPUs per node or 2?" picks that side with its scope.
                let option_text = ambiguity
                    .spans
                    .iter()
                    .map(|span| &text[span.clone()])
                    .find(|option_text| option_text.split_whitespace().next() == number);
                let option_text = option_text.filter(|_| {
                    ambiguity.spans.len() > 1
                        && matches!(ambiguity_kind, AmbiguityKind::Conflict(_))
                });
                as_new_line(&option_text.map_or_else(
                    || format!("{} {}", number.unwrap_or_default(), noun.plural()),
                    str::to_owned,
                ))
            }
            (AmbiguityKind::Conflict(_), [kind]) if kind.is_number() || kind.is_unit() => {
                let starts = |option_text: &&str| match number {
                    Some(number) => {
                        option_text.split(|c: char| !c.is_ascii_digit()).next() == Some(number)
                    }
                    None => {
                        peek_kind(option_text.trim_start_matches(|c: char| !c.is_alphabetic()))
                            == Some(*kind)
                    }
                };
                let mut options = ambiguity
                    .spans
                    .iter()
                    .map(|span| &text[span.clone()])
                    .filter(starts);
                as_new_line(
                    options
                        .next()
                        .filter(|_| ambiguity.spans.len() > 1 && options.next().is_none())?,
                )
            }
            _ => None,
        }
    }

    /// For a reply of "per node" or "in total": the last quantity that was given without a scope.
    pub(super) fn find_rescoped_span(&self, last: &Question, site: &Site) -> Option<Span> {
        if !matches!(
            self.list_content_kinds()[..],
            [TokenKind::Total | TokenKind::Each]
                | [
                    TokenKind::Per | TokenKind::Each,
                    TokenKind::Node | TokenKind::Task | TokenKind::Core | TokenKind::Gpu
                ]
        ) {
            return None;
        }
        let statements: Vec<_> = list_line_spans(&last.text, &last.follow_up_offsets)
            .flat_map(|line| parse_line(&last.text, line, site).0)
            .collect();
        let lacks_scope = |statement: &Statement| {
            statement.scope == QuantityScope::Unstated
                && matches!(
                    statement.kind,
                    StatementKind::Memory { .. }
                        | StatementKind::Count(
                            ResourceKind::Gpu | ResourceKind::Task | ResourceKind::Core,
                            _
                        )
                )
        };
        statements
            .into_iter()
            .rfind(lacks_scope)
            .map(|statement| statement.span)
    }

    /// Puts "2 more GPUs", "another day" and "double the memory" into absolute terms.
    pub(super) fn resolve_relative_change(&self, request: &Request) -> Option<String> {
        let factor = if self.has_word(&["double", "twice", "doppelt"]) {
            Some(2.0)
        } else {
            (self.has_word(&["half", "halve"])
                && !self
                    .statements
                    .iter()
                    .any(|statement| statement.is_explicit))
            .then_some(0.5)
        };
        let is_increase = self.has_word(&[
            "more",
            "another",
            "extra",
            "additional",
            "longer",
            "mehr",
            "weitere",
            "by",
        ]) && !self.has_any(&[TokenKind::AtLeast, TokenKind::To]);
        let is_decrease = self.has_word(&["less", "fewer", "shorter", "weniger"])
            || is_increase && self.has_word(&["reduce", "lower", "cut"]);
        let step = self
            .statements
            .iter()
            .find(|statement| statement.kind.is_quantity())
            .map(|statement| &statement.kind);
        if self.tokens.len() > 8
            || self.has_word(&["than"])
            || factor.is_none() && !(is_increase || is_decrease)
        {
            return None;
        }
        let (measure, step) = match step.filter(|_| factor.is_none()) {
            Some(StatementKind::Time(time)) => (RequestField::Time, time.minutes() as f64),
            Some(StatementKind::Memory { size, .. }) => (RequestField::Memory, size.mib() as f64),
            Some(StatementKind::Count(noun, count)) => {
                (RequestField::Count(*noun), f64::from(*count))
            }
            _ if factor.is_none() => return None,
            _ if self.has_any(&[TokenKind::Time]) || self.has_word(&["long"]) => {
                (RequestField::Time, 0.0)
            }
            _ if self.has_any(&[TokenKind::Memory, TokenKind::Ram]) => (RequestField::Memory, 0.0),
            _ => (
                RequestField::Count(
                    self.tokens
                        .iter()
                        .find_map(|token| super::grammar::to_noun(token.kind))?,
                ),
                0.0,
            ),
        };
        let apply_change = |old: f64| {
            (old * factor.unwrap_or(1.0) + if is_decrease { -step } else { step }).ceil()
        };
        Some(match measure {
            RequestField::Time => match apply_change(request.time?.minutes() as f64) {
                minutes @ ..=0.0 => format!("{minutes} min"),
                minutes => Walltime::from_minutes(minutes as u64).to_string(),
            },
            RequestField::Memory => {
                let need = request.memory?;
                let scope = match need.scope {
                    MemoryScope::Node => "per node",
                    MemoryScope::Cpu => "per CPU",
                    MemoryScope::Task => "per task",
                    MemoryScope::Gpu => "per GPU",
                    MemoryScope::Job => "in total",
                };
                format!("{} MiB {scope}", apply_change(need.size.mib() as f64))
            }
            RequestField::Count(noun) => {
                let (total, each, scope) = match noun {
                    ResourceKind::Node => (request.nodes.or(Some(1)), None, ""),
                    ResourceKind::Gpu => (request.gpus, request.gpus_per_node, " per node"),
                    ResourceKind::Task => (request.tasks, request.tasks_per_node, " per node"),
                    ResourceKind::Core | ResourceKind::Thread => {
                        (request.cores, request.cpus_per_task, " per task")
                    }
                    ResourceKind::Run => (
                        request
                            .sweep
                            .as_ref()
                            .map(|sweep| sweep.count_tasks() as u32),
                        None,
                        "",
                    ),
                    ResourceKind::Socket | ResourceKind::Island => return None,
                };
                format!(
                    "{} {}{}",
                    apply_change(total.or(each)?.into()),
                    noun.plural(),
                    if total.is_some() { "" } else { scope }
                )
            }
            _ => return None,
        })
    }

    /// A line revises the job unless it is a whole request, a question of another kind, or about
    /// something else.
    pub(super) fn revises_job(&self, site: &Site) -> bool {
        let evidence = IntentFeatures::new(self.tokens, self.statements);
        let first_kind = self.tokens.kind_at(self.tokens.skip_while_kind(0, |kind| {
            matches!(
                kind,
                TokenKind::StopWord | TokenKind::Comma | TokenKind::The
            )
        }));
        let has_connective = matches!(
            first_kind,
            TokenKind::And
                | TokenKind::With
                | TokenKind::Contrast
                | TokenKind::Instead
                | TokenKind::Correction
                | TokenKind::Not
        ) || self.has_word(&["instead", "same"])
            || is_why_not(self.line)
            || self.line.to_lowercase().starts_with("what if");
        let has_statement = self.statements.iter().any(|statement| {
            !matches!(
                statement.kind,
                StatementKind::Ignored | StatementKind::Items { .. } | StatementKind::Mpi
            ) || has_connective && statement.kind == StatementKind::Mpi
        });
        let is_question = self.has_any(&[
            TokenKind::HowTo,
            TokenKind::Failure,
            TokenKind::HowMany,
            TokenKind::HowLong,
        ]) || self.has_any(&[TokenKind::Explain])
            && !has_connective
            && !evidence.has_time
            && !evidence.has_figures;
        let other_kind = match parse_question(self.line, site).intent {
            Intent::Fact(_) => {
                self.has_any(&[
                    TokenKind::What,
                    TokenKind::Maximum,
                    TokenKind::Default,
                    TokenKind::Must,
                ]) || matches!(first_kind, TokenKind::Is)
            }
            Intent::Docs => {
                evidence.unrelated_word_count > usize::from(has_connective)
                    || matches!(first_kind, TokenKind::What | TokenKind::Is)
            }
            Intent::Job(_) | Intent::Ambiguous(_) => {
                !has_connective
                    && (evidence.has_time && evidence.has_hardware && evidence.has_figures
                        || evidence.unrelated_word_count > 1
                        || self.has_any(&[TokenKind::What])
                            && self.has_any(&[TokenKind::Partition]))
            }
        };
        has_statement && !is_question && !other_kind
    }

    /// "And on gpu4?" after a question about gpu8.
    pub(super) fn changes_subject(&self) -> bool {
        let content = self.list_content_kinds();
        let subject = |kind: &TokenKind| {
            kind.describes_gpu()
                || matches!(
                    kind,
                    TokenKind::PartitionName(_)
                        | TokenKind::GroupName(_)
                        | TokenKind::FeatureName(_)
                        | TokenKind::QosName(_)
                )
        };
        content.iter().any(subject)
            && content.iter().all(|kind| {
                subject(kind)
                    || matches!(
                        kind,
                        TokenKind::Partition | TokenKind::Node | TokenKind::Qos | TokenKind::With
                    )
            })
    }
}
