//! One question answered for every known site.

use anyhow::Result;
use sask_facts::Site;

use super::{FactResponse, ResponseBody, search_documentation};
use crate::question::{Intent, Question};
use crate::site::LoadedSite;
use crate::solver::request::Request;
use crate::solver::{Infeasibility, Plan, SolveResult, solve};

pub struct JobSurvey<'a> {
    /// The question and its request, as the first site that sees a job reads them.
    pub question: Question,
    pub request: Request,
    pub rows: Vec<SurveyRow<'a>>,
}

pub struct SurveyRow<'a> {
    pub site_id: &'a str,
    pub site: &'a Site,
    pub result: SurveyResult<'a>,
}

pub enum SurveyResult<'a> {
    Feasible {
        request: Request,
        plan: Box<Plan<'a>>,
    },
    Infeasible {
        request: Request,
        infeasibility: Infeasibility<'a>,
    },
    /// With this site's names, the question is not a complete job.
    NotAJob,
}

/// With no site selected, sask picks none: a job or a fact is answered for each, and any other
/// question from the general manual.
pub(super) fn respond_on_all_sites<'a>(
    sites: impl Iterator<Item = &'a LoadedSite>,
    question: &Question,
) -> Result<ResponseBody<'a>> {
    let questions: Vec<_> = sites
        .map(|loaded| (loaded, question.reparse_for_site(&loaded.site)))
        .collect();
    for (_, question) in &questions {
        if let Intent::Job(request) = &question.intent {
            let (question, request) = (question.clone(), request.clone());
            let rows = questions
                .into_iter()
                .map(|(loaded, question)| solve_on_site(loaded, question))
                .collect();
            return Ok(ResponseBody::JobSurvey(Box::new(JobSurvey {
                question,
                request,
                rows,
            })));
        }
    }
    let mut facts = Vec::new();
    for (loaded, Question { text, intent, .. }) in questions {
        match intent {
            Intent::Ambiguous(ambiguities) => {
                return Ok(ResponseBody::Clarification { text, ambiguities });
            }
            Intent::Fact(fact) => {
                facts.push((loaded.id.as_str(), FactResponse::new(loaded, &fact)?))
            }
            Intent::Job(_) | Intent::Docs => {}
        }
    }
    if facts.is_empty() {
        return Ok(ResponseBody::Documentation(search_documentation(
            None,
            &question.text,
        )?));
    }
    Ok(ResponseBody::FactSurvey(facts))
}

fn solve_on_site(loaded: &LoadedSite, question: Question) -> SurveyRow<'_> {
    let result = match question.intent {
        Intent::Job(request) => match solve(&loaded.site, &request) {
            SolveResult::Feasible(solution) => SurveyResult::Feasible {
                request,
                plan: solution.plan,
            },
            SolveResult::Infeasible(infeasibility) => SurveyResult::Infeasible {
                request,
                infeasibility,
            },
        },
        _ => SurveyResult::NotAJob,
    };
    SurveyRow {
        site_id: &loaded.id,
        site: &loaded.site,
        result,
    }
}
