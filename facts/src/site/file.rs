//! Parses the text of a `site.toml`, and reports each error with its line.

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Provenance, Site};

/// The newest `format` that this release reads, and the one that it writes.
pub const SITE_FORMAT_VERSION: u32 = 1;
/// A file for 1,000 partitions has about 300 kB.
pub const MAX_FILE_BYTES: usize = 2 << 20;

/// An error in a `site.toml`. The caller prefixes it with the file's name and a colon.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct SiteFileError {
    pub line: usize,
    pub cause: String,
}

impl SiteFileError {
    /// An error at the key path `keys` in `text`, or at the longest prefix of it that exists.
    pub fn at_key(text: &str, keys: &[impl AsRef<str>], cause: String) -> Self {
        let text = normalize_text(text);
        let mut offset = 0;
        if let Ok(root) = DeTable::parse(&text) {
            let mut table = Some(root.get_ref());
            for key in keys {
                let is_same_key = |(candidate, _): &(&Spanned<_>, _)| {
                    str::eq_ignore_ascii_case(AsRef::as_ref(candidate.get_ref()), key.as_ref())
                };
                let Some((key, value)) = table.and_then(|table| table.iter().find(is_same_key))
                else {
                    break;
                };
                (offset, table) = (key.span().start, value.get_ref().as_table());
            }
        }
        Self::at_offset(&text, offset, cause)
    }

    fn at_offset(text: &str, offset: usize, cause: String) -> Self {
        Self {
            line: 1 + text
                .bytes()
                .take(offset)
                .filter(|byte| *byte == b'\n')
                .count(),
            cause,
        }
    }
}

/// Without the byte-order mark and the non-breaking spaces that editors and web pages leave.
fn normalize_text(text: &str) -> String {
    text.trim_start_matches('\u{feff}')
        .replace(['\u{a0}', '\u{202f}'], " ")
}

impl Site {
    /// Reads and checks a `site.toml`.
    pub fn from_toml(text: &str) -> Result<Self, SiteFileError> {
        if text.len() > MAX_FILE_BYTES {
            return Err(SiteFileError {
                line: 1,
                cause: format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20),
            });
        }
        let text = &normalize_text(text);
        let locate_error = |error: toml::de::Error| {
            SiteFileError::at_offset(
                text,
                error.span().map_or(0, |span| span.start),
                format_serde_message(error.message()),
            )
        };
        let mut root = DeTable::parse(text).map_err(locate_error)?;
        lowercase_keys(root.get_mut(), "", 0)
            .map_err(|(offset, cause)| SiteFileError::at_offset(text, offset, cause))?;
        // The format is checked first, since a newer file has keys that would be reported as
        // unknown.
        let format = root
            .get_ref()
            .get("format")
            .and_then(|value| value.get_ref().as_integer());
        let cause = match format.and_then(|number| number.as_str().parse::<u32>().ok()) {
            Some(1..=SITE_FORMAT_VERSION) => None,
            Some(0) | None => Some(format!(
                "the file must start with `format = {SITE_FORMAT_VERSION}`"
            )),
            Some(newer) => Some(format!(
                "format {newer} needs a newer sask; this one reads format {SITE_FORMAT_VERSION}"
            )),
        };
        if let Some(cause) = cause {
            return Err(SiteFileError::at_key(text, &["format"], cause));
        }
        let has_provenance = root.get_ref().contains_key("provenance");
        let mut site =
            Self::deserialize(toml::de::Deserializer::from(root)).map_err(locate_error)?;
        if !has_provenance {
            site.provenance = Provenance::infer(&site, text);
        }
        site.resolve_and_validate()
            .map_err(|error| SiteFileError::at_key(text, &error.keys, error.cause))?;
        Ok(site)
    }
}

/// Makes keys lower case, except those that are the site's own names.
fn lowercase_keys(table: &mut DeTable, parent: &str, depth: usize) -> Result<(), (usize, String)> {
    let has_name_keys = matches!(
        (parent, depth),
        ("nodes" | "gpu_types", _) | ("partitions" | "qos" | "features", 1)
    );
    for (mut key, mut value) in std::mem::take(table) {
        if !has_name_keys {
            let keyword_length = key.get_ref().find(':').unwrap_or(key.get_ref().len());
            key.get_mut().to_mut()[..keyword_length].make_ascii_lowercase();
        }
        let parent = if has_name_keys { "" } else { key.get_ref() };
        let values = match value.get_mut() {
            DeValue::Array(items) => items.iter_mut().map(Spanned::get_mut).collect(),
            single => vec![single],
        };
        for value in values {
            if let DeValue::Table(inner) = value {
                lowercase_keys(inner, parent, depth + 1)?;
            }
        }
        let duplicate_error = (
            key.span().start,
            format!("`{}` is given twice", key.get_ref()),
        );
        if table.insert(key, value).is_some() {
            return Err(duplicate_error);
        }
    }
    Ok(())
}

/// Shortens serde's list of every valid key to the one that was probably meant.
fn format_serde_message(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted
        .next()
        .filter(|_| message.starts_with("unknown field"))
    {
        Some(key) if let Some(suggestion) = crate::find_closest_match(key, quoted) => {
            format!("unknown key `{key}`: did you mean `{suggestion}`?")
        }
        _ => message.replacen("unknown field", "unknown key", 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::site::{KnownBound, Resource, Sharing};
    use crate::{Memory, TimeLimit, Walltime};

    const FILE: &str = r#"format = 1
[nodes.Big]
hosts = "b[01-10]"
cpus = "at least 64"
memory = "1.5T"
gpus = { model = "A100", type = "a100", count = 4 }

[partitions.Long]
nodes = { Big = 4 }
max_time = "7d"
sharing = "exclusive"

[qos.gpu.limits]
per_job = { "gpus:A100" = 8, memory = "1G" }
"#;

    #[test]
    fn parses_bounds_member_counts_and_limits() {
        let site = Site::from_toml(FILE).unwrap();
        let long = site.find_partition("Long").unwrap();
        let (big, count) = site.iter_node_groups(long).next().unwrap();
        assert_eq!(
            (big.count, count, big.cpus),
            (Some(10), Some(4), KnownBound::AtLeast(64))
        );
        assert_eq!(big.memory, KnownBound::Exactly(Memory::from_gib(1536)));
        assert_eq!(
            (long.max_time, long.sharing),
            (
                TimeLimit::Max(Walltime::from_hours(168)),
                Sharing::Exclusive
            )
        );
        assert_eq!(
            site.qos[0].limits.per_job,
            [
                (Resource::Gpus(Some("A100".into())), 8),
                (Resource::Memory, 1024)
            ]
        );
    }

    #[test]
    fn bom_crlf_and_letter_case_are_ignored() {
        let saved = FILE
            .replace(" = ", "\u{a0}=\t")
            .replace('\n', " \r\n\r\n")
            .replace("max_time", "Max_Time");
        let saved = format!(
            "\u{feff}{}",
            saved
                .replace("exclusive", "EXCLUSIVE")
                .replace("[nodes.", "[Nodes.")
        );
        assert_eq!(Site::from_toml(&saved), Site::from_toml(FILE));
    }

    #[test]
    fn error_names_its_line_and_cause() {
        let cases = [
            (
                "max_time",
                "max_tim",
                "10: unknown key `max_tim`: did you mean `max_time`?",
            ),
            ("\"7d\"", "\"a week\"", "10: `a week` is not a time"),
            (
                "{ Big = 4 }",
                "[\"Bog\"]",
                "9: there is no [nodes.Bog]: did you mean `Big`?",
            ),
            ("Big = 4", "Big = 11", "9: `Big` has only 10 nodes"),
            ("b[01-10]", "b[01-", "3: `b[01-` is not a host list"),
            (
                "format = 1",
                "format = 2\nnew = 1",
                "1: format 2 needs a newer sask",
            ),
            ("format = 1", "", "1: the file must start with `format = 1`"),
            (
                "sharing = \"exclusive\"",
                "default_time = \"8d\"",
                "11: the default time is above max_time",
            ),
            ("Long]", "\"a,b\"]", "8: `a,b` cannot be a name"),
        ];
        for (from, to, start) in cases {
            let error = Site::from_toml(&FILE.replace(from, to))
                .unwrap_err()
                .to_string();
            assert!(error.starts_with(start), "{error}");
        }
    }
}
