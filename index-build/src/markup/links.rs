//! Resolves links to pages and sections.

use std::collections::HashMap;
use std::path::Path;

use super::draft::{LinkTarget, PageDraft};
use super::{MarkupFormat, source_directory};
use crate::page::Link;

/// A section that a link can resolve to.
#[derive(Clone)]
pub(super) struct LinkDestination {
    pub heading: String,
    anchor: String,
    page: usize,
    is_first_section: bool,
}

/// Maps page paths and anchors to indices into `destinations`.
#[derive(Default)]
pub(super) struct LinkIndex {
    paths: Vec<String>,
    destinations: Vec<LinkDestination>,
    /// Keyed by [`make_page_key`].
    first_sections: HashMap<String, usize>,
    /// Keyed by page index and lowercase anchor.
    anchors: HashMap<(usize, String), usize>,
    /// Keyed by lowercase anchor. Takes precedence over `generated_anchors`.
    explicit_anchors: HashMap<String, usize>,
    generated_anchors: HashMap<String, usize>,
}

impl LinkIndex {
    pub(super) fn add_page(&mut self, path: &str, draft: &PageDraft) {
        let (page, first_section) = (self.paths.len(), self.destinations.len());
        self.paths.push(path.to_owned());
        self.first_sections
            .entry(make_page_key(path).to_owned())
            .or_insert(first_section);
        for (name, section) in &draft.anchors {
            self.anchors
                .entry((page, name.to_lowercase()))
                .or_insert(first_section + section);
            self.explicit_anchors
                .entry(name.to_lowercase())
                .or_insert(first_section + section);
        }
        for (index, section) in draft.sections.iter().enumerate() {
            self.anchors
                .entry((page, section.anchor.to_lowercase()))
                .or_insert(first_section + index);
            self.generated_anchors
                .entry(section.anchor.to_lowercase())
                .or_insert(first_section + index);
            let (heading, anchor) = (section.heading.clone(), section.anchor.clone());
            self.destinations.push(LinkDestination {
                heading,
                anchor,
                page,
                is_first_section: index == 0,
            });
        }
    }

    /// Resolves `target`, which occurs in the page at `source_path`.
    pub(super) fn find_destination(
        &self,
        source_path: &str,
        target: &LinkTarget,
    ) -> Option<&LinkDestination> {
        let find_on_page = |first_section: usize, name: &str| {
            self.anchors
                .get(&(self.destinations[first_section].page, name.to_lowercase()))
                .copied()
        };
        let find_anywhere = |name: &str| {
            let explicit = self.explicit_anchors.get(&name.to_lowercase()).copied();
            let local = self
                .first_sections
                .get(make_page_key(source_path))
                .and_then(|&first_section| find_on_page(first_section, name));
            local
                .or(explicit)
                .or_else(|| self.generated_anchors.get(&name.to_lowercase()).copied())
        };
        let index = match target {
            LinkTarget::Anchor(name) => self
                .explicit_anchors
                .get(&name.to_lowercase())
                .copied()
                .or_else(|| find_anywhere(name)),
            LinkTarget::Url(url) => match url.split_once('#') {
                Some(("", name)) => find_anywhere(name),
                Some((path, name)) => {
                    self.find_first_section(source_path, path)
                        .map(|first_section| {
                            find_on_page(first_section, name).unwrap_or(first_section)
                        })
                }
                // MyST lets a bare word name an anchor.
                None => self
                    .find_first_section(source_path, url)
                    .or_else(|| self.explicit_anchors.get(&url.to_lowercase()).copied()),
            },
        };
        index.map(|index| &self.destinations[index])
    }

    /// Adds the resolvable links of `draft`, the page at `path`, to their sections.
    pub(super) fn resolve_links(&self, path: &str, draft: &mut PageDraft) {
        for (section, text, target) in draft.links.drain(..) {
            if let Some(destination) = self.find_destination(path, &target) {
                let anchor = (!destination.is_first_section).then(|| destination.anchor.clone());
                draft.sections[section].links.push(Link {
                    text,
                    path: self.paths[destination.page].clone(),
                    anchor,
                });
            }
        }
    }

    fn find_first_section(&self, source_path: &str, url: &str) -> Option<usize> {
        let url = url
            .split('?')
            .next()
            .unwrap_or_default()
            .replace("%20", " ");
        let find_under = |base: &Path| {
            let path = source_directory::normalize_path(&base.join(url.trim_start_matches('/')))?;
            self.first_sections
                .get(make_page_key(path.to_str()?))
                .copied()
        };
        let parent = Path::new(source_path).parent()?;
        if url.starts_with('/') {
            // The web root is one of the page's ancestor directories.
            Vec::from_iter(parent.ancestors())
                .into_iter()
                .rev()
                .find_map(find_under)
        } else {
            // A page that is served as `page/index.html` is itself the base directory of its links.
            find_under(parent).or_else(|| find_under(Path::new(make_page_key(source_path))))
        }
    }
}

/// Returns `path` without its extension and a trailing `/index`.
fn make_page_key(path: &str) -> &str {
    let stem = path
        .rsplit_once('.')
        .filter(|_| MarkupFormat::from_path(Path::new(path)).is_some())
        .map_or(path, |(stem, _)| stem);
    if stem == "index" {
        ""
    } else {
        stem.strip_suffix("/index").unwrap_or(stem)
    }
}

/// Whether `url` has a scheme or a host.
pub(super) fn is_external(url: &str) -> bool {
    let is_scheme =
        |scheme: &str| scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphabetic());
    url.starts_with("//")
        || url
            .split_once(':')
            .is_some_and(|(scheme, _)| is_scheme(scheme))
}
