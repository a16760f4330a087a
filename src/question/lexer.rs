//! Splits the prose into tokens: numbers, words and phrases of the vocabulary, GPU models,
//! and punctuation. `lex_gpu` and `lex_option` are its other parts.

use sask_facts::Site;

use super::assumption::{Assumption, AssumptionKind};
use super::lex_gpu::is_model;
use super::segment::{Segment, SegmentKind};
use super::token::{Span, Token, TokenKind, TokenLookup};
use super::{names, vocabulary};

pub(super) struct Lexer<'a> {
    /// The question, up to the end of the segment that is being read.
    pub text: &'a str,
    pub site: &'a Site,
    pub offset: usize,
    pub tokens: Vec<Token<'a>>,
    /// Interpretations that the user is told of.
    pub assumptions: Vec<Assumption>,
}

/// Lexes the prose among the `segments` of `text`. Any other segment becomes one token.
pub(super) fn tokenize<'a>(
    text: &'a str,
    segments: &'a [Segment],
    site: &'a Site,
) -> (Vec<Token<'a>>, Vec<Assumption>) {
    let mut lexer = Lexer {
        text,
        site,
        offset: 0,
        tokens: Vec::new(),
        assumptions: Vec::new(),
    };
    for Segment { span, kind } in segments {
        (lexer.text, lexer.offset) = (&text[..span.end], span.start);
        match kind {
            SegmentKind::Prose => lexer.lex_prose(),
            SegmentKind::Workload(workload) => {
                lexer.push_token(TokenKind::Workload(workload), span.len())
            }
            SegmentKind::Ignored => lexer.push_token(TokenKind::ShellSource, span.len()),
        }
    }
    names::resolve_site_names(lexer.text, &mut lexer.tokens, site);
    (lexer.tokens, lexer.assumptions)
}

/// This limit on the length of a word keeps the work linear in the question.
const MAX_WORD_BYTES: usize = 512;

/// The length of the longest prefix of `text` whose characters satisfy `predicate`.
pub(super) fn scan_while(text: &str, predicate: impl Fn(char) -> bool) -> usize {
    let text = &text[..text.floor_char_boundary(MAX_WORD_BYTES)];
    text.find(|c| !predicate(c)).unwrap_or(text.len())
}

/// The name at the start of `text`: letters and digits, with `-`, `_` and `.` between them.
pub(super) fn scan_name(text: &str) -> &str {
    text[..scan_while(text, |c| c.is_alphanumeric() || "-_.".contains(c))]
        .trim_end_matches(['-', '.'])
}

pub(super) fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

/// The word at the start of `text`, with any apostrophe inside it.
pub(super) fn scan_word(text: &str) -> &str {
    text[..scan_while(text, |c| c.is_alphanumeric() || "'’".contains(c))]
        .trim_end_matches(['\'', '’'])
}

/// Where the next word starts, if only spaces or a hyphen stand between `end` and it.
pub(super) fn find_next_word(text: &str, end: usize) -> Option<usize> {
    let rest = &text[end..];
    let gap = if rest.starts_with(['-', '_']) {
        1
    } else {
        scan_while(rest, |c| c.is_whitespace() && c != '\n')
    };
    (gap > 0 && rest[gap..].starts_with(char::is_alphanumeric)).then_some(end + gap)
}

/// The token kind of the next word in `text`, past any spaces.
pub(super) fn peek_kind(text: &str) -> Option<TokenKind<'static>> {
    let text = text.trim_start();
    let letters = &text[..scan_while(text, char::is_alphabetic)];
    // The `H` of `H100` is not an hour.
    vocabulary::look_up_word(letters).filter(|kind| !kind.is_unit() || !is_model(scan_word(text)))
}

impl<'a> Lexer<'a> {
    fn lex_prose(&mut self) {
        while let Some(first) = self.rest().chars().next() {
            if self.starts_word() && (self.lex_option_or_path(first) || self.lex_site_name()) {
                continue;
            }
            match first {
                '0'..='9' => self.lex_number(),
                '½' => self.push_token(TokenKind::Fraction(0.5), first.len_utf8()),
                _ if first.is_alphabetic() => self.lex_word(),
                _ => self.lex_punctuation(first),
            }
        }
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    pub(super) fn last_kind(&self) -> TokenKind<'a> {
        self.tokens.kind_before(self.tokens.len(), 1)
    }

    fn starts_word(&self) -> bool {
        // An accent that is stored apart from its letter, as macOS does, is part of the word.
        !self.text[..self.offset]
            .ends_with(|c: char| c.is_alphanumeric() || matches!(c, '\u{300}'..='\u{36f}'))
    }

    /// Appends a token for the next `length` bytes.
    pub(super) fn push_token(&mut self, kind: TokenKind<'a>, length: usize) {
        let span: Span = self.offset..self.offset + length;
        let is_touching = |last: &Token| matches!(&self.text[last.span.end..span.start], "" | "-");
        let is_adjacent = self.tokens.last().is_some_and(is_touching);
        self.offset = span.end;
        self.tokens.push(Token {
            kind,
            span,
            is_adjacent,
        });
    }

    /// Records an assumption about the next `length` bytes.
    pub(super) fn push_assumption(&mut self, kind: AssumptionKind, length: usize) {
        self.assumptions
            .push(kind.with_span(self.offset..self.offset + length));
    }

    fn lex_site_name(&mut self) -> bool {
        let found = names::match_unambiguous_name(self.rest(), self.site);
        found
            .map(|(kind, length)| self.push_token(kind, length))
            .is_some()
    }

    fn lex_punctuation(&mut self, mark: char) {
        let after = &self.rest()[mark.len_utf8()..];
        let digit_follows = after.starts_with(|c: char| c.is_ascii_digit());
        let follows_quantity = self.last_kind().is_number() || self.last_kind().is_unit();
        let kind = match mark {
            '-' | '−' if digit_follows && self.starts_word() && !self.last_kind().is_number() => {
                let length =
                    mark.len_utf8() + scan_while(after, |c| c.is_ascii_digit() || c == '.');
                let size = self.rest()[mark.len_utf8()..length]
                    .trim_end_matches('.')
                    .parse()
                    .unwrap_or(1.0);
                return self.push_token(TokenKind::Number(-size), length);
            }
            '.' if digit_follows && self.starts_word() => return self.lex_number(),
            '-' | '–' | '—'
                if follows_quantity
                    && after.trim_start().starts_with(|c: char| c.is_ascii_digit()) =>
            {
                TokenKind::Dash
            }
            '.' if after.starts_with('.') && self.last_kind().is_number() => {
                return self.push_token(TokenKind::Dash, 2);
            }
            '-' | '–' if !self.starts_word() => return self.offset += mark.len_utf8(),
            // The dot of an abbreviation ends nothing: "max. 2 Std. pro Lauf".
            '.' if matches!(
                self.last_kind(),
                TokenKind::Maximum | TokenKind::StopWord | TokenKind::Minimum
            ) =>
            {
                return self.offset += 1;
            }
            '.' | '?' | '!' | ';' => TokenKind::SentenceEnd,
            ',' | '\n' | '-' | '–' | '—' | '|' => TokenKind::Comma,
            ':' | '=' if self.last_kind() != TokenKind::AtLeast => TokenKind::Equals,
            '×' | '*' => TokenKind::Times,
            '&' | '+' => TokenKind::And,
            '>' | '≥' => TokenKind::AtLeast,
            '%' | '°' | '€' => TokenKind::OtherNoun,
            '#' if digit_follows => TokenKind::Label,
            '@' => TokenKind::With,
            '/' if peek_kind(after)
                .is_some_and(|kind| kind.is_resource() || kind == TokenKind::Run) =>
            {
                TokenKind::Per
            }
            '/' if self.last_kind().describes_gpu() => TokenKind::Or,
            '/' => TokenKind::Comma,
            _ => return self.offset += mark.len_utf8(),
        };
        if kind == TokenKind::Comma
            && matches!(
                self.last_kind(),
                TokenKind::Comma | TokenKind::SentenceEnd | TokenKind::Equals | TokenKind::End
            )
        {
            return self.offset += mark.len_utf8();
        }
        if mark == '\n' && after.trim_start().is_empty() {
            return self.offset = self.text.len();
        }
        self.push_token(kind, mark.len_utf8());
    }

    fn lex_number(&mut self) {
        let rest = self.rest();
        let digits = |text: &str| scan_while(text, |c| c.is_ascii_digit());
        let scan_digit_groups = |marks: &str| {
            let mut end = digits(rest);
            while rest[end..].starts_with(|c| marks.contains(c)) && digits(&rest[end + 1..]) > 0 {
                end += 1 + digits(&rest[end + 1..]);
            }
            &rest[..end]
        };
        let (clock, date, source_text) = (
            scan_digit_groups(":-"),
            scan_digit_groups("-/"),
            scan_digit_groups(".,"),
        );
        let after = &rest[source_text.len()..];
        let exponent = after
            .strip_prefix(['e', 'E'])
            .is_some_and(|e| digits(e.trim_start_matches('-')) > 0);
        if clock.contains(':') {
            self.push_token(TokenKind::Clock, clock.len());
        } else if let Some(fraction) = [("1/2", 0.5), ("1/4", 0.25), ("3/4", 0.75)]
            .iter()
            .find(|f| f.0 == date)
        {
            self.push_token(TokenKind::Fraction(fraction.1), date.len());
        } else if date.matches(['-', '/']).count() > 1 {
            self.push_token(TokenKind::Identifier, date.len());
        } else if exponent || after.starts_with(['_', '^']) {
            self.push_token(
                TokenKind::Identifier,
                source_text.len() + 1 + scan_name(&after[1..]).len(),
            );
        } else if !self.lex_numeric_model() {
            self.push_token(
                parse_number(source_text, peek_kind(after))
                    .map_or(TokenKind::Identifier, TokenKind::Number),
                source_text.len(),
            );
        }
    }

    fn lex_word(&mut self) {
        let rest = self.rest();
        let (word, letters) = (
            scan_word(rest),
            &rest[..scan_while(rest, char::is_alphabetic)],
        );
        let follows_digit = !self.starts_word();
        let first = vocabulary::look_up_word(letters);
        let shorthand = [
            ("à", TokenKind::Each),
            ("À", TokenKind::Each),
            ("w/o", TokenKind::Not),
            ("w/", TokenKind::With),
            ("no.", TokenKind::Label),
        ];
        for (short, kind) in shorthand {
            let after = rest
                .get(..short.len())
                .filter(|candidate| candidate.eq_ignore_ascii_case(short))
                .map(|_| &rest[short.len()..]);
            let numbered =
                |after: &str| after.trim_start().starts_with(|c: char| c.is_ascii_digit());
            let whole =
                |after: &str| kind == TokenKind::With || !after.starts_with(char::is_alphabetic);
            if after.is_some_and(|after| {
                whole(after)
                    && (kind != TokenKind::Label
                        || numbered(after) && self.last_kind() != TokenKind::End)
            }) {
                return self.push_token(kind, short.len());
            }
        }
        if word.eq_ignore_ascii_case("ppn") {
            // PBS's "processes per node".
            self.push_token(TokenKind::Task, 0);
            self.push_token(TokenKind::Per, 0);
            return self.push_token(TokenKind::Node, word.len());
        }
        // The `t` of `t=10h` is a name, not a terabyte.
        if word.len() == 1 && !follows_digit && rest[1..].starts_with('=') {
            return self.push_token(TokenKind::Unknown, 1);
        }
        // The `x` of `4xH100`, `2xGPU` and `x4`.
        if let Some(tail) = word
            .strip_prefix(['x', 'X'])
            .filter(|tail| !tail.is_empty())
            && (follows_digit
                || tail.bytes().all(|byte| byte.is_ascii_digit()) && tail != "86" && tail != "11")
        {
            return self.push_token(TokenKind::Times, 1);
        }
        // The `h` of `1h30`, but not of `4h100`.
        if follows_digit
            && first.is_some_and(TokenKind::is_unit)
            && word.len() > letters.len()
            && !is_model(word)
        {
            return self.push_token(first.unwrap_or(TokenKind::Unknown), letters.len());
        }
        let is_hyphenated = letters.len() == 1 && rest[1..].starts_with('-') && !follows_digit;
        if (has_digit(word) || first == Some(TokenKind::Brand) || is_hyphenated) && self.lex_model()
        {
            return;
        }
        if has_digit(word) {
            let known = vocabulary::look_up_word(word).map(|kind| (kind, word.len()));
            let toolkit = first
                .filter(|kind| matches!(kind, TokenKind::Toolkit(_)))
                .map(|kind| (kind, letters.len()));
            let (kind, length) = known
                .or(toolkit)
                .unwrap_or((TokenKind::Identifier, scan_name(rest).len().max(word.len())));
            return self.push_token(kind, length);
        }
        let (kind, length) = self
            .match_phrase()
            .or_else(|| split_compound(word))
            .unwrap_or_else(|| (self.correct_word(word), word.len()));
        self.push_token(kind, length);
    }

    /// The longest phrase of the vocabulary that starts here.
    fn match_phrase(&self) -> Option<(TokenKind<'a>, usize)> {
        let first = scan_word(self.rest());
        let mut found = vocabulary::look_up_word(first).map(|kind| (kind, first.len()));
        match found {
            // In "1 GPU memory 8 GB" the noun belongs to its number.
            Some((kind, _))
                if kind.is_resource()
                    && (self.last_kind().is_number()
                        || matches!(
                            self.last_kind(),
                            TokenKind::Per | TokenKind::Each | TokenKind::Every | TokenKind::Not
                        )) =>
            {
                return found;
            }
            Some((TokenKind::Brand, length)) => {
                return Some((
                    if first.eq_ignore_ascii_case("max") {
                        TokenKind::Maximum
                    } else {
                        TokenKind::Unknown
                    },
                    length,
                ));
            }
            Some((TokenKind::Seconds(60.0), length))
                if first.eq_ignore_ascii_case("min") && !self.last_kind().is_number() =>
            {
                return Some((TokenKind::Minimum, length));
            }
            _ => {}
        }
        let (mut phrase, mut end) = (String::new(), self.offset + first.len());
        vocabulary::append_folded(first, &mut phrase);
        for _ in 1..vocabulary::MAX_PHRASE_WORDS {
            let Some(start) = find_next_word(self.text, end) else {
                break;
            };
            let word = scan_word(&self.text[start..]);
            end = start + word.len();
            phrase.push(' ');
            vocabulary::append_folded(word, &mut phrase);
            // In "each one GPU" the number belongs to its noun.
            let counts = |kind: TokenKind| kind.is_resource() || kind.is_unit();
            if !(word.eq_ignore_ascii_case("one")
                && peek_kind(&self.text[end..]).is_some_and(counts))
            {
                found = vocabulary::look_up_phrase(&phrase)
                    .map(|kind| (kind, end - self.offset))
                    .or(found);
            }
        }
        // "GPU's" and "node's".
        found.or_else(|| {
            Some((
                vocabulary::look_up_word(first.split(['\'', '’']).next()?)?,
                first.len(),
            ))
        })
    }

    fn correct_word(&mut self, word: &str) -> TokenKind<'a> {
        let counted = |kind: TokenKind| kind.is_number() || kind == TokenKind::Per;
        let before = self.tokens.find_kind_before(self.tokens.len(), |kind| {
            kind.describes_gpu() || kind == TokenKind::Mpi
        });
        let repaired = vocabulary::correct_spelling(word, counted(before))
            .filter(|_| !names::is_name(word, self.site));
        let Some(correction) = repaired else {
            return TokenKind::Unknown;
        };
        self.push_assumption(AssumptionKind::CorrectedWord(correction), word.len());
        vocabulary::look_up_phrase(correction).unwrap_or(TokenKind::Unknown)
    }
}

/// The first part of two known words that are written as one: "Standardlaufzeit", "maxmem".
fn split_compound(word: &str) -> Option<(TokenKind<'static>, usize)> {
    let parts = [
        ("standard", TokenKind::Default),
        ("default", TokenKind::Default),
        ("maximal", TokenKind::Maximum),
        ("max", TokenKind::Maximum),
        ("gpu", TokenKind::Gpu),
        ("mpi", TokenKind::Mpi),
        ("num", TokenKind::HowMany),
    ];
    parts.into_iter().find_map(|(start, kind)| {
        let (candidate, rest) = word.split_at_checked(start.len())?;
        let noun = |kind: TokenKind| {
            kind.is_resource()
                || matches!(
                    kind,
                    TokenKind::Time | TokenKind::Memory | TokenKind::Partition
                )
        };
        (candidate.eq_ignore_ascii_case(start) && vocabulary::look_up_word(rest).is_some_and(noun))
            .then_some((kind, start.len()))
    })
}

/// The value of digits with dots and commas, or `None` for a version or a list. Three digits after
/// one mark are thousands, unless the unit is so large that they must be a fraction.
fn parse_number(source_text: &str, unit: Option<TokenKind>) -> Option<f64> {
    let groups: Vec<_> = source_text.split(['.', ',']).collect();
    let large = match unit {
        Some(TokenKind::Binary(mib) | TokenKind::Decimal(mib)) => mib > 1024.0,
        Some(TokenKind::Seconds(seconds)) => {
            seconds >= 3600.0 && source_text.contains('.') && !source_text.ends_with("000")
        }
        _ => false,
    };
    let thousands = matches!(groups[0].len(), 1..=3)
        && groups[0] != "0"
        && groups[1..].iter().all(|group| group.len() == 3);
    match groups[..] {
        _ if thousands && !large => groups.concat().parse().ok(),
        [whole] => whole.parse().ok(),
        [whole, fraction] => format!("0{whole}.{fraction}").parse().ok(),
        _ => None,
    }
}
