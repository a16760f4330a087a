//! The documentation of the rules, for `sask check --rules` and `--explain`, and `docs/rules.md`.

use sask_index_build::page::Block;

use super::diff::escape_invisible;
use crate::check::{CheckRule, RULES};

pub(crate) fn build_rule_list() -> Block {
    Block::Table {
        header: vec!["Rule".to_owned(), "Finds".to_owned()],
        rows: RULES
            .iter()
            .map(|rule| vec![rule.name.to_owned(), rule.summary.to_owned()])
            .collect(),
    }
}

/// The blocks that follow the rule's name in `--explain`.
pub(crate) fn build_rule_page(rule: &CheckRule) -> Vec<Block> {
    let mut blocks = describe_rule(rule);
    blocks.push(Block::Paragraph(format!(
        "To disable it, add the comment `# sask: ignore {}`.",
        rule.name
    )));
    blocks
}

/// The blocks that `--explain` shares with `docs/rules.md`.
pub(super) fn describe_rule(rule: &CheckRule) -> Vec<Block> {
    let mut blocks = vec![
        Block::Paragraph(format!("{} {}", rule.summary, rule.rationale)),
        build_code_block(rule.bad_example),
        Block::Paragraph("Write instead:".to_owned()),
        build_code_block(rule.good_example),
    ];
    if let Some(description) = rule.fix_description {
        blocks.push(Block::Paragraph(format!("`--fix` {description}")));
    }
    blocks
}

fn build_code_block(script: &str) -> Block {
    Block::Code {
        language: "sh".to_owned(),
        line: 0,
        text: escape_invisible(script.as_bytes()),
    }
}
