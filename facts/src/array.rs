//! The value of `--array`.

use std::fmt;
use std::str::FromStr;

use crate::parse_digits;

/// The indices of a job array, and how many of its tasks may run at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArraySpec {
    ranges: Vec<IndexRange>,
    pub throttle: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct IndexRange {
    first: u32,
    last: u32,
    step: u32,
}

impl IndexRange {
    fn count_steps(&self) -> u32 {
        (self.last - self.first) / self.step
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a job array: write indices and ranges, such as 0-9, 1,3,5 or 1-100:2%5")]
pub struct ParseArrayError(pub String);

impl ArraySpec {
    /// The indices from 0 for `tasks` tasks, and for at least one.
    pub fn with_task_count(tasks: u32) -> Self {
        Self {
            ranges: vec![IndexRange {
                first: 0,
                last: tasks.saturating_sub(1),
                step: 1,
            }],
            throttle: None,
        }
    }

    pub fn count_tasks(&self) -> u64 {
        self.ranges
            .iter()
            .map(|range| u64::from(range.count_steps()) + 1)
            .sum()
    }

    /// The first index, if the indices are contiguous.
    pub fn get_contiguous_start(&self) -> Option<u32> {
        match self.ranges[..] {
            [IndexRange { first, step: 1, .. }] => Some(first),
            _ => None,
        }
    }

    pub fn highest_index(&self) -> u32 {
        self.ranges
            .iter()
            .map(|range| range.first + range.count_steps() * range.step)
            .max()
            .unwrap_or(0)
    }
}

impl FromStr for ArraySpec {
    type Err = ParseArrayError;

    fn from_str(text: &str) -> Result<Self, ParseArrayError> {
        parse_array(text).ok_or_else(|| ParseArrayError(text.to_owned()))
    }
}

fn parse_array(text: &str) -> Option<ArraySpec> {
    let (list, throttle) = match text.split_once('%') {
        Some((list, throttle)) => (list, Some(parse_digits(throttle)?)),
        None => (text, None),
    };
    let list = list
        .strip_prefix('[')
        .and_then(|inner| inner.strip_suffix(']'))
        .unwrap_or(list);
    let ranges: Vec<_> = list
        .split(',')
        .filter(|item| !item.is_empty())
        .map(parse_range)
        .collect::<Option<_>>()?;
    (!ranges.is_empty()).then_some(ArraySpec { ranges, throttle })
}

fn parse_range(item: &str) -> Option<IndexRange> {
    let (first, rest) = item.split_once('-').unwrap_or((item, item));
    let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
    let range = IndexRange {
        first: parse_digits(first)?,
        last: parse_digits(last)?,
        step: parse_digits(step)?,
    };
    (range.first <= range.last && range.step > 0).then_some(range)
}

impl fmt::Display for ArraySpec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, IndexRange { first, last, step }) in self.ranges.iter().enumerate() {
            write!(f, "{}{first}", if index > 0 { "," } else { "" })?;
            if last > first {
                write!(f, "-{last}")?;
                if *step > 1 {
                    write!(f, ":{step}")?;
                }
            }
        }
        self.throttle
            .map_or(Ok(()), |throttle| write!(f, "%{throttle}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_tasks_through_steps_and_lists() {
        let spec: ArraySpec = "1-100:2,200%5".parse().unwrap();
        assert_eq!(
            (spec.count_tasks(), spec.highest_index(), spec.throttle),
            (51, 200, Some(5))
        );
        assert_eq!(spec.to_string(), "1-100:2,200%5");
        assert_eq!(ArraySpec::with_task_count(24).to_string(), "0-23");
    }

    #[test]
    fn rejects_invalid_syntax() {
        for text in [
            "",
            "1..20",
            "9-1",
            "1-9:0",
            "1:9",
            "1-",
            "1-4%",
            "0-99999999999",
        ] {
            assert!(text.parse::<ArraySpec>().is_err(), "{text}");
        }
    }
}
