//! Parses the output of `scontrol show`, and rejects truncated output.

use std::collections::BTreeSet;

use super::builder::ClusterBuilder;
use super::node::NodeHardware;
use super::settings::ClusterSettings;
use super::value::{FieldAccess, ValueResult, equals_any, is_unlimited};
use super::{ImportError, SourceText, partition};
use crate::slurm::{KeyValueRecord, parse_records};

pub(super) const CONFIG_COMMAND: &str = "scontrol show config";
pub(super) const NODES_COMMAND: &str = "scontrol --all --future --oneliner show node";
pub(super) const PARTITIONS_COMMAND: &str = "scontrol --all --oneliner show partition";

pub(super) fn parse_settings(text: &SourceText) -> Result<ClusterSettings, ImportError> {
    let pairs = text.body.lines().filter_map(|line| line.split_once('='));
    let settings = KeyValueRecord {
        line: 1,
        fields: pairs
            .map(|(key, value)| (key.trim(), value.trim()))
            .collect(),
    };
    // The keys are sorted, and all the imported ones precede the version.
    if let Some(key) = ["ClusterName", "SLURM_VERSION"]
        .iter()
        .find(|key| settings.get(key).is_none())
    {
        return Err(text.build_error(format!(
            "there is no {key}: supply the complete output of `{CONFIG_COMMAND}`"
        )));
    }
    ClusterSettings::parse(&settings).map_err(|cause| text.build_error(cause))
}

/// Returns the partitions that the nodes' records list.
pub(super) fn add_nodes(
    text: &SourceText,
    builder: &mut ClusterBuilder,
) -> Result<BTreeSet<String>, ImportError> {
    let mut partitions = BTreeSet::new();
    let required_keys: &[&[&str]] = &[
        &["CPUTot"],
        &["RealMemory"],
        &["State"],
        &["ThreadsPerCore"],
    ];
    visit_records(text, "NodeName", NODES_COMMAND, required_keys, |record| {
        let hardware = NodeHardware::from_scontrol(record)?;
        for name in record.get_list("Partitions") {
            if !partitions.contains(name) {
                partitions.insert(name.to_owned());
            }
        }
        builder.add_nodes(record.name(), hardware)
    })?;
    Ok(partitions)
}

pub(super) fn add_partitions(
    text: &SourceText,
    builder: &mut ClusterBuilder,
) -> Result<(), ImportError> {
    let required_keys: &[&[&str]] = &[
        &["MaxTime"],
        &["Nodes"],
        &["State"],
        &["MaxMemPerNode", "MaxMemPerCPU"],
    ];
    visit_records(
        text,
        "PartitionName",
        PARTITIONS_COMMAND,
        required_keys,
        |record| builder.add_partition(partition::parse_partition(record, &builder.settings)?),
    )
}

/// Visits each record, once it is known to have one key from each set in `required_keys`.
fn visit_records(
    text: &SourceText,
    first_key: &str,
    command: &str,
    required_keys: &[&[&str]],
    mut visit: impl FnMut(&KeyValueRecord) -> ValueResult<()>,
) -> Result<(), ImportError> {
    let hint = format!("supply the complete output of `{command}`");
    let mut last_field = None;
    for record in parse_records(&text.body, first_key) {
        let missing_keys = required_keys
            .iter()
            .find(|keys| keys.iter().all(|key| record.get_raw(key).is_none()));
        let result = match missing_keys {
            Some(keys) => Err(format!("the record has no {}: {hint}", keys.join(" or "))),
            None => visit(&record),
        };
        result.map_err(|cause| text.build_line_error(record.line, cause))?;
        last_field = record.fields.last().map(|field| (record.line, *field));
    }
    let (line, (key, value)) = last_field
        .ok_or_else(|| text.build_error(format!("no line starts with {first_key}=: {hint}")))?;
    let is_imported_key = equals_any(
        key,
        &[
            "MaxMemPerNode",
            "MaxMemPerCPU",
            "TRESBillingWeights",
            "ThreadsPerCore",
        ],
    );
    if is_imported_key && !is_unlimited(value) && !text.body.ends_with(char::is_whitespace) {
        return Err(text.build_line_error(
            line,
            format!("the text stops in {key} with no line end, and may be truncated: {hint}"),
        ));
    }
    Ok(())
}
