//! `sask site import`: writes `site.toml` from the running cluster or from files.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use sask_facts::Site;
use sask_index_build::site_directory::BASELINE_FILE_NAME;
use sask_index_build::site_directory::read_site_toml;

use super::{CliStatus, SharedOptions, output};
use crate::render::TerminalStyle;
use crate::slurm::SlurmConfigSource;
use crate::slurm::import::from_files::{self, ImportFiles};
use crate::slurm::import::{
    EditPolicy, ImportedSite, KeptEdit, SiteUpdate, live, update_site_file,
};
use crate::util::files;
use crate::util::prose::{join_truncated, pluralize};

/// Longer than the timeout of a question, since an admin or cron can wait.
const IMPORT_TIMEOUT: Duration = Duration::from_secs(30);
const FILES_HEADING: &str = "Without a cluster";

#[derive(Debug, clap::Args)]
pub(super) struct ImportArguments {
    /// The site's directory, which is created if it does not exist
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace the values that you edited with Slurm's
    #[arg(long)]
    overwrite: bool,
    /// The cluster's slurm.conf, with its included files at their paths or beside it
    #[arg(long, value_name = "FILE", help_heading = FILES_HEADING)]
    slurm_conf: Option<PathBuf>,
    /// The output of `scontrol show config`
    #[arg(long, value_name = "FILE", help_heading = FILES_HEADING)]
    config: Option<PathBuf>,
    /// The output of `scontrol --all show partition`
    #[arg(long, value_name = "FILE", help_heading = FILES_HEADING)]
    partitions: Option<PathBuf>,
    /// The output of `scontrol --all --future show node`
    #[arg(long, value_name = "FILE", help_heading = FILES_HEADING)]
    nodes: Option<PathBuf>,
    /// The output of `sacctmgr --parsable2 show qos`
    #[arg(long, value_name = "FILE", help_heading = FILES_HEADING)]
    qos: Option<PathBuf>,
    /// The output of `sacctmgr --parsable2 show assoc`
    #[arg(long, value_name = "FILE", help_heading = FILES_HEADING)]
    assoc: Option<PathBuf>,
}

pub(super) fn run(arguments: &ImportArguments, options: &SharedOptions) -> Result<CliStatus> {
    let site_path = arguments.output.join("site.toml");
    let baseline_path = arguments.output.join(BASELINE_FILE_NAME);
    let old_text = read_site_toml(&site_path)?.unwrap_or_default();
    let old_baseline_text = read_site_toml(&baseline_path)?.unwrap_or_default();
    let ImportedSite {
        site, mut warnings, ..
    } = import_site(arguments)?;
    let summary = format_summary(&site);
    // Without a valid baseline the import keeps more of the file, not less.
    let baseline = Site::from_toml(&old_baseline_text).ok();
    let policy = if arguments.overwrite {
        EditPolicy::Overwrite
    } else {
        EditPolicy::Keep {
            baseline: baseline.as_ref(),
        }
    };
    let mut update = update_site_file(&old_text, site, policy, &site_path)
        .map_err(|error| anyhow!("{error}\nNothing was written."))?;
    // In this order, an interruption cannot make an old value look like an edit.
    write_if_changed(&site_path, &old_text, &update.text)?;
    write_if_changed(&baseline_path, &old_baseline_text, &update.baseline_text)?;

    warnings.extend(format_conflict_warning(&update.kept_edits));
    warnings
        .iter()
        .for_each(|warning| output::print_warning(warning));
    let is_new_file = old_text.trim().is_empty();
    if is_new_file {
        update.changes.clear();
    }
    if options.json {
        let report = serde_json::json!({
            "file": site_path.to_string_lossy(),
            "changes": update.changes,
            "kept": update.kept_edits,
            "warnings": warnings,
        });
        output::print(format!(
            "{}\n",
            crate::render::sanitize(&report.to_string())
        ))?;
    } else {
        let report = format_report(&site_path, is_new_file, &update, &summary);
        output::print(&*TerminalStyle::for_stdout().to_printable(&report))?;
    }
    Ok(CliStatus::Success)
}

fn write_if_changed(path: &Path, old_text: &str, new_text: &str) -> Result<()> {
    if new_text == old_text {
        return Ok(());
    }
    (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| files::replace(path, new_text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn import_site(arguments: &ImportArguments) -> Result<ImportedSite> {
    let files = ImportFiles {
        slurm_conf: arguments.slurm_conf.clone(),
        config: arguments.config.clone(),
        partitions: arguments.partitions.clone(),
        nodes: arguments.nodes.clone(),
        qos: arguments.qos.clone(),
        associations: arguments.assoc.clone(),
    };
    if files != ImportFiles::default() {
        return Ok(from_files::import_files(&files)?);
    }
    let config_source = SlurmConfigSource::find().context(
        "Slurm is not set up here: run this on a login node, point SLURM_CONF at the cluster's slurm.conf, \
         or import from files (see `sask site import --help`)",
    )?;
    Ok(live::import_site(&config_source, IMPORT_TIMEOUT)?)
}

fn format_summary(site: &Site) -> String {
    let node_count = site
        .nodes
        .iter()
        .filter_map(|group| group.count)
        .sum::<u32>();
    let mut summary = format!(
        "{}, {} in {}",
        pluralize(site.partitions.len() as u64, "partition"),
        pluralize(node_count, "node"),
        pluralize(site.nodes.len() as u64, "group"),
    );
    if !site.qos.is_empty() {
        summary += &format!(", {} QOS", site.qos.len());
    }
    summary
}

fn format_conflict_warning(kept_edits: &[KeptEdit]) -> Option<String> {
    let keys: Vec<_> = kept_edits
        .iter()
        .filter(|edit| edit.is_conflict)
        .map(|edit| &edit.key)
        .collect();
    (!keys.is_empty()).then(|| {
        format!(
            "Slurm now differs from site.toml in {}, which kept its value as your edit; --overwrite takes Slurm's",
            join_truncated(&keys, "and")
        )
    })
}

fn format_report(path: &Path, is_new_file: bool, update: &SiteUpdate, summary: &str) -> String {
    let path = path.display();
    let mut lines = update.changes.clone();
    lines.extend(update.kept_edits.iter().map(|edit| {
        let [value, slurm_value] =
            [&edit.value, &edit.slurm_value].map(|value| value.as_deref().unwrap_or("no value"));
        format!("= {}: kept {value}; Slurm has {slurm_value}", edit.key)
    }));
    lines.push(match update.changes.is_empty() {
        _ if is_new_file => format!("Wrote {path}: {summary}.\n"),
        true => format!("{path} is up to date: {summary}.\n"),
        false => format!("Updated {path}: {summary}.\n"),
    });
    lines.join("\n")
}
