//! Builds one request from a question's statements, and finds its ambiguities.

mod command;
mod counts;
mod gpus;
mod names;
mod units;

use sask_facts::site::NodeGroup;
use sask_facts::{Constraint, Site};

use super::ambiguity::{Ambiguity, AmbiguityKind, RequestField};
use super::assumption::{AssumedQuantity, Assumption, AssumptionKind};
use super::lexer::has_digit;
use super::statement::{QuantityScope, Relevance, ResourceKind, Statement, StatementKind};
use super::token::Span;
use crate::solver::request::{InteractiveMode, MemoryRequest, MemoryScope, Request};
use crate::solver::workload::Workload;

#[derive(Default)]
pub(super) struct ResolvedRequest {
    pub request: Request,
    pub ambiguities: Vec<Ambiguity>,
    pub ignored_spans: Vec<Span>,
    pub assumptions: Vec<Assumption>,
}

struct Resolver<'a> {
    text: &'a str,
    statements: &'a [Statement],
    site: &'a Site,
    result: ResolvedRequest,
}

pub(super) fn build_request(text: &str, statements: &[Statement], site: &Site) -> ResolvedRequest {
    let mut resolver = Resolver {
        text,
        statements,
        site,
        result: ResolvedRequest::default(),
    };
    resolver.resolve_names_and_options();
    resolver.resolve_exclusions();
    resolver.resolve_other_gres();
    resolver.detect_partition_list();
    resolver.resolve_counts();
    resolver.infer_tasks_from_launcher();
    resolver.resolve_time();
    resolver.resolve_memory();
    resolver.resolve_unused_statements();
    resolver.resolve_gpus();
    let result = &mut resolver.result;
    result
        .ambiguities
        .sort_by_key(|ambiguity| ambiguity.spans.last().map(|span| span.start));
    result.ignored_spans.sort_by_key(|span| span.start);
    result.ignored_spans.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        earlier.end = if overlaps {
            earlier.end.max(later.end)
        } else {
            earlier.end
        };
        overlaps
    });
    resolver.detect_truncated_command();
    resolver.result
}

impl<'a> Resolver<'a> {
    fn get_source_text(&self, statement: &Statement) -> &'a str {
        &self.text[statement.span.clone()]
    }

    fn push_ambiguity<'s>(
        &mut self,
        ambiguity_kind: AmbiguityKind,
        sources: impl IntoIterator<Item = &'s Statement>,
    ) {
        let mut spans: Vec<_> = sources
            .into_iter()
            .map(|statement| statement.span.clone())
            .collect();
        spans.sort_by_key(|span| span.start);
        spans.dedup();
        self.result
            .ambiguities
            .push(Ambiguity::new(ambiguity_kind, spans, self.text));
    }

    fn push_assumption(&mut self, kind: AssumptionKind, statement: &Statement) {
        self.result
            .assumptions
            .push(kind.with_span(statement.span.clone()));
    }

    fn push_ignored(&mut self, statement: &Statement) {
        self.result.ignored_spans.push(statement.span.clone());
    }

    /// Returns the highest-ranked value that `value` extracts from the statements. A request outranks a report,
    /// and a number outranks "a". Two values of one rank are a contradiction.
    fn select_value<T: PartialEq>(
        &mut self,
        measure: RequestField,
        value: impl Fn(&'a Statement) -> Option<T>,
    ) -> Option<(T, &'a Statement)> {
        // A name in words is as explicit as one in an option.
        let is_name = matches!(measure, RequestField::Account | RequestField::Qos);
        let rank = |statement: &Statement| (statement.is_explicit || is_name, statement.relevance);
        let mut all: Vec<_> = self
            .statements
            .iter()
            .filter_map(|statement| Some((value(statement)?, statement)))
            .collect();
        all.sort_by_key(|(_, statement)| std::cmp::Reverse(rank(statement)));
        let mut all = all.into_iter();
        let (best, chosen) = all.next()?;
        let mut conflicts = vec![chosen];
        for (_, other) in all.filter(|(other, _)| *other != best) {
            if rank(other) == rank(chosen) {
                conflicts.push(other);
            } else if other.is_explicit || is_name || measure == RequestField::Workload {
                self.push_ignored(other);
            }
        }
        if conflicts.len() > 1 {
            self.push_ambiguity(AmbiguityKind::Conflict(measure), conflicts);
        }
        if let Some(kind) = &chosen.assumption {
            self.push_assumption(kind.clone(), chosen);
        }
        Some((best, chosen))
    }

    /// A time or a size with which a job failed is not requested again.
    fn ignore_if_failed(&mut self, statement: &Statement) -> bool {
        let failed = statement.relevance == Relevance::Failure;
        self.result
            .ignored_spans
            .extend(failed.then(|| statement.span.clone()));
        failed
    }

    fn resolve_time(&mut self) {
        let is_time = |statement: &&Statement| matches!(statement.kind, StatementKind::Time(_));
        let per_run = self.result.request.sweep.is_some()
            && self
                .statements
                .iter()
                .filter(is_time)
                .any(|statement| statement.scope != QuantityScope::Total);
        let of_sweep = |statement: &Statement| per_run && statement.scope == QuantityScope::Total;
        self.statements
            .iter()
            .filter(is_time)
            .filter(|statement| of_sweep(statement))
            .for_each(|statement| self.push_ignored(statement));
        let time = self.select_value(RequestField::Time, |statement| match statement.kind {
            StatementKind::Time(time) if !of_sweep(statement) => Some(time),
            _ => None,
        });
        let Some((time, statement)) =
            time.filter(|(_, statement)| !self.ignore_if_failed(statement))
        else {
            return;
        };
        self.result.request.time = Some(time);
        // The user gave the unit for one step, and not for the product.
        if !matches!(
            statement.assumption,
            Some(AssumptionKind::StepProduct { .. })
        ) {
            self.result.request.units.time = units::find_time_unit(self.get_source_text(statement));
        }
    }

    fn resolve_memory(&mut self) {
        let need = |statement: &Statement| {
            let StatementKind::Memory { size, decimal } = statement.kind else {
                return None;
            };
            let per = match statement.scope {
                QuantityScope::Total => MemoryScope::Job,
                QuantityScope::Per(ResourceKind::Core | ResourceKind::Thread) => MemoryScope::Cpu,
                QuantityScope::Per(ResourceKind::Task) => MemoryScope::Task,
                QuantityScope::Per(ResourceKind::Gpu) => MemoryScope::Gpu,
                _ => MemoryScope::Node,
            };
            Some(MemoryRequest {
                size,
                decimal,
                scope: per,
            })
        };
        // "4 nodes of 100 GB, 400 GB in total" states one size twice.
        let Request {
            nodes,
            tasks,
            gpus,
            cores,
            ..
        } = self.result.request;
        let to_total = |need: MemoryRequest| {
            let parts = match need.scope {
                MemoryScope::Node => nodes.or(Some(1)),
                MemoryScope::Job => Some(1),
                MemoryScope::Task => tasks,
                MemoryScope::Gpu => gpus,
                MemoryScope::Cpu => cores.or(tasks),
            };
            parts.map_or((need.size, Some(need.scope)), |parts| {
                (need.size.saturating_mul(parts.into()), None)
            })
        };
        let Some((_, statement)) = self.select_value(RequestField::Memory, |statement| {
            need(statement).map(to_total)
        }) else {
            return;
        };
        if self.ignore_if_failed(statement) {
            return;
        }
        self.result.request.memory = need(statement);
        self.result.request.units.memory = units::find_memory_unit(self.get_source_text(statement));
        if matches!(
            statement.scope,
            QuantityScope::Per(ResourceKind::Socket | ResourceKind::Island)
        ) {
            self.push_ambiguity(AmbiguityKind::UnsupportedScope, [statement]);
        } else if statement.scope == QuantityScope::Unstated
            && statement.is_explicit
            && nodes > Some(1)
        {
            self.push_assumption(AssumptionKind::MemoryPerNode, statement);
        }
    }

    /// Takes the 64 of "mpirun -np 64" as the task count, if the prose counts no tasks or CPUs.
    fn infer_tasks_from_launcher(&mut self) {
        let is_counted = self.statements.iter().any(|statement| {
            statement.is_explicit
                && matches!(
                    statement.kind,
                    StatementKind::Count(ResourceKind::Task | ResourceKind::Core, _)
                )
        });
        if let Some(workload @ Workload::Command(command)) = &self.result.request.workload
            && let Some(task_count) = command
                .find_task_count()
                .filter(|count| !is_counted && Some(*count) >= self.result.request.nodes)
            && let Some(statement) = self
                .statements
                .iter()
                .find(|statement| matches!(&statement.kind, StatementKind::Workload(other) if other == workload))
        {
            (self.result.request.tasks, self.result.request.cores) = (Some(task_count), None);
            self.push_assumption(AssumptionKind::LauncherTasks(task_count), statement);
        }
    }

    /// Resolves every statement that is neither a quantity nor a GPU.
    fn resolve_names_and_options(&mut self) {
        macro_rules! one {
            ($measure:ident, $variant:ident) => {
                self.select_value(RequestField::$measure, |statement| match &statement.kind {
                    StatementKind::$variant(value) => Some(value.clone()),
                    _ => None,
                })
                .map(|(value, _)| value)
            };
        }
        self.result.request = Request {
            account: one!(Account, Account),
            qos: one!(Qos, Qos),
            exclusive: one!(Sharing, Exclusive).unwrap_or(false),
            workload: one!(Workload, Workload),
            ..Request::default()
        };
        let request = &mut self.result.request;
        let add = |list: &mut Vec<String>, name: &String| {
            list.extend((!list.contains(name)).then(|| name.clone()))
        };
        let wanted_place = self.statements.iter().any(|statement| {
            statement.relevance >= Relevance::Requested
                && matches!(statement.kind, StatementKind::Partition(_))
        });
        for statement in self.statements {
            match &statement.kind {
                StatementKind::Partition(_)
                    if statement.relevance == Relevance::Failure
                        || statement.relevance == Relevance::Past && wanted_place =>
                {
                    self.result.ignored_spans.push(statement.span.clone());
                }
                StatementKind::Partition(name) => add(&mut request.partitions, name),
                StatementKind::NotPartition(name) => add(&mut request.excluded_partitions, name),
                StatementKind::Group(name) => add(&mut request.node_groups, name),
                StatementKind::NotFeature(name) => add(&mut request.excluded_features, name),
                StatementKind::Option(word) => add(&mut request.other_options, word),
                StatementKind::Constraint(more) => {
                    let both = |candidate: &Constraint| {
                        if candidate == more {
                            candidate.clone()
                        } else {
                            candidate.and(more)
                        }
                    };
                    request.constraint = Some(
                        request
                            .constraint
                            .as_ref()
                            .map_or_else(|| more.clone(), both),
                    );
                }
                StatementKind::Session(Some(InteractiveMode::Any))
                    if request.interactive.is_some() => {}
                StatementKind::Session(session) => request.interactive = *session,
                StatementKind::Packed => request.packed = true,
                StatementKind::Mpi => request.mpi = true,
                // Any "cannot" decides.
                StatementKind::Restartable(can) => {
                    request.restartable = Some(*can && request.restartable != Some(false))
                }
                _ => {}
            }
        }
        let both_ways = |statement: &&Statement| match &statement.kind {
            StatementKind::Partition(name) | StatementKind::NotPartition(name) => {
                request.partitions.contains(name) && request.excluded_partitions.contains(name)
            }
            _ => false,
        };
        let contradictions: Vec<_> = self.statements.iter().filter(both_ways).collect();
        if !contradictions.is_empty() {
            self.push_ambiguity(AmbiguityKind::RequestedAndExcluded, contradictions);
        }
    }

    /// Numbers that are not resources, and ambiguities that the rest of the question does not resolve.
    fn resolve_unused_statements(&mut self) {
        for statement in self.statements {
            match &statement.kind {
                StatementKind::Ignored | StatementKind::Items { .. } => {
                    self.push_ignored(statement)
                }
                StatementKind::LargeMemory => self.resolve_large_memory(statement),
                StatementKind::AllNodes if self.result.request.nodes.is_none() => {
                    self.resolve_all_nodes(statement)
                }
                StatementKind::Ambiguous(AmbiguityKind::UnknownUnit)
                    if self.is_given(RequestField::Time)
                        && self.is_given(RequestField::Count(ResourceKind::Node)) =>
                {
                    self.push_ignored(statement)
                }
                // A command that the job runs must be clear, whatever the relevance of its clause.
                StatementKind::Ambiguous(
                    kind @ (AmbiguityKind::CommandBoundary { .. }
                    | AmbiguityKind::IncompleteCommand),
                ) => self.push_ambiguity(kind.clone(), [statement]),
                StatementKind::Ambiguous(_) if statement.relevance < Relevance::Requested => {
                    self.push_ignored(statement)
                }
                StatementKind::Ambiguous(AmbiguityKind::Vague(measure))
                    if self.is_given(*measure) =>
                {
                    self.result.ignored_spans.extend(
                        has_digit(self.get_source_text(statement)).then(|| statement.span.clone()),
                    );
                }
                StatementKind::Ambiguous(AmbiguityKind::MissingUnit(Some(RequestField::Time)))
                    if self.is_given(RequestField::Time) =>
                {
                    self.push_ambiguity(AmbiguityKind::MissingUnit(None), [statement]);
                }
                // "4 nodes, 0 GPUs" is a CPU job.
                StatementKind::Ambiguous(AmbiguityKind::NotPositive(RequestField::Count(
                    ResourceKind::Gpu,
                ))) if !self.get_source_text(statement).starts_with(['-', '−'])
                    && self.is_given(RequestField::Count(ResourceKind::Core))
                    && !self.is_given(RequestField::Count(ResourceKind::Gpu)) => {}
                StatementKind::Ambiguous(ambiguity_kind) => {
                    self.push_ambiguity(ambiguity_kind.clone(), [statement])
                }
                _ => {}
            }
        }
    }

    /// Whether the request has a value for `measure`.
    fn is_given(&self, measure: RequestField) -> bool {
        let counts = |nouns: &[ResourceKind]| {
            self.statements.iter().any(|statement| {
                statement.is_explicit && matches!(statement.kind, StatementKind::Count(noun, _) if nouns.contains(&noun))
            })
        };
        match measure {
            RequestField::Time => self.result.request.time.is_some(),
            RequestField::Memory => self.result.request.memory.is_some(),
            RequestField::Count(ResourceKind::Run) => self.result.request.sweep.is_some(),
            RequestField::Count(ResourceKind::Node) => counts(&[
                ResourceKind::Node,
                ResourceKind::Gpu,
                ResourceKind::Task,
                ResourceKind::Core,
            ]),
            RequestField::Count(ResourceKind::Gpu) => counts(&[ResourceKind::Gpu]),
            _ => counts(&[
                ResourceKind::Node,
                ResourceKind::Task,
                ResourceKind::Core,
                ResourceKind::Thread,
            ]),
        }
    }

    /// "All SHM nodes" is a number if the question names one kind of node or one partition.
    fn resolve_all_nodes(&mut self, statement: &Statement) {
        let (site, request) = (self.site, &self.result.request);
        if request.islands.is_some()
            || request.constraint.is_some()
                && self.is_given(RequestField::Count(ResourceKind::Node))
        {
            return;
        }
        let count = match (&request.node_groups[..], &request.partitions[..]) {
            ([name], []) => site
                .nodes
                .iter()
                .find(|group| group.name == *name)
                .and_then(|group| group.count),
            ([], [name]) => site
                .find_partition(name)
                .and_then(|partition| site.count_nodes(partition)),
            _ => None,
        };
        match count.filter(|count| *count > 0) {
            Some(count) => self.push_assumption(
                AssumptionKind::Value(AssumedQuantity::Count(ResourceKind::Node, count)),
                statement,
            ),
            None if self.is_given(RequestField::Count(ResourceKind::Node)) => {}
            None => self.push_ambiguity(
                AmbiguityKind::Vague(RequestField::Count(ResourceKind::Node)),
                [statement],
            ),
        }
        self.result.request.nodes = count.filter(|count| *count > 0);
    }

    /// "A large-memory node", with no size: those with at least twice the memory of the most common node group.
    fn resolve_large_memory(&mut self, statement: &Statement) {
        let request = &self.result.request;
        if request.memory.is_some()
            || request.constraint.is_some()
            || !request.node_groups.is_empty()
            || !request.partitions.is_empty()
        {
            return;
        }
        let list_cpu_groups = || self.site.nodes.iter().filter(|group| group.gpus.is_empty());
        let typical_memory = list_cpu_groups()
            .rev()
            .max_by_key(|group| group.count)
            .and_then(NodeGroup::nominal_memory)
            .unwrap_or_default();
        let large = list_cpu_groups().filter(|group| {
            group
                .nominal_memory()
                .is_some_and(|size| size >= typical_memory.saturating_mul(2))
        });
        let names: Vec<_> = large.map(|group| group.name.clone()).collect();
        if names.is_empty()
            || self
                .statements
                .iter()
                .any(|statement| statement.kind.concerns_gpus())
        {
            return self.push_ambiguity(AmbiguityKind::Vague(RequestField::Memory), [statement]);
        }
        self.push_assumption(AssumptionKind::LargeMemoryGroups(names.clone()), statement);
        self.result.request.node_groups = names;
    }
}
