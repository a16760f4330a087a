use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use sask_index_build::markup::PageSelection::Published;
use sask_index_build::markup::parse_directory;

use crate::{create_directory, format_page_at, format_warnings, list_page_paths, parse_files};

#[test]
fn parses_only_page_files() {
    let names = [
        "b.MD",
        "a/c.rst",
        "d.txt",
        ".e.md",
        ".git/f.md",
        "LICENSE.txt",
        "g.png",
        "_build/h.html",
    ];
    let mut progress = Vec::new();
    let parsed = parse_directory(
        create_directory(&names.map(|name| (name, "Some text."))).path(),
        Published,
        |parsed_count, total_count| progress.push((parsed_count, total_count)),
    )
    .unwrap();
    assert_eq!(list_page_paths(&parsed), ["a/c.rst", "b.MD", "d.txt"]);
    assert_eq!(progress, [(1, 3), (2, 3), (3, 3)]);
}

#[test]
fn never_reads_outside_the_directory() {
    let directory = create_directory(&[
        ("private/key.md", "SECRET"),
        ("site/.env", "SECRET"),
        ("site/real.md", "Text"),
    ]);
    let (site, key) = (
        directory.path().join("site"),
        directory.path().join("private/key.md"),
    );
    symlink(&key, site.join("file.md")).unwrap();
    symlink("../private", site.join("dir")).unwrap();
    symlink(".", site.join("loop")).unwrap();
    symlink("real.md", site.join("same.md")).unwrap();
    let targets = [
        "../private/key.md",
        "dir/key.md",
        ".env",
        key.to_str().unwrap(),
    ];
    fs::write(
        site.join("a.md"),
        targets
            .map(|target| format!("--8<-- \"{target}\"\n"))
            .concat(),
    )
    .unwrap();
    fs::write(
        site.join("b.rst"),
        targets
            .map(|target| format!(".. literalinclude:: {target}\n"))
            .concat(),
    )
    .unwrap();

    let parsed = parse_directory(&site, Published, |_, _| {}).unwrap();
    assert_eq!(list_page_paths(&parsed), ["real.md", "same.md"]);
    assert_eq!(parsed.warnings.len(), 10);
    assert_eq!(
        format_warnings(&parsed)[..5],
        [
            "dir: skipped: it is outside the directory",
            "file.md: skipped: it is outside the directory",
            "a.md:1: include \"../private/key.md\" skipped: it is outside the directory",
            "a.md:2: include \"dir/key.md\" skipped: it is outside the directory",
            "a.md:3: include \".env\" skipped: it is hidden",
        ]
    );
}

#[test]
fn a_missing_or_circular_include_is_reported_and_skipped() {
    let parsed = parse_files(&[
        (
            "a.rst",
            "A\n\n.. include:: b.inc\n.. include:: gone.rst\n\nEnd",
        ),
        ("b.inc", "B\n\n.. include:: a.rst"),
    ]);
    assert_eq!(format_page_at(&parsed, "a.rst"), "# A @1 #a\nA\nB\nEnd");
    assert_eq!(
        format_warnings(&parsed),
        [
            "a.rst:3: include \"a.rst\" skipped: it includes itself",
            "a.rst:4: include \"gone.rst\" skipped: no such file",
        ]
    );
}

#[test]
fn unreadable_page_is_reported_and_skipped() {
    let directory = create_directory(&[("binary.md", "a\0b"), ("good.md", "Text")]);
    symlink("nowhere", directory.path().join("dangling.md")).unwrap();
    let _socket =
        std::os::unix::net::UnixListener::bind(directory.path().join("socket.md")).unwrap();
    fs::write(
        directory.path().join(OsStr::from_bytes(b"k\xf6ln\n.md")),
        b"K\xf6ln",
    )
    .unwrap();
    let parsed = parse_directory(directory.path(), Published, |_, _| {}).unwrap();
    assert_eq!(list_page_paths(&parsed), ["good.md", "k%F6ln%0A.md"]);
    assert_eq!(
        format_warnings(&parsed),
        [
            "binary.md: skipped: it is not a text file",
            "dangling.md: skipped: no such file",
            "socket.md: skipped: it is not a text file",
            "k%F6ln%0A.md: some bytes are not UTF-8 and were replaced; save the page as UTF-8",
        ]
    );
}
