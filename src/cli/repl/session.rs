//! The loop on a terminal: read a line, act on it, show the result.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::editor::{EditorInput, LineEditor};
use super::greeting;
use super::instruction::{Instruction, parse_instruction};
use super::tab::TabCompleter;
use crate::assistant::{self, AskOptions, Assistant, Continuity, ResponseKind};
use crate::cli::pager;
use crate::cli::{self, CliStatus, OutputFormat, ReplLine, SharedOptions, output};
use crate::render::{self, CitationStyle, TerminalStyle};
use crate::search::Citation;
use crate::site::LoadedSite;
use crate::util::{files, shell};

pub(super) struct ReplSession<'a> {
    assistant: Assistant,
    editor: LineEditor,
    options: &'a SharedOptions,
    format: OutputFormat,
    /// The sections that the last response numbered.
    numbered_sections: Vec<Citation>,
    /// The last response was a clarification, so a number is the reply.
    awaits_reply: bool,
}

impl<'a> ReplSession<'a> {
    pub(super) fn new(
        assistant: Assistant,
        options: &'a SharedOptions,
        format: OutputFormat,
    ) -> Result<Self> {
        Ok(Self {
            assistant,
            editor: LineEditor::new()?,
            options,
            format,
            numbered_sections: Vec::new(),
            awaits_reply: false,
        })
    }

    pub(super) fn run(mut self) -> Result<CliStatus> {
        self.print_greeting();
        output::print_stderr("\n");
        loop {
            let completer = TabCompleter::new(self.active_site());
            let text = match self.editor.read_input(completer)? {
                EditorInput::Text(text) => text,
                EditorInput::Cancelled => continue,
                EditorInput::End => return Ok(CliStatus::Success),
            };
            match parse_instruction(&text) {
                Instruction::Quit => return Ok(CliStatus::Success),
                Instruction::Nothing => continue,
                instruction => self
                    .execute(instruction, text.trim())
                    .unwrap_or_else(|error| output::print_error(&error)),
            }
            if output::is_stdout_closed() {
                return Ok(CliStatus::Success);
            }
            output::print_stderr("\n");
        }
    }

    fn active_site(&self) -> Option<&LoadedSite> {
        self.assistant.selection().loaded_site.as_ref()
    }

    fn print_greeting(&self) {
        output::print_parts_to_stderr(&greeting::render_greeting(self.active_site()));
    }

    fn execute(&mut self, instruction: Instruction, text: &str) -> Result<()> {
        match instruction {
            Instruction::Help => output::print_parts_to_stderr(&greeting::render_help()),
            Instruction::Clear => self.editor.clear()?,
            Instruction::Sites => self.execute(Instruction::Other, "site list")?,
            Instruction::Reset => {
                self.assistant.reset();
                self.awaits_reply = false;
                output::print_warning("the job is reset");
            }
            Instruction::Open(number) if !self.awaits_reply => self.open_section(number)?,
            Instruction::Save(name) => self.save_script(name.unwrap_or("job.sh"))?,
            Instruction::Site(id) if self.assistant.is_site_argument(id) => self.change_site(id)?,
            _ if let Some(id) = self.assistant.find_initial_site(text) => self.change_site(&id)?,
            Instruction::Check(script) => {
                cli::check_pasted_script(script, self.assistant.selection(), self.options)?
            }
            _ => match cli::interpret_repl_line(
                text,
                self.assistant.selection().site_argument.as_deref(),
            )? {
                ReplLine::FinishedCommand => {}
                ReplLine::Question { text, options } => self.answer_question(&text, &options)?,
            },
        }
        Ok(())
    }

    fn change_site(&mut self, id: &str) -> Result<()> {
        self.assistant.change_site(id)?;
        self.print_greeting();
        Ok(())
    }

    /// `line_options` are those that the line itself gives.
    fn answer_question(&mut self, text: &str, line_options: &SharedOptions) -> Result<()> {
        if let Some(id) = &line_options.site {
            self.assistant.change_site(id)?;
        }
        let format = Some(line_options.format()?)
            .filter(|format| *format != OutputFormat::Text)
            .unwrap_or(self.format);
        let options = AskOptions {
            continuity: Continuity::Conversation,
            verify: line_options.verify || self.options.verify,
        };
        let response = self.assistant.ask(text, options)?;
        let citation_style = CitationStyle::numbered(&response);
        self.awaits_reply = response.kind() == ResponseKind::Clarify;
        self.numbered_sections = citation_style
            .numbered
            .iter()
            .map(|citation| (*citation).clone())
            .collect();
        output::print_response(&response, format, &citation_style).map(drop)
    }

    fn open_section(&self, number: usize) -> Result<()> {
        let citation = match (
            number
                .checked_sub(1)
                .and_then(|index| self.numbered_sections.get(index)),
            self.numbered_sections.len(),
        ) {
            (Some(citation), _) => citation,
            (None, 0) => {
                bail!("a number opens a section that an answer lists, and the last one lists none")
            }
            (None, count) => bail!("the last section listed is {count}"),
        };
        let pack = self.active_site().and_then(|loaded| loaded.pack.as_ref());
        let section = assistant::read_section(pack, &citation.hit)?
            .context("that section is not in this site's documentation")?;
        pager::show_text(&render::format_parts(
            &render::render_section(citation, section),
            &TerminalStyle::for_stdout(),
        ))
    }

    fn save_script(&mut self, name: &str) -> Result<()> {
        let response = self.assistant.repeat_job()?;
        let (job, script) = (response.as_ref())
            .and_then(|response| response.plan())
            .and_then(|plan| Some((&plan.job, plan.write_script()?)))
            .context("there is no script to save: first describe a batch job that fits a site")?;
        let script = render::sanitize(&script);
        let path = PathBuf::from(files::expand_tilde(name));
        crate::cli::save::ensure_not_used_by_job(&path, &job.question.text)?;
        let next_step = match job.request.workload {
            Some(_) => "submit it with",
            None => "add your program to it, then",
        };
        let written = match File::create_new(&path) {
            Ok(_) => files::replace(&path, script.as_bytes())
                .inspect_err(|_| drop(fs::remove_file(&path))),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && !path.is_dir() => {
                let reply = self.editor.read_line(&format!(
                    "{} exists. Replace it? [y/N] ",
                    render::sanitize(name)
                ))?;
                if !matches!(reply, EditorInput::Text(word) if ["y", "yes"].contains(&word.trim().to_lowercase().as_str()))
                {
                    output::print_warning(&format!("{name} is unchanged"));
                    return Ok(());
                }
                files::replace(&path, script.as_bytes())
            }
            Err(_) if path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Err(error) => Err(error),
        };
        written.with_context(|| format!("cannot write {name}"))?;
        output::print_warning(&format!(
            "wrote {name}; {next_step}: sbatch {}",
            shell::quote_word(&path.to_string_lossy())
        ));
        Ok(())
    }
}
