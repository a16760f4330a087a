//! The part of the lexer for GPU models and GRES types, however they are spelt.

use super::assumption::AssumptionKind;
use super::lexer::{Lexer, find_next_word, peek_kind, scan_word};
use super::names;
use super::token::{TokenKind, TokenLookup};
use crate::slurm::hardware::GpuModel;

impl<'a> Lexer<'a> {
    /// "two 4090s" and "a 2080 Ti", but not "1080 cores".
    pub(super) fn lex_numeric_model(&mut self) -> bool {
        let counted = self.last_kind().is_number()
            || matches!(
                self.last_kind(),
                TokenKind::A | TokenKind::Times | TokenKind::Vendor(_)
            );
        let unit = peek_kind(&self.rest()[scan_word(self.rest()).len()..]);
        counted
            && !unit
                .is_some_and(|kind| kind.is_unit() || kind.is_resource() && kind != TokenKind::Gpu)
            && self.lex_model()
    }

    /// A GPU model or GRES type of up to three words: `H100s`, `RTX 2080 Ti`, `A100x4`.
    pub(super) fn lex_model(&mut self) -> bool {
        let mut ends = vec![self.offset + scan_word(self.rest()).len()];
        while let Some(start) =
            find_next_word(self.text, ends[ends.len() - 1]).filter(|_| ends.len() < 3)
        {
            ends.push(start + scan_word(&self.text[start..]).len());
        }
        for end in ends.into_iter().rev() {
            let source_text = &self.text[self.offset..end];
            // "max 1100 GB" is a quantity.
            if source_text.contains(char::is_whitespace)
                && scan_word(source_text).eq_ignore_ascii_case("max")
                && peek_kind(&self.text[end..]).is_some_and(|kind| {
                    kind.is_unit() || kind.is_resource() && kind != TokenKind::Gpu
                })
            {
                continue;
            }
            let uncounted = source_text
                .trim_end_matches(|c: char| c.is_ascii_digit())
                .strip_suffix(['x', 'X']);
            for name in [Some(source_text), uncounted].into_iter().flatten() {
                if let Some(kind) = self.resolve_gpu_name(name) {
                    self.push_token(kind, name.len());
                    return true;
                }
            }
        }
        false
    }

    fn resolve_gpu_name(&mut self, name: &str) -> Option<TokenKind<'a>> {
        let singular = name
            .strip_suffix(['s', 'S'])
            .and_then(GpuModel::find_by_name);
        let model = GpuModel::find_by_name(name).or(singular);
        // A site may have a type that reads like a plural, beside the model itself.
        let candidate =
            names::find_gres_type(name, self.site).filter(|_| model.is_none() || model == singular);
        let (Some(candidate), Some(model)) = (candidate, model) else {
            return candidate
                .map(TokenKind::TypeName)
                .or(model.map(TokenKind::Model));
        };
        let before = self.tokens.find_kind_before(self.tokens.len(), |kind| {
            matches!(kind, TokenKind::Vendor(_) | TokenKind::Times)
        });
        let noun_follows = matches!(
            peek_kind(&self.rest()[name.len()..]),
            Some(TokenKind::Gpu | TokenKind::Node | TokenKind::Partition)
        );
        if matches!(before, TokenKind::Number(count) | TokenKind::NumberWord(count) if count > 1.0)
            && !noun_follows
        {
            self.push_assumption(
                AssumptionKind::PluralOfModel {
                    model: model.name,
                    gres_type: candidate.to_owned(),
                },
                name.len(),
            );
            return Some(TokenKind::Model(model));
        }
        self.push_assumption(
            AssumptionKind::GresType {
                model: model.name,
                gres_type: candidate.to_owned(),
            },
            name.len(),
        );
        Some(TokenKind::TypeName(candidate))
    }
}

pub(super) fn is_model(word: &str) -> bool {
    GpuModel::find_by_name(word.strip_suffix(['s', 'S']).unwrap_or(word)).is_some()
}
