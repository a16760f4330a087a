//! Excluded accounts and QOS, generic resources, and lists of partitions.

use super::Resolver;
use crate::question::ambiguity::{AmbiguityKind, RequestField};
use crate::question::statement::{Statement, StatementKind};

impl Resolver<'_> {
    /// An excluded account or QOS may be the default, so the question must name the one to use.
    pub(super) fn resolve_exclusions(&mut self) {
        for field in [RequestField::Account, RequestField::Qos] {
            let request = &self.result.request;
            let selected = if field == RequestField::Account {
                &request.account
            } else {
                &request.qos
            };
            let is_selected = |name: &str| {
                selected
                    .iter()
                    .flat_map(|list| list.split(','))
                    .any(|other| other.eq_ignore_ascii_case(name))
            };
            let is_unresolved = |statement: &&Statement| {
                matches!(&statement.kind, StatementKind::Excluded(other, list)
                    if *other == field && (selected.is_none() || list.split(',').any(is_selected)))
            };
            let unresolved: Vec<_> = self.statements.iter().filter(is_unresolved).collect();
            let kind = match selected {
                Some(_) => AmbiguityKind::RequestedAndExcluded,
                None => AmbiguityKind::MissingReplacement(field),
            };
            if !unresolved.is_empty() {
                self.push_ambiguity(kind, unresolved);
            }
        }
    }

    pub(super) fn resolve_other_gres(&mut self) {
        for statement in self.statements {
            if let StatementKind::Gres(first) = &statement.kind
                && !self
                    .result
                    .request
                    .other_gres
                    .iter()
                    .any(|gres| gres.name == first.name && gres.gres_type == first.gres_type)
            {
                let selected =
                    self.select_value(RequestField::Gres, |statement| match &statement.kind {
                        StatementKind::Gres(gres)
                            if gres.name == first.name && gres.gres_type == first.gres_type =>
                        {
                            Some(gres)
                        }
                        _ => None,
                    });
                self.result
                    .request
                    .other_gres
                    .extend(selected.map(|(gres, _)| gres.clone()));
            }
        }
    }

    /// The partitions of `-p a,b` share one span, unlike those of "a or b".
    pub(super) fn detect_partition_list(&mut self) {
        let request = &mut self.result.request;
        let is_requested = |statement: &Statement| matches!(&statement.kind, StatementKind::Partition(name) if request.partitions.contains(name));
        request.is_partition_list = self.statements.array_windows().any(|[first, second]| {
            first.span == second.span && is_requested(first) && is_requested(second)
        });
    }
}
