//! Words a response, and lays it out as terminal text, JSON, diagnostics or roff. All text passes
//! through [`sanitize`] here, so nothing in a question, a page or a site's names can control a terminal.

mod characters;
pub mod diagnostics;
mod documentation;
mod explanation;
mod fact;
mod infeasible;
mod json;
mod part;
mod partitions;
mod plan;
mod quantity;
pub mod question;
mod request;
mod response;
pub mod roff;
pub mod site;
mod site_limits;
mod style;
mod survey;
mod table;
mod text;
mod violation;
mod why;

pub use characters::sanitize;
pub use documentation::{CitationStyle, render_section};
pub use json::{format_page_json, format_response_json};
pub use part::Part;
pub use partitions::render_partition_table;
pub use response::{describe_incompleteness, render_response, render_without_command};
pub use style::{TerminalStyle, TextStyle};
pub use table::compute_column_widths as column_widths;
pub use text::format_parts;
