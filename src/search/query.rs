//! Analyzes a question into query terms, with spelling corrections and expansions.

use sask_index_build::index::synonyms::SynonymTable;
use sask_index_build::index::terms::{self, AnalyzedWord};
use sask_index_build::{Pack, PackError};

/// Later words are ignored. A question has about ten, and a pasted message starts with its subject.
const MAX_WORDS: usize = 64;
/// A shorter word that occurs in the index is never corrected.
const MIN_INDEXED_TYPO_BYTES: usize = 7;
/// A word that occurs in the index is corrected only to one that is this many times more frequent.
const MIN_CORRECTION_FREQUENCY_RATIO: usize = 20;
const BUILTIN_SYNONYMS: SynonymTable =
    SynonymTable(include_str!(concat!(env!("OUT_DIR"), "/synonyms")));

#[derive(Debug, Default)]
pub(super) struct SearchQuery {
    /// The distinct terms of the question, without stop words.
    pub terms: Vec<String>,
    pub expansions: Vec<QueryExpansion>,
    /// Each misspelled word, and its correction.
    pub corrections: Vec<(String, String)>,
}

/// Terms that can match instead of one or more query terms.
#[derive(Debug, PartialEq)]
pub(super) struct QueryExpansion {
    /// Indices into [`SearchQuery::terms`].
    pub query_term_indices: Vec<usize>,
    /// A section must contain all of these.
    pub terms: Vec<String>,
    /// Whether it is the same words joined into one, as opposed to a synonym.
    pub is_compound: bool,
}

impl SearchQuery {
    /// `packs` supply the spelling dictionaries, in order of priority. The first also supplies synonyms.
    pub(super) fn new(question: &str, packs: &[&Pack]) -> Result<Self, PackError> {
        let mut words: Vec<AnalyzedWord> = Vec::new();
        let mut compounds = Vec::new();
        for token in terms::tokenize(question) {
            let start = words.len();
            words.extend(terms::analyze_words(token).take(MAX_WORDS - start));
            compounds.extend(
                terms::join_compound(&words[start..]).map(|term| (start..words.len(), term)),
            );
            if words.len() == MAX_WORDS {
                break;
            }
        }
        let bigrams = words
            .windows(2)
            .enumerate()
            .filter(|(_, bigram)| bigram.iter().all(|word| word.is_indexed));
        compounds.extend(
            bigrams.filter_map(|(start, bigram)| {
                Some((start..start + 2, terms::join_compound(bigram)?))
            }),
        );

        let mut query = Self::default();
        for word in words.iter_mut().filter(|word| word.is_indexed) {
            if let Some(correction) = find_correction(word, packs)? {
                let misspelling = std::mem::replace(word, AnalyzedWord::new(&correction)).text;
                query.corrections.push((misspelling, correction));
            }
            if word.is_indexed && !query.terms.contains(&word.term) {
                query.terms.push(word.term.clone());
            }
        }

        for (word_range, term) in compounds {
            query.add_expansion(&words[word_range], vec![term], true);
        }
        for word in words.iter().filter(|word| word.subword_terms.len() > 1) {
            query.add_expansion([word], word.subword_terms.clone(), false);
        }
        let first_index = packs.first().map(|pack| pack.load_index()).transpose()?;
        let tables = first_index
            .map(|index| index.synonyms())
            .into_iter()
            .chain([BUILTIN_SYNONYMS]);
        for synonym in tables.flat_map(|table| table.find_matches(&words)) {
            let terms = synonym.expansion.split(' ').map(str::to_owned).collect();
            query.add_expansion(
                synonym.word_indices.iter().map(|&index| &words[index]),
                terms,
                false,
            );
        }
        Ok(query)
    }

    /// Whether a correction changed or removed a letter, in which case the original may be a real word.
    /// An omitted or transposed letter is almost always a typo.
    pub(super) fn has_uncertain_correction(&self) -> bool {
        self.corrections.iter().any(|(misspelling, correction)| {
            misspelling.chars().any(|letter| {
                misspelling.matches(letter).count() > correction.matches(letter).count()
            })
        })
    }

    fn add_expansion<'a>(
        &mut self,
        replaced_words: impl IntoIterator<Item = &'a AnalyzedWord>,
        terms: Vec<String>,
        is_compound: bool,
    ) {
        let mut query_term_indices: Vec<_> = replaced_words
            .into_iter()
            .filter(|word| word.is_indexed)
            .filter_map(|word| self.terms.iter().position(|term| *term == word.term))
            .collect();
        let is_identity = query_term_indices
            .iter()
            .map(|&index| &self.terms[index])
            .eq(&terms);
        query_term_indices.sort_unstable();
        query_term_indices.dedup();
        let is_duplicate = self.expansions.iter().any(|existing| {
            existing.query_term_indices == query_term_indices && existing.terms == terms
        });
        if !query_term_indices.is_empty() && !is_identity && !is_duplicate {
            self.expansions.push(QueryExpansion {
                query_term_indices,
                terms,
                is_compound,
            });
        }
    }
}

/// Returns the correction of `word`, if it is in no synonym table and no index. Pages contain typos
/// too, so a long, rare word is also corrected, to a much more frequent word from the synonym table.
fn find_correction(word: &AnalyzedWord, packs: &[&Pack]) -> Result<Option<String>, PackError> {
    let Some(first_pack) = packs
        .first()
        .filter(|_| !BUILTIN_SYNONYMS.contains_term(&word.term))
    else {
        return Ok(None);
    };
    let index = first_pack.load_index()?;
    if index.synonyms().contains_term(&word.term) {
        return Ok(None);
    }
    let doc_freq = index.get_doc_freq(&word.term)?;
    if doc_freq > 0 {
        let doc_freq_threshold = doc_freq * MIN_CORRECTION_FREQUENCY_RATIO;
        if word.text.len() < MIN_INDEXED_TYPO_BYTES || doc_freq_threshold > index.section_count() {
            return Ok(None);
        }
        let Some(candidate) = first_pack.correct_spelling(&word.text)? else {
            return Ok(None);
        };
        let candidate = AnalyzedWord::new(&candidate);
        let is_more_likely = BUILTIN_SYNONYMS.contains_term(&candidate.term)
            && index.get_doc_freq(&candidate.term)? > doc_freq_threshold;
        return Ok(is_more_likely.then_some(candidate.text));
    }
    for pack in &packs[1..] {
        if pack.load_index()?.get_doc_freq(&word.term)? > 0 {
            return Ok(None);
        }
    }
    packs
        .iter()
        .find_map(|pack| pack.correct_spelling(&word.text).transpose())
        .transpose()
}
