//! Finds the site's own names in a question.
//!
//! A name such as `gpu8` or `STD-m-48h` is unambiguous. One such as `long`, `gpu`
//! or `physics` is also an ordinary word, and counts only where the sentence uses it as a name.

mod access;

use sask_facts::{Gres, Site};

use super::lexer::{has_digit, scan_name, scan_while};
use super::token::{Token, TokenKind, TokenLookup};
use super::vocabulary;
use crate::slurm::hardware::GpuModel;

/// The site's spelling of `word`: the exact one, or else one in another letter case.
fn find_spelling<'a>(word: &str, names: impl Iterator<Item = &'a String>) -> Option<&'a str> {
    let similar = names
        .map(String::as_str)
        .filter(|name| name.eq_ignore_ascii_case(word));
    similar
        .min_by_key(|name| *name != word)
        .filter(|name| !name.is_empty())
}

pub(super) fn find_partition<'a>(word: &str, site: &'a Site) -> Option<&'a str> {
    find_spelling(
        word,
        site.partitions.iter().map(|partition| &partition.name),
    )
}

pub(super) fn find_feature<'a>(word: &str, site: &'a Site) -> Option<&'a str> {
    let described = site.features.iter().map(|feature| &feature.name);
    find_spelling(
        word,
        described.chain(site.nodes.iter().flat_map(|group| &group.features)),
    )
}

pub(super) fn find_gres_type<'a>(word: &str, site: &'a Site) -> Option<&'a str> {
    let gpus = site.nodes.iter().flat_map(|group| &group.gpus);
    find_spelling(
        word,
        gpus.flat_map(|gpu| gpu.gres_type.iter().chain(&gpu.aliases)),
    )
}

/// Whether a node of the site has the generic resource `name`, other than a GPU.
pub(super) fn has_other_gres(name: &str, site: &Site) -> bool {
    let lists = site.nodes.iter().flat_map(|group| &group.other_gres);
    lists
        .flat_map(|list| Gres::parse_list(list).unwrap_or_default())
        .any(|gres| gres.name == name)
}

fn find_group<'a>(word: &str, site: &'a Site) -> Option<&'a str> {
    let find_by_host = || {
        site.nodes
            .iter()
            .find(|group| group.hosts.as_deref() == Some(word))
    };
    find_spelling(word, site.nodes.iter().map(|group| &group.name))
        .or_else(|| Some(&find_by_host()?.name))
}

fn find_qos<'a>(word: &str, site: &'a Site) -> Option<&'a str> {
    site.find_qos(word).map(|qos| qos.name.as_str())
}

fn find_account<'a>(word: &str, site: &'a Site) -> Option<&'a str> {
    let candidate = site
        .user_access
        .iter()
        .flat_map(|rights| rights.associations.iter().flatten());
    let default = site
        .user_access
        .iter()
        .flat_map(|access| &access.default_account);
    find_spelling(
        word,
        candidate
            .map(|association| &association.account)
            .chain(default),
    )
}

/// A partition, or else a feature, or else a group of nodes.
fn find_location<'a>(word: &str, site: &'a Site) -> Option<TokenKind<'a>> {
    find_partition(word, site)
        .map(TokenKind::PartitionName)
        .or_else(|| find_node_kind(word, site))
}

fn find_node_kind<'a>(word: &str, site: &'a Site) -> Option<TokenKind<'a>> {
    find_feature(word, site)
        .map(TokenKind::FeatureName)
        .or_else(|| find_group(word, site).map(TokenKind::GroupName))
}

pub(super) fn is_name(word: &str, site: &Site) -> bool {
    find_location(word, site).is_some() || find_qos(word, site).is_some()
}

/// The name in "FAT-Knoten" or "NVLink-connected".
fn strip_noun_suffix<'a>(word: &'a str, site: &Site) -> &'a str {
    match word.rsplit_once('-') {
        Some((name, noun))
            if !has_digit(noun)
                && is_name(name, site)
                && !is_name(word, site)
                && !name.eq_ignore_ascii_case("gpu") =>
        {
            name
        }
        _ => word,
    }
}

/// The name at the start of `text` and its length, if it needs no context to be one.
pub(super) fn match_unambiguous_name<'a>(
    text: &str,
    site: &'a Site,
) -> Option<(TokenKind<'a>, usize)> {
    for feature in &site.features {
        if let Some(length) = feature
            .words
            .iter()
            .filter_map(|words| match_words(text, words))
            .max()
        {
            return Some((TokenKind::FeatureName(&feature.name), length));
        }
    }
    if let Some(length) =
        match_words(text, &site.name).filter(|_| vocabulary::look_up_word(&site.name).is_none())
        && !is_name(&site.name, site)
    {
        return Some((TokenKind::StopWord, length));
    }
    let word = strip_noun_suffix(scan_name(text), site);
    let has_symbol = has_digit(word) || word.contains(['-', '_']);
    // A partition called `24h`, `4gpu` or `a100` must not hide a time or a GPU.
    if !has_symbol || !word.starts_with(char::is_alphabetic) {
        // Slices of a GPU are named like `1g.10gb`.
        let slice = word
            .contains('.')
            .then(|| find_gres_type(word, site))
            .flatten();
        return slice.map(|name| (TokenKind::TypeName(name), word.len()));
    }
    let plural = word.strip_suffix(['s', 'S']).unwrap_or(word);
    let kind =
        find_location(word, site).or_else(|| find_gres_type(word, site).map(TokenKind::TypeName));
    let kind = kind.or_else(|| find_account(word, site).map(TokenKind::AccountName))?;
    let is_ordinary_word = !has_digit(word)
        && vocabulary::look_up_phrase(&word.to_lowercase().replace('-', " ")).is_some();
    (!is_ordinary_word
        && GpuModel::find_by_name(word)
            .or_else(|| GpuModel::find_by_name(plural))
            .is_none())
    .then_some((kind, word.len()))
}

/// The length of the start of `text` that spells these words, with any spaces or hyphen between them.
fn match_words(text: &str, words: &str) -> Option<usize> {
    let mut end = 0;
    for word in words.split([' ', '-']).filter(|word| !word.is_empty()) {
        let start = if end == 0 {
            0
        } else {
            end + scan_while(&text[end..], |c| c.is_whitespace() || c == '-')
        };
        end = start + word.len();
        text.get(start..end)
            .filter(|candidate| candidate.eq_ignore_ascii_case(word))?;
    }
    (end > 0 && !text[end..].starts_with(char::is_alphanumeric)).then_some(end)
}

/// Reclassifies the words that their context shows to be names.
pub(super) fn resolve_site_names<'a>(text: &'a str, tokens: &mut Vec<Token<'a>>, site: &'a Site) {
    let mut index = 0;
    while let Some(token) = tokens.get(index) {
        let start = token.span.start;
        let word = strip_noun_suffix(scan_name(&text[start..]), site);
        let end = start + word.len();
        let next = index
            + tokens[index..]
                .iter()
                .take_while(|token| token.span.start < end)
                .count();
        let starts_word = !text[..start].ends_with(|c: char| c.is_alphanumeric() || c == '-');
        if starts_word
            && !matches!(token.kind, TokenKind::Workload(_) | TokenKind::ShellSource)
            && token.span.end <= end
            && next > index
            && let Some(kind) = (NameContext {
                text,
                tokens,
                index,
                next,
                word,
                site,
            })
            .resolve_name()
        {
            let is_adjacent = token.is_adjacent;
            tokens.splice(
                index..next,
                [Token {
                    kind,
                    span: start..end,
                    is_adjacent,
                }],
            );
        }
        index += 1;
    }
    access::merge_name_lists(text, tokens, site);
}

/// A word, which covers the tokens from `index` up to `next`.
struct NameContext<'t, 'a> {
    text: &'a str,
    tokens: &'t [Token<'a>],
    index: usize,
    next: usize,
    word: &'a str,
    site: &'a Site,
}

impl<'a> NameContext<'_, 'a> {
    fn resolve_name(&self) -> Option<TokenKind<'a>> {
        self.find_reservation()
            .or_else(|| self.find_labeled_name())
            .or_else(|| self.find_unlabeled_account())
            .or_else(|| self.find_project_account())
            .or_else(|| self.find_further_qos())
            .or_else(|| self.find_name_after_preposition())
            .or_else(|| self.find_unknown_gpu())
            .or_else(|| self.find_unlisted_name())
    }

    /// A name that the site does not list, or that is also a word of the vocabulary, beside its
    /// label: "account test", "qos interactive", "on the express queue".
    fn find_unlisted_name(&self) -> Option<TokenKind<'a>> {
        use TokenKind::*;
        let Self {
            tokens,
            index,
            next,
            word,
            ..
        } = *self;
        let (kind, after) = (tokens.kind_at(index), tokens.kind_at(next));
        let is_phrase_end = after.ends_clause()
            || after.is_number()
            || matches!(
                after,
                For | With
                    | And
                    | On
                    | Need
                    | SlurmOption(..)
                    | Workload(_)
                    | Partition
                    | Account
                    | Qos
            );
        let is_unspecific = [
            "best", "right", "good", "fast", "fastest", "cheap", "cheapest", "usual", "new",
            "other", "wrong", "first", "last", "own", "default", "proper", "slurm", "user",
        ]
        .iter()
        .any(|adjective| adjective.eq_ignore_ascii_case(word));
        let label = if matches!(tokens.kind_before(index, 1), Account | Qos | Partition)
            && is_phrase_end
        {
            let is_name = match kind {
                Number(_) => {
                    after.ends_clause()
                        && (next == index + 1) == (tokens.kind_before(index, 1) == Account)
                        && tokens.kind_before(index, 1) != Partition
                }
                StopWord => word.eq_ignore_ascii_case("hpc"),
                Unknown | Identifier | Adjective | Storage | OtherNoun | Item | Gpu | Core
                | LargeMemory | Interactive | Shared | Preempt | Serial | Default | Mpi => true,
                _ => false,
            };
            // "Which partition", "the partition limits" and "into account" announce no name.
            let is_label = !matches!(
                tokens.kind_before(index, 2),
                PartitionName(_)
                    | QosName(_)
                    | AccountName(_)
                    | What
                    | A
                    | Any
                    | Not
                    | Per
                    | Each
                    | Every
                    | Default
                    | HowMany
                    | Must
                    | Maximum
                    | Is
            ) && !self.is_verb_or_plural(index - 1);
            (is_name && is_label).then_some(tokens.kind_before(index, 1))?
        } else {
            let has_article = tokens.kind_before(index, 1) == The;
            let before = tokens.find_kind_before(index, |kind| kind == The);
            let follows_quantity = before.is_unit() || before.is_resource();
            // "The GPU partition" and "the high-memory queue" describe hardware.
            let is_keyword = matches!(
                kind,
                Interactive | Shared | Serial | Preempt | Mpi | Exclusive
            ) || kind == LargeMemory && !word.contains('-')
                || kind == Adjective
                || word.eq_ignore_ascii_case("standard");
            let is_directed = matches!(before, On | Use)
                || (has_article || is_keyword)
                    && (matches!(before, With | To | Comma | Need | Not) || follows_quantity)
                || has_article && matches!(before, End | For | And);
            let is_name = (is_keyword
                || matches!(
                    kind,
                    Unknown | Identifier | Adjective | Explain | Storage | OtherNoun | Item | Label
                ))
                && !is_unspecific
                && !self.is_verb_or_plural(next);
            (is_directed && is_name && !tokens.kind_at(next + 1).is_other_noun())
                .then_some(after)?
        };
        match label {
            Account => Some(AccountName(word)),
            Qos => Some(QosName(word)),
            Partition => Some(PartitionName(word)),
            _ => None,
        }
    }

    /// Whether the label at `index` is "charge", "accounts" or the like, which precedes no name.
    fn is_verb_or_plural(&self, index: usize) -> bool {
        let label = self
            .tokens
            .get(index)
            .map_or("", |token| &self.text[token.span.clone()]);
        !["account", "konto", "qos", "partition", "queue"]
            .iter()
            .any(|noun| noun.eq_ignore_ascii_case(label))
    }

    /// A name beside the noun that says what it is: "partition long", "the debug QOS".
    fn find_labeled_name(&self) -> Option<TokenKind<'a>> {
        use TokenKind::*;
        let Self {
            tokens,
            index,
            next,
            word,
            site,
            ..
        } = *self;
        let kind = tokens.kind_at(index);
        let before = tokens.find_kind_before(index, |kind| matches!(kind, Equals | Is | Label));
        let after = tokens.kind_at(next);
        let is_alphanumeric =
            has_digit(word) && word.contains(char::is_alphabetic) && !kind.is_number();
        let unknown_count =
            is_alphanumeric && !kind.is_gpu_name() || kind == Unknown || word.contains('_');
        let is_assignment = tokens.kind_before(index, 1) == Equals;
        // In "which partition gpu jobs use" and "which partition: 4 GPUs" no name follows the noun.
        let is_interrogative = tokens.kind_before(index, 2) == What
            || after == Run && kind != Unknown
            || kind.is_number() && next == index + 1;
        let follows_preposition = matches!(
            tokens.find_kind_before(index.saturating_sub(1), |kind| kind == The),
            On | Use | Of | Comma | End
        );
        let account_label = tokens.find_kind_before(index, |kind| {
            matches!(kind, Equals | Is | Label | To | On | The | StopWord)
        });
        match (before, after) {
            (Partition, _) if !is_interrogative && let Some(name) = find_partition(word, site) => {
                Some(PartitionName(name))
            }
            (_, Partition) if let Some(name) = find_partition(word, site) => {
                Some(PartitionName(name))
            }
            (_, Or)
                if tokens.kind_at(next + 2) == Partition
                    && let Some(name) = find_partition(word, site) =>
            {
                Some(PartitionName(name))
            }
            (Qos, _) | (_, Qos) if let Some(name) = find_qos(word, site) => Some(QosName(name)),
            (Feature, _) | (_, Feature) if let Some(name) = find_feature(word, site) => {
                Some(FeatureName(name))
            }
            (Kind, _)
                if !kind.describes_gpu()
                    && let Some(name) = find_gres_type(word, site) =>
            {
                Some(TypeName(name))
            }
            // "Of type a100_80gb" and the slice "a100_1g.5gb" are not any A100.
            _ if kind.is_gpu_name()
                && word.contains('_')
                && (before == Kind || word.contains("g.")) =>
            {
                Some(TypeName(word))
            }
            (Account | Project, _) | (_, Account | Project)
                if let Some(name) = find_account(word, site) =>
            {
                Some(AccountName(name))
            }
            (Partition, _)
                if !is_interrogative
                    && (unknown_count || kind == Adjective || kind == Label)
                    && (is_alphanumeric || is_assignment || follows_preposition)
                    && !is_name(word, site)
                    && self.is_phrase_head() =>
            {
                Some(PartitionName(word))
            }
            (_, Partition) if kind == Identifier && tokens.kind_before(index, 1) == The => {
                Some(PartitionName(word))
            }
            (Qos, _)
                if !is_interrogative && (unknown_count || kind == Adjective) || is_assignment =>
            {
                Some(QosName(word))
            }
            (Feature, _) if unknown_count && !is_interrogative || kind == HardwareFeature => {
                Some(FeatureName(word))
            }
            (Account, _)
                if unknown_count
                    && !is_interrogative
                    && self.is_phrase_head()
                    && (is_alphanumeric
                        || tokens.kind_before(index, 2) != The
                        || after.ends_clause())
                    || is_assignment =>
            {
                Some(AccountName(word))
            }
            (Account | Project, _)
                if matches!(kind, Number(_))
                    && word.len() > 4
                    && !after.is_resource()
                    && next == index + 1 =>
            {
                Some(AccountName(word))
            }
            _ if is_alphanumeric
                && !kind.is_gpu_name()
                && matches!(account_label, Account | Project) =>
            {
                Some(AccountName(word))
            }
            // "Charge it to physics".
            _ if unknown_count
                && account_label == Account
                && tokens.kind_before(index, 1) == To
                && self.is_phrase_head() =>
            {
                Some(AccountName(word))
            }
            (_, Account) if word.contains('_') => Some(AccountName(word)),
            (_, Account | Project) if kind == Identifier => Some(AccountName(word)),
            _ if kind == Identifier
                && word
                    .get(..4)
                    .is_some_and(|start| start.eq_ignore_ascii_case("proj")) =>
            {
                Some(AccountName(word))
            }
            _ => None,
        }
    }

    /// No noun follows of which the word could be a description, as in "test data".
    fn is_phrase_head(&self) -> bool {
        let after = self.tokens.kind_at(self.next);
        !after.is_other_noun()
            && !matches!(
                after,
                TokenKind::Run
                    | TokenKind::Adjective
                    | TokenKind::Shell
                    | TokenKind::Label
                    | TokenKind::Script
            )
    }

    /// A name after a preposition, or before "nodes": "on acc", "the limit of long", "two FAT nodes".
    fn find_name_after_preposition(&self) -> Option<TokenKind<'a>> {
        use TokenKind::*;
        let Self {
            tokens,
            index,
            next,
            word,
            site,
            ..
        } = *self;
        let kind = tokens.kind_at(index);
        let before = tokens.find_kind_before(index, |kind| kind == The);
        let after = tokens.kind_at(next);
        let is_list_item = matches!(before, Or | And | Comma)
            && matches!(tokens.kind_before(index, 2), PartitionName(_));
        let on_nodes =
            tokens.kind_at(tokens.skip_while_kind(next, |kind| kind == Adjective)) == Node;
        // "In short, ..." is an idiom.
        let first_kind = index == 1 && after == Comma;
        let is_location = (before == Contrast && tokens.kind_before(index, 2) == Partition)
            || matches!(before, On | Of | Between | Not | Need | Use) && !first_kind
            || is_list_item;
        let is_location = is_location && self.is_phrase_head() && !after.is_resource();
        match kind {
            Unknown | HardwareFeature | LargeMemory | Identifier => {
                let is_distinctive = kind != Unknown;
                let subject =
                    matches!(before, Is | Modal | For | With | To | What | Only | Instead)
                        || before.ends_clause()
                        || before == StopWord && tokens.kind_before(index, 2) == What;
                let named = on_nodes
                    || is_location
                    || after == Partition
                    || is_distinctive
                    || subject && self.is_phrase_head();
                let name = if on_nodes {
                    find_node_kind(word, site).filter(|_| find_partition(word, site).is_none())
                } else {
                    None
                };
                let name = name.or_else(|| named.then(|| find_location(word, site)).flatten());
                name.or_else(|| {
                    (is_location && self.resembles_partition()).then_some(PartitionName(word))
                })
            }
            Adjective | StopWord | Default | Mpi | Seconds(_) if on_nodes => {
                find_node_kind(word, site)
            }
            StopWord | Seconds(_) if after == Partition => find_node_kind(word, site),
            Adjective | Default | Label | Explain | OtherAccelerator | Seconds(_)
                if is_location
                    || before == StopWord && tokens.kind_before(index, 2) == What
                    || before == Is && matches!(after, Shared | Exclusive | Preempt) =>
            {
                find_partition(word, site).map(PartitionName)
            }
            // These words say something by themselves, so only "in shared" or "of mem" names a partition.
            Memory | Serial | Interactive | Shared | Preempt | Mpi
                if is_location && before == On && kind != Memory && kind != Serial =>
            {
                find_partition(word, site).map(PartitionName)
            }
            Memory
                if is_location
                    && word.len() == 3
                    && tokens.kind_before(index, 1) != The
                    && !tokens.kind_before(index, 2).is_unit() =>
            {
                find_partition(word, site).map(PartitionName)
            }
            Vendor(_) | Architecture(_) if after == Core || on_nodes => {
                find_feature(word, site).map(FeatureName)
            }
            _ => None,
        }
    }

    /// "on gpu2" beside gpu1 and gpu4 names a partition, which the solver will say is not there.
    fn resembles_partition(&self) -> bool {
        let stem = |name: &'a str| name.get(..3).filter(|stem| !has_digit(stem));
        let similar = |candidate: &str| {
            stem(self.word).is_some_and(|stem| stem.eq_ignore_ascii_case(candidate))
        };
        let has_symbol = has_digit(self.word) || self.word.contains('_');
        has_symbol
            && (similar("gpu")
                || self
                    .site
                    .partitions
                    .iter()
                    .filter_map(|candidate| stem(&candidate.name))
                    .any(similar))
    }

    /// "2 H300s": a model that the table lacks is still a GPU, and no site will have it.
    fn find_unknown_gpu(&self) -> Option<TokenKind<'a>> {
        let Self {
            tokens,
            index,
            word,
            ..
        } = *self;
        let name = word.strip_suffix(['s', 'S']).unwrap_or(word);
        let (series, number) = name.split_at(scan_while(name, char::is_alphabetic));
        let digits = scan_while(number, |c| c.is_ascii_digit());
        let has_model_form = ["a", "b", "h", "l", "v", "mi", "gh", "gb", "rtx", "gtx"]
            .iter()
            .any(|s| s.eq_ignore_ascii_case(series))
            && (2..=4).contains(&digits)
            && number.len() <= digits + 1
            && number[..digits].ends_with('0');
        let is_counted = tokens.kind_before(index, 1).is_number()
            || matches!(
                tokens.kind_before(index, 1),
                TokenKind::Times | TokenKind::A
            );
        (tokens.kind_at(index) == TokenKind::Identifier
            && has_model_form
            && (is_counted
                || tokens.kind_at(index + 1) == TokenKind::Gpu
                || series.eq_ignore_ascii_case("mi")))
        .then_some(TokenKind::TypeName(name))
    }
}
