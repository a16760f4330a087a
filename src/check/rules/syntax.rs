//! Shell syntax in directives, which no shell reads, and syntax errors in the body.

use super::{CheckRule, DocLintScope, RuleStage};
use crate::check::collector::FindingCollector;
use crate::check::script::ParsedScript;
use crate::check::shell::{MAX_DEPTH, ShellParseError};
use crate::check::{Finding, Severity};
use crate::slurm::options::{ParsedOption, ValueKind};

/// How many lines above a backslash are searched for the start of its command.
const MAX_COMMAND_LINES: usize = 64;

/// The variables that have an equivalent filename pattern.
const FILENAME_PATTERNS: [(&str, &str); 6] = [
    ("SLURM_JOB_ID", "%j"),
    ("SLURM_JOBID", "%j"),
    ("SLURM_JOB_NAME", "%x"),
    ("SLURM_ARRAY_JOB_ID", "%A"),
    ("SLURM_ARRAY_TASK_ID", "%a"),
    ("USER", "%u"),
];

pub(super) static SHELL_SYNTAX_IN_DIRECTIVE: CheckRule = CheckRule {
    name: "shell-syntax-in-directive",
    summary: "A directive contains a variable, a command substitution or `~`.",
    rationale: "No shell reads the header, so Slurm takes these characters literally. In the name \
                of a log, use Slurm's own patterns; pass anything else on the command line, where \
                your shell expands it.",
    bad_example: "#SBATCH --output=run-$SLURM_JOB_ID.log",
    good_example: "#SBATCH --output=run-%j.log",
    fix_description: Some(
        "substitutes `%j`, `%x`, `%A`, `%a` or `%u` for the equivalent variable in the name of a log.",
    ),
    stage: RuleStage::Template,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        for parsed_option in script
            .option_lists
            .iter()
            .filter(|list| list.is_header)
            .flat_map(|list| &list.parsed_options)
        {
            check_unexpanded_value(script, parsed_option)
                .into_iter()
                .for_each(|finding| collector.add(finding));
        }
    },
};

fn check_unexpanded_value(
    script: &ParsedScript,
    parsed_option: &ParsedOption,
) -> Option<Finding<'static>> {
    let (value, ParsedOption { option, .. }) = (parsed_option.value.as_ref()?, parsed_option);
    let is_path = matches!(option.kind, ValueKind::File | ValueKind::Directory);
    let subject = if value.text.split('$').skip(1).any(starts_expansion) || value.text.contains('`')
    {
        "variables and commands are"
    } else if is_path && value.text.starts_with('~') {
        "`~` is"
    } else {
        return None;
    };
    let severity = match option.long {
        "comment" | "extra" | "wrap" => Severity::Note,
        _ => super::get_unintended_value_severity(option),
    };
    let finding = Finding::new(
        severity,
        parsed_option,
        format!("{subject} not expanded in a directive"),
    );
    let finding = finding.with_consequence(format!("Slurm takes `{}` literally", value.text));
    Some(
        match substitute_filename_patterns(&value.text)
            .filter(|_| parsed_option.has_name("output") || parsed_option.has_name("error"))
        {
            Some(name) => finding.with_help(format!("write `{name}`")).with_edit_if(
                script.is_verbatim(value),
                value.span.clone(),
                name,
            ),
            None => finding.with_help(format!(
                "write the literal value, or pass it when you submit: sbatch --{}=... SCRIPT",
                option.long
            )),
        },
    )
}

fn starts_expansion(rest: &str) -> bool {
    rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "_{(".contains(c))
}

/// Replaces each variable in `name` with its filename pattern; `None` if one has no pattern.
fn substitute_filename_patterns(name: &str) -> Option<String> {
    let mut parts = name.split('$');
    let mut substituted = parts
        .next()
        .filter(|start| !start.starts_with('~') && !name.contains('`') && !name.contains("%$"))?
        .to_owned();
    for part in parts {
        let (variable, rest) = match part.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => part.split_at(
                part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                    .unwrap_or(part.len()),
            ),
        };
        substituted.extend([
            FILENAME_PATTERNS
                .iter()
                .find(|(name_with_pattern, _)| *name_with_pattern == variable)?
                .1,
            rest,
        ]);
    }
    Some(substituted)
}

pub(super) static BROKEN_CONTINUATION: CheckRule = CheckRule {
    name: "broken-continuation",
    summary: "A line continuation does not continue the command.",
    rationale: "A backslash continues a line only as its very last character, and never continues \
                a directive. The command runs without its later arguments, and these are run as a \
                command of their own.",
    bad_example: "./run --steps 100 \\ \n    --output result.dat",
    good_example: "./run --steps 100 \\\n    --output result.dat",
    fix_description: Some(
        "removes the spaces after the backslash, if the next line is indented or starts with an option.",
    ),
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::WholeScripts,
    check: check_continuations,
};

fn check_continuations(script: &ParsedScript, collector: &mut FindingCollector) {
    for span in &script.body.broken_continuations {
        let line = script.get_line_span_at(span.start);
        let ends_line = span.end >= line.end;
        let finding = Finding::error(
            span.clone(),
            format!(
                "a {} follows this backslash",
                if ends_line { "space" } else { "comment" }
            ),
        )
        .with_consequence("the command ends here, and the next line is run on its own")
        .with_help("make the backslash the last character of the line");
        let has_next_line = script.text[line.end..]
            .lines()
            .nth(1)
            .is_some_and(|next| !next.trim().is_empty());
        if has_next_line {
            let is_certain = script.text[..span.start].ends_with([' ', '\t'])
                && next_line_is_continuation(script, script.get_line_number(span.start));
            collector.add(finding.with_edit_if(
                ends_line && is_certain,
                span.start + 1..span.end,
                "",
            ));
        }
    }
    for word in script.body.commands.iter().map(|command| &command.words[0]) {
        let name = word
            .text
            .strip_prefix("--")
            .or_else(|| word.text.strip_prefix('-'));
        let starts_line = script.text[..word.span.start]
            .trim_end_matches([' ', '\t'])
            .ends_with('\n');
        if starts_line
            && name.is_some_and(|name| name.starts_with(|c: char| c.is_ascii_alphabetic()))
        {
            let help = if script.get_line_span_at(word.span.start).start == script.header.end {
                "start the line with `#SBATCH`: a backslash does not continue a directive"
            } else {
                "end the line above with a backslash, and put no comment or empty line between the two"
            };
            let finding = Finding::error(word, "this line starts with an option");
            collector.add(
                finding
                    .with_consequence("the shell runs it as a command of its own")
                    .with_help(help),
            );
        }
    }
}

/// Whether the line after `line_number` has arguments of the same command. After a leftover
/// backslash it is a command of its own, which a fix would turn into arguments.
fn next_line_is_continuation(script: &ParsedScript, line_number: usize) -> bool {
    let first_line_number = (1..line_number)
        .rev()
        .take(MAX_COMMAND_LINES)
        .take_while(|number| {
            script.text[script.get_line_span(*number)]
                .trim_end()
                .ends_with('\\')
        })
        .last()
        .unwrap_or(line_number);
    let [first_line, next_line] = [first_line_number, line_number + 1]
        .map(|number| &script.text[script.get_line_span(number)]);
    let [first_indentation, next_indentation] =
        [first_line, next_line].map(|line| line.len() - line.trim_start().len());
    next_indentation > first_indentation || next_line.trim_start().starts_with(['-', '|', '&', '>'])
}

pub(super) static UNCLOSED: CheckRule = CheckRule {
    name: "unclosed",
    summary: "A quote, loop, `if` or here-document is never closed.",
    rationale: "sbatch rejects an open quote in a directive. In the body it notices nothing, and \
                the shell stops with a syntax error when the job gets that far.",
    bad_example: "#SBATCH --job-name=Anna's\nfor i in 1 2; do\n    ./run $i",
    good_example: "#SBATCH --job-name=\"Anna's\"\nfor i in 1 2; do\n    ./run $i\ndone",
    fix_description: None,
    stage: RuleStage::Parsing,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        for span in &script.header.unclosed_quotes {
            let finding = Finding::error(span.clone(), "this quote is not closed on its line")
                .with_rejection();
            collector.add(finding.with_help("close it, or put a backslash before it"));
        }
        // Other shells have constructs that sask does not parse.
        let severity = Severity::Error.if_certain(matches!(
            script.get_interpreter(),
            Some("bash" | "sh" | "dash")
        ));
        collector.add(match &script.body.parse_error {
            None => return,
            Some(ShellParseError::Unclosed(span, closing)) => Finding::new(
                severity,
                span.clone(),
                format!("this is never closed by `{closing}`"),
            )
            .with_consequence("the shell cannot parse the rest of the script")
            .with_help(format!("add `{closing}` where it should end")),
            Some(ShellParseError::Unexpected(span)) => {
                Finding::new(severity, span.clone(), "this closes nothing")
                    .with_consequence("the shell cannot parse the rest of the script")
                    .with_help("remove it, or quote it if it is text")
            }
            Some(ShellParseError::TooDeep(span)) => Finding::note(
                span.clone(),
                format!("this is nested more than {MAX_DEPTH} deep"),
            )
            .with_consequence("sask does not check the rest of the script"),
        });
    },
};
