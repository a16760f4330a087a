//! Distinguishes a template's placeholders from real values.

/// Whether an option's `word` contains a placeholder.
pub(super) fn contains_placeholder(word: &str) -> bool {
    let (name, value) = word
        .split_once('=')
        .filter(|_| word.starts_with('-'))
        .unwrap_or(("", word));
    // These options take free text, or have a syntax that uses the same delimiters.
    if ["--comment", "--wrap", "--extra", "--bb", "--export"].contains(&name) {
        return false;
    }
    let is_bracketed = value.starts_with('[')
        && has_opening_delimiter(value, '[')
        && !value.contains(['|', '&', '*']);
    let is_braced =
        value.contains("{{") || (has_opening_delimiter(value, '{') && !value.contains('$'));
    // `TODO` is a plausible name for a job or its log.
    let is_label_option = ["--job-name", "--output", "--error"].contains(&name);
    has_opening_delimiter(value, '<')
        || is_bracketed
        || is_braced
        || value.starts_with("/path/to/")
        || value.contains("HH:MM")
        || value.contains("hh:mm")
        || ["...", "…", "???"].contains(&value)
        || (!is_label_option
            && value
                .split(['_', '-', '.', ':', '@'])
                .any(is_placeholder_word))
}

fn has_opening_delimiter(value: &str, delimiter: char) -> bool {
    value
        .split(delimiter)
        .skip(1)
        .any(|inner| inner.starts_with(char::is_alphabetic))
}

fn is_placeholder_word(part: &str) -> bool {
    let lowercase = part.to_ascii_lowercase();
    let is_your_prefix = lowercase
        .strip_prefix("your")
        .is_some_and(|rest| ["", "account", "project", "email", "name"].contains(&rest));
    is_your_prefix
        || ["changeme", "replaceme"].contains(&lowercase.as_str())
        || ["TODO", "FIXME", "TBD"].contains(&part)
        || lowercase
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .starts_with("xxx")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_common_placeholder_syntax() {
        let placeholders = "--ntasks=<n> [your-account] --account=project_200xxxx --time=HH:MM:SS -A{account} \
                      --mem={{ --mail-user=your.name@example.org --output=/path/to/log";
        for word in placeholders.split(' ') {
            assert!(contains_placeholder(word), "{word}");
        }
        let values = "--array=[1-3] -C[rack1|rack2] --constraint=[a*2&b*1] -wn[01-04] --output=${USER}.log \
                      --job-name=TODO --mail-user=hh@example.org --comment=<b> --account=yourcenar";
        for word in values.split(' ') {
            assert!(!contains_placeholder(word), "{word}");
        }
    }
}
