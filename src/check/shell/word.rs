//! Parses words, with their quotes, escapes and expansions.

use super::grammar::{ParseResult, ShellParser};
use super::{ShellParseError, VariableUse};
use crate::slurm::options::ArgumentWord;

/// The maximum length of a `<name>`.
const MAX_PLACEHOLDER_BYTES: usize = 80;

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The length of the `<name>` with which `text` starts.
pub(super) fn get_placeholder_length(text: &str) -> Option<usize> {
    let rest = text
        .strip_prefix('<')
        .filter(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic()))?;
    let is_placeholder_byte = |byte: &u8| is_name_byte(*byte) || b" -./".contains(byte);
    let (name, after) = rest.split_at(
        rest.bytes()
            .take(MAX_PLACEHOLDER_BYTES)
            .take_while(is_placeholder_byte)
            .count(),
    );
    // `<in >out` and `<in 2>err` are real redirections.
    let is_redirection = name.ends_with([' ', '-']) || name.ends_with(" 1") || name.ends_with(" 2");
    (after.starts_with('>') && !is_redirection).then_some(name.len() + 2)
}

impl ShellParser<'_> {
    pub(super) fn skip_whitespace(&mut self) {
        while self.consume(" ")
            || self.consume("\t")
            || self.consume("\r")
            || self.skip_continuation()
        {}
    }

    /// Skips a backslash and the line ending after it. Spaces between the two are recorded, and
    /// then parsed as the continuation that the author intended.
    fn skip_continuation(&mut self) -> bool {
        let Some(after) = self.remaining_text().strip_prefix('\\') else {
            return false;
        };
        let rest = after.trim_start_matches([' ', '\t', '\u{a0}']);
        let has_spaces = rest.len() < after.len();
        let follows_space = self.text[..self.offset].ends_with([' ', '\t']);
        let is_comment = has_spaces && follows_space && rest.starts_with('#');
        if !(rest.starts_with('\n') || rest.starts_with("\r\n") || is_comment) {
            return false;
        }
        self.body
            .broken_continuations
            .extend(has_spaces.then(|| self.offset..self.text.len() - rest.len()));
        self.offset = self.text.len() - rest.split_once('\n').map_or(0, |(_, next)| next.len());
        true
    }

    fn next_char(&mut self) -> Option<char> {
        self.remaining_text()
            .chars()
            .next()
            .inspect(|c| self.offset += c.len_utf8())
    }

    /// Parses the next word, if one starts here. Its text keeps expansions verbatim.
    pub(super) fn parse_word(&mut self) -> ParseResult<Option<ArgumentWord>> {
        let mut word = ArgumentWord {
            span: self.offset..self.offset,
            ..ArgumentWord::default()
        };
        while let Some(c) = self.remaining_text().chars().next() {
            let start = self.offset;
            let is_first = start == word.span.start;
            match c {
                '#' if is_first => break,
                '`' if self.is_in_backticks => break,
                '\\' if self.skip_continuation() => {}
                '\\' => {
                    self.offset += 1;
                    word.text.extend(self.next_char());
                }
                '\'' => self.parse_single_quoted(&mut word, false)?,
                '$' if self.remaining_text().starts_with("$'") => {
                    self.offset += 1;
                    self.parse_single_quoted(&mut word, true)?;
                }
                '"' => self.parse_double_quoted(&mut word)?,
                '$' | '`' => self.parse_expansion(&mut word)?,
                '<' | '>' | '(' => {
                    if !self.skip_bracketed(&word.text)? {
                        break;
                    }
                    word.has_expansion = true;
                    word.text.push_str(&self.text[start..self.offset]);
                }
                ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | ')' => break,
                _ => {
                    self.body
                        .unquoted_non_ascii
                        .extend((!c.is_ascii()).then_some(start));
                    word.has_expansion |= c == '{' || (c == '~' && is_first);
                    word.text.extend(self.next_char());
                }
            }
        }
        word.span.end = self.offset;
        Ok((!word.span.is_empty()).then_some(word))
    }

    /// Skips a `<name>`, a process substitution, an array or a pattern group, if one comes next.
    fn skip_bracketed(&mut self, before: &str) -> ParseResult<bool> {
        let start = self.offset;
        if let Some(length) = get_placeholder_length(self.remaining_text()) {
            self.offset += length;
            self.body.placeholders.push(start..self.offset);
        } else if self.consume("<(") || self.consume(">(") {
            self.parse_subshell(start..self.offset, ")")?;
        } else if before.ends_with(['=', '@', '?', '*', '+', '!']) && self.consume("(") {
            self.parse_nested(|parser| {
                while parser
                    .skip_lines()
                    .and_then(|()| parser.parse_word())?
                    .is_some()
                    || parser.consume("|")
                {}
                if parser.consume(")") {
                    Ok(())
                } else {
                    Err(ShellParseError::Unclosed(start..start + 1, ")".to_owned()))
                }
            })?;
        }
        Ok(self.offset > start)
    }

    fn parse_single_quoted(&mut self, word: &mut ArgumentWord, has_escapes: bool) -> ParseResult {
        let opening = self.offset..self.offset + 1;
        self.offset += 1;
        loop {
            match self.next_char() {
                None => return Err(ShellParseError::Unclosed(opening, "'".to_owned())),
                Some('\'') => return Ok(()),
                Some('\\') if has_escapes => word.text.extend(self.next_char()),
                Some(c) => word.text.push(c),
            }
        }
    }

    fn parse_double_quoted(&mut self, word: &mut ArgumentWord) -> ParseResult {
        let opening = self.offset..self.offset + 1;
        self.offset += 1;
        loop {
            if self.remaining_text().starts_with(['$', '`']) {
                self.parse_expansion(word)?;
                continue;
            }
            match self.next_char() {
                None => return Err(ShellParseError::Unclosed(opening, "\"".to_owned())),
                Some('"') => return Ok(()),
                Some('\\') => word.text.extend(self.next_char().filter(|c| *c != '\n')),
                Some(c) => word.text.push(c),
            }
        }
    }

    /// Parses an expansion that starts with `$` or a backtick.
    fn parse_expansion(&mut self, word: &mut ArgumentWord) -> ParseResult {
        let start = self.offset;
        if self.consume("`") {
            self.parse_subshell(start..self.offset, "`")?;
        } else if self.remaining_text().starts_with("$((") {
            self.offset += 1;
            self.parse_arithmetic()?;
        } else if self.consume("$(") {
            self.parse_subshell(start..self.offset, ")")?;
        } else if self.consume("${") {
            self.parse_nested(|parser| parser.parse_braced_expansion(start))?;
        } else {
            self.offset += 1;
            if !self.consume("$") {
                self.parse_variable_name();
            }
        }
        word.has_expansion = true;
        word.text.push_str(&self.text[start..self.offset]);
        Ok(())
    }

    /// Parses a variable's name, and records the use.
    fn parse_variable_name(&mut self) -> Option<&mut VariableUse> {
        let name = self.offset
            ..self.offset
                + self
                    .remaining_text()
                    .bytes()
                    .take_while(|byte| is_name_byte(*byte))
                    .count();
        self.offset = name.end;
        if name.is_empty() {
            return None;
        }
        self.body.variable_uses.push(VariableUse {
            name,
            has_default: self.is_in_default_value,
            removes_suffix: false,
            command_index: None,
        });
        self.body.variable_uses.last_mut()
    }

    /// Parses what follows `${`.
    fn parse_braced_expansion(&mut self, start: usize) -> ParseResult {
        let operator = self
            .remaining_text()
            .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let operator = operator.strip_prefix("[0]").unwrap_or(operator);
        self.is_in_default_value |= operator
            .strip_prefix(':')
            .unwrap_or(operator)
            .starts_with(['-', '=', '?', '+']);
        if let Some(variable_use) = self.parse_variable_name() {
            variable_use.removes_suffix = operator.starts_with('%');
        }
        let mut inner = ArgumentWord::default();
        loop {
            match self.remaining_text().chars().next() {
                None => return Err(ShellParseError::Unclosed(start..start + 2, "}".to_owned())),
                Some('$' | '`') => self.parse_expansion(&mut inner)?,
                Some('"') => self.parse_double_quoted(&mut inner)?,
                Some('\'') => self.parse_single_quoted(&mut inner, false)?,
                Some(c) => {
                    self.next_char();
                    match c {
                        '}' => return Ok(()),
                        '\\' => drop(self.next_char()),
                        _ => {}
                    }
                }
            }
        }
    }

    /// Parses `((...))`, in which a variable needs no `$`.
    pub(super) fn parse_arithmetic(&mut self) -> ParseResult {
        let (opening, mut paren_depth) = (self.offset..self.offset + 2, 0usize);
        self.parse_nested(|parser| {
            loop {
                match parser.remaining_text().chars().next() {
                    None => return Err(ShellParseError::Unclosed(opening, "))".to_owned())),
                    Some('$') => parser.parse_expansion(&mut ArgumentWord::default())?,
                    Some(c) if c.is_ascii_alphabetic() => drop(parser.parse_variable_name()),
                    Some(c) => {
                        parser.next_char();
                        paren_depth = paren_depth + usize::from(c == '(') - usize::from(c == ')');
                        if paren_depth == 0 {
                            return Ok(());
                        }
                    }
                }
            }
        })
    }
}
