//! The pieces of a worded response, before they are wrapped, coloured and escaped.

use std::ops::Range;

use sask_index_build::page::Block;

/// Its text may come from a user or a site, and is not trusted.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// A command to copy. It is never wrapped.
    Command(String),
    Heading(String),
    /// Labelled text. Adjacent fields are aligned, and an empty label continues the field above.
    Field {
        label: &'static str,
        text: String,
    },
    /// A command to copy that belongs to the field above it.
    FieldCommand(String),
    /// The question, with these byte ranges underlined.
    Underlined {
        text: String,
        spans: Vec<Range<usize>>,
    },
    /// A paragraph, list item, code block or table.
    Block(Block),
}

impl Part {
    pub fn field(label: &'static str, text: impl Into<String>) -> Self {
        Self::Field {
            label,
            text: text.into(),
        }
    }

    /// Fields of which only the first shows the label.
    pub fn fields(
        label: &'static str,
        texts: impl IntoIterator<Item = impl Into<String>>,
    ) -> impl Iterator<Item = Self> {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        labels
            .zip(texts)
            .map(|(label, text)| Self::field(label, text))
    }

    pub fn paragraph(text: impl Into<String>) -> Self {
        Self::Block(Block::Paragraph(text.into()))
    }

    /// A table without the columns in which every cell is empty.
    pub fn table(header: &[&str], mut rows: Vec<Vec<String>>) -> Self {
        let is_used: Vec<_> = (0..header.len())
            .map(|column| rows.iter().any(|row| !row[column].is_empty()))
            .collect();
        let mut header: Vec<_> = header.iter().map(|title| title.to_string()).collect();
        for row in rows.iter_mut().chain([&mut header]) {
            let mut is_used = is_used.iter();
            row.retain(|_| is_used.next() == Some(&true));
        }
        Self::Block(Block::Table { header, rows })
    }
}
