//! `sask site build`: builds a pack from a directory with `site.toml`, pages, or both.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sask_index_build::markup::PageSelection;
use sask_index_build::site_directory::{self, BuiltPack};
use serde_json::json;

use super::{CliStatus, OutputFormat, SharedOptions, output};
use crate::render;
use crate::util::files;
use crate::util::prose::pluralize;

#[derive(Debug, PartialEq, clap::Args)]
pub(super) struct BuildArguments {
    /// The directory with site.toml, pages at any depth, or both
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    directory: PathBuf,
    /// The pack to write, such as mycluster.sask
    #[arg(short, long = "output", value_name = "FILE")]
    output_path: PathBuf,
}

pub(super) fn run(
    BuildArguments {
        directory,
        output_path,
    }: &BuildArguments,
    options: &SharedOptions,
) -> Result<CliStatus> {
    let format = options.format()?;
    // The progress bar is drawn only on a terminal.
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} pages")?;
    let progress_bar = ProgressBar::no_length()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    let pack = site_directory::build_pack(
        directory,
        PageSelection::Published,
        move |parsed_count, total_count| {
            progress_bar.set_length(total_count as u64);
            progress_bar.set_position(parsed_count as u64);
            progress_bar.set_message(if parsed_count < total_count {
                "Reading"
            } else {
                "Indexing"
            });
        },
    )?;
    files::replace(output_path, &pack.bytes)
        .with_context(|| format!("cannot write {}", output_path.display()))?;

    pack.warnings
        .iter()
        .for_each(|warning| output::print_warning(warning));
    let summary = if format == OutputFormat::Json {
        format_json_summary(&pack)
    } else {
        format_text_summary(&pack, output_path)
    };
    output::print(summary + "\n")?;
    Ok(CliStatus::Success)
}

fn format_json_summary(pack: &BuiltPack) -> String {
    let excluded_pages = pack.excluded_pages.iter();
    let summary = json!({
        "pages": pack.page_count,
        "sections": pack.section_count,
        "partitions": pack.site.as_ref().map(|site| site.partitions.len()),
        "bytes": pack.bytes.len(),
        "excluded": Vec::from_iter(
            excluded_pages.map(|page| json!({ "path": page.path, "reason": page.reason.to_string() }))
        ),
    });
    summary.to_string()
}

fn format_text_summary(pack: &BuiltPack, output_path: &Path) -> String {
    let partitions = match &pack.site {
        Some(site) => pluralize(site.partitions.len() as u64, "partition"),
        None => "no site.toml".into(),
    };
    let exclusions = match pack.excluded_pages.len() {
        0 => String::new(),
        count => format!(" Left out {}.", pluralize(count as u64, "page")),
    };
    format!(
        "Wrote {} ({} kB): {partitions}, {}, {}.{exclusions}",
        render::sanitize(&output_path.to_string_lossy()),
        pack.bytes.len().div_ceil(1000),
        pluralize(pack.page_count as u64, "page"),
        pluralize(pack.section_count as u64, "section"),
    )
}
