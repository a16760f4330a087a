//! The syntax of a timestamp, as `--begin` and `--deadline` accept it.
//!
//! ```text
//! timestamp = { name | "now" [("+" | "-") count [unit]] | clock | date }
//!             with spaces, "-" or "T" between the parts
//! clock     = H:MM[:SS] ["am" | "pm"]
//! date      = YYYY-MM-DD | MMDD[YY] | MM/DD[/YY] | MM.DD[.YY]
//! ```

const NAMED_TIMES: [&str; 7] = [
    "today",
    "tomorrow",
    "midnight",
    "noon",
    "elevenses",
    "fika",
    "teatime",
];
const UNITS: [&str; 5] = ["second", "minute", "hour", "day", "week"];

pub(super) fn is_timestamp(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    if let Some(seconds) = text.strip_prefix("uts") {
        return seconds.parse::<u64>().is_ok();
    }
    let mut rest = text.trim_start();
    while let Some(after) = strip_named_time(rest)
        .or_else(|| strip_relative_time(rest))
        .or_else(|| strip_clock_time(rest))
        .or_else(|| strip_date(rest))
    {
        rest = after.trim_start_matches([' ', '\t', '-']);
        if strip_named_time(rest).is_none() {
            rest = rest.strip_prefix('t').unwrap_or(rest);
        }
        if rest.is_empty() {
            return true;
        }
    }
    false
}

fn strip_named_time(text: &str) -> Option<&str> {
    NAMED_TIMES.iter().find_map(|name| text.strip_prefix(name))
}

fn strip_relative_time(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("now")?.trim_start();
    let Some(count) = rest.strip_prefix(['+', '-']) else {
        return rest.is_empty().then_some(rest);
    };
    let unit = strip_number(count.trim_start(), 18, u64::MAX)?.trim_start();
    match UNITS.iter().find_map(|name| unit.strip_prefix(name)) {
        Some(rest) => Some(rest.strip_prefix('s').unwrap_or(rest)),
        None => unit.is_empty().then_some(unit),
    }
}

fn strip_clock_time(text: &str) -> Option<&str> {
    let rest = strip_number(strip_number(text, 2, 23)?.strip_prefix(':')?, 2, 59)?;
    let rest = rest
        .strip_prefix(':')
        .map_or(Some(rest), |seconds| strip_number(seconds, 2, 59))?
        .trim_start();
    Some(
        rest.strip_prefix("am")
            .or_else(|| rest.strip_prefix("pm"))
            .unwrap_or(rest),
    )
}

fn strip_date(text: &str) -> Option<&str> {
    fn strip_separator(text: &str) -> &str {
        text.strip_prefix(['.', '/']).unwrap_or(text)
    }
    if text.get(4..5) == Some("-") && text.get(7..8) == Some("-") {
        let month = strip_number(text, 4, 9999)?.strip_prefix('-')?;
        return strip_number(strip_number(month, 2, 12)?.strip_prefix('-')?, 2, 31);
    }
    let year = strip_separator(strip_number(
        strip_separator(strip_number(text, 2, 12)?),
        2,
        31,
    )?);
    Some(strip_number(year, 2, 99).unwrap_or(year))
}

/// Strips a number of at most `max_digits` digits that does not exceed `maximum`.
fn strip_number(text: &str, max_digits: usize, maximum: u64) -> Option<&str> {
    let (digits, rest) = text.split_at(
        text.bytes()
            .take(max_digits)
            .take_while(u8::is_ascii_digit)
            .count(),
    );
    (digits.parse::<u64>().ok()? <= maximum).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_the_same_syntax_as_sbatch() {
        let valid = [
            "now",
            "now+60",
            "NOW+2hours",
            "16:00",
            "4:30 pm",
            "teatime",
            "2031-01-20T12:34:00",
            "12/24",
        ];
        for text in valid {
            assert!(is_timestamp(text), "{text}");
        }
        for text in [
            "",
            "now+2h",
            "now+",
            "8pm",
            "25:00",
            "2031-13-01",
            "24.12.2031",
            "monday",
            "2hours",
        ] {
            assert!(!is_timestamp(text), "{text}");
        }
    }
}
