//! On generated headers, sask and sbatch agree on what is refused and on the values that are read.

use fastrand::Rng;
use sask::check::CheckContext;
use sask::slurm::options::{ArgumentWord, Arity, OptionSet, SlurmCommand, find_option};
use sask_facts::job::MemoryOption;

use crate::cluster::SlurmCluster;
use crate::harness::ProcessOutput;

const CONF: &str = "NodeName=n[1-8] CPUs=64 RealMemory=512000 Gres=gpu:4 Features=fast,big
PartitionName=main Nodes=ALL Default=YES MaxTime=30-0
PartitionName=other Nodes=ALL MaxTime=30-0";

/// Each option with values that Slurm takes, and then some that it may not. Blanks separate them.
const VALUES: [(&str, &str, &str); 22] = [
    (
        "time",
        "90 12:30 1:30:00 2-0 1-2:03 0-00:00:30 3-",
        "2h 1.5 1:2:3:4 1:30: ten 1,5",
    ),
    ("mem", "4G 4gb 2000 1500K 0 8192M", "1.5G 4GiB G 4X -1"),
    ("mem-per-cpu", "1G 500M 100", "1,5G lots"),
    ("nodes", "1 2 2-4", "two 4-2 1.0"),
    ("ntasks", "4 8 +6", "0 4.0 many"),
    ("cpus-per-task", "1 2 04", "0 2x"),
    ("ntasks-per-node", "4 8", "0 all"),
    ("partition", "main other", "nowhere Main"),
    (
        "job-name",
        r#"fit "a␣b" 'it"s' a\#b "x#y" a=b größe"#,
        r#"a␣b it's a#b"#,
    ),
    ("comment", r#"plain "with␣blanks" 'a'"b"c"#, "a␣-H"),
    ("output", "out.log run-%j.out", "a␣b.log"),
    ("gres", "gpu gpu:2 gpu:1", "gpu1 gpu=1 gpu: GPU:1 gpus:2"),
    ("array", "1-3 0-8:4 1,3%1", "1..3 3-1 1:3"),
    ("mail-type", "END end,fail ALL END,typo", "DONE END,␣FAIL"),
    ("constraint", "fast fast&big fast|big", "fast& slow"),
    ("dependency", "singleton", "afterok afterok: after_ok:1"),
    ("signal", "USR1 B:SIGUSR1@60 10@5", "USR3 USR1@5m"),
    ("deadline", "now+99weeks 2099-01-20T12:00", "soon now+9w"),
    ("open-mode", "append truncate", "overwrite"),
    ("hint", "nomultithread compute_bound", "fast"),
    ("nice", "5 100", "␣5"),
    ("exclusive", "user mcs", "yes"),
];

/// Lines that are no plain option.
const SPECIAL_LINES: [&str; 16] = [
    "",
    "  # a comment",
    "#SBATCH",
    "#SBATCH -HO",
    "#SBATCH --requeue # don't",
    "##SBATCH --time=soon",
    "# SBATCH --time=soon",
    "  #SBATCH --time=soon",
    "#sbatch --time=soon",
    "true",
    "#SBATCH --walltime=5",
    "#SBATCH --cpus=2",
    "#SBATCH --hold=yes",
    "#SBATCH stray",
    "#SBATCH --job-name",
    "#SBATCH --nice=1\r",
];

fn generate_option(rng: &mut Rng) -> String {
    let (name, valid_values, invalid_values) = *rng.choice(&VALUES).unwrap();
    let values: Vec<_> = if rng.u8(..12) == 0 {
        invalid_values
    } else {
        valid_values
    }
    .split(' ')
    .collect();
    let value = rng.choice(values).unwrap().replace('␣', " ");
    let known = find_option(name).unwrap();
    match (rng.u8(..60), known.short) {
        (0..8, Some(letter)) => format!("-{letter} {value}"),
        (8..14, Some(letter)) => format!("-{letter}{value}"),
        (14..20, _) if known.arity == Arity::Required => format!("--{name} {value}"),
        (20..25, _) => format!("--{}={value}", &name[..rng.usize(2..=name.len())]),
        (25, _) => format!("--{name} = {value}"),
        (26, _) => format!("-{name}={value}"),
        (27, _) => format!("–{name}={value}"),
        (28, Some(letter)) => format!("-{letter}={value}"),
        _ => format!("--{name}={value}"),
    }
}

fn generate_script(rng: &mut Rng) -> String {
    let mut line = |_| match rng.u8(..12) {
        0 => rng.choice(SPECIAL_LINES).unwrap().to_owned(),
        1 => format!(
            "#SBATCH\t{}  {}",
            generate_option(rng),
            generate_option(rng)
        ),
        2 => format!("#SBATCH {} # it's --mem=no", generate_option(rng)),
        _ => format!("#SBATCH {}", generate_option(rng)),
    };
    format!(
        "#!/bin/bash\n{}\nsrun true\n",
        (0..4).map(&mut line).collect::<Vec<_>>().join("\n")
    )
}

/// What `scontrol show job` must show for these options.
fn list_expected_fields(options: &OptionSet) -> Vec<String> {
    let job = options.to_job();
    let field = |key: &str, value: Option<String>| value.map(|value| format!("{key}={value}"));
    let text = |name| options.get_value(name).map(str::to_owned);
    let memory = match job.memory {
        Some(MemoryOption::PerNode(size)) => field("MinMemoryNode", Some(size.to_slurm_string())),
        Some(MemoryOption::PerCpu(size)) => field("MinMemoryCPU", Some(size.to_slurm_string())),
        _ => None,
    };
    let fields = [
        field("JobName", text("job-name").or(Some("job.sh".to_owned()))),
        field("Comment", text("comment")),
        field(
            "Partition",
            job.partitions.first().cloned().or(Some("main".to_owned())),
        ),
        field(
            "TimeLimit",
            job.time
                .map(|time| time.to_slurm_string())
                .or(Some("30-00:00:00".to_owned())),
        ),
        field("NumTasks", job.tasks.map(|tasks| tasks.to_string())),
        field(
            "CPUs/Task",
            Some(job.cpus_per_task.unwrap_or(1).to_string()),
        ),
        field(
            "NtasksPerN:B:S:C",
            Some(format!("{}:0:*:*", job.tasks_per_node.unwrap_or(0))),
        )
        .filter(|_| !options.contains("hint")),
        field("Features", text("constraint")),
        field(
            "TresPerNode",
            text("gres").map(|gres| format!("gres:{gres}")),
        ),
        field(
            "Nice",
            text("nice").filter(|nice| nice.parse::<u32>().is_ok()),
        ),
        memory,
    ];
    fields.into_iter().flatten().collect()
}

#[test]
#[ignore = "needs Slurm"]
fn sask_reads_headers_as_sbatch_does() {
    let cluster = SlurmCluster::from_conf(CONF);
    let version = cluster
        .read_output(&["sbatch", "--version"])
        .split_whitespace()
        .last()
        .map(str::to_owned);
    let site = sask_facts::Site {
        slurm_version: version,
        ..Default::default()
    };
    let mut rng =
        Rng::with_seed(std::env::var("SASK_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let (mut accepted, mut rejected, mut disagreements) = (0, 0, String::new());
    for _ in 0..400 {
        let script = generate_script(&mut rng);
        cluster.sandbox.write("job.sh", &script);
        let variable = (rng.u8(..8) == 0).then(|| ("SBATCH_TIMELIMIT".to_owned(), "77".to_owned()));
        let arguments: &[&str] = if rng.u8(..8) == 0 {
            &["-t", "55", "-Jtyped"]
        } else {
            &[]
        };
        let run = |program, words: &[&[&str]]| {
            ProcessOutput::from_command(
                cluster
                    .build_command(program)
                    .args(words.concat())
                    .envs(variable.clone()),
            )
        };
        let sask_result = run(
            crate::harness::SASK,
            &[&["--json", "check", "job.sh", "--"], arguments],
        )
        .parse_json();
        let errors: Vec<_> = sask_result["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["severity"] == "error")
            .collect();
        let sbatch_result = run(
            "sbatch",
            &[&["--parsable", "--begin=now+1day"], arguments, &["job.sh"]],
        );
        if errors.is_empty() != (sbatch_result.code == 0) {
            disagreements += &format!(
                "{script}sask: {errors:?}\nsbatch: {}\n",
                sbatch_result.stderr
            );
        }
        if sbatch_result.code != 0 {
            rejected += 1;
            continue;
        }
        accepted += 1;
        let context = CheckContext {
            site: Some(&site),
            variables: OptionSet::from_variables(variable.clone()),
            arguments: arguments
                .iter()
                .copied()
                .map(ArgumentWord::from_argument)
                .collect(),
            ..CheckContext::default()
        };
        let record = cluster.read_output(&[
            "scontrol",
            "--oneliner",
            "show",
            "job",
            sbatch_result.stdout.trim(),
        ]);
        for field in list_expected_fields(&context.resolve_options(script.as_bytes())[0]) {
            if !record.contains(&format!(" {field} ")) {
                disagreements += &format!("{script}sask: {field}\nscontrol: {record}\n");
            }
        }
    }
    assert!(disagreements.is_empty(), "\n{disagreements}");
    assert!(
        accepted > 100 && rejected > 100,
        "{accepted} accepted, {rejected} refused"
    );
}

#[test]
#[ignore = "needs Slurm"]
fn the_table_has_every_option_that_the_installed_tools_list() {
    let cluster = SlurmCluster::from_conf(CONF);
    for tool in SlurmCommand::ALL {
        let help = cluster.read_output(&[tool.name(), "--help"]);
        let starts = help.lines().flat_map(|line| {
            line.split_whitespace()
                .take_while(|word| word.starts_with('-'))
        });
        let names: Vec<_> = starts
            .filter_map(|word| word.strip_prefix("--")?.split([',', '=', '[']).next())
            .collect();
        let missing: Vec<_> = names
            .iter()
            .filter(|name| !tool.list_options().any(|option| option.long == **name))
            .collect();
        assert!(
            names.len() > 60 && missing.is_empty(),
            "{}: {missing:?}",
            tool.name()
        );
    }
}
