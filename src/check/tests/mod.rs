//! Invariants of every rule, and the harness for the other tests of this module.

mod cases;
mod properties;

use std::sync::LazyLock;

use super::*;
pub(crate) use properties::generate_mutated_scripts;

static SITE: LazyLock<Site> = LazyLock::new(|| Site::from_toml(include_str!("site.toml")).unwrap());

/// The test site, with a submit directory that has no `logs`.
fn create_context() -> CheckContext<'static> {
    CheckContext {
        site: Some(&SITE),
        submit_directory: Some(Path::new(env!("CARGO_MANIFEST_DIR"))),
        ..CheckContext::default()
    }
}

/// Fixes `script`, and asserts that no fixable finding remains.
#[track_caller]
fn fix_until_stable<'site>(
    script: &[u8],
    context: &CheckContext<'site>,
) -> (Vec<u8>, Vec<Finding<'site>>) {
    let (fixed, remaining) = fix_script(script, context);
    assert!(
        remaining.iter().all(|finding| finding.edits.is_empty()),
        "{}: {remaining:#?}",
        script.escape_ascii()
    );
    (fixed, remaining)
}

pub(crate) fn prepare_example(rule: &CheckRule, text: &str) -> (String, CheckContext<'static>) {
    let has_shebang = rule.name.ends_with("shebang") || rule.good_example.starts_with("#!");
    let script = if has_shebang {
        text.to_owned()
    } else {
        format!("#!/bin/bash\n{text}\n")
    };
    let variable = rule
        .rationale
        .split('`')
        .find_map(|code| code.split_once('=').filter(|_| code.starts_with("SBATCH_")));
    let variables = OptionSet::from_variables(
        variable.map(|(name, value)| (name.to_owned(), value.to_owned())),
    );
    (
        script,
        CheckContext {
            variables,
            ..create_context()
        },
    )
}

#[test]
fn bad_example_triggers_only_its_rule() {
    for rule in RULES {
        let (script, context) = prepare_example(rule, rule.bad_example);
        let findings = context.check_script(script.as_bytes());
        assert!(
            !findings.is_empty() && findings.iter().all(|finding| finding.rule == rule.name),
            "{}: {findings:#?}",
            rule.name
        );
        assert_eq!(
            findings.iter().any(|finding| !finding.edits.is_empty()),
            rule.fix_description.is_some(),
            "{}",
            rule.name
        );
        fix_until_stable(script.as_bytes(), &context);
    }
}

#[test]
fn good_example_has_no_findings() {
    for rule in RULES {
        let (script, context) = prepare_example(rule, rule.good_example);
        assert_eq!(context.check_script(script.as_bytes()), [], "{}", rule.name);
    }
}

#[test]
fn suppression_comment_disables_each_rule() {
    for rule in RULES {
        let (script, context) = prepare_example(rule, rule.bad_example);
        let findings = context.check_script(
            format!("{script}\n# sask: ignore {} (on purpose)\n", rule.name).as_bytes(),
        );
        assert!(
            findings.iter().all(|finding| finding.rule != rule.name),
            "{}",
            rule.name
        );
    }
}

#[test]
fn trailing_suppression_applies_only_to_its_line() {
    let script =
        "#!/bin/bash\n#SBATCH --mem=16 # sask: ignore memory-without-unit\nsrun --mem=8 ./run\n";
    assert_eq!(
        check_text(script, None)
            .iter()
            .map(|finding| finding.line)
            .collect::<Vec<_>>(),
        [3]
    );
}
