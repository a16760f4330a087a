//! A `slurm.conf`, through its `site.toml` to answers.
#![no_main]

use sask::slurm::import::from_files::ImportFiles;
use sask_fuzz::{assert_import_is_stable, write_temporary_file};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // An include may name a file anywhere, and a run must depend on its input alone.
    let text = String::from_utf8_lossy(data).to_lowercase();
    if text.starts_with('\u{fffd}') || text.contains("include") && text.contains('/') {
        return;
    }
    write_temporary_file(
        "nodes.conf",
        b"NodeName=extra[1-2] CPUs=8 RealMemory=9000\n",
    );
    assert_import_is_stable(&ImportFiles {
        slurm_conf: Some(write_temporary_file("slurm.conf", data)),
        ..ImportFiles::default()
    });
});
