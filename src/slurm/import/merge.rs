//! Three-way merge of one value of `site.toml`: an admin's edit wins over Slurm's value.

use toml_edit::{InlineTable, Value};

/// Keys that follow Slurm when there is no baseline. They describe the import itself, the topology
/// that other tables refer to, or a state that may date from a maintenance.
const UNPROTECTED_KEYS: [&str; 14] = [
    "format",
    "slurm_version",
    "provenance",
    "accounting",
    "hosts",
    "count",
    "gpus",
    "features",
    "selected_by",
    "nodes",
    "node_count",
    "nodes_unconfirmed",
    "default",
    "state",
];

/// What the previous import read from Slurm for a key.
#[derive(Clone, Copy)]
pub(super) enum BaseValue<'a> {
    Known(Option<&'a Value>),
    /// An edit cannot be told from a change in Slurm, so every present value counts as an edit.
    Unknown,
}

/// A value or table of the file that differs from Slurm's, and was left as it is.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct KeptEdit {
    /// Dotted, such as `partitions.gpu.max_time`.
    pub key: String,
    /// As TOML, and `{ … }` for a whole table. `None` if the file omits the key.
    pub value: Option<String>,
    pub slurm_value: Option<String>,
    /// Slurm's value is new since the previous import, so the edit may be outdated.
    pub is_conflict: bool,
}

impl<'a> BaseValue<'a> {
    /// The base for a file that has no baseline, and whose value for `key` is `current`.
    pub(super) fn assume(key: &str, current: Option<&'a Value>) -> Self {
        let is_estimate = (current.and_then(Value::as_str))
            .is_some_and(|text| text.starts_with("at least ") || text.starts_with("under "));
        if is_estimate || UNPROTECTED_KEYS.contains(&key) {
            Self::Known(current)
        } else {
            Self::Unknown
        }
    }

    fn get_entry(self, key: &str) -> Self {
        match self {
            Self::Known(value) => Self::Known(get_entry(value, key)),
            Self::Unknown => Self::Unknown,
        }
    }
}

/// The new value of the key at `path`. Inline tables merge entry by entry, so that an edit to one
/// limit does not freeze the others.
pub(super) fn merge_value(
    path: &str,
    current: Option<&Value>,
    base: BaseValue,
    imported: Option<&Value>,
    kept_edits: &mut Vec<KeptEdit>,
) -> Option<Value> {
    let is_edited = match base {
        BaseValue::Known(base) => !is_same_value(current, base),
        BaseValue::Unknown => current.is_some(),
    };
    if !is_edited || is_same_value(current, imported) {
        return imported.cloned();
    }
    if [current, imported]
        .into_iter()
        .flatten()
        .all(Value::is_inline_table)
    {
        return merge_inline_table(path, current, base, imported, kept_edits);
    }
    kept_edits.push(KeptEdit {
        key: path.to_owned(),
        value: current.map(format_value),
        slurm_value: imported.map(format_value),
        is_conflict: !matches!(base, BaseValue::Known(base) if is_same_value(base, imported)),
    });
    current.cloned()
}

fn merge_inline_table(
    path: &str,
    current: Option<&Value>,
    base: BaseValue,
    imported: Option<&Value>,
    kept_edits: &mut Vec<KeptEdit>,
) -> Option<Value> {
    let new_keys = list_keys(imported).filter(|key| get_entry(current, key).is_none());
    let mut merged: InlineTable = list_keys(current)
        .chain(new_keys)
        .filter_map(|key| {
            let (current, imported) = (get_entry(current, key), get_entry(imported, key));
            let value = merge_value(
                &format!("{path}.{key}"),
                current,
                base.get_entry(key),
                imported,
                kept_edits,
            );
            Some((key, value?))
        })
        .collect();
    merged.fmt();
    (!merged.is_empty()).then(|| merged.into())
}

/// Ignores whitespace and the order of an inline table's keys.
pub(super) fn is_same_value(left: Option<&Value>, right: Option<&Value>) -> bool {
    match (left, right) {
        (Some(Value::InlineTable(left)), Some(Value::InlineTable(right))) => {
            left.len() == right.len()
                && left
                    .iter()
                    .all(|(key, value)| is_same_value(Some(value), right.get(key)))
        }
        _ => left.map(format_value) == right.map(format_value),
    }
}

fn format_value(value: &Value) -> String {
    value.to_string().trim().to_owned()
}

fn get_entry<'a>(table: Option<&'a Value>, key: &str) -> Option<&'a Value> {
    table?.as_inline_table()?.get(key)
}

fn list_keys(table: Option<&Value>) -> impl Iterator<Item = &str> {
    (table.and_then(Value::as_inline_table).into_iter().flatten()).map(|(key, _)| key)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `{ a = 1, b = 2 }` for `[1, 2]`, without the keys whose value is 0.
    fn build_table(values: [i64; 2]) -> Option<Value> {
        let table: InlineTable = ["a", "b"]
            .into_iter()
            .zip(values)
            .filter(|(_, value)| *value > 0)
            .collect();
        (!table.is_empty()).then(|| table.into())
    }

    #[test]
    fn each_entry_is_the_edit_or_else_slurms_value() {
        for digits in 0..3_i64.pow(6) {
            let [base, current, imported] = [0, 2, 4].map(|offset| {
                [offset, offset + 1].map(|position| digits / 3_i64.pow(position) % 3)
            });
            let expected = [0, 1].map(|index| {
                if current[index] == base[index] {
                    imported[index]
                } else {
                    current[index]
                }
            });
            let mut kept_edits = Vec::new();
            let merged = merge_value(
                "limits",
                build_table(current).as_ref(),
                BaseValue::Known(build_table(base).as_ref()),
                build_table(imported).as_ref(),
                &mut kept_edits,
            );
            assert!(
                is_same_value(merged.as_ref(), build_table(expected).as_ref()),
                "{base:?} {current:?} {imported:?}"
            );
            let difference_count = expected
                .iter()
                .zip(imported)
                .filter(|(a, b)| *a != b)
                .count();
            assert_eq!(kept_edits.len(), difference_count);
        }
    }
}
