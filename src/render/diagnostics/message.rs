//! The wording of a finding's message.

use crate::check::{Finding, FindingLocation, FindingMessage};
use crate::render::violation::{ViolationContext, describe_unknown_limit};
use crate::util::prose::join_truncated;

/// The message, followed by its location if that is outside the script.
pub(super) fn format_message(finding: &Finding) -> String {
    let message = match &finding.message {
        FindingMessage::Text(text) => text.clone(),
        FindingMessage::Violation {
            site_name,
            partition,
            violation,
        } => ViolationContext::new(site_name, partition.as_slice(), Default::default())
            .describe(violation),
        FindingMessage::UnknownLimits { scope, limits } => {
            let limits: Vec<_> = limits.iter().map(describe_unknown_limit).collect();
            format!(
                "{scope}: sask does not know {}",
                join_truncated(&limits, "or")
            )
        }
    };
    match &finding.location {
        FindingLocation::Script(_) => message,
        FindingLocation::Variable(name) => format!("{message} (from ${name})"),
        FindingLocation::CommandLine => format!("{message} (on the command line)"),
    }
}
