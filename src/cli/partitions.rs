//! `sask partitions`: the site's partitions as a table.

use anyhow::Result;

use super::{CliStatus, SharedOptions, output};
use crate::assistant::Assistant;

/// With no site in use, each known site has its table.
pub(super) fn run(options: &SharedOptions) -> Result<CliStatus> {
    let format = options.format()?;
    let assistant = Assistant::new(options.select_site()?);
    output::print_response(&assistant.list_partitions(), format, &Default::default())
}
