//! Which pages a site publishes: MkDocs and Sphinx exclusions, and file modes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use sask_index_build::markup::{PageSelection, ParsedSite, parse_directory};
use tempfile::TempDir;

use crate::{create_directory, format_page_at, format_warnings, list_page_paths, set_mode};

/// Creates `config_files`, and a page at each of the space-separated `page_paths`.
fn create_site(config_files: &[(&str, &str)], page_paths: &str) -> TempDir {
    let pages = page_paths.split(' ').map(|path| (path, "Text."));
    let directory = create_directory(&Vec::from_iter(pages.chain(config_files.iter().copied())));
    apply_umask(directory.path(), 0o022);
    directory
}

fn apply_umask(root: &Path, umask: u32) {
    for entry in walkdir::WalkDir::new(root) {
        let entry = entry.unwrap();
        set_mode(
            entry.path(),
            !umask
                & if entry.file_type().is_dir() {
                    0o777
                } else {
                    0o666
                },
        );
    }
}

fn parse_published(path: &Path) -> ParsedSite {
    parse_directory(path, PageSelection::Published, |_, _| {}).unwrap()
}

fn list_published(path: &Path) -> String {
    list_page_paths(&parse_published(path)).join(" ")
}

#[test]
fn mkdocs_exclusions_apply_and_are_reported() {
    let config = "docs_dir: src/\nexclude_docs: |\n  # comment\n  _*.md\n  !_keep.md\n  /ops/\n  !.well-known\n\
        draft_docs: drafts/\nplugins:\n- exclude:\n    glob: ['*.tmp.md']\n";
    let site = create_site(
        &[
            ("mkdocs.yaml", config),
            ("src/index.md", "--8<-- \"src/_part.md\""),
        ],
        "README.md src/_part.md src/_keep.md src/ops/a.md src/x/ops/a.md src/x/drafts/a.md src/templates/a.md \
         src/x/a.tmp.md src/.well-known/a.md src/.private/a.md .well-known/a.md",
    );
    let parsed = parse_published(site.path());
    assert_eq!(
        list_page_paths(&parsed),
        [
            "src/.well-known/a.md",
            "src/_keep.md",
            "src/index.md",
            "src/x/ops/a.md"
        ]
    );
    assert!(format_page_at(&parsed, "src/index.md").ends_with("Text."));
    assert_eq!(
        parsed.format_warnings(),
        [
            "left out README.md: outside MkDocs' docs_dir",
            "left out src/templates/a.md: matched by `/templates/` in MkDocs' default exclusions",
            "left out src/x/drafts/a.md: matched by `drafts/` in draft_docs",
            "left out src/ops/a.md: matched by `/ops/` in exclude_docs",
            "left out src/_part.md: matched by `_*.md` in exclude_docs",
            "left out src/x/a.tmp.md: matched by `*.tmp.md` in the exclude plugin",
        ]
    );
}

#[test]
fn configuration_above_or_below_the_directory_applies() {
    for (config_path, config) in [
        ("repo/mkdocs.yml", "exclude_docs: /user/private.md"),
        (
            "repo/docs/conf.py",
            "extensions = ['myst_parser']\nexclude_patterns = ['user/private.md']",
        ),
    ] {
        let site = create_site(
            &[(config_path, config)],
            "notes.md repo/notes.md repo/docs/user/a.md repo/docs/user/private.md",
        );
        for (directory, expected) in [
            ("", "repo/docs/user/a.md"),
            ("repo", "docs/user/a.md"),
            ("repo/docs", "user/a.md"),
            ("repo/docs/user", "a.md"),
        ] {
            assert_eq!(
                list_published(&site.path().join(directory)),
                expected,
                "{config_path}"
            );
        }
    }
}

#[test]
fn unrelated_configuration_does_not_apply() {
    let site = create_site(
        &[
            ("mkdocs.yml", "exclude_docs: b.md"),
            ("docs/example/mkdocs.yml", "invalid: ["),
            ("docs/reframe/conf.py", "from reframe import *"),
            ("internal/mkdocs.yml", ""),
            ("docs/submodule/.git", ""),
        ],
        "docs/example/a.md docs/submodule/b.md internal/docs/a.md other/b.md",
    );
    assert_eq!(list_published(site.path()), "docs/example/a.md");
    assert_eq!(list_published(&site.path().join("other")), "b.md");
    assert_eq!(list_published(&site.path().join("docs/submodule")), "b.md");
}

#[test]
fn inherited_settings_are_merged() {
    let site = create_site(
        &[
            (
                "site/mkdocs.yml",
                "INHERIT: ../.base.yml\ndocs_dir: !ENV [DOCS, en]",
            ),
            (
                ".base.yml",
                "docs_dir: de\nx: &private b.md\nexclude_docs: *private",
            ),
        ],
        "site/de/a.md site/en/a.md site/en/b.md",
    );
    assert_eq!(list_published(&site.path().join("site")), "en/a.md");
}

#[test]
fn a_linked_directory_is_published_under_the_path_of_the_link() {
    let site = create_site(
        &[("mkdocs.yml", "exclude_docs: /common/b.md")],
        "docs/x/a.md shared/a.md shared/b.md",
    );
    symlink("../shared", site.path().join("docs/common")).unwrap();
    symlink("x", site.path().join("docs/y")).unwrap();
    symlink("..", site.path().join("docs/up")).unwrap();
    assert_eq!(list_published(site.path()), "docs/common/a.md docs/x/a.md");
}

#[test]
fn sphinx_exclusions_apply_and_fragments_stay_includable() {
    let config = "exec(open('version.py').read())\r\nexclude_patterns = [\r\n  'parts',  # fragments\r\n]\r\n\
        if not internal:\r\n    exclude_patterns.append('**/ops.rst')\r\n";
    let site = create_site(
        &[
            ("conf.py", config),
            ("index.rst", ".. include:: parts/a.rst"),
        ],
        "parts/a.rst x/ops.rst x/b.rst y/c.rst",
    );
    assert_eq!(list_published(site.path()), "index.rst x/b.rst y/c.rst");
    fs::write(
        site.path().join("conf.py"),
        format!("{config}include_patterns = ['x/**']"),
    )
    .unwrap();
    assert_eq!(list_published(site.path()), "x/b.rst");
}

#[test]
fn configuration_that_cannot_be_evaluated_is_an_error() {
    for (path, config, expected) in [
        ("mkdocs.yml", "a: 1\nb: c: d", "mkdocs.yml:2: invalid YAML"),
        (
            "mkdocs.yml",
            "exclude_docs: !ENV PRIVATE",
            "exclude_docs depends on the environment",
        ),
        (
            "mkdocs.yml",
            "draft_docs: [a.md]",
            "draft_docs must be a string",
        ),
        (
            "mkdocs.yml",
            "INHERIT: missing.yml",
            "missing.yml: No such file",
        ),
        (
            "mkdocs.yml",
            "INHERIT: mkdocs.yml",
            "INHERIT is nested more than 8 deep",
        ),
        (
            "mkdocs.yml",
            "docs_dir: missing",
            "docs_dir (by default `docs`) does not exist",
        ),
        (
            "mkdocs.yml",
            "plugins: {exclude: {regex: a}}",
            "regex option is not supported",
        ),
        (
            "conf.py",
            "\nexclude_patterns = load()",
            "conf.py:2: cannot tell which pages are published: exclude_patterns",
        ),
        (
            "conf.py",
            "include_patterns = load()",
            "conf.py:1: cannot tell which pages are published: include_patterns",
        ),
    ] {
        let site = create_site(&[(path, config)], "docs/a.md");
        let error = parse_directory(site.path(), PageSelection::Published, |_, _| {}).unwrap_err();
        assert!(error.to_string().contains(expected), "{config}: {error}");
    }
}

#[test]
fn private_files_are_not_reachable_through_links_or_includes() {
    let includes = "A\n\n--8<-- \"private.md\"\n--8<-- \"locked/a.md\"\n--8<-- \"link.md\"";
    let site = create_site(
        &[("index.md", includes)],
        "private.md group.md locked/a.md unlisted/a.md",
    );
    for (path, mode) in [
        ("private.md", 0o600),
        ("group.md", 0o640),
        ("locked", 0o750),
        ("unlisted", 0o711),
        ("", 0o700),
    ] {
        set_mode(&site.path().join(path), mode);
    }
    symlink("locked/a.md", site.path().join("link.md")).unwrap();
    symlink("../index.md", site.path().join("locked/link.md")).unwrap();

    let parsed = parse_published(site.path());
    assert_eq!(list_page_paths(&parsed), ["index.md", "unlisted/a.md"]);
    assert!(!format_page_at(&parsed, "index.md").contains("Text."));
    assert_eq!(
        format_warnings(&parsed)[2],
        "index.md:5: include \"link.md\" skipped: other users cannot read it"
    );
    assert_eq!(
        Vec::from_iter(parsed.excluded_pages.iter().map(|page| &page.path)),
        [
            "group.md",
            "link.md",
            "locked/a.md",
            "locked/link.md",
            "private.md"
        ]
    );
    let all = parse_directory(site.path(), PageSelection::All, |_, _| {}).unwrap();
    assert_eq!((all.pages.len(), all.format_warnings()), (7, vec![]));
}

#[test]
fn modes_are_compared_with_the_rest_of_the_tree() {
    for (umask, root_mode, expected) in [
        (0o027, 0o750, "x/a.md"),
        (0o077, 0o700, "private.md x/a.md"),
        (0o077, 0o755, ""),
    ] {
        let site = create_site(&[], "private.md x/a.md");
        apply_umask(site.path(), umask);
        set_mode(&site.path().join("private.md"), 0o600);
        set_mode(site.path(), root_mode);
        let parsed = parse_published(site.path());
        assert_eq!(
            list_page_paths(&parsed).join(" "),
            expected,
            "umask {umask:o}"
        );
        let last_warning = parsed.format_warnings().pop().unwrap();
        assert_eq!(
            last_warning.contains("world-readable"),
            !expected.is_empty()
        );
    }
}

#[test]
fn sphinx_publishes_only_its_source_suffixes() {
    for (config, expected) in [
        ("# extensions = ['myst_parser']", "index.rst"),
        (
            "extensions = []\nextensions.append('myst_parser')",
            "a.md index.rst",
        ),
        ("source_suffix = ['.rst', '.txt']", "b.txt index.rst"),
        (
            "source_suffix = {\n '.rst': 'restructuredtext',\n '.md': 'markdown'}",
            "a.md index.rst",
        ),
        ("source_suffix = '.txt'", "b.txt"),
    ] {
        let site = create_site(&[("conf.py", config)], "index.rst a.md b.txt c.html");
        assert_eq!(list_published(site.path()), expected, "{config}");
    }
    let site = create_site(
        &[("conf.py", ""), ("index.rst", ".. include:: b.txt")],
        "b.txt",
    );
    let parsed = parse_published(site.path());
    assert!(format_page_at(&parsed, "index.rst").ends_with("Text."));
    assert!(parsed.format_warnings()[0].starts_with("left out b.txt: Sphinx does not build"));
}

#[test]
fn mkdocs_file_elsewhere_in_the_repository_applies() {
    let site = create_site(
        &[
            (".git/HEAD", ""),
            (
                "config/en/mkdocs.yml",
                "docs_dir: ../../docs\nexclude_docs: internal.md",
            ),
            ("example/mkdocs.yml", "invalid: ["),
            ("other/mkdocs.yml", "exclude_docs: a.md"),
        ],
        "docs/a.md docs/internal.md other/docs/a.md",
    );
    assert_eq!(list_published(&site.path().join("docs")), "a.md");
}

#[test]
fn only_directive_is_read_if_an_html_build_publishes_it() {
    for (directive, is_published, warning_count) in [
        ("only:: html", true, 0),
        ("only:: not latex", true, 0),
        ("only:: internal or html", true, 0),
        ("only:: latex and internal", false, 0),
        ("only:: html and internal", false, 1),
        ("only:: not public", false, 1),
        ("ifconfig:: level in ('staff',)", false, 1),
    ] {
        let page = format!("Before.\n\n.. {directive}\n\n   Conditional.\n\nAfter.");
        let parsed = parse_published(create_site(&[("index.rst", &page)], "a.rst").path());
        let text = format_page_at(&parsed, "index.rst");
        assert_eq!(
            (
                text.contains("Conditional."),
                text.contains("After."),
                parsed.warnings.len()
            ),
            (is_published, true, warning_count),
            "{directive}"
        );
    }
}

#[test]
fn jinja_branch_is_read_if_it_is_known_to_be_published() {
    let macros = "plugins: [macros]\nextra: {staff: false, cluster: ridge}";
    for (config, body, expected, warning_count) in [
        (
            macros,
            "{% if staff %}\nXa\n{% else %}\nXb\n{% endif %}",
            "Xb",
            0,
        ),
        (
            macros,
            "{%- if cluster == 'ridge' -%}Xa{% else %}Xb{% endif %} Xc",
            "XaXc",
            0,
        ),
        (
            macros,
            "{% if staff %}Xa{% elif not staff %}Xb{% else %}Xc{% endif %}",
            "Xb",
            0,
        ),
        (
            macros,
            "{% if staff %}\n{% if cluster %}Xa{% else %}Xb{% endif %}\nXc\n{% endif %}",
            "",
            0,
        ),
        (
            macros,
            "{% if staff %}\n--8<-- \"part.md\"\n{% endif %}",
            "",
            0,
        ),
        (
            macros,
            "{% if undefined %}\nXa\n{% else %}\nXb\n{% endif %}",
            "",
            1,
        ),
        (
            macros,
            "{% if cluster\n and staff %}\nXa\n{% endif %}",
            "",
            1,
        ),
        (
            macros,
            "{% raw %}\n```\n{% if staff %}Xa{% endif %}\n```\n{% endraw %}",
            "Xa",
            0,
        ),
        ("", "{% if staff %}Xa{% endif %}", "", 1),
        (
            "",
            "`{% if a %}` Xa\n\n```\n{% if staff %}Xb{% endif %}\n```",
            "XaXb",
            0,
        ),
    ] {
        let page = format!("Before.\n\n{body}\n\nAfter.");
        let files = [
            ("mkdocs.yml", config),
            ("docs/index.md", &page),
            ("docs/part.md", "Xa"),
        ];
        let parsed = parse_published(create_site(&files, "docs/a.md").path());
        let text = format_page_at(&parsed, "docs/index.md");
        let markers: String = ["Xa", "Xb", "Xc"]
            .into_iter()
            .filter(|marker| text.contains(marker))
            .collect();
        assert_eq!(
            (&*markers, text.contains("After."), parsed.warnings.len()),
            (expected, true, warning_count),
            "{body}"
        );
    }
}

/// Sets an ACL that grants everyone read and search access, and user 1 `user_permissions`.
fn set_acl(path: &Path, user_permissions: u8) {
    let mut attribute = vec![2, 0, 0, 0];
    for (tag, permissions) in [
        (0x01, 7),
        (0x02, user_permissions),
        (0x04, 5),
        (0x10, 5),
        (0x20, 5),
    ] {
        attribute.extend([tag, 0, permissions, 0, 1, 0, 0, 0]);
    }
    let flags = rustix::fs::XattrFlags::empty();
    rustix::fs::setxattr(path, "system.posix_acl_access", &attribute, flags).unwrap();
}

#[test]
fn acl_that_denies_access_makes_a_file_private() {
    let site = create_site(&[], "denied.md granted.md locked/a.md");
    for (path, permissions) in [("denied.md", 0), ("granted.md", 4), ("locked", 4)] {
        set_acl(&site.path().join(path), permissions);
    }
    assert_eq!(list_published(site.path()), "granted.md");
}
