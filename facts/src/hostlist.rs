//! Slurm's host lists: `gpu[01-04,09],rack[1-2]n[1-8]`.

use crate::parse_digits;

/// The most hosts that one list may name. The largest clusters have about 160,000 nodes.
pub const MAX_HOSTS: u64 = 1_000_000;
/// The longest host name, as in DNS.
const MAX_NAME_LENGTH: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseHostlistError {
    #[error("`{0}` is not a host list: write names with ranges in brackets, such as n[01-16,20]")]
    Malformed(String),
    #[error("`{0}` names more than {MAX_HOSTS} hosts")]
    TooManyHosts(String),
}

/// Literal text, and the ranges of the bracket that follows it. The last part has none.
type HostPart<'a> = (&'a str, Vec<NumberRange>);
/// The digit count and the value of the number that ends a host name.
type NumericSuffix = (usize, u64);

struct NumberRange {
    first: u64,
    last: u64,
    /// Numbers are padded with zeroes to this many digits.
    width: usize,
}

impl NumberRange {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let range = Self {
            first: parse_digits(first)?,
            last: parse_digits(last)?,
            width: first.len(),
        };
        (range.first <= range.last).then_some(range)
    }

    fn matches_digits(&self, digits: &str) -> bool {
        parse_digits(digits).is_some_and(|number| {
            (self.first..=self.last).contains(&number)
                && digits.len() == self.width.max(count_digits(number))
        })
    }
}

fn count_digits(number: u64) -> usize {
    number.checked_ilog10().unwrap_or(0) as usize + 1
}

/// Splits `list` at the commas and whitespace outside brackets.
pub fn split_items(list: &str) -> impl Iterator<Item = &str> {
    let mut is_in_brackets = false;
    list.split(move |c: char| {
        is_in_brackets = (is_in_brackets || c == '[') && c != ']';
        !is_in_brackets && (c == ',' || c.is_whitespace())
    })
    .filter(|item| !item.is_empty())
}

fn parse_pattern(mut item: &str) -> Option<Vec<HostPart<'_>>> {
    let mut segments: Vec<HostPart> = Vec::new();
    while let Some((literal, rest)) = item.split_once('[') {
        let (ranges, rest) = rest.split_once(']')?;
        segments.push((
            literal,
            ranges
                .split(',')
                .map(NumberRange::parse)
                .collect::<Option<_>>()?,
        ));
        item = rest;
    }
    segments.push((item, Vec::new()));
    let name_length: usize = (segments.iter())
        .map(|(literal, ranges)| {
            literal.len() + ranges.iter().map(|range| range.width).max().unwrap_or(0)
        })
        .sum();
    let is_balanced = segments.iter().all(|(literal, _)| !literal.contains(']'));
    (name_length <= MAX_NAME_LENGTH && is_balanced).then_some(segments)
}

/// The pattern of each item, and the total host count.
fn parse_list(list: &str) -> Result<(Vec<Vec<HostPart<'_>>>, u32), ParseHostlistError> {
    let patterns: Vec<_> = split_items(list)
        .map(|item| {
            parse_pattern(item).ok_or_else(|| ParseHostlistError::Malformed(truncate_text(item)))
        })
        .collect::<Result<_, _>>()?;
    match patterns
        .iter()
        .map(|pattern| count_names(pattern))
        .fold(0, u64::saturating_add)
    {
        total @ ..=MAX_HOSTS => Ok((patterns, total as u32)),
        _ => Err(ParseHostlistError::TooManyHosts(truncate_text(list))),
    }
}

fn truncate_text(text: &str) -> String {
    text.chars().take(80).collect()
}

fn count_names(pattern: &[HostPart]) -> u64 {
    let counts = pattern.iter().map(|(_, ranges)| {
        let lengths = ranges
            .iter()
            .map(|range| (range.last - range.first).saturating_add(1));
        lengths.fold(0, u64::saturating_add).max(1)
    });
    counts.fold(1, u64::saturating_mul)
}

/// The number of hosts in `list`, without expanding it.
pub fn count_hosts(list: &str) -> Result<u32, ParseHostlistError> {
    parse_list(list).map(|(_, total)| total)
}

/// Every host, in the order of `list`.
pub fn expand_hosts(list: &str) -> Result<Vec<String>, ParseHostlistError> {
    let (patterns, _) = parse_list(list)?;
    let hosts = (patterns.iter())
        .flat_map(|pattern| pattern.iter().fold(vec![String::new()], append_segment));
    Ok(hosts.collect())
}

fn append_segment(prefixes: Vec<String>, (literal, ranges): &HostPart) -> Vec<String> {
    if ranges.is_empty() {
        return prefixes
            .into_iter()
            .map(|prefix| prefix + literal)
            .collect();
    }
    let mut names = Vec::new();
    for prefix in prefixes {
        for &NumberRange { first, last, width } in ranges {
            names.extend((first..=last).map(|number| format!("{prefix}{literal}{number:0width$}")));
        }
    }
    names
}

/// Whether `list` contains `host`, without expanding it. A malformed list contains none.
pub fn contains_host(list: &str, host: &str) -> bool {
    parse_list(list).is_ok_and(|(patterns, _)| {
        patterns
            .iter()
            .any(|pattern| matches_pattern(pattern, host))
    })
}

fn matches_pattern(pattern: &[HostPart], host: &str) -> bool {
    let Some(((literal, ranges), remaining_segments)) = pattern.split_first() else {
        return host.is_empty();
    };
    let Some(rest) = host.strip_prefix(literal) else {
        return false;
    };
    if ranges.is_empty() {
        return rest.is_empty();
    }
    (1..=rest.bytes().take_while(u8::is_ascii_digit).count()).any(|length| {
        let (digits, rest) = rest.split_at(length);
        ranges.iter().any(|range| range.matches_digits(digits))
            && matches_pattern(remaining_segments, rest)
    })
}

/// A short, sorted list of exactly these hosts.
pub fn compress_hosts<'a>(hosts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hosts: Vec<_> = hosts.into_iter().map(split_suffix).collect();
    hosts.sort_unstable();
    hosts.dedup();
    let items: Vec<_> = hosts
        .chunk_by(|a, b| a.0 == b.0 && a.1.is_some())
        .map(format_item)
        .collect();
    items.join(",")
}

fn split_suffix(host: &str) -> (&str, Option<NumericSuffix>) {
    let prefix = host.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = &host[prefix.len()..];
    parse_digits(digits).map_or((host, None), |number| {
        (prefix, Some((digits.len(), number)))
    })
}

/// `hosts` are sorted and share one prefix.
fn format_item(hosts: &[(&str, Option<NumericSuffix>)]) -> String {
    let suffixes: Vec<_> = hosts.iter().filter_map(|(_, suffix)| *suffix).collect();
    let ranges: Vec<_> = suffixes
        .chunk_by(is_consecutive)
        .map(format_range)
        .collect();
    let (prefix, ranges) = (hosts[0].0, ranges.join(","));
    if suffixes.len() > 1 {
        format!("{prefix}[{ranges}]")
    } else {
        format!("{prefix}{ranges}")
    }
}

fn is_consecutive(&(width, number): &NumericSuffix, &(next_width, next): &NumericSuffix) -> bool {
    number.checked_add(1) == Some(next) && next_width == width.max(count_digits(next))
}

fn format_range(suffixes: &[NumericSuffix]) -> String {
    let (width, first) = suffixes[0];
    match suffixes {
        [_, .., (_, last)] => format!("{first:0width$}-{last:0width$}"),
        _ => format!("{first:0width$}"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn expands_several_brackets() {
        assert_eq!(
            expand_hosts("r[1-2]n[08-09]x, login").unwrap(),
            ["r1n08x", "r1n09x", "r2n08x", "r2n09x", "login"]
        );
        assert_eq!(count_hosts("a[001-008,011-019],b"), Ok(18));
    }

    #[test]
    fn rejects_oversized_and_malformed_lists() {
        assert!(matches!(
            expand_hosts("n[1-999999999]"),
            Err(ParseHostlistError::TooManyHosts(_))
        ));
        assert!(matches!(
            count_hosts("n[0-18446744073709551615]"),
            Err(ParseHostlistError::TooManyHosts(_))
        ));
        for list in ["n[1-", "n[]", "n[9-1]", "n]1", "n[a-c]"] {
            assert!(
                matches!(expand_hosts(list), Err(ParseHostlistError::Malformed(_))),
                "{list}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn compressing_keeps_exactly_the_hosts(
            hosts in prop::collection::btree_set("[ab](0?[019]{0,2})", 0..30),
            other in "[ab](0?[019]{0,2})",
        ) {
            let list = compress_hosts(hosts.iter().map(String::as_str));
            let mut expanded = expand_hosts(&list).unwrap();
            expanded.sort();
            prop_assert_eq!(&expanded, &hosts.iter().cloned().collect::<Vec<_>>());
            prop_assert_eq!(contains_host(&list, &other), hosts.contains(&other));
        }
    }
}
