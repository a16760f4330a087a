//! The user's cache of the live cluster: when Slurm is called, and what happens when that goes wrong.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::ridge::{CALLS_PER_REFRESH, MockCluster};
use crate::site_selection::parse_selected_site;

const LIST: &str = "site list --json";
const UNREACHABLE_SCRIPT: &str = "echo 'Unable to contact slurm controller' >&2; exit 1";

/// Adds a fifth partition to scontrol's output, but not to `slurm.conf`.
fn add_partition(ridge: &MockCluster) {
    let partitions = ridge.read("partitions.txt");
    let extra = partitions
        .lines()
        .last()
        .unwrap()
        .replace("=owners", "=extra");
    ridge.write("partitions.txt", format!("{partitions}{extra}\n"));
}

#[test]
fn cache_expires_after_a_day() {
    let ridge = MockCluster::new();
    assert_eq!(
        (
            parse_selected_site(ridge.run_on_login_node(LIST)).1,
            ridge.take_calls().len()
        ),
        (4, CALLS_PER_REFRESH)
    );
    add_partition(&ridge);
    ridge.set_cache_age("facts", 23);
    assert_eq!(
        (
            parse_selected_site(ridge.run_on_login_node(LIST)).1,
            ridge.take_calls().len()
        ),
        (4, 0)
    );
    ridge.set_cache_age("facts", 25);
    assert_eq!(
        (
            parse_selected_site(ridge.run_on_login_node(LIST)).1,
            ridge.take_calls().len()
        ),
        (5, CALLS_PER_REFRESH)
    );
}

#[test]
fn the_cache_is_private() {
    let ridge = MockCluster::new();
    ridge.run_on_login_node(LIST).assert_exit_code(0);
    let cache_path = &ridge.list_cache_files("facts")[0];
    for path in [cache_path, cache_path.parent().unwrap()] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn change_to_slurm_conf_or_an_include_invalidates_the_cache() {
    let ridge = MockCluster::new();
    ridge.write("more.conf", "");
    for (file, from, to) in [
        ("slurm.conf", "GresTypes=gpu", "Include more.conf"),
        ("more.conf", "", "MaxJobCount=9"),
    ] {
        ridge.run_on_login_node(LIST).assert_exit_code(0);
        ridge.take_calls();
        ridge.replace_in_file(file, from, to);
        ridge.run_on_login_node(LIST).assert_exit_code(0);
        assert_eq!(ridge.take_calls().len(), CALLS_PER_REFRESH, "{file}");
    }
}

#[test]
fn clusters_with_the_same_home_and_name_have_separate_entries() {
    let (ridge, twin) = (MockCluster::new(), MockCluster::new());
    add_partition(&ridge);
    twin.replace_in_file("slurm.conf", "localhost", "localhost(127.0.0.2)");
    let home = ridge.home();
    let on_twin = || twin.run_with_variables(&[("HOME", home.to_str().unwrap())], LIST);
    assert_eq!(parse_selected_site(ridge.run_on_login_node(LIST)).1, 5);
    twin.install_mock("scontrol", UNREACHABLE_SCRIPT);
    assert_eq!(parse_selected_site(on_twin()).1, 4);
    twin.install_working_mocks();
    ridge.set_cache_age("failed", 1);
    assert_eq!(
        [
            parse_selected_site(on_twin()).1,
            parse_selected_site(ridge.run_on_login_node(LIST)).1,
            parse_selected_site(on_twin()).1
        ],
        [4, 5, 4]
    );
    assert_eq!(ridge.take_calls().len(), CALLS_PER_REFRESH);
    ridge
        .run_with_variables(&[("SLURM_CLUSTERS", "valley")], LIST)
        .assert_exit_code(0);
    assert_eq!(ridge.take_calls().len(), CALLS_PER_REFRESH);
}

#[test]
fn failed_refresh_shows_the_age_and_delays_the_retry() {
    let ridge = MockCluster::new();
    add_partition(&ridge);
    ridge.run_on_login_node(LIST).assert_exit_code(0);
    ridge.set_cache_age("facts", 72);
    ridge.install_mock("scontrol", UNREACHABLE_SCRIPT);
    // An edit to slurm.conf does not make the cluster another one.
    ridge.replace_in_file("slurm.conf", "501", "601");
    for first in [true, false] {
        ridge.take_calls();
        let run = ridge.run_on_login_node(LIST);
        assert!(
            run.stderr.contains("read from Slurm 3 days ago")
                && run.stderr.contains("Unable to contact"),
            "{run:?}"
        );
        assert_eq!(
            (parse_selected_site(run).1, ridge.take_calls().is_empty()),
            (5, !first)
        );
    }
    ridge.install_working_mocks();
    ridge.set_cache_age("failed", 1);
    assert_eq!(
        (
            ridge.run_on_login_node(LIST).stderr.as_str(),
            ridge.take_calls().len()
        ),
        ("", CALLS_PER_REFRESH)
    );
}

#[test]
fn timeout_is_not_repeated() {
    let ridge = MockCluster::new();
    ridge.install_mock("scontrol", "echo PartitionName=half; exec sleep 60");
    let run = ridge.run_on_login_node("site list");
    assert!(
        run.stderr.contains("timed out") && run.stdout.contains("From slurm.conf alone"),
        "{run:?}"
    );
    ridge.take_calls();
    assert_eq!(
        (
            parse_selected_site(ridge.run_on_login_node(LIST)).1,
            ridge.take_calls().len()
        ),
        (4, 0)
    );
    assert!(ridge.list_cache_files("facts").is_empty());
}

#[test]
fn truncated_output_never_replaces_the_cache() {
    let ridge = MockCluster::new();
    ridge.run_on_login_node(LIST).assert_exit_code(0);
    let cache_path = &ridge.list_cache_files("facts")[0];
    let valid_bytes = fs::read(cache_path).unwrap();
    for name in [
        "config.txt",
        "nodes.txt",
        "partitions.txt",
        "qos.txt",
        "assoc.txt",
    ] {
        let complete = ridge.read(name);
        ridge.write(name, format!("{}\n", &complete[..complete.len() * 2 / 3]));
        assert!(
            ridge
                .run_on_login_node("site list --refresh")
                .assert_exit_code(0)
                .stderr
                .contains("cannot be refreshed"),
            "{name}"
        );
        assert_eq!(fs::read(cache_path).unwrap(), valid_bytes);
        ridge.write(name, complete);
    }
}

#[test]
fn corrupt_cache_is_refreshed() {
    let ridge = MockCluster::new();
    ridge.run_on_login_node(LIST).assert_exit_code(0);
    ridge.take_calls();
    fs::write(&ridge.list_cache_files("facts")[0], "half").unwrap();
    assert_eq!(
        (
            parse_selected_site(ridge.run_on_login_node(LIST)).1,
            ridge.take_calls().len()
        ),
        (4, CALLS_PER_REFRESH)
    );
}

#[test]
fn job_uses_the_login_nodes_cache_and_never_calls_slurm() {
    let ridge = MockCluster::new();
    add_partition(&ridge);
    let copy = ridge.write("spool/slurm.conf", ridge.read("slurm.conf"));
    let in_job = || {
        ridge.run_with_variables(
            &[
                ("SLURM_JOB_ID", "7"),
                ("SLURM_CONF", copy.to_str().unwrap()),
            ],
            "site list --json --refresh",
        )
    };
    assert_eq!(
        (parse_selected_site(in_job()).1, ridge.take_calls().len()),
        (4, 0)
    );
    assert!(!ridge.home().join(".cache").exists());
    ridge.run_on_login_node(LIST).assert_exit_code(0);
    ridge.take_calls();
    assert_eq!(
        (parse_selected_site(in_job()).1, ridge.take_calls().len()),
        (5, 0)
    );
}

#[test]
fn unwritable_home_falls_back_to_a_private_runtime_directory() {
    let ridge = MockCluster::new();
    fs::write(ridge.home().join(".cache"), "").unwrap();
    for calls in [CALLS_PER_REFRESH, 0] {
        assert_eq!(
            (
                parse_selected_site(ridge.run_on_login_node(LIST))
                    .0
                    .as_str(),
                ridge.take_calls().len()
            ),
            ("live", calls)
        );
    }
    // A directory that other users can write is neither read nor written.
    let directory = fs::read_dir(ridge.path("run"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    fs::set_permissions(directory, fs::Permissions::from_mode(0o777)).unwrap();
    let run = ridge.run_on_login_node("site list");
    assert!(
        run.stderr.contains("no writable cache directory")
            && run.stdout.contains("From slurm.conf alone"),
        "{run:?}"
    );
    assert_eq!(ridge.take_calls().len(), 0);
}

#[test]
fn concurrent_first_runs_refresh_once() {
    let ridge = MockCluster::new();
    // The first refresh lasts until most of the others have started.
    ridge.install_stub(
        "id",
        "sleep 1; echo 'uid=1500(annika) gid=100(users) groups=100(users)'",
    );
    let start = || {
        ridge
            .add_login_environment(&mut ridge.build_sask_command("site list"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let runs: Vec<_> = (0..200).map(|_| start()).collect();
    assert!(
        runs.into_iter()
            .all(|mut run| run.wait().unwrap().success())
    );
    assert!(
        ridge
            .run_on_login_node("site list")
            .stdout
            .contains("geo (default)")
    );
    assert_eq!(
        (
            ridge.take_calls().len(),
            ridge.list_cache_files("facts").len()
        ),
        (CALLS_PER_REFRESH, 1)
    );
}
