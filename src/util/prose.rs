//! Small pieces of English that many answers need.

use std::fmt::Display;

pub use sask_index_build::markup::collapse_whitespace;

/// `1 node`, `4 nodes`.
pub fn pluralize(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`.
pub fn join_list(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} {conjunction} {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// As [`join_list`], with a long list cut short: `a, b, c, d and 9 more`.
pub fn join_truncated(items: &[impl Display], conjunction: &str) -> String {
    const MAX_LISTED_ITEMS: usize = 4;
    if items.len() <= MAX_LISTED_ITEMS + 1 {
        return join_list(items, conjunction);
    }
    let shown = items[..MAX_LISTED_ITEMS].iter().map(ToString::to_string);
    join_list(
        shown.chain([format!("{} more", items.len() - MAX_LISTED_ITEMS)]),
        conjunction,
    )
}
