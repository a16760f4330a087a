//! `sask why`, against mocks of `scontrol` and `sacct`.

use crate::harness::{ProcessOutput, Sandbox};

const HEADER: &str = "JobID|JobName|UID|State|ExitCode|Elapsed|Timelimit|Partition|ReqTRES|MaxRSS|NodeList|WorkDir|SubmitLine";
const UNKNOWN_JOB_SCRIPT: &str =
    "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1";

/// A record of `scontrol show job`. A key in `fields` hides the same key after it.
fn mock_scontrol(fields: &str) -> String {
    format!(
        "cat <<'END'\nJobId=77 JobName=fit\n   {fields}\n   JobState=PENDING Reason=None Dependency=(null)\n   \
         BatchFlag=1 ExitCode=0:0\n   RunTime=00:00:00 TimeLimit=01:00:00 TimeMin=N/A\n   Partition=gpu1\n   \
         NumNodes=1-1 NumCPUs=4 NumTasks=1 CPUs/Task=4\n   MinMemoryNode=8G\n   Command=/lab/fit.sh in.dat\n   \
         SubmitLine=sbatch -c 4 --mem=8G --gres=gpu:1 -d afterok:5:6 fit.sh in.dat\n   WorkDir=/lab\n   TresPerNode=gres/gpu:1\nEND"
    )
}

fn mock_sacct(rows: &[&str]) -> String {
    format!("cat <<'END'\n{HEADER}\n{}\nEND", rows.join("\n"))
}

fn run_why_in(sandbox: &Sandbox, scontrol: &str, sacct: &str, arguments: &str) -> ProcessOutput {
    sandbox.install_stub(
        "scontrol",
        &format!("[ \"$1 $2\" = 'show job' ] || exit 1\n{scontrol}"),
    );
    sandbox.install_stub("sacct", sacct);
    let conf = sandbox.write("slurm.conf", "ClusterName=elsewhere\n");
    ProcessOutput::from_command(
        sandbox
            .build_sask_command(&format!("--site dachs why {arguments}"))
            .env("SLURM_CONF", conf),
    )
}

fn run_why(scontrol: &str, sacct: &str, arguments: &str) -> ProcessOutput {
    run_why_in(&Sandbox::new(), scontrol, sacct, arguments)
}

#[test]
fn pending_job_shows_its_reason_and_estimate() {
    let run = run_why(
        &mock_scontrol("Reason=Priority StartTime=2030-01-31T18:00:00"),
        "exit 1",
        "77",
    )
    .assert_exit_code(0);
    insta::assert_snapshot!(run.stdout);
}

#[test]
fn reason_with_underscores_is_parsed() {
    let run = run_why(
        &mock_scontrol("Reason=ReqNodeNotAvail,_Reserved_for_maintenance"),
        "exit 1",
        "77 --json",
    );
    assert_eq!(
        run.parse_json()["hits"][0]["heading"],
        "ReqNodeNotAvail, Reserved for maintenance"
    );
}

#[test]
fn blocked_job_gets_another_partition() {
    let job = mock_scontrol("Reason=PartitionTimeLimit Partition=gpu8 TimeLimit=2-12:00:00");
    insta::assert_snapshot!(run_why(&job, "exit 1", "77").assert_exit_code(0).stdout);
}

#[test]
fn one_feasible_partition_of_several_suffices() {
    let job = mock_scontrol("Reason=Resources Partition=gpu8,gpu1 TimeLimit=2-12:00:00");
    assert_eq!(
        run_why(&job, "exit 1", "77 --json").parse_json()["kind"],
        "docs"
    );
}

#[test]
fn infeasible_job_gets_no_command() {
    let job = mock_scontrol("Reason=PartitionTimeLimit TimeLimit=9-00:00:00");
    let answer = run_why(&job, "exit 1", "77 --json")
        .assert_exit_code(1)
        .parse_json();
    assert_eq!(
        (&answer["kind"], answer["command"].as_str()),
        (&"impossible".into(), None)
    );
    assert!(
        answer["text"]
            .as_str()
            .unwrap()
            .contains("fit with --time=3-00:00:00."),
        "{answer:#}"
    );
}

#[test]
fn another_clusters_limits_are_not_applied() {
    let job = mock_scontrol("Reason=Priority Partition=long TimeLimit=9-00:00:00");
    assert_eq!(
        run_why(&job, "exit 1", "77 --json").parse_json()["hits"][0]["heading"],
        "Pending reason: Priority"
    );
}

#[test]
fn timeout_gets_twice_the_time_or_the_maximum() {
    let row = |limit| {
        format!(
            "77|fit||TIMEOUT|0:0|{limit}|{limit}|gpu1|cpu=4,mem=8G,node=1||gpu101|/lab|sbatch -p gpu1 -t 5 fit.sh"
        )
    };
    let line = |limit| run_why(UNKNOWN_JOB_SCRIPT, &mock_sacct(&[&row(limit)]), "77 --line").stdout;
    assert_eq!(
        line("10:00:00"),
        "sbatch --partition=gpu1 --time=20:00:00 fit.sh\n"
    );
    assert_eq!(
        line("2-00:00:00"),
        "sbatch --partition=gpu1 --time=3-00:00:00 fit.sh\n"
    );
    assert_eq!(line("3-00:00:00"), "");
}

#[test]
fn out_of_memory_array_tasks_are_resubmitted() {
    let sandbox = Sandbox::new();
    let script = sandbox.write("fit.sh", "#!/bin/bash\n#SBATCH --mem-per-cpu=2G\n");
    let task = |index, state| {
        format!(
            "77_{index}|fit||{state}|00:01:00|01:00:00|gpu1|cpu=4,mem=8G,node=1||gpu101|/lab|sbatch -a 1-5 {}",
            script.display()
        )
    };
    let rows = [
        &*task(1, "COMPLETED|0:0"),
        &task(2, "OUT_OF_MEMORY|0:125"),
        "77_2.batch|batch||OUT_OF_MEMORY|0:125|00:01:00||||7340032K|gpu101||",
        &task(3, "OUT_OF_MEMORY|0:125"),
        &task(4, "FAILED|1:0"),
        &task(5, "OUT_OF_MEMORY|0:125"),
    ];
    let run =
        run_why_in(&sandbox, UNKNOWN_JOB_SCRIPT, &mock_sacct(&rows), "77").assert_exit_code(0);
    insta::assert_snapshot!(run.stdout.replace(script.to_str().unwrap(), "fit.sh"));
}

#[test]
fn a_step_is_explained_by_its_own_code() {
    let rows = [
        "77|fit||COMPLETED|0:0|00:01:00|01:00:00|gpu1|cpu=4,mem=8G,node=1||gpu101|/lab|",
        "77.0|a.out||FAILED|127:0|00:00:01|||||gpu101||",
    ];
    let heading = |id| {
        run_why(UNKNOWN_JOB_SCRIPT, &mock_sacct(&rows), id).parse_json()["hits"][0]["heading"]
            .clone()
    };
    assert_eq!(heading("77.0 --json"), "Exit code 127");
    assert_eq!(heading("77 --json"), "COMPLETED (CD)");
    assert!(
        run_why(UNKNOWN_JOB_SCRIPT, &mock_sacct(&rows), "77")
            .stdout
            .contains("77.0 FAILED")
    );
}

#[test]
fn old_sacct_is_retried_without_submit_line() {
    let rows = mock_sacct(&[
        "77|fit||TIMEOUT|0:0|01:00:00|01:00:00|gpu1|cpu=4,mem=8G,node=1||gpu101|/lab|",
    ]);
    let sacct = format!(
        "case \"$*\" in *SubmitLine*) echo 'sacct: error: Invalid field requested' >&2; exit 1; esac\n{rows}"
    );
    let run = run_why(UNKNOWN_JOB_SCRIPT, &sacct, "77 --line").assert_exit_code(1);
    assert!(
        run.stdout.is_empty() && run.stderr.contains("--time=02:00:00"),
        "{run:?}"
    );
}

#[test]
fn job_fields_are_quoted_and_sanitized() {
    let job = mock_scontrol("JobState=TIMEOUT")
        .replace("fit.sh", "$(id);.sh")
        .replace("JobName=fit", "JobName=\u{1b}[2J");
    let run = run_why(&job, "exit 1", "77 --line").assert_exit_code(0);
    assert!(run.stdout.contains("'$(id);.sh'") && !(run.stdout + &run.stderr).contains('\u{1b}'));
}

#[test]
fn corrected_job_keeps_its_remaining_dependencies() {
    let job = mock_scontrol(
        "Reason=PartitionTimeLimit Partition=gpu8 TimeLimit=2-12:00:00 \
         Dependency=afterok:6_*(unfulfilled),afterany:9(unfulfilled)",
    );
    let answer = run_why(&job, "exit 1", "77 --json").parse_json();
    assert_eq!(
        answer["update_command"],
        "scontrol update JobId=77 Partition=gpu1"
    );
    let command = answer["command"].as_str().unwrap();
    assert!(
        command.ends_with("--dependency=afterok:6,afterany:9 fit.sh in.dat"),
        "{command}"
    );
}

#[test]
fn multiline_wrap_command_is_not_truncated() {
    let row = "77|wrap||TIMEOUT|0:0|01:00:00|01:00:00|gpu1|cpu=4,mem=8G,node=1||gpu101|/lab|sbatch --wrap cd a\n./fit";
    let run = run_why(UNKNOWN_JOB_SCRIPT, &mock_sacct(&[row]), "77 --line").assert_exit_code(1);
    assert!(
        run.stdout.is_empty() && run.stderr.contains("ambiguous"),
        "{run:?}"
    );
}

#[test]
fn unknown_job_differs_from_unreachable_slurm() {
    assert!(
        run_why(UNKNOWN_JOB_SCRIPT, &mock_sacct(&[]), "77")
            .assert_exit_code(1)
            .stdout
            .contains("Slurm has no record of job 77")
    );
    let down = run_why(
        "echo 'Unable to contact slurm controller' >&2; exit 1",
        &mock_sacct(&[]),
        "77",
    )
    .assert_exit_code(2);
    assert!(down.stderr.contains("Unable to contact"), "{}", down.stderr);
    assert!(
        run_why(UNKNOWN_JOB_SCRIPT, "exit 1", "99999999999999999999")
            .assert_exit_code(2)
            .stderr
            .contains("not a job id")
    );
}

/// Whether the answer for a pending job with these fields says "never" or advises cancelling.
fn is_declared_blocked(fields: &str) -> bool {
    let stdout = run_why(&mock_scontrol(fields), "exit 1", "77").stdout;
    let text = stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    ["never start", "scancel", "Cancel"]
        .iter()
        .any(|phrase| text.contains(phrase))
}

#[test]
fn violation_is_reported_only_if_slurms_reason_names_it() {
    let violations = [
        ("TimeLimit=9-00:00:00", "PartitionTimeLimit"),
        ("NumNodes=900-900", "PartitionNodeLimit"),
        ("TimeLimit=9-00:00:00", "PartitionConfig"),
        ("TresPerNode=gres/gpu:99", "PartitionConfig"),
    ];
    for (fields, matching_reason) in violations {
        assert!(
            is_declared_blocked(&format!("Reason={matching_reason} {fields}")),
            "{fields}"
        );
        for reason in [
            "None",
            "Priority",
            "Resources",
            "BeginTime",
            "PartitionDown",
            "QOSMaxJobsPerUserLimit",
        ] {
            assert!(
                !is_declared_blocked(&format!("Reason={reason} {fields}")),
                "{reason} {fields}"
            );
        }
    }
    // An admin raised the time limit, and the job waits for nodes that are drained.
    let drained = mock_scontrol("Reason=PartitionNodeLimit TimeLimit=9-00:00:00");
    assert_eq!(
        run_why(&drained, "exit 1", "77 --json").parse_json()["kind"],
        "docs"
    );
}

#[test]
fn reason_for_one_of_several_partitions_is_not_final() {
    assert!(!is_declared_blocked(
        "Reason=PartitionTimeLimit Partition=gpu8,gpu1 TimeLimit=2-12:00:00"
    ));
}

#[test]
fn job_that_never_started_has_no_signal() {
    for state in [
        "CANCELLED by 0|0:15",
        "FAILED|0:1",
        "DEADLINE|0:1",
        "BOOT_FAIL|0:1",
    ] {
        let row = format!(
            "77|fit||{state}|00:00:00|01:00:00|gpu1|cpu=4,mem=8G,node=1||None assigned|/lab|"
        );
        let stdout = run_why(UNKNOWN_JOB_SCRIPT, &mock_sacct(&[&row]), "77").stdout;
        assert!(stdout.contains("ended before it started"), "{stdout}");
        assert!(
            !stdout.contains("signal") && !stdout.contains("SIG"),
            "{stdout}"
        );
    }
    let row = "77|fit||FAILED|0:1|00:00:00|01:00:00|gpu1|cpu=4,mem=8G,node=1||gpu101|/lab|";
    assert!(
        run_why(UNKNOWN_JOB_SCRIPT, &mock_sacct(&[row]), "77")
            .stdout
            .contains("SIGHUP")
    );
}
