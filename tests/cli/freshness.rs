//! No refusal rests on stale data: sask refreshes it first, or shows its age.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::ridge::{CALLS_PER_REFRESH, MockCluster, set_age};
use crate::site_selection::build_pack;

const NEW_ACCOUNT_QUESTION: &str = "4 cores for 2h account newproj";
const WIDE_QUESTION: &str = "3 nodes in partition wide for 1 hour";

fn create_cached_cluster() -> MockCluster {
    let ridge = MockCluster::new();
    ridge.run_on_login_node("partitions").assert_exit_code(0);
    ridge.take_calls();
    ridge
}

fn grant_new_account(ridge: &MockCluster) {
    let rows = "ridge|newproj|||root|normal||||\nridge|newproj|annika|||normal|normal|||\n";
    ridge.write("assoc.txt", ridge.read("assoc.txt") + rows);
}

fn set_wide_state(ridge: &MockCluster, state: &str) {
    let records: String = (ridge.read("partitions.txt").lines())
        .map(|record| match record.split_once(" State=") {
            Some((head, tail)) if record.starts_with("PartitionName=wide") => {
                format!("{head} State={state} {}\n", tail.split_once(' ').unwrap().1)
            }
            _ => format!("{record}\n"),
        })
        .collect();
    ridge.write("partitions.txt", records);
}

#[test]
fn refusal_refreshes_an_old_cache_and_answers_again() {
    for arguments in [NEW_ACCOUNT_QUESTION, "check job.sh"] {
        let ridge = create_cached_cluster();
        ridge.write("job.sh", "#!/bin/bash\n#SBATCH -A newproj -t 60\ntrue\n");
        grant_new_account(&ridge);
        ridge.set_cache_age("facts", 20);
        ridge
            .run_on_login_node("4 cores for 2h")
            .assert_exit_code(0);
        assert_eq!(ridge.take_calls().len(), 0);
        assert_eq!(
            ridge
                .run_on_login_node(arguments)
                .assert_exit_code(0)
                .stderr,
            ""
        );
        assert_eq!(ridge.take_calls().len(), CALLS_PER_REFRESH);
    }
}

#[test]
fn repeated_refusals_refresh_once() {
    let ridge = create_cached_cluster();
    ridge.set_cache_age("facts", 1);
    for expected_calls in [CALLS_PER_REFRESH, 0, 0] {
        assert_eq!(
            ridge
                .run_on_login_node(NEW_ACCOUNT_QUESTION)
                .assert_exit_code(1)
                .stderr,
            ""
        );
        assert_eq!(ridge.take_calls().len(), expected_calls);
    }
}

#[test]
fn refusal_from_a_young_cache_shows_its_age() {
    let ridge = create_cached_cluster();
    ridge.write("job.sh", "#!/bin/bash\n#SBATCH -A newproj -t 60\ntrue\n");
    grant_new_account(&ridge);
    for arguments in [NEW_ACCOUNT_QUESTION, "check job.sh"] {
        let output = join_output(&ridge.run_on_login_node(arguments).assert_exit_code(1));
        assert!(
            output.contains("read from Slurm") && output.contains("--refresh"),
            "{output}"
        );
    }
    assert_eq!(ridge.take_calls().len(), 0);
}

#[test]
fn edited_limit_applies_on_the_cluster_and_an_imported_one_follows_slurm() {
    let ridge = MockCluster::new();
    build_pack(&ridge);
    let question = "--site ridge.sask 3 nodes in partition wide for 4 hours";
    ridge.replace_in_file("partitions.txt", "MaxTime=06:00:00", "MaxTime=09:00:00");
    ridge
        .run_on_login_node(&question.replace("4 hours", "8 hours"))
        .assert_exit_code(0);
    ridge.replace_in_file("site/site.toml", "max_time = \"6h\"", "max_time = \"2h\"");
    ridge
        .run("site build site -o ridge.sask")
        .assert_exit_code(0);
    ridge.run_on_login_node(question).assert_exit_code(1);
}

#[test]
fn refusal_shows_the_age_once_if_slurm_is_unreachable() {
    for (hours, expected) in [(20, "20 h ago"), (72, "3 days ago")] {
        let ridge = create_cached_cluster();
        ridge.set_cache_age("facts", hours);
        ridge.install_mock("scontrol", "echo 'Unable to contact' >&2; exit 1");
        for expected_calls in [3, 0] {
            let output = join_output(
                &ridge
                    .run_on_login_node(NEW_ACCOUNT_QUESTION)
                    .assert_exit_code(1),
            );
            assert_eq!(output.matches(expected).count(), 1, "{output}");
            assert!(output.contains("Unable to contact"), "{output}");
            assert_eq!(ridge.take_calls().len(), expected_calls);
        }
    }
}

#[test]
fn refusal_shows_the_age_of_a_pack_or_of_slurm_conf() {
    let ridge = MockCluster::new();
    build_pack(&ridge);
    set_age(&ridge.path("ridge.sask"), 96);
    let settings_path = ridge.home().join(".config/sask/settings.toml");
    ridge.write(settings_path, "call_slurm = false");
    let question = "4000 cores for 1 hour";
    let with_pack = format!("--site ridge.sask {question}");
    for (run, expected) in [
        (
            ridge.run(&with_pack),
            "pack written 4 days ago, and may have changed",
        ),
        (
            ridge.run_on_login_node(&with_pack),
            "4 days ago, and cannot be refreshed: call_slurm",
        ),
        (
            ridge.run_on_login_node(question),
            "slurm.conf, modified 41 days ago",
        ),
    ] {
        assert!(join_output(&run).contains(expected), "{run:?}");
    }
    assert_eq!(ridge.take_calls().len(), 0);
}

#[test]
fn open_session_picks_up_changes() {
    let ridge = create_cached_cluster();
    let mut command = ridge.build_sask_command("--json");
    ridge
        .add_login_environment(&mut command)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut session = command.spawn().unwrap();
    let mut replies = BufReader::new(session.stdout.take().unwrap()).lines();
    let mut ask_for_kind = |question: &str| {
        writeln!(session.stdin.as_ref().unwrap(), "{question}").unwrap();
        let reply: serde_json::Value =
            serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap();
        reply["kind"].clone()
    };
    assert_eq!(ask_for_kind(NEW_ACCOUNT_QUESTION), "impossible");
    grant_new_account(&ridge);
    ridge.set_cache_age("facts", 1);
    assert_eq!(ask_for_kind(NEW_ACCOUNT_QUESTION), "plan");
    // An expired cache is refreshed even where the old answer would be a plan.
    set_wide_state(&ridge, "DRAIN");
    ridge.set_cache_age("facts", 25);
    assert_eq!(ask_for_kind(WIDE_QUESTION), "impossible");
    drop(session.stdin.take());
    session.wait().unwrap();
}

#[test]
fn down_partition_accepts_jobs_and_says_that_they_wait() {
    let ridge = MockCluster::new();
    set_wide_state(&ridge, "DOWN");
    let answer = ridge
        .run_on_login_node(&format!("--json {WIDE_QUESTION}"))
        .assert_exit_code(0)
        .parse_json();
    assert!(
        answer["unverified"].to_string().contains("is down"),
        "{answer}"
    );
    // The state expires long before the configuration would.
    set_wide_state(&ridge, "UP");
    ridge.set_cache_age("facts", 1);
    let answer = ridge
        .run_on_login_node(&format!("--json {WIDE_QUESTION}"))
        .assert_exit_code(0)
        .parse_json();
    assert_eq!(answer["unverified"].to_string(), "[]");
}

#[test]
fn plan_prefers_a_partition_that_is_up() {
    let ridge = MockCluster::new();
    let question = "--json 3 nodes with 32 tasks per node for 1 hour";
    let usual = ridge
        .run_on_login_node(question)
        .assert_exit_code(0)
        .parse_json()["partition"]
        .clone();
    ridge.replace_in_file("partitions.txt", "State=UP", "State=DOWN");
    let alternative = if usual == "wide" { "main" } else { "wide" };
    let records = ridge.read("partitions.txt");
    let record = records
        .lines()
        .find(|line| line.contains(&format!("Name={alternative}")))
        .unwrap();
    ridge.replace_in_file(
        "partitions.txt",
        record,
        &record.replace("State=DOWN", "State=UP"),
    );
    ridge
        .run_on_login_node("site list --refresh")
        .assert_exit_code(0);
    assert_eq!(
        ridge
            .run_on_login_node(question)
            .assert_exit_code(0)
            .parse_json()["partition"],
        alternative
    );
}

#[test]
fn import_records_only_the_configured_state() {
    for state in ["DOWN", "DRAIN", "INACTIVE"] {
        let ridge = MockCluster::new();
        ridge
            .run_on_login_node("site import -o up")
            .assert_exit_code(0);
        set_wide_state(&ridge, state);
        ridge
            .run_on_login_node("site import -o maintenance")
            .assert_exit_code(0);
        assert_eq!(
            ridge.read("maintenance/site.toml"),
            ridge.read("up/site.toml")
        );

        let run = ridge.run("site import -o saved --nodes nodes.txt --partitions partitions.txt");
        assert!(run.stderr.contains("partition wide is not UP"), "{run:?}");
        assert!(ridge.read("saved/site.toml").contains("state = \"down\""));

        ridge.replace_in_file(
            "slurm.conf",
            "PartitionName=wide",
            &format!("PartitionName=wide State={state}"),
        );
        ridge
            .run_on_login_node("site import -o retired")
            .assert_exit_code(0);
        let expected = if state == "DOWN" { "down" } else { "closed" };
        assert!(
            ridge
                .read("retired/site.toml")
                .contains(&format!("state = \"{expected}\""))
        );
    }
}

/// Both streams, without their line wrapping.
fn join_output(run: &crate::harness::ProcessOutput) -> String {
    let words = run
        .stdout
        .split_whitespace()
        .chain(run.stderr.split_whitespace());
    words.collect::<Vec<_>>().join(" ")
}
