//! Which entry a text finds, and which texts are left to the rest of sask.

use proptest::prelude::*;

use super::{explain_message, get_pattern_table};

fn find_entry_heading(text: &str) -> Option<String> {
    explain_message(text, None).map(|explanation| explanation.entry.citation.hit.heading)
}

/// Each line is a text, ` => `, and words of the heading that it must find. `⏎` is a line break.
const MATCHED_TEXTS: &str = r#"
sbatch: error: CPU count per node can not be satisfied⏎sbatch: error: Batch job submission failed: Requested node configuration is not available => CPU count per node
sbatch: error: AssocMaxSubmitJobLimit⏎sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits) => AssocMaxSubmitJobLimit
srun: error: Unable to allocate resources: Invalid account or account/par⏎ => Batch job submission failed
salloc: error: Job submit/allocate failed: Invalid account or⏎  account/partition combination specified => Invalid account
sbatch: error: Batch job submission failed: Please name a project => Batch job submission failed
srun: error: Unable to create step for job 91: Requested node configuration is not available => step asks for more
srun: Job 91 step creation temporarily disabled, retrying (Requested nodes are busy) => step creation
srun: Job step aborted: Waiting up to 32 seconds for job step to finish.⏎[2030-01-01T10:00:00.123] error: *** STEP 91.0 ON n1 CANCELLED AT 2030-01-01T10:00:00 DUE TO TIME LIMIT *** => time limit
slurmstepd-n1: error: *** JOB 91 ON n1 CANCELLED AT 2030-01-01T10:00:00 *** => (CANCELLED)
/var/spool/slurmd/job91/slurm_script: line 4: 5151 Killed   python fit.py⏎slurmstepd: error: Detected 2 oom-kill event(s) in step 91.batch cgroup. => Out of memory
/var/spool/slurmd/job91/slurm_script: line 4: 5151 Killed   python fit.py => SIGKILL
srun: error: n[1-2]: tasks 0-3,7: Out Of Memory => Out of memory
srun: error: n1: task 0: Killed => SIGKILL
srun: error: n1: task 0: Exited with exit code 1 => srun: error: task
srun: error: n1: task 0: Exited with exit code 139 => SIGSEGV
srun: error: n1: task 3: Segmentation fault (core dumped) => SIGSEGV
mpirun noticed that process rank 2 with PID 0 on node n1 exited on signal 9 (Killed). => SIGKILL
slurm_script: line 7: gmx: command not found⏎srun: error: n1: task 0: Exited with exit code 127 => command not found
slurm_script: line 2: $'\r': command not found => Windows line ends
slurm_script: line 2: R: command not found => command not found
./a: error while loading shared libraries: libfftw3.so.3: cannot open shared object file: No such file or directory => shared libraries
./a: error while loading shared libraries: libcuda.so.1: cannot open shared object file: No such file or directory => No CUDA GPUs
torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB => CUDA out of memory
mkdir: cannot create directory '/out': Permission denied => Permission denied
my job only prints Killed and stops => SIGKILL
91 cpu fit me PD 0:00 1 (Resources) => Resources
91 cpu fit me PD 0:00 1 (None) => None
91 cpu fit me R 0:53 1 n1 => RUNNING
91 cpu fit me CG 0:15 1 n1 => COMPLETING
91 cpu fit me CF 0:04 2 n[1-2] => CONFIGURING
JobState=PENDING Reason=Dependency Dependency=afterok:90(unfulfilled) => reason: Dependency
Priority=7 Nice=0⏎JobState=RUNNING Reason=None Dependency=(null)⏎Restarts=0 ExitCode=0:0⏎RunTime=00:00:09 TimeLimit=01:00:00 => RUNNING
my job is pending on resources => Resources
squeue says Priority, is that bad? => Priority
what does Resources mean => Resources
what is qosgrpgres => QOSGrpGRES
JobID State ExitCode⏎91 TIMEOUT 0:0⏎91.batch CANCELLED 0:15⏎91.extern COMPLETED 0:0 => time limit
91|FAILED|2:0⏎91.extern|COMPLETED|0:0 => Exit code 2
91 fit cpu lab 4 OUT_OF_ME+ 0:125 => Out of memory
91 fit cpu lab 4 CANCELLED+ 0:0 => (CANCELLED)
CANCELLED by 0 => (CANCELLED)
State: FAILED (exit code 42) => Read an ExitCode
what does 0:9 mean => SIGKILL
ExitCode=135:0 => SIGBUS
exitcode  : -9 (pid: 77) => SIGKILL
it stopped with exit status 143. => SIGTERM
job stuck in completing => COMPLETING
sacct says timeout => time limit
Submitted batch job 91⏎91 cpu fit me PD 0:00 1 (QOSGrpGRES) => QOSGrpGRES
what does CG mean? => COMPLETING
my job is in S state => SUSPENDED
"#;

const UNMATCHED_TEXTS: &str = "
job 481516 hit the time limit, give me a line for 1 GPU and 40 hours
it ended in TIMEOUT, give me a line for 1 GPU and 40 hours
CUDA out of memory, I need 2 A100s for 6h
how is priority calculated
Priority of jobs: how is it set?
which resources are free
Resources for learning Python
my installation failed
pip says FAILED building wheel for the package
how do I list my FAILED jobs
how do I cancel everything that is PENDING
sacct --state=TIMEOUT for last week
squeue -t PD
how do I send signal 10 to my job
--signal=10@60
how do I set up a dependency between jobs
is there a reservation for the course
which licenses are available
can I run R in a job
load R 4:3
my job is in R and needs packages
1 node for 0:30
4 GPUs for 2:00:00
HOW DO I GET TO MY JOB
why was my process killed on the login node
what to do when permission denied comes up on shared folders
copy /data/segfault/run.sh to scratch
a DL job with 2 GPUs
I submitted batch job scripts yesterday, where is the output
";

#[test]
fn a_text_finds_its_most_telling_entry() {
    let cases = MATCHED_TEXTS
        .trim()
        .lines()
        .map(|line| line.split_once(" => ").unwrap());
    let mismatches = cases.filter_map(|(text, expected)| {
        let found = find_entry_heading(&text.replace('⏎', "\n"));
        let same =
            find_entry_heading(&format!("\u{feff}{}\r\n", text.replace('⏎', "\r\n"))) == found;
        (!same || !found.as_ref().is_some_and(|found| found.contains(expected)))
            .then(|| format!("{text} => {found:?}"))
    });
    assert_eq!(mismatches.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn requests_and_ordinary_questions_are_left_alone() {
    let matched = UNMATCHED_TEXTS
        .trim()
        .lines()
        .filter_map(|text| Some(format!("{text} => {}", find_entry_heading(text)?)));
    assert_eq!(matched.collect::<Vec<_>>(), [""; 0]);
}

fn generate_text() -> impl Strategy<Value = String> {
    let mut known: Vec<_> = get_pattern_table()
        .iter_patterns()
        .map(|pattern| pattern.text)
        .collect();
    known.extend(
        [
            "exit code",
            "signal",
            "state",
            "reason",
            "0",
            "137",
            "99999999999999999999",
        ]
        .repeat(50),
    );
    let piece = (prop::sample::select(known), "[ :()=\n\\\\é.-]{0,2}")
        .prop_map(|(word, gap)| format!("{word}{gap}"));
    prop::collection::vec(piece, 0..8).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(4), ..ProptestConfig::default() })]

    #[test]
    fn a_cause_is_found_among_any_other_lines(before in generate_text(), after in generate_text()) {
        let text = format!("{before}\n*** JOB 1 ON n1 CANCELLED AT noon DUE TO PREEMPTION ***\n{after}");
        let found = super::scan::find_matches(&text);
        prop_assert!(found.iter().any(|found| found.pattern.text == "due to preemption"));
        prop_assert_eq!(found[0].pattern.priority, sask_index_build::message_patterns::PatternPriority::Cause);
        find_entry_heading(&format!("{before}{after}"));
    }
}
