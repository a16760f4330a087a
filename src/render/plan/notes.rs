//! Words for the notes under a plan.

use crate::assistant::PlanNote;
use crate::render::question::describe_partial_command;
use crate::solver::{Adjustment, Batching, Plan};
use crate::util::prose::pluralize;

pub(super) fn describe_note(note: &PlanNote, plan: &Plan) -> String {
    let node_count = plan.node_count();
    match note {
        PlanNote::Adjusted(adjustment) => describe_adjustment(adjustment, plan),
        PlanNote::Batched(batching) => describe_batching(*batching, plan.job_count()),
        PlanNote::InteractiveSingleRun => "An interactive session is one job, so the command is for one run.".into(),
        PlanNote::ScriptRequired(reason) => format!("Incomplete: {}.", describe_partial_command(*reason)),
        PlanNote::GpusOnSeveralNodes => {
            format!("The GPUs are on {node_count} nodes, so the program must work across nodes (torchrun or MPI).")
        }
        PlanNote::SeveralNodes => format!("It takes {node_count} nodes, so the program must work across nodes (MPI)."),
        PlanNote::OtherVendor(model) => {
            format!("The job may get {} {} GPUs, which do not run CUDA programs.", model.vendor, model.name)
        }
        PlanNote::IdleGpus => "These are GPU nodes, but the job requests no GPU and gets none.".into(),
        PlanNote::CpusRaisedByMemory(cpus) => {
            format!("Memory per CPU is limited here (MaxMemPerCPU), so Slurm raises the job to {cpus} CPUs.")
        }
        PlanNote::ExclusiveNodes => {
            format!("{} allocates whole nodes, however little of one the job uses.", plan.partition.label())
        }
        PlanNote::Preemptible => "The job can be preempted: stopped at any time to make room for another.".into(),
        PlanNote::SwitchesArePreference => {
            "--switches is a preference: after the site's longest wait, the job starts on any nodes.".into()
        }
        PlanNote::AssumedMemoryThreshold(size) => {
            format!("Assumed, as the site does not say: {size} or more per node goes to the large-memory nodes.")
        }
        PlanNote::MissingRequiredOption(option) => format!("The site requires --{}: add yours to the command.", option.as_str()),
        PlanNote::MissingAdvisedOption(option) => format!("The site advises --{}: add yours to the command.", option.as_str()),
        PlanNote::SiteNote(text) => text.to_string(),
    }
}

fn describe_adjustment(adjustment: &Adjustment, plan: &Plan) -> String {
    let job = &plan.job;
    match adjustment {
        Adjustment::DecimalMemory {
            requested,
            adjusted,
        } => format!(
            "In Slurm's units {requested} is {} MB, just over the limit, so the command requests {} MB.",
            requested.mib(),
            adjusted.mib()
        ),
        Adjustment::WholeNodeMemory(size) => format!(
            "{size} is all that such a node has, and Slurm can allocate a little less, so the command requests all of \
             it (--mem=0)."
        ),
        Adjustment::ConstraintForMemory => {
            "Only the larger nodes have that much memory, so --constraint selects them.".into()
        }
        Adjustment::PaddedToMinNodes => format!(
            "No other partition fits, and each job here gets at least {} nodes (MinNodes), so some will be idle.",
            plan.node_count()
        ),
        Adjustment::CoresAsTasks => {
            "The cores are requested as tasks on any nodes, which needs MPI. For threads on \
                                     one node, say \"threads\"."
                .into()
        }
        Adjustment::ExplicitTime => {
            "You gave no time and the site has no usable default, so the command sets --time."
                .into()
        }
        Adjustment::ExplicitMemory => {
            "You gave no memory and the site has no usable default, so the command sets it.".into()
        }
        Adjustment::ExplicitCpusPerGpu => {
            "The default CPUs per GPU do not fit, so the command requests fewer.".into()
        }
        Adjustment::OtherAccount => {
            format!(
                "Your default account cannot run it, so the job is charged to {}.",
                job.account.as_deref().unwrap_or("")
            )
        }
        Adjustment::OtherQos => format!(
            "The default QOS cannot run it, so the command uses {}.",
            job.qos.as_deref().unwrap_or("")
        ),
        Adjustment::NotPacked => {
            "The runs are not packed, since no job with several of them is known to fit one node."
                .into()
        }
        Adjustment::ExplicitPartition => {
            "The site chooses partitions itself, and would send this job to another. Leave \
                                          out --partition unless you were told to use this one."
                .into()
        }
    }
}

fn describe_batching(batching: Batching, job_count: u64) -> String {
    match batching {
        Batching::Single => {
            "The runs form a job array: $SLURM_ARRAY_TASK_ID tells them apart.".into()
        }
        Batching::Packed { runs_per_job, .. } => format!(
            "The runs are packed, {runs_per_job} per node, in {}. The script must start them in parallel: sask --script \
             writes it.",
            pluralize(job_count, "job")
        ),
        Batching::Folded { runs_per_job, .. } => format!(
            "The site's array limit allows {}, so each does {runs_per_job} of the runs in turn, in that much more time: \
             sask --script writes the loop.",
            pluralize(job_count, "task")
        ),
        Batching::Chain { chain_length } => format!(
            "The run takes a chain of {chain_length} such jobs, so the program must checkpoint and resume. Submit each \
             later one with --dependency=afterany:JOBID, or let sask --script write a script that does."
        ),
    }
}
