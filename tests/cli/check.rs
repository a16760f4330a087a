//! `sask check` and `sask site lint`. The rules themselves are tested beside their code.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use insta::assert_snapshot;
use serde_json::json;

use crate::harness::{ProcessOutput, Sandbox, sask};

const VALID_SCRIPT: &str =
    "#!/bin/bash\n#SBATCH --partition=gpu8 --gres=gpu:1\n#SBATCH --time=02:00:00\n./train\n";

fn create_sandbox(script: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("job.sh", script);
    sandbox
}

/// Each finding as `severity rule:line`.
fn list_findings(run: &ProcessOutput) -> Vec<String> {
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let format_finding = |finding: &serde_json::Value| {
        format!(
            "{} {}:{}",
            text(&finding["severity"]),
            text(&finding["rule"]),
            finding["line"]
        )
    };
    run.parse_json()["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(format_finding)
        .collect()
}

#[test]
fn findings_render_as_diagnostics() {
    let script = "#!/bin/bash\n#SBATCH --partition=gpu8 --gres=gpu:1\n#SBATCH --time=3-0\n#SBATCH --mem=64\n\
                  module load cuda\n#SBATCH --job-name=fit\n./train\n";
    assert_snapshot!(
        create_sandbox(script)
            .run("--site dachs check job.sh")
            .assert_exit_code(1)
            .stdout
    );
}

#[test]
fn valid_script_names_the_site_in_its_summary() {
    let sandbox = create_sandbox(VALID_SCRIPT);
    assert_eq!(
        sandbox
            .run("check job.sh --site dachs")
            .assert_exit_code(0)
            .stdout,
        "No findings in 1 script (with the limits of DACHS).\n"
    );
    assert_eq!(
        sandbox
            .run_with_stdin(VALID_SCRIPT, "check -")
            .assert_exit_code(0)
            .stdout,
        "No findings in 1 script (no site's limits are known).\n"
    );
}

#[test]
fn json_finding_has_a_column_and_edits() {
    let script = "#!/bin/bash\n#SBATCH -J größe --time=2h\n#SBATCH --mem=16\n";
    let report = create_sandbox(script)
        .run("--json check job.sh -- --mem=8")
        .assert_exit_code(1)
        .parse_json();
    let positions: Vec<_> = (0..3)
        .map(|index| &report["findings"][index])
        .map(|finding| {
            json!([
                finding["line"],
                finding["column"],
                finding["fixable"],
                finding["edits"]
            ])
        })
        .collect();
    let start = script.find("2h").unwrap();
    assert_eq!(
        positions,
        [
            json!([1, 1, false, []]),
            json!([2, 18, true, [{ "start": start, "end": start + 2, "text": "02:00:00" }]]),
            json!([3, 9, false, []]),
        ]
    );
}

#[test]
fn json_edits_reproduce_the_fix() {
    let mut script = b"\xef\xbb\xbf#!/bin/bash\r\n# Gr\xf6\xdfe\r\n#SBATCH --time = 5\r\n".to_vec();
    let sandbox = create_sandbox(&script);
    let report = sandbox
        .run("--json check job.sh")
        .assert_exit_code(1)
        .parse_json();
    let mut edits: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|finding| finding["edits"].as_array().unwrap())
        .collect();
    edits.sort_by_key(|edit| edit["start"].as_u64());
    for edit in edits.into_iter().rev() {
        let [start, end] = ["start", "end"].map(|key| edit[key].as_u64().unwrap() as usize);
        script.splice(start..end, edit["text"].as_str().unwrap().bytes());
    }
    sandbox.run("check --fix job.sh").assert_exit_code(0);
    assert_eq!(fs::read(sandbox.path("job.sh")).unwrap(), script);
}

#[test]
fn notes_alone_exit_with_zero() {
    let run = create_sandbox("#!/bin/sh\n#SBATCH --output=logs/%j.out\n")
        .run("--json check job.sh")
        .assert_exit_code(0);
    assert_eq!(list_findings(&run), ["note missing-folder:2"]);
}

#[test]
fn variables_override_directives_and_arguments_override_both() {
    let sandbox = create_sandbox(VALID_SCRIPT);
    let run = |arguments| {
        ProcessOutput::from_command(
            sandbox
                .build_sask_command(arguments)
                .env("SBATCH_TIMELIMIT", "3-0"),
        )
    };
    let overridden = run("--site dachs --json check job.sh").assert_exit_code(1);
    assert_eq!(
        list_findings(&overridden),
        ["error site-limit:1", "warning overridden-directive:3"]
    );
    assert!(overridden.stdout.contains("(from $SBATCH_TIMELIMIT)"));
    run("--site dachs check job.sh -- -t 1-0").assert_exit_code(0);
    assert!(
        run("--site dachs check job.sh -- -t 1-0 -N2")
            .assert_exit_code(1)
            .stdout
            .contains("(on the command line)")
    );
    assert!(
        run("check job.sh -- other.sh")
            .assert_exit_code(2)
            .stderr
            .contains("before `--`")
    );
}

#[test]
fn option_in_installed_sbatch_help_is_accepted() {
    let sandbox = create_sandbox("#!/bin/bash\n#SBATCH --warp-drive=on\n#SBATCH --walltime=5\n");
    assert_eq!(
        list_findings(&sandbox.run("--json check job.sh")),
        ["error unknown-option:2", "error unknown-option:3"]
    );
    sandbox.install_stub(
        "sbatch",
        "echo '      --warp-drive=on|off   like --walltime, but faster'",
    );
    let conf = sandbox.write("slurm.conf", "ClusterName=test\nSlurmctldHost=localhost\n");
    let run = ProcessOutput::from_command(
        sandbox
            .build_sask_command("--json check job.sh")
            .env("SLURM_CONF", conf),
    );
    assert_eq!(list_findings(&run), ["error unknown-option:3"]);
}

#[test]
fn unreadable_file_does_not_stop_the_others() {
    let sandbox = create_sandbox("./run\n");
    sandbox.write("huge.sh", vec![b'#'; (1 << 20) + 1]);
    let non_utf8_path = sandbox.write(OsStr::from_bytes(b"\xff\x1b[2J.sh"), "./run\n");
    let run = ProcessOutput::from_command(
        sandbox
            .build_sask_command("check typo.sh huge.sh job.sh")
            .arg(non_utf8_path),
    )
    .assert_exit_code(2);
    assert!(
        run.stderr.contains("cannot read typo.sh")
            && run
                .stderr
                .contains("huge.sh: larger than the limit of 1 MiB")
    );
    assert!(
        run.stdout.contains("2 errors in 2 scripts") && !run.stdout.contains('\x1b'),
        "{}",
        run.stdout
    );
}

#[test]
fn fix_preserves_mode_symlink_and_other_bytes() {
    let sandbox = create_sandbox(
        b"\xef\xbb\xbf#!/bin/bash\r\n#SBATCH \xe2\x80\x93time = 2h\r\n# Gr\xf6\xdfe \r\n\t./run",
    );
    fs::set_permissions(sandbox.path("job.sh"), fs::Permissions::from_mode(0o750)).unwrap();
    symlink("job.sh", sandbox.path("link.sh")).unwrap();
    assert_snapshot!(
        sandbox
            .run("check --fix link.sh")
            .assert_exit_code(0)
            .stdout
    );
    let expected = b"#!/bin/bash\n#SBATCH --time=02:00:00\n# Gr\xf6\xdfe \n\t./run";
    assert_eq!(fs::read(sandbox.path("job.sh")).unwrap(), expected);
    assert_eq!(
        fs::metadata(sandbox.path("job.sh"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o750
    );
    assert!(sandbox.path("link.sh").is_symlink());
    assert!(
        sandbox
            .run("check --fix link.sh")
            .assert_exit_code(0)
            .stdout
            .starts_with("No findings")
    );
    assert_eq!(fs::read(sandbox.path("job.sh")).unwrap(), expected);
}

#[test]
fn fix_refuses_hard_links_and_filters_stdin() {
    let script = "#!/bin/bash\r\n#SBATCH --mem=8\r\n";
    let sandbox = create_sandbox(script);
    fs::hard_link(sandbox.path("job.sh"), sandbox.path("same.sh")).unwrap();
    assert!(
        sandbox
            .run("check --fix job.sh")
            .assert_exit_code(2)
            .stderr
            .contains("hard links")
    );
    assert_eq!(sandbox.read("job.sh"), script);
    let run = sandbox
        .run_with_stdin(script, "check --fix -")
        .assert_exit_code(1);
    assert_eq!(run.stdout, "#!/bin/bash\n#SBATCH --mem=8\n");
    assert!(run.stderr.contains("memory-without-unit"));
}

#[test]
fn closed_pipe_does_not_stop_fix() {
    let sandbox = Sandbox::new();
    let names = ["1.sh", "2.sh", "3.sh"];
    for name in names {
        sandbox.write(name, "#!/bin/bash\r\nhostname\r\n");
    }
    let (_, pipe) = std::io::pipe().unwrap();
    ProcessOutput::from_command(
        sandbox
            .build_sask_command("check --fix")
            .args(names)
            .stdout(pipe),
    )
    .assert_exit_code(0);
    assert_eq!(
        names.map(|name| sandbox.read(name)),
        ["#!/bin/bash\nhostname\n"; 3]
    );
}

#[test]
fn fix_refuses_a_read_only_file_and_continues() {
    let script = "#!/bin/bash\r\n";
    let sandbox = create_sandbox(script);
    let read_only = sandbox.write("archived.sh", script);
    fs::set_permissions(read_only, fs::Permissions::from_mode(0o444)).unwrap();
    let run = sandbox
        .run("check --fix archived.sh job.sh")
        .assert_exit_code(2);
    assert!(
        run.stderr.contains("archived.sh: it is read-only"),
        "{run:?}"
    );
    assert_eq!(sandbox.read("archived.sh"), script);
    assert_eq!(sandbox.read("job.sh"), "#!/bin/bash\n");
}

#[test]
fn explain_prints_the_rule_page() {
    assert_snapshot!(
        sask("check --explain array-shares-log")
            .assert_exit_code(0)
            .stdout
    );
    assert!(
        sask("check --explain crfl")
            .assert_exit_code(2)
            .stderr
            .contains("did you mean `crlf`?")
    );
    assert!(
        sask("check --rules")
            .assert_exit_code(0)
            .stdout
            .contains("background-without-wait")
    );
}

const PAGE: &str = "\
# Jobs

```bash
#!/bin/bash
#SBATCH --account=<your project>
#SBATCH --partition=gpu8  # (1)!
#SBATCH --time=3-00:00:00
...
srun <program>
```

```console
user@login:~$ srun --partition=gpu2 \\
    --gres=gpu:1 --pty bash
srun: job 1 queued and waiting for resources
$ sbatch --partition=<name> --nodes=N --time=HH:MM:SS job.sh
$ srun --gres=gpu:8 ./inside-a-job
```

    #SBATCH --mem=500G
    #SBATCH --mem-per-cpu=4G
    #SBATCH --site-plugin=on
    #SBATCH option=value

`sbatch --frobnicate` is prose.
";

#[test]
fn lint_reports_stale_examples_and_accepts_templates() {
    let sandbox = Sandbox::new();
    sandbox.write("docs/jobs.md", PAGE);
    assert_eq!(
        sandbox.run("site lint docs").assert_exit_code(0).stdout,
        "No findings in 3 examples (no site's limits are known).\n"
    );
    let site_toml = "format = 1\nname = \"Lab\"\n[nodes.a]\ncount = 1\ngpus = { count = 8 }\n\
                 [partitions.gpu8]\nnodes = [\"a\"]\nmax_time = \"48h\"\n";
    sandbox.write("docs/site.toml", site_toml);
    assert_eq!(
        list_findings(&sandbox.run("site lint docs --json").assert_exit_code(1)),
        ["error site-limit:7", "error site-limit:13"]
    );
    assert_snapshot!(sandbox.run("site lint docs").stdout);
    sandbox.run("site lint nowhere").assert_exit_code(2);
}

#[test]
fn lint_finds_invisible_characters() {
    let sandbox = Sandbox::new();
    let script = "#!/bin/bash\n#SBATCH --time=1:00:00\nalign \u{ad}-s input\n";
    sandbox.write("docs/align.md", format!("# Align\n\n```\n{script}```\n"));
    assert_eq!(
        list_findings(&sandbox.run("site lint docs --json").assert_exit_code(1)),
        ["warning typography:6"]
    );
}

#[test]
fn built_in_pages_pass_lint() {
    let knowledge = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("knowledge");
    let sites = fs::read_dir(knowledge.join("sites"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for directory in sites.chain([knowledge.join("slurm")]) {
        ProcessOutput::from_command(
            Sandbox::new()
                .build_sask_command("site lint")
                .arg(directory),
        )
        .assert_exit_code(0);
    }
}
