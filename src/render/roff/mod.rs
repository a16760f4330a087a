//! The model of a man page. It is written as roff for `man`, or as plain text where `man` is missing.

mod writer;

pub(crate) use writer::{SIGNATURE_PREFIX, format_signature};

use sask_index_build::page::{Block, Section};

use crate::render::Part;

#[derive(Clone, Debug, PartialEq)]
pub struct ManPage {
    /// The argument for `man`. It has only ASCII letters, digits, `-` and `.`.
    pub name: String,
    /// The section of the manual: 1 for a command, 5 for a file, 7 for a topic.
    pub section: u8,
    /// The one line that `apropos` searches.
    pub summary: String,
    /// The title of its manual, for the page header.
    pub volume: String,
    pub elements: Vec<ManElement>,
}

/// Its text may come from a site, and is not trusted.
#[derive(Clone, Debug, PartialEq)]
pub enum ManElement {
    Heading(String),
    Subheading(String),
    /// An option, command or file, and its description.
    TaggedParagraph(String, String),
    Block(Block),
}

impl ManElement {
    pub(crate) fn heading(text: &str) -> Self {
        Self::Heading(text.to_owned())
    }

    pub(crate) fn paragraph(text: impl Into<String>) -> Self {
        Self::Block(Block::Paragraph(text.into()))
    }

    pub(crate) fn code(text: impl Into<String>) -> Self {
        Self::Block(Block::Code {
            language: String::new(),
            text: text.into(),
            line: 0,
        })
    }

    /// Converts a page's `sections`. Its title belongs in the NAME section, and is omitted.
    pub(crate) fn from_sections(sections: Vec<Section>) -> Vec<Self> {
        let top_level = sections
            .iter()
            .skip(1)
            .map(|section| section.level)
            .min()
            .unwrap_or(0);
        let mut elements = Vec::new();
        for (index, section) in sections.into_iter().enumerate() {
            elements.extend(match index {
                0 => (!section.blocks.is_empty()).then(|| Self::heading("DESCRIPTION")),
                _ if section.level == top_level => Some(Self::Heading(section.heading)),
                _ => Some(Self::Subheading(section.heading)),
            });
            elements.extend(section.blocks.into_iter().map(Self::Block));
        }
        elements
    }
}

impl ManPage {
    pub fn file_name(&self) -> String {
        format!("{}.{}", self.name, self.section)
    }

    /// Converts the page for sask's terminal renderer.
    pub fn into_parts(self) -> Vec<Part> {
        let parts = self.elements.into_iter().map(|element| match element {
            ManElement::Heading(text) => Part::Heading(text),
            ManElement::Subheading(text) => Part::Block(Block::Label(text)),
            ManElement::TaggedParagraph(term, text) => Part::Block(Block::Item {
                depth: 0,
                number: None,
                text: format!("{term}: {text}"),
            }),
            ManElement::Block(block) => Part::Block(block),
        });
        [Part::Heading(format!("{} - {}", self.name, self.summary))]
            .into_iter()
            .chain(parts)
            .collect()
    }
}
