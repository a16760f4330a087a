//! Recognizes a script or a command that is written in the sentence without quotes.

use super::boundary::{
    CommandExtent, CommandWord, Dispute, read_next, read_word, scan_arguments,
    scan_introduced_arguments,
};
use super::compound::{read_compound_command, read_test_command};
use super::word_class::{
    WordClass, classify_word, find_extension, find_interpreter, has_english_suffix,
    is_program_option, is_script_name, parse_slurm_option,
};
use super::{Splitter, WordCursor, WorkloadOrigin, WorkloadSegment, parse_script_call};
use crate::question::token::TokenKind;
use crate::question::vocabulary;
use crate::slurm::options::Arity;
use crate::solver::programs::ProgramKind;
use crate::solver::workload::Workload;
use crate::util::shell;

const RUN_VERBS: [&str; 9] = [
    "run", "runs", "running", "rerun", "execute", "launch", "start", "starte", "submit",
];
const COMMAND_LABELS: [&str; 4] = ["command", "cmd", "program", "befehl"];
const PACKAGE_MANAGERS: [&str; 4] = ["conda", "mamba", "micromamba", "spack"];
const EXECUTABLE_EXTENSIONS: [&str; 4] = ["out", "x", "exe", "bin"];
/// How many words after a doubtful program are examined. It keeps the work linear in the question.
const MAX_PROBED_WORDS: usize = 12;

/// The words before a workload that announce it.
#[derive(Clone, Copy)]
pub(super) struct Introducer {
    /// Where the workload's segment starts: at "run", unless the sentence needs that word.
    pub start: usize,
    /// It is an instruction, as in "2h, run foo", and not as in "how do I run foo".
    pub is_imperative: bool,
    /// Every word after the program is an argument by default, unlike after "running" or "runs".
    is_greedy: bool,
    /// It is "submit", whose object is a batch script.
    expects_script: bool,
}

impl Introducer {
    /// Returns the introducer that a delimiter at `start` is.
    pub(super) fn for_delimiter(start: usize) -> Self {
        Self {
            start,
            is_imperative: true,
            is_greedy: true,
            expects_script: false,
        }
    }

    pub(super) fn find(cursor: WordCursor) -> Option<Self> {
        let mut words = cursor
            .previous_words()
            .take(4)
            .skip_while(|word| matches!(*word, "is" | "this:" | "is:" | ":"));
        let (word, before) = (words.next()?, words.next());
        let is_one_of = |names: &[&str]| {
            names
                .iter()
                .any(|name| name.eq_ignore_ascii_case(word.trim_end_matches(':')))
        };
        if is_one_of(&COMMAND_LABELS) {
            // In "my program reads in.dat" it is the subject of a sentence.
            let is_label = word.ends_with(':')
                || cursor.previous_words().next() != Some(word)
                || cursor.rest().starts_with(['"', '\'', '`', '“']);
            return is_label.then_some(Self {
                start: cursor.offset,
                is_imperative: word.ends_with(':'),
                is_greedy: true,
                expects_script: false,
            });
        }
        if !is_one_of(&RUN_VERBS) {
            return None;
        }
        let tag_before = before.and_then(vocabulary::look_up_word);
        let is_noun = matches!(
            tag_before,
            Some(
                TokenKind::Per
                    | TokenKind::Each
                    | TokenKind::Every
                    | TokenKind::A
                    | TokenKind::The
                    | TokenKind::Adjective
            )
        ) || is_one_of(&["runs"]);
        Some(Self {
            start: if is_noun {
                cursor.offset
            } else {
                cursor.text.substr_range(word)?.start
            },
            is_imperative: !is_noun
                && is_one_of(&["run", "execute", "submit"])
                && !matches!(
                    tag_before,
                    Some(TokenKind::To | TokenKind::StopWord | TokenKind::Modal | TokenKind::Not)
                ),
            is_greedy: !is_noun && is_one_of(&["run", "rerun", "execute"]),
            expects_script: is_one_of(&["submit"]),
        })
    }
}

impl Splitter<'_> {
    pub(super) fn split_unquoted(&mut self, cursor: WordCursor) -> Option<usize> {
        let introducer = Introducer::find(cursor);
        let segment = recognize_workload(cursor, introducer)?;
        let start = introducer.map_or(cursor.offset, |introducer| introducer.start);
        Some(self.push_workload(start..segment.source.end, segment))
    }
}

/// Returns the workload that starts at `cursor`, if one does.
pub(super) fn recognize_workload(
    cursor: WordCursor,
    introducer: Option<Introducer>,
) -> Option<WorkloadSegment> {
    // `split_quoted` has found that these quotes enclose prose.
    if cursor.rest().starts_with(['"', '\'', '`', '“', '„', '-']) {
        return None;
    }
    if let Some(segment) = recognize_compound_command(cursor) {
        return Some(segment);
    }
    // Most prose is rejected here, without a lookup.
    let has_symbol =
        cursor.rest().split_whitespace().take(4).any(|word| {
            word.contains(['-', '.', '/', '=', '$', '|', '&', ';', '<', '>', '"', '\''])
        });
    if introducer.is_none() && !has_symbol {
        return None;
    }
    let program = read_word(cursor.probe_text(), cursor.offset).filter(|word| {
        !word.text.contains(',') && !word.text.contains("://") || shell::is_assignment(word.text)
    })?;
    let is_script = is_script_name(program.text) && !program.text.contains('=');
    let origin = match introducer {
        Some(_) => WorkloadOrigin::Introduced,
        None if !is_script
            && find_interpreter(program.text).is_some()
            && !program.text.starts_with("./") =>
        {
            WorkloadOrigin::Mentioned
        }
        None => WorkloadOrigin::Recognized,
    };
    let is_command = is_script
        || match introducer {
            Some(introducer) => follows_introducer_as_program(cursor, &program, introducer),
            None => is_program_in_prose(cursor, &program),
        };
    if !is_command {
        return None;
    }
    let program = read_word(cursor.text, cursor.offset)?;
    let mut extent = if introducer.is_some_and(|introducer| introducer.is_greedy) {
        scan_introduced_arguments(cursor.text, &program)
    } else {
        scan_arguments(cursor.text, &program, origin)
    };
    if (is_script || origin == WorkloadOrigin::Mentioned) && origin < WorkloadOrigin::Introduced {
        leave_slurm_options(&program, &mut extent);
    }
    let expects_script = introducer.is_some_and(|introducer| introducer.expects_script)
        && ProgramKind::of(program.text).is_none()
        && find_extension(program.text).is_none();
    Some(build_segment(
        cursor.text,
        &program,
        extent,
        origin,
        expects_script,
    ))
}

fn recognize_compound_command(cursor: WordCursor) -> Option<WorkloadSegment> {
    let compound = match cursor.rest().chars().next()? {
        '[' => read_test_command(cursor.text, cursor.offset)?,
        'f' | 'w' | 'u' | 'i' | 'c' => {
            let keyword = read_word(cursor.probe_text(), cursor.offset)?;
            read_compound_command(cursor.text, &keyword)?
        }
        _ => return None,
    };
    let source = compound.span.start..scan_introduced_arguments(cursor.text, &compound).end;
    let code = &cursor.text[source.clone()];
    Some(WorkloadSegment::from_command(
        code,
        source,
        WorkloadOrigin::Introduced,
    ))
}

pub(super) fn build_segment(
    text: &str,
    program: &CommandWord,
    extent: CommandExtent,
    origin: WorkloadOrigin,
    expects_script: bool,
) -> WorkloadSegment {
    let source = program.span.start..extent.end;
    let code = &text[source.clone()];
    let segment = match parse_script_call(code).filter(|_| expects_script) {
        Some(call) => WorkloadSegment::new(Workload::Script(call), source, origin),
        None => WorkloadSegment::from_code(code, source, origin),
    };
    WorkloadSegment {
        dispute: extent.dispute,
        trailing_word: extent.trailing_word,
        unknown_phrase: extent.unknown_phrase,
        ..segment
    }
}

fn follows_introducer_as_program(
    cursor: WordCursor,
    program: &CommandWord,
    introducer: Introducer,
) -> bool {
    let text = cursor.probe_text();
    let arguments = probe_arguments(text, program);
    let has_code = arguments.iter().take(4).any(CommandWord::is_code);
    let kind = ProgramKind::of(program.text);
    match (program.class, kind) {
        // "CPU/GPU" is not a path.
        (Some(WordClass::Path), _) => !program
            .text
            .split('/')
            .all(|part| vocabulary::look_up_word(part).is_some()),
        (Some(WordClass::ShellSyntax), _) => {
            !shell::is_assignment(program.text) || is_environment_prefix(text, program)
        }
        (
            None
            | Some(
                WordClass::Option
                | WordClass::Number
                | WordClass::Quantity(_)
                | WordClass::Connective(_),
            ),
            _,
        ) => false,
        (_, Some(ProgramKind::Standalone | ProgramKind::MpiProgram)) => true,
        _ if introducer.is_imperative && !has_code && is_plain_command(cursor, program) => true,
        (_, Some(ProgramKind::Tool | ProgramKind::SelfLaunching | ProgramKind::JobLauncher))
            if !arguments.is_empty() =>
        {
            true
        }
        (_, Some(ProgramKind::Utility))
            if program.text == "make"
                || !arguments.is_empty() && introducer.is_imperative && program.text != "test" =>
        {
            true
        }
        (_, Some(_)) => has_code,
        // "run job -N 2" has Slurm's options, and "run script train.sh" names a script.
        _ if program.class != Some(WordClass::Neutral) && !has_program_option(&arguments) => {
            program.text == "time" && has_code
        }
        _ if vocabulary::look_up_word(program.text).is_some() => {
            has_program_option(&arguments)
                || has_path_operand(&arguments) && arguments[0].class == Some(WordClass::Option)
        }
        _ if has_code && !introducer.is_imperative && has_english_suffix(program.text) => {
            has_program_option(&arguments)
        }
        _ if has_code => {
            arguments
                .first()
                .is_some_and(|first| !is_script_name(first.text) && !is_interpreted(first))
                || !has_english_suffix(program.text)
        }
        _ => program.text.contains('_') && !modifies_noun(text, program),
    }
}

fn is_interpreted(word: &CommandWord) -> bool {
    ProgramKind::of(word.text) == Some(ProgramKind::Interpreter)
}

/// Whether words with no option or file among them are a command, as in "run mytool input output",
/// and not a description, as in "run inference" and "run samtools jobs".
fn is_plain_command(cursor: WordCursor, program: &CommandWord) -> bool {
    let text = cursor.probe_text();
    let extent = scan_introduced_arguments(text, program);
    let has_operands = !extent.arguments.is_empty()
        || extent
            .unknown_phrase
            .as_ref()
            .is_some_and(|phrase| text[phrase.clone()].contains(['.', '/']));
    let is_last = cursor.follows_resources() && read_next(text, program).is_none();
    let lowercase = program.text.to_lowercase();
    let stem = lowercase.split(|c: char| !c.is_alphabetic()).next();
    match ProgramKind::of(program.text) {
        Some(ProgramKind::Application) => false,
        Some(ProgramKind::Utility) => has_operands && program.text != "test",
        _ if modifies_noun(text, program) => false,
        Some(ProgramKind::Builtin) if PACKAGE_MANAGERS.contains(&program.text) => has_operands,
        Some(ProgramKind::Interpreter | ProgramKind::Builtin) => {
            extent.arguments.iter().any(CommandWord::is_code)
        }
        Some(ProgramKind::JobLauncher) if program.text == "snakemake" => true,
        Some(_) => has_operands || is_last,
        None => {
            // A capitalized word is usually a product's name, and not its executable's.
            let is_name = program.text.starts_with(char::is_lowercase)
                || cursor.follows_resources()
                    && program.text.chars().skip(1).all(char::is_lowercase)
                    && ProgramKind::of(&lowercase).is_none();
            is_name
                && program.class == Some(WordClass::Neutral)
                && vocabulary::look_up_word(program.text).is_none()
                && !has_english_suffix(program.text)
                && stem.and_then(ProgramKind::of) != Some(ProgramKind::Application)
        }
    }
}

/// Whether `word` is the first part of a noun phrase, as in "speech recognition" and "python code".
fn modifies_noun(text: &str, word: &CommandWord) -> bool {
    use TokenKind::*;
    let words = std::iter::successors(read_next(text, word), |word| read_next(text, word));
    let head = words
        .take(3)
        .take_while(|word| {
            matches!(
                word.class,
                Some(
                    WordClass::Neutral
                        | WordClass::Keyword(Run | Script | Node | Partition | Sweep)
                )
            )
        })
        .last();
    head.is_some_and(|head| {
        head.class != Some(WordClass::Neutral)
            || [
                "code", "model", "models", "program", "analysis", "assembly", "dynamics",
            ]
            .contains(&head.text)
            || has_english_suffix(head.text.trim_end_matches('s'))
                && ProgramKind::of(word.text).is_none()
    })
}

/// Whether `program` starts a command although no word announces one.
fn is_program_in_prose(cursor: WordCursor, program: &CommandWord) -> bool {
    let text = cursor.probe_text();
    let follows_preposition = || {
        let kind = cursor
            .previous_words()
            .next()
            .and_then(vocabulary::look_up_word);
        matches!(
            kind,
            Some(
                TokenKind::On
                    | TokenKind::Of
                    | TokenKind::To
                    | TokenKind::Partition
                    | TokenKind::Account
                    | TokenKind::Qos
                    | TokenKind::Project
                    | TokenKind::Storage
            )
        )
    };
    match program.class {
        Some(WordClass::Path) if find_interpreter(program.text).is_some() => true,
        Some(WordClass::Path) if program.text.starts_with("./") => {
            let is_executable = find_extension(&program.text[2..])
                .is_none_or(|extension| EXECUTABLE_EXTENSIONS.contains(&extension));
            is_executable && !program.text.ends_with('/') && !follows_preposition()
                || has_program_option(&probe_arguments(text, program))
        }
        Some(WordClass::ShellSyntax) => is_environment_prefix(text, program),
        Some(WordClass::Path | WordClass::Neutral | WordClass::Keyword(_)) => {
            let next_words =
                std::iter::successors(read_next(text, program), |word| read_next(text, word));
            if !next_words.take(3).any(|word| word.is_code()) {
                return false;
            }
            let arguments = probe_arguments(text, program);
            if !arguments.iter().take(3).any(CommandWord::is_code) {
                return false;
            }
            match ProgramKind::of(program.text) {
                Some(
                    ProgramKind::Interpreter
                    | ProgramKind::JobLauncher
                    | ProgramKind::TorchLauncher,
                ) => {
                    has_program_option(&arguments)
                        || has_path_operand(&arguments)
                            && (arguments[0].is_code() || program.text == "nextflow")
                        || arguments[0].text == "-m"
                }
                Some(ProgramKind::Tool | ProgramKind::SelfLaunching | ProgramKind::MpiProgram) => {
                    has_program_option(&arguments) || has_path_operand(&arguments)
                }
                Some(ProgramKind::Builtin) => {
                    arguments.iter().any(|word| word.class.is_none())
                        && !is_environment_setup(&arguments)
                        || arguments[0].text == "run"
                }
                Some(_) => arguments[0].is_code() && has_program_option(&arguments),
                None => {
                    let is_unknown = vocabulary::look_up_word(program.text).is_none()
                        && !program.text.ends_with(|c: char| c.is_ascii_digit());
                    let starts_with_option = arguments[0].class == Some(WordClass::Option)
                        || vocabulary::look_up_word(arguments[0].text).is_none()
                            && arguments
                                .get(1)
                                .is_some_and(|word| word.class == Some(WordClass::Option))
                            && matches!(
                                ProgramKind::of(arguments[0].text),
                                None | Some(ProgramKind::Utility)
                            )
                            && find_interpreter(arguments[0].text).is_none()
                            && !is_script_name(arguments[0].text);
                    is_unknown
                        && starts_with_option
                        && has_program_option(&arguments)
                        && !states_only_resources(&arguments)
                        && !follows_preposition()
                }
            }
        }
        _ => false,
    }
}

/// Returns the first few arguments of `program`.
fn probe_arguments<'a>(text: &'a str, program: &CommandWord<'a>) -> Vec<CommandWord<'a>> {
    let words = std::iter::successors(read_next(text, program), |word| read_next(text, word));
    let end = words
        .take(MAX_PROBED_WORDS)
        .last()
        .map_or(program.span.end, |word| word.span.end);
    scan_arguments(&text[..end], program, WorkloadOrigin::Introduced).arguments
}

/// Whether `word` is the `NAME=value` of "NAME=value python train.py".
fn is_environment_prefix(text: &str, word: &CommandWord) -> bool {
    let words = std::iter::successors(Some(word.clone()), |word| read_next(text, word));
    let program = words
        .take(MAX_PROBED_WORDS)
        .find(|word| !shell::is_assignment(word.text));
    let is_variable = word.text.split_once('=').is_some_and(|(name, _)| {
        name.len() > 1
            && !name.contains(char::is_lowercase)
            && vocabulary::look_up_word(name).is_none()
    });
    is_variable
        && program.is_some_and(|program| {
            program.class == Some(WordClass::Path)
                || matches!(
                    program.class,
                    Some(
                        WordClass::Neutral
                            | WordClass::Keyword(
                                TokenKind::Mpi | TokenKind::Srun | TokenKind::Shell
                            )
                    )
                ) && (ProgramKind::of(program.text).is_some()
                    || read_next(text, &program).is_some_and(|next| next.is_code()))
        })
}

/// Whether every command after an operator is a builtin too, as in "module purge && module load gcc".
fn is_environment_setup(arguments: &[CommandWord]) -> bool {
    arguments.len() < MAX_PROBED_WORDS
        && arguments
            .windows(2)
            .filter(|pair| pair[0].class.is_none())
            .all(|pair| ProgramKind::of(pair[1].text) == Some(ProgramKind::Builtin))
}

/// Whether the `arguments` name no input and only describe the job: "--CPU 24 --max_memory 200G".
fn states_only_resources(arguments: &[CommandWord]) -> bool {
    arguments.iter().all(|word| match word.class {
        Some(WordClass::Option) => (word
            .text
            .split(['-', '_', '='])
            .filter_map(vocabulary::look_up_word))
        .any(|kind| kind.is_resource() || matches!(kind, TokenKind::Memory | TokenKind::Ram)),
        class => matches!(class, Some(WordClass::Number | WordClass::Quantity(_))),
    })
}

fn has_program_option(arguments: &[CommandWord]) -> bool {
    arguments.iter().enumerate().any(|(index, word)| {
        word.class == Some(WordClass::Option)
            && word.text != "--"
            && is_program_option(word.text, arguments.get(index + 1).map(|next| next.text))
    })
}

/// Whether a path or an operator occurs that is not the value of a Slurm option.
fn has_path_operand(arguments: &[CommandWord]) -> bool {
    arguments.iter().enumerate().any(|(index, word)| {
        let is_value = index > 0 && takes_next_word(arguments[index - 1].text);
        matches!(word.class, None | Some(WordClass::Path)) && !is_value
    })
}

fn takes_next_word(word: &str) -> bool {
    matches!(parse_slurm_option(word), Some((option, None)) if option.arity == Arity::Required)
}

/// In "train.sh --time=2:00:00 -p gpu" the options are Slurm's, and in "train.sh -n 10" they may be.
fn leave_slurm_options(program: &CommandWord, extent: &mut CommandExtent) {
    let arguments = &extent.arguments;
    let starts_with_option = arguments
        .first()
        .is_some_and(|first| first.class == Some(WordClass::Option));
    if !starts_with_option || has_program_option(arguments) || has_path_operand(arguments) {
        return;
    }
    let is_unmistakable = arguments.iter().any(|word| {
        classify_word(word.text) == WordClass::Quantity(TokenKind::Clock)
            || parse_slurm_option(word.text).is_some_and(|(option, _)| {
                option.long == "partition"
                    || option.long == "gres"
                    || word.text.starts_with("--") && is_script_name(program.text)
            })
    });
    let dispute = Dispute {
        command_end: program.span.end,
        words: arguments[0].span.start..extent.end,
        unless_given: None,
    };
    *extent = CommandExtent {
        end: program.span.end,
        dispute: (!is_unmistakable).then_some(dispute),
        ..CommandExtent::default()
    };
}
