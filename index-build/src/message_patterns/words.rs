//! Splits a message into words at punctuation and whitespace, preserving case.

/// A run of ASCII letters, digits and underscores. A backslash starts a word, so `\r` is not `R`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessageWord<'a> {
    pub text: &'a str,
    /// The text between the previous word and this one.
    pub separator_before: &'a str,
    /// The text between this word and the next.
    pub separator_after: &'a str,
    /// The byte offset in the message.
    pub start: usize,
    /// The zero-based line index.
    pub line: usize,
}

impl MessageWord<'_> {
    /// Compares case-insensitively.
    pub fn matches(&self, other: &str) -> bool {
        self.text.eq_ignore_ascii_case(other)
    }

    /// Whether this is one of the space-separated `others`, ignoring case.
    pub fn matches_any(&self, others: &str) -> bool {
        others.split(' ').any(|other| self.matches(other))
    }

    pub fn is_number(&self) -> bool {
        self.text.bytes().all(|byte| byte.is_ascii_digit())
    }
}

pub fn split_message(text: &str) -> Vec<MessageWord<'_>> {
    let is_word_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let (bytes, mut words) = (text.as_bytes(), Vec::<MessageWord>::new());
    let (mut end, mut line) = (0, 0);
    while let Some(skipped) = bytes[end..]
        .iter()
        .position(|byte| is_word_byte(&byte) || *byte == b'\\')
    {
        let start = end + skipped;
        let separator = &text[end..start];
        end = start + 1 + bytes[start + 1..].iter().take_while(is_word_byte).count();
        line += separator.bytes().filter(|byte| *byte == b'\n').count();
        if let Some(last) = words.last_mut() {
            last.separator_after = separator;
        }
        words.push(MessageWord {
            text: &text[start..end],
            separator_before: separator,
            separator_after: &text[end..],
            start,
            line,
        });
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_and_other_scripts_separate_words() {
        let words = split_message("*** oom_kill\u{a0}é0:9\r\n$'bash\\r'!");
        let actual: Vec<_> = words
            .iter()
            .map(|word| (word.text, word.separator_after, word.line))
            .collect();
        let expected = [
            ("oom_kill", "\u{a0}é", 0),
            ("0", ":", 0),
            ("9", "\r\n$'", 0),
            ("bash", "", 1),
            ("\\r", "'!", 1),
        ];
        assert_eq!(actual, expected);
        assert_eq!((words[0].separator_before, words[0].start), ("*** ", 4));
    }
}
