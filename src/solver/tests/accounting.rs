//! Accounts and QOS: reported limits against plans, and the pruned search against an exhaustive one.

use fastrand::Rng;
use sask_facts::job::{MemoryOption, NodeRange};
use sask_facts::site::{Association, Limits, Partition, Qos, Resource, Sharing, Tres, UserAccess};
use sask_facts::{Gres, Job, Memory, Site, Walltime};

use super::brute_force::{generate_request, generate_site};
use super::pick;
use crate::limits::{AccessTable, EffectiveLimits, LimitRange, check_job_on_partition};
use crate::slurm::hardware::GpuRequirement;
use crate::solver::access::select_account_and_qos;
use crate::solver::request::Request;
use crate::solver::{Relaxation, SolveResult, solve};

const QOS_NAMES: [&str; 4] = ["normal", "long", "wide", "partition"];
const ACCOUNTS: [&str; 3] = ["bio", "chem", "geo"];

fn generate_tres(random: &mut Rng) -> Tres {
    let amounts = [
        (Resource::Cpus, random.u64(3..40)),
        (Resource::Memory, random.u64(4..150) * 1024),
        (Resource::Nodes, random.u64(1..5)),
        (Resource::Gpus(None), random.u64(0..7)),
    ];
    amounts
        .into_iter()
        .filter(|_| random.u8(..6) == 0)
        .collect()
}

fn generate_limits(random: &mut Rng) -> Limits {
    let mut per_node = generate_tres(random);
    per_node.retain(|(resource, _)| *resource != Resource::Nodes);
    Limits {
        time: pick(random, &[None, None, Some(2), Some(6), Some(24), Some(96)])
            .map(Walltime::from_hours),
        per_job: generate_tres(random),
        per_node,
        per_user: generate_tres(random),
        running_jobs: pick(random, &[None, Some(2), Some(9)]),
        ..Limits::default()
    }
}

fn generate_accounted_site(random: &mut Rng) -> Site {
    let mut site = generate_site(random);
    site.qos = Vec::from(QOS_NAMES.map(|name| Qos {
        name: name.to_owned(),
        limits: generate_limits(random),
        overrides_max_time: random.u8(..8) == 0,
        overrides_max_nodes: random.u8(..8) == 0,
        overrides_partition_qos: random.u8(..4) == 0,
        ..Qos::default()
    }));
    for partition in &mut site.partitions {
        partition.qos = (random.u8(..3) == 0).then(|| "partition".to_owned());
        partition
            .deny_qos
            .extend((random.u8(..4) == 0).then(|| "normal".to_owned()));
        partition
            .deny_accounts
            .extend((random.u8(..4) == 0).then(|| "bio".to_owned()));
        partition.max_cpus_per_node = pick(random, &[None, None, None, Some(6)]);
        partition.max_memory_per_node =
            pick(random, &[None, None, None, Some(Memory::from_gib(24))]);
        partition.max_memory_per_cpu = pick(random, &[None, None, None, Some(Memory::from_gib(4))]);
        partition.sharing = pick(
            random,
            &[Sharing::Shared, Sharing::Shared, Sharing::Exclusive],
        );
    }
    let associations = ACCOUNTS.map(|account| Association {
        account: account.to_owned(),
        qos: QOS_NAMES[..3]
            .iter()
            .filter(|name| **name == "normal" || random.bool())
            .map(|name| name.to_string())
            .collect(),
        default_qos: Some("normal".to_owned()),
        limits: generate_limits(random),
        ..Association::default()
    });
    site.user_access = Some(UserAccess {
        associations: Some(associations.into()),
        default_account: Some("bio".to_owned()),
        ..UserAccess::default()
    });
    site
}

/// Whether `job` fits under any account and QOS, by trying every pair.
fn fits_under_any_pair(site: &Site, partition: &Partition, job: &Job) -> bool {
    let mut pairs = ACCOUNTS
        .iter()
        .flat_map(|account| QOS_NAMES.map(|qos| (account, qos)));
    pairs.any(|(account, qos)| {
        let job = Job {
            account: Some(account.to_string()),
            qos: Some(qos.to_owned()),
            ..job.clone()
        };
        check_job_on_partition(site, partition, &job).fits()
    })
}

fn build_minimal_job(node_count: Option<u32>) -> Job {
    Job {
        nodes: node_count.map(NodeRange::exactly),
        time: Some(Walltime::from_minutes(1)),
        memory: Some(MemoryOption::PerNode(Memory::from_mib(1))),
        ..Job::default()
    }
}

#[test]
fn job_at_each_reported_limit_fits_and_one_unit_above_does_not() {
    type SetAmount = fn(&mut Job, u64);
    let (mut limit_count, mut raised_count) = (0, 0);
    for seed in 0..80 {
        let site = generate_accounted_site(&mut Rng::with_seed(seed));
        let table = AccessTable::new(&site);
        for partition in &site.partitions {
            let limits = EffectiveLimits::new(&table, partition, None, None);
            // The smallest job with the fewest nodes, and for a total with every node count.
            let min_nodes = partition.min_nodes.unwrap_or(1);
            let fits = |set_amount: SetAmount, amount: u64, is_total: bool| {
                (min_nodes..=if is_total { 12 } else { min_nodes }).any(|node_count| {
                    let mut job = build_minimal_job(Some(node_count));
                    set_amount(&mut job, amount);
                    (!is_total || amount >= node_count.into())
                        && fits_under_any_pair(&site, partition, &job)
                })
            };
            assert_eq!(
                limits.is_accessible(),
                fits(|_, _| (), 1, false),
                "seed {seed}"
            );
            if !limits.is_accessible() {
                continue;
            }
            let (time, memory) = (limits.time(), limits.memory_per_node());
            let highest =
                |range: LimitRange<u64>| (range.highest_maximum(), range.raised.is_some());
            let any_gpu = GpuRequirement::default();
            let dimensions: [(&str, _, bool, SetAmount); 7] = [
                (
                    "time",
                    (
                        time.highest_maximum().map(Walltime::minutes),
                        time.raised.is_some(),
                    ),
                    false,
                    |job, amount| job.time = Some(Walltime::from_minutes(amount)),
                ),
                (
                    "memory",
                    (
                        memory.highest_maximum().map(Memory::mib),
                        memory.raised.is_some(),
                    ),
                    false,
                    |job, amount| {
                        job.memory = Some(MemoryOption::PerNode(Memory::from_mib(amount)))
                    },
                ),
                ("nodes", highest(limits.nodes()), false, |job, amount| {
                    job.nodes = Some(NodeRange::exactly(amount as u32))
                }),
                (
                    "CPUs per node",
                    highest(limits.cpus_per_node()),
                    false,
                    |job, amount| job.cpus_per_task = Some(amount as u32),
                ),
                (
                    "GPUs per node",
                    highest(limits.gpus_per_node(&any_gpu)),
                    false,
                    |job, amount| job.gres = vec![Gres::gpu(None, amount)],
                ),
                (
                    "CPUs",
                    highest(limits.cpus_per_job()),
                    true,
                    |job, amount| job.tasks = Some(amount as u32),
                ),
                (
                    "GPUs",
                    highest(limits.gpus_per_job(&any_gpu)),
                    true,
                    |job, amount| job.gpus = vec![Gres::gpu(None, amount)],
                ),
            ];
            for (name, (maximum, is_raised), is_total, set_amount) in dimensions {
                let context = format!("seed {seed}, {}, {name}: {maximum:?}", partition.name);
                let Some(maximum) = maximum else {
                    assert!(fits(set_amount, 100_000, is_total), "{context}");
                    continue;
                };
                assert!(
                    maximum == 0 || fits(set_amount, maximum, is_total),
                    "{context}"
                );
                assert!(!fits(set_amount, maximum + 1, is_total), "{context}");
                limit_count += 1;
                raised_count += u32::from(is_raised);
            }
        }
    }
    assert!(
        limit_count > 700 && raised_count > 80,
        "{limit_count} {raised_count}"
    );
}

#[test]
fn pruned_search_finds_a_pair_exactly_when_exhaustive_search_does() {
    let mut other_pair_count = 0;
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let site = generate_accounted_site(random);
        let table = AccessTable::new(&site);
        for partition in &site.partitions {
            let mut job = Job {
                time: Some(Walltime::from_hours(pick(random, &[1, 3, 12]))),
                cpus_per_task: Some(random.u32(1..5)),
                ..build_minimal_job(Some(random.u32(1..4)))
            };
            let expected = fits_under_any_pair(&site, partition, &job);
            let mut adjustments = Vec::new();
            let report = select_account_and_qos(&table, partition, &mut job, &mut adjustments);
            assert_eq!(report.fits(), expected, "seed {seed}");
            assert_eq!(
                check_job_on_partition(&site, partition, &job).fits(),
                expected,
                "seed {seed}"
            );
            other_pair_count += u32::from(!adjustments.is_empty());
        }
    }
    assert!(other_pair_count > 80, "{other_pair_count}");
}

#[test]
fn named_account_qos_and_partition_change_only_in_a_marked_alternative() {
    let (mut plan_count, mut substitute_count) = (0, 0);
    for seed in 0..600 {
        let random = &mut Rng::with_seed(seed);
        let site = generate_accounted_site(random);
        let request = Request {
            account: Some(pick(random, &ACCOUNTS).to_owned()),
            qos: pick(random, &[None, Some("normal"), Some("long")]).map(str::to_owned),
            partitions: pick(random, &[None, Some("p1")])
                .into_iter()
                .map(str::to_owned)
                .collect(),
            ..generate_request(random)
        };
        let plans = match solve(&site, &request) {
            SolveResult::Feasible(solution) => vec![(*solution.plan, Vec::new())],
            SolveResult::Infeasible(infeasibility) => {
                let alternatives = infeasibility.alternatives.into_iter();
                alternatives
                    .map(|alternative| (alternative.plan, alternative.changes))
                    .collect()
            }
        };
        for (plan, changes) in plans {
            let keeps_partition =
                request.partitions.is_empty() || plan.job.partitions == request.partitions;
            for (is_kept, relaxation) in [
                (
                    plan.job.account == request.account,
                    Relaxation::OtherAccount,
                ),
                (
                    request.qos.is_none() || plan.job.qos == request.qos,
                    Relaxation::OtherQos,
                ),
                (keeps_partition, Relaxation::OtherPartition),
            ] {
                assert!(
                    is_kept || changes.contains(&relaxation),
                    "seed {seed}: {relaxation:?}"
                );
                substitute_count += u32::from(!is_kept);
            }
            plan_count += u32::from(changes.is_empty());
        }
    }
    assert!(
        plan_count > 40 && substitute_count > 40,
        "{plan_count} {substitute_count}"
    );
}
