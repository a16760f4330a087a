//! A parsed page whose title is not yet assigned and whose links are not yet resolved.

use std::collections::HashMap;

use super::MarkupFormat;
use crate::page::{Page, Section};

/// An unresolved link target.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum LinkTarget {
    /// A relative URL, with or without a fragment.
    Url(String),
    /// An anchor on any page.
    Anchor(String),
}

#[derive(Default)]
pub(super) struct PageDraft {
    /// The first section has the content before any heading.
    pub sections: Vec<Section>,
    pub keywords: Vec<String>,
    /// Each anchor name with the index of its section.
    pub anchors: Vec<(String, usize)>,
    pub links: Vec<(usize, String, LinkTarget)>,
}

impl PageDraft {
    /// Makes the first section's heading the page title, and gives every section an anchor.
    /// `metadata_title` is the title from front matter, `nav` or `<title>`.
    pub(super) fn assign_title_and_anchors(
        &mut self,
        path: &str,
        format: MarkupFormat,
        metadata_title: Option<&str>,
    ) {
        if self.is_first_heading_title(metadata_title.is_some()) {
            let mut blocks = self.sections.remove(0).blocks;
            blocks.append(&mut self.sections[0].blocks);
            self.sections[0].blocks = blocks;
            let section_indices = self.anchors.iter_mut().map(|anchor| &mut anchor.1);
            section_indices
                .chain(self.links.iter_mut().map(|link| &mut link.0))
                .for_each(|index| *index = index.saturating_sub(1));
            self.keywords.extend(
                metadata_title
                    .filter(|title| *title != self.sections[0].heading)
                    .map(str::to_owned),
            );
        } else {
            self.sections[0].heading =
                metadata_title.map_or_else(|| derive_title_from_path(path), str::to_owned);
        }
        self.sections[0].level = 1;
        if self.sections[1..].iter().any(|section| section.level == 1) {
            self.sections[1..]
                .iter_mut()
                .for_each(|section| section.level = section.level.saturating_add(1));
        }
        let mut slug_counts = HashMap::new();
        for section in self
            .sections
            .iter_mut()
            .filter(|section| section.anchor.is_empty())
        {
            let slug = slugify(&section.heading, format);
            let duplicate_count: &mut u32 = slug_counts.entry(slug.clone()).or_default();
            section.anchor = if *duplicate_count == 0 {
                slug
            } else {
                format!("{slug}_{duplicate_count}")
            };
            *duplicate_count += 1;
        }
    }

    fn is_first_heading_title(&self, has_metadata_title: bool) -> bool {
        let [preamble, first, rest @ ..] = &self.sections[..] else {
            return false;
        };
        let is_only_top_heading = rest.iter().all(|section| section.level > first.level);
        let has_no_preamble = preamble.blocks.is_empty();
        if first.level == 1 {
            has_no_preamble || is_only_top_heading
        } else {
            has_no_preamble && is_only_top_heading && !has_metadata_title
        }
    }

    /// Whether the page has only a title.
    pub(super) fn is_empty(&self) -> bool {
        matches!(&self.sections[..], [only] if only.blocks.is_empty())
    }

    pub(super) fn into_page(self, path: String) -> Page {
        Page {
            path,
            title: self.sections[0].heading.clone(),
            keywords: self.keywords,
            sections: self.sections,
        }
    }
}

/// Returns the URL fragment that MkDocs, or Sphinx for reStructuredText, generates for `heading`.
pub(super) fn slugify(heading: &str, format: MarkupFormat) -> String {
    let is_separator = |c: char| match format {
        MarkupFormat::Rst => !c.is_alphanumeric(),
        _ => c.is_whitespace() || c == '-',
    };
    let lowercase = heading.to_lowercase();
    let words = lowercase
        .split(is_separator)
        .map(|word| word.replace(|c: char| !c.is_alphanumeric() && c != '_', ""));
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}

/// `jobs/array_jobs.md` and `array-jobs/index.md` are both "Array jobs".
pub(super) fn derive_title_from_path(path: &str) -> String {
    let path = path
        .rsplit_once('.')
        .filter(|(_, extension)| !extension.contains('/'))
        .map_or(path, |(stem, _)| stem);
    let is_index =
        |name: &str| name.eq_ignore_ascii_case("index") || name.eq_ignore_ascii_case("readme");
    let name = path
        .rsplit('/')
        .find(|name| !name.is_empty() && !is_index(name))
        .unwrap_or("Overview");
    capitalize(
        &name
            .split(['-', '_', ' '])
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" "),
    )
}

pub(super) fn capitalize(text: &str) -> String {
    let mut chars = text.chars();
    chars
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(chars)
        .collect()
}
