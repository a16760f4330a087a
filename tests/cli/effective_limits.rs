//! Every interface reports the limits that a plan meets, and keeps what the user names.

use sask::util::prose::collapse_whitespace;
use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::ridge::MockCluster;

/// The default QOS allows 24 h, 2 nodes per job and 16 GB per node, all less than the partitions.
fn create_limited_cluster() -> MockCluster {
    let ridge = MockCluster::new();
    ridge.replace_in_file(
        "qos.txt",
        "normal||cluster||1.000000||||",
        "normal||cluster||1.000000||node=2|mem=16G|",
    );
    ridge.replace_in_file("assoc.txt", "long,normal", "normal");
    ridge
}

fn ask(ridge: &MockCluster, question: &str) -> Value {
    ridge
        .run_on_login_node(&format!("--json {question}"))
        .parse_json()
}

fn get_text(answer: &Value) -> String {
    collapse_whitespace(answer["text"].as_str().unwrap())
}

#[test]
fn reported_memory_limit_is_the_largest_that_a_plan_gets() {
    let ridge = create_limited_cluster();
    let answer = ask(&ridge, "what is the most memory I can request");
    let first_line = answer["text"].as_str().unwrap().lines().next().unwrap();
    assert!(
        first_line.contains("up to 16 GB per node (QOS normal)"),
        "{first_line}"
    );
    assert_eq!(ask(&ridge, "1 node with 16 GiB for 1h")["kind"], "plan");
    assert_eq!(
        ask(&ridge, "1 node with 17 GiB for 1h")["kind"],
        "impossible"
    );
}

#[test]
fn table_and_explanation_have_the_limits_of_the_qos() {
    let ridge = create_limited_cluster();
    let rows = &ask(&ridge, "partitions")["partitions"];
    let limits = [
        "name",
        "max_minutes",
        "max_nodes",
        "max_memory_mib_per_node",
    ]
    .map(|key| rows[0][key].clone());
    assert_eq!(json!(limits), json!(["main", 24 * 60, 2, 16 * 1024]));
    // Its MinNodes of 3 exceeds the limit of the QOS.
    assert_eq!(
        (&rows[2]["name"], &rows[2]["accessible"]),
        (&json!("wide"), &json!(false))
    );
    let text = get_text(&ask(
        &ridge,
        "sbatch: error: Batch job submission failed: Node count specification invalid",
    ));
    assert!(text.contains("up to 2 (QOS normal) in main"), "{text}");
}

#[test]
fn completion_offers_only_usable_partitions_with_their_effective_time_limit() {
    let ridge = create_limited_cluster();
    ridge.replace_in_file(
        "partitions.txt",
        "gpu AllowGroups=ALL AllowAccounts=ALL",
        "gpu AllowGroups=ALL AllowAccounts=guests",
    );
    ask(&ridge, "partitions");
    for arguments in ["sbatch 'sbatch -p ' ''", "sask 'sask time limit on ' ''"] {
        let reply = ridge
            .run_on_login_node(&format!("__complete {arguments}"))
            .stdout;
        assert!(reply.contains("main\tup to 24 h"), "{reply}");
        assert!(
            !reply.contains("gpu\t") && !reply.contains("wide\t"),
            "{reply}"
        );
    }
}

/// The default account geo allows 1 h, and the account guests has no limit.
fn create_cluster_with_two_accounts() -> MockCluster {
    let ridge = MockCluster::new();
    ridge.replace_in_file("qos.txt", "|1-00:00:00||200|", "|||200|");
    ridge.replace_in_file(
        "assoc.txt",
        "ridge|geo|annika|||long,normal|normal|||",
        "ridge|geo|annika|||normal|normal|01:00:00||\nridge|guests|annika|||normal|normal|||",
    );
    ridge
}

#[test]
fn account_of_a_script_or_variable_counts_as_named() {
    let ridge = create_cluster_with_two_accounts();
    let script = ridge.write("own.sh", "#!/bin/bash\r\n#SBATCH -A geo\r\n./a\r\n");
    let script = script.display();
    let run = |variables: &[_], question: &str| {
        ridge.run_with_variables(variables, &format!("--line 4 cores 3h {question}"))
    };
    assert!(run(&[], "").stdout.contains("--account=guests"));
    run(&[], &script.to_string()).assert_exit_code(1);
    run(&[("SBATCH_ACCOUNT", "geo")], "").assert_exit_code(1);
    run(&[("SBATCH_QOS", "long")], "account guests").assert_exit_code(1);
    for overriding in [
        run(&[("SBATCH_ACCOUNT", "guests")], &script.to_string()),
        run(
            &[("SBATCH_ACCOUNT", "geo")],
            &format!("{script} account guests"),
        ),
    ] {
        assert!(overriding.stdout.contains("--account=guests"));
    }
}

#[test]
fn named_default_account_is_kept_and_another_is_an_alternative() {
    let ridge = create_cluster_with_two_accounts();
    let answer = ask(&ridge, "4 cores for 3 hours with account geo");
    assert_eq!(answer["kind"], "impossible");
    let violation = ["partition", "limit", "requested", "maximum", "source"]
        .map(|key| answer["violations"][0][key].clone());
    assert_eq!(
        json!(violation),
        json!(["main", "time", 180, 60, "account:geo"])
    );
    let substitutes = answer["alternatives"].as_array().unwrap().iter();
    let substitutes: Vec<_> = substitutes
        .filter(|other| !other["command"].as_str().unwrap().contains("--account=geo"))
        .collect();
    assert_eq!(substitutes.len(), 1, "{answer}");
    assert_eq!(substitutes[0]["changes"], json!(["account"]));
    assert!(get_text(&answer).contains("Charged to another account, guests"));
    assert_eq!(
        ridge
            .run_on_login_node("--line 4 cores for 3 hours with account geo")
            .assert_exit_code(1)
            .stdout,
        ""
    );
}

#[test]
fn named_partition_is_kept_at_a_site_that_routes_jobs() {
    let sandbox = Sandbox::new();
    let get_command = |question| {
        sandbox.ask("lichtenberg", question)["command"]
            .as_str()
            .map(str::to_owned)
    };
    assert!(
        !get_command("1 H100 for 30h on acc_long")
            .unwrap()
            .contains("--partition")
    );
    assert!(
        get_command("1 H100 for 2h on acc_long")
            .unwrap()
            .contains("--partition=acc_long")
    );
    let answer = sandbox.ask("lichtenberg", "1 H100 for 30h on acc");
    assert_eq!(answer["kind"], "impossible");
    assert_eq!(answer["alternatives"][0]["changes"], json!(["partition"]));
    assert_eq!(answer["alternatives"][0]["partition"], "acc_long");
}
