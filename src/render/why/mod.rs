//! Words a job's diagnosis: the command to submit, the job's record, the remedy and the manual's entry.

mod record;

use super::Part;
use super::explanation::{render_entry, render_site_limits};
use super::quantity::capitalize;
use super::site::format_stale_data;
use super::violation::{ViolationContext, describe_unknown_limit};

use crate::explain::why::{FailureCause, JobChange, JobDiagnosis, Remedy, Resubmission};
use crate::limits::LimitReport;
use crate::util::shell;

const MAX_ALTERNATIVE_ACCOUNTS: usize = 3;

pub(super) fn render_unknown_job(id: &str) -> Vec<Part> {
    let text = format!(
        "Slurm has no record of job {id}. Check the id with `squeue --me` or `sacct -X --starttime=now-7days`. \
         It may belong to another cluster, or to a user whose jobs you cannot see."
    );
    vec![Part::paragraph(text)]
}

/// `step_name` is the step that the user asked about.
pub(super) fn render_job_diagnosis(diagnosis: &JobDiagnosis, step_name: Option<&str>) -> Vec<Part> {
    let mut parts = record::render_record(diagnosis, step_name);
    if let Some(FailureCause::NeverStarts(reports)) = &diagnosis.cause {
        parts.push(Part::field("Problem", "It can never start as it is."));
        parts.extend(Part::fields("", format_violations(reports)));
    }
    if diagnosis.is_reason_superseded {
        let text = "The current limits allow this job. Slurm shows the reason from its last evaluation \
                    of the job, and for only one of its partitions or QOS. Leave it in the queue.";
        parts.push(Part::field("Note", text));
    }
    match &diagnosis.remedy {
        Some(Remedy::Resubmit(resubmission)) => {
            add_resubmission(&mut parts, resubmission, diagnosis)
        }
        Some(Remedy::Infeasible {
            shorter_time,
            other_accounts,
        }) => {
            parts.extend(Part::fields("No fit", describe_infeasibility(diagnosis)));
            if let Some(change) = shorter_time {
                add_alternative(&mut parts, change, "");
            }
            for (account, change) in other_accounts.iter().take(MAX_ALTERNATIVE_ACCOUNTS) {
                add_alternative(
                    &mut parts,
                    change,
                    &format!(" That charges account {account}."),
                );
            }
        }
        None => {}
    }
    if let Some(stale_data) = &diagnosis.stale_data {
        parts.push(Part::field(
            "Data age",
            capitalize(format_stale_data(stale_data)) + ".",
        ));
    }
    if let Some(entry) = &diagnosis.entry {
        parts.extend(render_entry(entry, Some(diagnosis.record.get_base_id())));
        parts.extend(render_site_limits(entry, diagnosis.site));
    }
    parts
}

/// A partition's own limit appears once, although each QOS of the job has a report.
fn format_violations(reports: &[LimitReport]) -> Vec<String> {
    let mut lines: Vec<_> = (reports.iter())
        .flat_map(|report| {
            let context =
                ViolationContext::new("", report.partition.as_slice(), Default::default());
            report
                .violations
                .iter()
                .map(move |violation| capitalize(context.describe(violation)) + ".")
        })
        .collect();
    lines.dedup();
    lines
}

fn describe_infeasibility(diagnosis: &JobDiagnosis) -> Vec<String> {
    let scope = (diagnosis.record.request.account.as_ref())
        .map_or_else(String::new, |account| format!(" under account {account}"));
    let mut site_advice = None;
    let text = match diagnosis.cause {
        Some(FailureCause::Timeout) => {
            site_advice = diagnosis.site.and_then(|site| site.rules.long_jobs.clone());
            format!(
                "No partition or QOS allows this job more time{scope}. Checkpoint it, or make it faster."
            )
        }
        Some(FailureCause::OutOfMemory) => format!(
            "No partition or QOS allows this job more memory{scope}. Spread it over more nodes, or use less."
        ),
        _ => format!("No partition or QOS accepts this job{scope}."),
    };
    [text].into_iter().chain(site_advice).collect()
}

fn add_alternative(parts: &mut Vec<Part>, change: &JobChange, consequence: &str) {
    let text = format!(
        "It would fit with {}.{consequence}",
        change.options.join(" ")
    );
    parts.push(Part::field("Alternative", text));
    parts.extend(
        (change.update_arguments.as_ref())
            .map(|arguments| Part::field("", shell::join_quoted(arguments))),
    );
}

fn add_resubmission(parts: &mut Vec<Part>, resubmission: &Resubmission, diagnosis: &JobDiagnosis) {
    let options = &resubmission.change.options;
    let change = match (options.join(" "), resubmission.replaced_options.join(" ")) {
        (added, replaced) if replaced.is_empty() => format!("added {added}"),
        (added, replaced) => format!("{added} in place of {replaced}"),
    };
    let mut next_steps = Vec::new();
    if let Some(arguments) = &resubmission.change.update_arguments {
        next_steps.push(
            "Update the job in the queue, which keeps its id, options and dependents:".to_owned(),
        );
        next_steps.push(shell::join_quoted(arguments));
    }
    let (verb, cancellation) = match &resubmission.job_to_cancel {
        Some(id) => (
            if next_steps.is_empty() {
                "Submit"
            } else {
                "Or else submit"
            },
            format!(
                ", and then remove the old job: {}",
                shell::join_quoted(["scancel", id])
            ),
        ),
        None => ("Submit", ".".to_owned()),
    };
    match &resubmission.arguments {
        Ok(_) => {
            let directory = diagnosis
                .record
                .working_directory
                .as_deref()
                .unwrap_or("the same directory");
            next_steps.push(format!("{verb} from {directory}{cancellation}"));
        }
        Err(error) => {
            let options = shell::join_quoted(options.iter().chain(&resubmission.selection_options));
            next_steps.push(format!(
                "{verb} your own command with {options}{cancellation}"
            ));
            next_steps.push(format!("sask cannot rebuild that command: {error}."));
        }
    }
    parts.push(Part::field("Changed", change));
    parts.extend(Part::fields("Next", next_steps));
    parts.extend(Part::fields(
        "Unverified",
        list_unverified_limits(resubmission),
    ));
}

pub(super) fn list_unverified_limits(resubmission: &Resubmission) -> Vec<String> {
    match &resubmission.unknown_limits {
        Some(limits) => limits.iter().map(describe_unknown_limit).collect(),
        None => vec!["this cluster's limits".to_owned()],
    }
}
