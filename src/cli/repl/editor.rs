//! Reading what the user types: line editing, history, Tab, pastes and Ctrl-C.

use std::io::{self, BufRead, IsTerminal, Write};

use anyhow::{Context, Result};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{Behavior, CompletionType, Config, Event, EventHandler};

use super::history::History;
use super::instruction::find_script;
use super::paste::{self, PasteDetector};
use super::tab::TabCompleter;
use crate::cli::encoding::decode_question;
use crate::cli::output;
use crate::render::{TerminalStyle, TextStyle};

const PROMPT: &str = "sask> ";
const CONTINUATION_PROMPT: &str = "  ... ";

pub(super) enum EditorInput {
    Text(String),
    /// Ctrl-C.
    Cancelled,
    /// Ctrl-D on an empty line, or the terminal has gone.
    End,
}

pub(super) struct LineEditor {
    inner: rustyline::Editor<TabCompleter, FileHistory>,
    history: History,
    paste_detector: PasteDetector,
    /// The terminal has no cursor movement, and does its own line editing.
    is_dumb_terminal: bool,
}

impl LineEditor {
    pub(super) fn new() -> Result<Self> {
        install_interrupt_handler();
        let config = Config::builder()
            .max_history_size(History::MAX_ENTRIES)?
            .history_ignore_space(true)
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            // With `sask | tee log`, the prompt still belongs on the terminal.
            .behavior(if io::stdout().is_terminal() {
                Behavior::Stdio
            } else {
                Behavior::PreferTerm
            })
            .build();
        let mut inner =
            rustyline::Editor::with_config(config).context("cannot use the terminal")?;
        let history = History::load(inner.history_mut());
        let paste_detector = PasteDetector::default();
        let key_counter = Box::new(paste_detector.key_counter.clone());
        inner.bind_sequence(Event::Any, EventHandler::Conditional(key_counter));
        Ok(Self {
            paste_detector,
            inner,
            history,
            is_dumb_terminal: std::env::var_os("TERM").is_some_and(|term| term == "dumb"),
        })
    }

    pub(super) fn clear(&mut self) -> Result<()> {
        if self.is_dumb_terminal {
            Ok(())
        } else {
            Ok(self.inner.clear_screen()?)
        }
    }

    /// The next line, or all the lines of a paste.
    pub(super) fn read_input(&mut self, completer: TabCompleter) -> Result<EditorInput> {
        self.inner.set_helper(Some(completer));
        self.paste_detector.start_line();
        let input = self.read_line(PROMPT)?;
        let is_pasted = self.paste_detector.finish_line();
        let text = match input {
            EditorInput::Text(text) => text,
            other => return Ok(other),
        };
        if find_script(&text).is_none() {
            if !is_pasted {
                self.history.add(self.inner.history_mut(), &text);
            }
        } else if !text.trim().contains('\n') {
            self.paste_detector.reset();
            return self.read_rest_of_script(text);
        }
        Ok(EditorInput::Text(text))
    }

    /// A terminal that does not mark a paste delivers it line by line.
    fn read_rest_of_script(&mut self, mut script: String) -> Result<EditorInput> {
        output::print_warning("reading a script; end it with Ctrl-D on an empty line");
        // A tab in the script does not request completion.
        self.inner.bind_sequence(
            rustyline::KeyEvent::from('\t'),
            rustyline::Cmd::Insert(1, "\t".into()),
        );
        let input = loop {
            match self.read_line(CONTINUATION_PROMPT)? {
                EditorInput::Text(line) => script.extend(["\n", &line]),
                EditorInput::End => break EditorInput::Text(script),
                EditorInput::Cancelled => break EditorInput::Cancelled,
            }
        };
        self.inner.unbind_sequence(rustyline::KeyEvent::from('\t'));
        Ok(input)
    }

    /// One line, which the history does not keep.
    pub(super) fn read_line(&mut self, prompt: &str) -> Result<EditorInput> {
        if self.is_dumb_terminal {
            return read_line_without_editing(prompt).context("cannot read from the terminal");
        }
        let mut styled = String::new();
        TerminalStyle::for_stderr().write_styled(&mut styled, TextStyle::Label, prompt);
        match self.inner.readline(&(prompt, styled)) {
            Ok(line) => Ok(EditorInput::Text(line)),
            Err(ReadlineError::Interrupted) => Ok(EditorInput::Cancelled),
            Err(ReadlineError::Eof) => Ok(EditorInput::End),
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                paste::discard_queued_input();
                output::print_warning(
                    "the input is not UTF-8, and is discarded; set the terminal to UTF-8, \
                     or pass a log as a file: sask ask - < FILE",
                );
                Ok(EditorInput::Cancelled)
            }
            Err(error) => Err(error).context("cannot read from the terminal"),
        }
    }
}

/// rustyline's own fallback reads on after Ctrl-C, with no new prompt.
fn read_line_without_editing(prompt: &str) -> io::Result<EditorInput> {
    io::stderr().write_all(prompt.as_bytes())?;
    let (mut stdin, mut line) = (io::stdin().lock(), Vec::new());
    let input = match stdin.fill_buf() {
        Ok([]) => EditorInput::End,
        Ok(_) => {
            stdin.read_until(b'\n', &mut line)?;
            return Ok(match decode_question(&line) {
                Ok(text) => EditorInput::Text(text.trim_end().to_owned()),
                Err(error) => {
                    paste::discard_queued_input();
                    output::print_error(&error);
                    EditorInput::Cancelled
                }
            });
        }
        Err(error) if error.kind() == io::ErrorKind::Interrupted => EditorInput::Cancelled,
        Err(error) => return Err(error),
    };
    io::stderr().write_all(b"\n")?;
    Ok(input)
}

/// Ctrl-C in a pager reaches us too, and must not end the REPL. A handler, unlike an ignored
/// signal, is not passed on to the programs that we start.
fn install_interrupt_handler() {
    extern "C" fn ignore_signal(_: libc::c_int) {}
    // SAFETY: zeroes are a valid `sigaction`, with no flags and an empty mask, and the handler does nothing.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = ignore_signal as *const () as libc::sighandler_t;
        libc::sigaction(libc::SIGINT, &action, std::ptr::null_mut());
    }
}

impl Completer for TabCompleter {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor_index: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.list_candidates(&line[..cursor_index]))
    }
}

impl rustyline::hint::Hinter for TabCompleter {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for TabCompleter {}
impl rustyline::validate::Validator for TabCompleter {}
impl rustyline::Helper for TabCompleter {}
