//! A page without markup: the output of every parser, and what a pack stores.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Page {
    /// Relative to the site directory, with `/` as the separator.
    pub path: String,
    pub title: String,
    /// Search keywords from the metadata, such as front matter tags.
    pub keywords: Vec<String>,
    pub sections: Vec<Section>,
}

/// A heading and its content, up to the next heading of any level.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Section {
    /// The one-based line number of the heading in the page's file.
    pub line: u32,
    /// 1 for the page's title.
    pub level: u8,
    pub heading: String,
    /// The URL fragment: explicit, or generated from the heading.
    pub anchor: String,
    pub blocks: Vec<Block>,
    pub links: Vec<Link>,
}

/// Text is plain, on one line, and free of control characters. Code is verbatim.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Block {
    Paragraph(String),
    /// The title of an admonition, tab, FAQ entry or defined term.
    Label(String),
    /// `number` is `None` in a bulleted list. `depth` counts from 0.
    Item {
        depth: u8,
        number: Option<u32>,
        text: String,
    },
    /// `line` is the number of the code's first line in the page's file.
    Code {
        language: String,
        text: String,
        line: u32,
    },
    Table {
        header: Vec<String>,
        rows: Vec<Vec<String>>,
    },
}

impl Block {
    /// Iterates over the block's text, or over the cells of a table.
    pub fn iter_texts(&self) -> impl Iterator<Item = &str> {
        let (first, rows): (&[String], &[Vec<String>]) = match self {
            Self::Paragraph(text)
            | Self::Label(text)
            | Self::Item { text, .. }
            | Self::Code { text, .. } => (std::slice::from_ref(text), &[]),
            Self::Table { header, rows } => (header, rows),
        };
        first
            .iter()
            .chain(rows.iter().flatten())
            .map(String::as_str)
    }
}

/// A link to another page or section of the same site.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub text: String,
    /// The target's `Page::path`.
    pub path: String,
    pub anchor: Option<String>,
}
