//! Questions on a login node: the live limits, the user's permissions, and `--verify`.

use crate::ridge::{CALLS_PER_REFRESH, MockCluster};
use crate::site_selection::build_pack;

const ACCEPTING_SBATCH: &str = "echo 'sbatch: Job 9 to start at 2026-03-01T09:30:00 using 4 processors on nodes r1n1 in partition main' >&2";

#[test]
fn first_question_imports_the_cluster_and_the_users_qos() {
    let ridge = MockCluster::new();
    let line = ridge
        .run_on_login_node("--line 4 cores for 5 days")
        .assert_exit_code(0)
        .stdout;
    assert!(line.contains("--qos=long"), "{line}");
    assert_eq!(ridge.take_calls().len(), CALLS_PER_REFRESH);
    // The account above the user's own has 96 CPUs for all its members.
    ridge
        .run_on_login_node("3 nodes with 32 tasks per node for 1 hour")
        .assert_exit_code(0);
    ridge
        .run_on_login_node("4 nodes with 32 tasks per node for 1 hour")
        .assert_exit_code(1);
    assert_eq!(ridge.take_calls().len(), 0);
}

#[test]
fn an_error_about_time_gets_the_limits_of_the_users_qos() {
    let answer = MockCluster::new()
        .run_on_login_node("--json sbatch: error: Requested time limit is invalid")
        .assert_exit_code(0)
        .parse_json();
    let text = sask::util::prose::collapse_whitespace(answer["text"].as_str().unwrap());
    assert!(
        text.contains("24 h (QOS normal) in main, or 10 days with --qos=long;"),
        "{text}"
    );
    assert!(!text.contains("owners"), "{text}");
}

#[test]
fn a_partition_is_offered_only_to_its_groups() {
    let ridge = MockCluster::new();
    let question = "4 cores in partition owners for 1 hour";
    assert!(
        ridge
            .run_on_login_node(question)
            .assert_exit_code(1)
            .stdout
            .contains("optics")
    );
    ridge.install_stub(
        "id",
        "echo 'uid=1500(annika) gid=100(users) groups=100(users),7(optics)'",
    );
    ridge
        .run_on_login_node("site list --refresh")
        .assert_exit_code(0);
    ridge.run_on_login_node(question).assert_exit_code(0);
}

#[test]
fn a_missing_sacctmgr_makes_its_limits_unknown() {
    let ridge = MockCluster::new();
    std::fs::remove_file(ridge.bin().join("sacctmgr")).unwrap();
    let answer = ridge
        .run_on_login_node("--json 4 cores for 30 hours")
        .assert_exit_code(0)
        .parse_json();
    assert!(answer["unverified"].to_string().contains("QOS"), "{answer}");
}

#[test]
fn pack_on_its_cluster_gets_live_limits_and_keeps_its_policy() {
    let ridge = MockCluster::new();
    ridge.write(
        "site/site.toml",
        "format = 1\n[rules]\nrequired = ['account']\n",
    );
    ridge.write(
        "site/scratch.md",
        "# Scratch space\n\nFiles in scratch are purged after 30 days.\n",
    );
    build_pack(&ridge);
    ridge.replace_in_file("partitions.txt", "MaxTime=06:00:00", "MaxTime=12:00:00");
    let question = "--site ridge.sask --json 3 nodes in partition wide for 10 hours";
    ridge.run(question).assert_exit_code(1);
    let answer = ridge
        .run_on_login_node(question)
        .assert_exit_code(0)
        .parse_json();
    assert!(
        answer["command"]
            .as_str()
            .unwrap()
            .contains("--account=geo"),
        "{answer}"
    );
    assert_eq!(answer["unverified"].to_string(), "[]");
    assert!(
        ridge
            .run_on_login_node("--site ridge.sask scratch space")
            .assert_exit_code(0)
            .stdout
            .contains("30 days")
    );

    ridge.replace_in_file("config.txt", "ridge", "valley");
    ridge
        .run_on_login_node("site list --refresh")
        .assert_exit_code(0);
    ridge.run_on_login_node(question).assert_exit_code(1);
}

#[test]
fn verify_shows_the_expected_start() {
    let ridge = MockCluster::new();
    ridge.install_mock("sbatch", ACCEPTING_SBATCH);
    let stdout = ridge
        .run_on_login_node("4 cores for 1 hour interactively --verify")
        .assert_exit_code(0)
        .stdout;
    assert!(
        stdout.contains("expects a start on 2026-03-01 at 09:30"),
        "{stdout}"
    );
    let call = ridge.take_calls().pop().unwrap();
    assert!(
        call.starts_with("sbatch --test-only --partition=main ")
            && call.ends_with("=01:00:00 --wrap=true"),
        "{call}"
    );
    ridge
        .run_on_login_node("4 cores for 1 hour")
        .assert_exit_code(0);
    ridge
        .run_on_login_node("--verify 4000 cores for 1 hour")
        .assert_exit_code(1);
    assert_eq!(ridge.take_calls().len(), 0);
}

#[test]
fn plan_that_sbatch_rejects_is_impossible() {
    let ridge = MockCluster::new();
    let refusal = r"printf 'sbatch: error: Give a \033[1m--comment.\nallocation failure: Access/permission denied\n' >&2; exit 1";
    ridge.install_mock("sbatch", refusal);
    insta::assert_snapshot!(
        ridge
            .run_on_login_node("--verify 4 cores for 1 hour")
            .assert_exit_code(1)
            .stdout
    );
    let answer = ridge
        .run_on_login_node("--verify --json 4 cores for 1 hour")
        .assert_exit_code(1)
        .parse_json();
    assert!(
        answer["kind"] == "impossible" && answer["command"].is_null(),
        "{answer}"
    );
    for format in ["--line", "--script"] {
        assert_eq!(
            ridge
                .run_on_login_node(&format!("--verify {format} 4 cores for 1 hour"))
                .assert_exit_code(1)
                .stdout,
            ""
        );
    }
}

#[test]
fn failed_verification_keeps_the_plan() {
    let ridge = MockCluster::new();
    ridge.install_mock(
        "sbatch",
        "echo 'allocation failure: Unable to contact slurm controller (connect failure)' >&2; exit 1",
    );
    assert!(
        ridge
            .run_on_login_node("--verify 4 cores for 1 hour")
            .assert_exit_code(0)
            .stdout
            .contains("Not verified")
    );
    ridge.take_calls();
    let elsewhere = "--verify --site dachs 1 H100 for 1 hour";
    for run in [ridge.run_on_login_node(elsewhere), ridge.run(elsewhere)] {
        assert!(run.assert_exit_code(0).stdout.contains("Not verified"));
    }
    assert_eq!(ridge.take_calls().len(), 0);
}
