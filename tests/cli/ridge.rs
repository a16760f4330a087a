//! A mock login node of the invented cluster in `tests/fixtures/ridge`. Mocks of Slurm's commands
//! print the files in the current directory, and log each call.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::harness::{ProcessOutput, Sandbox};

pub const FILES: [&str; 6] = [
    "slurm.conf",
    "config.txt",
    "nodes.txt",
    "partitions.txt",
    "qos.txt",
    "assoc.txt",
];
/// The calls of one refresh: three of scontrol, four of sacctmgr.
pub const CALLS_PER_REFRESH: usize = 7;

pub struct MockCluster(Sandbox);

impl Deref for MockCluster {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl MockCluster {
    pub fn new() -> Self {
        let ridge = Self(Sandbox::new());
        for name in FILES {
            ridge.write(
                name,
                fs::read(
                    Path::new(env!("CARGO_MANIFEST_DIR"))
                        .join("tests/fixtures/ridge")
                        .join(name),
                )
                .unwrap(),
            );
        }
        set_age(&ridge.path("slurm.conf"), 1000);
        ridge.write("calls", "");
        ridge.install_stub(
            "id",
            "echo 'uid=1500(annika) gid=100(users) groups=100(users),300(geo lab)'",
        );
        ridge.install_working_mocks();
        ridge
    }

    /// Installs mocks of Slurm's commands that succeed.
    pub fn install_working_mocks(&self) {
        self.install_mock(
            "scontrol",
            r#"case "$*" in *config) cat config.txt;; *node) cat nodes.txt;; *) cat partitions.txt;; esac"#,
        );
        let user = r"printf 'User|Def Acct\nannika|geo\n'";
        self.install_mock(
            "sacctmgr",
            &format!(
                r#"case "$*" in *qos) cat qos.txt;; *assoc*) cat assoc.txt;; *) {user};; esac"#
            ),
        );
    }

    /// A command that logs its call and then runs `script`.
    pub fn install_mock(&self, name: &str, script: &str) {
        self.install_stub(name, &format!("echo {name} \"$*\" >> calls\n{script}"));
    }

    /// Returns and clears the call log.
    pub fn take_calls(&self) -> Vec<String> {
        let log = self.read("calls");
        self.write("calls", "");
        log.lines().map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn replace_in_file(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} has no `{from}`");
        self.write(name, text.replace(from, to));
    }

    /// Gives a command the environment of a login node.
    pub fn add_login_environment<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("SLURM_CONF", self.path("slurm.conf"))
            .env("XDG_RUNTIME_DIR", self.path("run"))
    }

    /// Runs sask with Slurm set up.
    pub fn run_on_login_node(&self, arguments: &str) -> ProcessOutput {
        self.run_with_variables(&[], arguments)
    }

    pub fn run_with_variables(&self, variables: &[(&str, &str)], arguments: &str) -> ProcessOutput {
        ProcessOutput::from_command(
            self.add_login_environment(&mut self.build_sask_command(arguments))
                .envs(variables.iter().copied()),
        )
    }

    /// The files in the user's cache with this extension.
    pub fn list_cache_files(&self, extension: &str) -> Vec<PathBuf> {
        let paths = fs::read_dir(self.home().join(".cache/sask"))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path());
        paths
            .filter(|path| path.extension().is_some_and(|actual| actual == extension))
            .collect()
    }

    /// Makes the cache's files with this extension `hours` old.
    pub fn set_cache_age(&self, extension: &str, hours: u64) {
        let files = self.list_cache_files(extension);
        assert!(!files.is_empty(), "there is no .{extension} file");
        files.iter().for_each(|path| set_age(path, hours));
    }
}

pub fn set_age(path: &Path, hours: u64) {
    File::open(path)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_hours(hours))
        .unwrap();
}
