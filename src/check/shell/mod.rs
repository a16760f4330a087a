//! Parses a script's body as a Bourne shell does, into flat lists for the rules. Nothing is
//! expanded or executed.

mod grammar;
mod word;

use std::collections::BTreeSet;

use crate::slurm::options::{ArgumentWord, ByteRange};

/// The maximum nesting depth of compound commands, substitutions and quotes.
pub(super) const MAX_DEPTH: usize = 64;

/// Programs that execute their arguments as a command.
const WRAPPERS: [&str; 9] = [
    "time", "env", "nohup", "exec", "command", "nice", "stdbuf", "timeout", "setsid",
];

#[derive(Debug, Default)]
pub(super) struct ShellBody {
    /// In the order in which they end: a substitution precedes the command that contains it.
    pub commands: Vec<SimpleCommand>,
    pub background_jobs: Vec<BackgroundJob>,
    pub variable_uses: Vec<VariableUse>,
    /// The names of the functions that the script defines.
    pub functions: BTreeSet<String>,
    pub comments: Vec<ByteRange>,
    /// Each backslash that has only spaces or a comment between it and the line ending, with those
    /// spaces.
    pub broken_continuations: Vec<ByteRange>,
    /// Each `<name>`, which a shell parses as two redirections.
    pub placeholders: Vec<ByteRange>,
    /// The offsets of unquoted non-ASCII characters, except in text that is only printed.
    pub unquoted_non_ascii: Vec<usize>,
    /// Why parsing stopped before the end of the script.
    pub parse_error: Option<ShellParseError>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum ShellParseError {
    /// The span of an opening token, and the closing token that is missing.
    Unclosed(ByteRange, String),
    Unexpected(ByteRange),
    TooDeep(ByteRange),
}

/// The constructs that enclose a command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct CommandScope {
    /// The offset of the outermost enclosing loop.
    pub loop_start: Option<u32>,
    pub is_in_function: bool,
    /// It runs only in some cases, or its failure is handled.
    pub is_conditional: bool,
    /// The offset of its subshell; 0 is the script's own shell.
    pub subshell_start: u32,
}

/// A simple command.
#[derive(Debug)]
pub(super) struct SimpleCommand {
    /// At least one. Redirections are omitted.
    pub words: Box<[ArgumentWord]>,
    /// The index of the program's name, after assignments and wrappers such as `time`.
    program: usize,
    pub scope: CommandScope,
}

/// Commands that an `&` runs in the background.
#[derive(Debug)]
pub(super) struct BackgroundJob {
    pub ampersand_offset: usize,
    /// Indices into `ShellBody::commands`.
    pub commands: ByteRange,
    pub scope: CommandScope,
}

/// The expansion of a variable.
#[derive(Debug)]
pub(super) struct VariableUse {
    pub name: ByteRange,
    /// It has a default, as in `${name:-1}`, or is part of another variable's default.
    pub has_default: bool,
    /// `${name%...}`.
    pub removes_suffix: bool,
    /// An index into `ShellBody::commands`.
    pub command_index: Option<usize>,
}

/// Parses `text` from the offset `start`.
pub(super) fn parse_body(text: &str, start: usize) -> ShellBody {
    grammar::ShellParser::new(text, start).parse()
}

pub(super) fn get_basename(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The name and value of `name=value`.
fn parse_assignment(word: &str) -> Option<(&str, &str)> {
    let (target, value) = word.split_once('=')?;
    let name = target.trim_end_matches('+').split('[').next()?;
    (!name.is_empty() && name.bytes().all(word::is_name_byte)).then_some((name, value))
}

impl SimpleCommand {
    fn new(words: Vec<ArgumentWord>, scope: CommandScope) -> Self {
        let mut follows_wrapper = false;
        let precedes_program = |word: &ArgumentWord| {
            let is_wrapper = WRAPPERS.contains(&get_basename(&word.text));
            let is_wrapper_option = follows_wrapper
                && word
                    .text
                    .starts_with(|c: char| c == '-' || c.is_ascii_digit());
            follows_wrapper |= is_wrapper;
            is_wrapper || is_wrapper_option || parse_assignment(&word.text).is_some()
        };
        let is_lookup = words[0].text == "command"
            && words.get(1).is_some_and(|word| word.text.starts_with('-'));
        let program = if is_lookup {
            0
        } else {
            words
                .iter()
                .map(precedes_program)
                .take_while(|is_prefix| *is_prefix)
                .count()
        };
        Self {
            words: words.into(),
            program,
            scope,
        }
    }

    pub(super) fn program(&self) -> Option<&ArgumentWord> {
        self.words.get(self.program)
    }

    /// The program's basename; empty if the command has only assignments.
    pub(super) fn name(&self) -> &str {
        self.program().map_or("", |word| get_basename(&word.text))
    }

    pub(super) fn arguments(&self) -> &[ArgumentWord] {
        self.words.get(self.program + 1..).unwrap_or_default()
    }

    pub(super) fn has_argument(&self, text: &str) -> bool {
        self.arguments().iter().any(|word| word.text == text)
    }

    pub(super) fn span(&self) -> ByteRange {
        self.words[0].span.start..self.words[self.words.len() - 1].span.end
    }

    fn ends_script(&self) -> bool {
        !self.scope.is_conditional
            && !self.scope.is_in_function
            && self.scope.subshell_start == 0
            && self.scope.loop_start.is_none()
            && (self.name() == "exit" || (self.words[0].text == "exec" && self.program().is_some()))
    }

    pub(super) fn is_print_only(&self) -> bool {
        matches!(self.name(), "echo" | "printf" | ":")
    }

    /// Each variable that it sets: the name, the value, and the word.
    pub(super) fn list_assignments(&self) -> impl Iterator<Item = (&str, &str, &ArgumentWord)> {
        let is_declaration = matches!(
            self.name(),
            "export" | "declare" | "typeset" | "local" | "readonly"
        );
        let words = if is_declaration {
            &self.words[..]
        } else {
            &self.words[..self.program]
        };
        words.iter().filter_map(|word| {
            parse_assignment(&word.text).map(|(name, value)| (name, value, word))
        })
    }
}

impl ShellBody {
    pub(super) fn list_assignments(&self) -> impl Iterator<Item = (&str, &str, &ArgumentWord)> {
        self.commands
            .iter()
            .flat_map(SimpleCommand::list_assignments)
    }

    /// The commands that do more than print.
    pub(super) fn list_non_printing_commands(&self) -> impl Iterator<Item = &SimpleCommand> {
        self.commands
            .iter()
            .filter(|command| !command.is_print_only())
    }

    /// Each module that the script loads.
    pub(super) fn list_loaded_modules(&self) -> impl Iterator<Item = &ArgumentWord> {
        self.commands
            .iter()
            .filter(|command| is_module_load(command))
            .flat_map(SimpleCommand::arguments)
            .filter(|word| is_module_name(word))
    }
}

fn is_module_name(word: &ArgumentWord) -> bool {
    !word.text.starts_with('-') && word.text != "load" && word.text != "add"
}

fn is_module_load(command: &SimpleCommand) -> bool {
    match command.name() {
        "module" => command.has_argument("load") || command.has_argument("add"),
        "spack" => command.has_argument("load"),
        name => name == "ml" && !command.has_argument("unload"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_command_names(script: &str) -> String {
        let body = parse_body(script, 0);
        assert_eq!(body.parse_error, None, "{script}");
        body.commands
            .iter()
            .map(SimpleCommand::name)
            .filter(|name| !name.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn finds_commands_in_every_construct() {
        assert_eq!(
            list_command_names("X=1 time /bin/a 2>&1 | b && ! c; x=$(d `e`) y=(1 2)\nf <(g) &>log"),
            "a b c e d g f"
        );
        assert_eq!(
            list_command_names("if a; then b; elif [[ $x < (y) ]]; then c; else d; fi"),
            "a b [[ c d"
        );
        assert_eq!(
            list_command_names("for ((i=0;i<2;i++)); do a; done; for x in do done; do b; done"),
            "a for b"
        );
        assert_eq!(
            list_command_names(
                "case $x in (a|b) c;; *.d) e ;& f) esac; g() { h; }; function i { j; }"
            ),
            "case c e h j"
        );
    }

    #[test]
    fn quoted_text_and_here_documents_are_not_commands() {
        assert_eq!(
            list_command_names("a 'b; c' \"d $((1<<2)) ${e:-;}\" f#g \\\n h # i; j\nk"),
            "a k"
        );
        assert_eq!(
            list_command_names("a <<-'END' | b <<X\n\tc\n\tEND\nd'\nX\ne <<< f"),
            "a b e"
        );
    }

    #[test]
    fn records_background_jobs() {
        let body = parse_body(
            "a; for i in 1; do b; c & done; { d; e; } &\nf | while g; do h & done",
            0,
        );
        let actual: Vec<_> = body
            .background_jobs
            .iter()
            .map(|job| {
                (
                    job.commands.len(),
                    job.scope.loop_start.is_some(),
                    job.scope.subshell_start > 0,
                )
            })
            .collect();
        assert_eq!(
            actual,
            [(1, true, false), (2, false, false), (1, true, true)]
        );
    }

    #[test]
    fn reports_parse_errors() {
        assert_eq!(
            parse_body("a\nif b; then", 0).parse_error,
            Some(ShellParseError::Unclosed(2..4, "fi".into()))
        );
        assert_eq!(
            parse_body("a \"b", 0).parse_error,
            Some(ShellParseError::Unclosed(2..3, "\"".into()))
        );
        assert!(matches!(
            parse_body(&"$(".repeat(100_000), 0).parse_error,
            Some(ShellParseError::TooDeep(_))
        ));
        assert_eq!(parse_body("exit 0\n'(payload", 0).parse_error, None);
    }
}
