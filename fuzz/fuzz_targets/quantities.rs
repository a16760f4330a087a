//! Host lists, times, sizes, arrays, GRES, constraints and `site.toml`: each parsed value round-trips.
#![no_main]

use std::collections::BTreeSet;

use sask_facts::{ArraySpec, Constraint, Gres, Memory, Site, Walltime, hostlist};
use sask_fuzz::{assert_site_answers, build_selection};

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_host_list(text);
    if let Some(time) = text
        .parse::<Walltime>()
        .ok()
        .filter(|time| *time <= Walltime::MAX)
    {
        assert_eq!(Walltime::parse_slurm(&time.to_slurm_string()), Ok(time));
    }
    if let Ok(memory) = Memory::parse_slurm(text) {
        assert_eq!(text.parse(), Ok(memory));
    }
    if let Some(memory) = text
        .parse::<Memory>()
        .ok()
        .filter(|memory| memory.mib() < 1 << 50)
    {
        assert_eq!(
            Memory::parse_slurm(&memory.to_slurm_string()),
            Ok(memory),
            "{memory}"
        );
    }
    if let Ok(array) = text.parse::<ArraySpec>() {
        let summarize =
            |array: ArraySpec| (array.count_tasks(), array.highest_index(), array.throttle);
        assert_eq!(
            array.to_string().parse().map(summarize),
            Ok(summarize(array))
        );
    }
    for gres in Gres::parse_gpus(text).into_iter().flatten() {
        assert_eq!(Gres::parse_list(&gres.to_string()), Ok(vec![gres]));
    }
    if let Ok(constraint) = text.parse::<Constraint>() {
        assert!(constraint.matches_features(|name| constraint.features().any(|own| own == name)));
    }
    match Site::from_toml(text) {
        Ok(site) => assert_site_answers(&build_selection(site, None)),
        Err(error) => assert!(
            (1..=text.split('\n').count()).contains(&error.line),
            "{error}"
        ),
    }
});

fn check_host_list(list: &str) {
    let Ok(count @ ..=2000) = hostlist::count_hosts(list) else {
        return;
    };
    let hosts = hostlist::expand_hosts(list).unwrap();
    assert_eq!(hosts.len(), count as usize);
    assert!(
        hosts
            .iter()
            .take(8)
            .all(|host| hostlist::contains_host(list, host))
    );
    // A range's last number may be wider than its first, which makes a name exceed the length limit.
    if hosts.iter().all(|host| host.len() < 200) {
        let round_tripped =
            hostlist::expand_hosts(&hostlist::compress_hosts(hosts.iter().map(String::as_str)))
                .unwrap();
        assert_eq!(
            BTreeSet::from_iter(round_tripped),
            BTreeSet::from_iter(hosts)
        );
    }
}
