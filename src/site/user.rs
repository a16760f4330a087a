//! The user's name and groups. A static binary cannot ask a directory service, so it runs `id`.

use std::time::Duration;

use sask_facts::site::UserAccess;

use crate::slurm;

#[derive(Debug, PartialEq)]
pub(super) struct UserIdentity {
    pub name: Option<String>,
    /// Without associations.
    pub access: UserAccess,
}

impl UserIdentity {
    /// The fields stay `None` if `id` fails or exceeds `timeout`.
    pub(super) fn query_current(timeout: Duration) -> Self {
        Self::parse_id_output(
            &slurm::run_with_timeout("id", &[] as &[&str], timeout).unwrap_or_default(),
        )
    }

    /// Reads `uid=5(ann) gid=9(lab) groups=9(lab),7(domain users)`, whose labels may be translated.
    fn parse_id_output(line: &str) -> Self {
        let fields: Vec<_> = line.split('=').skip(1).collect();
        let groups = fields
            .get(1..3)
            .filter(|_| line.ends_with('\n'))
            .map(|lists| {
                let mut groups: Vec<_> = lists.iter().flat_map(|list| parse_names(list)).collect();
                groups.sort_unstable();
                groups.dedup();
                groups
            });
        let name = fields.first().and_then(|field| parse_names(field).pop());
        let superuser = fields.first().is_some_and(|field| field.starts_with("0("));
        Self {
            name,
            access: UserAccess {
                groups,
                is_superuser: superuser,
                ..UserAccess::default()
            },
        }
    }
}

/// The names in a list such as `9(lab),7(domain users)`.
fn parse_names(field: &str) -> Vec<String> {
    field
        .split(',')
        .filter_map(|item| Some(item.split_once('(')?.1.rsplit_once(')')?.0.to_owned()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn group_name_may_contain_a_space() {
        let user = UserIdentity::parse_id_output(
            "uid=5(ann) gid=9(lab) Gruppen=9(lab),7(domain users),88 context=a:b\n",
        );
        assert_eq!(user.name.as_deref(), Some("ann"));
        assert_eq!(user.access.groups.unwrap(), ["domain users", "lab"]);
    }

    #[test]
    fn missing_or_truncated_output_leaves_fields_unknown() {
        assert_eq!(
            UserIdentity::parse_id_output(""),
            UserIdentity {
                name: None,
                access: UserAccess::default()
            }
        );
        assert_eq!(
            UserIdentity::parse_id_output("uid=5(ann) gid=9(lab) groups=9(l")
                .access
                .groups,
            None
        );
    }
}
