//! A command line that is still being typed, as words without their quotes.

/// Nobody types this much. A longer line gets the shell's file names.
const MAX_LINE_BYTES: usize = 64 * 1024;
/// Stands at the cursor while the line is split, so that an empty word there is still a word.
const CURSOR: char = '\u{1}';

#[derive(Debug, Default, PartialEq)]
pub(super) struct CursorLine {
    /// Between the program's name and the word at the cursor.
    pub before: Vec<String>,
    /// The word at the cursor, up to it.
    pub current: String,
    pub after: Vec<String>,
}

impl CursorLine {
    /// `None` where the cursor is in no argument, as in a comment.
    pub(super) fn parse(before: &str, after: &str) -> Option<Self> {
        if before.len() + after.len() > MAX_LINE_BYTES {
            return None;
        }
        let split = |rest: &str| shlex::split(&format!("{before}{CURSOR}{rest}"));
        let mut words = [after, "", "'", "\""].into_iter().find_map(split)?;
        let cursor_index = words.iter().position(|word| word.contains(CURSOR))?;
        let after = words.split_off(cursor_index + 1);
        let current = words.pop()?.split(CURSOR).next()?.to_owned();
        let program = words.iter().position(|word| !word.contains('='))?;
        let before = words.split_off(program + 1);
        (!current.contains(char::is_control)).then_some(Self {
            before,
            current,
            after,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        let (before, after) = text.split_once('|').unwrap();
        CursorLine::parse(before, after)
            .map(|line| format!("{:?} {} {:?}", line.before, line.current, line.after))
    }

    #[test]
    fn finds_the_word_at_the_cursor() {
        assert_eq!(read("sbatch -p |").unwrap(), r#"["-p"]  []"#);
        assert_eq!(
            read("A=1 sbatch --gres=gpu:|h100 -p 'a b'").unwrap(),
            r#"[] --gres=gpu: ["-p", "a b"]"#
        );
        assert_eq!(read("sbatch -C 'a&b|").unwrap(), r#"["-C"] a&b []"#);
        assert_eq!(
            read("sbatch -C \"a&b|\" job.sh").unwrap(),
            r#"["-C"] a&b ["job.sh"]"#
        );
        assert_eq!(read("sbatch -p a| it's").unwrap(), r#"["-p"] a []"#);
    }

    #[test]
    fn some_places_are_no_argument() {
        for text in ["sba|", "sbatch # -p |", "sbatch 'a\nb|"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
