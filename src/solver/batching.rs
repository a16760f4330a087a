//! Work that is more than one plain job: sweeps that are packed or folded, and chains.

use sask_facts::site::{Partition, Sharing};
use sask_facts::{ArraySpec, Gres, Memory, Walltime};

use super::partition_search::{PlanResult, add_adjustment};
use super::{Adjustment, Plan, Rejection};
use crate::limits::Violation;
use crate::solver::request::{MemoryRequest, MemoryScope, Request};

/// A longer chain is not proposed.
const MAX_CHAIN_LENGTH: u64 = 100;
/// For a packed run where neither the user nor the site gives any figure.
const FALLBACK_MEMORY_PER_CPU: Memory = Memory::from_gib(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batching {
    /// One job, or one array task for each run.
    Single,
    /// Each job runs `runs_per_job` runs in parallel, on one node.
    Packed { runs_per_job: u32, runs: RunRange },
    /// The array would be too large, so each of its tasks does `runs_per_job` runs in sequence.
    Folded { runs_per_job: u32, runs: RunRange },
    /// `chain_length` jobs, each of which starts when the one before ends.
    Chain { chain_length: u32 },
}

/// The indices of a sweep's runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunRange {
    pub first: u32,
    pub count: u32,
}

/// Plans `request` as it is, or packed, folded or chained if the partition requires that.
pub(super) fn plan_with_batching<'a>(
    partition: &Partition,
    request: &Request,
    plan_job: impl Fn(&Request) -> PlanResult<'a>,
) -> PlanResult<'a> {
    let plan_batched = |(request, batching): (Request, Batching)| {
        plan_job(&request)
            .ok()
            .map(|plan| Plan { batching, ..plan })
    };
    let sweep = request
        .sweep
        .as_ref()
        .filter(|_| request.interactive.is_none());
    let runs = sweep.and_then(|sweep| {
        Some(RunRange {
            first: sweep.get_contiguous_start()?,
            count: sweep.count_tasks().try_into().ok()?,
        })
    });
    if let Some(runs) = runs.filter(|_| request.packed || partition.sharing == Sharing::Exclusive)
        && let Ok(run) = plan_job(&Request {
            sweep: None,
            ..request.clone()
        })
        && let Some(plan) = pack_runs(request, &run, runs).and_then(plan_batched)
    {
        return Ok(plan);
    }
    let result = plan_job(request).or_else(|rejection| {
        let can_restart =
            request.restartable == Some(true) && sweep.is_none() && request.interactive.is_none();
        let batched = if can_restart {
            split_into_chain(request, &rejection)
        } else {
            runs.and_then(|runs| fold_array(request, &rejection, runs))
        };
        batched.and_then(plan_batched).ok_or(rejection)
    });
    if request.packed && sweep.is_some() {
        add_adjustment(result, Adjustment::NotPacked)
    } else {
        result
    }
}

fn build_array(tasks: u32, request: &Request) -> Option<ArraySpec> {
    let mut array = ArraySpec::with_task_count(tasks);
    array.throttle = request.sweep.as_ref()?.throttle;
    (tasks > 1).then_some(array)
}

/// As many runs as one node holds, by the figures that the site gives exactly.
fn pack_runs(request: &Request, run: &Plan, runs: RunRange) -> Option<(Request, Batching)> {
    let job = &run.job;
    let group = run
        .allocation()
        .filter(|allocation| allocation.nodes == 1)?
        .groups
        .iter()
        .min_by_key(|group| group.cpus.exact())?;
    let gpus = u32::try_from(job.gpu_requests().map(|gres| gres.count).max().unwrap_or(0)).ok()?;
    let tasks = job.tasks.or(job.tasks_per_node).unwrap_or(1);
    let threads = job.cpus_per_task.or(job
        .cpus_per_gpu
        .map(|cpus| cpus.saturating_mul(gpus).div_ceil(tasks)));
    let cpus = tasks.saturating_mul(threads.unwrap_or(1));
    let memory = job
        .memory
        .map(|option| option.compute_per_node(cpus.into(), gpus.into()));
    let node_gpus = group
        .gpus
        .iter()
        .map(|gpu| gpu.count.exact())
        .sum::<Option<u32>>();
    let runs_per_node = [
        node_gpus.and_then(|total| total.checked_div(gpus)),
        group
            .cpus
            .exact()
            .into_iter()
            .chain(run.partition.max_cpus_per_node)
            .min()
            .map(|total| total / cpus),
        group
            .memory
            .exact()
            .zip(memory)
            .map(|(total, runs_per_job)| {
                total
                    .mib()
                    .checked_div(runs_per_job.mib())
                    .unwrap_or(1)
                    .try_into()
                    .unwrap_or(u32::MAX)
            }),
    ];
    let runs_per_node = runs_per_node.into_iter().flatten().min()?;
    let runs_per_job = runs_per_node.min(runs.count);
    // Steps run in parallel only if each sets its memory, so a run without any gets its share.
    let memory_share = group
        .memory
        .lower_bound()
        .filter(|_| run.partition.sharing == Sharing::Exclusive)
        .map(|total| {
            let caps = [
                run.partition
                    .max_memory_per_node
                    .map(|cap| cap.mib() / u64::from(runs_per_node.max(1))),
                run.partition
                    .max_memory_per_cpu
                    .map(|cap| cap.saturating_mul(cpus.into()).mib()),
            ];
            Memory::from_mib(
                caps.into_iter()
                    .flatten()
                    .fold(total.mib() / u64::from(runs_per_node.max(1)), u64::min),
            )
        });
    let default_memory = run
        .partition
        .default_memory_per_cpu
        .unwrap_or(FALLBACK_MEMORY_PER_CPU)
        .saturating_mul(cpus.into());
    let size = memory
        .or(memory_share)
        .unwrap_or(default_memory)
        .saturating_mul(runs_per_job.into());
    let packed_request = Request {
        time: request.time,
        nodes: Some(1),
        gpus: Some(gpus * runs_per_job).filter(|gpus| *gpus > 0),
        tasks: Some(tasks.checked_mul(runs_per_job)?),
        cpus_per_task: threads,
        other_gres: request
            .other_gres
            .iter()
            .map(|gres| Gres {
                count: gres.count.saturating_mul(runs_per_job.into()),
                ..gres.clone()
            })
            .collect(),
        memory: Some(MemoryRequest {
            size,
            decimal: None,
            scope: MemoryScope::Node,
        }),
        sweep: build_array(runs.count.div_ceil(runs_per_job.max(1)), request),
        ..request.without_size()
    };
    (runs_per_job > 1).then_some((packed_request, Batching::Packed { runs_per_job, runs }))
}

fn fold_array(
    request: &Request,
    rejection: &Rejection,
    runs: RunRange,
) -> Option<(Request, Batching)> {
    let limit = |violation: &Violation| match *violation {
        Violation::ArrayIndex { size, .. } => Some(size),
        Violation::ArrayTasks { maximum: max, .. } => Some(max),
        _ => None,
    };
    let runs_per_job = runs.count.div_ceil(
        rejection
            .violations
            .iter()
            .filter_map(limit)
            .min()
            .filter(|maximum| *maximum > 0)?,
    );
    let time = request
        .time
        .map(|time| Walltime::from_minutes(time.minutes().saturating_mul(runs_per_job.into())));
    let sweep = build_array(runs.count.div_ceil(runs_per_job), request);
    (time.is_some() || runs_per_job == 1).then(|| {
        (
            Request {
                time,
                sweep,
                ..request.clone()
            },
            Batching::Folded { runs_per_job, runs },
        )
    })
}

/// Each job gets the whole time limit, which covers the work lost since the last checkpoint.
fn split_into_chain(request: &Request, rejection: &Rejection) -> Option<(Request, Batching)> {
    let limit = rejection
        .exceeded_time_limit()
        .filter(|limit| limit.minutes() > 0)?;
    let chain_length = request.time?.minutes().div_ceil(limit.minutes());
    (chain_length <= MAX_CHAIN_LENGTH).then(|| {
        (
            Request {
                time: Some(limit),
                ..request.clone()
            },
            Batching::Chain {
                chain_length: chain_length as u32,
            },
        )
    })
}
