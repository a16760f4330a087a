//! Runs the rules, and filters out findings that are suppressed, redundant or too numerous.

use std::collections::{BTreeMap, BTreeSet};

use sask_facts::Site;

use super::rules::{CheckRule, DocLintScope, RULES, RuleStage};
use super::script::ParsedScript;
use super::{Finding, Severity};

/// Past this count, a rule reports only findings that have a fix.
const MAX_FINDINGS_PER_RULE: usize = 100;

pub(super) struct FindingCollector<'script, 'site> {
    script: &'script ParsedScript<'script>,
    /// As `ParsedScript::site`, with a lifetime that lets a finding borrow from it.
    pub site: Option<&'site Site>,
    rule: &'static CheckRule,
    rule_finding_count: usize,
    findings: Vec<Finding<'site>>,
    /// Each rule that a comment disables, with its line number or `None` for the whole script.
    suppressions: BTreeSet<(&'script str, Option<usize>)>,
    /// The lines with an error that causes any other finding on them, and its index in `findings`.
    malformed_lines: BTreeMap<usize, Option<usize>>,
    /// The header does not describe the intended job, so the rules about the job are skipped.
    is_header_malformed: bool,
}

pub(super) fn run_rules<'site>(
    script: &ParsedScript,
    site: Option<&'site Site>,
) -> Vec<Finding<'site>> {
    let mut collector = FindingCollector {
        script,
        site: site.filter(|site| site.has_partitions()),
        rule: RULES[0],
        rule_finding_count: 0,
        findings: Vec::new(),
        suppressions: script
            .list_suppressions()
            .map(|suppression| (suppression.rule, suppression.line_number))
            .collect(),
        malformed_lines: BTreeMap::new(),
        is_header_malformed: script.header.has_translated_directives,
    };
    for rule in RULES {
        let needs_job = matches!(rule.stage, RuleStage::Consistency | RuleStage::Job);
        if (needs_job && collector.is_header_malformed) || is_exempt(script, rule) {
            continue;
        }
        (collector.rule, collector.rule_finding_count) = (rule, 0);
        (rule.check)(script, &mut collector);
        if rule.stage == RuleStage::Encoding && collector.rule_finding_count > 0 {
            break;
        }
    }
    collector.findings.sort_by_key(|finding| finding.line);
    collector.findings
}

/// Whether `script` is a documentation example to which `rule` does not apply. A rule that marks
/// malformed lines runs even if it reports nothing.
fn is_exempt(script: &ParsedScript, rule: &CheckRule) -> bool {
    script.context.is_example
        && match rule.doc_lint_scope {
            DocLintScope::AllExamples => false,
            DocLintScope::WholeScripts => script.shebang.is_none(),
            DocLintScope::NoExamples => {
                !matches!(rule.stage, RuleStage::Template | RuleStage::Parsing)
            }
        }
}

impl<'site> FindingCollector<'_, 'site> {
    pub(super) fn add(&mut self, mut finding: Finding<'site>) {
        let (rule, script) = (self.rule, self.script);
        let start = finding.location.span().map(|span| span.start);
        finding.rule = rule.name;
        finding.line = start.map_or(1, |start| script.get_line_number(start));
        if [None, Some(finding.line)]
            .iter()
            .any(|line| self.suppressions.contains(&(rule.name, *line)))
        {
            return;
        }
        let is_in_header = start.is_none_or(|start| start < script.header.end);
        let invalidates_job = matches!(rule.stage, RuleStage::Parsing | RuleStage::Consistency)
            && finding.severity == Severity::Error;
        let cause_index = start.and_then(|_| self.malformed_lines.get(&finding.line).copied());
        // A template's line may contain anything.
        self.is_header_malformed |= invalidates_job && is_in_header && cause_index != Some(None);
        if let Some(cause_index) = cause_index {
            // One finding per line, with the highest severity and all the edits of its rule.
            if let Some(cause) = cause_index.map(|index| &mut self.findings[index]) {
                cause.severity = cause.severity.max(finding.severity);
                if cause.rule == rule.name {
                    cause.edits.extend(finding.edits);
                }
            }
            return;
        }
        let is_in_scope = !script.context.is_example
            || (rule.doc_lint_scope != DocLintScope::NoExamples
                && finding.severity > Severity::Note);
        let is_reported = is_in_scope
            && (self.rule_finding_count < MAX_FINDINGS_PER_RULE || !finding.edits.is_empty());
        if matches!(rule.stage, RuleStage::Template | RuleStage::Parsing)
            && finding.severity > Severity::Note
            && start.is_some()
        {
            self.malformed_lines
                .insert(finding.line, is_reported.then_some(self.findings.len()));
        }
        if is_reported {
            finding.column = start.map_or(1, |start| script.get_column(start));
            self.rule_finding_count += 1;
            self.findings.push(finding);
        }
    }
}
