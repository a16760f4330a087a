//! Seeded properties: nothing panics, what is generated reads back, and how text is saved changes nothing.

use fastrand::Rng;
use sask_facts::{Memory, Walltime};

use super::{TABLES, format_question, format_request, list_cases, load_site};

use crate::question::{
    AmbiguityKind, Intent, MAX_QUESTION_BYTES, Question, parse_follow_up, parse_question,
};
use crate::solver::request::{MemoryRequest, MemoryScope, Request};

fn choose_from<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// Asserts that every span lies in the text, and that no count is zero.
fn assert_well_formed(question: &Question) {
    let mut spans = question.ignored_spans.clone();
    spans.extend(
        question
            .assumptions
            .iter()
            .map(|assumption| assumption.span.clone()),
    );
    match &question.intent {
        Intent::Ambiguous(ambiguities) => spans.extend(
            ambiguities
                .iter()
                .flat_map(|ambiguity| ambiguity.spans.clone()),
        ),
        Intent::Fact(fact) => assert!(!fact.topics.is_empty()),
        Intent::Job(request) => assert!(
            !format_request(request)
                .split(' ')
                .any(|field| field.ends_with("=0") && !field.starts_with(['m', '-'])),
            "{question:?}"
        ),
        Intent::Docs => {}
    }
    assert!(
        spans
            .into_iter()
            .all(|span| question.text.get(span).is_some())
    );
}

#[test]
fn random_text_does_not_panic() {
    let known = TABLES
        .into_iter()
        .flat_map(list_cases)
        .flat_map(|(_, text, _)| text.split(' '));
    let edge_cases = "\0 \u{1b}[31m é ß İ ½ × – — − “ ” „ ' \" ` \n - -- --= . , : / ( ) 0 -1 1e999 99999999999999999999 .5 1. 0:0 x à w/ 日本 \u{202e}";
    let words: Vec<_> = known
        .chain(edge_cases.split(' ').cycle().take(2000))
        .collect();
    let sites = [
        "dachs",
        "lichtenberg",
        "magnitude",
        "datalab",
        "topaz",
        "campus",
        "pages",
    ]
    .map(load_site);
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        let mut line = |maximum| {
            (0..rng.usize(..maximum))
                .flat_map(|_| {
                    [
                        choose_from(&mut rng, &words),
                        choose_from(&mut rng, &[" ", " ", " ", " ", "", "-"]),
                    ]
                })
                .collect::<String>()
        };
        let (text, reply) = (line(12), line(4));
        let site = &sites[rng.usize(..sites.len())];
        let read = std::panic::catch_unwind(|| {
            let question = parse_question(&text, site);
            assert_well_formed(&question);
            assert_well_formed(&parse_follow_up(&question, &reply, site, &["dachs"]).question);
        });
        assert!(read.is_ok(), "{text:?}, then {reply:?}, on {}", site.name);
    }
}

#[test]
fn generated_requests_round_trip_in_any_order() {
    let sites = ["dachs", "amplitude", "campus"].map(load_site);
    let (mut rng, mut failures) = (Rng::with_seed(2), Vec::new());
    for _ in 0..1000 {
        let [nodes, tasks, threads, gib, hours, gpus] =
            [40, 8, 64, 2000, 200, 9].map(|maximum| rng.u32(1..maximum));
        let gpus = rng.bool().then_some(gpus);
        let mut generate_phrase = |forms: &[&str], count: u32| {
            choose_from(&mut rng, forms).replace('#', &count.to_string())
        };
        let mut phrases = [
            generate_phrase(
                &[
                    "# nodes",
                    "-N #",
                    "nodes: #",
                    "# Knoten",
                    "--nodes=#",
                    "on # compute nodes",
                ],
                nodes,
            ),
            generate_phrase(
                &[
                    "# tasks per node",
                    "# processes a node",
                    "--ntasks-per-node=#",
                    "# tasks/node",
                    "# Prozesse pro Knoten",
                ],
                tasks,
            ),
            generate_phrase(
                &[
                    "# cpus per task",
                    "# threads per process",
                    "-c #",
                    "cores per task = #",
                    "# OpenMP threads",
                ],
                threads,
            ),
            generate_phrase(
                &[
                    "# GiB per node",
                    "--mem=#G",
                    "#G of RAM on each node",
                    "memory per node: # GiB",
                ],
                gib,
            ),
            generate_phrase(
                &[
                    "# hours",
                    "for #h",
                    "--time=#:00:00",
                    "walltime # hrs",
                    "# Stunden",
                    "#:00:00",
                ],
                hours,
            ),
            match gpus {
                Some(gpus) => generate_phrase(
                    &[
                        "# GPUs per node",
                        "--gres=gpu:#",
                        "# cards in every node",
                        "--gpus-per-node #",
                    ],
                    gpus,
                ),
                None => generate_phrase(&["no GPU", "CPU only", "without GPUs", "keine GPU"], 0),
            },
        ];
        rng.shuffle(&mut phrases);
        let text = phrases.join(choose_from(&mut rng, &[", ", "; ", "\n", " and ", " "]));
        let requested = Request {
            nodes: Some(nodes),
            tasks_per_node: Some(tasks),
            cpus_per_task: Some(threads),
            memory: Some(MemoryRequest {
                size: Memory::from_gib(gib.into()),
                decimal: None,
                scope: MemoryScope::Node,
            }),
            time: Some(Walltime::from_hours(hours.into())),
            gpus_per_node: gpus,
            ..Request::default()
        };
        let question = parse_question(&text, &sites[rng.usize(..sites.len())]);
        if format_question(&question) != format_request(&requested) {
            failures.push(format!("{text:?}: {}", format_question(&question)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn case_whitespace_and_line_endings_change_nothing() {
    let mut current = ("", load_site("pages"));
    for (id, text, _) in TABLES[..3].iter().flat_map(|table| list_cases(table)) {
        if current.0 != id {
            current = (id, load_site(id));
        }
        let text = text.replace("\\n", "\n");
        let read = |text: &str| {
            format_question(&parse_question(text, &current.1))
                .to_lowercase()
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        };
        let mut variants = vec![
            format!("\u{feff}{text}"),
            format!("\r\n  {} \r\n\r\n", text.replace('\n', "\r\n\r\n")),
        ];
        // Spaces and letter case are significant inside a command, and case in a short option.
        if !read(&text).contains("run=") {
            variants
                .extend(["\u{a0}", "\t", "  ", "\u{202f}"].map(|blank| text.replace(' ', blank)));
            if !text.split(' ').any(|word| word.starts_with('-')) && !text.contains('ß') {
                variants.extend([text.to_uppercase(), text.to_lowercase()]);
            }
        }
        for variant in variants {
            assert_eq!(read(&variant), read(&text), "{variant:?}");
        }
    }
}

/// Whatever surrounds a number, the answer shows it or asks about it.
#[test]
fn no_number_is_silently_dropped() {
    let context_words: Vec<_> = "the a of for with and or per each not on in is x, total jobs files epochs size batch memory time nodes cores GPUs H100 hours GB \
                          model foo every over between to than after at: - / ( ) array runs old max"
        .split(' ')
        .collect();
    let (site, mut rng) = (load_site("dachs"), Rng::with_seed(3));
    for _ in 0..1500 {
        let mut words = |maximum| {
            (0..rng.usize(..=maximum))
                .map(|_| choose_from(&mut rng, &context_words))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let (before, after) = (words(2), words(2));
        let with = |number: u32| {
            parse_question(
                &format!("3 tasks on gpu1, 5h, {before} {number} {after}"),
                &site,
            )
        };
        let (one, other) = (with(37), with(41));
        let differs = format_question(&one) != format_question(&other)
            || one.assumptions != other.assumptions;
        assert!(
            differs || !matches!(one.intent, Intent::Job(_)),
            "{}",
            one.text
        );
    }
}

#[test]
fn conversation_keeps_only_the_lines_in_effect() {
    let lines = [
        "make it 3h",
        "make it 9h",
        "with 64 GB",
        "double the memory",
        "half the memory",
        "without GPUs",
        "with 2 L40S",
        "not on gpu4",
        "any partition",
        "and 2 nodes",
        "why not gpu8?",
        "account ab12",
        "with 8 GB for a 7B model",
        "run python x.py",
        "--mail-type=END",
    ];
    let (site, mut rng) = (load_site("dachs"), Rng::with_seed(4));
    let mut question = parse_question("4 H100 for 2h", &site);
    for _ in 0..300 {
        let next = parse_follow_up(&question, choose_from(&mut rng, &lines), &site, &["dachs"]);
        assert!(
            next.is_continuation && next.question.follow_up_offsets.len() <= lines.len(),
            "{}",
            next.question.text
        );
        question = next.question;
    }
}

#[test]
fn dropping_superseded_lines_does_not_change_the_request() {
    let lines = [
        "make it 3h",
        "with 64 GB",
        "without GPUs",
        "with 2 L40S",
        "with an H100",
        "any GPU",
        "on gpu8",
        "not on gpu8",
        "and 2 nodes",
    ];
    let (site, mut rng) = (load_site("dachs"), Rng::with_seed(5));
    for _ in 0..20 {
        let mut question = parse_question("4 H100 for 2h", &site);
        let (mut full_text, mut follow_up_offsets) = (question.text.clone(), Vec::new());
        for _ in 0..12 {
            let line = choose_from(&mut rng, &lines);
            question = parse_follow_up(&question, line, &site, &["dachs"]).question;
            follow_up_offsets.push(full_text.len() + 2);
            full_text.extend(["; ", line]);
            let expected =
                Question::parse_lines(full_text.clone(), follow_up_offsets.clone(), &site);
            assert_eq!(
                format_question(&question),
                format_question(&expected),
                "{full_text}"
            );
        }
    }
}

#[test]
fn size_limit_is_enforced_exactly() {
    let site = load_site("dachs");
    let excluded = |text: &str| matches!(parse_question(text, &site).intent, Intent::Ambiguous(ambiguities) if ambiguities[0].kind == AmbiguityKind::TooLong);
    for unit in [
        "a,",
        "1 ",
        "\"",
        "2 GPUs each ",
        "a hundred and ",
        "-N 1 ",
        "(",
        "1h ",
        "and ",
        "gpu1-",
        "`a` ",
        "srun -n 1 ",
    ] {
        assert!(
            !excluded(&unit.repeat(MAX_QUESTION_BYTES / unit.len())),
            "{unit}"
        );
        assert!(
            excluded(&unit.repeat(MAX_QUESTION_BYTES / unit.len() + 1)),
            "{unit}"
        );
    }
}
