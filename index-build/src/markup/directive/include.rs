//! Selects the part of a file that `include` or `literalinclude` specifies.

use super::SphinxDirective;
use crate::markup::lines::{self, SourceLine};
use crate::markup::parser::PageParser;
use crate::markup::{MarkupFormat, include, markdown, rst};

impl SphinxDirective<'_> {
    pub(super) fn parse_included_text(&self, parser: &mut PageParser, text: &str) {
        let is_code = self.name == "literalinclude";
        let text = if is_code {
            text
        } else {
            self.slice_between_markers(text)
        };
        let all_lines = lines::number_included_lines(text, self.argument.number);
        let get_line_option = |name| {
            self.get_option(name)
                .and_then(|value| value.parse::<usize>().ok())
        };
        let mut lines = &all_lines[..get_line_option("end-line")
            .unwrap_or(all_lines.len())
            .min(all_lines.len())];
        lines = lines
            .get(get_line_option("start-line").unwrap_or(0)..)
            .unwrap_or_default();
        if is_code {
            lines = self.slice_between_marker_lines(lines);
        }
        let lines =
            include::select_line_ranges(lines, self.get_option("lines").unwrap_or_default(), '-');
        let file = std::path::Path::new(self.argument.text);
        if is_code
            || self
                .get_option("literal")
                .or(self.get_option("code"))
                .is_some()
        {
            let language = self
                .get_option("language")
                .or(self.get_option("code"))
                .or(file.extension().and_then(|extension| extension.to_str()));
            self.parse_label(parser, self.get_option("caption").unwrap_or_default());
            let lines = if self.get_option("dedent").is_some() {
                lines::dedent_lines(&lines)
            } else {
                lines
            };
            parser
                .builder
                .push_code(language.unwrap_or_default(), &lines);
        } else if MarkupFormat::from_path(file).unwrap_or(self.format) == MarkupFormat::Rst {
            rst::parse_document(parser, &lines);
        } else {
            markdown::parse_body(
                parser,
                markdown::split_front_matter(&lines).map_or(&lines, |(_, rest)| rest),
            );
        }
    }

    /// `include` slices at the marker text.
    fn slice_between_markers<'t>(&self, mut text: &'t str) -> &'t str {
        if let Some((_, after)) = self
            .get_option("start-after")
            .and_then(|marker| text.split_once(marker))
        {
            text = after;
        }
        self.get_option("end-before")
            .and_then(|marker| text.split_once(marker))
            .map_or(text, |(before, _)| before)
    }

    /// `literalinclude` slices at the lines that contain the marker text.
    fn slice_between_marker_lines<'l, 't>(
        &self,
        lines: &'l [SourceLine<'t>],
    ) -> &'l [SourceLine<'t>] {
        let find_marker_line = |lines: &[SourceLine], name| {
            self.get_option(name)
                .and_then(|marker| lines.iter().position(|line| line.text.contains(marker)))
        };
        let lines = &lines[find_marker_line(lines, "start-after")
            .map(|index| index + 1)
            .or(find_marker_line(lines, "start-at"))
            .unwrap_or(0)..];
        &lines[..find_marker_line(lines, "end-at")
            .map(|index| index + 1)
            .or(find_marker_line(lines, "end-before"))
            .unwrap_or(lines.len())]
    }
}
