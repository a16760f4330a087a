//! A site's limits in one sentence, to show beside the manual's entry that they bear on.

use sask_facts::Site;
use sask_facts::TimeLimit;
use sask_facts::site::{KnownBound, Limits, Partition, State};
use sask_index_build::message_patterns::SiteTopic;

use super::quantity::{
    format_default_limit, format_limit_range, format_raised_suffix, list_job_count_limits,
    list_resource_limits,
};
use crate::limits::{AccessTable, EffectiveLimits, LimitRange};
use crate::util::prose::pluralize;

/// A longer list is truncated.
const MAX_ITEMS: usize = 8;

/// `None` if the site's configuration has nothing on `topic`.
pub(super) fn describe_site_limits(site: &Site, topic: SiteTopic) -> Option<String> {
    match topic {
        SiteTopic::Time => list_by_partition(site, "Time limits", |limits, location| {
            let is_unlimited = limits.partition.max_time == TimeLimit::Unlimited;
            format_located_limit(&limits.time(), location, |time| time.to_string())
                .or_else(|| is_unlimited.then(|| format!("none{location}")))
        }),
        SiteTopic::Memory => list_by_partition(site, "Most memory per node", |limits, location| {
            format_located_limit(&retain_known(limits.memory_per_node()), location, |size| {
                size.to_string()
            })
        }),
        SiteTopic::Nodes => list_by_partition(site, "Most per node", |limits, location| {
            let gpus = retain_known(limits.gpus_per_node(&Default::default()));
            let amounts = [
                format_limit_range(&retain_known(limits.cpus_per_node()), |count| {
                    pluralize(count, "CPU")
                }),
                format_limit_range(&retain_known(limits.memory_per_node()), |size| {
                    size.to_string()
                }),
                format_limit_range(&gpus, |count| pluralize(count, "GPU"))
                    .filter(|_| gpus.highest_maximum() != Some(0)),
            ];
            Some(join_distinct(amounts.into_iter().flatten(), ", ")? + location)
        }),
        SiteTopic::Gpus => list_by_partition(site, "GPUs per node", |limits, location| {
            let gpus = limits
                .iter_node_groups()
                .flat_map(|group| &group.gpus)
                .map(|gpu| {
                    let count = if let KnownBound::Exactly(count) = gpu.count {
                        format!("{count} × ")
                    } else {
                        String::new()
                    };
                    let memory = gpu
                        .memory
                        .map(|size| format!(" with {size}"))
                        .unwrap_or_default();
                    let gres = gpu
                        .gres_type
                        .as_ref()
                        .map(|gres_type| format!(" (gpu:{gres_type})"))
                        .unwrap_or_default();
                    format!("{count}{}{memory}{gres}", gpu.label())
                });
            let hardware = join_distinct(gpus, ", ")? + location;
            let range = limits.gpus_per_node(&Default::default());
            let limit = range.configured().and(format_limit_range(&range, |count| {
                format!(", of which a job gets {count}")
            }));
            Some(hardware + &limit.unwrap_or_default())
        }),
        SiteTopic::Sizes => list_by_partition(site, "Nodes per job", |limits, location| {
            format_located_limit(&limits.nodes(), location, |maximum| {
                match limits.partition.min_nodes {
                    Some(minimum) => format!("{minimum} to {maximum}"),
                    None => format!("up to {maximum}"),
                }
            })
        }),
        SiteTopic::Pages => None,
        SiteTopic::Partitions => {
            let named = iter_usable_limits(site)
                .map(|limits| limits.partition)
                .filter(|partition| !partition.name.is_empty());
            format_list(
                "Partitions",
                ", ",
                named.map(|partition| {
                    partition.name.clone() + if partition.default { " (default)" } else { "" }
                }),
            )
        }
        SiteTopic::Preemption => {
            let partitions = iter_open_partitions(site).filter(|partition| partition.preemptible);
            let qos = site
                .qos
                .iter()
                .filter(|qos| qos.preemptible)
                .map(|qos| format!("QOS {}", qos.name));
            format_list(
                "Preemptible",
                ", ",
                partitions
                    .map(|partition| partition.label().to_owned())
                    .chain(qos),
            )
        }
        SiteTopic::Features => format_list(
            "Features",
            ", ",
            site.nodes.iter().flat_map(|group| group.features.clone()),
        ),
        SiteTopic::Array => site.max_array_size.map(|size| match size.checked_sub(1) {
            Some(highest_index) => format!("The highest array index is {highest_index}."),
            None => "Job arrays are disabled.".into(),
        }),
        SiteTopic::Accounts => {
            let associations = site.user_access.as_ref()?.associations.as_ref()?;
            format_list(
                "Your accounts",
                ", ",
                associations
                    .iter()
                    .map(|association| association.account.clone()),
            )
            .or(Some("You have no account on this cluster.".into()))
        }
        SiteTopic::Qos => match list_granted_qos(site) {
            Some(names) => format_list("Your QOS", ", ", names.into_iter().cloned()),
            None => format_list("QOS", ", ", site.qos.iter().map(|qos| qos.name.clone())),
        },
        SiteTopic::Jobs => list_by_source(site, |limits| {
            join_distinct(list_job_count_limits(limits), ", ")
        }),
        SiteTopic::Limits => list_by_source(site, |limits| {
            join_distinct(list_resource_limits(limits), ", ")
        }),
    }
}

fn iter_open_partitions(site: &Site) -> impl Iterator<Item = &Partition> {
    site.partitions
        .iter()
        .filter(|partition| matches!(partition.state, State::Up | State::Down) && !partition.hidden)
}

fn iter_usable_limits(site: &Site) -> impl Iterator<Item = EffectiveLimits<'_>> {
    let table = AccessTable::new(site);
    let limits = iter_open_partitions(site)
        .map(move |partition| EffectiveLimits::new(&table, partition, None, None));
    limits.filter(EffectiveLimits::is_accessible)
}

/// Drops a limit that is only the upper bound of an unpublished node size.
fn retain_known<T: Copy>(mut range: LimitRange<T>) -> LimitRange<T> {
    range.default = range
        .configured()
        .or(range.default.filter(|limit| limit.is_verified));
    range
}

/// `48 h (QOS normal) in cpu, or 7 days with --qos=long`.
fn format_located_limit<T: Copy>(
    range: &LimitRange<T>,
    location: &str,
    format_value: impl Fn(T) -> String,
) -> Option<String> {
    Some(
        format_default_limit(range, &format_value)?
            + location
            + &format_raised_suffix(range, &format_value),
    )
}

/// `format_item` gets each partition's limits and ` in NAME`.
fn list_by_partition(
    site: &Site,
    title: &str,
    format_item: impl Fn(&EffectiveLimits, &str) -> Option<String>,
) -> Option<String> {
    let items =
        iter_usable_limits(site).filter_map(|limits| match limits.partition.name.as_str() {
            "" => format_item(&limits, ""),
            name => format_item(&limits, &format!(" in {name}")),
        });
    format_list(title, "; ", items)
}

/// The limits of the user's accounts, and of each QOS that can apply to their jobs.
fn list_by_source(
    site: &Site,
    format_limits: impl Fn(&Limits) -> Option<String>,
) -> Option<String> {
    let granted = list_granted_qos(site);
    let applicable_qos = site.qos.iter().filter(|qos| {
        granted
            .as_ref()
            .is_none_or(|names| names.contains(&&qos.name))
            || iter_open_partitions(site).any(|partition| partition.qos.as_ref() == Some(&qos.name))
    });
    let associations = site
        .user_access
        .iter()
        .flat_map(|access| access.associations.iter().flatten());
    let sources = (associations
        .map(|association| ("account", &association.account, &association.limits)))
    .chain(applicable_qos.map(|qos| ("QOS", &qos.name, &qos.limits)));
    format_list(
        "Limits",
        "; ",
        sources.filter_map(|(kind, name, limits)| {
            Some(format!("{kind} {name} allows {}", format_limits(limits)?))
        }),
    )
}

fn list_granted_qos(site: &Site) -> Option<Vec<&String>> {
    let associations = site.user_access.as_ref()?.associations.as_ref()?;
    Some(
        associations
            .iter()
            .flat_map(|association| &association.qos)
            .collect(),
    )
}

/// The first [`MAX_ITEMS`] distinct items, and "and more" for any others.
fn join_distinct(items: impl Iterator<Item = String>, separator: &str) -> Option<String> {
    let mut distinct = Vec::new();
    for item in items {
        if distinct.contains(&item) {
            continue;
        }
        if distinct.len() == MAX_ITEMS {
            distinct.push("and more".into());
            break;
        }
        distinct.push(item);
    }
    (!distinct.is_empty()).then(|| distinct.join(separator))
}

fn format_list(
    title: &str,
    separator: &str,
    items: impl Iterator<Item = String>,
) -> Option<String> {
    Some(format!("{title}: {}.", join_distinct(items, separator)?))
}
