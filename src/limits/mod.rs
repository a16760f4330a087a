//! The one model of a site's limits. [`check_job`] finds the limits that a job violates and those
//! that are unknown, and [`EffectiveLimits`] reports what the limits are.
//!
//! A limit is violated if Slurm refuses the job, or accepts it and can never start it. The solver,
//! the script checker, fact answers and completion all use this module, which does no I/O.

mod access;
mod access_search;
mod bound;
mod comparison;
mod cost;
mod defaults;
mod effective;
mod nodes;
mod qos_list;
mod quota;
mod requirements;
mod unknown;
mod violation;

use sask_facts::site::{Accounting, Partition, Routing, SiteOption, State};
use sask_facts::{Job, Site, TimeLimit, Walltime};

pub use access::AccountingContext;
pub use access_search::{AccessPair, AccessTable};
pub use bound::can_provide_memory;
pub use comparison::{Comparison, LimitQuantity};
pub use cost::compute_hourly_cost;
pub use defaults::{DefaultMemory, DefaultTime};
pub use effective::{EffectiveLimits, LimitRange};
pub use nodes::Allocation;
pub use requirements::count_gpus;
pub use unknown::UnknownLimit;
pub use violation::{LimitScope, LimitSource, OptionGroup, Violation};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LimitReport<'a> {
    /// Where the job lands. Of several named partitions, the one with the most violations.
    pub partition: Option<&'a Partition>,
    pub violations: Vec<Violation<'a>>,
    pub unknown_limits: Vec<UnknownLimit<'a>>,
    /// What the job would be given, if the partition's nodes can hold it.
    pub allocation: Option<Allocation<'a>>,
    /// The account and QOS that the job runs under.
    pub accounting: AccountingContext<'a>,
    /// The tightest known time limit, from the partition, a QOS or the account.
    pub time_limit: Option<(Walltime, LimitSource<'a>)>,
}

impl LimitReport<'_> {
    /// No known limit is violated.
    pub fn fits(&self) -> bool {
        self.violations.is_empty()
    }

    /// Whether the job names no QOS, and the partition may deny the user's unknown default.
    pub fn is_default_qos_unknown(&self) -> bool {
        self.unknown_limits
            .iter()
            .any(|limit| matches!(limit, UnknownLimit::DefaultQos(_)))
    }

    /// How far the job is from fitting, to find the nearest miss.
    pub fn distance_to_fit(&self) -> u64 {
        self.violations.iter().map(Violation::distance_to_fit).sum()
    }
}

/// Checks a job as the site would receive it. On a site with no partitions, every job fits.
pub fn check_job<'a>(site: &'a Site, job: &Job) -> LimitReport<'a> {
    if !site.has_partitions() {
        return LimitReport::default();
    }
    let missing_options = site
        .rules
        .required
        .iter()
        .filter(|option| !has_option(job, **option));
    let missing_options: Vec<_> = missing_options
        .map(|option| Violation::OptionRequired(*option))
        .collect();
    let mut report = if !job.partitions.is_empty() {
        // With EnforcePartLimits=ALL, every partition of `-p a,b` must take the job.
        let reports = job
            .partitions
            .iter()
            .rev()
            .map(|name| check_job_on_named_partition(site, name, job));
        reports
            .max_by_key(|report| report.violations.len())
            .unwrap_or_default()
    } else if site.rules.routing == Routing::Automatic {
        let reports = site
            .partitions
            .iter()
            .map(|partition| check_job_on_partition(site, partition, job));
        reports
            .min_by_key(LimitReport::distance_to_fit)
            .unwrap_or_default()
    } else if missing_options.contains(&Violation::OptionRequired(SiteOption::Partition)) {
        LimitReport::default()
    } else if let Some(default) = site.default_partition() {
        check_job_on_partition(site, default, job)
    } else {
        LimitReport {
            unknown_limits: vec![UnknownLimit::DefaultPartition],
            ..LimitReport::default()
        }
    };
    report.violations.splice(0..0, missing_options);
    report
}

/// Whether the job gives an option that a site can require.
pub fn has_option(job: &Job, option: SiteOption) -> bool {
    match option {
        SiteOption::Partition => !job.partitions.is_empty(),
        SiteOption::Account => job.account.is_some(),
        SiteOption::Qos => job.qos.is_some(),
        SiteOption::Time => job.time.is_some(),
        SiteOption::Memory => job.memory.is_some(),
    }
}

fn check_job_on_named_partition<'a>(site: &'a Site, name: &str, job: &Job) -> LimitReport<'a> {
    if let Some(partition) = site.find_partition(name) {
        return check_job_on_partition(site, partition, job);
    }
    if let Some(unnamed) = site.find_partition("") {
        let mut report = check_job_on_partition(site, unnamed, job);
        report.unknown_limits.push(UnknownLimit::PartitionNames);
        return report;
    }
    let suggestion = sask_facts::find_closest_match(
        name,
        site.partitions
            .iter()
            .map(|partition| partition.name.as_str()),
    );
    LimitReport {
        violations: vec![Violation::NoSuchPartition {
            name: name.to_owned(),
            suggestion,
        }],
        ..LimitReport::default()
    }
}

/// Checks a job as if it were sent to `partition`, whichever it names.
pub fn check_job_on_partition<'a>(
    site: &'a Site,
    partition: &'a Partition,
    job: &Job,
) -> LimitReport<'a> {
    if qos_list::is_valid_list(site, job) {
        return qos_list::check_qos_list(site, partition, job);
    }
    let mut report = LimitReport {
        partition: Some(partition),
        ..LimitReport::default()
    };
    match partition.state {
        State::Up => {}
        State::Down => report.unknown_limits.push(UnknownLimit::PartitionDown),
        State::Closed => report.violations.push(Violation::PartitionClosed),
        State::Unconfirmed => report.unknown_limits.push(UnknownLimit::PartitionExists),
    }
    if partition.gpu_jobs_only && !job.requests_gpus() {
        report.violations.push(Violation::NeedsGpu);
    }
    if site.accounting == Accounting::Unknown {
        report.unknown_limits.push(UnknownLimit::Accounting);
    }
    access::check_access(site, partition, job, &mut report);
    nodes::check_nodes(site, partition, job, &mut report);
    check_time(partition, job, &mut report);
    check_array(site, job, &mut report);
    quota::check_quotas(partition, job, &mut report);
    report
}

/// The time that limits are compared with: a job with `--time-min` shrinks to fit.
fn get_run_time(partition: &Partition, job: &Job) -> Option<Walltime> {
    job.time_min.or(job.time).or(partition.default_time)
}

fn check_time(partition: &Partition, job: &Job, report: &mut LimitReport) {
    let is_overridden = report
        .accounting
        .qos
        .is_some_and(|qos| qos.overrides_max_time);
    let partition_limit = partition
        .max_time
        .to_walltime()
        .filter(|_| !is_overridden)
        .map(|maximum| (maximum, LimitSource::Partition));
    let accounting_limit = report.accounting.find_first_limit(|limits| limits.time);
    report.time_limit = partition_limit
        .into_iter()
        .chain(accounting_limit)
        .min_by_key(|(maximum, _)| *maximum);
    let Some(requested) = get_run_time(partition, job) else {
        return;
    };
    let (maximum, source) = report
        .time_limit
        .unwrap_or((Walltime::MAX, LimitSource::Slurm));
    if requested > maximum {
        report.violations.push(Violation::Time {
            requested,
            maximum,
            source,
        });
    } else if partition.max_time == TimeLimit::Unknown && job.time.is_some() {
        report.unknown_limits.push(UnknownLimit::TimeLimit);
    }
}

fn check_array(site: &Site, job: &Job, report: &mut LimitReport) {
    /// Slurm's default `MaxArraySize`, which few sites lower, and the most that it can be.
    const DEFAULT_MAX_ARRAY_SIZE: u32 = 1001;
    const LARGEST_MAX_ARRAY_SIZE: u32 = 4_000_001;
    let Some(array) = &job.array else { return };
    let highest_index = array.highest_index();
    let size = site.max_array_size.unwrap_or(LARGEST_MAX_ARRAY_SIZE);
    if highest_index >= size {
        report.violations.push(Violation::ArrayIndex {
            requested: highest_index,
            size,
        });
    } else if site.max_array_size.is_none() && highest_index >= DEFAULT_MAX_ARRAY_SIZE {
        report.unknown_limits.push(UnknownLimit::ArraySize);
    }
    let per_array = site
        .max_array_tasks
        .map(|maximum| (maximum, LimitSource::Slurm));
    let submit_limit = report
        .accounting
        .find_first_limit(|limits| limits.submitted_jobs);
    if let Some((maximum, source)) = per_array
        .into_iter()
        .chain(submit_limit)
        .min_by_key(|(maximum, _)| *maximum)
        && array.count_tasks() > maximum.into()
    {
        report.violations.push(Violation::ArrayTasks {
            requested: array.count_tasks(),
            maximum,
            source,
        });
    }
}
