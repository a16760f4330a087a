//! The per-page parser state that all formats share, and the enforcement of input limits.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use super::builder::{PageBuilder, TextRole};
use super::draft::{LinkTarget, PageDraft, derive_title_from_path};
use super::lines::{self, SourceLine};
use super::links::{self, LinkIndex};
use super::publication::MkDocsParseOptions;
use super::source_directory::{self, SourceDirectory};
use super::{
    MarkupFormat, PageWarning, PageWarningKind, SkipReason, html, limits, markdown, plain, rst,
};

/// The state that all pages of a site share.
#[derive(Default)]
pub(super) struct SiteContext<'a> {
    pub directory: Option<&'a SourceDirectory>,
    pub mkdocs: Option<MkDocsParseOptions>,
    /// `None` in the first pass.
    pub link_index: Option<&'a LinkIndex>,
    pub expanded_bytes: Cell<usize>,
}

pub(super) struct ParseOutput {
    pub draft: Result<PageDraft, SkipReason>,
    pub warnings: Vec<PageWarning>,
    /// Whether a link takes its text from another page, so that this page needs a second pass.
    pub needs_link_titles: bool,
}

pub(super) struct PageParser<'a> {
    pub site: &'a SiteContext<'a>,
    pub path: String,
    pub builder: PageBuilder,
    /// The title from front matter, `nav` or `<title>`.
    pub title: Option<String>,
    pub markdown: markdown::MarkdownState,
    pub rst: rst::RstState,
    pub html: html::HtmlState,
    /// The page's path, followed by those of the open includes.
    pub include_stack: Vec<PathBuf>,
    pub line_count: usize,
    depth: usize,
    expanded_bytes: usize,
    skip_reason: Option<SkipReason>,
    warnings: Vec<PageWarning>,
    needs_link_titles: bool,
}

/// `text` must be normalized by [`lines::normalize_text`].
pub(super) fn parse_markup(
    site: &SiteContext,
    path: &Path,
    format: MarkupFormat,
    text: &str,
) -> ParseOutput {
    let mut parser = PageParser {
        site,
        path: source_directory::format_path(path),
        builder: PageBuilder::new(),
        title: site
            .mkdocs
            .as_ref()
            .and_then(|mkdocs| mkdocs.titles.get(path).cloned()),
        markdown: Default::default(),
        rst: Default::default(),
        html: Default::default(),
        include_stack: vec![path.to_owned()],
        line_count: text.lines().count(),
        depth: 0,
        expanded_bytes: 0,
        skip_reason: None,
        warnings: Vec::new(),
        needs_link_titles: false,
    };
    if text.contains(char::REPLACEMENT_CHARACTER) {
        parser.add_warning(None, PageWarningKind::Encoding);
    }
    match format {
        _ if parser.line_count > limits::MAX_PAGE_LINES => {
            parser.skip_page(SkipReason::TooManyLines)
        }
        MarkupFormat::Markdown => markdown::parse_document(&mut parser, &lines::number_lines(text)),
        MarkupFormat::Rst => rst::parse_document(&mut parser, &lines::number_lines(text)),
        MarkupFormat::Html => html::parse_document(&mut parser, text),
        MarkupFormat::Plain => plain::parse_document(&mut parser, &lines::number_lines(text)),
    }
    parser.builder.close_all_tables();
    let draft = match parser.skip_reason {
        Some(reason) => Err(reason),
        None if parser.builder.exceeds_element_limit() => Err(SkipReason::TooManyElements),
        None => {
            let mut draft = parser.builder.finish();
            let title = parser.title.map(|title| lines::collapse_whitespace(&title));
            draft.assign_title_and_anchors(
                &parser.path,
                format,
                title.as_deref().filter(|title| !title.is_empty()),
            );
            Ok(draft)
        }
    };
    ParseOutput {
        draft,
        warnings: parser.warnings,
        needs_link_titles: parser.needs_link_titles,
    }
}

impl PageParser<'_> {
    /// Parses `lines` as blocks, one nesting level deeper.
    pub(super) fn parse_blocks(&mut self, format: MarkupFormat, lines: &[SourceLine]) {
        self.parse_nested(|parser| match format {
            MarkupFormat::Rst => rst::parse_blocks(parser, lines),
            _ => markdown::parse_blocks(parser, lines),
        });
        self.builder.end_text();
    }

    /// Appends `line` to the current paragraph, without its markup.
    pub(super) fn parse_inline(&mut self, format: MarkupFormat, line: SourceLine) {
        self.parse_nested(|parser| match format {
            MarkupFormat::Rst => rst::parse_inline(parser, line),
            _ => markdown::parse_inline(parser, line),
        });
    }

    /// Parses `line` as a whole paragraph, label or heading.
    pub(super) fn parse_text_block(
        &mut self,
        format: MarkupFormat,
        role: TextRole,
        line: SourceLine,
    ) {
        self.builder.begin_text(role);
        self.parse_inline(format, line);
        self.builder.end_text();
    }

    pub(super) fn parse_list_item(
        &mut self,
        format: MarkupFormat,
        number: Option<u32>,
        body: &[SourceLine],
    ) {
        self.builder.begin_item(number);
        self.parse_blocks(format, body);
        self.builder.end_item();
    }

    /// Parses a titled block, such as an FAQ entry, as a separate section.
    pub(super) fn parse_subsection(
        &mut self,
        format: MarkupFormat,
        title: SourceLine,
        body: &[SourceLine],
    ) {
        self.builder.end_text();
        let (section, level) = self.builder.current_position();
        self.parse_text_block(
            format,
            TextRole::Heading {
                level: level.saturating_add(1),
                line: title.number,
            },
            title,
        );
        self.parse_blocks(format, body);
        self.builder.resume_section(section);
    }

    /// Whether a collapsible block with this `title` is an FAQ entry, as opposed to an admonition.
    pub(super) fn is_faq_entry(&self, title: &str) -> bool {
        const FAQ_KEYWORDS: [&str; 6] = [
            "faq",
            "frequently asked",
            "troubleshoot",
            "known issue",
            "common problem",
            "common issue",
        ];
        let has_faq_keyword = |name: &str| {
            let name = name.chars().take(200).collect::<String>().to_lowercase();
            FAQ_KEYWORDS.iter().any(|keyword| name.contains(keyword))
        };
        let is_in_faq =
            || has_faq_keyword(&self.path) || self.builder.context_headings().any(has_faq_keyword);
        self.builder.list_depth == 0
            && (title.contains('?') || (self.depth <= 2 && title.contains(' ') && is_in_faq()))
    }

    /// Makes the text after `text_start` a link. If that text is empty, the target's title is
    /// inserted.
    pub(super) fn add_link(&mut self, text_start: usize, target: LinkTarget) {
        const GENERIC_LINK_TEXTS: [&str; 6] = [
            "here",
            "link",
            "this link",
            "this page",
            "this",
            "click here",
        ];
        let text = self.builder.text_since(text_start);
        match &target {
            LinkTarget::Url(url) if links::is_external(url) => {
                let url = url.trim_start_matches("mailto:");
                if text.is_empty() {
                    self.builder.push_text(url);
                } else if GENERIC_LINK_TEXTS
                    .iter()
                    .any(|generic_text| text.eq_ignore_ascii_case(generic_text))
                    && self.reserve_expansion(url.len())
                {
                    self.builder.push_text(&format!(" ({url})"));
                }
                return;
            }
            LinkTarget::Url(name) | LinkTarget::Anchor(name) if text.is_empty() => {
                self.needs_link_titles = true;
                let destination = self
                    .site
                    .link_index
                    .and_then(|link_index| link_index.find_destination(&self.path, &target));
                let title = destination.map_or_else(
                    || derive_title_from_path(&name.replace('#', "/")),
                    |destination| destination.heading.clone(),
                );
                if self.reserve_expansion(title.len()) {
                    self.builder.push_text(&title);
                }
            }
            _ => {}
        }
        self.builder.push_link(text_start, target);
    }

    /// Counts `bytes` of generated text toward the expansion limits, and skips the page if they are
    /// exceeded.
    pub(super) fn reserve_expansion(&mut self, bytes: usize) -> bool {
        let is_within_limit = self.try_reserve_expansion(bytes);
        if !is_within_limit {
            self.skip_page(SkipReason::ExpansionLimit);
        }
        is_within_limit
    }

    pub(super) fn try_reserve_expansion(&mut self, bytes: usize) -> bool {
        self.expanded_bytes += bytes;
        if self.expanded_bytes > limits::MAX_PAGE_EXPANSION_BYTES {
            return false;
        }
        self.site
            .expanded_bytes
            .set(self.site.expanded_bytes.get() + bytes);
        self.site.expanded_bytes.get() <= limits::MAX_SITE_EXPANSION_BYTES
    }

    pub(super) fn parse_nested(&mut self, parse_content: impl FnOnce(&mut Self)) {
        if self.depth > limits::MAX_NESTING_DEPTH {
            self.skip_page(SkipReason::NestingLimit(limits::MAX_NESTING_DEPTH));
        } else if !self.has_stopped() {
            self.depth += 1;
            parse_content(self);
            self.depth -= 1;
        }
    }

    pub(super) fn skip_page(&mut self, reason: SkipReason) {
        self.skip_reason.get_or_insert(reason);
    }

    pub(super) fn has_stopped(&self) -> bool {
        self.skip_reason.is_some() || self.builder.exceeds_element_limit()
    }

    pub(super) fn add_warning(&mut self, line: Option<u32>, kind: PageWarningKind) {
        if self.warnings.len() < limits::MAX_PAGE_WARNINGS {
            self.warnings.push(PageWarning {
                path: self.path.clone(),
                line,
                kind,
            });
        }
    }
}
