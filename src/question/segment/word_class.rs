//! Classifies one word by whether it belongs in a command line or in a sentence.

use crate::question::lex_gpu::is_model;
use crate::question::token::TokenKind;
use crate::question::vocabulary;
use crate::slurm::options::{self, OptionSpec, ValueKind};

const SCRIPT_EXTENSIONS: [&str; 18] = [
    "sh", "sbatch", "slurm", "job", "batch", "bash", "sl", "slrm", "sub", "pbs", "lsf", "sge",
    "qsub", "bsub", "csh", "tcsh", "zsh", "ksh",
];
/// The program that runs a source file, by the file's extension.
const INTERPRETERS: [(&str, &str); 5] = [
    ("py", "python"),
    ("r", "Rscript"),
    ("jl", "julia"),
    ("pl", "perl"),
    ("sh", "bash"),
];
/// Words of the vocabulary that are also common subcommands and positional arguments.
const ARGUMENT_WORDS: [&str; 22] = [
    "fit", "call", "make", "get", "help", "list", "show", "info", "compare", "add", "set",
    "system", "cluster", "site", "start", "launch", "split", "reduce", "all", "run", "count",
    "default",
];
/// Connectives that the vocabulary lacks or that look like paths.
const CONNECTIVES: [&str; 14] = [
    "w/", "w/o", "and/or", "e.g", "i.e", "twice", "once", "after", "before", "while", "–", "—",
    "->", "=>",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum WordClass {
    /// `-o`, `--epochs=3`.
    Option,
    /// A file name or a path.
    Path,
    /// An assignment, a variable, a glob or a quoted string.
    ShellSyntax,
    Number,
    /// A number with its unit in one word, or a GPU model: `2h`, `16GB`, `4xH100`.
    Quantity(TokenKind<'static>),
    /// A preposition, conjunction, article or auxiliary verb.
    Connective(TokenKind<'static>),
    /// Any other word that says something about a job: "gpu", "account", "overnight".
    Keyword(TokenKind<'static>),
    /// A word that says nothing about a job.
    Neutral,
}

impl WordClass {
    /// Whether no sentence has such a word.
    pub(super) fn is_code(self) -> bool {
        matches!(self, Self::Option | Self::Path | Self::ShellSyntax)
    }
}

pub(super) fn classify_word(word: &str) -> WordClass {
    if CONNECTIVES
        .iter()
        .any(|connective| connective.eq_ignore_ascii_case(word))
        || is_contraction(word)
    {
        WordClass::Connective(TokenKind::StopWord)
    } else if word == "--"
        || word.starts_with('-')
            && word
                .trim_start_matches('-')
                .starts_with(|c: char| !c.is_ascii_digit() && c != '.')
    {
        WordClass::Option
    } else if let Some(class) = classify_quantity(word) {
        class
    } else if word.contains(['=', '$', '*', '"', '\'', '`', '\\', '{', '[', '<', '>'])
        || word.starts_with("::")
    {
        WordClass::ShellSyntax
    } else if word.contains('/')
        || matches!(word, "." | ".." | "~")
        || find_extension(word).is_some()
    {
        WordClass::Path
    } else if ARGUMENT_WORDS.contains(&word)
        || word.len() == 1 && !["a", "A", "i", "I"].contains(&word)
    {
        WordClass::Neutral
    } else {
        vocabulary::look_up_word(word).map_or_else(|| classify_unknown_word(word), classify_tag)
    }
}

fn classify_tag(kind: TokenKind<'static>) -> WordClass {
    use TokenKind::*;
    match kind {
        On | For | With | And | Or | Of | To | Is | The | Per | Contrast | Across | Between
        | Need | Modal | Not | Must => WordClass::Connective(kind),
        Adjective | Item | OtherNoun | Step | Storage | Label | Explain | Name | Kind | Brand
        | Hardware | Default | Omit => WordClass::Neutral,
        _ => WordClass::Keyword(kind),
    }
}

fn classify_unknown_word(word: &str) -> WordClass {
    let first_part = word
        .split('-')
        .next()
        .filter(|part| *part != word)
        .and_then(vocabulary::look_up_word);
    match first_part {
        // "single-node", "multi-GPU".
        Some(kind @ (TokenKind::NumberWord(_) | TokenKind::Vague | TokenKind::Not)) => {
            WordClass::Keyword(kind)
        }
        _ if word.len() > 5 && word.ends_with("ly") && word != "assembly" => {
            WordClass::Keyword(TokenKind::StopWord)
        }
        _ => WordClass::Neutral,
    }
}

fn classify_quantity(word: &str) -> Option<WordClass> {
    let suffix = word.trim_start_matches(|c: char| c.is_ascii_digit() || ".,:-~".contains(c));
    let has_number = word[..word.len() - suffix.len()].contains(|c: char| c.is_ascii_digit());
    if is_model(suffix.trim_start_matches(['x', 'X', '×'])) || !has_number && is_model(word) {
        return Some(WordClass::Quantity(TokenKind::Gpu));
    }
    match suffix {
        _ if !has_number => None,
        "" if word.matches(':').count() == 2 => Some(WordClass::Quantity(TokenKind::Clock)),
        "" | "x" | "×" => Some(WordClass::Number),
        _ if find_extension(word).is_some() => None,
        _ => {
            let unit =
                vocabulary::look_up_word(suffix.split(|c: char| !c.is_alphabetic()).next()?)?;
            (unit.is_unit() || unit.is_resource()).then_some(WordClass::Quantity(unit))
        }
    }
}

/// "It's", "I'd", "don't".
pub(super) fn is_contraction(word: &str) -> bool {
    word.split_once(['\'', '’']).is_some_and(|(stem, suffix)| {
        !stem.is_empty()
            && stem.chars().all(char::is_alphanumeric)
            && ["s", "d", "t", "m", "ll", "ve", "re"]
                .iter()
                .any(|known| known.eq_ignore_ascii_case(suffix))
    })
}

/// Whether `word` ends like an English noun or verb, and unlike the name of a program.
pub(super) fn has_english_suffix(word: &str) -> bool {
    let suffixes = [
        "s", "ed", "ing", "ion", "ence", "ment", "ure", "ity", "ive", "ical", "ular", "line",
        "flow", "load",
    ];
    word.len() > 4
        && word.chars().all(|c| c.is_alphabetic() || c == '-')
        && suffixes.iter().any(|suffix| word.ends_with(suffix))
}

/// Removes the punctuation of the sentence from the end of `word`.
pub(super) fn trim_punctuation(word: &str) -> &str {
    if matches!(word.rsplit(['/', '=']).next(), Some("." | "..")) {
        word
    } else {
        word.trim_end_matches([',', '.', '?', '!', ':', '”', '“'])
    }
}

/// Returns the extension of a word that has the form of a file name.
pub(in crate::question) fn find_extension(word: &str) -> Option<&str> {
    let (stem, extension) = word.rsplit_once('.')?;
    let is_extension = extension.starts_with(|c: char| c.is_ascii_alphabetic())
        && extension.len() <= 8
        && extension.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_extension && !stem.is_empty() && !stem.ends_with('.')).then_some(extension)
}

pub fn is_script_name(word: &str) -> bool {
    find_extension(word).is_some_and(|extension| {
        SCRIPT_EXTENSIONS
            .iter()
            .any(|known| known.eq_ignore_ascii_case(extension))
    })
}

pub(super) fn find_interpreter(file_name: &str) -> Option<&'static str> {
    let extension = find_extension(file_name)?;
    let entry = INTERPRETERS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(extension));
    entry.map(|(_, program)| *program)
}

/// Returns the Slurm option that `word` spells, and the value that is attached to it.
pub(super) fn parse_slurm_option(word: &str) -> Option<(&'static OptionSpec, Option<&str>)> {
    if let Some(body) = word.strip_prefix("--") {
        let (name, value) = body
            .split_once('=')
            .map_or((body, None), |(name, value)| (name, Some(value)));
        return Some((
            options::find_option(name).filter(|_| name.len() > 1)?,
            value,
        ));
    }
    let (letter, value) = word.strip_prefix('-')?.split_at_checked(1)?;
    // `-nb` and `-query` are options of other programs, not `-n b` and `-q uery`.
    let is_word = !value.is_empty() && value.chars().all(|c| c.is_alphabetic() || c == '_');
    Some((
        options::find_option(letter).filter(|_| !is_word)?,
        Some(value).filter(|value| !value.is_empty()),
    ))
}

/// Whether the option `word`, followed by `next_word`, is unlikely to be meant for Slurm: Slurm
/// lacks it, rejects its value, or would overwrite a file that is not a log.
pub(super) fn is_program_option(word: &str, next_word: Option<&str>) -> bool {
    let name = word
        .trim_start_matches('-')
        .split('=')
        .next()
        .unwrap_or(word);
    let Some((option, value)) = parse_slurm_option(word) else {
        // The grammar reads `-np 64` and `--walltime=2:00:00` as words.
        let kind = vocabulary::look_up_word(name).filter(|_| name.len() > 1);
        return !kind.is_some_and(|kind| {
            kind.is_resource()
                || matches!(kind, TokenKind::Time | TokenKind::Memory | TokenKind::Ram)
        });
    };
    match value.or(next_word) {
        _ if option.arity != options::Arity::Required => false,
        Some(path) if option.kind == ValueKind::File => !is_log_path(path),
        Some(value) => {
            option.validate(value).is_err() && !value.starts_with(|c: char| c.is_ascii_digit())
        }
        None => true,
    }
}

fn is_log_path(path: &str) -> bool {
    ["%", ".out", ".err", "log", "slurm", "/dev/null"]
        .iter()
        .any(|part| path.contains(part))
}
