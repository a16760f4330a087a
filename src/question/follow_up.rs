//! Parses a line of a conversation in the context of the previous question.
//!
//! A line that continues the last question is added to its text, and `revise` lets it replace
//! the statements of the same kind. A reply that is not self-contained ("hours", "the second", "twice as long") is
//! first rewritten as one that is.

use std::cell::LazyCell;

use sask_facts::Site;

use super::grammar::parse_statements;
use super::lex_gpu::is_model;
use super::lexer::{scan_name, tokenize};
use super::reply::FollowUpLine;
use super::segment::{mask_workloads, split_segments};
use super::token::Span;
use super::{
    Intent, LINE_SEPARATOR, MAX_QUESTION_BYTES, Question, list_line_spans, names, parse_line,
    parse_question, revise, vocabulary,
};

#[derive(Clone, Debug, PartialEq)]
pub struct FollowUp {
    /// What to answer now, and to pass as `last` with the next line.
    pub question: Question,
    /// Whether the line continues the last question. If not, it is a new question.
    pub is_continuation: bool,
    /// The id of the site that the line names, or `all`. Read `question` for it with [`Question::on`].
    pub site_id: Option<String>,
    pub form: Option<OutputForm>,
}

/// The output form that a line requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputForm {
    /// "As a script".
    Script,
    /// "Just the line".
    Line,
}

/// The site among `ids` that the text names, as in "on lichtenberg", and the text without that.
/// "Everywhere" and "on all sites" name the site `all`.
pub fn find_named_site(text: &str, ids: &[impl AsRef<str>]) -> Option<(String, String)> {
    find_site(text, true, |word| {
        ids.iter()
            .map(AsRef::as_ref)
            .find(|id| id.eq_ignore_ascii_case(word))
    })
}

/// As [`find_named_site`], for a site other than this one. `ids` is called only if a word that means
/// nothing on this site occurs where a site's name would.
pub fn find_other_named_site(
    text: &str,
    site: &Site,
    ids: impl FnOnce() -> Vec<String>,
) -> Option<(String, String)> {
    let ids = LazyCell::new(ids);
    find_site(text, false, |word| {
        let is_unknown = word.starts_with(char::is_alphabetic)
            && vocabulary::look_up_word(word).is_none()
            && !is_model(word)
            && !word.eq_ignore_ascii_case(&site.name)
            && !names::is_name(word, site);
        is_unknown.then(|| {
            ids.iter()
                .map(String::as_str)
                .find(|id| id.eq_ignore_ascii_case(word))
        })?
    })
}

fn find_site<'a>(
    text: &str,
    or_all: bool,
    id_of: impl Fn(&str) -> Option<&'a str>,
) -> Option<(String, String)> {
    let prose = mask_workloads(text);
    let words: Vec<Span> = prose
        .split(|c: char| c.is_whitespace() || c == '(')
        .filter(|word| !scan_name(word).is_empty())
        .map(|word| {
            let start = word.as_ptr().addr() - prose.as_ptr().addr();
            start..start + scan_name(word).len()
        })
        .collect();
    let is_one_of = |index: usize, choices: &[&str]| {
        words.get(index).is_some_and(|word| {
            choices
                .iter()
                .any(|candidate| candidate.eq_ignore_ascii_case(&text[word.clone()]))
        })
    };
    (0..words.len()).find_map(|index| {
        let is_location = is_one_of(
            index.wrapping_sub(1),
            &["on", "at", "for", "in", "auf", "about", "to", "and"],
        );
        let (id, last) = if or_all && is_one_of(index, &["everywhere", "elsewhere"]) {
            ("all", index)
        } else if or_all
            && is_one_of(index, &["all", "every", "other", "which"])
            && is_one_of(index + 1, &["sites", "site", "clusters", "cluster"])
        {
            ("all", index + 1)
        } else {
            (
                (is_location || words.len() <= 2).then(|| id_of(&text[words[index].clone()]))??,
                index,
            )
        };
        let start = if is_location && !is_one_of(index - 1, &["about"]) {
            words[index - 1].start
        } else {
            words[index].start
        };
        Some((
            id.to_owned(),
            format!("{}{}", &text[..start], &text[words[last].end..]),
        ))
    })
}

/// Reads `line`, which follows `last`. `ids` are the sites that it may name.
pub fn parse_follow_up(
    last: &Question,
    line: &str,
    site: &Site,
    ids: &[impl AsRef<str>],
) -> FollowUp {
    if line.len() > MAX_QUESTION_BYTES {
        return FollowUp {
            question: parse_question(line, site),
            is_continuation: false,
            site_id: None,
            form: None,
        };
    }
    let (other_site, line) =
        find_named_site(line, ids).map_or((None, line.to_owned()), |(id, rest)| (Some(id), rest));
    let line = line.trim();
    let segments = split_segments(line, 0);
    let (tokens, _) = tokenize(line, &segments, site);
    let statements = parse_statements(line, &tokens, site);
    let reply = FollowUpLine {
        line,
        prose: &mask_workloads(line),
        tokens: &tokens,
        statements: &statements,
    };
    let last = drop_why_not_line(last, site);
    let form = reply.find_output_form();

    let question = match &last.intent {
        _ if other_site.is_some() && reply.is_empty() => Some(last.clone()),
        Intent::Job(_) | Intent::Ambiguous(_) if form.is_some() && reply.is_empty() => {
            Some(last.clone())
        }
        Intent::Ambiguous(ambiguities)
            if let Some(text) = reply.complete_reply(&last.text, &ambiguities[0]) =>
        {
            Some(
                last.apply_revision(
                    ambiguities[0]
                        .spans
                        .last()
                        .cloned()
                        .filter(|_| text.replaces_span),
                    &text.words,
                    site,
                ),
            )
        }
        Intent::Job(_) | Intent::Ambiguous(_)
            if let Some(span) = reply.find_rescoped_span(&last, site) =>
        {
            Some(last.apply_revision(None, &format!("{} {}", &last.text[span], line), site))
        }
        Intent::Job(request) if let Some(words) = reply.resolve_relative_change(request) => {
            Some(last.apply_revision(None, &words, site))
        }
        Intent::Job(_) | Intent::Ambiguous(_) if reply.revises_job(site) => {
            Some(last.apply_revision(None, line, site))
        }
        Intent::Fact(_) if reply.changes_subject() => Some(last.apply_revision(None, line, site)),
        _ => None,
    };
    let question = question
        .filter(|question| !last.text.is_empty() && question.text.len() <= MAX_QUESTION_BYTES);
    let continued = question.is_some();
    let question = question.unwrap_or_else(|| parse_question(line, site));
    let form = form.filter(|_| matches!(question.intent, Intent::Job(_) | Intent::Ambiguous(_)));
    FollowUp {
        question,
        is_continuation: continued,
        site_id: other_site,
        form,
    }
}

/// "Why not gpu4?" asks for a reason, and does not change the job for the lines after it.
fn drop_why_not_line(last: &Question, site: &Site) -> Question {
    let mut lines = last.follow_up_offsets.clone();
    match lines.pop().filter(|start| is_why_not(&last.text[*start..])) {
        Some(start) => Question::parse_lines(
            last.text[..start - LINE_SEPARATOR.len()].to_owned(),
            lines,
            site,
        ),
        None => last.clone(),
    }
}

pub(super) fn is_why_not(line: &str) -> bool {
    let mut words = line
        .split_whitespace()
        .map(str::to_lowercase)
        .skip_while(|word| word == "and" || word == "but");
    matches!(
        (words.next().as_deref(), words.next().as_deref()),
        (Some("why"), Some("not")) | (Some("warum"), Some("nicht"))
    )
}

impl Question {
    /// With `words` in place of a span, or else as a further line.
    fn apply_revision(&self, span: Option<Span>, words: &str, site: &Site) -> Self {
        let (mut text, mut lines) = match span {
            Some(_) => (self.text.clone(), self.follow_up_offsets.clone()),
            None => self.drop_superseded_lines(site),
        };
        if let Some(span) = span {
            lines
                .iter_mut()
                .filter(|start| **start >= span.end)
                .for_each(|start| *start = *start - span.len() + words.len());
            text.replace_range(span, words);
        } else {
            text.push_str(LINE_SEPARATOR);
            lines.push(text.len());
            text.push_str(words);
        }
        Self::parse_lines(text, lines, site)
    }

    /// Returns `text` and `follow_up_offsets` without the follow-ups that no longer affect the request,
    /// so that the cost of a follow-up does not grow with the length of the conversation.
    fn drop_superseded_lines(&self, site: &Site) -> (String, Vec<usize>) {
        if self.follow_up_offsets.is_empty() {
            return (self.text.clone(), Vec::new());
        }
        let spans: Vec<_> = list_line_spans(&self.text, &self.follow_up_offsets).collect();
        let lines: Vec<_> = spans
            .iter()
            .map(|span| parse_line(&self.text, span.clone(), site).0)
            .collect();
        let (mut text, mut follow_up_offsets) =
            (self.text[spans[0].clone()].to_owned(), Vec::new());
        for index in revise::find_effective_lines(&lines).into_iter().skip(1) {
            text.push_str(LINE_SEPARATOR);
            follow_up_offsets.push(text.len());
            text.push_str(&self.text[spans[index].clone()]);
        }
        (text, follow_up_offsets)
    }
}
