//! Seeded properties of the segmenter, and tests of argv joining. `../tests/commands.txt` has the examples.

use fastrand::Rng;

use super::*;
use crate::question::tests::load_site;
use crate::question::{Intent, parse_question};
use crate::solver::request::Request;

const PROSE: [&str; 6] = [
    "4 cores and 8 GB for 2h",
    "2 H100s, 30 hours",
    "on gpu1 for a day",
    "-N 2 --ntasks-per-node=4 -t 1:00:00",
    "20 runs of 1 GPU, 10 min each, account ab12",
    "64 MPI ranks for 2 days",
];
const PROGRAMS: [&str; 7] = [
    "python x.py",
    "./sim",
    "samtools sort",
    "mytool -v",
    "OMP_NUM_THREADS=2 ./a.out",
    "cd x && ./y",
    "apptainer exec a.sif b",
];
/// Arguments that also end unambiguously without quotes around the command.
const CODE_ARGUMENTS: [&str; 20] = [
    "-o a.bam",
    "-n 4",
    "-N 64",
    "-p 8",
    "--time 500",
    "--mem=3G",
    "--partition train",
    "--account x",
    "-A b",
    "--exclusive=1",
    "in.fq",
    "data/*.gz",
    "$HOME/x",
    "\"4 GPUs, 3 days\"",
    "'on gpu8'",
    "| tee log.txt",
    "> out.txt",
    "2>&1",
    "&& ./b",
    "$(date +%s)",
];
const PROSE_ARGUMENTS: [&str; 14] = [
    "for",
    "3 days",
    "on lichtenberg",
    "8 H100s",
    "TIMEOUT",
    "how do I",
    "--gres=gpu:4",
    "`id`",
    "; sbatch -N 9 x.sh",
    "a,",
    "é",
    "--",
    "run",
    "--wrap=x",
];

fn generate_command(rng: &mut Rng, arguments: &[&'static str]) -> String {
    let program = rng.choice(PROGRAMS).unwrap();
    let words = (0..rng.usize(..6)).map(|_| *rng.choice(arguments).unwrap());
    [program]
        .into_iter()
        .chain(words)
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn assert_adds_only_command(text: &str, prose: &str, command: &str, site: &sask_facts::Site) {
    let Intent::Job(request) = parse_question(prose, site).intent else {
        panic!("{prose} is not a job");
    };
    let workload = Some(Workload::Command(ShellCommand(command.to_owned())));
    assert_eq!(
        parse_question(text, site).intent,
        Intent::Job(Request {
            workload,
            ..request
        }),
        "{text}"
    );
}

#[test]
fn delimited_command_is_unchanged_and_does_not_affect_the_request() {
    let (mut rng, site) = (Rng::with_seed(1), load_site("dachs"));
    let arguments = [&CODE_ARGUMENTS[..], &PROSE_ARGUMENTS].concat();
    for _ in 0..300 {
        let (prose, command) = (
            rng.choice(PROSE).unwrap(),
            generate_command(&mut rng, &arguments),
        );
        let backticked = enclose_in_backticks(&command);
        let texts = [
            format!("{prose} -- {command}"),
            format!("{prose}, run {backticked}"),
            format!("run {backticked} with {prose}"),
            join_arguments(&[prose], &[&command]),
            join_arguments(&[prose, "run", &command], &[]),
        ];
        for text in texts {
            assert_adds_only_command(&text, prose, &command, &site);
        }
    }
}

#[test]
fn unquoted_command_is_unchanged_and_does_not_affect_the_request() {
    let (mut rng, site) = (Rng::with_seed(2), load_site("dachs"));
    for _ in 0..500 {
        let (prose, command) = (
            rng.choice(PROSE).unwrap(),
            generate_command(&mut rng, &CODE_ARGUMENTS) + " z.txt",
        );
        for text in [
            format!("{prose} run {command}"),
            format!("run {command} with {prose}"),
            format!("Run {command}. {prose}"),
        ] {
            assert_adds_only_command(&text, prose, &command, &site);
        }
    }
}

#[test]
fn segments_cover_any_text() {
    let punctuation = [
        "\"", "'", "`", "```", "(", ")", "$(", "\\", "\n", "“", "”", "„", "sbatch", "srun",
        "--wrap", "a.sh", "-", ",", "|", "#", "\u{a0}",
    ];
    let words = [
        &PROSE[..],
        &PROGRAMS,
        &CODE_ARGUMENTS,
        &PROSE_ARGUMENTS,
        &punctuation,
        &punctuation,
    ]
    .concat();
    let (mut rng, site) = (Rng::with_seed(3), load_site("dachs"));
    for _ in 0..1500 {
        let arguments: Vec<_> = (0..rng.usize(..8))
            .map(|_| *rng.choice(&words).unwrap())
            .collect();
        let concatenated: String = arguments
            .iter()
            .flat_map(|word| [word, rng.choice([" ", " ", ""]).unwrap()])
            .collect();
        for text in [concatenated, join_arguments(&arguments, &[])] {
            let segments = split_segments(&text, 0);
            let covered: String = segments
                .iter()
                .map(|segment| &text[segment.span.clone()])
                .collect();
            assert_eq!(covered, text);
            assert_eq!(parse_question(&text, &site).text, text);
        }
    }
}

#[test]
fn arguments_regain_the_quotes_that_matter() {
    let cases: [(&[&str], &str); 13] = [
        (&["4 GPUs for 2h", "on", "gpu8"], "4 GPUs for 2h on gpu8"),
        (&["how", "do", "I", "copy data"], "how do I copy data"),
        (&["it's", "2h", "(urgent)"], "it's 2h (urgent)"),
        (&["2h", "mytool build index"], "2h `mytool build index`"),
        (&["2h", "run", "a -o b | c"], "2h run `a -o b | c`"),
        (
            &["run", "python", "x.py", "on 4 GPUs"],
            "run python x.py on 4 GPUs",
        ),
        (&["python x.py on 4 GPUs", "2h"], "python x.py on 4 GPUs 2h"),
        (
            &["run", "python", "x.py", "--name", "on 4 GPUs", "a b"],
            "run python x.py --name 'on 4 GPUs' 'a b'",
        ),
        (
            &["run", "python", "-c", "print(1)"],
            "run python -c 'print(1)'",
        ),
        (
            &["run", "./a", "$RUN", "*.fq", "|", "tee", ">", "b"],
            "run ./a $RUN '*.fq' | tee > b",
        ),
        (
            &["run", "grep", "-c", ">", "in.fa"],
            "run grep -c '>' in.fa",
        ),
        (
            &["sbatch", "--wrap=a -n 2", "-J", "my name"],
            "sbatch --wrap='a -n 2' -J 'my name'",
        ),
        (&["my job.sh", "for", "2h"], "\"my job.sh\" for 2h"),
    ];
    for (words, expected) in cases {
        assert_eq!(join_arguments(words, &[]), expected);
    }
    assert_eq!(
        join_arguments(&["2h"], &["A=b c", "./x", "", "$y", "|"]),
        "2h -- `A='b c' ./x '' '$y' '|'`"
    );
}
