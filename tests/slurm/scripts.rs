//! Generated scripts pass every checker, and the ones that repeat work really run to their end.

use std::fs;

use crate::cluster::{ClusterSpec, SlurmCluster};
use crate::generate;
use crate::harness::wait_until;

const QUESTIONS: [(&str, &[&str]); 6] = [
    (
        "dachs",
        &[
            "1 L40S for 2 hours",
            "4 H100 for 30h with 200 GB",
            "4 L40S for a day, run `python train.py --note \"it's $HOME\"`",
            "24 runs of 2 H100 for 45 min each",
            "one H100 for 5 days as a chain",
        ],
    ),
    (
        "lichtenberg",
        &[
            "1 core for 10 minutes",
            "8 H100 for 18h",
            "500 runs of 1 core for 10 minutes each",
            "1 A100 for 20 days, it can checkpoint",
        ],
    ),
    (
        "magnitude",
        &[
            "16 threads and 100 GB for 3h",
            "36 nodes on one island for 6 hours",
            "10 nodes, 2 MPI ranks per node, 12 threads per rank, 30h",
        ],
    ),
    (
        "amplitude",
        &[
            "3312 MPI ranks at 72 per node, 40 hours",
            "2 GPUs and 900 GB for a day",
        ],
    ),
    (
        "datalab",
        &["2 nodes with 2 V100 each, one task per GPU, 10 hours"],
    ),
    (
        "topaz",
        &[
            "64 runs of 1 GPU for 20 min each",
            "10 runs of 1 GPU for 20 min each on nvlinkq",
            "4 runs of 1 GPU and 40 GB for 1h each on nvlinkq",
        ],
    ),
];

#[test]
#[ignore = "needs root, Slurm and shellcheck"]
fn every_kind_of_script_passes_sask_check_shellcheck_and_sbatch() {
    for (id, questions) in QUESTIONS {
        let cluster = SlurmCluster::start(&generate::build_cluster_for_site(
            &generate::read_built_in_site(id),
            true,
        ));
        for question in questions {
            let ask = |flag: &str| {
                crate::harness::ProcessOutput::from_command(
                    cluster
                        .sandbox
                        .build_sask_command(flag)
                        .args(["--site", id, "ask", "--", question]),
                )
                .assert_exit_code(0)
            };
            let script = ask("--script").stdout;
            cluster.sandbox.write("job.sh", &script);
            let findings = cluster
                .sandbox
                .run(&format!("--site {id} --json check job.sh"))
                .parse_json();
            assert!(
                findings["findings"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|finding| finding["severity"] == "note"),
                "{script}{findings}"
            );
            // SC2016 only points out a dollar sign in single quotes, which is how a command is kept as text.
            let linted = cluster.run(&["shellcheck", "--exclude=SC2016", "job.sh"]);
            assert_eq!(linted.code, 0, "{script}{}", linted.stdout);
            let partition = ask("--json").parse_json()["partition"]
                .as_str()
                .unwrap_or("all")
                .to_owned();
            let tested =
                cluster.run(&["sbatch", "--test-only", "--partition", &partition, "job.sh"]);
            assert_eq!(tested.code, 0, "{script}{}", tested.stderr);
        }
    }
}

/// One node that runs jobs, with `./simulate` as the given shell code.
fn start_single_node(program: &str) -> SlurmCluster {
    let conf = "MaxArraySize=4\nNodeName=n1 CPUs=8 RealMemory=8000 Gres=gpu:4\n\
                PartitionName=shared Nodes=n1 Default=YES MaxTime=60 DefMemPerCPU=100\n\
                PartitionName=whole Nodes=n1 MaxTime=60 OverSubscribe=EXCLUSIVE";
    let cluster = SlurmCluster::start(&ClusterSpec {
        conf: conf.into(),
        runs_jobs: true,
        ..ClusterSpec::default()
    });
    cluster.sandbox.install_stub("simulate", program);
    fs::rename(
        cluster.sandbox.bin().join("simulate"),
        cluster.sandbox.path("simulate"),
    )
    .unwrap();
    cluster
}

/// Submits the script for the question, waits for an empty queue, and returns the lines of `done`, sorted.
fn run_to_completion(cluster: &SlurmCluster, question: &str) -> Vec<String> {
    let script = cluster
        .run_sask(&format!("--script {question}"))
        .assert_exit_code(0)
        .stdout;
    cluster.sandbox.write("job.sh", &script);
    cluster.read_output(&["sbatch", "job.sh"]);
    wait_until("the jobs to end", || {
        cluster
            .read_output(&["squeue", "-h"])
            .is_empty()
            .then_some(())
    });
    let logs = cluster.run(&["sh", "-c", "cat slurm-*.out"]).stdout;
    println!("{script}{logs}");
    let done = cluster.sandbox.read("done");
    let mut lines: Vec<_> = done.lines().map(str::to_owned).collect();
    lines.sort();
    fs::remove_file(cluster.sandbox.path("done")).unwrap();
    lines
}

#[test]
#[ignore = "needs root and Slurm"]
fn array_runs_each_item_once_below_and_above_max_array_size() {
    let cluster = start_single_node("echo \"$1 $OMP_NUM_THREADS $SLURM_CPUS_PER_TASK\" >> done");
    assert_eq!(
        run_to_completion(&cluster, "3 runs of 2 threads for 5 minutes each"),
        ["0 2 2", "1 2 2", "2 2 2"]
    );
    let expected: Vec<_> = (0..7).map(|run| format!("{run} 2 2")).collect();
    assert_eq!(
        run_to_completion(&cluster, "7 runs of 2 threads for 5 minutes each"),
        expected
    );
}

#[test]
#[ignore = "needs root and Slurm"]
fn packed_steps_run_at_the_same_time() {
    // A step reports only once all of its pack have started, which steps that run in turn never see.
    let cluster = start_single_node(
        "touch started.$SLURM_JOB_ID.$1; pack=4; [ $1 -lt 4 ] || pack=2\n\
         for try in $(seq 400); do\n\
           [ $(ls started.$SLURM_JOB_ID.* | wc -l) -eq $pack ] && echo $1 >> done && exit\n\
           sleep 0.1\n\
         done; exit 1",
    );
    let done = run_to_completion(
        &cluster,
        "6 runs of 1 GPU for 10 minutes each on partition whole",
    );
    assert_eq!(done, ["0", "1", "2", "3", "4", "5"]);
}

#[test]
#[ignore = "needs root and Slurm"]
fn chain_runs_every_job_in_order_even_after_a_failure() {
    let cluster =
        start_single_node("touch done; sleep 1; echo \"$(wc -l < done) before\" >> done; exit 1");
    assert_eq!(
        run_to_completion(&cluster, "1 core for 150 minutes as a chain"),
        ["0 before", "1 before", "2 before"]
    );
}

#[test]
#[ignore = "needs root and Slurm"]
fn compound_command_runs_once_per_task_or_packed_run() {
    let cluster = start_single_node("echo \"$TAG$1\" >> done");
    let packed = "2 runs of 1 GPU for 10 minutes each on partition whole";
    let cases = [
        (
            "2 MPI ranks for 5 minutes -- 'cd . && TAG=x ./simulate 7'".to_owned(),
            ["x7", "x7"],
        ),
        (format!("{packed} -- 'cd . && ./simulate $RUN'"), ["0", "1"]),
        (format!("{packed} -- 'srun ./simulate $RUN'"), ["0", "1"]),
    ];
    for (question, expected) in cases {
        assert_eq!(
            run_to_completion(&cluster, &question),
            expected,
            "{question}"
        );
    }
}
