//! Times each feature through each interface, as whole processes, against `/bin/true` and
//! comparable tools. `benches/run` builds the prerequisites and starts it; `docs/figures.md` has
//! the results.
//!
//! Arguments: the binary, the directory of the comparable tools, then optionally a tree of real
//! pages and a substring that selects the rows to run.

#[allow(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../../tests/slurm/cluster.rs"]
mod cluster;
#[allow(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../../tests/cli/harness.rs"]
mod harness;
mod inputs;
mod measure;

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use cluster::SlurmCluster;
use harness::{ProcessOutput, Sandbox};
use measure::BenchmarkCase;
use sask_index_build::markup;
use sask_index_build::page::Block;

const JOB_QUESTION: &str = "which partition for 30h on 4 H100s";
const DOCS_QUESTION: &str = "how do I copy large files from my laptop to the cluster";
const DACHS_SLURM_CONF: &str = "NodeName=gpu801 CPUs=96 RealMemory=752000 Gres=gpu:h100:8\n\
                     NodeName=gpu1[01-45] CPUs=48 RealMemory=300000 Gres=gpu:l40s:1\n\
                     PartitionName=gpu1 Nodes=gpu1[01-45] MaxTime=72:00:00 DefMemPerNode=2500 Default=YES\n\
                     PartitionName=gpu8 Nodes=gpu801 MaxTime=48:00:00 DefMemPerCPU=2500";

struct BenchmarkRunner {
    binary: PathBuf,
    peer_directory: PathBuf,
    row_filter: String,
    sandbox: Sandbox,
}

impl BenchmarkRunner {
    /// Builds a command in the sandbox, where Slurm is not configured. `sask` is the binary under
    /// test.
    fn build_command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let mut command = self.sandbox.build_command(if words[0] == "sask" {
            self.binary.as_os_str()
        } else {
            words[0].as_ref()
        });
        command.args(&words[1..]).env("TERM", "xterm");
        command
    }

    /// Builds the command for a login node of `cluster`, and joins its network namespace.
    fn build_cluster_command(&self, cluster: &SlurmCluster, line: &str) -> Command {
        let network = File::open(cluster.get_namespace_path()).unwrap();
        // SAFETY: setns takes a descriptor, which stays open for the call, and no pointers.
        assert_eq!(
            unsafe { libc::setns(network.as_raw_fd(), libc::CLONE_NEWNET) },
            0
        );
        let mut command = self.build_command(line);
        command
            .env("SLURM_CONF", cluster.conf())
            .env("PATH", "/usr/bin:/bin")
            .env("USER", "root");
        command
    }

    fn run_setup(&self, line: &str) {
        ProcessOutput::from_command(&mut self.build_command(line)).assert_exit_code(0);
    }

    /// Measures `case` and prints its row. Its output must contain `expected_output`.
    fn measure_case(&self, name: &str, expected_output: &str, case: impl Into<BenchmarkCase>) {
        if !name.contains(&self.row_filter) {
            return;
        }
        let mut case = case.into();
        let output = case.capture_output();
        assert!(
            output.contains(expected_output),
            "{name}: no {expected_output:?} in\n{output}"
        );
        let (megabytes, timing) = (case.measure_peak_memory(), case.measure_time());
        let ratio = if timing.ratio() < 100.0 {
            format!("{:.2}", timing.ratio())
        } else {
            format!("{:.0}", timing.ratio())
        };
        println!(
            "| {name} | {:.2} | {ratio} | {megabytes:.1} |",
            timing.median.as_secs_f64() * 1000.0
        );
    }

    fn measure_sask(&self, name: &str, expected_output: &str, arguments: &str) {
        self.measure_case(
            name,
            expected_output,
            self.build_command(&format!("sask {arguments}")),
        );
    }

    fn measure_built_in_sites(&self) {
        self.measure_sask(
            "Job question",
            "gpu8",
            &format!("--site dachs {JOB_QUESTION}"),
        );
        self.measure_sask(
            "Job question, --json",
            "gpu8",
            &format!("--site lichtenberg --json {JOB_QUESTION} --comment=gpu8"),
        );
        self.measure_sask(
            "Job question, --script",
            "#SBATCH",
            "--site topaz --script 10 runs of 1 GPU for 20 min each on nvlinkq",
        );
        self.measure_sask("Job question, all six sites", "lichtenberg", JOB_QUESTION);
        self.measure_sask(
            "Impossible job, with alternatives",
            "Instead",
            "--site amplitude 12 nodes with 800 GB each for 49 h",
        );
        self.measure_sask("Fact question", "48 h", "--site dachs max walltime on gpu8");
        self.measure_sask(
            "Documentation question, built-in site",
            "TMPDIR",
            "--site dachs where do I put temporary files",
        );
        self.measure_sask(
            "Pasted error",
            "--mem",
            "--site dachs slurmstepd: error: Detected 1 oom_kill event in StepId=48.batch",
        );
        self.measure_sask("man, into a pipe", "TMPDIR", "--site dachs man scratch");
        let mut complete =
            self.build_command("sask __complete sbatch 'sbatch -p gpu8 --gres=gpu:' ''");
        complete.env("SASK_SITE", "dachs");
        self.measure_case("Completion", "8", complete);
        self.measure_case(
            "REPL, to the first prompt",
            "",
            BenchmarkCase {
                prompt: Some("sask> "),
                ..self.build_command("sask --site dachs").into()
            },
        );
        for count in [1000, 10_000] {
            let input = Some(
                self.sandbox
                    .write("questions", inputs::generate_questions(count)),
            );
            self.measure_case(
                &format!("{count} piped questions"),
                "sbatch",
                BenchmarkCase {
                    input,
                    ..self.build_command("sask --site dachs").into()
                },
            );
        }
    }

    fn measure_scripts(&self) {
        let script = self.sandbox.write("job.sh", inputs::generate_script(2));
        self.measure_sask(
            "check, with a finding",
            "job.sh",
            "--site dachs check job.sh",
        );
        let reset: Box<dyn Fn()> =
            Box::new(move || fs::write(&script, inputs::generate_script(2)).unwrap());
        self.measure_case(
            "check --fix",
            "--time",
            BenchmarkCase {
                reset: Some(reset),
                ..self
                    .build_command("sask --site dachs check --fix job.sh")
                    .into()
            },
        );
        for count in [100, 1000] {
            let name = |index| {
                self.sandbox
                    .write(format!("s{index}.sh"), inputs::generate_script(index))
                    .display()
                    .to_string()
            };
            let names: Vec<_> = (0..count).map(name).collect();
            self.measure_sask(
                &format!("check, {count} scripts"),
                "s2.sh",
                &format!("--site dachs check {}", names.join(" ")),
            );
        }
    }

    fn measure_pages(&self, label: &str, directory: &Path) {
        let build = format!(
            "site build {} -o pages.sask",
            shlex::try_quote(directory.to_str().unwrap()).unwrap()
        );
        self.measure_sask(&format!("Build, {label}"), "pages.sask", &build);
        self.run_setup(&format!("sask {build}"));
        self.measure_sask(
            &format!("Documentation question, {label}"),
            ".md",
            &format!("--site pages.sask {DOCS_QUESTION}"),
        );
        self.measure_sask(
            &format!("Documentation question with a typo, {label}"),
            ".md",
            "--site pages.sask cancle a runing job",
        );
        self.measure_sask(
            &format!("man, {label}"),
            "",
            "--site pages.sask man job arrays",
        );

        let mut sql = String::from(
            "drop table if exists s; create virtual table s using fts5(heading, body, tokenize=porter); begin;",
        );
        for section in
            markup::parse_directory(directory, markup::PageSelection::Published, |_, _| {})
                .unwrap()
                .pages
                .iter()
                .flat_map(|page| &page.sections)
        {
            let body = section
                .blocks
                .iter()
                .map(get_block_text)
                .collect::<Vec<_>>()
                .join(" ");
            sql += &format!(
                "insert into s values('{}', '{}');\n",
                section.heading.replace('\'', " "),
                body.replace('\'', " ")
            );
        }
        self.sandbox.write(
            "pages.sql",
            sql + "commit; insert into s(s) values('optimize');",
        );
        self.run_setup("/usr/bin/sqlite3 pages.db '.read pages.sql'");
        let query = "select 'hit', heading, substr(body, 1, 800) from s where s match 'copy OR large OR files OR laptop OR cluster' order by bm25(s, 3, 1) limit 3";
        self.measure_case(
            &format!("Peer: sqlite3 with FTS5, {label}"),
            "hit",
            self.build_command(&format!("/usr/bin/sqlite3 -readonly pages.db \"{query}\"")),
        );
    }

    fn measure_large_cluster(&self, partition_count: usize) {
        let (label, conf) = (
            format!("10,000 nodes in {partition_count} partitions"),
            inputs::generate_slurm_conf(partition_count),
        );
        self.sandbox.write("slurm.conf", &conf);
        let directory = self.sandbox.path("big");
        let with_clean_output = |command: Command| {
            let directory = directory.clone();
            BenchmarkCase {
                reset: Some(Box::new(move || drop(fs::remove_dir_all(&directory)))),
                ..command.into()
            }
        };
        self.measure_case(
            &format!("Import from slurm.conf, {label}"),
            "site.toml",
            with_clean_output(
                self.build_command("sask site import --slurm-conf slurm.conf -o big"),
            ),
        );
        let cluster = SlurmCluster::from_conf(&conf);
        self.measure_case(
            &format!("Import from slurmctld, {label}"),
            "site.toml",
            with_clean_output(self.build_cluster_command(&cluster, "sask site import -o big")),
        );
        ProcessOutput::from_command(
            &mut self.build_cluster_command(&cluster, "sask site import -o big"),
        )
        .assert_exit_code(0);
        self.run_setup("sask site build big -o big.sask");
        self.measure_sask(
            &format!("Job question, {label}"),
            "sbatch",
            &format!("--site big.sask {JOB_QUESTION}"),
        );
        self.measure_sask(
            &format!("Job question with no GPU, {label}"),
            "sbatch",
            "--site big.sask 256 MPI ranks with 4 GB per core for 2 days",
        );
        self.measure_sask(
            &format!("Impossible job, {label}"),
            "Instead",
            "--site big.sask 16 H100 on one node for 2 days",
        );
        self.measure_sask(
            &format!("Fact question, {label}"),
            "days",
            "--site big.sask what is the longest walltime",
        );
        self.measure_case(
            &format!("Job question from the cache, {label}"),
            "sbatch",
            self.build_cluster_command(&cluster, &format!("sask {JOB_QUESTION}")),
        );
        self.measure_case(
            &format!("Job question, pack and cache, {label}"),
            "sbatch",
            self.build_cluster_command(&cluster, &format!("sask --site big.sask {JOB_QUESTION}")),
        );
        self.measure_case(
            &format!("Completion from the cache, {label}"),
            "part1",
            self.build_cluster_command(&cluster, "sask __complete sbatch 'sbatch -p part1' ''"),
        );
    }

    fn measure_peers(&self) {
        let cluster = SlurmCluster::from_conf(DACHS_SLURM_CONF);
        self.sandbox.write("good.sh", inputs::generate_script(0));
        let build_peer_command = |line: &str| {
            self.build_cluster_command(
                &cluster,
                &format!("{}/{line}", self.peer_directory.display()),
            )
        };
        self.measure_case(
            "check, on a login node",
            "",
            self.build_cluster_command(&cluster, "sask --json check good.sh"),
        );
        self.measure_case(
            "Peer: sbatch --test-only",
            "to start",
            self.build_cluster_command(&cluster, "/usr/bin/sbatch --test-only good.sh"),
        );
        self.measure_case(
            "Peer: one scontrol call",
            "gpu8",
            self.build_cluster_command(&cluster, "/usr/bin/scontrol show partition"),
        );
        self.measure_case(
            "Peer: nodetop where",
            "gpu8",
            build_peer_command("nodetop where -g 4 -t 30h --all"),
        );
        self.measure_case(
            "Peer: slurmate check",
            "gpu8",
            build_peer_command("slurmate check --json --script good.sh"),
        );
    }
}

fn get_block_text(block: &Block) -> String {
    match block {
        Block::Paragraph(text)
        | Block::Label(text)
        | Block::Item { text, .. }
        | Block::Code { text, .. } => text.clone(),
        Block::Table { rows, .. } => rows.concat().join(" "),
    }
}

fn main() {
    let mut arguments = std::env::args().skip(1).filter(|word| word != "--bench");
    let mut path = || {
        arguments
            .next()
            .filter(|path| !path.is_empty())
            .map(|path| fs::canonicalize(path).unwrap())
    };
    let (binary, peer_directory, corpus) = (
        path().expect("run this through benches/run"),
        path().expect("the directory of the comparable tools"),
        path(),
    );
    let bench = BenchmarkRunner {
        binary,
        peer_directory,
        row_filter: arguments.next().unwrap_or_default(),
        sandbox: Sandbox::new(),
    };
    println!(
        "The binary has {:.1} MB.\n",
        fs::metadata(&bench.binary).unwrap().len() as f64 / 1e6
    );
    println!("| Run | ms | × /bin/true | MB |\n|---|--:|--:|--:|");
    bench.measure_case("/bin/true", "", bench.build_command("/bin/true"));
    bench.measure_built_in_sites();
    bench.measure_scripts();
    corpus.inspect(|directory| bench.measure_pages("real pages", directory));
    for count in [700, 7000] {
        let directory = bench.sandbox.path(format!("pages{count}"));
        inputs::write_pages(&directory, count);
        bench.measure_pages(&format!("{count} generated pages"), &directory);
    }
    [100, 1000]
        .into_iter()
        .for_each(|partition_count| bench.measure_large_cluster(partition_count));
    bench.measure_peers();
}
