//! Words for amounts, published figures and limits.

use sask_facts::site::{Gpu, KnownBound, Limits, Resource};
use sask_facts::{Memory, Walltime};

use crate::limits::{LimitRange, LimitScope, LimitSource};
use crate::util::prose::{join_list, pluralize};

pub(super) const UNPUBLISHED: &str = "not published";
/// Stands for an unpublished figure in a table.
pub(super) const UNKNOWN_CELL: &str = "?";

/// `4 CPUs`, `64 GB`.
pub(super) fn format_amount(resource: &Resource, count: u64) -> String {
    match resource {
        Resource::Cpus => pluralize(count, "CPU"),
        Resource::Nodes => pluralize(count, "node"),
        Resource::Memory => Memory::from_mib(count).to_string(),
        Resource::Gpus(None) => pluralize(count, "GPU"),
        Resource::Gpus(Some(gres_type)) => pluralize(count, &format!("{gres_type} GPU")),
        Resource::Billing => pluralize(count, "billing unit"),
    }
}

/// `100 CPU-hours`, for a limit on an amount times its minutes.
pub(super) fn format_resource_hours(resource: &Resource, amount_minutes: u64) -> String {
    let (unit, units_per_amount) = match resource {
        Resource::Cpus => ("CPU", 1.0),
        Resource::Nodes => ("node", 1.0),
        Resource::Memory => ("GB", 1024.0),
        Resource::Gpus(_) => ("GPU", 1.0),
        Resource::Billing => ("billing-unit", 1.0),
    };
    let hours = format_decimal(amount_minutes as f64 / 60.0 / units_per_amount);
    format!("{hours} {unit}-hour{}", if hours == "1" { "" } else { "s" })
}

/// With up to two decimals below 100, and none from there.
pub(super) fn format_decimal(value: f64) -> String {
    if value < 100.0 {
        ((value * 100.0).round() / 100.0).to_string()
    } else {
        format!("{value:.0}")
    }
}

/// `48 h`, `7 days (168 h)`: users think of long limits in either unit.
pub(super) fn format_time_limit(time: Walltime) -> String {
    let hours = time.minutes() / 60;
    if hours > 96 && time.minutes().is_multiple_of(24 * 60) {
        format!("{time} ({hours} h)")
    } else {
        time.to_string()
    }
}

/// `300000 MB (292 GB)`.
pub(super) fn format_memory_limit(size: Memory) -> String {
    if size.mib().is_multiple_of(1024) || size < Memory::from_gib(10) {
        size.to_string()
    } else {
        format!("{size} ({} GB)", size.mib() / 1024)
    }
}

/// ` (QOS normal)`, to follow a limit. Empty for a limit of the partition or its hardware.
pub(super) fn format_source_suffix(source: LimitSource) -> String {
    match source {
        LimitSource::Qos(name) => format!(" (QOS {name})"),
        LimitSource::Account(name) => format!(" (account {name})"),
        LimitSource::Slurm | LimitSource::Hardware | LimitSource::Partition => String::new(),
    }
}

/// `48 h (QOS normal)`, or `None` if no limit is known.
pub(super) fn format_default_limit<T: Copy>(
    range: &LimitRange<T>,
    format_value: impl Fn(T) -> String,
) -> Option<String> {
    range
        .default
        .map(|limit| format_value(limit.maximum) + &format_source_suffix(limit.source))
}

/// `, or 7 days with --qos=long`. Empty if no other account or QOS allows more.
pub(super) fn format_raised_suffix<T: Copy>(
    range: &LimitRange<T>,
    format_value: impl Fn(T) -> String,
) -> String {
    let Some(raised) = range.raised else {
        return String::new();
    };
    let options = [("account", raised.account), ("qos", raised.qos)];
    let options: Vec<_> = options
        .into_iter()
        .filter_map(|(option, name)| Some(format!("--{option}={}", name?)))
        .collect();
    let value = raised
        .maximum
        .map_or_else(|| "no limit".to_owned(), format_value);
    format!(", or {value} with {}", options.join(" "))
}

/// `48 h (QOS normal), or 7 days with --qos=long`, or `None` if no limit is known.
pub(super) fn format_limit_range<T: Copy>(
    range: &LimitRange<T>,
    format_value: impl Fn(T) -> String,
) -> Option<String> {
    Some(format_default_limit(range, &format_value)? + &format_raised_suffix(range, &format_value))
}

/// `per job`, `in total`.
pub(super) fn format_scope(scope: LimitScope) -> &'static str {
    match scope {
        LimitScope::Job | LimitScope::Minutes => "per job",
        LimitScope::MinPerJob => "or more per job",
        LimitScope::Node => "per node",
        LimitScope::User => "per user",
        LimitScope::Account => "per account",
        LimitScope::Group => "in total",
    }
}

/// The limits of a QOS or an association on time and resources: `48 h`, `4 GPUs per user`.
pub(super) fn list_resource_limits(limits: &Limits) -> impl Iterator<Item = String> {
    let amounts = LimitScope::ALL
        .into_iter()
        .filter(|scope| !scope.get_tres(limits).is_empty())
        .map(|scope| {
            let format = if scope == LimitScope::Minutes {
                format_resource_hours
            } else {
                format_amount
            };
            let amounts = scope
                .get_tres(limits)
                .iter()
                .map(|(resource, amount)| format(resource, *amount));
            format!("{} {}", join_list(amounts, "and"), format_scope(scope))
        });
    limits
        .time
        .map(|time| time.to_string())
        .into_iter()
        .chain(amounts)
}

/// The limits of a QOS or an association on the number of jobs.
pub(super) fn list_job_count_limits(limits: &Limits) -> impl Iterator<Item = String> {
    let counts = [
        (limits.running_jobs, "running job"),
        (limits.submitted_jobs, "submitted job"),
    ];
    counts
        .into_iter()
        .filter_map(|(count, noun)| Some(pluralize(count?, noun)))
}

/// `48 h; 4 GPUs per user; 10 running jobs`.
pub(super) fn format_accounting_limits(limits: &Limits) -> String {
    let phrases: Vec<_> = list_resource_limits(limits)
        .chain(list_job_count_limits(limits))
        .collect();
    if phrases.is_empty() {
        "no limits of its own".to_owned()
    } else {
        phrases.join("; ")
    }
}

/// `64`, `64-128`, `48+` for a figure known only as a lower bound, or `?`.
pub(super) fn format_figure_range<T: Copy + Ord>(
    figures: impl IntoIterator<Item = KnownBound<T>, IntoIter: Clone>,
    format_value: impl Fn(T) -> String,
) -> String {
    let mut figures = figures.into_iter();
    let known = figures.clone().filter_map(KnownBound::lower_bound);
    let (Some(smallest), Some(largest)) = (
        known.clone().min().map(&format_value),
        known.max().map(&format_value),
    ) else {
        return UNKNOWN_CELL.to_owned();
    };
    let suffix = if figures.all(|figure| figure.exact().is_some()) {
        ""
    } else {
        "+"
    };
    if smallest == largest {
        format!("{largest}{suffix}")
    } else {
        format!("{smallest}-{largest}{suffix}")
    }
}

/// `4 × A100`, `2+ × V100`, or the count alone if the model is not known.
pub(super) fn format_gpus(gpu: &Gpu, count: KnownBound<u32>) -> String {
    let count = format_figure_range([count], |count| count.to_string());
    if gpu.model.is_none() && gpu.gres_type.is_none() {
        count
    } else {
        format!("{count} × {}", gpu.label())
    }
}

/// Explains the marks that the figures in `rows` use. The first column holds names.
pub(super) fn format_table_key(rows: &[Vec<String>]) -> Option<String> {
    let marks = [('?', "? is not published."), ('+', "+ means at least.")];
    let is_used = |mark: char| {
        rows.iter()
            .flat_map(|row| &row[1..])
            .any(|cell| cell.contains(mark))
    };
    let meanings: Vec<_> = marks
        .into_iter()
        .filter(|(mark, _)| is_used(*mark))
        .map(|(_, meaning)| meaning)
        .collect();
    (!meanings.is_empty()).then(|| meanings.join(" "))
}

/// `text` with its first letter in upper case.
pub(super) fn capitalize(mut text: String) -> String {
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}
