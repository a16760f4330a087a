//! Slurm's daemons in a network namespace of their own, which has nothing but loopback.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::harness::{ProcessOutput, SASK, Sandbox, wait_until};

const PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

/// What a cluster consists of. `conf` holds lines for slurm.conf, which may override the usual settings.
#[derive(Clone, Debug, Default)]
pub struct ClusterSpec {
    pub conf: String,
    /// Arguments for `sacctmgr`, a command a line. With any, slurmdbd runs and its limits are enforced.
    pub accounting: Vec<String>,
    /// Starts a slurmd for the one node, which must be named `n1`. Otherwise nodes take jobs but run nothing.
    pub runs_jobs: bool,
}

pub struct SlurmCluster {
    /// The working and home directories of every command.
    pub sandbox: Sandbox,
    /// The first keeps the namespace alive.
    daemons: Vec<Child>,
}

impl SlurmCluster {
    /// A controller for these lines of slurm.conf, with no accounting.
    pub fn from_conf(conf: &str) -> Self {
        Self::start(&ClusterSpec {
            conf: conf.to_owned(),
            ..ClusterSpec::default()
        })
    }

    pub fn start(spec: &ClusterSpec) -> Self {
        let sandbox = Sandbox::new();
        let state = sandbox.path("../state");
        fs::create_dir_all(state.join("spool")).unwrap();
        // Some tests act as an ordinary user.
        fs::set_permissions(sandbox.path(".."), fs::Permissions::from_mode(0o755)).unwrap();
        // getaddrinfo answers for IPv4 only once an address other than 127.0.0.1 exists.
        let network =
            "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && touch \"$0\" && read -r _";
        let mut namespace_process = Command::new("unshare");
        namespace_process
            .args(["--net", "sh", "-c", network])
            .arg(state.join("network"))
            .env("PATH", PATH)
            .stdin(Stdio::piped());
        let mut cluster = Self {
            sandbox,
            daemons: vec![namespace_process.spawn().expect("unshare is installed")],
        };
        wait_until("the network namespace", || {
            assert!(
                cluster.daemons[0].try_wait().unwrap().is_none(),
                "these tests need root and iproute2"
            );
            state.join("network").exists().then_some(())
        });

        if !spec.accounting.is_empty() {
            cluster.start_accounting(spec);
        }
        cluster.write_conf(spec, &spec.conf);
        cluster.start_controller();
        if spec.runs_jobs {
            cluster.start_daemon("started on", &["slurmd", "-D", "-N", "n1"]);
            wait_until("the node", || {
                (cluster.read_output(&["sinfo", "-h", "-o", "%t"]).trim() == "idle").then_some(())
            });
        }
        cluster
    }

    fn get_state_path(&self, name: &str) -> PathBuf {
        self.sandbox
            .path("../state")
            .canonicalize()
            .unwrap()
            .join(name)
    }

    pub fn conf(&self) -> PathBuf {
        self.get_state_path("slurm.conf")
    }

    /// The path of the network namespace.
    pub fn get_namespace_path(&self) -> String {
        format!("/proc/{}/ns/net", self.daemons[0].id())
    }

    /// Any program, beside the daemons and with `SLURM_CONF` set.
    pub fn build_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.sandbox.build_command("/usr/bin/nsenter");
        command
            .arg(format!("--net={}", self.get_namespace_path()))
            .arg("--")
            .arg(program);
        command
            .env("PATH", format!("{}:{PATH}", self.sandbox.bin().display()))
            .env("SLURM_CONF", self.conf());
        command
    }

    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> ProcessOutput {
        ProcessOutput::from_command(self.build_command(&arguments[0]).args(&arguments[1..]))
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn read_output(&self, arguments: &[impl AsRef<OsStr>]) -> String {
        self.run(arguments).assert_exit_code(0).stdout
    }

    /// Runs `sask ARGUMENTS`, split as a shell would.
    pub fn run_sask(&self, arguments: &str) -> ProcessOutput {
        ProcessOutput::from_command(
            self.build_command(SASK)
                .args(shlex::split(arguments).expect("quotes are balanced")),
        )
    }

    /// Submits a job with `--begin=now+1day`, which gets every check: `--test-only` and `--hold`
    /// skip some. Returns its id, or sbatch's error.
    pub fn submit_deferred(&self, options: &[impl AsRef<OsStr>]) -> Result<String, String> {
        let run = ProcessOutput::from_command(
            self.build_command("sbatch")
                .args(["--parsable", "--begin=now+1day", "--wrap=true"])
                .args(options),
        );
        if run.code == 0 {
            Ok(run.stdout.trim().to_owned())
        } else {
            Err(run.stderr)
        }
    }

    fn start_daemon(&mut self, ready_message: &str, arguments: &[&str]) {
        let log = self.get_state_path(&format!("{}.log", arguments[0]));
        let file = File::create(&log).unwrap();
        let child = self
            .build_command(arguments[0])
            .args(&arguments[1..])
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn();
        self.daemons.push(child.unwrap());
        wait_until(arguments[0], || {
            let text = fs::read_to_string(&log).unwrap_or_default();
            assert!(
                self.daemons.last_mut()?.try_wait().unwrap().is_none(),
                "{} ended:\n{text}",
                arguments[0]
            );
            text.contains(ready_message).then_some(())
        });
    }

    fn start_controller(&mut self) {
        self.start_daemon("Running as primary", &["slurmctld", "-D", "-c", "-i"]);
    }

    fn start_accounting(&mut self, spec: &ClusterSpec) {
        let directory = self.get_state_path("").display().to_string();
        let [data, temporary_directory, socket] = ["datadir=@db", "tmpdir=@", "socket=@db.sock"]
            .map(|o| format!("--{}", o.replace('@', &directory)));
        let no_flush_option = "--innodb-flush-log-at-trx-commit=0";
        self.read_output(&[
            "mariadb-install-db",
            "--no-defaults",
            "--user=root",
            &data,
            &temporary_directory,
            no_flush_option,
        ]);
        let server = [
            "mariadbd",
            "--no-defaults",
            "--user=root",
            &data,
            &temporary_directory,
            &socket,
            no_flush_option,
            "--skip-grant-tables",
        ];
        self.start_daemon("ready for connections", &server);
        let settings = format!(
            "AuthType=auth/none\nDbdHost={}\nDbdAddr=127.0.0.1\nSlurmUser=root\nPidFile={directory}dbd.pid\n\
             StorageType=accounting_storage/mysql\nStorageHost=127.0.0.1\nStorageUser=root\n",
            read_host_name()
        );
        fs::write(self.get_state_path("slurmdbd.conf"), settings).unwrap();
        fs::set_permissions(
            self.get_state_path("slurmdbd.conf"),
            fs::Permissions::from_mode(0o600),
        )
        .unwrap();
        // A QOS can name GPUs only once a controller has registered them, and a partition only a QOS that exists.
        let without_partitions: Vec<_> = spec
            .conf
            .lines()
            .filter(|line| !line.starts_with("PartitionName"))
            .collect();
        self.write_conf(
            spec,
            &(without_partitions.join("\n") + "\nPartitionName=empty"),
        );
        self.start_daemon("started", &["slurmdbd", "-D"]);
        self.read_output(&["sacctmgr", "-i", "add", "cluster", "test"]);
        self.start_controller();
        for line in &spec.accounting {
            self.read_output(
                &["sacctmgr", "-i"]
                    .into_iter()
                    .chain(line.split(' '))
                    .collect::<Vec<_>>(),
            );
        }
        let mut first = self.daemons.pop().unwrap();
        first.kill().and_then(|()| first.wait()).unwrap();
    }

    fn write_conf(&self, spec: &ClusterSpec, lines: &str) {
        let (directory, host) = (
            self.get_state_path("").display().to_string(),
            read_host_name(),
        );
        let mut defaults = format!(
            "ClusterName=test SlurmctldHost={host}(127.0.0.1) SlurmUser=root AuthType=auth/none CredType=cred/none \
             SelectType=select/cons_tres SelectTypeParameters=CR_Core_Memory EnforcePartLimits=ALL GresTypes=gpu \
             MailProg=/bin/true MaxJobCount=1000000 MinJobAge=2 StateSaveLocation={directory} SlurmctldPidFile={directory}ctld.pid "
        );
        defaults += &if spec.runs_jobs {
            format!(
                "SlurmdSpoolDir={directory}spool SlurmdPidFile={directory}d.pid SlurmdParameters=config_overrides MpiDefault=none \
                 ProctrackType=proctrack/linuxproc TaskPlugin=task/none SchedulerParameters=batch_sched_delay=0,sched_interval=1 "
            )
        } else {
            // Powered-down nodes take jobs and are never contacted.
            "PrivateData=cloud SuspendTime=6000 SuspendProgram=/bin/true ResumeProgram=/bin/true ResumeTimeout=6000 \
             SchedulerParameters=batch_sched_delay=0,sched_interval=1 "
                .to_owned()
        };
        if !spec.accounting.is_empty() {
            defaults += "AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=127.0.0.1 \
                      AccountingStorageEnforce=associations,limits,qos AccountingStorageTRES=gres/gpu";
        }
        let is_overridden = |setting: &str| {
            lines
                .lines()
                .any(|line| line.split('=').next() == setting.split('=').next())
        };
        let mut conf: Vec<_> = defaults
            .split_whitespace()
            .filter(|setting| !is_overridden(setting))
            .map(str::to_owned)
            .collect();
        let mut devices = String::new();
        for line in lines.lines().map(str::trim) {
            let Some(names) = line
                .strip_prefix("NodeName=")
                .and_then(|rest| rest.split(' ').next())
            else {
                conf.push(line.to_owned());
                continue;
            };
            conf.push(format!(
                "{line} {}",
                if spec.runs_jobs {
                    format!("NodeAddr=127.0.0.1 NodeHostname={host}")
                } else {
                    "State=CLOUD".into()
                }
            ));
            devices += &self.create_gpu_devices(names, line);
        }
        fs::write(self.get_state_path("gres.conf"), devices).unwrap();
        fs::write(self.get_state_path("slurm.conf"), conf.join("\n") + "\n").unwrap();
    }

    /// The lines of gres.conf for a node's GPUs, which are empty files.
    fn create_gpu_devices(&self, names: &str, line: &str) -> String {
        let gres = line
            .split(' ')
            .find_map(|field| field.strip_prefix("Gres="))
            .unwrap_or("");
        let (mut lines, mut first) = (String::new(), 0);
        for gpu in sask_facts::Gres::parse_list(gres)
            .unwrap()
            .iter()
            .filter(|gres| gres.is_gpu())
        {
            let kind = gpu
                .gres_type
                .as_ref()
                .map(|kind| format!(" Type={kind}"))
                .unwrap_or_default();
            let end = first + gpu.count;
            (first..end).for_each(|index| {
                fs::write(self.get_state_path(&format!("gpu{index}")), "").unwrap()
            });
            lines += &format!(
                "NodeName={names} Name=gpu{kind} File={}[{first}-{}]\n",
                self.get_state_path("gpu").display(),
                end - 1
            );
            first = end;
        }
        lines
    }
}

fn read_host_name() -> String {
    let name = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    name.trim().split('.').next().unwrap().to_owned()
}

impl Drop for SlurmCluster {
    fn drop(&mut self) {
        for daemon in self.daemons.iter_mut().rev() {
            // A daemon may have exited already.
            let _ = daemon.kill().and_then(|()| daemon.wait());
        }
    }
}
