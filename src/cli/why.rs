//! `sask why JOBID`.

use anyhow::Result;

use super::{CliStatus, SharedOptions, output};
use crate::assistant::{Response, ResponseBody};
use crate::explain::why::{choose_refresh_policy, diagnose_job, get_site_for_jobs};
use crate::slurm::jobs::{JobQuery, read_jobs};

#[derive(Debug, clap::Args)]
pub(super) struct WhyArguments {
    /// A job (123456), an array task (123456_7) or a step (123456.0)
    #[arg(value_name = "JOBID")]
    job_id: String,
}

pub(super) fn run(arguments: &WhyArguments, options: &SharedOptions) -> Result<CliStatus> {
    let format = options.format()?;
    let query = JobQuery::parse(&arguments.job_id)?;
    let records = read_jobs(query)?;
    let selection = options.select_site_with(choose_refresh_policy(&records))?;
    let site = get_site_for_jobs(&records, &selection);
    let body = match diagnose_job(
        records,
        query.step_name,
        site.as_deref(),
        selection.find_stale_data(),
    ) {
        Some(diagnosis) => ResponseBody::JobDiagnosis {
            diagnosis: Box::new(diagnosis),
            step_name: query.step_name,
        },
        None => ResponseBody::UnknownJob(&arguments.job_id),
    };
    output::print_response(&Response::new(body), format, &Default::default())
}
