//! Values that Slurm cannot parse.

use sask_facts::{Gres, Memory, Walltime};

use super::{CheckRule, DocLintScope, RuleStage, list_contains};
use crate::check::script::ParsedScript;
use crate::check::{Finding, Severity};
use crate::slurm::hardware::GpuModel;
use crate::slurm::options::{MAIL_TYPES, OptionSet, ParsedOption, ValueKind};

pub(super) static INVALID_VALUE: CheckRule = CheckRule {
    name: "invalid-value",
    summary: "A time, size, GRES, array or other value is malformed.",
    rationale: "Times are `[days-]hours:minutes:seconds` or minutes, with no unit. Sizes are whole \
                numbers with K, M, G or T. A GRES is `name[:type][:count]`, and an array is \
                `first-last[:step][%limit]`.",
    bad_example: "#SBATCH --time=2h\n#SBATCH --mem=1.5G\n#SBATCH --array=1..20\n#SBATCH -p nvidia --gres=gpu2",
    good_example: "#SBATCH --time=02:00:00\n#SBATCH --mem=1536M\n#SBATCH --array=1-20\n#SBATCH -p nvidia --gres=gpu:2",
    fix_description: Some("rewrites a time, size or range that can mean only one thing."),
    stage: RuleStage::Parsing,
    doc_lint_scope: DocLintScope::AllExamples,
    check: |script, collector| {
        let script_options = script.option_lists.iter().flat_map(|list| {
            let options = list.to_option_set();
            list.parsed_options
                .iter()
                .filter(move |parsed_option| is_validated_by_slurm(parsed_option, &options))
        });
        let parsed_options = script_options.chain(script.context.variables.iter());
        for parsed_option in parsed_options
            .filter(|parsed_option| parsed_option.value.is_some() && !parsed_option.has_expansion())
        {
            check_value(script, parsed_option)
                .into_iter()
                .for_each(|finding| collector.add(finding));
        }
    },
};

/// Slurm validates some values only after it has parsed all options, so it skips an overridden one.
fn is_validated_by_slurm(parsed_option: &ParsedOption, options: &OptionSet) -> bool {
    let is_validated_late = parsed_option.has_name("hint")
        || matches!(
            parsed_option.option.kind,
            ValueKind::Gres
                | ValueKind::Gpus
                | ValueKind::Array
                | ValueKind::Constraint
                | ValueKind::Hosts
                | ValueKind::Dependency
        );
    let hint_overrides = ["ntasks-per-core", "threads-per-core", "extra-node-info"];
    let is_overridden =
        parsed_option.has_name("hint") && hint_overrides.iter().any(|name| options.contains(name));
    !is_validated_late
        || (options.get(parsed_option.option.canonical_name()) == Some(parsed_option)
            && !is_overridden)
}

fn check_value(script: &ParsedScript, parsed_option: &ParsedOption) -> Option<Finding<'static>> {
    let (option, value) = (parsed_option.option, parsed_option.value.as_ref()?);
    // Documentation may use a word as a placeholder, as in `--nodes=N`.
    if script.context.is_example
        && !value.text.starts_with(|c: char| c.is_ascii_digit())
        && !matches!(option.kind, ValueKind::Gres | ValueKind::SomeOf(_))
    {
        return None;
    }
    let Err(cause) = option.validate(&value.text) else {
        return match option.kind {
            ValueKind::Gres => check_misnamed_gpu(script, parsed_option),
            ValueKind::MailTypes => check_mail_types(parsed_option),
            _ => None,
        };
    };
    if script.context.is_example
        && value
            .text
            .rsplit(':')
            .next()
            .is_some_and(|last| last.len() == 1 && last != last.to_lowercase())
    {
        return None;
    }
    let cause = cause.to_string();
    let (message, help) = cause.rsplit_once(": ").unwrap_or((&cause, ""));
    let finding = Finding::error(parsed_option, message).with_rejection();
    Some(
        match convert_to_slurm_syntax(option.kind, &value.text)
            .filter(|corrected| option.validate(corrected).is_ok())
        {
            Some(corrected) => finding
                .with_help(format!("write `{corrected}`"))
                .with_edit_if(script.is_verbatim(value), value.span.clone(), corrected),
            None => finding.with_help(help),
        },
    )
}

/// Converts `text` to Slurm's notation, if it is unambiguous.
fn convert_to_slurm_syntax(kind: ValueKind, text: &str) -> Option<String> {
    let has_unit = text.ends_with(|c: char| c.is_ascii_alphabetic());
    match kind {
        ValueKind::Time if has_unit => text
            .parse()
            .ok()
            .filter(|time: &Walltime| time.minutes() > 0)
            .map(Walltime::to_slurm_string),
        ValueKind::Memory if has_unit => {
            let text = text.strip_suffix('i').unwrap_or(text);
            // A point before three digits may be a thousands separator.
            let is_ambiguous = text
                .split('.')
                .nth(1)
                .is_some_and(|rest| rest.bytes().take_while(u8::is_ascii_digit).count() == 3);
            text.parse()
                .ok()
                .filter(|_| !is_ambiguous)
                .map(Memory::to_slurm_string)
        }
        ValueKind::Array if text.matches("..").count() == 1 => {
            Some(text.replace("..", "-").replace(['{', '}'], ""))
        }
        // `1–2` may be a range of hours, which Slurm would read as 26 hours.
        ValueKind::Time if !text.contains(':') => None,
        ValueKind::Time | ValueKind::Array | ValueKind::Nodes => {
            Some(text.replace(['–', '—', '−', '‑'], "-"))
        }
        _ => None,
    }
}

/// Reports a well-formed GRES that can only be a misspelling of `gpu`.
fn check_misnamed_gpu(
    script: &ParsedScript,
    parsed_option: &ParsedOption,
) -> Option<Finding<'static>> {
    Gres::parse_list(parsed_option.value_text())
        .ok()?
        .into_iter()
        .filter(|gres| !is_site_gres(script, &gres.name))
        .find_map(|gres| {
            let (name, type_and_count) =
                (gres.name.to_ascii_lowercase(), gres.format_without_name());
            let count = name
                .strip_prefix("gpu")
                .map(|rest| rest.trim_start_matches(['s', '-', '_', '=']))
                .unwrap_or(&name);
            let (corrected, is_certain) =
                if type_and_count.contains('=') || name.starts_with("gpu=") {
                    // Slurm accepts `=` for `:` since 23.11.
                    let corrected = parsed_option
                        .value_text()
                        .replace("gpu:gpu", "gpu")
                        .replace('=', ":");
                    if script
                        .release()
                        .is_some_and(|release| release.accepts_equals_in_gres())
                        && !type_and_count.contains("gpu=")
                    {
                        return None;
                    }
                    (
                        corrected,
                        script.release().is_some() || type_and_count.contains("gpu="),
                    )
                } else if count.parse::<u32>().is_ok() {
                    (format!("gpu:{count}"), true)
                } else if !gres.is_gpu() && list_contains("gpu gpus gup gpi cuda", &name) {
                    (format!("gpu:{type_and_count}"), true)
                } else if GpuModel::find_by_name(&name).is_some() && script.site().is_some() {
                    (format!("gpu:{name}:{}", gres.count), true)
                } else {
                    return None;
                };
            let finding = Finding::new(
                if is_certain {
                    Severity::Error
                } else {
                    Severity::Warning
                },
                parsed_option,
                format!("`{}` does not request a GPU", parsed_option.value_text()),
            );
            let finding = if is_certain {
                finding.with_rejection()
            } else {
                finding.with_consequence("Slurm before 23.11 rejects this")
            };
            (is_certain || !script.context.is_example)
                .then(|| finding.with_help(format!("write `--gres={corrected}`")))
        })
}

fn is_site_gres(script: &ParsedScript, name: &str) -> bool {
    let mut other_gres = script
        .site()
        .into_iter()
        .flat_map(|site| &site.nodes)
        .flat_map(|group| &group.other_gres);
    other_gres.any(|other| other.split(':').next() == Some(name))
}

fn check_mail_types(parsed_option: &ParsedOption) -> Option<Finding<'static>> {
    let word = parsed_option
        .value_text()
        .split(',')
        .find(|word| !is_mail_type(word))?;
    let finding = Finding::warning(parsed_option, format!("`{word}` is not a mail type"))
        .with_consequence("sbatch silently ignores it");
    Some(finding.with_help(format!("choose from {}", MAIL_TYPES.join(", "))))
}

fn is_mail_type(word: &str) -> bool {
    word.is_empty()
        || MAIL_TYPES
            .iter()
            .any(|known| known.eq_ignore_ascii_case(word))
}
