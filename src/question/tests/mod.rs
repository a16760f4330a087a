//! Tables of questions and what each must be read as, and properties of the parser.
//!
//! In a table, `@id` chooses the site, `question => expected` is a case, and a line that starts with
//! `+` follows up on the one before. `expected` is in the notation of [`format_request`].

mod properties;

use sask_facts::Site;
use sask_facts::site::{Association, UserAccess};

use super::{
    FollowUp, Intent, OutputForm, Question, find_other_named_site, parse_follow_up, parse_question,
};
use crate::slurm::hardware::GpuAttribute;
use crate::solver::request::Request;
use crate::solver::workload::Workload;

/// Partitions, QOS and features with ordinary words for names, as imported clusters have.
const CAMPUS: &str = r#"format = 1
name = "Campus"
slurm_version = "24.05.1"
provenance = "controller"
[nodes.cpu]
count = 40
cpus = 64
memory = "250G"
features = ["intel", "skylake", "ib"]
[nodes.gpu]
count = 4
cpus = 64
memory = "500G"
features = ["amd", "rome"]
gpus = [{ model = "A100", type = "a100", count = 4 }, { type = "1g.10gb", count = 7 }]
[qos.normal]
[qos.long]
[qos.high]
"#;
const CAMPUS_PARTITIONS: &str = "batch normal long short test debug cpu gpu a100 physics bigmem shared interactive serial node nodes hours no per task mem all 24h";

pub(super) fn load_site(id: &str) -> Site {
    match id {
        "campus" => {
            let partition = |name| {
                format!("[partitions.{name}]\nnodes = [\"cpu\", \"gpu\"]\nmax_time = \"2d\"\n")
            };
            Site::from_toml(
                &CAMPUS_PARTITIONS
                    .split(' ')
                    .map(partition)
                    .fold(CAMPUS.to_owned(), |all, one| all + &one),
            )
            .unwrap()
        }
        "accounts" => {
            let associate = |account: &str| Association {
                account: account.to_owned(),
                default_qos: Some("normal".to_owned()),
                ..Association::default()
            };
            let mut site = load_site("campus");
            site.partitions
                .retain(|partition| ["batch", "long", "gpu"].contains(&&*partition.name));
            site.nodes[1].other_gres = vec!["shard:8".to_owned(), "fpga:2".to_owned()];
            site.user_access = Some(UserAccess {
                associations: Some(["chem", "phys", "test", "research"].map(associate).into()),
                default_account: Some("chem".to_owned()),
                ..UserAccess::default()
            });
            site
        }
        "pages" => Site::default(),
        _ => crate::site::builtin::open_site(id)
            .expect(id)
            .read_site()
            .unwrap(),
    }
}

/// `N` nodes, `g` GPUs, `n` tasks, `c` cores, `t` time; `g/N` is GPUs per node, and so on.
fn format_request(request: &Request) -> String {
    let text = |value: Option<u32>| value.map(|value| value.to_string());
    let list = |items: &[String]| (!items.is_empty()).then(|| items.join(","));
    let name = |kind: &GpuAttribute| kind.to_string().replace(" GPU", "").replace(' ', "");
    let kinds = |kinds: &[GpuAttribute]| list(&kinds.iter().map(name).collect::<Vec<_>>());
    let flag = |set: bool| set.then(String::new);
    let fields = [
        (
            "runs=",
            request.sweep.as_ref().map(|sweep| {
                format!(
                    "{}{}",
                    sweep.count_tasks(),
                    sweep
                        .throttle
                        .map(|maximum| format!("%{maximum}"))
                        .unwrap_or_default()
                )
            }),
        ),
        ("N=", text(request.nodes)),
        ("g=", text(request.gpus)),
        ("g/N=", text(request.gpus_per_node)),
        ("g/n=", text(request.gpus_per_task)),
        ("", kinds(&request.gpu.any_of)),
        ("!", kinds(&request.gpu.none_of)),
        (
            "vram=",
            request.gpu.min_memory.map(|size| size.to_slurm_string()),
        ),
        ("n=", text(request.tasks)),
        ("n/N=", text(request.tasks_per_node)),
        ("n/g=", text(request.tasks_per_gpu)),
        ("c=", text(request.cores)),
        ("c/N=", text(request.cores_per_node)),
        ("c/n=", text(request.cpus_per_task)),
        ("c/g=", text(request.cpus_per_gpu)),
        (
            "mem=",
            request.memory.map(|need| {
                format!("{}/{:?}", need.size.to_slurm_string(), need.scope).replace("/Node", "")
            }),
        ),
        (
            "t=",
            request.time.map(|time| time.to_string().replace(' ', "")),
        ),
        ("p=", list(&request.partitions)),
        ("!p=", list(&request.excluded_partitions)),
        ("group=", list(&request.node_groups)),
        ("C=", request.constraint.as_ref().map(ToString::to_string)),
        ("!C=", list(&request.excluded_features)),
        ("A=", request.account.clone()),
        ("qos=", request.qos.clone()),
        ("islands=", text(request.islands)),
        ("exclusive", flag(request.exclusive)),
        ("interactive", flag(request.interactive.is_some())),
        ("packed", flag(request.packed)),
        ("restart=", request.restartable.map(|can| can.to_string())),
        ("mpi", flag(request.mpi)),
        (
            "",
            request.workload.as_ref().map(|workload| match workload {
                Workload::Script(call) => format!("script={}", call.to_shell()),
                Workload::Command(command) => format!("run={}", command.0),
                Workload::Wrapped(command) => format!("wrap={}", command.0),
            }),
        ),
        (
            "gres=",
            list(
                &request
                    .other_gres
                    .iter()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>(),
            ),
        ),
        ("list", flag(request.is_partition_list)),
        ("", list(&request.other_options)),
    ];
    fields
        .into_iter()
        .filter_map(|(key, value)| Some(format!("{key}{}", value?)))
        .collect::<Vec<_>>()
        .join(" ")
}

/// A job with `[ignored spans]`, `? AmbiguityKind "underlined"`, `fact Topic`, or `docs`.
fn format_question(question: &Question) -> String {
    let words = match &question.intent {
        Intent::Job(request) => {
            let ignored = question
                .ignored_spans
                .iter()
                .map(|span| {
                    format!(
                        " [{}]",
                        crate::util::prose::collapse_whitespace(&question.text[span.clone()])
                    )
                })
                .collect::<String>();
            format!(
                "{}{ignored}{}",
                format_request(request),
                if question.includes_docs { " +docs" } else { "" }
            )
        }
        Intent::Ambiguous(ambiguities) => {
            let ambiguity_kind: String = format!("{:?}", ambiguities[0].kind)
                .chars()
                .take_while(char::is_ascii_alphabetic)
                .collect();
            ambiguities[0]
                .spans
                .iter()
                .fold(format!("? {ambiguity_kind}"), |all, span| {
                    format!("{all} \"{}\"", &question.text[span.clone()])
                })
        }
        Intent::Fact(fact) => {
            let topics: Vec<_> = fact
                .topics
                .iter()
                .map(|topic| format!("{topic:?}"))
                .collect();
            let about = Request {
                gpus: None,
                nodes: fact.filter.nodes.filter(|nodes| *nodes > 1),
                exclusive: false,
                ..fact.filter.clone()
            };
            format!("fact {} {}", topics.join(","), format_request(&about))
        }
        Intent::Docs => "docs".to_owned(),
    };
    words.trim().to_owned()
}

pub(super) const TABLES: [&str; 6] = [
    include_str!("jobs.txt"),
    include_str!("clarifications.txt"),
    include_str!("facts_and_docs.txt"),
    include_str!("conversations.txt"),
    include_str!("commands.txt"),
    include_str!("names.txt"),
];

/// Each case of a table: the site's id, the question and its reading.
pub(super) fn list_cases(table: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let mut id = "";
    table
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("# "))
        .filter_map(move |line| {
            id = line.strip_prefix('@').unwrap_or(id);
            let case = (!line.starts_with('@')).then(|| line.rsplit_once(" => ").expect(line));
            case.map(|(question, expected)| (id, question, expected))
        })
}

fn check_table(table: &str) {
    let (mut failures, mut last) = (Vec::new(), parse_question("", &Site::default()));
    let mut current = ("", Site::default());
    for (id, text, expected) in list_cases(table) {
        if current.0 != id {
            current = (id, load_site(id));
        }
        let text = text.replace("\\n", "\n");
        let mut annotations = String::new();
        last = match text.strip_prefix("+ ") {
            Some(line) => {
                let FollowUp {
                    question,
                    is_continuation: continued,
                    site_id: site,
                    form,
                } = parse_follow_up(&last, line, &current.1, &["dachs", "lichtenberg"]);
                let form = form.map(|form| {
                    if form == OutputForm::Script {
                        " (script)"
                    } else {
                        " (line)"
                    }
                });
                let site = site.map(|id| format!(" (on {id})")).unwrap_or_default();
                annotations = format!(
                    "{site}{}{}",
                    form.unwrap_or_default(),
                    if continued { "" } else { " (new question)" }
                );
                question
            }
            None => parse_question(&text, &current.1),
        };
        let actual = format_question(&last) + &annotations;
        if actual != expected {
            failures.push(format!(
                "{text}\n    expected {expected}\n    actual   {actual}"
            ));
        }
    }
    assert!(
        failures.is_empty(),
        "{} failures:\n{}",
        failures.len(),
        failures.join("\n")
    );
}

#[test]
fn parses_jobs() {
    check_table(TABLES[0]);
}

#[test]
fn parses_ambiguous_questions() {
    check_table(TABLES[1]);
}

#[test]
fn classifies_facts_and_docs() {
    check_table(TABLES[2]);
}

#[test]
fn applies_follow_ups() {
    check_table(TABLES[3]);
}

#[test]
fn separates_commands_from_prose() {
    check_table(TABLES[4]);
}

#[test]
fn keeps_named_accounts_partitions_and_gres() {
    check_table(TABLES[5]);
}

#[test]
fn search_text_omits_quantities() {
    let question = parse_question(
        "how do I run JAX on 2 H100s with 90 GB RAM for 6h",
        &load_site("dachs"),
    );
    assert_eq!(
        question
            .search_text
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
        "how do I run JAX on several GPUs with for"
    );
}

#[test]
fn other_sites_are_listed_only_for_an_unknown_name() {
    let (site, ids) = (load_site("dachs"), || {
        vec!["dachs".to_owned(), "topaz".to_owned()]
    });
    assert_eq!(
        find_other_named_site("1 GPU on Topaz, 3h", &site, ids),
        Some(("topaz".into(), "1 GPU , 3h".into()))
    );
    assert_eq!(
        find_other_named_site("run topaz on ImageNet", &site, ids),
        None
    );
    for text in [
        "4 H100 for 3h on gpu8",
        "on DACHS for two days on H100s",
        "1 GPU everywhere",
    ] {
        assert_eq!(
            find_other_named_site(text, &site, || panic!("listed for {text}")),
            None
        );
    }
}

#[test]
fn only_gb_has_a_decimal_value() {
    let decimal = |text| match parse_question(text, &load_site("dachs")).intent {
        Intent::Job(request) => request.memory.unwrap().decimal.map(|size| size.mib()),
        other => panic!("{other:?}"),
    };
    assert_eq!(
        ["300 GB, 1h", "1.5 TB, 1h", "300 GiB, 1h", "--mem=300G"].map(decimal),
        [Some(300_000), Some(1_500_000), None, None]
    );
}
