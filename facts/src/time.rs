//! Run times, as Slurm counts them: in whole minutes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::parse_digits;
use crate::serde_text::impl_serde_as_text;

/// A run time. `Display` formats it for users, and [`Walltime::to_slurm_string`] for `--time`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Walltime(u64);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a time: write minutes, hours:minutes:seconds or days-hours:minutes:seconds")]
pub struct ParseTimeError(pub String);

impl Walltime {
    /// The longest time that sbatch can represent: it stores seconds in a signed 32-bit integer.
    pub const MAX: Self = Self(i32::MAX as u64 / 60 - 1);

    pub const fn from_minutes(minutes: u64) -> Self {
        Self(minutes)
    }

    pub const fn from_hours(hours: u64) -> Self {
        Self(hours.saturating_mul(60))
    }

    /// Rounds up to a minute, as Slurm does.
    pub const fn from_seconds(seconds: u64) -> Self {
        Self(seconds.div_ceil(60))
    }

    pub const fn minutes(self) -> u64 {
        self.0
    }

    /// Reads Slurm's six formats: `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` and `D-H:M:S`.
    pub fn parse_slurm(text: &str) -> Result<Self, ParseTimeError> {
        parse_seconds(text)
            .map(Self::from_seconds)
            .ok_or_else(|| ParseTimeError(text.to_owned()))
    }

    /// `HH:MM:00`, with `D-` in front from one day up.
    pub fn to_slurm_string(self) -> String {
        let (days, hours, minutes) = (self.0 / 1440, self.0 / 60 % 24, self.0 % 60);
        match days {
            0 => format!("{hours:02}:{minutes:02}:00"),
            _ => format!("{days}-{hours:02}:{minutes:02}:00"),
        }
    }
}

fn parse_seconds(text: &str) -> Option<u64> {
    let (days, clock) = match text.split_once('-') {
        Some((days, clock)) => (Some(parse_digits::<u64>(days)?), clock),
        None => (None, text),
    };
    let fields: Vec<u64> = clock.split(':').map(parse_digits).collect::<Option<_>>()?;
    let units: &[u64] = match (days, fields.len()) {
        (_, 4..) => return None,
        (Some(_), _) | (None, 3) => &[3600, 60, 1],
        (None, _) => &[60, 1],
    };
    let start = days.unwrap_or(0).checked_mul(86_400)?;
    fields.iter().zip(units).try_fold(start, |sum, (n, unit)| {
        sum.checked_add(n.checked_mul(*unit)?)
    })
}

/// Reads Slurm's formats, and a whole number with a unit: `30min`, `48 h`, `7 days`.
impl FromStr for Walltime {
    type Err = ParseTimeError;

    fn from_str(text: &str) -> Result<Self, ParseTimeError> {
        let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let unit = match text[number.len()..].to_ascii_lowercase().as_str() {
            "" => return Self::parse_slurm(text),
            "m" | "min" | "minute" | "minutes" => Some(1),
            "h" | "hour" | "hours" => Some(60),
            "d" | "day" | "days" => Some(1440),
            _ => None,
        };
        let minutes =
            unit.and_then(|unit| parse_digits::<u64>(number.trim_end())?.checked_mul(unit));
        minutes
            .map(Self)
            .ok_or_else(|| ParseTimeError(text.to_owned()))
    }
}

impl fmt::Display for Walltime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.0 / 60, self.0 % 60) {
            (0, minutes) => write!(f, "{minutes} min"),
            (hours, 0) if hours > 96 && hours % 24 == 0 => write!(f, "{} days", hours / 24),
            (hours, 0) => write!(f, "{hours} h"),
            (hours, minutes) => write!(f, "{hours} h {minutes} min"),
        }
    }
}

/// The longest that a job may run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub enum TimeLimit {
    /// The site does not publish it.
    #[default]
    Unknown,
    Unlimited,
    Max(Walltime),
}

impl TimeLimit {
    pub fn to_walltime(self) -> Option<Walltime> {
        match self {
            Self::Max(time) => Some(time),
            Self::Unknown | Self::Unlimited => None,
        }
    }
}

impl FromStr for TimeLimit {
    type Err = ParseTimeError;

    fn from_str(text: &str) -> Result<Self, ParseTimeError> {
        match text.to_ascii_lowercase().as_str() {
            "unknown" => Ok(Self::Unknown),
            "unlimited" | "infinite" | "-1" => Ok(Self::Unlimited),
            _ => text.parse().map(Self::Max),
        }
    }
}

impl fmt::Display for TimeLimit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("unknown"),
            Self::Unlimited => f.write_str("unlimited"),
            Self::Max(time) => time.fmt(f),
        }
    }
}

impl_serde_as_text!(Walltime, TimeLimit);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_of_slurms_formats() {
        let cases = [
            ("90", 90),
            ("12:00", 12),
            ("0:01", 1),
            ("36:00:00", 2160),
            ("2-0", 2880),
            ("1-12:30", 2190),
        ];
        for (text, minutes) in cases {
            assert_eq!(Walltime::parse_slurm(text), Ok(Walltime(minutes)), "{text}");
        }
    }

    #[test]
    fn rejects_invalid_times() {
        for text in [
            "",
            "2h",
            "1:2:3:4",
            "-5",
            "1-",
            "+3",
            "1.5",
            "99999999999999999999",
            "999999999999999999-0",
        ] {
            assert!(Walltime::parse_slurm(text).is_err(), "{text}");
        }
    }

    #[test]
    fn site_files_may_use_units() {
        assert_eq!("48 H".parse(), Ok(Walltime(2880)));
        assert_eq!("7d".parse(), Ok(TimeLimit::Max(Walltime(10_080))));
        assert_eq!("INFINITE".parse(), Ok(TimeLimit::Unlimited));
    }

    #[test]
    fn formatted_time_round_trips() {
        for minutes in (0..100_000).step_by(7) {
            assert_eq!(
                Walltime::parse_slurm(&Walltime(minutes).to_slurm_string()),
                Ok(Walltime(minutes))
            );
        }
    }
}
