//! Parses commands and the operators between them.
//!
//! ```text
//! list     = { chain (";" | "&" | newline) }
//! chain    = command { ("|" | "&&" | "||") command }
//! command  = "if" list "fi" | ("while" | "until" | "for" words) list "done" | "{" list "}" | "(" list ")"
//!          | "case" word "in" { patterns ")" list ";;" } "esac" | name "()" command | words
//! ```
//!
//! `then`, `else`, `elif` and `do` are treated as separators, so some invalid scripts are accepted.

use super::{BackgroundJob, CommandScope, MAX_DEPTH, ShellBody, ShellParseError, SimpleCommand};
use crate::slurm::options::{ArgumentWord, ByteRange};

pub(super) struct ShellParser<'a> {
    pub text: &'a str,
    pub offset: usize,
    pub body: ShellBody,
    pub scope: CommandScope,
    pub is_in_backticks: bool,
    /// Inside the default value of a `${name:-...}`.
    pub is_in_default_value: bool,
    depth: usize,
    /// The here-documents that start on the next line: the span of each operator, and its
    /// delimiter.
    here_documents: Vec<(ByteRange, String)>,
}

pub(super) type ParseResult<T = ()> = Result<T, ShellParseError>;

impl<'a> ShellParser<'a> {
    pub(super) fn new(text: &'a str, offset: usize) -> Self {
        let (body, scope, here_documents) = Default::default();
        Self {
            text,
            offset,
            body,
            scope,
            is_in_backticks: false,
            is_in_default_value: false,
            depth: 0,
            here_documents,
        }
    }

    pub(super) fn parse(mut self) -> ShellBody {
        let parse_error = self.parse_list().err().or_else(|| {
            let length = self.peek_keyword().len().max(1);
            (!self.remaining_text().is_empty())
                .then(|| ShellParseError::Unexpected(self.offset..self.offset + length))
        });
        ShellBody {
            parse_error,
            ..self.body
        }
    }

    pub(super) fn remaining_text(&self) -> &'a str {
        &self.text[self.offset..]
    }

    pub(super) fn consume(&mut self, text: &str) -> bool {
        let found = self.remaining_text().starts_with(text);
        self.offset += if found { text.len() } else { 0 };
        found
    }

    /// Runs `parse` one nesting level deeper, and restores the scope afterwards.
    pub(super) fn parse_nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        if self.depth == MAX_DEPTH {
            return Err(ShellParseError::TooDeep(self.offset..self.offset));
        }
        let saved = (self.scope, self.is_in_backticks, self.is_in_default_value);
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        (self.scope, self.is_in_backticks, self.is_in_default_value) = saved;
        result
    }

    /// Parses the list that `opening` starts, and consumes `closing`.
    pub(super) fn parse_list_until(&mut self, opening: ByteRange, closing: &str) -> ParseResult {
        self.parse_list()?;
        if self.consume(closing) {
            Ok(())
        } else {
            Err(ShellParseError::Unclosed(opening, closing.to_owned()))
        }
    }

    pub(super) fn parse_subshell(&mut self, opening: ByteRange, closing: &str) -> ParseResult {
        self.parse_nested(|parser| {
            parser.scope.subshell_start = opening.end as u32;
            parser.is_in_backticks |= closing == "`";
            parser.parse_list_until(opening, closing)
        })
    }

    /// Returns the next word if it is short enough to be a reserved word.
    fn peek_keyword(&self) -> &'a str {
        let rest = self.remaining_text();
        let end = rest
            .bytes()
            .take(9)
            .position(|byte| b" \t\r\n;&|()<>`".contains(&byte));
        rest.get(..end.unwrap_or(rest.len()))
            .filter(|word| word.len() < 9)
            .unwrap_or("")
    }

    fn is_at_end_of_list(&self) -> bool {
        let rest = self.remaining_text();
        rest.is_empty()
            || [")", ";;", ";&"].iter().any(|end| rest.starts_with(end))
            || (self.is_in_backticks && rest.starts_with('`'))
            || ["fi", "done", "esac", "}"].contains(&self.peek_keyword())
    }

    /// Skips whitespace, comments and newlines, and the here-documents that follow them.
    pub(super) fn skip_lines(&mut self) -> ParseResult {
        loop {
            self.skip_whitespace();
            if self.remaining_text().starts_with('#') {
                let ends_comment = |c| c == '\n' || (c == '`' && self.is_in_backticks);
                let end = self.offset
                    + self
                        .remaining_text()
                        .find(ends_comment)
                        .unwrap_or(self.remaining_text().len());
                self.body.comments.push(self.offset..end);
                self.offset = end;
            }
            if !self.consume("\n") {
                return Ok(());
            }
            for (opening, delimiter) in std::mem::take(&mut self.here_documents) {
                let mut lines = self
                    .remaining_text()
                    .split_inclusive('\n')
                    .inspect(|line| self.offset += line.len());
                if !lines.any(|line| line.trim() == delimiter) {
                    return Err(ShellParseError::Unclosed(opening, delimiter));
                }
            }
        }
    }

    fn parse_list(&mut self) -> ParseResult {
        loop {
            self.skip_lines()?;
            if self.is_at_end_of_list() {
                return Ok(());
            }
            let (start, first) = (self.offset, self.body.commands.len());
            self.parse_and_or_list()?;
            let commands = first..self.body.commands.len();
            if self.consume("&") {
                self.body.background_jobs.push(BackgroundJob {
                    ampersand_offset: self.offset - 1,
                    commands,
                    scope: self.scope,
                });
            } else if self.depth == 0
                && self.body.commands[commands]
                    .last()
                    .is_some_and(SimpleCommand::ends_script)
            {
                // The rest never runs, and may be data.
                self.offset = self.text.len();
            } else if !self.is_at_end_of_list() && !self.consume(";") && self.offset == start {
                return Err(ShellParseError::Unexpected(start..start + 1));
            }
        }
    }

    fn parse_and_or_list(&mut self) -> ParseResult {
        let (saved, first) = (self.scope, self.body.commands.len());
        let mut has_alternative = false;
        loop {
            self.parse_command()?;
            self.skip_whitespace();
            self.scope.subshell_start = saved.subshell_start;
            if self.consume("||") {
                has_alternative = true;
            } else if self.consume("&&") {
                self.scope.is_conditional = true;
            } else if self.consume("|&") || self.consume("|") {
                self.scope.subshell_start = self.offset as u32;
            } else {
                break;
            }
            self.skip_lines()?;
        }
        self.body.commands[first..]
            .iter_mut()
            .for_each(|command| command.scope.is_conditional |= has_alternative);
        self.scope = saved;
        Ok(())
    }

    fn parse_command(&mut self) -> ParseResult {
        while ["then", "else", "elif", "do", "!"].contains(&self.peek_keyword())
            || (self.peek_keyword() == "time" && is_timed_compound(self.remaining_text()))
        {
            self.offset += self.peek_keyword().len();
            self.skip_lines()?;
        }
        let keyword = self.peek_keyword();
        let opening = self.offset..self.offset + keyword.len().max(1);
        if self.remaining_text().starts_with("((") {
            self.parse_arithmetic()?;
        } else if self.consume("(") {
            self.parse_subshell(opening, ")")?;
        } else if [
            "if", "while", "until", "for", "select", "case", "{", "function",
        ]
        .contains(&keyword)
        {
            self.parse_nested(|parser| parser.parse_compound_command(keyword, opening))?;
        } else if self.is_at_end_of_list() {
            return Ok(());
        } else {
            return self.parse_simple_command();
        }
        self.skip_whitespace();
        while self.skip_redirection()? {
            self.skip_whitespace();
        }
        Ok(())
    }

    fn parse_compound_command(&mut self, keyword: &str, opening: ByteRange) -> ParseResult {
        self.offset = opening.end;
        self.skip_whitespace();
        match keyword {
            "{" => self.parse_list_until(opening, "}"),
            "if" => {
                self.scope.is_conditional = true;
                self.parse_list_until(opening, "fi")
            }
            "case" => self.parse_case(opening),
            "function" => self.parse_word().and_then(|name| self.parse_function(name)),
            _ => {
                if ["for", "select"].contains(&keyword) && !self.remaining_text().starts_with("((")
                {
                    self.offset = opening.start;
                    self.parse_simple_command()?;
                }
                self.scope.loop_start.get_or_insert(opening.start as u32);
                self.parse_list_until(opening, "done")
            }
        }
    }

    fn parse_case(&mut self, opening: ByteRange) -> ParseResult {
        let first_use = self.body.variable_uses.len();
        let keyword = ArgumentWord {
            text: "case".to_owned(),
            span: opening.clone(),
            ..ArgumentWord::default()
        };
        let words = [keyword].into_iter().chain(self.parse_word()?).collect();
        self.push_command(words, first_use, self.body.unquoted_non_ascii.len());
        self.skip_lines()?;
        self.consume("in");
        self.scope.is_conditional = true;
        loop {
            self.skip_lines()?;
            if self.peek_keyword() == "esac" || self.remaining_text().is_empty() {
                return self.parse_list_until(opening, "esac");
            }
            while self.consume("(") || self.consume("|") || self.parse_word()?.is_some() {
                self.skip_whitespace();
            }
            if !self.consume(")") {
                return Err(ShellParseError::Unclosed(opening, "esac".to_owned()));
            }
            self.parse_list()?;
            let _ = self.consume(";;&") || self.consume(";;") || self.consume(";&");
        }
    }

    /// Parses what follows a function's name.
    fn parse_function(&mut self, name: Option<ArgumentWord>) -> ParseResult {
        self.body.functions.extend(name.map(|name| name.text));
        self.skip_whitespace();
        if let Some(rest) = self
            .remaining_text()
            .strip_prefix('(')
            .and_then(|rest| rest.trim_start_matches(' ').strip_prefix(')'))
        {
            self.offset = self.text.len() - rest.len();
        }
        self.skip_lines()?;
        self.scope.is_in_function = true;
        self.parse_command()
    }

    fn parse_simple_command(&mut self) -> ParseResult {
        let (first_use, first_non_ascii) = (
            self.body.variable_uses.len(),
            self.body.unquoted_non_ascii.len(),
        );
        let mut words: Vec<ArgumentWord> = Vec::new();
        let mut is_in_test = false;
        loop {
            self.skip_whitespace();
            if is_in_test
                && self
                    .remaining_text()
                    .starts_with(['(', ')', '<', '>', '&', '|', '\n'])
            {
                self.offset += 1;
            } else if words.len() == 1 && self.remaining_text().starts_with('(') {
                return self.parse_nested(|parser| parser.parse_function(words.pop()));
            } else if !self.skip_redirection()? {
                let Some(word) = self.parse_word()? else {
                    break;
                };
                is_in_test = if words.is_empty() {
                    word.text == "[["
                } else {
                    is_in_test && word.text != "]]"
                };
                words.push(word);
            }
        }
        self.push_command(words, first_use, first_non_ascii);
        Ok(())
    }

    fn push_command(&mut self, words: Vec<ArgumentWord>, first_use: usize, first_non_ascii: usize) {
        if words.is_empty() {
            return;
        }
        let command = SimpleCommand::new(words, self.scope);
        for variable_use in &mut self.body.variable_uses[first_use..] {
            variable_use
                .command_index
                .get_or_insert(self.body.commands.len());
        }
        if command.is_print_only() {
            self.body.unquoted_non_ascii.truncate(first_non_ascii);
        }
        self.body.commands.push(command);
    }

    /// Skips one redirection, if one comes next.
    fn skip_redirection(&mut self) -> ParseResult<bool> {
        let operator = self
            .remaining_text()
            .trim_start_matches(|c: char| c.is_ascii_digit());
        let operators = [
            "<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", "<&", ">|", "<>", ">", "<",
        ];
        let found = operators
            .into_iter()
            .find(|candidate| operator.starts_with(candidate));
        let starts_word = |found: &&str| {
            found.len() == 1
                && (operator[1..].starts_with('(')
                    || super::word::get_placeholder_length(operator).is_some())
        };
        let Some(found) = found.filter(|found| !starts_word(found)) else {
            return Ok(false);
        };
        let start = self.text.len() - operator.len();
        self.offset = start + found.len();
        self.skip_whitespace();
        if let (Some(delimiter), "<<" | "<<-") = (self.parse_word()?, found) {
            self.here_documents
                .push((start..delimiter.span.end, delimiter.text));
        }
        Ok(true)
    }
}

fn is_timed_compound(rest: &str) -> bool {
    let next = rest["time".len()..].trim_start_matches(' ');
    ["{", "(", "for ", "while ", "if "]
        .iter()
        .any(|opening| next.starts_with(opening))
}
