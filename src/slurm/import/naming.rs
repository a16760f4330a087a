//! Names node groups after their GPU model or host name prefix, with a suffix where those collide.

use std::collections::{HashMap, HashSet};

use sask_facts::hostlist;
use sask_facts::site::NodeGroup;

/// Gives each group a unique name that is a bare key in TOML.
pub(super) fn assign_group_names(groups: &mut [NodeGroup]) {
    groups
        .iter_mut()
        .for_each(|group| group.name = derive_base_name(group));
    let suffix_formatters: [fn(&NodeGroup) -> Option<String>; 3] = [
        |group| Some(format!("{}gpu", group.gpus.first()?.count.exact()?)),
        |group| Some(format!("{}c", group.cpus.exact()?)),
        |group| Some(format!("{}g", group.memory.exact()?.mib() / 1024)),
    ];
    for format_suffix in suffix_formatters {
        let mut variants: HashMap<String, HashSet<_>> = HashMap::new();
        for group in &*groups {
            variants
                .entry(group.name.clone())
                .or_default()
                .insert(format_suffix(group));
        }
        for group in groups
            .iter_mut()
            .filter(|group| variants[&group.name].len() > 1)
        {
            group
                .name
                .extend(format_suffix(group).map(|suffix| format!("-{suffix}")));
        }
    }
    let mut names = NameAllocator::default();
    groups
        .iter_mut()
        .for_each(|group| group.name = names.allocate_name(&group.name));
}

fn derive_base_name(group: &NodeGroup) -> String {
    let mut prefixes = hostlist::split_items(group.hosts.as_deref().unwrap_or("")).map(|item| {
        item.split(|c: char| !c.is_ascii_alphabetic())
            .next()
            .unwrap_or("")
    });
    let common_prefix = (prefixes.next())
        .filter(|first| !first.is_empty() && prefixes.all(|other| other == *first));
    match group.gpus.first() {
        Some(gpu) => gpu
            .label()
            .replace(' ', "")
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
            .to_lowercase(),
        None if group.cpus.exact().is_none() => "unlisted".to_owned(),
        None => common_prefix.unwrap_or("cpu").to_owned(),
    }
}

/// The allocated names, each with the last numeric suffix appended to it.
#[derive(Default)]
pub(super) struct NameAllocator(HashMap<String, u32>);

impl NameAllocator {
    pub(super) fn is_available(&self, name: &str) -> bool {
        !self.0.contains_key(name)
    }

    /// `base_name` if it is available, or else `base_name` with a numeric suffix.
    pub(super) fn allocate_name(&mut self, base_name: &str) -> String {
        let mut name = base_name.to_owned();
        while !self.is_available(&name) {
            let last_suffix = self
                .0
                .entry(base_name.to_owned())
                .and_modify(|last_suffix| *last_suffix += 1)
                .or_insert(1);
            name = format!("{base_name}-{last_suffix}");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}
