//! What a job runs: the user's batch script or shell command. Its text is never rewritten.

use std::ops::Range;

use super::programs::ProgramKind;
use crate::util::shell::{self, ShellTokenKind};

/// Words that may precede the program of a simple command without being one.
const RESERVED_WORDS: [&str; 10] = [
    "!", "{", "time", "if", "then", "elif", "else", "do", "while", "until",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Workload {
    Script(ScriptCall),
    /// A command that sask starts on the job's tasks.
    Command(ShellCommand),
    /// The value of `--wrap`, which is the whole body of a batch script and gets no launcher.
    Wrapped(ShellCommand),
}

/// A batch script and its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScriptCall {
    /// Unquoted. A leading `~/` or `$NAME/` is not expanded.
    pub path: String,
    /// Shell source, as the user wrote it. It may be empty.
    pub arguments: String,
}

/// Bash source, as the user wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShellCommand(pub String);

/// The part of a [`ShellCommand`] between two control operators.
pub(super) struct ProgramCall<'a> {
    /// The byte range of its variable assignments. It ends where the program starts.
    pub assignments: Range<usize>,
    /// The file name of its program, without the directory.
    pub program: &'a str,
}

impl ScriptCall {
    /// Whether an argument expands a variable of the job, which the shell that calls sbatch lacks.
    pub(super) fn uses_job_variable(&self) -> bool {
        shell::tokenize(&self.arguments)
            .map(|token| &self.arguments[token.span])
            .any(|word| !word.starts_with('\'') && names_job_variable(word))
    }

    /// Returns the path and the arguments as shell source.
    pub fn to_shell(&self) -> String {
        // A path that starts with a dash would be parsed as an option.
        let directory = if self.path.starts_with('-') { "./" } else { "" };
        let separator = if self.arguments.is_empty() { "" } else { " " };
        format!(
            "{directory}{}{separator}{}",
            shell::quote_path(&self.path),
            self.arguments
        )
    }
}

impl ShellCommand {
    pub(super) fn list_program_calls(&self) -> Vec<ProgramCall<'_>> {
        let mut commands = Vec::new();
        let (mut expects_program, mut expects_target, mut first_assignment) = (true, false, None);
        for token in shell::tokenize(&self.0) {
            let (start, text) = (token.span.start, &self.0[token.span]);
            match token.kind {
                ShellTokenKind::ControlOperator => {
                    (expects_program, first_assignment) = (true, None)
                }
                ShellTokenKind::Redirection => expects_target = true,
                ShellTokenKind::Comment => {}
                _ if expects_target => expects_target = false,
                _ if !expects_program || RESERVED_WORDS.contains(&text) => {}
                _ if shell::is_assignment(text) => {
                    first_assignment = first_assignment.or(Some(start))
                }
                _ => {
                    expects_program = false;
                    commands.push(ProgramCall {
                        assignments: first_assignment.unwrap_or(start)..start,
                        program: strip_directory(text),
                    });
                }
            }
        }
        commands
    }

    /// Whether it is one program with arguments and redirections, and no assignment or comment.
    pub(super) fn is_single_program(&self) -> bool {
        self.list_program_calls()
            .first()
            .is_some_and(|command| command.assignments == (0..0))
            && shell::tokenize(&self.0).all(|token| {
                matches!(
                    token.kind,
                    ShellTokenKind::Word | ShellTokenKind::Redirection
                )
            })
    }

    pub(super) fn has_token(&self, kind: ShellTokenKind) -> bool {
        shell::tokenize(&self.0).any(|token| token.kind == kind)
    }

    /// Whether any word is a program of this `kind`.
    pub(super) fn names_program(&self, kind: ProgramKind) -> bool {
        shell::tokenize(&self.0).any(|token| ProgramKind::of(&self.0[token.span]) == Some(kind))
    }

    /// Returns the `N` of `mpirun -np N` or `srun -n N`.
    pub(crate) fn find_task_count(&self) -> Option<u32> {
        let words: Vec<_> = shell::tokenize(&self.0)
            .map(|token| &self.0[token.span])
            .collect();
        let launcher = words
            .iter()
            .position(|word| ["mpirun", "mpiexec", "srun"].contains(&strip_directory(word)))?;
        let mut options = words[launcher + 1..]
            .iter()
            .flat_map(|word| word.split('='));
        // The launcher's options end at the first word that follows no option.
        let mut previous = "-";
        let count = options.find_map(|word| match std::mem::replace(&mut previous, word) {
            "-n" | "-np" | "--np" | "--ntasks" => Some(word.parse().ok()),
            option
                if !option.starts_with('-') && !word.starts_with('-') || word.starts_with("./") =>
            {
                Some(None)
            }
            _ => None,
        });
        count.flatten().filter(|count| *count > 0)
    }

    /// Whether its quotes and parentheses are closed, and no operator lacks its right operand.
    pub(crate) fn is_complete(&self) -> bool {
        let tokens: Vec<_> = shell::tokenize(&self.0).collect();
        let count = |operator| {
            tokens
                .iter()
                .filter(|token| &self.0[token.span.clone()] == operator)
                .count()
        };
        // The body of a here-document is not shell source.
        count("<<") > 0
            || count("(") <= count(")")
                && tokens.last().is_some_and(|last| match last.kind {
                    ShellTokenKind::ControlOperator => {
                        matches!(&self.0[last.span.clone()], "&" | ";" | ")" | "\n")
                    }
                    ShellTokenKind::Word => !self.0.ends_with('\\') || self.0.ends_with("\\\\"),
                    ShellTokenKind::Comment => tokens.len() > 1,
                    _ => false,
                })
    }

    /// Returns its text with a space in place of each line continuation between two words.
    pub(crate) fn join_continuations(&self) -> String {
        let (mut line, mut end) = (String::new(), 0);
        for token in shell::tokenize(&self.0) {
            let gap = &self.0[end..token.span.start];
            line.extend([
                if gap.contains(char::is_control) {
                    " "
                } else {
                    gap
                },
                &self.0[token.span.clone()],
            ]);
            end = token.span.end;
        }
        line
    }

    /// Whether it ends in `&`, so that a shell would exit while it runs.
    pub(super) fn ends_in_background(&self) -> bool {
        let tokens = shell::tokenize(&self.0).filter(|token| token.kind != ShellTokenKind::Comment);
        tokens
            .last()
            .is_some_and(|token| &self.0[token.span] == "&")
    }

    /// Whether `/bin/sh` may run it differently from bash. It errs towards `true`.
    pub(super) fn requires_bash(&self) -> bool {
        const SYNTAX: [&str; 10] = [
            "<(", ">(", "=(", "[[", "&>", "|&", "<<<", "$'", "{", "$RANDOM",
        ];
        const PROGRAMS: [&str; 13] = [
            "source",
            "module",
            "ml",
            "conda",
            "mamba",
            "micromamba",
            "spack",
            "pushd",
            "shopt",
            "declare",
            "let",
            "set",
            "ulimit",
        ];
        let commands = self.list_program_calls();
        let has_program = |programs: &[&str]| {
            commands
                .iter()
                .any(|command| programs.contains(&command.program))
        };
        let is_quoted = |word: &str| {
            word.starts_with(['\'', '"']) && word.ends_with(['\'', '"']) && !word.contains("${")
        };
        let words = shell::tokenize(&self.0).map(|token| &self.0[token.span]);
        words
            .filter(|word| !is_quoted(word))
            .any(|word| word == "time" || SYNTAX.iter().any(|syntax| word.contains(syntax)))
            || self.0.contains("((")
            || self.0.contains(">& ")
            || has_program(&PROGRAMS)
            || has_program(&["echo"]) && (self.0.contains('\\') || self.0.contains("echo -e"))
    }
}

/// Whether `text` starts with `$RUN` or a `$SLURM_` variable, with or without braces.
pub(crate) fn starts_with_job_variable(text: &str) -> bool {
    text.strip_prefix('$').is_some_and(|rest| {
        let mut names = rest
            .trim_start_matches('{')
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        names
            .next()
            .is_some_and(|name| name == "RUN" || name.starts_with("SLURM_"))
    })
}

pub(crate) fn names_job_variable(text: &str) -> bool {
    text.match_indices('$')
        .any(|(index, _)| starts_with_job_variable(&text[index..]))
}

fn strip_directory(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
