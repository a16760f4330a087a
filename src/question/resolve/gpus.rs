//! Which GPUs will do, and how many where the question names a kind and no number.

use sask_facts::site::{Gpu, KnownBound};

use super::Resolver;
use crate::question::ambiguity::{AmbiguityKind, RequestField};
use crate::question::assumption::AssumptionKind;
use crate::question::statement::{Relevance, ResourceKind, Statement, StatementKind};
use crate::slurm::hardware::{GpuAttribute, GpuModel};

impl<'a> Resolver<'a> {
    pub(super) fn resolve_gpus(&mut self) {
        let exclusion = self
            .statements
            .iter()
            .find(|statement| statement.kind == StatementKind::Gpus(false));
        let mentions = || {
            self.statements
                .iter()
                .filter(|statement| statement.kind.concerns_gpus())
        };
        if let Some(exclusion) = exclusion {
            let explicit = |statement: &&Statement| {
                statement.relevance >= exclusion.relevance
                    && !matches!(statement.kind, StatementKind::Toolkit(_))
            };
            if let Some(requirement) = mentions()
                .filter(explicit)
                .max_by_key(|statement| statement.is_explicit)
            {
                self.push_ambiguity(
                    AmbiguityKind::RequestedAndExcluded,
                    [exclusion, requirement],
                );
            }
            let request = &mut self.result.request;
            (request.gpus, request.gpus_per_node, request.gpus_per_task) = (None, None, None);
            return;
        }
        self.resolve_gpu_kinds();
        let minimum = self.select_value(RequestField::Memory, |statement| {
            if let StatementKind::GpuMemory(size) = statement.kind {
                Some(size)
            } else {
                None
            }
        });
        self.result.request.gpu.min_memory = minimum
            .filter(|(_, statement)| !self.ignore_if_failed(statement))
            .map(|(size, _)| size);

        let request = &self.result.request;
        let per_gpu = request.tasks_per_gpu.or(request.cpus_per_gpu).is_some()
            || request
                .memory
                .is_some_and(|need| need.scope == crate::solver::request::MemoryScope::Gpu);
        let excluded_model = request
            .gpu
            .none_of
            .iter()
            .any(|kind| !matches!(kind, GpuAttribute::Vendor(_)));
        if request
            .gpus
            .or(request.gpus_per_node)
            .or(request.gpus_per_task)
            .is_some()
        {
            return;
        }
        // "A DGX": a feature that only GPU nodes have, where those run only GPU jobs.
        let gpu_feature = request.constraint.as_ref().is_some_and(|constraint| {
            let is_admitted = |partition| {
                self.site
                    .iter_node_groups(partition)
                    .any(|(group, _)| constraint.matches_features(|name| group.has_feature(name)))
            };
            let mut matching_partitions = self
                .site
                .partitions
                .iter()
                .filter(|partition| is_admitted(partition))
                .peekable();
            matching_partitions.peek().is_some()
                && matching_partitions.all(|partition| partition.gpu_jobs_only)
        });
        if mentions().next().is_none() && !per_gpu && !excluded_model && !gpu_feature {
            return;
        }
        if let Some(all) = self
            .statements
            .iter()
            .find(|statement| statement.kind == StatementKind::AllGpus)
        {
            return self.resolve_all_gpus(all);
        }
        let request = &mut self.result.request;
        match (request.tasks_per_gpu, request.tasks, request.tasks_per_node) {
            (Some(each), Some(tasks), _) => return request.gpus = Some(tasks.div_ceil(each)),
            (Some(each), _, Some(tasks)) => {
                return request.gpus_per_node = Some(tasks.div_ceil(each));
            }
            _ if request.nodes > Some(1) => request.gpus_per_node = Some(1),
            _ => request.gpus = Some(1),
        }
        let is_per_node = request.nodes > Some(1);
        self.result
            .assumptions
            .push(AssumptionKind::SingleGpu { is_per_node }.with_span(0..0));
    }

    fn resolve_gpu_kinds(&mut self) {
        let positive = |statement: &'a Statement| match &statement.kind {
            StatementKind::Gpu(kind) | StatementKind::OrGpu(kind) => Some((kind, statement)),
            _ => None,
        };
        let relevance = self
            .statements
            .iter()
            .filter_map(positive)
            .map(|(_, statement)| statement.relevance)
            .max()
            .unwrap_or(Relevance::Requested);
        // The GPUs of an earlier job are not those of a new count.
        let has_new_count = self.statements.iter().any(|statement| {
            statement.is_explicit
                && statement.relevance >= Relevance::Requested
                && matches!(statement.kind, StatementKind::Count(ResourceKind::Gpu, _))
        });
        let relevance = if has_new_count {
            relevance.max(Relevance::Requested)
        } else {
            relevance
        };
        let (requested, superseded): (Vec<_>, Vec<_>) = self
            .statements
            .iter()
            .filter_map(positive)
            .partition(|(_, statement)| statement.relevance == relevance);
        superseded
            .iter()
            .for_each(|(_, statement)| self.push_ignored(statement));

        // A more specific kind replaces a less specific one: "NVIDIA ... H100".
        let mut any_of: Vec<(&GpuAttribute, &Statement)> = Vec::new();
        for (kind, statement) in requested {
            let alternative = matches!(statement.kind, StatementKind::OrGpu(_));
            if any_of.iter().any(|(candidate, _)| {
                *candidate == kind || !alternative && self.implies(candidate, kind)
            }) {
                continue;
            }
            any_of.retain(|(candidate, _)| !self.implies(kind, candidate));
            match any_of.first() {
                Some((_, other))
                    if !alternative && !matches!(other.kind, StatementKind::OrGpu(_)) =>
                {
                    return self.push_ambiguity(
                        AmbiguityKind::Conflict(RequestField::GpuKind),
                        [*other, statement],
                    );
                }
                _ => any_of.push((kind, statement)),
            }
        }
        for statement in self.statements {
            let StatementKind::NotGpu(excluded) = &statement.kind else {
                continue;
            };
            if let Some((_, requirement)) =
                any_of.iter().find(|(kind, _)| self.implies(kind, excluded))
            {
                self.push_ambiguity(
                    AmbiguityKind::RequestedAndExcluded,
                    [*requirement, statement],
                );
            }
            let none_of = &mut self.result.request.gpu.none_of;
            none_of.extend((!none_of.contains(excluded)).then(|| excluded.clone()));
        }
        let requirement = &mut self.result.request.gpu;
        requirement.any_of = any_of.into_iter().map(|(kind, _)| kind.clone()).collect();

        let mut toolkits = self.statements.iter().filter_map(|statement| {
            if let StatementKind::Toolkit(vendor) = statement.kind {
                Some(vendor)
            } else {
                None
            }
        });
        if let Some(vendor) = toolkits
            .next()
            .filter(|first| requirement.any_of.is_empty() && toolkits.all(|other| other == *first))
        {
            let vendor = GpuAttribute::Vendor(vendor.to_owned());
            requirement
                .any_of
                .extend((!requirement.none_of.contains(&vendor)).then_some(vendor));
        }
    }

    /// Whether every GPU of the one kind is also of the other.
    fn implies(&self, kind: &GpuAttribute, other: &GpuAttribute) -> bool {
        let named = |name: &str| Gpu {
            model: Some(name.to_owned()),
            ..Gpu::default()
        };
        let example = match kind {
            _ if kind == other => return true,
            GpuAttribute::Vendor(_) => None,
            GpuAttribute::Architecture(_) if !matches!(other, GpuAttribute::Vendor(_)) => None,
            GpuAttribute::Architecture(name) => GpuModel::all()
                .iter()
                .find(|model| model.architecture == name)
                .map(|model| named(model.name)),
            GpuAttribute::GpuModel(name) => Some(named(name)),
            GpuAttribute::Type(name) => self
                .site
                .nodes
                .iter()
                .flat_map(|group| &group.gpus)
                .find(|gpu| gpu.matches_gres_type(name))
                .cloned(),
        };
        example.is_some_and(|gpu| other.matches_gpu(&gpu) == Some(true))
    }

    /// "All GPUs of a node" is a number where the nodes in question agree on it.
    fn resolve_all_gpus(&mut self, statement: &Statement) {
        let (site, request) = (self.site, &self.result.request);
        let partitions = site.partitions.iter().filter(|candidate| {
            request.partitions.is_empty() || request.partitions.contains(&candidate.name)
        });
        let groups = partitions
            .flat_map(|partition| site.iter_node_groups(partition))
            .map(|(group, _)| group);
        let groups = groups.filter(|group| {
            request.node_groups.is_empty() || request.node_groups.contains(&group.name)
        });
        let groups = groups.filter(|group| {
            request
                .constraint
                .as_ref()
                .is_none_or(|candidate| candidate.matches_features(|name| group.has_feature(name)))
        });
        let mut counts = groups.flat_map(|group| {
            let one_node = request.nodes.is_some() || request.exclusive || group.count == Some(1);
            let matching_gpus = group
                .gpus
                .iter()
                .filter(|gpu| request.gpu.accepts_gpu(gpu) != Some(false));
            matching_gpus.map(move |gpu| {
                if one_node {
                    gpu.count
                } else {
                    KnownBound::Unknown
                }
            })
        });
        match counts.next() {
            Some(KnownBound::Exactly(count))
                if counts.all(|other| other == KnownBound::Exactly(count)) =>
            {
                self.result.request.gpus_per_node = Some(count);
                self.push_assumption(AssumptionKind::GpusPerNode(count), statement);
            }
            // The site has no such GPU, which the solver will say.
            None => self.result.request.gpus = Some(1),
            Some(_) => self.push_ambiguity(
                AmbiguityKind::Vague(RequestField::Count(ResourceKind::Gpu)),
                [statement],
            ),
        }
    }
}
