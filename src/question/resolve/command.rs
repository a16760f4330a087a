//! Detects an unquoted command that may have lost its last arguments.

use super::Resolver;
use crate::question::ambiguity::{Ambiguity, AmbiguityKind};
use crate::question::statement::StatementKind;
use crate::solver::workload::Workload;

impl Resolver<'_> {
    /// Words that directly follow a command end it because they look like a resource. If the
    /// request then has no use for them, they may be its arguments, as in `./convert 5m data`.
    ///
    /// `ignored_spans` must be sorted and disjoint.
    pub(super) fn detect_truncated_command(&mut self) {
        let command = self.statements.iter().find(|statement| {
            statement.is_explicit
                && matches!(
                    statement.kind,
                    StatementKind::Workload(Workload::Command(_))
                )
        });
        let Some(command) = command.map(|statement| statement.span.clone()) else {
            return;
        };
        let mut adjacent_spans = (self.result.ignored_spans.iter())
            .filter(|span| span.start >= command.end)
            .scan(command.end, |end, span| {
                let gap = &self.text[std::mem::replace(end, span.end)..span.start];
                gap.chars().all(|c| " _-".contains(c)).then_some(span)
            });
        let Some(first) = adjacent_spans.next() else {
            return;
        };
        let is_next_word = &self.text[command.end..first.start] == " "
            && !self.text[first.start..].starts_with('#');
        if is_next_word && self.result.ambiguities.is_empty() {
            let disputed = first.start..adjacent_spans.last().unwrap_or(first).end;
            let spans = std::iter::once(command.start..disputed.end).collect();
            let kind = AmbiguityKind::CommandBoundary { command, disputed };
            let ambiguity = Ambiguity::new(kind, spans, self.text);
            self.result.ambiguities.push(ambiguity);
        }
    }
}
