//! `sbatch --test-only`: the controller's verdict on a job, which covers its submit plugin too.

use super::{COMMAND_TIMEOUT, SubprocessOutput, capture_command};

/// Parts of the messages with which sbatch fails before it gets a verdict.
const CONNECTION_ERRORS: [&str; 8] = [
    "unable to contact",
    "timed out",
    "communication",
    "zero bytes",
    "connection",
    "authentication",
    "configuration source",
    "unable to process configuration",
];
const MAX_MESSAGES: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestOnlyVerdict {
    Accepted(Option<StartEstimate>),
    /// With sbatch's messages, less their prefixes.
    Rejected(Vec<String>),
}

/// When and where the scheduler expects the job to start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StartEstimate {
    /// `YYYY-MM-DD`.
    pub date: String,
    /// `HH:MM`.
    pub time: String,
    pub partition: Option<String>,
}

/// Tests a job with `options`. Fails with the error message if sbatch gives no verdict.
pub fn test_submission(options: &[String]) -> Result<TestOnlyVerdict, String> {
    let options = options.iter().map(String::as_str);
    let arguments: Vec<_> = ["--test-only"]
        .into_iter()
        .chain(options)
        .chain(["--wrap=true"])
        .collect();
    // The user has asked for this wait, and a trial scheduling run takes longer than a listing.
    let SubprocessOutput {
        status,
        stdout,
        stderr,
    } = capture_command("sbatch", &arguments, 3 * COMMAND_TIMEOUT)
        .map_err(|error| error.to_string())?;
    let mut lines = stderr.lines().chain(stdout.lines());
    if status.success() {
        return Ok(TestOnlyVerdict::Accepted(
            lines.find_map(parse_start_estimate),
        ));
    }
    let messages = lines.map(strip_prefixes).filter(|line| !line.is_empty());
    let messages: Vec<_> = messages.take(MAX_MESSAGES).map(str::to_owned).collect();
    match messages.last() {
        None => Err(format!("sbatch failed: {status}")),
        Some(last) if status.code().is_none() || is_connection_error(last) => {
            Err(format!("sbatch failed: {last}"))
        }
        Some(_) => Ok(TestOnlyVerdict::Rejected(messages)),
    }
}

fn strip_prefixes(line: &str) -> &str {
    let prefixes = ["sbatch:", "error:", "allocation failure:"].iter();
    prefixes
        .fold(line, |line, prefix| {
            line.trim().strip_prefix(prefix).unwrap_or(line)
        })
        .trim()
}

fn is_connection_error(message: &str) -> bool {
    let message = message.to_lowercase();
    CONNECTION_ERRORS
        .iter()
        .any(|error| message.contains(error))
}

/// Parses `sbatch: Job 7 to start at 2026-03-01T09:30:00 using 4 processors on nodes n1 in
/// partition cpu`.
fn parse_start_estimate(line: &str) -> Option<StartEstimate> {
    let (_, rest) = line.split_once(" to start at ")?;
    let (date, time) = rest.split(' ').next()?.split_once('T')?;
    Some(StartEstimate {
        date: date.to_owned(),
        time: time.get(..5)?.to_owned(),
        partition: rest
            .rsplit_once(" in partition ")
            .map(|(_, name)| name.trim().to_owned()),
    })
}
