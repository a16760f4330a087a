//! Placeholders and typographic characters in a script that was pasted from a page or a template.

use super::{CheckRule, DocLintScope, RuleStage};
use crate::check::collector::FindingCollector;
use crate::check::script::ParsedScript;
use crate::check::{Finding, Severity, placeholder};
use crate::slurm::options::{ByteRange, ParsedOption, SlurmCommand, find_option};

pub(super) const TYPOGRAPHIC_DASHES: [char; 8] = ['‐', '‑', '‒', '–', '—', '―', '−', '－'];
const TYPOGRAPHIC_QUOTES: [char; 6] = ['“', '”', '„', '‘', '’', '‚'];
const ZERO_WIDTH: [char; 6] = [
    '\u{ad}', '\u{200b}', '\u{200c}', '\u{200d}', '\u{2060}', '\u{feff}',
];
/// The most context that is inspected on each side of a non-ASCII character.
const MAX_CONTEXT_BYTES: usize = 256;

/// Whether `c` renders as a space or as nothing, while sbatch and the shell treat it as a letter.
pub(crate) fn is_invisible(c: char) -> bool {
    !c.is_ascii() && (c.is_whitespace() || ZERO_WIDTH.contains(&c))
}

pub(super) static PLACEHOLDER: CheckRule = CheckRule {
    name: "placeholder",
    summary: "A template's placeholder is not filled in.",
    rationale: "Slurm reads `<project>` or `your_account` literally, and a shell parses `<input>` \
                as two redirections.",
    bad_example: "#SBATCH --ntasks=<number of ranks>",
    good_example: "#SBATCH --ntasks=4",
    fix_description: None,
    stage: RuleStage::Template,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        for list in script.option_lists.iter().filter(|list| list.is_header) {
            let values = list
                .parsed_options
                .iter()
                .filter(|parsed_option| has_placeholder_value(parsed_option))
                .map(|parsed_option| {
                    (
                        super::get_unintended_value_severity(parsed_option.option),
                        parsed_option.span(),
                    )
                });
            let operands = list
                .errors
                .iter()
                .map(|(index, _)| &list.words[*index])
                .filter(|word| placeholder::contains_placeholder(&word.text));
            for (severity, span) in
                values.chain(operands.map(|word| (Severity::Error, word.span.clone())))
            {
                collector.add(
                    build_placeholder_finding(severity, span)
                        .with_consequence("Slurm takes it literally"),
                );
            }
        }
        for span in &script.body.placeholders {
            // `sort <in.txt> out.txt` is a valid pair of redirections.
            let after = script.text[span.end..].trim_start_matches(' ');
            let may_redirect = script.text[..span.start].ends_with(' ')
                && !after.starts_with(['\n', '\r', '-', '<', '>', '&', '|', '#'])
                && !after.is_empty();
            if !(may_redirect && script.text[span.clone()].contains('.')) {
                let severity =
                    Severity::Error.if_certain(!may_redirect || script.context.is_example);
                collector.add(
                    build_placeholder_finding(severity, span.clone())
                        .with_consequence("the shell parses `<` and `>` as redirections"),
                );
            }
        }
    },
};

fn build_placeholder_finding(severity: Severity, span: ByteRange) -> Finding<'static> {
    Finding::new(severity, span, "this placeholder is not filled in")
        .with_help("replace it with the real value")
}

fn has_placeholder_value(parsed_option: &ParsedOption) -> bool {
    parsed_option.has_expansion()
        && placeholder::contains_placeholder(&format!(
            "--{}={}",
            parsed_option.option.long,
            parsed_option.value_text()
        ))
}

pub(super) static TYPOGRAPHY: CheckRule = CheckRule {
    name: "typography",
    summary: "A typographic dash or quote, or an invisible character, is used instead of the ASCII one.",
    rationale: "Word processors, PDFs and web pages insert them. To sbatch and the shell they are \
                letters like any other: they start no option, group no words and separate nothing.",
    bad_example: "#SBATCH –time=01:00:00\n#SBATCH\u{a0}--job-name=“my job”",
    good_example: "#SBATCH --time=01:00:00\n#SBATCH --job-name=\"my job\"",
    fix_description: Some("substitutes the ASCII character where that is unambiguous."),
    stage: RuleStage::Parsing,
    doc_lint_scope: DocLintScope::AllExamples,
    check: check_typography,
};

/// A non-ASCII character, with the text before and after it on its line.
struct NonAsciiCharacter<'a> {
    span: ByteRange,
    character: char,
    before: &'a str,
    after: &'a str,
    is_in_directive: bool,
}

fn check_typography(script: &ParsedScript, collector: &mut FindingCollector) {
    let text = script.text;
    let shebang_offsets = script.shebang.iter().flat_map(|line| {
        text[line.clone()]
            .match_indices(is_invisible)
            .map(|(offset, _)| line.start + offset)
    });
    for offset in shebang_offsets.chain(
        script
            .header
            .unquoted_non_ascii
            .iter()
            .chain(&script.body.unquoted_non_ascii)
            .copied(),
    ) {
        let (line, Some(c)) = (
            script.get_line_span_at(offset),
            text[offset..].chars().next(),
        ) else {
            continue;
        };
        let span = offset..offset + c.len_utf8();
        let before = &text[text
            .floor_char_boundary(offset.saturating_sub(MAX_CONTEXT_BYTES))
            .max(line.start)..offset];
        let after = &text[span.end
            ..text
                .floor_char_boundary(span.end + MAX_CONTEXT_BYTES)
                .min(line.end)
                .max(span.end)];
        let occurrence = NonAsciiCharacter {
            span,
            character: c,
            before,
            after,
            is_in_directive: offset < script.header.end,
        };
        let finding = match c {
            _ if is_invisible(c) => Some(occurrence.check_invisible()),
            _ if TYPOGRAPHIC_DASHES.contains(&c) => occurrence.check_dash(),
            _ if TYPOGRAPHIC_QUOTES.contains(&c) => occurrence.check_quote(),
            _ => None,
        };
        finding
            .into_iter()
            .for_each(|finding| collector.add(finding));
    }
}

impl NonAsciiCharacter<'_> {
    /// The part of its word that precedes it.
    fn get_word_prefix(&self) -> &str {
        self.before
            .rsplit(char::is_whitespace)
            .next()
            .unwrap_or("")
            .trim_start_matches("#SBATCH")
    }

    fn build_finding(&self, span: ByteRange, description: &str) -> Finding<'static> {
        let severity = if self.is_in_directive {
            Severity::Error
        } else {
            Severity::Warning
        };
        Finding::new(
            severity,
            span,
            format!(
                "this is {description} (U+{:04X})",
                u32::from(self.character)
            ),
        )
    }

    fn check_invisible(&self) -> Finding<'static> {
        let is_space = self.character.is_whitespace();
        let description = if is_space {
            "a non-breaking or other special space"
        } else {
            "an invisible character"
        };
        let finding = self
            .build_finding(self.span.clone(), description)
            .with_consequence("it is read as part of a word");
        let finding = finding.with_help(if is_space {
            "type a plain space"
        } else {
            "delete it"
        });
        finding.with_edit_if(
            self.is_outside_value(),
            self.span.clone(),
            if is_space { " " } else { "" },
        )
    }

    /// Whether this invisible character can be no part of a file name, pattern or other value.
    /// A space in place of the one in `rm -r old<U+00A0>/data` would remove two other paths.
    fn is_outside_value(&self) -> bool {
        let word = self.get_word_prefix();
        let after = self.after.trim_start_matches(is_invisible);
        let is_first_word = word.len() == self.before.trim_start().len();
        let ends_word = after.is_empty() || after.starts_with([' ', '\t']);
        let follows_name = !word.contains('=')
            && (is_first_word || word.starts_with("--") || (word.starts_with('-') && !ends_word));
        let is_assignment = word.ends_with('=') && !self.is_in_directive;
        let ends_line = after.trim().is_empty() && !is_assignment;
        let starts_word = word.is_empty() && !ends_word;
        let precedes_option = after.starts_with(|c| c == '-' || TYPOGRAPHIC_DASHES.contains(&c));
        follows_name
            || ends_line
            || starts_word
            || (precedes_option && !is_assignment)
            || (self.is_in_directive && (ends_word || after.starts_with('#')))
    }

    fn check_dash(&self) -> Option<Finding<'static>> {
        let word = self.get_word_prefix();
        let starts_option = word.bytes().all(|byte| byte == b'-');
        if !starts_option {
            let is_in_name = word.starts_with(|c| c == '-' || TYPOGRAPHIC_DASHES.contains(&c))
                && !word.contains('=')
                && word.chars().count() > 3;
            let finding = self
                .build_finding(self.span.clone(), "a typographic dash")
                .with_consequence("it makes the option's name invalid");
            return (is_in_name && word.starts_with("--")).then(|| {
                finding
                    .with_help("type a plain `-`")
                    .with_edit(self.span.clone(), "-")
            });
        }
        let rest = self
            .after
            .trim_start_matches(|c| c == '-' || TYPOGRAPHIC_DASHES.contains(&c));
        if !rest.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            return None;
        }
        let span = self.span.start - word.len()..self.span.end + self.after.len() - rest.len();
        let name = rest
            .split(['=', ' ', '\t', '\u{a0}'])
            .next()
            .unwrap_or("")
            .replace(TYPOGRAPHIC_DASHES, "-");
        let is_for_slurm = self.is_in_directive
            || self
                .before
                .split_whitespace()
                .next()
                .and_then(SlurmCommand::from_name)
                .is_some();
        let has_two_dashes = !word.is_empty() || rest.len() < self.after.len();
        let is_short = find_option(&name[..1]).is_some()
            && (name.len() == 1 || name[1..].starts_with(|c: char| c.is_ascii_digit()));
        let replacement = match find_option(&name) {
            _ if has_two_dashes => Some("--"),
            Some(option) if is_for_slurm && option.long == name => Some("--"),
            _ => (is_for_slurm && is_short || name.len() == 1).then_some("-"),
        };
        let finding = self
            .build_finding(span.clone(), "a typographic dash")
            .with_consequence("it does not start an option");
        Some(match replacement {
            Some(replacement) => finding
                .with_help(format!("type `{replacement}`"))
                .with_edit(span, replacement),
            None => finding.with_help("type `-` or `--`"),
        })
    }

    fn check_quote(&self) -> Option<Finding<'static>> {
        let word = self.get_word_prefix();
        if !word.is_empty() && !word.ends_with('=') {
            return None;
        }
        let (replacement, matching_quotes) = if TYPOGRAPHIC_QUOTES[..3].contains(&self.character) {
            ("\"", &TYPOGRAPHIC_QUOTES[..3])
        } else {
            ("'", &TYPOGRAPHIC_QUOTES[3..])
        };
        let finding = self
            .build_finding(self.span.clone(), "a typographic quote")
            .with_consequence("it does not quote, and becomes part of the value");
        let finding = Finding {
            severity: Severity::Warning,
            ..finding
        }
        .with_help(format!("type `{replacement}`"));
        let closing = self
            .after
            .match_indices(matching_quotes)
            .next()
            .filter(|(offset, quote)| {
                let ends_word = self.after[offset + quote.len()..]
                    .chars()
                    .next()
                    .is_none_or(|next| !next.is_alphanumeric());
                ends_word && !self.after[..*offset].contains(['"', '\'', '\\', '#', '`'])
            });
        Some(match closing {
            Some((offset, quote)) => finding.with_edit(self.span.clone(), replacement).with_edit(
                self.span.end + offset..self.span.end + offset + quote.len(),
                replacement,
            ),
            None => finding,
        })
    }
}
