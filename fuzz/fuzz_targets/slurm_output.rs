//! The output of `scontrol` and `sacctmgr`, through its `site.toml` to answers. The input is five
//! files with a form feed between them.
#![no_main]

use sask::slurm::import::from_files::ImportFiles;
use sask_fuzz::{assert_import_is_stable, write_temporary_file};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut texts = data.split(|byte| *byte == b'\x0c');
    let [partitions, nodes, config, qos, associations] =
        ["partitions", "nodes", "config", "qos", "assoc"].map(|name| {
            texts
                .next()
                .filter(|text| !text.is_empty())
                .map(|text| write_temporary_file(name, text))
        });
    assert_import_is_stable(&ImportFiles {
        slurm_conf: None,
        config,
        partitions,
        nodes,
        qos,
        associations,
    });
});
