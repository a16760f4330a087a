//! Distinguishes commands from questions in one pass over the arguments. The frequent invocations
//! are parsed here, because building clap's command tree would be a large part of their run time.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::definition::CliCommand;
use super::{Cli, SharedOptions, ask, check, man_command};
use crate::cli::complete;
use crate::question;

/// With more arguments than this, the user's command is not searched for, which keeps routing fast.
const MAX_COMMAND_ARGUMENTS: usize = 1024;

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "one value exists per process")]
pub(super) enum Route<'a> {
    Direct(Cli),
    /// A call from a shell's completion hook, with these arguments.
    Completion(&'a [OsString]),
    /// A command with its own options, a request for help, or a usage error: clap parses these.
    Clap,
}

pub(super) fn route_arguments(arguments: &[OsString]) -> Result<Route<'_>> {
    if let Some((first, rest)) = arguments.split_first()
        && first == complete::COMMAND
    {
        return Ok(Route::Completion(rest));
    }
    let Some(ScannedArguments {
        options,
        words,
        trailing_words,
    }) = scan_arguments(arguments)?
    else {
        return Ok(Route::Clap);
    };
    let route_directly = |command| Ok(Route::Direct(Cli { options, command }));
    let build_question = |words: &[&OsStr]| {
        Some(CliCommand::Ask(assemble_question(
            words,
            trailing_words.as_deref().unwrap_or_default(),
        )))
    };
    let has_no_trailing_words = trailing_words.as_ref().is_none_or(Vec::is_empty);
    let Some((first, rest)) = words.split_first() else {
        return route_directly(if has_no_trailing_words {
            None
        } else {
            build_question(&[])
        });
    };
    let is_command = match (first.as_bytes(), rest) {
        (b"-h" | b"--help" | b"-V" | b"--version", _) => true,
        (b"ask", []) if has_no_trailing_words => true,
        (b"ask", [word]) if is_help_flag(word) => true,
        (b"ask", _) => return route_directly(build_question(rest)),
        (b"man", _)
            if has_no_trailing_words
                && rest
                    .iter()
                    .all(|word| word.to_str().is_some_and(|word| !word.starts_with('-'))) =>
        {
            let topic = rest
                .iter()
                .map(|word| word.to_string_lossy().into())
                .collect();
            return route_directly(Some(CliCommand::Man(man_command::ManArguments {
                topic,
                export: None,
            })));
        }
        (b"check", []) => true,
        (b"check", _) if rest.iter().any(|word| is_check_argument(word)) => {
            match parse_simple_check(rest, trailing_words.as_deref()) {
                Some(arguments) => return route_directly(Some(CliCommand::Check(arguments))),
                None => true,
            }
        }
        (b"partitions", []) if has_no_trailing_words => {
            return route_directly(Some(CliCommand::Partitions));
        }
        (b"why", [word]) => is_job_id(word) || is_help_flag(word),
        (b"partitions", [word]) => is_help_flag(word),
        (b"why" | b"site" | b"help", []) | (b"completions", [] | [_]) | (b"man", _) => true,
        (b"completions", _) => rest.iter().any(|word| word.as_bytes().starts_with(b"-")),
        (b"site", [word, ..]) => {
            rest.len() == 1 || is_help_flag(word) || is_subcommand_path(&[first, word])
        }
        (b"help", _) => is_subcommand_path(rest),
        _ => false,
    };
    if is_command {
        Ok(Route::Clap)
    } else {
        route_directly(build_question(&words))
    }
}

/// What follows `--` is the job's command, or the question itself if no `words` precede it.
fn assemble_question(words: &[&OsStr], trailing_words: &[&OsStr]) -> ask::AskArguments {
    let (words, command) = if words.is_empty() {
        (trailing_words, words)
    } else {
        (words, trailing_words)
    };
    let [words, command] = [words, command].map(|words| words.iter().map(OsString::from).collect());
    ask::AskArguments { words, command }
}

/// Returns how many arguments the option `argument` of sask has, itself included: 0 if it is none.
fn count_option_arguments(argument: &OsStr) -> usize {
    match argument.as_bytes() {
        b"--site" | b"--save" => 2,
        b"--json" | b"--line" | b"--script" | b"--verify" => 1,
        word => usize::from(word.starts_with(b"--site=") || word.starts_with(b"--save=")),
    }
}

/// Whether `arguments[index]`, a `--` or one of sask's options, belongs to the user's command, as
/// in `run python train.py --save model.pt`. `options` are those that precede it.
fn belongs_to_command(arguments: &[OsString], index: usize, options: &SharedOptions) -> bool {
    // Each of sask's options is replaced by a placeholder that takes no separate value.
    const PLACEHOLDER_OPTION: &str = "--option=1";
    let (mut words, mut value_count) = (Vec::new(), 0);
    for argument in arguments {
        let is_option = value_count > 0 || count_option_arguments(argument) > 0;
        value_count = value_count
            .max(count_option_arguments(argument))
            .saturating_sub(1);

        words.push(if is_option {
            PLACEHOLDER_OPTION
        } else {
            argument.to_str().unwrap_or_default()
        });
    }
    let is_argument = question::find_program_arguments(&words);
    let next = (index + 1..words.len()).find(|next| words[*next] != PLACEHOLDER_OPTION);
    let argument = arguments[index].to_string_lossy();
    let (name, value) = argument.split_once('=').unwrap_or((
        &argument,
        arguments
            .get(index + 1)
            .and_then(|value| value.to_str())
            .unwrap_or_default(),
    ));
    if !is_argument[index] {
        return false;
    }
    let is_invalid_for_sask = match name {
        "--save" => options.save.is_some() || !question::is_script_name(value),
        "--site" => options.site.is_some(),
        "--json" | "--line" | "--script" => options.json || options.line || options.script,
        _ => false,
    };
    if is_invalid_for_sask || next.is_some_and(|next| is_argument[next]) {
        return true;
    }
    // The option is last, and may be all that makes the words before it look like a command.
    words.truncate(index);
    words.retain(|word| *word != PLACEHOLDER_OPTION);
    !matches!(name, "--" | "--site")
        && question::ends_in_command(&words)
        && question::describes_resources(&question::join_arguments(&words, &[]), None)
}

/// The arguments, with the global options extracted.
struct ScannedArguments<'a> {
    options: SharedOptions,
    words: Vec<&'a OsStr>,
    /// The arguments after `--`.
    trailing_words: Option<Vec<&'a OsStr>>,
}

/// `None` if `--site` or `--save` lacks its value.
fn scan_arguments(arguments: &[OsString]) -> Result<Option<ScannedArguments<'_>>> {
    let mut scan = ScannedArguments {
        options: SharedOptions::default(),
        words: Vec::new(),
        trailing_words: None,
    };
    let all_arguments = arguments;
    let mut arguments = arguments.iter().map(OsString::as_os_str);
    while let Some(argument) = arguments.next() {
        let index = all_arguments.len() - arguments.len() - 1;
        let is_question = scan.words.first().is_some_and(|first| *first != "check")
            && all_arguments.len() <= MAX_COMMAND_ARGUMENTS;
        match argument.as_bytes() {
            _ if is_question
                && (argument == "--" || count_option_arguments(argument) > 0)
                && belongs_to_command(all_arguments, index, &scan.options) =>
            {
                scan.words.push(argument)
            }
            b"--" => scan.trailing_words = Some(arguments.by_ref().collect()),
            b"--save" => match arguments
                .next()
                .filter(|value| !value.is_empty() && !value.as_bytes().starts_with(b"--"))
            {
                Some(path) => scan.options.save = Some(path.into()),
                None => return Ok(None),
            },
            word if let Some(path) = word.strip_prefix(b"--save=") => {
                scan.options.save = Some(OsStr::from_bytes(path).into())
            }
            b"--json" => scan.options.json = true,
            b"--line" => scan.options.line = true,
            b"--script" => scan.options.script = true,
            b"--verify" => scan.options.verify = true,
            b"--site" => match arguments
                .next()
                .filter(|value| !value.as_bytes().starts_with(b"--"))
            {
                Some(value) => scan.options.site = Some(decode_site_name(value.as_bytes())?),
                None => return Ok(None),
            },
            word => match word.strip_prefix(b"--site=") {
                Some(value) => scan.options.site = Some(decode_site_name(value)?),
                None => scan.words.push(argument),
            },
        }
    }
    Ok(Some(scan))
}

fn decode_site_name(value: &[u8]) -> Result<String> {
    String::from_utf8(value.to_vec()).context("the value of --site is not UTF-8")
}

fn is_help_flag(word: &OsStr) -> bool {
    word == "-h" || word == "--help"
}

fn is_subcommand_path(path: &[&OsStr]) -> bool {
    path.iter()
        .try_fold(&Cli::command(), |command, name| {
            command.find_subcommand(name)
        })
        .is_some()
}

fn is_check_argument(word: &OsStr) -> bool {
    let flags = ["-", "--fix", "--rules", "--explain"];
    flags.iter().any(|flag| word == *flag)
        || word.as_bytes().starts_with(b"--explain=")
        || is_help_flag(word)
        || is_path_like(word)
        || Path::new(word).exists()
}

/// `None` if there is no file, or an option other than `--fix`.
fn parse_simple_check(
    words: &[&OsStr],
    trailing_words: Option<&[&OsStr]>,
) -> Option<check::CheckArguments> {
    let files: Vec<PathBuf> = words
        .iter()
        .filter(|word| **word != "--fix")
        .map(Into::into)
        .collect();
    let is_option = |file: &PathBuf| file.as_os_str().as_bytes().starts_with(b"-") && file != "-";
    (!files.is_empty() && !files.iter().any(is_option)).then(|| check::CheckArguments {
        fix: files.len() < words.len(),
        files,
        sbatch: trailing_words
            .into_iter()
            .flatten()
            .map(OsString::from)
            .collect(),
        ..Default::default()
    })
}

/// True for `jobs/train` and `typo.sh`; false for `12.4`, `e.g.` and a quoted sentence.
fn is_path_like(word: &OsStr) -> bool {
    let has_slash = word.as_bytes().contains(&b'/') && !word.as_bytes().contains(&b' ');
    has_slash
        || Path::new(word)
            .extension()
            .is_some_and(|extension| is_file_extension(extension.as_bytes()))
}

fn is_file_extension(extension: &[u8]) -> bool {
    extension.first().is_some_and(u8::is_ascii_alphabetic)
        && extension.iter().all(u8::is_ascii_alphanumeric)
}

/// `123`, and as squeue and sacct print them: `123_7`, `123_[1-9%2]`, `123+1`, `123.batch`.
fn is_job_id(word: &OsStr) -> bool {
    let digits = word
        .as_bytes()
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    digits > 0 && matches!(&word.as_bytes()[digits..], [] | [b'_' | b'+' | b'.', _, ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `None` if the line is routed to clap.
    fn route_line(line: &str) -> Option<Cli> {
        let arguments: Vec<_> = shlex::split(line)
            .unwrap()
            .into_iter()
            .map(OsString::from)
            .collect();
        if let Route::Direct(cli) = route_arguments(&arguments).unwrap() {
            Some(cli)
        } else {
            None
        }
    }

    fn extract_question(line: &str) -> Option<String> {
        match route_line(line) {
            Some(Cli {
                command: Some(CliCommand::Ask(ask)),
                ..
            }) => ask.read_question().ok(),
            _ => None,
        }
    }

    #[test]
    fn sentences_that_start_like_commands_are_questions() {
        let questions = [
            "check my quota",
            "check whether CUDA 12.4 is installed.",
            "why is my job pending",
            "why 4 GPUs",
            "why 30h",
            "partitions with GPUs",
            "site policy on scratch",
            "help my job is stuck",
            "completions for my shell",
            "what does df -h show",
            "-N 13 -t 2:00:00",
        ];
        for line in questions {
            assert_eq!(extract_question(line).as_deref(), Some(line));
        }
    }

    #[test]
    fn commands_are_not_questions() {
        let commands = [
            "check typo.sh",
            "check jobs/train",
            "check src",
            "check --fix job",
            "--json check - -- -N 2",
            "why 123",
            "why 123_[1-9]",
            "partitions --site x",
            "man scratch space",
            "site lsit",
            "help ask",
            "ask",
            "ask --help",
            "--site",
            "--site --json 4 GPUs",
            "--version",
        ];
        for line in commands {
            assert_eq!(extract_question(line), None, "{line}");
        }
    }

    #[test]
    fn global_options_are_accepted_anywhere_before_the_separator() {
        let line = "--site a ask check --json quota --site=b -- wc --line";
        assert_eq!(
            extract_question(line).as_deref(),
            Some("check quota -- `wc --line`")
        );
        let cli = route_line(line).unwrap();
        assert_eq!(
            cli.options,
            SharedOptions {
                site: Some("b".into()),
                json: true,
                ..SharedOptions::default()
            }
        );
        assert_eq!(extract_question("-- why 123").as_deref(), Some("why 123"));
        assert!(matches!(
            route_line("--json"),
            Some(Cli { command: None, .. })
        ));
    }

    #[test]
    fn definition_passes_clap_assertions() {
        Cli::build_definition().debug_assert();
    }
}
