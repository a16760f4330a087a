//! Lines that look like directives, and that sbatch silently ignores.

use std::cell::LazyCell;

use super::activation::{ActivationPolicy, get_option_group, is_command_line};
use super::pasted::TYPOGRAPHIC_DASHES;
use super::{CheckRule, DocLintScope, RuleStage, list_contains};
use crate::check::Finding;
use crate::check::Severity;
use crate::check::collector::FindingCollector;
use crate::check::header::DIRECTIVE_PREFIX;
use crate::check::script::ParsedScript;
use crate::slurm::options::{
    ByteRange, OptionLookup, OptionSpec, SlurmCommand, resolve_long_option,
};

const IGNORED_CONSEQUENCE: &str = "sbatch ignores this line";
/// Programs whose names resemble `sbatch`, and which appear in commented-out commands.
const SIMILAR_COMMANDS: &str = "patch watch swatch match scratch sattach sbcast";

/// Splits the first word of `rest` into its dashes, ASCII or typographic, and an option name. The
/// line may have a second error, so the name need not be valid.
fn parse_first_option_name(rest: &str) -> Option<(&str, &str)> {
    let word = rest.split_whitespace().next()?.split('=').next()?;
    let name = word.trim_start_matches(|c| c == '-' || TYPOGRAPHIC_DASHES.contains(&c));
    let dashes = &word[..word.len() - name.len()];
    let is_candidate = matches!(dashes.chars().count(), 1 | 2)
        && name.starts_with(|c: char| c.is_ascii_alphabetic());
    is_candidate.then_some((dashes, name))
}

fn find_first_option(rest: &str) -> Option<&'static OptionSpec> {
    let (dashes, name) = parse_first_option_name(rest)?;
    match resolve_long_option(SlurmCommand::Sbatch, name, None) {
        _ if dashes == "-" || name.len() == 1 => crate::slurm::options::find_option(&name[..1]),
        OptionLookup::Found(option) => Some(option),
        _ => None,
    }
}

/// Whether a real directive sets the same option, which makes this line a deliberately kept old
/// value.
fn is_superseded(script: &ParsedScript, rest: &str) -> bool {
    let mut parsed_options = script.components[0].options.iter();
    find_first_option(rest).is_some_and(|option| {
        parsed_options
            .any(|parsed_option| get_option_group(parsed_option.option) == get_option_group(option))
    })
}

/// The whole-line comments of the header.
fn list_header_comments<'a>(
    script: &'a ParsedScript,
) -> impl Iterator<Item = (ByteRange, &'a str)> {
    let comments = script
        .list_comments()
        .take_while(|(span, _)| span.start < script.header.end);
    comments.filter(|(span, _)| {
        script.text[script.get_line_span_at(span.start).start..span.start]
            .trim()
            .is_empty()
    })
}

pub(super) static DIRECTIVE_AFTER_COMMAND: CheckRule = CheckRule {
    name: "directive-after-command",
    summary: "An `#SBATCH` line follows the first command.",
    rationale: "sbatch stops reading at the first line that is neither empty nor a comment, even \
                if it is only `set -e` or an assignment. The job gets defaults for all that \
                follows.",
    bad_example: "set -e\n#SBATCH --mem=8G\n./run",
    good_example: "#SBATCH --mem=8G\nset -e\n./run",
    fix_description: None,
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::WholeScripts,
    check: check_directive_after_command,
};

fn check_directive_after_command(script: &ParsedScript, collector: &mut FindingCollector) {
    let mut triple_quote_count = 0;
    let mut previous_line_number = 0;
    let mut lines = Vec::new();
    for (start, line) in script
        .lines()
        .filter(|(start, _)| *start >= script.header.end)
    {
        let content = line.trim_start();
        let offset = start + line.len() - content.len();
        // A script may embed another, in a here-document or a multi-line string.
        let is_comment = if script.is_shell {
            script
                .body
                .comments
                .binary_search_by_key(&offset, |comment| comment.start)
                .is_ok()
        } else if line.contains("#!/") {
            break;
        } else {
            triple_quote_count += line.matches("\"\"\"").count() + line.matches("'''").count();
            triple_quote_count % 2 == 0
        };
        if is_comment
            && content
                .strip_prefix(DIRECTIVE_PREFIX)
                .is_some_and(|rest| parse_first_option_name(rest).is_some())
        {
            let number = script.get_line_number(start);
            match lines.last_mut() {
                Some((_, following_count)) if number == previous_line_number + 1 => {
                    *following_count += 1
                }
                _ => lines.push((offset..start + line.len(), 0)),
            }
            previous_line_number = number;
        }
    }
    for (span, following_count) in lines {
        let consequence = if following_count == 0 {
            IGNORED_CONSEQUENCE.to_owned()
        } else {
            format!("{IGNORED_CONSEQUENCE} and the next {following_count}")
        };
        let finding = Finding::warning(span, "this directive comes after the first command")
            .with_consequence(consequence);
        let command = script.get_line_span_at(script.header.end);
        collector.add(
            finding
                .with_related_span(command, "the header ends here")
                .with_help("move the directives above every command"),
        );
    }
}

pub(super) static INDENTED_DIRECTIVE: CheckRule = CheckRule {
    name: "indented-directive",
    summary: "`#SBATCH` does not start its line.",
    rationale: "sbatch reads a directive only from the first column. A second `#SBATCH` on a line \
                is a comment too.",
    bad_example: "  #SBATCH --mem=8G",
    good_example: "#SBATCH --mem=8G",
    fix_description: Some(
        "removes the indentation, unless the line may be an example or disabled on purpose.",
    ),
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        let policy = LazyCell::new(|| ActivationPolicy::new(script));
        for (span, comment) in script
            .list_comments()
            .take_while(|(span, _)| span.start < script.header.end)
        {
            let Some(rest) = comment
                .strip_prefix(DIRECTIVE_PREFIX)
                .filter(|rest| parse_first_option_name(rest).is_some())
            else {
                continue;
            };
            let (before, is_only_setting) = (
                script.get_line_span_at(span.start).start..span.start,
                !is_superseded(script, rest),
            );
            collector.add(if script.text[before.clone()].trim().is_empty() {
                let finding = Finding::warning(span, "this directive is indented")
                    .with_consequence(IGNORED_CONSEQUENCE);
                finding
                    .with_help("start it in the first column")
                    .with_edit_if(policy.allows(before.start), before, "")
            } else {
                Finding::new(
                    Severity::Warning.if_certain(is_only_setting),
                    span,
                    "this line has a second directive",
                )
                .with_consequence("sbatch treats it as a comment")
                .with_help("give it a line of its own")
            });
        }
    },
};

pub(super) static MISSPELT_DIRECTIVE: CheckRule = CheckRule {
    name: "misspelt-directive",
    summary: "`#SBATCH` is misspelt, or not in capitals.",
    rationale: "Any other word makes the line a comment. `##SBATCH` and `#xSBATCH` count as \
                disabled on purpose, and `#sbatch --array=1-9 job.sh` as a commented-out command.",
    bad_example: "#SBTACH --mem=8G",
    good_example: "#SBATCH --mem=8G",
    fix_description: Some(
        "corrects a swapped, missing or doubled letter, unless the line may be an example or disabled on purpose. \
               It corrects `#sbatch` only in a script that has no `#SBATCH` line.",
    ),
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::AllExamples,
    check: |script, collector| {
        let policy = LazyCell::new(|| ActivationPolicy::new(script));
        for (span, comment) in list_header_comments(script) {
            let Some((word, rest)) = comment.split_once(char::is_whitespace) else {
                continue;
            };
            let name = word[1..].to_ascii_uppercase();
            let has_prefix = name
                .strip_suffix("SBATCH")
                .is_some_and(|prefix| !["", "S", "!", "$"].contains(&prefix));
            let is_similar =
                name.len() < 9 && (strsim::osa_distance(&name, "SBATCH") <= 2 || name == "SLURM");
            let is_lowercase = !word.contains(char::is_uppercase);
            let is_other_command = list_contains(SIMILAR_COMMANDS, &word[1..]);
            if word.starts_with(DIRECTIVE_PREFIX)
                || word.starts_with("##")
                || has_prefix
                || !is_similar
                || parse_first_option_name(rest).is_none()
                || (is_lowercase && (is_other_command || is_command_line(script, rest)))
            {
                continue;
            }
            let (word_span, is_only_setting) = (
                span.start..span.start + word.len(),
                !is_superseded(script, rest),
            );
            let is_alphabetic = name.bytes().all(|byte| byte.is_ascii_alphabetic());
            let severity = Severity::Warning.if_certain(is_only_setting || is_alphabetic);
            let finding = Finding::new(
                severity,
                word_span.clone(),
                format!("`{word}` is not `{DIRECTIVE_PREFIX}`"),
            )
            .with_consequence(IGNORED_CONSEQUENCE);
            // Next to real directives, lower case is a common way to disable one.
            let may_be_disabled = is_lowercase && !script.header.directives.is_empty();
            collector.add(
                finding
                    .with_help(format!("write `{DIRECTIVE_PREFIX}`"))
                    .with_edit_if(
                        is_keyword_typo(&name) && !may_be_disabled && policy.allows(span.start),
                        word_span,
                        DIRECTIVE_PREFIX,
                    ),
            );
        }
        if let Some(line) = script
            .header
            .directives
            .iter()
            .find(|line| !script.text[line.start..].starts_with(DIRECTIVE_PREFIX))
        {
            let finding = Finding::note(
                line.clone(),
                format!("`#SLURM` is an old spelling of `{DIRECTIVE_PREFIX}`"),
            );
            collector.add(
                finding
                    .with_consequence("sbatch reads it, and prints an error")
                    .with_help(format!("write `{DIRECTIVE_PREFIX}`")),
            );
        }
    },
};

/// Whether `name` is `SBATCH`, or that with two letters swapped or one omitted or doubled. A foreign
/// letter, as in `XBATCH`, can be deliberate.
fn is_keyword_typo(name: &str) -> bool {
    strsim::osa_distance(name, "SBATCH") <= 1
        && name.chars().all(|letter| "SBATCH".contains(letter))
}

pub(super) static SPACE_AFTER_HASH: CheckRule = CheckRule {
    name: "blank-after-hash",
    summary: "A space separates `#` and `SBATCH`.",
    rationale: "That makes the line a comment. Some people disable a directive this way, so it is \
                never fixed, and it is only a note if another directive gives the same option. \
                `##SBATCH` leaves no doubt.",
    bad_example: "# SBATCH --mem=8G",
    good_example: "#SBATCH --mem=8G",
    fix_description: None,
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        for (span, comment) in list_header_comments(script) {
            let content = comment[1..].trim_start();
            let rest = content
                .strip_prefix("SBATCH")
                .filter(|_| content.len() + 1 < comment.len());
            let Some(rest) = rest.filter(|rest| parse_first_option_name(rest).is_some()) else {
                continue;
            };
            let severity = Severity::Warning.if_certain(!is_superseded(script, rest));
            let finding = Finding::new(
                severity,
                span.start..span.end - rest.len(),
                "a space follows the `#`",
            )
            .with_consequence(IGNORED_CONSEQUENCE);
            collector.add(finding.with_help("write `#SBATCH`, or `##SBATCH` to keep it disabled"));
        }
    },
};

pub(super) static MISSING_HASH: CheckRule = CheckRule {
    name: "missing-hash",
    summary: "A directive lacks its `#`.",
    rationale: "The line is then a command, which the shell does not find, and it ends the header.",
    bad_example: "SBATCH --mem=8G",
    good_example: "#SBATCH --mem=8G",
    fix_description: Some(
        "adds the `#`, if the line is part of the header and has only options that no other line sets.",
    ),
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::WholeScripts,
    check: |script, collector| {
        // Each of consecutive such lines is part of the header once those above it are fixed.
        let mut is_in_header = true;
        let policy = LazyCell::new(|| ActivationPolicy::new(script));
        for command in &script.body.commands {
            let word = &command.words[0];
            let is_candidate = ["SBATCH", "!SBATCH", "@SBATCH", "%SBATCH"]
                .contains(&word.text.as_str())
                || (word.text == "$SBATCH"
                    && command
                        .arguments()
                        .iter()
                        .all(|word| word.text.starts_with('-')));
            is_in_header = is_in_header
                && is_candidate
                && script.get_line_span_at(word.span.start).start == word.span.start
                && policy.allows(word.span.start);
            if is_candidate
                && command
                    .arguments()
                    .first()
                    .is_some_and(|first| parse_first_option_name(&first.text).is_some())
            {
                let finding = Finding::warning(word, format!("`{}` lacks its `#`", word.text))
                    .with_consequence(
                        "sbatch ignores this line, and the shell runs it as a command",
                    );
                collector.add(
                    finding
                        .with_help(format!("write `{DIRECTIVE_PREFIX}`"))
                        .with_edit_if(is_in_header, word.span.clone(), DIRECTIVE_PREFIX),
                );
            }
        }
    },
};

pub(super) static OTHER_SCHEDULER: CheckRule = CheckRule {
    name: "other-scheduler",
    summary: "The directives are for another scheduler.",
    rationale: "sbatch ignores Grid Engine's `#$` lines. It translates most `#PBS` and `#BSUB` \
                lines, which sask does not read, so such a job is not checked against the site's \
                limits.",
    bad_example: "#$ -l h_rt=01:00:00",
    good_example: "#SBATCH --time=01:00:00",
    fix_description: None,
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        let find_comment = |prefixes: &[&str]| {
            list_header_comments(script)
                .find(|(_, comment)| prefixes.iter().any(|prefix| comment.starts_with(prefix)))
        };
        let help = "write `#SBATCH` lines instead";
        if let Some((span, _)) = find_comment(&["#$ -", "#OAR -", "#@ "]) {
            let severity = Severity::Warning.if_certain(script.header.directives.is_empty());
            collector.add(
                Finding::new(severity, span, "this directive is for another scheduler")
                    .with_consequence(IGNORED_CONSEQUENCE)
                    .with_help(help),
            );
        } else if let Some((span, _)) = find_comment(&["#PBS", "#BSUB"]) {
            let finding = Finding::note(
                span,
                "sbatch translates this directive, and sask does not read it",
            );
            collector.add(
                finding
                    .with_consequence("the job's size and limits are not checked")
                    .with_help(help),
            );
        }
    },
};
