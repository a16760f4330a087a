//! The JSON keys that hold a response's data.

use serde_json::json;

use crate::harness::Sandbox;

#[test]
fn plan_has_its_request_reason_and_ignored_spans() {
    let question = "4 H100s with 200 GB for 30h, for a 7B model";
    let answer = Sandbox::new().ask("dachs", question);
    let expected_request = json!({ "gpus": 4, "gpu": "H100", "minutes": 1800, "memory_mib": 200 * 1024, "memory_per": "node" });
    assert_eq!(answer["request"], expected_request);
    assert_eq!(answer["reason"], "only_with_gpus");
    assert_eq!(answer["needs_script"], false);
    let span = &answer["ignored"][0];
    let [start, end] = ["start", "end"].map(|key| span[key].as_u64().unwrap() as usize);
    assert_eq!(span["text"], question[start..end]);
    assert!(question[start..end].starts_with("7B"), "{span}");
}

#[test]
fn plan_lists_other_partitions_as_alternatives() {
    let answer = Sandbox::new().ask("dachs", "1 GPU for 2h");
    let alternatives = answer["alternatives"].as_array().unwrap();
    assert_eq!(alternatives.len(), 2);
    for alternative in alternatives {
        let option = format!("--partition={}", alternative["partition"].as_str().unwrap());
        assert!(alternative["command"].as_str().unwrap().contains(&option));
        assert_ne!(alternative["partition"], answer["partition"]);
    }
}

#[test]
fn impossible_job_has_violations_and_distinct_alternatives() {
    let answer = Sandbox::new().ask("dachs", "4 H100s for 60h");
    let expected_violation = json!({
        "partition": "gpu8", "limit": "time", "requested": 3600, "maximum": 2880, "source": "partition",
        "message": "60 h exceeds the 48 h limit (MaxTime) of partition gpu8",
    });
    assert_eq!(answer["violations"][0], expected_violation);
    let changes: Vec<_> = answer["alternatives"]
        .as_array()
        .unwrap()
        .iter()
        .map(|other| other["changes"].clone())
        .collect();
    assert_eq!(
        json!(changes),
        json!([["time"], ["chain"], ["gpu"], ["gpu"]])
    );
    let needs_script = [0, 1].map(|index| &answer["alternatives"][index]["needs_script"]);
    assert_eq!(json!(needs_script), json!([false, true]));
    let mut commands: Vec<_> = answer["text"]
        .as_str()
        .unwrap()
        .lines()
        .filter(|line| line.contains("sbatch "))
        .collect();
    commands.dedup();
    assert_eq!(commands.len(), 3, "{commands:?}");
}

#[test]
fn clarification_has_spans_and_choices() {
    let ambiguity = &Sandbox::new().ask("dachs", "4 H100s for 30")["ambiguities"][0];
    assert_eq!(
        ambiguity["span"],
        json!({ "start": 12, "end": 14, "text": "30" })
    );
    assert_eq!(
        ambiguity["choices"],
        json!(["30 hours", "30 minutes", "30 days"])
    );
}

#[test]
fn partitions_are_rows_and_a_table() {
    let answer = Sandbox::new()
        .run("--site dachs --json partitions")
        .assert_exit_code(0)
        .parse_json();
    let rows = answer["partitions"].as_array().unwrap();
    let gpu8 = rows.iter().find(|row| row["name"] == "gpu8").unwrap();
    assert_eq!(
        (&gpu8["max_minutes"], &gpu8["max_gpus_per_node"]),
        (&json!(2880), &json!(8))
    );
    assert_eq!(
        answer["tables"][0]["rows"].as_array().unwrap().len(),
        rows.len()
    );
}
