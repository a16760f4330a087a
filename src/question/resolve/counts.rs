//! Puts each count into its field of the request, and checks that totals and parts agree.

use sask_facts::ArraySpec;

use super::Resolver;
use crate::question::ambiguity::{AmbiguityKind, RequestField};
use crate::question::assumption::AssumptionKind;
use crate::question::statement::{QuantityScope, ResourceKind, Statement, StatementKind};

#[derive(Clone, Copy, PartialEq)]
enum CountField {
    Total(ResourceKind),
    /// Threads count as cores.
    Per(ResourceKind, ResourceKind),
    /// Sockets, and runs for each GPU: true of the job, but nothing to ask Slurm for.
    Ignored,
    Unsupported,
}

type SourcedCount<'a> = Option<(u32, &'a Statement)>;

fn to_count_field(statement: &Statement) -> Option<(CountField, u32)> {
    use ResourceKind::*;
    let StatementKind::Count(noun, count) = statement.kind else {
        return None;
    };
    let owner = match statement.scope {
        QuantityScope::Per(Run) => None,
        QuantityScope::Per(owner) => Some(owner),
        _ => None,
    };
    let field = match (noun, owner) {
        (Socket, _)
        | (Run, Some(_))
        | (Node, Some(Island))
        | (Thread, Some(Core))
        | (Core, Some(Thread | Socket)) => CountField::Ignored,
        (Thread, None) if statement.scope == QuantityScope::Total => CountField::Total(Core),
        (Thread, None) => CountField::Per(Core, Task),
        (_, None) => CountField::Total(noun),
        (Thread | Core, Some(owner @ (Node | Task | Gpu))) => CountField::Per(Core, owner),
        (Gpu, Some(owner @ (Node | Task))) | (Task, Some(owner @ (Node | Gpu))) => {
            CountField::Per(noun, owner)
        }
        // "One node for each rank" and "one rank per core" are inverted in Slurm.
        (Node, Some(owner @ (Task | Gpu))) if count == 1 => CountField::Per(owner, Node),
        (Task, Some(Core)) if count == 1 => CountField::Per(Core, Task),
        _ => CountField::Unsupported,
    };
    Some((field, count))
}

fn get_value(count: SourcedCount) -> Option<u32> {
    count.map(|(count, _)| count)
}

fn multiply_counts(a: SourcedCount, b: SourcedCount) -> Option<u64> {
    Some(u64::from(a?.0) * u64::from(b?.0))
}

impl<'a> Resolver<'a> {
    fn select_count(&mut self, requested: CountField) -> SourcedCount<'a> {
        let (CountField::Total(noun) | CountField::Per(noun, _)) = requested else {
            return None;
        };
        self.select_value(RequestField::Count(noun), |statement| {
            to_count_field(statement)
                .filter(|(candidate, _)| *candidate == requested)
                .map(|(_, count)| count)
        })
    }

    pub(super) fn resolve_counts(&mut self) {
        use ResourceKind::*;
        self.resolve_sweep();
        let [mut nodes, mut gpus, mut tasks, mut cores, islands] =
            [Node, Gpu, Task, Core, Island].map(|noun| self.select_count(CountField::Total(noun)));
        let [mut gpus_per_node, mut tasks_per_node, mut cores_per_node] =
            [Gpu, Task, Core].map(|noun| self.select_count(CountField::Per(noun, Node)));
        let [gpus_per_task, mut cores_per_task] =
            [Gpu, Core].map(|noun| self.select_count(CountField::Per(noun, Task)));
        let [tasks_per_gpu, cores_per_gpu] =
            [Task, Core].map(|noun| self.select_count(CountField::Per(noun, Gpu)));

        // "A CPU job" and "a task" count nothing, and "a GPU" only if no other count of GPUs does.
        let is_explicit = |count: &(u32, &Statement)| count.1.is_explicit;
        let other_cores = get_value(nodes) > Some(1)
            || [
                gpus,
                tasks,
                tasks_per_node,
                cores_per_node,
                cores_per_task,
                cores_per_gpu,
            ]
            .iter()
            .any(Option::is_some);
        tasks = tasks.filter(is_explicit);
        cores = cores.filter(|cores| is_explicit(cores) || !other_cores);
        gpus = gpus.filter(|gpus| is_explicit(gpus) || gpus_per_node.or(gpus_per_task).is_none());
        nodes = nodes.filter(|nodes| {
            is_explicit(nodes)
                || get_value(gpus) <= get_value(gpus_per_node.or(gpus))
                    && get_value(tasks) <= get_value(tasks_per_node.or(tasks))
        });

        // The nodes into which a sweep is packed are not those of one run.
        let request = &self.result.request;
        let small_runs = gpus.is_some_and(|(gpus, statement)| {
            statement.scope == QuantityScope::Per(Run)
                && Some(gpus) < get_value(nodes).max(get_value(gpus_per_node))
        });
        if request.sweep.is_some() && (request.packed && gpus.or(cores).is_some() || small_runs) {
            let packing_counts = [
                nodes.take_if(|(count, statement)| {
                    statement.scope != QuantityScope::Per(Run) && *count > 1
                }),
                gpus_per_node.take(),
            ];
            packing_counts
                .into_iter()
                .flatten()
                .for_each(|(_, statement)| self.push_ignored(statement));
        }

        for (total, each) in [
            (&mut gpus, &mut gpus_per_node),
            (&mut tasks, &mut tasks_per_node),
            (&mut cores, &mut cores_per_node),
        ] {
            self.infer_scope(nodes, total, each);
        }
        if tasks.is_some() && get_value(cores) < get_value(tasks)
            || tasks_per_node.is_some()
                && get_value(cores).map(u64::from) < multiply_counts(nodes, tasks_per_node)
        {
            self.infer_scope(tasks.or(tasks_per_node), &mut cores, &mut cores_per_task);
        }

        let all_tasks = get_value(tasks)
            .map(u64::from)
            .or(multiply_counts(nodes, tasks_per_node));
        let tasks_known =
            all_tasks.and_then(|all| Some((u32::try_from(all).ok()?, tasks.or(tasks_per_node)?.1)));
        self.check_total(Gpu, gpus, nodes, gpus_per_node);
        self.check_total(Gpu, gpus, tasks_known, gpus_per_task);
        self.check_total(Task, tasks, nodes, tasks_per_node);
        self.check_total(Task, tasks_known, gpus, tasks_per_gpu);
        self.check_total(Core, cores, nodes, cores_per_node);
        self.check_total(Core, cores, tasks_known, cores_per_task);
        self.check_total(Core, cores, gpus, cores_per_gpu);
        self.check_total(Core, cores_per_node, tasks_per_node, cores_per_task);
        self.check_total(Gpu, gpus_per_node, tasks_per_node, gpus_per_task);

        let request = &mut self.result.request;
        (request.nodes, request.islands) = (get_value(nodes), get_value(islands));
        (request.gpus, request.gpus_per_node, request.gpus_per_task) = (
            get_value(gpus),
            get_value(gpus_per_node),
            get_value(gpus_per_task),
        );
        (request.tasks, request.tasks_per_node, request.tasks_per_gpu) = (
            get_value(tasks),
            get_value(tasks_per_node),
            get_value(tasks_per_gpu),
        );
        (request.cores, request.cores_per_node) = (get_value(cores), get_value(cores_per_node));
        (request.cpus_per_task, request.cpus_per_gpu) =
            (get_value(cores_per_task), get_value(cores_per_gpu));
        for statement in self.statements {
            match to_count_field(statement) {
                Some((CountField::Ignored, _)) => self.push_ignored(statement),
                Some((CountField::Unsupported, _)) => {
                    self.push_ambiguity(AmbiguityKind::UnsupportedScope, [statement])
                }
                _ => {}
            }
        }
    }

    fn resolve_sweep(&mut self) {
        let runs = |statement: &Statement| match &statement.kind {
            StatementKind::Array(array) => Some(array.count_tasks()),
            _ => to_count_field(statement)
                .filter(|(field, _)| *field == CountField::Total(ResourceKind::Run))
                .map(|(_, count)| count.into()),
        };
        let source_text = self.statements.iter().find_map(|statement| {
            if let StatementKind::Array(array) = &statement.kind {
                Some(array)
            } else {
                None
            }
        });
        let counted = self
            .select_value(RequestField::Count(ResourceKind::Run), runs)
            .map(|(runs, _)| runs);
        let mut sweep = counted.map(|runs| {
            source_text
                .filter(|candidate| candidate.count_tasks() == runs)
                .cloned()
                .unwrap_or(ArraySpec::with_task_count(runs as u32))
        });
        let throttle = self.select_value(RequestField::Count(ResourceKind::Run), |statement| {
            if let StatementKind::Throttle(maximum) = statement.kind {
                Some(maximum)
            } else {
                None
            }
        });
        match (&mut sweep, throttle) {
            (Some(sweep), Some((maximum, _))) => sweep.throttle = Some(maximum),
            (None, Some((_, statement))) => self.push_ignored(statement),
            (_, None) => {}
        }
        let per_node = |statement: &Statement| {
            matches!(statement.kind, StatementKind::Count(ResourceKind::Run, _))
                && statement.scope == QuantityScope::Per(ResourceKind::Node)
        };
        self.result.request.packed =
            sweep.is_some() && (self.result.request.packed || self.statements.iter().any(per_node));
        self.result.request.sweep = sweep;
    }

    /// A count beside several nodes or tasks, that does not state whether it is for each or for all. It
    /// is the total, unless it is too small for that.
    fn infer_scope(
        &mut self,
        owner_count: SourcedCount<'a>,
        total: &mut SourcedCount<'a>,
        each: &mut SourcedCount<'a>,
    ) {
        let (Some((parts @ 2.., owner)), Some((count, statement))) = (owner_count, *total) else {
            return;
        };
        let (StatementKind::Count(noun, _), StatementKind::Count(part, _)) =
            (&statement.kind, &owner.kind)
        else {
            return;
        };
        let follows_owner = statement.scope == QuantityScope::Unstated
            && each.is_none()
            && (statement.span.start > owner.span.start || count == 1);

        // In "2 nodes, 2 GPUs and 50 GB per node" the last scope covers the list.
        let shares_scope = self.statements.iter().any(|next| {
            let between = self
                .text
                .get(statement.span.end..next.span.start)
                .map(str::trim);
            next.scope == QuantityScope::Per(get_owner_noun(owner))
                && between.is_some_and(|word| {
                    ["and", "und"]
                        .iter()
                        .any(|and| word.eq_ignore_ascii_case(and))
                })
        });
        if count >= parts && !(follows_owner && shares_scope) {
            let is_ambiguous = follows_owner
                && self.text[owner.span.end.min(statement.span.start)..statement.span.start]
                    .split_whitespace()
                    .count()
                    <= 1;
            if is_ambiguous {
                self.push_assumption(AssumptionKind::TotalCount(*part), statement);
            }
        } else if follows_owner && (*noun != ResourceKind::Task || count == 1 || shares_scope) {
            if statement.is_explicit {
                self.push_assumption(AssumptionKind::CountPer(*part), statement);
            }
            *each = total.take();
        } else {
            self.push_ambiguity(
                AmbiguityKind::TooFew {
                    noun: *noun,
                    of: get_owner_noun(owner),
                },
                [owner, statement],
            );
        }
    }

    /// A total must be what its parts make. The last node may hold fewer tasks than the others.
    fn check_total(
        &mut self,
        noun: ResourceKind,
        total: SourcedCount<'a>,
        parts: SourcedCount<'a>,
        each: SourcedCount<'a>,
    ) {
        let (Some((stated, _)), Some(implied)) = (total, multiply_counts(parts, each)) else {
            return;
        };
        let tolerance = if noun == ResourceKind::Task
            && parts.is_some_and(|(count, statement)| {
                count > 1 && get_owner_noun(statement) == ResourceKind::Node
            }) {
            get_value(each).unwrap_or(1) - 1
        } else {
            0
        };
        if !(implied - u64::from(tolerance)..=implied).contains(&stated.into())
            && self.result.ambiguities.is_empty()
        {
            let sources = [total, parts, each]
                .into_iter()
                .flatten()
                .map(|(_, statement)| statement);
            self.push_ambiguity(AmbiguityKind::Mismatch { noun, implied }, sources);
        }
    }
}

fn get_owner_noun(statement: &Statement) -> ResourceKind {
    if let StatementKind::Count(noun, _) = statement.kind {
        noun
    } else {
        ResourceKind::Node
    }
}
