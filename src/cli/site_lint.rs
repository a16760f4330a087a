//! `sask site lint`: checks the job examples in a site's pages against its configuration.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use sask_index_build::{markup, site_directory};

use super::findings::{FindingPrinter, OutputStream};
use super::{CliStatus, SharedOptions, output};
use crate::check;
use crate::render::diagnostics::SourceFile;

#[derive(Debug, clap::Args)]
pub(super) struct LintArguments {
    /// The directory with the pages; its site.toml holds the limits, unless --site names a site
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    directory: PathBuf,
}

pub(super) fn run(
    LintArguments { directory }: &LintArguments,
    options: &SharedOptions,
) -> Result<CliStatus> {
    let mut findings = FindingPrinter::new(options, OutputStream::Stdout)?;
    let directory_site = site_directory::load_site(directory)?.map(|(_, site)| site);
    let site = match options.site {
        Some(_) => options
            .select_site()?
            .loaded_site
            .map(|cluster| cluster.site),
        None => directory_site,
    };
    let parsed = markup::parse_directory(directory, markup::PageSelection::All, |_, _| {})?;
    parsed
        .warnings
        .iter()
        .for_each(|warning| output::print_warning(&warning.to_string()));
    ensure!(
        !parsed.pages.is_empty(),
        "{}: there is no page in this directory",
        directory.display()
    );
    for page in &parsed.pages {
        let path = directory.join(&page.path);
        for example in check::lint_page(page, site.as_ref()) {
            let source = SourceFile {
                name: &path.to_string_lossy(),
                script: example.text.as_bytes(),
                line_offset: example.line_offset,
            };
            findings.add_source(&source, example.findings)?;
        }
    }
    findings.finish(
        "example",
        site.as_ref()
            .filter(|site| site.has_partitions())
            .map(|site| site.name.as_str()),
    )
}
