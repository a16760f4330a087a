//! The shebang line, which names the interpreter.

use super::{CheckRule, DocLintScope, RuleStage};
use crate::check::Finding;
use crate::check::collector::FindingCollector;
use crate::check::script::{ParsedScript, SHELLS};
use crate::check::shell::get_basename;
use crate::slurm::options::ByteRange;

const NOT_A_SCRIPT_CONSEQUENCE: &str = "sbatch says that this does not look like a batch script";

pub(super) static MISSING_SHEBANG: CheckRule = CheckRule {
    name: "missing-shebang",
    summary: "No `#!` line names the interpreter.",
    rationale: "Unlike a shell, sbatch does not guess: it rejects the file.",
    bad_example: "#SBATCH --time=01:00:00\n./run",
    good_example: "#!/bin/bash\n#SBATCH --time=01:00:00\n./run",
    fix_description: None,
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        if script.shebang.is_none() {
            let message = if script.text.trim().is_empty() {
                "the script is empty"
            } else {
                "the script has no `#!` line"
            };
            collector.add(
                Finding::error(script.get_line_span(1), message)
                    .with_consequence(NOT_A_SCRIPT_CONSEQUENCE)
                    .with_help("make `#!/bin/bash` the first line"),
            );
        }
    },
};

pub(super) static MISPLACED_SHEBANG: CheckRule = CheckRule {
    name: "misplaced-shebang",
    summary: "Something precedes the `#!` line.",
    rationale: "sbatch rejects a script unless its very first two bytes are `#!`.",
    bad_example: "# My job\n#!/bin/bash",
    good_example: "#!/bin/bash\n# My job",
    fix_description: Some("moves the line to the top."),
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        let Some(line) = script.shebang.clone() else {
            return;
        };
        let (prefix_start, shebang) = (
            script.get_line_span(1).start,
            script.text[line.clone()].trim_start(),
        );
        let before = prefix_start..line.end - shebang.len();
        if before.is_empty() || !shebang.starts_with("#!") {
            return;
        }
        let location = if line.start == prefix_start {
            before.clone()
        } else {
            script.get_line_span(1)
        };
        let finding = Finding::error(location, "`#!` is not at the very start of the file")
            .with_consequence(NOT_A_SCRIPT_CONSEQUENCE);
        let finding = finding
            .with_related_span(before.end..line.end, "this must come first")
            .with_help("move it to the top");
        collector.add(if has_several_shebangs(script) {
            finding
        } else if script.text[before.clone()].trim().is_empty() {
            finding.with_edit(before, "")
        } else {
            finding
                .with_edit(prefix_start..prefix_start, format!("{shebang}\n"))
                .with_edit(line.start - 1..line.end, "")
        });
    },
};

pub(super) static BROKEN_SHEBANG: CheckRule = CheckRule {
    name: "broken-shebang",
    summary: "The `#!` line cannot start an interpreter.",
    rationale: "sbatch checks only the two characters `#!`, so most such jobs wait in the queue \
                and then fail at once. The path must be absolute, and all that follows it is \
                passed as one single argument.",
    bad_example: "#!bin/bash",
    good_example: "#!/bin/bash",
    fix_description: Some("corrects the `#!` and the slashes around an otherwise valid path."),
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::AllExamples,
    check: check_broken_shebang,
};

fn check_broken_shebang(script: &ParsedScript, collector: &mut FindingCollector) {
    let Some(span) = script
        .shebang
        .clone()
        .filter(|span| !script.text[span.clone()].contains('\r'))
    else {
        return;
    };
    let line = script.text[span.clone()].trim_start();
    let words: Vec<_> = script.split_shebang().collect();
    let Some((path, arguments)) = words.split_first() else {
        return collector.add(
            build_startup_error(&span, "`#!` names no interpreter".to_owned())
                .with_help("write `#!/bin/bash`"),
        );
    };
    let lacks_only_slashes = ["bin/", "usr/"]
        .iter()
        .any(|prefix_start| path.trim_start_matches('/').starts_with(prefix_start));
    let absolute_path = format!("/{}", path.trim_matches('/'));
    let fixed_line = ["#!".to_owned() + &absolute_path]
        .into_iter()
        .chain(arguments.iter().map(|word| (*word).to_owned()));
    let fixed_line = fixed_line.collect::<Vec<_>>().join(" ");
    let name = get_basename(&absolute_path);
    // `/bin/bash run.sh` is a command, and `#!bin/python` may name a virtual environment.
    let operand_count = arguments
        .iter()
        .filter(|word| !word.starts_with('-'))
        .count();
    let is_fixable = operand_count == usize::from(name == "env")
        && (SHELLS.contains(&name) || name == "env" || absolute_path.starts_with("/usr/bin/"))
        && !has_several_shebangs(script);
    let finding = if !line.starts_with("#!") {
        let finding =
            build_startup_error(&span, "the first line does not start with `#!`".to_owned())
                .with_consequence(NOT_A_SCRIPT_CONSEQUENCE);
        finding
            .with_help(format!("write `{fixed_line}`"))
            .with_edit_if(is_fixable, span.clone(), fixed_line)
    } else if !path.starts_with('/') || path.ends_with('/') {
        let help = if lacks_only_slashes {
            format!("write `{fixed_line}`")
        } else {
            "write an absolute path, as in `#!/bin/bash`".to_owned()
        };
        let finding = build_startup_error(
            &span,
            format!("`{path}` is not the absolute path of a program"),
        )
        .with_help(help);
        finding.with_edit_if(lacks_only_slashes && is_fixable, span.clone(), fixed_line)
    } else if let Some(suggestion) = suggest_interpreter_path(&absolute_path) {
        build_startup_error(&span, format!("there is no interpreter `{path}`"))
            .with_help(format!("write `#!{suggestion}`"))
    } else if name == "env" && arguments.is_empty() {
        build_startup_error(&span, "`env` is given no interpreter".to_owned())
            .with_help("write `#!/usr/bin/env bash`")
    } else if rejects_joined_arguments(name, arguments) {
        build_startup_error(
            &span,
            format!("`{name}` gets `{}` as one argument", arguments.join(" ")),
        )
        .with_help(
            "write the shell's own path and at most one word of options, as in `#!/bin/bash -le`",
        )
    } else {
        return;
    };
    collector.add(finding);
}

fn build_startup_error(span: &ByteRange, message: String) -> Finding<'static> {
    Finding::error(span.clone(), message).with_consequence("the job fails as soon as it starts")
}

/// Whether the header names another interpreter, so that either line may be disabled on purpose.
fn has_several_shebangs(script: &ParsedScript) -> bool {
    script
        .header
        .comments
        .iter()
        .map(|span| &script.text[span.clone()])
        .any(|comment| comment.starts_with("#!") && comment[2..].trim_start().starts_with('/'))
}

/// Returns the common interpreter path of which `path` is a misspelling.
fn suggest_interpreter_path(path: &str) -> Option<&'static str> {
    let common_paths = [
        "/bin/bash",
        "/usr/bin/bash",
        "/usr/bin/env",
        "/usr/bin/python3",
        "/usr/bin/python",
        "/bin/sh",
    ];
    let (directory, name) = path.rsplit_once('/')?;
    let other_interpreters = "env csh tcsh fish ash rbash mksh pwsh oksh yash posh hush ssh tclsh wish python python2 python3 ruby";
    let is_known_path = (SHELLS.contains(&name)
        || super::list_contains(other_interpreters, name)
        || name.ends_with(|c: char| c.is_ascii_digit()))
        && ["/bin", "/usr/bin", "/sbin", "/usr/sbin", "/opt/bin"].contains(&directory);
    let is_within_one_edit =
        |common_paths: &&str| strsim::osa_distance(&path.to_lowercase(), common_paths) <= 1;
    if is_known_path || path.len() > 20 {
        return None;
    }
    let lacks_component = ["/bash", "/usr/bash", "/bash/bin", "/usr/env", "/bin"].contains(&path);
    common_paths
        .into_iter()
        .find(is_within_one_edit)
        .or(lacks_component.then_some(common_paths[0]))
}

/// Whether the interpreter fails when the kernel passes `arguments` to it as a single argument.
fn rejects_joined_arguments(name: &str, arguments: &[&str]) -> bool {
    match arguments {
        [] => false,
        [first, ..] if name == "env" => arguments.len() > 1 && !first.starts_with('-'),
        [first, ..] => SHELLS.contains(&name) && (arguments.len() > 1 || first.starts_with('#')),
    }
}
