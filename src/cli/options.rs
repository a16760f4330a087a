//! The options that every command shares.

use anyhow::{Result, bail};
use clap::Args;

use crate::question::OutputForm;
use crate::site::{self, RefreshPolicy, SiteSelection};

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct SharedOptions {
    /// The site: an id from `sask site list`, a pack, or `all` [default: $SASK_SITE, or this cluster]
    #[arg(
        long,
        global = true,
        value_name = "ID|FILE",
        overrides_with = "site",
        display_order = 100
    )]
    pub site: Option<String>,
    /// Print one JSON object for each answer
    #[arg(long, global = true, overrides_with = "json", display_order = 101)]
    pub json: bool,
    /// Print only the sbatch command, or nothing if it is not the whole job
    #[arg(long, global = true, overrides_with = "line", display_order = 102)]
    pub line: bool,
    /// Print a whole batch script, or nothing if there is no complete plan
    #[arg(long, global = true, overrides_with = "script", display_order = 103)]
    pub script: bool,
    /// Write the batch script to a new file, if there is a complete plan
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        overrides_with = "save",
        display_order = 103
    )]
    pub save: Option<std::path::PathBuf>,
    /// Ask `sbatch --test-only` about the plan, and show its expected start
    #[arg(long, global = true, overrides_with = "verify", display_order = 104)]
    pub verify: bool,
}

/// The form in which answers are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    Text,
    Json,
    Line,
    Script,
}

impl OutputFormat {
    /// A form that the question itself asks for takes the place of plain text.
    pub fn with_requested_form(self, asked: Option<OutputForm>) -> Self {
        match (self, asked) {
            (Self::Text, Some(OutputForm::Script)) => Self::Script,
            (Self::Text, Some(OutputForm::Line)) => Self::Line,
            _ => self,
        }
    }
}

impl SharedOptions {
    /// The site to work with. Its warnings go to standard error.
    pub fn select_site(&self) -> Result<SiteSelection> {
        self.select_site_with(RefreshPolicy::IfExpired)
    }

    pub fn select_site_with(&self, calls: RefreshPolicy) -> Result<SiteSelection> {
        let selection = site::select_site(self.site.as_deref(), calls)?;
        super::freshness::print_site_warnings(&selection);
        Ok(selection)
    }

    pub fn format(&self) -> Result<OutputFormat> {
        Ok(match (self.json, self.line, self.script) {
            (false, false, false) => OutputFormat::Text,
            (true, false, false) => OutputFormat::Json,
            (false, true, false) => OutputFormat::Line,
            (false, false, true) => OutputFormat::Script,
            _ => bail!("choose one of --json, --line and --script"),
        })
    }
}
