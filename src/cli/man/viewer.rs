//! Opens a page in `man`.

use std::convert::Infallible;
use std::env;
use std::io::{self, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::render::TerminalStyle;
use crate::render::roff::ManPage;

/// This many characters of a heading fit on one line at 60 columns.
const MAX_PATTERN_LENGTH: usize = 48;

/// Replaces this process with `man`, so that Ctrl-C and Ctrl-Z reach it directly, and returns only
/// on failure. With `less` as the pager, the page opens at `heading`.
pub fn exec_man(
    page: &ManPage,
    heading: Option<&str>,
    style: &TerminalStyle,
) -> io::Result<Infallible> {
    // The file is anonymous, so it needs no cleanup.
    let mut source = tempfile::tempfile()?;
    source.write_all(page.to_roff(style).as_bytes())?;
    source.rewind()?;
    let mut man = Command::new("man");
    man.args(["-l", "-"]).stdin(source);
    if env::var_os("MANLESS").is_none() {
        man.env(
            "MANLESS",
            format!(
                " Manual page {}({}) ?ltline %lt?e (END).. (press h for help or q to quit)",
                page.name, page.section
            ),
        );
    }
    if let Some(pattern) = heading.and_then(build_search_pattern) {
        let mut less_options = env::var_os("LESS").unwrap_or_default();
        less_options.push(format!(" +/{pattern}"));
        man.env("LESS", less_options);
    }
    Err(man.exec())
}

/// A `less` search pattern for `heading`. Of the site's text it keeps only letters, digits and
/// spaces.
fn build_search_pattern(heading: &str) -> Option<String> {
    let sanitized = heading.chars().take_while(char::is_ascii).map(|c| {
        if c.is_ascii_alphanumeric() || c == ' ' {
            c
        } else {
            '.'
        }
    });
    let prefix: String = sanitized.take(MAX_PATTERN_LENGTH).collect();
    (prefix.trim().len() > 2).then(|| format!("^ {{0,3}}{}", prefix.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heading_cannot_inject_a_less_command() {
        assert_eq!(
            build_search_pattern("GPUs$ +!rm\n› x").unwrap(),
            "^ {0,3}GPUs. ..rm."
        );
        assert_eq!(build_search_pattern("Über"), None);
    }
}
