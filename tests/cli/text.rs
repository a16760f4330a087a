//! Names and questions that contain shell syntax or escape sequences stay literal text in a real
//! shell and terminal.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::harness::{ProcessOutput, Sandbox};

const SHELL_METACHARACTERS: &str = "a$(>ran)`>ran`;>ran;'\"\\#*";
const ESCAPES: &str = r"\u001b]0;x\u0007\u009b2J\u202e";

fn create_sandbox() -> Sandbox {
    let (sandbox, name) = (Sandbox::new(), format!("{SHELL_METACHARACTERS:?}"));
    let site_toml = format!(
        r#"format = 1
name = "n{ESCAPES}"
operator = "o{ESCAPES}"
script = {{ scratch = "advice\n>ran\r>ran {ESCAPES}" }}
[nodes."g{ESCAPES}"]
count = 4
cpus = 8
memory = "64G"
features = ["f$HOME;>ran", "{ESCAPES}"]
selected_by = "f$HOME;>ran"
gpus = [{{ model = "A100", type = {name}, count = 2 }}, {{ model = "m{ESCAPES}", type = "m", count = 2 }}]
[partitions.{name}]
nodes = ["g{ESCAPES}"]
allow_accounts = [{name}]
max_time = "1d"
"#
    );
    sandbox.write("site/site.toml", site_toml);
    sandbox.write(
        "site/quota.md",
        "# Quota \x1b[2J&#27;[2J\n\n&#x9b;2J quota\n\n```\n\x1b]0;x\x07\n```\n",
    );
    sandbox.write(
        OsStr::from_bytes(b"site/b\x1b[2J\xff.md"),
        "# Backup\n\n--8<-- \"\x1b[2J\"\n\nBackup.\n",
    );
    for program in ["sbatch", "srun"] {
        sandbox.install_stub(program, "printf '%s\\n' \"$@\"");
    }
    assert_no_control_characters(sandbox.run("site build site -o s.sask").assert_exit_code(0));
    sandbox
}

#[track_caller]
fn assert_no_control_characters(run: ProcessOutput) {
    let is_control_character =
        |c: char| c.is_control() && c != '\n' && c != '\t' || c == '\u{202e}';
    assert!(
        !run.stdout.contains(is_control_character) && !run.stderr.contains(is_control_character),
        "{run:?}"
    );
}

/// Runs `code` in bash, and returns the arguments that its programs receive.
fn capture_arguments(sandbox: &Sandbox, code: &serde_json::Value) -> Vec<String> {
    let run = ProcessOutput::from_command(
        sandbox
            .build_command("/bin/bash")
            .args(["-c", code.as_str().unwrap()]),
    )
    .assert_exit_code(0);
    assert!(!sandbox.path("ran").exists(), "{code}");
    run.stdout.lines().map(str::to_owned).collect()
}

#[test]
fn command_and_script_pass_exactly_the_planned_options() {
    let sandbox = create_sandbox();
    for question in [
        "1 A100 for 1 hour",
        "1 A100 for 1 hour --job-name='$(>ran) `>ran`;' --comment=\"a' -x 'b\"",
    ] {
        let answer = sandbox.ask("s.sask", question);
        let options: Vec<String> =
            serde_json::from_value(answer["options"].clone()).expect("a plan");
        assert!(
            options.contains(&format!("--partition={SHELL_METACHARACTERS}")),
            "{options:?}"
        );
        assert_eq!(
            capture_arguments(&sandbox, &answer["command"]),
            [&options[..], &["job.sh".to_owned()]].concat()
        );
        assert_eq!(
            capture_arguments(&sandbox, &answer["script"])
                .last()
                .unwrap(),
            "./simulate"
        );
        let directives = answer["script"]
            .as_str()
            .unwrap()
            .lines()
            .filter_map(|line| line.strip_prefix("#SBATCH "));
        assert_eq!(
            directives
                .flat_map(|line| shlex::split(line).unwrap())
                .collect::<Vec<_>>(),
            options
        );
    }
}

#[test]
fn no_command_sends_an_escape_sequence_on_either_stream() {
    let sandbox = create_sandbox();
    sandbox.write(
        "j\x1b[2J.sh",
        "#!/bin/bash\r\n#SBATCH -p \x1b[2J --\u{9b}2J\r\n",
    );
    sandbox.write("bad/site.toml", format!("format = 1\n\"{ESCAPES}\" = 1\n"));
    sandbox.write(
        "bad.conf",
        "NodeName=n\u{9b} Gres=gpu:\x1b[2J:1 Features=\x1b[2J\nPartitionName=p Nodes=ALL\n",
    );
    let commands = [
        "2 gpus for 1 hour",
        "--script 2 gpus for 1 hour",
        "--line 99 gpus -J '\x1b[2J'",
        "which gpus are there",
        "quota",
        "backup",
        "partitions",
        "man",
        "man quota",
        "man '\x1b[2J'",
        "site list",
        "site lint site",
        "site build bad -o out",
        "site import -o '\x1b[2J' --slurm-conf bad.conf",
        "check 'j\x1b[2J.sh'",
        "check --fix 'j\x1b[2J.sh'",
        "completions '\x1b[2J'",
    ];
    for command in commands {
        for format in ["", "--json"] {
            assert_no_control_characters(sandbox.run(&format!("--site s.sask {format} {command}")));
        }
    }
}
