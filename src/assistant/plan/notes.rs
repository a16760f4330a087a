//! What a user must know about a plan before submitting it.

use sask_facts::Memory;
use sask_facts::site::{KnownBound, Routing, SiteOption};

use super::{JobContext, PlanResponse, list_absent_options};
use crate::slurm::hardware::GpuModel;
use crate::solver::{Adjustment, Batching, PartialCommand};

/// A way in which a plan differs from the question, or may surprise.
pub enum PlanNote<'a> {
    Adjusted(Adjustment),
    /// The runs of a sweep, or the jobs of a chain.
    Batched(Batching),
    /// The question has a sweep, and an interactive job is a single run.
    InteractiveSingleRun,
    /// The user's command needs the generated script.
    ScriptRequired(PartialCommand),
    /// The solver, and not the user, spread the GPUs over several nodes.
    GpusOnSeveralNodes,
    /// The solver, and not the user, spread the memory over several nodes.
    SeveralNodes,
    /// The user names no GPU, and the job may get this one, which does not run CUDA.
    OtherVendor(GpuModel),
    IdleGpus,
    /// `MaxMemPerCPU` raises the job to this many CPUs.
    CpusRaisedByMemory(u64),
    ExclusiveNodes,
    Preemptible,
    SwitchesArePreference,
    /// sask assumes that the site routes this much memory per node to its large-memory nodes.
    AssumedMemoryThreshold(Memory),
    MissingRequiredOption(SiteOption),
    MissingAdvisedOption(SiteOption),
    /// The admin's note on the partition.
    SiteNote(&'a str),
}

impl<'a> PlanResponse<'a> {
    pub fn list_notes(&self) -> Vec<PlanNote<'a>> {
        let (plan, JobContext { site, request, .. }) = (self.plan(), &self.job);
        let (job, allocation) = (&plan.job, plan.allocation());
        let is_spread_by_solver = request
            .nodes
            .or(request.gpus_per_node)
            .or(request.tasks_per_node)
            .is_none()
            && plan.node_count() > 1;
        let is_spread_for_memory = !job.requests_gpus()
            && job.nodes.is_some()
            && request.tasks.or(request.cores).is_none();
        let other_vendor = plan
            .gpus()
            .filter_map(GpuModel::identify_gpu)
            .find(|model| model.vendor != GpuModel::DEFAULT_VENDOR);
        let is_exclusive_by_policy = allocation.is_some_and(|allocation| allocation.is_exclusive)
            && !request.exclusive
            && plan.batching == Batching::Single;
        let is_routed_by_memory = site.rules.routing == Routing::Automatic
            && job.memory.is_some()
            && !job.requests_gpus();
        let memory_threshold =
            site.nodes
                .iter()
                .filter(|_| is_routed_by_memory)
                .find_map(|group| match group.memory {
                    KnownBound::Under(size) => Some(size),
                    _ => None,
                });
        let batching_note = match plan.batching {
            Batching::Single if job.array.is_none() => request
                .sweep
                .as_ref()
                .map(|_| PlanNote::InteractiveSingleRun),
            batching => Some(PlanNote::Batched(batching)),
        };
        let conditional_notes = [
            batching_note,
            self.check_command_is_whole_job()
                .err()
                .filter(|reason| {
                    matches!(
                        reason,
                        PartialCommand::Multiline | PartialCommand::UnknownParallelProgram
                    )
                })
                .map(PlanNote::ScriptRequired),
            (is_spread_by_solver && job.requests_gpus()).then_some(PlanNote::GpusOnSeveralNodes),
            (is_spread_by_solver && is_spread_for_memory).then_some(PlanNote::SeveralNodes),
            other_vendor
                .filter(|_| request.gpu.any_of.is_empty())
                .map(PlanNote::OtherVendor),
            plan.leaves_gpus_idle().then_some(PlanNote::IdleGpus),
            allocation
                .filter(|allocation| allocation.is_raised_by_memory)
                .map(|allocation| PlanNote::CpusRaisedByMemory(allocation.cpus)),
            is_exclusive_by_policy.then_some(PlanNote::ExclusiveNodes),
            plan.is_preemptible().then_some(PlanNote::Preemptible),
            request.islands.map(|_| PlanNote::SwitchesArePreference),
            memory_threshold.map(PlanNote::AssumedMemoryThreshold),
        ];
        (plan.adjustments.iter().cloned().map(PlanNote::Adjusted))
            .chain(conditional_notes.into_iter().flatten())
            .chain(
                list_absent_options(&site.rules.required, plan)
                    .map(PlanNote::MissingRequiredOption),
            )
            .chain(
                list_absent_options(&site.rules.advised, plan).map(PlanNote::MissingAdvisedOption),
            )
            .chain(plan.partition.note.as_deref().map(PlanNote::SiteNote))
            .collect()
    }
}
