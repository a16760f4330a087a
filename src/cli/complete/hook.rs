//! The scripts that connect a shell to `sask __complete`. They hold nothing of any site.

use crate::slurm::options::SlurmCommand;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// The hook for sask itself, or for Slurm's commands that submit jobs.
pub fn generate_hook(shell: Shell, for_slurm: bool) -> String {
    let template = match shell {
        Shell::Bash => include_str!("hooks/hook.bash"),
        Shell::Zsh => include_str!("hooks/hook.zsh"),
        Shell::Fish => include_str!("hooks/hook.fish"),
    };
    let programs = if for_slurm {
        SlurmCommand::ALL.map(SlurmCommand::name).join(" ")
    } else {
        "sask".to_owned()
    };
    template.replace("@PROGRAMS@", &programs)
}
