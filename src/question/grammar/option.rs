//! Slurm's options inside a sentence. `sbatch` reads their values, as it does for a script.

use sask_facts::job::MemoryOption;
use sask_facts::{Gres, Job};

use super::StatementParser;
use super::count::MAX_COUNT;
use crate::question::ambiguity::{AmbiguityKind, RequestField};
use crate::question::assumption::{AssumedQuantity, AssumptionKind};
use crate::question::names;
use crate::question::statement::{QuantityScope, ResourceKind, StatementKind};
use crate::question::token::{TokenKind, TokenLookup};
use crate::slurm::hardware::{GpuAttribute, GpuModel};
use crate::slurm::options::{ArgumentWord, Arity, OptionSet, OptionSpec, SlurmCommand, ValueKind};
use crate::solver::request::InteractiveMode;

impl StatementParser<'_, '_> {
    pub(super) fn parse_option(
        &mut self,
        option: &'static OptionSpec,
        value: Option<&str>,
    ) -> usize {
        let end = self.index + 1;
        let word = match (value, option.long) {
            _ if self.kind_before(self.index, 1) == TokenKind::Not && value.is_none() => {
                return end;
            }
            (None, "account" | "qos" | "reservation") => {
                self.push_statement(StatementKind::Ignored, end);
                return end;
            }
            (None, _) if option.arity == Arity::Required => return end,
            (None, "pty") => {
                self.push_statement(StatementKind::Session(Some(InteractiveMode::Srun)), end);
                return end;
            }
            // The segmenter has taken each `--wrap` that has a command.
            (_, "wrap") => return end,
            (Some(value), _) if option.validate(value).is_err() => {
                let value = value.to_owned();
                self.push_statement(
                    StatementKind::Ambiguous(AmbiguityKind::InvalidValue { option, value }),
                    end,
                );
                return end;
            }
            (Some(value), long)
                if matches!(option.kind, ValueKind::File | ValueKind::Directory)
                    || long == "export" =>
            {
                let Some(path) = expand_home(value) else {
                    self.push_statement(StatementKind::Ambiguous(AmbiguityKind::UnknownHome), end);
                    return end;
                };
                if path.contains('$') {
                    self.push_statement(
                        StatementKind::Ambiguous(AmbiguityKind::UnexpandedVariable),
                        end,
                    );
                    return end;
                }
                format!("--{long}={path}")
            }
            (Some(value), long) => format!("--{long}={value}"),
            (None, long) => format!("--{long}"),
        };
        let job = OptionSet::parse(
            SlurmCommand::Sbatch,
            None,
            &[ArgumentWord::from_argument(word.as_str())],
        )
        .0
        .to_job();
        let mut statements = self.convert_job(&job);
        if statements.is_empty() {
            statements.push((
                if option.belongs_to(SlurmCommand::Sbatch) {
                    StatementKind::Option(word)
                } else {
                    StatementKind::Ignored
                },
                QuantityScope::Unstated,
            ));
        }

        let range = job.nodes.filter(|nodes| nodes.min < nodes.max);
        let mut assumption = range.map(|nodes| {
            AssumptionKind::UpperBound(AssumedQuantity::Count(ResourceKind::Node, nodes.max))
        });
        if let Some(time) = job.time.filter(|_| {
            value.is_some_and(|value| !value.contains('-') && value.matches(':').count() < 2)
        }) {
            assumption = Some(AssumptionKind::SlurmTime(time));
        }
        if let Some(correction) = job.gres.iter().find_map(correct_gres) {
            assumption = Some(AssumptionKind::CorrectedGres(correction));
        }
        let is_negated = matches!(option.long, "account" | "qos" | "partition" | "reservation")
            && self.find_kind_before(self.index, |kind| {
                matches!(
                    kind,
                    TokenKind::Use | TokenKind::With | TokenKind::On | TokenKind::The
                )
            }) == TokenKind::Not;
        for (kind, scope) in statements {
            let kind = if is_negated { kind.negate() } else { kind };
            let statement = self.push_statement(kind, end);
            (statement.scope, statement.is_explicit, statement.assumption) =
                (scope, true, assumption.take());
        }
        end
    }

    /// Converts the one option in `job` to statements, if a request has a field for it.
    fn convert_job(&self, job: &Job) -> Vec<(StatementKind, QuantityScope)> {
        let count = |noun, count: u64| match u32::try_from(count) {
            Ok(0) if noun == ResourceKind::Gpu => StatementKind::Gpus(false),
            Ok(0) => {
                StatementKind::Ambiguous(AmbiguityKind::NotPositive(RequestField::Count(noun)))
            }
            Ok(count @ ..=MAX_COUNT) => StatementKind::Count(noun, count),
            _ => StatementKind::Ambiguous(AmbiguityKind::OutOfRange(RequestField::Count(noun))),
        };
        let counts = [
            (
                job.nodes.map(|nodes| nodes.max),
                ResourceKind::Node,
                QuantityScope::Total,
            ),
            (job.tasks, ResourceKind::Task, QuantityScope::Total),
            (
                job.tasks_per_node,
                ResourceKind::Task,
                QuantityScope::Per(ResourceKind::Node),
            ),
            (
                job.tasks_per_gpu,
                ResourceKind::Task,
                QuantityScope::Per(ResourceKind::Gpu),
            ),
            (
                job.cpus_per_task,
                ResourceKind::Core,
                QuantityScope::Per(ResourceKind::Task),
            ),
            (
                job.cpus_per_gpu,
                ResourceKind::Core,
                QuantityScope::Per(ResourceKind::Gpu),
            ),
            (
                job.switches
                    .filter(|switches| switches.wait.is_none())
                    .map(|switches| switches.count),
                ResourceKind::Island,
                QuantityScope::Total,
            ),
        ];
        let mut statements: Vec<_> = counts
            .into_iter()
            .filter_map(|(n, noun, scope)| Some((count(noun, n?.into()), scope)))
            .collect();
        let gres = [
            (&job.gres, QuantityScope::Per(ResourceKind::Node)),
            (&job.gpus, QuantityScope::Total),
            (&job.gpus_per_task, QuantityScope::Per(ResourceKind::Task)),
        ];
        for (gres, scope) in gres
            .into_iter()
            .flat_map(|(list, scope)| list.iter().map(move |gres| (gres, scope)))
        {
            let repaired = correct_gres(gres);
            let gres = repaired.as_ref().unwrap_or(gres);
            if gres.is_gpu() {
                statements.push((count(ResourceKind::Gpu, gres.count), scope));
                statements.extend(
                    self.resolve_gres_type(gres)
                        .map(|kind| (StatementKind::Gpu(kind), QuantityScope::Unstated)),
                );
            } else {
                statements.push((StatementKind::Gres(gres.clone()), QuantityScope::Unstated));
            }
        }
        statements.extend(job.memory.map(|memory| {
            let (size, owner) = match memory {
                MemoryOption::PerNode(size) => (size, ResourceKind::Node),
                MemoryOption::PerCpu(size) => (size, ResourceKind::Core),
                MemoryOption::PerGpu(size) => (size, ResourceKind::Gpu),
            };
            (
                StatementKind::Memory {
                    size,
                    decimal: None,
                },
                QuantityScope::Per(owner),
            )
        }));
        let to_partition_statement = |name: &String| {
            StatementKind::Partition(
                names::find_partition(name, self.site)
                    .unwrap_or(name)
                    .to_owned(),
            )
        };
        let time = job.time.map(|time| match time.minutes() {
            0 => StatementKind::Ambiguous(AmbiguityKind::NotPositive(RequestField::Time)),
            _ => StatementKind::Time(time),
        });
        let others = [
            time,
            job.account.clone().map(StatementKind::Account),
            job.qos.clone().map(StatementKind::Qos),
            job.constraint.clone().map(StatementKind::Constraint),
            job.array.clone().map(StatementKind::Array),
            job.exclusive.then_some(StatementKind::Exclusive(true)),
        ];
        statements.extend(
            others
                .into_iter()
                .flatten()
                .chain(job.partitions.iter().map(to_partition_statement))
                .map(|kind| (kind, QuantityScope::Unstated)),
        );
        statements
    }

    /// A type stays as it is, unless it is exactly the name of a model for which the site has no type.
    fn resolve_gres_type(&self, gres: &Gres) -> Option<GpuAttribute> {
        let kind = gres.gres_type.as_deref()?;
        let is_untyped = |model: &GpuModel| {
            let mut gpus = self.site.nodes.iter().flat_map(|group| &group.gpus);
            !gpus.any(|gpu| gpu.gres_type.is_some() && GpuModel::identify_gpu(gpu) == Some(*model))
        };
        Some(
            match (
                names::find_gres_type(kind, self.site),
                GpuModel::find_by_name(kind).filter(is_untyped),
            ) {
                (Some(candidate), _) => GpuAttribute::Type(candidate.to_owned()),
                (None, Some(model)) => GpuAttribute::GpuModel(model.name.to_owned()),
                (None, None) => GpuAttribute::Type(kind.to_owned()),
            },
        )
    }
}

/// Expands a leading `~/`, `$HOME` and `$USER`, which an `#SBATCH` line would not. `None` if it
/// needs `HOME`, and that is unset.
fn expand_home(value: &str) -> Option<String> {
    let value = value
        .strip_prefix("~/")
        .map_or(value.to_owned(), |rest| format!("$HOME/{rest}"));
    let mut parts = value.split('$');
    let mut expanded = parts.next()?.to_owned();
    for part in parts {
        let (name, rest) = part
            .strip_prefix('{')
            .and_then(|part| part.split_once('}'))
            .unwrap_or_else(|| {
                part.split_at(
                    part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                        .unwrap_or(part.len()),
                )
            });
        let variable = matches!(name, "HOME" | "USER").then(|| std::env::var(name).ok());
        match variable.flatten().filter(|variable| !variable.is_empty()) {
            Some(variable) => expanded.extend([variable.trim_end_matches('/'), rest]),
            None if name == "HOME" => return None,
            None => expanded.extend(["$", part]),
        }
    }
    Some(expanded)
}

/// The GPUs that `--gres=gpu2`, `--gres=GPU:2` and `--gres=a100:2` mean.
fn correct_gres(gres: &Gres) -> Option<Gres> {
    let name = gres.name.to_lowercase();
    match name.strip_prefix("gpu") {
        _ if gres.is_gpu() => None,
        Some("" | "s") => Some(Gres::gpu(gres.gres_type.as_deref(), gres.count)),
        Some(count) => Some(Gres::gpu(
            gres.gres_type.as_deref(),
            count.trim_start_matches('=').parse().ok()?,
        )),
        None => GpuModel::find_by_name(&name).map(|_| Gres::gpu(Some(&name), gres.count)),
    }
}
