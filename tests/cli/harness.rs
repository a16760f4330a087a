//! Runs the binary in its own working and home directories, with a fixed environment and no Slurm.

use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const SASK: &str = env!("CARGO_BIN_EXE_sask");

/// A temporary directory that contains `home/`, `bin/` (all of `PATH`) and `work/` (the working
/// directory).
pub struct Sandbox {
    root: TempDir,
}

/// The result of a finished process.
#[derive(Debug)]
pub struct ProcessOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `sask ARGUMENTS` in a new sandbox. The arguments are split as a shell would.
pub fn sask(arguments: &str) -> ProcessOutput {
    Sandbox::new().run(arguments)
}

/// Calls `poll` until it returns a value. The timeout is long because it only ends a failed test.
#[track_caller]
pub fn wait_until<T>(description: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(180);
    while Instant::now() < deadline {
        if let Some(value) = poll() {
            return value;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    panic!("timed out waiting for {description}");
}

impl Sandbox {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        for directory in ["home", "bin", "work"] {
            fs::create_dir(root.path().join(directory)).unwrap();
        }
        Self { root }
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    pub fn bin(&self) -> PathBuf {
        self.root.path().join("bin")
    }

    /// The path of `name` in the working directory.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    /// Writes a file, and creates its parent directories.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Installs a shell script on `PATH` as a stub for a program such as `scontrol`.
    pub fn install_stub(&self, name: &str, script: &str) {
        let source = self.root.path().join("program");
        fs::write(
            &source,
            format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"),
        )
        .unwrap();
        // A file that this process writes can be open in another test's fork, and exec then fails
        // with ETXTBSY.
        let status = Command::new("install")
            .arg(source)
            .arg(self.bin().join(name))
            .status();
        assert!(status.unwrap().success());
    }

    /// Builds a command with the sandbox's working directory and environment: 80 columns and UTF-8.
    pub fn build_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .stdin(Stdio::null())
            .env_clear();
        command
            .env("HOME", self.home())
            .env("PATH", self.bin())
            .env("LANG", "C.UTF-8")
            .env("COLUMNS", "80");
        // Hide the machine's own Slurm, and any cache in its /tmp.
        command
            .env("SLURM_CONF", self.root.path().join("no-slurm.conf"))
            .env("TMPDIR", self.root.path());
        command
    }

    /// Builds `sask ARGUMENTS`, to adjust and then run.
    pub fn build_sask_command(&self, arguments: &str) -> Command {
        let mut command = self.build_command(SASK);
        command.args(shlex::split(arguments).expect("quotes are balanced"));
        command
    }

    pub fn run(&self, arguments: &str) -> ProcessOutput {
        ProcessOutput::from_command(&mut self.build_sask_command(arguments))
    }

    pub fn run_with_stdin(&self, input: impl AsRef<[u8]>, arguments: &str) -> ProcessOutput {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref())
            .and_then(|()| file.rewind())
            .unwrap();
        ProcessOutput::from_command(self.build_sask_command(arguments).stdin(file))
    }

    /// The JSON answer to `question`, which is passed as one verbatim argument.
    pub fn ask(&self, site: &str, question: &str) -> serde_json::Value {
        ProcessOutput::from_command(
            self.build_sask_command("--json")
                .args(["--site", site, "ask", "--", question]),
        )
        .parse_json()
    }
}

impl ProcessOutput {
    pub fn from_command(command: &mut Command) -> Self {
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let decode_output = |bytes| String::from_utf8(bytes).expect("output is UTF-8");
        let (stdout, stderr) = (decode_output(output.stdout), decode_output(output.stderr));
        let code = output
            .status
            .code()
            .unwrap_or_else(|| panic!("{}\n{stderr}", output.status));
        Self {
            code,
            stdout,
            stderr,
        }
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn assert_exit_code(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn parse_json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
