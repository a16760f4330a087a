//! Words a [`Response`] as a list of [`Part`]s.

use super::quantity::capitalize;
use super::question::describe_ambiguity;
use super::site::format_stale_data;
use super::{
    CitationStyle, Part, documentation, explanation, fact, infeasible, partitions, plan, survey,
    why,
};
use crate::assistant::{Incompleteness, Response, ResponseBody, SiteNotice};
use crate::question::Ambiguity;

/// More would bury the first, which is the one that a short reply answers.
const MAX_SHOWN_AMBIGUITIES: usize = 3;

/// The whole response, which starts with its command if it has one.
pub fn render_response(response: &Response, citation_style: &CitationStyle) -> Vec<Part> {
    response
        .command()
        .map(Part::Command)
        .into_iter()
        .chain(render_without_command(response, citation_style))
        .collect()
}

/// What accompanies a command or a script that is printed by itself.
pub fn render_without_command(response: &Response, citation_style: &CitationStyle) -> Vec<Part> {
    let (headline, details) = match &response.body {
        ResponseBody::Plan(plan) => match plan.find_rejection_messages() {
            Some(messages) => (
                Some("Slurm refuses this job.".to_owned()),
                plan::render_rejection_by_slurm(plan, messages),
            ),
            None => (None, plan::render_plan(plan, citation_style)),
        },
        ResponseBody::Infeasible(infeasible) => (
            Some(infeasible::format_headline(infeasible)),
            infeasible::render_infeasible(infeasible, citation_style),
        ),
        ResponseBody::Clarification { text, ambiguities } => {
            (None, render_clarification(text, ambiguities))
        }
        ResponseBody::Fact(fact) => (None, fact::render_fact(fact, citation_style)),
        ResponseBody::Documentation(found) => (
            None,
            documentation::render_documentation(found, citation_style),
        ),
        ResponseBody::Explanation { explanation, site } => (
            None,
            explanation::render_explanation(explanation, *site, citation_style),
        ),
        ResponseBody::JobDiagnosis {
            diagnosis,
            step_name,
        } => (None, why::render_job_diagnosis(diagnosis, *step_name)),
        ResponseBody::UnknownJob(job_id) => (None, why::render_unknown_job(job_id)),
        ResponseBody::Partitions { tables, is_survey } => {
            (None, partitions::render_tables(tables, *is_survey))
        }
        ResponseBody::JobSurvey(job_survey) => (None, survey::render_job_survey(job_survey)),
        ResponseBody::FactSurvey(facts) => (None, survey::render_fact_survey(facts)),
        ResponseBody::NoJob => (
            None,
            vec![Part::paragraph("There is no job yet. Describe one first.")],
        ),
    };
    // The site comes first among a job's fields, and after any other response.
    let is_job = matches!(
        response.body,
        ResponseBody::Plan(_) | ResponseBody::Infeasible(_)
    );
    let notice = response.site_notice.as_ref().map(render_site_notice);
    let (leading_notice, trailing_notice) = if is_job {
        (notice, None)
    } else {
        (None, notice)
    };
    let data_age = response
        .stale_data
        .as_ref()
        .map(|data| Part::field("Data age", capitalize(format_stale_data(data)) + "."));
    (headline.map(Part::Heading).into_iter())
        .chain(leading_notice)
        .chain(details)
        .chain(trailing_notice)
        .chain(data_age)
        .collect()
}

/// Why there is no command or script to print. `None` if the response says so itself.
pub fn describe_incompleteness(cause: &Incompleteness) -> Option<String> {
    Some(match cause {
        Incompleteness::Unanswered => return None,
        Incompleteness::NotAJob => {
            "there is no command or script to print: that takes one job, on one site".to_owned()
        }
        Incompleteness::MissingOptions(options) => {
            let options: Vec<_> = options
                .iter()
                .map(|option| format!("--{}", option.as_str()))
                .collect();
            format!(
                "the plan is not complete: add {} to the question",
                options.join(" and ")
            )
        }
        Incompleteness::PartialCommand(reason) => {
            super::question::describe_partial_command(*reason)
        }
        Incompleteness::Interactive => {
            "an interactive job has a command, and no batch script".to_owned()
        }
    })
}

fn render_site_notice(notice: &SiteNotice) -> Part {
    let text = match notice {
        SiteNotice::Changed(site) => site.name.clone(),
        SiteNotice::NotNamedSite { site, named } => {
            format!(
                "This answer is for {}, not for {named}. To ask {named}, give --site {named}.",
                site.name
            )
        }
    };
    Part::field("Site", text)
}

fn render_clarification(text: &str, ambiguities: &[Ambiguity]) -> Vec<Part> {
    let shown = &ambiguities[..ambiguities.len().min(MAX_SHOWN_AMBIGUITIES)];
    let mut spans: Vec<_> = shown
        .iter()
        .flat_map(|ambiguity| ambiguity.spans.clone())
        .collect();
    spans.sort_by_key(|span| span.start);
    let underlined = (!spans.is_empty()).then(|| Part::Underlined {
        text: text.to_owned(),
        spans,
    });
    let questions = shown
        .iter()
        .map(|ambiguity| Part::paragraph(describe_ambiguity(text, ambiguity)));
    underlined.into_iter().chain(questions).collect()
}
