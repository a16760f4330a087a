//! Who may use a partition, and under which account and QOS a job runs.

use sask_facts::site::{Accounting, Association, Limits, Partition, Qos};
use sask_facts::{Job, Site};

use super::{LimitReport, LimitSource, UnknownLimit, Violation};

/// The QOS that Slurm gives a job when nothing names another.
const BUILT_IN_QOS: &str = "normal";

/// The sources of accounting limits for one job.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct AccountingContext<'a> {
    pub association: Option<&'a Association>,
    /// The job's own QOS.
    pub qos: Option<&'a Qos>,
    pub partition_qos: Option<&'a Qos>,
}

impl<'a> AccountingContext<'a> {
    /// In Slurm's order of precedence.
    pub fn iter_limits(
        &self,
    ) -> impl Iterator<Item = (&'a Limits, LimitSource<'a>)> + Clone + use<'a> {
        let mut qos_by_precedence = [self.partition_qos, self.qos];
        if self.qos.is_some_and(|qos| qos.overrides_partition_qos) {
            qos_by_precedence.reverse();
        }
        let qos = qos_by_precedence
            .into_iter()
            .flatten()
            .map(|qos| (&qos.limits, LimitSource::Qos(&qos.name)));
        qos.chain(self.association.map(|association| {
            (
                &association.limits,
                LimitSource::Account(&association.account),
            )
        }))
    }

    /// The first source that sets a limit decides it, even if a later one is stricter.
    pub fn find_first_limit<T>(
        &self,
        limit: impl Fn(&'a Limits) -> Option<T>,
    ) -> Option<(T, LimitSource<'a>)> {
        self.iter_limits()
            .find_map(|(limits, source)| Some((limit(limits)?, source)))
    }
}

fn contains_name(list: &[String], name: &str) -> bool {
    list.iter().any(|entry| entry.eq_ignore_ascii_case(name))
}

/// Whether the allow and deny lists admit one of `names`.
fn is_admitted<'n>(
    allow: &[String],
    deny: &[String],
    mut names: impl Iterator<Item = &'n str>,
) -> bool {
    if allow.is_empty() {
        !names.any(|name| contains_name(deny, name))
    } else {
        names.any(|name| contains_name(allow, name))
    }
}

pub(super) fn check_access<'a>(
    site: &'a Site,
    partition: &'a Partition,
    job: &Job,
    report: &mut LimitReport<'a>,
) {
    check_groups(site, partition, report);
    check_account(site, partition, job, report);
    check_qos(site, partition, job, report);
    let needs_reservation = partition.needs_reservation
        || report
            .accounting
            .qos
            .is_some_and(|qos| qos.needs_reservation);
    if needs_reservation && job.reservation.is_none() {
        report.violations.push(Violation::NeedsReservation);
    }
}

fn check_groups<'a>(site: &Site, partition: &'a Partition, report: &mut LimitReport<'a>) {
    let (allowed, access) = (&partition.allow_groups, site.user_access.as_ref());
    if allowed.is_empty() || access.is_some_and(|access| access.is_superuser) {
        return;
    }
    match access.and_then(|access| access.groups.as_ref()) {
        Some(groups) if groups.iter().any(|group| allowed.contains(group)) => {}
        Some(_) => report.violations.push(Violation::GroupDenied { allowed }),
        None => report.unknown_limits.push(UnknownLimit::Group(allowed)),
    }
}

fn check_account<'a>(
    site: &'a Site,
    partition: &'a Partition,
    job: &Job,
    report: &mut LimitReport<'a>,
) {
    let access = site.user_access.as_ref();
    let associations = access.and_then(|access| access.associations.as_deref());
    let default = access.and_then(|access| access.default_account.as_deref());
    let Some(account) = job
        .account
        .as_deref()
        .or(default)
        .or_else(|| Some(&associations?.first()?.account))
    else {
        if associations.is_some() {
            report.violations.push(Violation::NoAccount);
        } else if !partition.allow_accounts.is_empty() {
            report
                .unknown_limits
                .push(UnknownLimit::Account(&partition.allow_accounts));
        }
        return;
    };
    if let Some(associations) = associations {
        let find_association = |name| {
            associations.iter().find(|association| {
                association.account.eq_ignore_ascii_case(account)
                    && association.partition.as_deref() == name
            })
        };
        report.accounting.association =
            find_association(Some(&partition.name)).or_else(|| find_association(None));
        if report.accounting.association.is_none() {
            report.violations.push(Violation::AccountNotGranted {
                account: account.to_owned(),
            });
        }
    }
    let parents = report
        .accounting
        .association
        .into_iter()
        .flat_map(|association| &association.parents)
        .map(String::as_str);
    if !is_admitted(
        &partition.allow_accounts,
        &partition.deny_accounts,
        parents.chain([account]),
    ) {
        report.violations.push(Violation::AccountDenied {
            account: account.to_owned(),
            allowed: &partition.allow_accounts,
        });
    }
}

fn find_configured_default_qos<'a>(
    site: &'a Site,
    association: Option<&'a Association>,
) -> Option<&'a str> {
    match association {
        Some(Association {
            default_qos: Some(name),
            ..
        }) => Some(name),
        Some(Association { qos, .. }) => qos.first().filter(|_| qos.len() == 1).map(String::as_str),
        None => site.default_qos.as_deref(),
    }
}

/// The QOS of a job that names none.
pub(super) fn get_default_qos<'a>(site: &'a Site, association: Option<&'a Association>) -> &'a str {
    find_configured_default_qos(site, association).unwrap_or(BUILT_IN_QOS)
}

fn check_qos<'a>(
    site: &'a Site,
    partition: &'a Partition,
    job: &Job,
    report: &mut LimitReport<'a>,
) {
    if let Some(name) = &partition.qos {
        report.accounting.partition_qos = site.find_qos(name);
        if report.accounting.partition_qos.is_none() && site.accounting == Accounting::Listed {
            report.unknown_limits.push(UnknownLimit::QosLimits(name));
        }
    }
    let association = report.accounting.association;
    let default = find_configured_default_qos(site, association);
    let name = job.qos.as_deref().or(default).unwrap_or(BUILT_IN_QOS);
    report.accounting.qos = site.find_qos(name);
    let is_every_qos_known = !site.qos.is_empty() && site.accounting == Accounting::Listed;
    match association {
        _ if job.qos.is_some()
            && report.accounting.qos.is_none()
            && is_every_qos_known
            && association.is_none_or(|association| !contains_name(&association.qos, name)) =>
        {
            report.violations.push(Violation::NoSuchQos {
                qos: name.to_owned(),
            });
        }
        Some(association)
            if !association.qos.is_empty() && !contains_name(&association.qos, name) =>
        {
            report.violations.push(Violation::QosNotGranted {
                qos: name.to_owned(),
                granted: &association.qos,
            });
        }
        None if job.qos.is_some()
            && is_every_qos_known
            && !name.eq_ignore_ascii_case(default.unwrap_or(BUILT_IN_QOS)) =>
        {
            report
                .unknown_limits
                .push(UnknownLimit::QosAccess(name.to_owned()));
        }
        _ => {}
    }
    if is_admitted(
        &partition.allow_qos,
        &partition.deny_qos,
        std::iter::once(name),
    ) {
        return;
    }
    if job.qos.is_some() || default.is_some() || association.is_some() {
        report.violations.push(Violation::QosDenied {
            qos: name.to_owned(),
            allowed: &partition.allow_qos,
        });
    } else {
        report
            .unknown_limits
            .push(UnknownLimit::DefaultQos(&partition.allow_qos));
    }
}
