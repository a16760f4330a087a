//! Rewrites the inline extensions of MkDocs Material and MyST as CommonMark, and removes comments.

use std::collections::HashMap;

use crate::markup::parser::PageParser;
use crate::markup::{draft, role};

/// The opening and closing delimiters of text that is not rendered.
pub(super) const COMMENT_DELIMITERS: [(&str, &str); 5] = [
    ("<!--", "-->"),
    ("{# ", "#}"),
    ("{% comment %}", "{% endcomment %}"),
    ("<script", "</script>"),
    ("<style", "</style>"),
];

/// A zero-width character that never reaches the output. At the start of a line it prevents block
/// parsing; in a code span it delimits the name of a MyST role.
pub(super) const SENTINEL: char = '\u{2060}';

/// The maximum length of an attribute list, macro or formula, which bounds the search for its end.
const MAX_LOOKAHEAD_BYTES: usize = 400;

/// `line` is the number of the last line of `text`. With `is_table`, a `|` in a code span is
/// escaped.
pub(super) fn rewrite_extensions(
    parser: &mut PageParser,
    text: &str,
    line: u32,
    is_table: bool,
) -> String {
    let mut output = String::with_capacity(text.len() + 8);
    // Maps each backtick run length to the offset of the last such run.
    let last_runs: HashMap<usize, usize> = find_backtick_runs(text)
        .map(|(offset, length)| (length, offset))
        .collect();
    // An unclosed comment is ordinary text. Each delimiter pair is stored with the distance from
    // its last terminator to the end of `text`.
    let closed_delimiters: Vec<_> = COMMENT_DELIMITERS
        .iter()
        .filter_map(|&(start, end)| {
            let is_closed_later = *parser.markdown.last_terminator_lines.get(end)? > line;
            Some((
                start,
                end,
                if is_closed_later {
                    0
                } else {
                    text.len() - text.rfind(end)?
                },
            ))
        })
        .collect();
    let mut rest = text;
    while let Some(offset) = rest
        .find(['\\', '`', '<', '{', ':', '+', '=', '^', '$'])
        .filter(|_| !parser.has_stopped())
    {
        output.push_str(&rest[..offset]);
        rest = &rest[offset..];
        let comment = closed_delimiters
            .iter()
            .find(|(start, _, remaining_bytes)| {
                rest.starts_with(start) && !output.ends_with('$') && rest.len() > *remaining_bytes
            });
        let consumed_bytes = if let Some((_, end, _)) = comment {
            rest.find(end).map(|offset| offset + end.len()).or_else(|| {
                parser.markdown.open_comment_terminator = Some(end);
                Some(rest.len())
            })
        } else {
            let lookahead = &rest[..rest.floor_char_boundary(MAX_LOOKAHEAD_BYTES)];
            match rest.as_bytes()[0] {
                b'`' => Some(rewrite_code_span(
                    rest,
                    |length| last_runs.get(&length) > Some(&(text.len() - rest.len())),
                    is_table,
                    &mut output,
                )),
                b'{' => rewrite_braces(parser, lookahead, &mut output),
                b':' => rewrite_icon(lookahead, &mut output),
                b'+' => rewrite_keys(lookahead, &mut output),
                b'\\' => rewrite_formula(lookahead, "\\(", "\\)", &mut output)
                    .or_else(|| rewrite_escape(rest, &mut output)),
                b'$' => rewrite_formula(lookahead, "$$", "$$", &mut output)
                    .or_else(|| rewrite_formula(lookahead, "$", "$", &mut output)),
                _ => rewrite_highlight(lookahead, &mut output),
            }
        };
        if consumed_bytes.is_none() {
            output.push_str(&rest[..1]);
        }
        rest = &rest[consumed_bytes.unwrap_or(1)..];
    }
    output + rest
}

// Each `rewrite_` function below examines the start of `text`. If its syntax matches, it appends
// the replacement to `output` and returns the number of bytes consumed.

fn rewrite_escape(text: &str, output: &mut String) -> Option<usize> {
    let escaped = text[1..]
        .chars()
        .next()
        .filter(|c| c.is_ascii_punctuation() && *c != '`')?;
    output.extend(['\\', escaped]);
    Some(2)
}

fn find_backtick_runs(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let starts = text
        .match_indices('`')
        .map(|(offset, _)| offset)
        .filter(|&offset| !text[..offset].ends_with('`'));
    starts.map(|offset| {
        (
            offset,
            text[offset..]
                .bytes()
                .take_while(|byte| *byte == b'`')
                .count(),
        )
    })
}

fn rewrite_code_span(
    text: &str,
    has_closing_run: impl Fn(usize) -> bool,
    is_table: bool,
    output: &mut String,
) -> usize {
    let length = text.bytes().take_while(|byte| *byte == b'`').count();
    let (backticks, rest) = text.split_at(length);
    let is_open = !output.ends_with('\\') && has_closing_run(length);
    let Some((end, _)) = is_open
        .then(|| find_backtick_runs(rest).find(|(_, run_length)| *run_length == length))
        .flatten()
    else {
        output.push_str(backticks);
        return length;
    };
    let mut code = rest[..end].replace('\n', " ");
    if let Some((_, without_language)) = code
        .strip_prefix("#!")
        .and_then(|code| code.split_once(' '))
        .filter(|(language, _)| !language.is_empty() && !language.contains('/'))
    {
        code = without_language.to_owned();
    }
    if is_table {
        code = code.replace("\\|", "|").replace('|', "\\|");
    }
    // Moves a role name, which `rewrite_braces` left between sentinels, into the span.
    let role = output
        .strip_suffix(SENTINEL)
        .and_then(|before| before.rfind(SENTINEL))
        .map(|offset| output.split_off(offset));
    output.extend([backticks, &role.unwrap_or_default(), &code, backticks]);
    end + 2 * length
}

fn rewrite_braces(parser: &mut PageParser, text: &str, output: &mut String) -> Option<usize> {
    if output.ends_with(['$', '{']) {
        return None;
    }
    if text.starts_with("{%") {
        return text.find("%}").map(|end| end + 2);
    }
    if let Some((name, _)) = text
        .strip_prefix("{{")
        .and_then(|rest| rest.split_once("}}"))
    {
        let value = super::get_variable(parser, name)
            .or(super::get_macros(parser).map(|_| ""))?
            .replace('\n', " ");
        if parser.reserve_expansion(value.len()) {
            output.push_str(&value);
        }
        return Some(name.len() + 4);
    }
    let (inner, after) = text[1..].split_once('}')?;
    if after.starts_with('`')
        && !inner.is_empty()
        && inner
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-:_".contains(c))
    {
        output.push_str(&format!("{SENTINEL}{inner}{SENTINEL}"));
        return Some(inner.len() + 2);
    }
    let follows_element = output.ends_with([')', ']', '*', '_', '`', '>', ':', SENTINEL]);
    let ends_line = after
        .trim_start_matches(' ')
        .chars()
        .next()
        .is_none_or(|c| matches!(c, '\n' | '|'));
    let id = parse_attribute_list_id(inner)
        .filter(|_| follows_element || ends_line || inner.starts_with([':', ' ']))?;
    if let Some(before) = output.strip_suffix("[]()") {
        output.truncate(before.len());
    }
    if !id.is_empty() {
        output.push_str(&format!("<a id=\"{id}\"></a>"));
    }
    Some(inner.len() + 2)
}

/// If `inner` is an attribute list such as `#id .class key="value"`, returns the id, which may be
/// empty.
fn parse_attribute_list_id(inner: &str) -> Option<&str> {
    let unquoted = inner.trim_start_matches(':').split(['"', '\'']).step_by(2);
    let mut words = unquoted
        .flat_map(|part| part.split([' ', '\n', ',', ';']))
        .filter(|word| !word.is_empty())
        .peekable();
    let is_name = |name: &str| {
        name.starts_with(char::is_alphanumeric)
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.:".contains(c))
    };
    words.peek()?;
    words.try_fold("", |id, word| match word.split_once('=') {
        Some((key, _)) => is_name(key).then_some(id),
        None if word.starts_with('#') => Some(&word[1..]).filter(|id| is_name(id)),
        None => word.strip_prefix('.').is_some_and(is_name).then_some(id),
    })
}

/// Removes an icon such as `:material-check:`. In a table cell, a check or cross becomes "yes" or
/// "no".
fn rewrite_icon(text: &str, output: &mut String) -> Option<usize> {
    const ICON_SETS: [&str; 4] = ["material-", "fontawesome-", "octicons-", "simple-"];
    let length = text[1..]
        .find(|c: char| !(c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_'))?;
    let name = &text[1..=length];
    let after = text[1 + length..].strip_prefix(':')?;
    let is_isolated = output
        .chars()
        .next_back()
        .is_none_or(|c| c.is_whitespace() || "|*[(".contains(c) || c == SENTINEL)
        && !after.starts_with(|c: char| c.is_alphanumeric() || ":/<$".contains(c));
    if !(ICON_SETS.iter().any(|set| name.starts_with(set))
        || (is_isolated && name.starts_with(char::is_alphabetic)))
    {
        return None;
    }
    let name_contains = |words: &[&str]| name.split(['-', '_']).any(|word| words.contains(&word));
    let is_in_cell = output.trim_end_matches(' ').ends_with('|');
    output.push_str(match () {
        () if is_in_cell && name_contains(&["check"]) => "yes",
        () if is_in_cell && name_contains(&["x", "close", "xmark", "cancel", "cross"]) => "no",
        // A zero-width space keeps `**:icon: text**` valid emphasis.
        () => "\u{200b}",
    });
    Some(length + 2)
}

/// Rewrites `++ctrl+c++`.
fn rewrite_keys(text: &str, output: &mut String) -> Option<usize> {
    let (keys, _) = text.strip_prefix("++")?.split_once("++")?;
    let is_key = |key: &str| {
        !key.is_empty()
            && key
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '"')
    };
    if output.ends_with(char::is_alphanumeric) || !keys.split('+').all(is_key) {
        return None;
    }
    output.push_str(
        &keys
            .split('+')
            .map(|key| draft::capitalize(key.trim_matches('"')))
            .collect::<Vec<_>>()
            .join("+"),
    );
    Some(keys.len() + 4)
}

/// Rewrites `==marked==` and `^^underlined^^`.
fn rewrite_highlight(text: &str, output: &mut String) -> Option<usize> {
    let delimiter = text
        .get(..2)
        .filter(|delimiter| matches!(*delimiter, "==" | "^^"))?;
    let (inner, after) = text[2..].split_once(delimiter)?;
    let is_word = |c: char| c.is_alphanumeric() || c == '=';
    if !inner.starts_with(char::is_alphanumeric)
        || inner.ends_with(' ')
        || output.ends_with(is_word)
        || after.starts_with(is_word)
    {
        return None;
    }
    output.push_str(inner);
    Some(inner.len() + 4)
}

/// Rewrites TeX between `open` and `close`. Between single dollar signs it must contain a command,
/// so that `$HOME and $USER` is preserved.
fn rewrite_formula(text: &str, open: &str, close: &str, output: &mut String) -> Option<usize> {
    let (tex, after) = text.strip_prefix(open)?.split_once(close)?;
    let has_command = tex
        .split('\\')
        .skip(1)
        .any(|rest| rest.starts_with(char::is_alphabetic));
    let is_unpadded =
        !tex.ends_with(' ') && !tex.contains('`') && !after.starts_with(char::is_alphanumeric);
    if !(has_command || tex.contains('^') || (open != "$" && !tex.contains(' ')))
        || (open == "$" && !is_unpadded)
    {
        return None;
    }
    for c in role::convert_tex(tex).chars() {
        output.extend(
            c.is_ascii_punctuation()
                .then_some('\\')
                .into_iter()
                .chain([c]),
        );
    }
    Some(open.len() + tex.len() + close.len())
}
