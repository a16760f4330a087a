//! Words for a site's partitions as a table, and for one partition in full.

use std::collections::BTreeSet;

use sask_facts::site::{
    Accounting, KnownBound, NodeGroup, Partition, Routing, Sharing, SiteOption, State,
};
use sask_facts::{Memory, Site, TimeLimit};

use super::Part;
use super::fact::{
    describe_default_memory, describe_default_time, describe_node_limit, describe_sharing,
    describe_time_limit,
};
use super::quantity::{
    UNKNOWN_CELL, UNPUBLISHED, format_accounting_limits, format_figure_range, format_gpus,
    format_limit_range, format_table_key,
};
use crate::assistant::{PartitionSummary, PartitionTable};
use crate::limits::EffectiveLimits;
use crate::util::prose::{join_list, join_truncated, pluralize};

const HEADER: [&str; 7] = [
    "Partition",
    "Time",
    "Nodes",
    "Nodes/job",
    "CPUs",
    "Memory",
    "GPUs",
];
const CPUS_COLUMN: usize = 4;
const MEMORY_COLUMN: usize = 5;
/// A longer table omits the partitions' notes.
const MAX_ANNOTATED_PARTITIONS: usize = 12;
const MAX_LISTED_NODE_GROUPS: usize = 6;
pub(super) const UNREAD_ACCOUNTING: &str =
    "The limits of QOS and accounts could not be read, and may be lower.";

pub(super) fn render_tables(tables: &[PartitionTable], is_survey: bool) -> Vec<Part> {
    if tables.is_empty() {
        return vec![Part::paragraph("No site is known: name one with --site.")];
    }
    let parts = tables.iter().flat_map(|table| {
        let heading = is_survey
            .then(|| Part::Heading(format!("{} (--site {})", table.site.name, table.site_id)));
        heading
            .into_iter()
            .chain(render_partition_table(table.site, &table.partitions))
    });
    parts.collect()
}

/// The table, its key, and the site's rules under it.
pub fn render_partition_table(site: &Site, partitions: &[EffectiveLimits]) -> Vec<Part> {
    if partitions.is_empty() {
        return vec![Part::paragraph("No partitions are known for this site.")];
    }
    let summaries: Vec<_> = partitions.iter().map(PartitionSummary::new).collect();
    let mut rows: Vec<_> = summaries.iter().map(format_row).collect();
    // A column of nothing but question marks becomes a sentence.
    let mut unpublished = Vec::new();
    for (column, name) in [(CPUS_COLUMN, "CPUs"), (MEMORY_COLUMN, "memory")] {
        if summaries
            .iter()
            .all(|summary| is_unpublished(summary, column))
        {
            rows.iter_mut().for_each(|row| row[column].clear());
            unpublished.push(name);
        }
    }
    let key = [
        Some("Nodes is the total. CPUs, memory and GPUs are per node.".to_owned()),
        partitions
            .iter()
            .any(|limits| is_named_default(limits.partition))
            .then(|| "* marks the default.".to_owned()),
        format_table_key(&rows),
        (!unpublished.is_empty()).then(|| {
            format!(
                "The site does not publish its nodes' {}.",
                unpublished.join(" or ")
            )
        }),
    ];
    let key = key.into_iter().flatten().collect::<Vec<_>>().join(" ");
    [Part::table(&HEADER, rows), Part::paragraph(key)]
        .into_iter()
        .chain(render_properties(&summaries))
        .chain(Part::fields("Note", list_notes(site, partitions)))
        .collect()
}

fn is_unpublished(summary: &PartitionSummary, column: usize) -> bool {
    summary.limits.iter_node_groups().all(|group| match column {
        CPUS_COLUMN => group.cpus.lower_bound().is_none(),
        _ => group.nominal_memory().is_none(),
    })
}

fn is_named_default(partition: &Partition) -> bool {
    partition.default && !partition.name.is_empty()
}

/// One field for each property that some of the partitions have.
fn render_properties(summaries: &[PartitionSummary]) -> impl Iterator<Item = Part> {
    type Predicate = fn(&PartitionSummary, &Partition) -> bool;
    let properties: [(&'static str, Predicate, &str); 8] = [
        ("Down", |_, partition| partition.state == State::Down, ""),
        (
            "Closed",
            |_, partition| partition.state == State::Closed,
            "",
        ),
        (
            "Unconfirmed",
            |_, partition| partition.state == State::Unconfirmed,
            "",
        ),
        (
            "Not for you",
            |summary, partition| !summary.limits.is_accessible() && !partition.needs_reservation,
            "",
        ),
        (
            "Restricted",
            |summary, partition| {
                let is_access_unknown =
                    summary.limits.is_accessible() && summary.limits.site().user_access.is_none();
                partition.needs_reservation
                    || is_access_unknown && describe_access(partition).is_some()
            },
            "",
        ),
        (
            "Whole nodes",
            |_, partition| partition.sharing == Sharing::Exclusive,
            "",
        ),
        ("Preemptible", |_, partition| partition.preemptible, ""),
        (
            "By QOS",
            |summary, _| summary.has_raised_limit(),
            ": another QOS or account allows more",
        ),
    ];
    properties
        .into_iter()
        .filter_map(|(label, has_property, suffix)| {
            let matching = summaries
                .iter()
                .filter(|summary| has_property(summary, summary.limits.partition));
            let names: Vec<_> = matching
                .map(|summary| summary.limits.partition.label())
                .collect();
            (!names.is_empty()).then(|| Part::field(label, join_truncated(&names, "and") + suffix))
        })
}

fn list_notes<'a>(site: &Site, partitions: &[EffectiveLimits<'a>]) -> Vec<&'a str> {
    let routing = match site.rules.routing {
        Routing::Automatic => {
            Some("The site chooses the partition from what a job requests. Leave out --partition.")
        }
        Routing::Named if site.rules.required.contains(&SiteOption::Partition) => {
            Some("Every job must give --partition.")
        }
        Routing::Named => site
            .find_partition("")
            .map(|_| "The site publishes no partitions."),
    };
    let accounting = (site.accounting == Accounting::Unknown).then_some(UNREAD_ACCOUNTING);
    let annotated = partitions
        .iter()
        .filter(|_| partitions.len() <= MAX_ANNOTATED_PARTITIONS);
    let mut notes: Vec<_> = routing
        .into_iter()
        .chain(accounting)
        .chain(annotated.filter_map(|limits| limits.partition.note.as_deref()))
        .collect();
    notes.dedup();
    notes
}

fn format_row(summary: &PartitionSummary) -> Vec<String> {
    let (partition, groups) = (summary.limits.partition, summary.limits.iter_node_groups());
    let name = if partition.name.is_empty() {
        "(all)"
    } else {
        &partition.name
    };
    let time = match (summary.time.default_maximum(), partition.max_time) {
        (Some(time), _) => time.to_string(),
        (None, TimeLimit::Unknown) => UNKNOWN_CELL.to_owned(),
        (None, _) => "none".to_owned(),
    };
    let node_count = summary.limits.site().count_nodes(partition).map(u64::from);
    let nodes_per_job = match (
        partition.min_nodes.unwrap_or(1).max(1),
        summary.nodes.default_maximum(),
    ) {
        (1, maximum) if maximum == node_count => String::new(),
        (minimum, Some(maximum)) if maximum <= minimum.into() => maximum.to_string(),
        (minimum, Some(maximum)) => format!("{minimum}-{maximum}"),
        (minimum, None) => format!("{minimum}+"),
    };
    let has_known_memory = groups.clone().any(|group| group.nominal_memory().is_some());
    vec![
        format!(
            "{name}{}",
            if is_named_default(partition) { "*" } else { "" }
        ),
        time,
        node_count.map_or_else(|| UNKNOWN_CELL.to_owned(), |count| count.to_string()),
        nodes_per_job,
        format_figure_range(
            groups.clone().map(|group| summary.get_usable_cpus(group)),
            |count| count.to_string(),
        ),
        format_figure_range(
            groups.map(|group| summary.get_usable_memory(group)),
            format_gigabytes,
        ) + if has_known_memory { " GB" } else { "" },
        format_gpu_cell(summary),
    ]
}

/// Rounded down, so that a request for the figure shown fits.
fn format_gigabytes(size: Memory) -> String {
    if size.mib() < 1024 {
        format!("0.{}", size.mib() * 10 / 1024)
    } else {
        (size.mib() / 1024).to_string()
    }
}

fn format_gpu_cell(summary: &PartitionSummary) -> String {
    let gpus = || {
        summary
            .limits
            .iter_node_groups()
            .flat_map(|group| &group.gpus)
    };
    let configurations: BTreeSet<_> = gpus()
        .map(|gpu| format_gpus(gpu, summary.get_usable_gpus(gpu.count)))
        .collect();
    let models = Vec::from_iter(gpus().map(|gpu| gpu.label()).collect::<BTreeSet<_>>());
    match configurations.len() {
        1.. if summary.limits.partition.nodes_unconfirmed => UNKNOWN_CELL.to_owned(),
        0 | 1 => configurations.into_iter().collect(),
        _ if models.len() > 3 => format!("{} models", models.len()),
        _ => models.join(", "),
    }
}

/// Who may use the partition, if not everyone.
fn describe_access(partition: &Partition) -> Option<String> {
    let lists = [
        ("group", &partition.allow_groups),
        ("account", &partition.allow_accounts),
        ("QOS", &partition.allow_qos),
    ];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let requirements: Vec<_> = lists
        .map(|(kind, names)| format!("{kind} {}", join_truncated(names, "or")))
        .chain(
            partition
                .needs_reservation
                .then(|| "a reservation".to_owned()),
        )
        .collect();
    (!requirements.is_empty()).then(|| format!("only with {}", join_list(requirements, "and")))
}

/// `cpu: 144 nodes in total, the default`.
pub(super) fn format_partition_title(limits: &EffectiveLimits) -> String {
    let partition = limits.partition;
    let name = if partition.name.is_empty() {
        "The site publishes no partitions"
    } else {
        &partition.name
    };
    let node_count = limits
        .site()
        .count_nodes(partition)
        .map(|count| format!(": {} in total", pluralize(count, "node")));
    format!(
        "{name}{}{}",
        node_count.unwrap_or_default(),
        if is_named_default(partition) {
            ", the default"
        } else {
            ""
        }
    )
}

/// Everything about one partition, to follow its title.
pub(super) fn render_partition_details(limits: &EffectiveLimits) -> Vec<Part> {
    let (site, partition) = (limits.site(), limits.partition);
    let mut node_groups: Vec<_> = site
        .iter_node_groups(partition)
        .map(|(group, count)| describe_node_group(group, count))
        .collect();
    if node_groups.len() > MAX_LISTED_NODE_GROUPS + 1 {
        let omitted_count = node_groups.split_off(MAX_LISTED_NODE_GROUPS).len();
        node_groups.push(format!("and {omitted_count} more kinds"));
    }
    let summary = PartitionSummary::new(limits);
    let (cpus, memory, gpus) = (
        summary.cpus_per_node,
        summary.memory_per_node,
        summary.gpus_per_node,
    );
    let job_limits = [
        Some(describe_node_limit(limits).unwrap_or_else(|| format!("nodes {UNPUBLISHED}"))),
        cpus.configured().and(format_limit_range(&cpus, |count| {
            pluralize(count, "CPU") + " per node"
        })),
        memory.configured().and(format_limit_range(&memory, |size| {
            format!("{size} per node")
        })),
        gpus.and_then(|gpus| {
            gpus.configured().and(format_limit_range(&gpus, |count| {
                pluralize(count, "GPU") + " per node"
            }))
        }),
        partition
            .max_memory_per_cpu
            .map(|size| format!("{size} per CPU")),
    ];
    let defaults = [
        describe_default_time(limits),
        describe_default_memory(limits),
        partition
            .default_cpus_per_gpu
            .map(|count| pluralize(count, "CPU") + " per GPU"),
    ];
    let state = match partition.state {
        State::Up => None,
        State::Down => Some("down: jobs wait"),
        State::Closed => Some("closed to new jobs"),
        State::Unconfirmed => Some("unconfirmed"),
    };
    let qos = partition.qos.as_ref().map(|name| {
        format!(
            "{name}: {}",
            site.find_qos(name)
                .map_or("limits not known".to_owned(), |qos| {
                    format_accounting_limits(&qos.limits)
                })
        )
    });
    let fields = [
        ("State", state.map(str::to_owned)),
        (
            "Time limit",
            Some(describe_time_limit(limits).unwrap_or_else(|| UNPUBLISHED.to_owned())),
        ),
        ("Per job", join_phrases(job_limits)),
        ("Defaults", join_phrases(defaults)),
        ("Sharing", describe_sharing(partition).map(str::to_owned)),
        ("QOS", qos),
        ("Access", describe_access(partition)),
        (
            "Preemption",
            partition
                .preemptible
                .then(|| "jobs here can be preempted".to_owned()),
        ),
        ("Note", partition.note.clone()),
    ];
    Part::fields(
        if partition.nodes_unconfirmed {
            "Some of"
        } else {
            "Nodes"
        },
        node_groups,
    )
    .chain(
        fields
            .into_iter()
            .filter_map(|(label, text)| Some(Part::field(label, text?))),
    )
    .collect()
}

fn join_phrases(phrases: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    phrases
        .into_iter()
        .flatten()
        .reduce(|text, next| format!("{text}; {next}"))
}

/// `6 nodes with 4 × A100, 32 CPUs and 500 GB`.
fn describe_node_group(group: &NodeGroup, count: Option<u32>) -> String {
    let gpus = group.gpus.iter().map(|gpu| match gpu.count {
        _ if gpu.model.is_none() && gpu.gres_type.is_none() => {
            format!("{} GPUs (model {UNPUBLISHED})", gpu.count)
        }
        KnownBound::Unknown => gpu.label().to_owned(),
        count => format!("{count} × {}", gpu.label()),
    });
    let cpus = group
        .cpus
        .lower_bound()
        .map(|_| format!("{} CPUs", group.cpus));
    let memory = group
        .memory
        .lower_bound()
        .map(|_| group.memory.to_string())
        .or(group.installed_memory.map(|size| size.to_string()));
    let hardware = join_list(gpus.chain(cpus).chain(memory), "and");
    let nodes = count.map_or_else(
        || format!("{} nodes", group.name),
        |count| pluralize(count, "node"),
    );
    if hardware.is_empty() {
        nodes
    } else {
        format!("{nodes} with {hardware}")
    }
}
