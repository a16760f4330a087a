//! Words for violated and unknown limits, with the name of the Slurm parameter behind each.

use sask_facts::site::{Partition, Resource};
use sask_facts::{Memory, Walltime};

use super::quantity::{format_amount, format_resource_hours, format_scope};
use super::request::{format_requested_memory, format_requested_time};
use crate::limits::{LimitScope, LimitSource, UnknownLimit, Violation};
use crate::solver::request::DisplayUnits;
use crate::util::prose::{join_truncated, pluralize};

/// Where a job was checked, and the units in which its user gave it.
pub(super) struct ViolationContext<'a> {
    /// `partition gpu8`, `partitions a and b`, or the site's name.
    location: String,
    /// Stands for `location` after its first mention.
    back_reference: &'static str,
    partition: Option<&'a Partition>,
    units: DisplayUnits,
}

impl<'a> ViolationContext<'a> {
    /// `partitions` have the same violations. With none that has a name, `site_name` stands in.
    pub(super) fn new(site_name: &str, partitions: &[&'a Partition], units: DisplayUnits) -> Self {
        let names: Vec<_> = partitions
            .iter()
            .map(|partition| &partition.name)
            .filter(|name| !name.is_empty())
            .collect();
        let location = match names[..] {
            [] if site_name.is_empty() => "this cluster".to_owned(),
            [] => site_name.to_owned(),
            [name] => format!("partition {name}"),
            _ => format!("partitions {}", join_truncated(&names, "and")),
        };
        let back_reference = match names.len() {
            0 => "this cluster",
            1 => "that partition",
            _ => "those partitions",
        };
        Self {
            location,
            back_reference,
            partition: partitions.first().copied(),
            units,
        }
    }

    pub(super) fn location(&self) -> &str {
        &self.location
    }

    /// One clause for each violation, joined by semicolons.
    pub(super) fn describe_all(&self, violations: &[Violation]) -> String {
        let later_context = Self {
            location: self.back_reference.to_owned(),
            ..*self
        };
        let contexts = std::iter::once(self).chain(std::iter::repeat(&later_context));
        let clauses: Vec<_> = contexts
            .zip(violations)
            .map(|(context, violation)| context.describe(violation))
            .collect();
        clauses.join("; ")
    }

    /// A clause that starts in lower case.
    pub(super) fn describe(&self, violation: &Violation) -> String {
        let location = &self.location;
        let is_partition_limit = violation
            .to_comparison(self.partition)
            .is_some_and(|comparison| comparison.source == LimitSource::Partition);
        match violation {
            Violation::OptionRequired(option) => {
                format!("every job on {location} must give --{}", option.as_str())
            }
            Violation::NoSuchPartition { name, suggestion } => {
                let suggestion = suggestion
                    .map(|name| format!(" (did you mean {name}?)"))
                    .unwrap_or_default();
                format!("{location} has no partition {name}{suggestion}")
            }
            Violation::PartitionClosed => format!("no new jobs are accepted in {location}"),
            Violation::NeedsReservation => format!("jobs in {location} need a reservation"),
            Violation::NeedsGpu => format!("only jobs with a GPU run in {location}"),
            Violation::GroupDenied { allowed } => format!(
                "only members of {} may use {location}",
                join_truncated(allowed, "or")
            ),
            Violation::NoAccount => "you have no Slurm account on this cluster".to_owned(),
            Violation::AccountNotGranted { account } => {
                format!("you cannot use account {account} in {location}")
            }
            Violation::AccountDenied {
                account,
                allowed: [],
            } => format!("account {account} is denied in {location}"),
            Violation::AccountDenied { account, allowed } => {
                format!(
                    "only account {} may use {location}, not {account}",
                    join_truncated(allowed, "or")
                )
            }
            Violation::NoSuchQos { qos } => format!("there is no QOS {qos}"),
            Violation::QosNotGranted { qos, granted } => {
                format!(
                    "you lack QOS {qos} (you have {})",
                    join_truncated(granted, "and")
                )
            }
            Violation::QosDenied { qos, allowed: [] } => {
                format!("QOS {qos} is denied in {location}")
            }
            Violation::QosDenied { qos, allowed } => {
                format!(
                    "only QOS {} may use {location}, not {qos}",
                    join_truncated(allowed, "or")
                )
            }
            Violation::Time {
                requested,
                maximum,
                source,
            } => self.describe_time(*requested, *maximum, *source),
            Violation::TooManyNodes { requested, maximum } => {
                format!(
                    "{requested} nodes exceed the {maximum}-node limit (MaxNodes) of {location}"
                )
            }
            Violation::TooFewNodes { requested, minimum } => {
                format!(
                    "jobs in {location} need at least {minimum} nodes (MinNodes), not {requested}"
                )
            }
            Violation::NoFeature { constraint } => {
                format!("no node in {location} matches the constraint {constraint}")
            }
            Violation::NoGres { name, kind } => {
                let resource = match kind {
                    Some(gres_type) => format!("{name}:{gres_type}"),
                    None if name == "gpu" => "a GPU".to_owned(),
                    None => format!("a resource named {name}"),
                };
                format!("no suitable node in {location} has {resource}")
            }
            Violation::GresPerNode {
                name,
                requested,
                maximum,
            } => {
                let amount = if name == "gpu" {
                    pluralize(*maximum, "GPU")
                } else {
                    format!("{maximum} of {name}")
                };
                format!("a node in {location} has at most {amount}, not {requested}")
            }
            Violation::CpusPerNode {
                requested,
                maximum,
                is_raised_by_memory: true,
            } => format!(
                "this much memory takes {requested} CPUs (MaxMemPerCPU), and a node in {location} has {maximum}"
            ),
            Violation::CpusPerNode {
                requested, maximum, ..
            } if is_partition_limit => {
                format!(
                    "{requested} CPUs per node exceed the limit of {maximum} (MaxCPUsPerNode) of {location}"
                )
            }
            Violation::CpusPerNode {
                requested, maximum, ..
            } => {
                format!(
                    "a node in {location} has at most {}, not {requested}",
                    pluralize(*maximum, "CPU")
                )
            }
            Violation::MemoryPerNode {
                requested,
                maximum,
                is_explicit,
            } => self.describe_memory(*requested, *maximum, *is_explicit, is_partition_limit),
            Violation::IneligibleNode { host } => {
                format!("{host} is not a node of {location} that can hold the job")
            }
            Violation::TooFewEligibleNodes {
                requested,
                maximum,
                is_whole_partition: true,
            } => {
                format!(
                    "the job needs {}, of {maximum} in total in {location}",
                    pluralize(*requested, "node")
                )
            }
            Violation::TooFewEligibleNodes {
                requested, maximum, ..
            } => {
                format!(
                    "only {} in {location} can hold the job, not {requested}",
                    pluralize(*maximum, "node")
                )
            }
            Violation::TotalCapacity {
                resource,
                requested,
                maximum,
                nodes,
            } => format!(
                "{} in {location} can provide at most {}, not {requested}",
                pluralize(*nodes, "node"),
                format_amount(resource, *maximum)
            ),
            Violation::Quota {
                source,
                scope,
                resource,
                requested,
                limit,
            } => self.describe_quota(*source, *scope, resource, *requested, *limit),
            Violation::ArrayIndex { size: 0, .. } => {
                "job arrays are disabled (MaxArraySize)".to_owned()
            }
            Violation::ArrayIndex { requested, size } => {
                format!(
                    "array index {requested} exceeds the highest, {} (MaxArraySize)",
                    size - 1
                )
            }
            Violation::ArrayTasks {
                requested,
                maximum,
                source,
            } => {
                let limit = match source {
                    LimitSource::Slurm => format!(
                        "an array may have {} (max_array_tasks)",
                        pluralize(*maximum, "task")
                    ),
                    _ => format!(
                        "{} allows {} (MaxSubmitJobs)",
                        self.name_source(*source),
                        pluralize(*maximum, "submitted job")
                    ),
                };
                format!("{limit}; this array has {}", pluralize(*requested, "task"))
            }
        }
    }

    /// `QOS long in partition cpu`.
    fn name_source(&self, source: LimitSource) -> String {
        match source {
            LimitSource::Qos(name) => format!("QOS {name} in {}", self.location),
            LimitSource::Account(name) => format!("account {name} in {}", self.location),
            LimitSource::Slurm => "Slurm".to_owned(),
            LimitSource::Hardware | LimitSource::Partition => self.location.clone(),
        }
    }

    fn describe_time(&self, requested: Walltime, maximum: Walltime, source: LimitSource) -> String {
        let requested = match requested {
            Walltime::MAX => "unlimited time".to_owned(),
            _ => format_requested_time(requested, self.units),
        };
        let parameter = match source {
            LimitSource::Slurm => {
                return format!("{requested} exceeds the longest time that Slurm can store");
            }
            LimitSource::Hardware | LimitSource::Partition => "MaxTime",
            LimitSource::Qos(_) | LimitSource::Account(_) => "MaxWall",
        };
        format!(
            "{requested} exceeds the {maximum} limit ({parameter}) of {}",
            self.name_source(source)
        )
    }

    fn describe_memory(
        &self,
        requested: Memory,
        maximum: Memory,
        is_explicit: bool,
        is_partition_limit: bool,
    ) -> String {
        let is_whole_gb = |size: Memory| size.mib().is_multiple_of(1024);
        // One MB below a round size stands for "less than what is installed".
        let installed = Some(Memory::from_mib(maximum.mib().saturating_add(1)))
            .filter(|size| is_whole_gb(*size));
        let mut amount = format_requested_memory(requested, self.units);
        if is_whole_gb(requested) && !is_whole_gb(installed.unwrap_or(maximum)) {
            amount += &format!(" ({} MB)", requested.mib());
        }
        if !is_explicit {
            amount.insert_str(0, "the default of ");
        }
        let location = &self.location;
        match installed {
            _ if is_partition_limit => format!(
                "{amount} per node exceeds the {maximum} limit (MaxMemPerNode) of {location}"
            ),
            Some(installed) => {
                format!("a node in {location} provides less than {installed}, not {amount}")
            }
            None => format!("a node in {location} provides at most {maximum}, not {amount}"),
        }
    }

    fn describe_quota(
        &self,
        source: LimitSource,
        scope: LimitScope,
        resource: &Resource,
        requested: u64,
        limit: u64,
    ) -> String {
        let format = if scope == LimitScope::Minutes {
            format_resource_hours
        } else {
            format_amount
        };
        let verb = if scope == LimitScope::MinPerJob {
            "requires"
        } else {
            "allows"
        };
        format!(
            "{} {verb} {} {}; this job {} {}",
            self.name_source(source),
            format(resource, limit),
            format_scope(scope),
            if scope == LimitScope::MinPerJob {
                "has"
            } else {
                "needs"
            },
            format(resource, requested)
        )
    }
}

/// A noun phrase for what is not known.
pub(super) fn describe_unknown_limit(limit: &UnknownLimit) -> String {
    match limit {
        UnknownLimit::PartitionExists => "whether the partition exists",
        UnknownLimit::PartitionDown => "when the partition, which is down, will start jobs again",
        UnknownLimit::PartitionNames => "the names of the partitions",
        UnknownLimit::DefaultPartition => "the default partition",
        UnknownLimit::TimeLimit => "the time limit",
        UnknownLimit::ArraySize => "the largest job array (Slurm's default is 1001 tasks)",
        UnknownLimit::Hardware => "the size of its nodes",
        UnknownLimit::CpusPerNode => "how many CPUs a node has",
        UnknownLimit::GpusPerNode => "how many GPUs a node has",
        UnknownLimit::MemoryPerNode => "how much memory a node provides",
        UnknownLimit::NodeCount => "how many such nodes there are",
        UnknownLimit::PartitionGpuTypes => "which GPU types the partition holds",
        UnknownLimit::PartitionNodeTypes => "which types of node the partition holds",
        UnknownLimit::GpuTypeNames => "the names of the GPU types",
        UnknownLimit::OtherGres(name) => return format!("whether its nodes have {name}"),
        UnknownLimit::GpuModel => "the GPU model",
        UnknownLimit::GpuMemory => "the memory of these GPUs",
        UnknownLimit::Accounting => "the limits of QOS and accounts",
        UnknownLimit::QosLimits(name) => return format!("the limits of QOS {name}"),
        UnknownLimit::Group(allowed) => {
            return format!(
                "whether you are a member of {}",
                join_truncated(allowed, "or")
            );
        }
        UnknownLimit::Account(allowed) => {
            return format!("whether you have account {}", join_truncated(allowed, "or"));
        }
        UnknownLimit::QosAccess(name) => return format!("whether you may use QOS {name}"),
        UnknownLimit::DefaultQos([]) => "whether your default QOS is allowed",
        UnknownLimit::DefaultQos(allowed) => {
            return format!(
                "whether your default QOS is {}",
                join_truncated(allowed, "or")
            );
        }
    }
    .to_owned()
}
