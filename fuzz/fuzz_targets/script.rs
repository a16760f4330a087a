//! A batch script: its findings have valid spans, and `--fix` is idempotent.
#![no_main]

use std::sync::LazyLock;

use sask::check::{CheckContext, fix_script};
use sask::render::TerminalStyle;
use sask::render::diagnostics::{SourceFile, render_findings};
use sask_facts::Site;
use sask_fuzz::assert_printable;

static SITE: LazyLock<Site> =
    LazyLock::new(|| Site::from_toml(include_str!("../../src/check/tests/site.toml")).unwrap());

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let context = CheckContext {
        site: Some(&SITE),
        is_example: script.len().is_multiple_of(8),
        ..CheckContext::default()
    };
    let findings = context.check_script(script);
    let line_count = script.split(|byte| *byte == b'\n').count();
    for finding in &findings {
        assert!((1..=line_count).contains(&finding.line), "{finding:?}");
        let mut spans = finding
            .location
            .span()
            .into_iter()
            .chain(finding.edits.iter().map(|edit| &edit.span));
        assert!(
            spans.all(|span| script.get(span.clone()).is_some()),
            "{finding:?}"
        );
    }
    let source = SourceFile {
        name: "job.sh",
        script,
        line_offset: 0,
    };
    assert_printable(&render_findings(&source, &findings, &TerminalStyle::PLAIN));

    let (fixed, remaining) = fix_script(script, &context);
    assert!(
        remaining.iter().all(|finding| finding.edits.is_empty()),
        "a second fix has edits: {remaining:?}"
    );
    assert!(fixed == script || findings.iter().any(|finding| !finding.edits.is_empty()));
});
