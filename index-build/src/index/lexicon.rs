//! Assigns term ids during a build, and caches the analysis of each distinct token.

use std::collections::HashMap;

use super::terms;

pub(super) type TermId = u32;

/// A subword weighs less than a word: `HyperQueue` is not about queues.
const SUBWORD_WEIGHT: f32 = 0.5;

struct AnalyzedToken {
    terms: Vec<(TermId, f32)>,
    /// The token's contribution to the field length.
    word_count: usize,
    occurrence_count: u32,
}

#[derive(Default)]
pub(super) struct Lexicon<'a> {
    tokens: HashMap<&'a str, AnalyzedToken>,
    term_ids: HashMap<String, TermId>,
}

/// The terms of a text, each with the weight of one occurrence. A term can repeat.
#[derive(Default)]
pub(super) struct WeightedTerms {
    pub terms: Vec<(TermId, f32)>,
    pub word_count: usize,
}

impl WeightedTerms {
    /// Returns each term once, with its highest weight.
    pub(super) fn into_deduplicated(mut self) -> Vec<(TermId, f32)> {
        self.terms
            .sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        self.terms.dedup_by_key(|(term, _)| *term);
        self.terms
    }
}

impl<'a> Lexicon<'a> {
    pub(super) fn analyze_texts(
        &mut self,
        texts: impl IntoIterator<Item = &'a str>,
    ) -> WeightedTerms {
        let mut analyzed = WeightedTerms::default();
        for token_text in texts.into_iter().flat_map(terms::tokenize) {
            let token = self
                .tokens
                .entry(token_text)
                .or_insert_with(|| analyze_token(token_text, &mut self.term_ids));
            token.occurrence_count += 1;
            analyzed.terms.extend(&token.terms);
            analyzed.word_count += token.word_count;
        }
        analyzed
    }

    pub(super) fn terms(&self) -> impl ExactSizeIterator<Item = (&str, TermId)> {
        self.term_ids.iter().map(|(term, id)| (term.as_str(), *id))
    }

    /// Each distinct token with its number of occurrences.
    pub(super) fn tokens(&self) -> impl Iterator<Item = (&str, u32)> {
        self.tokens
            .iter()
            .map(|(token_text, token)| (*token_text, token.occurrence_count))
    }
}

fn analyze_token(token_text: &str, term_ids: &mut HashMap<String, TermId>) -> AnalyzedToken {
    let mut words: Vec<_> = terms::analyze_words(token_text).collect();
    let compound_term = terms::join_compound(&words);
    words.retain(|word| word.is_indexed);
    let word_count = words.len();
    let weighted_terms = words.into_iter().flat_map(|word| {
        word.subword_terms
            .into_iter()
            .map(|subword_term| (subword_term, SUBWORD_WEIGHT))
            .chain([(word.term, 1.0)])
    });
    let weighted_ids = weighted_terms
        .chain(compound_term.map(|term| (term, 1.0)))
        .map(|(term, weight)| {
            let next_id = term_ids.len() as TermId;
            (*term_ids.entry(term).or_insert(next_id), weight)
        });
    AnalyzedToken {
        terms: weighted_ids.collect(),
        word_count,
        occurrence_count: 0,
    }
}
