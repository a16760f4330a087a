//! Seeded clusters and requests, and real clusters that match the built-in sites.

use std::fmt::Write;

use fastrand::Rng;
use sask_facts::Site;
use sask_facts::site::{KnownBound, NodeGroup, Sharing};

use crate::cluster::ClusterSpec;

pub fn choose_one<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// ` Key=value` one time in `one_in`, else nothing.
fn generate_optional_setting(rng: &mut Rng, one_in: u32, key: &str, values: &[&str]) -> String {
    if rng.u32(..one_in) == 0 {
        format!(" {key}={}", choose_one(rng, values))
    } else {
        String::new()
    }
}

/// A cluster with mixed nodes, and with QOS and accounts if `has_accounting`.
pub fn generate_cluster(rng: &mut Rng, has_accounting: bool) -> ClusterSpec {
    let mut spec = ClusterSpec::default();
    let conf = &mut spec.conf;
    writeln!(
        conf,
        "SelectTypeParameters={}",
        choose_one(rng, &["CR_Core_Memory", "CR_Core_Memory", "CR_CPU_Memory"])
    )
    .unwrap();
    writeln!(conf, "MaxArraySize={}", choose_one(rng, &[101, 1001])).unwrap();
    writeln!(
        conf,
        "{}",
        choose_one(
            rng,
            &[
                "DefMemPerCPU=1000",
                "DefMemPerCPU=4000",
                "DefMemPerNode=2000",
                ""
            ]
        )
    )
    .unwrap();
    let mut groups = Vec::new();
    for name in ["a", "b", "c", "d", "e"].into_iter().take(rng.usize(3..=5)) {
        let count = choose_one(rng, &[1, 2, 3, 6, 12, 40]);
        let gpus = [
            "gpu:a100:4",
            "gpu:v100:2",
            "gpu:h100:8",
            "gpu:a100:2,gpu:v100:2",
            "gpu:4",
            "gpu:l40s:1",
        ];
        writeln!(
            conf,
            "NodeName={name}[01-{count:02}] Sockets=2 CoresPerSocket={} ThreadsPerCore={} RealMemory={}{}{}{}",
            choose_one(rng, &[4, 8, 12, 24, 32]),
            choose_one(rng, &[1, 1, 2]),
            choose_one(rng, &[64_000, 128_000, 192_000, 262_144, 1_000_000]),
            generate_optional_setting(rng, 4, "MemSpecLimit", &["2048", "8000"]),
            generate_optional_setting(rng, 2, "Gres", &gpus),
            generate_optional_setting(rng, 2, "Features", &["rome", "milan", "rome,nvme"]),
        )
        .unwrap();
        groups.push((name, count));
    }
    for index in 0..rng.usize(3..=5) {
        rng.shuffle(&mut groups);
        let mut part = |&(name, count): &(&str, u32)| {
            format!(
                "{name}[01-{:02}]",
                if rng.bool() {
                    count
                } else {
                    rng.u32(1..=count)
                }
            )
        };
        let nodes: Vec<_> = groups.iter().take(1 + index % 3).map(&mut part).collect();
        let mut line = format!("PartitionName=p{index} Nodes={}", nodes.join(","));
        line += &format!(
            " MaxTime={}",
            choose_one(rng, &["60", "12:00:00", "1-0", "2-0", "7-0", "INFINITE"])
        );
        line += if index == 0 { " Default=YES" } else { "" };
        line += &generate_optional_setting(rng, 3, "DefaultTime", &["10", "60"]);
        line += choose_one(
            rng,
            &[
                "",
                "",
                "",
                "",
                " MaxNodes=1",
                " MaxNodes=4",
                " MinNodes=2",
                " MinNodes=2 MaxNodes=8",
            ],
        );
        line += choose_one(
            rng,
            &[
                "",
                "",
                "",
                "",
                " MaxMemPerCPU=4000",
                " MaxMemPerCPU=8192",
                " MaxMemPerNode=100000",
            ],
        );
        line += &generate_optional_setting(rng, 6, "MaxCPUsPerNode", &["12", "32"]);
        line += &generate_optional_setting(rng, 6, "OverSubscribe", &["EXCLUSIVE"]);
        line += &generate_optional_setting(rng, 4, "DefCpuPerGPU", &["2", "8"]);
        // Slurm can bill GPUs only where its database counts them.
        let expensive_weights = if has_accounting {
            "CPU=2,GRES/gpu=30"
        } else {
            "CPU=2"
        };
        line += &generate_optional_setting(
            rng,
            4,
            "TRESBillingWeights",
            &["CPU=1,Mem=0.25G", expensive_weights],
        );
        if has_accounting {
            line += &generate_optional_setting(rng, 2, "QOS", &["part1", "part2"]);
            line += choose_one(
                rng,
                &[
                    "",
                    "",
                    "",
                    " AllowQos=long,wide",
                    " DenyQos=long",
                    " AllowQos=normal",
                ],
            );
            line += choose_one(
                rng,
                &[
                    "",
                    "",
                    "",
                    " AllowAccounts=bio",
                    " DenyAccounts=chem",
                    " AllowAccounts=physics",
                ],
            );
        }
        writeln!(conf, "{line}").unwrap();
    }
    if has_accounting {
        spec.accounting = generate_accounting(rng);
    }
    spec
}

fn generate_accounting(rng: &mut Rng) -> Vec<String> {
    let amounts = [
        "cpu=32",
        "cpu=128",
        "node=2",
        "node=4",
        "gres/gpu=2",
        "gres/gpu=8",
        "mem=256G",
        "cpu=64,gres/gpu=4",
    ];
    let mut limits = |qos: bool| {
        let mut text = generate_optional_setting(
            rng,
            2,
            "MaxWall",
            &["06:00:00", "1-00:00:00", "3-00:00:00", "14-00:00:00"],
        );
        text += &generate_optional_setting(rng, 2, "MaxTRESPerJob", &amounts);
        if qos {
            text += &generate_optional_setting(rng, 3, "MaxTRESPerUser", &amounts);
            text += &generate_optional_setting(rng, 6, "MaxTRESPerNode", &["cpu=16", "gres/gpu=2"]);
            text += &generate_optional_setting(rng, 8, "MinTRESPerJob", &["gres/gpu=1", "cpu=4"]);
        }
        text
    };
    let mut lines = vec![format!(
        "modify qos normal set Flags=DenyOnLimit{}",
        limits(true)
    )];
    for (name, flags) in [
        ("part1", ""),
        ("part2", ""),
        ("long", ",PartitionTimeLimit"),
        ("wide", ",OverPartQOS"),
        ("vip", ""),
    ] {
        lines.push(format!(
            "add qos {name} Flags=DenyOnLimit{flags}{}",
            limits(true)
        ));
    }
    lines.extend(["add account chem,bio,physics".to_owned()]);
    lines.push(format!(
        "add user root account=chem qos=normal,long defaultqos=normal{}",
        limits(false)
    ));
    lines.push(format!(
        "add user root account=bio qos=normal,wide defaultqos=normal{}",
        limits(false)
    ));
    lines.push("modify user root set defaultaccount=chem".to_owned());
    lines
}

/// One request, as a question and as each set of sbatch options that satisfies it.
pub struct GeneratedRequest {
    pub question: String,
    pub option_sets: Vec<Vec<String>>,
}

/// A request near the sizes of the site's nodes, asked in one of the ways that users ask.
pub fn generate_request(rng: &mut Rng, site: &Site) -> GeneratedRequest {
    let group = &site.nodes[rng.usize(..site.nodes.len())];
    let cpus = group.cpus.lower_bound().unwrap_or(32);
    let gib = group.nominal_memory().map_or(256, |size| size.mib() / 1024);
    let hours = choose_one(
        rng,
        &[1, 1, 1, 2, 6, 7, 12, 13, 24, 25, 48, 49, 72, 73, 168, 169],
    );
    let (mut words, mut flags, mut alternative_option) = (
        vec![format!("{hours} hours")],
        vec![format!("--time={}", hours * 60)],
        None,
    );
    let mut add = |text: String, flag: String| {
        words.push(text);
        flags.push(flag);
    };
    let per_core = choose_one(rng, &[1, 2, 4, 5, 16]);
    let per_node = choose_one(rng, &[1, 4, 16, gib / 2, gib - 1, gib + 1]);
    let form = rng.u32(..5);
    match form {
        0 | 1 => {
            let (nodes, tasks) = (
                choose_one(rng, &[1, 1, 1, 2, 2, 3, 4, 8, 13, 41]),
                choose_one(rng, &[1, 1, 2, 4, 8]),
            );
            let threads = choose_one(rng, &[1, 1, 2, 4, cpus / tasks, cpus / tasks + 1]).max(1);
            add(format!("{nodes} nodes"), format!("--nodes={nodes}"));
            add(
                format!("{tasks} tasks per node"),
                format!("--ntasks-per-node={tasks}"),
            );
            add(
                format!("{threads} cpus per task"),
                format!("--cpus-per-task={threads}"),
            );
            if let gpus @ 1.. = choose_one(rng, &[0, 0, 0, 1, 2, 4, 8]) {
                add(
                    format!("{gpus} GPUs per node"),
                    format!("--gres=gpu:{gpus}"),
                );
            }
        }
        2 => {
            let gpus = choose_one(rng, &[1, 1, 2, 3, 4, 5, 6, 8, 9, 12, 16, 40]);
            match group
                .gpus
                .first()
                .and_then(|gpu| gpu.gres_type.as_ref())
                .filter(|_| rng.bool())
            {
                Some(kind) => add(
                    format!("{gpus} GPUs of type {kind}"),
                    format!("--gpus={kind}:{gpus}"),
                ),
                None => add(format!("{gpus} GPUs"), format!("--gpus={gpus}")),
            }
        }
        3 => {
            let cores = choose_one(rng, &[1, 4, 15, cpus, cpus + 1, 100, 500, 3000]);
            add(format!("{cores} cores"), format!("--ntasks={cores}"));
            alternative_option = Some(format!("--cpus-per-task={cores}"));
        }
        _ => {
            let (tasks, threads) = (
                choose_one(rng, &[2, 7, 16, 64, 200]),
                choose_one(rng, &[1, 2, 3, 8, cpus]),
            );
            add(format!("{tasks} MPI ranks"), format!("--ntasks={tasks}"));
            add(
                format!("{threads} threads per rank"),
                format!("--cpus-per-task={threads}"),
            );
        }
    }
    match (form, rng.u32(..3)) {
        (0 | 2, 0 | 1) | (1, 0) => add(
            format!("{per_node} GiB per node"),
            format!("--mem={per_node}G"),
        ),
        (1 | 3 | 4, 1) => add(
            format!("{per_core} GiB per core"),
            format!("--mem-per-cpu={per_core}G"),
        ),
        _ => {}
    }
    if let Some(feature) = group.features.first().filter(|_| rng.u32(..6) == 0) {
        add(
            format!("--constraint={feature}"),
            format!("--constraint={feature}"),
        );
    }
    if rng.u32(..15) == 0 {
        add("exclusive".to_owned(), "--exclusive".to_owned());
    }
    let replaced = alternative_option.map(|flag| [&flags[..1], &[flag], &flags[2..]].concat());
    rng.shuffle(&mut words);
    GeneratedRequest {
        question: words.join(", "),
        option_sets: [flags].into_iter().chain(replaced).collect(),
    }
}

pub fn read_built_in_site(id: &str) -> Site {
    let file = format!(
        "{}/knowledge/sites/{id}/site.toml",
        env!("CARGO_MANIFEST_DIR")
    );
    Site::from_toml(&std::fs::read_to_string(file).unwrap()).unwrap()
}

/// A cluster that matches every published value of `site`. An unpublished value is its lower bound,
/// or large if `is_oversized`.
pub fn build_cluster_for_site(site: &Site, is_oversized: bool) -> ClusterSpec {
    let resolve_bound = |bound: KnownBound<u32>, large: u32| {
        bound.exact().unwrap_or(if is_oversized {
            large
        } else {
            bound.lower_bound().unwrap_or(1)
        })
    };
    let node_line = |name: &str, count: u32, group: &NodeGroup| {
        let memory = match (group.memory, group.installed_memory) {
            (KnownBound::Exactly(size), _) => size.mib(),
            (_, Some(installed)) => installed.mib() / 100 * 97,
            (KnownBound::Under(size), _) => size.mib() - 1,
            (KnownBound::AtLeast(size), _) if !is_oversized => size.mib(),
            _ => 1 << 23,
        };
        let gres = |gpu: &sask_facts::site::Gpu| {
            sask_facts::Gres::gpu(
                gpu.gres_type.as_deref(),
                resolve_bound(gpu.count, 40).into(),
            )
            .to_string()
        };
        let lists = [
            ("Gres", group.gpus.iter().map(gres).collect()),
            ("Features", group.features.clone()),
        ];
        let lists: String = lists
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(key, list)| format!(" {key}={}", list.join(",")))
            .collect();
        format!(
            "NodeName={name}-[1-{count}] CPUs={} RealMemory={memory}{lists}\n",
            resolve_bound(group.cpus, 320)
        )
    };
    let mut conf = String::from("SelectTypeParameters=CR_CPU_Memory\nDefMemPerCPU=100\n");
    conf.extend(
        site.nodes
            .iter()
            .filter_map(|group| Some(node_line(&group.name, group.count?, group))),
    );
    for (partition_index, partition) in site.partitions.iter().enumerate() {
        let kinds = partition.nodes.len() as u32;
        let mut nodes = Vec::new();
        for (index, (group, count)) in (0..).zip(site.iter_node_groups(partition)) {
            let node_count = partition
                .node_count
                .map_or(if is_oversized { 50 } else { 1 }, |all| {
                    (all + index) / kinds
                });
            let name = if count.is_some() {
                group.name.clone()
            } else {
                format!("{}{partition_index}", group.name)
            };
            conf.extend(count.is_none().then(|| node_line(&name, node_count, group)));
            nodes.push(format!("{name}-[1-{}]", count.unwrap_or(node_count)));
        }
        let number = |value: Option<u32>| value.map(u64::from);
        let limits = [
            (
                "MaxTime",
                partition.max_time.to_walltime().map(|time| time.minutes()),
            ),
            ("MinNodes", number(partition.min_nodes)),
            ("MaxNodes", number(partition.max_nodes)),
            (
                "MaxMemPerNode",
                partition.max_memory_per_node.map(|size| size.mib()),
            ),
            (
                "DefMemPerNode",
                partition.default_memory_per_node.map(|size| size.mib()),
            ),
            (
                "DefMemPerCPU",
                partition.default_memory_per_cpu.map(|size| size.mib()),
            ),
            ("DefCpuPerGPU", number(partition.default_cpus_per_gpu)),
        ];
        let name = if partition.name.is_empty() {
            "all"
        } else {
            &partition.name
        };
        write!(
            conf,
            "PartitionName={name} Nodes={} Default={}",
            nodes.join(","),
            if partition.default { "YES" } else { "NO" }
        )
        .unwrap();
        conf.extend(
            limits
                .iter()
                .filter_map(|(key, value)| Some(format!(" {key}={}", (*value)?))),
        );
        conf += if partition.sharing == Sharing::Exclusive {
            " OverSubscribe=EXCLUSIVE\n"
        } else {
            "\n"
        };
    }
    ClusterSpec {
        conf,
        ..ClusterSpec::default()
    }
}
