//! Completion for sask's own command line, read from its clap definition. That is built only where
//! a command or option is expected, and a site is opened only where its names are.

use clap::{Arg, Command, CommandFactory, ValueHint};

use super::{Candidates, Completion, CursorLine, site_words, slurm_command};
use crate::cli::Cli;
use crate::slurm::options::SlurmCommand;
use crate::util::files::expand_tilde;

pub(super) fn complete(line: &CursorLine) -> Completion {
    let stem = line.current.as_str();
    if line.before.last().is_some_and(|word| word == "--site") {
        return complete_site(stem);
    } else if let Some(stem) = stem.strip_prefix("--site=") {
        return complete_site(stem);
    }
    let (words, site_argument) = split_shared_options(&line.before);
    let site_argument = split_shared_options(&line.after).1.or(site_argument);
    let site_argument = site_argument.as_deref();

    let separator_index = words.iter().position(|word| word == "--");
    match (words.first().map(String::as_str), separator_index) {
        (Some("check"), Some(separator_index)) => {
            let line = CursorLine {
                before: words[separator_index + 1..].to_vec(),
                current: stem.into(),
                after: line.after.clone(),
            };
            slurm_command::complete(SlurmCommand::Sbatch, &line, site_argument)
        }
        (Some("man"), _) if !stem.starts_with('-') => {
            let mut candidates = Candidates::ignoring_case(stem);
            site_words::add_topics(super::load_site(site_argument).as_ref(), &mut candidates);
            Completion::Words(candidates)
        }
        _ => complete_subcommand(&words, stem)
            .unwrap_or_else(|| complete_question(stem, site_argument)),
    }
}

/// The other words, and the site that the options choose.
fn split_shared_options(all: &[String]) -> (Vec<String>, Option<String>) {
    let (mut words, mut site_argument, mut all) = (Vec::new(), None, all.iter());
    while let Some(word) = all.next() {
        match word.as_str() {
            "--json" | "--line" | "--script" | "--verify" => {}
            "--site" => site_argument = all.next().map(String::as_str),
            _ if word.starts_with("--site=") => site_argument = word.strip_prefix("--site="),
            _ => words.push(word.clone()),
        }
    }
    (
        words,
        site_argument
            .map(|site_argument| expand_tilde(site_argument).to_string_lossy().into_owned()),
    )
}

fn complete_site(stem: &str) -> Completion {
    let mut candidates = Candidates::ignoring_case(stem);
    site_words::add_sites(&mut candidates);
    candidates.add("all", "Every known site");
    if candidates.items().is_empty() {
        Completion::Files(stem.into())
    } else {
        Completion::Words(candidates)
    }
}

/// `None` where the line is a question.
fn complete_subcommand(words: &[String], stem: &str) -> Option<Completion> {
    let root = Cli::command();
    let (mut command, mut rest) = (&root, words);
    while let Some(subcommand) = rest.first().and_then(|word| command.find_subcommand(word)) {
        (command, rest) = (subcommand, &rest[1..]);
    }
    let options = || {
        let all = command.get_arguments().chain(root.get_arguments());
        all.filter(|option| !option.is_positional() && !option.is_hide_set())
    };
    let find_option_with_value = |name: &str| {
        options().find(|option| has_name(option, name) && option.get_action().takes_values())
    };

    let mut candidates = Candidates::new(stem);
    if let Some(option) = rest.last().and_then(|word| find_option_with_value(word)) {
        return Some(complete_value(option, stem));
    } else if let Some((option, stem)) = stem
        .split_once('=')
        .and_then(|(name, stem)| Some((find_option_with_value(name)?, stem)))
    {
        return Some(complete_value(option, stem));
    } else if stem.starts_with('-') {
        let applicable =
            options().filter(|option| Cli::is_option_applicable(option, command.get_name()));
        for (option, long) in applicable.filter_map(|option| Some((option, option.get_long()?))) {
            candidates.add(&format!("--{long}"), summarize_help(option.get_help()));
        }
        candidates.add("--help", "Print help");
        if words.is_empty() {
            candidates.add("--version", "Print the version");
        }
    } else if command.has_subcommands() {
        let commands = command
            .get_subcommands()
            .filter(|subcommand| !subcommand.is_hide_set() && rest.is_empty());
        commands.for_each(|subcommand: &Command| {
            candidates.add(
                subcommand.get_name(),
                summarize_help(subcommand.get_about()),
            )
        });
    } else if command.get_name() != "ask" {
        return command
            .get_positionals()
            .next()
            .map(|positional| complete_value(positional, stem));
    }
    (!candidates.items().is_empty()).then_some(Completion::Words(candidates))
}

fn has_name(option: &Arg, word: &str) -> bool {
    let long = word
        .strip_prefix("--")
        .is_some_and(|name| option.get_long() == Some(name));
    long || option
        .get_short()
        .is_some_and(|letter| word == format!("-{letter}"))
}

/// The help text up to its first bracket.
fn summarize_help(help: Option<&clap::builder::StyledStr>) -> String {
    let help = help.map(ToString::to_string).unwrap_or_default();
    help.split(" [").next().unwrap_or("").to_owned()
}

fn complete_value(argument: &Arg, stem: &str) -> Completion {
    let mut candidates = Candidates::new(stem);
    argument
        .get_possible_values()
        .iter()
        .for_each(|value| candidates.add(value.get_name(), summarize_help(value.get_help())));
    match argument.get_value_hint() {
        ValueHint::DirPath => Completion::Directories(stem.into()),
        ValueHint::AnyPath | ValueHint::FilePath => Completion::Files(stem.into()),
        _ => Completion::Words(candidates),
    }
}

/// A question may also name a script.
fn complete_question(stem: &str, site_argument: Option<&str>) -> Completion {
    let mut candidates = Candidates::ignoring_case(stem);
    let cluster = super::load_site(site_argument);
    cluster
        .iter()
        .for_each(|cluster| site_words::add_hardware(cluster, &mut candidates));
    if !stem.is_empty() {
        site_words::add_topics(cluster.as_ref(), &mut candidates);
    }
    if candidates.items().is_empty() {
        Completion::Files(stem.into())
    } else {
        Completion::Words(candidates)
    }
}
