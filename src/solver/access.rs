//! Finds an account and a QOS under which a job may run.

use sask_facts::Job;
use sask_facts::site::{Partition, SiteOption};

use super::{Adjustment, Rejection, plan_on_partition};
use crate::limits::{AccessTable, LimitReport, Violation, check_job_on_partition};
use crate::solver::request::Request;

/// Checks the job under the user's defaults and, if that fails, under their other accounts and QOS.
/// `job` gains the pair that fits. An account or QOS that it already names is never replaced.
pub(super) fn select_account_and_qos<'a>(
    table: &AccessTable<'a>,
    partition: &'a Partition,
    job: &mut Job,
    adjustments: &mut Vec<Adjustment>,
) -> LimitReport<'a> {
    let (site, rules) = (table.site, &table.site.rules);
    let (named_account, named_qos) = (job.account.clone(), job.qos.clone());
    let mut report = check_job_on_partition(site, partition, job);
    if !is_confirmed_fit(&report) && may_depend_on_access(&report, partition) {
        let mut search = table.search(partition, named_account.as_deref(), named_qos.as_deref());
        while let Some(pair) = search.next() {
            let candidate = pair.apply_to(job);
            let candidate_report = check_job_on_partition(site, partition, &candidate);
            if is_confirmed_fit(&candidate_report) {
                adjustments.extend(
                    pair.account
                        .filter(|_| named_account.is_none())
                        .map(|_| Adjustment::OtherAccount),
                );
                adjustments.extend(pair.qos.map(|_| Adjustment::OtherQos));
                (*job, report) = (candidate, candidate_report);
                break;
            }
            search.reject(&pair, &candidate_report, &candidate_report.violations);
            if candidate_report.distance_to_fit() < report.distance_to_fit() {
                report = candidate_report;
            }
        }
    }
    if job.account.is_none()
        && rules
            .required
            .iter()
            .chain(&rules.advised)
            .any(|option| *option == SiteOption::Account)
    {
        job.account = site
            .user_access
            .as_ref()
            .and_then(|access| access.default_account.clone());
    }
    if job.qos.is_none() && rules.required.contains(&SiteOption::Qos) {
        job.qos = report.accounting.qos.map(|qos| qos.name.clone());
    }
    report
}

fn is_confirmed_fit(report: &LimitReport) -> bool {
    report.fits() && !report.is_default_qos_unknown()
}

fn may_depend_on_access(report: &LimitReport, partition: &Partition) -> bool {
    let is_final = |violation: &Violation| {
        matches!(
            violation,
            Violation::PartitionClosed | Violation::GroupDenied { .. } | Violation::NeedsGpu
        )
    };
    !report.violations.iter().any(is_final)
        && (report.allocation.is_some() || partition.nodes.is_empty())
}

/// A partition that would accept the job but for a group, an account or a QOS that the user lacks.
pub(super) fn find_inaccessible_partition<'a>(
    table: &AccessTable<'a>,
    request: &Request,
    rejections: &[Rejection<'a>],
) -> Option<Rejection<'a>> {
    /// Other QOS are tried on this many of the nearest misses.
    const MAX_PARTITIONS: usize = 4;
    let visible = || {
        rejections
            .iter()
            .filter(|rejection| !rejection.partition.hidden)
    };
    if let Some(rejection) = visible().find(|rejection| is_only_about_access(rejection)) {
        return Some(rejection.clone());
    }
    let site = table.site;
    let associations = site
        .user_access
        .as_ref()?
        .associations
        .as_ref()
        .filter(|_| request.qos.is_none())?;
    let is_granted = |name: &String| {
        associations
            .iter()
            .any(|association| association.qos.contains(name))
    };
    let is_partition_qos = |name: &String| {
        let mut partitions = site.partitions.iter();
        partitions.any(|partition| {
            partition.qos.as_ref() == Some(name) && !partition.allow_qos.contains(name)
        })
    };
    let other_qos = site
        .qos
        .iter()
        .filter(|qos| !is_granted(&qos.name) && !is_partition_qos(&qos.name));
    let mut attempts = other_qos.flat_map(|qos| {
        let request = Request {
            qos: Some(qos.name.clone()),
            ..request.clone()
        };
        let nearest = visible().take(MAX_PARTITIONS);
        nearest.filter_map(move |rejection| {
            plan_on_partition(table, rejection.partition, &request).err()
        })
    });
    attempts.find(is_only_about_access)
}

fn is_only_about_access(rejection: &Rejection) -> bool {
    rejection.layout_error.is_none() && rejection.violations.iter().all(Violation::is_about_access)
}
