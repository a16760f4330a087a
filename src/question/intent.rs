//! Classifies a question as a job, a fact or a documentation search, by ordered tables of rules.
//! In each table the first rule that applies decides.

use sask_facts::Site;

use super::ambiguity::{AmbiguityKind, RequestField};
use super::segment::WorkloadOrigin;
use super::statement::{Relevance, ResourceKind, Statement, StatementKind};
use super::token::TokenKind::*;
use super::token::{Token, TokenKind, TokenLookup};
use super::topic::{self, Topic};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum IntentClass {
    Job {
        also_docs: bool,
    },
    Fact {
        topics: Vec<Topic>,
        with_gpus: Option<bool>,
    },
    Docs,
}

/// A rule's `name` says what it recognizes, and its `outcome` what follows from that.
struct IntentRule {
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "the tests report rules by name")
    )]
    name: &'static str,
    applies: fn(&IntentFeatures) -> bool,
    outcome: bool,
}

const fn accept(name: &'static str, applies: fn(&IntentFeatures) -> bool) -> IntentRule {
    IntentRule {
        name,
        applies,
        outcome: true,
    }
}

const fn reject(name: &'static str, applies: fn(&IntentFeatures) -> bool) -> IntentRule {
    IntentRule {
        name,
        applies,
        outcome: false,
    }
}

/// Whether a question asks for a fact. With a quantity in it, it does only if it leaves its topic
/// open: "max time for 100 nodes" does, and "max. 2 hours on 100 nodes" does not.
const FACT_RULES: &[IntentRule] = &[
    reject("no topic", |q| q.topics.is_empty()),
    reject("ambiguous number", |q| q.has_ambiguous_number()),
    reject("partition for a complete job", |q| {
        q.has_time && q.has_hardware && q.topics == [Topic::MatchingPartitions]
    }),
    accept("no quantity", |q| !q.has_explicit_quantity()),
    accept("interrogative without figures", |q| {
        q.has_any(&[What, HowMany, HowLong, Maximum])
            && !q.has_any(&[Need])
            && !q.has_time
            && !q.has_figures
    }),
    accept("which partitions have it", |q| {
        q.topics.contains(&Topic::MatchingPartitions)
    }),
    accept("time limit of a given size", |q| {
        q.topics.contains(&Topic::MaxTime)
            && (!q.has_time && q.has_any(&[Maximum, HowLong])
                || q.first_kind() == Is && !q.has_figures)
    }),
    accept("default of a partial job", |q| {
        q.topics.iter().any(|topic| topic.is_resource_default())
            && q.has_any(&[What, HowMany, HowLong])
            && !(q.has_time && q.has_hardware || q.has_figures || q.has_any(&[Partition]))
    }),
    reject("only time limits and defaults", |q| {
        q.topics
            .iter()
            .all(|topic| *topic == Topic::MaxTime || topic.is_resource_default())
    }),
    accept("asks for an amount", |q| q.asks_for_amount()),
    accept("opens with what", |q| {
        q.first_kind() == What && !q.has_time && !q.has_any(&[Need, Partition])
    }),
    accept("opens with maximum", |q| {
        q.first_kind() == Maximum && !q.has_figures && !q.has_any(&[Comma])
    }),
    accept("how many, after a qualifier", |q| {
        q.has_any(&[HowMany])
            && !q.has_any(&[Need, Equals])
            && matches!(q.first_kind(), HowMany | What | On | With | For)
    }),
];

/// Whether a question that asks for no fact describes a job. The less of a job it describes, the
/// fewer other words it may have.
const JOB_RULES: &[IntentRule] = &[
    reject("amount without figures", |q| {
        q.asks_for_amount() && !q.has_figures
    }),
    reject("amount of a node's hardware", |q| {
        q.asks_for_amount()
            && q.first_kind() == HowMany
            && q.has_any(&[With, Is])
            && !q.has_any(&[Need])
    }),
    accept("workload to run, and no question", |q| {
        q.has_workload_to_run()
            && !q.has_any(&[
                HowTo, Failure, Explain, What, HowMany, HowLong, Modal, Is, Past,
            ])
            && q.unrelated_word_count <= 1
    }),
    accept("time and counted hardware", |q| {
        q.has_time && q.has_hardware && (q.has_figures || q.requests_count())
    }),
    accept("time and named hardware", |q| {
        q.has_time && q.has_hardware && !q.has_any(&[Storage, Explain, Failure, HowTo])
    }),
    reject("time and hardware in another subject", |q| {
        q.has_time && q.has_hardware
    }),
    accept("request after a failure", |q| {
        q.has_any(&[Failure])
            && (q.has_figures || q.has_time)
            && q.has_any(&[Need])
            && !q.has_any(&[HowTo])
    }),
    reject("failure report", |q| q.has_any(&[Failure])),
    accept("how-to with figures", |q| {
        q.has_any(&[HowTo]) && q.has_figures && q.is_on_subject() && !q.has_vague_amount()
    }),
    reject("how-to", |q| q.has_any(&[HowTo])),
    reject("explanation of figures", |q| {
        q.has_figures && q.has_any(&[Explain]) && !q.is_request()
    }),
    accept("figures", |q| q.has_figures),
    accept("only a time", |q| q.has_time && q.is_on_subject()),
    reject("time in another subject", |q| {
        q.has_time && q.has_any(&[Storage, Explain])
    }),
    accept("requested time", |q| q.has_time && q.is_request()),
    accept("something for a time", |q| {
        q.has_time && q.unrelated_word_count <= 2 && q.has_any(&[For]) && !q.has_any(&[Modal, Is])
    }),
    reject("incidental time", |q| q.has_time),
    accept("only an ambiguous number", |q| {
        !q.has_hardware && q.has_ambiguous_number() && q.is_on_subject()
    }),
    reject("no resources", |q| !q.has_hardware),
    reject("vague amount of hardware", |q| {
        q.has_vague_amount() && !q.has_vague_time() && !(q.has_any(&[Need]) && q.is_on_subject())
    }),
    accept("requested count", |q| {
        q.requests_count()
            && (q.has_any(&[Need]) && !q.has_any(&[Explain, Storage, What])
                || q.is_on_subject() && q.is_request())
    }),
    reject("question about hardware", |q| {
        !q.is_on_subject() || matches!(q.first_kind(), Modal | Is | What)
    }),
    accept("terse request", |q| {
        q.requests_count() || q.has_any(&[Need]) || q.is_request() && q.has_any(&[For])
    }),
];

/// What the rules test. Only what is requested counts, not what is reported.
pub(super) struct IntentFeatures<'t, 'a> {
    tokens: &'t [Token<'a>],
    statements: &'t [Statement],
    topics: Vec<Topic>,
    pub has_time: bool,
    /// A count, a size, or the name of something to run on.
    pub has_hardware: bool,
    /// A count or size that no sentence has by chance, as it may have "on one GPU".
    pub has_figures: bool,
    /// Words that the vocabulary lacks, or that belong to another subject.
    pub unrelated_word_count: usize,
}

pub(super) fn classify_intent(
    tokens: &[Token],
    statements: &[Statement],
    site: &Site,
) -> IntentClass {
    let mut features = IntentFeatures::new(tokens, statements);
    if !site.has_partitions() {
        let is_job = features.has_time && features.has_hardware && !features.has_any(&[Failure]);
        return if is_job {
            IntentClass::Job { also_docs: true }
        } else {
            IntentClass::Docs
        };
    }
    let with_gpus;
    (features.topics, with_gpus) = topic::find_topics(tokens, statements);
    if features.evaluate(FACT_RULES) {
        IntentClass::Fact {
            topics: features.topics,
            with_gpus,
        }
    } else if features.evaluate(JOB_RULES) {
        // "PyTorch on 2 nodes" may as well be a search.
        let may_be_search =
            !features.has_time && features.unrelated_word_count > 0 && !features.is_request();
        IntentClass::Job {
            also_docs: may_be_search || features.has_any(&[HowTo]),
        }
    } else {
        IntentClass::Docs
    }
}

impl<'t, 'a> IntentFeatures<'t, 'a> {
    pub(super) fn new(tokens: &'t [Token<'a>], statements: &'t [Statement]) -> Self {
        let has_failure = tokens.iter().any(|token| token.kind == Failure);
        let requested = statements.iter().filter(|statement| {
            statement.relevance >= Relevance::Incidental
                || statement.relevance == Relevance::Past && !has_failure
        });
        let sizes = requested.clone().filter(|statement| {
            find_measure(statement).is_some_and(|measure| measure != RequestField::Time)
        });
        Self {
            tokens,
            statements,
            topics: Vec::new(),
            has_time: requested
                .clone()
                .any(|statement| find_measure(statement) == Some(RequestField::Time)),
            has_hardware: sizes.clone().next().is_some() || requested.clone().any(names_hardware),
            has_figures: sizes
                .flat_map(|statement| &tokens[statement.tokens.clone()])
                .any(is_figure),
            unrelated_word_count: tokens
                .iter()
                .filter(|token| {
                    matches!(
                        token.kind,
                        Unknown | Storage | Item | Identifier | Project | HardwareFeature
                    )
                })
                .count(),
        }
    }

    fn find_rule(&self, rules: &'static [IntentRule]) -> Option<&'static IntentRule> {
        rules.iter().find(|rule| (rule.applies)(self))
    }

    fn evaluate(&self, rules: &'static [IntentRule]) -> bool {
        self.find_rule(rules).is_some_and(|rule| rule.outcome)
    }

    fn has_any(&self, tags: &[TokenKind]) -> bool {
        self.tokens.iter().any(|token| tags.contains(&token.kind))
    }

    fn first_kind(&self) -> TokenKind<'a> {
        self.tokens.kind_at(0)
    }

    fn is_request(&self) -> bool {
        self.has_any(&[Need, Partition])
    }

    /// Whether all its words are about jobs.
    fn is_on_subject(&self) -> bool {
        self.unrelated_word_count == 0 && !self.has_any(&[Explain])
    }

    fn has_workload_to_run(&self) -> bool {
        self.tokens.iter().any(
            |token| matches!(token.kind, Workload(segment) if segment.origin >= WorkloadOrigin::Introduced),
        )
    }

    fn ambiguities(&self) -> impl Iterator<Item = &AmbiguityKind> {
        self.statements
            .iter()
            .filter_map(|statement| match &statement.kind {
                StatementKind::Ambiguous(kind) => Some(kind),
                _ => None,
            })
    }

    fn has_ambiguous_number(&self) -> bool {
        self.ambiguities().any(|kind| {
            use AmbiguityKind::*;
            !matches!(
                kind,
                Vague(_)
                    | MissingName(_)
                    | MissingJobId
                    | UnexpandedVariable
                    | CommandBoundary { .. }
                    | IncompleteCommand
            )
        })
    }

    fn has_vague_amount(&self) -> bool {
        self.ambiguities()
            .any(|kind| matches!(kind, AmbiguityKind::Vague(_)))
    }

    fn has_vague_time(&self) -> bool {
        self.ambiguities()
            .any(|kind| *kind == AmbiguityKind::Vague(RequestField::Time))
    }

    /// "One node" and "one island" do not count: they are the unit of many facts.
    fn has_explicit_quantity(&self) -> bool {
        self.statements.iter().any(|statement| {
            statement.is_explicit
                && statement.kind.is_quantity()
                && !matches!(
                    statement.kind,
                    StatementKind::Count(ResourceKind::Node | ResourceKind::Island, 1)
                )
        })
    }

    fn requests_count(&self) -> bool {
        self.statements
            .iter()
            .any(|statement| match statement.kind {
                _ if statement.relevance < Relevance::Requested => false,
                StatementKind::Count(noun, _) => {
                    statement.is_explicit || matches!(noun, ResourceKind::Gpu | ResourceKind::Node)
                }
                StatementKind::Gpu(_) | StatementKind::OrGpu(_) => true,
                _ => false,
            })
    }

    /// "How many cores has an MPI node" and "what is the most memory that I can request" ask for a
    /// number. "How many nodes do I need for 8 GPUs" asks for a layout.
    fn asks_for_amount(&self) -> bool {
        let start = self
            .tokens
            .skip_while_kind(0, |kind| matches!(kind, StopWord | Comma | And | Contrast));
        let opens_with_amount = match self.tokens.kind_at(start) {
            // "Number of nodes: 4" is a form.
            HowMany | HowLong => {
                !self.has_any(&[Equals]) && self.tokens.kind_at(start + 2) != Is
                    || !self.has_figures
            }
            What => self.has_any(&[Maximum]),
            _ => false,
        };
        let asks_for_layout =
            self.has_any(&[Need]) && !self.has_any(&[Modal, Maximum]) && self.has_figures;
        opens_with_amount && !asks_for_layout && !self.has_time
    }
}

impl Topic {
    fn is_resource_default(self) -> bool {
        matches!(
            self,
            Self::DefaultTime | Self::DefaultMemory | Self::DefaultCpus
        )
    }
}

fn find_measure(statement: &Statement) -> Option<RequestField> {
    match &statement.kind {
        StatementKind::Time(_) => Some(RequestField::Time),
        StatementKind::Count(noun, _) => Some(RequestField::Count(*noun)),
        StatementKind::Array(_) => Some(RequestField::Count(ResourceKind::Run)),
        StatementKind::Memory { .. } | StatementKind::GpuMemory(_) => Some(RequestField::Memory),
        StatementKind::Ambiguous(AmbiguityKind::Vague(_) | AmbiguityKind::PossibleSweep) => None,
        StatementKind::Ambiguous(kind) => kind.measure(),
        _ => None,
    }
}

fn names_hardware(statement: &Statement) -> bool {
    statement.kind.concerns_gpus()
        || matches!(
            statement.kind,
            StatementKind::Partition(_)
                | StatementKind::Group(_)
                | StatementKind::Constraint(_)
                | StatementKind::LargeMemory
                | StatementKind::Gpus(false)
                | StatementKind::Session(Some(_))
                | StatementKind::NotGpu(_)
        )
}

fn is_figure(token: &Token) -> bool {
    matches!(token.kind, Number(_) | SlurmOption(..))
        || token.kind.is_gpu_name()
        || token.kind.is_unit()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::question::{grammar, lexer, segment, tests};

    #[test]
    fn every_rule_decides_a_question_of_the_tables() {
        let site = tests::load_site("dachs");
        let mut unused: Vec<_> = FACT_RULES
            .iter()
            .chain(JOB_RULES)
            .map(|rule| rule.name)
            .collect();
        for (_, text, _) in tests::TABLES.into_iter().flat_map(tests::list_cases) {
            let segments = segment::split_segments(text, 0);
            let (tokens, _) = lexer::tokenize(text, &segments, &site);
            let statements = grammar::parse_statements(text, &tokens, &site);
            let mut features = IntentFeatures::new(&tokens, &statements);
            features.topics = topic::find_topics(&tokens, &statements).0;
            for rule in [FACT_RULES, JOB_RULES]
                .into_iter()
                .filter_map(|rules| features.find_rule(rules))
            {
                unused.retain(|name| *name != rule.name);
            }
        }
        assert_eq!(unused, [""; 0]);
    }
}
