//! Words for the defaults that apply to a plan, with an example of how to change each.

use sask_facts::Memory;
use sask_facts::site::Routing;

use crate::assistant::{DefaultedMemory, PlanResponse};
use crate::render::quantity::capitalize;
use crate::util::prose::{join_list, pluralize};

pub(super) fn describe_defaults(response: &PlanResponse) -> Option<String> {
    let (plan, defaults) = (response.plan(), response.find_defaults());
    let scope = if plan.node_count() > 1 {
        " per node"
    } else {
        ""
    };
    let (mut known, mut unpublished, mut examples) = (Vec::new(), Vec::new(), Vec::new());
    if let Some(time) = defaults.time {
        match time {
            Some(time) => known.push(time.to_string()),
            None if response.job.site.rules.routing == Routing::Automatic => {
                unpublished.push("time, which also decides the partition,");
            }
            None => unpublished.push("time"),
        }
        examples.push("\"for 8h\"");
    }
    if let Some(cpus) = defaults.cpus_per_node {
        known.push(pluralize(cpus, "CPU") + scope);
        let is_mpi_job = plan.node_count() > 1 && !plan.job.requests_gpus();
        let example = if is_mpi_job {
            "\"32 tasks per node\""
        } else {
            "\"8 CPUs per task\""
        };
        examples.extend((!defaults.has_cpus_per_gpu).then_some(example));
    }
    if let Some(memory) = defaults.memory {
        match memory {
            DefaultedMemory::WholeNode => known.push("all of each node's memory".to_owned()),
            DefaultedMemory::PerCpu(size) => known.push(format!("{size} of memory per CPU")),
            DefaultedMemory::PerNode(size) => {
                known.push(format!("{} of memory{scope}", round_down(size)))
            }
            DefaultedMemory::Unpublished => unpublished.push("memory"),
        }
        let is_large = matches!(memory, DefaultedMemory::PerNode(size) if size > Memory::from_gib(32) && size < Memory::from_gib(200));
        examples.push(if is_large {
            "\"with 200 GB\""
        } else {
            "\"with 64 GB\""
        });
    }
    let sentences = [
        (!known.is_empty()).then(|| capitalize(join_list(known, "and")) + "."),
        (!unpublished.is_empty()).then(|| {
            format!(
                "The {} will be the site's default.",
                join_list(unpublished, "and")
            )
        }),
        (!examples.is_empty())
            .then(|| format!("Add {} to change that.", join_list(examples, "or"))),
    ];
    sentences
        .into_iter()
        .flatten()
        .reduce(|text, next| format!("{text} {next}"))
}

/// To whole GB, from 10 GB up.
fn round_down(size: Memory) -> Memory {
    if size < Memory::from_gib(10) {
        size
    } else {
        Memory::from_gib(size.mib() / 1024)
    }
}
