//! Parses a node's resources from its line in `slurm.conf` or its record in `scontrol show node`.

use std::collections::BTreeMap;

use sask_facts::site::{KnownBound, NodeGroup};
use sask_facts::{Gres, Memory, hostlist};

use super::gpus;
use super::value::{FieldAccess, ValueResult, equals_any, format_invalid_value, split_items};
use crate::slurm::KeyValueRecord;

/// Nodes with equal hardware form one group, whatever their current state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct NodeHardware {
    cpus: u32,
    pub sockets: u32,
    /// CPUs in a core: 1 where `CPUs` counts cores rather than threads.
    threads_per_core: u32,
    memory: Memory,
    /// Counts by name and type.
    gres: BTreeMap<(String, Option<String>), u64>,
    features: Vec<String>,
}

/// A node's processors, including those reserved for the system.
struct CpuTopology {
    cpus: u32,
    sockets: u32,
    cores_per_socket: u32,
}

impl NodeHardware {
    /// `None` for a node in the state `FUTURE`, which does not exist yet.
    pub(super) fn from_conf(record: &KeyValueRecord) -> ValueResult<Option<Self>> {
        let threads = parse_count(record, "ThreadsPerCore")?.unwrap_or(1);
        let cores_per_socket = parse_count(record, "CoresPerSocket")?.unwrap_or(1);
        let boards = parse_count(record, "Boards")?.unwrap_or(1);
        let configured_cpus = parse_count(record, "CPUs")?.or(parse_count(record, "Procs")?);
        // Missing values are inferred and inconsistent ones corrected, as slurmctld does.
        let per_socket = cores_per_socket * threads;
        let sockets = (parse_count(record, "SocketsPerBoard")?.map(|sockets| sockets * boards))
            .or(parse_count(record, "Sockets")?)
            .or(configured_cpus
                .filter(|cpus| cpus % per_socket == 0)
                .map(|cpus| cpus / per_socket))
            .unwrap_or(boards);
        let total_threads = sockets
            .checked_mul(per_socket)
            .ok_or("the node has more CPUs than Slurm can hold")?;
        let cpus = configured_cpus
            .filter(|cpus| [sockets, sockets * cores_per_socket].contains(cpus))
            .unwrap_or(total_threads);
        Self::from_record(
            record,
            CpuTopology {
                cpus,
                sockets,
                cores_per_socket,
            },
        )
    }

    /// `None` for a node in the state `FUTURE`, which does not exist yet.
    pub(super) fn from_scontrol(record: &KeyValueRecord) -> ValueResult<Option<Self>> {
        let layout = CpuTopology {
            cpus: parse_count(record, "CPUTot")?.unwrap_or(1),
            sockets: parse_count(record, "Sockets")?.unwrap_or(1),
            cores_per_socket: parse_count(record, "CoresPerSocket")?.unwrap_or(1),
        };
        Self::from_record(record, layout)
    }

    fn from_record(
        record: &KeyValueRecord,
        CpuTopology {
            cpus,
            sockets,
            cores_per_socket,
        }: CpuTopology,
    ) -> ValueResult<Option<Self>> {
        let mut states = record
            .get("State")
            .unwrap_or("")
            .split(|c: char| !c.is_ascii_alphabetic());
        if states.any(|state| equals_any(state, &["FUTURE"])) {
            return Ok(None);
        }
        let has_threads = cpus > sockets.saturating_mul(cores_per_socket);
        let threads = if has_threads {
            parse_count(record, "ThreadsPerCore")?.unwrap_or(1)
        } else {
            1
        };
        let reserved_cpus = match record.get("CPUSpecList") {
            Some(list) => hostlist::count_hosts(&format!("[{list}]"))
                .map_err(|_| format_invalid_value("CPUSpecList", list, "a list of CPUs"))?,
            None => parse_count(record, "CoreSpecCount")?.unwrap_or(0) * threads,
        };
        let installed: u64 = record.get_number("RealMemory")?.unwrap_or(1);
        let reserved_memory = record
            .get_number::<u64>("MemSpecLimit")?
            .filter(|mib| *mib < installed)
            .unwrap_or(0);
        let mut features: Vec<_> = ["AvailableFeatures", "Features", "Feature"]
            .iter()
            .filter_map(|key| {
                Some((
                    record
                        .fields
                        .iter()
                        .position(|(name, _)| equals_any(name, &[key]))?,
                    key,
                ))
            })
            .min()
            .map_or_else(Vec::new, |(_, key)| {
                record.get_list(key).map(str::to_owned).collect()
            });
        features.sort_unstable();
        features.dedup();
        Ok(Some(Self {
            cpus: parse_count(record, "CPUEfctv")?
                .unwrap_or(cpus.saturating_sub(reserved_cpus).max(1)),
            sockets,
            threads_per_core: threads,
            memory: Memory::from_mib(installed - reserved_memory),
            gres: parse_gres(record.get("Gres").unwrap_or(""))?,
            features,
        }))
    }

    pub(super) fn has_feature(&self, name: &str) -> bool {
        self.features.iter().any(|feature| feature == name)
    }

    /// Slurm gives a node 1 MB when `slurm.conf` names no `RealMemory`.
    pub(super) fn lacks_memory(&self) -> bool {
        self.memory.mib() <= 1
    }

    /// A group without a name or hosts.
    pub(super) fn to_node_group(&self, whole_cores: bool) -> NodeGroup {
        let gres = self.gres.iter().map(|((name, kind), count)| Gres {
            name: name.clone(),
            gres_type: kind.clone(),
            count: *count,
        });
        let (gpus, others): (Vec<_>, Vec<_>) = gres.partition(Gres::is_gpu);
        NodeGroup {
            cpus: KnownBound::Exactly(self.cpus),
            // `CPUs=48` alone makes 48 sockets of one core, which says nothing about the machine.
            sockets: (self.sockets < self.cpus).then_some(self.sockets),
            threads_per_core: (whole_cores && self.threads_per_core > 1)
                .then_some(self.threads_per_core),
            memory: KnownBound::Exactly(self.memory),
            gpus: gpus::identify_gpus(&gpus, &self.features),
            other_gres: others.iter().map(Gres::to_string).collect(),
            features: self.features.clone(),
            ..NodeGroup::default()
        }
    }
}

/// Slurm stores these counts in 16 bits, so a product of two fits in 32. Zero means "not set".
fn parse_count(record: &KeyValueRecord, key: &str) -> ValueResult<Option<u32>> {
    Ok(record
        .get_number::<u16>(key)?
        .filter(|count| *count > 0)
        .map(u32::from))
}

/// Reads `gpu:a100:4(S:0,1),bandwidth:no_consume:4G`.
fn parse_gres(value: &str) -> ValueResult<BTreeMap<(String, Option<String>), u64>> {
    let without_socket_lists: String = value.split(['(', ')']).step_by(2).collect();
    let mut counts = BTreeMap::new();
    for item in split_items(&without_socket_lists) {
        let parts: Vec<_> = item
            .split(':')
            .filter(|part| !equals_any(part, &["no_consume"]))
            .collect();
        let list = Gres::parse_list(&parts.join(":"))
            .map_err(|_| format_invalid_value("Gres", value, "a list of name[:type]:count"))?;
        for Gres {
            name,
            gres_type: kind,
            count,
        } in list.into_iter().filter(|gres| gres.count > 0)
        {
            let name = if equals_any(&name, &["gpu"]) {
                name.to_lowercase()
            } else {
                name
            };
            let total: &mut u64 = counts.entry((name, kind)).or_default();
            *total = total.saturating_add(count);
        }
    }
    Ok(counts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::slurm::parse_records;

    fn parse_group(
        parse: fn(&KeyValueRecord) -> ValueResult<Option<NodeHardware>>,
        fields: &str,
    ) -> Option<NodeGroup> {
        let line = format!("NodeName=n {fields}");
        parse(&parse_records(&line, "NodeName").next().unwrap())
            .unwrap()
            .map(|hardware| hardware.to_node_group(true))
    }

    #[test]
    fn counts_cpus_as_slurmctld_does() {
        let cases = [
            ("CPUs=48", 48, None, None),
            (
                "Sockets=2 CoresPerSocket=8 ThreadsPerCore=2",
                32,
                Some(2),
                Some(2),
            ),
            (
                "CPUs=16 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2",
                16,
                Some(2),
                None,
            ),
            ("CPUs=20 Sockets=2 CoresPerSocket=8", 16, Some(2), None),
            (
                "Procs=64 CoresPerSocket=16 ThreadsPerCore=2",
                64,
                Some(2),
                Some(2),
            ),
            (
                "Boards=2 SocketsPerBoard=4 CoresPerSocket=6",
                48,
                Some(8),
                None,
            ),
            (
                "Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 CoreSpecCount=2",
                28,
                Some(2),
                Some(2),
            ),
            (
                "Sockets=2 CoresPerSocket=8 CpuSpecList=0-1,8",
                13,
                Some(2),
                None,
            ),
        ];
        for (fields, cpus, sockets, threads) in cases {
            let group = parse_group(NodeHardware::from_conf, fields).unwrap();
            let expected = (KnownBound::Exactly(cpus), sockets, threads);
            assert_eq!(
                (group.cpus, group.sockets, group.threads_per_core),
                expected,
                "{fields}"
            );
        }
    }

    #[test]
    fn reserved_cores_and_memory_are_subtracted() {
        let old = "CoresPerSocket=8 CPUTot=32 RealMemory=9000 Sockets=2 CoreSpecCount=1 MemSpecLimit=1000 \
                   State=DOWN* ThreadsPerCore=2";
        let node = parse_group(NodeHardware::from_scontrol, old).unwrap();
        assert_eq!(
            (node.cpus, node.memory),
            (
                KnownBound::Exactly(30),
                KnownBound::Exactly(Memory::from_mib(8000))
            )
        );
        assert_eq!(
            parse_group(NodeHardware::from_scontrol, &format!("CPUEfctv=30 {old}")),
            Some(node)
        );
        assert_eq!(
            parse_group(NodeHardware::from_scontrol, &old.replace("DOWN*", "FUTURE")),
            None
        );
    }

    #[test]
    fn gres_counts_are_summed_without_socket_lists() {
        let fields = "Gres=gpu:t4:1(S:0,2),gpu:t4:2(S:1),gpu:v100:0,tmp:no_consume:2K";
        let node = parse_group(NodeHardware::from_conf, fields).unwrap();
        let gpus: Vec<_> = node
            .gpus
            .iter()
            .map(|gpu| (gpu.label(), gpu.count))
            .collect();
        assert_eq!(
            (gpus, &node.other_gres[..]),
            (
                vec![("T4", KnownBound::Exactly(3))],
                &["tmp:2048".to_owned()][..]
            )
        );
    }
}
