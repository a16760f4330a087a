//! The response to a job: a plan, or the reasons that there is none.

mod defaults;
mod inherited;
mod notes;

use anyhow::Result;
use sask_facts::Site;
use sask_facts::site::{Routing, SiteOption, SourceSection};

pub use defaults::{AppliedDefaults, DefaultedMemory};
pub use notes::PlanNote;

use super::documentation::{DocumentationResponse, cite_sources, search_briefly};
use super::response::ResponseBody;
use crate::limits::{UnknownLimit, has_option};
use crate::question::Question;
use crate::search::Citation;
use crate::site::{LoadedSite, SiteSelection};
use crate::slurm::test_only::{TestOnlyVerdict, test_submission};
use crate::solver::request::Request;
use crate::solver::{
    Adjustment, Batching, Infeasibility, LayoutError, Plan, RankingCriterion, Solution,
    SolveResult, script, solve,
};

/// What a plan and a refusal have in common.
pub struct JobContext<'a> {
    pub site: &'a Site,
    pub question: Question,
    pub request: Request,
    /// The sections that state the limits behind the response.
    pub citations: Vec<Citation>,
    /// For a job that is also a how-to question.
    pub documentation: Option<DocumentationResponse>,
}

pub struct PlanResponse<'a> {
    pub job: JobContext<'a>,
    pub solution: Solution<'a>,
    /// Set if `--verify` was given.
    pub verification: Option<Verification>,
}

pub struct InfeasibleResponse<'a> {
    pub job: JobContext<'a>,
    pub infeasibility: Infeasibility<'a>,
}

/// The result of `--verify`.
pub enum Verification {
    Verdict(TestOnlyVerdict),
    SlurmNotConfigured,
    /// This machine is not known to belong to the plan's site.
    OtherCluster,
    /// With the error message.
    SbatchFailed(String),
}

/// Why a plan has its partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanReason {
    /// The site routes the job there.
    Routed,
    NoPublishedPartitions,
    /// The user names it.
    Named,
    /// Others fit too, and this criterion decides.
    Ranked(RankingCriterion),
    OnlyWithGpus,
    OnlyFit,
}

pub(super) fn respond<'a>(
    loaded: &'a LoadedSite,
    question: &Question,
    request: &Request,
    is_local_cluster: bool,
) -> Result<ResponseBody<'a>> {
    let request = &inherited::inherit_accounting(request, is_local_cluster);
    let (site, pack) = (&loaded.site, loaded.pack.as_ref());
    let result = solve(site, request);
    let sources = match &result {
        SolveResult::Feasible(solution) => list_plan_sources(site, request, &solution.plan),
        SolveResult::Infeasible(infeasibility) => {
            let nearest = infeasibility
                .rejections
                .first()
                .filter(|nearest| nearest.layout_error.is_none());
            let source = nearest.and_then(|rejection| rejection.partition.source.as_ref());
            [source.or(site.sources.partitions.as_ref()), None]
        }
    };
    let job = JobContext {
        site,
        question: question.clone(),
        request: request.clone(),
        citations: cite_sources(pack, sources.into_iter().flatten())?,
        documentation: question
            .includes_docs
            .then(|| search_briefly(pack, &question.search_text))
            .transpose()?
            .flatten(),
    };
    Ok(match result {
        SolveResult::Feasible(solution) => ResponseBody::Plan(Box::new(PlanResponse {
            job,
            solution,
            verification: None,
        })),
        SolveResult::Infeasible(infeasibility) => {
            ResponseBody::Infeasible(Box::new(InfeasibleResponse { job, infeasibility }))
        }
    })
}

/// The section on the partition, and the one on what is special about the job.
fn list_plan_sources<'a>(
    site: &'a Site,
    request: &Request,
    plan: &Plan<'a>,
) -> [Option<&'a SourceSection>; 2] {
    let sources = &site.sources;
    let is_selected_by_memory = plan.adjustments.iter().any(|adjustment| {
        matches!(
            adjustment,
            Adjustment::ConstraintForMemory | Adjustment::WholeNodeMemory(_)
        )
    });
    let group = plan
        .allocation()
        .and_then(|allocation| allocation.groups.first())
        .filter(|_| is_selected_by_memory);
    let specific_source = match plan.batching {
        Batching::Packed { .. } => sources.packing.as_ref(),
        Batching::Chain { .. } => sources.long_jobs.as_ref(),
        _ if plan.job.array.is_some() => sources.arrays.as_ref(),
        _ if request.islands.is_some() => sources.islands.as_ref(),
        _ if request.interactive.is_some() => sources.interactive.as_ref(),
        _ => group.and_then(|group| group.source.as_ref()),
    };
    [
        plan.partition
            .source
            .as_ref()
            .or(sources.partitions.as_ref()),
        specific_source,
    ]
}

impl JobContext<'_> {
    pub(super) fn list_citations(&self) -> Vec<&Citation> {
        let excerpts = self
            .documentation
            .iter()
            .flat_map(|documentation| &documentation.excerpt);
        self.citations
            .iter()
            .chain(excerpts.map(|excerpt| &excerpt.citation))
            .collect()
    }

    pub(super) fn list_ranked_sections(&self) -> Vec<&Citation> {
        let found = self.documentation.iter().flat_map(|documentation| {
            let origin = documentation.ranked.first().map(|best| best.hit.origin);
            documentation
                .ranked
                .iter()
                .take_while(move |citation| Some(citation.hit.origin) == origin)
        });
        found.chain(&self.citations).collect()
    }
}

impl<'a> PlanResponse<'a> {
    pub fn plan(&self) -> &Plan<'a> {
        &self.solution.plan
    }

    /// The `sbatch`, `srun` or `salloc` command, quoted for a shell.
    pub fn command(&self) -> String {
        self.plan().format_command(self.job.site, &self.job.request)
    }

    pub fn check_command_is_whole_job(&self) -> Result<(), crate::solver::PartialCommand> {
        self.plan()
            .check_command_is_whole_job(self.job.site, &self.job.request)
    }

    /// The command's options, one unquoted word each.
    pub fn options(&self) -> Vec<String> {
        self.plan().list_options(&self.job.request)
    }

    /// The batch script, unless the job is interactive.
    pub fn write_script(&self) -> Option<String> {
        let JobContext { site, request, .. } = &self.job;
        request
            .interactive
            .is_none()
            .then(|| script::generate_script(site, request, self.plan()))
    }

    /// The options that the site requires and only the user can supply.
    pub fn list_missing_options(&self) -> Vec<SiteOption> {
        list_absent_options(&self.job.site.rules.required, self.plan()).collect()
    }

    pub fn find_reason(&self) -> PlanReason {
        let (plan, JobContext { site, request, .. }) = (self.plan(), &self.job);
        let mut visible_rejections = self
            .solution
            .rejections
            .iter()
            .filter(|rejection| !rejection.partition.hidden);
        let is_gpu_unknown = plan
            .report
            .unknown_limits
            .iter()
            .any(|limit| matches!(limit, UnknownLimit::GpuModel | UnknownLimit::GpuMemory));
        if site.rules.routing == Routing::Automatic && plan.job.partitions.is_empty() {
            PlanReason::Routed
        } else if plan.partition.name.is_empty() {
            PlanReason::NoPublishedPartitions
        } else if !request.partitions.is_empty() {
            PlanReason::Named
        } else if let Some(criterion) = self.solution.deciding_criterion {
            PlanReason::Ranked(criterion)
        } else if request.requests_gpus()
            && !is_gpu_unknown
            && visible_rejections.all(|rejection| {
                matches!(
                    rejection.layout_error,
                    Some(LayoutError::NoGpus | LayoutError::NoMatchingGpus)
                )
            })
        {
            PlanReason::OnlyWithGpus
        } else {
            PlanReason::OnlyFit
        }
    }

    /// What `sbatch --test-only` printed, if it rejected the plan.
    pub fn find_rejection_messages(&self) -> Option<&[String]> {
        match &self.verification {
            Some(Verification::Verdict(TestOnlyVerdict::Rejected(messages))) => Some(messages),
            _ => None,
        }
    }

    pub fn is_rejected_by_slurm(&self) -> bool {
        self.find_rejection_messages().is_some()
    }

    /// Asks `sbatch --test-only` about the plan, if `selection` is this machine's cluster.
    pub(super) fn verify(&mut self, selection: &SiteSelection) {
        self.verification = Some(if !crate::slurm::is_configured() {
            Verification::SlurmNotConfigured
        } else if selection.local.is_none() {
            Verification::OtherCluster
        } else {
            test_submission(&self.options())
                .map_or_else(Verification::SbatchFailed, Verification::Verdict)
        });
    }
}

/// Those of `options` that the plan lacks. The solver always supplies the partition.
fn list_absent_options(options: &[SiteOption], plan: &Plan) -> impl Iterator<Item = SiteOption> {
    options
        .iter()
        .copied()
        .filter(|option| *option != SiteOption::Partition && !has_option(&plan.job, *option))
}

impl InfeasibleResponse<'_> {
    /// The site's advice on long jobs, if the nearest miss exceeds a time limit.
    pub fn find_long_job_advice(&self) -> Option<&str> {
        self.infeasibility
            .rejections
            .first()?
            .exceeded_time_limit()?;
        self.job.site.rules.long_jobs.as_deref()
    }
}
