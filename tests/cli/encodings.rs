//! Unusual text encodings and line endings are parsed correctly or rejected.

use crate::harness::Sandbox;
use crate::ridge::{FILES, MockCluster};

#[test]
fn piped_utf_16_is_rejected() {
    let text = "\u{feff}2 gpus for 3h\n4 gpus for 1h\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    let run = Sandbox::new()
        .run_with_stdin(Vec::from_iter(text), "--site dachs --line")
        .assert_exit_code(2);
    assert!(
        run.stdout.is_empty() && run.stderr.contains("save it as UTF-8"),
        "{run:?}"
    );
}

#[test]
fn combining_accent_does_not_start_an_option() {
    let line = |name| {
        Sandbox::new().ask("dachs", &format!("2 gpus for 1 hour, {name}"))["command"].clone()
    };
    assert!(line("René-Descartes").is_string());
    assert_eq!(line("Rene\u{301}-Descartes"), line("René-Descartes"));
}

#[test]
fn import_accepts_cr_line_endings() {
    let ridge = MockCluster::new();
    let import = |out: &str| {
        [
            "--slurm-conf slurm.conf",
            "--nodes nodes.txt --partitions partitions.txt --qos qos.txt",
        ]
        .map(|files| {
            let directory = format!("{out}{}", files.len());
            ridge
                .run(&format!("site import -o {directory} {files}"))
                .assert_exit_code(0);
            ridge.read(format!("{directory}/site.toml"))
        })
    };
    let clean = import("clean");
    FILES
        .iter()
        .for_each(|name| ridge.replace_in_file(name, "\n", "\r"));
    assert_eq!(import("saved"), clean);
}
