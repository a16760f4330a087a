//! Input past a limit of `docs/input-sizes.md` is rejected within 256 MB and 5 s of CPU time.

use std::fs::File;

use crate::harness::{ProcessOutput, SASK, Sandbox};

#[track_caller]
fn assert_rejected(sandbox: &Sandbox, arguments: &str, code: i32, cause: &str) {
    let script = format!("ulimit -v 262144; ulimit -t 5; exec \"$0\" {arguments}");
    let run =
        ProcessOutput::from_command(sandbox.build_command("/bin/sh").args(["-c", &script, SASK]))
            .assert_exit_code(code);
    assert!(
        run.stdout.contains(cause) || run.stderr.contains(cause),
        "{arguments}: {run:?}"
    );
}

#[test]
fn oversized_files_are_rejected() {
    let sandbox = Sandbox::new();
    for name in ["huge", "huge.sask", "pages/a.md", "facts/site.toml"] {
        // The prefix gets a pack past the check of its magic number.
        let path = sandbox.write(name, "saskpack".repeat(1 << 18));
        File::options()
            .write(true)
            .open(path)
            .unwrap()
            .set_len(2 << 30)
            .unwrap();
    }
    for (arguments, cause) in [
        ("ask - < huge", "limit of 1 MiB"),
        ("< huge", "line 1 of standard input: larger than the limit"),
        ("check ./huge", "limit of 1 MiB"),
        (
            "site build pages -o out",
            "a.md: skipped: larger than the limit of 4 MiB",
        ),
        ("site build facts -o out", "limit of 2 MiB"),
        ("site import -o out --slurm-conf huge", "limit of 16 MiB"),
        ("site import -o out --nodes huge", "limit of 100 MiB"),
        ("--site huge.sask quota", "at most 1024 MiB"),
    ] {
        assert_rejected(&sandbox, arguments, 2, cause);
    }
}

#[test]
fn files_with_too_many_items_are_rejected() {
    let sandbox = Sandbox::new();
    for (option, text, cause) in [
        ("slurm-conf", "a=1\n".repeat(4_000_000), "500000 lines"),
        (
            "slurm-conf",
            ("a=1 ".repeat(1000) + "\n").repeat(4000),
            "more than 10000 settings",
        ),
        (
            "slurm-conf",
            format!("NodeName={}", ("a,".repeat(1000) + "\\\n").repeat(8000)),
            "limit of 1 MiB",
        ),
        (
            "nodes",
            format!("NodeName=a {}", "a= ".repeat(10_000_000)),
            "in:1: the line exceeds the limit",
        ),
        (
            "qos",
            "|".repeat(30_000_000),
            "in:1: the line exceeds the limit",
        ),
    ] {
        sandbox.write("in", text);
        assert_rejected(
            &sandbox,
            &format!("site import -o out --{option} in"),
            2,
            cause,
        );
    }
}

/// A quadratic algorithm needs minutes for any of these scripts, and would hit the CPU limit.
#[test]
fn repetitive_script_is_checked_within_the_cpu_limit() {
    let sandbox = Sandbox::new();
    let patterns = [
        ("#SBATCH ", "a "),
        ("#SBATCH ", "-Ja, "),
        ("#SBATCH ", "-H"),
        ("#SBATCH -", "H"),
        ("#SBATCH ", "–\u{a0}“"),
        ("#SBATCH ", "--mem=1 "),
        ("", "#SBATCH hetjob\n"),
        ("", "# SBATCH -N1\n"),
        ("", " #SBATCH -N1\n"),
        ("", "a &\n"),
        ("", "a & wait\n"),
        ("", "srun -n9 a\n"),
        ("", "readlink $0\n"),
        ("[ ", "$SLURM_NTASKS "),
        ("a ", "<b> "),
        ("a ", "--threads "),
        ("", "a \\ \n"),
        ("", "\r"),
        ("", "1"),
    ];
    for (prefix, unit) in patterns {
        let body = unit.repeat(200_000 / unit.len());
        sandbox.write("job.sh", format!("#!/bin/bash\n{prefix}{body}"));
        let script = "ulimit -t 20; exec \"$0\" --site dachs --json check job.sh";
        let run = ProcessOutput::from_command(
            sandbox.build_command("/bin/sh").args(["-c", script, SASK]),
        );
        assert!(run.parse_json()["findings"].is_array(), "{prefix}{unit}");
    }
}

#[test]
fn out_of_range_numbers_are_rejected() {
    let sandbox = Sandbox::new();
    for (question, cause) in [
        ("99999999999999999999 GPUs", "more than any cluster offers"),
        ("0 nodes for -3 hours", "cannot request \"-3 hours\""),
        ("1 hour -w 'n[1-999999999]'", "is not a list of nodes"),
    ] {
        assert_rejected(
            &sandbox,
            &format!("--site dachs ask -- {question}"),
            1,
            cause,
        );
    }
}
