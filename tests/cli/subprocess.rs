//! The children of a wrapper around Slurm's commands do not outlive sask.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::wait_until;
use crate::ridge::MockCluster;

/// Each of the three `scontrol` calls of a refresh starts a child and waits for it.
fn create_hanging_cluster() -> MockCluster {
    let ridge = MockCluster::new();
    ridge.write("children", "");
    ridge.install_mock("scontrol", "sleep 600 & echo $! >> children; wait");
    ridge
}

fn wait_until_children_exit(ridge: &MockCluster) {
    let pids = ridge.read("children");
    assert_ne!(pids, "");
    for pid in pids.lines() {
        // A zombie has an empty command line.
        wait_until("the child to exit", || {
            let command_line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            command_line.is_empty().then_some(())
        });
    }
}

#[test]
fn timeout_kills_the_process_group() {
    let ridge = create_hanging_cluster();
    assert!(
        ridge
            .run_on_login_node("site list")
            .stderr
            .contains("scontrol timed out")
    );
    wait_until_children_exit(&ridge);
}

#[test]
fn termination_signal_kills_the_process_group_and_then_sask() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let ridge = create_hanging_cluster();
        let mut command = ridge.build_sask_command("site import -o out");
        // SAFETY: `signal` is async-signal-safe. The test runner may have inherited SIG_IGN.
        unsafe {
            command.pre_exec(move || {
                libc::signal(signal.as_raw(), libc::SIG_DFL);
                Ok(())
            })
        };
        let mut sask = ridge.add_login_environment(&mut command).spawn().unwrap();
        wait_until("the children to start", || {
            (ridge.read("children").lines().count() == 3).then_some(())
        });
        kill_process(Pid::from_child(&sask), signal).unwrap();
        assert_eq!(sask.wait().unwrap().signal(), Some(signal.as_raw()));
        wait_until_children_exit(&ridge);
    }
}
