//! The options of `sbatch`, `srun` and `salloc`, from Slurm 20.02 to 26.05.

use sask_facts::SlurmRelease;

use super::{Arity, OptionSpec, SlurmCommand, ValueKind};

const SBATCH: u8 = SlurmCommand::Sbatch as u8;
const SRUN: u8 = SlurmCommand::Srun as u8;
const SALLOC: u8 = SlurmCommand::Salloc as u8;
const ALL: u8 = SBATCH | SRUN | SALLOC;

const SHARING: &[&str] = &[
    "user",
    "mcs",
    "topo",
    "allocation",
    "exclusive",
    "oversubscribe",
];
const HINTS: &[&str] = &[
    "nomultithread",
    "multithread",
    "compute_bound",
    "memory_bound",
];
const GRES_FLAGS: &[&str] = &[
    "enforce-binding",
    "disable-binding",
    "one-task-per-sharing",
    "multiple-tasks-per-sharing",
    "allow-task-sharing",
];

/// In alphabetical order. A name appears twice where its meaning differs between the commands.
#[rustfmt::skip]
pub static OPTIONS: &[OptionSpec] = &[
    with_value("accel-bind", ValueKind::Text, SRUN, "Bind each task to the GPUs or network cards nearest to it")
        .per_component(),
    with_value("account", ValueKind::Account, ALL, "The project that is charged for the job")
        .short('A').variable("SBATCH_ACCOUNT"),
    with_value("acctg-freq", ValueKind::Text, ALL, "How often to sample usage, such as task=30")
        .variable("SBATCH_ACCTG_FREQ"),
    with_value("array", ValueKind::Array, SBATCH, "Run one copy for each index, such as 0-99%10")
        .short('a').variable("SBATCH_ARRAY_INX"),
    flag("async", SRUN, "Start the step and return without waiting for it").since(26, 5),
    with_value("autocomplete", ValueKind::Text, ALL, "Print completions for a partial option")
        .since(23, 2).hidden(),
    with_value("batch", ValueKind::Constraint, SBATCH, "Features of the node that runs the script itself")
        .variable("SBATCH_BATCH"),
    with_value("bb", ValueKind::Text, ALL, "What the job needs from the burst buffer")
        .variable("SBATCH_BURST_BUFFER").per_component(),
    with_value("bbf", ValueKind::File, ALL, "A file that holds the burst buffer request"),
    with_optional_value("bcast", ValueKind::Text, SRUN, "Copy the program to every node before it starts").per_component(),
    with_value("bcast-exclude", ValueKind::Text, SRUN, "Library directories that --send-libs leaves out")
        .per_component().since(21, 8),
    with_value("begin", ValueKind::Timestamp, ALL, "Do not start before this time, such as now+2hours").short('b'),
    flag("bell", SALLOC, "Ring the terminal's bell when the nodes are ready"),
    with_value("chdir", ValueKind::Directory, ALL, "The job's working directory").short('D'),
    with_value("cluster", ValueKind::Text, ALL, "Another spelling of --clusters").same_as("clusters"),
    with_value("cluster-constraint", ValueKind::Text, ALL, "Features that a federated cluster must have")
        .variable("SBATCH_CLUSTER_CONSTRAINT"),
    with_value("clusters", ValueKind::Text, ALL, "Submit to whichever of these clusters starts it first")
        .short('M').variable("SBATCH_CLUSTERS"),
    with_value("comment", ValueKind::Text, ALL, "A comment that is stored with the job"),
    with_optional_value("compress", ValueKind::Text, SRUN, "Compress what --bcast copies").per_component(),
    flag("consolidate-segments", ALL, "Keep all segments within one block of the topology")
        .variable("SBATCH_CONSOLIDATE_SEGMENTS").per_component().since(25, 11),
    with_value("constraint", ValueKind::Constraint, ALL, "Node features that the job needs, joined by & or |")
        .short('C').variable("SBATCH_CONSTRAINT").per_component(),
    with_value("container", ValueKind::Directory, ALL, "Run inside this OCI container bundle")
        .variable("SBATCH_CONTAINER").since(21, 8),
    with_value("container-id", ValueKind::Text, ALL, "A name for the job's container")
        .variable("SBATCH_CONTAINER_ID").since(23, 2),
    with_value("container-type", ValueKind::Text, ALL, "Which kind of container to start").since(26, 5),
    with_value("context", ValueKind::Text, ALL, "The SELinux context of the job").since(21, 8).hidden(),
    flag("contiguous", ALL, "Use only nodes that are next to each other").per_component(),
    with_value("core-spec", ValueKind::Text, ALL, "Cores on each node to leave to the system")
        .short('S').variable("SBATCH_CORE_SPEC").per_component(),
    with_value("cores-per-socket", ValueKind::Count, ALL, "Use only nodes with this many cores per socket")
        .per_component(),
    with_value("cpu-bind", ValueKind::Text, SRUN, "How tasks are pinned to CPUs").per_component(),
    with_value("cpu-freq", ValueKind::Text, ALL, "The CPU frequency or governor for the job's steps")
        .variable("SBATCH_CPU_FREQ_REQ").per_component(),
    with_value("cpu_bind", ValueKind::Text, SRUN, "An old spelling of --cpu-bind")
        .per_component().same_as("cpu-bind"),
    with_value("cpus-per-gpu", ValueKind::Count, ALL, "CPUs per GPU")
        .variable("SBATCH_CPUS_PER_GPU").per_component(),
    with_value("cpus-per-task", ValueKind::Count, ALL, "CPUs per task: the threads of one process")
        .short('c').per_component(),
    with_value("deadline", ValueKind::Timestamp, ALL, "Drop the job if it cannot finish by this time"),
    flag("debugger-test", SRUN, "Test the interface for debuggers").hidden(),
    with_value("delay-boot", ValueKind::Text, ALL, "How long to wait before nodes reboot for a feature")
        .variable("SBATCH_DELAY_BOOT"),
    with_value("dependency", ValueKind::Dependency, ALL, "Wait for other jobs, such as afterok:1234").short('d'),
    flag("disable-status", SRUN, "Pass Ctrl-C to the tasks at once").short('X'),
    with_value("distribution", ValueKind::Distribution, ALL, "How tasks are distributed over nodes and sockets")
        .short('m').variable("SBATCH_DISTRIBUTION").per_component(),
    with_value("epilog", ValueKind::File, SRUN, "A program that srun runs after the step"),
    with_value("error", ValueKind::File, SBATCH | SRUN, "The file for standard error")
        .short('e').variable("SBATCH_ERROR"),
    flag("exact", SRUN, "Give the step only the CPUs that it asks for").since(20, 11),
    with_value("exclude", ValueKind::Hosts, ALL, "Nodes that the job must not use").short('x'),
    with_optional_value("exclusive", ValueKind::OneOf(SHARING), ALL, "Share no node with other jobs")
        .variable("SBATCH_EXCLUSIVE").per_component(),
    with_value("export", ValueKind::Text, SBATCH | SRUN, "Which environment variables the job gets")
        .variable("SBATCH_EXPORT"),
    with_value("export-file", ValueKind::File, SBATCH, "A file of environment variables for the job"),
    flag("external", SBATCH, "Allocate nodes that Slurm does not launch on").per_component().since(25, 5),
    with_optional_value("external-launcher", ValueKind::Text, SRUN, "A step in which another launcher starts the tasks")
        .since(23, 11),
    with_value("extra", ValueKind::Text, ALL, "Free text or extra constraints for the site's plugins").since(23, 2),
    with_value("extra-node-info", ValueKind::Text, ALL, "The minimum sockets:cores:threads of a node")
        .short('B').per_component(),
    with_optional_value("get-user-env", ValueKind::Text, SBATCH, "Load the login environment on the node")
        .variable("SBATCH_GET_USER_ENV"),
    with_optional_value("get-user-env", ValueKind::Text, SALLOC, "Load the login environment").until(24, 11).hidden(),
    with_value("gid", ValueKind::Text, SBATCH, "Submit as this group (for root only)"),
    with_value("gid", ValueKind::Text, SRUN | SALLOC, "Run as this group (for root only)").until(23, 2).hidden(),
    with_value("gpu-bind", ValueKind::Text, ALL, "How tasks are bound to GPUs")
        .variable("SBATCH_GPU_BIND").per_component(),
    with_value("gpu-freq", ValueKind::Text, ALL, "The clock rate of the job's GPUs")
        .variable("SBATCH_GPU_FREQ").per_component(),
    with_value("gpus", ValueKind::Gpus, ALL, "GPUs for the whole job, as [type:]count")
        .short('G').variable("SBATCH_GPUS").per_component(),
    with_value("gpus-per-node", ValueKind::Gpus, ALL, "GPUs per node, as [type:]count")
        .variable("SBATCH_GPUS_PER_NODE").per_component(),
    with_value("gpus-per-socket", ValueKind::Gpus, ALL, "GPUs per socket, as [type:]count")
        .variable("SBATCH_GPUS_PER_SOCKET").per_component(),
    with_value("gpus-per-task", ValueKind::Gpus, ALL, "GPUs per task, as [type:]count")
        .variable("SBATCH_GPUS_PER_TASK").per_component(),
    with_value("gres", ValueKind::Gres, ALL, "Generic resources per node, such as gpu:2")
        .variable("SBATCH_GRES").per_component(),
    with_value("gres-flags", ValueKind::SomeOf(GRES_FLAGS), ALL, "How CPUs are matched to generic resources")
        .variable("SBATCH_GRES_FLAGS").per_component(),
    flag("help", ALL, "Show the options").short('h'),
    with_value("het-group", ValueKind::Text, SRUN, "Which components of a heterogeneous job to run on"),
    with_value("hint", ValueKind::SomeOf(HINTS), ALL, "Whether to use hardware threads, and what bounds the job")
        .variable("SBATCH_HINT").per_component(),
    flag("hold", ALL, "Queue the job, but keep it until it is released").short('H'),
    flag("ignore-pbs", SBATCH, "Do not read #PBS and #BSUB lines").variable("SBATCH_IGNORE_PBS"),
    with_value("ignore-signals", ValueKind::Text, SRUN, "Signals that srun does not pass on")
        .per_component().since(26, 5),
    with_optional_value("immediate", ValueKind::Text, SRUN | SALLOC, "Give up if the job cannot start within some seconds")
        .short('I'),
    with_value("input", ValueKind::File, SBATCH | SRUN, "The file for standard input")
        .short('i').variable("SBATCH_INPUT"),
    flag("interactive", SRUN, "Make this the allocation's interactive step").since(20, 11).hidden(),
    with_value("job-name", ValueKind::Text, ALL, "The name that squeue shows").short('J').variable("SBATCH_JOB_NAME"),
    with_value("jobid", ValueKind::Text, SRUN, "Run the step inside this running job"),
    with_optional_value("kill-command", ValueKind::Text, SALLOC, "The signal for the command when the allocation ends")
        .short('K'),
    with_optional_value("kill-on-bad-exit", ValueKind::Text, SRUN, "End the whole step when one task fails").short('K'),
    with_value("kill-on-invalid-dep", ValueKind::OneOf(&["yes", "no"]), SBATCH, "Whether to cancel a job whose dependency cannot be met"),
    flag("label", SRUN, "Begin each line of output with its task's number").short('l'),
    with_value("licenses", ValueKind::Text, ALL, "Licences that the job needs, as name[:count]")
        .short('L').per_component(),
    with_value("mail-type", ValueKind::MailTypes, ALL, "When to send mail, such as END,FAIL").per_component(),
    with_value("mail-user", ValueKind::Text, ALL, "Where to send mail").per_component(),
    with_value("mcs-label", ValueKind::Text, ALL, "The security category of the job"),
    with_value("mem", ValueKind::Memory, ALL, "Memory per node, such as 64G; 0 is all of it")
        .variable("SBATCH_MEM_PER_NODE").per_component(),
    with_value("mem-bind", ValueKind::Text, ALL, "How tasks are bound to NUMA memory")
        .variable("SBATCH_MEM_BIND").per_component(),
    with_value("mem-per-cpu", ValueKind::Memory, ALL, "Memory per CPU, such as 4G")
        .variable("SBATCH_MEM_PER_CPU").per_component(),
    with_value("mem-per-gpu", ValueKind::Memory, ALL, "Memory per GPU, such as 40G")
        .variable("SBATCH_MEM_PER_GPU").per_component(),
    with_value("mem-update", ValueKind::Text, ALL, "Lower the memory limit to what the job turns out to use")
        .since(26, 5),
    with_value("mincpus", ValueKind::Count, ALL, "The minimum number of CPUs per node").per_component(),
    with_value("mpi", ValueKind::Text, SRUN, "The interface that starts MPI ranks, such as pmix"),
    with_value("msg-timeout", ValueKind::Text, SRUN, "How long to wait for messages when tasks start"),
    flag("multi-prog", SRUN, "Run different programs, listed in a file, as the tasks"),
    with_value("network", ValueKind::Text, ALL, "Settings for the interconnect")
        .variable("SBATCH_NETWORK").per_component(),
    with_optional_value("nice", ValueKind::Text, ALL, "Lower the job's priority by this much"),
    flag("no-allocate", SRUN, "Run without an allocation (for root only)").short('Z'),
    flag("no-bell", SALLOC, "Do not ring the terminal's bell"),
    with_optional_value("no-kill", ValueKind::OneOf(&["off", "no", "set"]), ALL, "Keep the job running when one of its nodes fails")
        .short('k').variable("SBATCH_NO_KILL"),
    flag("no-requeue", SBATCH, "Never restart the job after a failure or preemption")
        .variable("SBATCH_NO_REQUEUE"),
    flag("no-shell", SALLOC, "Make the allocation and return without a shell"),
    with_value("nodefile", ValueKind::File, ALL, "A file of nodes that the job must use").short('F').per_component(),
    with_value("nodelist", ValueKind::Hosts, ALL, "Nodes that the job must use").short('w').per_component(),
    with_value("nodes", ValueKind::Nodes, ALL, "How many nodes, or a range such as 2-4").short('N').per_component(),
    with_value("ntasks", ValueKind::Count, ALL, "How many tasks: processes, such as MPI ranks")
        .short('n').per_component(),
    with_value("ntasks-per-core", ValueKind::Count, ALL, "The maximum number of tasks per core").per_component(),
    with_value("ntasks-per-gpu", ValueKind::Count, ALL, "Tasks per GPU").per_component().since(20, 11),
    with_value("ntasks-per-node", ValueKind::Count, ALL, "Tasks per node").per_component(),
    with_value("ntasks-per-socket", ValueKind::Count, ALL, "The maximum number of tasks per socket").per_component(),
    with_value("ntasks-per-tres", ValueKind::Count, ALL, "An old spelling of --ntasks-per-gpu")
        .per_component().since(20, 11).same_as("ntasks-per-gpu"),
    with_optional_value("oom-kill-step", ValueKind::Text, ALL, "End the whole step when one task runs out of memory")
        .since(24, 11),
    with_value("open-mode", ValueKind::OneOf(&["append", "truncate"]), SBATCH | SRUN, "Whether log files are appended to or truncated")
        .variable("SBATCH_OPEN_MODE"),
    with_value("output", ValueKind::File, SBATCH | SRUN, "The file for standard output; %j is the job's ID")
        .short('o').variable("SBATCH_OUTPUT"),
    flag("overcommit", ALL, "Let several tasks share one CPU")
        .short('O').variable("SBATCH_OVERCOMMIT").per_component(),
    with_optional_value("overlap", ValueKind::Text, SRUN, "Let the step share CPUs with other steps").since(20, 11),
    flag("oversubscribe", ALL, "Let other jobs share the job's CPUs").short('s').per_component(),
    with_value("pack-group", ValueKind::Text, SRUN, "An old spelling of --het-group").same_as("het-group"),
    flag("parsable", SBATCH | SRUN, "Print only the job's ID"),
    with_value("partition", ValueKind::Partition, ALL, "The partition (queue), or a list to choose from")
        .short('p').variable("SBATCH_PARTITION").per_component(),
    with_value("power", ValueKind::Text, ALL, "Flags for power management").until(24, 5).hidden(),
    with_value("prefer", ValueKind::Constraint, ALL, "Node features that are preferred, but not required")
        .since(22, 5),
    flag("preserve-env", SRUN, "Keep the job's own task and node counts in the step").short('E'),
    with_value("priority", ValueKind::Text, ALL, "A fixed priority (for operators only)"),
    with_value("profile", ValueKind::Text, ALL, "What to record in a usage profile").variable("SBATCH_PROFILE"),
    with_value("prolog", ValueKind::File, SRUN, "A program that srun runs before the step"),
    with_optional_value("propagate", ValueKind::Text, SBATCH | SRUN, "Which ulimits the job inherits"),
    with_optional_value("pty", ValueKind::Text, SRUN, "Give the first task a terminal, for interactive work"),
    with_value("qos", ValueKind::Qos, ALL, "The quality of service").short('q').variable("SBATCH_QOS"),
    flag("quiet", ALL, "Print errors only").short('Q'),
    flag("quit-on-interrupt", SRUN, "End the step at the first Ctrl-C"),
    flag("reboot", ALL, "Reboot the nodes before the job starts"),
    with_value("relative", ValueKind::Text, SRUN, "Start the step at this node of the allocation")
        .short('r').per_component(),
    with_optional_value("requeue", ValueKind::Text, SBATCH, "Let the job restart after a failure or preemption")
        .variable("SBATCH_REQUEUE"),
    with_value("reservation", ValueKind::Text, ALL, "Run in this reservation").variable("SBATCH_RESERVATION"),
    with_value("resources", ValueKind::Text, ALL, "Hierarchical resources that the job needs")
        .per_component().since(25, 11),
    with_optional_value("resv-ports", ValueKind::Text, SRUN, "Reserve network ports"),
    with_optional_value("resv-ports", ValueKind::Text, SBATCH | SALLOC, "Reserve network ports")
        .per_component().since(24, 5),
    with_value("runtime", ValueKind::Text, ALL, "The runtime that starts the job's container")
        .variable("SBATCH_RUNTIME").since(26, 5),
    with_value("segment", ValueKind::Text, ALL, "Nodes in each segment of a block topology")
        .variable("SBATCH_SEGMENT_SIZE").per_component().since(24, 5),
    with_optional_value("send-libs", ValueKind::Text, SRUN, "Let --bcast copy shared libraries too")
        .per_component().since(21, 8),
    with_value("signal", ValueKind::Signal, ALL, "Warn the job before its time ends, such as B:USR1@300")
        .variable("SBATCH_SIGNAL"),
    with_value("slurmd-debug", ValueKind::Text, SRUN, "Show slurmd's log for the step (for root only)"),
    with_value("sockets-per-node", ValueKind::Count, ALL, "Use only nodes with this many sockets").per_component(),
    flag("spread-job", ALL, "Spread the tasks over as many nodes as possible")
        .variable("SBATCH_SPREAD_JOB").per_component(),
    flag("spread-segments", ALL, "Put each segment in a block of its own")
        .variable("SBATCH_SPREAD_SEGMENTS").per_component().since(25, 11),
    flag("stepmgr", ALL, "Let one of the job's nodes manage its steps").since(24, 5),
    with_value("switches", ValueKind::Switches, ALL, "The maximum number of switches, as count[@max-time]")
        .per_component(),
    with_value("task-epilog", ValueKind::File, SRUN, "A program to run after each task"),
    with_value("task-prolog", ValueKind::File, SRUN, "A program to run before each task"),
    with_value("tasks-per-node", ValueKind::Count, ALL, "An old spelling of --ntasks-per-node")
        .per_component().same_as("ntasks-per-node"),
    flag("test-only", SBATCH | SRUN, "Print when the job would start, and submit nothing"),
    with_value("thread-spec", ValueKind::Text, ALL, "Hardware threads on each node to leave to the system")
        .variable("SBATCH_THREAD_SPEC").per_component(),
    with_value("threads", ValueKind::Text, SRUN, "Threads that srun itself uses to start tasks").short('T'),
    with_value("threads-per-core", ValueKind::Count, ALL, "Use at most this many hardware threads of a core")
        .variable("SBATCH_THREADS_PER_CORE").per_component(),
    with_value("time", ValueKind::Time, ALL, "The time limit, as [days-]hours:minutes:seconds")
        .short('t').variable("SBATCH_TIMELIMIT"),
    with_value("time-min", ValueKind::Time, ALL, "A shorter time limit to accept for an earlier start"),
    with_value("tmp", ValueKind::Memory, ALL, "The minimum local disk space per node").per_component(),
    with_value("treewidth", ValueKind::Text, SRUN, "The fan-out with which tasks are started").since(23, 11),
    with_value("tres-bind", ValueKind::Text, ALL, "How tasks are bound to GPUs and other resources")
        .variable("SBATCH_TRES_BIND").per_component().since(23, 11),
    with_value("tres-per-task", ValueKind::Text, ALL, "Resources per task, such as cpu=4,gres/gpu=1")
        .variable("SBATCH_TRES_PER_TASK").per_component().since(23, 2),
    with_value("uid", ValueKind::Text, SBATCH, "Submit as this user (for root only)"),
    with_value("uid", ValueKind::Text, SRUN | SALLOC, "Run as this user (for root only)").until(23, 2).hidden(),
    flag("unbuffered", SRUN, "Pass output on at once, without buffering").short('u'),
    flag("usage", ALL, "Show a summary of the options"),
    flag("use-min-nodes", ALL, "Prefer the low end of a range of nodes")
        .variable("SBATCH_USE_MIN_NODES").per_component(),
    flag("verbose", ALL, "Print more detail; repeat it for even more").short('v').variable("SBATCH_DEBUG"),
    flag("version", ALL, "Show Slurm's version").short('V'),
    flag("wait", SBATCH, "Return only when the job has ended").short('W').variable("SBATCH_WAIT"),
    with_value("wait", ValueKind::Text, SRUN, "Seconds to wait for the other tasks after the first ends").short('W'),
    with_value("wait-all-nodes", ValueKind::OneOf(&["0", "1"]), SBATCH | SALLOC, "Whether to wait until every node has booted")
        .variable("SBATCH_WAIT_ALL_NODES"),
    flag("wait-for-children", SRUN, "A task lasts until its child processes have ended").since(25, 5),
    with_value("wckey", ValueKind::Text, ALL, "A key for workload accounting").variable("SBATCH_WCKEY"),
    flag("whole", SRUN, "Give the step all the CPUs of its nodes").since(20, 11),
    with_value("wrap", ValueKind::Text, SBATCH, "Submit this command line in place of a script"),
    with_optional_value("x11", ValueKind::Text, SRUN | SALLOC, "Forward X11 windows from the job"),
];

const fn with_value(
    long: &'static str,
    kind: ValueKind,
    tools: u8,
    help: &'static str,
) -> OptionSpec {
    OptionSpec {
        long,
        short: None,
        arity: Arity::Required,
        kind,
        help,
        variable: None,
        since: None,
        until: None,
        is_hidden: false,
        is_per_component: false,
        tools,
        alias_of: None,
    }
}

const fn with_optional_value(
    long: &'static str,
    kind: ValueKind,
    tools: u8,
    help: &'static str,
) -> OptionSpec {
    OptionSpec {
        arity: Arity::Optional,
        ..with_value(long, kind, tools, help)
    }
}

const fn flag(long: &'static str, tools: u8, help: &'static str) -> OptionSpec {
    OptionSpec {
        arity: Arity::None,
        ..with_value(long, ValueKind::Text, tools, help)
    }
}

impl OptionSpec {
    const fn short(self, letter: char) -> Self {
        Self {
            short: Some(letter),
            ..self
        }
    }

    const fn variable(self, name: &'static str) -> Self {
        Self {
            variable: Some(name),
            ..self
        }
    }

    const fn per_component(self) -> Self {
        Self {
            is_per_component: true,
            ..self
        }
    }

    const fn since(self, year: u8, month: u8) -> Self {
        Self {
            since: Some(SlurmRelease::new(year, month)),
            ..self
        }
    }

    const fn until(self, year: u8, month: u8) -> Self {
        Self {
            until: Some(SlurmRelease::new(year, month)),
            ..self
        }
    }

    const fn hidden(self) -> Self {
        Self {
            is_hidden: true,
            ..self
        }
    }

    const fn same_as(self, long: &'static str) -> Self {
        Self {
            alias_of: Some(long),
            is_hidden: true,
            ..self
        }
    }
}
