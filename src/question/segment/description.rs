//! Decides whether the description of the job resumes at a word of an introduced command. It does
//! only on positive evidence: a resource, or the grammar of a sentence.

use super::boundary::{CommandWord, read_next, starts_quantity};
use super::word_class::{WordClass, is_contraction, is_program_option};
use crate::question::token::{Span, TokenKind};
use crate::question::vocabulary;
use crate::util::shell;

/// How many words of a phrase are examined. It keeps the work linear in the question.
const MAX_PHRASE_WORDS: usize = 8;
const COURTESIES: [&str; 8] = [
    "please", "pls", "plz", "bitte", "thanks", "thx", "danke", "cheers",
];
/// Besides determiners and auxiliary verbs, the words that only a sentence has.
const SENTENCE_WORDS: [&str; 15] = [
    "i", "me", "we", "us", "it", "you", "which", "when", "thank", "gives", "says", "returns",
    "fails", "failed", "crashes",
];
/// Besides connectives, the words that may precede a quantity.
const QUANTITY_PREFIXES: [&str; 9] = [
    "as", "about", "around", "approx", "max", "use", "uses", "just", "only",
];

#[derive(Debug, PartialEq)]
pub(super) enum WordRole {
    Argument,
    Description,
    /// The phrase at this range describes the job if it has one of the site's names, as "on gpu8"
    /// may. Otherwise its role is unclear, as that of "on data.csv" is.
    UnknownPhrase(Span),
}

/// Returns the role of `word`, which is not code. `takes_paths` is whether the program's operands
/// are usually file names, and `follows_option` whether `word` may be an option's value.
pub(super) fn find_word_role(
    text: &str,
    word: &CommandWord,
    follows_option: bool,
    takes_paths: bool,
) -> WordRole {
    let (phrase, next) = read_phrase(text, word);
    let precedes_code = phrase.len() == 1 && next.as_ref().is_some_and(is_argument_code);
    let is_operand = word.text.len() == 1 && phrase.get(1).is_some_and(|next| next.text.len() == 1);
    if starts_quantity(text, word) && !precedes_code && !is_operand
        || is_one_of(word, &COURTESIES)
        || starts_job_idiom(text, word)
        || is_contraction(word.text)
        || is_sentence_word(word) && (phrase.len() > 1 || next.is_some() && !precedes_code)
        || is_label(text, &phrase)
    {
        return WordRole::Description;
    }
    let is_connective = matches!(word.class, Some(WordClass::Connective(_)))
        || word.class == Some(WordClass::Keyword(TokenKind::StopWord)) && word.text.ends_with("ly");
    if !is_connective && !is_one_of(word, &QUANTITY_PREFIXES) {
        return WordRole::Argument;
    }
    let next_code = next.filter(is_argument_code);
    if has_description(text, &phrase[1..])
        || precedes_code
            && next_code
                .as_ref()
                .is_some_and(|next| is_resource_setting(text, next))
    {
        return WordRole::Description;
    }
    let next_class = next_code.as_ref().and_then(|next| next.class);
    let is_argument = match &phrase[..] {
        _ if !is_connective || takes_paths && word.text == "in" => true,
        // "with lr=0.1", and a last word such as "on".
        [_] => next_code.as_ref().map_or(
            !word.text.ends_with("ly") && !is_one_of(word, &["twice", "once"]),
            |next| shell::is_assignment(next.text) || next_class == Some(WordClass::Option),
        ),
        [first, second] => first.text == "in" && second.text.starts_with("out"),
        // "-k on g 1 -sf kk".
        _ => follows_option && next_class == Some(WordClass::Option),
    };
    let last = next_code
        .as_ref()
        .filter(|_| next_class != Some(WordClass::Option));
    if is_argument {
        WordRole::Argument
    } else {
        WordRole::UnknownPhrase(word.span.start..last.unwrap_or(&phrase[phrase.len() - 1]).span.end)
    }
}

/// Whether the words from `word` on are neither a sentence nor a description of the job.
pub(super) fn is_plain_phrase(text: &str, word: &CommandWord) -> bool {
    !has_description(text, &read_phrase(text, word).0)
}

/// Returns the plain words from `first` up to the next preposition, and the word after them.
fn read_phrase<'a>(
    text: &'a str,
    first: &CommandWord<'a>,
) -> (Vec<CommandWord<'a>>, Option<CommandWord<'a>>) {
    use TokenKind::*;
    let mut phrase = vec![first.clone()];
    loop {
        let last = &phrase[phrase.len() - 1];
        match read_next(text, last) {
            Some(next)
                if !next.is_code()
                    && phrase.len() < MAX_PHRASE_WORDS
                    && (matches!(last.class, Some(WordClass::Connective(_)))
                        || !matches!(next.class, Some(WordClass::Connective(On | For | With)))) =>
            {
                phrase.push(next)
            }
            next => return (phrase, next),
        }
    }
}

fn is_argument_code(word: &CommandWord) -> bool {
    word.class.is_some_and(WordClass::is_code)
}

fn is_one_of(word: &CommandWord, names: &[&str]) -> bool {
    names
        .iter()
        .any(|name| name.eq_ignore_ascii_case(word.text))
}

fn is_sentence_word(word: &CommandWord) -> bool {
    use TokenKind::*;
    matches!(
        word.class,
        Some(
            WordClass::Connective(The | Modal | Must | Contrast) | WordClass::Keyword(Each | Every)
        )
    ) || is_contraction(word.text)
        || word.text != "i" && is_one_of(word, &SENTENCE_WORDS)
}

fn has_description(text: &str, words: &[CommandWord]) -> bool {
    use TokenKind::*;
    words.iter().enumerate().any(|(index, word)| {
        let next_class = words.get(index + 1).and_then(|next| next.class);
        is_sentence_word(word)
            || is_one_of(word, &COURTESIES)
            || starts_quantity(text, word)
            || match word.class {
                // "After job 1234", "as a job".
                Some(WordClass::Keyword(Run)) => index > 0 || next_class == Some(WordClass::Number),
                Some(WordClass::Keyword(kind)) => {
                    kind.is_resource()
                        || kind.is_unit()
                        || kind.describes_gpu()
                        || matches!(
                            kind,
                            Account
                                | Project
                                | Partition
                                | Qos
                                | Feature
                                | HardwareFeature
                                | Memory
                                | Ram
                                | Vram
                                | LargeMemory
                                | Time
                                | VagueTime
                                | Interactive
                                | Shell
                                | Exclusive
                                | Mpi
                                | OpenMp
                                | Srun
                                | Sweep
                                | Restart
                                | Toolkit(_)
                                | Vendor(_)
                        )
                }
                _ => false,
            }
    })
}

/// Whether `phrase` is a label with its value: "account chem", "memory 8G", "array 1-10".
fn is_label(text: &str, phrase: &[CommandWord]) -> bool {
    use TokenKind::*;
    let mut values = phrase[1..].iter();
    let value = values.find(|word| !matches!(word.class, Some(WordClass::Connective(_))));
    let (Some(WordClass::Keyword(kind)), Some(value)) = (phrase[0].class, value) else {
        return false;
    };
    match kind {
        Account | Partition | Qos => true,
        Time | Memory | Ram | Vram | Maximum | Minimum | Total | Mpi => {
            starts_quantity(text, value)
        }
        Run => false,
        _ => {
            (kind.is_resource() || kind == Sweep)
                && value.class == Some(WordClass::Number)
                && !starts_quantity(text, value)
        }
    }
}

/// Whether a fixed expression about the job starts at `word`: "overnight", "one after another".
fn starts_job_idiom(text: &str, word: &CommandWord) -> bool {
    use TokenKind::*;
    let words = std::iter::successors(Some(word.clone()), |word| read_next(text, word));
    let mut idiom = String::new();
    words.take(4).any(|word| {
        idiom.extend([
            if idiom.is_empty() { "" } else { " " },
            &word.text.to_lowercase(),
        ]);
        match vocabulary::look_up_phrase(&idiom) {
            Some(VagueTime | Sequential) => true,
            Some(
                Concurrent | Total | Uninterrupted | Exclusive | Interactive | Prefer | Sweep
                | Pack | AtLeast | Maximum | Not | Need,
            ) => idiom.contains(' ') || idiom.ends_with("ly"),
            _ => false,
        }
    })
}

/// Whether `word` is one of Slurm's options, or an assignment such as `mem=8G`.
fn is_resource_setting(text: &str, word: &CommandWord) -> bool {
    use TokenKind::*;
    if word.class == Some(WordClass::Option) {
        return !is_program_option(word.text, read_next(text, word).map(|next| next.text));
    }
    let name = word.text.split_once('=').map(|(name, _)| name);
    name.and_then(vocabulary::look_up_word).is_some_and(|kind| {
        kind.is_resource() && kind != Run
            || matches!(kind, Time | Memory | Ram | Account | Partition | Qos)
    })
}
