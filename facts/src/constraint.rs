//! Feature expressions, the value of `--constraint`.
//!
//! ```text
//! expression = term { ("&" | "," | "|") term }      (from left to right, as Slurm evaluates it)
//! term       = (feature | "(" expression ")" | "[" expression "]") [ "*" count ]
//! ```

use std::fmt;
use std::str::FromStr;

/// Slurm itself allows one pair of parentheses inside one pair of brackets.
const MAX_DEPTH: usize = 4;

/// A well-formed feature expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constraint(String);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a constraint: join feature names with & or |")]
pub struct ParseConstraintError(pub String);

impl Constraint {
    /// Any one of the features, or `None` without features.
    pub fn any_of<'a>(features: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        features
            .into_iter()
            .collect::<Vec<_>>()
            .join("|")
            .parse()
            .ok()
    }

    /// The conjunction of both expressions.
    pub fn and(&self, other: &Self) -> Self {
        // Slurm reads from left to right and cannot nest parentheses, so only the right side needs them.
        let (left, right) = if other.0.contains(['(', '[']) {
            (other, self)
        } else {
            (self, other)
        };
        if right.0.contains('|') {
            Self(format!("{left}&({right})"))
        } else {
            Self(format!("{left}&{right}"))
        }
    }

    /// Every feature that the expression names.
    pub fn features(&self) -> impl Iterator<Item = &str> {
        let names = self.0.split(['&', ',', '|', '(', ')', '[', ']']);
        names
            .filter_map(|term| term.split('*').next())
            .filter(|name| !name.is_empty())
    }

    /// Whether a node matches whose features are those for which `has_feature` is true. A term with
    /// a count applies to only some of the nodes, so every node matches it.
    pub fn matches_features(&self, has_feature: impl Fn(&str) -> bool) -> bool {
        evaluate_expression(&mut self.0.as_str(), &has_feature, 0).unwrap_or(false)
    }
}

fn evaluate_expression(
    rest: &mut &str,
    has_feature: &impl Fn(&str) -> bool,
    depth: usize,
) -> Option<bool> {
    let mut value = evaluate_term(rest, has_feature, depth)?;
    while let Some(remainder) = rest.strip_prefix(['&', ',', '|']) {
        let is_disjunction = rest.starts_with('|');
        *rest = remainder;
        let next = evaluate_term(rest, has_feature, depth)?;
        value = if is_disjunction {
            value || next
        } else {
            value && next
        };
    }
    Some(value)
}

fn evaluate_term(
    rest: &mut &str,
    has_feature: &impl Fn(&str) -> bool,
    depth: usize,
) -> Option<bool> {
    let value = if let Some(inner) = rest.strip_prefix(['(', '[']).filter(|_| depth < MAX_DEPTH) {
        let closing = if rest.starts_with('(') { ')' } else { ']' };
        *rest = inner;
        let value = evaluate_expression(rest, has_feature, depth + 1)?;
        *rest = rest.strip_prefix(closing)?;
        value
    } else {
        let end = rest
            .find(|c: char| c.is_whitespace() || "&,|()[]*".contains(c))
            .unwrap_or(rest.len());
        let (name, remainder) = rest.split_at(end);
        *rest = remainder;
        (!name.is_empty()).then(|| has_feature(name))?
    };
    let Some(count) = rest.strip_prefix('*') else {
        return Some(value);
    };
    *rest = count.trim_start_matches(|c: char| c.is_ascii_digit());
    (rest.len() < count.len()).then_some(true)
}

impl FromStr for Constraint {
    type Err = ParseConstraintError;

    fn from_str(text: &str) -> Result<Self, ParseConstraintError> {
        let mut rest = text;
        match evaluate_expression(&mut rest, &|_| true, 0) {
            Some(_) if rest.is_empty() => Ok(Self(text.to_owned())),
            _ => Err(ParseConstraintError(text.to_owned())),
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(text: &str, features: &[&str]) -> bool {
        text.parse::<Constraint>()
            .unwrap()
            .matches_features(|name| features.contains(&name))
    }

    #[test]
    fn operators_apply_from_left_to_right() {
        assert!(!evaluate("a|b&c", &["a"]));
        assert!(evaluate("a|(b&c)", &["a"]));
        assert!(evaluate("[a*2&b*1]", &["b"]));
        assert!(evaluate("GPU_SKU:P40,x", &["x", "GPU_SKU:P40"]));
    }

    #[test]
    fn conjunction_preserves_each_operand() {
        let [left, right] = ["a|b", "c|d"].map(|text| text.parse::<Constraint>().unwrap());
        let both = left.and(&right).to_string();
        assert!(
            evaluate(&both, &["a", "d"]) && !evaluate(&both, &["d"]) && !evaluate(&both, &["a"])
        );
    }

    #[test]
    fn rejects_malformed_and_deeply_nested_expressions() {
        for text in ["", "a&", "(a", "a b", "a*", "a)", &"(".repeat(100_000)] {
            assert!(text.parse::<Constraint>().is_err(), "{text:.20}");
        }
    }
}
