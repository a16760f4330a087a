//! The limits in a row of `sacctmgr`, for a QOS or for an association.

use sask_facts::Memory;
use sask_facts::site::{Limits, Resource, Tres};

use super::ImportError;
use super::sacctmgr_table::SacctmgrRow;
use super::value::{FieldAccess, ValueResult, format_invalid_value, is_unlimited, parse_number};

/// A limit on the sum of several jobs also bounds each job, so it is merged into the per-job limit.
pub(super) fn parse_limits(row: &SacctmgrRow) -> Result<Limits, ImportError> {
    parse_columns(row).map_err(|cause| row.build_error(cause))
}

fn parse_columns(row: &SacctmgrRow) -> ValueResult<Limits> {
    Ok(Limits {
        time: row.get_time("MaxWall")?,
        per_job: parse_tres(row, &["MaxTRES"])?,
        per_node: parse_tres(row, &["MaxTRESPerNode"])?,
        per_user: parse_tres(row, &["MaxTRESPU"])?,
        per_account: parse_tres(row, &["MaxTRESPA"])?,
        in_total: parse_tres(row, &["GrpTRES"])?,
        minutes_per_job: parse_tres(row, &TRES_MINUTES_COLUMNS)?,
        at_least: parse_tres(row, &["MinTRES"])?,
        running_jobs: parse_job_limit(row, &["MaxJobs", "MaxJobsPU", "MaxJobsPA", "GrpJobs"])?,
        submitted_jobs: parse_job_limit(
            row,
            &["MaxSubmit", "MaxSubmitPU", "MaxSubmitPA", "GrpSubmit"],
        )?,
    })
}

/// Adds the `Grp` limits of an ancestor account. `sacctmgr` has already propagated the others.
pub(super) fn inherit_group_limits(
    limits: &mut Limits,
    account: &SacctmgrRow,
) -> Result<(), ImportError> {
    merge_group_columns(limits, account).map_err(|cause| account.build_error(cause))
}

fn merge_group_columns(limits: &mut Limits, account: &SacctmgrRow) -> ValueResult<()> {
    merge_minimum(&mut limits.in_total, parse_tres(account, &["GrpTRES"])?);
    merge_minimum(
        &mut limits.minutes_per_job,
        parse_tres(account, &TRES_MINUTES_COLUMNS[1..])?,
    );
    limits.running_jobs = limits
        .running_jobs
        .into_iter()
        .chain(account.get_number("GrpJobs")?)
        .min();
    limits.submitted_jobs = limits
        .submitted_jobs
        .into_iter()
        .chain(account.get_number("GrpSubmit")?)
        .min();
    Ok(())
}

/// The per-job column, then the aggregate ones. Fixed-width output truncates `GrpTRESRunMins`.
const TRES_MINUTES_COLUMNS: [&str; 6] = [
    "MaxTRESMins",
    "GrpTRESMins",
    "GrpTRESRunMins",
    "GrpTRESRunMin",
    "MaxTRESRunMinsPU",
    "MaxTRESRunMinsPA",
];

fn parse_job_limit(row: &SacctmgrRow, columns: &[&str]) -> ValueResult<Option<u32>> {
    let counts: Vec<_> = columns
        .iter()
        .map(|column| row.get_number(column))
        .collect::<ValueResult<_>>()?;
    Ok(counts.into_iter().flatten().min())
}

/// The minimum of each resource over `columns`. Licences and other TRES are ignored.
fn parse_tres(row: &SacctmgrRow, columns: &[&str]) -> ValueResult<Tres> {
    let mut amounts = Tres::new();
    for (column, item) in columns
        .iter()
        .flat_map(|column| row.get_list(column).map(move |item| (column, item)))
    {
        let format_error = || {
            format_invalid_value(
                column,
                row.get_cell(column).unwrap_or(""),
                "a list such as cpu=64,mem=1.5T",
            )
        };
        let (name, value) = item.split_once('=').ok_or_else(format_error)?;
        let (name, gres_type) = name
            .split_once(':')
            .map_or((name, None), |(name, gres_type)| (name, Some(gres_type)));
        let resource = match (name.to_ascii_lowercase().as_str(), gres_type) {
            _ if is_unlimited(value) => continue,
            ("cpu", None) => Resource::Cpus,
            ("mem", None) => Resource::Memory,
            ("node", None) => Resource::Nodes,
            ("billing", None) => Resource::Billing,
            ("gres/gpu", _) => Resource::Gpus(gres_type.map(str::to_owned)),
            _ => continue,
        };
        let amount = match resource {
            Resource::Memory => value.parse().ok().map(Memory::mib),
            _ => parse_number(column, value).ok().flatten(),
        };
        merge_minimum(
            &mut amounts,
            [(
                resource,
                amount.ok_or_else(format_error)?.min(i64::MAX as u64),
            )],
        );
        if amounts.len() > MAX_RESOURCES {
            return Err(format!(
                "{column} limits more than {MAX_RESOURCES} resources"
            ));
        }
    }
    Ok(amounts)
}

const MAX_RESOURCES: usize = 500;

fn merge_minimum(amounts: &mut Tres, others: impl IntoIterator<Item = (Resource, u64)>) {
    for (resource, amount) in others {
        match amounts
            .iter_mut()
            .find(|(existing, _)| *existing == resource)
        {
            Some((_, existing)) => *existing = amount.min(*existing),
            None => amounts.push((resource, amount)),
        }
    }
}
