//! A request in words, so that the user can see what was read.

use sask_facts::{Memory, Walltime};

use super::Part;
use super::question::{describe_assumption, describe_ignored_spans};
use crate::question::Question;
use crate::solver::request::{
    DisplayUnits, MemoryRequest, MemoryScope, MemoryUnit, Request, TimeUnit,
};
use crate::util::prose::{join_list, pluralize};

/// What was understood, what was assumed, and what was ignored.
pub(super) fn render_understood(
    question: &Question,
    request: &Request,
) -> impl Iterator<Item = Part> {
    let assumptions = question
        .assumptions
        .iter()
        .map(|assumption| describe_assumption(&question.text, assumption));
    let ignored = describe_ignored_spans(&question.text, &question.ignored_spans);
    Part::fields(
        "Understood",
        std::iter::once(describe_request(request)).chain(assumptions),
    )
    .chain(Part::fields("Ignored", ignored))
}

/// `4 × H100 for 30 h`.
pub(super) fn describe_request(request: &Request) -> String {
    let mut size = list_amounts(request).collect::<Vec<_>>().join(", ");
    if size.is_empty() {
        size.push_str("1 CPU");
    }
    if let Some(time) = request.time {
        size = format!("{size} for {}", format_requested_time(time, request.units));
    }
    if let Some(sweep) = &request.sweep {
        size = format!("{}, each {size}", pluralize(sweep.count_tasks(), "run"));
    }
    let phrases = [
        Some(size),
        request.interactive.map(|_| "interactive".to_owned()),
        request.exclusive.then(|| "whole nodes".to_owned()),
        (!request.other_gres.is_empty())
            .then(|| join_list(request.other_gres.iter().map(ToString::to_string), "and")),
        request
            .constraint
            .as_ref()
            .map(|constraint| format!("nodes with {constraint}")),
        format_choices("no nodes with ", &request.excluded_features, ""),
        format_choices("", &request.node_groups, " nodes"),
        request
            .islands
            .map(|count| format!("within {}", pluralize(count, "island"))),
        format_choices("on ", &request.partitions, ""),
        format_choices("not on ", &request.excluded_partitions, ""),
        request
            .account
            .as_ref()
            .map(|account| format!("account {account}")),
        request.qos.as_ref().map(|qos| format!("QOS {qos}")),
    ];
    phrases.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn list_amounts(request: &Request) -> impl Iterator<Item = String> {
    let format_gpus = |count: Option<u32>, scope: &str| match count? {
        count if request.gpu.is_unconstrained() => Some(pluralize(count, "GPU") + scope),
        count => Some(format!("{count} × {}{scope}", request.gpu)),
    };
    let has_tasks = request
        .tasks
        .or(request.tasks_per_node)
        .or(request.tasks_per_gpu)
        .is_some();
    let amounts = [
        format_count(request.nodes, "node", ""),
        format_gpus(request.gpus, ""),
        format_gpus(request.gpus_per_node, " per node"),
        format_gpus(request.gpus_per_task, " per task"),
        format_count(request.tasks, "task", ""),
        format_count(request.tasks_per_node, "task", " per node"),
        format_count(request.tasks_per_gpu, "task", " per GPU"),
        format_count(
            request.cpus_per_task,
            "CPU",
            if has_tasks { " per task" } else { "" },
        ),
        format_count(request.cores, "core", ""),
        format_count(request.cores_per_node, "core", " per node"),
        format_count(request.cpus_per_gpu, "CPU", " per GPU"),
        request
            .memory
            .map(|memory| describe_memory(memory, request)),
    ];
    amounts.into_iter().flatten()
}

fn format_count(count: Option<u32>, noun: &str, scope: &str) -> Option<String> {
    Some(pluralize(count?, noun) + scope)
}

fn format_choices(prefix: &str, names: &[String], suffix: &str) -> Option<String> {
    (!names.is_empty()).then(|| format!("{prefix}{}{suffix}", join_list(names, "or")))
}

pub(super) fn describe_memory(memory: MemoryRequest, request: &Request) -> String {
    let scope = match memory.scope {
        _ if memory.size == Memory::ZERO => return "all of a node's memory".to_owned(),
        MemoryScope::Node if request.nodes == Some(1) => "of memory",
        MemoryScope::Node => "per node",
        MemoryScope::Cpu => "per CPU",
        MemoryScope::Task => "per task",
        MemoryScope::Gpu => "per GPU",
        MemoryScope::Job => "in total",
    };
    format!(
        "{} {scope}",
        format_requested_memory(memory.size, request.units)
    )
}

/// In the user's own unit, if that gives a short number.
pub(super) fn format_requested_time(time: Walltime, units: DisplayUnits) -> String {
    let (unit_minutes, suffix) = match units.time {
        Some(TimeUnit::Minute) => (1, "min"),
        Some(TimeUnit::Hour) if time.minutes().is_multiple_of(60) => (60, "h"),
        Some(TimeUnit::Day) => (24 * 60, "days"),
        Some(TimeUnit::Week) => (7 * 24 * 60, "weeks"),
        _ => return time.to_string(),
    };
    match find_short_decimal(time.minutes(), unit_minutes) {
        Some(1.0) => format!("1 {}", suffix.trim_end_matches('s')),
        Some(count) if count > 1.0 => format!("{count} {suffix}"),
        _ => time.to_string(),
    }
}

/// In the user's own unit, if that gives a short number.
pub(super) fn format_requested_memory(size: Memory, units: DisplayUnits) -> String {
    let (unit_mib, suffix) = match units.memory {
        Some(MemoryUnit::Megabyte) => (1, "MB"),
        Some(MemoryUnit::Gigabyte) => (1 << 10, "GB"),
        Some(MemoryUnit::Terabyte) => (1 << 20, "TB"),
        None => return size.to_string(),
    };
    find_short_decimal(size.mib(), unit_mib)
        .map_or_else(|| size.to_string(), |count| format!("{count} {suffix}"))
}

/// The number of `unit`s, with at most two decimals, that rounds up to `amount`.
fn find_short_decimal(amount: u64, unit: u64) -> Option<f64> {
    let hundredths = amount.checked_mul(100)? / unit;
    let tenths = hundredths / 10 * 10;
    let shortest = [tenths, hundredths]
        .into_iter()
        .find(|hundredths| (hundredths * unit).div_ceil(100) == amount)?;
    Some(shortest as f64 / 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amount_keeps_the_users_unit_unless_that_is_inexact() {
        let units = DisplayUnits {
            time: Some(TimeUnit::Day),
            memory: Some(MemoryUnit::Terabyte),
        };
        let times =
            [96, 24, 36, 25].map(|hours| format_requested_time(Walltime::from_hours(hours), units));
        assert_eq!(times, ["4 days", "1 day", "1.5 days", "25 h"]);
        let sizes = ["1.2T", "2T", "700G"]
            .map(|size| format_requested_memory(size.parse().unwrap(), units));
        assert_eq!(sizes, ["1.2 TB", "2 TB", "700 GB"]);
    }
}
