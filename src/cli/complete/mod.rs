//! Tab completion. A shell's hook hands the line to `sask __complete PROGRAM BEFORE AFTER`, with the
//! text on each side of the cursor, so the logic is the same for every shell.
//! Nothing here calls Slurm.

mod candidates;
mod hook;
mod line;
mod sask_command;
pub mod site_words;
mod slurm_command;
mod values;

pub use candidates::Candidates;
pub use hook::{Shell, generate_hook};

use crate::site::{self, LoadedSite, RefreshPolicy};
use crate::slurm::options::SlurmCommand;
use line::CursorLine;

/// The first argument with which a hook calls sask.
pub const COMMAND: &str = "__complete";

/// What can stand at the cursor.
enum Completion {
    /// The menu's stem is the end of the word at the cursor.
    Words(Candidates),
    /// The shell's own file names, for this end of the word at the cursor.
    Files(String),
    Directories(String),
}

/// The reply for a hook. Its lines are `words`, `files` or `folders`; the start of the word at the
/// cursor, which stays; the rest of that word; and then each candidate for the rest, with a tab before
/// its description. Hooks stay installed across releases, so this form does not change.
pub fn format_reply(program: &str, before: &str, after: &str) -> String {
    let Some(line) = CursorLine::parse(before, after) else {
        return "files\n\n\n".to_owned();
    };
    let reply = match SlurmCommand::from_name(program.rsplit('/').next().unwrap_or(program)) {
        Some(tool) => slurm_command::complete(tool, &line, None),
        None => sask_command::complete(&line),
    };
    let (kind, stem) = match &reply {
        Completion::Words(candidates) => ("words", candidates.stem()),
        Completion::Files(stem) => ("files", stem.as_str()),
        Completion::Directories(stem) => ("folders", stem.as_str()),
    };
    let prefix = line.current.strip_suffix(stem).unwrap_or("");
    let mut output = [kind, "\n", prefix, "\n", stem, "\n"].concat();
    if let Completion::Words(candidates) = &reply {
        for (value, description) in candidates.items() {
            // The hooks add to what was typed, so its letter case stays.
            output.extend([stem, &value[stem.len()..], "\t", description, "\n"]);
        }
    }
    output
}

/// A completion has nowhere to report an error, and goes on without a site.
fn load_site(site_argument: Option<&str>) -> Option<LoadedSite> {
    site::select_site(site_argument, RefreshPolicy::Never)
        .ok()?
        .loaded_site
}
