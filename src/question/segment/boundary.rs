//! Finds where an unquoted command ends and the sentence continues.

use super::compound::read_compound_command;
use super::description::{WordRole, find_word_role, is_plain_phrase};
use super::word_class::{
    WordClass, classify_word, has_english_suffix, is_contraction, is_program_option,
    parse_slurm_option, trim_punctuation,
};
use super::{Segment, SegmentKind, WorkloadOrigin};
use crate::question::ambiguity::AmbiguityKind;
use crate::question::token::{Span, TokenKind};
use crate::question::vocabulary;
use crate::solver::programs::ProgramKind;
use crate::util::shell::{self, ShellTokenKind};

/// More consecutive plain words than this are a sentence, whatever follows them.
const MAX_PLAIN_WORDS: usize = 6;
/// More plain words than this at the end of a command may be a sentence.
const MAX_TRAILING_WORDS: usize = 2;

/// Words at the end of a command that may instead describe the job.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Dispute {
    /// The end of the command without these words.
    pub command_end: usize,
    pub words: Span,
    /// They are arguments if the prose already gives this dimension.
    pub unless_given: Option<ProseDimension>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ProseDimension {
    Time,
    Memory,
    Gpu,
    Any,
}

/// The arguments that follow a program.
#[derive(Debug, Default)]
pub(super) struct CommandExtent<'a> {
    /// The end of the last argument, or of the program if it has none.
    pub end: usize,
    pub arguments: Vec<CommandWord<'a>>,
    pub dispute: Option<Dispute>,
    /// The last argument, if it is a plain word and not the value of an option.
    pub trailing_word: Option<Span>,
    /// The words after the command, if only one of a site's names would make them a description.
    pub unknown_phrase: Option<Span>,
}

#[derive(Clone, Debug)]
pub(super) struct CommandWord<'a> {
    pub text: &'a str,
    pub span: Span,
    /// `None` for an operator.
    pub class: Option<WordClass>,
    /// Punctuation follows that ends the clause.
    ends_clause: bool,
}

impl<'a> CommandWord<'a> {
    /// Returns the quoted path or the compound command at `span` of `text`.
    pub(super) fn for_path(text: &'a str, span: Span) -> Self {
        let ends_clause = text[span.end..].starts_with([',', '.', '?', '!', ':']);
        Self {
            text: &text[span.clone()],
            span,
            class: Some(WordClass::Path),
            ends_clause,
        }
    }

    pub(super) fn is_code(&self) -> bool {
        self.class.is_none_or(WordClass::is_code)
    }

    fn may_take_value(&self) -> bool {
        self.class == Some(WordClass::Option) && !self.text.contains('=')
            || matches!(self.text, "sleep" | "timeout")
    }
}

/// What one word does to the command before it.
enum WordDecision {
    Accept,
    /// It is an argument if code follows it, and perhaps if it is the last word.
    Defer,
    Terminate,
    Dispute,
}

struct ArgumentScanner<'a> {
    text: &'a str,
    /// The last word or operator that was accepted or deferred.
    previous: CommandWord<'a>,
    /// `previous` is a known program, so that the next word may be its subcommand.
    follows_program: bool,
    has_pipe: bool,
    subshell_depth: usize,
}

/// Reads the arguments of a `program` that follows `run`. Each word is one, up to the end of the
/// clause or the first word that is shown to describe the job.
pub(super) fn scan_introduced_arguments<'a>(
    text: &'a str,
    program: &CommandWord<'a>,
) -> CommandExtent<'a> {
    let mut scanner = ArgumentScanner::new(text, program);
    let takes_paths = ProgramKind::of(program.text) == Some(ProgramKind::Utility);
    let (mut extent, mut disputed_word) = (CommandExtent::default(), None);
    while let Some(word) = scanner.read_next_word() {
        let follows_option = scanner.previous.may_take_value();
        match scanner.decide(&word) {
            WordDecision::Accept => {}
            WordDecision::Dispute if follows_option => {
                disputed_word = Some(word.span);
                break;
            }
            _ if word.text == ";"
                && read_next(text, &word).is_some_and(|next| {
                    next.class == Some(WordClass::Neutral) && is_plain_phrase(text, &next)
                }) => {}
            _ if word.is_code() || word.text == "-" => break,
            _ => match find_word_role(text, &word, follows_option, takes_paths) {
                WordRole::Argument => {}
                WordRole::Description => break,
                WordRole::UnknownPhrase(phrase) => {
                    extent.unknown_phrase = Some(phrase);
                    break;
                }
            },
        }
        extent.trailing_word = (!word.is_code() && !follows_option).then(|| word.span.clone());
        extent.arguments.push(word.clone());
        scanner.advance(word);
    }
    finish_extent(program, extent, disputed_word)
}

/// Reads the arguments of a `program` in the middle of a sentence, where a word is one only if it
/// looks like one.
pub(super) fn scan_arguments<'a>(
    text: &'a str,
    program: &CommandWord<'a>,
    origin: WorkloadOrigin,
) -> CommandExtent<'a> {
    let mut scanner = ArgumentScanner::new(text, program);
    let (mut extent, mut deferred) = (CommandExtent::default(), Vec::new());
    let mut disputed_word = None;
    while let Some(word) = scanner
        .read_next_word()
        .filter(|_| deferred.len() <= MAX_PLAIN_WORDS)
    {
        match scanner.decide(&word) {
            WordDecision::Accept => extent
                .arguments
                .extend(deferred.drain(..).chain([word.clone()])),
            WordDecision::Defer => deferred.push(word.clone()),
            WordDecision::Terminate => break,
            WordDecision::Dispute => {
                disputed_word = Some(word.span);
                break;
            }
        }
        scanner.advance(word);
    }
    let is_explicit = origin >= WorkloadOrigin::Introduced
        && (program.is_code() || extent.arguments.iter().any(CommandWord::is_code));
    let trailing_count = deferred
        .iter()
        .take_while(|word| is_trailing_argument(word, is_explicit, origin))
        .count();
    deferred.truncate(trailing_count);
    if deferred
        .iter()
        .filter(|word| word.class == Some(WordClass::Neutral))
        .count()
        <= MAX_TRAILING_WORDS
    {
        extent.trailing_word = deferred.last().map(|word| word.span.clone());
        extent.arguments.append(&mut deferred);
    } else if is_explicit {
        disputed_word = Some(deferred[0].span.start..deferred[deferred.len() - 1].span.end);
    }
    finish_extent(program, extent, disputed_word)
}

/// Sets the end and the dispute of `extent`. `disputed_word` follows its arguments.
fn finish_extent<'a>(
    program: &CommandWord,
    mut extent: CommandExtent<'a>,
    disputed_word: Option<Span>,
) -> CommandExtent<'a> {
    extent.end = extent.arguments.last().unwrap_or(program).span.end;
    extent.dispute = match disputed_word {
        Some(words) => Some(Dispute {
            command_end: extent.end,
            words,
            unless_given: None,
        }),
        None => dispute_slurm_options(program, &extent)
            .or_else(|| dispute_last_argument(program, &extent)),
    };
    extent
}

/// Returns the word or operator at `offset`, without the punctuation of the sentence.
pub(super) fn read_word(text: &str, offset: usize) -> Option<CommandWord<'_>> {
    let token = shell::scan_token(text, offset)?;
    let source = &text[token.span.clone()];
    let first_word = source.split_whitespace().next().unwrap_or(source);
    // A quote that is not closed may belong to the sentence, and so may an apostrophe.
    let bare_word = first_word.trim_end_matches(|c: char| ",.?!:;)\"'`”".contains(c));
    let word = match token.kind {
        ShellTokenKind::Comment => return None,
        ShellTokenKind::ControlOperator | ShellTokenKind::Redirection => {
            return Some(CommandWord {
                text: source,
                span: token.span,
                class: None,
                ends_clause: false,
            });
        }
        _ if is_contraction(bare_word) => bare_word,
        ShellTokenKind::UnclosedWord if !bare_word.contains(['"', '\'', '`', '(', '{']) => {
            bare_word
        }
        ShellTokenKind::UnclosedWord => source,
        ShellTokenKind::Word if has_literal_punctuation(source, &text[token.span.end..]) => source,
        ShellTokenKind::Word => trim_clause(source),
    };
    (!word.is_empty()).then(|| CommandWord {
        text: word,
        span: token.span.start..token.span.start + word.len(),
        class: Some(classify_word(word)),
        ends_clause: word.len() < source.len(),
    })
}

/// Whether the punctuation that ends `word` is part of a command, as in `:::`, `! -name`, `-F,` and
/// `me@host:`. `rest` is the text after the word.
fn has_literal_punctuation(word: &str, rest: &str) -> bool {
    let rest = rest.trim_start_matches(' ');
    match trim_punctuation(word) {
        stem if stem == word => false,
        "" => word.starts_with("::") || rest.starts_with('-'),
        "-F" | "-d" | "-t" => !rest.starts_with(|c: char| c.is_ascii_digit()),
        stem => word.ends_with(':') && (stem.contains('@') || rest.is_empty()),
    }
}

/// Also removes the `,2h` of "train.sh,2h".
fn trim_clause(word: &str) -> &str {
    match word.split_once(',') {
        Some((path, rest))
            if classify_word(path) == WordClass::Path
                && !path.contains(['{', '['])
                && matches!(
                    classify_word(rest),
                    WordClass::Number | WordClass::Quantity(_)
                ) =>
        {
            path
        }
        _ => trim_punctuation(word),
    }
}

pub(super) fn read_next<'a>(text: &'a str, previous: &CommandWord) -> Option<CommandWord<'a>> {
    (!previous.ends_clause).then(|| read_word(text, previous.span.end))?
}

impl<'a> ArgumentScanner<'a> {
    fn new(text: &'a str, program: &CommandWord<'a>) -> Self {
        Self {
            text,
            previous: program.clone(),
            follows_program: has_subcommands(program.text),
            has_pipe: false,
            subshell_depth: 0,
        }
    }

    fn read_next_word(&self) -> Option<CommandWord<'a>> {
        let word = read_next(self.text, &self.previous)?;
        let follows_operator = self.previous.class.is_none();
        let compound = follows_operator.then(|| read_compound_command(self.text, &word));
        compound.flatten().or(Some(word))
    }

    fn advance(&mut self, word: CommandWord<'a>) {
        self.follows_program = word.class.is_some() && has_subcommands(word.text);
        self.has_pipe |= word.text == "|";
        match word.text {
            "(" => self.subshell_depth += 1,
            ")" => self.subshell_depth = self.subshell_depth.saturating_sub(1),
            _ => {}
        }
        self.previous = word;
    }

    fn decide(&self, word: &CommandWord) -> WordDecision {
        let next = read_next(self.text, word);
        let Some(class) = word.class else {
            return self.decide_operator(word.text, next.as_ref());
        };
        let next_is_code = next
            .as_ref()
            .is_some_and(|next| next.is_code() && !matches!(next.text, "\n" | "(" | ")" | ";"));
        let next_class = next.as_ref().and_then(|next| next.class);
        if self.previous.class.is_none() && !matches!(self.previous.text, "&" | ")") {
            // A program or the target of a redirection.
            return WordDecision::Accept;
        }
        if matches!(word.text, "-" | "--") {
            let is_dash = next.as_ref().is_some_and(|next| {
                starts_quantity(self.text, next)
                    || matches!(next.class, Some(WordClass::Connective(_)))
            });
            return if is_dash && !(self.has_pipe && word.text == "-") {
                WordDecision::Terminate
            } else {
                WordDecision::Accept
            };
        }
        if self.previous.may_take_value() && !class.is_code() {
            return self.decide_value(word, next.as_ref(), next_is_code);
        }
        match class {
            WordClass::Option | WordClass::Path | WordClass::ShellSyntax => WordDecision::Accept,
            WordClass::Number if starts_quantity(self.text, word) => WordDecision::Terminate,
            WordClass::Number | WordClass::Neutral => WordDecision::Defer,
            WordClass::Quantity(_) | WordClass::Keyword(_) if next_is_code => WordDecision::Defer,
            WordClass::Keyword(TokenKind::Memory | TokenKind::Use | TokenKind::Shell)
                if self.follows_program && next_class == Some(WordClass::Neutral) =>
            {
                WordDecision::Defer
            }
            // In "./bench gpu for 2h" it may select the device or request it.
            WordClass::Keyword(kind)
                if may_be_last_argument(kind)
                    && matches!(next_class, None | Some(WordClass::Connective(_)))
                    && self.previous.is_code() =>
            {
                WordDecision::Dispute
            }
            WordClass::Keyword(TokenKind::A)
                if next.as_ref().is_none_or(|next| {
                    next.text.len() == 1 || matches!(next.class, Some(WordClass::Connective(_)))
                }) && !starts_quantity(self.text, word) =>
            {
                WordDecision::Defer
            }
            _ => WordDecision::Terminate,
        }
    }

    /// Decides on a word that follows an option, which may or may not take a value.
    fn decide_value(
        &self,
        word: &CommandWord,
        next: Option<&CommandWord>,
        next_is_code: bool,
    ) -> WordDecision {
        use TokenKind::*;
        let is_last = match next.map(|next| next.class) {
            None | Some(None | Some(WordClass::Connective(On | For | With | And))) => true,
            Some(_) => next_is_code,
        };
        match word.class {
            Some(WordClass::Connective(For | With | And | Need | Contrast | StopWord)) => {
                WordDecision::Terminate
            }
            Some(WordClass::Connective(_)) if !is_last => WordDecision::Terminate,
            Some(WordClass::Number | WordClass::Keyword(NumberWord(_) | A))
                if starts_quantity(self.text, word) =>
            {
                WordDecision::Dispute
            }
            Some(WordClass::Keyword(
                Account | Partition | Qos | Time | Memory | Ram | StopWord | Maximum | Only | Each,
            )) if !is_last => WordDecision::Dispute,
            Some(WordClass::Keyword(VagueTime | Interactive | Exclusive)) if !next_is_code => {
                WordDecision::Dispute
            }
            _ => WordDecision::Accept,
        }
    }

    fn decide_operator(&self, operator: &str, next: Option<&CommandWord>) -> WordDecision {
        let follows_operator = self.previous.class.is_none();
        let is_accepted = match operator {
            "\n" => follows_operator && !matches!(self.previous.text, "&" | ")"),
            "(" => follows_operator,
            ")" => self.subshell_depth > 0,
            ";" => next.is_some_and(|next| self.starts_command(next)),
            // In a sentence, `|` and `&` separate quantities, and `>` means "more than".
            _ => !next
                .is_some_and(|next| !operator.ends_with(">&") && starts_quantity(self.text, next)),
        };
        if is_accepted {
            WordDecision::Accept
        } else {
            WordDecision::Terminate
        }
    }

    fn starts_command(&self, word: &CommandWord) -> bool {
        read_compound_command(self.text, word).is_some()
            || word.class == Some(WordClass::Path)
            || word.class == Some(WordClass::ShellSyntax)
                && word.text.starts_with(char::is_uppercase)
            || ProgramKind::of(word.text).is_some_and(|kind| kind != ProgramKind::Application)
                && word.text != "for"
                && !matches!(read_next(self.text, word), Some(next) if next.text == "it")
            || word.class == Some(WordClass::Neutral)
                && read_next(self.text, word).is_some_and(|next| next.is_code())
    }
}

fn may_be_last_argument(kind: TokenKind) -> bool {
    use TokenKind::*;
    kind.is_resource()
        || matches!(
            kind,
            Memory
                | Time
                | Maximum
                | Minimum
                | Mpi
                | Serial
                | Sweep
                | Shared
                | Whole
                | Restart
                | NumberWord(_)
        )
}

fn has_subcommands(program: &str) -> bool {
    matches!(
        ProgramKind::of(program),
        Some(
            ProgramKind::Tool
                | ProgramKind::SelfLaunching
                | ProgramKind::MpiProgram
                | ProgramKind::Builtin
        )
    )
}

fn is_trailing_argument(word: &CommandWord, is_explicit: bool, origin: WorkloadOrigin) -> bool {
    match word.class {
        Some(WordClass::Number) => {
            is_explicit || origin >= WorkloadOrigin::Introduced && !word.text.contains('.')
        }
        Some(WordClass::Neutral) => {
            is_explicit
                || !has_english_suffix(word.text)
                    && !matches!(
                        vocabulary::look_up_word(word.text),
                        Some(
                            TokenKind::OtherNoun
                                | TokenKind::Item
                                | TokenKind::Storage
                                | TokenKind::Label
                        )
                    )
        }
        _ => is_explicit,
    }
}

/// Whether a time, a size or a count starts at `word`: "2h", "4 H100s", "64 MPI ranks".
pub(super) fn starts_quantity(text: &str, word: &CommandWord) -> bool {
    use TokenKind::*;
    match word.class {
        Some(WordClass::Quantity(_)) => true,
        Some(WordClass::Number | WordClass::Keyword(NumberWord(_) | A)) => {
            std::iter::successors(read_next(text, word), |word| read_next(text, word))
                .take(3)
                .take_while(|next| {
                    !matches!(
                        next.class,
                        None | Some(
                            WordClass::Option | WordClass::Number | WordClass::Connective(_)
                        )
                    )
                })
                .enumerate()
                .any(|(index, next)| {
                    let kind =
                        vocabulary::look_up_word(next.text.split('/').next().unwrap_or(next.text));
                    next.class == Some(WordClass::Quantity(Gpu))
                        && !next.text.starts_with(|c: char| c.is_ascii_digit())
                        || kind.is_some_and(|kind| {
                            kind.is_resource()
                                || index == 0 && (kind.is_unit() || matches!(kind, Repeats | Run))
                        })
                })
        }
        _ => false,
    }
}

/// Disputes the arguments from the first option that hardly any program but Slurm has.
fn dispute_slurm_options(program: &CommandWord, extent: &CommandExtent) -> Option<Dispute> {
    let words = || [program].into_iter().chain(&extent.arguments);
    if words().any(|word| word.text == "srun") {
        return None;
    }
    words()
        .zip(&extent.arguments)
        .zip(words().skip(2).map(Some).chain([None]))
        .find_map(|((previous, word), next)| {
            let (option, value) = parse_slurm_option(word.text)?;
            let value = value.or(next.map(|next| next.text))?;
            let unless_given = match option.long {
                "gres" => ProseDimension::Gpu,
                "time" if value.contains(':') => ProseDimension::Time,
                "cpus-per-task" | "ntasks" | "ntasks-per-node" | "mem-per-cpu"
                | "gpus-per-node" | "qos" | "mail-type"
                    if word.text.starts_with("--") =>
                {
                    ProseDimension::Any
                }
                _ => return None,
            };
            Some(Dispute {
                command_end: previous.span.end,
                words: word.span.start..extent.end,
                unless_given: Some(unless_given),
            })
        })
}

/// Disputes the `2h` of "--amp 2h", and the `gpu` of "./bench gpu", which may select the device or
/// request it.
fn dispute_last_argument(program: &CommandWord, extent: &CommandExtent) -> Option<Dispute> {
    use TokenKind::*;
    let (last, others) = extent.arguments.split_last()?;
    let previous = others.last().unwrap_or(program);
    let unless_given = match (previous.class? == WordClass::Option, last.class?) {
        (true, WordClass::Quantity(Seconds(60.0..) | Clock)) => Some(ProseDimension::Time),
        (true, WordClass::Quantity(Decimal(_))) => Some(ProseDimension::Memory),
        (true, WordClass::Quantity(Gpu)) | (false, WordClass::Keyword(Gpu)) => {
            Some(ProseDimension::Gpu)
        }
        // Abaqus has `interactive` among its assignments.
        (false, WordClass::Keyword(Interactive | Exclusive))
            if !shell::is_assignment(previous.text) =>
        {
            None
        }
        _ => return None,
    };
    Some(Dispute {
        command_end: previous.span.end,
        words: last.span.clone(),
        unless_given,
    })
}

/// Turns each dispute that the prose does not resolve into an ambiguity, and so also a program's
/// option in the prose after a workload.
pub(super) fn resolve_disputes(text: &str, segments: &mut [Segment]) {
    let has_dispute = segments.iter().any(|segment| matches!(&segment.kind, SegmentKind::Workload(workload) if workload.dispute.is_some()));
    let prose = segments
        .iter()
        .filter(|segment| has_dispute && segment.kind == SegmentKind::Prose);
    let given: Vec<_> = prose
        .flat_map(|segment| text[segment.span.clone()].split_whitespace())
        .filter_map(find_dimension)
        .collect();
    for index in 0..segments.len() {
        let next_prose = segments
            .get(index + 1)
            .filter(|next| next.kind == SegmentKind::Prose)
            .map(|next| next.span.clone());
        let SegmentKind::Workload(workload) = &mut segments[index].kind else {
            continue;
        };
        let dispute = workload
            .dispute
            .take()
            .filter(|dispute| match dispute.unless_given {
                Some(ProseDimension::Any) => given.is_empty(),
                Some(dimension) => !given.contains(&dimension),
                None => true,
            });
        let source = workload.source.clone();
        let boundary = match dispute {
            Some(dispute) => Some((source.start..dispute.command_end, dispute.words)),
            None if workload.origin == WorkloadOrigin::Delimited => None,
            None => next_prose
                .and_then(|prose| find_program_option(text, prose))
                .map(|option| (source, option)),
        };
        if let Some((command, disputed)) = boundary {
            workload
                .ambiguity
                .get_or_insert(AmbiguityKind::CommandBoundary { command, disputed });
        }
    }
}

pub(super) fn find_dimension(word: &str) -> Option<ProseDimension> {
    let (WordClass::Quantity(kind) | WordClass::Keyword(kind)) =
        classify_word(trim_punctuation(word))
    else {
        return parse_slurm_option(word).map(|(option, _)| match option.long {
            "time" => ProseDimension::Time,
            "mem" => ProseDimension::Memory,
            "gres" | "gpus" => ProseDimension::Gpu,
            _ => ProseDimension::Any,
        });
    };
    match kind {
        TokenKind::Seconds(_) | TokenKind::Clock => Some(ProseDimension::Time),
        TokenKind::Binary(_) | TokenKind::Decimal(_) => Some(ProseDimension::Memory),
        TokenKind::Gpu => Some(ProseDimension::Gpu),
        _ => (kind.is_resource() && kind != TokenKind::Run).then_some(ProseDimension::Any),
    }
}

/// Returns the first option in `prose` that is unlikely to be Slurm's, with its value.
fn find_program_option(text: &str, prose: Span) -> Option<Span> {
    let words: Vec<_> = text[prose]
        .split_whitespace()
        .map(trim_punctuation)
        .collect();
    words.iter().enumerate().find_map(|(index, word)| {
        let next_word = words.get(index + 1).copied();
        if !word.contains(char::is_alphabetic)
            || classify_word(word) != WordClass::Option
            || !is_program_option(word, next_word)
        {
            return None;
        }
        let value = next_word.filter(|next| {
            !word.contains('=')
                && matches!(
                    classify_word(next),
                    WordClass::Path | WordClass::Number | WordClass::Neutral
                )
        });
        Some(text.substr_range(word)?.start..text.substr_range(value.unwrap_or(word))?.end)
    })
}
