//! Whether a partition has enough nodes that can hold a job, and what the job then gets.

use std::cmp::Reverse;

use sask_facts::job::MemoryOption;
use sask_facts::site::{KnownBound, NodeGroup, Partition, Resource};
use sask_facts::{Gres, Job, Memory, Site, hostlist};

use super::bound::{Bound, count_gres, get_node_memory, may_be_unpublished};
use super::requirements::ResourceRequirements;
use super::{LimitReport, UnknownLimit, Violation};

/// Slurm counts a node's CPUs in 16 bits, which bounds a node of unknown size too.
pub(super) const MAX_CPUS_PER_NODE: u32 = u16::MAX as u32;

/// What Slurm allocates to a job. If the partition's nodes differ, the smallest allocation.
#[derive(Clone, Debug, PartialEq)]
pub struct Allocation<'a> {
    pub nodes: u64,
    pub cpus: u64,
    pub gpus: u64,
    /// Before Slurm rounds up to whole cores or nodes.
    pub requested_cpus: u64,
    pub requested_gpus: u64,
    /// On each node, if it is known.
    pub memory_per_node: Option<Memory>,
    /// By `--mem=0`, or by default.
    pub has_all_memory: bool,
    pub is_exclusive: bool,
    /// `MaxMemPerCPU` made Slurm add CPUs.
    pub is_raised_by_memory: bool,
    /// The node groups that can hold the job.
    pub groups: Vec<&'a NodeGroup>,
    pub eligible_node_count: Option<u64>,
}

/// The resources of one node group that are available to the job.
#[derive(Clone, Copy)]
struct NodeCapacity<'a> {
    group: &'a NodeGroup,
    nodes: u64,
    cpus: u64,
    gpus: u64,
    memory: Memory,
}

struct NodeMatcher<'a, 'j> {
    site: &'a Site,
    partition: &'a Partition,
    job: &'j Job,
    first_group: Option<&'a NodeGroup>,
    requirements: ResourceRequirements,
}

pub(super) fn check_nodes<'a>(
    site: &'a Site,
    partition: &'a Partition,
    job: &Job,
    report: &mut LimitReport<'a>,
) {
    let first_group = site
        .iter_node_groups(partition)
        .next()
        .map(|(group, _)| group);
    let matcher = NodeMatcher {
        site,
        partition,
        job,
        first_group,
        requirements: ResourceRequirements::new(partition, first_group, job),
    };
    let selection = if partition.nodes.is_empty() {
        Err(None)
    } else {
        matcher.select_nodes(Bound::Upper).map_err(Some)
    };
    let nodes = selection
        .as_ref()
        .map_or(matcher.requirements.min_nodes, |(nodes, _)| *nodes);
    let qos = report.accounting.qos;
    let max = partition
        .max_nodes
        .filter(|_| !qos.is_some_and(|qos| qos.overrides_max_nodes));
    let min = partition
        .min_nodes
        .filter(|_| !qos.is_some_and(|qos| qos.overrides_min_nodes));
    let exceeded_max_nodes = max.filter(|max| nodes > u64::from(*max));
    report
        .violations
        .extend(exceeded_max_nodes.map(|max| Violation::TooManyNodes {
            requested: nodes,
            maximum: max,
        }));
    report
        .violations
        .extend(
            min.filter(|min| nodes < u64::from(*min))
                .map(|min| Violation::TooFewNodes {
                    requested: nodes,
                    minimum: min,
                }),
        );
    match selection {
        Ok((nodes, capacities)) => {
            matcher.add_unknown_limits(&capacities, max, &mut report.unknown_limits);
            report.allocation = Some(matcher.build_allocation(nodes, capacities));
        }
        Err(None) => report.unknown_limits.push(UnknownLimit::Hardware),
        Err(Some(Violation::TooFewEligibleNodes { .. })) if exceeded_max_nodes.is_some() => {}
        Err(Some(violation)) => report.violations.push(violation),
    }
}

impl<'a> NodeMatcher<'a, '_> {
    /// The minimum node count for the job, and the node groups that can hold it.
    fn select_nodes(&self, bound: Bound) -> Result<(u64, Vec<NodeCapacity<'a>>), Violation<'a>> {
        let (requirements, job) = (&self.requirements, self.job);
        let mut capacities: Vec<_> = self
            .site
            .iter_node_groups(self.partition)
            .map(|(group, count)| self.get_capacity(group, count, bound))
            .collect();
        if let Some(constraint) = &job.constraint {
            // Slurm refuses a feature that no node has, even as one of several choices.
            let exists = constraint
                .features()
                .all(|name| self.site.nodes.iter().any(|group| group.has_feature(name)));
            capacities.retain(|capacity| {
                exists && constraint.matches_features(|name| capacity.group.has_feature(name))
            });
            if capacities.is_empty() {
                return Err(Violation::NoFeature {
                    constraint: constraint.to_string(),
                });
            }
        }
        for gres in job
            .gres
            .iter()
            .chain(&job.gpus)
            .chain(&job.gpus_per_task)
            .filter(|gres| gres.count > 0)
        {
            capacities.retain(|capacity| count_gres(self.site, capacity.group, gres, bound) > 0);
            if capacities.is_empty() {
                return Err(Violation::NoGres {
                    name: gres.name.clone(),
                    kind: gres.gres_type.clone(),
                });
            }
        }
        for gres in &job.gres {
            retain_sufficient(&mut capacities, |capacity| {
                (
                    gres.count,
                    count_gres(self.site, capacity.group, gres, bound),
                )
            })
            .map_err(|(requested, maximum)| Violation::GresPerNode {
                name: gres.name.clone(),
                requested,
                maximum,
            })?;
        }
        retain_sufficient(&mut capacities, |capacity| {
            (requirements.min_gpus_per_node, capacity.gpus)
        })
        .map_err(|(requested, maximum)| Violation::GresPerNode {
            name: "gpu".to_owned(),
            requested,
            maximum,
        })?;
        let is_explicit = job.memory.is_some();
        if let Some((requested, maximum)) = self
            .memory_as_submitted()
            .zip(self.partition.max_memory_per_node)
            .filter(|(requested, maximum)| requested > maximum)
        {
            return Err(Violation::MemoryPerNode {
                requested,
                maximum,
                is_explicit,
            });
        }
        retain_sufficient(&mut capacities, |capacity| {
            (
                self.min_memory_per_node(capacity).mib(),
                capacity.memory.mib(),
            )
        })
        .map_err(|(requested, maximum)| Violation::MemoryPerNode {
            requested: Memory::from_mib(requested),
            maximum: Memory::from_mib(maximum),
            is_explicit,
        })?;
        let exclusive_cpus = |capacity: &NodeCapacity| {
            capacity
                .group
                .cpus
                .exact()
                .filter(|_| requirements.is_exclusive)
                .map_or(0, u64::from)
        };
        retain_sufficient(&mut capacities, |capacity| {
            (
                self.min_cpus_per_node(capacity.group)
                    .max(exclusive_cpus(capacity)),
                capacity.cpus,
            )
        })
        .map_err(|(requested, maximum)| Violation::CpusPerNode {
            requested,
            maximum,
            is_raised_by_memory: requirements.is_raised_by_memory,
        })?;
        self.check_named_nodes(&capacities)?;
        let eligible_node_count = self.count_eligible_nodes(&capacities);
        if eligible_node_count < requirements.min_nodes {
            let is_whole_partition =
                self.site
                    .count_nodes(self.partition)
                    .is_some_and(|partition_node_count| {
                        u64::from(partition_node_count) == eligible_node_count
                    });
            return Err(Violation::TooFewEligibleNodes {
                requested: requirements.min_nodes,
                maximum: eligible_node_count,
                is_whole_partition,
            });
        }
        let max_nodes = requirements.max_nodes.min(eligible_node_count);
        capacities.sort_by_key(|capacity| Reverse(self.max_gpus_and_tasks(capacity).1));
        let by_tasks = self.count_required_nodes(&capacities, max_nodes);
        if requirements.distributable_gpus == 0 {
            return Ok((by_tasks?, capacities));
        }
        capacities.sort_by_key(|capacity| Reverse(self.max_gpus_and_tasks(capacity).0));
        let nodes = match (by_tasks, self.count_required_nodes(&capacities, max_nodes)) {
            (Ok(one), Ok(other)) => one.min(other),
            (by_tasks, by_gpus) => by_tasks.or(by_gpus)?,
        };
        Ok((nodes, capacities))
    }

    fn get_capacity(
        &self,
        group: &'a NodeGroup,
        count: Option<u32>,
        bound: Bound,
    ) -> NodeCapacity<'a> {
        let whole_partition = self
            .partition
            .node_count
            .filter(|_| self.partition.nodes.len() == 1);
        let mut nodes = bound.resolve_count(
            count
                .or(whole_partition)
                .map_or(KnownBound::Unknown, KnownBound::Exactly),
        );
        if let (Some(excluded), Some(hosts)) = (&self.job.exclude, &group.hosts) {
            let all_hosts = hostlist::expand_hosts(hosts).unwrap_or_default();
            nodes = nodes.min(
                all_hosts
                    .iter()
                    .filter(|host| !hostlist::contains_host(excluded, host))
                    .count() as u64,
            );
        }
        let mut requests = self.job.gpu_requests();
        let any = Gres::gpu(None, 1);
        let counted_gres = requests
            .next()
            .filter(|_| requests.next().is_none())
            .unwrap_or(&any);
        let memory = get_node_memory(group, bound);
        // The site chooses its default memory to fit, so that needs no lower bound.
        let memory = if self.job.memory.is_none() {
            get_node_memory(group, Bound::Upper)
        } else {
            memory
        };
        NodeCapacity {
            group,
            nodes,
            cpus: bound.resolve_count(group.cpus).min(
                self.partition
                    .max_cpus_per_node
                    .unwrap_or(MAX_CPUS_PER_NODE)
                    .into(),
            ),
            gpus: count_gres(self.site, group, counted_gres, bound),
            memory,
        }
    }

    fn allocated_cpus_per_task(&self, group: &NodeGroup) -> u64 {
        let threads = group
            .threads_per_core
            .filter(|_| self.site.one_task_per_core)
            .map_or(1, u64::from)
            .max(1);
        self.requirements
            .cpus_per_task
            .div_ceil(threads)
            .saturating_mul(threads)
    }

    fn min_cpus_per_node(&self, group: &NodeGroup) -> u64 {
        let requirements = &self.requirements;
        // A job on whole nodes gets all their GPUs, and needs CPUs for each.
        let all_gpus = group
            .gpus
            .iter()
            .filter_map(|gpu| gpu.count.exact())
            .map(u64::from)
            .sum();
        let gpus = if requirements.is_exclusive && requirements.min_gpus_per_node > 0 {
            requirements.min_gpus_per_node.max(all_gpus)
        } else {
            requirements.min_gpus_per_node
        };
        requirements.required_cpus(0, gpus).max(
            requirements
                .min_tasks_per_node
                .saturating_mul(self.allocated_cpus_per_task(group)),
        )
    }

    fn min_memory_per_node(&self, capacity: &NodeCapacity) -> Memory {
        let requirements = &self.requirements;
        requirements.required_memory(
            requirements.allocated_cpus(capacity.group, self.min_cpus_per_node(capacity.group)),
            requirements.min_gpus_per_node,
        )
    }

    /// The amount that Slurm compares with `MaxMemPerNode`. It does so only at submission, with the
    /// fewest tasks per node, so a node may later allocate more.
    fn memory_as_submitted(&self) -> Option<Memory> {
        match self.requirements.required_memory? {
            _ if self.requirements.requires_all_memory() => self.first_group?.memory.exact(),
            MemoryOption::PerCpu(size) if self.requirements.is_exclusive => {
                Some(size.saturating_mul(self.first_group?.cpus.exact()?.into()))
            }
            memory => {
                let requirements = &self.requirements;
                let spread = self.job.nodes.map_or(1, |_| {
                    requirements
                        .distributable_tasks
                        .div_ceil(requirements.max_nodes)
                });
                let tasks = spread.max(self.job.tasks_per_node.map_or(1, u64::from));
                Some(memory.compute_per_node(
                    tasks.saturating_mul(requirements.cpus_per_task),
                    requirements.min_gpus_per_node,
                ))
            }
        }
    }

    /// The most GPUs and tasks that one such node can hold.
    fn max_gpus_and_tasks(&self, capacity: &NodeCapacity) -> (u64, u64) {
        let requirements = &self.requirements;
        let divide_or_max =
            |available: u64, unit_size: u64| available.checked_div(unit_size).unwrap_or(u64::MAX);
        let threads = u64::from(capacity.group.threads_per_core.unwrap_or(1)).max(1);
        let (mut cpus, mut gpus) = (capacity.cpus, capacity.gpus);
        match requirements.required_memory {
            Some(MemoryOption::PerCpu(size)) => {
                cpus =
                    cpus.min(divide_or_max(capacity.memory.mib(), size.mib()) / threads * threads)
            }
            Some(MemoryOption::PerGpu(size)) => {
                gpus = gpus.min(divide_or_max(capacity.memory.mib(), size.mib()))
            }
            _ => {}
        }
        let tasks = divide_or_max(cpus, self.allocated_cpus_per_task(capacity.group))
            .min(requirements.max_tasks_per_node)
            .min(divide_or_max(gpus, requirements.gpus_per_task));
        (
            gpus.min(divide_or_max(cpus, requirements.cpus_per_gpu))
                .min(divide_or_max(tasks, requirements.tasks_per_gpu)),
            tasks,
        )
    }

    /// Selects nodes in the order of `capacities` until they hold the distributable tasks and GPUs.
    fn count_required_nodes(
        &self,
        capacities: &[NodeCapacity],
        max_nodes: u64,
    ) -> Result<u64, Violation<'a>> {
        let requirements = &self.requirements;
        let (mut selected_count, mut gpus, mut tasks) = (0, 0u64, 0u64);
        for capacity in capacities {
            let (gpu_capacity, task_capacity) = self.max_gpus_and_tasks(capacity);
            let count_extra_nodes = |required: u64, available: u64, per_node: u64| {
                required.saturating_sub(available).div_ceil(per_node.max(1))
            };
            let required_nodes =
                count_extra_nodes(requirements.distributable_gpus, gpus, gpu_capacity).max(
                    count_extra_nodes(requirements.distributable_tasks, tasks, task_capacity),
                );
            // Where only the partition's total is published, it bounds a group that has no count.
            let has_unknown_count =
                capacity.group.count.is_none() && self.covers_partition(capacities);
            let nodes = required_nodes
                .min(if has_unknown_count {
                    max_nodes
                } else {
                    capacity.nodes
                })
                .min(max_nodes - selected_count);
            selected_count += nodes;
            gpus = gpus.saturating_add(nodes.saturating_mul(gpu_capacity));
            tasks = tasks.saturating_add(nodes.saturating_mul(task_capacity));
        }
        let cpus = |tasks: u64| tasks.saturating_mul(requirements.cpus_per_task);
        if gpus < requirements.distributable_gpus {
            Err(Violation::TotalCapacity {
                resource: Resource::Gpus(None),
                requested: requirements.distributable_gpus,
                maximum: gpus,
                nodes: selected_count,
            })
        } else if tasks < requirements.distributable_tasks {
            Err(Violation::TotalCapacity {
                resource: Resource::Cpus,
                requested: cpus(requirements.distributable_tasks),
                maximum: cpus(tasks),
                nodes: selected_count,
            })
        } else {
            Ok(selected_count.max(requirements.min_nodes))
        }
    }

    fn covers_partition(&self, capacities: &[NodeCapacity]) -> bool {
        capacities.len() == self.partition.nodes.len() && self.job.exclude.is_none()
    }

    /// The total node count of `capacities`.
    fn count_eligible_nodes(&self, capacities: &[NodeCapacity]) -> u64 {
        let sum = capacities
            .iter()
            .fold(0u64, |sum, capacity| sum.saturating_add(capacity.nodes));
        match self.partition.node_count.map(u64::from) {
            Some(partition_node_count) if self.covers_partition(capacities) => partition_node_count,
            Some(partition_node_count) => sum.min(partition_node_count),
            None => sum,
        }
    }

    /// Every node of `--nodelist` must be one that can serve the job.
    fn check_named_nodes(&self, capacities: &[NodeCapacity]) -> Result<(), Violation<'a>> {
        let Some(named) = self
            .job
            .nodelist
            .as_deref()
            .filter(|list| !list.contains('/'))
        else {
            return Ok(());
        };
        let is_eligible = |host: &str| {
            capacities.iter().any(|capacity| {
                capacity
                    .group
                    .hosts
                    .as_deref()
                    .is_none_or(|hosts| hostlist::contains_host(hosts, host))
            })
        };
        let ineligible_host = hostlist::expand_hosts(named)
            .unwrap_or_default()
            .into_iter()
            .find(|host| !is_eligible(host));
        ineligible_host.map_or(Ok(()), |host| Err(Violation::IneligibleNode { host }))
    }

    /// Adds the unpublished figures, unless the job fits on their lower bounds.
    fn add_unknown_limits(
        &self,
        upper_capacities: &[NodeCapacity<'a>],
        max_nodes: Option<u32>,
        unknown_limits: &mut Vec<UnknownLimit<'a>>,
    ) {
        if self.partition.nodes_unconfirmed && !self.covers_partition(upper_capacities) {
            unknown_limits.push(if self.job.requests_gpus() {
                UnknownLimit::PartitionGpuTypes
            } else {
                UnknownLimit::PartitionNodeTypes
            });
        }
        let has_untyped_gpus = |capacity: &NodeCapacity| {
            capacity
                .group
                .gpus
                .iter()
                .all(|gpu| gpu.gres_type.is_none())
        };
        if self.job.gpu_requests().any(|gres| gres.gres_type.is_some())
            && upper_capacities.iter().all(has_untyped_gpus)
        {
            unknown_limits.push(UnknownLimit::GpuTypeNames);
        }
        let unpublished_gres =
            (self.job.gres.iter()).filter(|gres| may_be_unpublished(self.site, gres));
        unknown_limits
            .extend(unpublished_gres.map(|gres| UnknownLimit::OtherGres(gres.name.clone())));
        let is_fully_published = |capacity: &NodeCapacity| {
            let group = capacity.group;
            let gpus = group.gpus.iter().all(|gpu| gpu.count.exact().is_some());
            gpus && group.count.is_some()
                && group.cpus.exact().is_some()
                && group.memory.exact().is_some()
        };
        if upper_capacities.iter().all(is_fully_published) {
            return;
        }
        let lower_capacities: Vec<_> = upper_capacities
            .iter()
            .map(|capacity| self.get_capacity(capacity.group, capacity.group.count, Bound::Lower))
            .collect();
        let requirements = &self.requirements;
        let initial_count = unknown_limits.len();
        if lower_capacities
            .iter()
            .all(|capacity| capacity.gpus < requirements.min_gpus_per_node)
        {
            unknown_limits.push(UnknownLimit::GpusPerNode);
        }
        let memory_depends_on_node_cpus = requirements.is_exclusive
            && self
                .job
                .memory
                .is_some_and(|memory| matches!(memory, MemoryOption::PerCpu(_)));
        if lower_capacities.iter().all(|capacity| {
            capacity.cpus < self.min_cpus_per_node(capacity.group)
                || memory_depends_on_node_cpus && capacity.group.cpus.exact().is_none()
        }) {
            unknown_limits.push(UnknownLimit::CpusPerNode);
        }
        if lower_capacities
            .iter()
            .all(|capacity| capacity.memory < self.min_memory_per_node(capacity))
        {
            unknown_limits.push(UnknownLimit::MemoryPerNode);
        }
        let distributable_limit = || {
            if requirements.distributable_gpus > 0 {
                UnknownLimit::GpusPerNode
            } else {
                UnknownLimit::CpusPerNode
            }
        };
        let unknown_limit = match self.select_nodes(Bound::Lower) {
            Ok((nodes, _)) if max_nodes.is_none_or(|max| nodes <= max.into()) => None,
            Ok(_) | Err(Violation::TotalCapacity { .. }) => Some(distributable_limit()),
            Err(Violation::TooFewEligibleNodes { .. }) => Some(UnknownLimit::NodeCount),
            Err(_) if unknown_limits.len() == initial_count => Some(UnknownLimit::Hardware),
            Err(_) => None,
        };
        unknown_limits
            .extend(unknown_limit.filter(|unknown_limit| !unknown_limits.contains(unknown_limit)));
    }

    fn build_allocation(&self, nodes: u64, capacities: Vec<NodeCapacity<'a>>) -> Allocation<'a> {
        let requirements = &self.requirements;
        let minimum_of = |get_amount: &dyn Fn(&NodeCapacity) -> u64| {
            capacities.iter().map(get_amount).min().unwrap_or(0)
        };
        let tasks = requirements
            .distributable_tasks
            .max(nodes.saturating_mul(requirements.min_tasks_per_node));
        let requested_gpus = requirements
            .distributable_gpus
            .max(nodes.saturating_mul(requirements.min_gpus_per_node))
            .max(tasks.saturating_mul(requirements.gpus_per_task));
        let all_gpus = minimum_of(&|capacity| {
            capacity
                .group
                .gpus
                .iter()
                .map(|gpu| Bound::Lower.resolve_count(gpu.count))
                .sum()
        });
        let cpus_per_node = minimum_of(&|capacity| {
            requirements.allocated_cpus(capacity.group, self.min_cpus_per_node(capacity.group))
        });
        let requested_cpus = requirements.required_cpus(tasks, requested_gpus);
        let cpus = requested_cpus.max(nodes.saturating_mul(cpus_per_node));
        let memory_per_node = if requirements.requires_all_memory() {
            capacities
                .iter()
                .map(|capacity| capacity.group.nominal_memory())
                .min()
                .flatten()
                .max(self.memory_as_submitted())
        } else {
            requirements.required_memory.map(|_| {
                requirements.required_memory(cpus.div_ceil(nodes), requested_gpus.div_ceil(nodes))
            })
        };
        let is_count_known = capacities
            .iter()
            .all(|capacity| capacity.group.count.is_some())
            || self.covers_partition(&capacities);
        Allocation {
            nodes,
            cpus,
            gpus: requested_gpus.max(if requirements.is_exclusive {
                nodes.saturating_mul(all_gpus)
            } else {
                0
            }),
            requested_cpus,
            requested_gpus,
            memory_per_node,
            has_all_memory: requirements.requires_all_memory(),
            is_exclusive: requirements.is_exclusive,
            is_raised_by_memory: requirements.is_raised_by_memory,
            eligible_node_count: Some(self.count_eligible_nodes(&capacities))
                .filter(|eligible_node_count| is_count_known && *eligible_node_count < u64::MAX),
            groups: capacities
                .into_iter()
                .map(|capacity| capacity.group)
                .collect(),
        }
    }
}

/// Keeps the capacities whose available amount covers the requested one. If none does, returns both
/// amounts of the closest.
fn retain_sufficient(
    capacities: &mut Vec<NodeCapacity>,
    requested_and_available: impl Fn(&NodeCapacity) -> (u64, u64),
) -> Result<(), (u64, u64)> {
    let closest = capacities
        .iter()
        .map(&requested_and_available)
        .min_by_key(|(requested, available)| requested.saturating_sub(*available));
    capacities.retain(|capacity| matches!(requested_and_available(capacity), (requested, available) if requested <= available));
    closest
        .filter(|_| capacities.is_empty())
        .map_or(Ok(()), Err)
}
