use sask_index_build::markup::MarkupFormat::{self, Html, Markdown, Rst};
use sask_index_build::markup::{PageWarningKind, SkipReason, limits, parse_page};

use crate::{format_warnings, parse_files};

fn get_skip_reason(format: MarkupFormat, text: &str) -> SkipReason {
    let parsed = parse_page("page", format, text);
    assert_eq!(parsed.pages, []);
    match &parsed.warnings[0].kind {
        PageWarningKind::Skipped(reason) => reason.clone(),
        other => panic!("{other}"),
    }
}

#[test]
fn skips_a_page_that_exceeds_a_limit() {
    let nesting_limit = SkipReason::NestingLimit(limits::MAX_NESTING_DEPTH);
    assert_eq!(
        get_skip_reason(Markdown, &"> ".repeat(10_000)),
        nesting_limit
    );
    assert_eq!(
        get_skip_reason(Rst, &("* ".repeat(10_000) + "a")),
        nesting_limit
    );
    assert_eq!(
        get_skip_reason(Rst, "|a|\n\n.. |a| replace:: |a| |a|"),
        nesting_limit
    );
    assert_eq!(
        get_skip_reason(Html, &"<div>".repeat(10_000)),
        SkipReason::NestingLimit(limits::MAX_HTML_NESTING_DEPTH)
    );
    assert_eq!(
        get_skip_reason(
            Html,
            &format!("<table>{}", "<td colspan=64>a".repeat(10_000))
        ),
        SkipReason::TooManyElements
    );
    assert_eq!(
        get_skip_reason(Markdown, &"\n".repeat(limits::MAX_PAGE_LINES + 1)),
        SkipReason::TooManyLines
    );
    let macros = format!(
        "---\na: {}\n---\n{}",
        "a".repeat(10_000),
        "{{a}}".repeat(1000)
    );
    assert_eq!(
        get_skip_reason(Markdown, &macros),
        SkipReason::ExpansionLimit
    );
    let large = "a".repeat(limits::MAX_FILE_BYTES as usize + 1);
    assert_eq!(
        format_warnings(&parse_files(&[("a.md", &large)])),
        ["a.md: skipped: larger than the limit of 4 MiB"]
    );
}

#[test]
fn limits_include_depth_and_size() {
    for (copies, expected) in [
        (1, SkipReason::IncludeDepth),
        (20, SkipReason::ExpansionLimit),
    ] {
        let levels = if copies == 1 { 20 } else { 6 };
        let format_file_name = |level| {
            if level == 0 {
                "a.md".to_owned()
            } else {
                format!("{level}.inc")
            }
        };
        let format_file_text = |level| {
            if level == levels {
                String::new()
            } else {
                format!("--8<-- \"{}\"\n", format_file_name(level + 1)).repeat(copies)
            }
        };
        let files: Vec<_> = (0..=levels)
            .map(|level| (format_file_name(level), format_file_text(level)))
            .collect();
        let parsed = parse_files(
            &files
                .iter()
                .map(|(name, text)| (name.as_str(), text.as_str()))
                .collect::<Vec<_>>(),
        );
        assert!(
            matches!(&parsed.warnings[0].kind, PageWarningKind::Include { reason, .. } if *reason == expected),
            "{:?}",
            parsed.warnings[0]
        );
    }
}
