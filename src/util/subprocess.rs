//! Runs a subprocess with a timeout, in a process group of its own so that the timeout also
//! terminates the children of a wrapper script.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpgid};
use wait_timeout::ChildExt;

use super::signals::SignalDeferral;

/// The records of 100,000 nodes take about 90 MB.
const MAX_OUTPUT_BYTES: u64 = 128 << 20;
const MAX_MESSAGE_CHARS: usize = 300;
/// The longest delay between a termination signal and the end of the subprocess.
const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A process in uninterruptible sleep, as on an unreachable file server, outlives SIGKILL.
const REAP_TIMEOUT: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("{program} is not on the PATH")]
    Missing { program: String },
    #[error("{program} timed out")]
    TimedOut { program: String },
    /// This process received a termination signal, and its handler returned.
    #[error("{program} was interrupted")]
    Interrupted { program: String },
    /// `message` is the last line that the program printed, or else its exit status.
    #[error("{program} failed: {message}")]
    Failed { program: String, message: String },
}

/// The exit status and output of a finished subprocess.
#[derive(Debug)]
pub struct SubprocessOutput {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// The standard output of `command`, if it exits with status 0 within `timeout`.
pub fn read_stdout(command: &mut Command, timeout: Duration) -> Result<String, RunError> {
    let SubprocessOutput {
        status,
        stdout,
        stderr,
    } = capture_output(command, timeout)?;
    if status.success() {
        return Ok(stdout);
    }
    // Some programs, such as scontrol, report errors on standard output.
    let last_line = (stdout.lines().chain(stderr.lines()))
        .map(str::trim)
        .rfind(|line| !line.is_empty());
    Err(RunError::Failed {
        program: get_program_name(command),
        message: last_line.map_or_else(
            || status.to_string(),
            |line| line.chars().take(MAX_MESSAGE_CHARS).collect(),
        ),
    })
}

/// Runs `command` to completion, whatever its exit status. Its process group is killed after
/// `timeout`, or when this process receives a termination signal.
pub fn capture_output(
    command: &mut Command,
    timeout: Duration,
) -> Result<SubprocessOutput, RunError> {
    let deadline = Instant::now() + timeout;
    // The terminal sends Ctrl-C only to the foreground process group, which the child leaves.
    let signals = SignalDeferral::start();
    command
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let result = command.spawn().and_then(|mut child| {
        collect_output(&mut child, deadline, &signals).inspect_err(|_| kill_and_reap(&mut child))
    });
    result.map_err(|error| {
        let program = get_program_name(command);
        match error.kind() {
            io::ErrorKind::NotFound => RunError::Missing { program },
            io::ErrorKind::TimedOut => RunError::TimedOut { program },
            io::ErrorKind::Interrupted => RunError::Interrupted { program },
            _ => RunError::Failed {
                program,
                message: error.to_string(),
            },
        }
    })
}

/// Kills the process group of `child`, which must not have been reaped, so that its id is still valid.
fn kill_and_reap(child: &mut Child) {
    let (group, deadline) = (Pid::from_child(child), Instant::now() + REAP_TIMEOUT);
    // A container's init process may never reap the group's orphans, so this process adopts them.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    let _ = kill_process_group(group, Signal::KILL);
    if let Ok(Some(_)) = child.wait_timeout(REAP_TIMEOUT) {
        while waitpgid(group, WaitOptions::NOHANG).is_ok() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn get_program_name(command: &Command) -> String {
    command.get_program().to_string_lossy().into_owned()
}

fn collect_output(
    child: &mut Child,
    deadline: Instant,
    signals: &SignalDeferral,
) -> io::Result<SubprocessOutput> {
    let stdout = spawn_reader(child.stdout.take().expect("stdout is piped"))?;
    let stderr = spawn_reader(child.stderr.take().expect("stderr is piped"))?;
    Ok(SubprocessOutput {
        stdout: poll_until(deadline, signals, |timeout| {
            stdout.recv_timeout(timeout).ok()
        })?,
        stderr: poll_until(deadline, signals, |timeout| {
            stderr.recv_timeout(timeout).ok()
        })?,
        status: poll_until(deadline, signals, |timeout| {
            child.wait_timeout(timeout).transpose()
        })?,
    })
}

/// Calls `wait` with short timeouts until it returns a result, a signal arrives or `deadline` passes.
fn poll_until<T>(
    deadline: Instant,
    signals: &SignalDeferral,
    mut wait: impl FnMut(Duration) -> Option<io::Result<T>>,
) -> io::Result<T> {
    loop {
        let remaining = deadline.saturating_duration_since(Instant::now());
        if signals.is_pending() {
            return Err(io::ErrorKind::Interrupted.into());
        } else if let Some(result) = wait(remaining.min(SIGNAL_POLL_INTERVAL)) {
            return result;
        } else if remaining.is_zero() {
            return Err(io::ErrorKind::TimedOut.into());
        }
    }
}

/// Reads `pipe` to its end on another thread.
fn spawn_reader(pipe: impl Read + Send + 'static) -> io::Result<Receiver<io::Result<String>>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(read_pipe(pipe)))?;
    Ok(receiver)
}

fn read_pipe(pipe: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    if pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)? as u64 == MAX_OUTPUT_BYTES {
        return Err(io::Error::other(format!(
            "its output exceeds {} MiB",
            MAX_OUTPUT_BYTES >> 20
        )));
    }
    Ok(String::from_utf8_lossy_owned(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG_TIMEOUT: Duration = Duration::from_mins(5);

    fn run_script(script: &str, timeout: Duration) -> Result<String, RunError> {
        read_stdout(Command::new("sh").args(["-c", script]), timeout)
    }

    #[test]
    fn returns_stdout_only_for_exit_status_zero() {
        assert_eq!(
            run_script("echo complete", LONG_TIMEOUT).unwrap(),
            "complete\n"
        );
        let error = run_script("echo partial; echo no controller >&2; exit 1", LONG_TIMEOUT);
        assert_eq!(error.unwrap_err().to_string(), "sh failed: no controller");
        let missing = read_stdout(&mut Command::new("no-such-program"), LONG_TIMEOUT);
        assert!(matches!(missing, Err(RunError::Missing { .. })));
    }

    #[test]
    fn times_out_with_open_or_closed_pipes() {
        for script in [
            "echo partial; exec sleep 600",
            "exec sleep 600 >&- 2>&-",
            "sleep 600 &",
        ] {
            let result = run_script(script, Duration::from_millis(100));
            assert!(
                matches!(result, Err(RunError::TimedOut { .. })),
                "{result:?}"
            );
        }
    }
}
