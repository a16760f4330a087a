//! Times whole processes alternately with `/bin/true`, so that a change in machine load affects
//! both.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::{FromRawFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const MIN_DURATION: Duration = Duration::from_secs(1);
const MIN_ROUNDS: usize = 5;

/// One command to time.
pub struct BenchmarkCase {
    pub command: Command,
    /// A file for standard input.
    pub input: Option<PathBuf>,
    /// Restores the input files before each run, outside the timed interval.
    pub reset: Option<Box<dyn Fn()>>,
    /// If set, the command runs on a pseudo-terminal and is timed until this text appears.
    pub prompt: Option<&'static str>,
}

impl From<Command> for BenchmarkCase {
    fn from(command: Command) -> Self {
        Self {
            command,
            input: None,
            reset: None,
            prompt: None,
        }
    }
}

pub struct Timing {
    pub median: Duration,
    pub baseline: Duration,
}

impl Timing {
    pub fn ratio(&self) -> f64 {
        self.median.as_secs_f64() / self.baseline.as_secs_f64()
    }
}

impl BenchmarkCase {
    /// Prepares a run.
    fn prepare_command(&mut self) -> &mut Command {
        self.reset.iter().for_each(|reset| reset());
        self.command.stdin(
            self.input
                .as_ref()
                .map_or_else(Stdio::null, |path| File::open(path).unwrap().into()),
        )
    }

    /// The standard output and standard error of one run, to verify that the timed runs do the
    /// work.
    pub fn capture_output(&mut self) -> String {
        let output = self
            .prepare_command()
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    }

    /// The peak resident memory in MB. GNU time is the parent, since a child inherits its parent's peak.
    pub fn measure_peak_memory(&mut self) -> f64 {
        let report = tempfile::NamedTempFile::new().unwrap();
        let measured = self.prepare_command();
        let mut timed = Command::new("/usr/bin/time");
        timed
            .args(["--quiet", "--format=%M", "--output"])
            .arg(report.path())
            .arg(measured.get_program())
            .args(measured.get_args());
        timed.env_clear().envs(
            measured
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        timed.current_dir(measured.get_current_dir().unwrap());
        Self {
            command: timed,
            input: self.input.clone(),
            reset: None,
            prompt: None,
        }
        .capture_output();
        fs::read_to_string(report.path())
            .unwrap()
            .trim()
            .parse::<f64>()
            .unwrap()
            / 1000.0
    }

    fn time_one_run(&mut self) -> Duration {
        let prompt = self.prompt;
        let command = self
            .prepare_command()
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let Some(prompt) = prompt else {
            let start = Instant::now();
            command.status().unwrap();
            return start.elapsed();
        };
        let (mut master, slave) = open_pseudo_terminal();
        command
            .stdin(slave.try_clone().unwrap())
            .stdout(slave.try_clone().unwrap())
            .stderr(slave);
        let (start, mut output, mut chunk) = (Instant::now(), Vec::<u8>::new(), [0; 4096]);
        let mut child = command.spawn().unwrap();
        while !output
            .windows(prompt.len())
            .any(|window| window == prompt.as_bytes())
        {
            let length = master.read(&mut chunk).unwrap();
            output.extend(&chunk[..length]);
        }
        let time = start.elapsed();
        child.kill().and_then(|()| child.wait()).unwrap();
        time
    }

    pub fn measure_time(&mut self) -> Timing {
        let mut baseline_case = Command::new("/bin/true");
        baseline_case.env_clear().envs(
            self.command
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        baseline_case.current_dir(self.command.get_current_dir().unwrap());
        let mut baseline_case = Self::from(baseline_case);
        let (start, mut measured, mut baseline) = (Instant::now(), Vec::new(), Vec::new());
        while measured.len() < MIN_ROUNDS || start.elapsed() < MIN_DURATION {
            baseline.push(baseline_case.time_one_run());
            measured.push(self.time_one_run());
        }
        Timing {
            median: compute_median(measured),
            baseline: compute_median(baseline),
        }
    }
}

fn compute_median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn open_pseudo_terminal() -> (File, OwnedFd) {
    let size = libc::winsize {
        ws_row: 24,
        ws_col: 80,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    let (mut master, mut slave) = (0, 0);
    // SAFETY: the pointers are valid or null as openpty allows, and it returns two descriptors that nothing else owns.
    unsafe {
        assert_eq!(
            libc::openpty(
                &mut master,
                &mut slave,
                std::ptr::null_mut(),
                std::ptr::null(),
                &size
            ),
            0
        );
        (File::from_raw_fd(master), OwnedFd::from_raw_fd(slave))
    }
}
