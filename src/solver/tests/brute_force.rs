//! The solver against brute force, on small generated clusters. The search here shares no code with
//! `check_job`: it tries every choice of nodes and counts what they hold.

use fastrand::Rng;
use sask_facts::job::MemoryOption;
use sask_facts::site::{Gpu, KnownBound, NodeGroup, Partition, PartitionMember};
use sask_facts::{Memory, Site, TimeLimit, Walltime};

use super::pick;
use crate::limits::check_job;
use crate::slurm::hardware::GpuAttribute;
use crate::solver::request::{MemoryRequest, MemoryScope, Request};
use crate::solver::{Batching, Plan, SolveResult, solve};

const MODELS: [&str; 2] = ["a100", "v100"];

pub(super) fn generate_site(random: &mut Rng) -> Site {
    let mut site = Site::default();
    for index in 0..3 {
        let gpus = pick(random, &[0, 0, 1, 2, 4]);
        let gpu = Gpu {
            gres_type: Some(pick(random, &MODELS).into()),
            count: KnownBound::Exactly(gpus),
            ..Gpu::default()
        };
        site.nodes.push(NodeGroup {
            name: format!("g{index}"),
            count: Some(random.u32(1..5)),
            cpus: KnownBound::Exactly(pick(random, &[4, 8, 16])),
            memory: KnownBound::Exactly(Memory::from_gib(pick(random, &[16, 32, 128]))),
            gpus: (gpus > 0).then_some(gpu).into_iter().collect(),
            ..NodeGroup::default()
        });
    }
    for index in 0..3 {
        let available = random.u32(1..8);
        let members = (0..3)
            .filter(|group| available >> group & 1 == 1)
            .map(|group| PartitionMember {
                group: format!("g{group}"),
                ..PartitionMember::default()
            });
        let (min_nodes, max_nodes) = pick(
            random,
            &[
                (None, None),
                (None, None),
                (None, Some(1)),
                (None, Some(3)),
                (Some(2), None),
            ],
        );
        let max_time = TimeLimit::Max(Walltime::from_hours(pick(random, &[1, 12, 48])));
        site.partitions.push(Partition {
            name: format!("p{index}"),
            nodes: members.collect(),
            min_nodes,
            max_nodes,
            max_time,
            ..Partition::default()
        });
    }
    site.resolve_and_validate().unwrap();
    site
}

pub(super) fn generate_request(random: &mut Rng) -> Request {
    let mut request = Request {
        time: Some(Walltime::from_hours(pick(random, &[1, 1, 2, 12, 13, 49]))),
        ..Request::default()
    };
    let mut per = pick(random, &[MemoryScope::Node, MemoryScope::Cpu]);
    match random.u32(..3) {
        0 => {
            request.nodes = Some(random.u32(1..6));
            request.tasks_per_node = Some(pick(random, &[1, 2, 4]));
            request.gpus_per_node = pick(random, &[None, None, Some(1), Some(2), Some(4)]);
            request.cpus_per_task = pick(random, &[None, Some(2), Some(5)]);
        }
        1 => {
            (request.tasks, request.cpus_per_task) = (
                Some(random.u32(1..40)),
                pick(random, &[None, Some(2), Some(5)]),
            )
        }
        _ => (request.gpus, per) = (Some(random.u32(1..12)), MemoryScope::Node),
    }
    if request.requests_gpus() && random.bool() {
        request
            .gpu
            .any_of
            .push(GpuAttribute::Type(pick(random, &MODELS).into()));
    }
    let gib = pick(
        random,
        if per == MemoryScope::Node {
            &[0, 0, 16, 17, 100]
        } else {
            &[0, 0, 1, 3, 9]
        },
    );
    request.memory = (gib > 0).then_some(MemoryRequest {
        size: Memory::from_gib(gib),
        decimal: None,
        scope: per,
    });
    request
}

/// The tasks and GPUs that one node can give to the request, if it can take part at all.
fn get_node_capacity(group: &NodeGroup, request: &Request) -> Option<(u64, u64)> {
    let is_requested = |gpu: &&Gpu| {
        request
            .gpu
            .any_of
            .iter()
            .all(|requested| *requested == GpuAttribute::Type(gpu.label().into()))
    };
    let gpus: u32 = group
        .gpus
        .iter()
        .filter(is_requested)
        .filter_map(|gpu| gpu.count.exact())
        .sum();
    let (threads, memory) = (
        u64::from(request.cpus_per_task.unwrap_or(1)),
        group.memory.exact()?.mib(),
    );
    let enough_memory = |tasks: &u64| {
        request.memory.is_none_or(|need| {
            need.size.mib()
                * if need.scope == MemoryScope::Cpu {
                    tasks * threads
                } else {
                    1
                }
                <= memory
        })
    };
    let tasks = (1..=u64::from(group.cpus.exact()?) / threads)
        .filter(enough_memory)
        .max()?;
    let enough = tasks >= request.tasks_per_node.unwrap_or(1).into()
        && gpus
            >= request
                .gpus_per_node
                .or(request.gpus.map(|_| 1))
                .unwrap_or(0);
    enough.then_some((tasks, gpus.into()))
}

/// Whether some set of the partition's nodes, of those that `usable` accepts, runs the request.
fn can_run(
    site: &Site,
    partition: &Partition,
    request: &Request,
    usable: impl Fn(&NodeGroup) -> bool,
) -> bool {
    let groups = site
        .iter_node_groups(partition)
        .filter(|(group, _)| usable(group));
    let nodes: Vec<_> = groups
        .filter_map(|(group, count)| {
            Some(vec![get_node_capacity(group, request)?; count? as usize])
        })
        .flatten()
        .collect();
    let is_sufficient = |chosen: u32| {
        let count = chosen.count_ones();
        let taken = nodes
            .iter()
            .enumerate()
            .filter(|(index, _)| chosen >> index & 1 == 1)
            .map(|(_, capacity)| capacity);
        let (tasks, gpus) = taken.fold((0, 0), |sum, capacity| {
            (sum.0 + capacity.0, sum.1 + capacity.1)
        });
        let holds = |requested: Option<u32>, available: u64, padded: u32| {
            requested.is_none_or(|requested| {
                count <= requested.max(padded) && u64::from(requested) <= available
            })
        };
        request.nodes.is_none_or(|requested| requested == count)
            && (partition.min_nodes.unwrap_or(1)..=partition.max_nodes.unwrap_or(u32::MAX))
                .contains(&count)
            && holds(request.tasks, tasks, partition.min_nodes.unwrap_or(1))
            && holds(request.gpus, gpus, 1)
    };
    request.time <= partition.max_time.to_walltime() && (1..1 << nodes.len()).any(is_sufficient)
}

fn assert_matches_request(plan: &Plan, request: &Request) {
    let (job, nodes) = (&plan.job, plan.node_count());
    let gpus = job
        .gres
        .iter()
        .map(|gres| gres.count * nodes)
        .chain(job.gpus.iter().map(|gres| gres.count))
        .sum::<u64>();
    assert_eq!(
        gpus,
        request
            .gpus
            .map(u64::from)
            .unwrap_or(u64::from(request.gpus_per_node.unwrap_or(0)) * nodes)
    );
    assert_eq!(
        (
            job.time,
            job.cpus_per_task,
            job.memory.map(MemoryOption::size)
        ),
        (
            request.time,
            request.cpus_per_task,
            request.memory.map(|need| need.size)
        )
    );
    assert_eq!(
        (job.tasks, job.tasks_per_node),
        (request.tasks, request.tasks_per_node)
    );
    assert!(
        request
            .nodes
            .is_none_or(|requested| nodes == u64::from(requested))
    );
    assert!(
        plan.gpus()
            .all(|gpu| request.gpu.accepts_gpu(gpu) == Some(true))
    );
}

#[test]
fn finds_a_plan_exactly_when_brute_force_does() {
    let (mut plan_count, mut infeasible_count, mut alternative_count) = (0, 0, 0);
    for seed in 0..4000 {
        let random = &mut Rng::with_seed(seed);
        let (site, request) = (generate_site(random), generate_request(random));
        let runs_somewhere = |usable: fn(&NodeGroup) -> bool| {
            site.partitions
                .iter()
                .any(|partition| can_run(&site, partition, &request, usable))
        };
        match solve(&site, &request) {
            SolveResult::Feasible(solution) => {
                plan_count += 1;
                let plan = &solution.plan;
                assert!(
                    can_run(&site, plan.partition, &request, |_| true),
                    "seed {seed}: {:?}",
                    plan.job.to_options()
                );
                assert!(
                    check_job(&site, &plan.job).fits() && plan.report.unknown_limits.is_empty(),
                    "seed {seed}"
                );
                assert_matches_request(plan, &request);
                // A single task would be padded to a partition's fewest nodes, which is worse still.
                let only_gpu_nodes = plan
                    .allocation()
                    .unwrap()
                    .groups
                    .iter()
                    .all(|group| !group.gpus.is_empty());
                assert!(
                    request.requests_gpus()
                        || !only_gpu_nodes
                        || !runs_somewhere(|group| group.gpus.is_empty())
                        || request.tasks == Some(1),
                    "seed {seed}"
                );
            }
            SolveResult::Infeasible(infeasibility) => {
                infeasible_count += 1;
                assert!(
                    !runs_somewhere(|_| true),
                    "seed {seed}: {request:?} {:?}",
                    infeasibility
                        .rejections
                        .iter()
                        .map(|r| &r.violations)
                        .collect::<Vec<_>>()
                );
                assert_eq!(infeasibility.rejections.len(), site.partitions.len());
                for alternative in infeasibility
                    .alternatives
                    .iter()
                    .filter(|other| other.plan.batching == Batching::Single)
                {
                    alternative_count += 1;
                    assert!(
                        can_run(
                            &site,
                            alternative.plan.partition,
                            &alternative.request,
                            |_| true
                        ),
                        "seed {seed}: {alternative:?}"
                    );
                }
            }
        }
    }
    assert!(
        plan_count > 1000 && infeasible_count > 1000 && alternative_count > 1000,
        "{plan_count} {infeasible_count} {alternative_count}"
    );
}

#[test]
fn no_amount_overflows() {
    for seed in 0..2000 {
        let random = &mut Rng::with_seed(seed);
        let site = generate_site(random);
        let mut count = || {
            pick(
                random,
                &[None, None, None, Some(1), Some(7), Some(u32::MAX)],
            )
        };
        let mut request = Request {
            nodes: count(),
            gpus: count(),
            gpus_per_node: count(),
            gpus_per_task: count(),
            ..Request::default()
        };
        (
            request.tasks,
            request.tasks_per_node,
            request.tasks_per_gpu,
            request.cpus_per_task,
        ) = (count(), count(), count(), count());
        (request.cores, request.cores_per_node, request.cpus_per_gpu) = (count(), count(), count());
        request.time = count().map(|hours| Walltime::from_hours(u64::from(hours).pow(2)));
        let size = count().map(|gib| Memory::from_gib(u64::from(gib).pow(2)));
        request.memory = size.map(|size| MemoryRequest {
            size,
            decimal: None,
            scope: pick(
                random,
                &[
                    MemoryScope::Job,
                    MemoryScope::Cpu,
                    MemoryScope::Gpu,
                    MemoryScope::Task,
                ],
            ),
        });
        if let SolveResult::Feasible(solution) = solve(&site, &request) {
            assert!(check_job(&site, &solution.plan.job).fits(), "seed {seed}");
        }
    }
}
