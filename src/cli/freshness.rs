//! Refreshes the site before a refusal, and prints the warnings about its data.

use super::output;

use crate::render::site::format_site_warning;
use crate::site::{DataSource, SiteSelection, SiteWarning};

pub(super) fn print_site_warnings(selection: &SiteSelection) {
    for warning in &selection.warnings {
        output::print_warning(&format_site_warning(warning));
    }
}

/// Call before showing a refusal. Prints the age of data that cannot be refreshed, unless it is in
/// `selection.warnings` and so already printed. Returns whether the site was reloaded, in which
/// case the answer must be computed again.
pub(super) fn revalidate_site(selection: &mut SiteSelection) -> bool {
    let mut printed = std::mem::take(&mut selection.warnings);
    let revalidation = selection.revalidate();
    // Away from its cluster a built-in site has neither an age nor a refresh error to show.
    let warning = (revalidation.stale_data)
        .filter(|data| data.source != DataSource::BuiltInPack || data.refresh_error.is_some())
        .map(SiteWarning::StaleData);
    if let Some(warning) = warning {
        let message = format_site_warning(&warning);
        if !printed
            .iter()
            .any(|other| format_site_warning(other) == message)
        {
            output::print_warning(&message);
            printed.push(warning);
        }
    }
    selection.warnings = printed;
    revalidation.is_reloaded
}
