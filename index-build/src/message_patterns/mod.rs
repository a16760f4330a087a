//! Message patterns map a pasted message to its entry in the general manual.
//!
//! An entry lists its patterns in a comment under its heading; `docs/development.md` has the
//! syntax. They are compiled into a table that is read in place. A text without a match reads only
//! the keys.

mod compile;
mod words;

use serde::{Deserialize, Serialize};

pub use compile::{CompilePatternError, compile_patterns};
pub use words::{MessageWord, split_message};

/// The maximum number of words that `*` or `#` matches. It keeps matching linear in the text.
const MAX_WILDCARD_WORDS: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MessagePattern<'a> {
    pub kind: PatternKind,
    /// Space-separated tokens. `*` matches any words on the same line, and `#` matches numbers.
    pub text: &'a str,
    pub priority: PatternPriority,
    /// The parts of the site's configuration that are relevant to the entry.
    pub topics: Vec<SiteTopic>,
    /// The entry's page, and the line of its heading.
    pub path: &'a str,
    pub line: u32,
}

/// Determines how much context a match needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PatternKind {
    /// An unambiguous phrase.
    Text,
    /// An unambiguous single word, such as `DependencyNeverSatisfied`.
    Name,
    /// A common phrase, such as `permission denied`, that matches only in pasted output.
    Log,
    /// A pending reason that is also a common word.
    Reason,
    /// A job state that is also a common word, or its short code.
    State,
    /// An exit status, or `other`.
    Exit,
    /// A signal's number, or `other`.
    Signal,
}

/// How specific an entry is about the failure. Of several matches in one text, the highest is
/// explained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PatternPriority {
    /// Accompanies many messages, as `FAILED` does.
    Context,
    /// Reports a failure without its cause.
    Vague,
    /// Is often a consequence of another message.
    Effect,
    #[default]
    Plain,
    /// Is the root cause of other messages.
    Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SiteTopic {
    Accounts,
    Array,
    Features,
    Gpus,
    /// Limits on the number of jobs.
    Jobs,
    /// Limits of a QOS or an account on resources.
    Limits,
    Memory,
    /// The resources of the largest node of each partition.
    Nodes,
    /// The fix is site-specific, so a matching page of the site comes first.
    Pages,
    Partitions,
    Preemption,
    Qos,
    /// Limits on the node count of a job.
    Sizes,
    Time,
}

/// The output of [`compile_patterns`]: a count, that many sorted keys, as many offsets, and the
/// records.
#[derive(Clone, Copy)]
pub struct PatternTable<'a> {
    keys: &'a [[u8; 4]],
    offsets: &'a [[u8; 4]],
    records: &'a [u8],
}

impl<'a> PatternTable<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (count, rest) = bytes.split_first_chunk()?;
        let column_bytes = u32::from_le_bytes(*count) as usize * 4;
        let (keys, rest) = rest.split_at_checked(column_bytes)?;
        let (offsets, records) = rest.split_at_checked(column_bytes)?;
        Some(Self {
            keys: keys.as_chunks().0,
            offsets: offsets.as_chunks().0,
            records,
        })
    }

    pub fn iter_patterns(self) -> impl Iterator<Item = MessagePattern<'a>> {
        (0..self.keys.len()).filter_map(move |index| self.decode_pattern(index))
    }

    /// Returns the pattern of this `kind` whose text is exactly `word`.
    pub fn find_exact(self, kind: PatternKind, word: &str) -> Option<MessagePattern<'a>> {
        self.find_by_key(hash_words(&[word]))
            .find(|pattern| pattern.kind == kind && pattern.text == word)
    }

    /// Returns each pattern that matches a prefix of `words`, with the number of words matched.
    pub fn match_prefix(
        self,
        words: &[MessageWord],
    ) -> impl Iterator<Item = (MessagePattern<'a>, usize)> {
        let keys = match words {
            [] => [None, None],
            [only] => [Some(hash_words(&[only.text])), None],
            [first, second, ..] => [
                Some(hash_words(&[first.text])),
                Some(hash_words(&[first.text, second.text])),
            ],
        };
        let records = keys
            .into_iter()
            .flatten()
            .flat_map(move |key| self.find_by_key(key));
        records.filter_map(move |pattern| {
            let end = match_tokens(&pattern.text.split(' ').collect::<Vec<_>>(), words, 0)?;
            Some((pattern, end))
        })
    }

    fn find_by_key(self, key: u32) -> impl Iterator<Item = MessagePattern<'a>> {
        let first = self
            .keys
            .partition_point(|stored_key| u32::from_le_bytes(*stored_key) < key);
        let match_count = self.keys[first..]
            .iter()
            .take_while(|stored_key| **stored_key == key.to_le_bytes())
            .count();
        (first..first + match_count).filter_map(move |index| self.decode_pattern(index))
    }

    fn decode_pattern(self, index: usize) -> Option<MessagePattern<'a>> {
        postcard::from_bytes(
            self.records
                .get(u32::from_le_bytes(self.offsets[index]) as usize..)?,
        )
        .ok()
    }
}

/// Returns the FNV-1a hash of the lowercase `words`.
fn hash_words(words: &[&str]) -> u32 {
    let bytes = words.iter().flat_map(|word| word.bytes().chain(*b" "));
    bytes.fold(0x811c_9dc5, |hash, byte| {
        (hash ^ u32::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0193)
    })
}

fn is_wildcard(token: &str) -> bool {
    token == "*" || token == "#"
}

/// Returns the end index of the shortest match of `pattern` that starts at `words[index]`.
fn match_tokens(pattern: &[&str], words: &[MessageWord], index: usize) -> Option<usize> {
    let Some((&token, rest)) = pattern.split_first() else {
        return Some(index);
    };
    if !is_wildcard(token) {
        return words
            .get(index)
            .filter(|word| word.matches(token))
            .and_then(|_| match_tokens(rest, words, index + 1));
    }
    let line = words[index.checked_sub(1)?].line;
    let skippable_words = words[index..]
        .iter()
        .take_while(|word| word.line == line && (token == "*" || word.is_number()));
    (usize::from(token == "#")..=skippable_words.take(MAX_WILDCARD_WORDS).count())
        .filter(|skipped| {
            rest.is_empty()
                || words
                    .get(index + skipped)
                    .is_some_and(|next| next.line == line)
        })
        .find_map(|skipped| match_tokens(rest, words, index + skipped))
}

impl MessagePattern<'_> {
    /// Counts the tokens that are not wildcards.
    pub fn count_literal_words(&self) -> usize {
        self.text
            .split(' ')
            .filter(|token| !is_wildcard(token))
            .count()
    }

    pub fn has_same_entry(&self, other: &MessagePattern) -> bool {
        (self.path, self.line) == (other.path, other.line)
    }
}
