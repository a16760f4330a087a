//! Seeded inputs of any size: clusters, pages, scripts and questions.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use fastrand::Rng;

fn choose_item<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Lines of slurm.conf for 10,000 nodes of 40 types, in partitions that each have one to three
/// types.
pub fn generate_slurm_conf(partition_count: usize) -> String {
    let (mut rng, mut conf) = (Rng::with_seed(1), String::from("DefMemPerCPU=1000\n"));
    for node_type in 0..40 {
        let gres = choose_item(
            &mut rng,
            &[
                "",
                "",
                "",
                " Gres=gpu:a100:4",
                " Gres=gpu:h100:8",
                " Gres=gpu:v100:2",
            ],
        );
        let (cpus, memory) = (
            choose_item(&mut rng, &[32, 64, 96, 128]),
            64_000 * (2 + node_type),
        );
        writeln!(
            conf,
            "NodeName=k{node_type}n[001-250] CPUs={cpus} RealMemory={memory} Features=gen{}{gres}",
            node_type % 5
        )
        .unwrap();
    }
    for index in 0..partition_count {
        let first = rng.usize(..38);
        let nodes: Vec<_> = (first..=first + index % 3)
            .map(|node_type| format!("k{node_type}n[001-{:03}]", rng.u32(2..=250)))
            .collect();
        let time = choose_item(&mut rng, &["2:00:00", "1-0", "2-0", "7-0"]);
        let extra = if index == 0 {
            " Default=YES"
        } else {
            choose_item(&mut rng, &["", "", " MaxNodes=8", " MaxMemPerCPU=16000"])
        };
        writeln!(
            conf,
            "PartitionName=part{index} Nodes={} MaxTime={time}{extra}",
            nodes.join(",")
        )
        .unwrap();
    }
    conf
}

/// Writes pages of seven sections, with shuffled words of the general manual and a few random ones.
pub fn write_pages(directory: &Path, count: usize) {
    let manual = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/knowledge/slurm")).unwrap();
    let mut texts: Vec<_> = manual
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
        .collect();
    texts.sort();
    let words: Vec<_> = texts
        .iter()
        .flat_map(|text| text.split_whitespace())
        .filter(|generate_word| generate_word.chars().all(char::is_alphabetic))
        .collect();
    let mut rng = Rng::with_seed(2);
    let mut text = |length: usize| {
        let generate_word = |_| {
            if rng.u32(..40) == 0 {
                (0..6).map(|_| rng.lowercase()).collect()
            } else {
                choose_item(&mut rng, &words).to_owned()
            }
        };
        (0..length)
            .map(generate_word)
            .collect::<Vec<String>>()
            .join(" ")
    };
    fs::create_dir_all(directory).unwrap();
    for index in 0..count {
        let mut page = format!("# {}\n", text(3));
        for _ in 0..7 {
            write!(
                page,
                "\n## {}\n\n{}.\n\n```sh\n{}\n```\n",
                text(4),
                text(100),
                text(8)
            )
            .unwrap();
        }
        fs::write(directory.join(format!("page{index}.md")), page).unwrap();
    }
}

/// A script for the `dachs` site. One in three has an error that `--fix` corrects.
pub fn generate_script(index: usize) -> String {
    let dashes = if index % 3 == 2 { "\u{2013}" } else { "--" };
    format!(
        "#!/bin/bash\n#SBATCH --job-name=run{index}\n#SBATCH --partition=gpu8\n#SBATCH --gres=gpu:{}\n#SBATCH --cpus-per-task=8\n\
         #SBATCH --mem=64G\n#SBATCH {dashes}time={}:00:00\n\nmodule load devel/cuda/12.4\nsource \"$HOME/venv/bin/activate\"\n\
         for seed in 1 2 3; do\n    python3 train.py --seed \"$seed\" --out \"result-$SLURM_JOB_ID-$seed\"\ndone\n",
        1 + index % 8,
        1 + index % 48
    )
}

/// One question per line: feasible and infeasible jobs, facts, and how-to questions.
pub fn generate_questions(count: usize) -> String {
    let mut rng = Rng::with_seed(3);
    let mut generate_question = |_| {
        let (gpus, hours) = (rng.u32(1..10), rng.u32(1..80));
        match rng.u32(..5) {
            0 => format!("{gpus} H100 for {hours} hours\n"),
            1 => format!(
                "I need {gpus} GPUs with {} GB of RAM for about {hours}h, which queue?\n",
                16 * rng.u32(1..20)
            ),
            2 => format!("{gpus} nodes, 4 tasks per node, {hours} hours\n"),
            3 => format!(
                "max walltime on {}?\n",
                choose_item(&mut rng, &["gpu1", "gpu4", "gpu8"])
            ),
            _ => format!(
                "how do I {}\n",
                choose_item(
                    &mut rng,
                    &[
                        "cancel a job",
                        "use scratch",
                        "install python packages",
                        "get mail when a job ends"
                    ]
                )
            ),
        }
    };
    (0..count).map(&mut generate_question).collect()
}
