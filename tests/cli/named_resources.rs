//! The units, partitions and generic resources that a question names reach the answer unchanged.

use sask::util::prose::collapse_whitespace;

use crate::harness::{Sandbox, sask};
use crate::ridge::MockCluster;

fn ask_builtin_site(site: &str, question: &str) -> String {
    collapse_whitespace(&sask(&format!("--site {site} {question}")).stdout)
}

#[test]
fn answer_echoes_the_units_of_the_question() {
    let text = ask_builtin_site("dachs", "1 node with 1.2 TB for 4 days");
    assert!(text.contains("1.2 TB of memory for 4 days"), "{text}");
    let text = ask_builtin_site("dachs", "1 GPU for 1 day and 12 hours");
    assert!(text.contains("1 GPU for 36 h"), "{text}");
}

#[test]
fn partition_list_is_kept_or_rejected_as_a_whole() {
    let ridge = MockCluster::new();
    ridge.replace_in_file("partitions.txt", "AllowGroups=optics", "AllowGroups=ALL");
    let line = ridge
        .run_on_login_node("--line 1 core 1h -p owners,main")
        .assert_exit_code(0)
        .stdout;
    assert!(line.contains("--partition=owners,main "), "{line}");
    for list in ["main,nope", "main,gpu"] {
        let answer = ridge
            .run_on_login_node(&format!("--json 1 core 1h -p {list}"))
            .parse_json();
        assert_eq!(answer["kind"], "impossible", "{list}");
    }
}

#[test]
fn gres_is_kept_exactly_or_the_job_is_impossible() {
    let ridge = MockCluster::new();
    let line = ridge
        .run_on_login_node("--line 1h --gres=gpu:1g.10gb:1")
        .assert_exit_code(0)
        .stdout;
    assert!(line.contains("--gres=gpu:1g.10gb:1 "), "{line}");
    for gres in ["gpu:a100_1g.5gb:1", "gpu:a100:1", "shard:2"] {
        let answer = ridge
            .run_on_login_node(&format!("--json 1 core 1h --gres={gres}"))
            .parse_json();
        assert_eq!(answer["kind"], "impossible", "{gres}");
    }
    let answer = Sandbox::new().ask("dachs", "1h --gres=gpu:h100_1g.10gb:1");
    assert_eq!(answer["kind"], "impossible");
}

#[test]
fn plan_says_that_runs_are_not_packed() {
    let text = ask_builtin_site("dachs", "20 jobs packed 1h a.sh");
    assert!(text.contains("The runs are not packed"), "{text}");
}

#[test]
fn alternative_with_fewer_runs_shows_no_partial_command() {
    let output = MockCluster::new().run_on_login_node("900000 jobs 1 core 1h");
    let text = collapse_whitespace(&output.stdout);
    assert!(
        text.contains("runs in total, in partition main. Each job does several runs"),
        "{text}"
    );
    assert!(!text.contains("--array"), "{text}");
}

#[test]
fn gres_that_a_hand_written_site_does_not_list_is_unverified() {
    let text = ask_builtin_site("dachs", "1 GPU 1h --gres=nvme:100");
    assert!(text.contains("--gres=gpu:1,nvme:100 "), "{text}");
    assert!(text.contains("whether its nodes have nvme"), "{text}");
}
