//! From a request to the best sbatch options on a site, or to the reasons that there are none.
//!
//! The solver only proposes: every job that it returns has passed `limits::check_job`.

mod access;
mod batching;
mod command;
mod defaults;
mod layout;
mod memory;
mod node_filter;
mod partition_search;
pub(crate) mod programs;
mod ranking;
mod relaxation;
mod relocation;
pub mod request;
pub mod script;
pub mod workload;

use sask_facts::site::{Gpu, Partition, Routing};
use sask_facts::{Job, Memory, Site, Walltime};

pub use batching::{Batching, RunRange};
pub use command::PartialCommand;
use partition_search::plan_on_partition;
pub use ranking::RankingCriterion;
pub use relaxation::{Alternative, Relaxation, ResourceDimension};
pub use relocation::find_feasible_partition;

use crate::limits::{AccessTable, Allocation, LimitReport, Violation, check_job};
use crate::solver::request::Request;

#[derive(Debug)]
pub enum SolveResult<'a> {
    Feasible(Solution<'a>),
    Infeasible(Infeasibility<'a>),
}

#[derive(Debug)]
pub struct Solution<'a> {
    pub plan: Box<Plan<'a>>,
    /// What ranks the plan before the next best, if another partition fits.
    pub deciding_criterion: Option<RankingCriterion>,
    /// The other partitions that fit, are as accessible and have no scarcer hardware, best first.
    pub other_partitions: Vec<&'a Partition>,
    /// The partitions that do not: all of them if this is the only one that fits.
    pub rejections: Vec<Rejection<'a>>,
    /// A slightly shorter time that fits many more nodes, and the plan for it.
    pub shorter_plan: Option<(Walltime, Box<Plan<'a>>)>,
}

#[derive(Debug)]
pub struct Infeasibility<'a> {
    /// Nearest miss first.
    pub rejections: Vec<Rejection<'a>>,
    /// A partition that the request names and the site lacks.
    pub unknown_partition: Option<Violation<'a>>,
    /// Smallest change first.
    pub alternatives: Vec<Alternative<'a>>,
    /// Where the job would fit with permissions that the user lacks, and which those are.
    pub inaccessible_partition: Option<Rejection<'a>>,
}

impl<'a> Infeasibility<'a> {
    /// Whether no candidate partition has the requested GPUs.
    pub fn lacks_gpus(&self) -> bool {
        let mut errors = self
            .rejections
            .iter()
            .map(|rejection| rejection.layout_error);
        !self.rejections.is_empty()
            && errors.all(|error| {
                matches!(
                    error,
                    Some(LayoutError::NoGpus | LayoutError::NoMatchingGpus)
                )
            })
    }

    /// Without the hidden partitions, unless there are no others.
    pub fn list_visible_rejections(&self) -> impl Iterator<Item = &Rejection<'a>> {
        let are_all_hidden = self
            .rejections
            .iter()
            .all(|rejection| rejection.partition.hidden);
        self.rejections
            .iter()
            .filter(move |rejection| are_all_hidden || !rejection.partition.hidden)
    }
}

/// A job that violates no known limit of its partition.
#[derive(Clone, Debug)]
pub struct Plan<'a> {
    pub partition: &'a Partition,
    pub job: Job,
    pub report: LimitReport<'a>,
    /// The GPU that the job selects, if it selects one.
    pub gpu: Option<&'a Gpu>,
    pub batching: Batching,
    pub adjustments: Vec<Adjustment>,
}

impl<'a> Plan<'a> {
    pub fn allocation(&self) -> Option<&Allocation<'a>> {
        self.report.allocation.as_ref()
    }

    pub fn node_count(&self) -> u64 {
        self.allocation().map_or(1, |allocation| allocation.nodes)
    }

    /// How many jobs run one after another.
    pub fn chain_length(&self) -> u32 {
        if let Batching::Chain { chain_length } = self.batching {
            chain_length
        } else {
            1
        }
    }

    /// How many jobs or array tasks the plan submits.
    pub fn job_count(&self) -> u64 {
        self.job
            .array
            .as_ref()
            .map_or(self.chain_length().into(), |array| array.count_tasks())
    }

    pub fn is_preemptible(&self) -> bool {
        self.partition.preemptible
            || self
                .report
                .accounting
                .qos
                .is_some_and(|qos| qos.preemptible)
    }

    /// Whether a job with no GPU can get only nodes that have some.
    pub fn leaves_gpus_idle(&self) -> bool {
        let all_have_gpus =
            |allocation: &Allocation| allocation.groups.iter().all(|group| !group.gpus.is_empty());
        !self.job.requests_gpus()
            && self.job.gres.is_empty()
            && self.allocation().is_some_and(all_have_gpus)
    }

    /// How many nodes can take the job, or else how many the partition has.
    pub fn eligible_node_count(&self, site: &Site) -> Option<u64> {
        self.allocation()
            .and_then(|allocation| allocation.eligible_node_count)
            .or(site.count_nodes(self.partition).map(u64::from))
    }

    /// The GPUs that the job may be given.
    pub fn gpus(&self) -> impl Iterator<Item = &'a Gpu> {
        let groups = self
            .allocation()
            .filter(|_| self.job.requests_gpus())
            .into_iter()
            .flat_map(|a| &a.groups);
        let kind = self
            .job
            .gpu_requests()
            .find_map(|gres| gres.gres_type.as_deref());
        groups
            .flat_map(|group| &group.gpus)
            .filter(move |gpu| kind.is_none_or(|kind| gpu.matches_gres_type(kind)))
    }
}

/// A difference between the plan and the literal request. The response reports each.
#[derive(Clone, Debug, PartialEq)]
pub enum Adjustment {
    /// The size just missed a limit when GB was read as GiB.
    DecimalMemory {
        requested: Memory,
        adjusted: Memory,
    },
    /// The size equals a node's installed memory, so the plan has `--mem=0`.
    WholeNodeMemory(Memory),
    /// The site requires a constraint for this much memory.
    ConstraintForMemory,
    /// The job has fewer tasks than `MinNodes`, so Slurm adds idle nodes.
    PaddedToMinNodes,
    /// The cores do not fit one node, so they became tasks.
    CoresAsTasks,
    /// The site's default violates a limit, or the site has none, so the plan sets a value.
    ExplicitTime,
    ExplicitMemory,
    ExplicitCpusPerGpu,
    /// The default account or QOS cannot run the job.
    OtherAccount,
    OtherQos,
    /// The site would route the job to another partition than the one that the user names, so the
    /// command has `--partition`.
    ExplicitPartition,
    /// The user asks for packed runs, and no job with several of them is known to fit a node.
    NotPacked,
}

/// Why one partition cannot take the request.
#[derive(Clone, Debug)]
pub struct Rejection<'a> {
    pub partition: &'a Partition,
    pub layout_error: Option<LayoutError>,
    pub violations: Vec<Violation<'a>>,
}

/// A requirement that no sbatch options can meet on a partition, so there is no job to check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LayoutError {
    NoGpus,
    NoMatchingGpus,
    NoMatchingNodes,
    /// The job has more nodes than its islands hold.
    Islands {
        max_nodes: u64,
    },
    FewerTasksThanNodes,
    FewerGpusThanNodes,
}

impl Rejection<'_> {
    pub fn distance_to_fit(&self) -> u64 {
        let layout_distance = match self.layout_error {
            None => 0,
            Some(LayoutError::NoGpus) => 100_000,
            Some(_) => 10_000,
        };
        layout_distance
            + self
                .violations
                .iter()
                .map(Violation::distance_to_fit)
                .sum::<u64>()
    }

    /// The time limit, if the job exceeds it.
    pub fn exceeded_time_limit(&self) -> Option<Walltime> {
        self.violations.iter().find_map(|violation| {
            if let Violation::Time { maximum: max, .. } = violation {
                Some(*max)
            } else {
                None
            }
        })
    }
}

/// The best plan for `request`, or why there is none. `site` must have partitions.
pub fn solve<'a>(site: &'a Site, request: &Request) -> SolveResult<'a> {
    let table = AccessTable::new(site);
    let mut rejections = match find_solution(&table, request) {
        Ok(solution) => return SolveResult::Feasible(solution),
        Err(rejections) => rejections,
    };
    rejections.sort_by_cached_key(Rejection::distance_to_fit);
    SolveResult::Infeasible(Infeasibility {
        unknown_partition: find_unknown_partition(site, request),
        alternatives: relaxation::find_alternatives(&table, request, &rejections),
        inaccessible_partition: access::find_inaccessible_partition(&table, request, &rejections),
        rejections,
    })
}

fn find_unknown_partition<'a>(site: &'a Site, request: &Request) -> Option<Violation<'a>> {
    let mut names = request.partitions.iter();
    let name = names
        .find(|name| site.find_partition(name).is_none() && site.find_partition("").is_none())?;
    let job = Job {
        partitions: vec![name.clone()],
        ..Job::default()
    };
    check_job(site, &job).violations.pop()
}

/// Plans `request` on each candidate partition and ranks the plans. Fails with every rejection.
fn find_solution<'a>(
    table: &AccessTable<'a>,
    request: &Request,
) -> Result<Solution<'a>, Vec<Rejection<'a>>> {
    let site = table.site;
    if find_unknown_partition(site, request).is_some() {
        return Err(Vec::new());
    }
    let ranker = ranking::PlanRanker::new(site, request);
    let time_is_final =
        request.restartable != Some(true) && !site.qos.iter().any(|qos| qos.overrides_max_time);
    let (mut best, mut feasible, mut rejections) =
        (None::<(ranking::PlanSortKey, Plan)>, Vec::new(), Vec::new());
    for (partition_index, partition) in site
        .partitions
        .iter()
        .enumerate()
        .filter(|(_, partition)| is_candidate(partition, request))
    {
        // Once two partitions fit, no response lists rejections, so only a near miss is planned.
        if feasible.len() > 1
            && time_is_final
            && partition
                .max_time
                .to_walltime()
                .zip(request.time)
                .is_some_and(|(limit, requested)| !is_near_limit(limit, requested))
        {
            continue;
        }
        match plan_on_partition(table, partition, request) {
            Err(rejection) => rejections.push(rejection),
            Ok(plan) => {
                let is_routed = site.rules.routing == Routing::Automatic;
                let sort_key = if is_routed {
                    ranking::PlanSortKey::for_routed_site(&plan, partition_index)
                } else {
                    ranker.compute_sort_key(&plan, partition_index)
                };
                let is_final = is_routed && plan.chain_length() == 1;
                feasible.push((sort_key, partition));
                if best
                    .as_ref()
                    .is_none_or(|(best_key, _)| sort_key < *best_key)
                {
                    best = Some((sort_key, plan));
                }
                if is_final {
                    break;
                }
            }
        }
    }
    let Some((sort_key, mut plan)) = best else {
        return Err(rejections);
    };
    if request.is_partition_list {
        return submit_to_partition_list(site, request, plan);
    }
    keep_named_partition(site, request, &mut plan);
    feasible.sort_unstable_by_key(|(sort_key, _)| *sort_key);
    let can_choose_partition = site.rules.routing == Routing::Named;
    let other_partitions = feasible
        .iter()
        .skip(1)
        .filter(|(other, _)| can_choose_partition && other.is_peer_of(&sort_key))
        .map(|(_, partition)| *partition)
        .collect();
    let shorter_plan = find_shorter_plan(table, request, &plan, &rejections, &ranker);
    Ok(Solution {
        plan: Box::new(plan),
        deciding_criterion: feasible
            .get(1)
            .map(|(next, _)| sort_key.find_deciding_criterion(next)),
        other_partitions,
        rejections,
        shorter_plan,
    })
}

/// Gives `plan` every partition of `-p a,b`. Fails if one of them rejects its job.
fn submit_to_partition_list<'a>(
    site: &'a Site,
    request: &Request,
    mut plan: Plan<'a>,
) -> Result<Solution<'a>, Vec<Rejection<'a>>> {
    plan.job.partitions.clone_from(&request.partitions);
    let mut report = check_job(site, &plan.job);
    // A plan reports a missing required option in a note.
    report
        .violations
        .retain(|violation| !matches!(violation, Violation::OptionRequired(_)));
    if !report.fits() {
        return Err(vec![Rejection {
            partition: report.partition.unwrap_or(plan.partition),
            layout_error: None,
            violations: report.violations,
        }]);
    }
    Ok(Solution {
        plan: Box::new(plan),
        deciding_criterion: None,
        other_partitions: Vec::new(),
        rejections: Vec::new(),
        shorter_plan: None,
    })
}

/// The unnamed partition of a site that publishes none stands for any name.
fn is_candidate(partition: &Partition, request: &Request) -> bool {
    let is_named = request.partitions.is_empty() || request.partitions.contains(&partition.name);
    (is_named || partition.name.is_empty())
        && !request.excluded_partitions.contains(&partition.name)
}

/// A site that routes jobs itself needs no `--partition`, unless it would choose another partition
/// than the one that the user names.
fn keep_named_partition(site: &Site, request: &Request, plan: &mut Plan) {
    if site.rules.routing == Routing::Automatic
        && !request.partitions.is_empty()
        && check_job(site, &plan.job)
            .partition
            .is_some_and(|routed| routed.name != plan.partition.name)
    {
        plan.job.partitions = vec![plan.partition.name.clone()];
        plan.adjustments.push(Adjustment::ExplicitPartition);
    }
}

/// Whether `limit` is at most a quarter below `requested`.
fn is_near_limit(limit: Walltime, requested: Walltime) -> bool {
    limit.minutes().saturating_mul(4) >= requested.minutes().saturating_mul(3)
}

/// A plan at a near time limit, on a partition with at least 50% more eligible nodes.
fn find_shorter_plan<'a>(
    table: &AccessTable<'a>,
    request: &Request,
    plan: &Plan<'a>,
    rejections: &[Rejection<'a>],
    ranker: &ranking::PlanRanker,
) -> Option<(Walltime, Box<Plan<'a>>)> {
    let site = table.site;
    let (requested, node_count) = (request.time?, plan.eligible_node_count(site)?);
    let has_more_nodes = |nodes: u64| nodes * 2 >= node_count * 3;
    let single_violations = rejections
        .iter()
        .filter(|rejection| rejection.layout_error.is_none() && rejection.violations.len() == 1);
    let (limit, partition) = single_violations
        .filter_map(|rejection| Some((rejection.exceeded_time_limit()?, rejection.partition)))
        .filter(|(limit, _)| is_near_limit(*limit, requested))
        .max_by_key(|(_, partition)| site.count_nodes(partition))?;
    let shorter = plan_on_partition(
        table,
        partition,
        &Request {
            time: Some(limit),
            ..request.clone()
        },
    )
    .ok()?;
    let is_as_good = ranker
        .compute_sort_key(&shorter, 0)
        .is_peer_of(&ranker.compute_sort_key(plan, 0));
    (is_as_good && has_more_nodes(shorter.eligible_node_count(site)?))
        .then(|| (limit, Box::new(shorter)))
}

#[cfg(test)]
mod tests;
