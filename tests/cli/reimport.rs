//! A second `sask site import` keeps the admin's edits, and updates every other value.

use std::fs;

use sask_facts::Site;

use crate::ridge::MockCluster;

const IMPORT: &str = "site import -o out";
const SITE_FILE: &str = "out/site.toml";

fn import_and_edit(edits: &[(&str, &str)]) -> MockCluster {
    let ridge = MockCluster::new();
    ridge.run_on_login_node(IMPORT).assert_exit_code(0);
    edits
        .iter()
        .for_each(|(from, to)| ridge.replace_in_file(SITE_FILE, from, to));
    ridge
}

#[track_caller]
fn assert_contains_all(text: &str, expected: &[&str]) {
    for fragment in expected {
        assert!(text.contains(fragment), "no `{fragment}` in\n{text}");
    }
}

#[test]
fn edited_values_survive_and_the_others_follow_slurm() {
    let ridge = import_and_edit(&[
        (
            "max_time = \"6h\"",
            "max_time = \"2h\"\nmax_nodes = 4\nstate = \"closed\"",
        ),
        ("min_nodes = 3\n", ""),
        ("time = \"10d\"", "time = \"9d\""),
        (
            "[qos.long]",
            "[qos.plugin]\nlimits.time = \"1h\"\n\n[qos.long]",
        ),
    ]);
    let edited = ridge.read(SITE_FILE);
    let run = ridge.run_on_login_node(IMPORT).assert_exit_code(0);
    assert_eq!(ridge.read(SITE_FILE), edited);
    assert_contains_all(
        &run.stdout,
        &[
            "= partitions.wide.max_time: kept \"2h\"; Slurm has \"6h\"",
            "= qos.plugin",
        ],
    );
    assert!(!run.stderr.contains("edit"), "{run:?}");

    ridge.replace_in_file("partitions.txt", "MaxTime=06:00:00", "MaxTime=08:00:00");
    ridge.replace_in_file("config.txt", "501", "601");
    ridge.replace_in_file("qos.txt", "node=1", "node=2");
    let run = ridge.run_on_login_node(IMPORT).assert_exit_code(0);
    assert_contains_all(&run.stderr, &["partitions.wide.max_time", "--overwrite"]);
    let expected = edited
        .replace("501", "601")
        .replace("nodes = 1 }", "nodes = 2 }");
    assert_eq!(
        Site::from_toml(&ridge.read(SITE_FILE)),
        Site::from_toml(&expected)
    );

    ridge
        .run_on_login_node(&format!("{IMPORT} --overwrite"))
        .assert_exit_code(0);
    ridge
        .run_on_login_node("site import -o new")
        .assert_exit_code(0);
    assert_eq!(
        Site::from_toml(&ridge.read(SITE_FILE)),
        Site::from_toml(&ridge.read("new/site.toml"))
    );
}

#[test]
fn deleted_partition_stays_deleted() {
    let ridge = import_and_edit(&[]);
    let mut document: toml_edit::DocumentMut = ridge.read(SITE_FILE).parse().unwrap();
    document["partitions"]
        .as_table_mut()
        .unwrap()
        .remove("owners")
        .unwrap();
    ridge.write(SITE_FILE, document.to_string());
    let report = ridge
        .run_on_login_node(&format!("{IMPORT} --json"))
        .assert_exit_code(0)
        .parse_json();
    assert_eq!(report["kept"][0]["key"], "partitions.owners");
    assert_eq!(ridge.read(SITE_FILE), document.to_string());
}

#[test]
fn edit_to_a_qos_survives_an_import_that_cannot_read_qos() {
    let ridge = import_and_edit(&[("time = \"10d\"", "time = \"9d\"")]);
    let edited = ridge.read(SITE_FILE);
    ridge.install_mock("sacctmgr", "exit 1");
    ridge.run_on_login_node(IMPORT).assert_exit_code(0);
    ridge.install_working_mocks();
    ridge.run_on_login_node(IMPORT).assert_exit_code(0);
    assert_eq!(ridge.read(SITE_FILE), edited);
}

#[test]
fn file_without_a_baseline_keeps_its_limits_and_then_follows_slurm() {
    let ridge = import_and_edit(&[
        ("provenance = \"controller\"\n", ""),
        ("max_time = \"6h\"", "max_time = \"2h\""),
        // An earlier release recorded a partition that was down as closed.
        ("[partitions.main]", "[partitions.main]\nstate = \"closed\""),
    ]);
    fs::remove_file(ridge.path("out/last-import.toml")).unwrap();
    assert!(
        Site::from_toml(&ridge.read(SITE_FILE))
            .unwrap()
            .is_from_controller()
    );
    assert_contains_all(
        &ridge.run_on_login_node(IMPORT).assert_exit_code(0).stderr,
        &["partitions.wide.max_time"],
    );
    ridge.replace_in_file("config.txt", "501", "601");
    ridge.run_on_login_node(IMPORT).assert_exit_code(0);
    let text = ridge.read(SITE_FILE);
    assert_contains_all(&text, &["max_time = \"2h\"", "max_array_size = 601"]);
    assert!(!text.contains("closed"), "{text}");
}

#[test]
fn edit_that_contradicts_slurm_leaves_the_file_unchanged() {
    let ridge = import_and_edit(&[("min_nodes = 3", "min_nodes = 3\nmax_nodes = 3")]);
    let edited = ridge.read(SITE_FILE);
    ridge.replace_in_file("partitions.txt", "MinNodes=3", "MinNodes=4");
    assert_contains_all(
        &ridge.run_on_login_node(IMPORT).assert_exit_code(2).stderr,
        &["max_nodes", "--overwrite"],
    );
    assert_eq!(ridge.read(SITE_FILE), edited);
}
