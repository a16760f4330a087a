//! Spaces and line breaks that separate an option from its value.

use super::{CheckRule, DocLintScope, RuleStage};
use crate::check::collector::FindingCollector;
use crate::check::header::DIRECTIVE_PREFIX;
use crate::check::option_list::{OptionError, OptionList};
use crate::check::script::ParsedScript;
use crate::check::{Finding, Severity};
use crate::slurm::options::{
    ArgumentWord, Arity, OptionSpec, ParsedOption, ValueKind, find_option,
};

const MISSING_VALUE_HELP: &str = "give it a value, or remove it";

pub(super) static MISPLACED_SPACE: CheckRule = CheckRule {
    name: "misplaced-blank",
    summary: "A space appears around `=`, inside a value, or before a value that must be attached.",
    rationale: "Every space ends a word. The option gets the wrong value or none, and the rest is \
                left over.",
    bad_example: "#SBATCH --time = 01:00:00\n#SBATCH --mail-type=END, FAIL\n#SBATCH --mem=8 G\n#SBATCH --nice 10",
    good_example: "#SBATCH --time=01:00:00\n#SBATCH --mail-type=END,FAIL\n#SBATCH --mem=8G\n#SBATCH --nice=10",
    fix_description: Some("removes the space."),
    stage: RuleStage::Parsing,
    doc_lint_scope: DocLintScope::AllExamples,
    check: |script, collector| {
        for list in &script.option_lists {
            for parsed_option in &list.parsed_options {
                check_option_spacing(script, list, parsed_option)
                    .into_iter()
                    .for_each(|finding| collector.add(finding));
            }
            for pair in list
                .words
                .windows(2)
                .filter(|pair| list.is_header && script.are_on_same_line(&pair[0], &pair[1]))
            {
                let name = pair[1]
                    .text
                    .split('=')
                    .next()
                    .unwrap_or("")
                    .trim_start_matches('-');
                if ["-", "--"].contains(&pair[0].text.as_str())
                    && let Some(option) = find_option(name)
                {
                    let span = pair[0].span.start
                        ..pair[1].span.end - pair[1].text.trim_start_matches('-').len();
                    let dashes = if option.long == name { "--" } else { "-" };
                    let finding =
                        Finding::error(span.clone(), "a space follows the dashes").with_rejection();
                    // After another option, as in `-N 1 - exclusive`, the dash may start a comment.
                    let line_start = script.get_line_span_at(span.start).start;
                    let is_option = pair[1].text.contains('=')
                        || script.text[line_start..span.start].trim_end() == DIRECTIVE_PREFIX;
                    collector.add(
                        finding
                            .with_help(format!("write `{dashes}{name}`"))
                            .with_edit_if(is_option && script.is_verbatim(&pair[1]), span, dashes),
                    );
                }
            }
        }
    },
};

#[derive(Clone, Copy, PartialEq)]
enum SpacePosition {
    AroundEquals,
    BeforeOptionalValue,
    InsideValue,
}

impl SpacePosition {
    fn message(self) -> &'static str {
        match self {
            Self::AroundEquals => "there is a space next to `=`",
            Self::BeforeOptionalValue => "this option takes its value only after `=`",
            Self::InsideValue => "there is a space inside the value",
        }
    }
}

/// The words that follow `word` on its line, up to the next option.
fn get_following_words<'a>(
    script: &ParsedScript,
    list: &'a OptionList,
    word: &ArgumentWord,
) -> &'a [ArgumentWord] {
    let rest = &list.words[list
        .words
        .partition_point(|other| other.span.start <= word.span.start)..];
    let is_on_same_line = |other: &&ArgumentWord| {
        !other.text.starts_with('-') && script.are_on_same_line(word, other)
    };
    &rest[..rest.iter().take_while(is_on_same_line).count()]
}

fn check_option_spacing(
    script: &ParsedScript,
    list: &OptionList,
    parsed_option: &ParsedOption,
) -> Option<Finding<'static>> {
    let (option, name) = (parsed_option.option, &parsed_option.word);
    let after = get_following_words(script, list, name);
    let has_no_attached_value = parsed_option.value.is_none() || parsed_option.has_separate_value;
    let (name_prefix, attached) = name.text.split_at(
        name.text.len()
            - if has_no_attached_value {
                0
            } else {
                parsed_option.value_text().len()
            },
    );
    let pieces: Vec<_> = [attached]
        .into_iter()
        .chain(after.iter().map(|word| word.text.as_str()))
        .collect();
    let first = pieces.get(1).filter(|_| option.arity != Arity::None)?;
    let (position, mut piece_count) =
        if first.starts_with('=') || (name_prefix.ends_with('=') && attached.is_empty()) {
            (
                SpacePosition::AroundEquals,
                if *first == "=" { 2 } else { 1 },
            )
        } else if has_no_attached_value && option.arity == Arity::Optional {
            (SpacePosition::BeforeOptionalValue, 1)
        } else {
            (
                SpacePosition::InsideValue,
                usize::from(parsed_option.has_separate_value),
            )
        };
    // On a command line the next word is the program, not a part of the value.
    let is_inside = position == SpacePosition::InsideValue;
    let is_unambiguous =
        first.starts_with('=') || (is_inside && pieces[piece_count].ends_with(','));
    if !list.is_header && !is_unambiguous {
        return None;
    }
    let value_piece_count = piece_count;
    while pieces
        .get(piece_count + 1)
        .is_some_and(|next| are_one_value(option, pieces[piece_count], next))
    {
        piece_count += 1;
    }
    let is_free_text =
        option.kind == ValueKind::File || ["job-name", "comment", "wrap"].contains(&option.long);
    if is_inside && (piece_count == value_piece_count || is_free_text) {
        return None;
    }
    let words = &after[..piece_count.min(after.len())];
    let value = pieces[..=words.len()].concat();
    let value = value.strip_prefix('=').unwrap_or(&value);
    let is_valid = !value.is_empty()
        && option.validate(value).is_ok()
        && (option.arity != Arity::Optional
            || option.kind != ValueKind::Text
            || value.parse::<u32>().is_ok());
    let corrected = format!(
        "{}{}{value}",
        name_prefix.trim_end_matches('='),
        if name_prefix.starts_with("--") {
            "="
        } else {
            " "
        }
    );
    let span = name.span.start..words.last()?.span.end;
    let is_safe = ((is_valid && list.is_header)
        || (position == SpacePosition::AroundEquals && !value.is_empty()))
        && [name]
            .into_iter()
            .chain(words)
            .all(|word| script.is_verbatim(word));
    let finding = if parsed_option.has_separate_value && words.len() == 1 {
        Finding::new(
            super::get_unintended_value_severity(option),
            span.clone(),
            position.message(),
        )
        .with_consequence(format!(
            "the value becomes `{}`",
            parsed_option.value_text()
        ))
    } else {
        Finding::error(span.clone(), position.message())
            .with_consequence("the text after the space is a separate argument")
    };
    (is_valid || option.arity != Arity::Optional).then(|| {
        finding
            .with_help(format!("write `{corrected}`"))
            .with_edit_if(is_safe, span, corrected)
    })
}

fn is_memory_unit(piece: &str) -> bool {
    ["k", "m", "g", "t"].contains(&piece.to_ascii_lowercase().trim_end_matches(['b', 'i']))
}

fn are_one_value(option: &OptionSpec, left: &str, right: &str) -> bool {
    left.ends_with([',', ':', '&', '|', '='])
        || right.starts_with([',', '&', '|'])
        || (option.kind == ValueKind::Memory && is_memory_unit(right))
}

pub(super) static MISSING_VALUE: CheckRule = CheckRule {
    name: "missing-value",
    summary: "An option lacks its value, or loses part of it to a `#`.",
    rationale: "All directives form one list of words, so an option without a value takes the next \
                option as its value, even from the next line, and that option is lost.",
    bad_example: "#SBATCH --job-name\n#SBATCH --time=01:00:00",
    good_example: "#SBATCH --job-name=fit\n#SBATCH --time=01:00:00",
    fix_description: None,
    stage: RuleStage::Parsing,
    doc_lint_scope: DocLintScope::WholeScripts,
    check: check_missing_value,
};

fn check_missing_value(script: &ParsedScript, collector: &mut FindingCollector) {
    for list in &script.option_lists {
        for parsed_option in &list.parsed_options {
            let (option, Some(value)) = (parsed_option.option, &parsed_option.value) else {
                continue;
            };
            let is_valid = || option.validate(&value.text).is_ok();
            let get_severity = || {
                if is_valid() {
                    super::get_unintended_value_severity(option)
                } else {
                    Severity::Error
                }
            };
            let name = value.text.split('=').next().unwrap_or("");
            let is_option = name.starts_with('-')
                && find_option(name)
                    .or_else(|| find_option(name.get(..2)?))
                    .is_some();
            let takes_name = parsed_option.has_name("job-name") || option.kind == ValueKind::File;
            let truncated_text = script
                .text
                .get(value.span.end..)
                .and_then(|rest| rest.strip_prefix('#')?.lines().next());
            if parsed_option.has_separate_value
                && is_option
                && (list.is_header || !parsed_option.has_name("wrap"))
            {
                collector.add(
                    build_missing_value_finding(parsed_option, get_severity())
                        .with_consequence(format!("it takes `{}` as its value", value.text))
                        .with_related_span(value, "this option is lost"),
                );
            } else if value.text.is_empty()
                && list.is_header
                && (!is_valid()
                    || takes_name
                    || matches!(option.kind, ValueKind::Partition | ValueKind::Account))
            {
                collector.add(
                    build_missing_value_finding(parsed_option, get_severity())
                        .with_consequence("nothing follows the `=`"),
                );
            } else if list.is_header
                && takes_name
                && truncated_text.is_some_and(|truncated_text| {
                    !truncated_text.is_empty() && !truncated_text.trim_end().contains(' ')
                })
            {
                let finding = Finding::warning(parsed_option, "a `#` cuts this value short")
                    .with_consequence(format!("Slurm reads only `{}`", value.text));
                collector.add(
                    finding.with_help("put the value in quotes, or a space before the comment"),
                );
            }
        }
        for (index, error) in &list.errors {
            if let OptionError::MissingValue(option) = error {
                collector.add(
                    Finding::error(
                        &list.words[*index],
                        format!("--{} has no value", option.long),
                    )
                    .with_rejection()
                    .with_help(MISSING_VALUE_HELP),
                );
            }
        }
    }
}

fn build_missing_value_finding(
    parsed_option: &ParsedOption,
    severity: Severity,
) -> Finding<'static> {
    Finding::new(
        severity,
        &parsed_option.word,
        format!("--{} has no value", parsed_option.option.long),
    )
    .with_help(MISSING_VALUE_HELP)
}

pub(super) static STRAY_WORD: CheckRule = CheckRule {
    name: "stray-word",
    summary: "A word in a directive is neither an option nor a value.",
    rationale: "sbatch rejects the script with \"Invalid directive\". Most often a value with a \
                space lacks its quotes, or a comment its `#`.",
    bad_example: "#SBATCH --job-name=my job",
    good_example: "#SBATCH --job-name=\"my job\"",
    fix_description: None,
    stage: RuleStage::Parsing,
    doc_lint_scope: DocLintScope::WholeScripts,
    check: |script, collector| {
        for list in &script.option_lists {
            for (index, error) in &list.errors {
                let word = &list.words[*index];
                let (message, help) = match error {
                    OptionError::UnexpectedValue(option) => (
                        format!("--{} takes no value", option.long),
                        format!("write `--{}` alone", option.long),
                    ),
                    OptionError::StrayOperand
                        if find_option(&word.text)
                            .is_some_and(|option| option.long == word.text) =>
                    {
                        (
                            format!("`{}` is not an option", word.text),
                            format!(
                                "write `--{}`, or quote a value that contains spaces",
                                word.text
                            ),
                        )
                    }
                    OptionError::StrayOperand => (
                        format!("`{}` is not an option", word.text),
                        "quote a value that contains spaces, and start a comment with `#`"
                            .to_owned(),
                    ),
                    _ => continue,
                };
                collector.add(
                    Finding::error(word, message)
                        .with_rejection()
                        .with_help(help),
                );
            }
        }
    },
};
