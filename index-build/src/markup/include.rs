//! Resolves and loads included files.

use std::path::{Path, PathBuf};

use super::lines::SourceLine;
use super::parser::PageParser;
use super::{PageWarningKind, SkipReason, limits};

/// The search path for a relative include.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IncludeBase {
    /// The directory of the including file, as in Sphinx.
    Page,
    /// The snippet directories, then the site directory, as in MkDocs.
    Site,
}

impl PageParser<'_> {
    /// Calls `parse_text` with the text of the file that `target` names, or adds a warning.
    pub(super) fn include_file(
        &mut self,
        target: SourceLine,
        base: IncludeBase,
        parse_text: impl FnOnce(&mut Self, &str),
    ) {
        match self.load_include(target.text, base) {
            Ok((path, text)) => {
                self.include_stack.push(path);
                parse_text(self, &text);
                self.include_stack.pop();
            }
            Err(reason) => self.add_warning(
                Some(target.number),
                PageWarningKind::Include {
                    target: target.text.to_owned(),
                    reason,
                },
            ),
        }
    }

    fn load_include(
        &mut self,
        target: &str,
        base: IncludeBase,
    ) -> Result<(PathBuf, String), SkipReason> {
        if self.include_stack.len() > limits::MAX_INCLUDE_DEPTH {
            return Err(SkipReason::IncludeDepth);
        }
        if !self.try_reserve_expansion(limits::MIN_INCLUDE_COST_BYTES) {
            return Err(SkipReason::ExpansionLimit);
        }
        if target.contains("://") {
            return Err(SkipReason::Outside);
        }
        let directory = self.site.directory.ok_or(SkipReason::Missing)?;
        let mut reason = SkipReason::Missing;
        let resolved = self
            .list_search_directories(target, base)
            .into_iter()
            .find_map(|base_directory| {
                let result =
                    directory.resolve_path(&base_directory.join(target.trim_start_matches('/')));
                result
                    .map_err(|error| {
                        reason = if error == SkipReason::Missing {
                            reason.clone()
                        } else {
                            error
                        }
                    })
                    .ok()
            });
        let path = resolved.ok_or(reason)?;
        if self.include_stack.contains(&path) {
            return Err(SkipReason::Circular);
        }
        let text = directory.read_file(&path)?;
        if !self.try_reserve_expansion(text.len()) {
            return Err(SkipReason::ExpansionLimit);
        }
        let lines = self.line_count + text.lines().count();
        if lines > limits::MAX_PAGE_LINES {
            return Err(SkipReason::TooManyLines);
        }
        self.line_count = lines;
        Ok((path, text))
    }

    fn list_search_directories(&self, target: &str, base: IncludeBase) -> Vec<PathBuf> {
        let get_directory = |file: &PathBuf| file.parent().unwrap_or(Path::new("")).to_owned();
        // The documentation root is the site directory, or a directory between it and the page.
        let mut roots: Vec<PathBuf> = self.include_stack[0]
            .ancestors()
            .skip(1)
            .map(Path::to_owned)
            .collect();
        roots.reverse();
        if target.starts_with('/') {
            roots
        } else if base == IncludeBase::Page || target.starts_with('.') {
            self.include_stack.iter().rev().map(get_directory).collect()
        } else {
            let snippets = self
                .site
                .mkdocs
                .iter()
                .flat_map(|mkdocs| mkdocs.snippet_directories.iter().cloned());
            snippets.chain(roots).collect()
        }
    }
}

/// Returns the lines whose numbers are in `ranges`, such as `1,4-6,9-` if `separator` is `-`.
pub(super) fn select_line_ranges<'a>(
    lines: &[SourceLine<'a>],
    ranges: &str,
    separator: char,
) -> Vec<SourceLine<'a>> {
    let parse_range = |range: &str| {
        let (first, last) = range.split_once(separator).unwrap_or((range, range));
        first.trim().parse().unwrap_or(1)..=last.trim().parse().unwrap_or(usize::MAX)
    };
    let ranges: Vec<_> = ranges.split(',').take(100).map(parse_range).collect();
    let is_selected = |number: &usize| ranges.iter().any(|range| range.contains(number));
    lines
        .iter()
        .zip(1..)
        .filter(|(_, number)| is_selected(number))
        .map(|(line, _)| *line)
        .collect()
}
