//! What the terminal can show: its width, colour and character set, decided once for a run.

use std::borrow::Cow;
use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};

use super::characters;

/// Longer lines of prose are hard to read, however wide the terminal is.
const PROSE_WIDTH: usize = 100;
const MIN_WIDTH: usize = 20;
const MAX_WIDTH: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TerminalStyle {
    /// In columns. Only commands, code and single words run past it.
    pub width: usize,
    pub colour: bool,
    /// The locale is not UTF-8.
    pub ascii: bool,
}

/// The role of a piece of text. The styles are bold and the theme's own mid tones, never white, black,
/// yellow or faint, so they read on light and dark backgrounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextStyle {
    Plain,
    Strong,
    Label,
    Alert,
}

impl TerminalStyle {
    /// With no terminal at all.
    pub const PLAIN: Self = Self {
        width: PROSE_WIDTH,
        colour: false,
        ascii: false,
    };

    pub fn for_stdout() -> Self {
        Self::detect(io::stdout().is_terminal())
    }

    pub fn for_stderr() -> Self {
        Self::detect(io::stderr().is_terminal())
    }

    fn detect(is_terminal: bool) -> Self {
        // Any of the three streams will do for the width, so that `sask … | less` fits too.
        let columns = || terminal_size::terminal_size().map(|(width, _)| width.0.into());
        Self::from_environment(is_terminal, |name| env::var_os(name), columns)
    }

    fn from_environment(
        is_terminal: bool,
        variable: impl Fn(&str) -> Option<OsString>,
        columns: impl FnOnce() -> Option<usize>,
    ) -> Self {
        let get_nonempty = |name: &str| {
            variable(name)?
                .into_string()
                .ok()
                .filter(|value| !value.is_empty())
        };
        let width = get_nonempty("COLUMNS")
            .and_then(|value| value.parse().ok())
            .filter(|&width| width > 0);
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .into_iter()
            .find_map(get_nonempty)
            .unwrap_or_default();
        let locale = locale.to_ascii_lowercase();
        Self {
            width: width
                .or_else(columns)
                .unwrap_or(PROSE_WIDTH)
                .clamp(MIN_WIDTH, MAX_WIDTH),
            colour: is_terminal
                && get_nonempty("NO_COLOR").is_none()
                && get_nonempty("TERM").is_some_and(|term| term != "dumb"),
            ascii: !locale.contains("utf-8") && !locale.contains("utf8"),
        }
    }

    pub(super) fn prose_width(&self) -> usize {
        self.width.min(PROSE_WIDTH)
    }

    /// `text` made [`safe`](super::safe), and spelt in ASCII if the locale asks for that.
    pub fn to_printable<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let text = characters::sanitize(text);
        if self.ascii && !text.is_ascii() {
            characters::transliterate(&text).into()
        } else {
            text
        }
    }

    /// Appends `text`, which is already sanitized, in `text_style`.
    pub fn write_styled(&self, output: &mut String, text_style: TextStyle, text: &str) {
        let start = match text_style {
            _ if !self.colour || text.is_empty() => return output.push_str(text),
            TextStyle::Plain => return output.push_str(text),
            TextStyle::Strong => "\x1b[1m",
            TextStyle::Label => "\x1b[36m",
            TextStyle::Alert => "\x1b[1;31m",
        };
        output.extend([start, text, "\x1b[0m"]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_style(is_terminal: bool, variables: &[(&str, &str)]) -> TerminalStyle {
        let variable = |name: &str| {
            variables
                .iter()
                .find(|(own, _)| *own == name)
                .map(|pair| pair.1.into())
        };
        TerminalStyle::from_environment(is_terminal, variable, || is_terminal.then_some(132))
    }

    #[test]
    fn colour_needs_a_capable_terminal_and_consent() {
        assert!(create_style(true, &[("TERM", "xterm")]).colour);
        assert!(create_style(true, &[("TERM", "xterm"), ("NO_COLOR", "")]).colour);
        assert!(!create_style(true, &[("TERM", "xterm"), ("NO_COLOR", "1")]).colour);
        assert!(!create_style(true, &[("TERM", "dumb")]).colour);
        assert!(!create_style(true, &[]).colour);
        assert!(!create_style(false, &[("TERM", "xterm")]).colour);
    }

    #[test]
    fn the_first_locale_variable_decides_the_character_set() {
        assert!(!create_style(true, &[("LANG", "de_DE.utf8")]).ascii);
        assert!(!create_style(true, &[("LC_ALL", ""), ("LANG", "C.UTF-8")]).ascii);
        assert!(create_style(true, &[("LC_ALL", "C"), ("LANG", "en_GB.UTF-8")]).ascii);
        assert!(create_style(true, &[]).ascii);
    }

    #[test]
    fn width_comes_from_columns_or_the_terminal() {
        let widths = ["60", "0", "wide", "1", "99999999999"]
            .map(|value| create_style(true, &[("COLUMNS", value)]).width);
        assert_eq!(widths, [60, 132, 132, MIN_WIDTH, MAX_WIDTH]);
        assert_eq!(create_style(false, &[]).width, PROSE_WIDTH);
    }
}
