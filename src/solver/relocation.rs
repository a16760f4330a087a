//! Moves a complete job to a partition where it fits, without changing its resources.

use sask_facts::site::Routing;
use sask_facts::{Job, Site};

use super::{Batching, Plan, access, ranking};
use crate::limits::{AccessTable, check_job};
use crate::solver::request::Request;

/// The same job on the best partition that accepts it. Its own partition comes first.
pub fn find_feasible_partition(site: &Site, job: &Job) -> Option<Job> {
    let request = Request {
        nodes: Some(1),
        gpus: job.requests_gpus().then_some(1),
        exclusive: job.exclusive,
        ..Request::default()
    };
    let table = AccessTable::new(site);
    let ranker = ranking::PlanRanker::new(site, &request);
    let plans = site
        .partitions
        .iter()
        .enumerate()
        .filter_map(|(partition_index, partition)| {
            let names_partition =
                site.rules.routing == Routing::Named && !partition.name.is_empty();
            let moved = Job {
                partitions: names_partition
                    .then(|| partition.name.clone())
                    .into_iter()
                    .collect(),
                ..job.clone()
            };
            let changes_partition = !job.partitions.contains(&partition.name);
            let without_qos = job.qos.is_some().then(|| Job {
                qos: None,
                ..moved.clone()
            });
            [moved].into_iter().chain(without_qos).find_map(|mut job| {
                let mut adjustments = Vec::new();
                let report =
                    access::select_account_and_qos(&table, partition, &mut job, &mut adjustments);
                let plan = Plan {
                    partition,
                    job,
                    report,
                    gpu: None,
                    batching: Batching::Single,
                    adjustments,
                };
                plan.report.fits().then(|| {
                    (
                        (
                            changes_partition,
                            ranker.compute_sort_key(&plan, partition_index),
                        ),
                        plan.job,
                    )
                })
            })
        });
    plans
        .min_by_key(|(sort_key, _)| *sort_key)
        .map(|(_, job)| job)
        .filter(|job| check_job(site, job).fits())
}
