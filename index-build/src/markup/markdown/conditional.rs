//! Removes the branches of Jinja's `{% if %}` that are not known to be published.

use super::fence::Fence;
use crate::markup::PageWarningKind;
use crate::markup::condition::evaluate_condition;
use crate::markup::lines::SourceLine;
use crate::markup::parser::PageParser;

#[derive(Clone, Copy, PartialEq)]
enum BranchState {
    Published,
    /// Every condition so far is false, so a later branch can be published.
    Searching,
    /// Neither this branch nor a later one is known to be published.
    Closed,
}

/// The state of one file's conditionals, between its lines.
#[derive(Default)]
pub(super) struct ConditionalFilter<'a> {
    /// Outermost first. Only the last can be other than `Published`.
    branches: Vec<BranchState>,
    /// The number of open conditionals inside an unpublished branch.
    skipped_depth: usize,
    is_raw: bool,
    fence: Option<Fence<'a>>,
}

impl<'a> ConditionalFilter<'a> {
    /// Returns the published part of `line`, or `None` if that is all of it.
    pub(super) fn filter_line(
        &mut self,
        parser: &mut PageParser,
        line: SourceLine<'a>,
    ) -> Option<String> {
        // Without the macros plugin, a statement in code is an example.
        let protects_code = super::get_macros(parser).is_none();
        let is_example = protects_code && self.track_fence(line);
        if is_example || !line.text.contains("{%") {
            return (!self.is_published()).then(String::new);
        }
        let mut parts = line.text.split("{%");
        let prefix = parts.next().unwrap_or_default();
        let mut backtick_count = prefix.matches('`').count();
        let mut output = String::from(if self.is_published() { prefix } else { "" });
        for part in parts {
            let (statement, rest) = part.split_once("%}").unwrap_or((part, ""));
            let is_code_span = protects_code && backtick_count % 2 == 1;
            backtick_count += part.matches('`').count();
            let is_conditional = !is_code_span
                && self.apply_statement(parser, statement, part.contains("%}"), line.number);
            if self.is_published() {
                output.extend(if is_conditional {
                    ["", rest]
                } else {
                    ["{%", part]
                });
            }
        }
        (output != line.text).then_some(output)
    }

    fn is_published(&self) -> bool {
        (self.branches.last()).is_none_or(|state| *state == BranchState::Published)
    }

    /// Returns whether `line` follows the opening of a code fence that was still open.
    fn track_fence(&mut self, line: SourceLine<'a>) -> bool {
        let previous = self.fence;
        self.fence = match previous {
            Some(open) => (!open.is_closed_by(line.trimmed())).then_some(open),
            None => Fence::parse_code_fence(line),
        };
        previous.is_some()
    }

    /// Returns whether `statement` is part of a conditional. Unless `is_complete`, it continues on
    /// the next line.
    fn apply_statement(
        &mut self,
        parser: &mut PageParser,
        statement: &str,
        is_complete: bool,
        line_number: u32,
    ) -> bool {
        let statement = statement.trim_matches([' ', '\t', '-', '+']);
        let keyword_length = statement.find(|c: char| !c.is_alphabetic());
        let (keyword, condition) = statement.split_at(keyword_length.unwrap_or(statement.len()));
        let condition = is_complete.then_some(condition.trim());
        match (keyword, self.branches.last().copied()) {
            ("raw" | "endraw", _) => {
                self.is_raw = keyword == "raw";
                return false;
            }
            _ if self.is_raw => return false,
            // A loop can have an `else` of its own.
            ("if" | "for", _) if !self.is_published() => self.skipped_depth += 1,
            ("endif" | "endfor", _) if self.skipped_depth > 0 => self.skipped_depth -= 1,
            _ if self.skipped_depth > 0 => {}
            ("if", _) => (self.branches).push(evaluate_branch(parser, condition, line_number)),
            ("elif" | "else", Some(previous)) => {
                self.branches.pop();
                self.branches.push(match (previous, keyword) {
                    (BranchState::Searching, "else") => BranchState::Published,
                    (BranchState::Searching, _) => evaluate_branch(parser, condition, line_number),
                    _ => BranchState::Closed,
                });
            }
            ("endif", Some(_)) => drop(self.branches.pop()),
            _ => return false,
        }
        true
    }
}

fn evaluate_branch(
    parser: &mut PageParser,
    condition: Option<&str>,
    line_number: u32,
) -> BranchState {
    let value = condition
        .and_then(|text| evaluate_condition(text, |operand| evaluate_operand(parser, operand)));
    match value {
        Some(true) => BranchState::Published,
        Some(false) => BranchState::Searching,
        None => {
            parser.add_warning(Some(line_number), PageWarningKind::UnknownCondition);
            BranchState::Closed
        }
    }
}

/// Evaluates a variable, or its comparison with a string literal.
fn evaluate_operand(parser: &PageParser, operand: &str) -> Option<bool> {
    for (operator, expects_equal) in [("==", true), ("!=", false)] {
        if let Some((name, literal)) = operand.split_once(operator) {
            let literal = literal
                .trim()
                .strip_prefix(['"', '\''])?
                .strip_suffix(['"', '\''])?;
            return Some((super::get_variable(parser, name)? == literal) == expects_equal);
        }
    }
    let value = match operand {
        "true" | "True" | "false" | "False" => operand,
        name => super::get_variable(parser, name)?,
    };
    let false_values = ["", "0", "false", "no", "off", "null", "~"];
    Some(!false_values.contains(&value.to_ascii_lowercase().as_str()))
}
