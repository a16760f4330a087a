//! Reads `slurm.conf`: comments, continued lines, includes, `DEFAULT` lines and node sets.

use std::path::{Path, PathBuf};

use super::builder::ClusterBuilder;
use super::node::NodeHardware;
use super::settings::ClusterSettings;
use super::value::{ValueResult, equals_any, is_unlimited};
use super::{ImportError, SourceText, partition};
use crate::slurm::KeyValueRecord;

/// For the file and all that it includes.
const MAX_BYTES: u64 = 16 << 20;
const MAX_DEPTH: usize = 16;
const MAX_FILES: usize = 2000;
const MAX_LINES: usize = 500_000;
/// Slurm knows about 300 settings.
const MAX_SETTINGS: usize = 10_000;
/// Slurm knows about 50 keys for a partition.
const MAX_KEYS: usize = 200;
const RECORD_KEYS: [&str; 5] = [
    "NodeName",
    "PartitionName",
    "NodeSet",
    "DownNodes",
    "FrontendName",
];
/// Keys that can start a line only if the line before it lost its backslash.
const RECORD_ONLY_KEYS: [&str; 16] = [
    "AllowAccounts",
    "AllowGroups",
    "AllowQos",
    "CoresPerSocket",
    "CPUs",
    "Default",
    "DefaultTime",
    "Feature",
    "Features",
    "Gres",
    "MaxNodes",
    "MaxTime",
    "Nodes",
    "QOS",
    "RealMemory",
    "Sockets",
];

/// A file with its includes expanded and its continued lines joined.
#[derive(Default)]
pub struct SlurmConf {
    /// The file itself comes first.
    pub files: Vec<PathBuf>,
    lines: Vec<ConfLine>,
    byte_count: u64,
    line_count: usize,
    /// `ClusterName`, which `%c` stands for in the name of an included file.
    pub cluster: String,
}

struct ConfLine {
    file_index: usize,
    number: usize,
    text: String,
}

impl SlurmConf {
    pub fn read(path: &Path) -> Result<Self, ImportError> {
        let mut conf = Self::default();
        conf.read_included_file(path.to_owned(), 0)?;
        Ok(conf)
    }

    /// The lines, without comments.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|line| line.text.as_str())
    }

    fn read_included_file(&mut self, path: PathBuf, depth: usize) -> Result<(), ImportError> {
        let source = SourceText::read(&path, MAX_BYTES)?;
        self.byte_count += source.body.len() as u64;
        self.line_count += source.body.lines().count();
        if self.byte_count > MAX_BYTES
            || self.line_count > MAX_LINES
            || self.files.len() >= MAX_FILES
        {
            let limits = format!(
                "{} MiB, {MAX_LINES} lines or {MAX_FILES} files",
                MAX_BYTES >> 20
            );
            return Err(
                source.build_error(format!("the configuration exceeds the limit of {limits}"))
            );
        }
        let file = self.files.len();
        self.files.push(path);
        for (number, text) in join_logical_lines(&source.body) {
            source.check_line_length(number, &text)?;
            let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((&text, ""));
            if equals_any(word, &["Include"]) {
                if depth == MAX_DEPTH {
                    return Err(source.build_line_error(
                        number,
                        format!("includes are nested more than {MAX_DEPTH} deep"),
                    ));
                }
                let included_path = self
                    .find_included_file(rest.trim())
                    .map_err(|cause| source.build_line_error(number, cause))?;
                self.read_included_file(included_path, depth + 1)?;
                continue;
            }
            if let Some((_, name)) = text
                .split_once('=')
                .filter(|(key, _)| equals_any(key.trim(), &["ClusterName"]))
            {
                self.cluster = name.trim().trim_matches('"').to_lowercase();
            }
            self.lines.push(ConfLine {
                file_index: file,
                number,
                text,
            });
        }
        Ok(())
    }

    /// Tries the path that Slurm uses, and then each suffix of it below the directory of
    /// `slurm.conf`, for a copy of the configuration.
    fn find_included_file(&self, name: &str) -> ValueResult<PathBuf> {
        let name = PathBuf::from(name.trim_matches('"').replace("%c", &self.cluster));
        let directory = self.files[0].parent().unwrap_or(Path::new(""));
        let suffixes = (0..name.iter().count().min(MAX_DEPTH))
            .map(|skip_count| name.iter().skip(skip_count).collect::<PathBuf>());
        suffixes
            .map(|tail| directory.join(tail))
            .find(|path| path.is_file())
            .ok_or_else(|| {
                format!(
                    "the included file {} is missing: put a copy beside {}",
                    name.display(),
                    self.files[0].display()
                )
            })
    }

    fn build_error(&self, line: &ConfLine, cause: String) -> ImportError {
        ImportError::Invalid {
            location: format!("{}:{}", self.files[line.file_index].display(), line.number),
            cause,
        }
    }

    /// The cluster-wide settings. The last value of a key wins.
    pub(super) fn parse_settings(&self) -> Result<ClusterSettings, ImportError> {
        let mut settings = KeyValueRecord::default();
        for line in self.lines.iter().filter(|line| !starts_record(&line.text)) {
            let fields = split_fields(&line.text).map_err(|cause| self.build_error(line, cause))?;
            if let Some((key, _)) = fields
                .first()
                .filter(|(key, _)| equals_any(key, &RECORD_ONLY_KEYS))
            {
                let cause = format!(
                    "`{key}` belongs to no node or partition: end the line before it with `\\`"
                );
                return Err(self.build_error(line, cause));
            }
            settings.fields.extend(fields);
            if settings.fields.len() > MAX_SETTINGS {
                return Err(
                    self.build_error(line, format!("there are more than {MAX_SETTINGS} settings"))
                );
            }
        }
        settings.fields.reverse();
        let location = self.files[0].display().to_string();
        ClusterSettings::parse(&settings).map_err(|cause| ImportError::Invalid { location, cause })
    }

    /// Adds the nodes that `builder` lacks, and the node sets.
    pub(super) fn add_nodes(&self, builder: &mut ClusterBuilder) -> Result<(), ImportError> {
        self.visit_records("NodeName", |record| {
            builder.add_nodes(record.name(), NodeHardware::from_conf(record)?)
        })?;
        self.visit_records("NodeSet", |record| {
            builder.add_node_set(record.name(), record.get("Nodes"), record.get("Feature"))
        })
    }

    pub(super) fn add_partitions(&self, builder: &mut ClusterBuilder) -> Result<(), ImportError> {
        self.visit_records("PartitionName", |record| {
            let mut record = record.clone();
            // Here, unlike in the output of scontrol, this overrides the cluster's limit.
            let unlimited_fields = record
                .fields
                .iter_mut()
                .filter(|(key, value)| equals_any(key, &["MaxMemPerNode"]) && is_unlimited(value));
            unlimited_fields.for_each(|(key, _)| *key = "MaxMemPerCPU");
            builder.add_partition(partition::parse_partition(&record, &builder.settings)?)
        })
    }

    /// Visits each line that starts with `key`, followed by the fields of the `DEFAULT` lines before it.
    fn visit_records(
        &self,
        key: &str,
        mut visit: impl FnMut(&KeyValueRecord) -> ValueResult<()>,
    ) -> Result<(), ImportError> {
        let mut defaults = Vec::new();
        for line in self
            .lines
            .iter()
            .filter(|line| equals_any(get_first_key(&line.text), &[key]))
        {
            let record =
                parse_record(line, &defaults).map_err(|cause| self.build_error(line, cause))?;
            if equals_any(record.name(), &["DEFAULT"]) {
                defaults = record.fields[1..].to_vec();
            } else {
                visit(&record).map_err(|cause| self.build_error(line, cause))?;
            }
        }
        Ok(())
    }
}

/// The fields of `line`, with the last of a repeated key first, and then the `defaults` that it lacks.
fn parse_record<'a>(
    line: &'a ConfLine,
    defaults: &[(&'a str, &'a str)],
) -> ValueResult<KeyValueRecord<'a>> {
    let mut record = KeyValueRecord {
        line: line.number,
        fields: split_fields(&line.text)?,
    };
    record.fields[1..].reverse();
    for &(key, value) in defaults {
        if record.get_raw(key).is_none() {
            record.fields.push((key, value));
        }
    }
    if record.fields.len() > MAX_KEYS {
        return Err(format!(
            "the line and its defaults have more than {MAX_KEYS} keys"
        ));
    }
    Ok(record)
}

fn get_first_key(line: &str) -> &str {
    line.split_once('=').map_or("", |(key, _)| key.trim())
}

fn starts_record(line: &str) -> bool {
    equals_any(get_first_key(line), &RECORD_KEYS)
}

/// The lines without comments, joined where they end in a backslash, each with its first line's number.
fn join_logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let (mut is_continued, mut follows_empty_line) = (false, false);
    for (index, line) in text.lines().enumerate() {
        let comment = line
            .match_indices('#')
            .map(|(offset, _)| offset)
            .find(|offset| !line[..*offset].ends_with('\\'));
        let line = line[..comment.unwrap_or(line.len())].trim_end();
        if line.is_empty() {
            follows_empty_line = true;
            continue;
        }
        // For Slurm an empty line ends a continuation, but an indented line after it can only be
        // part of it.
        let is_continuation = is_continued
            && (!follows_empty_line
                || line.starts_with(char::is_whitespace) && !starts_record(line));
        let content = line.strip_suffix('\\');
        (is_continued, follows_empty_line) = (content.is_some(), false);
        let content = content.unwrap_or(line).replace("\\#", "#");
        match lines.last_mut().filter(|_| is_continuation) {
            Some((_, start)) => start.push_str(&content),
            None => lines.push((index + 1, content.trim_start().to_owned())),
        }
    }
    lines
}

/// Splits `Key=value Other = "two words"`.
fn split_fields(mut line: &str) -> ValueResult<Vec<(&str, &str)>> {
    let (mut fields, is_record) = (Vec::new(), starts_record(line));
    while !line.trim().is_empty() {
        let pair = line.split_once('=').map(|(key, rest)| (key.trim(), rest));
        let Some((key, rest)) =
            pair.filter(|(key, _)| !key.is_empty() && !key.contains(char::is_whitespace))
        else {
            let excerpt: String = line.trim().chars().take(40).collect();
            return Err(format!(
                "expected slurm.conf's Key=Value at `{excerpt}` (saved output has options of its own)"
            ));
        };
        let start = rest.trim_start();
        let word = start.split(char::is_whitespace).next().unwrap_or("");
        let (value, remainder) = match start.strip_prefix('"') {
            Some(quoted) => quoted
                .split_once('"')
                .ok_or_else(|| format!("the quote after `{key}=` is not closed"))?,
            // In `Nodes= State=UP` the first value is empty.
            None if start.len() < rest.len()
                && is_record
                && word.contains('=')
                && !equals_any(key, &["TRESBillingWeights"]) =>
            {
                ("", start)
            }
            None => start.split_at(word.len()),
        };
        fields.push((key, value));
        line = remainder;
    }
    Ok(fields)
}
