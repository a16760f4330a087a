//! Looks programs up in `knowledge/programs.txt`, for the question parser and the script writer.

const TABLE: &str = include_str!("../../knowledge/programs.txt");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProgramKind {
    /// Runs a source file.
    Interpreter,
    /// Starts processes on all of the job's nodes itself.
    JobLauncher,
    /// Starts its own ranks or threads, so that a launcher would start several copies of it.
    SelfLaunching,
    /// Is one rank of an MPI job, and needs a launcher.
    MpiProgram,
    /// Runs once per node, and takes its rendezvous options from `PET_*` variables.
    TorchLauncher,
    /// A shell builtin or function, which a launcher cannot execute.
    Builtin,
    /// Prepares input or filters output, and does not run once per task.
    Utility,
    /// Any other program that needs arguments.
    Tool,
    /// A complete command without arguments.
    Standalone,
    /// A library, model or package whose name is not that of an executable.
    Application,
    /// Queries Slurm, and is never a job's command.
    SlurmClient,
}

impl ProgramKind {
    /// Returns the kind of the program at `path`, if the table has its file name.
    pub(crate) fn of(path: &str) -> Option<Self> {
        let name = path.rsplit('/').next().filter(|name| !name.is_empty())?;
        TABLE
            .match_indices(&format!(" {name}"))
            .find_map(|(start, entry)| {
                let is_whole_name = TABLE[start + entry.len()..].starts_with([' ', '\n']);
                let line = is_whole_name.then(|| TABLE[..start].rsplit('\n').next())??;
                Self::from_label(line.split_once(':')?.0)
            })
    }

    fn from_label(label: &str) -> Option<Self> {
        Some(match label {
            "Interpreter" => Self::Interpreter,
            "JobLauncher" => Self::JobLauncher,
            "SelfLaunching" => Self::SelfLaunching,
            "MpiProgram" => Self::MpiProgram,
            "TorchLauncher" => Self::TorchLauncher,
            "Builtin" => Self::Builtin,
            "Utility" => Self::Utility,
            "Tool" => Self::Tool,
            "Standalone" => Self::Standalone,
            "Application" => Self::Application,
            "SlurmClient" => Self::SlurmClient,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_has_the_kind_of_its_line() {
        for line in TABLE
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            let (label, names) = line.split_once(": ").expect(line);
            let expected = ProgramKind::from_label(label).expect(label);
            for name in names.split(' ') {
                assert_eq!(ProgramKind::of(name), Some(expected), "{name}");
            }
        }
        assert_eq!(
            ProgramKind::of("/opt/bin/mpirun"),
            Some(ProgramKind::JobLauncher)
        );
        assert_eq!(["question", "pyth", "dir/"].map(ProgramKind::of), [None; 3]);
    }
}
