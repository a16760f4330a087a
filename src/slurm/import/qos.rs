//! The QOS of a cluster, from `sacctmgr show qos`.

use std::collections::HashSet;

use sask_facts::site::{Accounting, Limits, Qos};

use super::sacctmgr_table::SacctmgrTable;
use super::settings::{
    AccountingEnforcement, ClusterSettings, PreemptionType, parse_preemption_ends_jobs,
};
use super::value::{FieldAccess, format_invalid_value, parse_factor};
use super::{ImportError, ImportedSite, SourceText, limits};

pub(super) const COMMAND: &str = "sacctmgr --parsable2 show qos";

pub(super) fn parse_table(text: &SourceText) -> Result<SacctmgrTable<'_>, ImportError> {
    let required_columns = [
        "Name",
        "Flags",
        "GrpTRES",
        "MaxTRES",
        "MaxTRESPerNode",
        "MaxWall",
        "MaxTRESPU",
        "MinTRES",
    ];
    SacctmgrTable::parse(text, COMMAND, &required_columns)
}

/// Adds the QOS, with the limits that Slurm enforces. On failure the site stays as it was.
pub(super) fn add_qos(
    text: &SourceText,
    settings: &ClusterSettings,
    imported: &mut ImportedSite,
) -> Result<(), ImportError> {
    let table = parse_table(text)?;
    let enforced = settings.enforced.unwrap_or(AccountingEnforcement::ALL);
    let preempted: HashSet<_> = (table.rows().filter_map(|row| row.get_cell("Preempt")))
        .flat_map(|names| names.split(','))
        .map(str::to_lowercase)
        .collect();
    let (mut qos_list, mut relative_names, mut seen_names) =
        (Vec::new(), Vec::new(), HashSet::new());
    for row in table.rows() {
        let name = row.get_cell("Name").unwrap_or("").to_lowercase();
        if !seen_names.insert(name.clone()) {
            return Err(row.build_error(format!("the QOS `{name}` is listed twice")));
        }
        let has_flag = |has_flag| row.list_contains("Flags", &[has_flag]);
        let mut limits = if enforced.limits {
            limits::parse_limits(&row)?
        } else {
            Limits::default()
        };
        if has_flag("Relative") && enforced.limits {
            relative_names.push(name.clone());
            let Limits {
                time,
                running_jobs,
                submitted_jobs,
                ..
            } = limits;
            limits = Limits {
                time,
                running_jobs,
                submitted_jobs,
                ..Limits::default()
            };
        }
        let factor = row.get_cell("UsageFactor").map(|value| {
            parse_factor(&value.replace(',', ".")).ok_or_else(|| {
                row.build_error(format_invalid_value("UsageFactor", value, "a number"))
            })
        });
        qos_list.push(Qos {
            limits,
            overrides_partition_qos: has_flag("OverPartQOS"),
            overrides_max_time: has_flag("PartitionTimeLimit"),
            overrides_max_nodes: has_flag("PartitionMaxNodes"),
            overrides_min_nodes: has_flag("PartitionMinNodes"),
            needs_reservation: has_flag("RequiresReservation"),
            preemptible: matches!(
                settings.preemption,
                PreemptionType::ByQos | PreemptionType::Unknown
            ) && preempted.contains(&name)
                && parse_preemption_ends_jobs(&row).unwrap_or(settings.preemption_ends_jobs),
            usage_factor: factor.transpose()?.filter(|factor| *factor != 1.0),
            name,
            ..Qos::default()
        });
    }
    if qos_list.is_empty() {
        return Err(table.build_error("there is no QOS"));
    }
    if !enforced.limits && !enforced.qos {
        imported.warnings.push(
            "the QOS are omitted, since AccountingStorageEnforce does not enforce them".to_owned(),
        );
        return Ok(());
    }
    let mut site = imported.site.clone();

    site.accounting = if relative_names.is_empty() {
        Accounting::Listed
    } else {
        Accounting::Unknown
    };
    site.qos = qos_list;
    site.resolve_and_validate()
        .map_err(|error| text.build_error(error.cause))?;
    imported.site = site;
    if !relative_names.is_empty() {
        let names = relative_names.join(", ");
        imported.warnings.push(format!(
            "limits in per cent of the cluster (the flag Relative) are unknown: {names}"
        ));
    }
    Ok(())
}
