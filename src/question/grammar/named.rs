//! Statements that name a partition, an account, a QOS or a generic resource.

use sask_facts::{Gres, Site};

use super::StatementParser;
use crate::question::ambiguity::{AmbiguityKind, RequestField};
use crate::question::names;
use crate::question::statement::StatementKind;
use crate::question::token::{TokenKind, TokenLookup};
use crate::slurm::options::{self, OptionLookup, SlurmCommand};

impl StatementParser<'_, '_> {
    /// One statement for each name of the comma-separated `list`.
    pub(super) fn parse_partitions(&mut self, list: &str) -> usize {
        let (end, is_negated) = (self.index + 1, self.is_negated(self.index));
        for name in list.split(',') {
            let name = names::find_partition(name, self.site).unwrap_or(name);
            let kind = StatementKind::Partition(name.to_owned());
            self.push_statement(if is_negated { kind.negate() } else { kind }, end);
        }
        end
    }

    /// "With my default account" names that account, and likewise for a QOS or a partition.
    pub(super) fn find_default_name(&self) -> Option<StatementKind> {
        use TokenKind::*;
        let index = self.index;
        let before = self.find_kind_before(index, |kind| kind == The);
        let is_directed = matches!(before, On | With | Use | To | Account | Not | Comma | Only)
            || before.is_unit()
            || before.is_resource();
        if !is_directed
            || !self.is_word_one_of(index, &["default", "usual"])
            || self.is_plural(index + 1) && self.kind_at(index + 1) != Qos
        {
            return None;
        }
        let kind = match self.kind_at(index + 1) {
            Account | Project => {
                StatementKind::Account(self.site.user_access.as_ref()?.default_account.clone()?)
            }
            Qos => StatementKind::Qos(find_default_qos(self.site)?.to_owned()),
            Partition => StatementKind::Partition(
                self.site
                    .default_partition()
                    .filter(|partition| !partition.name.is_empty())?
                    .name
                    .clone(),
            ),
            _ => return None,
        };
        Some(if self.is_negated(index) {
            kind.negate()
        } else {
            kind
        })
    }

    /// "2 shards": a count of a generic resource other than a GPU.
    pub(super) fn parse_gres_count(&mut self) -> Option<usize> {
        use TokenKind::*;
        let index = self.index;
        let (Number(count) | NumberWord(count)) = self.kind_at(index) else {
            return None;
        };
        let is_of_gpu = self.kind_at(index + 1) == Gpu;
        let noun_index = index + 1 + usize::from(is_of_gpu);
        let noun = self.word_at(noun_index).to_lowercase();
        let singular = noun.strip_suffix('s').unwrap_or(&noun);
        let site_name = [&*noun, singular]
            .into_iter()
            .find(|name| names::has_other_gres(name, self.site));
        // Shards are also parts of a data set: "a corpus of 200 shards", "200 shards, 1h each".
        let is_attribute = self.kind_before(index, 1) == With;
        let is_data = self.kind_at(noun_index + 1) == Of
            && !self.kind_at(noun_index + 2).describes_gpu()
            && self.kind_at(self.skip_while_kind(noun_index + 2, |kind| kind == A)) != Gpu
            || matches!(self.kind_before(index, 1), With | Of | On)
                && self.kind_before(index, 2).is_other_noun()
            || self.has_each && !is_attribute;
        let name = match site_name {
            _ if singular == "shard" && is_of_gpu => singular,
            _ if is_of_gpu
                || is_data
                || self.kind_at(noun_index).is_resource()
                || self.kind_at(noun_index).is_unit() =>
            {
                return None;
            }
            Some(name) => name,
            None if singular == "shard" && is_attribute && !self.has_each => singular,
            None => return None,
        };
        if count < 1.0 || count.fract() != 0.0 {
            return None;
        }
        let gres = Gres {
            name: name.to_owned(),
            gres_type: None,
            count: count as u64,
        };
        self.push_statement(StatementKind::Gres(gres), noun_index + 1)
            .is_explicit = true;
        Some(noun_index + 1)
    }

    /// The statement for a word with leading dashes that resolves to none of sbatch's options.
    pub(super) fn classify_unknown_option(&self) -> StatementKind {
        let word = self.word_at(self.index).trim_start_matches(['-', '–', '—']);
        let name = word.split('=').next().unwrap_or(word);
        match options::resolve_long_option(SlurmCommand::Sbatch, name, None) {
            OptionLookup::Ambiguous(candidates) => {
                StatementKind::Ambiguous(AmbiguityKind::AbbreviatedOption(candidates))
            }
            _ => StatementKind::Ignored,
        }
    }
}

impl StatementKind {
    /// The statement that rules out what this one names. Any other kind becomes `Ignored`.
    pub(super) fn negate(self) -> Self {
        match self {
            Self::Partition(name) => Self::NotPartition(name),
            Self::Account(name) => Self::Excluded(RequestField::Account, name),
            Self::Qos(name) => Self::Excluded(RequestField::Qos, name),
            _ => Self::Ignored,
        }
    }
}

/// The default QOS of the user's default account, or else that of the site.
fn find_default_qos(site: &Site) -> Option<&str> {
    let association = site.user_access.as_ref().and_then(|access| {
        let mut associations = access.associations.iter().flatten();
        associations
            .find(|association| Some(&association.account) == access.default_account.as_ref())
    });
    association
        .and_then(|association| association.default_qos.as_deref())
        .or(site.default_qos.as_deref())
}
