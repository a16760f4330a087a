//! A question on a built-in site, as a whole and then with its lines as a conversation.
#![no_main]

use sask::assistant::{AskOptions, Assistant, ResponseBody};
use sask::limits::check_job;
use sask::question::{self, Intent};
use sask::solver::{SolveResult, solve};
use sask_fuzz::{BUILT_IN_SITES, assert_valid_response, select_by_length};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let selection = select_by_length(&BUILT_IN_SITES, text.as_bytes());
    let site = &selection.loaded_site.as_ref().unwrap().site;
    assert_eq!(question::mask_workloads(text).len(), text.len());

    let mut assistant = Assistant::new(selection.clone());
    let response = assistant.ask(text, AskOptions::default()).unwrap();
    assert_valid_response(&response);
    if let ResponseBody::Clarification { text, ambiguities } = &response.body {
        let mut spans = ambiguities.iter().flat_map(|ambiguity| &ambiguity.spans);
        assert!(spans.all(|span| text.get(span.clone()).is_some()));
    }

    let mut lines = text.lines().take(4);
    let mut last = question::parse_question(lines.next().unwrap_or_default(), site);
    for line in lines {
        last = question::parse_follow_up(&last, line, site, &["other"]).question;
    }
    for span in &last.ignored_spans {
        assert!(last.text.get(span.clone()).is_some(), "{last:?}");
    }
    if let Intent::Job(request) = &last.intent
        && let SolveResult::Feasible(solution) = solve(site, request)
    {
        let report = check_job(site, &solution.plan.job);
        assert!(
            report.violations.is_empty(),
            "the plan violates a limit: {report:?}"
        );
    }
});
