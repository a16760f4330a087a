//! Words for one question answered for every known site, as one table.

use super::request::render_understood;
use super::{Part, fact, infeasible};
use crate::assistant::{FactResponse, JobSurvey, SurveyResult};
use crate::util::shell;

const HINT: &str = "Add --site ID, or set SASK_SITE, for the whole answer on one site.";

pub(super) fn render_job_survey(survey: &JobSurvey) -> Vec<Part> {
    let rows = survey.rows.iter().map(|row| {
        let (verdict, detail) = match &row.result {
            SurveyResult::Feasible { request, plan } => {
                let name = if plan.partition.name.is_empty() {
                    "yes"
                } else {
                    &plan.partition.name
                };
                let suffix = if plan.report.unknown_limits.is_empty() {
                    ""
                } else {
                    " (unverified)"
                };
                (
                    format!("{name}{suffix}"),
                    shell::join_quoted(plan.list_options(request)),
                )
            }
            SurveyResult::Infeasible {
                request,
                infeasibility,
            } => (
                "no".to_owned(),
                infeasible::summarize_infeasibility(row.site, request, infeasibility),
            ),
            SurveyResult::NotAJob => (
                "unclear".to_owned(),
                "the question reads otherwise here".to_owned(),
            ),
        };
        vec![row.site_id.to_owned(), verdict, detail]
    });
    let table = Part::table(&["Site", "Fits", "Options, or why not"], rows.collect());
    render_understood(&survey.question, &survey.request)
        .chain([table, Part::paragraph(HINT)])
        .collect()
}

pub(super) fn render_fact_survey(facts: &[(&str, FactResponse)]) -> Vec<Part> {
    let rows = facts
        .iter()
        .map(|(site_id, response)| vec![site_id.to_string(), fact::summarize_fact(response)]);
    vec![
        Part::table(&["Site", "Answer"], rows.collect()),
        Part::paragraph(HINT),
    ]
}
