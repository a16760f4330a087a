//! The part of the lexer for Slurm's options and for file names in the prose.

use super::assumption::AssumptionKind;
use super::lexer::{Lexer, has_digit, peek_kind, scan_name, scan_while};
use super::segment::find_extension;
use super::token::TokenKind;
use super::{names, vocabulary};
use crate::slurm::options::{self, Arity, OptionLookup, OptionSpec, SlurmCommand, ValueKind};

/// The shell word at the start of `text`, less the punctuation of the sentence around it.
fn scan_shell_word(text: &str) -> &str {
    if let Some(inner) = scan_quoted(text) {
        return &text[..inner.len() + 2 * text.chars().next().map_or(0, char::len_utf8)];
    }
    let mut word = &text[..scan_while(text, |c| !c.is_whitespace())];
    if let Some((name, value)) = word.split_once('=')
        && let Some(inner) =
            scan_quoted(&text[name.len() + 1..]).filter(|_| value.starts_with(['"', '\'']))
    {
        return &text[..name.len() + 1 + inner.len() + 2];
    }
    loop {
        let has_unmatched_parenthesis = word.ends_with(')') && !word.contains('(');
        match word.strip_suffix([',', '.', '?', '!', ';', ':', '`', '"', '\'', '”']) {
            Some(shorter) => word = shorter,
            None if has_unmatched_parenthesis => word = &word[..word.len() - 1],
            None => return word,
        }
    }
}

/// The text between the quote that starts `text` and its closing quote.
fn scan_quoted(text: &str) -> Option<&str> {
    let pairs = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('„', '“')];
    let (open, close) = pairs
        .into_iter()
        .find(|(open, _)| text.starts_with(*open))?;
    let (inner, after) = text[open.len_utf8()..].split_once(close)?;
    (!after.starts_with(char::is_alphanumeric)).then_some(inner)
}

fn is_path(word: &str) -> bool {
    ["./", "../", "~/", "$"]
        .iter()
        .any(|start| word.starts_with(start))
        || word
            .strip_prefix('/')
            .is_some_and(|rest| rest.contains('/'))
}

/// Whether the word joins the parts of a sentence, and so is not a value of an option.
fn is_connective(word: &str) -> bool {
    use TokenKind::*;
    matches!(
        vocabulary::look_up_word(word),
        Some(
            On | For
                | With
                | And
                | Or
                | Of
                | To
                | Is
                | The
                | A
                | Contrast
                | Need
                | Use
                | Modal
                | What
                | StopWord
                | Per
        ) | Some(Not | Must | Explain | Across | Each)
    )
}

impl<'a> Lexer<'a> {
    /// Lexes an option or a file name, if one starts with `first` here.
    pub(super) fn lex_option_or_path(&mut self, first: char) -> bool {
        let is_dash = matches!(first, '-' | '–' | '—');
        if !(is_dash || first.is_alphanumeric() || "./~$".contains(first))
            || self.text[..self.offset].ends_with(['-', '.', '/', '_', '$', '~'])
        {
            return false;
        }
        let word = scan_shell_word(self.rest());
        if is_dash {
            return self.lex_slurm_option(word);
        }
        if self.lex_gres(word) {
            return true;
        }
        let is_file_name = find_extension(word).is_some_and(|extension| {
            (2..=6).contains(&extension.len())
                && !has_digit(extension)
                && word[..word.len() - extension.len()].contains(char::is_alphabetic)
                && vocabulary::look_up_word(extension).is_none()
        });
        if is_file_name || is_path(word) {
            self.push_token(TokenKind::Identifier, word.len());
        }
        is_file_name || is_path(word)
    }

    /// Lexes "gres=shard:2", "mps:50" and "gpu:a100:2" as the option `--gres`. The grammar parses "gpu:2".
    fn lex_gres(&mut self, word: &str) -> bool {
        let has_label = word
            .get(..4)
            .is_some_and(|label| label.eq_ignore_ascii_case("gres"));
        if !has_label && !word.contains(':') {
            return false;
        }
        let rest = self.rest();
        let start = if has_label {
            4 + scan_while(&rest[4..], |c| "=: ".contains(c))
        } else {
            0
        };
        let (value, option) = (
            scan_shell_word(&rest[start..]),
            options::find_option("gres").expect("sbatch has --gres"),
        );
        let name = value.split(':').next().unwrap_or(value);
        let is_resource = match vocabulary::look_up_word(name) {
            Some(TokenKind::Gpu) => name == "gpu" && value.matches(':').count() == 2,
            _ if has_label => start > 4 && (value.contains(':') || word.contains('=')),
            _ => matches!(name, "mps" | "shard") || names::has_other_gres(name, self.site),
        };
        let is_gres =
            is_resource && name.starts_with(char::is_alphabetic) && option.validate(value).is_ok();
        if is_gres {
            self.push_token(
                TokenKind::SlurmOption(option, Some(value)),
                start + value.len(),
            );
        }
        is_gres
    }

    fn lex_slurm_option(&mut self, word: &'a str) -> bool {
        let body = word.trim_start_matches(['-', '–', '—']);
        let dashes = word.len() - body.len();
        if !body.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return false;
        }
        let name = &body[..scan_while(body, |c| c.is_ascii_alphanumeric() || "-_".contains(c))];
        let long = options::find_option(&name.to_ascii_lowercase()).filter(|_| name.len() > 1);
        let (option, name_length) = match long {
            Some(option) => (Some(option), name.len()),
            // "--walltime=2:00:00" and "-np 64" are not Slurm options, but the grammar parses their words.
            None if name.len() > 1
                && peek_kind(name).is_some_and(|kind| kind.is_resource() || is_label(kind)) =>
            {
                self.offset += dashes;
                return true;
            }
            None if dashes == 1 => (
                options::find_option(&name[..1])
                    .filter(|o| name.len() == 1 || o.arity != Arity::None),
                1,
            ),
            None => (self.find_nearest_option(name, dashes), name.len()),
        };
        let Some(option) = option else {
            self.push_token(TokenKind::Identifier, word.len());
            return true;
        };
        let mut start = dashes + name_length;
        if word[start..].starts_with('=') {
            start += 1;
        } else if start == word.len() && option.arity == Arity::Required {
            start += scan_while(&self.rest()[start..], |c| c.is_whitespace() && c != '\n');
            let value = scan_shell_word(&self.rest()[start..]);
            let is_numeric = matches!(
                option.kind,
                ValueKind::Time
                    | ValueKind::Memory
                    | ValueKind::Count
                    | ValueKind::Nodes
                    | ValueKind::Array
            );
            let option_follows = value.starts_with('-') && value.contains(char::is_alphabetic);
            if value.is_empty()
                || option_follows
                || is_connective(value) && !names_anything(option, value)
                || is_numeric && !has_digit(value)
            {
                self.push_token(TokenKind::SlurmOption(option, None), word.len());
                return true;
            }
        }
        let source_text = scan_shell_word(&self.rest()[start..word.len().max(start)]);
        let source_text = if start > word.len() {
            scan_shell_word(&self.rest()[start..])
        } else {
            source_text
        };
        if !self.lex_option_as_label(option, start, source_text) {
            let value = Some(scan_quoted(source_text).unwrap_or(source_text))
                .filter(|value| !value.is_empty());
            self.push_token(
                TokenKind::SlurmOption(option, value),
                start + source_text.len(),
            );
        }
        true
    }

    /// Turns the option of `--time 2 hours` or `--mem=1.5T` into a label for the words after it.
    fn lex_option_as_label(
        &mut self,
        option: &'static OptionSpec,
        start: usize,
        value: &str,
    ) -> bool {
        let label: &[TokenKind] = match option.long {
            "time" => &[TokenKind::Time],
            "mem" => &[TokenKind::Ram, TokenKind::Per, TokenKind::Node],
            "mem-per-cpu" => &[TokenKind::Ram, TokenKind::Per, TokenKind::Core],
            "mem-per-gpu" => &[TokenKind::Ram, TokenKind::Per, TokenKind::Gpu],
            _ => return false,
        };
        let unit = value.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let in_words = match unit {
            "" => peek_kind(&self.rest()[start + value.len()..]).is_some_and(TokenKind::is_unit),
            _ => {
                option.validate(value).is_err()
                    && peek_kind(scan_name(unit)).is_some_and(TokenKind::is_unit)
            }
        };
        if in_words {
            label.iter().for_each(|kind| self.push_token(*kind, 0));
            self.push_token(TokenKind::Equals, start);
        }
        in_words
    }

    /// The option that a long name abbreviates or misspells.
    fn find_nearest_option(
        &mut self,
        name: &str,
        dash_length: usize,
    ) -> Option<&'static OptionSpec> {
        if let OptionLookup::Found(option) =
            options::resolve_long_option(SlurmCommand::Sbatch, name, None)
        {
            return Some(option);
        }
        let resource_options = SlurmCommand::Sbatch
            .list_options()
            .filter(|option| !matches!(option.kind, ValueKind::Text | ValueKind::File));
        let correction =
            sask_facts::find_closest_match(name, resource_options.map(|option| option.long))?;
        self.push_assumption(
            AssumptionKind::CorrectedOption(correction),
            dash_length + name.len(),
        );
        options::find_option(correction)
    }
}

/// Whether `value`, although it is an ordinary word, is the name in `-A hpc` or `-p cluster`.
fn names_anything(option: &OptionSpec, value: &str) -> bool {
    matches!(
        option.kind,
        ValueKind::Account | ValueKind::Qos | ValueKind::Partition
    ) && matches!(
        vocabulary::look_up_word(value),
        Some(TokenKind::StopWord | TokenKind::Use | TokenKind::Explain)
    ) && value.len() > 2
        && !value.ends_with('s')
        && ![
            "option", "flag", "mean", "when", "there", "here", "you", "work", "needed",
        ]
        .contains(&value)
}

fn is_label(kind: TokenKind) -> bool {
    matches!(
        kind,
        TokenKind::Time | TokenKind::Memory | TokenKind::Ram | TokenKind::Vram
    )
}
