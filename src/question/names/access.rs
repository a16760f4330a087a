//! Names that decide how a job is charged and admitted: accounts, QOS and reservations.

use sask_facts::Site;

use super::{NameContext, find_account, find_partition, find_qos};
use crate::question::lexer::scan_name;
use crate::question::token::{Token, TokenKind, TokenLookup};
use crate::question::vocabulary;
use crate::slurm::options;

impl<'a> NameContext<'_, 'a> {
    fn is_word_one_of(&self, index: usize, words: &[&str]) -> bool {
        self.tokens.get(index).is_some_and(|token| {
            let text = &self.text[token.span.clone()];
            words.iter().any(|word| word.eq_ignore_ascii_case(text))
        })
    }

    /// Whether `self.word` ends its noun phrase. The "run" before a command is not a noun.
    fn is_last_in_phrase(&self) -> bool {
        self.is_phrase_head()
            || matches!(self.tokens.kind_at(self.next + 1), TokenKind::Workload(_))
    }

    /// One of the user's accounts without the label "account": "under chem", "for phys". A name
    /// that is a word of the vocabulary or a partition counts only after "under".
    pub(super) fn find_unlabeled_account(&self) -> Option<TokenKind<'a>> {
        use TokenKind::*;
        let Self {
            tokens,
            index,
            next,
            word,
            site,
            ..
        } = *self;
        const PAYER_WORDS: &[&str] = &["pays", "zahlt", "budget", "grant", "group"];
        let is_payer = self.is_word_one_of(next, PAYER_WORDS);
        let name = find_account(word, site).filter(|_| is_payer || self.is_last_in_phrase())?;
        let (kind, before, after) = (
            tokens.kind_at(index),
            tokens.kind_before(index, 1),
            tokens.kind_at(next),
        );
        if after.is_resource() || after.is_unit() || matches!(after, Partition | Qos | Of) {
            return None;
        }
        let previous = index.wrapping_sub(1);
        let is_charged = self.is_word_one_of(previous, &["under", "unter", "against"])
            && (!kind.is_number() || word.len() > 4)
            || tokens
                .find_kind_before(index, |kind| matches!(kind, To | On | The | StopWord | Run))
                == Account
                && matches!(before, To | On);
        let is_distinctive =
            matches!(kind, Unknown | Identifier) && find_partition(word, site).is_none();
        let is_list_item =
            matches!(before, Or | And) && matches!(tokens.kind_before(index, 2), AccountName(_));
        let is_alone = (before.ends_clause() || before.is_unit() || before.is_resource())
            && (after.ends_clause()
                || after.is_number()
                || matches!(after, Instead | Need | Not | Equals | Workload(_)));
        let is_used_as_name = matches!(before, On | For | With | Use | Not | To)
            || self.is_word_one_of(previous, &["as", "als", "by", "from"])
            || is_payer
            || is_list_item
            || is_alone;
        (is_charged || is_distinctive && is_used_as_name).then_some(AccountName(name))
    }

    /// "Project bio", on a site that has accounts, whether or not the user has that one.
    pub(super) fn find_project_account(&self) -> Option<TokenKind<'a>> {
        use TokenKind::*;
        let Self {
            tokens,
            index,
            next,
            word,
            site,
            ..
        } = *self;
        site.user_access.as_ref()?.associations.as_ref()?;
        let has_copula = matches!(tokens.kind_before(index, 1), Equals | Is);
        let label = index.checked_sub(1 + usize::from(has_copula))?;
        let after = tokens.kind_at(next);
        // The unknown word of "my project involves 4 GPUs" is a verb.
        let may_be_verb = matches!(tokens.kind_before(label, 1), The | A) && !after.ends_clause();
        let is_name = match tokens.kind_at(index) {
            Unknown => !may_be_verb && tokens.kind_before(index, 1) != Is,
            Number(_) => after.ends_clause() || after.is_number(),
            _ => false,
        };
        (is_name
            && self.is_word_one_of(label, &["project", "projekt"])
            && self.is_last_in_phrase()
            && (next == index + 1 || !tokens.kind_at(index).is_number()))
        .then_some(AccountName(word))
    }

    /// The last name of "qos high or low" and of "any QOS but high".
    pub(super) fn find_further_qos(&self) -> Option<TokenKind<'a>> {
        use TokenKind::*;
        let is_list_item = matches!(
            self.tokens.kind_before(self.index, 1),
            Or | And | Not | Contrast
        ) && matches!(self.tokens.kind_before(self.index, 2), QosName(_) | Qos)
            && self.is_last_in_phrase()
            && !matches!(self.tokens.kind_at(self.next), Partition | Time | Memory);
        is_list_item.then(|| find_qos(self.word, self.site).map(QosName))?
    }

    /// "Reservation course" and "in the course reservation", as the option `--reservation`.
    pub(super) fn find_reservation(&self) -> Option<TokenKind<'a>> {
        use TokenKind::*;
        const LABELS: &[&str] = &["reservation", "reservierung"];
        let Self {
            tokens,
            index,
            next,
            word,
            ..
        } = *self;
        let is_directed =
            |index| matches!(tokens.kind_before(index, 2), On | With | Use | For | To);
        let previous = index.wrapping_sub(1);
        let has_copula = tokens.kind_at(previous) == Equals
            || self.is_word_one_of(previous, &["is", "named", "called"]);
        let label = previous.wrapping_sub(usize::from(has_copula));
        // The word after "my reservation" is usually a verb.
        let follows_label = self.is_word_one_of(label, LABELS)
            && self.is_last_in_phrase()
            && (has_copula
                || !matches!(tokens.kind_before(label, 1), The | A)
                || is_directed(label));
        let precedes_label = self.is_word_one_of(next, LABELS)
            && tokens.kind_at(previous) == The
            && is_directed(index);
        let is_name = word.starts_with(char::is_alphabetic)
            && !self.is_word_one_of(index, LABELS)
            && (next > index + 1 || may_be_name(tokens.kind_at(index)));
        let option = || options::find_option("reservation").expect("sbatch has --reservation");
        (is_name && (follows_label || precedes_label)).then(|| SlurmOption(option(), Some(word)))
    }
}

/// Whether a word of this `kind` may be a name where the syntax expects one.
fn may_be_name(kind: TokenKind) -> bool {
    use TokenKind::*;
    matches!(
        kind,
        Unknown
            | Identifier
            | Adjective
            | Label
            | OtherNoun
            | Item
            | Run
            | LargeMemory
            | PartitionName(_)
            | AccountName(_)
    )
}

/// Merges `a,b` into one token, if `a` is a partition or a QOS and no space follows the comma.
pub(super) fn merge_name_lists<'a>(text: &'a str, tokens: &mut Vec<Token<'a>>, site: &'a Site) {
    let mut index = 0;
    while let Some(token) = tokens.get(index) {
        let is_qos = matches!(token.kind, TokenKind::QosName(_));
        let is_item = |name: &&str| {
            let find_name = if is_qos { find_qos } else { find_partition };
            find_name(name, site).is_some()
                || name.starts_with(char::is_alphabetic)
                    && !crate::question::lex_gpu::is_model(name)
                    && vocabulary::look_up_word(name)
                        .is_none_or(|kind| kind == TokenKind::Adjective)
        };
        let (start, mut end) = (token.span.start, token.span.end);
        if is_qos || matches!(token.kind, TokenKind::PartitionName(_)) {
            while let Some(name) = text[end..].strip_prefix(',').map(scan_name).filter(is_item) {
                end += 1 + name.len();
            }
        }
        let last = index
            + tokens[index + 1..]
                .iter()
                .take_while(|token| token.span.start < end)
                .count();
        if last > index && tokens[last].span.end == end {
            let list = &text[start..end];
            tokens[index].kind = if is_qos {
                TokenKind::QosName(list)
            } else {
                TokenKind::PartitionName(list)
            };
            tokens[index].span.end = end;
            tokens.drain(index + 1..=last);
        }
        index += 1;
    }
}
