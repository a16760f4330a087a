//! The account and QOS that a job has from the user's environment or batch script.

use std::path::Path;

use sask_index_build::text::read_file_lossy;

use crate::check::{MAX_SCRIPT_BYTES, parse_directives};
use crate::slurm::options::OptionSet;
use crate::solver::request::Request;
use crate::solver::workload::Workload;
use crate::util::files::expand_tilde;

/// Returns `request` with the account and QOS that sbatch would use, where it names none. The
/// solver then keeps them as it keeps named ones, and an option never overrides them unmarked.
///
/// `SBATCH_*` variables apply only if `is_local_cluster`, and take precedence over a directive.
pub(super) fn inherit_accounting(request: &Request, is_local_cluster: bool) -> Request {
    let variables =
        (is_local_cluster && request.interactive.is_none()).then(OptionSet::from_environment);
    let mut request = request.clone();
    for options in variables.into_iter().chain(read_directives(&request)) {
        let job = options.to_job();
        request.account = request.account.or(job.account);
        request.qos = request.qos.or(job.qos);
    }
    request
}

/// `None` if `request` names no script, or one that does not exist yet.
fn read_directives(request: &Request) -> Option<OptionSet> {
    let Some(Workload::Script(call)) = &request.workload else {
        return None;
    };
    let path = expand_tilde(&call.path);
    // Opening a FIFO would block.
    let path = Some(Path::new(&path)).filter(|path| path.is_file())?;
    let text = read_file_lossy(path, MAX_SCRIPT_BYTES).ok()?;
    Some(parse_directives(&text))
}
