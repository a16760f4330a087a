//! Imports without a cluster: from `slurm.conf`, from saved output of Slurm's commands, or from both.

use std::path::{Path, PathBuf};

use sask_facts::site::Accounting;

use super::builder::ClusterBuilder;
use super::settings::{AccountingEnforcement, ClusterSettings};
use super::slurm_conf::SlurmConf;
use super::{ImportError, ImportedSite, SourceText, accounts, qos, scontrol_output};

/// The records of 100,000 nodes take about 90 MB.
const MAX_BYTES: u64 = 100 << 20;

/// Saved output takes precedence over `slurm.conf`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ImportFiles {
    pub slurm_conf: Option<PathBuf>,
    pub config: Option<PathBuf>,
    pub partitions: Option<PathBuf>,
    pub nodes: Option<PathBuf>,
    pub qos: Option<PathBuf>,
    pub associations: Option<PathBuf>,
}

pub fn import_files(files: &ImportFiles) -> Result<ImportedSite, ImportError> {
    let conf = files
        .slurm_conf
        .as_deref()
        .map(SlurmConf::read)
        .transpose()?;
    let settings = match (read_optional(&files.config)?, &conf) {
        (Some(text), _) => scontrol_output::parse_settings(&text)?,
        (None, Some(conf)) => conf.parse_settings()?,
        (None, None) => ClusterSettings::default(),
    };
    let mut builder = ClusterBuilder::new(settings.clone());
    let referenced_partitions = read_optional(&files.nodes)?
        .map(|text| scontrol_output::add_nodes(&text, &mut builder))
        .transpose()?;
    conf.iter()
        .try_for_each(|conf| conf.add_nodes(&mut builder))?;
    match (read_optional(&files.partitions)?, &conf) {
        (Some(text), _) => scontrol_output::add_partitions(&text, &mut builder)?,
        (None, Some(conf)) => conf.add_partitions(&mut builder)?,
        (None, None) => {}
    }
    let (qos, associations) = (
        read_optional(&files.qos)?,
        read_optional(&files.associations)?,
    );
    // An error in a given file is reported before a missing file.
    qos.iter()
        .try_for_each(|text| qos::parse_table(text).map(drop))?;
    associations
        .iter()
        .try_for_each(|text| accounts::parse_table(text).map(drop))?;
    require_nodes_and_partitions(&builder)?;
    let missing_partition =
        builder.find_missing_partition(referenced_partitions.unwrap_or_default());

    let resolved = builder.resolve_partitions()?;
    let undescribed = resolved.format_undescribed_hosts();
    if let Some(hosts) = undescribed.as_ref().filter(|_| !resolved.has_hardware()) {
        let hint = format_option_hint("--nodes", scontrol_output::NODES_COMMAND);
        return Err(ImportError::Incomplete(format!(
            "the partitions' nodes ({hosts}) are not described: {hint}"
        )));
    }
    let mut imported = resolved.build_site()?;
    if files.partitions.is_some() {
        imported.reset_transient_states(files.slurm_conf.as_deref());
    }
    if let Some(hosts) = undescribed {
        let hint = format_option_hint("--nodes", scontrol_output::NODES_COMMAND);
        imported
            .warnings
            .push(format!("the hardware of {hosts} is not described: {hint}"));
    }
    if let Some(name) = missing_partition {
        let hint = format_option_hint("--partitions", scontrol_output::PARTITIONS_COMMAND);
        imported.warnings.push(format!(
            "some nodes are in the partition {name}, which is not described: {hint}"
        ));
    }
    if conf.is_none() && files.config.is_none() {
        let hint = format_option_hint("--config", scontrol_output::CONFIG_COMMAND);
        imported.warnings.push(format!(
            "the cluster's name, array size and memory defaults are unknown: {hint}"
        ));
    }
    if files.config.is_none()
        && conf.is_some()
        && settings.enforced.is_none()
        && !mentions_qos(&imported)
    {
        imported.site.accounting = Accounting::Listed;
    }
    match qos {
        Some(text) => qos::add_qos(&text, &settings, &mut imported)?,
        None if imported.site.accounting == Accounting::Unknown => {
            imported.warnings.push(format!(
                "the limits of QOS are unknown: {}",
                format_option_hint("--qos", qos::COMMAND)
            ));
        }
        None => {}
    }
    let enforced = settings.enforced.unwrap_or(AccountingEnforcement::ALL);
    if let Some(text) = associations {
        accounts::apply_site_defaults(&text, enforced, &mut imported)?;
    } else if enforced.limits && !imported.site.qos.is_empty() {
        imported.site.accounting = Accounting::Unknown;
        imported.warnings.push(format!(
            "the limits of accounts are unknown: {}",
            format_option_hint("--assoc", accounts::COMMAND)
        ));
    }
    Ok(imported)
}

/// Imports from `slurm.conf` alone.
pub fn import_slurm_conf(path: &Path) -> Result<ImportedSite, ImportError> {
    import_files(&ImportFiles {
        slurm_conf: Some(path.to_owned()),
        ..ImportFiles::default()
    })
}

/// A `slurm.conf` that names a QOS implies an accounting database, even without
/// `AccountingStorageType`.
fn mentions_qos(imported: &ImportedSite) -> bool {
    imported.site.partitions.iter().any(|partition| {
        partition.qos.is_some() || partition.allow_qos.len() + partition.deny_qos.len() > 0
    })
}

fn format_option_hint(option: &str, command: &str) -> String {
    format!("add {option} FILE, with the output of `{command}`")
}

fn require_nodes_and_partitions(builder: &ClusterBuilder) -> Result<(), ImportError> {
    let partitions = format_option_hint("--partitions", scontrol_output::PARTITIONS_COMMAND);
    let nodes = format_option_hint("--nodes", scontrol_output::NODES_COMMAND);
    let problem = match (!builder.partitions.is_empty(), builder.has_nodes()) {
        (true, true) => return Ok(()),
        (true, false) => format!("the partitions come without their nodes: {nodes}"),
        (false, true) => format!("the nodes come without their partitions: {partitions}"),
        (false, false) => {
            format!("there are no partitions and no nodes: {partitions}, and {nodes}")
        }
    };
    Err(ImportError::Incomplete(format!(
        "{problem}; or give the cluster's complete --slurm-conf"
    )))
}

fn read_optional(path: &Option<PathBuf>) -> Result<Option<SourceText>, ImportError> {
    path.as_deref()
        .map(|path| SourceText::read(path, MAX_BYTES))
        .transpose()
}
