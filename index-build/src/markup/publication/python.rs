//! Evaluates the lists of strings that a Python module assigns, without executing it.

use std::collections::HashMap;

/// Limits the growth from statements such as `a += a`.
const MAX_LIST_ITEMS: usize = 1000;
const MAX_PARENTHESIS_DEPTH: usize = 32;
const COMPOUND_KEYWORDS: [&str; 10] = [
    "if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def",
];

/// The value of a variable after the last statement of a module.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum ListValue {
    Unassigned,
    Known {
        /// The items that the list has in every execution.
        definite: Vec<String>,
        /// The items that it has in at least one.
        possible: Vec<String>,
    },
    /// The statement at `line` may change the list in a way that only execution shows.
    Unknown {
        line: usize,
    },
}

#[derive(Debug, PartialEq)]
enum PythonToken<'a> {
    Name(&'a str),
    String(String),
    /// An f-string with a replacement field, or a string with an escape that is not decoded.
    DynamicString,
    Symbol(char),
}

use PythonToken::{Name, Symbol};

struct PythonStatement<'a> {
    tokens: Vec<PythonToken<'a>>,
    line: usize,
    /// Whether it is inside a compound statement, and so may not execute.
    is_conditional: bool,
}

/// The module-level variables, by name.
#[derive(Default)]
pub(super) struct PythonModule<'a> {
    variables: HashMap<&'a str, ListValue>,
    /// The line of the last `import *`, `exec` or `globals`, which can assign any variable.
    dynamic_line: Option<usize>,
}

impl<'a> PythonModule<'a> {
    /// `source` must have `\n` line endings.
    pub(super) fn evaluate(source: &'a str) -> Self {
        let mut module = Self::default();
        for statement in split_statements(source) {
            module.apply_statement(&statement);
        }
        module
    }

    pub(super) fn get_list(&self, name: &str) -> ListValue {
        match (self.variables.get(name), self.dynamic_line) {
            (Some(value), _) => value.clone(),
            (None, Some(line)) => ListValue::Unknown { line },
            (None, None) => ListValue::Unassigned,
        }
    }

    fn apply_statement(&mut self, statement: &PythonStatement<'a>) {
        let tokens = &statement.tokens[..];
        if assigns_any_variable(tokens) {
            self.variables.clear();
            self.dynamic_line = Some(statement.line);
            return;
        }
        if let Some((name, value)) = self.evaluate_assignment(statement) {
            self.variables.insert(name, value);
            return;
        }
        // Any other use of a variable may modify or alias it.
        for token in tokens {
            if let Name(name) = token {
                self.variables.insert(
                    name,
                    ListValue::Unknown {
                        line: statement.line,
                    },
                );
            }
        }
    }

    /// Evaluates `=`, `+=`, `append` or `extend`, and returns the variable with its new value.
    fn evaluate_assignment(&self, statement: &PythonStatement<'a>) -> Option<(&'a str, ListValue)> {
        let [Name(name), tokens @ ..] = &statement.tokens[..] else {
            return None;
        };
        let (is_append, (mut definite, mut possible)) = match tokens {
            // After `a = b`, a change to one is a change to the other.
            [Symbol('='), Name(_)] => return None,
            [Symbol('='), expression @ ..] => (false, self.evaluate_sum(expression, 0)?),
            [Symbol(':'), annotated @ ..] => {
                let index = annotated.iter().position(|token| *token == Symbol('='))?;
                (false, self.evaluate_sum(&annotated[index + 1..], 0)?)
            }
            [Symbol('+'), Symbol('='), expression @ ..]
            | [
                Symbol('.'),
                Name("extend"),
                Symbol('('),
                expression @ ..,
                Symbol(')'),
            ] => (true, self.evaluate_sum(expression, 0)?),
            [
                Symbol('.'),
                Name("append"),
                Symbol('('),
                item @ ..,
                Symbol(')'),
            ] => (true, self.evaluate_items(item, 0)?),
            _ => return None,
        };
        if is_append || statement.is_conditional {
            let (mut old_definite, old_possible) = match self.get_list(name) {
                ListValue::Known { definite, possible } => (definite, possible),
                ListValue::Unassigned if !is_append => (definite.clone(), Vec::new()),
                ListValue::Unassigned => return None,
                unknown @ ListValue::Unknown { .. } => return Some((name, unknown)),
            };
            if !is_append {
                old_definite.retain(|item| definite.contains(item));
            } else if !statement.is_conditional {
                old_definite.append(&mut definite);
            }
            definite = old_definite;
            possible.splice(..0, old_possible);
        }
        (possible.len() <= MAX_LIST_ITEMS)
            .then_some((name, ListValue::Known { definite, possible }))
    }

    /// Evaluates lists, tuples and variables joined by `+`, to the definite and possible items.
    fn evaluate_sum(
        &self,
        tokens: &[PythonToken],
        depth: usize,
    ) -> Option<(Vec<String>, Vec<String>)> {
        if depth > MAX_PARENTHESIS_DEPTH {
            return None;
        }
        let (mut definite, mut possible) = (Vec::new(), Vec::new());
        for operand in split_top_level(tokens, '+') {
            let (more_definite, more_possible) = match operand {
                [Name(name)] => match self.get_list(name) {
                    ListValue::Known { definite, possible } => (definite, possible),
                    _ => return None,
                },
                [Symbol('('), inner @ .., Symbol(')')]
                    if split_top_level(inner, ',').count() == 1 && !inner.is_empty() =>
                {
                    self.evaluate_sum(inner, depth + 1)?
                }
                [Symbol('['), items @ .., Symbol(']')] | [Symbol('('), items @ .., Symbol(')')] => {
                    self.evaluate_items(items, depth + 1)?
                }
                _ => return None,
            };
            definite.extend(more_definite);
            possible.extend(more_possible);
            if possible.len() > MAX_LIST_ITEMS {
                return None;
            }
        }
        Some((definite, possible))
    }

    /// Evaluates comma-separated string literals and `*list` expressions.
    fn evaluate_items(
        &self,
        tokens: &[PythonToken],
        depth: usize,
    ) -> Option<(Vec<String>, Vec<String>)> {
        let (mut definite, mut possible) = (Vec::new(), Vec::new());
        for item in split_top_level(tokens, ',').filter(|item| !item.is_empty()) {
            if let [Symbol('*'), list @ ..] = item {
                let (more_definite, more_possible) = self.evaluate_sum(list, depth + 1)?;
                definite.extend(more_definite);
                possible.extend(more_possible);
            } else {
                let text = concatenate_literals(item)?;
                definite.push(text.clone());
                possible.push(text);
            }
            if possible.len() > MAX_LIST_ITEMS {
                return None;
            }
        }
        Some((definite, possible))
    }
}

/// The string literals in the statements of `source` that mention the variable `name`.
pub(super) fn list_related_literals(source: &str, name: &str) -> Vec<String> {
    (split_statements(source).into_iter())
        .filter(|statement| statement.tokens.contains(&Name(name)))
        .flat_map(|statement| statement.tokens)
        .filter_map(|token| match token {
            PythonToken::String(text) => Some(text),
            _ => None,
        })
        .collect()
}

fn assigns_any_variable(tokens: &[PythonToken]) -> bool {
    tokens.windows(2).any(|pair| {
        matches!(
            pair,
            [Name("import"), Symbol('*')] | [Name("exec" | "execfile" | "globals"), Symbol('(')]
        )
    })
}

/// Joins adjacent string literals, as Python does.
fn concatenate_literals(tokens: &[PythonToken]) -> Option<String> {
    let literals = tokens.iter().map(|token| match token {
        PythonToken::String(text) => Some(text.as_str()),
        _ => None,
    });
    literals.collect()
}

/// Splits `tokens` at each `separator` that is outside brackets.
fn split_top_level<'t, 'a>(
    tokens: &'t [PythonToken<'a>],
    separator: char,
) -> impl Iterator<Item = &'t [PythonToken<'a>]> {
    let mut depth = 0;
    tokens.split(move |token| {
        depth = update_bracket_depth(depth, token);
        depth == 0 && *token == Symbol(separator)
    })
}

fn update_bracket_depth(depth: usize, token: &PythonToken) -> usize {
    match token {
        Symbol('(' | '[' | '{') => depth + 1,
        Symbol(')' | ']' | '}') => depth.saturating_sub(1),
        _ => depth,
    }
}

/// Splits `source` at newlines, semicolons and the colons of compound statements, outside brackets.
fn split_statements(source: &str) -> Vec<PythonStatement<'_>> {
    let mut statements = Vec::new();
    let mut statement = PythonStatement {
        tokens: Vec::new(),
        line: 1,
        is_conditional: false,
    };
    let (mut rest, mut line, mut depth) = (source, 1, 0);
    while let Some((token, remainder)) = scan_token(rest) {
        line += rest[..rest.len() - remainder.len()].matches('\n').count();
        rest = remainder;
        depth = update_bracket_depth(depth, &token);
        let is_compound = matches!(statement.tokens[..], [Name(keyword), ..] if COMPOUND_KEYWORDS.contains(&keyword));
        let is_conditional = match token {
            Symbol('\n') if depth > 0 => continue,
            Symbol('\n') => rest.starts_with([' ', '\t']),
            Symbol(';') if depth == 0 => statement.is_conditional,
            Symbol(':') if depth == 0 && is_compound => true,
            _ => {
                statement.tokens.push(token);
                continue;
            }
        };
        let next = PythonStatement {
            tokens: Vec::new(),
            line,
            is_conditional,
        };
        statements.push(std::mem::replace(&mut statement, next));
    }
    statements.push(statement);
    statements
}

/// Returns the next token after spaces, line continuations and a comment, and the remaining text.
fn scan_token(mut text: &str) -> Option<(PythonToken<'_>, &str)> {
    text = text.trim_start_matches([' ', '\t']);
    while let Some(continued) = text.strip_prefix("\\\n") {
        text = continued.trim_start_matches([' ', '\t']);
    }
    if text.starts_with('#') {
        text = &text[text.find('\n')?..];
    }
    let name_len = text
        .find(|c: char| !c.is_alphanumeric() && c != '_')
        .unwrap_or(text.len());
    let (name, rest) = text.split_at(name_len);
    if rest.starts_with(['"', '\'']) && name.chars().all(|c| "rRuUbBfF".contains(c)) {
        return Some(scan_string(name, rest));
    }
    if !name.is_empty() {
        return Some((Name(name), rest));
    }
    let mut chars = text.chars();
    Some((Symbol(chars.next()?), chars.as_str()))
}

/// Scans the string literal that `text` starts with. `prefix` holds letters such as `r` and `f`.
fn scan_string<'a>(prefix: &str, text: &'a str) -> (PythonToken<'a>, &'a str) {
    let is_triple_quoted = text.starts_with("\"\"\"") || text.starts_with("'''");
    let (quote, body) = text.split_at(if is_triple_quoted { 3 } else { 1 });
    let (mut value, mut is_literal) = (String::new(), true);
    let mut chars = body.chars();
    loop {
        let rest = chars.as_str();
        if let Some(remainder) = rest.strip_prefix(quote) {
            let token = if is_literal {
                PythonToken::String(value)
            } else {
                PythonToken::DynamicString
            };
            return (token, remainder);
        }
        match chars.next() {
            None => return (PythonToken::DynamicString, rest),
            Some('\n') if !is_triple_quoted => return (PythonToken::DynamicString, rest),
            Some('\\') => match chars.next() {
                Some(c) if prefix.contains(['r', 'R']) => value.extend(['\\', c]),
                Some(c @ ('\\' | '"' | '\'')) => value.push(c),
                _ => is_literal = false,
            },
            Some('{') if prefix.contains(['f', 'F']) => is_literal = false,
            Some(c) => value.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Formats the value of `x` as `definite|possible`.
    fn evaluate_x(source: &str) -> String {
        match PythonModule::evaluate(source).get_list("x") {
            ListValue::Unassigned => "unassigned".into(),
            ListValue::Known { definite, possible } => {
                format!("{}|{}", definite.join(" "), possible.join(" "))
            }
            ListValue::Unknown { line } => format!("unknown at {line}"),
        }
    }

    #[test]
    fn evaluates_literals_and_appends() {
        for source in [
            "x = ['a', \"b\"]",
            "x = [  # it's ] here\n  'a',\n  # 'c',\n  u'b',\n]\n",
            "x: list[str] = ['a']\nx += ['b']",
            "x = []; x.append('a'); x.extend(('b',))",
            "x = ['c']\nx = ('a', r'b')",
            "y = ['a']\nx = y + \\\n  ['' 'b']",
            "y = ['a']\nx = ([*y] + ['b'])",
            "x = ['a', 'b']\n'''\nx = []\n'''\n# x = []\ns = \"x = []\"",
            "from base import *\nx = ['a', 'b']",
        ] {
            assert_eq!(evaluate_x(source), "a b|a b", "{source}");
        }
        assert_eq!(evaluate_x("# x = ['a']\nxx = ['b']"), "unassigned");
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(10),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn quoting_comments_and_layout_do_not_change_a_list(
            items in proptest::collection::vec("[]a-cé#'\"\\\\;:,+={}()\\[*/]{0,6}", 0..5),
            quote in "'|\"|'''|\"\"\"",
            separator in ", ?|,\n {0,4}|, # [] x='\"]{0,6}\n",
        ) {
            let literals = items.iter().map(|item| {
                let escaped = item.replace('\\', "\\\\").replace('\'', "\\'").replace('"', "\\\"");
                format!("{quote}{escaped}{quote}{separator}")
            });
            let source = format!("x = [{}]", String::from_iter(literals));
            assert_eq!(evaluate_x(&source), format!("{0}|{0}", items.join(" ")), "{source}");
            // Every truncation is invalid Python, and must not yield a partial list.
            for (end, _) in source.char_indices().skip(1) {
                assert!(evaluate_x(&source[..end]).starts_with("unknown"), "{}", &source[..end]);
            }
        }
    }

    #[test]
    fn conditional_statements_add_possible_items() {
        for (source, expected) in [
            ("x = ['a']\nif tags.has('p'):\n    x.append('b')", "a|a b"),
            ("x = ['a']\nif y[1:]: pass; x = ['b']", "|a b"),
            (
                "if y:\n  x = ['a']\nelse:\n  x = ['b']\nx += ['c']",
                "c|a b c",
            ),
        ] {
            assert_eq!(evaluate_x(source), expected, "{source}");
        }
    }

    #[test]
    fn other_statements_make_the_value_unknown() {
        for statement in [
            "x = load()",
            "x += [f'{y}.rst']",
            "x = [p for p in y]",
            "x = ['a'] if y else ['b']",
            "x.remove('a')",
            "x[0] = 'b'",
            "y = x; y.append('b')",
            "def setup(app): app.config.x.append('b')",
            "from base import x",
            "from base import *",
            "exec(open('base.py').read())",
            "x = ['b",
        ] {
            assert_eq!(
                evaluate_x(&format!("x = ['a']\n{statement}\nx += ['c']")),
                "unknown at 2",
                "{statement}"
            );
        }
        assert!(evaluate_x(&format!("x = ['a']{}", "\nx += x".repeat(64))).starts_with("unknown"));
    }
}
