//! `sask man`: the documentation as man pages, shown or exported.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use sask_index_build::pack::{PackError, PageId};

use crate::assistant::{Response, ResponseBody, search_documentation};
use crate::cli::man::page_set::ManPageSet;
use crate::cli::man::{commands, export, viewer};
use crate::cli::pager;
use crate::cli::{Cli, CliStatus, OutputFormat, SharedOptions, output};
use crate::render::roff::ManPage;
use crate::render::{self, TerminalStyle};
use crate::search::SearchHit;
use crate::site::{LoadedSite, RefreshPolicy};
use crate::util::prose;
use crate::util::shell;

#[derive(Debug, Default, PartialEq, clap::Args)]
pub(super) struct ManArguments {
    /// The name or title of a page, or a few words about it
    #[arg(value_name = "TOPIC")]
    pub topic: Vec<String>,
    /// Write all pages as a man tree in DIR, for plain `man` and `apropos`
    #[arg(long, value_name = "DIR", conflicts_with = "topic", value_hint = clap::ValueHint::DirPath)]
    pub export: Option<PathBuf>,
}

pub(super) fn run_man(
    ManArguments { topic, export }: &ManArguments,
    options: &SharedOptions,
) -> Result<CliStatus> {
    let format = options.format()?;
    if matches!(format, OutputFormat::Line | OutputFormat::Script) {
        bail!("--line and --script apply only to a job, not to `sask man`");
    }
    // Only the overview shows the cluster configuration, so a topic never waits for Slurm.
    let selection = options.select_site_with(if topic.is_empty() {
        RefreshPolicy::IfExpired
    } else {
        RefreshPolicy::Never
    })?;
    let cluster = selection.loaded_site.as_ref();
    if let Some(root) = export {
        return export_pages(root, cluster, format);
    }

    if let Some(pack) = cluster.and_then(|cluster| cluster.pack.as_ref()) {
        pack.enable_memory_mapping();
    }
    let page_set = cluster.map_or_else(ManPageSet::for_slurm_manual, ManPageSet::for_site);
    let topic_text = topic.join(" ");
    if topic_text.trim().is_empty() {
        return show_page(page_set.build_overview()?, None, format);
    }
    let page_sets: Vec<_> = [page_set]
        .into_iter()
        .chain(cluster.map(|_| ManPageSet::for_slurm_manual()))
        .collect();
    if let Some((page, hit)) = find_first_page(&page_sets, |page_set| {
        page_set.find_page_by_topic(&topic_text)
    })? {
        return show_page(page, Some(hit), format);
    }
    if let Some(page) = find_generated_page(&page_sets, &topic_text)? {
        return show_page(page, None, format);
    }
    let search_result = search_documentation(
        cluster.and_then(|cluster| cluster.pack.as_ref()),
        &topic_text,
    )?;
    if let Some(hit) = search_result
        .excerpt
        .as_ref()
        .map(|excerpt| &excerpt.citation.hit)
        && let Some((page, _)) =
            find_first_page(&page_sets, |page_set| page_set.find_page_of_hit(hit))?
    {
        return show_page(page, Some(hit.clone()), format);
    }
    if topic_text.bytes().all(|byte| byte.is_ascii_lowercase()) {
        output::print_warning(&format!(
            "if {topic_text} is a program, `man {topic_text}` opens its own page"
        ));
    }
    output::print_response(
        &Response::new(ResponseBody::Documentation(search_result)),
        format,
        &Default::default(),
    )
}

/// Builds the page that `find_page` selects in the first of `page_sets` where it selects one.
fn find_first_page(
    page_sets: &[ManPageSet],
    find_page: impl Fn(&ManPageSet) -> Result<Option<PageId>, PackError>,
) -> Result<Option<(ManPage, SearchHit)>> {
    for page_set in page_sets {
        if let Some(id) = find_page(page_set)? {
            return Ok(page_set.build_page(id)?);
        }
    }
    Ok(None)
}

/// Finds an overview, or one of sask's own pages, by name.
fn find_generated_page(page_sets: &[ManPageSet], topic_text: &str) -> Result<Option<ManPage>> {
    let name = topic_text.trim().to_lowercase().replace(' ', "-");
    let is_named = |page: &ManPage| page.name == name || (name == "site.toml" && page.section == 5);
    let find_command_page = || {
        (name.starts_with("sask") || name == "site.toml")
            .then(|| commands::build_command_pages(Cli::build_definition()))?
            .into_iter()
            .find(is_named)
    };
    Ok(page_sets
        .iter()
        .find(|page_set| page_set.name() == name)
        .map(ManPageSet::build_overview)
        .transpose()?
        .or_else(find_command_page))
}

/// Opens `page` in `man` on a terminal. A pipe, or a machine without `man`, gets plain text.
fn show_page(page: ManPage, hit: Option<SearchHit>, format: OutputFormat) -> Result<CliStatus> {
    let style = TerminalStyle::for_stdout();
    let is_interactive = format == OutputFormat::Text && io::stdout().is_terminal();
    if is_interactive {
        let heading = hit
            .as_ref()
            .map(|hit| hit.heading.as_str())
            .filter(|heading| *heading != page.summary);
        let Err(_exec_error) = viewer::exec_man(&page, heading, &style);
    }
    let parts = page.into_parts();
    match format {
        OutputFormat::Json => {
            output::print(render::format_page_json(&parts, hit.as_ref(), &style))?
        }
        _ if is_interactive => pager::show_text(&render::format_parts(&parts, &style))?,
        _ => output::print(render::format_parts(&parts, &style))?,
    }
    Ok(CliStatus::Success)
}

fn export_pages(
    root: &Path,
    cluster: Option<&LoadedSite>,
    format: OutputFormat,
) -> Result<CliStatus> {
    let root = std::path::absolute(root).context("--export needs a directory")?;
    let mut pages = Vec::new();
    for page_set in cluster
        .map(ManPageSet::for_site)
        .into_iter()
        .chain([ManPageSet::for_slurm_manual()])
    {
        pages.extend(page_set.build_all_pages()?);
    }
    export::write_pages(&root, &pages)?;
    if !export::update_whatis_index(&root) {
        output::print_warning(
            "apropos finds the pages only after `mandb` or `makewhatis` has run on the directory",
        );
    }
    let (directory, overview_name) = (root.to_string_lossy(), &pages[0].name);
    output::print(match format {
        OutputFormat::Json => format!(
            "{}\n",
            serde_json::json!({ "pages": pages.len(), "overview": overview_name })
        ),
        _ => render::sanitize(&format!(
            "Wrote {} to {directory}. To read them:\n\n  export MANPATH={}:$MANPATH\n  man {overview_name}\n",
            prose::pluralize(pages.len() as u64, "page"),
            shell::join_quoted([&*directory]),
        ))
        .into_owned(),
    })?;
    Ok(CliStatus::Success)
}
