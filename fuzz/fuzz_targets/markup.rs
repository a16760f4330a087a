//! A page in each format, through to terminal text and roff.
#![no_main]

use sask::render::roff::{ManElement, ManPage};
use sask::render::{self, TerminalStyle};
use sask_fuzz::assert_printable;
use sask_index_build::markup::{MarkupFormat, parse_page};
use sask_index_build::page::Block;

const REQUESTS: [&str; 19] = [
    "\\\"", "nr", "ds", "TH", "nh", "ad", "SH", "SS", "PP", "TP", "IP", "RS", "RE", "B", "nf",
    "fi", "TS", "TE", "br",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = String::from_utf8_lossy(data);
    let line_count = text.split(['\n', '\r']).count();
    for page in MarkupFormat::ALL
        .into_iter()
        .flat_map(|format| parse_page("a", format, &text).pages)
    {
        assert_eq!(page.title, page.sections[0].heading);
        let mut elements = Vec::new();
        for section in page.sections {
            assert!(
                (1..=line_count).contains(&(section.line as usize)),
                "{section:?}"
            );
            assert!(
                !section.heading.contains(char::is_control)
                    && !section.anchor.contains(char::is_control)
            );
            section
                .blocks
                .iter()
                .flat_map(Block::iter_texts)
                .for_each(assert_printable);
            elements.push(ManElement::Heading(section.heading));
            elements.extend(section.blocks.into_iter().map(ManElement::Block));
        }
        let man_page = ManPage {
            name: "a".into(),
            section: 7,
            summary: page.title,
            volume: "b".into(),
            elements,
        };
        for line in man_page.to_roff(&TerminalStyle::PLAIN).lines().skip(1) {
            let request = line
                .strip_prefix(['.', '\''])
                .and_then(|rest| rest.split(' ').next());
            assert!(
                request.is_none_or(|name| REQUESTS.contains(&name)),
                "a roff request: {line}"
            );
        }
        assert_printable(&render::format_parts(
            &man_page.into_parts(),
            &TerminalStyle::PLAIN,
        ));
    }
});
