//! Corrects a misspelled word against a dictionary of the words in the pages.
//!
//! The dictionary is bucketed by first letter and length, so a correction reads only a few hundred
//! words.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::terms;
use crate::pack::container::{PackComponent, read_u32};
use crate::pack::{Pack, PackError, PackErrorKind};

const WORD_LENGTHS: RangeInclusive<usize> = 4..=23;
const BUCKETS_PER_LETTER: usize = *WORD_LENGTHS.end() - *WORD_LENGTHS.start() + 1;
/// The component starts with the offset of each bucket, and the end offset of the last.
const TABLE_BYTES: usize = 4 * (26 * BUCKETS_PER_LETTER + 1);
/// In a shorter word, a substitution too often yields another real word: Stata is not "state".
const MIN_LENGTH_FOR_SUBSTITUTION: usize = 6;
const MIN_LENGTH_FOR_TWO_EDITS: usize = 9;

fn compute_bucket_index(first_letter: u8, length: usize) -> usize {
    usize::from(first_letter - b'a') * BUCKETS_PER_LETTER + length - WORD_LENGTHS.start()
}

fn is_correctable(word: &str) -> bool {
    WORD_LENGTHS.contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Serializes the dictionary. Each record is a word, then its frequency in one saturating byte.
pub(super) fn write_dictionary<'a>(tokens: impl Iterator<Item = (&'a str, u32)>) -> Vec<u8> {
    let mut frequencies: HashMap<String, u32> = HashMap::new();
    for (token, count) in tokens {
        for word in terms::split_words(token)
            .map(str::to_ascii_lowercase)
            .filter(|word| is_correctable(word))
        {
            *frequencies.entry(word).or_default() += count;
        }
    }
    let mut words: Vec<_> = frequencies.into_iter().collect();
    words.sort_unstable();
    let mut buckets = vec![Vec::new(); 26 * BUCKETS_PER_LETTER];
    for (word, count) in words {
        buckets[compute_bucket_index(word.as_bytes()[0], word.len())]
            .extend(word.bytes().chain([count.min(255) as u8]));
    }
    let mut end = TABLE_BYTES;
    let mut component = (end as u32).to_le_bytes().to_vec();
    for bucket in &buckets {
        end += bucket.len();
        component.extend((end as u32).to_le_bytes());
    }
    component.extend(buckets.concat());
    component
}

impl Pack {
    /// Returns the dictionary word with the same first letter and the smallest nonzero edit
    /// distance from the lowercase `misspelling`. Ties go to the more frequent word.
    pub fn correct_spelling(&self, misspelling: &str) -> Result<Option<String>, PackError> {
        if !is_correctable(misspelling) {
            return Ok(None);
        }
        let max_edits = if misspelling.len() < MIN_LENGTH_FOR_TWO_EDITS {
            1
        } else {
            2
        };
        let letter_mask = compute_letter_mask(misspelling.as_bytes());
        let table = self.read_range(PackComponent::Spellings, 0..TABLE_BYTES)?;
        let read_bucket_offset = |bucket| {
            read_u32(&table, bucket)
                .map(|offset| offset as usize)
                .ok_or_else(|| self.make_error(PackErrorKind::Corrupt))
        };
        let mut candidates = Vec::new();
        for length in (misspelling.len() - max_edits..=misspelling.len() + max_edits)
            .filter(|length| WORD_LENGTHS.contains(length))
        {
            let bucket = compute_bucket_index(misspelling.as_bytes()[0], length);
            let max_mask_difference =
                match length == misspelling.len() && length < MIN_LENGTH_FOR_SUBSTITUTION {
                    true => 0,
                    false => 2 * max_edits as u32,
                };
            for record in self
                .read_range(
                    PackComponent::Spellings,
                    read_bucket_offset(bucket)?..read_bucket_offset(bucket + 1)?,
                )?
                .chunks_exact(length + 1)
            {
                if (compute_letter_mask(&record[..length]) ^ letter_mask).count_ones()
                    <= max_mask_difference
                    && let Ok(candidate) = str::from_utf8(&record[..length])
                    && let distance = strsim::osa_distance(misspelling, candidate)
                    && (1..=max_edits).contains(&distance)
                {
                    candidates.push((distance, Reverse(record[length]), candidate.to_owned()));
                }
            }
        }
        Ok(candidates.into_iter().min().map(|(.., word)| word))
    }
}

/// Returns the letters of `word` as a bit set. One edit changes at most two bits.
fn compute_letter_mask(word: &[u8]) -> u32 {
    word.iter()
        .fold(0, |mask, letter| mask | 1 << (letter % 32))
}
