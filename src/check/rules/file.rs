//! Encoding errors that affect the whole file, and suppression comments.

use super::{CheckRule, DocLintScope, RULES, RuleStage};
use crate::check::{Finding, script};

pub(super) static NOT_TEXT: CheckRule = CheckRule {
    name: "not-text",
    summary: "The file has NUL bytes.",
    rationale: "sbatch rejects it. It is a compiled program, or was saved as UTF-16, as PowerShell \
                and Notepad can do.",
    bad_example: "#\0!\0/\0b\0i\0n\0/\0b\0a\0s\0h\0",
    good_example: "#!/bin/bash",
    fix_description: None,
    stage: RuleStage::Encoding,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        if script.text.contains('\0') {
            let help = "save it as UTF-8; to run a compiled program, write a script that calls it";
            collector.add(
                Finding::error(0..0, "this is not a text file")
                    .with_consequence("sbatch rejects NUL bytes")
                    .with_help(help),
            );
        }
    },
};

pub(super) static BYTE_ORDER_MARK: CheckRule = CheckRule {
    name: "byte-order-mark",
    summary: "The file starts with a byte order mark.",
    rationale: "The first two bytes must be `#!`, so sbatch says that this does not look like a \
                batch script.",
    bad_example: "\u{feff}#!/bin/bash",
    good_example: "#!/bin/bash",
    fix_description: Some("removes the mark."),
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        if script.text.starts_with(script::BYTE_ORDER_MARK) {
            let bom_span = 0..script.get_line_span(1).start;
            let finding = Finding::error(
                bom_span.clone(),
                "an invisible byte order mark starts the file",
            );
            collector.add(
                finding
                    .with_consequence("sbatch rejects the script")
                    .with_help("save it as UTF-8 without a BOM")
                    .with_edit(bom_span, ""),
            );
        }
    },
};

pub(super) static CRLF: CheckRule = CheckRule {
    name: "crlf",
    summary: "Lines end in CR LF, as on Windows.",
    rationale: "sbatch rejects a script in which any line ends in CR LF.",
    bad_example: "#!/bin/bash\r\n./run\r\n",
    good_example: "#!/bin/bash\n./run\n",
    fix_description: Some("removes the CR from each line ending."),
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        let text = script.text;
        let has_line_feeds = text.trim_end().contains('\n');
        let before_line_feeds = text
            .match_indices("\r\n")
            .map(|(offset, _)| (text[..offset].trim_end_matches('\r').len()..offset + 1, ""));
        let lone_returns = text.match_indices('\r').map(|(offset, _)| {
            (
                offset..offset + 1,
                if text[offset + 1..].starts_with('\n') {
                    ""
                } else {
                    "\n"
                },
            )
        });
        let line_endings: Vec<_> = if has_line_feeds {
            before_line_feeds.collect()
        } else {
            lone_returns.collect()
        };
        let Some((first, _)) = line_endings.first() else {
            return;
        };
        let finding = Finding::error(
            first.clone(),
            "lines end in a carriage return, as on Windows",
        )
        .with_consequence("sbatch cannot read such a script")
        .with_help("save it with Unix line endings, or run dos2unix on it");
        collector.add(
            line_endings
                .into_iter()
                .fold(finding, |finding, (span, text)| {
                    finding.with_edit(span, text)
                }),
        );
    },
};

pub(super) static UNKNOWN_RULE: CheckRule = CheckRule {
    name: "unknown-rule",
    summary: "A `# sask: ignore` comment names no rule.",
    rationale: "It disables nothing.",
    bad_example: "#SBATCH --mem=2000  # sask: ignore memory-without-units",
    good_example: "#SBATCH --mem=2000  # sask: ignore memory-without-unit",
    fix_description: None,
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        let list_rule_names = || RULES.iter().map(|rule| rule.name);
        for suppression in script
            .list_suppressions()
            .filter(|suppression| list_rule_names().all(|name| name != suppression.rule))
            .take(10)
        {
            let help = match sask_facts::find_closest_match(suppression.rule, list_rule_names()) {
                Some(name) => format!("did you mean {name}?"),
                None => {
                    "put a reason in parentheses; `sask check --rules` lists the rules".to_owned()
                }
            };
            let finding = Finding::note(
                suppression.comment,
                format!("there is no rule `{}`", suppression.rule),
            );
            collector.add(
                finding
                    .with_consequence("this disables nothing")
                    .with_help(help),
            );
        }
    },
};
