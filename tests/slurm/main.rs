//! sask against a real Slurm. The tests need root and Debian's slurmctld, slurmd, slurm-client,
//! slurmdbd, mariadb-server and iproute2, so they are ignored unless asked for:
//! `cargo test --test slurm -- --ignored`.

mod cluster;
mod generate;
#[allow(
    dead_code,
    reason = "shared with the tests that need no Slurm, which use the rest"
)]
#[path = "../cli/harness.rs"]
mod harness;
mod headers;
mod import;
mod scripts;
mod solver;
mod why;
