//! The history file. Only its owner can read it, and each entry is appended immediately under a
//! lock, so that concurrent REPLs lose no entry. Scripts and logs can contain secrets, so it
//! stores no multi-line text, no shell code and no options of a job's command.

use std::env;
use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustyline::history::{FileHistory, History as _};

use crate::cli::output;
use crate::question;
use crate::render;
use crate::site::paths;

/// A longer entry is a paste, and would slow every later start.
const MAX_ENTRY_BYTES: usize = 2000;
/// Commands that start a line of a script and are not on `PATH`.
const SHELL_BUILTINS: &str = "alias cd conda declare echo eval exec export local ml module \
    printf readonly set setenv source typeset unset";
/// Programs whose names also start questions and sask's own commands.
const QUESTION_WORDS: &str = "as at clear file find free help install last less link look make \
    man more open reset salloc sask sbatch script size split srun sum test time top users which who yes";

const CREDENTIAL_LABELS: [&str; 6] = ["login", "token", "password", "passwd", "secret", "key"];

pub(super) struct History {
    /// `None` after a write has failed.
    path: Option<PathBuf>,
}

impl History {
    pub(super) const MAX_ENTRIES: usize = 500;

    pub(super) fn load(entries: &mut FileHistory) -> Self {
        let path = paths::get_history_path();
        if let Some(path) = &path {
            // The file may not exist yet; any other error is reported by the first append.
            let _ = entries.load(path);
        }
        Self { path }
    }

    pub(super) fn add(&mut self, entries: &mut FileHistory, line: &str) {
        let is_added = is_storable(line)
            && entries
                .add(render::sanitize(line).trim_end())
                .unwrap_or(false);
        if let Some(path) = self.path.as_ref().filter(|_| is_added)
            && let Err(error) = append_entries(entries, path)
        {
            output::print_warning(&format!("history is not kept: {}: {error}", path.display()));
            self.path = None;
        }
    }
}

fn is_storable(line: &str) -> bool {
    line.len() <= MAX_ENTRY_BYTES
        && !line.trim().contains('\n')
        && !is_shell_code(line)
        && !may_hold_secret(line)
}

/// Whether `line` has a command with an argument other than a file's name, or a credential's label
/// before a word that is not English.
fn may_hold_secret(line: &str) -> bool {
    let words: Vec<_> = line.split_whitespace().collect();
    let has_credential = words.windows(2).any(|pair| {
        let label = pair[0].trim_end_matches(':').to_lowercase();
        CREDENTIAL_LABELS
            .iter()
            .any(|suffix| label.ends_with(suffix))
            && (label.starts_with('-')
                || pair[1]
                    .trim_end_matches(['?', '.', ','])
                    .contains(|c: char| !c.is_lowercase()))
    });
    has_credential
        || question::list_workload_words(line)
            .iter()
            .skip(1)
            .any(|word| {
                word.starts_with('-')
                    || Path::new(word)
                        .extension()
                        .is_none_or(|extension| extension.len() > 6)
            })
}

/// Recognises a script's line by its content, for a paste that arrives too slowly to be detected.
fn is_shell_code(line: &str) -> bool {
    let Some(first_word) = line.split_whitespace().next() else {
        return false;
    };
    let is_listed = |list: &str| list.split(' ').any(|word| word == first_word);
    line.contains(['$', '`', '|', '<', '>', '\\', '{'])
        || line.contains("://")
        || line.split_whitespace().any(is_assignment)
        || first_word.starts_with(['#', '.', '~', '/', '[', '"', '\''])
        || is_listed(SHELL_BUILTINS)
        || (!is_listed(QUESTION_WORDS) && is_on_path(first_word))
}

/// `NAME=value`, alone or in an option such as `--export=NAME=value`, and the `=` of `name = value`.
fn is_assignment(word: &str) -> bool {
    word.matches('=').count() > usize::from(word.starts_with('-'))
}

fn is_on_path(program: &str) -> bool {
    env::var_os("PATH").is_some_and(|path| {
        env::split_paths(&path).any(|directory| directory.join(program).is_file())
    })
}

fn append_entries(entries: &mut FileHistory, path: &Path) -> rustyline::Result<()> {
    if let Some(directory) = path.parent() {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(directory)?;
    }
    // rustyline would create the file before it takes the lock, and so truncate another REPL's.
    OpenOptions::new()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path)?;
    entries.append(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stores_questions_and_commands() {
        for line in [
            "30h on 4 H100s\n",
            "make it 40h",
            "which partition for 2 GPUs?",
            "sbatch --time=5 job.sh",
            "--site=dachs 1 GPU",
            "check jobs/train.sh",
            "man gpus",
            "run python train.py on 1 GPU",
            "which login node?",
        ] {
            assert!(is_storable(line), "{line}");
        }
    }

    #[test]
    fn rejects_shell_code_and_multi_line_text() {
        for line in [
            "#SBATCH --time=5",
            "export TOKEN=secret",
            "TOKEN=secret ./run",
            "password = secret",
            "./run --token secret",
            "echo secret",
            "cat secret",
            "1 GPU 1h run python t.py --token hf_SECRET1 -o x",
            "1 GPU 1h run mytool s3cr3t",
            "mytool login SECRET5",
            "login \"$SECRET\"",
            "sbatch --export=TOKEN=secret job.sh",
            "first line\nsecond line",
        ] {
            assert!(!is_storable(line), "{line}");
        }
    }
}
