//! A `mkdocs.yml` and a Sphinx `conf.py`: no page is both packed and reported as excluded.
#![no_main]

use sask_fuzz::write_temporary_file;
use sask_index_build::markup::{PageSelection, parse_directory};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A path may lead out of the temporary directory, and a run must depend on its input alone.
    let has_path_key = text.contains("docs_dir") || text.contains("INHERIT");
    if has_path_key && (text.contains(['/', '\\', '!']) || text.contains("..")) {
        return;
    }
    for (configuration, pages) in [
        (
            "mkdocs/mkdocs.yml",
            ["mkdocs/docs/a.md", "mkdocs/docs/b/c.md"],
        ),
        ("sphinx/conf.py", ["sphinx/a.rst", "sphinx/b/c.rst"]),
    ] {
        for page in pages {
            write_temporary_file(page, b"Title\n=====\n\nSome text.\n");
        }
        let path = write_temporary_file(configuration, text.as_bytes());
        let directory = path.parent().unwrap();
        let Ok(site) = parse_directory(directory, PageSelection::Published, |_, _| ()) else {
            continue;
        };
        assert!(
            site.pages.len() + site.excluded_pages.len() <= pages.len(),
            "{site:?}"
        );
    }
});
