//! Words around passages of documentation, and the citations of sections.

use sask_index_build::page::Section;

use super::Part;
use crate::assistant::{DocumentationResponse, Excerpt, JobContext, Response};
use crate::search::Citation;
use crate::util::prose::join_list;

/// The REPL opens a section by one digit.
const MAX_NUMBERED_CITATIONS: usize = 9;

/// Whether cited sections are numbered.
#[derive(Default)]
pub struct CitationStyle<'r> {
    /// The section with number `n` has index `n - 1`.
    pub numbered: Vec<&'r Citation>,
}

impl<'r> CitationStyle<'r> {
    /// Numbers the sections that `response` cites.
    pub fn numbered(response: &'r Response) -> Self {
        let mut numbered = Vec::new();
        for citation in response.list_cited_sections() {
            if numbered.len() < MAX_NUMBERED_CITATIONS && !numbered.contains(&citation) {
                numbered.push(citation);
            }
        }
        Self { numbered }
    }

    /// `[1] partitions.md:12`.
    pub(super) fn format_location(&self, citation: &Citation) -> String {
        self.format_number(citation) + &citation.format_location()
    }

    /// `[1] Partitions › Limits (partitions.md:12)`.
    pub(super) fn render_list(
        &self,
        label: &'static str,
        citations: &[Citation],
    ) -> impl Iterator<Item = Part> {
        let texts = citations.iter().map(|citation| {
            format!(
                "{}{} ({})",
                self.format_number(citation),
                citation.breadcrumb,
                citation.format_location()
            )
        });
        Part::fields(label, texts)
    }

    fn format_number(&self, citation: &Citation) -> String {
        let index = self
            .numbered
            .iter()
            .position(|numbered| *numbered == citation);
        index
            .map(|index| format!("[{}] ", index + 1))
            .unwrap_or_default()
    }
}

pub(super) fn render_documentation(
    response: &DocumentationResponse,
    style: &CitationStyle,
) -> Vec<Part> {
    let (mut parts, related_label) = match &response.excerpt {
        Some(excerpt) => (render_excerpt(excerpt, style), "See also"),
        None if response.has_site_pages => {
            let text =
                "Neither this site's documentation nor the Slurm manual has a good match for that.";
            (vec![Part::paragraph(text)], "Closest")
        }
        None => {
            let text = "The Slurm manual has no good match for that, and no site's documentation is in use.";
            (vec![Part::paragraph(text)], "Closest")
        }
    };
    parts.extend(style.render_list(related_label, &response.related));
    if !response.corrections.is_empty() {
        let corrections = response
            .corrections
            .iter()
            .map(|(typed, corrected)| format!("\"{typed}\" to \"{corrected}\""));
        parts.push(Part::field("Corrected", join_list(corrections, "and")));
    }
    if response.is_unplannable_job {
        let text =
            "This site's pack has documentation but no partitions, so sask cannot plan a job.";
        parts.push(Part::field("No command", text));
    }
    parts
}

/// The sections behind a job's limits, and the passage for a job that is also a how-to question.
pub(super) fn render_job_sources(
    job: &JobContext,
    style: &CitationStyle,
) -> impl Iterator<Item = Part> {
    let excerpts = job
        .documentation
        .iter()
        .flat_map(|documentation| &documentation.excerpt);
    style
        .render_list("Source", &job.citations)
        .chain(excerpts.flat_map(|excerpt| render_excerpt(excerpt, style)))
}

pub(super) fn render_excerpt(
    Excerpt { citation, passage }: &Excerpt,
    style: &CitationStyle,
) -> Vec<Part> {
    let source = Part::field(
        if passage.is_partial {
            "More in"
        } else {
            "Source"
        },
        style.format_location(citation),
    );
    let blocks = passage.blocks.iter().cloned().map(Part::Block);
    std::iter::once(Part::Heading(citation.breadcrumb.clone()))
        .chain(blocks)
        .chain([source])
        .collect()
}

/// A whole section.
pub fn render_section(citation: &Citation, section: Section) -> Vec<Part> {
    let blocks = section.blocks.into_iter().map(Part::Block);
    let source = Part::field("Source", citation.format_location());
    std::iter::once(Part::Heading(citation.breadcrumb.clone()))
        .chain(blocks)
        .chain([source])
        .collect()
}
