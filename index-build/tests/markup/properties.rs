use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sask_index_build::markup::{MarkupFormat, parse_page};
use sask_index_build::page::Block;

/// Fragments of every format's markup, separated by `¦`.
const MARKUP_FRAGMENTS: &str = "\n¦\n¦\n¦\n\n¦\n    ¦\n  ¦ ¦ ¦\t¦word¦Ä¦漢¦é_¦# ¦## ¦- ¦* ¦1. ¦#. ¦> ¦```¦~~~¦`¦``¦*¦**¦_¦|¦|-|-|¦---¦====¦== ==¦+--+--+¦\
    !!! note¦??? a \"b?\"¦=== \"¦\"¦'¦:::¦///¦{note}¦{ref}¦{#a}¦{{¦}}¦{%¦%}¦{# ¦#}¦[¦]¦(¦)¦[^a]¦]: ¦![¦:¦::¦:doc:¦:math:¦.. ¦.. _a:¦\
    .. |a| replace:: ¦|a|¦.. csv-table::¦.. list-table::¦.. include:: a¦--8<--¦,¦\\¦\\frac{¦}¦$¦$$¦++¦~~¦<¦>¦<!--¦-->¦<pre>¦</pre>¦<table>¦<tr>¦\
    <td rowspan=2>¦</table>¦<h2>¦</h2>¦<li>¦<a href=#a>¦</a>¦<nav>¦</nav>¦<main>¦</main>¦<script>¦<title>¦&#27;¦&amp;¦&¦\u{1b}¦\u{202e}¦title: ¦%";

fn generate_markup() -> impl Strategy<Value = String> {
    let fragment = prop::sample::select(MARKUP_FRAGMENTS.split('¦').collect::<Vec<_>>());
    prop::collection::vec(fragment, 0..60).prop_map(|fragments| fragments.concat())
}

fn is_plain_text(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() || matches!(c, '\u{202e}' | '\u{2060}'))
        && text.trim() == text
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_markup_yields_a_well_formed_page(text in generate_markup()) {
        for page in MarkupFormat::ALL.into_iter().flat_map(|format| parse_page("a", format, &text).pages) {
            prop_assert_eq!(&page.title, &page.sections[0].heading);
            for (index, section) in page.sections.iter().enumerate() {
                prop_assert_eq!(section.level == 1, index == 0);
                prop_assert!((1..=text.lines().count()).contains(&(section.line as usize)));
                prop_assert!(is_plain_text(&section.heading) && !section.heading.is_empty());
                prop_assert!(!section.anchor.contains(char::is_control));
                for block in &section.blocks {
                    let is_valid = match block {
                        Block::Paragraph(text) | Block::Label(text) | Block::Item { text, .. } => is_plain_text(text) && !text.is_empty(),
                        Block::Code { text, .. } => !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'),
                        Block::Table { header, rows } => {
                            let is_valid_row = |row: &Vec<String>| row.len() == rows[0].len() && row.iter().all(|cell| is_plain_text(cell));
                            rows.iter().all(is_valid_row) && (header.is_empty() || is_valid_row(header))
                        }
                    };
                    prop_assert!(is_valid, "{block:?}");
                }
            }
        }
    }

    #[test]
    fn crlf_bom_and_non_breaking_spaces_are_ignored(text in generate_markup()) {
        let converted = format!("\u{feff}{}", text.replace('\n', "\r\n").replace(' ', "\u{a0}"));
        for format in MarkupFormat::ALL {
            prop_assert_eq!(parse_page("a", format, &converted), parse_page("a", format, &text));
        }
    }

    #[test]
    fn code_round_trips_verbatim(text in generate_markup()) {
        let code = format!("a\n{}\nz", text.replace(['\u{1b}', '\u{202e}'], "").replace("8<", "").replace("{%", ""));
        let indent_code = |indent: &str| code.lines().map(|line| format!("{indent}{line}\n")).collect::<String>();
        let fence = "`".repeat(200);
        let pages = [
            (MarkupFormat::Markdown, format!("!!! note\n    {fence}\n{}    {fence}\n", indent_code("    "))),
            (MarkupFormat::Rst, format!(".. code::\n\n{}", indent_code("   "))),
            (MarkupFormat::Html, format!("\n\n<pre>{}</pre>", code.replace('&', "&amp;").replace('<', "&lt;"))),
        ];
        for (format, page) in pages {
            let expected = Block::Code { language: String::new(), text: code.clone(), line: 3 };
            let parsed = parse_page("a", format, &page);
            prop_assert_eq!(parsed.pages[0].sections[0].blocks.last(), Some(&expected));
        }
    }
}
