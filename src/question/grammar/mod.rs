//! The grammar of a question. Words that match no rule are skipped; numbers never are.
//!
//! ```text
//! question = { duration | size | count | labeled | unitless | option | name | keyword | word }
//!
//! amount   = simple [ ("to" | "-" | "or" | "and") simple ]          "20 to 30", "between 2 and 4"
//! simple   = (digits | number words | "a" | fraction) { scale } [ "and a half" ]
//!
//! duration = clock | part { [ "and" ] part } [ "to" duration ]       "1 day and 6 h", "1h30"
//! part     = amount time-unit [ "and a half" ]
//! size     = [ label ] amount size-unit [ "of" ] [ label ] [ scope ] "64 GB of RAM per node"
//! count    = amount [ "x" ] { modifier | count | size | duration } noun [ scope ]
//!                                                                    "two 8-GPU nodes", "4 H100s"
//! labeled  = noun [ scope ] [ ":" | "=" | "is" | "x" ] amount        "nodes: 2", "H100 x4"
//! unitless = amount [ scope ]                                        "72 per node", or a clarification
//! scope    = ("per" | "a" | "each" | "every") noun | "each" | "in total" | "across"
//!
//! option   = one of Slurm's options, with its value                  "--gres=gpu:2", "-N 4"
//! name     = [ "not" ] (GPU model | vendor | partition | feature | node group | QOS | account)
//! keyword  = [ "not" ] ("interactive" | "exclusive" | "MPI" | "checkpoint" | ...)
//! ```
//!
//! A scope may also lead: "each with 4 GPUs", "memory per node 900 GB".

mod amount;
mod count;
mod duration;
mod gpu_kind;
mod item_count;
mod keyword;
mod labeled_count;
mod named;
mod negation;
mod option;
mod ordering;
mod relevance;
mod scope;
mod size;
mod sweep;
mod unitless_number;
mod word_sense;

use sask_facts::Site;

pub(super) use count::to_noun;

use super::ambiguity::AmbiguityKind;
use super::statement::{QuantityScope, Relevance, Statement, StatementKind};
use super::token::{Span, Token, TokenKind, TokenLookup};
use crate::solver::workload::Workload;

struct StatementParser<'t, 'a> {
    text: &'a str,
    tokens: &'t [Token<'a>],
    site: &'a Site,
    index: usize,
    /// Nouns that a number before them has counted.
    counted: Vec<bool>,
    /// A scope that precedes its quantities, and the index at which it ends.
    lead: Option<(QuantityScope, usize)>,
    /// The question has an "each" or a "per".
    has_each: bool,
    has_pack: bool,
    /// It has a word for GPUs.
    has_gpu: bool,
    /// It names `sbatch` or a batch script.
    has_sbatch: bool,
    statements: Vec<Statement>,
}

/// How many statements a rule looks back over, which keeps the work linear in the question.
const MAX_LOOKBACK_STATEMENTS: usize = 24;

pub(super) fn parse_statements<'a>(
    text: &'a str,
    tokens: &[Token<'a>],
    site: &'a Site,
) -> Vec<Statement> {
    let counted = vec![false; tokens.len()];
    let has_pack = tokens.iter().any(|token| token.kind == TokenKind::Pack);
    let has_each = tokens.iter().any(|token| {
        matches!(
            token.kind,
            TokenKind::Each | TokenKind::Every | TokenKind::Per
        )
    });
    let has_gpu = tokens.iter().any(|token| gpu_kind::is_gpu_word(token.kind));
    let has_sbatch = tokens.iter().any(|token| {
        let word = text[token.span.clone()].split_whitespace().next();
        matches!(token.kind, TokenKind::Workload(segment) if matches!(segment.workload, Workload::Script(_))) || word.is_some_and(|word| word.eq_ignore_ascii_case("sbatch"))
    });
    let statements = Vec::new();
    let mut parser = StatementParser {
        text,
        tokens,
        site,
        index: 0,
        counted,
        lead: None,
        has_each,
        has_pack,
        has_gpu,
        has_sbatch,
        statements,
    };
    while parser.index < tokens.len() {
        let rules = [
            StatementParser::parse_gres_count,
            StatementParser::parse_dependency,
            StatementParser::parse_duration,
            StatementParser::parse_size,
            StatementParser::parse_count,
            StatementParser::parse_labeled_count,
            StatementParser::parse_unitless_number,
        ];
        let end = rules.iter().find_map(|rule| rule(&mut parser));
        parser.index = end
            .or_else(|| parser.parse_leading_scope())
            .unwrap_or_else(|| parser.parse_keyword());
    }
    parser.assign_relevance();
    parser.find_sweep();
    parser.resolve_scopes();
    parser.throttle_sequential_runs();
    parser.statements
}

impl<'a> TokenLookup<'a> for StatementParser<'_, 'a> {
    fn kind_at(&self, index: usize) -> TokenKind<'a> {
        self.tokens.kind_at(index)
    }
}

/// Each rule looks at the token at `self.index`, and returns the index to continue from if it applies.
impl<'a> StatementParser<'_, 'a> {
    fn get_span(&self, tokens: &Span) -> Span {
        self.tokens[tokens.start].span.start
            ..self.tokens[tokens.end.min(self.tokens.len()) - 1].span.end
    }

    /// The last statements before the one at `index`, latest first, each with its own index.
    fn list_statements_before(&self, index: usize) -> impl Iterator<Item = (usize, &Statement)> {
        self.statements[..index]
            .iter()
            .enumerate()
            .rev()
            .take(MAX_LOOKBACK_STATEMENTS)
    }

    /// The latest statements, latest first.
    fn list_recent_statements(&self) -> impl Iterator<Item = &Statement> {
        self.list_statements_before(self.statements.len())
            .map(|(_, statement)| statement)
    }

    fn word_at(&self, index: usize) -> &'a str {
        self.tokens
            .get(index)
            .map_or("", |token| &self.text[token.span.clone()])
    }

    fn is_word_one_of(&self, index: usize, words: &[&str]) -> bool {
        words
            .iter()
            .any(|word| self.word_at(index).eq_ignore_ascii_case(word))
    }

    fn is_adjacent(&self, index: usize) -> bool {
        self.tokens
            .get(index)
            .is_some_and(|token| token.is_adjacent)
    }

    fn is_plural(&self, index: usize) -> bool {
        let word = self.word_at(index).to_lowercase();
        let german = ["en", "ne", "fe", "se", "te", "ge"]
            .iter()
            .any(|ending| word.ends_with(ending));
        word.ends_with('s') && !word.ends_with("ss")
            || german && !matches!(&*word, "machine" | "case" | "instance")
    }

    /// Appends a statement for the tokens from `self.index` up to `end`.
    fn push_statement(&mut self, kind: StatementKind, end: usize) -> &mut Statement {
        let tokens = self.index..end;
        let (span, is_explicit) = (self.get_span(&tokens), kind.is_quantity());
        let (scope, relevance) = (QuantityScope::Unstated, Relevance::Requested);
        self.statements.push_mut(Statement {
            kind,
            scope,
            span,
            tokens,
            relevance,
            is_explicit,
            assumption: None,
        })
    }

    fn push_ignored(&mut self, end: usize) -> Option<usize> {
        self.push_statement(StatementKind::Ignored, end);
        Some(end)
    }

    fn push_ambiguity(&mut self, ambiguity_kind: AmbiguityKind, end: usize) -> Option<usize> {
        self.push_statement(StatementKind::Ambiguous(ambiguity_kind), end);
        Some(end)
    }
}
