//! Parses words as GNU `getopt_long` does, but continues after an error so that all are reported.

use std::ops::Range;

use sask_facts::SlurmRelease;

use super::{Arity, OptionLookup, OptionSpec, SlurmCommand, resolve_long_option};

/// Each flag of a cluster such as `-ul` stores a copy of its word, so a longer cluster is not
/// parsed.
const MAX_CLUSTER_BYTES: usize = 64;

/// Byte offsets into the source text of a word.
pub type ByteRange = Range<usize>;

/// The source of an option. A later variant overrides an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum OptionOrigin {
    #[default]
    Script,
    Variable,
    CommandLine,
}

/// One argument, with its quotes removed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArgumentWord {
    pub text: String,
    pub span: ByteRange,
    pub origin: OptionOrigin,
    /// A shell expands part of it, so `text` is not what the program receives.
    pub has_expansion: bool,
}

impl ArgumentWord {
    /// A command-line argument, which has no span.
    pub fn from_argument(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            origin: OptionOrigin::CommandLine,
            ..Self::default()
        }
    }

    /// The suffix of the word from byte `start`. Its span assumes that no quote precedes `start`.
    fn slice_from(&self, start: usize) -> Self {
        let span = (self.span.start + start).min(self.span.end)..self.span.end;
        Self {
            text: self.text[start..].to_owned(),
            span,
            ..*self
        }
    }
}

/// One occurrence of an option, with its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParsedOption {
    pub option: &'static OptionSpec,
    /// The whole word that names the option.
    pub word: ArgumentWord,
    pub value: Option<ArgumentWord>,
    /// The value is a separate word.
    pub has_separate_value: bool,
}

impl ParsedOption {
    /// The value; empty for an option without one.
    pub fn value_text(&self) -> &str {
        self.value.as_ref().map_or("", |value| &value.text)
    }

    /// From the name to the end of the value.
    pub fn span(&self) -> ByteRange {
        self.word.span.start
            ..self
                .value
                .as_ref()
                .map_or(self.word.span.end, |value| value.span.end)
    }

    pub fn has_name(&self, setting: &str) -> bool {
        self.option.canonical_name() == setting
    }

    /// Whether the value is known only after shell expansion.
    pub fn has_expansion(&self) -> bool {
        self.value.as_ref().is_some_and(|value| value.has_expansion)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum ParsedItem<'a> {
    ParsedOption(ParsedOption),
    /// A word that is not an option. Slurm's commands parse no option after it.
    Operand(&'a ArgumentWord),
    /// `name` has its dashes and no value.
    Unknown {
        word: &'a ArgumentWord,
        name: String,
    },
    Ambiguous {
        word: &'a ArgumentWord,
        candidates: Vec<&'static OptionSpec>,
    },
    /// The last word needs a value.
    MissingValue {
        word: &'a ArgumentWord,
        option: &'static OptionSpec,
    },
    UnexpectedValue {
        word: &'a ArgumentWord,
        option: &'static OptionSpec,
    },
}

pub struct OptionParser<'a> {
    tool: SlurmCommand,
    release: Option<SlurmRelease>,
    words: &'a [ArgumentWord],
    /// The number of bytes of the first word, a cluster of short options, that have been parsed.
    offset: usize,
    is_past_separator: bool,
}

impl<'a> OptionParser<'a> {
    pub fn new(
        tool: SlurmCommand,
        release: Option<SlurmRelease>,
        words: &'a [ArgumentWord],
    ) -> Self {
        Self {
            tool,
            release,
            words,
            offset: 0,
            is_past_separator: false,
        }
    }

    /// The words that have not been parsed completely.
    pub fn remaining_words(&self) -> &'a [ArgumentWord] {
        self.words
    }

    fn take_word(&mut self) -> Option<&'a ArgumentWord> {
        self.offset = 0;
        self.words.split_off_first()
    }

    fn parse_long_option(&mut self, word: &'a ArgumentWord) -> ParsedItem<'a> {
        self.take_word();
        let equals_index = word.text.find('=');
        let name = &word.text[..equals_index.unwrap_or(word.text.len())];
        match resolve_long_option(self.tool, &name[2..], self.release) {
            OptionLookup::Unknown => ParsedItem::Unknown {
                word,
                name: name.to_owned(),
            },
            OptionLookup::Ambiguous(candidates) => ParsedItem::Ambiguous { word, candidates },
            OptionLookup::Found(option)
                if option.arity == Arity::None && equals_index.is_some() =>
            {
                ParsedItem::UnexpectedValue { word, option }
            }
            OptionLookup::Found(option) => self.parse_value(
                option,
                word,
                equals_index.map(|equals_index| word.slice_from(equals_index + 1)),
            ),
        }
    }

    fn parse_short_option(&mut self, word: &'a ArgumentWord, letter: char) -> ParsedItem<'a> {
        let after = self.offset.max(1) + letter.len_utf8();
        let option = self
            .tool
            .list_options()
            .find(|option| option.short == Some(letter));
        let is_too_long = |option: &&OptionSpec| {
            option.arity == Arity::None && word.text.len() > MAX_CLUSTER_BYTES
        };
        let Some(option) = option.filter(|option| !is_too_long(option)) else {
            self.take_word();
            return ParsedItem::Unknown {
                word,
                name: format!("-{letter}"),
            };
        };
        let has_suffix = after < word.text.len();
        if has_suffix && option.arity == Arity::None {
            self.offset = after;
            return self.parse_value(option, word, None);
        }
        self.take_word();
        self.parse_value(option, word, has_suffix.then(|| word.slice_from(after)))
    }

    fn parse_value(
        &mut self,
        option: &'static OptionSpec,
        word: &'a ArgumentWord,
        attached: Option<ArgumentWord>,
    ) -> ParsedItem<'a> {
        let detached = option.arity == Arity::Required && attached.is_none();
        let value = if detached {
            self.take_word().cloned()
        } else {
            attached
        };
        if detached && value.is_none() {
            return ParsedItem::MissingValue { word, option };
        }
        ParsedItem::ParsedOption(ParsedOption {
            option,
            word: word.clone(),
            value,
            has_separate_value: detached,
        })
    }
}

impl<'a> Iterator for OptionParser<'a> {
    type Item = ParsedItem<'a>;

    fn next(&mut self) -> Option<ParsedItem<'a>> {
        if !self.is_past_separator && self.words.first()?.text == "--" {
            self.is_past_separator = true;
            self.take_word();
        }
        let word = self.words.first()?;
        let is_option = word.text.starts_with('-') && !self.is_past_separator;
        match is_option
            .then(|| word.text[self.offset.max(1)..].chars().next())
            .flatten()
        {
            Some('-') if self.offset == 0 => Some(self.parse_long_option(word)),
            Some(letter) => Some(self.parse_short_option(word, letter)),
            None => self.take_word().map(ParsedItem::Operand),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_line(line: &str) -> String {
        let words: Vec<_> = line.split(' ').map(ArgumentWord::from_argument).collect();
        let format_item = |item| match item {
            ParsedItem::ParsedOption(parsed_option) => {
                format!(
                    "{}({})",
                    parsed_option.option.long,
                    parsed_option.value_text()
                )
            }
            ParsedItem::Operand(word) => format!("operand({})", word.text),
            ParsedItem::Unknown { name, .. } => format!("unknown({name})"),
            ParsedItem::Ambiguous { word, .. } => format!("ambiguous({})", word.text),
            ParsedItem::MissingValue { option, .. } => format!("missing({})", option.long),
            ParsedItem::UnexpectedValue { option, .. } => format!("unwanted({})", option.long),
        };
        OptionParser::new(SlurmCommand::Sbatch, None, &words)
            .map(format_item)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn values_are_attached_or_the_next_word() {
        assert_eq!(
            parse_line("-N2 -n 8 --time 5 --part=a=b"),
            "nodes(2) ntasks(8) time(5) partition(a=b)"
        );
        assert_eq!(
            parse_line("-HOc4 -J --mem=1"),
            "hold() overcommit() cpus-per-task(4) job-name(--mem=1)"
        );
        assert_eq!(
            parse_line("-p=gpu --comment= x"),
            "partition(=gpu) comment() operand(x)"
        );
    }

    #[test]
    fn an_optional_value_must_be_attached() {
        assert_eq!(
            parse_line("--nice 5 --nice=6 -koff"),
            "nice() operand(5) nice(6) no-kill(off)"
        );
    }

    #[test]
    fn errors_do_not_stop_parsing() {
        assert_eq!(
            parse_line("--walltime=1 --cpus=2 --hold=yes -é - -t"),
            "unknown(--walltime) ambiguous(--cpus=2) unwanted(hold) unknown(-é) operand(-) missing(time)"
        );
        assert_eq!(parse_line("-H -- -H --"), "hold() operand(-H) operand(--)");
    }

    #[test]
    fn attached_value_has_its_own_span() {
        let words = [ArgumentWord {
            text: "--mem=4G".into(),
            span: 10..18,
            ..ArgumentWord::default()
        }];
        let Some(ParsedItem::ParsedOption(parsed_option)) =
            OptionParser::new(SlurmCommand::Srun, None, &words).next()
        else {
            panic!()
        };
        assert_eq!(
            (
                parsed_option.span(),
                parsed_option.value.map(|value| value.span)
            ),
            (10..18, Some(16..18))
        );
    }
}
