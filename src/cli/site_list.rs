//! `sask site list`: the known sites, and which one is in use and why.

use std::path::PathBuf;

use anyhow::Result;
use sask_index_build::page::Block;
use serde_json::json;

use super::{CliStatus, SharedOptions, output};
use crate::render::Part;
use crate::render::site::{format_age, format_selection_reason, format_site_warning};
use crate::render::{self, TerminalStyle};
use crate::site::{self, DataSource, LoadedSite, RefreshPolicy, SelectionReason, SiteSelection};

#[derive(Debug, clap::Args)]
pub(super) struct ListArguments {
    /// Read this cluster's limits and your accounts from Slurm again, now
    #[arg(long)]
    refresh: bool,
}

struct SiteRow {
    id: String,
    name: String,
    partition_count: usize,
    page_count: u32,
    location: String,
    is_in_use: bool,
}

pub(super) fn run(arguments: &ListArguments, options: &SharedOptions) -> Result<CliStatus> {
    let policy = if arguments.refresh {
        RefreshPolicy::Force
    } else {
        RefreshPolicy::IfExpired
    };
    // The list is printed even if the site name is invalid, since it shows the valid ones.
    let (selection, status) = match site::select_site(options.site.as_deref(), policy) {
        Ok(selection) => (Some(selection), CliStatus::Success),
        Err(error) => {
            output::print_error(&error);
            (None, CliStatus::Failure)
        }
    };
    let mut warnings = selection.as_ref().map_or_else(Vec::new, |selection| {
        selection.warnings.iter().map(format_site_warning).collect()
    });
    let selected = selection
        .as_ref()
        .and_then(|selection| selection.loaded_site.as_ref());
    let rows = build_rows(site::list_sites_with_paths(&mut warnings), selected);
    warnings
        .iter()
        .enumerate()
        .filter(|(index, warning)| !warnings[..*index].contains(warning))
        .for_each(|(_, warning)| output::print_warning(warning));

    if options.json {
        let reason = selection
            .as_ref()
            .map(|selection| format_selection_reason(&selection.reason));
        let list = json!({ "sites": rows.iter().map(SiteRow::to_json).collect::<Vec<_>>(), "why": reason });
        output::print(format!("{}\n", render::sanitize(&list.to_string())))?;
        return Ok(status);
    }
    let header = ["Site", "Name", "Partitions", "Pages", "From"]
        .map(str::to_owned)
        .to_vec();
    let mut parts = vec![Part::Block(Block::Table {
        header,
        rows: rows.into_iter().map(SiteRow::into_cells).collect(),
    })];
    parts.extend(selection.iter().flat_map(describe_selection));
    output::print(render::format_parts(&parts, &TerminalStyle::for_stdout()))?;
    Ok(status)
}

/// The selected site comes first if it is not among `known`.
fn build_rows(
    known: Vec<(LoadedSite, Option<PathBuf>)>,
    selected: Option<&LoadedSite>,
) -> Vec<SiteRow> {
    let mut rows = Vec::new();
    for (loaded, path) in &known {
        let location = path
            .as_ref()
            .map_or_else(|| "built in".to_owned(), |path| path.display().to_string());
        let same_pack =
            selected.filter(|selected| get_pack_name(selected) == get_pack_name(loaded));
        rows.push(SiteRow::new(
            same_pack.unwrap_or(loaded),
            location,
            same_pack.is_some(),
        ));
    }
    if let Some(selected) = selected.filter(|_| !rows.iter().any(|row| row.is_in_use)) {
        let location = get_pack_name(selected).unwrap_or("this cluster").to_owned();
        rows.insert(0, SiteRow::new(selected, location, true));
    }
    rows
}

fn get_pack_name(loaded: &LoadedSite) -> Option<&str> {
    loaded.pack.as_ref().map(|pack| pack.name())
}

impl SiteRow {
    fn new(loaded: &LoadedSite, location: String, is_in_use: bool) -> Self {
        Self {
            id: loaded.id.clone(),
            name: loaded.site.name.clone(),
            partition_count: (loaded.site.partitions.iter())
                .filter(|partition| !partition.name.is_empty())
                .count(),
            page_count: loaded.pack.as_ref().map_or(0, |pack| pack.page_count()),
            location,
            is_in_use,
        }
    }

    fn to_json(&self) -> serde_json::Value {
        json!({
            "id": self.id,
            "name": self.name,
            "partitions": self.partition_count,
            "pages": self.page_count,
            "from": self.location,
            "in_use": self.is_in_use,
        })
    }

    fn into_cells(self) -> Vec<String> {
        vec![
            format!("{}{}", self.id, if self.is_in_use { " *" } else { "" }),
            self.name,
            self.partition_count.to_string(),
            self.page_count.to_string(),
            self.location,
        ]
    }
}

fn describe_selection(selection: &SiteSelection) -> Vec<Part> {
    let Some(loaded) = &selection.loaded_site else {
        let text = match selection.reason {
            SelectionReason::All => "All of them.",
            _ => "None. Choose one with --site or SASK_SITE, or run sask on a login node.",
        };
        return vec![Part::field("In use", text)];
    };
    let mut parts = vec![Part::field(
        "In use",
        format!(
            "{} (*), because {}.",
            loaded.id,
            format_selection_reason(&selection.reason)
        ),
    )];
    parts.push(Part::field(
        "Limits",
        match (&selection.local, &loaded.pack) {
            (Some(local), _) if local.source == DataSource::SlurmCommands => {
                format!("Read from Slurm {}.", format_age(local.get_age()))
            }
            (Some(_), None) => "From slurm.conf alone.".to_owned(),
            (Some(_), Some(_)) => "From the pack.".to_owned(),
            (None, _) => {
                "From the pack: this machine is not known to belong to its cluster.".to_owned()
            }
        },
    ));
    if let Some(access) = &loaded.site.user_access
        && let Some(associations) = &access.associations
    {
        let mut accounts: Vec<_> = associations
            .iter()
            .map(|association| association.account.as_str())
            .collect();
        accounts.sort_unstable();
        accounts.dedup();
        let list = accounts
            .into_iter()
            .map(|name: &str| match access.default_account.as_deref() {
                Some(default) if default == name => format!("{name} (default)"),
                _ => name.to_owned(),
            })
            .collect::<Vec<_>>()
            .join(", ");
        parts.push(Part::field(
            "Accounts",
            if list.is_empty() {
                "You have none yet.".to_owned()
            } else {
                list
            },
        ));
    }
    parts
}
