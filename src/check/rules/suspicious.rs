//! Values that Slurm accepts, and that are rarely intended.

use super::{CheckRule, DocLintScope, RuleStage, contains_any, list_contains};
use crate::check::script::ParsedScript;
use crate::check::{Finding, Severity};
use crate::slurm::options::{ParsedOption, ValueKind};
use crate::util::prose::pluralize;

pub(super) static MEMORY_WITHOUT_UNIT: CheckRule = CheckRule {
    name: "memory-without-unit",
    summary: "A memory size has no unit, and looks like gigabytes.",
    rationale: "A number without a unit is in megabytes, so the job is killed as soon as it loads \
                its data. A number that is as likely to be megabytes gets at most a note.",
    bad_example: "#SBATCH --mem=16",
    good_example: "#SBATCH --mem=16G",
    fix_description: None,
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::AllExamples,
    check: |script, collector| {
        for parsed_option in script
            .option_lists
            .iter()
            .flat_map(|list| &list.parsed_options)
        {
            let (ValueKind::Memory, Ok(number @ 1..=512)) = (
                parsed_option.option.kind,
                parsed_option.value_text().parse::<u32>(),
            ) else {
                continue;
            };
            let units = list_adjacent_comments(script, parsed_option).find_map(|comment| {
                mentions_large_unit(comment, "gb gib gigabytes g", "mb mib megabytes")
            });
            let is_implausibly_small = match parsed_option.option.long {
                "mem-per-cpu" => number < 50,
                "tmp" => false,
                _ => number < 256 && ![100, 200, 250].contains(&number),
            };
            if units != Some(false) {
                let message = format!("`{number}` means {number} MB, not {number} GB");
                let finding = Finding::new(
                    Severity::Warning.if_certain(is_implausibly_small || units == Some(true)),
                    parsed_option,
                    message,
                );
                let help = format!("write `{number}G`, or `{number}M` if you mean megabytes");
                collector.add(
                    finding
                        .with_consequence("the job is killed when it uses more")
                        .with_help(help),
                );
            }
        }
    },
};

/// The comments that may describe an option: the one on its line, and a whole-line comment above
/// it.
fn list_adjacent_comments<'a>(
    script: &'a ParsedScript,
    parsed_option: &ParsedOption,
) -> impl Iterator<Item = &'a str> {
    let number = script.get_line_number(parsed_option.word.span.start);
    let rest = script
        .text
        .get(parsed_option.span().end..script.get_line_span(number).end)
        .map_or("", truncate_comment);
    let line_above =
        (number > 2).then(|| truncate_comment(&script.text[script.get_line_span(number - 1)]));
    let line_above = line_above.filter(|line| line.starts_with('#') && !line.contains("SBATCH"));
    rest.split_once('#')
        .map(|(_, comment)| comment)
        .into_iter()
        .chain(line_above)
}

fn truncate_comment(text: &str) -> &str {
    &text[..text.floor_char_boundary(200)]
}

/// `true` if `comment` names only units in `large_units`, and `false` if only those in
/// `small_units`.
fn mentions_large_unit(comment: &str, large_units: &str, small_units: &str) -> Option<bool> {
    let comment = comment.to_ascii_lowercase();
    (mentions_unit(&comment, large_units) != mentions_unit(&comment, small_units))
        .then(|| mentions_unit(&comment, large_units))
}

fn mentions_unit(comment: &str, units: &str) -> bool {
    comment
        .split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| list_contains(units, word))
}

pub(super) static TIME_IN_MINUTES: CheckRule = CheckRule {
    name: "time-in-minutes",
    summary: "A time looks like hours, and is read as minutes.",
    rationale: "Two fields are minutes and seconds, and one is minutes. A usual number of minutes, \
                such as `30:00`, gets only a note, unless a comment mentions hours.",
    bad_example: "#SBATCH --time=12:00",
    good_example: "#SBATCH --time=12:00:00",
    fix_description: None,
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        let header_comments = script
            .list_comments()
            .take_while(|(span, _)| span.start < script.header.end)
            .filter(|(_, comment)| !comment.contains("SBATCH"));
        let mut header_units = header_comments.filter_map(|(_, comment)| mentions_hours(comment));
        let headers = script
            .option_lists
            .iter()
            .filter(|list| list.is_header)
            .flat_map(|list| &list.parsed_options);
        for parsed_option in headers
            .filter(|parsed_option| parsed_option.has_name("time"))
            .take(10)
        {
            let (minutes, seconds) = parsed_option
                .value_text()
                .split_once(':')
                .map_or((parsed_option.value_text(), None), |(minutes, seconds)| {
                    (minutes, Some(seconds))
                });
            let (Ok(minutes), Ok(seconds)) = (
                minutes.parse::<u32>(),
                seconds.map(str::parse::<u32>).transpose(),
            ) else {
                continue;
            };
            let is_adjacent_unit_hours =
                list_adjacent_comments(script, parsed_option).find_map(mentions_hours);
            let severity = match (seconds, is_adjacent_unit_hours) {
                (_, Some(false)) => continue,
                (None, Some(true)) if (1..60).contains(&minutes) => Severity::Warning,
                (None, _) if [12, 24, 36, 48, 72].contains(&minutes) => {
                    Severity::Warning.if_certain(header_units.next() == Some(true))
                }
                (None, _) | (Some(0), _) if minutes == 0 || seconds.is_none() => continue,
                (_, Some(true)) if minutes >= 60 && minutes % 30 == 0 => continue,
                _ => {
                    let is_round_minutes = minutes > 0 && minutes % 5 == 0 && seconds == Some(0);
                    let is_test_job = ["job-name", "partition", "qos"].iter().any(|name| {
                        script.components[0]
                            .options
                            .get_value(name)
                            .is_some_and(|text| contains_any(text, "test debug"))
                    });
                    Severity::Warning.if_certain(
                        is_adjacent_unit_hours
                            .or_else(|| header_units.next())
                            .unwrap_or(!is_round_minutes && !is_test_job),
                    )
                }
            };
            let seconds = seconds.unwrap_or(0);
            let parsed_time = if seconds == 0 {
                pluralize(minutes, "minute")
            } else {
                format!("{minutes} min {seconds} s")
            };
            let finding = Finding::new(
                severity,
                parsed_option,
                format!("`{}` means {parsed_time}", parsed_option.value_text()),
            );
            let help = format!(
                "for hours write `{minutes}:{seconds:02}:00`, and for minutes `00:{minutes:02}:{seconds:02}`"
            );
            collector.add(
                finding
                    .with_consequence("the job is stopped after that")
                    .with_help(help),
            );
        }
    },
};

fn mentions_hours(comment: &str) -> Option<bool> {
    mentions_large_unit(
        comment,
        "h hr hrs hour hours day days overnight week",
        "min mins minute minutes half quarter",
    )
}

pub(super) static FEWER_TASKS_THAN_NODES: CheckRule = CheckRule {
    name: "fewer-tasks-than-nodes",
    summary: "The job has fewer tasks than nodes.",
    rationale: "A task cannot span nodes, so sbatch shrinks the job to one node per task.",
    bad_example: "#SBATCH --nodes=4\n#SBATCH --ntasks=1\nsrun ./run",
    good_example: "#SBATCH --nodes=4\n#SBATCH --ntasks-per-node=1\nsrun ./run",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::WholeScripts,
    check: |script, collector| {
        for component in &script.components {
            let (Some(tasks), Some(nodes)) = (component.job.tasks, component.job.nodes) else {
                continue;
            };
            if let (true, Some(parsed_option), Some(other)) = (
                tasks < nodes.min,
                component.options.get("ntasks"),
                component.options.get("nodes"),
            ) {
                let finding = Finding::warning(
                    parsed_option,
                    format!(
                        "{} cannot use {} nodes",
                        pluralize(tasks, "task"),
                        nodes.min
                    ),
                );
                let finding = finding
                    .with_consequence(format!("the job gets only {}", pluralize(tasks, "node")))
                    .with_related_span(other, "");
                collector.add(finding.with_help(format!(
                    "--ntasks is the total for the job: for a count per node, write `--ntasks-per-node={tasks}`"
                )));
            }
        }
    },
};
