//! One parsed list of options: a header, sbatch's command line, or a Slurm command in the body.

use sask_facts::SlurmRelease;

use crate::slurm::options::{
    ArgumentWord, OptionParser, OptionSet, OptionSpec, ParsedItem, ParsedOption, SlurmCommand,
};

#[derive(Debug)]
pub(super) struct OptionList {
    pub tool: SlurmCommand,
    /// The words come from `#SBATCH` lines, which have no shell expansion and no operands.
    pub is_header: bool,
    pub words: Vec<ArgumentWord>,
    /// In source order, including duplicates.
    pub parsed_options: Vec<ParsedOption>,
    /// Each with the index of its word.
    pub errors: Vec<(usize, OptionError)>,
    /// The number of leading words that are options. The rest is the program, or cannot be parsed.
    pub option_word_count: usize,
}

#[derive(Debug)]
pub(super) enum OptionError {
    StrayOperand,
    /// The option's name, with its dashes and without a value.
    Unknown(String),
    Ambiguous(Vec<&'static OptionSpec>),
    MissingValue(&'static OptionSpec),
    UnexpectedValue(&'static OptionSpec),
}

impl OptionList {
    pub(super) fn parse(
        tool: SlurmCommand,
        release: Option<SlurmRelease>,
        words: Vec<ArgumentWord>,
        is_header: bool,
    ) -> Self {
        let (mut parsed_options, mut errors, mut option_word_count) =
            (Vec::new(), Vec::new(), words.len());
        let mut parser = OptionParser::new(tool, release, &words);
        let mut possible_value_index = None;
        while let Some(item) = parser.next() {
            let index = (words.len() - parser.remaining_words().len()).saturating_sub(1);
            let error = match item {
                ParsedItem::ParsedOption(parsed_option) => {
                    parsed_options.push(parsed_option);
                    continue;
                }
                ParsedItem::Operand(_) if !is_header => {
                    option_word_count = index;
                    break;
                }
                ParsedItem::Operand(_) if possible_value_index == Some(index) => continue,
                ParsedItem::Operand(_) => OptionError::StrayOperand,
                // Its value after shell expansion is unknown.
                ParsedItem::Unknown { name, .. }
                    if !is_header && name.contains(['$', '`', '<', '{']) =>
                {
                    continue;
                }
                ParsedItem::Unknown { word, name } => {
                    possible_value_index = (!word.text.contains('=')).then_some(index + 1);
                    OptionError::Unknown(name)
                }
                ParsedItem::Ambiguous { candidates, .. } => OptionError::Ambiguous(candidates),
                ParsedItem::MissingValue { option, .. } => OptionError::MissingValue(option),
                ParsedItem::UnexpectedValue { option, .. } => OptionError::UnexpectedValue(option),
            };
            errors.push((index, error));
        }
        Self {
            tool,
            is_header,
            words,
            parsed_options,
            errors,
            option_word_count,
        }
    }

    pub(super) fn to_option_set(&self) -> OptionSet {
        let mut options = OptionSet::default();
        self.parsed_options
            .iter()
            .for_each(|parsed_option| drop(options.push(parsed_option.clone())));
        options
    }

    /// The program and its arguments.
    pub(super) fn operands(&self) -> &[ArgumentWord] {
        &self.words[self.option_word_count..]
    }

    /// Whether every option is known: none is inside a variable or follows an unknown option.
    pub(super) fn is_fully_parsed(&self) -> bool {
        let may_expand_to_options =
            |word: &ArgumentWord| word.has_expansion && !word.text.contains('/');
        self.errors.is_empty() && !self.operands().first().is_some_and(may_expand_to_options)
    }

    /// The words in the position of an option name, with their indices.
    pub(super) fn list_name_words(&self) -> impl Iterator<Item = (usize, &ArgumentWord)> {
        let mut values = self
            .parsed_options
            .iter()
            .filter(|parsed_option| parsed_option.has_separate_value)
            .flat_map(|parsed_option| &parsed_option.value)
            .peekable();
        self.words[..self.option_word_count]
            .iter()
            .enumerate()
            .filter(move |(_, word)| values.next_if_eq(word).is_none())
    }
}
