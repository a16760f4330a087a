//! A site's values for Slurm's options, restricted to those that fit the rest of the command line.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sask_facts::site::{Association, Gpu, GpuTypes, NodeGroup, Partition};
use sask_facts::{Gres, Job, Site, Walltime};

use super::Candidates;
use crate::limits::{
    AccessTable, EffectiveLimits, LimitScope, LimitSource, OptionGroup, Violation,
    check_job_on_partition,
};
use crate::slurm::hardware::GpuRequirement;
use crate::util::prose::{join_truncated, pluralize};

/// The highest GPU count that is offered.
const MAX_GPU_COUNT: u32 = 16;
/// Offered beside the limits themselves, since a shorter job starts sooner.
const ROUND_MINUTES: [u64; 5] = [10, 60, 4 * 60, 12 * 60, 24 * 60];

pub(super) struct ValueCompleter<'a> {
    site: &'a Site,
    table: AccessTable<'a>,
    /// What the other options on the command line request.
    job: Job,
}

impl<'a> ValueCompleter<'a> {
    pub(super) fn new(site: &'a Site, job: Job) -> Self {
        Self {
            site,
            table: AccessTable::new(site),
            job,
        }
    }

    fn get_limits(&self, partition: &'a Partition, job: &Job) -> EffectiveLimits<'a> {
        EffectiveLimits::new(
            &self.table,
            partition,
            job.account.as_deref(),
            job.qos.as_deref(),
        )
    }

    /// The limits of `partition`, if further options can make `job` run there.
    fn find_usable_limits(
        &self,
        partition: &'a Partition,
        job: &Job,
    ) -> Option<EffectiveLimits<'a>> {
        let report = check_job_on_partition(self.site, partition, job);
        let has_final_violation = report
            .violations
            .iter()
            .any(|violation| is_final(violation, partition, job));
        if has_final_violation {
            return None;
        }
        Some(self.get_limits(partition, job)).filter(EffectiveLimits::is_accessible)
    }

    /// The limits of `partition`, if the command line names it or, naming none, could run there.
    fn find_target_limits(&self, partition: &'a Partition) -> Option<EffectiveLimits<'a>> {
        match &self.job.partitions[..] {
            [] => self.find_usable_limits(partition, &self.job),
            named => (named.contains(&partition.name) || partition.name.is_empty())
                .then(|| self.get_limits(partition, &self.job)),
        }
    }

    fn iter_targets(&self) -> impl Iterator<Item = EffectiveLimits<'a>> {
        self.site
            .partitions
            .iter()
            .filter_map(|partition| self.find_target_limits(partition))
    }

    /// The node groups of the target partitions that have the requested features and GPUs.
    fn iter_node_groups(&self) -> impl Iterator<Item = &'a NodeGroup> {
        let mut group_indices = BTreeSet::new();
        for partition in &self.site.partitions {
            // Most partitions of a large site repeat the same nodes, and need no check.
            let indices = partition.nodes.iter().map(|member| member.index);
            if indices.clone().any(|index| !group_indices.contains(&index))
                && self.find_target_limits(partition).is_some()
            {
                group_indices.extend(indices);
            }
        }
        let groups = group_indices
            .into_iter()
            .filter_map(|index| self.site.nodes.get(index));
        groups.filter(|group| {
            let constraint = self.job.constraint.as_ref();
            constraint.is_none_or(|constraint| {
                constraint.matches_features(|feature| group.has_feature(feature))
            }) && self.job.gpu_requests().all(|requested| {
                let mut gpus = group.gpus.iter();
                gpus.any(|gpu| {
                    requested
                        .gres_type
                        .as_ref()
                        .is_none_or(|kind| gpu.matches_gres_type(kind))
                })
            })
        })
    }

    pub(super) fn add_partitions(&self, candidates: &mut Candidates) {
        for partition in &self.site.partitions {
            let is_visible = !partition.hidden || !candidates.stem().is_empty();
            if is_visible
                && candidates.accepts(&partition.name)
                && let Some(limits) = self.find_usable_limits(partition, &self.job)
            {
                candidates.add(&partition.name, describe_partition(&limits));
            }
        }
    }

    pub(super) fn add_gres(&self, candidates: &mut Candidates) {
        self.add_gpus("gpu:", candidates);
        for text in self.iter_node_groups().flat_map(|group| &group.other_gres) {
            for Gres {
                name,
                gres_type: kind,
                count,
            } in Gres::parse_list(text).unwrap_or_default()
            {
                let gres_type = kind.map(|kind| kind + ":").unwrap_or_default();
                candidates.add(
                    &format!("{name}:{gres_type}"),
                    format_args!("up to {count} per node"),
                );
            }
        }
    }

    /// The most GPUs per node that any target allows, up to [`MAX_GPU_COUNT`].
    fn find_gpu_limit(&self, hardware_count: u32) -> u32 {
        let ceiling = hardware_count.min(MAX_GPU_COUNT);
        let mut highest = 0;
        for limits in self.iter_targets() {
            let maximum = limits
                .gpus_per_node(&GpuRequirement::default())
                .highest_maximum();
            highest =
                highest.max(maximum.map_or(ceiling, |count| count.min(ceiling.into()) as u32));
            if highest == ceiling {
                break;
            }
        }
        highest
    }

    /// `[type:]count` after `prefix`. A type's counts are offered once the type is typed.
    pub(super) fn add_gpus(&self, prefix: &str, candidates: &mut Candidates) {
        let mut gpus: Vec<_> = self
            .iter_node_groups()
            .flat_map(|group| &group.gpus)
            .collect();
        gpus.sort_by_key(|gpu| Reverse(count_per_node(gpu)));
        let Some(gpu_limit) = gpus
            .first()
            .map(|gpu| self.find_gpu_limit(count_per_node(gpu)))
        else {
            return;
        };
        if self.site.rules.gpu_types != GpuTypes::Always
            || gpus.iter().all(|gpu| gpu.gres_type.is_none())
        {
            for count in 1..=gpu_limit {
                let sufficient = gpus.iter().filter(|gpu| count_per_node(gpu) >= count);
                let labels =
                    Vec::from_iter(sufficient.map(|gpu| gpu.label()).collect::<BTreeSet<_>>());
                candidates.add(
                    &format!("{prefix}{count}"),
                    format_args!("{count} x {}", join_truncated(&labels, "or")),
                );
            }
        }
        for gpu in gpus {
            let Some(gres_type) = &gpu.gres_type else {
                continue;
            };
            let (type_prefix, label) = (format!("{prefix}{gres_type}:"), gpu.label());
            let max_count = count_per_node(gpu).min(gpu_limit);
            if !candidates.stem().starts_with(&type_prefix) {
                candidates.add(
                    &type_prefix,
                    format_args!("{label}, up to {max_count} per node"),
                );
                continue;
            }
            for count in 1..=max_count {
                candidates.add(
                    &format!("{type_prefix}{count}"),
                    format_args!("{count} x {label}"),
                );
            }
        }
    }

    pub(super) fn add_features(&self, candidates: &mut Candidates) {
        let names: BTreeSet<_> = self
            .iter_node_groups()
            .flat_map(|group| &group.features)
            .collect();
        for name in names {
            let feature = self
                .site
                .features
                .iter()
                .find(|feature| feature.name == *name);
            candidates.add(
                name,
                feature
                    .and_then(|feature| feature.means.as_deref())
                    .unwrap_or(""),
            );
        }
    }

    pub(super) fn add_qos(&self, candidates: &mut Candidates) {
        let targets: Vec<_> = self.iter_targets().map(|limits| limits.partition).collect();
        let granted = self
            .iter_associations()
            .flat_map(|association| &association.qos);
        let allowed = targets.iter().flat_map(|partition| &partition.allow_qos);
        let names: BTreeSet<_> = self
            .site
            .qos
            .iter()
            .map(|qos| &qos.name)
            .chain(granted)
            .chain(allowed)
            .collect();
        for name in names {
            let job = Job {
                qos: Some(name.clone()),
                ..self.job.clone()
            };
            if candidates.accepts(name) && self.runs_on_any(&targets, &job) {
                let qos = self.site.find_qos(name);
                let time_limit = qos
                    .and_then(|qos| qos.limits.time)
                    .map(|time| format!("up to {time}"));
                candidates.add(
                    name,
                    qos.and_then(|qos| qos.note.clone())
                        .or(time_limit)
                        .unwrap_or_default(),
                );
            }
        }
    }

    pub(super) fn add_accounts(&self, candidates: &mut Candidates) {
        let targets: Vec<_> = self.iter_targets().map(|limits| limits.partition).collect();
        let granted = self
            .iter_associations()
            .map(|association| &association.account);
        let allowed = targets
            .iter()
            .flat_map(|partition| &partition.allow_accounts);
        let default_account = self
            .site
            .user_access
            .as_ref()
            .and_then(|access| access.default_account.as_ref());
        for name in granted.chain(allowed).collect::<BTreeSet<_>>() {
            let job = Job {
                account: Some(name.clone()),
                ..self.job.clone()
            };
            if candidates.accepts(name) && self.runs_on_any(&targets, &job) {
                candidates.add(
                    name,
                    if default_account == Some(name) {
                        "your default account"
                    } else {
                        ""
                    },
                );
            }
        }
    }

    pub(super) fn add_times(&self, candidates: &mut Candidates) {
        let time_limits = self
            .iter_targets()
            .filter_map(|limits| Some((limits.time().default_maximum()?, limits.partition)));
        let mut time_limits: Vec<_> = time_limits.collect();
        time_limits.sort_by_key(|(limit, _)| *limit);
        let longest = time_limits
            .last()
            .map_or(Walltime::MAX, |(limit, _)| *limit);
        let round_times = ROUND_MINUTES
            .into_iter()
            .map(Walltime::from_minutes)
            .filter(|time| *time < longest);
        for time in round_times
            .chain(time_limits.iter().map(|(limit, _)| *limit))
            .collect::<BTreeSet<_>>()
        {
            let limited = time_limits.iter().filter(|(limit, _)| *limit == time);
            match &limited
                .map(|(_, partition)| partition.label())
                .collect::<Vec<_>>()[..]
            {
                [] => candidates.add(&time.to_slurm_string(), time),
                names => candidates.add(
                    &time.to_slurm_string(),
                    format_args!("{time}, the limit of {}", join_truncated(names, "and")),
                ),
            }
        }
    }

    fn runs_on_any(&self, partitions: &[&'a Partition], job: &Job) -> bool {
        partitions
            .iter()
            .any(|partition| self.find_usable_limits(partition, job).is_some())
    }

    fn iter_associations(&self) -> impl Iterator<Item = &'a Association> {
        self.site
            .user_access
            .iter()
            .flat_map(|access| &access.associations)
            .flatten()
    }
}

/// Whether no option that is yet to be typed can resolve `violation`.
fn is_final(violation: &Violation, partition: &Partition, job: &Job) -> bool {
    let is_source_fixed = |source: &LimitSource| match source {
        LimitSource::Slurm | LimitSource::Hardware | LimitSource::Partition => true,
        LimitSource::Qos(name) => job.qos.is_some() || partition.qos.as_deref() == Some(name),
        LimitSource::Account(_) => job.account.is_some(),
    };
    match violation {
        Violation::NeedsGpu | Violation::NeedsReservation | Violation::TooFewNodes { .. } => false,
        Violation::MemoryPerNode { is_explicit, .. } => *is_explicit,
        Violation::Time { source, .. } => job.time.is_some() && is_source_fixed(source),
        Violation::Quota { source, scope, .. } => {
            *scope != LimitScope::MinPerJob && is_source_fixed(source)
        }
        _ if violation.option_group() == OptionGroup::Account => job.account.is_some(),
        _ if violation.option_group() == OptionGroup::Qos => job.qos.is_some(),
        _ => true,
    }
}

fn count_per_node(gpu: &Gpu) -> u32 {
    gpu.count.lower_bound().unwrap_or(1)
}

/// `up to 48 h, 1 node in total, H100`.
pub(super) fn describe_partition(limits: &EffectiveLimits) -> String {
    let (site, partition) = (limits.site(), limits.partition);
    let gpus = site
        .iter_node_groups(partition)
        .flat_map(|(group, _)| &group.gpus)
        .map(Gpu::label);
    let gpus = Vec::from_iter(gpus.collect::<BTreeSet<_>>());
    let phrases = [
        limits
            .time()
            .default_maximum()
            .map(|time| format!("up to {time}")),
        site.count_nodes(partition)
            .map(|count| pluralize(count, "node") + " in total"),
        (!gpus.is_empty()).then(|| join_truncated(&gpus, "and")),
        partition.default.then(|| "the default".to_owned()),
    ];
    phrases.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
