//! From the text of a question to what it asks.
//!
//! ```text
//! text --segment--> prose --lexer--> [Token] --grammar--> [Statement] --resolve--> Request
//!              \--> the user's command or script, which no later step interprets
//! ```
//!
//! The grammar heads `grammar/mod.rs`, and the words are in `knowledge/words.txt`.

mod ambiguity;
mod assumption;
mod follow_up;
mod grammar;
mod intent;
mod lex_gpu;
mod lex_option;
mod lexer;
mod names;
mod reply;
mod resolve;
mod revise;
mod segment;
mod statement;
#[cfg(test)]
mod tests;
mod token;
mod topic;
mod vocabulary;

use sask_facts::Site;

pub use ambiguity::{Ambiguity, AmbiguityKind, RequestField};
pub use assumption::{AssumedQuantity, Assumption, AssumptionKind};
pub use follow_up::{
    FollowUp, OutputForm, find_named_site, find_other_named_site, parse_follow_up,
};
use intent::IntentClass;
pub use segment::{
    ends_in_command, find_program_arguments, is_script_name, join_arguments, list_workload_words,
    mask_workloads,
};
pub use statement::ResourceKind;
use statement::{Statement, StatementKind};
pub use topic::{FactQuestion, Topic};

use crate::solver::request::Request;

/// A longer question is refused. A long e-mail has about 4,000 bytes.
pub const MAX_QUESTION_BYTES: usize = 16_384;

/// Joins the lines of a conversation in `Question::text`.
const LINE_SEPARATOR: &str = "; ";

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// As typed. In a conversation, every line about this job so far.
    pub text: String,
    pub intent: Intent,
    /// The byte ranges of `text` that hold a quantity or a name that the request does not use.
    pub ignored_spans: Vec<token::Span>,
    /// The interpretations that the user must be told of.
    pub assumptions: Vec<Assumption>,
    /// A job that is also a how-to question, so that the documentation may add to the plan.
    pub includes_docs: bool,
    /// With `also_docs`, what to search the documentation for: the question without its quantities.
    pub search_text: String,
    /// Where in `text` each later line of a conversation starts.
    follow_up_offsets: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    Job(Request),
    /// A job that needs a clarification. There is at least one ambiguity.
    Ambiguous(Vec<Ambiguity>),
    Fact(FactQuestion),
    Docs,
}

/// Parses a question. The site supplies its own names: partitions, features, GRES types and so on.
pub fn parse_question(text: &str, site: &Site) -> Question {
    if text.len() > MAX_QUESTION_BYTES {
        let intent =
            Intent::Ambiguous(vec![Ambiguity::new(AmbiguityKind::TooLong, Vec::new(), "")]);
        return Question {
            intent,
            ..Question::for_docs(String::new(), Vec::new())
        };
    }
    Question::parse_lines(text.to_owned(), Vec::new(), site)
}

/// Whether `prose` alone describes a job. Without a `site`, its names are not recognized.
pub fn describes_resources(prose: &str, site: Option<&Site>) -> bool {
    let fallback = Site::default();
    matches!(
        parse_question(prose, site.unwrap_or(&fallback)).intent,
        Intent::Job(_) | Intent::Ambiguous(_)
    )
}

impl Question {
    /// The same question, with all its follow-ups, read for another site.
    pub fn reparse_for_site(&self, site: &Site) -> Self {
        if self.text.is_empty() {
            self.clone()
        } else {
            Self::parse_lines(self.text.clone(), self.follow_up_offsets.clone(), site)
        }
    }

    fn for_docs(text: String, follow_up_offsets: Vec<usize>) -> Self {
        Self {
            text,
            intent: Intent::Docs,
            ignored_spans: Vec::new(),
            assumptions: Vec::new(),
            includes_docs: false,
            search_text: String::new(),
            follow_up_offsets,
        }
    }

    /// The first line decides what kind of question it is, and each follow-up revises it.
    fn parse_lines(text: String, follow_up_offsets: Vec<usize>, site: &Site) -> Self {
        let mut lines = list_line_spans(&text, &follow_up_offsets);
        let first = lines.next().unwrap_or_default();
        let segments = segment::split_segments(&text[..first.end], 0);
        let (tokens, mut assumptions) = lexer::tokenize(&text, &segments, site);
        let mut statements = grammar::parse_statements(&text, &tokens, site);
        let intent_class = intent::classify_intent(&tokens, &statements, site);
        if intent_class == IntentClass::Docs {
            drop(lines);
            return Self::for_docs(text, follow_up_offsets);
        }
        for line in lines {
            let later;
            (later, assumptions) = parse_line(&text, line, site);
            revise::apply_line(&mut statements, later);
        }
        let resolved = resolve::build_request(&text, &statements, site);
        let also_docs =
            intent_class == IntentClass::Job { also_docs: true } && follow_up_offsets.is_empty();
        let intent = match intent_class {
            IntentClass::Fact { topics, with_gpus } => Intent::Fact(FactQuestion {
                topics,
                filter: resolved.request,
                with_gpus,
            }),
            _ if resolved.ambiguities.is_empty() => Intent::Job(resolved.request),
            _ if site.has_partitions() => Intent::Ambiguous(resolved.ambiguities),
            _ => Intent::Docs,
        };
        assumptions.extend(resolved.assumptions);
        let subject = if also_docs {
            build_search_text(&text, &statements)
        } else {
            String::new()
        };
        Self {
            text,
            intent,
            ignored_spans: resolved.ignored_spans,
            assumptions,
            includes_docs: also_docs,
            search_text: subject,
            follow_up_offsets,
        }
    }
}

/// Returns the byte range of each line of a conversation, without the separators.
fn list_line_spans(text: &str, follow_up_offsets: &[usize]) -> impl Iterator<Item = token::Span> {
    let starts = [0].into_iter().chain(follow_up_offsets.iter().copied());
    let ends = follow_up_offsets
        .iter()
        .map(|start| start - LINE_SEPARATOR.len())
        .chain([text.len()]);
    starts.zip(ends).map(|(start, end)| start..end)
}

/// Returns the statements of `text[line]`, and the assumptions of its lexer.
fn parse_line(text: &str, line: token::Span, site: &Site) -> (Vec<Statement>, Vec<Assumption>) {
    let segments = segment::split_segments(&text[..line.end], line.start);
    let (tokens, assumptions) = lexer::tokenize(text, &segments, site);
    (grammar::parse_statements(text, &tokens, site), assumptions)
}

/// No documentation page has "2 H100s for 6h", so the time and the memory go, and a count leaves its plain noun.
fn build_search_text(text: &str, statements: &[Statement]) -> String {
    let (mut subject, mut end) = (String::new(), 0);
    for statement in statements
        .iter()
        .filter(|statement| statement.kind.is_quantity())
    {
        subject.push_str(text.get(end..statement.span.start).unwrap_or(" "));
        if let StatementKind::Count(noun, count) = statement.kind {
            subject.push_str(if count > 1 { "several " } else { "" });
            subject.push_str(noun.plural());
        }
        end = end.max(statement.span.end);
    }
    subject + &text[end..]
}
