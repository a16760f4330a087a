//! `sask why` and pasted messages, on what a real Slurm prints.

use sask_facts::SlurmRelease;
use serde_json::Value;

use crate::cluster::{ClusterSpec, SlurmCluster};
use crate::harness::wait_until;
use crate::harness::{ProcessOutput, SASK};

const CONF: &str = "NodeName=n1 CPUs=8 RealMemory=8000 Gres=gpu:a100:2 Features=fast\n\
                    PartitionName=short Nodes=n1 Default=YES MaxTime=60 DefMemPerCPU=100\n\
                    PartitionName=long Nodes=n1 MaxTime=600 DefMemPerCPU=100";

fn submit_script(cluster: &SlurmCluster, script: &str, options: &str) -> String {
    let name = format!(
        "{}.sh",
        script.replace(|c: char| !c.is_ascii_alphabetic(), "")
    );
    cluster
        .sandbox
        .write(&name, format!("#!/bin/bash\n{script}\n"));
    let words: Vec<_> = ["sbatch", "--parsable"]
        .into_iter()
        .chain(options.split_whitespace())
        .collect();
    cluster
        .read_output(&[&words[..], &[&name]].concat())
        .trim()
        .to_owned()
}

fn run_why(cluster: &SlurmCluster, id: &str) -> Value {
    cluster.run_sask(&format!("--json why {id}")).parse_json()
}

fn get_heading(answer: &Value) -> &str {
    answer["hits"][0]["heading"].as_str().unwrap_or("")
}

fn read_job_field(cluster: &SlurmCluster, id: &str, key: &str) -> String {
    let record = cluster.read_output(&["scontrol", "show", "job", id]);
    record
        .split_whitespace()
        .find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
        .unwrap_or("")
        .to_owned()
}

/// Runs the corrected line, and returns the new job's id.
fn run_corrected_command(cluster: &SlurmCluster, answer: &Value) -> String {
    let line = answer["command"]
        .as_str()
        .unwrap_or_else(|| panic!("{answer:#}"));
    cluster
        .read_output(&["sh", "-c", line])
        .split_whitespace()
        .last()
        .unwrap()
        .to_owned()
}

#[test]
#[ignore = "needs Slurm"]
fn blocked_job_gets_a_command_with_the_same_resources() {
    let cluster = start_permissive_cluster();
    for options in [
        "-c 4 --mem=2G --gres=gpu:a100:1 -C fast",
        "-N 1 --ntasks-per-node=4 --mem-per-cpu=500",
        "-n 2 --gpus-per-task=1 --cpus-per-gpu=2 --mem-per-gpu=1G",
        "--gpus=2 --exclusive",
        "-n 3 --array=2-9%2",
    ] {
        let old = submit_script(&cluster, "true", &format!("--time=120 {options}"));
        wait_until("the reason", || {
            (read_job_field(&cluster, &old, "Reason") == "PartitionTimeLimit").then_some(())
        });
        let answer = wait_for_submit_line(&cluster, &old);
        assert_eq!(
            (get_heading(&answer), &answer["partition"]),
            ("PartitionTimeLimit", &"long".into()),
            "{answer:#}"
        );
        let deferred_command =
            answer["command"]
                .as_str()
                .unwrap()
                .replacen("sbatch", "sbatch --begin=now+1day", 1);
        let new = run_corrected_command(
            &cluster,
            &serde_json::json!({ "command": deferred_command }),
        );
        for key in [
            "TRES",
            "TimeLimit",
            "CPUs/Task",
            "Features",
            "OverSubscribe",
            "ArrayTaskId",
            "Command",
        ] {
            assert_eq!(
                read_job_field(&cluster, &new, key),
                read_job_field(&cluster, &old, key),
                "{key} of {deferred_command}"
            );
        }
    }
    assert_eq!(
        run_why(&cluster, &submit_script(&cluster, "true", "--time=601"))["kind"],
        "impossible"
    );
}

#[test]
#[ignore = "needs Slurm"]
fn ended_jobs_are_explained_from_accounting() {
    let accounting = [
        "add account lab",
        "add user root account=lab defaultaccount=lab",
    ]
    .map(String::from)
    .into();
    let cluster = SlurmCluster::start(&ClusterSpec {
        conf: CONF.into(),
        accounting,
        runs_jobs: true,
    });
    let ended = |id: &str, state: &str| {
        let states = || cluster.read_output(&["sacct", "-nXP", "-o", "state", "-j", id]);
        wait_until(state, || states().starts_with(state).then_some(()));
        run_why(&cluster, id)
    };
    let timed_out = submit_script(
        &cluster,
        "#SBATCH --mem-per-cpu=200\nsleep 600",
        "--time=1 -c 2 -J late",
    );

    assert_eq!(
        get_heading(&ended(
            &submit_script(&cluster, "no-such-program", ""),
            "FAILED"
        )),
        "Exit code 127"
    );
    assert!(
        get_heading(&ended(
            &submit_script(&cluster, "kill -SEGV $$", ""),
            "FAILED"
        ))
        .starts_with("SIGSEGV")
    );
    let hidden = submit_script(&cluster, "srun sh -c 'exit 126'\ntrue", "");
    assert_eq!(get_heading(&ended(&hidden, "COMPLETED")), "COMPLETED (CD)");
    assert_eq!(
        get_heading(&run_why(&cluster, &format!("{hidden}.0"))),
        "Exit code 126"
    );

    let answer = ended(&timed_out, "TIMEOUT");
    let resubmitted = run_corrected_command(&cluster, &answer);
    let request = ["TimeLimit", "CPUs/Task", "MinMemoryCPU", "JobName"]
        .map(|key| read_job_field(&cluster, &resubmitted, key));
    assert_eq!(request, ["00:02:00", "2", "200M", "late"]);
    cluster.read_output(&["scancel", &resubmitted]);
    assert_eq!(
        get_heading(&ended(&resubmitted, "CANCELLED")),
        "Job cancelled (CANCELLED)"
    );
    assert_eq!(
        get_heading(&explain_message(
            &cluster,
            &cluster.sandbox.read(format!("slurm-{timed_out}.out"))
        )),
        get_heading(&answer)
    );
}

fn explain_message(cluster: &SlurmCluster, text: &str) -> Value {
    ProcessOutput::from_command(
        cluster
            .build_command(SASK)
            .args(["--json", "ask", "--", text]),
    )
    .parse_json()
}

#[test]
#[ignore = "needs Slurm"]
fn each_sbatch_error_finds_its_entry() {
    let cluster = SlurmCluster::from_conf(CONF);
    for (options, expected) in [
        ("--mem=1T", "Memory specification"),
        ("-c 99", "More processors"),
        ("--gres=gpu:9", "Requested node configuration"),
        ("--gres=fpga:1", "Invalid generic resource"),
        ("--time=61", "Requested time limit"),
        ("--time=2h", "Invalid --time"),
        ("--mem=1.5G", "Invalid --mem"),
        ("--mem=1G --mem-per-cpu=1G", "mutually exclusive"),
        ("-p none", "Invalid partition"),
        ("-C slow", "Invalid feature"),
        ("-w n9", "Invalid node name"),
        ("-d afterok:first", "dependency problem"),
        ("-a 1-99999", "job array"),
        ("-L none", "Invalid license"),
        ("--reservation=none", "reservation is invalid"),
        ("--walltime=5", "Unrecognized option"),
        ("-n many", "Invalid numeric value"),
        ("--mail-type=sometimes", "--mail-type"),
    ] {
        let message = cluster
            .submit_deferred(&options.split(' ').collect::<Vec<_>>())
            .expect_err(options);
        let answer = explain_message(&cluster, &message);
        assert!(
            get_heading(&answer).contains(expected),
            "{message}: {}",
            get_heading(&answer)
        );
    }
}

/// Starts a cluster with accounting that queues jobs over a limit, and fills sask's cache.
fn start_permissive_cluster() -> SlurmCluster {
    let accounting = [
        "add account lab",
        "add user root account=lab defaultaccount=lab",
    ];
    let cluster = SlurmCluster::start(&ClusterSpec {
        conf: format!("EnforcePartLimits=NO\nMinJobAge=600\n{CONF}"),
        accounting: accounting.map(String::from).into(),
        runs_jobs: true,
    });
    cluster.run_sask("partitions").assert_exit_code(0);
    cluster
}

fn run_command_line(cluster: &SlurmCluster, line: &str) {
    cluster.read_output(&line.split(' ').collect::<Vec<_>>());
}

fn wait_for_field(cluster: &SlurmCluster, id: &str, key: &str, expected: &str) {
    wait_until(expected, || {
        (read_job_field(cluster, id, key) == expected).then_some(())
    });
}

/// Asserts that sask does not declare the job blocked, and that Slurm starts it after
/// `release_command`.
#[track_caller]
fn assert_job_starts(cluster: &SlurmCluster, id: &str, release_command: &str) {
    let answer = run_why(cluster, id);
    let text = answer["text"].as_str().unwrap();
    let is_declared_blocked = ["never", "scancel", "Cancel"]
        .iter()
        .any(|word| text.contains(word));
    assert!(answer["kind"] == "docs" && !is_declared_blocked, "{text}");
    run_command_line(cluster, release_command);
    wait_for_field(cluster, id, "JobState", "COMPLETED");
}

#[test]
#[ignore = "needs Slurm"]
fn job_that_slurm_starts_is_not_declared_blocked() {
    let cluster = start_permissive_cluster();
    run_command_line(&cluster, "sacctmgr -i add qos extra");
    run_command_line(&cluster, "sacctmgr -i modify user root set qos+=extra");
    wait_until("the new QOS", || {
        cluster.submit_deferred(&["--qos=extra"]).ok()
    });
    let version = cluster.read_output(&["sbatch", "--version"]);
    let release = SlurmRelease::from_version(version.split_whitespace().last().unwrap()).unwrap();
    let has_qos_lists = cluster.submit_deferred(&["--qos=normal,extra"]).is_ok();
    assert_eq!(has_qos_lists, release.accepts_qos_list());
    cluster.run_sask("site list --refresh").assert_exit_code(0);
    cluster
        .sandbox
        .write("list.sh", "#!/bin/bash\n#SBATCH --qos=normal,extra\ntrue\n");
    cluster
        .run_sask("check list.sh")
        .assert_exit_code(i32::from(!has_qos_lists));

    run_command_line(&cluster, "sacctmgr -i add qos uncached");
    run_command_line(&cluster, "sacctmgr -i modify user root set qos+=uncached");
    let qos = if has_qos_lists {
        "--qos=normal,uncached"
    } else {
        "--qos=uncached"
    };
    for options in [&[qos][..], &["--overcommit", "--nodes=1", "--ntasks=64"]] {
        let id = wait_until("the submission", || cluster.submit_deferred(options).ok());
        assert_job_starts(
            &cluster,
            &id,
            &format!("scontrol update job {id} StartTime=now"),
        );
    }

    let id = cluster.submit_deferred(&["--time=30"]).unwrap();
    run_command_line(
        &cluster,
        &format!("scontrol update job {id} TimeLimit=9000"),
    );
    assert_job_starts(
        &cluster,
        &id,
        &format!("scontrol update job {id} StartTime=now"),
    );

    run_command_line(&cluster, "scontrol update PartitionName=short State=DOWN");
    let id = submit_script(&cluster, "true", "");
    wait_for_field(&cluster, &id, "Reason", "PartitionDown");
    assert_job_starts(
        &cluster,
        &id,
        "scontrol update PartitionName=short State=UP",
    );

    let id = submit_script(&cluster, "true", "--time=120");
    wait_for_field(&cluster, &id, "Reason", "PartitionTimeLimit");
    assert_eq!(run_why(&cluster, &id)["partition"], "long");
    run_command_line(&cluster, "scontrol update PartitionName=short MaxTime=180");
    assert_job_starts(&cluster, &id, "true");
}

#[test]
#[ignore = "needs Slurm"]
fn limit_newer_than_the_cache_is_named() {
    let cluster = start_permissive_cluster();
    run_command_line(
        &cluster,
        "sacctmgr -i modify qos normal set MaxTRESPerJob=cpu=2",
    );
    wait_until("the new limit", || {
        let state = cluster.read_output(&["scontrol", "show", "assoc_mgr", "flags=qos"]);
        state.contains("MaxTRESPJ=cpu=2").then_some(())
    });
    let id = submit_script(&cluster, "true", "-c 4");
    wait_for_field(&cluster, &id, "Reason", "QOSMaxCpuPerJobLimit");
    let answer = run_why(&cluster, &id);
    assert_eq!(answer["kind"], "impossible", "{answer:#}");
}

#[test]
#[ignore = "needs Slurm"]
fn job_that_ends_in_the_queue_has_no_signal() {
    let cluster = start_permissive_cluster();
    let cancelled = cluster.submit_deferred(&["--time=1"]).unwrap();
    let dependent = submit_script(
        &cluster,
        "true",
        &format!("--dependency=afterok:{cancelled} --kill-on-invalid-dep=yes"),
    );
    cluster.read_output(&["scancel", &cancelled]);
    for id in [cancelled, dependent] {
        wait_until("the job to end", || {
            (read_job_field(&cluster, &id, "JobState") != "PENDING").then_some(())
        });
        let text = cluster.run_sask(&format!("why {id}")).stdout;
        assert!(
            text.contains("ended before it started") && !text.contains("signal"),
            "{text}"
        );
    }
}

/// The answer for job `id`, once accounting has its submit line.
fn wait_for_submit_line(cluster: &SlurmCluster, id: &str) -> Value {
    wait_until("the accounting record", || {
        let line = cluster.read_output(&["sacct", "-nXP", "-o", "submitline", "-j", id]);
        line.contains("sbatch").then(|| run_why(cluster, id))
    })
}

#[test]
#[ignore = "needs Slurm"]
fn pending_job_is_updated_and_rebuilt_only_if_unambiguous() {
    let cluster = start_permissive_cluster();
    run_command_line(&cluster, "sacctmgr -i add qos low MaxWall=30");
    run_command_line(&cluster, "sacctmgr -i modify user root set qos+=low");
    wait_until("the new QOS", || {
        cluster.submit_deferred(&["--qos=low"]).ok()
    });
    cluster
        .sandbox
        .write("own.sh", "#!/bin/bash\n#SBATCH -q low -t 50\ntrue\n");
    for (arguments, expected_suffix) in [
        ("own.sh", Some("--qos=normal own.sh")),
        ("--time-min=10 own.sh", Some("--qos=normal own.sh")),
        ("-a 1-3 own.sh", Some("--qos=normal --array=1-3 own.sh")),
        (
            "--comment 'two words' own.sh",
            Some("--comment=two words --qos=normal own.sh"),
        ),
        (
            "-q low -t 50 -J 'my job' --wrap 'echo a'",
            Some("--job-name=my job --qos=normal --wrap=echo a"),
        ),
        ("-q low -t 50 --wrap 'echo -J x' -J j", None),
        ("-q low -t 50 --wrap 'cd .\ntrue'", None),
        ("< own.sh", None),
        ("own.sh 'a b' '*'", None),
    ] {
        let output = cluster.read_output(&["sh", "-c", &format!("sbatch --parsable {arguments}")]);
        let id = output.trim();
        wait_for_field(&cluster, id, "Reason", "QOSMaxWallDurationPerJobLimit");
        let answer = wait_for_submit_line(&cluster, id);
        let command =
            (answer["command"].as_str()).map(|line| shlex::split(line).unwrap().join(" "));
        assert_eq!(command.is_some(), expected_suffix.is_some(), "{answer:#}");
        assert!(
            command
                .unwrap_or_default()
                .ends_with(expected_suffix.unwrap_or("")),
            "{answer:#}"
        );
        let update = answer["update_command"]
            .as_str()
            .unwrap_or_else(|| panic!("{answer:#}"));
        cluster.read_output(&["sh", "-c", update]);
        assert_eq!(read_job_field(&cluster, id, "QOS"), "normal");
    }
}

#[test]
#[ignore = "needs Slurm"]
fn another_account_is_only_an_alternative() {
    let cluster = start_permissive_cluster();
    run_command_line(&cluster, "sacctmgr -i add account phys MaxWall=10");
    run_command_line(&cluster, "sacctmgr -i add user root account=phys");
    wait_until("the new account", || {
        cluster
            .submit_deferred(&["--account=phys", "--time=1"])
            .ok()
    });
    let id = submit_script(&cluster, "true", "-A phys -t 30");
    wait_for_field(&cluster, &id, "Reason", "AssocMaxWallDurationPerJobLimit");
    let answer = run_why(&cluster, &id);
    let update = format!("scontrol update JobId={id} Account=lab");
    assert!(
        answer["kind"] == "impossible" && answer["text"].as_str().unwrap().contains(&update),
        "{answer:#}"
    );
    run_command_line(&cluster, &update);
    assert_eq!(read_job_field(&cluster, &id, "Account"), "lab");
}
