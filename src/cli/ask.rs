//! `sask WORDS…` and `sask ask`: one question.

use std::ffi::OsString;
use std::io;
use std::mem::ManuallyDrop;

use anyhow::{Context, Result, ensure};

use super::encoding::{decode_question, read_input};
use super::{CliStatus, SharedOptions, output, save};
use crate::assistant::{AskOptions, Assistant};
use crate::question;

/// The most that is read as one question. A pasted log may be far longer than any request.
pub const MAX_INPUT_BYTES: u64 = 1 << 20;

#[derive(Debug, Default, PartialEq, clap::Args)]
pub(super) struct AskArguments {
    /// The question, or `-` to read it, of several lines too, from standard input
    #[arg(value_name = "WORDS", required = true, allow_hyphen_values = true)]
    pub words: Vec<OsString>,
    /// The command after `--`, which only the router recognizes.
    #[arg(skip)]
    pub command: Vec<OsString>,
}

impl AskArguments {
    pub(super) fn read_question(&self) -> Result<String> {
        let words = match &self.words[..] {
            [word] if word == "-" => {
                let bytes = read_input(io::stdin().lock()).context("cannot read standard input")?;
                vec![decode_question(&bytes).context("standard input")?]
            }
            words => decode_words(words)?,
        };
        let command = decode_words(&self.command)?;
        let [words, command] =
            [&words, &command].map(|words| words.iter().map(String::as_str).collect::<Vec<_>>());
        let text = question::join_arguments(&words, &command);
        ensure!(!text.trim().is_empty(), "the question is empty");
        Ok(text.trim().to_owned())
    }
}

fn decode_words(words: &[OsString]) -> Result<Vec<String>> {
    words
        .iter()
        .map(|word| decode_question(word.as_encoded_bytes()))
        .collect()
}

pub(super) fn run(arguments: &AskArguments, options: &SharedOptions) -> Result<CliStatus> {
    ensure!(
        options.save.is_none() || !options.line,
        "choose one of --line and --save"
    );
    let (format, text, selection) = (
        options.format()?,
        arguments.read_question()?,
        options.select_site()?,
    );
    if let Some(pack) = selection
        .loaded_site
        .as_ref()
        .and_then(|site| site.pack.as_ref())
    {
        pack.enable_memory_mapping();
    }
    // The process exits next, and freeing a large site takes as long as answering.
    let mut assistant = ManuallyDrop::new(Assistant::new(selection));
    let response = assistant.ask(
        &text,
        AskOptions {
            verify: options.verify,
            ..AskOptions::default()
        },
    )?;
    match &options.save {
        Some(path) => save::save_response(path, &response, &text, format),
        None => output::print_response(&response, format, &Default::default()),
    }
}
