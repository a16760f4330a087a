//! The one entry point of every front end: a line of text in, a typed [`Response`] out.
//!
//! ```
//! use sask::assistant::{AskOptions, Assistant, ResponseKind};
//! use sask::site::{RefreshPolicy, select_site};
//!
//! let mut assistant = Assistant::new(select_site(Some("dachs"), RefreshPolicy::Never)?);
//! let response = assistant.ask("4 H100s for 30h", AskOptions::default())?;
//! assert_eq!(response.kind(), ResponseKind::Plan);
//! # anyhow::Ok(())
//! ```

mod conversation;
mod documentation;
mod fact;
mod partitions;
mod plan;
mod response;
mod survey;

use std::cell::OnceCell;

use anyhow::Result;

pub use conversation::Continuity;
use conversation::{Conversation, Turn, TurnContent};
pub use documentation::{DocumentationResponse, Excerpt, read_section, search_documentation};
pub use fact::{Absence, FactResponse, FactScope};
pub use partitions::{PartitionSummary, PartitionTable};
pub use plan::{
    AppliedDefaults, DefaultedMemory, InfeasibleResponse, JobContext, PlanNote, PlanReason,
    PlanResponse, Verification,
};
pub use response::{Incompleteness, Response, ResponseBody, ResponseKind, SiteNotice};
pub use survey::{JobSurvey, SurveyResult};

use crate::question::{Intent, Question};
use crate::site::{DataSource, LoadedSite, SiteSelection, SiteWarning, StaleData};

/// How one line is to be answered.
#[derive(Clone, Copy, Debug, Default)]
pub struct AskOptions {
    pub continuity: Continuity,
    /// Also ask `sbatch --test-only` about a plan.
    pub verify: bool,
}

/// Answers questions, and remembers the site and the last job between them.
pub struct Assistant {
    conversation: Conversation,
    /// The active site as reloaded before a refusal. It replaces the old one at the next question,
    /// when no response borrows that any more.
    reloaded_selection: OnceCell<SiteSelection>,
}

impl Assistant {
    pub fn new(selection: SiteSelection) -> Self {
        Self {
            conversation: Conversation::new(selection),
            reloaded_selection: OnceCell::new(),
        }
    }

    /// Reads `text` once and answers it. Fails if a pack is damaged or a named site cannot be
    /// loaded.
    pub fn ask(&mut self, text: &str, options: AskOptions) -> Result<Response<'_>> {
        self.update_sites(options.continuity);
        let turn = self.conversation.read_line(text, options.continuity)?;
        let mut response = self.respond_with_current_data(&turn)?;
        if let (true, ResponseBody::Plan(plan)) = (options.verify, &mut response.body) {
            plan.verify(self.selection());
        }
        Ok(response)
    }

    /// The response to the last job as it stands, if the conversation has one.
    pub fn repeat_job(&mut self) -> Result<Option<Response<'_>>> {
        self.update_sites(Continuity::Conversation);
        let turn = self.conversation.recall_job();
        turn.map(|turn| self.respond_with_current_data(&turn))
            .transpose()
    }

    /// The partitions of the active site or, with none, of every known site.
    pub fn list_partitions(&self) -> Response<'_> {
        let tables = match &self.selection().loaded_site {
            Some(loaded) => vec![PartitionTable::new(&loaded.id, &loaded.site)],
            None => self
                .iter_known_sites()
                .map(|loaded| PartitionTable::new(&loaded.id, &loaded.site))
                .collect(),
        };
        let is_survey = self.selection().loaded_site.is_none();
        Response::new(ResponseBody::Partitions { tables, is_survey })
    }

    /// The site of the last response.
    pub fn selection(&self) -> &SiteSelection {
        self.reloaded_selection
            .get()
            .unwrap_or(self.conversation.active_selection())
    }

    /// Makes `site_argument` the site of every later question. The job stays.
    pub fn change_site(&mut self, site_argument: &str) -> Result<()> {
        self.update_sites(Continuity::Standalone);
        self.conversation.change_site(site_argument)
    }

    /// Forgets the job.
    pub fn reset(&mut self) {
        self.update_sites(Continuity::Standalone);
        self.conversation.reset();
    }

    /// Whether `word` is a value that `--site` accepts.
    pub fn is_site_argument(&self, word: &str) -> bool {
        self.conversation.is_site_argument(word)
    }

    /// The site that `line` names, if it says nothing else and there is no question to take there.
    pub fn find_initial_site(&self, line: &str) -> Option<String> {
        self.conversation
            .is_empty()
            .then(|| self.conversation.find_bare_site_name(line))?
    }

    fn update_sites(&mut self, continuity: Continuity) {
        let selection = self.conversation.active_selection_mut();
        if let Some(reloaded) = self.reloaded_selection.take() {
            *selection = reloaded;
        }
        if continuity != Continuity::Standalone {
            self.conversation.reload_expired_sites();
        }
    }

    fn iter_known_sites(&self) -> impl Iterator<Item = &LoadedSite> {
        self.conversation
            .known_sites()
            .iter()
            .filter(|loaded| loaded.site.has_partitions())
    }

    /// No refusal rests on an old cache: the site is reloaded and the question answered again, or
    /// else the response has the age of the data.
    fn respond_with_current_data(&self, turn: &Turn) -> Result<Response<'_>> {
        let selection = self.conversation.get_selection(turn);
        let mut response = self.respond(selection, turn, None)?;
        if !response.is_refusal() {
            return Ok(response);
        }
        let mut stale_data = selection.find_stale_data();
        if selection.is_outdated_for_refusal() {
            let mut reloaded = selection.clone();
            let revalidation = reloaded.revalidate();
            stale_data = revalidation.stale_data;
            if let (true, Some(loaded), TurnContent::Question(question)) = (
                revalidation.is_reloaded,
                &reloaded.loaded_site,
                &turn.content,
            ) {
                let question = question.reparse_for_site(&loaded.site);
                response = self.respond(
                    self.reloaded_selection.get_or_init(|| reloaded),
                    turn,
                    Some(&question),
                )?;
            }
        }
        response.stale_data =
            stale_data.filter(|data| response.is_refusal() && is_worth_showing(data, selection));
        Ok(response)
    }

    /// `reparsed` is the turn's question as read for a reloaded `selection`.
    fn respond<'a>(
        &'a self,
        selection: &'a SiteSelection,
        turn: &Turn,
        reparsed: Option<&Question>,
    ) -> Result<Response<'a>> {
        let loaded = selection.loaded_site.as_ref();
        let body = match (&turn.content, loaded) {
            (TurnContent::NoJob, _) => ResponseBody::NoJob,
            (TurnContent::Message(explanation), _) => ResponseBody::Explanation {
                explanation: explanation.clone(),
                site: loaded.map(|loaded| &loaded.site),
            },
            (TurnContent::Question(question), Some(loaded)) => {
                let is_local_cluster = selection.local.is_some();
                respond_on_site(loaded, reparsed.unwrap_or(question), is_local_cluster)?
            }
            (TurnContent::Question(question), None) => {
                survey::respond_on_all_sites(self.iter_known_sites(), question)?
            }
        };
        let site_notice = loaded.and_then(|loaded| match &turn.other_site {
            Some(other_site) => Some(SiteNotice::NotNamedSite {
                site: &loaded.site,
                named: other_site.clone(),
            }),
            None => turn
                .changes_site
                .then_some(SiteNotice::Changed(&loaded.site)),
        });
        Ok(Response {
            site_notice,
            requested_form: turn.requested_form,
            ..Response::new(body)
        })
    }
}

/// Away from its cluster a built-in site has no age, and a warning at selection needs no repeat.
fn is_worth_showing(data: &StaleData, selection: &SiteSelection) -> bool {
    let is_reported = |warning: &SiteWarning| matches!(warning, SiteWarning::StaleData(other) if (other.source, &other.refresh_error) == (data.source, &data.refresh_error));
    (data.source != DataSource::BuiltInPack || data.refresh_error.is_some())
        && !selection.warnings.iter().any(is_reported)
}

fn respond_on_site<'a>(
    loaded: &'a LoadedSite,
    question: &Question,
    is_local_cluster: bool,
) -> Result<ResponseBody<'a>> {
    Ok(match &question.intent {
        Intent::Job(request) if loaded.site.has_partitions() => {
            plan::respond(loaded, question, request, is_local_cluster)?
        }
        Intent::Ambiguous(ambiguities) => ResponseBody::Clarification {
            text: question.text.clone(),
            ambiguities: ambiguities.clone(),
        },
        Intent::Fact(fact) => ResponseBody::Fact(Box::new(FactResponse::new(loaded, fact)?)),
        Intent::Job(_) | Intent::Docs => ResponseBody::Documentation(DocumentationResponse {
            is_unplannable_job: question.intent != Intent::Docs,
            ..search_documentation(loaded.pack.as_ref(), &question.text)?
        }),
    })
}
