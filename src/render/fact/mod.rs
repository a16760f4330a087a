//! Words for the answers from a site's configuration. Each starts with the fact, in one sentence.

mod defaults;
mod gpus;
mod hardware;
mod limits;
mod policy;
#[cfg(test)]
mod tests;

use sask_facts::site::Partition;

pub(super) use defaults::{describe_default_memory, describe_default_time};
pub(super) use limits::{describe_node_limit, describe_time_limit};
pub(super) use policy::describe_sharing;

use super::partitions::{format_partition_title, render_partition_details, render_partition_table};
use super::quantity::UNPUBLISHED;
use super::{CitationStyle, Part};
use crate::assistant::{Absence, FactResponse, FactScope};
use crate::limits::EffectiveLimits;
use crate::question::Topic;
use crate::util::prose::{join_list, join_truncated, pluralize};

/// A cluster may have hundreds of partitions.
const MAX_TABLE_ROWS: usize = 10;

/// The answer on one topic.
struct FactText {
    /// The fact itself, which is all that a survey of several sites shows.
    summary: String,
    details: Vec<Part>,
}

/// One partition's value in a comparison.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PartitionValue {
    /// Larger values come first. `None` if the values have no order, or another QOS changes it.
    magnitude: Option<u64>,
    /// `None` if it is not published.
    text: Option<String>,
}

impl FactText {
    fn new(summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            details: Vec::new(),
        }
    }

    fn with_details(mut self, parts: impl IntoIterator<Item = Part>) -> Self {
        self.details.extend(parts);
        self
    }

    fn into_parts(self) -> impl Iterator<Item = Part> {
        std::iter::once(Part::paragraph(self.summary)).chain(self.details)
    }
}

impl PartitionValue {
    fn unordered(text: Option<impl Into<String>>) -> Self {
        Self {
            magnitude: None,
            text: text.map(Into::into),
        }
    }
}

pub(super) fn render_fact(response: &FactResponse, citation_style: &CitationStyle) -> Vec<Part> {
    let absence = response
        .absence
        .as_ref()
        .map(|absence| Part::paragraph(describe_absence(absence, &response.scope)));
    let topics = response
        .topics
        .iter()
        .flat_map(|topic| describe_topic(&response.scope, *topic).into_parts());
    (absence.into_iter().chain(topics))
        .chain(Part::fields("Note", response.notes.iter().copied()))
        .chain(citation_style.render_list("Source", &response.citations))
        .collect()
}

/// The first sentence of [`render_fact`] for each topic.
pub(super) fn summarize_fact(response: &FactResponse) -> String {
    match &response.absence {
        Some(absence) => describe_absence(absence, &response.scope),
        None => {
            let summaries = response
                .topics
                .iter()
                .map(|topic| describe_topic(&response.scope, *topic).summary);
            summaries.collect::<Vec<_>>().join(" ")
        }
    }
}

fn describe_absence(absence: &Absence, scope: &FactScope) -> String {
    let site = get_site_name(scope);
    match absence {
        Absence::Partitions(names) => {
            format!("{site} has no partition {}.", join_list(names, "or"))
        }
        Absence::Gpus(requirement) => format!("{site} has no {requirement}."),
        Absence::NodesWithoutGpus => format!("Every node of {site} has GPUs."),
        Absence::Match => format!("No partition of {site} offers that."),
    }
}

fn describe_topic(scope: &FactScope, topic: Topic) -> FactText {
    match topic {
        Topic::MaxTime => limits::describe_time_limits(scope),
        Topic::NodesPerJob => limits::describe_node_limits(scope),
        Topic::GpusPerJob => limits::describe_gpu_limits(scope),
        Topic::Jobs => limits::describe_job_count_limits(scope),
        Topic::Arrays => limits::describe_array_limits(scope),
        Topic::DefaultTime => defaults::describe_default_times(scope),
        Topic::DefaultMemory => defaults::describe_default_memories(scope),
        Topic::DefaultCpus => defaults::describe_default_cpus(scope),
        Topic::DefaultPartition => defaults::describe_default_partition(scope),
        Topic::NodeCount => hardware::describe_node_counts(scope),
        Topic::Memory => hardware::describe_memory(scope),
        Topic::Cpus => hardware::describe_cpus(scope),
        Topic::Hardware => hardware::describe_hardware(scope),
        Topic::Features => hardware::describe_features(scope),
        Topic::Islands => hardware::describe_islands(scope),
        Topic::Gpus => gpus::describe_gpus(scope),
        Topic::GpuMemory => gpus::describe_gpu_memory(scope),
        Topic::Sharing => policy::describe_node_sharing(scope),
        Topic::Preemption => policy::describe_preemption(scope),
        Topic::Required(option) => policy::describe_requirement(scope, option),
        Topic::Qos => policy::describe_qos(scope),
        Topic::Accounts => policy::describe_accounts(scope),
        Topic::Unpublished => policy::describe_unpublished(scope),
        Topic::MatchingPartitions => {
            let summary = format!("That is on {}.", join_names(scope.iter_partitions()));
            match &scope.partitions[..] {
                [_] => FactText::new(summary).with_details(describe_overview(scope).into_parts()),
                _ => FactText {
                    summary,
                    ..describe_overview(scope)
                },
            }
        }
        Topic::Overview => describe_overview(scope),
    }
}

fn describe_overview(scope: &FactScope) -> FactText {
    if let [limits] = &scope.partitions[..] {
        return FactText::new(format_partition_title(limits) + ".")
            .with_details(render_partition_details(limits));
    }
    let (shown, omitted) = scope
        .partitions
        .split_at(scope.partitions.len().min(2 * MAX_TABLE_ROWS));
    let count = pluralize(
        scope.partitions.len() as u64,
        if scope.is_narrowed {
            "such partition"
        } else {
            "partition"
        },
    );
    FactText::new(format!(
        "{} has {count}: {}.",
        get_site_name(scope),
        join_names(scope.iter_partitions())
    ))
    .with_details(render_partition_table(scope.site, shown))
    .with_details(
        (!omitted.is_empty())
            .then(|| Part::paragraph(format!("`sask partitions` lists {} more.", omitted.len()))),
    )
}

fn get_site_name<'a>(scope: &FactScope<'a>) -> &'a str {
    if scope.site.name.is_empty() {
        "This cluster"
    } else {
        &scope.site.name
    }
}

fn join_names<'a>(partitions: impl Iterator<Item = &'a Partition>) -> String {
    join_truncated(&partitions.map(Partition::label).collect::<Vec<_>>(), "and")
}

/// `on gpu8`, or `on every partition` with `quantifier` as "every".
fn format_location(scope: &FactScope, quantifier: &str) -> String {
    match &scope.partitions[..] {
        [only] if only.partition.name.is_empty() => format!("on {}", get_site_name(scope)),
        [_, _, ..] if !scope.is_narrowed => format!("on {quantifier} partition"),
        _ => format!("on {}", join_names(scope.iter_partitions())),
    }
}

/// One sentence if all the partitions have the same value. Otherwise the largest value in a
/// sentence, and a table of the partitions by value. `subject` is a noun such as "time limit".
fn compare_partitions(
    scope: &FactScope,
    subject: &str,
    get_value: impl Fn(&EffectiveLimits) -> PartitionValue,
) -> FactText {
    let mut values: Vec<_> = scope
        .partitions
        .iter()
        .map(|limits| (get_value(limits), limits.partition))
        .collect();
    values.sort_by(|(a, _), (b, _)| b.cmp(a));
    let groups: Vec<_> = values.chunk_by(|(a, _), (b, _)| a == b).collect();
    let format_row = |group: &&[(PartitionValue, &Partition)]| {
        let text = group[0].0.text.as_deref().unwrap_or(UNPUBLISHED);
        vec![
            text.to_owned(),
            join_names(group.iter().map(|(_, partition)| *partition)),
        ]
    };
    if let [[(value, _), ..]] = groups[..] {
        return FactText::new(match &value.text {
            Some(text) => format!(
                "The {subject} {} is {text}.",
                format_location(scope, "every")
            ),
            None => format!(
                "The {subject} is {UNPUBLISHED} {}.",
                format_location(scope, "any")
            ),
        });
    }
    let first_row = format_row(&groups[0]);
    let is_ordered = groups.windows(2).all(|pair| {
        pair[1][0]
            .0
            .magnitude
            .is_some_and(|lower| Some(lower) < pair[0][0].0.magnitude)
    });
    let summary = format!(
        "The {subject} on {} is {}. It {} elsewhere.",
        first_row[1],
        first_row[0],
        if is_ordered { "is lower" } else { "differs" }
    );
    let title = super::quantity::capitalize(subject.to_owned());
    FactText::new(summary).with_details(render_truncated_table(
        &[&title, "Partitions"],
        groups.iter().map(format_row),
    ))
}

/// A table of at most [`MAX_TABLE_ROWS`] rows. The omitted rows are never formatted.
fn render_truncated_table(
    header: &[&str],
    rows: impl ExactSizeIterator<Item = Vec<String>>,
) -> Vec<Part> {
    let omitted_count = (rows.len() > MAX_TABLE_ROWS + 1).then(|| rows.len() - MAX_TABLE_ROWS);
    let table = Part::table(
        header,
        rows.take(MAX_TABLE_ROWS + usize::from(omitted_count.is_none()))
            .collect(),
    );
    let hint = omitted_count.map(|count| {
        Part::paragraph(format!(
            "There are {count} more rows. Name a partition to see its own."
        ))
    });
    std::iter::once(table).chain(hint).collect()
}
