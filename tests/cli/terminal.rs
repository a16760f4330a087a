//! Runs a program on a real pseudo-terminal. Every step waits for output, so no test depends on
//! speed.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use rexpect::process::{PtyProcess, Signal, WaitStatus};

use crate::harness::Sandbox;

/// Only a failing test reaches this timeout.
const TIMEOUT: Duration = Duration::from_secs(90);

pub struct Terminal {
    process: PtyProcess,
    input: File,
    output_chunks: Receiver<Vec<u8>>,
    buffer: Vec<u8>,
}

impl Sandbox {
    /// Builds a command that runs `line` with `sh` on an 80x24 xterm, with the system's programs
    /// and `sask` on `PATH`.
    pub fn build_terminal_command(&self, line: &str) -> Command {
        let directory = std::path::Path::new(crate::harness::SASK).parent().unwrap();
        let system_path = std::env::var_os("PATH").unwrap_or_default();
        let path = [self.bin(), directory.to_owned()]
            .into_iter()
            .chain(std::env::split_paths(&system_path));
        let mut command = self.build_command("/bin/sh");
        command
            .arg("-c")
            .arg(format!("stty cols 80 rows 24 echo; {line}"))
            .stdin(Stdio::inherit());
        command
            .env("PATH", std::env::join_paths(path).unwrap())
            .env("TERM", "xterm")
            .env_remove("COLUMNS");
        command
    }
}

impl Terminal {
    pub fn start(command: Command) -> Self {
        let process = PtyProcess::new(command).unwrap();
        let (input, mut output) = (
            process.get_file_handle().unwrap(),
            process.get_file_handle().unwrap(),
        );
        let (sender, output_chunks) = mpsc::channel();
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut bytes)
                && sender.send(bytes[..length].to_vec()).is_ok()
            {}
        });
        Self {
            process,
            input,
            output_chunks,
            buffer: Vec::new(),
        }
    }

    pub fn send_keys(&mut self, keys: impl AsRef<[u8]>) {
        self.input.write_all(keys.as_ref()).unwrap();
    }

    /// Reads the raw output up to the end of `text`.
    #[track_caller]
    pub fn read_raw_until(&mut self, text: &str) -> String {
        loop {
            if let Some(index) = self
                .buffer
                .windows(text.len())
                .position(|window| window == text.as_bytes())
            {
                return String::from_utf8_lossy(self.buffer.drain(..index + text.len()).as_slice())
                    .into_owned();
            }
            match self.output_chunks.recv_timeout(TIMEOUT) {
                Ok(bytes) => self.buffer.extend(bytes),
                Err(error) => panic!(
                    "no {text:?} ({error}) in:\n{:?}",
                    String::from_utf8_lossy(&self.buffer)
                ),
            }
        }
    }

    /// Reads the output up to the end of `text`, without carriage returns and control sequences.
    #[track_caller]
    pub fn read_until(&mut self, text: &str) -> String {
        let raw = self.read_raw_until(text).replace('\r', "");
        let mut pieces = raw.split("\x1b[");
        let first = pieces.next();
        let after_sequence =
            pieces.filter_map(|piece| Some(piece.split_once(|c| ('@'..='~').contains(&c))?.1));
        first.into_iter().chain(after_sequence).collect()
    }

    /// Waits for the program to end, and returns its exit status.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> i32 {
        let end = std::iter::repeat_with(|| self.output_chunks.recv_timeout(TIMEOUT))
            .find_map(Result::err);
        assert_eq!(
            end,
            Some(mpsc::RecvTimeoutError::Disconnected),
            "the program is still running"
        );
        match self.process.wait().unwrap() {
            WaitStatus::Exited(_, code) => code,
            other => panic!("the program ended with {other:?}"),
        }
    }
}

impl Drop for Terminal {
    /// An interactive shell ignores the SIGTERM that `PtyProcess` sends.
    fn drop(&mut self) {
        if self.process.status() == Some(WaitStatus::StillAlive) {
            let _ = self
                .process
                .signal(Signal::SIGKILL)
                .and_then(|()| self.process.wait());
        }
    }
}
