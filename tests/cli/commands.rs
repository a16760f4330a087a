//! The user's command or script, from the arguments of `sask` to what the job executes.
//! The generated shell source really runs here, with stubs for Slurm's commands.

use crate::harness::{ProcessOutput, Sandbox};

/// One node of 8 CPUs and 4 GPUs, with an array limit of 10 and a time limit of 1 day.
const SMALL_SITE: &str = r#"format = 1
max_array_size = 10
[nodes.n]
count = 4
cpus = 8
memory = "64G"
gpus = [{ model = "A100", count = 4 }]
other_gres = ["nvme:500", "mps:100"]
[partitions.p]
nodes = ["n"]
max_time = "1d"
sharing = "shared"
"#;

/// Returns a sandbox with the pack `small.sask` and these stubs: `show` prints `$PREFIX`, its
/// directory and its arguments; `srun` prints "srun" to standard error and executes its operands;
/// `sbatch` runs `--wrap` with `sh`, or else prints its arguments.
fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("small/site.toml", SMALL_SITE);
    sandbox
        .run("site build small -o small.sask")
        .assert_exit_code(0);
    sandbox.install_stub(
        "show",
        r#"printf '%s' "$PREFIX${PWD##*/}"; printf '[%s]' "$@"; echo"#,
    );
    sandbox.install_stub(
        "srun",
        r#"echo srun >&2; while case $1 in -*) ;; *) false;; esac; do shift; done; PATH=${0%/*}:$PATH exec "$@""#,
    );
    sandbox.install_stub(
        "sbatch",
        r#"for word; do case $word in --wrap=*) PATH=${0%/*}:$PATH exec sh -c "${word#--wrap=}";; esac; done; printf '[%s]' "$@""#,
    );
    sandbox
}

fn run_bash(sandbox: &Sandbox, source: &str) -> ProcessOutput {
    let path = format!("{}:/usr/bin:/bin", sandbox.bin().display());
    let mut bash = sandbox.build_command("/bin/bash");
    ProcessOutput::from_command(
        bash.args(["-c", source])
            .env("PATH", path)
            .env("SLURM_ARRAY_TASK_ID", "1")
            .env("SLURM_CPUS_PER_TASK", "2"),
    )
    .assert_exit_code(0)
}

/// Runs what `sask FORMAT QUESTION` prints.
fn run_job(sandbox: &Sandbox, format: &str, question: &str) -> ProcessOutput {
    run_bash(
        sandbox,
        &sandbox
            .run(&format!("--site ./small.sask {format} {question}"))
            .assert_exit_code(0)
            .stdout,
    )
}

#[test]
fn script_and_line_execute_the_command_as_a_shell_would() {
    let sandbox = create_sandbox();
    sandbox.write("sub/a.fq", "");
    let cases = [
        (
            "2 cores 1h run show -o a.bam -n 4 in.bam",
            "work[-o][a.bam][-n][4][in.bam]\n",
        ),
        (
            "run show --name 'a  b' -c 'f(1)' on 2 cores for 1h",
            "work[--name][a  b][-c][f(1)]\n",
        ),
        (
            r#"2 cores 1h -- show 'a b' '' '$HOME' '*' ';' "it's" '`id`' --json"#,
            "work[a b][][$HOME][*][;][it's][`id`][--json]\n",
        ),
        ("2 cores 1h -- show 'a\nb'", "work[a\nb]\n"),
        ("2 cores 1h -- PREFIX='x y' show 1", "x ywork[1]\n"),
        (
            "2 cores 1h run 'cd sub && show *.fq $OMP_NUM_THREADS | tr a b'",
            "sub[b.fq][2]\n",
        ),
        (
            "2 cores 1h -- 'show {1,2} > out.txt; cat <(cat out.txt)'",
            "work[1][2]\n",
        ),
        ("2 cores 1h -- 'time show 1'", "work[1]\n"),
        (
            "2 cores 1h run '(sleep 0.1; show 1) > late.txt & wait; cat late.txt'",
            "work[1]\n",
        ),
        (
            "5 runs of 1 core for 1h run show --seed '$RUN'",
            "work[--seed][1]\n",
        ),
        (
            "2 cores 1h run show --save model.pt --verify --site x.y -n 1",
            "work[--save][model.pt][--verify][--site][x.y][-n][1]\n",
        ),
        (
            "2 cores 1h run show -n '*' '$3' --verify",
            "work[-n][*][$3][--verify]\n",
        ),
        ("2 cores 1h run show -v -- in.txt", "work[-v][--][in.txt]\n"),
        (
            "2 cores 1h run show -e 'CUDA out of memory' --state OUT_OF_MEMORY",
            "work[-e][CUDA out of memory][--state][OUT_OF_MEMORY]\n",
        ),
    ];
    for (question, expected) in cases {
        for format in ["--script", "--line"] {
            assert_eq!(
                run_job(&sandbox, format, question).stdout,
                expected,
                "{format} {question}"
            );
        }
    }
}

#[test]
fn launcher_starts_only_the_parallel_program_and_only_once() {
    let sandbox = create_sandbox();
    sandbox.write("sub/a", "");
    let cases = [
        ("PREFIX=x show 1", "xwork[1]\n", "srun env PREFIX=x show 1"),
        (
            "cd sub && show 1 | cat",
            "sub[1]\n",
            "cd sub && srun show 1 | cat",
        ),
        ("srun -u show 1", "work[1]\n", "\nsrun -u show 1"),
    ];
    for (command, expected_output, expected_line) in cases {
        let question = format!("4 MPI ranks 1h -- '{command}'");
        let script = sandbox
            .run(&format!("--site ./small.sask --script {question}"))
            .stdout;
        assert!(script.contains(expected_line), "{script}");
        for format in ["--script", "--line"] {
            let run = run_job(&sandbox, format, &question);
            assert_eq!((&*run.stdout, &*run.stderr), (expected_output, "srun\n"));
        }
    }
}

#[test]
fn each_run_of_a_loop_gets_the_whole_command() {
    let sandbox = create_sandbox();
    sandbox.write("sub/a", "");
    let folded = run_job(
        &sandbox,
        "--script",
        "18 runs of 1 core for 1h -- 'cd sub && show $RUN # note'",
    );
    assert_eq!(folded.stdout, "sub[2]\nsub[3]\n");
    let script = sandbox.run("--site topaz --script 2 runs of 1 GPU for 20 min on nvlinkq -- 'cd sub && show $RUN | cat'");
    sandbox.install_stub("module", "");
    let mut lines: Vec<_> = run_bash(&sandbox, &script.assert_exit_code(0).stdout)
        .stdout
        .lines()
        .map(str::to_owned)
        .collect();
    lines.sort();
    assert_eq!(lines, ["sub[0]", "sub[1]"]);
}

#[test]
fn named_script_is_submitted_or_run_with_its_arguments() {
    let sandbox = create_sandbox();
    std::fs::write(sandbox.home().join("my job.pbs"), "show \"$@\"").unwrap();
    let home = sandbox.home().display().to_string();
    let question = "ask -- 'sbatch -t 1:00:00 -o ~/x.out \"~/my job.pbs\" -n 10 \"a b\"'";
    let submitted = run_job(&sandbox, "--line", question).stdout;
    assert!(
        submitted.ends_with(&format!(
            "[--output={home}/x.out][{home}/my job.pbs][-n][10][a b]"
        )),
        "{submitted}"
    );
    let script = sandbox
        .run(&format!("--site ./small.sask --script {question}"))
        .stdout;
    assert!(
        script.contains(&format!("#SBATCH --output={home}/x.out\n")),
        "{script}"
    );
    assert_eq!(run_bash(&sandbox, &script).stdout, "work[-n][10][a b]\n");
}

#[test]
fn line_is_refused_when_it_is_only_a_part_of_the_job() {
    let sandbox = create_sandbox();
    let cases = [
        (
            "--site ./small.sask train.sh array 1-50, 1h each",
            "loop over 5 runs",
        ),
        (
            "--site ./small.sask train.sh for 3 days as a chain",
            "chain of 3 jobs",
        ),
        (
            "--site topaz 8 runs of 1 GPU for 20 min on nvlinkq",
            "runs concurrently",
        ),
        (
            "--site ./small.sask 5 runs of 1 core for 1h, interactive",
            "one of the 5 runs",
        ),
        (
            "--site ./small.sask 1h -- 'show 1\nshow 2'",
            "several lines",
        ),
        (
            "--site ./small.sask 4 MPI ranks 1h -- './mesh && ./solve'",
            "which of its programs",
        ),
    ];
    for (question, expected_reason) in cases {
        let run = sandbox
            .run(&format!("--line {question}"))
            .assert_exit_code(1);
        assert_eq!(run.stdout, "");
        assert!(run.stderr.contains(expected_reason), "{}", run.stderr);
    }
}

#[test]
fn interactive_job_runs_the_command_on_a_compute_node() {
    let sandbox = create_sandbox();
    let cases = [
        (
            "ask -- srun -n 4 -t 1:00:00 ./a.out -n 9",
            "srun",
            " ./a.out -n 9",
        ),
        (
            "1 GPU 1h interactive -- python -i x.py",
            "srun",
            " --pty python -i x.py",
        ),
        (
            "4 MPI ranks 1h interactive -- ./a.out",
            "salloc",
            " srun ./a.out",
        ),
        (
            "salloc 1 core 1h -- 'cd x && ./y'",
            "salloc",
            " srun --ntasks=1 --pty bash -c 'cd x && ./y'",
        ),
    ];
    for (question, program, operands) in cases {
        let line = sandbox
            .run(&format!("--site ./small.sask --line {question}"))
            .assert_exit_code(0)
            .stdout;
        assert!(
            line.starts_with(program) && line.trim_end().ends_with(operands),
            "{line}"
        );
    }
}

#[test]
fn other_gres_is_kept_beside_the_gpus() {
    let line = create_sandbox()
        .run("--site ./small.sask --line 2 GPUs 1h --gres=nvme:100 gres=mps:5")
        .assert_exit_code(0)
        .stdout;
    assert!(line.contains(" --gres=gpu:2,nvme:100,mps:5 "), "{line}");
}

#[test]
fn site_name_in_a_command_selects_no_site() {
    let run = Sandbox::new().run("--json 1 GPU for 1h on dachs -- ./report --on topaz for topaz");
    assert_eq!(run.parse_json()["partition"], "gpu1");
    let run = Sandbox::new().run("--site dachs 1 GPU for 1h -- ./report for topaz");
    assert!(!run.assert_exit_code(0).stdout.contains("--site topaz"));
}

#[test]
fn save_writes_the_script_only_on_success() {
    let sandbox = create_sandbox();
    let expected = sandbox
        .run("--site ./small.sask --script 1h run show -n 1")
        .stdout;
    let run = sandbox
        .run("--site ./small.sask --save new.sh 1h run show -n 1")
        .assert_exit_code(0);
    assert_eq!((&*run.stdout, sandbox.read("new.sh")), ("", expected));
    assert!(run.stderr.contains("sbatch new.sh"), "{}", run.stderr);

    for question in [
        "900 GPUs for 1h",
        "4 GPUs for 30",
        "how do I log in",
        "1h interactive",
    ] {
        sandbox
            .run(&format!("--site ./small.sask --save failed.sh {question}"))
            .assert_exit_code(1);
    }
    let mut names: Vec<_> = std::fs::read_dir(sandbox.path(""))
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    names.sort();
    assert_eq!(names, ["new.sh", "small", "small.sask"]);
}

#[test]
fn save_never_destroys_a_file() {
    let sandbox = create_sandbox();
    sandbox.write("train.sh", "precious");
    std::os::unix::fs::symlink("train.sh", sandbox.path("link.sh")).unwrap();
    let cases = [
        ("--save train.sh 1h", "it exists"),
        ("--save link.sh ./train.sh for 1h", "would replace its body"),
        (
            "--save=absent.sh absent.sh for 1h",
            "would replace its body",
        ),
        ("--save no/such.sh 1h", "No such file or directory"),
        ("--save a.sh --line 1h", "choose one of"),
        ("--save a.sh", "needs a question"),
    ];
    for (arguments, expected_error) in cases {
        let run = sandbox
            .run(&format!("--site ./small.sask {arguments}"))
            .assert_exit_code(2);
        assert!(run.stderr.contains(expected_error), "{}", run.stderr);
    }
    assert_eq!(sandbox.read("train.sh"), "precious");
}
