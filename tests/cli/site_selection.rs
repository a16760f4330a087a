//! Which site is chosen, and why.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::harness::{ProcessOutput, SASK, sask};
use crate::ridge::MockCluster;

const LIST: &str = "site list --json";

/// The id of the site in use, its number of partitions, and the reason.
#[track_caller]
pub fn parse_selected_site(run: ProcessOutput) -> (String, u64, String) {
    let list = run.assert_exit_code(0).parse_json();
    let site = list["sites"]
        .as_array()
        .unwrap()
        .iter()
        .find(|site| site["in_use"] == true);
    let id = site.map_or("", |site| site["id"].as_str().unwrap());
    (
        id.to_owned(),
        site.map_or(0, |site| site["partitions"].as_u64().unwrap()),
        list["why"].as_str().unwrap().to_owned(),
    )
}

fn write_settings(ridge: &MockCluster, text: &str) {
    ridge.write(ridge.home().join(".config/sask/settings.toml"), text);
}

/// Builds `ridge.sask` from the cluster as it is now.
pub fn build_pack(ridge: &MockCluster) {
    ridge
        .run_on_login_node("site import -o site")
        .assert_exit_code(0);
    ridge
        .run("site build site -o ridge.sask")
        .assert_exit_code(0);
    ridge.take_calls();
}

/// Copies the binary to `opt/bin`, as an admin would.
fn install_binary(ridge: &MockCluster) -> PathBuf {
    let binary = ridge.path("opt/bin/sask");
    assert!(
        Command::new("install")
            .arg("-D")
            .arg(SASK)
            .arg(&binary)
            .status()
            .unwrap()
            .success()
    );
    binary
}

#[test]
fn no_slurm_configuration_selects_no_site() {
    let ridge = MockCluster::new();
    assert_eq!(parse_selected_site(ridge.run(LIST)).0, "");

    assert!(ridge.take_calls().is_empty() && !ridge.home().join(".cache").exists());
}

#[test]
fn prefix_installation_and_configless_node_are_detected() {
    let ridge = MockCluster::new();
    let mut list = ridge.build_sask_command(LIST);
    list.env_remove("SLURM_CONF")
        .env("SLURM_CONF_SERVER", "localhost");
    assert_eq!(
        parse_selected_site(ProcessOutput::from_command(&mut list)).0,
        "live"
    );
    ridge.write(ridge.bin().join("../etc/slurm.conf"), "");
    assert_eq!(
        parse_selected_site(ProcessOutput::from_command(
            list.env_remove("SLURM_CONF_SERVER")
        ))
        .0,
        "live"
    );
}

#[test]
fn list_shows_the_selected_site_and_the_reason() {
    insta::assert_snapshot!(
        MockCluster::new()
            .run_on_login_node("site list")
            .assert_exit_code(0)
            .stdout
            .split_once("\n\n")
            .unwrap()
            .1
    );
}

#[test]
fn argument_overrides_variable_which_overrides_settings() {
    let ridge = MockCluster::new();
    write_settings(&ridge, "\u{feff}Site\u{a0}= \"topaz\"\r\n");
    let variable = [("SASK_SITE", "DataLab")];
    assert_eq!(
        parse_selected_site(ridge.run_with_variables(&variable, "site list --json --site dachs")).0,
        "dachs"
    );
    assert_eq!(
        parse_selected_site(ridge.run_with_variables(&variable, LIST)),
        ("datalab".into(), 5, "SASK_SITE names it".into())
    );
    let (id, _, reason) = parse_selected_site(ridge.run_with_variables(&[("SASK_SITE", "")], LIST));
    assert!(id == "topaz" && reason.ends_with("settings.toml names it"));
    for name in ["live", "ridge"] {
        assert_eq!(
            parse_selected_site(ridge.run_on_login_node(&format!("{LIST} --site {name}"))).0,
            "live"
        );
    }
}

#[test]
fn invalid_site_name_error_names_its_source() {
    assert!(
        sask("site list --site dacsh")
            .assert_exit_code(2)
            .stderr
            .contains("did you mean `dachs`?")
    );
    assert!(
        sask("site list --site live")
            .assert_exit_code(2)
            .stderr
            .contains("Slurm is not set up here")
    );
    assert!(
        sask("site list --site ./")
            .assert_exit_code(2)
            .stderr
            .contains("sask site build ./ -o")
    );
    let ridge = MockCluster::new();
    assert!(
        ridge
            .run_with_variables(&[("SASK_SITE", "gone.sask")], LIST)
            .assert_exit_code(2)
            .stderr
            .contains("SASK_SITE: gone.sask")
    );
    write_settings(&ridge, "sight = 'dachs'");
    assert!(
        ridge
            .run_on_login_node(LIST)
            .assert_exit_code(2)
            .stderr
            .contains("settings.toml: unknown key `sight`")
    );
}

#[test]
fn a_site_never_matches_by_its_name_alone() {
    let ridge = MockCluster::new();
    ridge.replace_in_file("config.txt", "ridge", "dachs");
    assert_eq!(parse_selected_site(ridge.run_on_login_node(LIST)).0, "live");
    for (from, to) in [("main", "gpu1"), ("wide", "gpu8")] {
        ridge.replace_in_file("partitions.txt", from, to);
        ridge.replace_in_file("nodes.txt", from, to);
    }
    let matched = (
        "dachs".into(),
        4,
        "this built-in site matches the cluster".into(),
    );
    assert_eq!(
        parse_selected_site(ridge.run_on_login_node("site list --json --refresh")),
        matched
    );
    ridge.replace_in_file("config.txt", "dachs", "badger");
    assert_eq!(
        parse_selected_site(ridge.run_on_login_node("site list --json --refresh")).0,
        "live"
    );
}

#[test]
fn an_installed_pack_is_used_on_its_own_cluster_only() {
    let ridge = MockCluster::new();
    build_pack(&ridge);
    let binary = install_binary(&ridge);
    let list = |arguments: &[&str]| {
        ProcessOutput::from_command(
            ridge.add_login_environment(
                ridge
                    .build_command(&binary)
                    .args(["site", "list", "--json"])
                    .args(arguments),
            ),
        )
    };
    ridge.write("opt/bin/a-broken.sask", "not a pack");
    fs::rename(ridge.path("ridge.sask"), ridge.path("opt/bin/ours.sask")).unwrap();
    assert!(list(&[]).stderr.contains("a-broken.sask"));
    assert_eq!(
        parse_selected_site(list(&[])),
        (
            "ours".into(),
            4,
            "this installed pack matches the cluster".into()
        )
    );

    // With every partition renamed, the nodes still identify the cluster.
    for name in ["main", "wide", "owners"] {
        ridge.replace_in_file(
            "partitions.txt",
            &format!("Name={name}"),
            &format!("Name={name}2"),
        );
        ridge.replace_in_file("nodes.txt", name, &format!("{name}2"));
    }
    assert_eq!(parse_selected_site(list(&["--refresh"])).0, "ours");
    ridge.replace_in_file("config.txt", "ridge", "valley");
    assert_eq!(parse_selected_site(list(&["--refresh"])).0, "live");
    assert_eq!(parse_selected_site(list(&["--site", "ours"])).0, "ours");
}

#[test]
fn admin_can_disable_automatic_calls() {
    let ridge = MockCluster::new();
    build_pack(&ridge);
    let binary = install_binary(&ridge);
    ridge.write("opt/share/sask/settings.toml", "call_slurm = false\n");
    fs::rename(
        ridge.path("ridge.sask"),
        ridge.path("opt/share/sask/ridge.sask"),
    )
    .unwrap();
    write_settings(&ridge, "call_slurm = true\n");
    let run = |arguments: &str| {
        ProcessOutput::from_command(
            ridge.add_login_environment(ridge.build_command(&binary).args(arguments.split(' '))),
        )
    };
    for arguments in [LIST, LIST, "site list --json --refresh"] {
        let list = run(arguments);
        assert_eq!(list.stderr, "");
        assert_eq!(parse_selected_site(list).0, "ridge");
    }
    assert_eq!(ridge.take_calls(), [""; 0]);
    run("site import -o site").assert_exit_code(0);
}
