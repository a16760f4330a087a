//! The site's policy: required options, node sharing, QOS and accounts, and what it does not publish.

use sask_facts::site::{Accounting, NodeGroup, Partition, Qos, Routing, Sharing, SiteOption};
use sask_facts::{Site, TimeLimit};

use super::defaults::{describe_default_memories, describe_default_times};
use super::{FactText, PartitionValue, compare_partitions, join_names, render_truncated_table};
use crate::assistant::FactScope;
use crate::limits::EffectiveLimits;
use crate::render::Part;
use crate::render::quantity::{UNPUBLISHED, format_accounting_limits};
use crate::util::prose::{join_list, join_truncated};

/// `None` if it is not published.
pub(crate) fn describe_sharing(partition: &Partition) -> Option<&'static str> {
    match partition.sharing {
        Sharing::Shared => Some("shared with other jobs, unless a job gives --exclusive"),
        Sharing::Exclusive => Some("exclusive: a job gets whole nodes"),
        Sharing::Unknown => None,
    }
}

/// How a job without `--partition` gets one.
pub(super) fn describe_routing(site: &Site) -> String {
    match site.default_partition() {
        _ if site.rules.routing == Routing::Automatic => {
            "The site chooses the partition automatically, from what the job requests, so leave out --partition.".into()
        }
        _ if site.find_partition("").is_some() => "The site publishes no partitions, so leave out --partition.".into(),
        Some(default) => {
            format!("A job without --partition goes to {}, so name one only if the job does not fit there.", default.name)
        }
        None if site.is_from_controller() => "There is no default partition, so every job must give --partition.".into(),
        None => format!("The default partition is {UNPUBLISHED}, so name one with --partition."),
    }
}

pub(super) fn describe_requirement(scope: &FactScope, option: SiteOption) -> FactText {
    let (site, name) = (scope.site, option.as_str());
    if site.rules.required.contains(&option) {
        return FactText::new(format!(
            "Yes. It is required: every job must give --{name}."
        ));
    }
    let has_default_partition = site.rules.routing == Routing::Automatic
        || site.default_partition().is_some()
        || site.find_partition("").is_some();
    let default_account = site
        .user_access
        .as_ref()
        .and_then(|access| access.default_account.as_ref());
    let text = FactText::new(match option {
        _ if site.rules.advised.contains(&option) => {
            format!("You should: the site advises --{name} for every job.")
        }
        SiteOption::Partition if has_default_partition => format!("No. {}", describe_routing(site)),
        SiteOption::Partition => describe_routing(site),
        SiteOption::Account if let Some(account) = default_account => {
            format!("No. Without --account a job is charged to {account}.")
        }
        SiteOption::Qos
            if scope
                .iter_partitions()
                .any(|partition| !partition.allow_qos.is_empty()) =>
        {
            return compare_partitions(scope, "allowed QOS", |limits| {
                match &limits.partition.allow_qos[..] {
                    [] => PartitionValue::unordered(Some("any")),
                    names => PartitionValue {
                        magnitude: Some(0),
                        text: Some(join_truncated(names, "or")),
                    },
                }
            });
        }
        _ => format!("No. The site does not require --{name}."),
    });
    match option {
        SiteOption::Time => text.with_details(describe_default_times(scope).into_parts()),
        SiteOption::Memory => text.with_details(describe_default_memories(scope).into_parts()),
        _ => text,
    }
}

pub(super) fn describe_node_sharing(scope: &FactScope) -> FactText {
    compare_partitions(scope, "use of nodes", |limits| {
        PartitionValue::unordered(describe_sharing(limits.partition))
    })
}

pub(super) fn describe_preemption(scope: &FactScope) -> FactText {
    let partitions = scope
        .iter_partitions()
        .filter(|partition| partition.preemptible);
    let qos_names: Vec<_> = scope
        .site
        .qos
        .iter()
        .filter(|qos| qos.preemptible)
        .map(|qos| &qos.name)
        .collect();
    let conditions = [
        partitions
            .clone()
            .next()
            .map(|_| format!("on {}", join_names(partitions))),
        (!qos_names.is_empty()).then(|| format!("under QOS {}", join_truncated(&qos_names, "or"))),
    ];
    FactText::new(match join_list(conditions.into_iter().flatten(), "and") {
        conditions if !conditions.is_empty() => format!("Jobs can be preempted {conditions}."),
        _ if scope.site.is_from_controller() => format!(
            "Jobs are not preempted {}.",
            super::format_location(scope, "any")
        ),
        _ => format!("Whether jobs can be preempted is {UNPUBLISHED}."),
    })
}

pub(super) fn describe_qos(scope: &FactScope) -> FactText {
    let site = scope.site;
    if site.qos.is_empty() {
        let state = if site.accounting == Accounting::Unknown {
            "could not be read"
        } else {
            "are not known"
        };
        return FactText::new(format!(
            "This site's QOS {state}. On the cluster, `sacctmgr show qos` lists any that there are."
        ));
    }
    let mut listed: Vec<_> = site
        .qos
        .iter()
        .filter(|qos| is_in_scope(scope, qos))
        .collect();
    listed.sort_by_key(|qos| is_granted(site, qos) != Some(true));
    let granted: Vec<_> = listed
        .iter()
        .copied()
        .filter(|qos| is_granted(site, qos) == Some(true))
        .collect();
    let summary = match (&scope.filter.qos, &listed[..]) {
        (Some(name), []) => {
            return FactText::new(format!(
                "There is no QOS {name}. The site has {}.",
                join_qos_names(&Vec::from_iter(&site.qos))
            ));
        }
        (None, []) => {
            return FactText::new(format!(
                "No QOS is open to you {}.",
                super::format_location(scope, "any")
            ));
        }
        (Some(_), [qos, ..]) => format!(
            "QOS {} has these limits: {}.",
            qos.name,
            format_accounting_limits(&qos.limits)
        ),
        (None, _) if granted.is_empty() => format!("The QOS are {}.", join_qos_names(&listed)),
        (None, _) => format!("You can use QOS {}.", join_qos_names(&granted)),
    };
    let rows = listed.into_iter().map(|qos| {
        let access = match is_granted(site, qos) {
            Some(true) => "yes",
            _ if site
                .partitions
                .iter()
                .any(|partition| partition.qos.as_ref() == Some(&qos.name)) =>
            {
                "by partition"
            }
            Some(false) => "no",
            None => "",
        };
        let annotations = [
            qos.preemptible.then_some("can be preempted"),
            qos.note.as_deref(),
        ]
        .into_iter()
        .flatten();
        let limits = annotations.fold(format_accounting_limits(&qos.limits), |text, next| {
            format!("{text}; {next}")
        });
        vec![qos.name.clone(), access.to_owned(), limits]
    });
    FactText::new(summary).with_details(render_truncated_table(&["QOS", "Yours", "Limits"], rows))
}

fn is_in_scope(scope: &FactScope, qos: &Qos) -> bool {
    match &scope.filter.qos {
        Some(name) => qos.name.eq_ignore_ascii_case(name),
        None if scope.filter.partitions.is_empty() => true,
        None => scope.iter_partitions().any(|partition| {
            partition.qos.as_ref() == Some(&qos.name)
                || EffectiveLimits::new(&scope.access_table, partition, None, Some(&qos.name))
                    .is_accessible()
        }),
    }
}

/// `None` if the user's associations are not known.
fn is_granted(site: &Site, qos: &Qos) -> Option<bool> {
    let associations = site.user_access.as_ref()?.associations.as_ref()?;
    Some(
        associations
            .iter()
            .any(|association| association.qos.contains(&qos.name)),
    )
}

fn join_qos_names(qos: &[&Qos]) -> String {
    join_truncated(&qos.iter().map(|qos| &qos.name).collect::<Vec<_>>(), "and")
}

pub(super) fn describe_accounts(scope: &FactScope) -> FactText {
    let access = scope.site.user_access.as_ref();
    let Some(associations) = access.and_then(|access| access.associations.as_ref()) else {
        let text = "Your accounts are not known here. On the cluster, `sacctmgr show assoc user=$USER format=account,qos` \
                    lists them.";
        return FactText::new(text)
            .with_details(describe_requirement(scope, SiteOption::Account).into_parts());
    };
    if associations.is_empty() {
        return FactText::new(
            "You have no account on this cluster, so Slurm will refuse your jobs.",
        );
    }
    let default_account = access.and_then(|access| access.default_account.as_ref());
    let format_name = |account: &String| {
        format!(
            "{account}{}",
            if default_account == Some(account) {
                " (default)"
            } else {
                ""
            }
        )
    };
    let mut names: Vec<_> = associations
        .iter()
        .map(|association| format_name(&association.account))
        .collect();
    names.dedup();
    let rows = associations.iter().map(|association| {
        vec![
            format_name(&association.account),
            association.partition.clone().unwrap_or_default(),
            join_truncated(&association.qos, "and"),
            format_accounting_limits(&association.limits),
        ]
    });
    FactText::new(format!(
        "You can use account {}.",
        join_truncated(&names, "and")
    ))
    .with_details(render_truncated_table(
        &["Account", "Partition", "QOS", "Limits"],
        rows,
    ))
}

pub(super) fn describe_unpublished(scope: &FactScope) -> FactText {
    type PartitionPredicate = fn(&EffectiveLimits) -> bool;
    type GroupPredicate = fn(&NodeGroup) -> bool;
    let partition_figures: [(&str, PartitionPredicate); 7] = [
        ("Partitions", |limits| limits.partition.name.is_empty()),
        ("Time limit", |limits| {
            limits.partition.max_time == TimeLimit::Unknown
        }),
        ("Default time", |limits| limits.default_time().is_none()),
        ("Default memory", |limits| {
            limits.default_memory().is_none() && limits.partition.default_memory_per_gpu.is_none()
        }),
        ("Sharing of nodes", |limits| {
            limits.partition.sharing == Sharing::Unknown
        }),
        ("Kinds of node", |limits| limits.partition.nodes_unconfirmed),
        ("QOS limits", |limits| {
            limits.site().accounting == Accounting::Unknown
        }),
    ];
    let group_figures: [(&str, GroupPredicate); 5] = [
        ("Number of nodes", |group| group.count.is_none()),
        ("CPUs per node", |group| group.cpus.exact().is_none()),
        ("Memory per node", |group| {
            group.memory.exact().or(group.installed_memory).is_none()
        }),
        ("GPU model", |group| {
            group
                .gpus
                .iter()
                .any(|gpu| gpu.model.is_none() && gpu.gres_type.is_none())
        }),
        ("GPUs per node", |group| {
            group.gpus.iter().any(|gpu| gpu.count.exact().is_none())
        }),
    ];
    let partition_rows = partition_figures
        .into_iter()
        .filter_map(|(figure, is_missing)| {
            let partitions = scope
                .partitions
                .iter()
                .filter(|limits| is_missing(limits))
                .map(|limits| limits.partition);
            let names = match partitions.clone().count() {
                0 => return None,
                count if count == scope.partitions.len() && !scope.is_narrowed => "all".to_owned(),
                _ => join_names(partitions),
            };
            Some(vec![figure.to_owned(), names])
        });
    let group_rows = group_figures
        .into_iter()
        .filter_map(|(figure, is_missing)| {
            let names: Vec<_> = scope
                .node_groups
                .iter()
                .filter(|group| is_missing(group))
                .map(|group| &group.name)
                .collect();
            (!names.is_empty()).then(|| {
                vec![
                    figure.to_owned(),
                    format!("{} nodes", join_truncated(&names, "and")),
                ]
            })
        });
    let rows: Vec<_> = partition_rows.chain(group_rows).collect();
    if rows.is_empty() {
        return FactText::new("Every limit that sask checks is known here.");
    }
    let figures: Vec<_> = rows.iter().map(|row| &row[0]).collect();
    FactText::new(format!(
        "Not published: {}.",
        join_truncated(&figures, "and")
    ))
    .with_details([Part::table(&["Not published", "For"], rows)])
}
