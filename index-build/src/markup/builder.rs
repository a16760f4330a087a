//! Assembles the text that the format parsers emit into blocks and sections.

use std::mem::take;

use super::draft::{LinkTarget, PageDraft};
use super::limits;
use super::lines::{self, SourceLine};
use super::table::TableBuilder;
use crate::page::{Block, Section};

/// Code blocks in these languages render as images, and are dropped.
const DIAGRAM_LANGUAGES: [&str; 4] = ["mermaid", "plantuml", "graphviz", "vegalite"];

/// The kind of block that the buffered text becomes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum TextRole {
    #[default]
    Paragraph,
    Label,
    Heading {
        level: u8,
        line: u32,
    },
}

#[derive(Default)]
pub(super) struct PageBuilder {
    draft: PageDraft,
    /// The index of the section that receives new blocks.
    current_section: usize,
    text: String,
    role: TextRole,
    /// The depth and number of the list item that the next paragraph becomes.
    pending_item: Option<(u8, Option<u32>)>,
    /// Anchors that attach to the section of the next heading or block.
    pending_anchors: Vec<String>,
    table: Option<TableBuilder>,
    element_count: usize,
    pub list_depth: u8,
    /// While this is positive, all content is dropped.
    pub suppression_depth: usize,
}

impl PageBuilder {
    pub(super) fn new() -> Self {
        let mut builder = Self::default();
        builder.draft.sections.push(Section {
            line: 1,
            level: 1,
            ..Section::default()
        });
        builder
    }

    /// Appends `text` to the buffer, collapsing each run of whitespace to one space.
    pub(super) fn push_text(&mut self, text: &str) {
        if self.suppression_depth > 0 {
            return;
        }
        for c in text.chars() {
            if c.is_whitespace() {
                if !self.text.is_empty() && !self.text.ends_with(' ') {
                    self.text.push(' ');
                }
            } else if c.is_ascii_graphic() || !lines::is_invisible(c) {
                self.text.push(c);
            }
        }
    }

    /// Like [`Self::push_text`], and converts `---` between words to an em dash.
    pub(super) fn push_prose(&mut self, mut text: &str) {
        while let Some((before, after)) = text.split_once("---") {
            // As in the file mode `drwxr-x---`.
            let is_file_mode = before
                .rsplit(' ')
                .next()
                .is_some_and(|word| !word.is_empty() && word.chars().all(|c| "drwxs-".contains(c)));
            let is_dash = !before.is_empty()
                && !before.ends_with('-')
                && (after.starts_with(char::is_alphanumeric)
                    || (before.ends_with(' ') && after.starts_with(' ')));
            self.push_text(before);
            self.push_text(if is_dash && !is_file_mode {
                "—"
            } else {
                "---"
            });
            text = after;
        }
        self.push_text(text);
    }

    /// Returns the current length of the text buffer, for [`Self::text_since`].
    pub(super) fn text_offset(&self) -> usize {
        self.text.len()
    }

    pub(super) fn text_since(&self, text_start: usize) -> &str {
        self.text.get(text_start..).unwrap_or_default().trim()
    }

    /// Ends the buffered text, and sets the `role` of the next.
    pub(super) fn begin_text(&mut self, role: TextRole) {
        self.end_text();
        self.role = role;
    }

    /// Ends a paragraph. In a heading or label, which can contain block elements in HTML, appends a
    /// space.
    pub(super) fn break_paragraph(&mut self) {
        if self.role == TextRole::Paragraph {
            self.end_text()
        } else {
            self.push_text(" ")
        }
    }

    /// Emits the buffered text as a paragraph, heading or label.
    pub(super) fn end_text(&mut self) {
        let role = take(&mut self.role);
        let mut text = take(&mut self.text);
        text.truncate(text.trim_end().len());
        if text.is_empty() {
            return;
        }
        let item = self.pending_item.take();
        match (role, &mut self.table) {
            (TextRole::Heading { level, line }, None) => self.push_section(level, line, text),
            (_, Some(table)) => table.push_text(&text, item.is_some()),
            (_, None) => self.push_block(match item {
                Some((depth, number)) => Block::Item {
                    depth,
                    number,
                    text,
                },
                None if role == TextRole::Label => Block::Label(text),
                None => Block::Paragraph(text),
            }),
        }
    }

    pub(super) fn push_label(&mut self, text: &str) {
        self.begin_text(TextRole::Label);
        self.push_text(text);
        self.end_text();
    }

    /// Opens a list item, whose text is the next paragraph.
    pub(super) fn begin_item(&mut self, number: Option<u32>) {
        self.end_text();
        self.pending_item = Some((self.list_depth, number));
        self.list_depth = self.list_depth.saturating_add(1);
    }

    pub(super) fn end_item(&mut self) {
        self.end_text();
        self.pending_item = None;
        self.list_depth = self.list_depth.saturating_sub(1);
    }

    pub(super) fn push_code(&mut self, language: &str, lines: &[SourceLine]) {
        self.end_text();
        let language = language.to_lowercase();
        let Some(first_index) = lines.iter().position(|line| !line.is_blank()) else {
            return;
        };
        if self.suppression_depth > 0 || DIAGRAM_LANGUAGES.contains(&language.as_str()) {
            return;
        }
        let lines = &lines[first_index..lines::count_indented(lines, 0)];
        let code = Block::Code {
            language,
            text: lines::join_lines(lines),
            line: lines[0].number,
        };
        match (&mut self.table, lines) {
            (Some(_), [only_line]) => {
                self.push_text(only_line.text);
                self.end_text();
            }
            (Some(table), _) => table.defer_block(code),
            (None, _) => self.push_block(code),
        }
    }

    pub(super) fn begin_table(&mut self) {
        self.end_text();
        self.pending_item = None;
        match &mut self.table {
            Some(table) => table.nesting_depth += 1,
            None => self.table = Some(TableBuilder::default()),
        }
    }

    pub(super) fn begin_row(&mut self) {
        self.end_text();
        if let Some(table) = self.table.as_mut().filter(|_| self.suppression_depth == 0) {
            table.begin_row();
            self.element_count += 1;
        }
    }

    /// Opens a cell that spans `column_span` columns and `row_span` rows.
    pub(super) fn begin_cell(&mut self, is_header: bool, column_span: usize, row_span: usize) {
        self.end_text();
        if let Some(table) = self.table.as_mut().filter(|_| {
            self.suppression_depth == 0 && self.element_count <= limits::MAX_PAGE_ELEMENTS
        }) {
            self.element_count += table.begin_cell(is_header, column_span, row_span);
        }
    }

    pub(super) fn end_table(&mut self) {
        self.end_text();
        match &mut self.table {
            Some(table) if table.nesting_depth > 0 => table.nesting_depth -= 1,
            _ => self.close_all_tables(),
        }
    }

    /// Ends the outermost table and the tables nested in it.
    pub(super) fn close_all_tables(&mut self) {
        self.end_text();
        if let Some(table) = self.table.take() {
            self.element_count = self
                .element_count
                .saturating_add(table.count_padding_cells());
            if !self.exceeds_element_limit() {
                table
                    .finish()
                    .into_iter()
                    .for_each(|block| self.push_block(block));
            }
        }
    }

    /// Registers `name` as a link target at the current position.
    pub(super) fn push_anchor(&mut self, name: &str) {
        if self.suppression_depth == 0 && !name.is_empty() && !name.contains(char::is_control) {
            self.element_count += 1;
            self.pending_anchors.push(name.to_owned());
        }
    }

    /// Makes the text after `text_start` a link to `target`.
    pub(super) fn push_link(&mut self, text_start: usize, target: LinkTarget) {
        let (LinkTarget::Url(name) | LinkTarget::Anchor(name)) = &target;
        if (1..=limits::MAX_LINK_BYTES).contains(&self.text_since(text_start).len())
            && name.len() <= limits::MAX_LINK_BYTES
        {
            let text = self.text_since(text_start).to_owned();
            self.element_count += 1;
            self.draft.links.push((self.current_section, text, target));
        }
    }

    pub(super) fn push_keyword(&mut self, keyword: &str) {
        self.element_count += 1;
        if !self.exceeds_element_limit() && !keyword.trim().is_empty() {
            self.draft
                .keywords
                .push(lines::collapse_whitespace(keyword));
        }
    }

    /// Returns the current section's index, for [`Self::resume_section`], and its level.
    pub(super) fn current_position(&self) -> (usize, u8) {
        (
            self.current_section,
            self.draft.sections[self.current_section].level,
        )
    }

    /// Makes `section` the current section again, after a subsection such as an FAQ entry.
    pub(super) fn resume_section(&mut self, section: usize) {
        self.end_text();
        self.current_section = section;
    }

    /// The page's first heading and the current one.
    pub(super) fn context_headings(&self) -> impl Iterator<Item = &str> {
        [1, self.current_section]
            .into_iter()
            .filter_map(|index| Some(self.draft.sections.get(index)?.heading.as_str()))
    }

    pub(super) fn exceeds_element_limit(&self) -> bool {
        self.element_count > limits::MAX_PAGE_ELEMENTS
    }

    pub(super) fn finish(mut self) -> PageDraft {
        self.close_all_tables();
        self.flush_anchors();
        self.draft
    }

    fn push_section(&mut self, level: u8, line: u32, heading: String) {
        let anchor = self.pending_anchors.last().cloned().unwrap_or_default();
        self.element_count += 1;
        self.current_section = self.draft.sections.len();
        self.draft.sections.push(Section {
            line,
            level,
            heading,
            anchor,
            ..Section::default()
        });
        self.flush_anchors();
    }

    fn push_block(&mut self, block: Block) {
        self.pending_item = None;
        self.element_count += 1;
        self.flush_anchors();
        self.draft.sections[self.current_section].blocks.push(block);
    }

    fn flush_anchors(&mut self) {
        self.draft.anchors.extend(
            self.pending_anchors
                .drain(..)
                .map(|name| (name, self.current_section)),
        );
    }
}
