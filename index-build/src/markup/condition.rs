//! Evaluates the conditions of Sphinx's `only` and Jinja's `if` in three-valued logic. `None` is a
//! value that depends on how the site is built.

/// Evaluates operands joined by `and`, `or` and `not`. An expression with parentheses is unknown.
pub(super) fn evaluate_condition(
    expression: &str,
    evaluate_operand: impl Fn(&str) -> Option<bool>,
) -> Option<bool> {
    let has_quoted_operator = (expression.split(['"', '\'']).skip(1).step_by(2))
        .any(|literal| literal.contains(" or ") || literal.contains(" and "));
    if expression.contains('(') || has_quoted_operator {
        return None;
    }
    let terms = expression.split(" or ").map(|term| {
        let factors =
            (term.split(" and ").map(str::trim)).map(|factor| match factor.strip_prefix("not ") {
                Some(operand) => evaluate_operand(operand.trim()).map(|value| !value),
                None => evaluate_operand(factor),
            });
        combine_values(factors, false)
    });
    combine_values(terms, true)
}

/// The disjunction of `values` if `dominant` is true, and otherwise their conjunction.
fn combine_values(values: impl Iterator<Item = Option<bool>>, dominant: bool) -> Option<bool> {
    let mut result = Some(!dominant);
    for value in values {
        if value == Some(dominant) {
            return value;
        }
        result = result.and(value);
    }
    result
}

/// The value of a Sphinx tag in an HTML build. Any other tag can be set with `sphinx-build -t`.
pub(super) fn evaluate_sphinx_tag(tag: &str) -> Option<bool> {
    match tag
        .trim_start_matches("format_")
        .trim_start_matches("builder_")
    {
        "html" => Some(true),
        "latex" | "latexpdf" | "pdf" | "epub" | "man" | "texinfo" | "text" => Some(false),
        _ => None,
    }
}
