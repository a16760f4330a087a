//! Recognizes questions that the site's facts answer, and what they ask.
//!
//! Facts cover a few topics, so a word from any other ("scratch", "python") sends the
//! question to the documentation instead.

use sask_facts::site::SiteOption;

use super::statement::{Statement, StatementKind};
use super::token::{MAX_LOOKAROUND, Token, TokenKind, TokenLookup};
use crate::solver::request::Request;

/// A question about the site's limits, defaults or hardware.
#[derive(Clone, Debug, PartialEq)]
pub struct FactQuestion {
    /// At least one, in the order of the question.
    pub topics: Vec<Topic>,
    /// Which partitions and nodes it is about: "on gpu8", "with H100s", "for 100 nodes".
    pub filter: Request,
    /// Only nodes with GPUs, or with `false` only those without.
    pub with_gpus: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    MaxTime,
    DefaultTime,
    DefaultMemory,
    DefaultCpus,
    DefaultPartition,
    /// How many nodes one job may take.
    NodesPerJob,
    /// How many nodes there are.
    NodeCount,
    Memory,
    Cpus,
    Gpus,
    GpuMemory,
    GpusPerJob,
    Sharing,
    Preemption,
    /// Whether a job must give the option.
    Required(SiteOption),
    Islands,
    Arrays,
    /// How many jobs one user may have.
    Jobs,
    Qos,
    Accounts,
    Features,
    /// What the site does not publish.
    Unpublished,
    /// Which partitions have what the question names.
    MatchingPartitions,
    /// The partitions themselves.
    Overview,
    Hardware,
}

/// The tokens of a fact question.
struct FactWords<'t, 'a> {
    tokens: &'t [Token<'a>],
    /// The token kinds outside quantities, with options turned into the nouns that they set.
    unconsumed: Vec<TokenKind<'a>>,
}

impl FactWords<'_, '_> {
    fn has_any(&self, tags: &[TokenKind]) -> bool {
        self.unconsumed.iter().any(|kind| tags.contains(kind))
    }

    /// Whether `first` precedes `second` with only function words between them.
    fn has_pair(&self, first: &[TokenKind], second: &[TokenKind]) -> bool {
        let is_function_word = |kind: &&TokenKind| {
            matches!(
                kind,
                TokenKind::The
                    | TokenKind::Of
                    | TokenKind::A
                    | TokenKind::Adjective
                    | TokenKind::Is
                    | TokenKind::NumberWord(1.0)
                    | TokenKind::HowMany
            ) && !second.contains(kind)
        };
        let next = |index: usize| {
            self.unconsumed[index + 1..]
                .iter()
                .take(4)
                .find(|kind| !is_function_word(kind))
        };
        (0..self.unconsumed.len()).any(|index| {
            first.contains(&self.unconsumed[index])
                && next(index).is_some_and(|kind| second.contains(kind))
        })
    }

    /// "If I give no time", "without --mem".
    fn has_omission(&self) -> bool {
        use TokenKind::*;
        self.has_any(&[Omit])
            || self.has_pair(&[Not], &[Name, Instead, Need, Time, Memory, Partition, Use])
            || self.has_pair(&[Name, Instead], &[Not])
    }

    /// Scores the words that are outside the topics of facts.
    fn score_off_topic(&self) -> usize {
        use TokenKind::*;
        let first_kind = self.tokens.kind_at(0);
        let weight = |index: usize| match self.tokens.kind_at(index) {
            // "An MPI node" and "a vanilla node" are nodes.
            Unknown | Mpi | OpenMp
                if matches!(self.tokens.kind_at(index + 1), Node | Partition) =>
            {
                0
            }
            Mpi | OpenMp if self.tokens.kind_at(index + 1) == Run && first_kind == HowLong => 0,
            // A program's name, most likely: "in MATLAB", "does PyTorch".
            Unknown | Identifier
                if matches!(
                    self.tokens.kind_before(index, 1),
                    On | For | With | Modal | Name | Default | End
                ) =>
            {
                3
            }
            // "How many ports" asks for something that the facts lack.
            Unknown
                if self.tokens.kind_before(index, 1) == HowMany
                    && matches!(
                        self.tokens.kind_at(index + 1),
                        With | Is | Modal | Use | On | Per
                    ) =>
            {
                5
            }
            // "A Horovod job", "the account suffix".
            Unknown
                if self.tokens.kind_at(index + 1) == Run
                    || self.tokens.kind_before(index, 1) == Account =>
            {
                3
            }
            Unknown | Identifier | OtherNoun => 1,
            Explain | Project | Script | Shell | Mpi | OpenMp | Toolkit(_) | Interactive
            | Salloc | Pack | Restart => 3,
            Storage | Item | Step | HowTo | Failure | Past | OtherSystem | Workload(_)
            | ShellSource => 5,
            _ => 0,
        };
        (0..self.tokens.len()).map(weight).sum()
    }
}

fn option_to_kind(long: &str) -> TokenKind<'static> {
    match long {
        "time" => TokenKind::Time,
        "mem" | "mem-per-cpu" | "mem-per-gpu" => TokenKind::Memory,
        "partition" => TokenKind::Partition,
        "account" => TokenKind::Account,
        "qos" => TokenKind::Qos,
        "nodes" => TokenKind::Node,
        "constraint" => TokenKind::Feature,
        "array" => TokenKind::Sweep,
        "ntasks" | "ntasks-per-node" | "cpus-per-task" => TokenKind::Core,
        "gres" | "gpus" | "gpus-per-node" => TokenKind::Gpu,
        _ => TokenKind::Storage,
    }
}

/// What the question asks of the facts, and whether it is about nodes with GPUs. No topic: nothing.
pub(super) fn find_topics(
    tokens: &[Token],
    statements: &[Statement],
) -> (Vec<Topic>, Option<bool>) {
    use TokenKind::*;
    let mut unconsumed: Vec<_> = tokens.iter().map(|token| token.kind).collect();
    // "A node" and "a single job" count nothing in a question.
    let counts = |statement: &&Statement| {
        statement.is_explicit
            && !matches!(statement.kind, StatementKind::Count(_, 1) if tokens.kind_at(statement.tokens.start) == NumberWord(1.0))
            && !matches!(tokens.kind_at(statement.tokens.start), SlurmOption(..))
    };
    statements
        .iter()
        .filter(counts)
        .for_each(|statement| unconsumed[statement.tokens.clone()].fill(StopWord));
    for kind in &mut unconsumed {
        match *kind {
            SlurmOption(option, None) => *kind = option_to_kind(option.long),
            Ram => *kind = Memory,
            Thread | Task | Socket => *kind = Core,
            _ => {}
        }
    }
    let words = FactWords { tokens, unconsumed };
    let named = tokens.iter().any(|token| {
        matches!(
            token.kind,
            PartitionName(_) | GroupName(_) | FeatureName(_) | QosName(_)
        )
    });
    let gpu_kind = tokens.iter().any(|token| token.kind.describes_gpu());
    let first_kind = tokens.kind_at(
        tokens.skip_while_kind(0, |kind| matches!(kind, StopWord | Comma | And | Contrast)),
    );
    let is_question = words.has_any(&[What, HowMany, HowLong])
        || matches!(first_kind, Is | Modal | Use | With | Must);
    let has_quantifier = words.has_any(&[
        HowMany,
        HowLong,
        Maximum,
        Minimum,
        Default,
        Must,
        Unpublished,
    ]);
    let max_score = if named || words.has_any(&[Explain]) && words.has_omission() {
        4
    } else if has_quantifier {
        2
    } else {
        usize::from(is_question)
    };
    let is_request = words.has_any(&[Need])
        && !words.has_any(&[Must, Default, Omit, Not, Maximum, Modal, Partition, Account]);
    // Without an interrogative, only a few keywords form a question: "cores per node".
    let is_sentence = !is_question
        && !has_quantifier
        && !named
        && !words.has_omission()
        && tokens.len() > 6
        && !tokens.iter().any(|token| token.kind == SentenceEnd);
    if is_sentence || words.score_off_topic() > max_score || words.has_any(&[Storage]) || is_request
    {
        return (Vec::new(), None);
    }
    let cpu_only = words.has_pair(&[Core], &[Node, Run, Partition, Only])
        || statements
            .iter()
            .any(|statement| statement.kind == StatementKind::Gpus(false));
    let with_gpus = if cpu_only {
        Some(false)
    } else {
        (words.has_any(&[Gpu, Vram]) || gpu_kind).then_some(true)
    };
    let mut topics = list_requested_topics(&words, named || gpu_kind);
    if topics.is_empty()
        && (is_question
            || named && statements.len() == 1
            || words.has_any(&[Explain, Maximum, Hardware])
            || named && words.has_any(&[Label])
            || words.unconsumed == [Partition])
    {
        topics.extend(find_subject_topic(&words, statements, named, gpu_kind));
    }
    (topics, with_gpus)
}

/// The measures and rules that the question names.
fn list_requested_topics(words: &FactWords, has_subject: bool) -> Vec<Topic> {
    use TokenKind::*;
    let has = |tags: &[TokenKind]| words.has_any(tags);
    let default = has(&[Default]) && !words.has_pair(&[Default], &[Node])
        || words.has_omission() && !has(&[Must]);
    let amount = has(&[HowMany, Maximum, Minimum]);
    let time = has(&[Time, HowLong])
        || words
            .unconsumed
            .windows(2)
            .any(|pair| matches!(pair, [HowMany | Maximum | Default | On, Seconds(_)]))
            && amount;
    // A noun is what is asked about unless it only says where: "cores per node", "for GPU jobs".
    let is_measured = |noun: TokenKind| {
        let limits = words.has_pair(&[Maximum], &[On, For]);
        let candidate = |index: &usize| {
            let before = (0..*index)
                .rev()
                .take(MAX_LOOKAROUND)
                .map(|index| words.unconsumed[index])
                .find(|kind| !matches!(kind, The | A | Adjective | NumberWord(1.0)));
            let is_location = matches!(before, Some(Per | On | For | Each | Every | With))
                && !limits
                || matches!(before, Some(Per));
            words.unconsumed[*index] == noun
                && !is_location
                && !matches!(
                    words.unconsumed.get(index + 1),
                    Some(Node | Run | Partition | Only)
                )
        };
        (0..words.unconsumed.len()).any(|index| candidate(&index))
    };
    let must = has(&[Must])
        || has(&[Need, Modal])
            && words.has_pair(&[Need, Name, Omit], &[Partition, Account])
            && !has(&[What])
            && !has(&[Default]);
    if must && !amount {
        let options = [
            (Partition, SiteOption::Partition),
            (Account, SiteOption::Account),
            (Qos, SiteOption::Qos),
            (Time, SiteOption::Time),
            (Memory, SiteOption::Memory),
        ];
        let required: Vec<_> = options
            .into_iter()
            .filter(|(noun, _)| has(&[*noun]))
            .map(|(_, option)| Topic::Required(option))
            .collect();
        if !required.is_empty() {
            return required;
        }
    }
    let per_job = has(&[Run, Maximum, Minimum, Need, Use])
        || words.has_pair(&[Node], &[HowMany])
        || has(&[Modal]) && !has(&[With]);
    let (memory, cpus) = (has(&[Memory]), is_measured(Core));
    let gpu_named = words
        .unconsumed
        .iter()
        .any(|kind| *kind == Gpu || kind.is_gpu_name());
    let host = words.tokens.iter().any(|token| token.kind == Ram)
        || has(&[Node, Run, Partition, Need, Default]);
    let gpu_memory = has(&[Vram]) || memory && gpu_named && !host;
    let gpus = words.has_pair(&[Kind], &[Gpu])
        || (is_measured(Gpu)
            || has(&[Kind]) && !has(&[Node])
            || words
                .unconsumed
                .windows(2)
                .any(|pair| matches!(pair[0], HowMany | Maximum) && pair[1].is_gpu_name())
                && !words
                    .unconsumed
                    .windows(2)
                    .any(|pair| pair[0].is_gpu_name() && pair[1] == Node))
            && !time
            && !words.has_pair(&[What], &[Partition, Node]);

    let nodes = amount
        && is_measured(Node)
        && (words.has_pair(&[HowMany, Maximum, Minimum], &[Node]) && !memory && !cpus
            || words.has_pair(&[Node], &[HowMany, Maximum]) && !memory && !cpus && !time && !gpus)
        || has(&[HowMany]) && has(&[Node]) && !(time || memory || cpus || gpus || has(&[Island]));
    let jobs = amount
        && words.has_pair(&[HowMany, Maximum], &[Run])
        && !time
        && !memory
        && !nodes
        && !has(&[Label]);
    let requested = [
        (default && time, Topic::DefaultTime),
        (default && memory, Topic::DefaultMemory),
        (
            cpus && (default || words.has_pair(&[Per], &[Gpu])),
            Topic::DefaultCpus,
        ),
        (
            default && has(&[Partition]) && !(time || memory || cpus || has(&[Maximum])),
            Topic::DefaultPartition,
        ),
        (
            time && !has(&[Island]) && (!default || has(&[Maximum]) && has(&[And])),
            Topic::MaxTime,
        ),
        (nodes && per_job && !has(&[Island]), Topic::NodesPerJob),
        (nodes && !per_job && !has(&[Island]), Topic::NodeCount),
        (memory && !gpu_memory && !default, Topic::Memory),
        (gpu_memory, Topic::GpuMemory),
        (cpus && !default, Topic::Cpus),
        (
            gpus && amount && per_job && !has(&[Vram, Node]) && !memory && !cpus,
            Topic::GpusPerJob,
        ),
        (
            gpus && !default
                && !gpu_memory
                && (has(&[What, HowMany, Kind, Maximum, Modal, Is]) || has_subject && has(&[Per])),
            Topic::Gpus,
        ),
        (
            has(&[Shared, Exclusive]) && has(&[Node, Partition, Run])
                || has(&[Shared, Exclusive]) && has_subject,
            Topic::Sharing,
        ),
        (
            has(&[Preempt]) && has(&[What, Is, Modal]),
            Topic::Preemption,
        ),
        (
            has(&[Island]) && has(&[HowMany, Label, Maximum]),
            Topic::Islands,
        ),
        (has(&[Sweep]) && amount, Topic::Arrays),
        (jobs && !has(&[Sweep]), Topic::Jobs),
        (
            has(&[Qos]) && has(&[What, Maximum]) && !time && !gpus,
            Topic::Qos,
        ),
        (words.has_pair(&[What], &[Account]), Topic::Accounts),
        (
            words.has_pair(&[What], &[Feature]) || has(&[Feature]) && has(&[What]) && has(&[Node]),
            Topic::Features,
        ),
    ];
    let mut topics: Vec<_> = requested
        .into_iter()
        .filter(|(is_requested, _)| *is_requested)
        .map(|(_, topic)| topic)
        .collect();
    if topics.contains(&Topic::GpusPerJob) {
        topics.retain(|topic| *topic != Topic::Gpus);
    }
    match topics[..] {
        [] if has(&[Unpublished]) => vec![Topic::Unpublished],
        [] if default && has(&[Default]) && words.score_off_topic() == 0 => {
            vec![Topic::DefaultTime, Topic::DefaultMemory, Topic::DefaultCpus]
        }
        _ => topics,
    }
}

/// A question with no measure asks about the entities that it names.
fn find_subject_topic(
    words: &FactWords,
    statements: &[Statement],
    named: bool,
    gpu_kind: bool,
) -> Option<Topic> {
    use TokenKind::*;
    let has_statement =
        |test: fn(&StatementKind) -> bool| statements.iter().any(|statement| test(&statement.kind));
    let asks_what_has = words.has_pair(&[Partition, Node], &[With, Maximum, What])
        || words.has_pair(&[What], &[With]);
    if has_statement(StatementKind::is_quantity)
        && statements.iter().any(|statement| statement.is_explicit)
    {
        return asks_what_has.then_some(Topic::MatchingPartitions);
    }
    // "Which partition for an H100" asks for a line.
    if words.has_pair(&[Partition], &[For])
        || words.has_pair(&[Partition], &[Modal, Use]) && (gpu_kind || words.has_any(&[Gpu]))
        || words.has_any(&[Need, Sweep, Pack, Interactive, Shell, Restart, Script])
    {
        return None;
    }
    if has_statement(|kind| matches!(kind, StatementKind::Partition(_))) {
        Some(Topic::Overview)
    } else if words
        .tokens
        .iter()
        .any(|token| matches!(token.kind, QosName(_)))
    {
        Some(Topic::Qos)
    } else if named {
        Some(if words.has_any(&[Partition]) {
            Topic::MatchingPartitions
        } else {
            Topic::Hardware
        })
    } else if (gpu_kind || words.has_any(&[Gpu, LargeMemory])) && words.has_any(&[What, With, Is]) {
        Some(
            if words.has_any(&[Partition]) || words.has_any(&[LargeMemory]) {
                Topic::MatchingPartitions
            } else {
                Topic::Gpus
            },
        )
    } else if words.has_any(&[Hardware]) || words.has_pair(&[What, Maximum, Kind], &[Node]) {
        Some(Topic::Hardware)
    } else {
        (words.has_any(&[Partition]) || words.has_any(&[Maximum]) && words.score_off_topic() == 0)
            .then_some(Topic::Overview)
    }
}
