//! Renders findings as compiler diagnostics.

use std::borrow::Cow;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::SourceFile;
use super::message::format_message;
use crate::check::{Finding, Severity, decode_script, is_invisible};
use crate::render::TerminalStyle;
use crate::slurm::options::ByteRange;

const MAX_FINDINGS_PER_FILE: usize = 100;
/// A message may quote a word of any length, so it is truncated.
const MAX_MESSAGE_BYTES: usize = 600;

pub fn render_findings(source: &SourceFile, findings: &[Finding], style: &TerminalStyle) -> String {
    let text = decode_script(source.script);
    let renderer = if style.colour {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    let renderer = renderer.term_width(style.width.max(100));
    let name = style.to_printable(source.name);
    let mut output = String::new();
    for finding in findings.iter().take(MAX_FINDINGS_PER_FILE) {
        let group = build_group(&name, &text, source.line_offset, finding, style);
        output.extend([&renderer.render(&[group]), "\n\n"]);
    }
    if findings.len() > MAX_FINDINGS_PER_FILE {
        let omitted_count = findings.len() - MAX_FINDINGS_PER_FILE;
        output += &format!("{name} has {omitted_count} more findings.\n\n");
    }
    output
}

fn build_group<'a>(
    name: &'a str,
    text: &str,
    line_offset: usize,
    finding: &Finding,
    style: &TerminalStyle,
) -> Group<'a> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = level.primary_title(sanitize_message(&format_message(finding), style));
    let mut group = Group::with_title(title.id(finding.rule));
    let consequence = sanitize_message(&finding.consequence, style);
    if let Some(span) = finding.location.span() {
        let mut labels = vec![(AnnotationKind::Primary, span, consequence)];
        for (span, label) in &finding.related_spans {
            labels.push((AnnotationKind::Context, span, (*label).to_owned()));
        }
        group = group.element(build_snippet(text, line_offset, labels, style).path(name));
    } else {
        group = group.element(Origin::path(name));
        group = group.elements((!consequence.is_empty()).then(|| Level::NOTE.message(consequence)));
    }
    group.elements(
        (!finding.help.is_empty()).then(|| Level::HELP.message(format_help(finding, style))),
    )
}

/// The lines of `text` from the first to the last of the spans in `labels`.
fn build_snippet<'a>(
    text: &str,
    line_offset: usize,
    labels: Vec<(AnnotationKind, &ByteRange, String)>,
    style: &TerminalStyle,
) -> Snippet<'a, Annotation<'a>> {
    let spans = labels.iter().map(|(_, span, _)| span);
    let start = find_line_start(
        text,
        spans.clone().map(|span| span.start).min().unwrap_or(0),
    );
    let end = find_line_end(text, spans.map(|span| span.end).max().unwrap_or(start));
    let lines = &text[start..end];
    let annotations = labels.into_iter().map(|(kind, span, label)| {
        // Sanitizing changes lengths, so each offset is that of the sanitized prefix.
        let [from, to] = [span.start, span.end].map(|offset| {
            sanitize_source(&lines[..lines.floor_char_boundary(offset - start)], style).len()
        });
        kind.span(from..to)
            .label((!label.is_empty()).then_some(label))
    });
    Snippet::source(sanitize_source(lines, style).into_owned())
        .line_start(line_offset + text[..start].matches('\n').count() + 1)
        .annotations(annotations)
}

fn format_help(finding: &Finding, style: &TerminalStyle) -> String {
    let suffix = if finding.edits.is_empty() {
        ""
    } else {
        " (--fix does this)"
    };
    textwrap::fill(
        &sanitize_message(&format!("{}{suffix}", finding.help), style),
        textwrap::Options::new(style.width.saturating_sub(12).max(40))
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
}

fn find_line_start(text: &str, offset: usize) -> usize {
    text[..text.floor_char_boundary(offset)]
        .rfind('\n')
        .map_or(0, |newline| newline + 1)
}

fn find_line_end(text: &str, offset: usize) -> usize {
    let offset = text.ceil_char_boundary(offset);
    text[offset..]
        .find('\n')
        .map_or(text.len(), |length| offset + length)
}

fn sanitize_message(message: &str, style: &TerminalStyle) -> String {
    let truncated = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
    style.to_printable(truncated).into_owned()
}

/// Makes `source` safe to print, with a marker for each invisible character.
fn sanitize_source<'a>(source: &'a str, style: &TerminalStyle) -> Cow<'a, str> {
    if source.is_ascii() && !source.contains('\r') {
        return style.to_printable(source);
    }
    // Transliterated to ASCII, a typographic dash would look like the `-` that it should be.
    let marked = source.replace('\r', "^M").replace(
        |c: char| is_invisible(c) || (style.ascii && !c.is_ascii()),
        if style.ascii { "?" } else { "·" },
    );
    style.to_printable(&marked).into_owned().into()
}
