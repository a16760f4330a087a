//! A signal or a full disk during a write leaves the old file unchanged.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use crate::harness::SASK;
use crate::ridge::MockCluster;

/// Runs sask with a file size limit of 512 bytes. A larger write raises SIGXFSZ or, if that is
/// ignored, fails as on a full disk. Without the limit, the same command replaces `file`.
#[track_caller]
fn assert_write_is_atomic(
    ridge: &MockCluster,
    file: &Path,
    arguments: &str,
    status_when_full: i32,
    prepare: impl Fn(),
) {
    let old = fs::read(file).unwrap();
    let list_siblings = || {
        fs::read_dir(file.parent().unwrap())
            .unwrap()
            .map(|entry| entry.unwrap().file_name())
    };
    let run = |setup: &str| {
        prepare();
        let script = format!("ulimit -c 0; {setup}; exec \"$0\" {arguments}");
        ridge
            .add_login_environment(ridge.build_command("/bin/sh").args(["-c", &script, SASK]))
            .output()
            .unwrap()
    };

    let full = run("trap '' XFSZ; ulimit -f 1");
    assert_eq!(full.status.code(), Some(status_when_full), "{full:?}");
    assert!(
        status_when_full == 0 || String::from_utf8_lossy(&full.stderr).contains("File too large")
    );
    assert!(
        fs::read(file).unwrap() == old,
        "a full disk changed the file"
    );
    assert!(!list_siblings().any(|name| name.as_encoded_bytes().starts_with(b".sask-")));

    assert_eq!(run("ulimit -f 1").status.signal(), Some(libc::SIGXFSZ));
    assert!(fs::read(file).unwrap() == old, "a kill changed the file");

    let unlimited = run(":");
    assert!(fs::read(file).unwrap() != old, "{unlimited:?}");
}

#[test]
fn import_is_atomic() {
    let (ridge, import) = (
        MockCluster::new(),
        "site import -o out --slurm-conf slurm.conf",
    );
    ridge.run(import).assert_exit_code(0);
    ridge.replace_in_file("slurm.conf", "MaxArraySize=501", "MaxArraySize=601");
    assert_write_is_atomic(&ridge, &ridge.path("out/site.toml"), import, 2, || ());
}

#[test]
fn build_is_atomic() {
    let (ridge, build) = (MockCluster::new(), "site build pages -o out.sask");
    ridge.write("pages/a.md", "# Old\n\nText.\n");
    ridge.run(build).assert_exit_code(0);
    ridge.write("pages/b.md", "# New\n\nText.\n");
    assert_write_is_atomic(&ridge, &ridge.path("out.sask"), build, 2, || ());
}

#[test]
fn fix_is_atomic() {
    let ridge = MockCluster::new();
    let script = ridge.write(
        "job.sh",
        format!("#!/bin/bash\r\n{}", "echo a\r\n".repeat(200)),
    );
    assert_write_is_atomic(&ridge, &script, "--site all check --fix job.sh", 2, || ());
}

#[test]
fn cache_refresh_is_atomic() {
    let ridge = MockCluster::new();
    ridge.run_on_login_node("partitions").assert_exit_code(0);
    ridge.replace_in_file("config.txt", "501", "601");
    // The call log would be the first file to exceed the limit.
    fs::remove_file(ridge.path("calls")).unwrap();
    std::os::unix::fs::symlink("/dev/null", ridge.path("calls")).unwrap();
    let cache = ridge.list_cache_files("facts").remove(0);
    assert_write_is_atomic(&ridge, &cache, "partitions", 0, || {
        for entry in fs::read_dir(cache.parent().unwrap()).unwrap() {
            let old_timestamp = std::time::SystemTime::now() - std::time::Duration::from_hours(48);
            fs::File::open(entry.unwrap().path())
                .unwrap()
                .set_modified(old_timestamp)
                .unwrap();
        }
    });
}
