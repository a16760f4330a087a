//! Word-sense disambiguation. A keyword has its default sense unless the adjacent words
//! give it another, so that a phrasing that matches no rule is not skipped.

use super::StatementParser;
use crate::question::token::{MAX_LOOKAROUND, TokenKind, TokenLookup};

impl StatementParser<'_, '_> {
    /// "More than 7 days" asks for anything but 7 days, unlike "at least 7 days".
    pub(super) fn is_exceeded(&self) -> bool {
        let words = self.word_at(self.index.wrapping_sub(1)).to_lowercase();
        self.kind_before(self.index, 1) == TokenKind::AtLeast
            && !words.starts_with("no")
            && ["than", "als", "over"]
                .iter()
                .any(|end| words.ends_with(end))
    }

    /// "For days" and "a working day" mention a time without a value.
    pub(super) fn is_vague_time(&self) -> bool {
        let (index, before) = (self.index, self.kind_before(self.index, 1));
        let is_modified = matches!(before, TokenKind::Unknown | TokenKind::Use)
            && self.kind_before(index, 2) == TokenKind::A
            && self.kind_before(index, 3) == TokenKind::For;
        (before == TokenKind::For || is_modified) && self.word_at(index).len() > 2
    }

    /// "A live terminal", but not "what do I type in the terminal", "a training session" or "shell elements".
    pub(super) fn is_requested_shell(&self) -> bool {
        use TokenKind::*;
        let index = self.index;
        let (before, after) = (self.kind_before(index, 1), self.kind_at(index + 1));
        let is_modifier = matches!(after, Script | Line | OtherNoun | Item | Storage)
            || self.is_word_one_of(index, &["bash", "shell"])
                && (after == Run || after == Unknown && self.is_plural(index + 1));
        let is_modified = matches!(
            before,
            The | Run | Storage | Deadline | Past | Per | Each | Every
        ) || self.is_word_one_of(
            index.wrapping_sub(1),
            &["poster", "tmux", "screen", "ssh", "open", "closed"],
        );
        // "Written in bash", "from a terminal".
        let is_instrumental = before == On && self.is_word_one_of(index, &["bash"])
            || self.is_word_one_of(
                index.wrapping_sub(1 + usize::from(before == A)),
                &["from", "von"],
            );
        // "A fine-tuning session", "a session of training".
        let earlier = self.word_at(index.wrapping_sub(1)).to_lowercase();
        let is_interactive_work = [
            "debugging",
            "testing",
            "coding",
            "working",
            "profiling",
            "plotting",
        ]
        .contains(&&*earlier);
        let is_batch_work = self.is_word_one_of(index, &["session"])
            && (earlier.ends_with("ing") && !is_interactive_work
                || after == Of && self.kind_at(index + 2) == Run);
        !is_modifier
            && !is_modified
            && !is_instrumental
            && !is_batch_work
            && !earlier.ends_with(" the")
            && !self.has_sbatch
    }

    /// "Within a single network island" and "don't cross islands", but not "any island will do" or
    /// "switch to 10 nodes".
    pub(super) fn is_one_island(&self, index: usize) -> bool {
        use TokenKind::*;
        let earlier = || {
            (1..=MAX_LOOKAROUND)
                .map(|distance| self.kind_before(index, distance))
                .take_while(|kind| !kind.ends_clause())
        };
        let later = (index + 1..index + MAX_LOOKAROUND)
            .take_while(|index| !self.kind_at(*index).ends_clause());
        let is_irrelevant = |index: usize| {
            let word = self.word_at(index).to_lowercase();
            matches!(self.kind_at(index), Unsuitable | Any | Indifferent)
                || ["matter", "care", "mind", "irrelevant"]
                    .iter()
                    .any(|end| word.ends_with(end))
        };
        if later
            .chain(index.saturating_sub(3)..index)
            .any(is_irrelevant)
        {
            return false;
        }
        let is_spanning = earlier().any(|kind| matches!(kind, Across | Between | Vague));
        if self.is_plural(index) || is_spanning {
            return is_spanning && earlier().any(|kind| kind == Not);
        }
        let is_location = earlier()
            .take(4)
            .any(|kind| matches!(kind, On | NumberWord(1.0)))
            || (1..=3).any(|distance| {
                self.is_word_one_of(
                    index.wrapping_sub(distance),
                    &["same", "behind", "share", "einem"],
                )
            });
        let is_noun = match self.is_word_one_of(index, &["switch"]) {
            true => is_location && self.kind_at(index + 1) != To,
            false => is_location || self.kind_before(index, 1) != Unknown,
        };
        is_noun
            && !self.is_negated(index)
            && !matches!(self.kind_before(index, 1), Per | Each | Every | What)
    }
}
