//! Completion for `sbatch`, `srun` and `salloc`: which option or value is being typed.

use sask_facts::Site;

use super::values::ValueCompleter;
use super::{Candidates, Completion, CursorLine};
use crate::slurm::options::{
    ArgumentWord, Arity, MAIL_TYPES, OptionParser, OptionSet, OptionSpec, ParsedItem, ParsedOption,
    SlurmCommand, ValueKind,
};

const DEPENDENCIES: &[&str] = &[
    "afterok:",
    "afterany:",
    "afternotok:",
    "aftercorr:",
    "after:",
    "afterburstbuffer:",
    "singleton",
];

/// `choice` is the site, where the line names one.
pub(super) fn complete(
    tool: SlurmCommand,
    line: &CursorLine,
    site_argument: Option<&str>,
) -> Completion {
    let words = |texts: &[String]| {
        texts
            .iter()
            .map(ArgumentWord::from_argument)
            .collect::<Vec<_>>()
    };
    let (mut other_options, current) = (
        words(&line.before),
        [ArgumentWord::from_argument(&line.current)],
    );
    let mut option_without_value = None;
    for item in OptionParser::new(tool, None, &other_options) {
        match item {
            // From here on, the words are the program's.
            ParsedItem::Operand(_) => return Completion::Files(line.current.clone()),
            ParsedItem::MissingValue { option, .. } => option_without_value = Some(option),
            _ => {}
        }
    }
    let site = || {
        super::load_site(site_argument)
            .map(|cluster| cluster.site)
            .unwrap_or_default()
    };
    let (option, typed) = match (
        option_without_value,
        OptionParser::new(tool, None, &current).last(),
    ) {
        (Some(option), _) => {
            other_options.pop();
            (option, line.current.clone())
        }
        (
            None,
            Some(ParsedItem::ParsedOption(ParsedOption {
                option,
                value: Some(value),
                ..
            })),
        ) => (option, value.text),
        _ if line.current.starts_with('-') => {
            return Completion::Words(complete_option_name(tool, &line.current, &site()));
        }
        _ => return Completion::Files(line.current.clone()),
    };
    other_options.extend(words(&line.after));
    let (mut other_options, _) = OptionSet::parse(tool, None, &other_options);
    other_options.retain(|given| !given.has_name(option.canonical_name()));
    complete_value(option, typed, &other_options, site)
}

fn complete_option_name(tool: SlurmCommand, stem: &str, site: &Site) -> Candidates {
    let mut candidates = Candidates::new(stem);
    let release = site.release();
    let exists = |option: &OptionSpec| {
        release.map_or(option.until.is_none(), |release| option.exists_in(release))
    };
    for option in tool.list_options().filter(|option| {
        !option.is_hidden && option.canonical_name() == option.long && exists(option)
    }) {
        let suffix = if option.arity == Arity::Required {
            "="
        } else {
            ""
        };
        candidates.add(&["--", option.long, suffix].concat(), option.help);
        if let Some(letter) = option.short.filter(|letter| stem.ends_with(*letter)) {
            candidates.add(&format!("-{letter}"), option.help);
        }
    }
    candidates
}

fn complete_value(
    option: &OptionSpec,
    typed: String,
    other_options: &OptionSet,
    site: impl FnOnce() -> Site,
) -> Completion {
    let separators: &[char] = if option.kind == ValueKind::Constraint {
        &['&', '|', ',', '(', '[']
    } else {
        &[',']
    };
    let stem = typed.rsplit(separators).next().unwrap_or("");
    let mut candidates = Candidates::new(stem);
    let add_candidates: fn(&ValueCompleter, &mut Candidates) = match option.kind {
        ValueKind::Partition => |completer, candidates| completer.add_partitions(candidates),
        ValueKind::Gres => |completer, candidates| completer.add_gres(candidates),
        ValueKind::Gpus => |completer, candidates| completer.add_gpus("", candidates),
        ValueKind::Constraint => |completer, candidates| completer.add_features(candidates),
        ValueKind::Qos => |completer, candidates| completer.add_qos(candidates),
        ValueKind::Account => |completer, candidates| completer.add_accounts(candidates),
        ValueKind::Time => |completer, candidates| completer.add_times(candidates),
        ValueKind::OneOf(words) | ValueKind::SomeOf(words) => {
            return complete_from_list(candidates, words);
        }
        ValueKind::MailTypes => {
            return complete_from_list(Candidates::ignoring_case(stem), MAIL_TYPES);
        }
        ValueKind::Dependency => return complete_from_list(candidates, DEPENDENCIES),
        ValueKind::Directory => return Completion::Directories(typed),
        ValueKind::File | ValueKind::Text | ValueKind::Hosts => return Completion::Files(typed),
        _ => return Completion::Words(candidates),
    };
    add_candidates(
        &ValueCompleter::new(&site(), other_options.to_job()),
        &mut candidates,
    );
    Completion::Words(candidates)
}

fn complete_from_list(mut candidates: Candidates, words: &[&str]) -> Completion {
    words.iter().for_each(|word| candidates.add(word, ""));
    Completion::Words(candidates)
}
