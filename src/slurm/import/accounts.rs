//! Parses `sacctmgr show assoc`, for the site-wide defaults and for one user's associations.

use std::collections::{BTreeSet, HashMap};

use sask_facts::Site;
use sask_facts::site::{Accounting, Association, Limits};

use super::sacctmgr_table::{SacctmgrRow, SacctmgrTable};
use super::settings::AccountingEnforcement;
use super::value::{FieldAccess, equals_any};
use super::{ImportError, ImportedSite, SourceText, limits};

pub(super) const COMMAND: &str = "sacctmgr --parsable2 show assoc";
/// The default columns lack `ParentName`.
pub(super) const FORMAT_OPTION: &str = "format=Cluster,Account,User,Partition,ParentName,QOS,DefaultQOS,MaxWall,MaxTRES,\
    MaxTRESPerNode,MaxTRESMins,MaxJobs,MaxSubmitJobs,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmitJobs";
/// Exceeds the depth of any real account tree, and bounds a cycle.
const MAX_DEPTH: usize = 64;

pub(super) fn parse_table(text: &SourceText) -> Result<SacctmgrTable<'_>, ImportError> {
    SacctmgrTable::parse(
        text,
        COMMAND,
        &[
            "Cluster", "Account", "User", "QOS", "MaxWall", "MaxTRES", "GrpTRES",
        ],
    )
}

/// One database serves many clusters.
fn filter_cluster_rows<'a>(
    table: &'a SacctmgrTable,
    cluster: &'a str,
) -> impl Iterator<Item = SacctmgrRow<'a>> {
    table.rows().filter(move |row| {
        row.get_cell("Cluster")
            .is_some_and(|name| equals_any(name, &[cluster]))
    })
}

/// Sets `default_qos` and `accounting` from all associations, without recording any user.
pub(super) fn apply_site_defaults(
    text: &SourceText,
    enforced: AccountingEnforcement,
    imported: &mut ImportedSite,
) -> Result<(), ImportError> {
    let table = parse_table(text)?;
    let clusters: BTreeSet<_> = table
        .rows()
        .filter_map(|row| row.get_cell("Cluster"))
        .map(str::to_lowercase)
        .collect();
    let cluster_list = clusters.iter().cloned().collect::<Vec<_>>().join(", ");
    let cluster = match &imported.site.cluster {
        _ if clusters.is_empty() => return Err(table.build_error("there is no association")),
        Some(name) if clusters.contains(name) => name.clone(),
        Some(name) => {
            return Err(table.build_error(&format!("it is for {cluster_list}, not for {name}")));
        }
        None if clusters.len() == 1 => cluster_list,
        None => {
            return Err(text.build_error(format!(
                "it covers several clusters ({cluster_list}): add --config to name yours"
            )));
        }
    };
    let mut has_size_limits = false;
    for row in filter_cluster_rows(&table, &cluster) {
        let size_limits = Limits {
            running_jobs: None,
            submitted_jobs: None,
            ..limits::parse_limits(&row)?
        };
        has_size_limits |= size_limits != Limits::default();
    }
    let site = &mut imported.site;
    let root = filter_cluster_rows(&table, &cluster)
        .find(|row| row.get_cell("User").is_none() && row.list_contains("Account", &["root"]));
    let users = filter_cluster_rows(&table, &cluster).filter(|row| row.get_cell("User").is_some());
    let mut defaults: BTreeSet<_> = users
        .map(|row| find_default_qos(&row, root.as_ref()))
        .collect();
    site.default_qos = defaults
        .pop_first()
        .filter(|name| defaults.is_empty() && site.find_qos(name).is_some());
    if has_size_limits && enforced.limits {
        site.accounting = Accounting::Unknown;
        imported.warnings.push(
            "accounts or users have limits of their own, which site.toml does not store: on the cluster, sask reads \
             each user's, and elsewhere it reports them as unknown"
                .to_owned(),
        );
    }
    Ok(())
}

/// In Slurm's order: the association's default, its only QOS, the cluster's default, and `normal`.
fn find_default_qos(row: &SacctmgrRow, root: Option<&SacctmgrRow>) -> String {
    let only_qos = row.get_cell("QOS").filter(|list| !list.contains(','));
    row.get_cell("Def QOS")
        .or(only_qos)
        .or_else(|| root?.get_cell("Def QOS"))
        .unwrap_or("normal")
        .to_lowercase()
}

/// A user's associations, and whether all their limits were visible.
pub(super) struct UserAssociations {
    pub associations: Vec<Association>,
    pub is_complete: bool,
}

/// `user_rows` has the user's associations, and `accounts` those of the accounts, which
/// `PrivateData` may hide.
pub(super) fn parse_user_associations(
    user: &str,
    user_rows: &SourceText,
    accounts: &SourceText,
    enforced: AccountingEnforcement,
    site: &Site,
) -> Result<UserAssociations, ImportError> {
    let (user_rows, accounts, cluster) = (
        parse_table(user_rows)?,
        parse_table(accounts)?,
        site.cluster.as_deref().unwrap_or(""),
    );
    let accounts: HashMap<_, _> = (filter_cluster_rows(&accounts, cluster)
        .filter(|row| row.get_cell("User").is_none()))
    .filter_map(|row| Some((row.get_cell("Account")?, row)))
    .collect();

    let mut result = UserAssociations {
        associations: Vec::new(),
        is_complete: true,
    };
    for row in
        filter_cluster_rows(&user_rows, cluster).filter(|row| row.list_contains("User", &[user]))
    {
        let account = row
            .get_cell("Account")
            .ok_or_else(|| row.build_error("the row has no account".to_owned()))?;
        let chain: Vec<_> = std::iter::successors(accounts.get(account).copied(), |row| {
            accounts.get(row.get_cell("ParentName")?).copied()
        })
        .take(MAX_DEPTH)
        .collect();
        let mut limits = Limits::default();
        if enforced.limits {
            limits = limits::parse_limits(&row)?;
            chain
                .iter()
                .try_for_each(|account| limits::inherit_group_limits(&mut limits, account))?;
            result.is_complete &= chain
                .last()
                .is_some_and(|top| top.list_contains("Account", &["root"]));
        }
        let qos: Vec<_> = if enforced.qos || site.qos.is_empty() {
            row.get_list("QOS").map(str::to_lowercase).collect()
        } else {
            site.qos.iter().map(|qos| qos.name.clone()).collect()
        };
        result.is_complete &=
            !enforced.limits || qos.iter().all(|name| site.find_qos(name).is_some());
        let ancestors = chain.iter().skip(1).filter(|_| {
            site.release()
                .is_none_or(|release| release.matches_parent_accounts())
        });
        result.associations.push(Association {
            account: account.to_lowercase(),
            parents: ancestors
                .filter_map(|row| row.get_cell("Account"))
                .map(str::to_lowercase)
                .collect(),
            partition: row
                .get_cell("Partition")
                .map(|name| find_partition_spelling(site, name)),
            qos,
            default_qos: Some(find_default_qos(&row, accounts.get("root"))),
            limits,
        });
    }
    Ok(result)
}

/// The database keeps partition names in lower case.
fn find_partition_spelling(site: &Site, name: &str) -> String {
    site.find_partition(name)
        .or_else(|| {
            site.partitions
                .iter()
                .find(|partition| equals_any(&partition.name, &[name]))
        })
        .map_or(name, |partition| &partition.name)
        .to_owned()
}

/// Reads `sacctmgr show user` with the columns `User` and `DefaultAccount`.
pub(super) fn parse_default_account(
    user: &str,
    text: &SourceText,
) -> Result<Option<String>, ImportError> {
    let table = SacctmgrTable::parse(
        text,
        "sacctmgr --parsable2 show user",
        &["User", "Def Acct"],
    )?;
    Ok(table
        .rows()
        .filter(|row| row.list_contains("User", &[user]))
        .find_map(|row| row.get_cell("Def Acct"))
        .map(str::to_lowercase))
}

#[cfg(test)]
mod tests {
    use sask_facts::site::Resource;

    use super::*;

    const HEADER: &str =
        "Cluster|Account|User|Partition|ParentName|QOS|Def QOS|MaxWall|MaxTRES|GrpTRES|GrpSubmit\n";
    const USER_ROWS: &str =
        "c|geo|ann|gpu||long||01:00:00||cpu=500,node=9|\nother|far|ann|||normal|||||\n";
    const ACCOUNT_ROWS: &str = "c|root||||normal|||||\nc|science|||root|normal||||cpu=96|40\nc|geo|||science|normal|||||\n";

    fn parse_rows(
        release: &str,
        accounts: &str,
        enforced: AccountingEnforcement,
    ) -> UserAssociations {
        let site = format!(
            "format = 1\ncluster = 'c'\nslurm_version = '{release}'\n[partitions.GPU]\n[qos.normal]\n[qos.long]"
        );
        let [user_rows, account_rows] =
            [USER_ROWS, accounts].map(|rows| SourceText::new("assoc", format!("{HEADER}{rows}")));
        parse_user_associations(
            "ann",
            &user_rows,
            &account_rows,
            enforced,
            &Site::from_toml(&site).unwrap(),
        )
        .unwrap()
    }

    #[test]
    fn association_inherits_group_limits_of_its_ancestors() {
        let UserAssociations {
            associations,
            is_complete,
        } = parse_rows("23.02.1", ACCOUNT_ROWS, AccountingEnforcement::ALL);
        let [association] = &associations[..] else {
            panic!("{associations:?}")
        };
        assert!(is_complete);
        assert_eq!(
            association.limits.in_total,
            [(Resource::Cpus, 96), (Resource::Nodes, 9)]
        );
        assert_eq!(
            (
                association.limits.submitted_jobs,
                association.default_qos.as_deref()
            ),
            (Some(40), Some("long"))
        );
        assert_eq!(
            (
                association.partition.as_deref(),
                association.parents.join(",").as_str()
            ),
            (Some("GPU"), "science,root")
        );
        assert!(
            parse_rows("22.05.8", ACCOUNT_ROWS, AccountingEnforcement::ALL).associations[0]
                .parents
                .is_empty()
        );
    }

    #[test]
    fn private_accounts_make_the_limits_incomplete() {
        assert!(!parse_rows("23.02.1", "", AccountingEnforcement::ALL).is_complete);
    }

    #[test]
    fn unenforced_limits_are_ignored() {
        let result = parse_rows(
            "23.02.1",
            "",
            AccountingEnforcement {
                associations: true,
                limits: false,
                qos: false,
            },
        );
        assert!(result.is_complete && result.associations[0].limits == Limits::default());
        assert_eq!(result.associations[0].qos, ["normal", "long"]);
    }
}
