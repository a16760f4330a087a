//! A response as data. `render` turns it into text or JSON, and no other code reads that text.

use sask_facts::Site;
use sask_facts::site::SiteOption;
use serde::Serialize;

use super::{
    DocumentationResponse, FactResponse, InfeasibleResponse, JobSurvey, PartitionTable,
    PlanResponse, SurveyResult,
};
use crate::explain::Explanation;
use crate::explain::why::{JobDiagnosis, Remedy};
use crate::question::{Ambiguity, OutputForm};
use crate::search::Citation;
use crate::site::StaleData;
use crate::util::shell;

pub struct Response<'a> {
    pub body: ResponseBody<'a>,
    pub site_notice: Option<SiteNotice<'a>>,
    /// For a refusal, the age of limits that could not be refreshed.
    pub stale_data: Option<StaleData>,
    /// The form that the question itself asks for, as with "as a script".
    pub requested_form: Option<OutputForm>,
}

pub enum ResponseBody<'a> {
    Plan(Box<PlanResponse<'a>>),
    Infeasible(Box<InfeasibleResponse<'a>>),
    Clarification {
        /// The question, which the spans of `ambiguities` index.
        text: String,
        ambiguities: Vec<Ambiguity>,
    },
    Fact(Box<FactResponse<'a>>),
    Documentation(DocumentationResponse),
    /// A pasted message, with the site whose limits bear on it.
    Explanation {
        explanation: Box<Explanation>,
        site: Option<&'a Site>,
    },
    /// `step_name` is the step that the user asked about.
    JobDiagnosis {
        diagnosis: Box<JobDiagnosis<'a>>,
        step_name: Option<&'a str>,
    },
    /// Slurm has no record of the job with this id.
    UnknownJob(&'a str),
    Partitions {
        tables: Vec<PartitionTable<'a>>,
        /// No site is selected, so each known site has a table.
        is_survey: bool,
    },
    JobSurvey(Box<JobSurvey<'a>>),
    /// Each site's id and response.
    FactSurvey(Vec<(&'a str, FactResponse<'a>)>),
    /// The line asks for the last job, and there is none.
    NoJob,
}

/// Which site answered, where the user may expect another.
pub enum SiteNotice<'a> {
    /// The conversation has moved to this site, or back from another.
    Changed(&'a Site),
    /// The question names the site `named`, but `site` is selected.
    NotNamedSite { site: &'a Site, named: String },
}

/// Why a response has no command or script that can be submitted as it is.
pub enum Incompleteness {
    /// The job is impossible or unclear.
    Unanswered,
    /// The response is not about one job on one site.
    NotAJob,
    /// The site requires these options, and only the user can supply them.
    MissingOptions(Vec<SiteOption>),
    Interactive,
    /// The job needs its generated script.
    PartialCommand(crate::solver::PartialCommand),
}

/// The JSON key `kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ResponseKind {
    Plan,
    Impossible,
    Clarify,
    Fact,
    Docs,
    None,
}

impl<'a> Response<'a> {
    pub fn new(body: ResponseBody<'a>) -> Self {
        Self {
            body,
            site_notice: None,
            stale_data: None,
            requested_form: None,
        }
    }

    pub fn kind(&self) -> ResponseKind {
        match &self.body {
            ResponseBody::Plan(plan) if plan.is_rejected_by_slurm() => ResponseKind::Impossible,
            ResponseBody::Plan(_) => ResponseKind::Plan,
            ResponseBody::Infeasible(_) => ResponseKind::Impossible,
            ResponseBody::Clarification { .. } => ResponseKind::Clarify,
            ResponseBody::Fact(_) | ResponseBody::FactSurvey(_) => ResponseKind::Fact,
            ResponseBody::Documentation(response) if response.excerpt.is_some() => {
                ResponseKind::Docs
            }
            ResponseBody::Explanation { .. } => ResponseKind::Docs,
            ResponseBody::JobDiagnosis { diagnosis, .. } => match diagnosis.remedy {
                Some(Remedy::Resubmit(_)) => ResponseKind::Plan,
                Some(Remedy::Infeasible { .. }) => ResponseKind::Impossible,
                None => ResponseKind::Docs,
            },
            ResponseBody::Partitions { tables, .. }
                if tables.iter().any(|table| table.site.has_partitions()) =>
            {
                ResponseKind::Fact
            }
            ResponseBody::JobSurvey(survey) => {
                let mut results = survey.rows.iter().map(|row| &row.result);
                match results.any(|result| matches!(result, SurveyResult::Feasible { .. })) {
                    true => ResponseKind::Fact,
                    false => ResponseKind::Impossible,
                }
            }
            ResponseBody::Documentation(_)
            | ResponseBody::Partitions { .. }
            | ResponseBody::UnknownJob(_)
            | ResponseBody::NoJob => ResponseKind::None,
        }
    }

    /// The plan, unless Slurm has rejected it.
    pub fn plan(&self) -> Option<&PlanResponse<'a>> {
        match &self.body {
            ResponseBody::Plan(plan) if !plan.is_rejected_by_slurm() => Some(plan),
            _ => None,
        }
    }

    /// The command to submit, quoted for a shell.
    pub fn command(&self) -> Option<String> {
        match &self.body {
            ResponseBody::JobDiagnosis { diagnosis, .. } => Some(shell::join_quoted(
                diagnosis.resubmission()?.arguments.as_ref().ok()?,
            )),
            _ => self.plan().map(PlanResponse::command),
        }
    }

    /// For `--line`: the command, if it is the whole job.
    pub fn get_complete_command(&self) -> Result<String, Incompleteness> {
        match self.get_complete_plan() {
            Ok(plan) => plan
                .check_command_is_whole_job()
                .map(|()| plan.command())
                .map_err(Incompleteness::PartialCommand),
            // A corrected job without a command explains why it has none.
            Err(Incompleteness::NotAJob) if self.kind() == ResponseKind::Plan => {
                self.command().ok_or(Incompleteness::Unanswered)
            }
            Err(Incompleteness::NotAJob) => self.command().ok_or(Incompleteness::NotAJob),
            Err(cause) => Err(cause),
        }
    }

    /// For `--script`.
    pub fn get_complete_script(&self) -> Result<String, Incompleteness> {
        self.get_complete_plan()?
            .write_script()
            .ok_or(Incompleteness::Interactive)
    }

    fn get_complete_plan(&self) -> Result<&PlanResponse<'a>, Incompleteness> {
        let plan = self.plan().ok_or(match self.kind() {
            ResponseKind::Impossible | ResponseKind::Clarify => Incompleteness::Unanswered,
            _ => Incompleteness::NotAJob,
        })?;
        match plan.list_missing_options() {
            options if options.is_empty() => Ok(plan),
            options => Err(Incompleteness::MissingOptions(options)),
        }
    }

    /// Whether it denies something on the strength of the site's configuration.
    pub(super) fn is_refusal(&self) -> bool {
        match &self.body {
            ResponseBody::Infeasible(_) => true,
            ResponseBody::Fact(fact) => fact.is_denial(),
            _ => false,
        }
    }

    /// The sections that the text cites with their location, in the order in which it does.
    pub fn list_cited_sections(&self) -> Vec<&Citation> {
        match &self.body {
            ResponseBody::Plan(plan) if plan.is_rejected_by_slurm() => Vec::new(),
            ResponseBody::Plan(plan) => plan.job.list_citations(),
            ResponseBody::Infeasible(infeasible) => infeasible.job.list_citations(),
            ResponseBody::Fact(fact) => fact.citations.iter().collect(),
            ResponseBody::Documentation(response) => response
                .excerpt
                .iter()
                .map(|excerpt| &excerpt.citation)
                .chain(&response.related)
                .collect(),
            ResponseBody::Explanation { explanation, .. } => explanation
                .site_passage
                .iter()
                .map(|passage| &passage.citation)
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The sections behind the response, best first.
    pub fn list_ranked_sections(&self) -> Vec<&Citation> {
        match &self.body {
            ResponseBody::Plan(plan) if plan.is_rejected_by_slurm() => Vec::new(),
            ResponseBody::Plan(plan) => plan.job.list_ranked_sections(),
            ResponseBody::Infeasible(infeasible) => infeasible.job.list_ranked_sections(),
            ResponseBody::Documentation(response) => response.ranked.iter().collect(),
            ResponseBody::Explanation { explanation, .. } => explanation.list_citations(),
            ResponseBody::JobDiagnosis { diagnosis, .. } => diagnosis
                .entry
                .iter()
                .map(|entry| &entry.citation)
                .collect(),
            _ => self.list_cited_sections(),
        }
    }
}
