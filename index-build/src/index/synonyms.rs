//! Synonym rules, compiled into a table that is searched without parsing.
//! `knowledge/vocabulary.txt` documents the rule syntax.
//!
//! The table is sorted lines with tab-separated fields: the trigger phrase, the expansions, and any
//! additional conditions. `|` separates phrases, and a space separates the terms of a phrase.

use std::collections::BTreeSet;
use std::ops::Range;

use super::terms::{self, AnalyzedWord};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct ParseSynonymsError {
    pub line: usize,
    pub cause: &'static str,
}

/// Compiles the text of a rule file into a [`SynonymTable`].
pub fn compile_rules(text: &str) -> Result<String, ParseSynonymsError> {
    let mut lines = BTreeSet::new();
    for (line, rule) in (1..).zip(text.lines().map(str::trim)) {
        if rule.is_empty() || rule.starts_with('#') {
            continue;
        }
        let (triggers, expansions) = rule.split_once("=>").unwrap_or((rule, rule));
        let validate_phrase =
            |phrase: &str| match analyze_phrase(phrase).any(|word| word.is_indexed) {
                true => Ok(()),
                false => Err(ParseSynonymsError {
                    line,
                    cause: "a phrase is empty or has only stop words",
                }),
            };
        expansions.split(',').try_for_each(validate_phrase)?;
        for trigger in triggers.split(',') {
            validate_phrase(trigger)?;
            add_rule(
                &mut lines,
                trigger.split(" + ").map(|condition| condition.split('|')),
                expansions.split(','),
            );
        }
    }
    Ok(lines.into_iter().collect())
}

/// Compiles the synonym groups of `site.toml` into a [`SynonymTable`].
pub(super) fn compile_groups(groups: &[Vec<String>]) -> String {
    /// Each member is stored with all the others, so the output is quadratic in the group size.
    const MAX_GROUP_SIZE: usize = 32;
    let mut lines = BTreeSet::new();
    for group in groups {
        for member in group {
            add_rule(
                &mut lines,
                [[member.as_str()]],
                group.iter().take(MAX_GROUP_SIZE).map(String::as_str),
            );
        }
    }
    lines.into_iter().collect()
}

fn analyze_phrase(phrase: &str) -> impl Iterator<Item = AnalyzedWord> {
    terms::tokenize(phrase).flat_map(terms::analyze_words)
}

/// Returns the compound term of `phrase`, if it is a single token such as `--mail-type`.
fn find_compound_term(phrase: &str) -> Option<String> {
    terms::join_compound(&Vec::from_iter(analyze_phrase(phrase)))
        .filter(|_| terms::tokenize(phrase).count() == 1)
}

fn add_rule<'a>(
    lines: &mut BTreeSet<String>,
    conditions: impl IntoIterator<Item = impl IntoIterator<Item = &'a str>>,
    expansions: impl Iterator<Item = &'a str>,
) {
    let format_phrase = |text, keep_stop_words: bool| {
        let terms: Vec<_> = analyze_phrase(text)
            .filter(|word| keep_stop_words || word.is_indexed)
            .map(|word| word.term)
            .collect();
        Some(terms.join(" ")).filter(|phrase| !phrase.is_empty())
    };
    let expansions = Vec::from_iter(
        expansions
            .filter_map(|text| find_compound_term(text).or_else(|| format_phrase(text, false)))
            .collect::<BTreeSet<_>>(),
    )
    .join("|");
    let mut conditions = conditions.into_iter().map(|alternatives| {
        Vec::from_iter(
            alternatives
                .into_iter()
                .filter_map(|text| format_phrase(text, true)),
        )
    });
    let triggers = conditions.next().unwrap_or_default();
    let extra_conditions: Vec<_> = conditions.collect();
    let condition_fields: String = extra_conditions
        .iter()
        .map(|alternatives| format!("\t{}", alternatives.join("|")))
        .collect();
    lines.extend(
        triggers
            .iter()
            .map(|trigger| format!("{trigger}\t{expansions}{condition_fields}\n")),
    );
    // A line without expansions marks its term as correctly spelled.
    let rule_terms = triggers
        .iter()
        .chain(extra_conditions.iter().flatten())
        .flat_map(|phrase| phrase.split(' '));
    lines.extend(rule_terms.map(|term| format!("{term}\t\n")));
}

/// A compiled table.
#[derive(Clone, Copy)]
pub struct SynonymTable<'a>(pub &'a str);

/// One expansion of a rule that matches a question.
#[derive(Debug, PartialEq)]
pub struct SynonymMatch<'a> {
    /// The indices of the question's words that matched the rule.
    pub word_indices: Vec<usize>,
    /// The space-separated terms that can match instead of those words.
    pub expansion: &'a str,
}

impl<'a> SynonymTable<'a> {
    pub fn contains_term(self, term: &str) -> bool {
        self.find_rules(term).next().is_some()
    }

    pub fn find_matches(self, words: &[AnalyzedWord]) -> Vec<SynonymMatch<'a>> {
        let match_at = |phrase: &str, start: usize| -> Option<Range<usize>> {
            let match_term = |end: usize, term| (words.get(end)?.term == term).then_some(end + 1);
            Some(start..phrase.split(' ').try_fold(start, match_term)?)
        };
        let match_anywhere = |alternatives: &str| {
            alternatives
                .split('|')
                .find_map(|phrase| (0..words.len()).find_map(|start| match_at(phrase, start)))
        };
        let mut matches = Vec::new();
        for (start, word) in words.iter().enumerate() {
            for mut fields in self.find_rules(&word.term).map(|line| line.split('\t')) {
                if let Some(trigger) = fields.next().and_then(|phrase| match_at(phrase, start))
                    && let Some(expansions) =
                        fields.next().filter(|expansions| !expansions.is_empty())
                    && let Some(extra_conditions) =
                        fields.map(match_anywhere).collect::<Option<Vec<_>>>()
                {
                    let word_indices: Vec<_> = trigger
                        .chain(extra_conditions.into_iter().flatten())
                        .collect();
                    matches.extend(expansions.split('|').map(|expansion| SynonymMatch {
                        word_indices: word_indices.clone(),
                        expansion,
                    }));
                }
            }
        }
        matches
    }

    /// Returns the lines whose first term is `term`, by binary search on the table's bytes.
    fn find_rules(self, term: &str) -> impl Iterator<Item = &'a str> {
        let table = self.0.as_bytes();
        let (mut low, mut high) = (0, table.len());
        while low < high {
            let middle = low.midpoint(high);
            let line = table[..middle]
                .iter()
                .rposition(|byte| *byte == b'\n')
                .map_or(0, |end| end + 1);
            (low, high) = if table[line..] < *term.as_bytes() {
                (middle + 1, high)
            } else {
                (low, line)
            };
        }
        let starts_with_term = move |line: &&str| {
            line.strip_prefix(term)
                .is_some_and(|rest| rest.starts_with([' ', '\t']))
        };
        self.0
            .get(low..)
            .unwrap_or_default()
            .lines()
            .take_while(starts_with_term)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: &str =
        "# A comment\nram, main memory\nout of time => walltime\nkill|stop + job => scancel\n";

    fn list_matches(question: &str) -> Vec<(Vec<usize>, String)> {
        let (table, words) = (
            compile_rules(RULES).unwrap(),
            Vec::from_iter(analyze_phrase(question)),
        );
        SynonymTable(&table)
            .find_matches(&words)
            .into_iter()
            .map(|synonym| (synonym.word_indices, synonym.expansion.into()))
            .collect()
    }

    #[test]
    fn groups_are_symmetric_and_arrows_are_directed() {
        assert!(list_matches("more RAM").contains(&(vec![1], "main memori".into())));
        assert!(list_matches("main memory").contains(&(vec![0, 1], "ram".into())));
        assert_eq!(
            list_matches("ran out of time"),
            [(vec![1, 2, 3], "walltim".into())]
        );
        assert_eq!(list_matches("walltime, out of memory, ramp"), []);
    }

    #[test]
    fn all_conditions_must_match_in_any_order() {
        assert_eq!(
            list_matches("jobs need stopping"),
            [(vec![2, 0], "scancel".into())]
        );
        assert_eq!(list_matches("stop the server"), []);
    }

    #[test]
    fn table_contains_every_term_of_a_rule() {
        let table = compile_rules(RULES).unwrap();
        let expected_terms = [
            "job", "kill", "main", "memori", "of", "out", "ram", "stop", "time",
        ];
        assert!(
            expected_terms
                .iter()
                .all(|term| SynonymTable(&table).contains_term(term))
        );
        assert!(
            !["", "a", "jo", "jobs", "zzz"]
                .iter()
                .any(|term| SynonymTable(&table).contains_term(term))
        );
    }

    #[test]
    fn rejects_a_rule_without_expansions() {
        assert_eq!(compile_rules("a100, gpu\nhelp => \n").unwrap_err().line, 2);
    }
}
