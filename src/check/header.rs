//! Tokenizes the `#SBATCH` lines of a script as sbatch does.
//!
//! The header is every line up to the first that is neither empty nor a comment. In a directive,
//! quotes group words, a backslash escapes the next character, and any other `#` starts a comment.

use super::placeholder;
use crate::slurm::options::{ArgumentWord, ByteRange};

pub(super) const DIRECTIVE_PREFIX: &str = "#SBATCH";
/// sbatch still parses this prefix, and prints an error.
const LEGACY_DIRECTIVE_PREFIX: &str = "#SLURM";

#[derive(Debug, Default)]
pub(super) struct ScriptHeader {
    /// The offset of the line with the first command.
    pub end: usize,
    /// The lines that sbatch parses.
    pub directives: Vec<ByteRange>,
    /// The words of each component of a heterogeneous job; for other jobs, one list.
    pub components: Vec<Vec<ArgumentWord>>,
    pub comments: Vec<ByteRange>,
    /// The span from each unclosed quote to the end of its line.
    pub unclosed_quotes: Vec<ByteRange>,
    /// The offsets of unquoted non-ASCII characters.
    pub unquoted_non_ascii: Vec<usize>,
    /// The header has `#PBS` or `#BSUB` lines, which sbatch translates and sask does not parse.
    pub has_translated_directives: bool,
}

/// As C's `isspace`.
pub(super) fn is_space(c: char) -> bool {
    c.is_ascii_whitespace() || c == '\x0b'
}

impl ScriptHeader {
    /// `lines` pairs each line with its offset, and `length` is that of the script.
    pub(super) fn parse<'a>(lines: impl Iterator<Item = (usize, &'a str)>, length: usize) -> Self {
        let mut header = Self {
            end: length,
            components: vec![Vec::new()],
            ..Self::default()
        };
        for (start, line) in lines {
            let end = start + line.len();
            let content = line.trim_start_matches(is_space);
            if let Some(rest) = line
                .strip_prefix(DIRECTIVE_PREFIX)
                .or_else(|| line.strip_prefix(LEGACY_DIRECTIVE_PREFIX))
            {
                header.directives.push(start..end);
                header.parse_directive(rest.trim_start_matches(is_space), end);
            } else if content.starts_with('#') {
                header.has_translated_directives |=
                    line.starts_with("#PBS") || line.starts_with("#BSUB");
                header.comments.push(end - content.len()..end);
            } else if !content.is_empty() {
                header.end = start;
                break;
            }
        }
        header
    }

    /// `rest` is the line after `#SBATCH`, and ends at the offset `end`.
    fn parse_directive(&mut self, mut rest: &str, end: usize) {
        let first_word = rest.split(is_space).next().unwrap_or("");
        if ["hetjob", "packjob"]
            .iter()
            .any(|separator| separator.eq_ignore_ascii_case(first_word))
        {
            self.components.push(Vec::new());
            rest = rest[first_word.len()..].trim_start_matches(is_space);
        }
        while let Some(word) = self.parse_word(&mut rest, end) {
            self.components
                .last_mut()
                .expect("there is always one")
                .push(word);
            rest = rest.trim_start_matches(is_space);
        }
        if rest.starts_with('#') {
            self.comments.push(end - rest.len()..end);
        }
    }

    /// Removes one word from `rest`. For sbatch an empty word, even a quoted one, ends the line.
    fn parse_word(&mut self, rest: &mut &str, end: usize) -> Option<ArgumentWord> {
        let start = end - rest.len();
        let mut text = String::new();
        let mut quote: Option<(char, usize)> = None;
        let mut is_escaped = false;
        while let Some(c) = rest.chars().next() {
            let offset = end - rest.len();
            match quote {
                _ if is_escaped => text.push(c),
                None if is_space(c) || c == '#' => break,
                _ if c == '\\' => {}
                Some((closing, _)) if c == closing => quote = None,
                None if c == '"' || c == '\'' => quote = Some((c, offset)),
                _ => {
                    self.unquoted_non_ascii
                        .extend((quote.is_none() && !c.is_ascii()).then_some(offset));
                    text.push(c);
                }
            }
            is_escaped = c == '\\' && !is_escaped;
            *rest = &rest[c.len_utf8()..];
        }
        self.unclosed_quotes
            .extend(quote.map(|(_, offset)| offset..end));
        let expands = text.contains(['$', '`']) || placeholder::contains_placeholder(&text);
        (!text.is_empty()).then(|| ArgumentWord {
            text,
            span: start..end - rest.len(),
            has_expansion: expands,
            ..ArgumentWord::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokenize_header(script: &str) -> Vec<Vec<String>> {
        let header = ScriptHeader::parse(script.lines().map(|line| (0, line)), 0);
        header
            .components
            .into_iter()
            .map(|words| words.into_iter().map(|word| word.text).collect())
            .collect()
    }

    #[test]
    fn quotes_group_words_and_hash_starts_a_comment() {
        let script = "#SBATCH -J 'a b'\"#c\" d\\#e f#g 'h\n#SBATCH-N1\t-n\\ 2";
        assert_eq!(
            tokenize_header(script),
            [["-J", "a b#c", "d#e", "f", "-N1", "-n 2"]]
        );
    }

    #[test]
    fn empty_word_ends_the_line() {
        assert_eq!(
            tokenize_header("#SBATCH -C '' -N2\n#SBATCH -n1"),
            [["-C", "-n1"]]
        );
    }

    #[test]
    fn only_a_command_ends_the_header() {
        let script =
            "#SBATCH -N1\n\n  # comment\n #SBATCH -x\n#SBATCH HetJob -N2\ntrue\n#SBATCH -N3";
        assert_eq!(tokenize_header(script), [["-N1"], ["-N2"]]);
    }
}
