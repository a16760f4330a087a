//! Job questions: the command, and the fields around it.

use crate::harness::{Sandbox, sask};

/// Each command with its exit status and what it prints.
fn record_transcript(sandbox: &Sandbox, commands: &[&str]) -> String {
    let shown = |arguments: &&str| {
        let run = sandbox.run(arguments);
        format!("$ sask {arguments}\n{}[exit {}]\n\n", run.stdout, run.code)
    };
    commands.iter().map(shown).collect()
}

#[test]
fn the_main_question_on_each_kind_of_site() {
    let ask = |site| format!("--site {site} which partition for 30h on 4 H100s");
    let commands = ["dachs", "lichtenberg", "datalab", "all"].map(ask);
    insta::assert_snapshot!(record_transcript(
        &Sandbox::new(),
        &commands.each_ref().map(String::as_str)
    ));
}

#[test]
fn plans_list_their_notes_and_adjustments() {
    let commands = [
        "--site dachs one GPU",
        "--site dachs my 7B model needs 4 L40S with 300 GB for 2 days",
        "--site lichtenberg 8 nodes for 25 hours",
        "--site lichtenberg 1 A100 for 20 days as a chain",
        "--site magnitude 3 nodes with 128 GB each on one island for a day",
        "--site amplitude 2 GPUs interactively for an hour",
        "--site topaz 10 runs of 1 GPU for 20 min each on nvlinkq",
    ];
    insta::assert_snapshot!(record_transcript(&Sandbox::new(), &commands));
}

#[test]
fn refusals_name_each_limit_and_the_smallest_changes() {
    let commands = [
        "--site dachs 4 H100 for 60h",
        "--site lichtenberg 2 nodes with 8 V100 each for 3h",
        "--site amplitude 12 nodes with 800 GB each for 49 h",
        "--site magnitude 2 GPUs for an hour",
        "--site dachs -p gpu9 1 GPU for an hour",
    ];
    insta::assert_snapshot!(record_transcript(&Sandbox::new(), &commands));
}

#[test]
fn scripts_for_each_kind_of_job() {
    let commands = [
        "--script --site dachs 1 L40S and 8 threads for 2h",
        "--script --site magnitude 10 nodes, 2 MPI ranks per node, 12 threads per rank, 30h",
        "--script --site lichtenberg 8 H100 for 18h",
        "--script --site lichtenberg 1 A100 for 20 days as a chain",
        "--script --site topaz 64 runs of 1 GPU for 20 min each",
        "--script --site topaz 10 runs of 1 GPU for 20 min each on nvlinkq",
    ];
    insta::assert_snapshot!(record_transcript(&Sandbox::new(), &commands));
}

#[test]
fn a_quoted_script_keeps_its_space_and_packed_steps_are_runs() {
    let line = |site, question| {
        Sandbox::new().ask(site, question)["command"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert!(line("dachs", "run \"my model.sh\" on 2 H100s for 1h").ends_with(" 'my model.sh'"));
    assert!(
        line("topaz", "pack 3 steps of one GPU each for 2h")
            .contains("=nvlinkq --nodes=1 --ntasks=3 --gres=gpu:3 ")
    );
}

#[test]
fn nodes_of_unknown_size_are_not_unlimited() {
    assert_eq!(
        Sandbox::new().ask("dachs", "100000000 tasks for 1 hour")["kind"],
        "impossible"
    );
}

#[test]
fn with_no_site_none_is_guessed() {
    let run = sask("--line 4 H100 for 30h").assert_exit_code(1);
    assert!(
        run.stdout.is_empty() && run.stderr.contains("--site"),
        "{run:?}"
    );
    assert!(
        sask("--line 4 H100 for 30h on dachs")
            .assert_exit_code(0)
            .stdout
            .starts_with("sbatch --partition=gpu8 ")
    );
}

#[test]
fn gb_is_decimal_only_against_a_decimal_limit() {
    let line = |site, question| {
        Sandbox::new().ask(site, question)["command"]
            .as_str()
            .unwrap_or("none")
            .to_owned()
    };
    assert!(line("dachs", "1 L40S, 300 GB, 1h").contains(" --mem=300000M "));
    assert_eq!(line("dachs", "1 L40S, 300 GiB, 1h"), "none");
    assert!(line("amplitude", "1 node, 513 GB, 1h").contains("=HIM-s-96h --nodes=1 --mem=513G "));
    assert_eq!(line("magnitude", "1 node, 257 GB, 1h"), "none");
}

/// A site whose limits are in its QOS, with one GRES type for two sizes of GPU.
const ACCOUNTED: &str = r#"format = 1
name = "Ridge"
[nodes.small]
count = 8
cpus = 32
memory = "128G"
features = ["vram40"]
gpus = { model = "A100", type = "a100", count = 4, memory = "40G", feature = "vram40" }
[nodes.large]
count = 2
cpus = 32
memory = "256G"
features = ["vram80"]
gpus = { model = "A100", type = "a100", count = 4, memory = "80G", feature = "vram80" }
[nodes.cpu]
count = 40
cpus = 64
memory = "192G"
[partitions.gpu]
nodes = ["small", "large"]
max_time = "7d"
default_memory_per_cpu = "8G"
default_cpus_per_gpu = 16
billing = { cpu = 1, gpu = 50 }
[partitions.cpu]
nodes = ["cpu"]
max_time = "7d"
max_memory_per_cpu = "3G"
default_memory_per_cpu = "3G"
billing = { cpu = 1 }
[qos.normal.limits]
time = "2d"
per_user = { cpus = 512, gpus = 8 }
[qos.long.limits]
per_job = { nodes = 1 }
"#;

#[test]
fn qos_limits_defaults_and_cost_shape_the_line() {
    let sandbox = Sandbox::new();
    sandbox.write("ridge/site.toml", ACCOUNTED);
    sandbox
        .run("site build ridge -o ridge.sask")
        .assert_exit_code(0);
    let commands = [
        "--site ridge.sask 4 A100 with 80 GB of VRAM for 10h",
        "--site ridge.sask 2 threads with 60 GB for 4 days",
        "--site ridge.sask 12 GPUs for 3 hours",
    ];
    insta::assert_snapshot!(record_transcript(&sandbox, &commands));
}

#[test]
fn a_question_that_names_another_site_is_told_which_one_answers() {
    let commands = [
        "--site dachs 4 H100 for 3h on lichtenberg",
        "--site dachs max time on Lichtenberg",
    ];
    for command in commands {
        let output = Sandbox::new().run(command).stdout;
        assert!(
            output.contains("is for DACHS") && output.contains("--site lichtenberg"),
            "{output}"
        );
    }
    assert!(
        !Sandbox::new()
            .run("--site dachs 4 H100 for 3h on dachs")
            .stdout
            .contains("--site")
    );
}

#[test]
fn a_how_to_question_with_a_job_gets_the_line_and_the_page() {
    let output = Sandbox::new()
        .run("--site dachs how do I run PyTorch on 2 H100s for 6h")
        .stdout;
    assert!(
        output.starts_with("sbatch --partition=gpu8") && output.contains("srun torchrun"),
        "{output}"
    );
}

#[test]
fn long_list_of_ignored_spans_ends_in_a_count() {
    let asides = "3 layers, 4 heads, 5 atoms, 6 cells, 7 tokens, 8 rows, 9 bands";
    let output = Sandbox::new()
        .run(&format!("--site dachs 1 H100 for 2h with {asides}"))
        .stdout;
    assert!(output.contains("\"6 cells\" and 3 more"), "{output}");
}

#[test]
fn questions_about_login_and_storage_reach_the_sites_pages() {
    let cases = [
        ("which machine do I ssh into", "cluster.datalab"),
        ("login address", "cluster.datalab"),
        ("URL of Jupyter", "jupyter.datalab"),
        ("what storage is there", "/scratch"),
    ];
    for (question, answer) in cases {
        let output = Sandbox::new()
            .run(&format!("--site datalab {question}"))
            .stdout;
        assert!(output.contains(answer), "{question}: {output}");
    }
}
