//! What people read: answers from the facts, questions back and the partition table.

use std::fmt::Write;

use sask_facts::Site;
use sask_facts::site::{Association, UserAccess};

use crate::assistant::{Assistant, PartitionTable, ResponseKind};
use crate::render::{self, TerminalStyle};
use crate::site::{LoadedSite, SiteSelection};

const IMPORTED: &str = r#"format = 1
name = "Hill"
slurm_version = "24.05.1"
provenance = "controller"
max_array_size = 1001
[nodes.thin]
count = 100
cpus = 64
memory = "257000M"
[nodes.gpu]
count = 6
cpus = 32
memory = "500G"
gpus = { type = "a100", count = 4 }
[partitions.batch]
nodes = ["thin"]
default = true
max_time = "14d"
default_memory_per_cpu = "2G"
max_memory_per_cpu = "8G"
[partitions.accel]
nodes = ["gpu"]
max_time = "3d"
default_time = "1h"
qos = "accel"
[partitions.physics]
nodes = { thin = 10 }
max_time = "unlimited"
allow_accounts = ["physics"]
[qos.normal.limits]
time = "2d"
per_job = { nodes = 16 }
running_jobs = 50
[qos.long.limits]
time = "10d"
per_job = { nodes = 2 }
[qos.staff]
[qos.accel.limits]
per_user = { gpus = 8 }
"#;

fn imported() -> Site {
    let qos = vec!["normal".to_owned(), "long".to_owned()];
    let own = Association {
        account: "bio".into(),
        default_qos: Some("normal".into()),
        qos,
        ..Association::default()
    };
    let rights = UserAccess {
        associations: Some(vec![own]),
        default_account: Some("bio".into()),
        ..UserAccess::default()
    };
    Site {
        user_access: Some(rights),
        ..Site::from_toml(IMPORTED).unwrap()
    }
}

fn built_in(id: &str) -> Site {
    crate::site::builtin::open_site(id)
        .unwrap()
        .read_site()
        .unwrap()
}

fn transcript(site: &Site, questions: &[&str]) -> String {
    let loaded = LoadedSite {
        id: "test".to_owned(),
        site: site.clone(),
        pack: None,
        path: None,
    };
    let mut assistant = Assistant::new(SiteSelection {
        loaded_site: Some(loaded),
        ..SiteSelection::default()
    });
    let mut transcript = String::new();
    for text in questions {
        let response = assistant.ask(text, Default::default()).unwrap();
        assert!(
            matches!(response.kind(), ResponseKind::Fact | ResponseKind::Clarify),
            "{text}"
        );
        let parts = render::render_response(&response, &Default::default());
        writeln!(
            transcript,
            "> {text}\n{}",
            render::format_parts(
                &parts,
                &TerminalStyle {
                    width: 80,
                    ..TerminalStyle::PLAIN
                }
            )
        )
        .unwrap();
    }
    transcript
}

#[test]
fn limits_are_those_of_the_users_qos() {
    let questions = [
        "max walltime?",
        "time limit on batch with qos long",
        "how many nodes can a job use on batch",
        "how many GPUs can I use",
        "how many jobs can I run",
        "max array size",
        "what are the defaults on batch",
        "how much memory can I get on batch",
        "which QOS can I use",
        "which accounts do I have",
        "do I need to give a partition",
        "tell me about accel",
        "list the partitions",
    ];
    insta::assert_snapshot!(transcript(&imported(), &questions));
}

#[test]
fn rulings_and_gaps_are_told() {
    let asked: [(&str, &[&str]); 4] = [
        (
            "dachs",
            &[
                "is gpu8 AMD or NVIDIA?",
                "are there A100s?",
                "how much memory does an H100 have",
            ],
        ),
        (
            "amplitude",
            &[
                "how many STD nodes are there",
                "what does the site not publish",
                "which partition has the most memory",
            ],
        ),
        (
            "lichtenberg",
            &[
                "how many H100 nodes are there",
                "how many H100 can one job get",
                "cores per node",
            ],
        ),
        (
            "datalab",
            &["how many nodes may a job use", "time limit on GPU-a6000"],
        ),
    ];
    insta::assert_snapshot!(
        asked
            .map(|(id, questions)| transcript(&built_in(id), questions))
            .concat()
    );
}

#[test]
fn questions_back_underline_the_place() {
    let questions = [
        "4 H100 for 30",
        "1 GPU for 5 hours or 5 days",
        "0 nodes for -3 hours",
        "2 nodes, 4 GPUs per node, 12 GPUs, 1h",
        "2 H100 but no NVIDIA, 1h",
    ];
    insta::assert_snapshot!(transcript(&built_in("dachs"), &questions));
}

#[test]
fn answers_stay_short_with_many_partitions() {
    let partition = |n| {
        format!(
            "[partitions.lab{n}]\nnodes = {{ thin = {n} }}\nmax_time = \"{n}h\"\ndefault_time = \"{n}min\"\n"
        )
    };
    let site = Site::from_toml(
        &(1..=99)
            .map(partition)
            .fold(IMPORTED.to_owned(), |all, one| all + &one),
    )
    .unwrap();
    for text in [
        "max walltime?",
        "default time?",
        "how many nodes are there",
        "how much memory per node?",
        "which partitions are there",
    ] {
        let shown = transcript(&site, &[text]);
        assert!(shown.lines().count() <= 34, "{shown}");
    }
}

#[test]
fn the_table_keeps_one_line_a_partition_at_66_columns() {
    for (id, pack) in crate::site::builtin::open_all_sites() {
        let site = pack.read_site().unwrap();
        let shown = render::format_parts(
            &render::render_partition_table(&site, &PartitionTable::new(id, &site).partitions),
            &TerminalStyle {
                width: 66,
                ..TerminalStyle::PLAIN
            },
        );
        assert_eq!(
            shown.lines().take_while(|line| !line.is_empty()).count(),
            site.partitions.len() + 1,
            "{id}:\n{shown}"
        );
    }
}
