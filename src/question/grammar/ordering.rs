//! When jobs start relative to each other: "after job 1234", "one after another".

use super::StatementParser;
use crate::question::ambiguity::AmbiguityKind;
use crate::question::statement::{ResourceKind, StatementKind};
use crate::question::token::{TokenKind, TokenLookup};

impl StatementParser<'_, '_> {
    /// Parses "after job 1234 [and 1235] [fails]" as `--dependency`.
    pub(super) fn parse_dependency(&mut self) -> Option<usize> {
        use TokenKind::*;
        if !self.is_word_one_of(self.index, &["after", "once", "when", "if", "nach"]) {
            return None;
        }
        let noun = (self.index + 1..self.index + 4)
            .find(|index| !matches!(self.kind_at(*index), The | A | Adjective | Past))
            .filter(|index| self.is_word_one_of(*index, &["job", "jobs"]))?;
        let mut end = noun + 1;
        end += usize::from(self.is_word_one_of(end, &["id", "number", "array", "#"]));
        let mut job_ids = Vec::new();
        while self.is_job_id(end) {
            job_ids.push(self.word_at(end));
            end += 1;
            if self.kind_at(end) != And || !self.is_job_id(end + 1) {
                break;
            }
            end += 1;
        }
        let is_after = self.is_word_one_of(self.index, &["after", "nach"]);
        let condition = match &*self.word_at(end).to_lowercase() {
            _ if job_ids.is_empty() => {
                let names_other_job =
                    self.is_word_one_of(noun - 1, &["other", "another", "previous"]);
                return (is_after && names_other_job)
                    .then(|| self.push_ambiguity(AmbiguityKind::MissingJobId, end))?;
            }
            "fails" | "fail" | "crashes" => "afternotok",
            // "After job 1234 crashed" reports the past.
            _ if matches!(self.kind_at(end), Failure) => return None,
            "succeeds" | "finishes" | "completes" | "ends" => "afterok",
            "is" | "has" if self.is_word_one_of(end + 1, &["done", "finished", "completed"]) => {
                "afterok"
            }
            _ if is_after => "afterok",
            _ => return None,
        };
        let option = format!("--dependency={condition}:{}", job_ids.join(":"));
        self.push_statement(StatementKind::Option(option), end);
        Some(end)
    }

    fn is_job_id(&self, index: usize) -> bool {
        let next = self.kind_at(index + 1);
        matches!(self.kind_at(index), TokenKind::Number(_))
            && self
                .word_at(index)
                .bytes()
                .all(|byte| byte.is_ascii_digit())
            && !next.is_unit()
            && !next.is_resource()
            && !next.describes_gpu()
    }

    /// Limits an array whose runs go "one after another" to one running task.
    pub(super) fn throttle_sequential_runs(&mut self) {
        let has_runs = self.statements.iter().any(|statement| {
            matches!(
                statement.kind,
                StatementKind::Count(ResourceKind::Run, _) | StatementKind::Array(_)
            )
        });
        // "In one job" states no order.
        let keyword = (0..self.tokens.len()).find(|index| {
            self.kind_at(*index) == TokenKind::Sequential
                && !self.word_at(*index).ends_with("job")
                && !self.is_negated(*index)
        });
        if let Some(index) = keyword.filter(|_| has_runs) {
            self.index = index;
            self.push_statement(StatementKind::Throttle(1), index + 1);
        }
    }
}
