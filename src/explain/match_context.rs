//! Whether the words around a pattern confirm it: `(Priority)` is a reason, "how is priority set" is not.

use std::ops::Range;

use sask_index_build::message_patterns::{
    MessagePattern, MessageWord, PatternKind, PatternPriority,
};

const JOB_WORDS: &str =
    "job jobs jobid jobstate state status sacct squeue scontrol seff slurm batch step task array";
const PENDING_WORDS: &str = "pending pd squeue waiting waits queued stuck reason";
const MEANING_WORDS: &str = "mean means meaning explain";

/// Properties of the whole text, computed only if some pattern needs them.
pub(super) struct MatchContext<'a> {
    words: &'a [MessageWord<'a>],
    mentions_jobs: bool,
    mentions_pending: bool,
    asks_meaning: bool,
    mentions_listing_command: bool,
    /// It asks how to do something, so a state or a signal in it is a subject and not a report.
    asks_how: bool,
    /// It is all in upper case, so letter case identifies nothing.
    is_upper_case: bool,
    /// An `a:b` in it is an exit code.
    pub mentions_exit_codes: bool,
}

impl<'a> MatchContext<'a> {
    pub(super) fn new(words: &'a [MessageWord<'a>]) -> Self {
        let has_any = |list| words.iter().any(|word| word.matches_any(list));
        let has_id = words.iter().any(|word| {
            word.text.bytes().take_while(u8::is_ascii_digit).count() >= 4
                || word.is_number() && word.separator_after == ":"
        });
        let asks_meaning = has_any(MEANING_WORDS) || words.len() <= 4 && has_any("what whats");
        let is_opening = |pair: &[MessageWord]| {
            pair[0].matches("how") && pair[1].matches_any("do can to should")
                || pair[0].matches("can") && pair[1].matches("i")
        };
        Self {
            words,
            mentions_jobs: has_id || has_any(JOB_WORDS),
            mentions_pending: has_any(PENDING_WORDS),
            asks_meaning,
            mentions_listing_command: has_any("squeue sacct"),
            asks_how: words.get(..2).is_some_and(is_opening)
                && !has_any("fix debug avoid prevent interpret read"),
            is_upper_case: words.len() > 3
                && has_any("i my how what why the")
                && words.iter().all(is_upper),
            mentions_exit_codes: has_any("exit exitcode sacct")
                || words.len() == 2
                || asks_meaning && words.len() <= 6,
        }
    }

    pub(super) fn confirms(&self, pattern: &MessagePattern, span: Range<usize>) -> bool {
        let (word_index, word) = (span.start, &self.words[span.start]);
        let in_path = word.separator_before.ends_with('/') || word.separator_after.starts_with('/');
        match pattern.kind {
            PatternKind::Text => true,
            PatternKind::Name => !in_path && !self.is_topic(pattern, word_index),
            PatternKind::Log => self.looks_pasted(span),
            PatternKind::Reason => {
                !in_path
                    && !word.separator_after.starts_with('=')
                    && self.is_reason(pattern, word_index)
            }
            PatternKind::State => {
                !in_path
                    && !self.is_topic(pattern, word_index)
                    && self.is_state(pattern, word_index)
            }
            PatternKind::Exit | PatternKind::Signal => {
                !self.asks_how && !self.is_topic(pattern, word_index)
            }
        }
    }

    fn is_preceded_by(&self, word_index: usize, count: usize, list: &str) -> bool {
        word_index
            .checked_sub(count)
            .is_some_and(|index| self.words[index].matches_any(list))
    }

    fn get_next_word(&self, word_index: usize) -> Option<&MessageWord<'a>> {
        self.words
            .get(word_index + 1)
            .filter(|next| next.line == self.words[word_index].line)
    }

    /// Whether the word is a topic, as in "how do I list FAILED jobs" or `sacct --state=TIMEOUT`.
    fn is_topic(&self, pattern: &MessagePattern, word_index: usize) -> bool {
        let is_option = |index: Option<usize>| {
            index.map(|index| &self.words[index]).is_some_and(|word| {
                word.separator_before.ends_with("--")
                    || word.separator_before.ends_with(" -") && !word.is_number()
            })
        };
        is_option(word_index.checked_sub(1))
            || is_option(Some(word_index))
            || self.asks_how && pattern.priority <= PatternPriority::Effect
            || pattern.kind == PatternKind::State
                && self
                    .get_next_word(word_index)
                    .is_some_and(|next| next.separator_before == " " && next.matches("jobs"))
    }

    /// Whether `span` is delimited like an error message, or capitalized inside a sentence.
    fn looks_pasted(&self, span: Range<usize>) -> bool {
        let (first, last) = (&self.words[span.start], &self.words[span.end - 1]);
        let previous = span.start.checked_sub(1).map(|index| &self.words[index]);
        let after_pid =
            previous.is_some_and(|word| word.is_number() && word.separator_before.contains(':'));
        let is_opening = previous.is_none()
            || first
                .separator_before
                .contains([':', ']', '(', '"', '\'', '`', '\n', '“', '‘']);
        let is_closing =
            self.get_next_word(span.end - 1).is_none() || !last.separator_after.trim().is_empty();
        let is_capitalized =
            first.text.starts_with(|c: char| c.is_ascii_uppercase()) && !is_upper(first);
        is_opening && is_closing
            || is_capitalized && (after_pid || !is_opening && !starts_sentence(first))
    }

    fn is_reason(&self, pattern: &MessagePattern, word_index: usize) -> bool {
        let word = &self.words[word_index];
        let is_exact = word.text == pattern.text;
        let is_parenthesized =
            word.separator_before.ends_with('(') && word.separator_after.starts_with(')');
        let is_labelled = self.is_preceded_by(word_index, 1, "reason")
            || self.is_preceded_by(word_index, 2, "reason")
                && self.is_preceded_by(word_index, 1, "is says code was shows")
            || self.is_quoted_from_listing(word_index);
        let ends_clause = self
            .get_next_word(word_index)
            .is_none_or(|next| next.separator_before != " " || next.matches_any("for since"));
        let preposition_count = (1..=2)
            .take_while(|count| {
                self.is_preceded_by(word_index, *count, "on with for due to because of")
            })
            .count();
        let waits_on = ends_clause
            && self.is_preceded_by(
                word_index,
                preposition_count + 1,
                "pending pd waiting stuck",
            );
        let is_reported = self.mentions_pending || self.asks_meaning && self.words.len() <= 7;
        is_labelled
            || waits_on
            || is_parenthesized
                && (is_exact || self.mentions_pending)
                && (pattern.priority > PatternPriority::Context || self.is_about_job())
            || is_exact
                && (self.words.len() == 1
                    || is_reported && word_index > 0 && !starts_sentence(word))
    }

    fn is_quoted_from_listing(&self, word_index: usize) -> bool {
        self.is_preceded_by(word_index, 2, "squeue sacct seff")
            && self.is_preceded_by(word_index, 1, "says shows reports")
    }

    fn is_about_job(&self) -> bool {
        self.mentions_jobs || self.mentions_pending || self.asks_meaning || self.words.len() <= 3
    }

    fn is_state(&self, pattern: &MessagePattern, word_index: usize) -> bool {
        let word = &self.words[word_index];
        let is_labelled = self.is_preceded_by(word_index, 1, "state status jobstate st")
            || self.is_preceded_by(word_index, 2, "state status st")
                && self.is_preceded_by(word_index, 1, "is says code was shows column")
            || self.is_preceded_by(word_index, 2, "column")
                && self.is_preceded_by(word_index, 1, "is says shows")
            || self.is_quoted_from_listing(word_index)
            || self.get_next_word(word_index).is_some_and(|next| {
                next.separator_before == " " && next.matches_any("state status")
            });
        let follows_stuck = self.is_preceded_by(word_index, 2, "stuck hangs hanging stays")
            && self.is_preceded_by(word_index, 1, "in on at");
        if word.text != pattern.text || self.is_upper_case {
            let is_common_word = word.text.len() == 1 || word.matches_any("to so cd");
            return !is_common_word
                && (is_labelled || follows_stuck)
                && !self.words.iter().take(8).any(|word| word.matches("sinfo"));
        }
        // In a line of squeue, the time used follows the state.
        let in_squeue = matches!(&self.words[word_index + 1..], [first, second, ..]
            if first.is_number() && [":", "-"].contains(&first.separator_after) && second.text.len() == 2);
        let is_reported = self.is_preceded_by(word_index, 1, "in is as shows says showing with");
        is_labelled
            || in_squeue
            || match word.text.len() {
                1 => self.asks_meaning && self.mentions_listing_command,
                2 => {
                    follows_stuck
                        || self.words.len() == 1
                        || self.asks_meaning && self.words.len() <= 8
                        || is_reported && self.mentions_jobs
                }
                _ => self.is_about_job(),
            }
    }
}

fn is_upper(word: &MessageWord) -> bool {
    !word.text.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn starts_sentence(word: &MessageWord) -> bool {
    word.separator_before.contains(['.', '?', '!'])
}
