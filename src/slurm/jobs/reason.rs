//! The pending reasons that name a limit, from Slurm's `src/common/job_state_reason.c`.

use sask_facts::site::Resource;

/// The limit that slurmctld holds a pending job for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LimitReason {
    Time,
    /// Also reported while too many of the partition's nodes are down.
    NodeCount,
    /// The partition's nodes cannot hold the job.
    Hardware,
    /// Any limit of the partition: slurmctld reports this until the scheduler first evaluates the job.
    PartitionConfig,
    Account,
    Qos,
    TresPerJob(Resource),
    TresPerNode(Resource),
    TresMinutes(Resource),
    MinTres(Resource),
    /// A limit on the sum of several jobs, which clears unless this job exceeds it alone.
    TresSum(Resource),
}

impl LimitReason {
    /// `None` for a reason that names no limit on the request, such as `Priority` or `PartitionDown`.
    pub fn parse(reason: &str) -> Option<Self> {
        let reason = reason.to_ascii_lowercase().replace(['_', ' '], "");
        Some(match reason.as_str() {
            "partitiontimelimit"
            | "qosmaxwalldurationperjoblimit"
            | "assocmaxwalldurationperjoblimit" => Self::Time,
            "partitionnodelimit" => Self::NodeCount,
            "partitionconfig" => Self::PartitionConfig,
            "partitioncpulimit" | "maxmemperlimit" | "badconstraints" => Self::Hardware,
            "invalidaccount" | "accountnotallowed" => Self::Account,
            "invalidqos" | "qosnotallowed" => Self::Qos,
            // slurmctld replaces the two `NotAllowed` names with a sentence.
            _ if reason.contains("qosnotpermitted") => Self::Qos,
            _ if reason.contains("accountnotpermitted")
                || reason.contains("notingrouppermitted") =>
            {
                Self::Account
            }
            _ => return Self::parse_tres_limit(&reason),
        })
    }

    /// Parses `[qos|assoc]{max|min|grp}RESOURCE[SCOPE]`.
    fn parse_tres_limit(reason: &str) -> Option<Self> {
        let limit = (reason.strip_prefix("qos").or(reason.strip_prefix("assoc"))).unwrap_or(reason);
        let (bound, rest) = limit.split_at_checked(3)?;
        let (resource, scope) = [
            ("cpu", Resource::Cpus),
            ("node", Resource::Nodes),
            ("mem", Resource::Memory),
            ("gres", Resource::Gpus(None)),
            ("billing", Resource::Billing),
        ]
        .into_iter()
        .find_map(|(name, resource)| Some((resource, rest.strip_prefix(name)?)))?;
        Some(match bound {
            "min" => Self::MinTres(resource),
            "max" | "grp" if scope.contains("min") => Self::TresMinutes(resource),
            "max" if scope.contains("perjob") => Self::TresPerJob(resource),
            "max" if scope.contains("pernode") => Self::TresPerNode(resource),
            "max" | "grp" => Self::TresSum(resource),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::LimitReason::*;
    use super::*;

    #[test]
    fn parses_the_resource_and_scope_of_a_limit() {
        for (reason, expected) in [
            ("AssocMaxWallDurationPerJobLimit", Time),
            ("QOSMaxCpuPerNode", TresPerNode(Resource::Cpus)),
            ("QOSMaxNodePerJobLimit", TresPerJob(Resource::Nodes)),
            ("AssocMaxMemMinutesPerJob", TresMinutes(Resource::Memory)),
            ("QOSMaxMemoryPerUser", TresSum(Resource::Memory)),
            ("MaxGRESPerAccount", TresSum(Resource::Gpus(None))),
            ("AssocGrpCpuLimit", TresSum(Resource::Cpus)),
            ("QOSMinCpuNotSatisfied", MinTres(Resource::Cpus)),
            (
                "Job's_QOS_not_permitted_to_use_this_partition_(a_allows_b_not_c)",
                Qos,
            ),
        ] {
            assert_eq!(LimitReason::parse(reason), Some(expected), "{reason}");
        }
    }

    #[test]
    fn transient_reasons_name_no_limit() {
        let reasons = "None Priority Resources BeginTime Dependency JobHeldAdmin PartitionDown PartitionInactive \
                       QOSMaxJobsPerUserLimit AssocGrpJobsLimit ReqNodeNotAvail,_UnavailableNodes:n1 Licenses é";
        for reason in reasons.split(' ') {
            assert_eq!(LimitReason::parse(reason), None, "{reason}");
        }
    }
}
