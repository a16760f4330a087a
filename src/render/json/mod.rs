//! A response as one line of JSON. `docs/json.md` lists the keys.

mod job;
mod partition;

use std::ops::Range;

use sask_index_build::page::Block;
use serde_json::{Value, json};

use super::question::describe_ambiguity;
use super::violation::describe_unknown_limit;
use super::{CitationStyle, Part, TerminalStyle, render_response, sanitize, why};
use crate::assistant::{Response, ResponseBody, ResponseKind};
use crate::explain::why::JobDiagnosis;
use crate::question::Ambiguity;
use crate::search::SearchHit;

/// Ends in a line feed. The `text` is wrapped as `style` says, but JSON is UTF-8 in any locale.
pub fn format_response_json(response: &Response, style: &TerminalStyle) -> String {
    let parts = render_response(response, &CitationStyle::default());
    let hits = response
        .list_ranked_sections()
        .into_iter()
        .map(|citation| &citation.hit);
    let mut object = build_common_object(response.kind(), &parts, hits, style);
    if let Some(command) = response.command() {
        object["command"] = command.into();
    }
    match &response.body {
        ResponseBody::Plan(plan) => job::add_plan(&mut object, plan),
        ResponseBody::Infeasible(infeasible) => job::add_infeasibility(&mut object, infeasible),
        ResponseBody::JobSurvey(survey) => job::add_survey(&mut object, survey),
        ResponseBody::Clarification { text, ambiguities } => {
            object["ambiguities"] = ambiguities
                .iter()
                .map(|ambiguity| build_ambiguity(text, ambiguity))
                .collect();
        }
        ResponseBody::Fact(fact) => {
            object["partitions"] = fact
                .scope
                .partitions
                .iter()
                .map(partition::build_partition)
                .collect();
        }
        ResponseBody::Partitions { tables, .. } => {
            object["partitions"] = partition::build_table_rows(tables)
        }
        ResponseBody::JobDiagnosis { diagnosis, .. } => add_diagnosis(&mut object, diagnosis),
        ResponseBody::UnknownJob(_) => object["jobs"] = json!([]),
        ResponseBody::Documentation(_)
        | ResponseBody::Explanation { .. }
        | ResponseBody::FactSurvey(_)
        | ResponseBody::NoJob => {}
    }
    if let Some(age) = response.stale_data.as_ref().and_then(|data| data.age) {
        object["data_age_seconds"] = age.as_secs().into();
    }
    serialize(object)
}

/// A man page as a `docs` answer.
pub fn format_page_json(parts: &[Part], hit: Option<&SearchHit>, style: &TerminalStyle) -> String {
    serialize(build_common_object(
        ResponseKind::Docs,
        parts,
        hit.into_iter(),
        style,
    ))
}

fn build_common_object<'a>(
    kind: ResponseKind,
    parts: &[Part],
    hits: impl Iterator<Item = &'a SearchHit>,
    style: &TerminalStyle,
) -> Value {
    let text = super::format_parts(
        parts,
        &TerminalStyle {
            colour: false,
            ascii: false,
            ..*style
        },
    );
    let mut object = json!({ "kind": kind, "text": text.trim_end(), "unverified": [], "hits": hits.collect::<Vec<_>>() });
    let tables = parts.iter().filter_map(|part| match part {
        Part::Block(Block::Table { header, rows }) => {
            Some(json!({ "header": header, "rows": rows }))
        }
        _ => None,
    });
    let tables: Vec<_> = tables.collect();
    if !tables.is_empty() {
        object["tables"] = tables.into();
    }
    object
}

/// `start` and `end` count the bytes of the question.
fn build_span(text: &str, span: &Range<usize>) -> Value {
    json!({ "start": span.start, "end": span.end, "text": text.get(span.clone()) })
}

fn build_ambiguity(text: &str, ambiguity: &Ambiguity) -> Value {
    let spans: Vec<_> = ambiguity
        .spans
        .iter()
        .map(|span| build_span(text, span))
        .collect();
    json!({
        "message": describe_ambiguity(text, ambiguity),
        "span": spans.first(),
        "spans": spans,
        "choices": ambiguity.choices,
    })
}

fn add_diagnosis(object: &mut Value, diagnosis: &JobDiagnosis) {
    let record = &diagnosis.record;
    object["jobs"] = json!([{ "id": record.id, "name": record.name, "state": record.state.to_string(), "reason": record.reason }]);
    if let Some(resubmission) = diagnosis.resubmission() {
        object["unverified"] = why::list_unverified_limits(resubmission).into();
        object["changed_options"] = resubmission.change.options.clone().into();
        if let Some(arguments) = &resubmission.change.update_arguments {
            object["update_command"] = crate::util::shell::join_quoted(arguments).into();
        }
        if let Some(name) = &resubmission.partition {
            object["partition"] = name.as_str().into();
        }
    }
}

fn list_unverified_limits(plan: &crate::solver::Plan) -> Value {
    plan.report
        .unknown_limits
        .iter()
        .map(describe_unknown_limit)
        .collect()
}

fn serialize(mut object: Value) -> String {
    sanitize_strings(&mut object);
    object.to_string() + "\n"
}

fn sanitize_strings(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let std::borrow::Cow::Owned(sanitized) = sanitize(text) {
                *text = sanitized;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(sanitize_strings),
        Value::Object(fields) => fields.values_mut().for_each(sanitize_strings),
        _ => {}
    }
}
