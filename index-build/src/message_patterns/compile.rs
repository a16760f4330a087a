//! Compiles the message patterns in the comments of the manual's pages into a table.

use std::path::Path;

use serde::Deserialize;
use serde::de::value::StrDeserializer;

use super::{MessagePattern, PatternKind, PatternPriority, hash_words, is_wildcard, split_message};
use crate::text;

const MAX_PAGE_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{location}: {cause}")]
pub struct CompilePatternError {
    location: String,
    cause: String,
}

/// Returns the bytes of a [`super::PatternTable`] for the Markdown pages in `directory`.
pub fn compile_patterns(directory: &Path) -> Result<Vec<u8>, CompilePatternError> {
    let mut pages = Vec::new();
    for entry in walkdir::WalkDir::new(directory)
        .min_depth(1)
        .max_depth(1)
        .sort_by_file_name()
    {
        let make_error = |cause| CompilePatternError {
            location: directory.display().to_string(),
            cause,
        };
        let entry = entry.map_err(|error| make_error(error.to_string()))?;
        if let Some(name) = entry
            .file_name()
            .to_str()
            .filter(|name| name.ends_with(".md"))
        {
            let text = text::read_file_lossy(entry.path(), MAX_PAGE_BYTES);
            pages.push((
                name.to_owned(),
                text.map_err(|error| make_error(error.to_string()))?,
            ));
        }
    }
    let message_patterns: Result<Vec<_>, _> = pages
        .iter()
        .map(|(name, text)| parse_page(name, text))
        .collect();
    Ok(serialize_table(message_patterns?.concat()))
}

/// Returns the one or two leading literal words, whose hash is the pattern's key.
fn list_key_words<'a>(message_pattern: &MessagePattern<'a>) -> Vec<&'a str> {
    message_pattern
        .text
        .split(' ')
        .take(2)
        .take_while(|token| !is_wildcard(token))
        .collect()
}

fn serialize_table(mut message_patterns: Vec<MessagePattern>) -> Vec<u8> {
    // Patterns with short keys match most often, so they come first, in the same memory pages as
    // the keys.
    message_patterns
        .sort_by_cached_key(|message_pattern| list_key_words(message_pattern).concat().len());
    let (mut rows, mut body) = (Vec::new(), Vec::new());
    for message_pattern in message_patterns {
        rows.push((
            hash_words(&list_key_words(&message_pattern)),
            body.len() as u32,
        ));
        postcard::to_extend(&message_pattern, &mut body).expect("writing to a Vec cannot fail");
    }
    rows.sort_unstable();
    let columns = rows
        .iter()
        .map(|row| row.0)
        .chain(rows.iter().map(|row| row.1));
    [rows.len() as u32]
        .into_iter()
        .chain(columns)
        .flat_map(u32::to_le_bytes)
        .chain(body)
        .collect()
}

fn parse_page<'a>(
    path: &'a str,
    text: &'a str,
) -> Result<Vec<MessagePattern<'a>>, CompilePatternError> {
    let (mut message_patterns, mut heading) = (Vec::new(), None);
    for (number, line) in (1..).zip(text.lines().map(str::trim_end)) {
        if let Some(comment) = line.strip_prefix("<!--") {
            let result = match (heading, comment.strip_suffix("-->")) {
                (Some(heading), Some(comment)) => parse_comment(comment, path, heading),
                _ => {
                    Err("patterns must be on one line, directly under their entry's heading".into())
                }
            };
            message_patterns.extend(result.map_err(|cause| CompilePatternError {
                location: format!("{path}:{number}"),
                cause,
            })?);
        } else if !line.is_empty() {
            heading = line.starts_with("## ").then_some(number);
        }
    }
    Ok(message_patterns)
}

fn parse_comment<'a>(
    comment: &'a str,
    path: &'a str,
    line: u32,
) -> Result<Vec<MessagePattern<'a>>, String> {
    let (mut patterns, mut priority, mut topics) =
        (Vec::new(), PatternPriority::default(), Vec::new());
    for clause in comment.split(';').map(str::trim) {
        match clause
            .split_once(": ")
            .ok_or(format!("`{clause}` is not `key: value`"))?
        {
            ("rank", value) => priority = parse_keyword(value)?,
            ("site", values) => {
                topics = values
                    .split(' ')
                    .map(parse_keyword)
                    .collect::<Result<_, _>>()?
            }
            (kind, values) => {
                let kind = parse_keyword(kind)?;
                let separator = if matches!(kind, PatternKind::Text | PatternKind::Log) {
                    " | "
                } else {
                    " "
                };
                patterns.extend(values.split(separator).map(|pattern| (kind, pattern)));
            }
        }
    }
    let build_pattern = |(kind, pattern): (PatternKind, &'a str)| {
        let is_word = |token| matches!(split_message(token)[..], [word] if word.text == token);
        let tokens: Vec<_> = pattern.split(' ').collect();
        let is_valid = tokens
            .iter()
            .all(|token| is_word(token) || is_wildcard(token))
            && is_word(tokens[0])
            && !pattern.ends_with('*');
        let message_pattern = MessagePattern {
            kind,
            text: pattern,
            priority,
            topics: topics.clone(),
            path,
            line,
        };
        is_valid.then_some(message_pattern).ok_or(format!(
            "`{pattern}` is not words, with `*` only between them and `#` only after one"
        ))
    };
    patterns.into_iter().map(build_pattern).collect()
}

fn parse_keyword<'a, T: Deserialize<'a>>(word: &'a str) -> Result<T, String> {
    T::deserialize(StrDeserializer::new(word))
        .map_err(|error: serde::de::value::Error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::super::PatternTable;
    use super::*;

    #[test]
    fn wildcards_match_within_one_line() {
        let page =
            "# A\n\n## B\n\n<!-- text: task # died | job * on fire; exit: 3; rank: cause -->\n";
        let bytes = serialize_table(parse_page("a.md", page).unwrap());
        let table = PatternTable::new(&bytes).unwrap();
        let count_matched_words = |text| {
            table
                .match_prefix(&split_message(text))
                .map(|(_, length)| length)
                .next()
        };
        assert_eq!(count_matched_words("Task 1-3: DIED, sadly"), Some(4));
        assert_eq!(count_matched_words("job on\nfire"), Some(3));
        assert_eq!(count_matched_words("job 7 (a) on fire"), Some(5));
        for other in ["task died", "task one died", "job 7\non fire", "job", ""] {
            assert_eq!(count_matched_words(other), None, "{other}");
        }
        let message_pattern = table.find_exact(PatternKind::Exit, "3").unwrap();
        assert_eq!(
            (
                message_pattern.path,
                message_pattern.line,
                message_pattern.priority
            ),
            ("a.md", 3, PatternPriority::Cause)
        );
    }

    #[test]
    fn invalid_comment_reports_its_location() {
        for (page, cause) in [
            (
                "## A\ntext\n<!-- text: a -->",
                "a.md:3: patterns must be on one line",
            ),
            ("## A\n<!-- txt: a -->", "a.md:2: unknown variant `txt`"),
            ("## A\n<!-- text: can't -->", "a.md:2: `can't` is not words"),
            ("## A\n<!-- text: a * -->", "a.md:2: `a *` is not words"),
        ] {
            let error = parse_page("a.md", page).unwrap_err().to_string();
            assert!(error.starts_with(cause), "{error}");
        }
    }
}
