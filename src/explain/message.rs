//! Explains a pasted message, or a sentence that holds a reason, a state or an exit code.

use std::collections::BTreeSet;

use sask_facts::Site;
use sask_index_build::message_patterns::{PatternPriority, split_message};

use super::scan::{PatternMatch, find_matches};
use super::site_passage::{SitePassage, search_site};
use super::{ExitCode, ManualEntry};
use crate::question::{self, Intent};
use crate::search::Citation;
use crate::site::LoadedSite;

/// How many of a text's other messages are named.
const MAX_OTHER_ENTRIES: usize = 3;

#[derive(Clone)]
pub struct Explanation {
    /// What the site's own documentation says about the message.
    pub site_passage: Option<SitePassage>,
    pub entry: ManualEntry,
    /// The first exit code in the text that stands for a signal.
    pub signal_code: Option<ExitCode>,
    /// The entries of other lines, each with its line index.
    pub other_entries: Vec<(usize, ManualEntry)>,
    /// Further sections of the site's documentation, best first.
    related_sections: Vec<Citation>,
}

impl Explanation {
    /// Best first.
    pub fn list_citations(&self) -> Vec<&Citation> {
        (self.site_passage.iter().map(|passage| &passage.citation))
            .chain([&self.entry.citation])
            .chain(self.other_entries.iter().map(|(_, entry)| &entry.citation))
            .chain(&self.related_sections)
            .collect()
    }
}

/// `None` unless `text` matches a pattern of the manual and requests no new job.
pub fn explain_message(text: &str, loaded: Option<&LoadedSite>) -> Option<Explanation> {
    let matches = find_matches(text);
    let best = matches.first()?;
    let site = loaded.map(|loaded| &loaded.site);
    if requests_job(text, site) || matches_only_in_command(text, site) {
        return None;
    }
    let (site_passage, related_sections) = match loaded.and_then(|loaded| loaded.pack.as_ref()) {
        // The documentation search, which comes next, reports a damaged pack.
        Some(pack) => search_site(pack, text, best).ok()?,
        None => Default::default(),
    };
    Some(Explanation {
        site_passage,
        entry: ManualEntry::new(&best.pattern),
        signal_code: matches
            .iter()
            .find_map(|found| found.exit_code.filter(|code| code.signal().is_some())),
        other_entries: list_other_entries(&matches),
        related_sections,
    })
}

/// The best entry of each line but that of the first match, unless it is listed already.
fn list_other_entries(matches: &[PatternMatch]) -> Vec<(usize, ManualEntry)> {
    let mut seen_lines = BTreeSet::new();
    let mut listed: Vec<&PatternMatch> = Vec::new();
    for found in matches
        .iter()
        .filter(|found| seen_lines.insert(found.line_index))
    {
        let is_new = !listed
            .iter()
            .any(|other| other.pattern.has_same_entry(&found.pattern));
        if listed.is_empty()
            || is_new
                && found.pattern.priority > PatternPriority::Context
                && listed.len() <= MAX_OTHER_ENTRIES
        {
            listed.push(found);
        }
    }
    listed[1..].sort_by_key(|found| found.line_index);
    listed[1..]
        .iter()
        .map(|found| (found.line_index, ManualEntry::new(&found.pattern)))
        .collect()
}

/// As in "it hit TIMEOUT, give me 1 GPU for 40 hours": a phrase of request, and a job after it.
fn requests_job(text: &str, site: Option<&Site>) -> bool {
    const REQUEST_PHRASES: [(&str, &str); 6] = [
        ("give get make write", "me a it"),
        ("i we now", "need want"),
        ("which what", "partition queue"),
        ("line script command header", "for"),
        ("resubmit rerun retry again try", "with on for it"),
        ("this", "time"),
    ];
    let words = split_message(text);
    let request_start = words.array_windows().find(|[first, second]| {
        REQUEST_PHRASES
            .iter()
            .any(|(firsts, seconds)| first.matches_any(firsts) && second.matches_any(seconds))
            || first.matches_any("need want request")
                && second.text.starts_with(|c: char| c.is_ascii_digit())
    });
    request_start.is_some_and(|[first, _]| {
        matches!(
            question::parse_question(&text[first.start..], site.unwrap_or(&Site::default())).intent,
            Intent::Job(_)
        )
    })
}

/// Whether `text` describes a job, and only its command looks like a message: `run grep TIMEOUT log`.
fn matches_only_in_command(text: &str, site: Option<&Site>) -> bool {
    let prose = question::mask_workloads(text);
    prose != text && question::describes_resources(&prose, site) && find_matches(&prose).is_empty()
}
