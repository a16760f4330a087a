//! Parses the value formats that `slurm.conf`, `scontrol` and `sacctmgr` share.

use sask_facts::Walltime;

use crate::slurm::KeyValueRecord;

/// A value, or an error message without its location.
pub(super) type ValueResult<T> = Result<T, String>;

pub(super) fn equals_any(value: &str, words: &[&str]) -> bool {
    words.iter().any(|word| value.eq_ignore_ascii_case(word))
}

pub(super) fn is_unlimited(value: &str) -> bool {
    equals_any(value, &["UNLIMITED", "INFINITE", "NONE", "-1"])
}

/// The error message for a `value` that is not the `expected` kind.
pub(super) fn format_invalid_value(key: &str, value: &str, expected: &str) -> String {
    format!(
        "`{key}={}` is not {expected}",
        value.chars().take(60).collect::<String>()
    )
}

/// The items of a comma-separated value.
pub(super) fn split_items(value: &str) -> impl Iterator<Item = &str> {
    value
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// The value of `key` inside a list such as `defer,max_array_tasks=100`.
pub(super) fn find_item_value<'a>(list: &'a str, key: &str) -> Option<&'a str> {
    split_items(list)
        .filter_map(|item| item.split_once('='))
        .find(|(name, _)| equals_any(name, &[key]))
        .map(|(_, value)| value)
}

/// A whole number, or `None` for no limit. In `slurm.conf`, a `K` multiplies by 1024.
pub(super) fn parse_number<T: TryFrom<u64>>(key: &str, value: &str) -> ValueResult<Option<T>> {
    if is_unlimited(value) {
        return Ok(None);
    }
    let (digits, factor) = value
        .strip_suffix(['k', 'K'])
        .map_or((value, 1), |digits| (digits, 1024));
    let number = digits
        .parse::<u64>()
        .ok()
        .and_then(|number| number.checked_mul(factor)?.try_into().ok());
    number
        .map(Some)
        .ok_or_else(|| format_invalid_value(key, value, "a whole number that Slurm can store"))
}

/// A time, or `None` for no limit.
pub(super) fn parse_time(key: &str, value: &str) -> ValueResult<Option<Walltime>> {
    if is_unlimited(value) {
        return Ok(None);
    }
    let time = Walltime::parse_slurm(value)
        .ok()
        .filter(|time| time.minutes() <= u32::MAX.into());
    time.map(Some)
        .ok_or_else(|| format_invalid_value(key, value, "a time such as 2-12:00:00"))
}

/// A factor such as `0.25`. A decimal comma would have ended the list item.
pub(super) fn parse_factor(value: &str) -> Option<f64> {
    value
        .parse::<f64>()
        .ok()
        .filter(|factor| (0.0..1e15).contains(factor))
}

/// Typed access to a record. A key that is missing, or that has no limit, gives `None`.
pub(super) trait FieldAccess {
    fn get_text(&self, key: &str) -> Option<&str>;

    fn get_number<T: TryFrom<u64>>(&self, key: &str) -> ValueResult<Option<T>> {
        self.get_text(key)
            .map_or(Ok(None), |value| parse_number(key, value))
    }

    fn get_time(&self, key: &str) -> ValueResult<Option<Walltime>> {
        self.get_text(key)
            .map_or(Ok(None), |value| parse_time(key, value))
    }

    fn get_flag(&self, key: &str) -> ValueResult<bool> {
        match self.get_text(key) {
            Some(value) if equals_any(value, &["YES", "UP", "TRUE", "1"]) => Ok(true),
            Some(value) if !equals_any(value, &["NO", "DOWN", "FALSE", "0"]) => {
                Err(format_invalid_value(key, value, "YES or NO"))
            }
            _ => Ok(false),
        }
    }

    fn get_list(&self, key: &str) -> impl Iterator<Item = &str> {
        split_items(self.get_text(key).unwrap_or(""))
    }

    /// Whether the list under `key` holds one of `words`.
    fn list_contains(&self, key: &str, words: &[&str]) -> bool {
        self.get_list(key).any(|item| equals_any(item, words))
    }
}

impl FieldAccess for KeyValueRecord<'_> {
    fn get_text(&self, key: &str) -> Option<&str> {
        self.get(key)
    }
}
