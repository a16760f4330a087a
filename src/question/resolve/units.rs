//! The units in which the question gives its time and its memory.

use crate::question::token::TokenKind;
use crate::question::vocabulary;
use crate::solver::request::{MemoryUnit, TimeUnit};

/// The unit of the duration in `text`, if it has exactly one.
pub(super) fn find_time_unit(text: &str) -> Option<TimeUnit> {
    match find_only_unit(text, |kind| {
        matches!(kind, TokenKind::Seconds(_) | TokenKind::M)
    })? {
        TokenKind::Seconds(60.0) | TokenKind::M => Some(TimeUnit::Minute),
        TokenKind::Seconds(3600.0) => Some(TimeUnit::Hour),
        TokenKind::Seconds(86400.0) => Some(TimeUnit::Day),
        TokenKind::Seconds(604_800.0) => Some(TimeUnit::Week),
        _ => None,
    }
}

/// The unit of the size in `text`, if it has exactly one.
pub(super) fn find_memory_unit(text: &str) -> Option<MemoryUnit> {
    use TokenKind::{Binary, Decimal, M};
    match find_only_unit(text, |kind| matches!(kind, Binary(_) | Decimal(_) | M))? {
        Binary(1.0) | M => Some(MemoryUnit::Megabyte),
        Binary(1024.0) | Decimal(1024.0) => Some(MemoryUnit::Gigabyte),
        Binary(1_048_576.0) | Decimal(1_048_576.0) => Some(MemoryUnit::Terabyte),
        _ => None,
    }
}

fn find_only_unit(text: &str, is_unit: fn(&TokenKind) -> bool) -> Option<TokenKind<'static>> {
    let words = text.split(|c: char| !c.is_alphabetic());
    let mut units = words.filter_map(vocabulary::look_up_word).filter(is_unit);
    units
        .next()
        .filter(|first| units.all(|other| other == *first))
}
