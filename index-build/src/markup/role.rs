//! Sphinx roles, written ``:name:`text` `` in reStructuredText and ``{name}`text` `` in MyST.

use super::draft::LinkTarget;
use super::lines;
use super::parser::PageParser;

pub(super) fn parse_role(parser: &mut PageParser, name: &str, content: &str) {
    let text_start = parser.builder.text_offset();
    let (title, target) = split_title_and_target(content);
    match name
        .rsplit(':')
        .next()
        .unwrap_or(name)
        .to_ascii_lowercase()
        .as_str()
    {
        "doc" => {
            parser.builder.push_text(title.unwrap_or_default());
            parser.add_link(text_start, LinkTarget::Url(target.to_owned()));
        }
        "ref" | "numref" | "any" => {
            parser.builder.push_text(title.unwrap_or_default());
            parser.add_link(
                text_start,
                LinkTarget::Anchor(lines::collapse_whitespace(target)),
            );
        }
        "download" => parser
            .builder
            .push_text(title.unwrap_or_else(|| target.rsplit('/').next().unwrap_or(target))),
        "math" => parser.builder.push_text(&convert_tex(content)),
        "menuselection" => parser.builder.push_text(&content.replace("-->", "›")),
        "code" | "literal" | "command" | "file" | "samp" | "kbd" | "option" | "envvar"
        | "program" | "bash" | "sh" => {
            parser.builder.push_text(content);
        }
        "strike" | "strikeout" | "strikethrough" | "del" | "raw-html" | "octicon" | "fa"
        | "fas" | "fab" | "far" => {}
        _ => parser.builder.push_text(title.unwrap_or(target)),
    }
}

/// Splits `title <target>`. A bare target has no title.
pub(super) fn split_title_and_target(content: &str) -> (Option<&str>, &str) {
    match content
        .trim()
        .strip_suffix('>')
        .and_then(|rest| rest.rsplit_once('<'))
    {
        Some((title, target)) => (
            Some(title.trim()).filter(|title| !title.is_empty()),
            target.trim(),
        ),
        None => (None, content.trim()),
    }
}

/// Converts simple TeX to plain text: `\frac{a}{b} \times 2^{10}` becomes `(a)/(b) × 2^10`.
pub(super) fn convert_tex(tex: &str) -> String {
    let mut output = String::new();
    // For each open brace, the replacement of its closing brace.
    let mut closing_texts: Vec<&str> = Vec::new();
    let mut rest = tex;
    while let Some(offset) = rest.find(['\\', '{', '}', '&']) {
        output.push_str(&rest[..offset]);
        let (delimiter, after) = rest[offset..].split_at(1);
        let (command, after_command) =
            after.split_at(after.bytes().take_while(u8::is_ascii_alphabetic).count());
        rest = after;
        match (delimiter, command) {
            ("{", _) => closing_texts.push(""),
            ("}", _) => match closing_texts.pop() {
                Some(")/(") => {
                    output.push_str(")/(");
                    closing_texts.push(")");
                    rest = rest.trim_start().strip_prefix('{').unwrap_or(rest);
                }
                closing_text => output.push_str(closing_text.unwrap_or_default()),
            },
            ("\\", "") => {
                let mut chars = after.chars();
                output.push(
                    chars
                        .next()
                        .filter(|c| "%_#$&{}".contains(*c))
                        .unwrap_or(' '),
                );
                rest = chars.as_str();
            }
            ("\\", "frac" | "dfrac" | "tfrac") => {
                output.push('(');
                closing_texts.push(")/(");
                rest = after_command.strip_prefix('{').unwrap_or(after_command);
            }
            ("\\", "begin" | "end") => {
                rest = after_command.split_once('}').map_or("", |(_, rest)| rest)
            }
            ("\\", _) => {
                output.push_str(convert_tex_symbol(command));
                rest = after_command;
            }
            _ => {}
        }
    }
    output + rest
}

fn convert_tex_symbol(command: &str) -> &str {
    match command {
        "times" | "cdot" => "×",
        "le" | "leq" => "≤",
        "ge" | "geq" => "≥",
        "approx" | "sim" => "≈",
        "pm" => "±",
        "pi" => "π",
        "to" | "rightarrow" => "→",
        "dots" | "ldots" | "cdots" => "…",
        "lceil" => "⌈",
        "rceil" => "⌉",
        "lfloor" => "⌊",
        "rfloor" => "⌋",
        "quad" | "qquad" => " ",
        "left" | "right" | "big" | "Big" | "displaystyle" | "operatorname" | "rm" => "",
        _ if command.starts_with("text") || command.starts_with("math") => "",
        _ => command,
    }
}
