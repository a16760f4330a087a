//! Input limits of the parsers. Each is far above real documentation, and listed in
//! `docs/input-sizes.md`.

/// A page, or a file that it includes.
pub const MAX_FILE_BYTES: u64 = 4 << 20;
/// All the pages of a site directory.
pub const MAX_SITE_BYTES: usize = 128 << 20;
/// A page together with its includes.
pub const MAX_PAGE_LINES: usize = 100_000;
/// Sections, blocks, links and table cells in a page.
pub const MAX_PAGE_ELEMENTS: usize = 200_000;
/// The text that includes, substitutions and link titles add to one page.
pub const MAX_PAGE_EXPANSION_BYTES: usize = 4 << 20;
/// The same for all the pages of a site directory.
pub const MAX_SITE_EXPANSION_BYTES: usize = 32 << 20;
/// Counted for every include, so that the number of empty includes is limited too.
pub const MIN_INCLUDE_COST_BYTES: usize = 1024;
pub const MAX_INCLUDE_DEPTH: usize = 8;
/// Nested lists, block quotes, admonitions, directives and YAML collections.
pub const MAX_NESTING_DEPTH: usize = 32;
pub const MAX_HTML_NESTING_DEPTH: usize = 256;
/// A YAML document with its aliases expanded.
pub const MAX_YAML_BYTES: usize = 8 << 20;
/// A link with a longer text or URL is kept as text only.
pub const MAX_LINK_BYTES: usize = 500;
/// Further warnings for the page are dropped.
pub const MAX_PAGE_WARNINGS: usize = 50;
