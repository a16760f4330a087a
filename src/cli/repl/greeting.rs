//! The first lines of a conversation, and its help.

use sask_facts::Site;

use crate::question::{self, Intent};
use crate::render::Part;
use crate::site::LoadedSite;
use crate::slurm::hardware::GpuModel;
use crate::solver::{SolveResult, solve};

/// Looked for in this order among the names of a site's pages.
const COMMON_TOPICS: [&str; 6] = [
    "storage",
    "software",
    "login",
    "access",
    "interactive",
    "jobs",
];
/// The start of a large pack is enough to find an example in.
const MAX_EXAMPLE_PAGES: usize = 40;
const MAX_EXAMPLE_HEADINGS: usize = 10;

pub(super) fn render_greeting(cluster: Option<&LoadedSite>) -> Vec<Part> {
    let heading = match cluster {
        Some(cluster) => format!(
            "sask on {}. Ask in plain words, such as:",
            cluster.site.name
        ),
        None => "sask, with no site chosen: a job is tried on every known site. Ask, for example:"
            .to_owned(),
    };
    let closing = match cluster {
        Some(_) => "Type help for more, or Ctrl-D to leave.",
        None => "Type site NAME to choose one, help for more, or Ctrl-D to leave.",
    };
    let examples = list_examples(cluster).into_iter().map(Part::FieldCommand);
    [Part::paragraph(heading)]
        .into_iter()
        .chain(examples)
        .chain([Part::paragraph(closing)])
        .collect()
}

/// A job, a limit and a page of the site's own. Questions for the general manual fill any gap.
fn list_examples(cluster: Option<&LoadedSite>) -> Vec<String> {
    let site_examples = match cluster {
        Some(cluster) => [
            find_job_example(&cluster.site),
            find_limit_example(&cluster.site),
            find_documentation_example(cluster),
        ],
        None => [Some("2 GPUs for 12 hours".to_owned()), None, None],
    };
    let general = [
        "why is my job pending?",
        "what does exit code 137 mean?",
        "how do I cancel a job?",
    ];
    site_examples
        .into_iter()
        .flatten()
        .chain(general.map(String::from))
        .take(3)
        .collect()
}

/// The first of ever smaller jobs that the solver can place, with the user's own rights.
fn find_job_example(site: &Site) -> Option<String> {
    let newest = site
        .nodes
        .iter()
        .flat_map(|group| &group.gpus)
        .filter_map(GpuModel::identify_gpu);
    let newest = newest
        .filter(|model| model.vendor == GpuModel::DEFAULT_VENDOR)
        .max_by_key(|model| model.get_table_index());
    let with_gpu = newest.map(|model| format!("1 {} for 12 hours", model.name));
    let generic_jobs = [
        "16 cores for 12 hours",
        "1 GPU for 1 hour",
        "1 core for 10 minutes",
    ]
    .map(String::from);
    with_gpu.into_iter().chain(generic_jobs).filter(|_| site.has_partitions()).find(|text| {
        matches!(question::parse_question(text, site).intent, Intent::Job(request) if matches!(solve(site, &request), SolveResult::Feasible(_)))
    })
}

fn find_limit_example(site: &Site) -> Option<String> {
    let has_gpus = site.nodes.iter().any(|group| !group.gpus.is_empty());
    let hardware = if has_gpus {
        "which GPUs are there?"
    } else {
        "how much memory does a node have?"
    };
    let limited = site.partitions.iter().filter(|partition| {
        !partition.hidden
            && !partition.name.is_empty()
            && partition.max_time.to_walltime().is_some()
    });
    let with_time_limit = site
        .default_partition()
        .filter(|partition| partition.max_time.to_walltime().is_some())
        .into_iter()
        .chain(limited);
    let by_name = with_time_limit
        .filter(|partition| !partition.name.is_empty())
        .take(3)
        .map(|partition| format!("what is the time limit of {}?", partition.name));
    let mut candidates = by_name
        .chain([hardware.to_owned()])
        .filter(|_| site.has_partitions());
    candidates.find(|text| matches!(question::parse_question(text, site).intent, Intent::Fact(_)))
}

/// A heading finds its section, unless it reads as a job or a fact.
fn find_documentation_example(cluster: &LoadedSite) -> Option<String> {
    let (pack, topics) = (cluster.pack.as_ref()?, &cluster.site.sources);
    let cited = [
        &topics.script,
        &topics.long_jobs,
        &topics.islands,
        &topics.packing,
        &topics.gpus,
    ];
    let headings = cited.into_iter().flatten().filter_map(|source| {
        Some(
            pack.read_heading(pack.find_source_section(source).ok()??)
                .ok()?
                .text,
        )
    });
    let others = std::iter::once_with(|| {
        let mut pages: Vec<_> = (0..pack.page_count())
            .take(MAX_EXAMPLE_PAGES)
            .flat_map(|id| pack.read_page_entry(id))
            .collect();
        pages.sort_by_cached_key(|page| {
            COMMON_TOPICS
                .iter()
                .position(|topic| page.path.contains(topic))
                .unwrap_or(usize::MAX)
        });
        pages
            .into_iter()
            .flat_map(|page| page.sections)
            .filter_map(|id| Some(pack.read_heading(id).ok()?.text))
    });
    let short_headings = headings
        .chain(others.flatten())
        .filter(|text| (2..=6).contains(&text.split_whitespace().count()));
    let mut candidates = short_headings
        .map(|text| text.to_lowercase())
        .take(MAX_EXAMPLE_HEADINGS);
    candidates.find(|text| question::parse_question(text, &cluster.site).intent == Intent::Docs)
}

pub(super) fn render_help() -> Vec<Part> {
    let fields = [
        (
            "make it 60h",
            "Change the job; also with 200 GB, or 2 more GPUs",
        ),
        ("why not NAME?", "Try it on another partition"),
        ("on SITE?", "Try it on another site"),
        ("as a script", "Show it as a batch script"),
        ("save FILE", "Write that script"),
        ("new", "Forget the job"),
        ("1, 2, 3", "Read a section that the last answer lists"),
        ("site NAME", "Change the site; site list shows them"),
        (
            "partitions",
            "This, check FILE, why JOBID and man TOPIC work as in the shell",
        ),
    ];
    let opening = "Describe a job or ask a question. Paste an error to have it explained, or a script to have it checked.";
    let keys = "Tab completes names, Ctrl-R searches earlier lines, Ctrl-C drops a line and Ctrl-D leaves.";
    let fields = fields
        .into_iter()
        .map(|(label, text)| Part::field(label, text));
    [Part::paragraph(opening)]
        .into_iter()
        .chain(fields)
        .chain([Part::paragraph(keys)])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assistant::{Assistant, ResponseKind};
    use crate::search::HitOrigin;
    use crate::site::{self, SiteSelection};

    fn list_response_kinds(cluster: Option<LoadedSite>) -> Vec<(ResponseKind, bool)> {
        let questions = list_examples(cluster.as_ref());
        let mut assistant = Assistant::new(SiteSelection {
            loaded_site: cluster,
            ..SiteSelection::default()
        });
        let kinds = questions.iter().map(|text| {
            let response = assistant.ask(text, Default::default()).unwrap();
            let is_from_site = response
                .list_ranked_sections()
                .first()
                .is_some_and(|citation| citation.hit.origin == HitOrigin::Site);
            (response.kind(), is_from_site)
        });
        kinds.collect()
    }

    #[test]
    fn every_built_in_site_has_a_job_a_fact_and_a_page_of_its_own() {
        for cluster in site::list_known_sites() {
            let kinds = list_response_kinds(Some(cluster.clone()));
            let fits = matches!(
                kinds[..],
                [
                    (ResponseKind::Plan, _),
                    (ResponseKind::Fact, _),
                    (ResponseKind::Docs, true)
                ]
            );
            assert!(
                fits,
                "{}: {kinds:?} for {:?}",
                cluster.id,
                list_examples(Some(&cluster))
            );
        }
    }

    #[test]
    fn three_examples_work_with_no_site_or_an_empty_one() {
        for cluster in [
            None,
            Some(LoadedSite {
                path: None,
                id: "empty".into(),
                site: Site::default(),
                pack: None,
            }),
        ] {
            let kinds = list_response_kinds(cluster);
            let works = |(kind, _): &&(ResponseKind, bool)| {
                matches!(
                    kind,
                    ResponseKind::Plan | ResponseKind::Fact | ResponseKind::Docs
                )
            };
            assert_eq!(kinds.iter().filter(works).count(), 3, "{kinds:?}");
        }
    }
}
