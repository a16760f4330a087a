//! YAML in front matter, directive options and `mkdocs.yml`.

use sask_index_build::markup::MarkupFormat::Markdown;
use sask_index_build::markup::{ParsedSite, parse_page};

use crate::{format_page_at, format_warnings, parse_files};

fn parse_front_matter(yaml: &str) -> ParsedSite {
    parse_page("a.md", Markdown, &format!("---\n{yaml}\n---\nText"))
}

#[test]
fn every_scalar_style_yields_its_text() {
    for (yaml, expected) in [
        ("title: >+\n  GPU\n  jobs\n", "GPU jobs"),
        ("title: |2- # comment\n  GPU jobs", "GPU jobs"),
        ("title: GPU\n  jobs", "GPU jobs"),
        ("title: \"GPU\n  jobs\"", "GPU jobs"),
        ("title: \"GPU\n  batch\njobs\"\nx: y", "GPU batch jobs"),
        ("title: 'What''s new' # it's a comment", "What's new"),
        (r#"title: "Gr\u00f6\xdfe \"A\"\e""#, "Größe \"A\""),
        ("name: &name Queues\ntitle: *name", "Queues"),
        ("base: &base {title: Queues}\n<<: *base", "Queues"),
        ("title: !!str 2026", "2026"),
        ("title: !ENV [TITLE, Queues]", "Queues"),
        ("title: !!python/name:site.title", "A"),
        ("title: null", "A"),
    ] {
        let parsed = parse_front_matter(yaml);
        assert_eq!(
            (&*parsed.pages[0].title, format_warnings(&parsed)),
            (expected, vec![]),
            "{yaml}"
        );
    }
}

#[test]
fn flow_collections_may_span_lines_and_nest() {
    for yaml in [
        "tags: [gpu, mpi] # comment",
        "tags: [\n  gpu,\n  'mpi',\n]",
        "tags: [\ngpu,\nmpi\n]",
        "search:\n  - x: {\n    tags: [gpu,\n  mpi]\n  }",
        "search: {tags: [gpu, mpi]}",
    ] {
        assert_eq!(
            parse_front_matter(yaml).pages[0].keywords,
            ["gpu", "mpi"],
            "{yaml}"
        );
    }
}

#[test]
fn invalid_or_oversized_front_matter_is_reported_and_the_page_is_kept() {
    let aliases: String = (0..40)
        .map(|level| {
            format!(
                "\nk{next}: &k{next} [*k{level}, *k{level}]",
                next = level + 1
            )
        })
        .collect();
    for (yaml, expected) in [
        (
            "a: 1\ntitle: b: c".to_owned(),
            "a.md:3: front matter ignored: invalid YAML",
        ),
        (
            format!("a: {}", "[".repeat(100)) + &"]".repeat(100),
            "nested more than 32 deep",
        ),
        (
            format!("k0: &k0 a{aliases}"),
            "larger than 8 MiB with its aliases expanded",
        ),
        (
            "a: &a [*a]".to_owned(),
            "an alias refers to a node that contains it",
        ),
    ] {
        let parsed = parse_front_matter(&yaml);
        assert_eq!(format_page_at(&parsed, "a.md"), "# A @1 #a\nText");
        assert!(
            format_warnings(&parsed)[0].contains(expected),
            "{:?}",
            parsed.warnings
        );
    }
}

#[test]
fn mkdocs_settings_survive_tags_aliases_and_dots_in_keys() {
    let config = "nav: [{Python 3.13: a.md}]\nplugins: [search, macros]\n\
        extra:\n  host: &host !ENV [HOST, login1]\n  ssh: {target: *host}\n\
        markdown_extensions:\n  pymdownx.emoji: {emoji_index: !!python/name:material.twemoji ''}\n  \
        pymdownx.snippets:\n    base_path: !relative $config_dir/parts\n";
    let parsed = parse_files(&[
        ("mkdocs.yml", config),
        ("docs/a.md", "--8<-- \"ssh.inc\""),
        ("parts/ssh.inc", "ssh {{ ssh.target }}"),
    ]);
    assert_eq!(
        format_page_at(&parsed, "docs/a.md"),
        "# Python 3.13 @1 #python-313\nssh login1"
    );
}
