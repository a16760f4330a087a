//! Snapshots of each rule's diagnostic, and the generated `docs/rules.md`.

use std::path::Path;

use sask_index_build::page::Block;

use super::rule_manual::describe_rule;
use super::*;
use crate::check::tests::{generate_mutated_scripts, prepare_example};
use crate::check::{RULES, fix_script};
use crate::render::TerminalStyle;

const MANUAL_INTRODUCTION: &str = "\
# Rules of `sask check`

[Checking scripts](check.md) explains how to run the checker and how to disable a rule.
`sask check --explain RULE` prints a rule's section.

| Rule | Finds | `--fix` |
|---|---|---|
";

fn wrap_script(script: &[u8]) -> SourceFile<'_> {
    SourceFile {
        name: "job.sh",
        script,
        line_offset: 0,
    }
}

fn generate_manual() -> String {
    let mut manual = MANUAL_INTRODUCTION.to_owned();
    for rule in RULES {
        let (name, summary) = (rule.name, rule.summary);
        let has_fix = rule.fix_description.map_or("", |_| "yes");
        manual += &format!("| [{name}](#{name}) | {summary} | {has_fix} |\n");
    }
    for rule in RULES {
        manual += &format!("\n## {}\n", rule.name);
        for block in describe_rule(rule) {
            manual += &match block {
                Block::Code { text, .. } => {
                    format!("\n```sh\n{}\n```\n", text.trim_end_matches('\n'))
                }
                Block::Paragraph(text) => format!("\n{text}\n"),
                other => panic!("no Markdown for {other:?}"),
            };
        }
    }
    manual
}

#[test]
fn bad_examples_match_their_snapshots() {
    for rule in RULES {
        let (script, context) = prepare_example(rule, rule.bad_example);
        let script = script.as_bytes();
        let output = render_findings(
            &wrap_script(script),
            &context.check_script(script),
            &TerminalStyle::PLAIN,
        ) + &format_diff("job.sh", script, &fix_script(script, &context).0);
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(rule.name, output);
        });
    }
}

#[test]
fn mutated_scripts_render_without_control_characters() {
    for (index, (script, context)) in generate_mutated_scripts(6).enumerate() {
        let style = TerminalStyle {
            ascii: index % 2 == 0,
            ..TerminalStyle::PLAIN
        };
        let output = render_findings(
            &wrap_script(&script),
            &context.check_script(&script),
            &style,
        );
        assert!(!output.contains(['\x1b', '\r']), "{output}");
    }
}

#[test]
fn rule_manual_is_up_to_date() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/rules.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, generate_manual()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == generate_manual(),
        "docs/rules.md is out of date: run the tests with UPDATE_DOCS=1"
    );
}
