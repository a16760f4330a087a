//! Differences between a batch shell and the submitting shell.

use super::{CheckRule, DocLintScope, RuleStage, contains_any, list_contains};
use crate::check::collector::FindingCollector;
use crate::check::script::ParsedScript;
use crate::check::shell::{ShellBody, SimpleCommand};
use crate::check::{Finding, Severity};
use crate::slurm::options::{ArgumentWord, ParsedOption};

pub(super) static SCRIPT_PATH: CheckRule = CheckRule {
    name: "script-path",
    summary: "The script looks for files in its own directory, through `$0` or `$BASH_SOURCE`.",
    rationale: "Slurm runs a copy of the script from its spool directory on the node, which has \
                none of your files.",
    bad_example: "cd \"$(dirname \"$0\")\"",
    good_example: "cd \"$SLURM_SUBMIT_DIR\"",
    fix_description: None,
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        let body = &script.body;
        let mut self_references = body.variable_uses.iter().filter(|variable_use| {
            !variable_use.has_default
                && list_contains("0 BASH_SOURCE", &script.text[variable_use.name.clone()])
        });
        let calls_dirname = body.commands.iter().any(|other| other.name() == "dirname");
        let path_use = self_references.find_map(|variable_use| {
            let command = &body.commands[variable_use.command_index?];
            let strips_basename = variable_use.removes_suffix
                && script.text[variable_use.name.end..]
                    .split('}')
                    .next()
                    .is_some_and(|rest| rest.ends_with("/*"));
            let resolves_path = list_contains("readlink realpath", command.name()) && calls_dirname;
            (strips_basename || resolves_path || command.name() == "dirname")
                .then_some((variable_use, command))
        });
        if let Some((variable_use, _)) =
            path_use.filter(|(_, command)| !is_fallback_outside_slurm(script, body, command))
        {
            let finding = Finding::warning(
                variable_use.name.clone(),
                "in a job, the script's own path is in Slurm's spool directory",
            );
            collector.add(
                finding
                    .with_consequence("your files are not there")
                    .with_help("use `$SLURM_SUBMIT_DIR`, or an absolute path"),
            );
        }
    },
};

fn is_slurm_aware(script: &ParsedScript, body: &ShellBody) -> bool {
    body.commands
        .iter()
        .any(|command| command.name() == "scontrol")
        || body
            .variable_uses
            .iter()
            .any(|variable_use| script.text[variable_use.name.clone()].starts_with("SLURM_"))
}

/// A script may take this branch only when it runs outside Slurm.
fn is_fallback_outside_slurm(
    script: &ParsedScript,
    body: &ShellBody,
    command: &SimpleCommand,
) -> bool {
    is_slurm_aware(script, body)
        && (command.scope.is_conditional
            || body.commands.iter().any(|other| other.name() == "scontrol"))
}

/// Whether the shell reads the user's login files.
fn is_login_shell(script: &ParsedScript) -> bool {
    script.split_shebang().any(is_login_flag)
}

fn is_login_flag(word: &str) -> bool {
    word == "--login"
        || (word.starts_with('-') && !word.starts_with("--") && word.contains(['l', 'i']))
}

pub(super) static CONDA_NOT_INITIALISED: CheckRule = CheckRule {
    name: "conda-not-initialised",
    summary: "`conda activate` runs in a shell that has not loaded conda's hook.",
    rationale: "It is a shell function, and a batch shell does not read `~/.bashrc`. The command \
                fails, and the job continues with the wrong Python. It is only a note if a module \
                or a login shell may supply the function.",
    bad_example: "conda activate vision\npython3 train.py",
    good_example: "eval \"$(conda shell.bash hook)\"\nconda activate vision\npython3 train.py",
    fix_description: None,
    stage: RuleStage::Independent,
    doc_lint_scope: DocLintScope::NoExamples,
    check: |script, collector| {
        let Some(command) = script
            .body
            .commands
            .iter()
            .find(|command| is_conda_activate(command))
        else {
            return;
        };
        let precedes_activation = |other: &&SimpleCommand| {
            other.span().start < command.span().start || command.scope.is_in_function
        };
        if script
            .body
            .commands
            .iter()
            .filter(precedes_activation)
            .any(may_load_conda_hook)
        {
            return;
        }
        let may_inherit_hook = is_login_shell(script)
            || script
                .body
                .list_loaded_modules()
                .any(|module| contains_any(&module.text, "conda mamba forge python"));
        let name = command.name();
        let hook = if name == "conda" {
            "conda shell.bash hook".to_owned()
        } else {
            format!("{name} shell hook --shell bash")
        };
        let finding = Finding::new(
            Severity::Warning.if_certain(!may_inherit_hook),
            command.span(),
            format!("this shell has not loaded {name}'s hook"),
        );
        collector.add(
            finding
                .with_consequence("the environment is not activated")
                .with_help(format!("put `eval \"$({hook})\"` before it")),
        );
    },
};

fn is_venv_script(file: &ArgumentWord) -> bool {
    file.text.ends_with("bin/activate")
        && file.text.contains("env")
        && !contains_any(&file.text, "conda mamba forge")
}

fn may_load_conda_hook(other: &SimpleCommand) -> bool {
    list_contains("source . eval", other.name())
        && !other.arguments().first().is_some_and(is_venv_script)
}

fn is_conda_activate(command: &SimpleCommand) -> bool {
    list_contains("conda mamba micromamba", command.name()) && command.has_argument("activate")
}

pub(super) static EXPORT_DROPS_ENVIRONMENT: CheckRule = CheckRule {
    name: "export-drops-environment",
    summary: "`--export` exports only the variables that it names.",
    rationale: "Without `ALL` in the list, even `PATH` is dropped, so programs and libraries are \
                not found. A header's `--export`, `NONE` too, also applies to each srun, which \
                then misses the modules that the script loads.",
    bad_example: "srun --export=SEED=7 python3 sample.py",
    good_example: "srun --export=ALL,SEED=7 python3 sample.py",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::NoExamples,
    check: check_export,
};

/// Whether the value is a list of variables without `ALL` or `PATH`.
fn is_restricted_export(parsed_option: &ParsedOption) -> bool {
    !parsed_option.value_text().starts_with('$')
        && !parsed_option.value_text().is_empty()
        && !parsed_option.value_text().split(',').any(preserves_path)
}

fn preserves_path(item: &str) -> bool {
    ["ALL", "NONE", "NIL", "PATH"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(item.split('=').next().unwrap_or("")))
}

fn check_export(script: &ParsedScript, collector: &mut FindingCollector) {
    let sets_up_environment = script.body.list_loaded_modules().next().is_some()
        || script
            .body
            .commands
            .iter()
            .any(|command| list_contains("source . conda", command.name()));
    let mut inheriting_step = None;
    for step in script.list_steps() {
        let needs_path = step
            .operands()
            .first()
            .is_some_and(|program| !program.text.contains('/'));
        match step
            .parsed_options
            .iter()
            .rfind(|parsed_option| parsed_option.has_name("export"))
        {
            Some(parsed_option) if is_restricted_export(parsed_option) => collector.add(
                build_restricted_export_finding(parsed_option, needs_path || sets_up_environment),
            ),
            None if step.is_fully_parsed() => {
                inheriting_step =
                    inheriting_step.or(step.operands().first().map(|program| (program, needs_path)))
            }
            _ => {}
        }
    }
    let Some(parsed_option) = script.components[0].options.get("export") else {
        return;
    };
    let resets_export = script
        .body
        .commands
        .iter()
        .flat_map(|command| &command.words)
        .any(|word| word.text.contains("_EXPORT_ENV"));
    let inheriting_step = inheriting_step.filter(|_| !resets_export);
    if is_restricted_export(parsed_option) {
        // A script that sets up its own environment may clear it deliberately.
        collector.add(build_restricted_export_finding(
            parsed_option,
            inheriting_step.is_some()
                || !(sets_up_environment || resets_export || is_login_shell(script)),
        ));
    } else if let Some((program, needs_path)) = inheriting_step
        && ["NONE", "NIL"]
            .iter()
            .any(|none| none.eq_ignore_ascii_case(parsed_option.value_text()))
    {
        let finding = Finding::new(
            Severity::Warning.if_certain(sets_up_environment || needs_path),
            parsed_option,
            "srun inherits this, and starts its step with no environment",
        );
        let finding = finding
            .with_consequence("what the script loads does not reach the program")
            .with_related_span(program, "this runs without it");
        collector
            .add(finding.with_help(
                "add `unset SLURM_EXPORT_ENV` before srun, or give srun `--export=ALL`",
            ));
    }
}

fn build_restricted_export_finding(
    parsed_option: &ParsedOption,
    is_certain: bool,
) -> Finding<'static> {
    Finding::new(
        Severity::Warning.if_certain(is_certain),
        parsed_option,
        "only the variables that are named here are exported",
    )
    .with_consequence("PATH and all other variables are dropped")
    .with_help(format!(
        "write `--export=ALL,{}`",
        parsed_option.value_text()
    ))
}
