//! The candidates for one word. Every name from a site passes through here on its way to a shell.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::render;

/// More of a description would not fit beside its word.
const MAX_DESCRIPTION_CHARS: usize = 80;

#[derive(Debug)]
pub struct Candidates {
    stem: String,
    ignores_case: bool,
    items: Vec<(String, String)>,
    seen: BTreeSet<String>,
}

impl Candidates {
    /// For words that start with `stem`.
    pub fn new(stem: &str) -> Self {
        Self {
            stem: stem.to_owned(),
            ignores_case: false,
            items: Vec::new(),
            seen: BTreeSet::new(),
        }
    }

    /// For words that start with `stem` in any letter case.
    pub fn ignoring_case(stem: &str) -> Self {
        Self {
            ignores_case: true,
            ..Self::new(stem)
        }
    }

    pub fn stem(&self) -> &str {
        &self.stem
    }

    /// Each word and its description, in the order in which they were offered.
    pub fn items(&self) -> &[(String, String)] {
        &self.items
    }

    /// Whether `value` would be added. A name that a shell would read anything into never is.
    pub fn accepts(&self, value: &str) -> bool {
        let is_stem = |start: &str| {
            start == self.stem || self.ignores_case && start.eq_ignore_ascii_case(&self.stem)
        };
        let is_shell_safe = |c: char| c.is_alphanumeric() || "-_.:=+@/".contains(c);
        value.get(..self.stem.len()).is_some_and(is_stem)
            && value.chars().all(is_shell_safe)
            && value.starts_with(|c| c != '=')
            && !self.seen.contains(value)
    }

    pub fn add(&mut self, value: &str, description: impl Display) {
        if self.accepts(value) {
            let description = description.to_string();
            let replace_whitespace = |c: char| if c.is_whitespace() { ' ' } else { c };
            let description = render::sanitize(&description)
                .chars()
                .take(MAX_DESCRIPTION_CHARS)
                .map(replace_whitespace)
                .collect();
            self.seen.insert(value.to_owned());
            self.items.push((value.to_owned(), description));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_inert_words_with_the_stem_are_kept_and_once() {
        let mut candidates = Candidates::new("a");
        for value in [
            "a1", "b", "A2", "a1", "a b", "a$(id)", "a`id`", "a;b", "a\nb", "a*", "a\x1b", "aü",
        ] {
            candidates.add(value, "one\ntwo\t\x1b[2J");
        }
        let description = || "one two ?[2J".to_owned();
        assert_eq!(
            candidates.items(),
            [
                ("a1".to_owned(), description()),
                ("aü".to_owned(), description())
            ]
        );
    }

    #[test]
    fn a_stem_may_end_inside_a_letter() {
        assert!(Candidates::ignoring_case("h1").accepts("H100"));
        assert!(!Candidates::ignoring_case("h1").accepts("hü"));
        assert!(!Candidates::new("").accepts(""));
    }
}
