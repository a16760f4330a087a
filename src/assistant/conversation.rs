//! Reads each line in the context of earlier ones, and remembers the site and the last job.

use std::cell::OnceCell;
use std::sync::LazyLock;

use anyhow::Result;
use sask_facts::Site;

use crate::explain::{self, Explanation};
use crate::question::{self, FollowUp, Intent, OutputForm, Question};
use crate::site::{self, LoadedSite, RefreshPolicy, SiteSelection};

/// A line with one of these prefixes refers to the last job, even after other questions.
const REFERRING_PREFIXES: &[&str] = &[
    "make it",
    "and",
    "but",
    "with",
    "without",
    "instead",
    "same",
    "why not",
    "what if",
    "what about",
    "how about",
    "double",
    "twice",
    "halve",
];
/// The lines that only ask for the last job in another form.
const FORM_REQUESTS: [&str; 2] = ["as a script", "just the line"];

/// How a line relates to the lines before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Continuity {
    /// A question on its own.
    #[default]
    Standalone,
    /// A line of a list, which stands alone unless it clearly refers to the one before.
    List,
    /// A line of a conversation, which revises the last job unless it is a whole new question.
    Conversation,
}

/// One line, as read.
pub(super) struct Turn {
    pub content: TurnContent,
    pub requested_form: Option<OutputForm>,
    /// It is about another site than the line before, or than the default site.
    pub changes_site: bool,
    /// A site that a standalone question names in vain, since another is selected.
    pub other_site: Option<String>,
    /// It is the last job, recalled after other questions.
    is_earlier_job: bool,
}

pub(super) enum TurnContent {
    Question(Box<Question>),
    Message(Box<Explanation>),
    /// A request for the last job, when there is none.
    NoJob,
}

/// A question that later lines can revise.
struct Thread {
    question: Question,
    /// The site that it is about, if that is not the default site.
    site_override: Option<SiteSelection>,
}

pub(super) struct Conversation {
    default_selection: SiteSelection,
    last: Option<Thread>,
    /// The last job, once other questions have followed it.
    earlier_job: Option<Thread>,
    known_sites: OnceCell<Vec<LoadedSite>>,
    site_ids: OnceCell<Vec<String>>,
}

impl Turn {
    fn new(content: TurnContent) -> Self {
        Self {
            content,
            requested_form: None,
            changes_site: false,
            other_site: None,
            is_earlier_job: false,
        }
    }
}

impl Thread {
    fn is_job(&self) -> bool {
        matches!(self.question.intent, Intent::Job(_) | Intent::Ambiguous(_))
    }
}

impl Conversation {
    pub(super) fn new(default_selection: SiteSelection) -> Self {
        Self {
            default_selection,
            last: None,
            earlier_job: None,
            known_sites: OnceCell::new(),
            site_ids: OnceCell::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.last.is_none()
    }

    pub(super) fn reset(&mut self) {
        (self.last, self.earlier_job) = (None, None);
    }

    /// The site of the last line.
    pub(super) fn active_selection(&self) -> &SiteSelection {
        self.get_thread_selection(self.last.as_ref())
    }

    pub(super) fn active_selection_mut(&mut self) -> &mut SiteSelection {
        let site_override = self
            .last
            .as_mut()
            .and_then(|thread| thread.site_override.as_mut());
        site_override.unwrap_or(&mut self.default_selection)
    }

    pub(super) fn get_selection(&self, turn: &Turn) -> &SiteSelection {
        self.get_thread_selection(
            if turn.is_earlier_job {
                &self.earlier_job
            } else {
                &self.last
            }
            .as_ref(),
        )
    }

    pub(super) fn known_sites(&self) -> &[LoadedSite] {
        self.known_sites.get_or_init(site::list_known_sites)
    }

    pub(super) fn reload_expired_sites(&mut self) {
        let threads = self.last.iter_mut().chain(&mut self.earlier_job);
        for selection in threads
            .flat_map(|thread| &mut thread.site_override)
            .chain([&mut self.default_selection])
        {
            selection.reload_if_expired();
        }
    }

    pub(super) fn is_site_argument(&self, word: &str) -> bool {
        word.eq_ignore_ascii_case("all")
            || word.contains('/')
            || word.ends_with(".sask")
            || self
                .site_ids()
                .iter()
                .any(|id| id.eq_ignore_ascii_case(word))
    }

    /// The site that `line` names, if it says nothing else.
    pub(super) fn find_bare_site_name(&self, line: &str) -> Option<String> {
        let is_short = line.split_whitespace().count() <= 3;
        let (id, rest) = is_short.then(|| question::find_named_site(line, self.site_ids()))??;
        (!rest.contains(char::is_alphanumeric)).then_some(id)
    }

    pub(super) fn change_site(&mut self, site_argument: &str) -> Result<()> {
        self.default_selection = site::select_site(Some(site_argument), RefreshPolicy::IfExpired)?;
        self.site_ids.take();
        for thread in [self.earlier_job.take(), self.last.take()]
            .into_iter()
            .flatten()
        {
            let question = thread
                .question
                .reparse_for_site(self.get_parsing_site(&self.default_selection));
            self.push_thread(Thread {
                question,
                site_override: None,
            });
        }
        Ok(())
    }

    /// The last job as it stands.
    pub(super) fn recall_job(&self) -> Option<Turn> {
        let thread = self
            .last
            .iter()
            .chain(&self.earlier_job)
            .find(|thread| thread.is_job())?;
        // As a follow-up, this line drops a "why not", which was no change to the job.
        let follow_up = self.read_follow_up(thread, FORM_REQUESTS[0]);
        Some(Turn {
            is_earlier_job: self.earlier_job.is_some(),
            ..Turn::new(TurnContent::Question(Box::new(follow_up.question)))
        })
    }

    pub(super) fn read_line(&mut self, line: &str, continuity: Continuity) -> Result<Turn> {
        let is_standalone = match continuity {
            Continuity::Standalone => true,
            Continuity::List => {
                !is_referring_back(line)
                    && !self.is_short_reply(line)
                    && self.find_bare_site_name(line).is_none()
            }
            Continuity::Conversation => false,
        };
        let had_override = self
            .last
            .as_ref()
            .is_some_and(|thread| thread.site_override.is_some());
        if is_standalone {
            self.reset();
        }
        if let Some(explanation) =
            explain::explain_message(line, self.default_selection.loaded_site.as_ref())
        {
            let question = question::parse_question("", &Site::default());
            self.push_thread(Thread {
                question,
                site_override: None,
            });
            return Ok(Turn::new(TurnContent::Message(Box::new(explanation))));
        }
        let (thread, turn) = if is_standalone {
            let (thread, other_site) = self.read_standalone(line)?;
            let content = TurnContent::Question(Box::new(thread.question.clone()));
            (
                thread,
                Turn {
                    other_site,
                    ..Turn::new(content)
                },
            )
        } else {
            let (thread, requested_form) = self.read_in_context(line)?;
            if !thread.is_job()
                && FORM_REQUESTS
                    .iter()
                    .any(|form| form.eq_ignore_ascii_case(line))
            {
                return Ok(Turn::new(TurnContent::NoJob));
            }
            let changes_site = had_override || thread.site_override.is_some();
            let content = TurnContent::Question(Box::new(thread.question.clone()));
            (
                thread,
                Turn {
                    requested_form,
                    changes_site,
                    ..Turn::new(content)
                },
            )
        };
        self.push_thread(thread);
        Ok(turn)
    }

    /// With no site selected, a site's name selects it. Otherwise the selected site answers, and
    /// the name is returned too.
    fn read_standalone(&self, line: &str) -> Result<(Thread, Option<String>)> {
        let Some(loaded) = &self.default_selection.loaded_site else {
            let (text, site_override) = match question::find_named_site(line, self.site_ids()) {
                Some((id, rest)) => (
                    rest,
                    Some(site::select_site(Some(&id), RefreshPolicy::IfExpired)?),
                ),
                None => (line.to_owned(), None),
            };
            let site =
                self.get_parsing_site(site_override.as_ref().unwrap_or(&self.default_selection));
            return Ok((
                Thread {
                    question: question::parse_question(&text, site),
                    site_override,
                },
                None,
            ));
        };
        let site = &loaded.site;
        let mut question = question::parse_question(line, site);
        let named = site
            .has_partitions()
            .then(|| question::find_other_named_site(line, site, site::known_ids))
            .flatten();
        let named = named.filter(|(id, _)| !id.eq_ignore_ascii_case(&loaded.id));
        // An unknown word sends a question about limits to the documentation.
        if let (Intent::Docs, Some((_, rest))) = (&question.intent, &named) {
            let without_name = question::parse_question(rest, site);
            if without_name.intent != Intent::Docs {
                question = without_name;
            }
        }
        let other_site = named
            .map(|(id, _)| id)
            .filter(|_| question.intent != Intent::Docs);
        Ok((
            Thread {
                question,
                site_override: None,
            },
            other_site,
        ))
    }

    /// The question that `line` makes, alone or with an earlier one.
    fn read_in_context(&self, line: &str) -> Result<(Thread, Option<OutputForm>)> {
        let earlier_job = self
            .earlier_job
            .as_ref()
            .filter(|_| is_referring_back(line));
        let continued = self.last.iter().chain(earlier_job).find_map(|thread| {
            let follow_up = self.read_follow_up(thread, line);
            follow_up
                .is_continuation
                .then(|| (follow_up, thread.site_override.clone()))
        });
        let (
            FollowUp {
                mut question,
                site_id: site,
                form,
                ..
            },
            mut site_override,
        ) = continued.unwrap_or_else(|| {
            let empty = Thread {
                question: question::parse_question("", &Site::default()),
                site_override: None,
            };
            (self.read_follow_up(&empty, line), None)
        });
        if let Some(id) = site {
            let default_id = self
                .default_selection
                .loaded_site
                .as_ref()
                .map_or("all", |loaded| &loaded.id);
            site_override = (id != default_id)
                .then(|| site::select_site(Some(&id), RefreshPolicy::IfExpired))
                .transpose()?;
            question = question.reparse_for_site(
                self.get_parsing_site(site_override.as_ref().unwrap_or(&self.default_selection)),
            );
        }
        Ok((
            Thread {
                question,
                site_override,
            },
            form,
        ))
    }

    fn read_follow_up(&self, thread: &Thread, line: &str) -> FollowUp {
        let site = self.get_parsing_site(self.get_thread_selection(Some(thread)));
        question::parse_follow_up(&thread.question, line, site, self.site_ids())
    }

    /// Whether the last response was a clarification, and `line` is too short to be a request.
    fn is_short_reply(&self, line: &str) -> bool {
        self.last
            .as_ref()
            .is_some_and(|last| matches!(last.question.intent, Intent::Ambiguous(_)))
            && line.split_whitespace().count() <= 2
    }

    fn push_thread(&mut self, thread: Thread) {
        let is_job = thread.is_job();
        let previous_job = self
            .last
            .replace(thread)
            .filter(Thread::is_job)
            .or(self.earlier_job.take());
        self.earlier_job = previous_job.filter(|_| !is_job);
    }

    fn get_thread_selection<'a>(&'a self, thread: Option<&'a Thread>) -> &'a SiteSelection {
        thread
            .and_then(|thread| thread.site_override.as_ref())
            .unwrap_or(&self.default_selection)
    }

    /// With no site selected, any site can tell a job from a follow-up. A survey then resolves the
    /// question against each site's own names.
    fn get_parsing_site<'a>(&'a self, selection: &'a SiteSelection) -> &'a Site {
        static EMPTY_SITE: LazyLock<Site> = LazyLock::new(Site::default);
        let loaded = selection.loaded_site.as_ref().or_else(|| {
            self.known_sites()
                .iter()
                .find(|loaded| loaded.site.has_partitions())
        });
        loaded.map_or_else(|| &*EMPTY_SITE, |loaded| &loaded.site)
    }

    fn site_ids(&self) -> &[String] {
        self.site_ids.get_or_init(|| {
            let default_id = self
                .default_selection
                .loaded_site
                .as_ref()
                .map(|loaded| loaded.id.clone());
            site::known_ids().into_iter().chain(default_id).collect()
        })
    }
}

fn is_referring_back(line: &str) -> bool {
    REFERRING_PREFIXES
        .iter()
        .chain(&FORM_REQUESTS)
        .any(|prefix| {
            let mut words = line
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty());
            prefix.split(' ').all(|expected| {
                words
                    .next()
                    .is_some_and(|word| word.eq_ignore_ascii_case(expected))
            })
        })
}

#[cfg(test)]
mod tests {
    use super::Continuity::{Conversation, List};
    use super::*;
    use crate::assistant::{AskOptions, Assistant};

    /// The command of the last response, or else its kind.
    fn get_last_command(continuity: Continuity, lines: &[&str]) -> String {
        let cluster = site::list_known_sites()
            .into_iter()
            .find(|loaded| loaded.id == "dachs");
        let mut assistant = Assistant::new(SiteSelection {
            loaded_site: cluster,
            ..SiteSelection::default()
        });
        let options = AskOptions {
            continuity,
            verify: false,
        };
        lines.iter().fold(String::new(), |_, line| {
            let response = assistant.ask(line, options).unwrap();
            response
                .plan()
                .map_or_else(|| format!("{:?}", response.kind()), |plan| plan.command())
        })
    }

    #[test]
    fn job_survives_another_question_only_for_a_line_that_refers_back() {
        let after_question =
            |line| get_last_command(Conversation, &["30h on 4 H100s", "how do I log in?", line]);
        assert_eq!(
            after_question("make it 40h"),
            get_last_command(Conversation, &["40h on 4 H100s"])
        );
        assert_eq!(
            after_question("8 cores"),
            get_last_command(Conversation, &["8 cores"])
        );
    }

    #[test]
    fn list_of_questions_is_not_a_conversation() {
        for (lines, equivalent) in [
            (&["30h on 4 H100s", "8 cores"][..], "8 cores"),
            (
                &["30h on 4 H100s", "make it 40h", "with 200 GB"],
                "40h on 4 H100s with 200 GB",
            ),
            (&["4 H100s for 30", "hours"], "30h on 4 H100s"),
            (&["4 H100s for 30", "1 L40S for 2h"], "1 L40S for 2h"),
        ] {
            assert_eq!(
                get_last_command(List, lines),
                get_last_command(Conversation, &[equivalent])
            );
        }
    }
}
