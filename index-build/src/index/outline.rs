//! The query-independent features of each section: its parent, its inbound links and its prior.

use std::collections::{HashMap, HashSet};

use crate::page::{Block, Page, Section};

/// Keywords in the path or title of a changelog or a deprecated page.
const OUTDATED_PAGE_KEYWORDS: [&str; 7] = [
    "release notes",
    "release-notes",
    "what's new",
    "changelog",
    "news/",
    "deprecated",
    "obsolete",
];
/// Keywords in the heading of an exercise or a list of links.
const AUXILIARY_HEADING_KEYWORDS: [&str; 7] = [
    "exercise",
    "see also",
    "what's next",
    "next step",
    "further reading",
    "more info",
    "references",
];

const OUTDATED_PAGE_PRIOR: f32 = 0.8;
const AUXILIARY_SECTION_PRIOR: f32 = 0.85;
/// The heading of a page's first section repeats the title, and would otherwise win most ties.
const FIRST_SECTION_PRIOR: f32 = 0.9;
const CODE_SECTION_PRIOR: f32 = 1.05;
/// Multiplies the natural logarithm of the number of pages that link to a section's page.
const INBOUND_LINK_BOOST: f32 = 0.04;

pub(super) struct OutlineNode<'a> {
    pub page: &'a Page,
    pub section: &'a Section,
    /// The index of the parent section. A page's first section is its own parent.
    pub parent: usize,
    /// The text of each inbound link from another page.
    pub link_texts: Vec<&'a str>,
    /// A score multiplier near 1.
    pub prior: f32,
}

/// Returns one node for each section, in section id order.
pub(super) fn build_outline(pages: &[Page]) -> Vec<OutlineNode<'_>> {
    let mut outline: Vec<OutlineNode> = Vec::new();
    let mut targets = HashMap::new();
    for page in pages {
        let first_section = outline.len();
        let is_outdated = contains_keyword(&page.path, &OUTDATED_PAGE_KEYWORDS)
            || contains_keyword(&page.title, &OUTDATED_PAGE_KEYWORDS);
        for section in &page.sections {
            let id = outline.len();
            let mut parent = id.saturating_sub(1).max(first_section);
            while parent > first_section && outline[parent].section.level >= section.level {
                parent = outline[parent].parent;
            }
            let is_auxiliary = contains_keyword(&section.heading, &AUXILIARY_HEADING_KEYWORDS)
                || parent > first_section
                    && contains_keyword(
                        &outline[parent].section.heading,
                        &AUXILIARY_HEADING_KEYWORDS,
                    );
            let has_code = section
                .blocks
                .iter()
                .any(|block| matches!(block, Block::Code { .. }));
            let factors = [
                (is_outdated, OUTDATED_PAGE_PRIOR),
                (is_auxiliary, AUXILIARY_SECTION_PRIOR),
                (id == first_section, FIRST_SECTION_PRIOR),
                (has_code, CODE_SECTION_PRIOR),
            ];
            let prior = factors
                .iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, factor)| factor)
                .product();
            outline.push(OutlineNode {
                page,
                section,
                parent,
                link_texts: Vec::new(),
                prior,
            });
            targets.entry((&*page.path, None)).or_insert(id);
            targets
                .entry((&*page.path, Some(&*section.anchor)))
                .or_insert(id);
        }
    }

    let mut referrers: HashMap<&str, HashSet<&str>> = HashMap::new();
    for page in pages {
        let links = page.sections.iter().flat_map(|section| &section.links);
        for link in links.filter(|link| link.path != page.path) {
            let find_target = |anchor| targets.get(&(&*link.path, anchor));
            if let Some(&id) = find_target(link.anchor.as_deref()).or(find_target(None)) {
                outline[id].link_texts.push(&link.text);
                referrers.entry(&link.path).or_default().insert(&page.path);
            }
        }
    }
    for node in &mut outline {
        let referrers = referrers.get(&*node.page.path).map_or(0, HashSet::len);
        node.prior *= 1.0 + INBOUND_LINK_BOOST * (referrers as f32).ln_1p();
    }
    outline
}

fn contains_keyword(text: &str, keywords: &[&str]) -> bool {
    let text = text.to_lowercase().replace('’', "'");
    keywords.iter().any(|keyword| text.contains(keyword))
}
