//! Pasted messages, with the site's limits and pages.

use crate::harness::Sandbox;

#[test]
fn a_log_is_explained_by_its_cause_with_the_sites_limits() {
    let log = "step 4100 of 9000\n\
               /var/spool/slurmd/job77/slurm_script: line 12: 5151 Killed    python fit.py\n\
               srun: error: n1: task 0: Exited with exit code 137\n\
               slurmstepd: error: Detected 1 oom_kill event in StepId=77.0. Some of the step tasks have been OOM Killed.\n";
    insta::assert_snapshot!(
        Sandbox::new()
            .run_with_stdin(log, "--site dachs ask -")
            .assert_exit_code(0)
            .stdout
    );
}

#[test]
fn the_sites_own_page_on_a_message_comes_first() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "site/faq.md",
        "# FAQ\n\n## Held jobs\n\nIf squeue shows `launch failed requeued held`, run `unstick JOBID`.\n\n\
         ## Array jobs\n\nArrays are welcome.\n",
    );
    sandbox
        .run("site build site -o own.sask")
        .assert_exit_code(0);
    let answer = sandbox.ask(
        "own.sask",
        "77 cpu fit me PD 0:00 1 (launch failed requeued held)",
    );
    let origins = [0, 1].map(|index| answer["hits"][index]["origin"].clone());
    assert_eq!(origins, ["site", "slurm"]);
    let text = answer["text"].as_str().unwrap();
    assert!(
        text.find("unstick").unwrap() < text.find("scontrol release").unwrap(),
        "{text}"
    );

    let other = sandbox.ask(
        "own.sask",
        "sbatch: error: Batch job submission failed: Invalid job array specification",
    );
    assert_eq!(other["hits"][0]["origin"], "slurm");
}

#[test]
fn a_request_after_a_message_gets_a_plan() {
    let answer = Sandbox::new().ask(
        "dachs",
        "it ended in TIMEOUT, give me a line for 1 GPU and 40 hours",
    );
    assert_eq!(answer["kind"], "plan");
}

#[test]
fn an_invalid_partition_lists_the_real_ones() {
    let answer = Sandbox::new().ask("dachs", "sbatch: error: invalid partition specified: gpu");
    assert!(
        answer["text"]
            .as_str()
            .unwrap()
            .contains("gpu1, gpu4, gpu8"),
        "{answer:#}"
    );
}
