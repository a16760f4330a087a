//! Loads YAML (front matter, directive options and `mkdocs.yml`) into a tree of strings.
//!
//! The tree is built from parser events, so that nesting and alias expansion are limited as it grows.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::{limits, lines};

/// What a node counts toward [`limits::MAX_YAML_BYTES`], in addition to its text.
const NODE_COST_BYTES: usize = 32;
const EXTRA_INDENT: usize = 64;
/// Bounds the time that [`YamlNode::parse`] spends on retries.
const MAX_REPARSED_BYTES: usize = 4 << 20;
/// [`YamlNode::flatten`] omits a scalar whose key path is longer.
const MAX_KEY_PATH_BYTES: usize = 256;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum YamlNode {
    #[default]
    Null,
    Scalar(String),
    Sequence(Vec<YamlNode>),
    Mapping(BTreeMap<String, YamlNode>),
    /// A value known only at run time: a `!!python/` tag, or `!ENV` without a default.
    Dynamic,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("invalid YAML: {cause}")]
pub(super) struct YamlError {
    /// Counted from 1, in the YAML text.
    pub line: usize,
    pub cause: String,
}

impl YamlNode {
    /// Parses the first document of `text`.
    ///
    /// PyYAML, which MkDocs and Sphinx use, accepts any indentation inside a flow collection or a
    /// quoted scalar. YAML 1.2 does not, so each line that the parser rejects for that is indented.
    pub(super) fn parse(text: &str) -> Result<Self, YamlError> {
        let mut lines: Vec<_> = text.split('\n').map(Cow::from).collect();
        let (mut indented_line, mut parsed_bytes) = (0, 0);
        loop {
            let source = lines.join("\n");
            parsed_bytes += source.len();
            let error = match Self::parse_strict(&source) {
                Err(error) if error.cause.starts_with("invalid indentation") => error,
                result => return result,
            };
            // An error in a quoted scalar is located at the opening quote.
            let first_candidate = error.line + usize::from(error.cause.contains("quoted"));
            indented_line = first_candidate.max(indented_line + 1);
            match lines.get_mut(indented_line - 1) {
                Some(line) if parsed_bytes < MAX_REPARSED_BYTES => {
                    *line = (" ".repeat(EXTRA_INDENT) + line).into()
                }
                _ => return Err(error),
            }
        }
    }

    fn parse_strict(text: &str) -> Result<Self, YamlError> {
        let mut loader = YamlLoader {
            parser: Parser::new_from_str(text),
            anchors: HashMap::new(),
            loaded_bytes: 0,
            line: 1,
        };
        Ok(loader.load_node(0)?.unwrap_or_default())
    }

    /// The value of `key`, or `Null` if this is not a mapping with that key.
    pub(super) fn get(&self, key: &str) -> &Self {
        match self {
            Self::Mapping(entries) => entries.get(key).unwrap_or(&Self::Null),
            _ => &Self::Null,
        }
    }

    pub(super) fn as_str(&self) -> Option<&str> {
        match self {
            Self::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a sequence. Any other value but `Null` is a sequence of one.
    pub(super) fn as_slice(&self) -> &[Self] {
        match self {
            Self::Null => &[],
            Self::Sequence(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Returns every scalar with its key path, joined by dots. The items of a sequence share a path.
    pub(super) fn flatten(&self) -> Vec<(String, String)> {
        let mut scalars = Vec::new();
        self.collect_scalars("", &mut scalars);
        scalars
    }

    fn collect_scalars(&self, path: &str, scalars: &mut Vec<(String, String)>) {
        match self {
            _ if path.len() > MAX_KEY_PATH_BYTES => {}
            Self::Scalar(text) => scalars.push((path.to_owned(), text.trim_end().to_owned())),
            Self::Null | Self::Dynamic => scalars.push((path.to_owned(), String::new())),
            Self::Sequence(items) => items
                .iter()
                .for_each(|item| item.collect_scalars(path, scalars)),
            Self::Mapping(entries) => {
                let separator = if path.is_empty() { "" } else { "." };
                for (key, value) in entries {
                    value.collect_scalars(&format!("{path}{separator}{key}"), scalars);
                }
            }
        }
    }

    /// Merges `overrides` into this node: mappings recursively, any other value by replacement.
    pub(super) fn merge(&mut self, overrides: Self) {
        match (self, overrides) {
            (Self::Mapping(entries), Self::Mapping(overrides)) => {
                for (key, value) in overrides {
                    entries.entry(key).or_default().merge(value);
                }
            }
            (node, replacement) => *node = replacement,
        }
    }

    /// Applies the tags that MkDocs defines. `!ENV [NAME, default]` evaluates to its default.
    fn apply_tag(self, tag: Option<&Tag>) -> Self {
        match (tag.map_or("", |tag| &tag.suffix), self) {
            ("ENV", Self::Sequence(mut items)) if items.len() > 1 => {
                items.pop().unwrap_or_default()
            }
            (suffix, _) if suffix == "ENV" || suffix.starts_with("python/") => Self::Dynamic,
            (_, node) => node,
        }
    }
}

struct YamlLoader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// The node of each anchor id, with its size in bytes.
    anchors: HashMap<usize, (YamlNode, usize)>,
    loaded_bytes: usize,
    /// The line of the last event.
    line: usize,
}

impl YamlLoader<'_> {
    /// Returns the next node, or `None` at the end of the enclosing collection or stream.
    fn load_node(&mut self, depth: usize) -> Result<Option<YamlNode>, YamlError> {
        let Some(result) = self.parser.next_event() else {
            return Ok(None);
        };
        let (event, span) = result.map_err(|error| YamlError {
            line: error.marker().line(),
            cause: error.info().to_owned(),
        })?;
        self.line = span.start.line();
        if depth > limits::MAX_NESTING_DEPTH {
            return Err(self.make_error(format!(
                "nested more than {} deep",
                limits::MAX_NESTING_DEPTH
            )));
        }
        let start_bytes = self.loaded_bytes;
        self.reserve_bytes(NODE_COST_BYTES)?;
        let (node, anchor_id, tag) = match event {
            Event::StreamStart | Event::DocumentStart(_) => return self.load_node(depth),
            Event::Alias(anchor_id) => return self.expand_alias(anchor_id).map(Some),
            Event::Scalar(text, style, anchor_id, tag) => {
                self.reserve_bytes(text.len())?;
                let node = match (style, &*text) {
                    (ScalarStyle::Plain, "" | "~" | "null" | "Null" | "NULL") => YamlNode::Null,
                    // An escape sequence can produce a control character.
                    _ => YamlNode::Scalar(lines::normalize_text(&text)),
                };
                (node, anchor_id, tag)
            }
            Event::SequenceStart(anchor_id, tag) => {
                (self.load_sequence(depth + 1)?, anchor_id, tag)
            }
            Event::MappingStart(anchor_id, tag) => (self.load_mapping(depth + 1)?, anchor_id, tag),
            _ => return Ok(None),
        };
        let node = node.apply_tag(tag.as_deref());
        if anchor_id > 0 {
            let size = self.loaded_bytes - start_bytes;
            self.reserve_bytes(size)?;
            self.anchors.insert(anchor_id, (node.clone(), size));
        }
        Ok(Some(node))
    }

    fn load_sequence(&mut self, depth: usize) -> Result<YamlNode, YamlError> {
        let items = std::iter::from_fn(|| self.load_node(depth).transpose());
        items.collect::<Result<_, _>>().map(YamlNode::Sequence)
    }

    /// Resolves merge keys (`<<`), and drops entries whose key is not a scalar.
    fn load_mapping(&mut self, depth: usize) -> Result<YamlNode, YamlError> {
        let mut entries = BTreeMap::new();
        while let Some(key) = self.load_node(depth)? {
            let value = self.load_node(depth)?.unwrap_or_default();
            if let YamlNode::Scalar(key) = key {
                entries.insert(key, value);
            }
        }
        for merged in entries.remove("<<").unwrap_or_default().as_slice() {
            if let YamlNode::Mapping(defaults) = merged {
                for (key, value) in defaults {
                    entries.entry(key.clone()).or_insert_with(|| value.clone());
                }
            }
        }
        Ok(YamlNode::Mapping(entries))
    }

    fn expand_alias(&mut self, anchor_id: usize) -> Result<YamlNode, YamlError> {
        let Some(&(_, size)) = self.anchors.get(&anchor_id) else {
            return Err(self.make_error("an alias refers to a node that contains it".into()));
        };
        self.reserve_bytes(size)?;
        Ok(self.anchors[&anchor_id].0.clone())
    }

    fn reserve_bytes(&mut self, bytes: usize) -> Result<(), YamlError> {
        self.loaded_bytes += bytes;
        if self.loaded_bytes > limits::MAX_YAML_BYTES {
            let limit_mib = limits::MAX_YAML_BYTES >> 20;
            return Err(self.make_error(format!(
                "larger than {limit_mib} MiB with its aliases expanded"
            )));
        }
        Ok(())
    }

    fn make_error(&self, cause: String) -> YamlError {
        YamlError {
            line: self.line,
            cause,
        }
    }
}
