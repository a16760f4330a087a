//! The account and QOS pairs under which a user can submit, and a search over them.
//!
//! A violation comes either from the account or from the QOS and the partition. So one failed check
//! rules out a whole row or column of pairs, and a search takes about as many checks as there are
//! accounts plus QOS, not their product.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use sask_facts::site::{Association, Limits, Partition, Qos};
use sask_facts::{Job, Site};

use super::access::get_default_qos;
use super::{AccountingContext, Comparison, LimitQuantity, LimitReport, LimitSource, Violation};

/// A site and its user's pairs. The pairs are listed at the first search, and clones share them.
#[derive(Clone, Debug)]
pub struct AccessTable<'a> {
    pub site: &'a Site,
    pairs: Rc<OnceCell<Vec<AccessPair<'a>>>>,
}

/// One combination of `--account` and `--qos`.
#[derive(Clone, Copy, Debug)]
pub struct AccessPair<'a> {
    /// `None` for the default account.
    pub account: Option<&'a str>,
    /// `None` for the account's default QOS.
    pub qos: Option<&'a str>,
    association: Option<&'a Association>,
    /// The QOS that the job runs under, if the site describes it.
    effective_qos: Option<&'a Qos>,
    association_index: usize,
    /// Equal for pairs with the same effective QOS.
    qos_index: usize,
}

/// Yields the pairs that one job may still fit under on one partition, in order of preference.
pub struct AccessSearch<'t, 'a> {
    partition: &'a Partition,
    pairs: Cow<'t, [AccessPair<'a>]>,
    next_index: usize,
    default_account: Option<&'a str>,
    named_account: Option<String>,
    has_named_qos: bool,
    /// By `qos_index`.
    rejected_qos: Vec<bool>,
    /// By `association_index`.
    account_failures: Vec<Vec<AccountFailure<'a>>>,
}

#[derive(Clone)]
enum AccountFailure<'a> {
    Denied,
    /// It applies under every QOS that does not set the same limit.
    Limit(Comparison<'a>),
}

impl<'a> AccessTable<'a> {
    pub fn new(site: &'a Site) -> Self {
        Self {
            site,
            pairs: Rc::default(),
        }
    }

    /// The pairs that agree with `account` and `qos`, which are those that the user names.
    pub fn search(
        &self,
        partition: &'a Partition,
        account: Option<&str>,
        qos: Option<&str>,
    ) -> AccessSearch<'_, 'a> {
        let site = self.site;
        let access = site.user_access.as_ref();
        let pairs = match access.and_then(|access| access.associations.as_deref()) {
            Some(associations) => Cow::from(
                self.pairs
                    .get_or_init(|| list_granted_pairs(site, associations)),
            ),
            None if partition.allow_qos.is_empty() => {
                Cow::from(self.pairs.get_or_init(|| list_general_qos(site)))
            }
            None => Cow::from(list_qos_pairs(
                partition
                    .allow_qos
                    .iter()
                    .map(|name| (name, site.find_qos(name))),
            )),
        };
        AccessSearch {
            partition,
            pairs,
            next_index: 0,
            default_account: get_default_account(site),
            named_account: account.map(str::to_owned),
            has_named_qos: qos.is_some(),
            rejected_qos: Vec::new(),
            account_failures: Vec::new(),
        }
    }
}

fn get_default_account(site: &Site) -> Option<&str> {
    site.user_access.as_ref()?.default_account.as_deref()
}

fn list_granted_pairs<'a>(site: &'a Site, associations: &'a [Association]) -> Vec<AccessPair<'a>> {
    let default_account = get_default_account(site);
    let mut qos_by_name = HashMap::new();
    let mut pairs = Vec::new();
    for (association_index, association) in associations.iter().enumerate() {
        let account =
            Some(association.account.as_str()).filter(|name| Some(*name) != default_account);
        for qos in [None]
            .into_iter()
            .chain(association.qos.iter().map(|name| Some(name.as_str())))
        {
            let name = qos.unwrap_or_else(|| get_default_qos(site, Some(association)));
            let next_index = qos_by_name.len();
            let (qos_index, effective_qos) = *qos_by_name
                .entry(name)
                .or_insert_with(|| (next_index, site.find_qos(name)));
            pairs.push(AccessPair {
                account,
                qos,
                association: Some(association),
                effective_qos,
                association_index,
                qos_index,
            });
        }
    }
    sort_by_preference(pairs)
}

/// With no associations known: every QOS that is not a partition's own.
fn list_general_qos(site: &Site) -> Vec<AccessPair<'_>> {
    let partition_qos: HashSet<_> = site
        .partitions
        .iter()
        .flat_map(|partition| &partition.qos)
        .collect();
    let general_qos = site
        .qos
        .iter()
        .filter(|qos| !partition_qos.contains(&qos.name));
    list_qos_pairs(general_qos.map(|qos| (&qos.name, Some(qos))))
}

fn list_qos_pairs<'a>(
    names: impl Iterator<Item = (&'a String, Option<&'a Qos>)>,
) -> Vec<AccessPair<'a>> {
    let pairs = names
        .enumerate()
        .map(|(qos_index, (name, effective_qos))| AccessPair {
            account: None,
            qos: Some(name),
            association: None,
            effective_qos,
            association_index: 0,
            qos_index,
        });
    sort_by_preference(pairs.collect())
}

/// A preemptible QOS that must be named comes last. Otherwise defaults come first.
fn sort_by_preference(mut pairs: Vec<AccessPair>) -> Vec<AccessPair> {
    pairs.sort_by_key(|pair| {
        let is_preemptible = pair
            .qos
            .and(pair.effective_qos)
            .is_some_and(|qos| qos.preemptible);
        (is_preemptible, pair.account.is_some(), pair.qos.is_some())
    });
    pairs
}

impl<'a> AccessPair<'a> {
    /// `job` under this pair. An account or QOS that the pair leaves at its default stays as it is.
    pub fn apply_to(&self, job: &Job) -> Job {
        Job {
            account: self
                .account
                .map(str::to_owned)
                .or_else(|| job.account.clone()),
            qos: self.qos.map(str::to_owned).or_else(|| job.qos.clone()),
            ..job.clone()
        }
    }

    /// `context` with this pair's association and QOS.
    pub(super) fn to_accounting(self, context: AccountingContext<'a>) -> AccountingContext<'a> {
        AccountingContext {
            association: self.association,
            qos: self.effective_qos,
            ..context
        }
    }
}

impl<'a> AccessSearch<'_, 'a> {
    /// Skips every later pair that shares a cause of `violations`, which `report` found for `pair`.
    pub fn reject<'v>(
        &mut self,
        pair: &AccessPair<'a>,
        report: &LimitReport<'a>,
        violations: impl IntoIterator<Item = &'v Violation<'a>>,
    ) where
        'a: 'v,
    {
        // An association for this partition can take the place of the pair's own.
        let as_pointer = |association: Option<&Association>| association.map(std::ptr::from_ref);
        if self.has_named_qos
            || as_pointer(report.accounting.association) != as_pointer(pair.association)
        {
            return;
        }
        for violation in violations {
            let account_failure = match (violation, violation.to_comparison(None)) {
                (Violation::QosNotGranted { .. }, _) => continue,
                (Violation::AccountDenied { .. } | Violation::AccountNotGranted { .. }, _) => {
                    AccountFailure::Denied
                }
                (_, Some(comparison)) if matches!(comparison.source, LimitSource::Account(_)) => {
                    AccountFailure::Limit(comparison)
                }
                _ => {
                    *get_or_extend(&mut self.rejected_qos, pair.qos_index) = true;
                    continue;
                }
            };
            get_or_extend(&mut self.account_failures, pair.association_index).push(account_failure);
        }
    }

    fn is_candidate(&self, pair: &AccessPair) -> bool {
        if self.rejected_qos.get(pair.qos_index) == Some(&true)
            || self.has_named_qos && pair.qos.is_some()
        {
            return false;
        }
        let account = pair.account.or(self.default_account);
        let agrees_with_named_account = match (&self.named_account, pair.association.and(account)) {
            (Some(named), Some(account)) => named.eq_ignore_ascii_case(account),
            _ => true,
        };
        let partition = pair
            .association
            .and_then(|association| association.partition.as_ref());
        let mut failures = self
            .account_failures
            .get(pair.association_index)
            .into_iter()
            .flatten();
        agrees_with_named_account
            && partition.is_none_or(|name| *name == self.partition.name)
            && failures.all(|failure| match failure {
                AccountFailure::Denied => false,
                AccountFailure::Limit(comparison) => pair
                    .effective_qos
                    .is_some_and(|qos| sets_limit(&qos.limits, comparison)),
            })
    }
}

impl<'a> Iterator for AccessSearch<'_, 'a> {
    type Item = AccessPair<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        let remaining = &self.pairs[self.next_index..];
        let offset = remaining.iter().position(|pair| self.is_candidate(pair))?;
        self.next_index += offset + 1;
        Some(remaining[offset])
    }
}

/// Whether `limits` has its own value for the limit of `comparison`.
fn sets_limit(limits: &Limits, comparison: &Comparison) -> bool {
    match &comparison.quantity {
        LimitQuantity::Time => limits.time.is_some(),
        LimitQuantity::ArrayTasks => limits.submitted_jobs.is_some(),
        LimitQuantity::Resource(resource) => comparison
            .scope
            .get_tres(limits)
            .iter()
            .any(|(other, _)| other == resource),
        LimitQuantity::Gres(_) | LimitQuantity::ArrayIndex => false,
    }
}

fn get_or_extend<T: Clone + Default>(values: &mut Vec<T>, index: usize) -> &mut T {
    values.resize(values.len().max(index + 1), T::default());
    &mut values[index]
}
