//! Statements without a number: the site's names, job types and the workload.

use sask_facts::Constraint;

use super::StatementParser;

use crate::question::ambiguity::{AmbiguityKind, RequestField};
use crate::question::lexer::has_digit;
use crate::question::names;
use crate::question::segment::{WorkloadOrigin, WorkloadSegment, find_extension};
use crate::question::statement::{QuantityScope, ResourceKind, SelectionKind, StatementKind};
use crate::question::token::{TokenKind, TokenLookup};
use crate::solver::request::InteractiveMode;

impl StatementParser<'_, '_> {
    /// Reads one token, and returns the index of the next.
    pub(super) fn parse_keyword(&mut self) -> usize {
        use TokenKind::*;
        let (index, kind) = (self.index, self.kind_at(self.index));
        let (before, after) = (self.kind_before(index, 1), self.kind_at(index + 1));
        let negated = || self.is_negated(index);
        let noun = self.kind_at(self.skip_while_kind(index + 1, |kind| {
            matches!(
                kind,
                Adjective
                    | Gpu
                    | Core
                    | Of
                    | The
                    | PartitionName(_)
                    | GroupName(_)
                    | FeatureName(_)
            ) || kind.describes_gpu()
        }));
        let kind = match kind {
            _ if kind.describes_gpu() => return self.parse_gpu_kind(),
            SlurmOption(option, value) => return self.parse_option(option, value),
            Workload(segment) => return self.parse_workload(segment),
            Gpu if self.word_at(index).to_lowercase().starts_with("apu") && !negated() => {
                StatementKind::Toolkit("AMD")
            }
            // "A non-NVIDIA GPU" is still a GPU.
            Gpu if matches!(before, Vendor(_))
                && self
                    .word_at(index.wrapping_sub(2))
                    .eq_ignore_ascii_case("non") =>
            {
                StatementKind::Gpus(true)
            }
            Gpu if self.counted[index]
                || self
                    .find_kind_before(index, |kind| kind == Only)
                    .describes_gpu() =>
            {
                return index + 1;
            }
            Seconds(_) if self.is_vague_time() => {
                StatementKind::Ambiguous(AmbiguityKind::Vague(RequestField::Time))
            }
            All if self
                .kind_at(self.skip_while_kind(index + 1, |kind| {
                    matches!(kind, The | Of | What | Vendor(_))
                }))
                .is_gpu_name()
                && noun != Node =>
            {
                StatementKind::AllGpus
            }
            Gpu if matches!(after, Seconds(3600.0)) => return index + 1,
            Gpu if before == Any && !negated() => {
                self.push_statement(StatementKind::Any(SelectionKind::Gpu), index + 1);
                StatementKind::Gpus(true)
            }
            Gpu if self.find_kind_before(index, |kind| matches!(kind, The | Of)) == All
                && !negated() =>
            {
                StatementKind::AllGpus
            }
            Gpu => StatementKind::Gpus(!negated()),
            Core if !self.counted[index]
                && (after == Only || before == Only && !self.has_time_label())
                && !negated() =>
            {
                StatementKind::Gpus(false)
            }
            Kind if before == Any => StatementKind::Any(SelectionKind::Gpu),
            Partition if before == Any => StatementKind::Any(SelectionKind::Partition),
            OtherAccelerator if !negated() => {
                StatementKind::Ambiguous(AmbiguityKind::UnsupportedAccelerator)
            }
            PartitionName(list) => return self.parse_partitions(list),
            Default | Adjective if let Some(kind) = self.find_default_name() => {
                self.push_statement(kind, index + 2);
                return index + 2;
            }
            FeatureName(name) if negated() => StatementKind::NotFeature(name.to_owned()),
            FeatureName(name) => return self.parse_features(name),
            GroupName(name) if negated() => return self.parse_excluded_group(name),
            GroupName(name) => StatementKind::Group(name.to_owned()),
            LargeMemory if !negated() => StatementKind::LargeMemory,
            QosName(name) if negated() => StatementKind::Qos(name.to_owned()).negate(),
            QosName(name) => StatementKind::Qos(name.to_owned()),
            AccountName(name) if negated() => StatementKind::Account(name.to_owned()).negate(),
            AccountName(name) => StatementKind::Account(name.to_owned()),
            // "It runs exclusively on NVIDIA cards" means only.
            Exclusive if matches!(after, On | With) && self.kind_at(index + 2).describes_gpu() => {
                return index + 1;
            }
            Exclusive => StatementKind::Exclusive(!negated()),
            Cluster => StatementKind::AllNodes,
            All if noun == Node
                && self.is_plural(self.skip_while_kind(index + 1, |kind| kind != Node)) =>
            {
                StatementKind::AllNodes
            }
            All if self.kind_at(
                self.skip_while_kind(index + 1, |kind| matches!(kind, The | Of | What)),
            ) == Core =>
            {
                StatementKind::Exclusive(true)
            }
            Whole if after == Island => StatementKind::Ambiguous(AmbiguityKind::Vague(
                RequestField::Count(ResourceKind::Node),
            )),
            Whole if noun == Node => return self.parse_whole_node(),
            Shared if negated() => StatementKind::Exclusive(true),
            Shared if noun == Node || matches!(after, Is | StopWord) => {
                StatementKind::Exclusive(false)
            }
            Memory | Ram
                if matches!(
                    self.find_kind_before(index, |kind| matches!(kind, The | Of | What | Node)),
                    All | Whole
                ) =>
            {
                self.push_statement(
                    StatementKind::Memory {
                        size: sask_facts::Memory::ZERO,
                        decimal: None,
                    },
                    index + 1,
                )
                .is_explicit = false;
                return index + 1;
            }
            Interactive if negated() => StatementKind::Session(None),
            Interactive => StatementKind::Session(Some(InteractiveMode::Any)),
            Shell if self.is_requested_shell() && !negated() => {
                StatementKind::Session(Some(InteractiveMode::Any))
            }
            Island if !self.counted[index] && self.is_one_island(index) => {
                self.push_statement(StatementKind::Count(ResourceKind::Island, 1), index + 1)
                    .is_explicit = false;
                return index + 1;
            }
            Salloc if !negated() => StatementKind::Session(Some(InteractiveMode::Salloc)),
            // srun also starts the ranks of a batch job.
            Srun if matches!(before, End | A | The | Interactive)
                || matches!(after, Line | SlurmOption(..)) =>
            {
                StatementKind::Session(Some(InteractiveMode::Srun))
            }
            Mpi if !negated() => StatementKind::Mpi,
            Task if self.word_at(index).to_lowercase().starts_with("rank") => StatementKind::Mpi,
            Serial if !negated() => {
                self.push_statement(StatementKind::Count(ResourceKind::Core, 1), index + 1)
                    .is_explicit = false;
                return index + 1;
            }
            Pack if !negated() => StatementKind::Packed,
            Restart if negated() => StatementKind::Restartable(false),
            // "Load the checkpoint" does not say that the job can write one.
            Restart
                if !matches!(before, The | Unknown | OtherNoun)
                    && (before != A
                        || matches!(after, Of | Every)
                        || self.word_at(index).eq_ignore_ascii_case("chain")) =>
            {
                StatementKind::Restartable(true)
            }
            Uninterrupted => StatementKind::Restartable(false),
            // The name was not recognized, because more words of the same phrase follow it.
            Account | Qos
                if after == Unknown
                    && !matches!(before, What | The | A | Any | On)
                    && self.is_word_one_of(index, &["account", "qos"]) =>
            {
                let measure = if kind == Account {
                    RequestField::Account
                } else {
                    RequestField::Qos
                };
                self.push_statement(
                    StatementKind::Ambiguous(AmbiguityKind::MissingName(measure)),
                    index + 2,
                );
                return index + 1;
            }
            // A project may be an account, or just what the user works on.
            Project
                if after == Unknown
                    && !matches!(before, The | A)
                    && self.kind_at(index + 2).ends_clause() =>
            {
                self.push_statement(StatementKind::Ignored, index + 2);
                return index + 1;
            }
            ShellSource | HardwareFeature => StatementKind::Ignored,
            // It may be a misspelt account, or a program as in "under valgrind".
            Unknown
                if self.site.user_access.is_some()
                    && self.is_word_one_of(index.wrapping_sub(1), &["under"]) =>
            {
                StatementKind::Ignored
            }
            Identifier if self.word_at(index).starts_with(['-', '–', '—']) => {
                self.classify_unknown_option()
            }
            Identifier
                if has_digit(self.word_at(index))
                    || find_extension(self.word_at(index)).is_some() =>
            {
                StatementKind::Ignored
            }
            _ => return index + 1,
        };
        self.push_statement(kind, index + 1);
        index + 1
    }

    /// Features in a row must all hold, unless an "or" joins them.
    fn parse_features(&mut self, name: &str) -> usize {
        let (mut names, mut end) = (vec![name], self.index + 1);
        while let or = self.skip_while_kind(end, |kind| kind == TokenKind::Node)
            && self.kind_at(or) == TokenKind::Or
            && let next = self.skip_while_kind(or + 1, |kind| {
                matches!(kind, TokenKind::The | TokenKind::On | TokenKind::A)
            })
            && let TokenKind::FeatureName(other) = self.kind_at(next)
        {
            names.push(other);
            end = next + 1;
        }
        self.push_statement(
            Constraint::any_of(names).map_or(StatementKind::Ignored, StatementKind::Constraint),
            end,
        );
        end
    }

    fn parse_excluded_group(&mut self, name: &str) -> usize {
        let site = self.site;
        for other in site.nodes.iter().filter(|group| group.name != name) {
            self.push_statement(StatementKind::Group(other.name.clone()), self.index + 1);
        }
        self.index + 1
    }

    /// "A whole H100 node" is also all of its GPUs.
    fn parse_whole_node(&mut self) -> usize {
        let (index, negated) = (self.index, self.is_negated(self.index));
        self.push_statement(StatementKind::Exclusive(!negated), index + 1);
        let site = self.site;
        let with_gpus = match self.kind_at(index + 1) {
            TokenKind::PartitionName(name) => site.find_partition(name).is_some_and(|candidate| {
                site.iter_node_groups(candidate)
                    .all(|(group, _)| !group.gpus.is_empty())
            }),
            kind => kind == TokenKind::Gpu || kind.describes_gpu(),
        };
        if !negated && with_gpus {
            self.push_statement(StatementKind::AllGpus, index + 2).scope =
                QuantityScope::Per(ResourceKind::Node);
        }
        index + 1
    }

    /// Whether the tokens from `start` up to the byte `end_offset` name the site or a part of it, and no file.
    fn is_site_phrase(&self, start: usize, end_offset: usize) -> bool {
        use TokenKind::*;
        let mut indices = (start..self.tokens.len())
            .take_while(|index| self.tokens[*index].span.start < end_offset);
        let site_name = self.site.name.to_lowercase();
        indices.clone().all(|index| {
            self.kind_at(index) != Identifier || !self.word_at(index).contains(['.', '/'])
        }) && indices.any(|index| {
            let word = self.word_at(index).to_lowercase();
            matches!(
                self.kind_at(index),
                PartitionName(_) | GroupName(_) | FeatureName(_) | AccountName(_) | QosName(_)
            ) || word.len() > 2
                && site_name
                    .split(|c: char| !c.is_alphanumeric())
                    .any(|part| part == word)
        })
    }

    fn parse_workload(&mut self, segment: &WorkloadSegment) -> usize {
        let end = self.index + 1;
        let statement = self.push_statement(StatementKind::Workload(segment.workload.clone()), end);
        statement.span = segment.source.clone();
        (statement.is_explicit, statement.assumption) = (
            segment.origin > WorkloadOrigin::Mentioned,
            segment.assumption.clone(),
        );
        // The segmenter knows no site, and takes the partition of "run python train.py gpu8" for an argument.
        let site_name = segment.trailing_word.clone().filter(|word| {
            names::match_unambiguous_name(&self.text[word.clone()], self.site).is_some()
        });
        let boundary = site_name.map(|disputed| AmbiguityKind::CommandBoundary {
            command: segment.source.start..self.text[..disputed.start].trim_end().len(),
            disputed,
        });
        let unknown_phrase = (segment.unknown_phrase.clone())
            .filter(|phrase| !self.is_site_phrase(end, phrase.end))
            .map(|disputed| AmbiguityKind::CommandBoundary {
                command: segment.source.clone(),
                disputed,
            });
        if let Some(kind) = segment.ambiguity.clone().or(boundary).or(unknown_phrase) {
            let span = match &kind {
                AmbiguityKind::CommandBoundary { command, disputed } => {
                    let opening_quote = self.text[..command.start]
                        .chars()
                        .next_back()
                        .filter(|c| "\"'“".contains(*c));
                    command.start - opening_quote.map_or(0, char::len_utf8)..disputed.end
                }
                _ => segment.source.clone(),
            };
            self.push_statement(StatementKind::Ambiguous(kind), end)
                .span = span;
        }
        end
    }
}
