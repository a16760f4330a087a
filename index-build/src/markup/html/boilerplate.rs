//! Distinguishes a page's main content from the navigation that wikis and site generators add.

use super::token::HtmlTag;

/// Ids, classes and roles of the main content element, most specific first.
const CONTENT_IDENTIFIERS: [&str; 10] = [
    "mw-content-text",
    "wiki-content",
    "markdown-body",
    "md-content__inner",
    "dokuwiki__content",
    "wikipage",
    "main-content",
    "main",
    "bodyContent",
    "content",
];

/// Identifiers of a title element outside the main content.
const TITLE_IDENTIFIERS: [&str; 3] = ["firstHeading", "title-text", "page-title"];

const BOILERPLATE_ELEMENTS: [&str; 22] = [
    "script", "style", "noembed", "noframes", "head", "title", "nav", "footer", "button", "select",
    "textarea", "noscript", "template", "svg", "iframe", "video", "audio", "dialog", "del", "s",
    "strike", "canvas",
];

const BOILERPLATE_IDENTIFIERS: [&str; 44] = [
    "nav",
    "navigation",
    "navbar",
    "navbox",
    "menu",
    "sidebar",
    "sphinxsidebar",
    "breadcrumb",
    "breadcrumbs",
    "breadcrumb-section",
    "banner",
    "contentinfo",
    "search",
    "footer",
    "printfooter",
    "noprint",
    "toc",
    "toc-macro",
    "dw__toc",
    "pagetoc",
    "catlinks",
    "mw-editsection",
    "editsection",
    "mw-jump-link",
    "jump-to-nav",
    "mw-navigation",
    "mw-panel",
    "mw-head",
    "mw-cite-backlink",
    "siteSub",
    "contentSub",
    "secedit",
    "docInfo",
    "pageId",
    "page-metadata",
    "likes-and-labels-container",
    "comments-section",
    "headerlink",
    "anchor-link",
    "linenos",
    "lineno",
    "sr-only",
    "visually-hidden",
    "skip-link",
];

/// Identifiers of content that is hidden only until the user expands it.
const COLLAPSED_IDENTIFIERS: [&str; 3] = ["tabpanel", "mw-collapsible-content", "expand-content"];

/// Returns the lowest index in [`CONTENT_IDENTIFIERS`] that `tag` matches.
pub(super) fn rank_content_element(tag: &HtmlTag) -> Option<usize> {
    let element = match tag.name.as_str() {
        "main" => Some("main"),
        "article" => Some("content"),
        _ => None,
    };
    // As class names, `main` and `content` are too generic.
    let classes = tag
        .get_attribute("class")
        .into_iter()
        .flat_map(str::split_whitespace)
        .filter(|name| !matches!(*name, "main" | "content"));
    classes
        .chain(tag.get_attribute("id"))
        .chain(tag.get_attribute("role"))
        .chain(element)
        .filter_map(|name| {
            CONTENT_IDENTIFIERS
                .iter()
                .position(|identifier| *identifier == name)
        })
        .min()
}

pub(super) fn is_title(tag: &HtmlTag) -> bool {
    tag.name == "h1"
        && tag
            .iter_identifiers()
            .any(|name| TITLE_IDENTIFIERS.contains(&name))
}

/// Whether the element is navigation, a control, a script, struck out or not displayed.
pub(super) fn is_boilerplate(tag: &HtmlTag) -> bool {
    let has_display_none = || {
        tag.get_attribute("style")
            .is_some_and(|style| style.replace(' ', "").contains("display:none"))
    };
    // Themes put classes such as `sidebar` on the whole page, and a heading's id is derived from
    // its text.
    let has_reliable_identifiers = !matches!(
        tag.name.as_str(),
        "html" | "body" | "section" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6"
    ) && (tag.name != "a" || tag.get_attribute("href").is_some())
        && !tag
            .iter_identifiers()
            .any(|name| matches!(name, "mw-headline" | "section"));
    BOILERPLATE_ELEMENTS.contains(&tag.name.as_str())
        || ((tag.get_attribute("hidden").is_some() || has_display_none())
            && !tag
                .iter_identifiers()
                .any(|name| COLLAPSED_IDENTIFIERS.contains(&name)))
        || (has_reliable_identifiers
            && tag.iter_identifiers().any(|name| {
                BOILERPLATE_IDENTIFIERS
                    .iter()
                    .any(|identifier| identifier.eq_ignore_ascii_case(name))
            }))
}
