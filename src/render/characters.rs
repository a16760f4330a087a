//! Which characters may reach a terminal.

use std::borrow::Cow;

/// `text` with nothing in it that controls a terminal or reorders what it shows. Line feeds and tabs
/// stay, the CR of a CRLF goes, and any other such character becomes `?`.
pub fn sanitize(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    text.replace("\r\n", "\n").replace(is_control, "?").into()
}

fn is_control(c: char) -> bool {
    let sets_direction = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    sets_direction || (c.is_control() && c != '\n' && c != '\t')
}

/// The nearest spelling of `text` in ASCII. A character that has none becomes `?`.
pub(super) fn transliterate(text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii() {
            output.push(c);
        } else if let Some(spelling) = get_ascii_spelling(c) {
            output.push_str(spelling);
        } else {
            let lower = c.to_lowercase().next().and_then(get_ascii_spelling);
            output.push_str(&lower.map_or_else(|| "?".into(), str::to_ascii_uppercase));
        }
    }
    output
}

fn get_ascii_spelling(c: char) -> Option<&'static str> {
    Some(match c {
        '×' | '✗' | '✘' | '❌' => "x",
        '›' | '▸' | '▶' => ">",
        '‹' => "<",
        '•' | '·' | '‐'..='–' | '−' | '─' | '━' => "-",
        '—' => "--",
        '│' | '┃' => "|",
        '┌'..='╋' => "+",
        '‘' | '’' | '‚' | '´' | '′' => "'",
        '“' | '”' | '„' | '«' | '»' | '″' => "\"",
        '…' => "...",
        '→' | '⇒' => "->",
        '←' => "<-",
        '≤' => "<=",
        '≥' => ">=",
        '≠' => "!=",
        '≈' => "~",
        '±' => "+/-",
        '÷' => "/",
        '²' => "^2",
        '³' => "^3",
        '€' => "EUR",
        '©' => "(c)",
        '®' => "(R)",
        '™' => "(TM)",
        '✓' | '✔' | '✅' => "yes",
        'µ' | 'μ' | 'ù'..='û' => "u",
        'ä' | 'æ' => "ae",
        'ö' | 'ø' => "oe",
        'ü' => "ue",
        'ß' => "ss",
        'à'..='ã' | 'å' => "a",
        'ç' | 'č' | 'ć' => "c",
        'è'..='ë' => "e",
        'ì'..='ï' => "i",
        'ñ' => "n",
        'ò'..='õ' => "o",
        'š' => "s",
        'ž' => "z",
        '\u{ad}' | '\u{300}'..='\u{36f}' | '\u{200b}'..='\u{200d}' | '\u{fe0f}' | '\u{feff}' => "",
        _ if c.is_whitespace() => " ",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_disarmed_and_layout_is_kept() {
        assert_eq!(
            sanitize("a\x1b]0;title\x07 \u{9b}2J \u{202e}hs.boj\rx"),
            "a?]0;title? ?2J ?hs.boj?x"
        );
        assert_eq!(sanitize("one\r\n\ttwo × 3"), "one\n\ttwo × 3");
    }

    #[test]
    fn ascii_keeps_the_sense() {
        assert_eq!(
            transliterate("4 × H100 ≤ 48\u{a0}h (Größe › É…) 日"),
            "4 x H100 <= 48 h (Groesse > E...) ?"
        );
    }
}
