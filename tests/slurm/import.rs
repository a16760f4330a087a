//! The importer, the first question and `--verify`, against a real controller and database.

use crate::cluster::{ClusterSpec, SlurmCluster};

/// slurmctld infers, corrects or inherits a value in nearly every line.
const IMPLICIT_CONF: &str = "\
DefMemPerCPU=900
MaxMemPerNode=50000
DefMemPerGPU=4000
SchedulerParameters=defer,max_array_tasks=70
NodeName=DEFAULT RealMemory=64000 CoresPerSocket=8
NodeName=a[1-2]x[08-11] CPUs=32 ThreadsPerCore=2 Features=ib,old
NodeName=b[1-3] CPUs=16 Sockets=2 ThreadsPerCore=2 MemSpecLimit=4000 Feature=ib
NodeName=c1 Boards=2 SocketsPerBoard=2 CpuSpecList=0-2
NodeName=d1 CPUs=20 Sockets=2
NodeName=g[1-2] Sockets=2 Gres=gpu:a100:2,gpu:1g.5gb:7
NodeSet=fabric Feature=ib
PartitionName=DEFAULT MaxTime=90:30 MaxNodes=4
PartitionName=all Nodes=ALL Default=YES DefaultTime=1-0
PartitionName=DEFAULT DefMemPerNode=2000
PartitionName=fast Nodes=fabric,d1 MinNodes=2 Shared=EXCLUSIVE MaxMemPerCPU=3000 Default=YES
PartitionName=free Nodes=b[2-3],c1 MaxTime=INFINITE MaxMemPerNode=UNLIMITED DefMemPerCPU=100 MaxCPUsPerNode=8
PartitionName=gpu Nodes=g[1-2] DefCpuPerGPU=2 Hidden=YES AllowGroups=root
PartitionName=off Nodes=d1 State=DRAIN
PartitionName=none Nodes=\"\"";

#[test]
#[ignore = "needs Slurm"]
fn slurm_conf_is_read_as_slurmctld_reads_it() {
    let cluster = SlurmCluster::from_conf(IMPLICIT_CONF);
    cluster.read_output(&[
        "scontrol",
        "update",
        "NodeName=b1",
        "State=DOWN",
        "Reason=then RealMemory=1",
    ]);
    cluster.run_sask("site import -o live").assert_exit_code(0);
    cluster
        .run_sask("site import -o file --slurm-conf ../state/slurm.conf")
        .assert_exit_code(0);
    let read_site_file = |directory: &str| {
        let text = cluster.sandbox.read(format!("{directory}/site.toml"));
        text.lines()
            .filter(|line| !line.starts_with("slurm_version") && !line.starts_with("provenance"))
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert!(read_site_file("live").contains("hosts = \"b[1-3]\""));
    assert_eq!(read_site_file("file"), read_site_file("live"));
}

#[test]
#[ignore = "needs Slurm"]
fn first_question_uses_the_users_accounts_and_verify_overrides_the_cache() {
    let conf = "NodeName=n[1-4] CPUs=16 RealMemory=64000\n\
                PartitionName=open Nodes=n[1-2] Default=YES MaxTime=7-0\n\
                PartitionName=lab Nodes=n[1-4] MaxTime=7-0 AllowAccounts=lab";
    let accounting = [
        "modify qos normal set Flags=DenyOnLimit MaxWall=1-00:00:00",
        "add qos long Flags=DenyOnLimit MaxWall=5-00:00:00",
        "add account faculty GrpTRES=node=3",
        "add account lab parent=faculty",
        "add user root account=lab qos=normal,long defaultqos=normal",
    ];
    let accounting = accounting.map(str::to_owned).to_vec();
    let cluster = SlurmCluster::start(&ClusterSpec {
        conf: conf.to_owned(),
        accounting,
        ..ClusterSpec::default()
    });

    let answer = cluster
        .run_sask("--json --verify 3 nodes for 48 hours")
        .assert_exit_code(0)
        .parse_json();
    let line = answer["command"].as_str().unwrap();
    assert!(
        line.contains("--partition=lab --account=lab --qos=long"),
        "{line}"
    );
    assert!(
        answer["text"]
            .as_str()
            .unwrap()
            .contains("expects a start on 20"),
        "{answer}"
    );
    assert_eq!(
        cluster
            .run_sask("--json 4 nodes for 1 hour")
            .assert_exit_code(1)
            .parse_json()["kind"],
        "impossible"
    );

    // The cache still has the old limit, and the controller has the new one.
    cluster.read_output(&["scontrol", "update", "PartitionName=lab", "MaxTime=60"]);
    cluster
        .run_sask("--line 3 nodes for 48 hours")
        .assert_exit_code(0);
    let refused = cluster
        .run_sask("--line --verify 3 nodes for 48 hours")
        .assert_exit_code(1);
    assert!(
        refused.stdout.is_empty() && refused.stderr.contains("time limit is invalid"),
        "{refused:?}"
    );
    assert_eq!(cluster.read_output(&["squeue", "--noheader"]), "");
}
