//! `sask site import`: from the cluster, from `slurm.conf` and from saved output.

use sask_facts::Site;

use crate::harness::Sandbox;
use crate::ridge::{FILES, MockCluster};

const LIVE: &str = "site import -o out";
const CONF: &str = "site import -o out --slurm-conf slurm.conf";
const SAVED: &str = "site import -o out --config config.txt --nodes nodes.txt --partitions partitions.txt \
                     --qos qos.txt --assoc assoc.txt";

/// What a first import with these arguments writes.
fn import_to_text(ridge: &MockCluster, arguments: &str) -> String {
    ridge.run_on_login_node(arguments).assert_exit_code(0);
    let text = ridge.read("out/site.toml");
    std::fs::remove_dir_all(ridge.path("out")).unwrap();
    text
}

#[test]
fn live_import_writes_a_file_without_user_names() {
    let text = import_to_text(&MockCluster::new(), LIVE);
    assert!(!text.contains("annika") && !text.contains("bea"));
    insta::assert_snapshot!(text);
}

#[test]
fn every_source_gives_the_same_configuration() {
    let ridge = MockCluster::new();
    let live = import_to_text(&ridge, LIVE);
    ridge.take_calls();
    assert_eq!(import_to_text(&ridge, SAVED), live);
    let from_conf = import_to_text(&ridge, &format!("{CONF} --qos qos.txt --assoc assoc.txt"));
    assert_eq!(
        from_conf,
        live.replace("slurm_version = \"24.05.4\"\n", "")
            .replace("\"controller\"", "\"files\"")
    );
    assert_eq!(ridge.take_calls(), [""; 0]);
}

#[test]
fn bom_crlf_and_letter_case_are_ignored() {
    let ridge = MockCluster::new();
    let original = [SAVED, CONF].map(|arguments| import_to_text(&ridge, arguments));
    for name in FILES {
        let text = ridge
            .read(name)
            .replace("RealMemory", "realmemory")
            .replace("PartitionName", "PARTITIONNAME");
        let text = text
            .replace(" State", "\tState")
            .replace(" Gres", "\u{a0}Gres")
            .replace("=YES", "=yes");
        ridge.write(name, format!("\u{feff}{}", text.replace('\n', " \r\n\r\n")));
    }
    ridge.replace_in_file("partitions.txt", " MaxNodes", "\n   MaxNodes");
    assert_eq!(
        [SAVED, CONF].map(|arguments| import_to_text(&ridge, arguments)),
        original
    );
}

#[test]
fn includes_are_found_at_their_path_or_beside_a_copy() {
    let ridge = MockCluster::new();
    let complete = import_to_text(&ridge, CONF);
    let conf = ridge.read("slurm.conf");
    let (settings, rest) = conf.split_at(conf.find("NodeName").unwrap());
    let (nodes, partitions) = rest.split_at(rest.find("PartitionName").unwrap());
    ridge.write(
        "slurm.conf",
        format!("{settings}include /no/such/directory/conf.d/%c-nodes.conf\n"),
    );
    let missing = ridge.run(CONF).assert_exit_code(2).stderr;
    assert!(missing.contains(
        "slurm.conf:14: the included file /no/such/directory/conf.d/ridge-nodes.conf is missing"
    ));
    ridge.write(
        "conf.d/ridge-nodes.conf",
        format!("{nodes}Include partitions.conf\n"),
    );
    ridge.write("partitions.conf", partitions);
    assert_eq!(import_to_text(&ridge, CONF), complete);
}

#[test]
fn qos_are_imported_only_where_slurm_enforces_them() {
    let ridge = MockCluster::new();
    ridge.replace_in_file("config.txt", "associations,limits,qos", "none");
    let text = import_to_text(&ridge, LIVE);
    assert!(
        !text.contains("qos") && !text.contains("accounting") && !text.contains("deny_accounts"),
        "{text}"
    );
    assert!(
        ridge
            .take_calls()
            .iter()
            .all(|call| call.starts_with("scontrol"))
    );
}

#[test]
fn threads_matter_only_where_whole_cores_are_allocated() {
    let ridge = MockCluster::new();
    ridge.replace_in_file("config.txt", "CR_CORE_MEMORY", "CR_CPU_MEMORY");
    assert!(!import_to_text(&ridge, LIVE).contains("threads_per_core"));
}

#[test]
fn nodes_that_scontrol_hides_come_from_slurm_conf_or_stay_unknown() {
    let ridge = MockCluster::new();
    let hardware = |text: String| {
        let mut nodes = Site::from_toml(&text).unwrap().nodes;
        nodes.sort_by(|a, b| a.hosts.cmp(&b.hosts));
        nodes
    };
    let complete = hardware(import_to_text(&ridge, LIVE));
    ridge.replace_in_file("nodes.txt", "NodeName=g1", "NodeName=unused");
    assert_eq!(hardware(import_to_text(&ridge, LIVE)), complete);
    ridge.write("slurm.conf", "");
    assert!(
        ridge
            .run_on_login_node(LIVE)
            .assert_exit_code(0)
            .stderr
            .contains("scontrol does not show g1")
    );
    assert!(
        ridge
            .read("out/site.toml")
            .contains("[nodes.unlisted]\nhosts = \"g1\"\ncount = 1\n\n")
    );
}

#[test]
fn second_import_keeps_annotations_and_reports_changes() {
    let ridge = MockCluster::new();
    ridge.run_on_login_node(LIVE).assert_exit_code(0);
    let edits = [
        ("name = \"ridge\"", "name = \"The Ridge\" # as on the door"),
        (
            "[nodes.r]",
            "[rules]\nrequired = [\"account\"]\n\n# Bought in two lots.\n[nodes.racks]\nnote = \"Old.\"",
        ),
        ("[\"r\"]", "[\"racks\"]"),
        ("[\"r\", ", "[\"racks\", "),
        (
            "model = \"V100\"",
            "model = \"V100\", aliases = [\"volta\"]",
        ),
        (
            "max_time = \"6h\"",
            "max_time = \"06:00:00\" # agreed with the board",
        ),
        (
            "min_nodes = 3",
            "# Small jobs belong in main.\nmin_nodes = 3",
        ),
        (
            "[partitions.owners]",
            "[partitions.owners]\nnote = \"Ask the optics group.\"",
        ),
    ];
    edits
        .iter()
        .for_each(|(from, to)| ridge.replace_in_file("out/site.toml", from, to));
    let written = ridge.read("out/site.toml");
    assert!(
        ridge
            .run_on_login_node(LIVE)
            .assert_exit_code(0)
            .stdout
            .contains("is up to date")
    );
    assert_eq!(ridge.read("out/site.toml"), written);

    let first = ridge
        .read("nodes.txt")
        .lines()
        .next()
        .unwrap()
        .replace("r1n1", "r0n1");
    ridge.write(
        "nodes.txt",
        format!(
            "{first}\n{}",
            ridge.read("nodes.txt").replace("owners", "test")
        ),
    );
    ridge.replace_in_file("partitions.txt", " Nodes=r1n", " Nodes=r0n1,r1n");
    ridge.replace_in_file(
        "partitions.txt",
        "MaxTime=06:00:00 MinNodes=3",
        "MaxTime=08:00:00 MinNodes=0",
    );
    ridge.replace_in_file("partitions.txt", "=owners", "=test");
    ridge.replace_in_file("qos.txt", "node=1", "node=2");
    let changes = ridge.run_on_login_node(LIVE).assert_exit_code(0).stdout;
    insta::assert_snapshot!(format!("{changes}\n{}", ridge.read("out/site.toml")));
    assert!(
        ridge
            .run_on_login_node(LIVE)
            .assert_exit_code(0)
            .stdout
            .contains("is up to date")
    );
}

#[test]
fn failed_import_leaves_the_file_unchanged() {
    let ridge = MockCluster::new();
    ridge.run_on_login_node(LIVE).assert_exit_code(0);
    let old = ridge.read("out/site.toml");
    let failures = [
        (
            "cat partitions.txt; echo 'Socket timed out' >&2; exit 1",
            "scontrol failed: Socket timed out",
        ),
        (
            "head -c 500 partitions.txt",
            "stops in the middle of a line",
        ),
        (
            "head -c 500 partitions.txt; echo",
            "scontrol show partition:2: the record has no",
        ),
        ("head -n 2 partitions.txt", "lacks the partition owners"),
        ("true", "no line starts with PartitionName="),
    ];
    for (script, cause) in failures {
        ridge.install_mock(
            "scontrol",
            &format!(r#"case "$*" in *config) cat config.txt;; *node) cat nodes.txt;; *) {script};; esac"#),
        );
        let stderr = ridge.run_on_login_node(LIVE).assert_exit_code(2).stderr;
        assert!(stderr.contains(cause), "{stderr}");
    }
    ridge.install_working_mocks();
    ridge.replace_in_file("config.txt", "ridge", "valley");
    assert!(
        ridge
            .run_on_login_node(LIVE)
            .assert_exit_code(2)
            .stderr
            .contains("describes the cluster `ridge`, not `valley`")
    );
    assert_eq!(ridge.read("out/site.toml"), old);
}

#[test]
fn a_failing_sacctmgr_keeps_the_qos_that_the_file_has() {
    let ridge = MockCluster::new();
    ridge.run_on_login_node(LIVE).assert_exit_code(0);
    let old = ridge.read("out/site.toml");
    ridge.install_mock("sacctmgr", "echo 'Connection refused' >&2; exit 1");
    assert!(
        ridge
            .run_on_login_node(LIVE)
            .assert_exit_code(0)
            .stderr
            .contains("are unknown: sacctmgr failed: Connection refused")
    );
    assert_eq!(ridge.read("out/site.toml"), old);
}

#[test]
fn missing_input_error_names_the_command_to_run() {
    let ridge = MockCluster::new();
    ridge.write(
        "cut.txt",
        "   Name   Flags\n------- -------\ninter+  DenyOn+\n",
    );
    let cases = [
        ("", "Slurm is not set up here"),
        (
            "--partitions partitions.txt",
            "add --nodes FILE, with the output of `scontrol",
        ),
        (
            "--nodes nodes.txt",
            "add --partitions FILE, with the output of `scontrol",
        ),
        (
            "--nodes partitions.txt",
            "partitions.txt: no line starts with NodeName=",
        ),
        (
            "--qos cut.txt",
            "supply the complete output of `sacctmgr --parsable2 show qos`",
        ),
        (
            "--slurm-conf nodes.txt",
            "nodes.txt:1: expected slurm.conf's Key=Value",
        ),
        ("--slurm-conf absent.conf", "cannot read absent.conf"),
    ];
    for (options, cause) in cases {
        let stderr = ridge
            .run(&format!("site import -o out {options}"))
            .assert_exit_code(2)
            .stderr;
        assert!(stderr.contains(cause), "{options}: {stderr}");
    }
    assert!(ridge.take_calls().is_empty() && !ridge.path("out").exists());
}

#[test]
fn input_over_a_limit_is_rejected() {
    let cases = [
        ("NodeName=n[1-999999999]", "names more than 1000000 hosts"),
        ("NodeName=n[1-999999]", "more than 300000 nodes"),
        ("Include slurm.conf", "nested more than 16 deep"),
        (
            "NodeName=n CPUs=99999999999999999999",
            "`CPUs=99999999999999999999` is not a whole number",
        ),
        (
            "NodeName=n Sockets=65535 CoresPerSocket=65535 ThreadsPerCore=9",
            "more CPUs than Slurm can hold",
        ),
        (
            "NodeName=n\nPartitionName=p MaxTime=soon",
            "slurm.conf:2: `MaxTime=soon` is not a time",
        ),
        (
            "NodeName=n\nPartitionName=p TRESBillingWeights=CPU=0,5",
            "is not a list such as CPU=1.0",
        ),
        (
            "NodeName=n\nRealMemory=4000",
            "end the line before it with `\\`",
        ),
        (
            "NodeName=n\nPartitionName=p\u{1b}[2J Nodes=n",
            "cannot be a name",
        ),
    ];
    for (conf, cause) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("slurm.conf", conf);
        let stderr = sandbox.run(CONF).assert_exit_code(2).stderr;
        assert!(
            stderr.contains(cause) && !stderr.contains('\u{1b}'),
            "{stderr}"
        );
    }
}

/// Any mutation of the input gives an error, or a file that parses.
#[test]
fn mutated_input_never_panics() {
    use sask::slurm::import::from_files::{ImportFiles, import_files};
    use sask::slurm::import::{EditPolicy, update_site_file};
    const FRAGMENTS: [&str; 16] = [
        "=",
        ",",
        "[",
        "]",
        "\\",
        "\n",
        "|",
        "\"",
        "#",
        ":",
        "(",
        "0",
        "é",
        " ",
        "4294967295",
        "18446744073709551615",
    ];
    let (ridge, mut rng) = (MockCluster::new(), fastrand::Rng::with_seed(1));
    let mut result_counts = [0, 0];
    for _ in 0..600 {
        let name = FILES[rng.usize(..FILES.len())];
        let original = ridge.read(name);
        let mut text: Vec<_> = original.chars().collect();
        for _ in 0..rng.usize(1..4) {
            let offset = rng.usize(..text.len());
            let end = text.len().min(offset + rng.usize(..4));
            text.splice(offset..end, FRAGMENTS[rng.usize(..FRAGMENTS.len())].chars());
        }
        ridge.write(name, String::from_iter(text));
        let select_file = |file: &str| (name != "slurm.conf").then(|| ridge.path(file));
        let result = import_files(&ImportFiles {
            slurm_conf: (name == "slurm.conf").then(|| ridge.path(name)),
            config: select_file("config.txt"),
            partitions: select_file("partitions.txt"),
            nodes: select_file("nodes.txt"),
            qos: select_file("qos.txt"),
            associations: select_file("assoc.txt"),
        });
        result_counts[usize::from(result.is_ok())] += 1;
        if let Ok(imported) = result {
            let written = update_site_file("", imported.site, EditPolicy::Overwrite, name.as_ref())
                .unwrap()
                .text;
            let again = update_site_file(
                &written,
                Site::from_toml(&written).unwrap(),
                EditPolicy::Overwrite,
                name.as_ref(),
            )
            .unwrap();
            assert_eq!(again.changes, [""; 0], "{written}");
        }
        ridge.write(name, original);
    }
    assert!(
        result_counts.iter().all(|count| *count > 100),
        "{result_counts:?}"
    );
}
