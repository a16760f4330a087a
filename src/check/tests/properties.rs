//! Property tests on seeded mutations of the cases.

use super::*;

const MUTATION_FRAGMENTS: [&[u8]; 32] = [
    b"\n",
    b"\r\n",
    b"\r",
    b" ",
    b"=",
    b"-",
    b"--",
    b"#",
    b"\\",
    b"'",
    b"\"",
    b"`",
    b"$(",
    b"${",
    b"((",
    b")",
    b"<<",
    b"<a>",
    b"&",
    b"|",
    b";;",
    b",",
    b"\xff",
    b"\xe2\x80",
    b"\xe2\x80\x93",
    b"\xe2\x80\x9c",
    b"\xc2\xa0",
    b"\xef\xbb\xbf",
    b"\x1b[2J",
    b"99999999999999999999",
    b"4294967295",
    b"\n#SBATCH ",
];

/// `SASK_ROUNDS` scripts, 3000 by default: each is a case with up to four fragments spliced in.
pub(crate) fn generate_mutated_scripts(
    seed: u64,
) -> impl Iterator<Item = (Vec<u8>, CheckContext<'static>)> {
    let cases: Vec<_> = cases::load_cases()
        .map(|(_, case)| case.split('\0').next().unwrap().to_owned())
        .collect();
    let round_count = std::env::var("SASK_ROUNDS").map_or(3000, |count| count.parse().unwrap());
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..round_count).map(move |_| {
        let mut script = rng.choice(&cases).unwrap().clone().into_bytes();
        for _ in 0..rng.usize(1..5) {
            let start = rng.usize(..=script.len());
            let end = (start + rng.usize(..3)).min(script.len());
            script.splice(
                start..end,
                rng.choice(MUTATION_FRAGMENTS).unwrap().iter().copied(),
            );
        }
        let context = CheckContext {
            is_example: rng.u8(..8) == 0,
            ..create_context()
        };
        (script, context)
    })
}

#[test]
fn fixes_converge_and_preserve_invalid_bytes() {
    for (script, context) in generate_mutated_scripts(5) {
        let (fixed, _) = fix_until_stable(&script, &context);
        let [before, after] =
            [&script, &fixed].map(|bytes| bytes.iter().filter(|byte| **byte == 0xff).count());
        assert_eq!(before, after, "{}", script.escape_ascii());
    }
}

#[test]
fn edits_are_sorted_disjoint_and_inside_the_script() {
    for (script, context) in generate_mutated_scripts(7) {
        for finding in context.check_script(&script) {
            let offsets = finding
                .edits
                .iter()
                .flat_map(|edit| [edit.span.start, edit.span.end]);
            assert!(offsets.chain([script.len()]).is_sorted(), "{finding:?}");
        }
    }
}

#[test]
fn commented_out_command_is_never_activated() {
    let prefixes = [
        "#sbatch",
        "# sbatch",
        "  #sbatch",
        "#Sbatch",
        "#sbtach",
        "  #SBATCH",
        "#SBTACH",
    ];
    let options = [
        "--array=1-9",
        "-N 2",
        "--exclusive",
        "-t5 --mem=1G",
        "–time=5",
    ];
    let operands = [
        "job.sh",
        "./job.sh input",
        "$0",
        "<script>",
        "--wrap=./run",
        "\\",
    ];
    for prefix in prefixes {
        for option in options {
            for operand in operands {
                let script = format!("#!/bin/bash\n{prefix} {option} {operand}\n./run\n");
                let (fixed, _) = fix_script(script.as_bytes(), &create_context());
                assert_eq!(String::from_utf8(fixed).unwrap(), script);
            }
        }
    }
}

#[test]
fn crlf_and_bom_change_no_other_finding() {
    for (_, case) in cases::load_cases().filter(|(_, case)| !case.contains('\r')) {
        let script = case.split('\0').next().unwrap();
        let list_findings = |script: &str| {
            let findings = create_context()
                .check_script(script.as_bytes())
                .into_iter()
                .map(|finding| (finding.line, finding.rule));
            findings
                .filter(|(_, rule)| !["crlf", "byte-order-mark"].contains(rule))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            list_findings(&format!("\u{feff}{}", script.replace('\n', "\r\n"))),
            list_findings(script),
            "{script}"
        );
    }
}
