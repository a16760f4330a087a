//! A hardware quantity that a site publishes exactly, as a bound, or not at all.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Memory;
use crate::serde_text::impl_serde_as_text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub enum KnownBound<T> {
    #[default]
    Unknown,
    Exactly(T),
    /// `"at least 72"`: an example shows that this much works.
    AtLeast(T),
    /// `"under 1T"`: assumed, because other nodes take the jobs from here up.
    Under(T),
}

impl<T: Copy + Ord> KnownBound<T> {
    pub fn exact(self) -> Option<T> {
        match self {
            Self::Exactly(value) => Some(value),
            _ => None,
        }
    }

    /// The largest value that is known to be available.
    pub fn lower_bound(self) -> Option<T> {
        match self {
            Self::Exactly(value) | Self::AtLeast(value) => Some(value),
            Self::Unknown | Self::Under(_) => None,
        }
    }

    /// Whether `required` is available, or `None` if the bound does not decide it.
    pub fn accommodates(self, required: T) -> Option<bool> {
        match self {
            Self::Exactly(value) => Some(required <= value),
            Self::AtLeast(value) if required <= value => Some(true),
            Self::Under(value) if required >= value => Some(false),
            _ => None,
        }
    }
}

impl<T: FromStr<Err: fmt::Display>> FromStr for KnownBound<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lowercase = text.to_lowercase();
        let parse_value = |part: &str| {
            let hint = "the value may also be \"at least N\", \"under N\" or \"unknown\"";
            part.trim()
                .parse()
                .map_err(|cause| format!("cannot read `{text}` ({cause}); {hint}"))
        };
        if lowercase == "unknown" {
            Ok(Self::Unknown)
        } else if let Some(rest) = lowercase.strip_prefix("at least") {
            parse_value(rest).map(Self::AtLeast)
        } else if let Some(rest) = lowercase.strip_prefix("under") {
            parse_value(rest).map(Self::Under)
        } else {
            parse_value(text).map(Self::Exactly)
        }
    }
}

impl<T: fmt::Display> fmt::Display for KnownBound<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("unknown"),
            Self::Exactly(value) => value.fmt(f),
            Self::AtLeast(value) => write!(f, "at least {value}"),
            Self::Under(value) => write!(f, "under {value}"),
        }
    }
}

impl_serde_as_text!(KnownBound<u32>, KnownBound<Memory>);
