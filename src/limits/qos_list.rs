//! `--qos=a,b`: slurmctld validates every name at submission, and starts the job under any of them.

use sask_facts::site::Partition;
use sask_facts::{Job, Site, SlurmRelease};

use super::{LimitReport, LimitSource, Violation, check_job_on_partition};

/// Whether `job.qos` is a list that the site's release parses. slurmctld rejects a list with
/// fewer than two distinct names.
pub(super) fn is_valid_list(site: &Site, job: &Job) -> bool {
    let mut names =
        (job.qos.iter().flat_map(|list| list.split(','))).filter(|name| !name.is_empty());
    let has_distinct_names =
        (names.next()).is_some_and(|first| names.any(|name| !name.eq_ignore_ascii_case(first)));
    has_distinct_names && site.release().is_none_or(SlurmRelease::accepts_qos_list)
}

/// The result for a QOS that makes slurmctld reject the job, or else for the QOS that fits best.
pub(super) fn check_qos_list<'a>(
    site: &'a Site,
    partition: &'a Partition,
    job: &Job,
) -> LimitReport<'a> {
    (job.split_by_qos().iter())
        .map(|job| check_job_on_partition(site, partition, job))
        .min_by_key(|report| {
            let is_accepted = !report.violations.iter().any(applies_to_every_qos);
            (is_accepted, report.distance_to_fit())
        })
        .unwrap_or_default()
}

/// The checks of `_get_qos_ptr_list` and `_qos_part_check` in slurmctld's `job_mgr.c`.
fn applies_to_every_qos(violation: &Violation) -> bool {
    matches!(
        violation,
        Violation::NoSuchQos { .. }
            | Violation::QosNotGranted { .. }
            | Violation::QosDenied { .. }
            | Violation::NeedsReservation
            | Violation::TooManyNodes { .. }
            | Violation::TooFewNodes { .. }
            | Violation::Time {
                source: LimitSource::Partition,
                ..
            }
    )
}

#[cfg(test)]
mod tests {
    use sask_facts::Walltime;

    use super::*;
    use crate::limits::check_job;

    fn is_feasible(version: &str, qos_list: &str, hours: u64) -> bool {
        let site = Site::from_toml(&format!(
            "format = 1\nslurm_version = '{version}'\nnodes.n = {{ count = 1, cpus = 4 }}\n\
             partitions.p = {{ nodes = ['n'], default = true, max_time = '9h', deny_qos = ['denied'] }}\n\
             qos.short.limits.time = '1h'\nqos.long.limits.time = '5h'\n[qos.denied]"
        ));
        let job = Job {
            qos: Some(qos_list.to_owned()),
            time: Some(Walltime::from_hours(hours)),
            ..Job::default()
        };
        check_job(&site.unwrap(), &job).fits()
    }

    #[test]
    fn list_needs_every_name_valid_and_one_within_its_limits() {
        for (version, qos_list, hours, expected) in [
            ("24.11.0", "short,long", 1, true),
            ("24.11.0", "short,long", 5, true),
            ("24.11.0", "short,long,", 5, true),
            ("24.11.0", "short,long", 6, false),
            ("24.11.0", "long,missing", 1, false),
            ("24.11.0", "long,denied", 1, false),
            ("24.11.0", "long,", 1, false),
            ("24.11.0", "long,LONG", 1, false),
            ("24.05.4", "short,long", 1, false),
        ] {
            let actual = is_feasible(version, qos_list, hours);
            assert_eq!(actual, expected, "{version} {qos_list} {hours}");
        }
    }
}
