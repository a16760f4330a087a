//! Misspelt, unknown and ambiguous option names.

use super::{CheckRule, DocLintScope, RuleStage, list_contains};
use crate::check::collector::FindingCollector;
use crate::check::option_list::{OptionError, OptionList};
use crate::check::script::ParsedScript;
use crate::check::{Finding, Severity};
use crate::slurm::options::{
    ArgumentWord, Arity, OPTIONS, OptionLookup, OptionSpec, SlurmCommand, find_option,
    resolve_long_option,
};
use crate::util::prose::join_truncated;

/// For each option, its names in other schedulers and in common usage.
const OPTION_SYNONYMS: [(&str, &str); 14] = [
    (
        "time",
        "walltime wall-time wall timelimit time-limit duration max-time",
    ),
    ("mem", "memory ram mem-per-node memory-per-node"),
    ("mem-per-cpu", "memory-per-cpu mem-per-core mem-per-task"),
    ("partition", "queue"),
    ("account", "project allocation"),
    ("job-name", "name jobname"),
    (
        "cpus-per-task",
        "ncpus cpu ncores cores-per-task threads-per-task num-cpus nthreads",
    ),
    ("ntasks", "tasks num-tasks nprocs np"),
    ("ntasks-per-node", "ppn cpus-per-node cores-per-node"),
    ("nodes", "nnodes num-nodes"),
    ("gpus", "ngpus num-gpus"),
    ("chdir", "workdir work-dir cwd"),
    ("mail-user", "email email-user mail-to mailto"),
    ("output", "stdout log logfile"),
];

/// Options that widely used SPANK plugins add. Pyxis's all start with `container-`.
const PLUGIN_OPTIONS: &str = "environment uenv view repo no-container-mount-home no-container-remap-root \
                            no-container-entrypoint singularity-container singularity-bind x11 module image volume";

pub(super) static WRONG_DASHES: CheckRule = CheckRule {
    name: "wrong-dashes",
    summary: "An option has the wrong number of dashes, or a short one has `=`.",
    rationale: "`-output=x` is read as `-o` with the value `utput=x`, and `-p=gpu` as the \
                partition `=gpu`.",
    bad_example: "#SBATCH -output=run.log\n#SBATCH -N=1",
    good_example: "#SBATCH --output=run.log\n#SBATCH -N 1",
    fix_description: Some("corrects the dashes, or takes the `=` out."),
    stage: RuleStage::Parsing,
    doc_lint_scope: DocLintScope::AllExamples,
    check: check_dashes,
};

fn check_dashes(script: &ParsedScript, collector: &mut FindingCollector) {
    for list in &script.option_lists {
        // `-- name` has an extra space, not too few dashes.
        for (index, word) in list.list_name_words().filter(|(index, _)| {
            *index == 0 || !["-", "--"].contains(&list.words[index - 1].text.as_str())
        }) {
            let Some((actual_prefix, correct_prefix)) = correct_option_prefix(list, word) else {
                continue;
            };
            let (severity, consequence) = describe_misparse(list.tool, word);
            let finding = Finding::new(
                severity,
                word,
                format!("`{actual_prefix}` is not how the option is written"),
            )
            .with_consequence(consequence)
            .with_help(format!(
                "write `{correct_prefix}{}`",
                &word.text[actual_prefix.len()..]
            ));
            let is_verbatim = script
                .text
                .get(word.span.start..)
                .is_some_and(|text| text.starts_with(actual_prefix));
            collector.add(finding.with_edit_if(
                is_verbatim && !lacks_value(script, list, index),
                word.span.start..word.span.start + actual_prefix.len(),
                correct_prefix,
            ));
        }
    }
}

/// Whether the word at `index` names an option that needs a value, and its line has none. With
/// correct dashes it would take the next directive as its value.
fn lacks_value(script: &ParsedScript, list: &OptionList, index: usize) -> bool {
    let word = &list.words[index];
    let has_next_word = list.words.get(index + 1).is_some_and(|next| {
        !next.text.starts_with('-') && (!list.is_header || script.are_on_same_line(word, next))
    });
    !has_next_word && find_option(&word.text).is_some_and(|option| option.arity == Arity::Required)
}

/// Returns the actual and the correct prefix of `word`, if they differ.
fn correct_option_prefix<'a>(
    list: &OptionList,
    word: &'a ArgumentWord,
) -> Option<(&'a str, String)> {
    let dashed_name = word.text.split('=').next()?;
    let name = dashed_name.trim_start_matches('-');
    let has_value = dashed_name.len() < word.text.len();
    let is_abbreviated = || {
        name.len() > 3
            && has_value
            && matches!(
                resolve_long_option(list.tool, name, None),
                OptionLookup::Found(_)
            )
    };
    match dashed_name.len() - name.len() {
        0 if list.is_header && has_value && is_long_name(list, name) => {
            Some((dashed_name, format!("--{name}")))
        }
        1 if has_value && is_short_name(list, name) && word.text.len() > 3 => {
            Some((&word.text[..3], format!("-{name} ")))
        }
        1 if is_long_name(list, name) || is_abbreviated() => {
            Some((dashed_name, format!("--{name}")))
        }
        2 if is_short_name(list, name)
            && !matches!(
                resolve_long_option(list.tool, name, None),
                OptionLookup::Found(_)
            ) =>
        {
            Some((
                &word.text[..3 + usize::from(has_value)],
                format!("-{name}{}", if has_value { " " } else { "" }),
            ))
        }
        2 if word.text[dashed_name.len()..].starts_with("==") && is_long_name(list, name) => {
            Some((
                &word.text[..dashed_name.len() + 2],
                format!("{dashed_name}="),
            ))
        }
        3.. if is_long_name(list, name) => Some((dashed_name, format!("--{name}"))),
        _ => None,
    }
}

fn is_short_name(list: &OptionList, name: &str) -> bool {
    list.tool
        .list_options()
        .any(|option| option.short.is_some() && option.short == name.parse().ok())
}

fn is_long_name(list: &OptionList, name: &str) -> bool {
    list.tool
        .list_options()
        .any(|option| option.long == name && name.len() > 2)
}

fn describe_misparse(tool: SlurmCommand, word: &ArgumentWord) -> (Severity, String) {
    let list = OptionList::parse(tool, None, vec![word.clone()], true);
    match list
        .parsed_options
        .last()
        .filter(|parsed_option| parsed_option.value.is_some() && list.errors.is_empty())
    {
        Some(parsed_option) => (
            super::get_unintended_value_severity(parsed_option.option),
            format!(
                "{} reads --{} with the value `{}`",
                tool.name(),
                parsed_option.option.long,
                parsed_option.value_text()
            ),
        ),
        None => (
            Severity::Error,
            format!("{} does not read it as that option", tool.name()),
        ),
    }
}

pub(super) static UNKNOWN_OPTION: CheckRule = CheckRule {
    name: "unknown-option",
    summary: "Slurm has no such option.",
    rationale: "sbatch rejects the script, and srun the step. Before it reports this, sask queries \
                the installed command, which knows the options of newer releases and of the site's \
                plugins.",
    bad_example: "#SBATCH --walltime=01:00:00",
    good_example: "#SBATCH --time=01:00:00",
    fix_description: None,
    stage: RuleStage::Parsing,
    doc_lint_scope: DocLintScope::AllExamples,
    check: |script, collector| {
        for list in &script.option_lists {
            for (index, error) in &list.errors {
                let OptionError::Unknown(name) = error else {
                    continue;
                };
                let is_supported = script
                    .context
                    .option_probe
                    .and_then(|is_supported| is_supported.supports_option(list.tool, name));
                if is_supported != Some(true) {
                    collector.add(build_unknown_option_finding(
                        script,
                        list.tool,
                        &list.words[*index],
                        name,
                        is_supported.is_some(),
                    ));
                }
            }
        }
    },
};

fn build_unknown_option_finding(
    script: &ParsedScript,
    tool: SlurmCommand,
    word: &ArgumentWord,
    dashed_name: &str,
    was_probed: bool,
) -> Finding<'static> {
    let name = dashed_name.trim_start_matches('-');
    let matches_name = |option: &&OptionSpec| {
        option.long == name || (dashed_name.len() == 2 && option.short == name.parse().ok())
    };
    let is_plugin_option = name.starts_with("container-") || list_contains(PLUGIN_OPTIONS, name);
    let list_visible_names = || {
        tool.list_options()
            .filter(|option| !option.is_hidden)
            .map(|option| option.long)
    };
    let synonym_target = OPTION_SYNONYMS
        .iter()
        .find(|(_, synonyms)| list_contains(synonyms, name))
        .map(|(long, _)| *long);
    let suggestion = synonym_target.or_else(|| {
        sask_facts::find_closest_match(&name.replace('_', "-"), list_visible_names())
            .filter(|_| name.len() > 2)
    });
    let (help, is_explained) = match (OPTIONS.iter().find(matches_name), suggestion) {
        _ if is_plugin_option => (
            "it exists only where the site has a plugin for it".to_owned(),
            false,
        ),
        (Some(option), _) if option.belongs_to(tool) => match (option.since, option.until) {
            (Some(release), _) => (
                format!("it was added in Slurm {release}, and this site's is older"),
                true,
            ),
            _ => ("this site's Slurm no longer has it".to_owned(), true),
        },
        (Some(option), _) => {
            let supporting_command = SlurmCommand::ALL
                .into_iter()
                .find(|tool| option.belongs_to(*tool))
                .map_or("", SlurmCommand::name);
            (
                format!("it is an option of {supporting_command}: give it there"),
                true,
            )
        }
        (None, Some(suggestion)) => (format!("did you mean `--{suggestion}`?"), true),
        (None, None) => (format!("`{} --help` lists the options", tool.name()), false),
    };
    let is_certain = was_probed || is_explained || !(is_plugin_option || script.context.is_example);
    let finding = Finding::new(
        Severity::Error.if_certain(is_certain),
        word,
        format!("{} has no option `{dashed_name}`", tool.name()),
    );
    if is_certain {
        finding.with_rejection().with_help(help)
    } else {
        finding.with_help(help)
    }
}

pub(super) static AMBIGUOUS_OPTION: CheckRule = CheckRule {
    name: "ambiguous-option",
    summary: "An abbreviation matches several options.",
    rationale: "Any prefix of a long option is accepted, provided that no other option has the \
                same prefix.",
    bad_example: "#SBATCH --cpus=4",
    good_example: "#SBATCH --cpus-per-task=4",
    fix_description: None,
    stage: RuleStage::Parsing,
    doc_lint_scope: DocLintScope::AllExamples,
    check: |script, collector| {
        for list in &script.option_lists {
            for (index, error) in &list.errors {
                let OptionError::Ambiguous(candidates) = error else {
                    continue;
                };
                let word = &list.words[*index];
                let names: Vec<_> = candidates
                    .iter()
                    .filter(|option| !option.is_hidden)
                    .map(|option| format!("--{}", option.long))
                    .collect();
                let name = word.text.split('=').next().unwrap_or("");
                let finding =
                    Finding::error(word, format!("`{name}` is short for several options"))
                        .with_rejection();
                collector.add(finding.with_help(format!("write {}", join_truncated(&names, "or"))));
            }
        }
    },
};
