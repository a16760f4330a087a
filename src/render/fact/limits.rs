//! How long and how large a job may be, and how many jobs there may be.

use sask_facts::TimeLimit;
use sask_facts::site::Accounting;

use super::{FactText, PartitionValue, compare_partitions};
use crate::assistant::FactScope;
use crate::limits::{EffectiveLimits, LimitRange};
use crate::render::Part;
use crate::render::partitions::UNREAD_ACCOUNTING;
use crate::render::quantity::{UNPUBLISHED, format_limit_range, format_time_limit};
use crate::util::prose::pluralize;

/// `None` if it is not published.
pub(crate) fn describe_time_limit(limits: &EffectiveLimits) -> Option<String> {
    get_time_value(limits).text
}

/// `up to 16 nodes (QOS normal)`, or `None` if it is not published.
pub(crate) fn describe_node_limit(limits: &EffectiveLimits) -> Option<String> {
    let prefix = if limits.partition.min_nodes > Some(1) {
        ""
    } else {
        "up to "
    };
    Some(format!("{prefix}{}", get_node_value(limits).text?))
}

/// `range` in words, ordered by `to_magnitude` of its default unless another QOS raises it.
pub(super) fn to_partition_value<T: Copy>(
    range: &LimitRange<T>,
    to_magnitude: fn(T) -> u64,
    format_value: impl Fn(T) -> String,
) -> PartitionValue {
    PartitionValue {
        magnitude: range
            .default
            .map(|_| range.highest_maximum().map_or(u64::MAX, to_magnitude)),
        text: format_limit_range(range, format_value),
    }
}

fn get_time_value(limits: &EffectiveLimits) -> PartitionValue {
    let range = limits.time();
    if range.default.is_none() && limits.partition.max_time != TimeLimit::Unknown {
        return PartitionValue {
            magnitude: Some(u64::MAX),
            text: Some("unlimited".to_owned()),
        };
    }
    to_partition_value(&range, |time| time.minutes(), format_time_limit)
}

fn get_node_value(limits: &EffectiveLimits) -> PartitionValue {
    to_partition_value(
        &limits.nodes(),
        |count| count,
        |maximum| match limits.partition.min_nodes {
            Some(minimum @ 2..) if maximum > minimum.into() => {
                format!("{minimum} to {maximum} nodes")
            }
            _ => pluralize(maximum, "node"),
        },
    )
}

fn render_accounting_warning(scope: &FactScope) -> Option<Part> {
    (scope.site.accounting == Accounting::Unknown)
        .then(|| Part::field("Unverified", UNREAD_ACCOUNTING))
}

pub(super) fn describe_time_limits(scope: &FactScope) -> FactText {
    let is_unpublished = scope
        .iter_partitions()
        .any(|partition| partition.max_time == TimeLimit::Unknown);
    let hint = "On the cluster, `sinfo -o '%P %l'` prints each partition's limit.";
    compare_partitions(scope, "time limit", get_time_value)
        .with_details(is_unpublished.then(|| Part::field("Ask Slurm", hint)))
        .with_details(Part::fields(
            "Long jobs",
            scope
                .site
                .rules
                .long_jobs
                .as_ref()
                .filter(|_| !scope.is_narrowed),
        ))
        .with_details(render_accounting_warning(scope))
}

pub(super) fn describe_node_limits(scope: &FactScope) -> FactText {
    let total = match &scope.partitions[..] {
        [limits] => (scope.site.count_nodes(limits.partition)).map(|count| {
            format!(
                "{} in {}.",
                pluralize(count, "node"),
                limits.partition.label()
            )
        }),
        _ => None,
    };
    compare_partitions(scope, "node limit per job", get_node_value)
        .with_details(Part::fields("Total", total))
        .with_details(render_accounting_warning(scope))
}

pub(super) fn describe_gpu_limits(scope: &FactScope) -> FactText {
    let get_value = |limits: &EffectiveLimits| {
        let Some(per_node) = limits.gpus_per_node(&scope.filter.gpu).default_maximum() else {
            let nodes = limits
                .nodes()
                .highest_maximum()
                .map(|count| format!("; a job gets at most {}", pluralize(count, "node")));
            return PartitionValue::unordered(Some(format!(
                "{UNPUBLISHED}{}",
                nodes.unwrap_or_default()
            )));
        };
        let total = limits.gpus_per_job(&scope.filter.gpu);
        let prefix = if total.default.is_some_and(|limit| limit.is_verified) {
            ""
        } else {
            "no more than "
        };
        let mut value = to_partition_value(
            &total,
            |count| count,
            |count| format!("{prefix}{}", pluralize(count, "GPU")),
        );
        if per_node > 0 {
            value.text = Some(format!(
                "{}, with {per_node} per node",
                value.text.as_deref().unwrap_or(UNPUBLISHED)
            ));
        }
        value
    };
    compare_partitions(scope, "GPU limit per job", get_value)
        .with_details(render_accounting_warning(scope))
}

pub(super) fn describe_job_count_limits(scope: &FactScope) -> FactText {
    // Only the controller shows that no limit is set.
    let is_every_limit_known =
        scope.site.is_from_controller() && scope.site.accounting == Accounting::Listed;
    compare_partitions(scope, "job limit per user", |limits| {
        let running = limits.running_jobs();
        let phrases = [(running, "running"), (limits.submitted_jobs(), "submitted")]
            .map(|(range, state)| format_limit_range(&range, |count| format!("{count} {state}")));
        let text = phrases
            .into_iter()
            .flatten()
            .reduce(|running, submitted| format!("{running} and {submitted}"));
        PartitionValue {
            magnitude: running.default_maximum(),
            text: text.or(is_every_limit_known.then(|| "not set".to_owned())),
        }
    })
}

pub(super) fn describe_array_limits(scope: &FactScope) -> FactText {
    let text = FactText::new(
        match (scope.site.max_array_size, scope.site.max_array_tasks) {
            (Some(0), _) => "Job arrays are disabled here.".to_owned(),
            (Some(size), max_tasks) => {
                let tasks = pluralize(max_tasks.map_or(size, |count| count.min(size)), "task");
                format!(
                    "A job array may have {tasks}, with indices up to {}.",
                    size - 1
                )
            }
            (None, Some(max_tasks)) => {
                format!("A job array may have {}.", pluralize(max_tasks, "task"))
            }
            (None, None) => format!(
                "The largest job array is {UNPUBLISHED}. On the cluster, `scontrol show config` prints it as MaxArraySize."
            ),
        },
    );
    if scope
        .partitions
        .iter()
        .all(|limits| limits.submitted_jobs().default.is_none())
    {
        return text;
    }
    text.with_details([Part::paragraph("Each task also counts as a submitted job.")])
        .with_details(describe_job_count_limits(scope).into_parts())
}
