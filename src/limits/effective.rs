//! The limits that one user's jobs meet on one partition.
//!
//! No limit is computed here. Each is found by giving [`check_job_on_partition`] the smallest job
//! that has a given amount of one resource, so a reported limit and a plan cannot disagree.

use std::mem::discriminant;

use sask_facts::job::{MemoryOption, NodeRange};
use sask_facts::site::{Gpu, Limits, NodeGroup, Partition, Resource};
use sask_facts::{Gres, Job, Memory, Site, Walltime};

use super::nodes::MAX_CPUS_PER_NODE;
use super::{
    AccessPair, AccessTable, AccountingContext, Comparison, LimitQuantity, LimitReport, LimitScope,
    LimitSource, UnknownLimit, Violation, check_job_on_partition,
};
use crate::slurm::hardware::GpuRequirement;

#[derive(Clone, Debug)]
pub struct EffectiveLimits<'a> {
    pub partition: &'a Partition,
    table: AccessTable<'a>,
    /// The smallest job, with the account and QOS that the user names.
    minimal_job: Job,
    /// The pair that the smallest job needs, if the defaults do not admit it.
    required_pair: Option<AccessPair<'a>>,
    accounting: AccountingContext<'a>,
    is_accessible: bool,
}

/// The largest amount that one job can have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit<'a, T> {
    pub maximum: T,
    pub source: LimitSource<'a>,
    /// False if an unpublished figure may set a lower limit.
    pub is_verified: bool,
}

/// A limit under the user's default account and QOS, and the highest under any other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LimitRange<'a, T> {
    /// `None` if no limit is known.
    pub default: Option<Limit<'a, T>>,
    pub raised: Option<RaisedLimit<'a, T>>,
}

/// A higher limit, and the options that select it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RaisedLimit<'a, T> {
    /// `None` if no limit is known.
    pub maximum: Option<T>,
    pub account: Option<&'a str>,
    pub qos: Option<&'a str>,
}

impl<'a, T: Copy> LimitRange<'a, T> {
    pub fn default_maximum(&self) -> Option<T> {
        self.default.map(|limit| limit.maximum)
    }

    /// Under the best account and QOS. `None` if no limit is known.
    pub fn highest_maximum(&self) -> Option<T> {
        self.raised
            .map_or(self.default_maximum(), |raised| raised.maximum)
    }

    /// The default limit, if a setting and not the hardware imposes it.
    pub fn configured(&self) -> Option<Limit<'a, T>> {
        self.default
            .filter(|limit| !matches!(limit.source, LimitSource::Hardware | LimitSource::Slurm))
    }

    pub fn is_set_by_accounting(&self) -> bool {
        self.default.is_some_and(|limit| {
            matches!(limit.source, LimitSource::Qos(_) | LimitSource::Account(_))
        })
    }

    /// Whether `amount` fits under some account and QOS.
    pub fn allows(&self, amount: T) -> bool
    where
        T: Ord,
    {
        self.highest_maximum()
            .is_none_or(|maximum| amount <= maximum)
    }

    fn map<U>(self, convert: fn(T) -> U) -> LimitRange<'a, U> {
        LimitRange {
            default: self.default.map(|limit| Limit {
                maximum: convert(limit.maximum),
                source: limit.source,
                is_verified: limit.is_verified,
            }),
            raised: self.raised.map(|raised| RaisedLimit {
                maximum: raised.maximum.map(convert),
                account: raised.account,
                qos: raised.qos,
            }),
        }
    }
}

/// An amount that a job can raise by itself.
#[derive(Clone, Copy)]
enum LimitDimension<'a> {
    Time,
    Nodes,
    CpusPerNode,
    MemoryPerNode,
    /// Of this GPU, or of any.
    GpusPerNode(Option<&'a Gpu>),
    CpusPerJob,
    MemoryPerJob,
    GpusPerJob(Option<&'a Gpu>),
}

impl<'a> EffectiveLimits<'a> {
    /// `account` and `qos` are those that the user names. No other takes their place.
    pub fn new(
        table: &AccessTable<'a>,
        partition: &'a Partition,
        account: Option<&str>,
        qos: Option<&str>,
    ) -> Self {
        let minimal_job = Job {
            account: account.map(str::to_owned),
            qos: qos.map(str::to_owned),
            time: Some(Walltime::from_minutes(1)),
            cpus_per_task: Some(1),
            memory: Some(MemoryOption::PerNode(Memory::from_mib(1))),
            ..Job::default()
        };
        let default_report = check_job_on_partition(table.site, partition, &minimal_job);
        let mut limits = Self {
            partition,
            table: table.clone(),
            minimal_job,
            required_pair: None,
            accounting: default_report.accounting,
            is_accessible: is_admitted(&default_report),
        };
        if !limits.is_accessible
            && let Some((pair, report)) = limits.find_admitted_pair()
        {
            limits.required_pair = Some(pair);
            limits.accounting = report.accounting;
            limits.is_accessible = true;
        }
        limits
    }

    pub fn site(&self) -> &'a Site {
        self.table.site
    }

    pub fn iter_node_groups(&self) -> impl Iterator<Item = &'a NodeGroup> + Clone + use<'a> {
        self.site()
            .iter_node_groups(self.partition)
            .map(|(group, _)| group)
    }

    /// Whether a QOS or the account has a limit on `resource` in any scope.
    pub fn has_quota(&self, resource: &Resource) -> bool {
        let limits = self.accounting.iter_limits();
        let mut amounts = limits
            .flat_map(|(limits, _)| LimitScope::ALL.map(|scope| scope.get_tres(limits)))
            .flatten();
        amounts.any(|(other, _)| discriminant(other) == discriminant(resource))
    }

    /// Whether the user can run any job here, as far as is known.
    pub fn is_accessible(&self) -> bool {
        self.is_accessible
    }

    pub fn time(&self) -> LimitRange<'a, Walltime> {
        self.find_range(LimitDimension::Time)
            .map(Walltime::from_minutes)
    }

    pub fn nodes(&self) -> LimitRange<'a, u64> {
        self.find_range(LimitDimension::Nodes)
    }

    pub fn cpus_per_node(&self) -> LimitRange<'a, u64> {
        self.find_range(LimitDimension::CpusPerNode)
    }

    pub fn cpus_per_job(&self) -> LimitRange<'a, u64> {
        self.find_range(LimitDimension::CpusPerJob)
    }

    pub fn memory_per_node(&self) -> LimitRange<'a, Memory> {
        self.find_range(LimitDimension::MemoryPerNode)
            .map(Memory::from_mib)
    }

    pub fn memory_per_job(&self) -> LimitRange<'a, Memory> {
        self.find_range(LimitDimension::MemoryPerJob)
            .map(Memory::from_mib)
    }

    /// Of the GPUs that meet `requirement`.
    pub fn gpus_per_node(&self, requirement: &GpuRequirement) -> LimitRange<'a, u64> {
        self.find_gpu_range(requirement, LimitDimension::GpusPerNode)
    }

    /// Of the GPUs that meet `requirement`.
    pub fn gpus_per_job(&self, requirement: &GpuRequirement) -> LimitRange<'a, u64> {
        self.find_gpu_range(requirement, LimitDimension::GpusPerJob)
    }

    /// `MaxJobs`.
    pub fn running_jobs(&self) -> LimitRange<'a, u64> {
        self.find_job_count_range(|limits| limits.running_jobs)
    }

    /// `MaxSubmitJobs`.
    pub fn submitted_jobs(&self) -> LimitRange<'a, u64> {
        self.find_job_count_range(|limits| limits.submitted_jobs)
    }

    fn check(&self, job: &Job) -> LimitReport<'a> {
        check_job_on_partition(self.site(), self.partition, job)
    }

    fn search_pairs(&self) -> super::access_search::AccessSearch<'_, 'a> {
        let Job { account, qos, .. } = &self.minimal_job;
        self.table
            .search(self.partition, account.as_deref(), qos.as_deref())
    }

    fn find_admitted_pair(&self) -> Option<(AccessPair<'a>, LimitReport<'a>)> {
        let mut search = self.search_pairs();
        while let Some(pair) = search.next() {
            let report = self.check(&pair.apply_to(&self.minimal_job));
            if is_admitted(&report) {
                return Some((pair, report));
            }
            search.reject(&pair, &report, iter_blocking(&report));
        }
        None
    }

    /// Whether another account or QOS may allow more than `limit`.
    fn may_be_raised(&self, limit: &Limit<u64>) -> bool {
        let has_overrides = || {
            self.site()
                .qos
                .iter()
                .any(|qos| qos.overrides_max_time || qos.overrides_max_nodes)
        };
        self.is_accessible
            && match limit.source {
                LimitSource::Qos(_) | LimitSource::Account(_) => true,
                LimitSource::Partition | LimitSource::Hardware => has_overrides(),
                LimitSource::Slurm => false,
            }
    }

    fn find_range(&self, dimension: LimitDimension<'a>) -> LimitRange<'a, u64> {
        let default = match self.required_pair {
            Some(pair) => self.find_limit(&pair.apply_to(&self.minimal_job), dimension),
            None => self.find_limit(&self.minimal_job, dimension),
        };
        let mut range = LimitRange {
            default,
            raised: None,
        };
        if !default.is_some_and(|limit| self.may_be_raised(&limit)) {
            return range;
        }
        // A pair that fails for one amount fails for every larger one, so a single pass suffices.
        let mut search = self.search_pairs();
        while let Some(highest) = range.highest_maximum()
            && let Some(pair) = search.next()
        {
            let base_job = pair.apply_to(&self.minimal_job);
            let node_limit = self.find_node_limit(&base_job, dimension);
            let report = self.check(&dimension.build_job(&base_job, highest + 1, node_limit));
            if is_admitted(&report) && node_limit.is_none_or(|nodes| nodes.maximum > 0) {
                let maximum = self
                    .find_limit(&base_job, dimension)
                    .map(|limit| limit.maximum);
                range.raised = Some(RaisedLimit {
                    maximum,
                    account: pair.account,
                    qos: pair.qos,
                });
            } else {
                // The layout of a total depends on the pair, so only some violations carry over.
                let is_general = |violation: &&Violation| {
                    !dimension.is_total()
                        || violation.to_comparison(None).is_none_or(|found| {
                            dimension.is_bounded_by(&found) && found.source != LimitSource::Hardware
                        })
                };
                search.reject(&pair, &report, iter_blocking(&report).filter(is_general));
            }
        }
        range
    }

    fn find_gpu_range(
        &self,
        requirement: &GpuRequirement,
        dimension: fn(Option<&'a Gpu>) -> LimitDimension<'a>,
    ) -> LimitRange<'a, u64> {
        let gpus = || self.iter_node_groups().flat_map(|group| &group.gpus);
        let is_accepted = |gpu: &&Gpu| requirement.accepts_gpu(gpu) != Some(false);
        if gpus().all(|gpu| is_accepted(&gpu)) {
            return self.find_range(dimension(None));
        }
        let ranges = gpus()
            .filter(is_accepted)
            .map(|gpu| self.find_range(dimension(Some(gpu))));
        let no_gpus = Limit {
            maximum: 0,
            source: LimitSource::Hardware,
            is_verified: true,
        };
        ranges
            .max_by_key(|range| range.default_maximum().unwrap_or(u64::MAX))
            .unwrap_or(LimitRange {
                default: Some(no_gpus),
                raised: None,
            })
    }

    fn find_job_count_range(&self, get_count: fn(&Limits) -> Option<u32>) -> LimitRange<'a, u64> {
        let find_limit = |accounting: AccountingContext<'a>| {
            let (count, source) = accounting.find_first_limit(get_count)?;
            Some(Limit {
                maximum: u64::from(count),
                source,
                is_verified: true,
            })
        };
        let mut range = LimitRange {
            default: find_limit(self.accounting),
            raised: None,
        };
        let mut search = self.search_pairs();
        while let Some(highest) = range.highest_maximum()
            && let Some(pair) = search.next()
        {
            let is_higher =
                |accounting| find_limit(accounting).is_none_or(|limit| limit.maximum > highest);
            if self.minimal_job.qos.is_none() && !is_higher(pair.to_accounting(self.accounting)) {
                continue;
            }
            let report = self.check(&pair.apply_to(&self.minimal_job));
            if is_admitted(&report) && is_higher(report.accounting) {
                let maximum = find_limit(report.accounting).map(|limit| limit.maximum);
                range.raised = Some(RaisedLimit {
                    maximum,
                    account: pair.account,
                    qos: pair.qos,
                });
            }
            search.reject(&pair, &report, iter_blocking(&report));
        }
        range
    }

    /// For a total, the most nodes that a job with one unit on each can have. A total is largest
    /// when it is spread over all of them.
    fn find_node_limit(
        &self,
        base_job: &Job,
        dimension: LimitDimension<'a>,
    ) -> Option<Limit<'a, u64>> {
        let mut job = match dimension {
            LimitDimension::CpusPerJob | LimitDimension::MemoryPerJob => base_job.clone(),
            LimitDimension::GpusPerJob(gpu) => {
                LimitDimension::GpusPerNode(gpu).build_job(base_job, 1, None)
            }
            _ => return None,
        };
        let mut limit = self.find_limit(&job, LimitDimension::Nodes)?;
        job = LimitDimension::Nodes.build_job(&job, limit.maximum, None);
        let is_too_few = |violation: &Violation| matches!(violation, Violation::TooFewNodes { .. });
        if self.check(&job).violations.iter().any(is_too_few) {
            limit.maximum = 0;
        }
        Some(limit)
    }

    /// Bisects for the largest amount that fits. A violation usually names that amount, so the
    /// search ends after two checks.
    fn find_limit(&self, base_job: &Job, dimension: LimitDimension<'a>) -> Option<Limit<'a, u64>> {
        let node_limit = self.find_node_limit(base_job, dimension);
        if node_limit.is_some_and(|nodes| nodes.maximum == 0) {
            return node_limit;
        }
        let mut limit = Limit {
            maximum: 0,
            source: LimitSource::Hardware,
            is_verified: true,
        };
        let mut amount = dimension.largest_amount();
        let mut upper_bound = amount;
        while limit.maximum < upper_bound {
            let report = self.check(&dimension.build_job(base_job, amount, node_limit));
            let (mut fits, mut named_limit) = (true, None::<Comparison>);
            for violation in &report.violations {
                let Some(comparison) = violation.to_comparison(Some(self.partition)) else {
                    if matches!(violation, Violation::NoGres { .. }) {
                        return Some(limit);
                    }
                    continue;
                };
                if dimension.is_bounded_by(&comparison) {
                    named_limit = named_limit
                        .into_iter()
                        .chain([comparison])
                        .min_by_key(|found| found.limit);
                } else if comparison.is_excess() && self.is_accessible {
                    (fits, limit.source) = (false, comparison.source);
                }
            }
            if let Some(comparison) = named_limit {
                upper_bound = comparison.limit.min(amount - 1);
                (amount, limit.source) = (upper_bound, comparison.source);
                // A shorter time adds no violation, so a sole violation of MaxTime needs no recheck.
                let is_final = matches!(dimension, LimitDimension::Time)
                    && comparison.source == LimitSource::Partition
                    && report.violations.len() == 1;
                if !is_final {
                    continue;
                }
            }
            if fits {
                limit.maximum = amount;
                limit.is_verified = !report
                    .unknown_limits
                    .iter()
                    .any(|unknown| dimension.depends_on(unknown));
            } else {
                upper_bound = amount - 1;
            }
            amount = limit.maximum.midpoint(upper_bound + 1);
        }
        if let (LimitSource::Hardware | LimitSource::Partition, Some(nodes)) =
            (limit.source, node_limit)
        {
            limit.source = nodes.source;
        }
        let is_node_size_unknown = matches!(
            dimension,
            LimitDimension::CpusPerNode | LimitDimension::CpusPerJob
        ) && !limit.is_verified
            && limit.maximum >= MAX_CPUS_PER_NODE.into();
        (limit.maximum < dimension.largest_amount() && !is_node_size_unknown).then_some(limit)
    }
}

impl LimitDimension<'_> {
    fn is_total(self) -> bool {
        matches!(
            self,
            Self::CpusPerJob | Self::MemoryPerJob | Self::GpusPerJob(_)
        )
    }

    /// An amount that only the absence of a limit allows.
    fn largest_amount(self) -> u64 {
        match self {
            Self::Time => Walltime::MAX.minutes(),
            Self::MemoryPerJob => 1 << 48,
            _ => u32::MAX.into(),
        }
    }

    /// `base_job` with `amount` of this dimension. A total is spread over up to `node_limit` nodes.
    fn build_job(self, base_job: &Job, amount: u64, node_limit: Option<Limit<u64>>) -> Job {
        let to_count = |value: u64| u32::try_from(value).unwrap_or(u32::MAX);
        let node_count =
            to_count(node_limit.map_or(amount, |nodes| nodes.maximum.min(amount))).max(1);
        let mut job = base_job.clone();
        if self.is_total() {
            job.nodes = Some(NodeRange::exactly(node_count));
        }
        match self {
            Self::Time => job.time = Some(Walltime::from_minutes(amount)),
            Self::Nodes => job.nodes = Some(NodeRange::exactly(to_count(amount))),
            Self::CpusPerNode => job.cpus_per_task = Some(to_count(amount)),
            Self::CpusPerJob => job.tasks = Some(to_count(amount)),
            Self::MemoryPerNode => {
                job.memory = Some(MemoryOption::PerNode(Memory::from_mib(amount)))
            }
            Self::MemoryPerJob => {
                let per_node = amount / u64::from(node_count);
                job.memory = Some(MemoryOption::PerNode(Memory::from_mib(per_node)));
            }
            Self::GpusPerNode(gpu) | Self::GpusPerJob(gpu) => {
                let gres = vec![Gres::gpu(
                    gpu.and_then(|gpu| gpu.gres_type.as_deref()),
                    amount,
                )];
                *(if self.is_total() {
                    &mut job.gpus
                } else {
                    &mut job.gres
                }) = gres;
                job.constraint = gpu.and_then(|gpu| gpu.feature.as_ref()?.parse().ok());
            }
        }
        job
    }

    /// Whether the limit of `comparison` is an upper bound on this dimension, in its own unit.
    fn is_bounded_by(self, comparison: &Comparison) -> bool {
        let has_scope = match comparison.scope {
            LimitScope::Minutes | LimitScope::MinPerJob => false,
            LimitScope::Node => !self.is_total() && !matches!(self, Self::Nodes),
            _ => true,
        };
        has_scope
            && matches!(
                (self, &comparison.quantity),
                (Self::Time, LimitQuantity::Time)
                    | (Self::Nodes, LimitQuantity::Resource(Resource::Nodes))
                    | (
                        Self::CpusPerNode | Self::CpusPerJob,
                        LimitQuantity::Resource(Resource::Cpus)
                    )
                    | (
                        Self::MemoryPerNode | Self::MemoryPerJob,
                        LimitQuantity::Resource(Resource::Memory)
                    )
                    | (
                        Self::GpusPerNode(_) | Self::GpusPerJob(_),
                        LimitQuantity::Resource(Resource::Gpus(_))
                    )
            )
    }

    fn depends_on(self, unknown: &UnknownLimit) -> bool {
        match self {
            Self::Time => *unknown == UnknownLimit::TimeLimit,
            Self::Nodes => matches!(unknown, UnknownLimit::NodeCount | UnknownLimit::Hardware),
            _ => {
                unknown.is_about_node_size()
                    || matches!(
                        unknown,
                        UnknownLimit::NodeCount | UnknownLimit::PartitionGpuTypes
                    )
            }
        }
    }
}

/// The violations that no larger job and no further option can resolve.
fn iter_blocking<'r, 'a>(report: &'r LimitReport<'a>) -> impl Iterator<Item = &'r Violation<'a>> {
    report
        .violations
        .iter()
        .filter(|violation| match violation {
            Violation::NeedsGpu | Violation::PartitionClosed => false,
            // A QOS that needs a reservation is no way into a partition that needs none.
            Violation::NeedsReservation => !report
                .partition
                .is_some_and(|partition| partition.needs_reservation),
            _ => violation
                .to_comparison(None)
                .is_none_or(|comparison| comparison.is_excess()),
        })
}

fn is_admitted(report: &LimitReport) -> bool {
    iter_blocking(report).next().is_none() && !report.is_default_qos_unknown()
}
