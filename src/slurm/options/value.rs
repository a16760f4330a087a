//! Validates and parses option values as Slurm does.

use sask_facts::constraint::ParseConstraintError;
use sask_facts::gres::ParseGresError;
use sask_facts::job::{NodeRange, Switches};
use sask_facts::memory::ParseMemoryError;
use sask_facts::time::ParseTimeError;
use sask_facts::{ArraySpec, Constraint, Gres, Memory, Walltime, array::ParseArrayError, hostlist};

use super::{OptionSpec, ValueKind, timestamp};

pub const MAIL_TYPES: &[&str] = &[
    "BEGIN",
    "END",
    "FAIL",
    "ALL",
    "NONE",
    "REQUEUE",
    "TIME_LIMIT",
    "TIME_LIMIT_90",
    "TIME_LIMIT_80",
    "TIME_LIMIT_50",
    "ARRAY_TASKS",
    "INVALID_DEPEND",
    "STAGE_OUT",
];
const DEPENDENCY_TYPES: &[&str] = &[
    "after",
    "afterany",
    "afterok",
    "afternotok",
    "aftercorr",
    "afterburstbuffer",
    "expand",
];
const SIGNALS: &str = "HUP INT QUIT ILL TRAP ABRT IOT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD \
                       CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO POLL PWR SYS";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidValueError {
    #[error(transparent)]
    Time(#[from] ParseTimeError),
    #[error(transparent)]
    Memory(#[from] ParseMemoryError),
    #[error(transparent)]
    Gres(#[from] ParseGresError),
    #[error(transparent)]
    Array(#[from] ParseArrayError),
    #[error(transparent)]
    Constraint(#[from] ParseConstraintError),
    #[error("`{0}` is not {1}")]
    Malformed(String, &'static str),
    #[error("`{0}` is not a valid value: choose from {list}", list = .1.join(", "))]
    UnknownChoice(String, &'static [&'static str]),
}

impl OptionSpec {
    /// Fails only for a value that Slurm certainly rejects.
    pub fn validate(&self, text: &str) -> Result<(), InvalidValueError> {
        match self.kind {
            ValueKind::Text
            | ValueKind::File
            | ValueKind::Directory
            | ValueKind::Partition
            | ValueKind::Account
            | ValueKind::Qos => Ok(()),
            ValueKind::Count => {
                require_format(text, parse_count(text).is_some(), "a positive integer")
            }
            ValueKind::Nodes => require_format(
                text,
                parse_node_range(text).is_some(),
                "a number of nodes: write a count, or a range such as 2-4",
            ),
            ValueKind::Time => Ok(parse_time_limit(text).map(drop)?),
            ValueKind::Timestamp => require_format(
                text,
                timestamp::is_timestamp(text),
                "a point in time: write 16:00, tomorrow, now+2hours or 2030-01-20T12:00",
            ),
            ValueKind::Memory => Ok(parse_memory(text).map(drop)?),
            ValueKind::Gres => Ok(Gres::parse_list(text).map(drop)?),
            ValueKind::Gpus => require_format(
                text,
                Gres::parse_gpus(text).is_ok(),
                "a number of GPUs: write a count, or type:count",
            ),
            ValueKind::Array => Ok(text.parse::<ArraySpec>().map(drop)?),
            ValueKind::Constraint | ValueKind::Hosts | ValueKind::Dependency if text.is_empty() => {
                Ok(())
            }
            ValueKind::Constraint => Ok(parse_constraint(text).map(drop)?),
            ValueKind::Hosts => require_format(
                text,
                text.contains(['/', '{']) || hostlist::count_hosts(text).is_ok(),
                "a list of nodes: write names and ranges, such as n01,n[05-08]",
            ),
            ValueKind::Dependency => require_format(
                text,
                text.split([',', '?']).all(is_dependency)
                    && !(text.contains(',') && text.contains('?')),
                "a dependency: write a type and job IDs, such as afterok:1234:1235, or singleton",
            ),
            ValueKind::Signal => require_format(
                text,
                is_signal(text),
                "a signal: write [B:]name[@seconds], such as B:USR1@300",
            ),
            ValueKind::Switches => require_format(
                text,
                parse_switches(text).is_some(),
                "a number of switches: write count[@max-time]",
            ),
            ValueKind::Distribution => require_format(
                text,
                is_distribution(text),
                "a distribution, such as block or block:cyclic",
            ),
            // One known event is enough: sbatch silently drops the others.
            ValueKind::MailTypes => require_choice(
                text,
                text.split(',').any(|word| is_choice(word, MAIL_TYPES)),
                MAIL_TYPES,
            ),
            // Only the first letter counts.
            ValueKind::OneOf(modes) if self.long == "open-mode" => {
                require_choice(text, text.starts_with(['a', 'A', 't', 'T']), modes)
            }
            ValueKind::OneOf(choices) => require_choice(text, is_choice(text, choices), choices),
            ValueKind::SomeOf(choices) => require_choice(
                text,
                text.split(',').all(|word| is_choice(word, choices)),
                choices,
            ),
        }
    }
}

fn require_choice(
    text: &str,
    is_valid: bool,
    choices: &'static [&'static str],
) -> Result<(), InvalidValueError> {
    is_valid
        .then_some(())
        .ok_or_else(|| InvalidValueError::UnknownChoice(text.to_owned(), choices))
}

fn require_format(
    text: &str,
    is_valid: bool,
    expected_format: &'static str,
) -> Result<(), InvalidValueError> {
    is_valid
        .then_some(())
        .ok_or_else(|| InvalidValueError::Malformed(text.to_owned(), expected_format))
}

fn is_choice(word: &str, choices: &[&str]) -> bool {
    choices
        .iter()
        .any(|choice| choice.eq_ignore_ascii_case(word))
}

pub(super) fn parse_count(text: &str) -> Option<u32> {
    text.trim_start()
        .parse()
        .ok()
        .filter(|count| (1..i32::MAX.unsigned_abs()).contains(count))
}

/// `count`, `min-max`, or a list of sizes such as `1,2,4` or `2-8:2`.
pub(super) fn parse_node_range(text: &str) -> Option<NodeRange> {
    let ranges: Vec<_> = text
        .split(',')
        .map(parse_node_item)
        .collect::<Option<_>>()?;
    ranges.into_iter().reduce(|a, b| NodeRange {
        min: a.min.min(b.min),
        max: a.max.max(b.max),
    })
}

fn parse_node_count(text: &str) -> Option<u32> {
    let (digits, factor) = text
        .strip_suffix(['k', 'K'])
        .map_or((text, 1), |digits| (digits, 1024));
    digits.trim().parse::<u32>().ok()?.checked_mul(factor)
}

fn parse_node_item(item: &str) -> Option<NodeRange> {
    let (item, step) = item.split_once(':').unwrap_or((item, "1"));
    let (min, max) = item.split_once('-').unwrap_or((item, item));
    let range = NodeRange {
        min: parse_node_count(min)?,
        max: parse_node_count(if max.is_empty() { min } else { max })?,
    };
    (parse_node_count(step).is_some() && range.min <= range.max).then_some(range)
}

/// An unlimited time is parsed as `Walltime::LONGEST`.
pub(super) fn parse_time_limit(text: &str) -> Result<Walltime, ParseTimeError> {
    if ["-1", "infinite", "unlimited"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(text))
    {
        return Ok(Walltime::MAX);
    }
    let days_only = text
        .strip_suffix('-')
        .and_then(|days| Walltime::parse_slurm(&format!("{days}-0")).ok());
    let time = days_only.map_or_else(|| Walltime::parse_slurm(text), Ok)?;
    Ok(if time.minutes() == 0 {
        Walltime::MAX
    } else {
        time.min(Walltime::MAX)
    })
}

pub(super) fn parse_memory(text: &str) -> Result<Memory, ParseMemoryError> {
    if text.contains(['p', 'P']) {
        return Err(ParseMemoryError(text.to_owned()));
    }
    Memory::parse_slurm(text.trim_start())
}

/// Slurm ignores a trailing operator.
pub(super) fn parse_constraint(text: &str) -> Result<Constraint, ParseConstraintError> {
    text.strip_suffix(['&', '|', ',']).unwrap_or(text).parse()
}

pub(super) fn parse_switches(text: &str) -> Option<Switches> {
    let (number, wait) = text.split_once('@').unwrap_or((text, ""));
    Some(Switches {
        count: parse_count(number)?,
        wait: Walltime::parse_slurm(wait).ok(),
    })
}

fn is_dependency(text: &str) -> bool {
    match text.split_once(':') {
        Some((kind, ids)) => {
            DEPENDENCY_TYPES
                .iter()
                .any(|candidate| candidate.eq_ignore_ascii_case(kind))
                && ids.split(':').all(is_job_id)
        }
        None => text.eq_ignore_ascii_case("singleton") || is_job_id(text),
    }
}

fn is_job_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_digit())
        && id.chars().all(|c| c.is_ascii_digit() || "_*+".contains(c))
}

fn is_signal(text: &str) -> bool {
    let text = text.to_ascii_uppercase();
    let (signal, seconds) = text.split_once('@').unwrap_or((&text, "0"));
    let signal = signal
        .trim_start_matches(['R', 'B'])
        .trim_start_matches(':');
    let name = signal.strip_prefix("SIG").unwrap_or(signal);
    let is_named = SIGNALS.split(' ').any(|candidate| candidate == name);
    (is_named || signal.parse::<u16>().is_ok_and(|number| number > 0))
        && (seconds.is_empty() || seconds.parse::<u16>().is_ok())
}

fn is_distribution(text: &str) -> bool {
    let words = [
        "*",
        "block",
        "cyclic",
        "fcyclic",
        "arbitrary",
        "hostfile",
        "pack",
        "nopack",
    ];
    let text = text.to_ascii_lowercase();
    text.starts_with("plane") || text.split([':', ',']).all(|word| words.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::super::find_option;

    fn is_accepted(option: &str) -> bool {
        let (name, value) = option.split_once('=').unwrap();
        find_option(name).unwrap().validate(value).is_ok()
    }

    #[test]
    fn accepts_uncommon_syntax() {
        let valid = "time=UNLIMITED time=2- nodes=2-8:2 nodes=1k mail-type=end,typo signal=B:SIGUSR1@90 \
                    dependency=afterok:1_*:2+5,singleton distribution=block:*,Pack open-mode=app hint=NoMultithread";
        for option in valid.split(' ') {
            assert!(is_accepted(option), "{option}");
        }
    }

    #[test]
    fn rejects_what_slurm_rejects() {
        let invalid = "ntasks=0 ntasks=4.0 ntasks=99999999999 nodes=4-2 nodes=two mem=1P mail-type=DONE \
                   dependency=afterok: dependency=afterok:1,2?3 signal=USR1@5m exclusive=yes gpus=a100:x";
        for option in invalid.split(' ') {
            assert!(!is_accepted(option), "{option}");
        }
    }
}
