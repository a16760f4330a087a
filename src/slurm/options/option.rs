//! The specification of an option, and its lookup by name.

use sask_facts::SlurmRelease;

use super::OPTIONS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlurmCommand {
    Sbatch = 1,
    Srun = 2,
    Salloc = 4,
}

impl SlurmCommand {
    pub const ALL: [Self; 3] = [Self::Sbatch, Self::Srun, Self::Salloc];

    pub fn from_name(program: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == program)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sbatch => "sbatch",
            Self::Srun => "srun",
            Self::Salloc => "salloc",
        }
    }

    /// Every option that the command has in any release.
    pub fn list_options(self) -> impl Iterator<Item = &'static OptionSpec> + Clone {
        OPTIONS.iter().filter(move |option| option.belongs_to(self))
    }
}

/// Whether an option takes a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    None,
    /// Only when attached: `--nice=5` or `-k5`, never `--nice 5`.
    Optional,
    Required,
}

/// The type of an option's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// Any text, or a syntax that sask does not validate.
    Text,
    /// A positive integer.
    Count,
    Nodes,
    Time,
    /// A point in time.
    Timestamp,
    Memory,
    Gres,
    Gpus,
    Array,
    Constraint,
    Hosts,
    Partition,
    Account,
    Qos,
    Dependency,
    Signal,
    Switches,
    Distribution,
    MailTypes,
    File,
    Directory,
    /// One of these words, in any letter case.
    OneOf(&'static [&'static str]),
    /// A comma-separated list of these words.
    SomeOf(&'static [&'static str]),
}

#[derive(Debug, PartialEq, Eq)]
pub struct OptionSpec {
    /// Without its dashes.
    pub long: &'static str,
    pub short: Option<char>,
    pub arity: Arity,
    pub kind: ValueKind,
    /// One line, for a completion menu.
    pub help: &'static str,
    /// The variable that overrides this option's `#SBATCH` line.
    pub variable: Option<&'static str>,
    /// The first release that has it, if that is 20.11 or later.
    pub since: Option<SlurmRelease>,
    /// The first release that lacks it.
    pub until: Option<SlurmRelease>,
    /// An old spelling or an internal option, which is parsed but not completed.
    pub is_hidden: bool,
    /// It is set separately for each component of a heterogeneous job.
    pub is_per_component: bool,
    pub(super) tools: u8,
    pub(super) alias_of: Option<&'static str>,
}

impl OptionSpec {
    pub fn belongs_to(&self, tool: SlurmCommand) -> bool {
        self.tools & tool as u8 != 0
    }

    pub fn exists_in(&self, release: SlurmRelease) -> bool {
        self.since.is_none_or(|since| since <= release)
            && self.until.is_none_or(|until| release < until)
    }

    /// The canonical long name: its own, unless it is an alias of another option.
    pub fn canonical_name(&self) -> &'static str {
        self.alias_of.unwrap_or(self.long)
    }
}

/// Returns the option with exactly this long or short `name`, with or without its dashes. Where the
/// commands differ, it is sbatch's.
pub fn find_option(name: &str) -> Option<&'static OptionSpec> {
    let name = name.trim_start_matches('-');
    let letter = name.parse::<char>().ok();
    let matches_name =
        |option: &&OptionSpec| option.long == name || (letter.is_some() && option.short == letter);
    SlurmCommand::Sbatch
        .list_options()
        .find(matches_name)
        .or_else(|| OPTIONS.iter().find(matches_name))
}

#[derive(Debug, PartialEq, Eq)]
pub enum OptionLookup {
    Found(&'static OptionSpec),
    Ambiguous(Vec<&'static OptionSpec>),
    Unknown,
}

/// Resolves a long name, without its dashes, or any prefix that only one option has.
///
/// If `release` is `None`, a prefix resolves if it was unique in any release.
pub fn resolve_long_option(
    tool: SlurmCommand,
    name: &str,
    release: Option<SlurmRelease>,
) -> OptionLookup {
    let available = tool
        .list_options()
        .filter(|option| release.is_none_or(|release| option.exists_in(release)));
    if let Some(exact) = available.clone().find(|option| option.long == name) {
        return OptionLookup::Found(exact);
    }
    let candidates: Vec<_> = available
        .filter(|option| option.long.starts_with(name))
        .collect();
    let Some(earliest_release) = candidates.iter().map(|option| option.since).min() else {
        return OptionLookup::Unknown;
    };
    let mut matches = candidates
        .iter()
        .filter(|option| release.is_some() || option.since == earliest_release);
    match (matches.next(), matches.next()) {
        (Some(option), None) => OptionLookup::Found(option),
        _ => OptionLookup::Ambiguous(candidates),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve_name(name: &str, release: Option<SlurmRelease>) -> Option<&'static str> {
        match resolve_long_option(SlurmCommand::Sbatch, name, release) {
            OptionLookup::Found(option) => Some(option.long),
            OptionLookup::Ambiguous(_) | OptionLookup::Unknown => None,
        }
    }

    #[test]
    fn exact_name_takes_precedence_over_prefixes() {
        assert_eq!(resolve_name("mem", None), Some("mem"));
        assert_eq!(resolve_name("part", None), Some("partition"));
        assert_eq!(resolve_name("cpus", None), None);
    }

    #[test]
    fn newer_option_can_make_an_abbreviation_ambiguous() {
        assert_eq!(
            resolve_name("rese", Some(SlurmRelease::new(26, 5))),
            Some("reservation")
        );
        assert_eq!(
            resolve_name("res", Some(SlurmRelease::new(22, 5))),
            Some("reservation")
        );
        assert_eq!(resolve_name("res", Some(SlurmRelease::new(26, 5))), None);
        assert_eq!(resolve_name("res", None), Some("reservation"));
    }

    #[test]
    fn option_names_are_unique_per_command() {
        for tool in SlurmCommand::ALL {
            for option in tool.list_options() {
                let has_same_name = |other: &&OptionSpec| {
                    other.long == option.long
                        || (option.short.is_some() && other.short == option.short)
                };
                assert_eq!(
                    tool.list_options().filter(has_same_name).count(),
                    1,
                    "{}",
                    option.long
                );
            }
        }
    }

    #[test]
    fn every_option_has_short_help_and_a_valid_canonical_name() {
        for option in OPTIONS {
            assert!(
                (8..=64).contains(&option.help.len()) && !option.help.ends_with('.'),
                "{}",
                option.long
            );
            assert!(
                find_option(option.canonical_name()).is_some(),
                "{}",
                option.long
            );
        }
        assert_eq!(find_option("-N").map(|option| option.long), Some("nodes"));
    }
}
