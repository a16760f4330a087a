//! Why a job failed or cannot start. Only Slurm's own reason can establish the latter: an admin may
//! have exempted the job from a limit, and its record does not show every option.

use std::mem::discriminant;

use sask_facts::{Job, Site};

use crate::limits::{LimitReport, LimitScope, LimitSource, OptionGroup, Violation, check_job};
use crate::slurm::jobs::{JobRecord, JobState, LimitReason};

#[derive(Clone, Debug, PartialEq)]
pub enum FailureCause<'a> {
    /// One report for each partition and QOS of the job, with the violations that Slurm's reason names.
    NeverStarts(Vec<LimitReport<'a>>),
    Timeout,
    OutOfMemory,
}

impl<'a> FailureCause<'a> {
    pub(super) fn find(record: &JobRecord, site: Option<&'a Site>) -> Option<Self> {
        match record.state {
            JobState::Pending => {
                let reports =
                    check_alternatives(&record.request, site?, &get_limit_reason(record)?);
                let is_blocked = !reports.is_empty() && !reports.iter().any(LimitReport::fits);
                is_blocked.then_some(Self::NeverStarts(reports))
            }
            JobState::Timeout => Some(Self::Timeout),
            JobState::OutOfMemory => Some(Self::OutOfMemory),
            _ => {
                (record.has_ended() && record.has_out_of_memory_step()).then_some(Self::OutOfMemory)
            }
        }
    }
}

pub(super) fn get_limit_reason(record: &JobRecord) -> Option<LimitReason> {
    LimitReason::parse(record.reason.as_deref().filter(|_| record.is_pending())?)
}

/// slurmctld compares the `MaxWall` of a QOS or association with `--time`, even if the job has
/// `--time-min` (`acct_policy_job_runnable_pre_select`).
pub(super) fn ignores_time_min(record: &JobRecord) -> bool {
    record.is_pending()
        && (record.reason.as_deref()).is_some_and(|reason| reason.contains("MaxWallDuration"))
}

/// Whether the job can start although Slurm's reason names a limit on it alone. slurmctld keeps a
/// reason until it next evaluates the job, and shows only that of the last partition and QOS it tried.
pub(super) fn is_reason_superseded(record: &JobRecord, site: &Site, is_site_fresh: bool) -> bool {
    let Some(reason) = get_limit_reason(record) else {
        return false;
    };
    let reports = check_alternatives(&record.request, site, &reason);
    let has_feasible_alternative = reports
        .iter()
        .any(|report| report.fits() && report.unknown_limits.is_empty());
    match reason {
        LimitReason::TresSum(_) => false,
        // Only the time limit is modelled exactly. Any other must be violated by some alternative.
        LimitReason::Time if is_site_fresh => has_feasible_alternative,
        _ => has_feasible_alternative && !reports.iter().all(LimitReport::fits),
    }
}

/// Checks the job in each of its partitions under each of its QOS, since any pair can start it, and
/// keeps the violations that `reason` names.
fn check_alternatives<'a>(job: &Job, site: &'a Site, reason: &LimitReason) -> Vec<LimitReport<'a>> {
    let mut reports = Vec::new();
    for name in &job.partitions {
        for mut alternative in job.split_by_qos() {
            alternative.partitions = vec![name.clone()];
            let mut report = check_job(site, &alternative);
            report
                .violations
                .retain(|violation| is_named_by_reason(violation, reason));
            reports.push(report);
        }
    }
    reports
}

fn is_named_by_reason(violation: &Violation, reason: &LimitReason) -> bool {
    use {LimitScope as Scope, OptionGroup as Group};
    let group = violation.option_group();
    match (violation, reason) {
        // Slurm accepted the job, so it lacks no option, whatever its record omits.
        (Violation::OptionRequired(_), _) => false,
        (
            Violation::Quota {
                scope, resource, ..
            },
            _,
        ) => match (scope, reason) {
            (Scope::Job, LimitReason::TresPerJob(named))
            | (Scope::Node, LimitReason::TresPerNode(named))
            | (Scope::Minutes, LimitReason::TresMinutes(named))
            | (Scope::MinPerJob, LimitReason::MinTres(named))
            | (Scope::User | Scope::Account | Scope::Group, LimitReason::TresSum(named)) => {
                discriminant(resource) == discriminant(named)
            }
            _ => false,
        },
        (Violation::GroupDenied { .. }, LimitReason::Account)
        | (Violation::TotalCapacity { .. }, LimitReason::NodeCount) => true,
        (Violation::Time { source, .. }, LimitReason::PartitionConfig) => {
            *source == LimitSource::Partition
        }
        (_, LimitReason::Time) => group == Group::Time,
        (_, LimitReason::NodeCount) => group == Group::Nodes,
        (_, LimitReason::Account) => group == Group::Account,
        (_, LimitReason::Qos) => group == Group::Qos,
        (_, LimitReason::Hardware | LimitReason::PartitionConfig) => matches!(
            group,
            Group::Nodes
                | Group::Cpus
                | Group::Memory
                | Group::Gres
                | Group::Constraint
                | Group::Nodelist
        ),
        _ => false,
    }
}
