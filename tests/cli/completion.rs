//! What Tab offers, and Tab pressed in real shells.

use std::process::Command;

use crate::harness::{ProcessOutput, SASK, Sandbox};
use crate::terminal::Terminal;

/// The last partition, type and feature have names that a careless hook would run.
const SITE: &str = r#"
format = 1
name = "Heron"
slurm_version = "22.05.8"
provenance = "controller"

[nodes.plain]
count = 40
cpus = 64
memory = "240G"
features = ["rome", "ib"]

[nodes.ampere]
count = 4
cpus = 32
memory = "480G"
gpus = { model = "A100", type = "a100", count = 2 }
other_gres = ["nvme:900"]
features = ["rome", "nvlink"]

[nodes.hopper]
count = 2
cpus = 96
memory = "960G"
gpus = { model = "H100", type = "h100", count = 4 }
features = ["genoa", "nvlink", "n`>ran`"]

[features.genoa]
means = "$(>ran) `>ran` \u001b]0;ran\u0007 CPUs"

[partitions.batch]
nodes = ["plain"]
default = true
max_time = "7d"
deny_qos = ["rush"]

[partitions.train]
nodes = ["ampere", "hopper"]
max_time = "48h"
allow_accounts = ["vision", "speech"]

[partitions.trial]
nodes = ["ampere"]
max_time = "30min"
allow_qos = ["rush"]

[partitions.secret]
nodes = ["plain"]
hidden = true

[partitions.shut]
nodes = ["plain"]
state = "closed"

[partitions."b$(>ran)"]
nodes = ["plain"]

[qos.normal]

[qos.rush]
limits = { time = "2h" }
"#;

fn create_heron_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("heron/site.toml", SITE);
    sandbox.write(
        "heron/storage/index.md",
        "# Where data lives\n\nIn /data.\n",
    );
    sandbox.write("heron/stat$(>ran).md", "# Status\n\nAll is well.\n");
    sandbox
        .run("site build heron -o heron.sask")
        .assert_exit_code(0);
    sandbox
}

/// The call that a hook makes, for a line with `^` at the cursor.
fn call_completion(sandbox: &Sandbox, line: &str) -> Command {
    let (before, after) = line.split_once('^').unwrap_or((line, ""));
    let mut command = sandbox.build_command(SASK);
    command.args(["__complete", line.split(' ').next().unwrap(), before, after]);
    command.env("SASK_SITE", sandbox.path("heron.sask"));
    command
}

/// The candidates on one line, or `(files)` or `(folders)`.
fn list_candidates(sandbox: &Sandbox, line: &str) -> String {
    let run = ProcessOutput::from_command(&mut call_completion(sandbox, line)).assert_exit_code(0);
    match run.stdout.lines().next().unwrap() {
        "words" => run
            .stdout
            .lines()
            .skip(3)
            .filter_map(|line| line.split('\t').next())
            .collect::<Vec<_>>()
            .join(" "),
        kind => format!("({kind})"),
    }
}

#[track_caller]
fn assert_offers(cases: &[(&str, &str)]) {
    let sandbox = create_heron_sandbox();
    let got: Vec<_> = cases
        .iter()
        .map(|(line, _)| (*line, list_candidates(&sandbox, line)))
        .collect();
    let wrong: Vec<_> = got
        .iter()
        .zip(cases)
        .filter(|(actual, expected)| actual.1 != expected.1)
        .collect();
    assert!(wrong.is_empty(), "actual and expected: {wrong:#?}");
}

#[test]
fn values_are_narrowed_by_the_rest_of_the_line() {
    assert_offers(&[
        ("sbatch -p ", "batch train trial"),
        ("sbatch -ps", "secret"),
        ("sbatch --part=batch,tr", "train trial"),
        ("sbatch -t 3:00:00 -p ", "batch train"),
        ("sbatch -p ^ --gres=gpu:h100:1 job.sh", "train"),
        ("srun -A other -p ", "batch trial"),
        (
            "sbatch --gres=",
            "gpu:1 gpu:2 gpu:3 gpu:4 gpu:h100: gpu:a100: nvme:",
        ),
        ("sbatch -p trial --gres gpu:", "gpu:1 gpu:2 gpu:a100:"),
        ("sbatch -p batch --gres=", ""),
        ("sbatch --gres=gpu:a100:", "gpu:a100:1 gpu:a100:2"),
        ("salloc -C genoa --gpus=", "1 2 3 4 h100:"),
        ("sbatch -p batch -C ", "ib rome"),
        ("sbatch -G h100:1 -C 'genoa&n", "nvlink"),
        ("sbatch -p batch --qos=", "normal"),
        ("sbatch -p trial -q ", "rush"),
        ("sbatch -p train -t 3:00:00 -q ", "normal"),
        ("sbatch -p train -A ", "speech vision"),
        ("sbatch -p trial -t ", "00:10:00 00:30:00"),
        ("sbatch -p train -q rush -t ", "00:10:00 01:00:00 02:00:00"),
    ]);
}

#[test]
fn options_are_the_tools_own_and_the_rest_is_files() {
    assert_offers(&[
        ("sbatch --arr", "--array="),
        ("srun --arr", ""),
        ("srun --pt", "--pty"),
        ("sbatch --tres-per-t", ""),
        ("sbatch --mail-type=END,FA", "FAIL"),
        ("sbatch ", "(files)"),
        ("sbatch --output=", "(files)"),
        ("sbatch -D ", "(folders)"),
        ("srun -n 4 python -p ", "(files)"),
    ]);
}

#[test]
fn sask_completes_its_commands_sites_and_topics() {
    assert_offers(&[
        ("sask comp", "completions"),
        ("sask --json site bu", "build"),
        ("sask site build heron -o ", "(files)"),
        ("sask completions ", "bash zsh fish"),
        ("sask completions zsh --sl", "--slurm"),
        ("sask --s", "--site --script --save"),
        ("sask --site da", "dachs datalab"),
        ("sask --site=./", "(files)"),
        ("sask man stor", "storage"),
        ("sask 2 hours on tr", "train trial"),
        ("sask --site dachs 2 hours on gpu8", "gpu8"),
        ("sask 4 H1", "H100"),
    ]);
}

#[test]
fn completion_never_calls_slurm() {
    let sandbox = create_heron_sandbox();
    let conf = sandbox.write("slurm.conf", "ClusterName=heron\nSlurmctldHost=localhost\n");
    for program in ["scontrol", "sacctmgr", "sinfo", "id"] {
        sandbox.install_stub(program, "touch called; exit 1");
    }
    for line in [
        "sbatch -p ",
        "sbatch -A ",
        "sask --site ",
        "sask man ",
        "sask on g",
    ] {
        ProcessOutput::from_command(call_completion(&sandbox, line).env("SLURM_CONF", &conf))
            .assert_exit_code(0);
        ProcessOutput::from_command(
            call_completion(&sandbox, line)
                .env("SLURM_CONF", &conf)
                .env_remove("SASK_SITE"),
        )
        .assert_exit_code(0);
    }
    assert!(!sandbox.path("called").exists());
    ProcessOutput::from_command(
        sandbox
            .build_sask_command("site list")
            .env("SLURM_CONF", &conf),
    );
    assert!(
        sandbox.path("called").exists(),
        "other commands do call Slurm in this sandbox"
    );
}

/// A shell whose `sbatch`, `srun` and `sask` print the words that they were given.
struct Shell {
    sandbox: Sandbox,
    terminal: Terminal,
}

impl Shell {
    /// `start` runs the shell, which reads `file` in the home. That holds `setup`.
    fn start(start: &str, file: &str, setup: &str) -> Self {
        let sandbox = create_heron_sandbox();
        let echo = "printf 'ran'; printf ' <%s>' \"$@\"; echo ' done'";
        sandbox.install_stub("sbatch", echo);
        sandbox.install_stub("srun", echo);
        sandbox.install_stub(
            "sask",
            &format!("case $1 in __complete|completions) exec '{SASK}' \"$@\";; esac\n{echo}"),
        );
        sandbox.write("my job.sh", "");
        sandbox.write("logs/run.out", "");
        sandbox.write("lonely.txt", "");
        sandbox.write(sandbox.home().join(file), setup);
        let mut command = sandbox.build_terminal_command(&format!("exec {start}"));
        command.env("SASK_SITE", sandbox.path("heron.sask"));
        Self {
            terminal: Terminal::start(command),
            sandbox,
        }
    }

    /// Types `keys` at the next prompt, and returns the words that the line then runs with.
    fn run(&mut self, keys: &str) -> String {
        self.terminal.read_until("ready:");
        self.terminal.send_keys(format!("{keys}\r"));
        self.terminal.read_until("ran <");
        format!(
            "<{}",
            self.terminal.read_until(" done").trim_end_matches(" done")
        )
    }

    fn assert_tab_completes(mut self, shows_descriptions: bool) {
        let cases = [
            ("sask --js\tcompl\tfi\t", "<--json> <completions> <fish>"),
            ("sask --site=lich\tman", "<--site=lichtenberg> <man>"),
            ("sask man stor\t", "<man> <storage>"),
            (
                "sbatch --parti\tba\tmy\t",
                "<--partition=batch> <my job.sh>",
            ),
            (
                "sbatch -p trial --gres=gpu:a\t2",
                "<-p> <trial> <--gres=gpu:a100:2>",
            ),
            (
                "sbatch --gres gpu:h100:4\t-p t\t",
                "<--gres> <gpu:h100:4> <-p> <train>",
            ),
            ("srun -pbatch,tri\t", "<-pbatch,trial>"),
            ("sbatch -C 'rome&nv\t", "<-C> <rome&nvlink>"),
            ("sbatch -p trial -t 00:3\t", "<-p> <trial> <-t> <00:30:00>"),
            ("sbatch --output=logs/r\t", "<--output=logs/run.out>"),
            ("sbatch -D lo\tx", "<-D> <logs/x>"),
            ("sbatch -C n\t-C g\t", "<-C> <nvlink> <-C> <genoa>"),
            ("sbatch -J '$(>ran)' -p b\t", "<-J> <$(>ran)> <-p> <batch>"),
        ];
        for (keys, words) in cases {
            assert_eq!(self.run(keys), words, "after {keys:?}");
        }
        self.terminal.read_until("ready:");
        self.terminal.send_keys("sbatch -C \t\t");
        self.terminal
            .read_until(if shows_descriptions { "CPUs" } else { "nvlink" });
        assert!(!self.sandbox.path("ran").exists());
    }
}

#[test]
fn tab_in_bash() {
    let setup = "PS1='ready: '\neval \"$(sask completions bash)\"\neval \"$(sask completions bash --slurm)\"\n";
    Shell::start("bash --noprofile --rcfile ~/.bashrc -i", ".bashrc", setup)
        .assert_tab_completes(false);
}

#[test]
#[ignore = "needs zsh"]
fn tab_in_zsh() {
    // One hook is found on $fpath, as the archive installs it, and the other is evaluated.
    let setup = "PS1='ready: '\nsask completions zsh >~/_sask\nfpath=(~ $fpath)\nautoload compinit\ncompinit -u -D\n\
                 eval \"$(sask completions zsh --slurm)\"\n";
    Shell::start("zsh --no-globalrcs -i", ".zshrc", setup).assert_tab_completes(true);
}

#[test]
#[ignore = "needs fish"]
fn tab_in_fish() {
    let setup = "function fish_prompt; echo 'ready: '; end\nset fish_autosuggestion_enabled 0\n\
                 sask completions fish | source\nsask completions fish --slurm | source\n";
    Shell::start(
        "fish --no-config --private -C 'source ~/setup.fish' -i",
        "setup.fish",
        setup,
    )
    .assert_tab_completes(true);
}
