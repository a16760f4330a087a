//! slurmctld as the oracle: it must accept every command that sask emits, and start no job that
//! sask reports as impossible. `SASK_TEST_SEED` selects other clusters and requests.

use std::collections::HashSet;
use std::fs::File;
use std::process::Command;

use fastrand::Rng;
use sask_facts::Site;
use serde_json::Value;

use crate::cluster::{ClusterSpec, SlurmCluster};
use crate::generate::{self, GeneratedRequest};
use crate::harness::wait_until;
use crate::harness::{ProcessOutput, SASK};

const BUILT_IN: [&str; 6] = [
    "dachs",
    "lichtenberg",
    "magnitude",
    "amplitude",
    "datalab",
    "topaz",
];
const HARDWARE_ERRORS: [&str; 2] = [
    "Requested node configuration is not available",
    "More processors requested than permitted",
];

fn read_number_variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

fn create_rng(stream: u64) -> Rng {
    Rng::with_seed(read_number_variable("SASK_TEST_SEED", 1) * 1000 + stream)
}

/// Pipes the questions through one run of `sask`.
fn answer_questions(
    cluster: &SlurmCluster,
    mut sask: Command,
    requests: &[GeneratedRequest],
) -> Vec<Value> {
    let questions: String = requests
        .iter()
        .map(|request| format!("{}\n", request.question))
        .collect();
    let input = File::open(cluster.sandbox.write("questions", questions)).unwrap();
    let run = ProcessOutput::from_command(sask.arg("--json").stdin(input));
    let answers: Vec<Value> = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(answers.len(), requests.len(), "{}", run.stderr);
    answers
}

/// The options of an sbatch line.
fn parse_options(line: &str) -> Vec<String> {
    shlex::split(line)
        .unwrap()
        .into_iter()
        .filter(|word| word.starts_with("--"))
        .collect()
}

/// Submits for now, on an idle cluster, and returns why the job waits if it does not start.
fn find_pending_reason(cluster: &SlurmCluster, options: &[String]) -> Option<String> {
    let submitted = ProcessOutput::from_command(
        cluster
            .build_command("sbatch")
            .args(["--parsable", "--wrap=true"])
            .args(options),
    );
    if submitted.code != 0 {
        return Some(submitted.stderr);
    }
    let id = submitted.stdout.trim();
    let state = wait_until("the scheduler", || {
        Some(cluster.read_output(&["squeue", "-h", "-j", id, "-o", "%t %r"]))
            .filter(|state| !["PD None", "PD Resources", "PD Priority"].contains(&state.trim()))
    });
    cluster.read_output(&["scancel", id]);
    state.trim().strip_prefix("PD ").map(str::to_owned)
}

#[derive(Default)]
struct ComparisonResults {
    plan_count: usize,
    impossible_count: usize,
    /// Impossible jobs that Slurm accepts and then holds back.
    blocked_count: usize,
    mismatches: Vec<String>,
}

impl ComparisonResults {
    /// `placements` are the accounts, QOS and partitions (named last) to try for a job that sask reports as impossible.
    fn compare_with_slurm(
        &mut self,
        cluster: &SlurmCluster,
        request: &GeneratedRequest,
        answer: &Value,
        placements: &[Vec<String>],
        is_unverified: bool,
    ) {
        let mut add_mismatch = |text: String| {
            self.mismatches
                .push(format!("{}\n    {}", request.question, text.trim()))
        };
        match answer["kind"].as_str().unwrap() {
            "plan" => {
                self.plan_count += 1;
                let mut options = parse_options(answer["command"].as_str().unwrap());
                // Stands in for the submit plugin of a site that routes jobs itself.
                let named = options
                    .iter()
                    .any(|option| option.starts_with("--partition="));
                options.extend(
                    answer["partition"]
                        .as_str()
                        .filter(|_| !named)
                        .map(|name| format!("--partition={name}")),
                );
                if let Err(error) = cluster.submit_deferred(&options)
                    && !is_unverified
                {
                    add_mismatch(format!("{} is refused: {error}", options.join(" ")));
                }
            }
            "impossible" => {
                self.impossible_count += 1;
                // Nodes that cannot hold the job are too small under any account, so one refusal for that is enough.
                let mut too_small = HashSet::new();
                for (placement, flags) in placements.iter().flat_map(|placement| {
                    request
                        .option_sets
                        .iter()
                        .map(move |flags| (placement, flags))
                }) {
                    let options = [&placement[..], flags].concat();
                    if too_small.contains(&(placement.last(), flags)) {
                        continue;
                    }
                    if let Err(error) = cluster.submit_deferred(&options) {
                        too_small.extend(
                            HARDWARE_ERRORS
                                .iter()
                                .any(|message| error.contains(message))
                                .then_some((placement.last(), flags)),
                        );
                        continue;
                    }
                    self.blocked_count += 1;
                    if find_pending_reason(cluster, &options).is_none() {
                        return add_mismatch(format!(
                            "called impossible, but {} starts\n{}",
                            options.join(" "),
                            answer["text"].as_str().unwrap()
                        ));
                    }
                }
            }
            _ => add_mismatch(format!("no verdict: {}", answer["text"])),
        }
    }

    fn assert_no_mismatch(self, request_count: usize) {
        println!(
            "{} plans, {} impossible, {} accepted and held back, {} faults",
            self.plan_count,
            self.impossible_count,
            self.blocked_count,
            self.mismatches.len()
        );
        assert!(self.mismatches.is_empty(), "{}", self.mismatches.join("\n"));
        assert!(
            self.plan_count >= request_count / 4 && self.impossible_count >= request_count / 10,
            "too few of one verdict to prove anything"
        );
    }
}

fn import_site(cluster: &SlurmCluster) -> Site {
    cluster.run_sask("site import -o site").assert_exit_code(0);
    Site::from_toml(&cluster.sandbox.read("site/site.toml")).unwrap()
}

fn compare_on_generated_clusters(has_accounting: bool, clusters: u64) {
    let (mut results, request_count) = (
        ComparisonResults::default(),
        read_number_variable("SASK_TEST_REQUESTS", 400),
    );
    let clusters = read_number_variable("SASK_TEST_CLUSTERS", clusters);
    for index in 0..clusters {
        let mut rng = create_rng(index + 500 * u64::from(has_accounting));
        let spec = generate::generate_cluster(&mut rng, has_accounting);
        let cluster = SlurmCluster::start(&spec);
        let site = import_site(&cluster);
        let access_options: &[&[&str]] = match has_accounting {
            true => &[
                &["-Achem", "-qnormal"],
                &["-Achem", "-qlong"],
                &["-Abio", "-qnormal"],
                &["-Abio", "-qwide"],
                &["-Aroot"],
            ],
            false => &[&[]],
        };
        let placement = |name: &str, item: &[&str]| {
            item.iter()
                .map(|flag| flag.to_string())
                .chain([format!("-p{name}")])
                .collect()
        };
        let placements: Vec<_> = site
            .partitions
            .iter()
            .flat_map(|partition| {
                access_options
                    .iter()
                    .map(|item| placement(&partition.name, item))
            })
            .collect();
        let requests: Vec<_> = (0..request_count)
            .map(|_| generate::generate_request(&mut rng, &site))
            .collect();
        let before = results.mismatches.len();
        for (request, answer) in requests.iter().zip(answer_questions(
            &cluster,
            cluster.build_command(SASK),
            &requests,
        )) {
            results.compare_with_slurm(&cluster, request, &answer, &placements, false);
        }
        if results.mismatches.len() > before {
            results.mismatches.push(format!(
                "on this cluster:\n{}{}\n",
                spec.conf,
                spec.accounting.join("\n")
            ));
        }
        println!(
            "cluster {index}: {}",
            results.mismatches[before..].join("\n")
        );
    }
    results.assert_no_mismatch((request_count * clusters) as usize);
}

#[test]
#[ignore = "needs root and Slurm"]
fn agrees_with_slurm_on_generated_clusters() {
    compare_on_generated_clusters(false, 14);
}

#[test]
#[ignore = "needs root and Slurm"]
fn agrees_with_slurm_on_generated_clusters_with_accounting() {
    compare_on_generated_clusters(true, 7);
}

/// A plan that depends on an unpublished value may be rejected where that value is small.
#[test]
#[ignore = "needs root and Slurm"]
fn agrees_with_slurm_on_the_built_in_sites() {
    let (mut results, request_count) = (
        ComparisonResults::default(),
        read_number_variable("SASK_TEST_REQUESTS", 400) / 2,
    );
    for (stream, (id, is_oversized)) in
        (900..).zip(BUILT_IN.iter().flat_map(|id| [(id, false), (id, true)]))
    {
        let site = generate::read_built_in_site(id);
        let (cluster, mut rng) = (
            SlurmCluster::start(&generate::build_cluster_for_site(&site, is_oversized)),
            create_rng(stream),
        );
        let requests: Vec<_> = (0..request_count)
            .map(|_| generate::generate_request(&mut rng, &site))
            .collect();
        for (request, answer) in requests.iter().zip(answer_questions(
            &cluster,
            cluster.sandbox.build_sask_command(&format!("--site {id}")),
            &requests,
        )) {
            let open = site
                .partitions
                .iter()
                .filter(|partition| !partition.gpu_jobs_only || request.question.contains("GPUs"));
            let placements: Vec<_> = open
                .map(|p| {
                    (!p.name.is_empty())
                        .then(|| format!("-p{}", p.name))
                        .into_iter()
                        .collect()
                })
                .collect();
            let mut unknown = answer["unverified"]
                .as_array()
                .unwrap()
                .iter()
                .map(|limit| limit.as_str().unwrap());
            results.compare_with_slurm(
                &cluster,
                request,
                &answer,
                &placements,
                unknown.any(|limit| limit != "the time limit"),
            );
        }
    }
    results.assert_no_mismatch(request_count as usize * 12);
}

#[test]
#[ignore = "needs root and Slurm"]
fn a_job_that_slurms_defaults_accept_and_never_start_is_impossible() {
    let cluster = SlurmCluster::start(&ClusterSpec {
        conf: "EnforcePartLimits=NO\nNodeName=n[1-8] CPUs=16 RealMemory=64000\n\
               PartitionName=main Nodes=n[1-8] Default=YES MaxTime=1-0 MaxNodes=4 DefMemPerCPU=100"
            .into(),
        accounting: vec!["modify qos normal set MaxTRESPerJob=cpu=40".into()],
        runs_jobs: false,
    });
    let cases = [
        ("1 node for 25 hours", "-N1 -t25:00:00", Some("Partition")),
        ("5 nodes for 1 hour", "-N5 -t60", Some("Partition")),
        (
            "48 MPI ranks for 1 hour",
            "-n48 -t60",
            Some("QOSMaxCpuPerJobLimit"),
        ),
        (
            "3 nodes, exclusive, for 1 hour",
            "-N3 --exclusive -t60",
            Some("QOSMaxCpuPerJobLimit"),
        ),
        ("4 nodes for 24 hours", "-N4 -t24:00:00", None),
    ];
    for (question, flags, reason) in cases {
        let flags = shlex::split(flags).unwrap();
        assert!(cluster.submit_deferred(&flags).is_ok(), "{question}");
        // Until the scheduler's next pass, Slurm gives every limit of a partition the same name.
        let actual_reason = find_pending_reason(&cluster, &flags).map(|item| {
            if item.starts_with("Partition") {
                "Partition".into()
            } else {
                item
            }
        });
        assert_eq!(actual_reason.as_deref(), reason, "{question}");
        let kind = if reason.is_some() {
            "impossible"
        } else {
            "plan"
        };
        assert_eq!(
            cluster.run_sask(&format!("--json {question}")).parse_json()["kind"],
            kind,
            "{question}"
        );
    }
}

/// Root is exempt from `AllowGroups`, so this runs as the user `nobody`, whose group is `nogroup`.
#[test]
#[ignore = "needs root and Slurm"]
fn an_ordinary_user_is_offered_only_their_groups_partitions() {
    let cluster = SlurmCluster::from_conf(
        "NodeName=n[1-8] CPUs=16 RealMemory=64000\nPartitionName=open Nodes=n[1-8] Default=YES MaxTime=60\n\
         PartitionName=ours Nodes=n[1-4] MaxTime=1-0 AllowGroups=nogroup\nPartitionName=theirs Nodes=n[1-8] MaxTime=7-0 AllowGroups=staff",
    );
    let (sask, home) = (cluster.sandbox.bin().join("sask"), cluster.sandbox.home());
    cluster.read_output(&["install", SASK, sask.to_str().unwrap()]);
    cluster.read_output(&["chown", "nobody", home.to_str().unwrap()]);
    let as_nobody = |line: &str| {
        let words = format!("setpriv --reuid=nobody --regid=nogroup --init-groups {line}");
        cluster.run(&words.split(' ').collect::<Vec<_>>())
    };
    let plan = as_nobody("sask --json 1 node for 20 hours").parse_json();
    assert_eq!(plan["partition"], "ours");
    as_nobody(&format!(
        "sbatch --wrap=true --begin=now+1day {}",
        parse_options(plan["command"].as_str().unwrap()).join(" ")
    ))
    .assert_exit_code(0);

    let refusal = as_nobody("sask --json 1 node for 3 days").parse_json();
    assert_eq!(refusal["kind"], "impossible");
    assert!(
        refusal["text"]
            .as_str()
            .unwrap()
            .contains("It would fit theirs"),
        "{refusal}"
    );
    let refused =
        as_nobody("sbatch --wrap=true --begin=now+1day -ptheirs -t3-0").assert_exit_code(1);
    assert!(
        refused.stderr.contains("group not permitted"),
        "{refused:?}"
    );
}
