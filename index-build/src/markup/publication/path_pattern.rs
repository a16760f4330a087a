//! The path patterns of MkDocs (gitignore syntax) and Sphinx, translated to [`glob::Pattern`].

use glob::{MatchOptions, Pattern};

const MATCH_OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};
/// Each `**` in a Sphinx pattern doubles the number of globs.
const MAX_RECURSIVE_WILDCARDS: usize = 6;

#[derive(Debug, thiserror::Error)]
#[error("unsupported pattern `{0}`")]
pub(super) struct PathPatternError(String);

/// One line of a gitignore file.
pub(super) struct GitignorePattern {
    pub source: String,
    pub is_negated: bool,
    is_directory_only: bool,
    glob: Pattern,
}

impl GitignorePattern {
    /// Parses every line of `text` that is not empty or a comment.
    pub(super) fn parse_lines(text: &str) -> Result<Vec<Self>, PathPatternError> {
        text.lines()
            .map(|line| {
                if line.ends_with("\\ ") {
                    line
                } else {
                    line.trim_end()
                }
            })
            .filter(|line| !matches!(*line, "" | "/") && !line.starts_with('#'))
            .map(Self::parse)
            .collect()
    }

    fn parse(line: &str) -> Result<Self, PathPatternError> {
        let body = line.strip_prefix('!').unwrap_or(line);
        let path = body.trim_end_matches('/');
        // A pattern without a leading or inner slash matches at any depth.
        let prefix = (!path.contains('/')).then(|| "**".to_owned());
        let segments = path
            .trim_start_matches('/')
            .split('/')
            .map(|segment| match segment {
                "**" => segment.to_owned(),
                _ => translate_wildcards(segment, true),
            });
        let mut glob = Vec::from_iter(prefix.into_iter().chain(segments)).join("/");
        // `a/**/` matches the directory `a` too, and `a/**` only its content.
        if let Some(directory) = glob.strip_suffix("/**").filter(|_| body.ends_with('/')) {
            glob = directory.to_owned();
        }
        Ok(Self {
            source: line.to_owned(),
            is_negated: line.starts_with('!'),
            is_directory_only: body.ends_with('/'),
            glob: Pattern::new(&glob).map_err(|_| PathPatternError(line.to_owned()))?,
        })
    }

    /// Returns the pattern that excludes the file at `path`.
    ///
    /// As in MkDocs, the last match wins, and a negated pattern can include a file in an excluded
    /// directory. Negating a directory does not include a file that was excluded by its own name.
    pub(super) fn find_exclusion<'a>(patterns: &'a [Self], path: &str) -> Option<&'a Self> {
        let mut exclusion = None;
        let mut is_file_match = false;
        for pattern in patterns {
            if !pattern.is_directory_only && pattern.glob.matches_with(path, MATCH_OPTIONS) {
                is_file_match = true;
            } else if list_directories(path)
                .any(|directory| pattern.glob.matches_with(directory, MATCH_OPTIONS))
                && !(pattern.is_negated && is_file_match)
            {
                is_file_match = false;
            } else {
                continue;
            }
            exclusion = (!pattern.is_negated).then_some(pattern);
        }
        exclusion
    }
}

/// A pattern that is anchored at both ends, in which `**` matches any text, and `*` any text without a slash.
pub(super) struct SphinxPattern {
    pub source: String,
    alternatives: Vec<Pattern>,
}

impl SphinxPattern {
    pub(super) fn parse(source: &str) -> Result<Self, PathPatternError> {
        let mut pieces = source.split("**");
        if pieces.clone().count() > MAX_RECURSIVE_WILDCARDS + 1 {
            return Err(PathPatternError(source.to_owned()));
        }
        let mut globs = vec![translate_wildcards(
            pieces.next().unwrap_or_default(),
            false,
        )];
        for piece in pieces {
            // `glob` accepts `**` only as a whole segment, so `a**b` becomes `a*b` or `a*/**/*b`.
            let suffix = translate_wildcards(&format!("*{piece}"), false);
            globs = globs
                .iter()
                .map(|prefix| prefix.trim_end_matches('*'))
                .flat_map(|prefix| {
                    [
                        format!("{prefix}{suffix}"),
                        format!("{prefix}*/**/{suffix}"),
                    ]
                })
                .collect();
        }
        let alternatives: Result<_, _> = globs.iter().map(|glob| Pattern::new(glob)).collect();
        Ok(Self {
            source: source.to_owned(),
            alternatives: alternatives.map_err(|_| PathPatternError(source.to_owned()))?,
        })
    }

    pub(super) fn matches(&self, path: &str) -> bool {
        self.alternatives
            .iter()
            .any(|glob| glob.matches_with(path, MATCH_OPTIONS))
    }

    pub(super) fn matches_file_or_directory(&self, path: &str) -> bool {
        self.matches(path) || list_directories(path).any(|directory| self.matches(directory))
    }
}

/// `a` and `a/b` for `a/b/c`.
fn list_directories(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(index, _)| &path[..index])
}

/// Collapses each run of `*` and escapes an unclosed `[`. With `is_gitignore`, also translates
/// backslash escapes and `[^...]`.
fn translate_wildcards(pattern: &str, is_gitignore: bool) -> String {
    let mut glob = String::new();
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '*' if glob.ends_with('*') => {}
            '\\' if is_gitignore => {
                glob += &Pattern::escape(&chars.next().unwrap_or(c).to_string())
            }
            '[' if !chars.as_str().contains(']') => glob += "[[]",
            '[' if is_gitignore && chars.as_str().starts_with('^') => {
                chars.next();
                glob += "[!";
            }
            _ => glob.push(c),
        }
    }
    glob
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gitignore_patterns_match_as_in_mkdocs() {
        let cases = [
            ("a.md", "x/a.md", true),
            ("a.md", "ba.md", false),
            ("/a.md", "x/a.md", false),
            ("x/a.md", "y/x/a.md", false),
            ("drafts/", "x/drafts/y/a.md", true),
            ("a.md/", "a.md", false),
            ("x/*.md", "x/y/a.md", false),
            ("x/**/a.md", "x/a.md", true),
            ("x/**", "x/y/a.md", true),
            ("x/**/", "x/a.md", true),
            ("_**.md  \n\n# a.md", "x/_b.md", true),
            ("# a.md", "# a.md", false),
            ("\\#a.md\n\\!b.md", "!b.md", true),
            ("a\\*.md", "ab.md", false),
            ("[^a].md", "b.md", true),
            ("[a.md", "[a.md", true),
            ("{a,b}.md", "a.md", false),
            ("*.md\n!/a.md", "a.md", false),
            ("x/\n!x/a.md", "x/a.md", false),
            ("!a.md\nx/", "x/a.md", true),
            ("a.md\n!x/", "x/a.md", true),
            ("x/\n!x/y/", "x/y/a.md", false),
        ];
        for (text, path, expected) in cases {
            let patterns = GitignorePattern::parse_lines(text).unwrap();
            let is_excluded = GitignorePattern::find_exclusion(&patterns, path).is_some();
            assert_eq!(is_excluded, expected, "{text:?} on {path}");
        }
    }

    #[test]
    fn sphinx_patterns_are_anchored_and_double_star_crosses_directories() {
        let cases = [
            ("a.rst", "x/a.rst", false),
            ("x", "x/y/a.rst", true),
            ("*.rst", "x/a.rst", false),
            ("**.rst", "x/y/a.rst", true),
            ("**/a.rst", "a.rst", false),
            ("**/a.rst", "x/y/a.rst", true),
            ("x**_?.rst", "xy/z/a_b.rst", true),
            ("x/**", "x/a.rst", true),
            ("[!a].rst", "b.rst", true),
        ];
        for (source, path, expected) in cases {
            let pattern = SphinxPattern::parse(source).unwrap();
            assert_eq!(
                pattern.matches_file_or_directory(path),
                expected,
                "{source} on {path}"
            );
        }
    }
}
