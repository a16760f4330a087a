//! Slurm's major releases, and the behaviour that differs between them.

use std::fmt;

/// A major release of Slurm, such as 23.02. Later releases compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SlurmRelease {
    year: u8,
    month: u8,
}

impl SlurmRelease {
    /// Precedes every real release.
    pub const MIN: Self = Self::new(0, 0);

    pub const fn new(year: u8, month: u8) -> Self {
        Self { year, month }
    }

    /// Parses the first two components of a version such as `23.02.7`.
    pub fn from_version(version: &str) -> Option<Self> {
        let mut components = version.split('.').map(crate::parse_digits);
        Some(Self::new(components.next()??, components.next()??))
    }

    /// `srun` does not inherit `--cpus-per-task` from the allocation.
    pub fn srun_ignores_job_cpus_per_task(self) -> bool {
        (Self::new(22, 5)..Self::new(23, 11)).contains(&self)
    }

    /// slurmstepd creates the missing directories of `--output` and `--error`.
    pub fn creates_log_directories(self) -> bool {
        self >= Self::new(23, 2)
    }

    /// `--nodelist` may name more nodes than `--nodes` allows.
    pub fn selects_from_nodelist(self) -> bool {
        self >= Self::new(23, 2)
    }

    /// `AllowAccounts` and `DenyAccounts` also match the descendants of a listed account.
    pub fn matches_parent_accounts(self) -> bool {
        self >= Self::new(23, 2)
    }

    /// `AllowAccounts` and `DenyAccounts` apply even if associations are not enforced.
    pub fn always_checks_partition_accounts(self) -> bool {
        self < Self::new(23, 2)
    }

    /// `--gres` accepts `=` in place of the `:` before a count.
    pub fn accepts_equals_in_gres(self) -> bool {
        self >= Self::new(23, 11)
    }

    /// `--qos` accepts a comma-separated list.
    pub fn accepts_qos_list(self) -> bool {
        self >= Self::new(24, 11)
    }

    /// Repeated `--mail-type` options accumulate, where later releases keep only the last.
    pub fn accumulates_mail_types(self) -> bool {
        self < Self::new(25, 5)
    }
}

impl fmt::Display for SlurmRelease {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{:02}", self.year, self.month)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_major_release_of_version() {
        let parse = |version| SlurmRelease::from_version(version).map(|r| r.to_string());
        assert_eq!(parse("23.02.7").as_deref(), Some("23.02"));
        assert_eq!(parse("26.11.0-0rc1").as_deref(), Some("26.11"));
        assert_eq!(
            ["", "23", "v23.02", "2300.02"].map(parse),
            [const { None }; 4]
        );
    }

    #[test]
    fn orders_by_year_then_month() {
        assert!(SlurmRelease::new(23, 2) < SlurmRelease::new(23, 11));
        assert!(SlurmRelease::new(23, 11) < SlurmRelease::new(24, 5));
    }
}
