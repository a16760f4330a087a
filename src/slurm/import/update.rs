//! Applies an import to `site.toml`. It rewrites only the values that changed in Slurm and that the
//! admin has not edited, so edits, comments and formatting are preserved.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use sask_facts::Site;
use sask_facts::site::{Accounting, IMPORT_HEADER};
use toml_edit::{DocumentMut, Item, Key, Table, TableLike, Value};

use super::encode::{self, TableEntries};
use super::merge::{BaseValue, KeptEdit, is_same_value, merge_value};
use super::value::equals_any;
use super::{ImportError, overlay_live_site};

const SITE_HEADER_TAIL: &str = "\
. Edit it freely: the next import keeps your edits, rules and comments,
# and updates every other value. `sask man site.toml` describes every key.
";
const BASELINE_HEADER: &str = "\
# What `sask site import` last read from Slurm. It tells your edits in site.toml from changes in
# Slurm. Keep it beside site.toml, and do not edit it.
";

/// What to do with a value in the file that differs from Slurm's.
pub enum EditPolicy<'a> {
    /// Keep it if it also differs from `baseline`, which is the result of the previous import.
    Keep {
        baseline: Option<&'a Site>,
    },
    Overwrite,
}

pub struct SiteUpdate {
    pub text: String,
    /// The baseline for the next import, as TOML.
    pub baseline_text: String,
    /// One line for each difference from the old file.
    pub changes: Vec<String>,
    pub kept_edits: Vec<KeptEdit>,
}

/// The tables of one section such as `[partitions]`, by name.
type NamedTables<'a> = Vec<(&'a str, TableEntries)>;

/// `old_text` is the content of the `site.toml` at `path`, and empty for a new file.
pub fn update_site_file(
    old_text: &str,
    imported: Site,
    policy: EditPolicy,
    path: &Path,
) -> Result<SiteUpdate, ImportError> {
    let is_new_file = old_text.trim().is_empty();
    let current = if is_new_file {
        Site::default()
    } else {
        Site::from_toml(old_text).map_err(|error| ImportError::Invalid {
            location: format!("{}:{}", path.display(), error.line),
            cause: error.cause,
        })?
    };
    let mut update = merge_into_text(old_text, &current, imported, policy).map_err(|cause| {
        ImportError::Invalid {
            location: path.display().to_string(),
            cause,
        }
    })?;
    if is_new_file {
        update
            .text
            .insert_str(0, &format!("{IMPORT_HEADER}{SITE_HEADER_TAIL}"));
    } else if old_text.contains("\r\n") {
        update.text = update.text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Ok(update)
}

fn merge_into_text(
    old_text: &str,
    current: &Site,
    imported: Site,
    policy: EditPolicy,
) -> Result<SiteUpdate, String> {
    if let Some((recorded, actual)) = current.cluster.as_ref().zip(imported.cluster.as_ref())
        && !equals_any(recorded, &[actual])
    {
        return Err(format!(
            "it describes the cluster `{recorded}`, not `{actual}`: change its `cluster`, or use another directory"
        ));
    }
    let baseline = match policy {
        EditPolicy::Overwrite => None,
        // A file without nodes is not the one that the baseline was written for.
        EditPolicy::Keep { baseline } => baseline.filter(|_| !current.nodes.is_empty()),
    };
    // The overlay gives the baseline the admin's names for node groups.
    let base = match policy {
        EditPolicy::Overwrite => Some(current.clone()),
        EditPolicy::Keep { .. } => {
            baseline.map(|baseline| overlay_live_site(current.clone(), baseline.clone()))
        }
    };
    let new_baseline = apply_import(baseline.unwrap_or(&Site::default()), imported.clone());
    let mut editor = DocumentEditor {
        has_qos_baseline: baseline.is_none_or(|baseline| !lacks_qos(baseline)),
        ..DocumentEditor::default()
    };
    let text = editor.edit_text(
        old_text,
        current,
        base.as_ref(),
        &apply_import(current, imported),
    )?;
    // The file is never replaced by one that does not parse.
    Site::from_toml(&text).map_err(|error| {
        format!(
            "the merged file would be invalid: {}; correct your edit, or discard your edits with --overwrite",
            error.cause
        )
    })?;
    let empty = Site::default();
    let baseline_text =
        DocumentEditor::default().edit_text("", &empty, Some(&empty), &new_baseline)?;
    Ok(SiteUpdate {
        text,
        baseline_text: format!("{BASELINE_HEADER}{baseline_text}"),
        changes: editor.changes,
        kept_edits: editor.kept_edits,
    })
}

/// Whether the import that gave `site` could not read the QOS.
fn lacks_qos(site: &Site) -> bool {
    site.qos.is_empty() && site.accounting == Accounting::Unknown
}

/// `imported` with the names and notes of `previous`, and with its QOS if those could not be read.
fn apply_import(previous: &Site, mut imported: Site) -> Site {
    if lacks_qos(&imported) && !previous.qos.is_empty() {
        imported.qos.clone_from(&previous.qos);
        imported.default_qos.clone_from(&previous.default_qos);
        imported.accounting = previous.accounting;
    }
    overlay_live_site(previous.clone(), imported)
}

#[derive(Default)]
struct DocumentEditor {
    has_qos_baseline: bool,
    changes: Vec<String>,
    kept_edits: Vec<KeptEdit>,
    /// Removed entries that the admin had written, as comments for the end of the file.
    trailing_comments: String,
}

impl DocumentEditor {
    fn edit_text(
        &mut self,
        text: &str,
        current: &Site,
        base: Option<&Site>,
        imported: &Site,
    ) -> Result<String, String> {
        // `Site::from_toml` accepts non-breaking spaces, which TOML does not.
        let mut document: DocumentMut = (text.parse())
            .or_else(|_| text.replace(['\u{a0}', '\u{202f}'], " ").parse())
            .map_err(|error: toml_edit::TomlError| error.message().to_owned())?;
        // Keys that only the default `Site` has, such as `format = 0`, are not in an empty text.
        let mut current_keys = encode::encode_top_level(current);
        if text.trim().is_empty() {
            current_keys.iter_mut().for_each(|(_, value)| *value = None);
        }
        let base_keys = base
            .filter(|_| !text.trim().is_empty())
            .map(encode::encode_top_level);
        self.edit_table(
            document.as_table_mut(),
            "",
            &current_keys,
            base_keys.as_ref(),
            &encode::encode_top_level(imported),
        );
        let base_sections = base.map(encode::encode_sections);
        let sections = encode::encode_sections(current)
            .into_iter()
            .zip(encode::encode_sections(imported));
        for (index, ((section, current), (_, imported))) in sections.enumerate() {
            let base =
                (base_sections.as_ref()).filter(|_| section != "qos" || self.has_qos_baseline);
            self.edit_section(
                &mut document,
                section,
                &current,
                base.map(|base| &base[index].1),
                &imported,
            );
        }
        Ok(if self.changes.is_empty() {
            text.to_owned()
        } else {
            document.to_string() + &self.trailing_comments
        })
    }

    fn edit_section(
        &mut self,
        document: &mut DocumentMut,
        section: &str,
        current: &NamedTables,
        base: Option<&NamedTables>,
        imported: &NamedTables,
    ) {
        if current.is_empty() && imported.is_empty() {
            return;
        }
        let mut implicit_table = Table::new();
        implicit_table.set_implicit(true);
        let section_key = find_key_spelling(document.as_table(), section);
        let Some(tables) = document
            .entry(&section_key)
            .or_insert(implicit_table.into())
            .as_table_like_mut()
        else {
            return;
        };
        let base = base.map(|base| index_by_name(section, base));
        let imported_names: HashSet<_> = imported
            .iter()
            .map(|(name, _)| normalize_name(section, name))
            .collect();
        for (name, keys) in current {
            let (path, normalized) = (
                format!("{section}.{}", Key::new(*name)),
                normalize_name(section, name),
            );
            match base.as_ref().map(|base| base.get(&normalized)) {
                _ if imported_names.contains(&normalized) => {}
                Some(None) => self.keep_table(path, true, false),
                None if section == "qos" => self.keep_table(path, true, true),
                base_table => {
                    let is_edited = base_table
                        .flatten()
                        .is_none_or(|(_, base_keys)| !has_same_values(keys, base_keys));
                    self.changes.push(format!("- {path}"));
                    let has_own_keys = tables
                        .get(name)
                        .and_then(Item::as_table_like)
                        .is_some_and(|table| has_other_keys(table, keys));
                    self.remove_entry(tables, name, &path, is_edited || has_own_keys);
                }
            }
        }
        let current = index_by_name(section, current);
        for (name, keys) in imported {
            let (path, normalized) = (
                format!("{section}.{}", Key::new(*name)),
                normalize_name(section, name),
            );
            let base_keys = base
                .as_ref()
                .and_then(|base| Some(base.get(&normalized)?.1));
            if let Some((spelling, current_keys)) = current.get(&normalized) {
                if let Some(table) = tables.get_mut(spelling).and_then(Item::as_table_like_mut) {
                    self.edit_table(table, &format!("{path}."), current_keys, base_keys, keys);
                }
            } else if base_keys.is_some() && section != "nodes" {
                // A deleted node group does come back, since partitions refer to it.
                self.keep_table(path, false, false);
            } else {
                self.changes.push(format!("+ {path}"));
                let table: Table = keys
                    .iter()
                    .filter_map(|(key, value)| Some((*key, value.clone()?)))
                    .collect();
                tables.insert(name, table.into());
            }
        }
    }

    /// Records a table that is in only one of the file and Slurm.
    fn keep_table(&mut self, key: String, is_in_file: bool, is_conflict: bool) {
        const TABLE_PLACEHOLDER: &str = "{ … }";
        self.kept_edits.push(KeptEdit {
            key,
            value: is_in_file.then(|| TABLE_PLACEHOLDER.to_owned()),
            slurm_value: (!is_in_file).then(|| TABLE_PLACEHOLDER.to_owned()),
            is_conflict,
        });
    }

    /// `current`, `base` and `imported` list the same keys in the same order.
    fn edit_table(
        &mut self,
        table: &mut dyn TableLike,
        prefix: &str,
        current: &TableEntries,
        base: Option<&TableEntries>,
        imported: &TableEntries,
    ) {
        for (index, (key, old_value)) in current.iter().enumerate() {
            let (path, old_value) = (format!("{prefix}{key}"), old_value.as_ref());
            let base_value = match base {
                Some(base) => BaseValue::Known(base[index].1.as_ref()),
                None => BaseValue::assume(key, old_value),
            };
            let new_value = merge_value(
                &path,
                old_value,
                base_value,
                imported[index].1.as_ref(),
                &mut self.kept_edits,
            );
            self.changes.push(match (old_value, &new_value) {
                (Some(old), Some(new)) if !is_same_value(Some(old), Some(new)) => {
                    format!("~ {path}: {old} -> {new}")
                }
                (None, Some(new)) => format!("+ {path} = {new}"),
                (Some(old), None) => format!("- {path} = {old}"),
                _ => continue,
            });
            self.replace_value(table, key, &path, new_value);
        }
    }

    /// Keeps the comments around a value of one line.
    fn replace_value(
        &mut self,
        table: &mut dyn TableLike,
        key: &str,
        path: &str,
        new_value: Option<Value>,
    ) {
        let spelling = find_key_spelling(table, key);
        match (table.get_mut(&spelling), new_value) {
            (Some(Item::Value(old)), Some(mut new))
                if !old.to_string().trim_end().contains('\n') =>
            {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            (_, new_value) => {
                self.remove_entry(table, &spelling, path, false);
                new_value.map(|value| table.insert(key, value.into()));
            }
        }
    }

    /// Preserves the entry as a comment if `is_edited` is set or it has a comment.
    fn remove_entry(&mut self, table: &mut dyn TableLike, key: &str, path: &str, is_edited: bool) {
        let Some((formatted_key, item)) = table.key(key).cloned().zip(table.remove(key)) else {
            return;
        };
        let mut fragment = DocumentMut::new();
        fragment.insert_formatted(&formatted_key, item);
        let text = fragment.to_string();
        if is_edited || text.contains('#') {
            self.trailing_comments += &format!(
                "\n# An import replaced or removed {}, which read:\n",
                path.escape_debug()
            );
            self.trailing_comments.extend(
                (text.trim().lines())
                    .map(|line| format!("#   {line}").trim_end().to_owned() + "\n"),
            );
        }
    }
}

/// Only the names of QOS are case-insensitive.
fn normalize_name(section: &str, name: &str) -> String {
    if section == "qos" {
        name.to_lowercase()
    } else {
        name.to_owned()
    }
}

fn index_by_name<'a>(
    section: &str,
    tables: &'a NamedTables,
) -> HashMap<String, (&'a str, &'a TableEntries)> {
    tables
        .iter()
        .map(|(name, keys)| (normalize_name(section, name), (*name, keys)))
        .collect()
}

fn has_same_values(left: &TableEntries, right: &TableEntries) -> bool {
    left.iter()
        .zip(right)
        .all(|((_, left), (_, right))| is_same_value(left.as_ref(), right.as_ref()))
}

/// Whether `table` has a key that an import never writes, such as `note`.
fn has_other_keys(table: &dyn TableLike, imported: &TableEntries) -> bool {
    table
        .iter()
        .any(|(key, _)| !imported.iter().any(|(name, _)| equals_any(key, &[name])))
}

/// `key` in the letter case that `table` uses.
fn find_key_spelling(table: &dyn TableLike, key: &str) -> String {
    let spelling = table
        .iter()
        .map(|(name, _)| name)
        .find(|name| equals_any(name, &[key]));
    spelling.unwrap_or(key).to_owned()
}
