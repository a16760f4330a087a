//! Arguments, standard streams, exit status, and terminal behaviour.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::harness::{ProcessOutput, Sandbox, sask};
use crate::terminal::Terminal;

const JOB_ARGUMENTS: &str = "--site dachs 30h on 4 H100s";
const EXPECTED_COMMAND: &str = "sbatch --partition=gpu8 --gres=gpu:4 --time=1-06:00:00 job.sh\n";

#[test]
fn command_help_lists_only_applicable_options() {
    let list_shared_options = |command| {
        let help = sask(&format!("{command} --help"))
            .assert_exit_code(0)
            .stdout;
        let combined = ["--site <", "--json", "--line", "--script", "--verify"];
        combined.map(|option| {
            help.lines()
                .any(|line| line.trim_start().starts_with(option))
        })
    };
    assert_eq!(list_shared_options("ask"), [true; 5]);
    assert_eq!(
        list_shared_options("site lint"),
        [true, true, false, false, false]
    );
    assert_eq!(
        list_shared_options("site build"),
        [false, true, false, false, false]
    );
    assert_eq!(list_shared_options("completions"), [false; 5]);
    // An alias may pass any of them.
    sask("--site dachs completions bash").assert_exit_code(0);
}

#[test]
fn help_starts_with_examples() {
    for flag in ["-h", "--help", "help"] {
        assert!(
            sask(flag)
                .assert_exit_code(0)
                .stdout
                .starts_with("Examples:\n  sask which partition")
        );
    }
}

#[test]
fn usage_error_names_its_cause_on_stderr() {
    let cases = [
        ("--site", "--site"),
        ("ask", "WORDS"),
        ("' '", "empty"),
        ("--site dax 1 GPU", "no site `dax`"),
        ("--json --line 1 GPU", "choose one"),
        ("check typo.sh", "typo.sh"),
        ("completions csh", "bash, zsh, fish"),
    ];
    for (arguments, cause) in cases {
        let run = sask(arguments).assert_exit_code(2);
        assert!(
            run.stdout.is_empty() && run.stderr.contains(cause),
            "{run:?}"
        );
    }
}

#[test]
fn exit_status_matches_the_answer_kind() {
    let cases = [
        ("30h on 4 H100s", "plan", 0),
        ("how do I cancel a job", "docs", 0),
        ("60h on 4 H100s", "impossible", 1),
        ("4 GPUs for 30", "clarify", 1),
        ("recipe for pancakes", "none", 1),
    ];
    for (question, kind, status) in cases {
        let json = sask(&format!("--site dachs --json {question}"))
            .assert_exit_code(status)
            .parse_json();
        let text = sask(&format!("{question} --site=dachs")).assert_exit_code(status);
        assert_eq!(
            (&json["kind"], &json["text"]),
            (&kind.into(), &text.stdout.trim_end().into())
        );
        assert_eq!(text.stderr, "");
    }
}

#[test]
fn line_and_script_go_to_stdout_and_warnings_to_stderr() {
    let line = sask(&format!("{JOB_ARGUMENTS} --line")).assert_exit_code(0);
    assert_eq!(line.stdout, EXPECTED_COMMAND);
    assert!(
        line.stderr.contains("Defaults") && !line.stderr.contains("sbatch --"),
        "{line:?}"
    );
    let script = sask(&format!("--script {JOB_ARGUMENTS}")).assert_exit_code(0);
    assert!(
        script.stdout.starts_with("#!/bin/bash\n")
            && script.stdout.contains("\n#SBATCH --partition=gpu8\n")
    );
    assert_eq!(script.stderr, line.stderr);
}

#[test]
fn line_and_script_print_nothing_without_a_complete_plan() {
    let sandbox = Sandbox::new();
    let site = "format = 1\nname = 'Paid'\n[rules]\nrequired = ['account']\n[nodes.n]\ncpus = 8\n\
                [partitions.p]\nnodes = ['n']\ndefault = true\nmax_time = '8h'\n";
    sandbox.write("paid/site.toml", site);
    sandbox
        .run("site build paid -o paid.sask")
        .assert_exit_code(0);
    let questions = [
        "--site dachs 60h on 4 H100s",
        "--site dachs 4 GPUs for 30",
        "--site dachs how do I cancel a job",
        "--site all 2 GPUs for 1h",
        "--site paid.sask 2 cores for 1h",
    ];
    let argument_lists = questions
        .iter()
        .flat_map(|question| ["--line", "--script"].map(|flag| format!("{flag} {question}")));
    for arguments in
        argument_lists.chain(["--script --site dachs interactive shell with 1 GPU".to_owned()])
    {
        let run = sandbox.run(&arguments).assert_exit_code(1);
        assert!(
            run.stdout.is_empty() && !run.stderr.is_empty(),
            "{arguments}: {run:?}"
        );
    }
    assert!(
        sandbox
            .run("--line --site paid.sask 2 cores for 1h -A lab")
            .assert_exit_code(0)
            .stdout
            .contains("--account=lab")
    );
}

#[test]
fn bom_case_and_whitespace_do_not_change_a_question() {
    for input in [
        "30h on 4 H100s",
        "\u{feff}30H\ton 4\u{a0}h100s \r\n\r\n",
        "\n30h on\n4 H100s\n",
    ] {
        assert_eq!(
            Sandbox::new()
                .run_with_stdin(input, "--site dachs --line ask -")
                .assert_exit_code(0)
                .stdout,
            EXPECTED_COMMAND
        );
    }
}

#[test]
fn invalid_utf8_in_a_question_is_an_error() {
    let (sandbox, question) = (Sandbox::new(), b"1 L40S f\xfcr zw\xf6lf Stunden");
    let mut command = sandbox.build_sask_command("--site dachs --line");
    for run in [
        ProcessOutput::from_command(command.arg(OsStr::from_bytes(question))),
        sandbox.run_with_stdin(question, "--site dachs --line ask -"),
        sandbox.run_with_stdin(question, "--site dachs --line"),
    ] {
        let run = run.assert_exit_code(2);
        assert_eq!(run.stdout, "");
        assert!(
            run.stderr.contains("not UTF-8: invalid byte 0xFC"),
            "{run:?}"
        );
    }
    let run = ProcessOutput::from_command(
        sandbox
            .build_sask_command("man")
            .arg(OsStr::from_bytes(b"B\xfcro")),
    );
    assert!(run.assert_exit_code(2).stderr.contains("UTF-8"));
}

#[test]
fn piped_session_continues_after_invalid_utf8() {
    let input = b"1 L40S for 1h\n2 L40S f\xfcr 2h\n30h on 4 H100s\n";
    let run = Sandbox::new()
        .run_with_stdin(input, "--site dachs --line")
        .assert_exit_code(2);
    assert!(run.stderr.contains("line 2 of standard input"), "{run:?}");
    assert_eq!(run.stdout.lines().count(), 2);
    assert!(run.stdout.ends_with(EXPECTED_COMMAND), "{run:?}");
}

#[test]
fn log_with_invalid_utf8_is_explained_with_a_warning() {
    let message = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-01T00:00:00 DUE TO TIME LIMIT ***\n";
    let sandbox = Sandbox::new();
    let expected = sandbox.run_with_stdin(format!("step 1\nsize\n{message}"), "--site dachs ask -");
    let log = [b"step 1\nGr\xf6\xdfe\n", message.as_bytes()].concat();
    let run = sandbox
        .run_with_stdin(log, "--site dachs ask -")
        .assert_exit_code(0);
    assert_eq!(run.stdout, expected.stdout);
    assert!(run.stderr.contains("byte 0xF6 on line 2"), "{run:?}");
}

#[test]
fn invalid_utf8_in_the_settings_is_an_error() {
    let sandbox = Sandbox::new();
    let path = sandbox.home().join(".config/sask/settings.toml");
    sandbox.write(path, b"\nsite = 'B\xfcro.sask'\n");
    let run = sandbox.run("1 GPU for 1h").assert_exit_code(2);
    assert!(
        run.stderr.contains("settings.toml") && run.stderr.contains("UTF-8"),
        "{run:?}"
    );
}

#[test]
fn piped_lines_get_one_answer_each_and_the_worst_status() {
    let (sandbox, questions) = (
        Sandbox::new(),
        [
            "30h on 4 H100s",
            "8 cores",
            "how do I cancel a job",
            "99 H100s",
        ],
    );
    let run = sandbox
        .run_with_stdin(
            format!("\u{feff}{}", questions.join("\r\n\r\n")),
            "--site dachs --json",
        )
        .assert_exit_code(1);
    let answers: Vec<serde_json::Value> = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        answers,
        questions.map(|question| sandbox.ask("dachs", question))
    );
    assert_eq!(
        sandbox.run_with_stdin("", "").assert_exit_code(0).stdout,
        ""
    );
    assert_eq!(
        sandbox
            .run_with_stdin("", "--line")
            .assert_exit_code(1)
            .stdout,
        ""
    );
}

#[test]
fn endless_input_is_refused() {
    for arguments in ["", "ask -"] {
        let run = ProcessOutput::from_command(
            Sandbox::new()
                .build_sask_command(arguments)
                .stdin(std::fs::File::open("/dev/zero").unwrap()),
        );
        assert!(run.assert_exit_code(2).stderr.contains("limit"));
    }
}

#[test]
fn closed_pipe_is_silent_and_full_disk_is_an_error() {
    let sandbox = Sandbox::new();
    for arguments in [JOB_ARGUMENTS, "--help", "completions bash", "site list"] {
        let (_, pipe) = std::io::pipe().unwrap();
        assert_eq!(
            ProcessOutput::from_command(sandbox.build_sask_command(arguments).stdout(pipe))
                .assert_exit_code(0)
                .stderr,
            ""
        );
        let full_device = std::fs::File::options()
            .write(true)
            .open("/dev/full")
            .unwrap();
        assert!(
            ProcessOutput::from_command(sandbox.build_sask_command(arguments).stdout(full_device))
                .assert_exit_code(2)
                .stderr
                .contains("No space left")
        );
    }
}

#[test]
fn closed_pipe_preserves_a_nonzero_exit_status() {
    let sandbox = Sandbox::new();
    sandbox.write("job.sh", "./run\n");
    let questions = sandbox.write("questions", "1 H100 for 1h\n60h on 4 H100s\n");
    for (arguments, expected) in [
        ("60h on 4 H100s", 1),
        ("--json 4 GPUs for 30", 1),
        ("check job.sh", 1),
        ("--json check job.sh", 1),
        ("check job.sh missing.sh", 2),
        ("", 1),
    ] {
        let (_, pipe) = std::io::pipe().unwrap();
        let mut command = sandbox.build_sask_command(&format!("--site dachs {arguments}"));
        command.stdin(std::fs::File::open(&questions).unwrap());
        ProcessOutput::from_command(command.stdout(pipe)).assert_exit_code(expected);
    }
}

#[test]
fn closed_pipe_ends_an_endless_piped_session() {
    let sandbox = Sandbox::new();
    let pipeline = "/usr/bin/yes 1 H100 for 1h | \"$0\" --site dachs --line | /usr/bin/head -1";
    let mut shell = sandbox.build_command("/bin/sh");
    let run = ProcessOutput::from_command(shell.args(["-c", pipeline, crate::harness::SASK]))
        .assert_exit_code(0);
    assert!(run.stdout.starts_with("sbatch "), "{run:?}");
}

#[test]
fn closed_stdin_and_stderr_do_not_affect_the_answer() {
    let sandbox = Sandbox::new();
    let mut shell = sandbox.build_command("/bin/sh");
    shell.args([
        "-c",
        &format!("\"$0\" --line {JOB_ARGUMENTS} <&- 2>&-"),
        crate::harness::SASK,
    ]);
    assert_eq!(
        ProcessOutput::from_command(&mut shell)
            .assert_exit_code(0)
            .stdout,
        EXPECTED_COMMAND
    );
}

#[test]
fn narrow_ascii_output_does_not_wrap_the_command() {
    let sandbox = Sandbox::new();
    for arguments in [
        JOB_ARGUMENTS,
        "--site dachs 60h on 4 H100s",
        "--site all 2 GPUs for 1h",
        "site list",
        "partitions",
        "--help",
    ] {
        let run = ProcessOutput::from_command(
            sandbox
                .build_sask_command(arguments)
                .env("COLUMNS", "60")
                .env("LANG", "C"),
        );
        let is_command_line =
            |line: &str| line.trim_start().starts_with("sbatch ") && line.ends_with(" job.sh");
        assert!(
            run.stdout
                .lines()
                .all(|line| line.len() <= 60 || is_command_line(line)),
            "{}",
            run.stdout
        );
        assert!(
            run.stdout.is_ascii() && run.stdout.lines().count() > 3,
            "{}",
            run.stdout
        );
    }
}

#[test]
fn a_question_cannot_control_the_terminal() {
    let sandbox = Sandbox::new();
    let escapes = "\x1b]0;x\x07\u{9b}2J\u{202e}";
    for question in [
        format!("4 GPUs for 30 {escapes}"),
        format!("1 GPU -J '{escapes}' a{escapes}.sh"),
        format!("-p {escapes} 1h"),
    ] {
        for flags in [
            "--site dachs",
            "--site dachs --json",
            "--site dachs --script",
            "--site",
        ] {
            let run = ProcessOutput::from_command(
                sandbox.build_sask_command(flags).args([&question, "now"]),
            );
            let combined = run.stdout + &run.stderr;
            assert!(
                !combined.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}'])
                    && !combined.contains("\\u001b"),
                "{combined:?}"
            );
        }
    }
}

#[test]
fn colour_requires_a_capable_terminal() {
    let sandbox = Sandbox::new();
    let run_on_terminal = |line: &str| {
        Terminal::start(sandbox.build_terminal_command(&format!("{line}; echo END")))
            .read_raw_until("END")
    };
    assert!(
        run_on_terminal(&format!("sask {JOB_ARGUMENTS}"))
            .starts_with("\x1b[1msbatch --partition=gpu8")
    );
    for line in [
        "NO_COLOR=1 sask JOB",
        "TERM=dumb sask JOB",
        "sask JOB | cat",
        "sask JOB --json",
        "NO_COLOR=1 sask -h",
    ] {
        assert!(
            !run_on_terminal(&line.replace("JOB", JOB_ARGUMENTS)).contains('\x1b'),
            "{line}"
        );
    }
    let narrow = run_on_terminal(&format!("stty cols 50; sask {JOB_ARGUMENTS} | tail -n +2"));
    assert!(
        narrow.lines().all(|line| line.chars().count() <= 50),
        "{narrow}"
    );
}
