//! The limits that QOS and accounts put on CPUs, memory, nodes, GPUs and cost.

use sask_facts::Job;
use sask_facts::site::{Partition, Resource};

use super::requirements::count_gpus;
use super::{Allocation, LimitReport, LimitScope, Violation, cost, get_run_time};

/// A limit on all of a user's or a group's jobs also applies to a single one.
pub(super) fn check_quotas(partition: &Partition, job: &Job, report: &mut LimitReport) {
    let LimitReport {
        allocation: Some(allocation),
        accounting,
        violations,
        ..
    } = report
    else {
        return;
    };
    if accounting.iter_limits().next().is_none() {
        return;
    }
    let minutes = get_run_time(partition, job).map_or(0, |time| time.minutes());
    for scope in LimitScope::ALL {
        for (precedence, (limits, source)) in accounting.iter_limits().enumerate() {
            for (resource, limit) in scope.get_tres(limits) {
                let sets_resource = |(earlier, _)| {
                    scope
                        .get_tres(earlier)
                        .iter()
                        .any(|(other, _)| other == resource)
                };
                if accounting.iter_limits().take(precedence).any(sets_resource) {
                    continue;
                }
                let used = get_usage(partition, job, allocation, resource);
                let requested = match scope {
                    LimitScope::MinPerJob if *resource == Resource::Cpus => {
                        count_task_cpus(job, allocation)
                    }
                    LimitScope::MinPerJob if matches!(resource, Resource::Gpus(_)) => {
                        used.min(allocation.requested_gpus)
                    }
                    LimitScope::Node => used.div_ceil(allocation.nodes),
                    LimitScope::Minutes => used.saturating_mul(minutes),
                    _ => used,
                };
                let is_memory_unknown =
                    *resource == Resource::Memory && allocation.memory_per_node.is_none();
                let is_violated = match scope {
                    LimitScope::MinPerJob => requested < *limit && !is_memory_unknown,
                    _ => requested > *limit,
                };
                if is_violated {
                    violations.push(Violation::Quota {
                        source,
                        scope,
                        resource: resource.clone(),
                        requested,
                        limit: *limit,
                    });
                }
            }
        }
    }
}

/// A minimum is checked at submission, before Slurm adds CPUs for GPUs, memory or whole cores.
fn count_task_cpus(job: &Job, allocation: &Allocation) -> u64 {
    job.count_tasks(allocation.nodes)
        .saturating_mul(job.cpus_per_task.unwrap_or(1).into())
}

fn get_usage(
    partition: &Partition,
    job: &Job,
    allocation: &Allocation,
    resource: &Resource,
) -> u64 {
    match resource {
        Resource::Cpus => allocation.cpus,
        Resource::Nodes => allocation.nodes,
        Resource::Memory => allocation.memory_per_node.map_or(0, |per_node| {
            per_node.saturating_mul(allocation.nodes).mib()
        }),
        Resource::Gpus(None) => allocation.gpus,
        // Slurm applies a limit on one GRES type only to requests that name the type.
        Resource::Gpus(kind) => match job.gpu_requests().find(|gres| gres.gres_type == *kind) {
            Some(gres) if count_gpus(&job.gres) > gres.count => {
                gres.count.saturating_mul(allocation.nodes)
            }
            Some(_) => allocation.gpus,
            None => 0,
        },
        Resource::Billing => cost::compute_hourly_cost(partition, job, allocation) as u64,
    }
}
