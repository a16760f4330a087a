//! Words around the manual's entry for a message, a state or an exit code.

use sask_facts::Site;
use sask_index_build::page::Block;

use super::site_limits::describe_site_limits;
use super::{CitationStyle, Part};
use crate::explain::{
    ExitCode, Explanation, ManualEntry, OUT_OF_MEMORY_SIGNAL, OUTPUT_FAILURE_SIGNAL,
    get_signal_name,
};

pub(super) fn render_explanation(
    explanation: &Explanation,
    site: Option<&Site>,
    citation_style: &CitationStyle,
) -> Vec<Part> {
    let mut parts = Vec::new();
    if let Some(passage) = &explanation.site_passage {
        parts.push(Part::Heading(passage.citation.breadcrumb.clone()));
        parts.extend(passage.blocks.iter().cloned().map(Part::Block));
        parts.push(Part::field(
            "Source",
            citation_style.format_location(&passage.citation),
        ));
    }
    let entry = &explanation.entry;
    parts.extend(render_entry(entry, None));
    parts.extend(Part::fields(
        "Code",
        explanation.signal_code.map(describe_exit_code),
    ));
    parts.extend(render_site_limits(entry, site));
    let other_lines = explanation.other_entries.iter().map(|(line_index, entry)| {
        format!("Line {}: {}", line_index + 1, entry.citation.hit.heading)
    });
    parts.extend(Part::fields("Also", other_lines));
    parts.push(Part::field(
        "Source",
        format!("Slurm manual › {}", entry.citation.breadcrumb),
    ));
    parts
}

/// The heading and the text. With `job_id`, the entry's commands name that job.
pub(super) fn render_entry(
    entry: &ManualEntry,
    job_id: Option<&str>,
) -> impl Iterator<Item = Part> {
    let blocks = entry.blocks.iter().cloned().map(move |mut block| {
        if let (Some(job_id), Block::Paragraph(text) | Block::Code { text, .. }) =
            (job_id, &mut block)
        {
            *text = text
                .replace(" JOBID", &format!(" {job_id}"))
                .replace("=JOBID", &format!("={job_id}"));
        }
        Part::Block(block)
    });
    std::iter::once(Part::Heading(entry.citation.hit.heading.clone())).chain(blocks)
}

/// The site's limits that bear on `entry`.
pub(super) fn render_site_limits(
    entry: &ManualEntry,
    site: Option<&Site>,
) -> impl Iterator<Item = Part> {
    Part::fields(
        "Site limits",
        entry
            .site_topics
            .iter()
            .filter_map(move |topic| describe_site_limits(site?, *topic)),
    )
}

/// `exit status 139 = 128 + 11: a command was ended by signal 11 (SIGSEGV)`.
pub(super) fn describe_exit_code(code: ExitCode) -> String {
    let status = code.status();
    let is_pair = matches!(code, ExitCode::Pair(..));
    let meaning = match code.signal() {
        None if is_pair => format!("exit status {status}, with no signal"),
        None => format!("exit status {status}"),
        Some(OUT_OF_MEMORY_SIGNAL) => {
            "Slurm's code for running out of memory, not a real signal".to_owned()
        }
        Some(OUTPUT_FAILURE_SIGNAL) => {
            "Slurm's code for a failure to open the output file, not a real signal".to_owned()
        }
        Some(signal) => {
            let prefix = match signal.checked_add(128) == Some(status) {
                true => format!("exit status {status} = 128 + {signal}: a command was "),
                false if is_pair => format!("exit status {status}, "),
                false => String::new(),
            };
            let name = get_signal_name(signal)
                .map(|name| format!(" (SIG{name})"))
                .unwrap_or_default();
            format!("{prefix}ended by signal {signal}{name}")
        }
    };
    match code {
        ExitCode::Pair(_, signal) => format!("{status}:{signal} is {meaning}"),
        _ => meaning,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exit_code_is_decoded() {
        for (code, expected) in [
            (ExitCode::Pair(2, 0), "2:0 is exit status 2, with no signal"),
            (
                ExitCode::Pair(0, 15),
                "0:15 is exit status 0, ended by signal 15 (SIGTERM)",
            ),
            (
                ExitCode::Status(139),
                "exit status 139 = 128 + 11: a command was ended by signal 11 (SIGSEGV)",
            ),
            (ExitCode::Status(128), "exit status 128"),
            (ExitCode::Status(200), "exit status 200"),
            (ExitCode::Signal(31), "ended by signal 31 (SIGSYS)"),
            (ExitCode::Signal(200), "ended by signal 200"),
        ] {
            assert_eq!(describe_exit_code(code), expected);
        }
    }
}
