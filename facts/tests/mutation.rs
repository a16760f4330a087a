//! A seeded mutation of a quantity or a `site.toml` gives an error, or a value that round-trips.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use sask_facts::{ArraySpec, Constraint, Gres, Memory, Site, Walltime, hostlist};

const QUANTITIES: [&str; 7] = [
    "r[1-2]n[08-11],x",
    "1-12:30:00",
    "48 h",
    "1.5T",
    "1-99:2,200%5",
    "gpu:a100:2",
    "[a*2&(b|c)]",
];
const SITE: &str = r#"format = 1
nodes.a = { hosts = "a[1-4]", cpus = "at least 8", memory = "1.5T", gpus = { model = "A100", count = 4 } }
partitions.p = { nodes = { a = 2 }, max_time = "7d", qos = "q" }
qos.q.limits.per_job = { "gpus:a100" = 8, memory = "1G" }
"#;
const FRAGMENTS: [&str; 14] = [
    "",
    "0",
    "-",
    ",",
    ".",
    ":",
    "[",
    "]",
    "(",
    "\"",
    "\n",
    "é",
    "4294967295",
    "18446744073709551615",
];

fn mutate_text(valid_inputs: &'static [&'static str]) -> impl Strategy<Value = String> {
    let edits = prop::collection::vec((any::<Index>(), 0..2usize, select(&FRAGMENTS[..])), 1..3);
    (select(valid_inputs), edits).prop_map(|(text, edits)| {
        let mut text: Vec<_> = text.chars().collect();
        for (offset, removed_count, fragment) in edits {
            let offset = offset.index(text.len());
            text.splice(offset..offset + removed_count, fragment.chars());
        }
        String::from_iter(text)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn mutated_quantity_is_rejected_or_round_trips(text in mutate_text(&QUANTITIES)) {
        if let Ok(count @ ..1000) = hostlist::count_hosts(&text) {
            let hosts = hostlist::expand_hosts(&text).unwrap();
            prop_assert_eq!(hosts.len(), count as usize);
            prop_assert!(hosts.iter().all(|host| hostlist::contains_host(&text, host)));
        }
        if let Some(time) = text.parse::<Walltime>().ok().filter(|time| *time <= Walltime::MAX) {
            prop_assert_eq!(Walltime::parse_slurm(&time.to_slurm_string()), Ok(time));
        }
        if let Ok(memory) = text.parse::<Memory>() {
            prop_assert_eq!(memory.to_slurm_string().parse(), Ok(memory));
        }
        if let Ok(array) = text.parse::<ArraySpec>() {
            prop_assert_eq!(array.to_string().parse::<ArraySpec>().unwrap().count_tasks(), array.count_tasks());
        }
        for gres in Gres::parse_list(&text).into_iter().flatten() {
            prop_assert_eq!(Gres::parse_list(&gres.to_string()), Ok(vec![gres]));
        }
        if let Ok(constraint) = text.parse::<Constraint>() {
            prop_assert!(constraint.matches_features(|name| constraint.features().any(|feature| feature == name)));
        }
    }

    #[test]
    fn mutated_site_file_is_valid_or_has_a_located_error(text in mutate_text(&[SITE])) {
        match Site::from_toml(&text) {
            Ok(site) => prop_assert_eq!(site.clone().resolve_and_validate(), Ok(())),
            Err(error) => prop_assert!((1..=text.split('\n').count()).contains(&error.line), "{error}"),
        }
    }
}

#[test]
fn unmodified_site_file_is_valid() {
    Site::from_toml(SITE).unwrap();
}
