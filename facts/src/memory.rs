//! Memory sizes, as Slurm counts them: in whole MiB.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::parse_digits;
use crate::serde_text::impl_serde_as_text;

/// An amount of memory. `Display` formats it for users, and [`Memory::to_slurm_string`] for `--mem`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(remote = "Self")]
pub struct Memory(u64);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a memory size: write a number and M, G or T, such as 64G")]
pub struct ParseMemoryError(pub String);

const GIB: u64 = 1024;
const TIB: u64 = GIB * GIB;

impl Memory {
    /// As `--mem=0`, all the memory of a node.
    pub const ZERO: Self = Self(0);

    pub const fn from_mib(mib: u64) -> Self {
        Self(mib)
    }

    pub const fn from_gib(gib: u64) -> Self {
        Self(gib.saturating_mul(GIB))
    }

    pub const fn mib(self) -> u64 {
        self.0
    }

    pub const fn saturating_mul(self, factor: u64) -> Self {
        Self(self.0.saturating_mul(factor))
    }

    /// The size divided by `parts`, rounded up.
    pub fn div_ceil(self, parts: u64) -> Self {
        Self(self.0.div_ceil(parts.max(1)))
    }

    /// Reads a size as sbatch does: a whole number of MiB, or one with K, M, G or T and an optional B.
    pub fn parse_slurm(text: &str) -> Result<Self, ParseMemoryError> {
        let (number, kib) = split_unit(text);
        let has_slurm_unit = !text.to_ascii_lowercase().ends_with("ib");
        let size = kib
            .filter(|_| has_slurm_unit)
            .and_then(|kib| parse_digits::<u64>(number)?.checked_mul(kib));
        size.map(|kib| Self(kib.div_ceil(1024)))
            .ok_or_else(|| ParseMemoryError(text.to_owned()))
    }

    /// In the largest unit that keeps the number whole.
    pub fn to_slurm_string(self) -> String {
        match self.0 {
            0 => "0".to_owned(),
            mib if mib % TIB == 0 => format!("{}T", mib / TIB),
            mib if mib % GIB == 0 => format!("{}G", mib / GIB),
            mib => format!("{mib}M"),
        }
    }
}

/// The number, and its unit in KiB if the unit is known.
fn split_unit(text: &str) -> (&str, Option<u64>) {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let kib = match text[number.len()..].to_ascii_lowercase().as_str() {
        "k" | "kb" | "kib" => Some(1),
        "" | "m" | "mb" | "mib" => Some(1 << 10),
        "g" | "gb" | "gib" => Some(1 << 20),
        "t" | "tb" | "tib" => Some(1 << 30),
        "p" | "pb" | "pib" => Some(1 << 40),
        _ => None,
    };
    (number, kib)
}

/// Reads what sbatch reads, and also what `sacctmgr` prints and people write: `112.50T`, `64 GiB`.
impl FromStr for Memory {
    type Err = ParseMemoryError;

    fn from_str(text: &str) -> Result<Self, ParseMemoryError> {
        parse_decimal_mib(text)
            .map(Self)
            .ok_or_else(|| ParseMemoryError(text.to_owned()))
    }
}

fn parse_decimal_mib(text: &str) -> Option<u64> {
    let (number, kib) = split_unit(text);
    let number = number.trim_end();
    // A comma before three digits may be a thousands separator, so that form is rejected.
    let (whole, fraction) = match number.split_once(',') {
        Some((_, fraction)) if fraction.len() == 3 => return None,
        Some(parts) => parts,
        None => number.split_once('.').unwrap_or((number, "")),
    };
    let scale = 10u128.checked_pow(u32::try_from(fraction.len()).ok()?)?;
    let scaled = parse_digits::<u128>(&format!("{whole}{fraction}"))?.checked_mul(kib?.into())?;
    u64::try_from(scaled.div_ceil(scale.checked_mul(1024)?)).ok()
}

/// Exact, and in Slurm's units, where a GB is 1024 MB.
impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            mib if mib >= 10 * TIB && mib % TIB == 0 => write!(f, "{} TB", mib / TIB),
            mib if mib > 0 && mib % GIB == 0 => write!(f, "{} GB", mib / GIB),
            mib => write!(f, "{mib} MB"),
        }
    }
}

impl_serde_as_text!(Memory);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_sizes_as_sbatch_does() {
        for (text, mib) in [
            ("16", 16),
            ("4g", 4096),
            ("300000mb", 300_000),
            ("1T", TIB),
            ("1500K", 2),
        ] {
            assert_eq!(Memory::parse_slurm(text), Ok(Memory(mib)), "{text}");
        }
        for text in [
            "",
            "1.5G",
            "4 G",
            "4GiB",
            "-1",
            "G",
            "99999999999999999999T",
        ] {
            assert!(Memory::parse_slurm(text).is_err(), "{text}");
        }
    }

    #[test]
    fn site_files_may_use_fractions() {
        assert_eq!("112.50T".parse(), Ok(Memory(115_200 * GIB)));
        assert_eq!("1,5 TiB".parse(), Ok(Memory(1536 * GIB)));
        assert!("1,536G".parse::<Memory>().is_err());
    }

    #[test]
    fn formatted_size_round_trips() {
        for memory in (0..5000).flat_map(|n| [Memory(n * 37), Memory(n * GIB)]) {
            assert_eq!(Memory::parse_slurm(&memory.to_slurm_string()), Ok(memory));
            assert_eq!(memory.to_string().parse(), Ok(memory));
        }
    }
}
