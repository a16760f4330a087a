//! The diff that `--fix` prints.

use std::time::Duration;

use crate::check::is_invisible;

/// After this, `similar` returns a correct diff that is not minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// A unified diff for reading, not for `patch`: invisible characters are escaped.
pub fn format_diff(name: &str, old: &[u8], new: &[u8]) -> String {
    let (old, new) = (escape_invisible(old), escape_invisible(new));
    similar::TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(&old, &new)
        .unified_diff()
        .context_radius(1)
        .header(name, name)
        .to_string()
}

pub(super) fn escape_invisible(bytes: &[u8]) -> String {
    let mut escaped = String::new();
    for c in String::from_utf8_lossy(bytes).chars() {
        match c {
            '\r' => escaped.push_str("^M"),
            '\0' => escaped.push_str("^@"),
            _ if is_invisible(c) => escaped.push_str(&format!("<U+{:04X}>", u32::from(c))),
            _ => escaped.push(c),
        }
    }
    escaped
}
