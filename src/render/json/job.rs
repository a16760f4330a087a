//! The JSON keys of plans and infeasible jobs.

use sask_facts::Site;
use sask_facts::site::{Partition, Resource};
use serde_json::{Map, Value, json};

use super::{build_span, list_unverified_limits};
use crate::assistant::{InfeasibleResponse, JobSurvey, PlanReason, PlanResponse, SurveyResult};
use crate::limits::{Comparison, LimitQuantity, LimitScope, LimitSource, OptionGroup, Violation};
use crate::question::Question;
use crate::render::infeasible::{describe_alternative, describe_layout_error};
use crate::render::violation::ViolationContext;
use crate::solver::request::{MemoryScope, Request};
use crate::solver::{Alternative, Infeasibility, LayoutError, Plan, Rejection, Relaxation};

pub(super) fn add_plan(object: &mut Value, response: &PlanResponse) {
    let (job, plan) = (&response.job, response.plan());
    add_request(object, &job.question, &job.request);
    if let Some(messages) = response.find_rejection_messages() {
        let violation = json!({
            "partition": get_name(plan.partition), "limit": "submission", "requested": null, "maximum": null,
            "source": "slurm", "message": messages.join("\n"),
        });
        object["violations"] = json!([violation]);
        object["alternatives"] = json!([]);
        return;
    }
    object["options"] = response.options().into();
    object["needs_script"] = plan
        .check_command_is_whole_job(job.site, &job.request)
        .is_err()
        .into();
    object["unverified"] = list_unverified_limits(plan);
    object["reason"] = match response.find_reason() {
        PlanReason::Ranked(criterion) => json!(criterion),
        reason => json!(reason),
    };
    let missing: Vec<_> = response
        .list_missing_options()
        .iter()
        .map(|option| format!("--{}", option.as_str()))
        .collect();
    let optional_keys = [
        ("partition", get_name(plan.partition).map(Value::from)),
        ("script", response.write_script().map(Value::from)),
        ("missing", (!missing.is_empty()).then(|| missing.into())),
    ];
    for (key, value) in optional_keys
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
    {
        object[key] = value;
    }
    let alternatives = response.solution.list_alternatives(job.site, &job.request);
    object["alternatives"] = alternatives
        .iter()
        .map(|alternative| build_alternative(job.site, alternative))
        .collect();
}

pub(super) fn add_infeasibility(object: &mut Value, response: &InfeasibleResponse) {
    let (job, infeasibility) = (&response.job, &response.infeasibility);
    add_request(object, &job.question, &job.request);
    object["violations"] = build_violations(job.site, &job.request, infeasibility);
    object["alternatives"] = infeasibility
        .alternatives
        .iter()
        .map(|alternative| build_alternative(job.site, alternative))
        .collect();
}

pub(super) fn add_survey(object: &mut Value, survey: &JobSurvey) {
    add_request(object, &survey.question, &survey.request);
    let sites = survey.rows.iter().map(|row| match &row.result {
        SurveyResult::Feasible { request, plan } => json!({
            "site": row.site_id, "kind": "plan", "command": plan.format_command(row.site, request),
            "partition": get_name(plan.partition), "unverified": list_unverified_limits(plan),
        }),
        SurveyResult::Infeasible { request, infeasibility } => json!({
            "site": row.site_id, "kind": "impossible", "violations": build_violations(row.site, request, infeasibility),
        }),
        SurveyResult::NotAJob => json!({ "site": row.site_id, "kind": "clarify" }),
    });
    object["sites"] = sites.collect();
}

fn get_name(partition: &Partition) -> Option<&str> {
    Some(partition.name.as_str()).filter(|name| !name.is_empty())
}

fn add_request(object: &mut Value, question: &Question, request: &Request) {
    object["request"] = build_request(request);
    object["ignored"] = question
        .ignored_spans
        .iter()
        .map(|span| build_span(&question.text, span))
        .collect();
}

/// Has a key only for what the question gives.
fn build_request(request: &Request) -> Value {
    let memory_scope = request.memory.map(|memory| match memory.scope {
        MemoryScope::Node => "node",
        MemoryScope::Cpu => "cpu",
        MemoryScope::Task => "task",
        MemoryScope::Gpu => "gpu",
        MemoryScope::Job => "job",
    });
    let Value::Object(mut fields) = json!({
        "minutes": request.time.map(|time| time.minutes()),
        "nodes": request.nodes,
        "gpus": request.gpus,
        "gpus_per_node": request.gpus_per_node,
        "gpus_per_task": request.gpus_per_task,
        "gpu": (!request.gpu.is_unconstrained()).then(|| request.gpu.to_string()),
        "tasks": request.tasks,
        "tasks_per_node": request.tasks_per_node,
        "tasks_per_gpu": request.tasks_per_gpu,
        "cpus_per_task": request.cpus_per_task,
        "cpus_per_gpu": request.cpus_per_gpu,
        "cores": request.cores,
        "cores_per_node": request.cores_per_node,
        "memory_mib": request.memory.map(|memory| memory.size.mib()),
        "memory_per": memory_scope,
        "constraint": request.constraint.as_ref().map(ToString::to_string),
        "excluded_features": request.excluded_features,
        "node_groups": request.node_groups,
        "partitions": request.partitions,
        "excluded_partitions": request.excluded_partitions,
        "account": request.account,
        "qos": request.qos,
        "exclusive": request.exclusive,
        "islands": request.islands,
        "interactive": request.interactive.is_some(),
        "array": request.sweep.as_ref().map(ToString::to_string),
        "other_options": request.other_gres.iter().map(|gres| format!("--gres={gres}")).chain(request.other_options.iter().cloned()).collect::<Vec<_>>(),
    }) else {
        return Map::new().into();
    };
    fields.retain(|_, value| {
        !matches!(value, Value::Null | Value::Bool(false)) && *value != json!([])
    });
    fields.into()
}

fn build_alternative(site: &Site, alternative: &Alternative) -> Value {
    let plan: &Plan = &alternative.plan;
    json!({
        "command": plan.format_command(site, &alternative.request),
        "needs_script": plan.check_command_is_whole_job(site, &alternative.request).is_err(),
        "partition": get_name(plan.partition),
        "changes": alternative.changes.iter().map(|change| name_relaxation(*change)).collect::<Vec<_>>(),
        "description": describe_alternative(alternative),
        "request": build_request(&alternative.request),
        "unverified": list_unverified_limits(plan),
    })
}

fn name_relaxation(change: Relaxation) -> Value {
    match change {
        Relaxation::Reduce(dimension, _) => return json!(dimension),
        Relaxation::Time(_) => "time",
        Relaxation::Chain => "chain",
        Relaxation::FreeNodeCount => "layout",
        Relaxation::OtherGpus => "gpu",
        Relaxation::NoGpus => "gpus",
        Relaxation::OtherNodes => "constraint",
        Relaxation::OtherPartition => "partition",
        Relaxation::OtherAccount => "account",
        Relaxation::OtherQos => "qos",
        Relaxation::NoIslands => "islands",
    }
    .into()
}

/// Nearest miss first.
fn build_violations(site: &Site, request: &Request, infeasibility: &Infeasibility) -> Value {
    let unknown_partition = infeasibility
        .unknown_partition
        .iter()
        .map(|violation| build_violation(site, request, None, violation));
    let rejections = infeasibility
        .list_visible_rejections()
        .flat_map(|rejection| {
            let violations = rejection.violations.iter().map(|violation| {
                build_violation(site, request, Some(rejection.partition), violation)
            });
            rejection
                .layout_error
                .map(|error| build_layout_violation(site, request, rejection, error))
                .into_iter()
                .chain(violations)
        });
    unknown_partition.chain(rejections).collect()
}

fn build_layout_violation(
    site: &Site,
    request: &Request,
    rejection: &Rejection,
    error: LayoutError,
) -> Value {
    let (limit, requested, maximum) = match error {
        LayoutError::NoGpus => ("gpus", request.gpus.or(request.gpus_per_node), Some(0)),
        LayoutError::NoMatchingGpus => {
            ("gpu_model", request.gpus.or(request.gpus_per_node), Some(0))
        }
        LayoutError::NoMatchingNodes => ("constraint", None, None),
        LayoutError::Islands { max_nodes } => ("island_nodes", request.nodes, Some(max_nodes)),
        LayoutError::FewerTasksThanNodes | LayoutError::FewerGpusThanNodes => {
            ("layout", None, None)
        }
    };
    let context = ViolationContext::new(&site.name, &[rejection.partition], request.units);
    json!({
        "partition": get_name(rejection.partition), "limit": limit, "requested": requested, "maximum": maximum,
        "source": "hardware", "message": describe_layout_error(error, request, context.location()),
    })
}

fn build_violation(
    site: &Site,
    request: &Request,
    partition: Option<&Partition>,
    violation: &Violation,
) -> Value {
    let context = ViolationContext::new(&site.name, partition.as_slice(), request.units);
    let mut object = json!({
        "partition": partition.and_then(get_name), "limit": name_option_group(violation.option_group()),
        "requested": null, "maximum": null, "source": "partition", "message": context.describe(violation),
    });
    if let Some(comparison) = violation.to_comparison(partition) {
        object["limit"] = name_limit(&comparison).into();
        object["requested"] = comparison.requested.into();
        object[if comparison.is_excess() {
            "maximum"
        } else {
            "minimum"
        }] = comparison.limit.into();
        object["source"] = match comparison.source {
            LimitSource::Slurm => "slurm".into(),
            LimitSource::Hardware => "hardware".into(),
            LimitSource::Partition => "partition".into(),
            LimitSource::Qos(name) => format!("qos:{name}").into(),
            LimitSource::Account(name) => format!("account:{name}").into(),
        };
    }
    object
}

fn name_option_group(group: OptionGroup) -> &'static str {
    match group {
        OptionGroup::Partition => "partition",
        OptionGroup::Account => "account",
        OptionGroup::Qos => "qos",
        OptionGroup::Time => "time",
        OptionGroup::Nodes => "nodes",
        OptionGroup::Cpus => "cpus",
        OptionGroup::Memory => "memory",
        OptionGroup::Gres => "gres",
        OptionGroup::Constraint => "constraint",
        OptionGroup::Nodelist => "nodelist",
        OptionGroup::Array => "array",
    }
}

/// `time`, `cpus_per_node`, `gpus_per_user`.
fn name_limit(comparison: &Comparison) -> String {
    let quantity = match &comparison.quantity {
        LimitQuantity::Time => "time",
        LimitQuantity::Resource(Resource::Cpus) => "cpus",
        LimitQuantity::Resource(Resource::Memory) => "memory",
        LimitQuantity::Resource(Resource::Nodes) => "nodes",
        LimitQuantity::Resource(Resource::Gpus(_)) => "gpus",
        LimitQuantity::Resource(Resource::Billing) => "billing",
        LimitQuantity::Gres(_) => "gres",
        LimitQuantity::ArrayIndex => "array_index",
        LimitQuantity::ArrayTasks => "array_tasks",
    };
    let scope = match comparison.scope {
        LimitScope::Job | LimitScope::MinPerJob => "",
        LimitScope::Node => "_per_node",
        LimitScope::User => "_per_user",
        LimitScope::Account => "_per_account",
        LimitScope::Group => "_in_total",
        LimitScope::Minutes => "_minutes",
    };
    [quantity, scope].concat()
}
