//! What a job gets for an option that it omits.

use sask_facts::site::{Routing, Sharing, SiteOption};

use super::policy::describe_routing;
use super::{FactText, PartitionValue, compare_partitions};
use crate::assistant::FactScope;
use crate::limits::{DefaultMemory, DefaultTime, EffectiveLimits};
use crate::render::partitions::render_partition_table;
use crate::render::quantity::{UNPUBLISHED, format_time_limit};
use crate::util::prose::pluralize;

/// `None` if it is not published.
pub(crate) fn describe_default_time(limits: &EffectiveLimits) -> Option<String> {
    get_time_value(limits).text
}

/// `None` if it is not published.
pub(crate) fn describe_default_memory(limits: &EffectiveLimits) -> Option<String> {
    get_memory_value(limits).text
}

fn get_time_value(limits: &EffectiveLimits) -> PartitionValue {
    let (magnitude, text) = (limits.default_time())
        .map(|default| match default {
            DefaultTime::Configured(time) => (time.minutes(), format_time_limit(time)),
            DefaultTime::TimeLimit(time) => (
                time.minutes(),
                format!("the time limit, {}", format_time_limit(time)),
            ),
            DefaultTime::Unlimited => (u64::MAX, "unlimited".to_owned()),
        })
        .unzip();
    PartitionValue { magnitude, text }
}

fn get_memory_value(limits: &EffectiveLimits) -> PartitionValue {
    let without_gpus = limits.default_memory().map(|default| match default {
        DefaultMemory::PerCpu(size) => format!("{size} per CPU"),
        DefaultMemory::PerNode(size) => format!("{size} per node"),
        DefaultMemory::WholeNode => "all of a node's memory".to_owned(),
    });
    PartitionValue::unordered(match limits.partition.default_memory_per_gpu {
        Some(size) => Some(format!(
            "{size} per GPU; with no GPU, {}",
            without_gpus.as_deref().unwrap_or(UNPUBLISHED)
        )),
        None => without_gpus,
    })
}

fn describe_if_required(scope: &FactScope, option: SiteOption) -> Option<FactText> {
    let is_required = scope.site.rules.required.contains(&option);
    is_required.then(|| {
        FactText::new(format!(
            "There is no default: every job must give --{}.",
            option.as_str()
        ))
    })
}

pub(super) fn describe_default_times(scope: &FactScope) -> FactText {
    describe_if_required(scope, SiteOption::Time)
        .unwrap_or_else(|| compare_partitions(scope, "default time", get_time_value))
}

pub(super) fn describe_default_memories(scope: &FactScope) -> FactText {
    describe_if_required(scope, SiteOption::Memory)
        .unwrap_or_else(|| compare_partitions(scope, "default memory", get_memory_value))
}

pub(super) fn describe_default_cpus(scope: &FactScope) -> FactText {
    compare_partitions(scope, "default CPU count", |limits| {
        PartitionValue::unordered(Some(match limits.partition.default_cpus_per_gpu {
            _ if limits.partition.sharing == Sharing::Exclusive => {
                "all of a node's CPUs".to_owned()
            }
            Some(count) => pluralize(count, "CPU") + " per GPU",
            None => "1 CPU per task, as is usual in Slurm".to_owned(),
        }))
    })
}

pub(super) fn describe_default_partition(scope: &FactScope) -> FactText {
    let site = scope.site;
    describe_if_required(scope, SiteOption::Partition).unwrap_or_else(|| {
        match site.default_partition() {
            Some(partition)
                if site.rules.routing == Routing::Named && !partition.name.is_empty() =>
            {
                let limits = EffectiveLimits::new(&scope.access_table, partition, None, None);
                FactText::new(format!(
                    "The default partition is {}: a job without --partition goes there.",
                    partition.name
                ))
                .with_details(render_partition_table(site, &[limits]))
            }
            _ => FactText::new(describe_routing(site)),
        }
    })
}
