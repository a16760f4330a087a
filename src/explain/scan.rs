//! Finds the manual's message patterns in a text, and ranks the matches.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::ops::Range;

use sask_index_build::message_patterns::{MessagePattern, PatternKind, split_message};

use super::match_context::MatchContext;
use super::{ExitCode, get_pattern_table};

#[derive(Clone, Debug)]
pub(super) struct PatternMatch {
    pub pattern: MessagePattern<'static>,
    pub line_index: usize,
    /// In bytes.
    pub span: Range<usize>,
    pub exit_code: Option<ExitCode>,
}

impl PatternMatch {
    /// Within a line, a signal says more than any sentence that reports it.
    fn specificity(&self) -> usize {
        if self.pattern.kind == PatternKind::Signal {
            usize::MAX
        } else {
            self.pattern.count_literal_words()
        }
    }
}

/// Every match in `text`, best first. Of equal priorities the earlier line comes first, as a cause precedes its effects.
pub(super) fn find_matches(text: &str) -> Vec<PatternMatch> {
    let words = split_message(text);
    let context = LazyCell::new(|| MatchContext::new(&words));
    let mut found = Vec::new();
    for (word_index, word) in words.iter().enumerate() {
        let mut add_match = |pattern: MessagePattern<'static>, length: usize, exit_code| {
            let last = &words[word_index + length - 1];
            if context.confirms(&pattern, word_index..word_index + length) {
                found.push(PatternMatch {
                    pattern,
                    line_index: word.line,
                    span: word.start..last.start + last.text.len(),
                    exit_code,
                });
            }
        };
        if !word.is_number() {
            let phrases = get_pattern_table().match_prefix(&words[word_index..]);
            (phrases.filter(|(pattern, _)| {
                !matches!(pattern.kind, PatternKind::Exit | PatternKind::Signal)
            }))
            .for_each(|(pattern, length)| add_match(pattern, length, None));
        } else if let Some(code) = ExitCode::parse_at(
            &words,
            word_index,
            word.separator_after == ":" && context.mentions_exit_codes,
        ) && let Some(pattern) = code.find_pattern()
        {
            add_match(pattern, 1, Some(code));
        }
    }
    // A word of a longer message is no reason, as in "queued and waiting for resources".
    let mut message_end = 0;
    found.retain(|found| {
        if found.pattern.kind == PatternKind::Text {
            message_end = message_end.max(found.span.end);
        }
        found.pattern.kind != PatternKind::Reason || found.span.start >= message_end
    });
    // Any reason, even None, says more than that the job is pending.
    if found
        .iter()
        .any(|found| found.pattern.kind == PatternKind::Reason)
    {
        found.retain(|found| !matches!(found.pattern.text, "PENDING" | "PD"));
    }
    found.sort_by_key(|found| {
        (
            Reverse(found.pattern.priority),
            found.line_index,
            Reverse(found.specificity()),
        )
    });
    found
}
