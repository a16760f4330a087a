//! Ranking tests on a fictional site.

use sask_index_build::markup::{MarkupFormat, parse_page};
use sask_index_build::pack;

use super::*;

const SITE_TOML: &str = "format = 1\nsynonyms = [[\"attic\", \"tape library\"]]";
const SHARED_SECTION: &str = "## Licence server\nThe licence server hands out tokens.";
const PAGES: [(&str, &str); 8] = [
    (
        "access.md",
        "# Access\n## Logging in\nConnect with ssh to the gateway.\n## Passwords\nReset a password in the portal.",
    ),
    (
        "storage.md",
        "# Storage\n## Quotas\nHome has a quota of 20 GB.\n## Transferring files\nUse rsync or scp.\n\
         ## Tape library\nFinished work is kept here.\n## Package cache\nPacking it saves inodes.",
    ),
    (
        "jobs.md",
        "# Jobs\n## Cancelling\nCancel a job with scancel.\n## Sizing\nGive `--mem-per-cpu` a figure.\n\
         ## Billing\nThe price per CPU depends on mem, and mem is counted per CPU.",
    ),
    (
        "gpu.md",
        "# GPUs\n## Batch script\nA batch script for a GPU.\n## Limits\nTwo days.",
    ),
    (
        "apps/flowsolver.md",
        "# Flowsolver\n## Batch script\nA batch script for a GPU.",
    ),
    (
        "release-notes.md",
        "# Changes\n## Quotas\nHome has a quota of 20 GB, up from 10.",
    ),
    ("apps/one.md", "# One\nSHARED"),
    ("apps/two.md", "# Two\nSHARED"),
];

fn build_site_pack() -> Pack {
    let parse_source = |(path, text): &(&str, &str)| {
        parse_page(
            path,
            MarkupFormat::Markdown,
            &text.replace("SHARED", SHARED_SECTION),
        )
        .pages
    };
    Pack::from_vec(
        "site",
        pack::write_pack(
            Some(SITE_TOML),
            PAGES.iter().flat_map(parse_source).collect(),
        )
        .unwrap(),
    )
    .unwrap()
}

fn list_ranked_sections(site: &Pack, question: &str) -> Vec<SectionId> {
    search_site_pack(site, question)
        .unwrap()
        .sections()
        .collect()
}

/// The hits of every pack, the preferred pack first.
fn list_hits(site: Option<&Pack>, question: &str) -> Vec<SearchHit> {
    let sources = search_packs(site, question).unwrap().ranked_packs;
    let citations = sources
        .iter()
        .flat_map(|source| source.read_citations().unwrap());
    citations.map(|citation| citation.hit).collect()
}

/// The first hit, if its confidence reaches the answer threshold.
fn find_answer(site: Option<&Pack>, question: &str) -> Option<SearchHit> {
    let sources = search_packs(site, question).unwrap().ranked_packs;
    let best = sources.first().filter(|source| source.is_confident())?;
    Some(best.read_citations().unwrap().remove(0).hit)
}

#[test]
fn ranks_the_relevant_section_first() {
    let cases = [
        ("how do I log in", "access.md", "Logging in"),
        ("I can't write to home anymore", "storage.md", "Quotas"),
        ("upload from my laptop", "storage.md", "Transferring files"),
        ("kill my job", "jobs.md", "Cancelling"),
        ("--mem-per-cpu", "jobs.md", "Sizing"),
        ("reset pasword", "access.md", "Passwords"),
        ("what is the attic", "storage.md", "Tape library"),
        ("gpu limits", "gpu.md", "Limits"),
        ("batch script for a gpu", "gpu.md", "Batch script"),
        (
            "flowsolver batch script for a gpu",
            "apps/flowsolver.md",
            "Batch script",
        ),
    ];
    let site = build_site_pack();
    for (question, path, heading) in cases {
        let first = Citation::new(
            &site,
            HitOrigin::Site,
            list_ranked_sections(&site, question)[0],
        )
        .unwrap()
        .hit;
        assert_eq!(
            (&*first.path, &*first.heading),
            (path, heading),
            "{question}"
        );
    }
}

#[test]
fn prefers_the_site_and_falls_back_to_the_manual() {
    let site = build_site_pack();
    let find_origin = |site, question| find_answer(site, question).map(|hit| hit.origin);
    assert_eq!(
        find_origin(Some(&site), "how do I cancel a job"),
        Some(HitOrigin::Site)
    );
    assert_eq!(
        find_origin(None, "how do I cancel a job"),
        Some(HitOrigin::Slurm)
    );
    assert_eq!(
        find_origin(Some(&site), "get an email when my job ends"),
        Some(HitOrigin::Slurm)
    );
    for question in [
        "who painted the gateway of the town hall",
        "how do I",
        "",
        "?!",
    ] {
        assert_eq!(find_origin(Some(&site), question), None, "{question}");
    }
}

#[test]
fn single_page_site_reaches_answer_confidence() {
    let page = parse_page(
        "a.md",
        MarkupFormat::Markdown,
        "# Heron\n## Scratch\nScratch is purged monthly.",
    )
    .pages;
    let site = Pack::from_vec("site", pack::write_pack(None, page).unwrap()).unwrap();
    let hit = find_answer(Some(&site), "scratch").unwrap();
    assert_eq!((hit.origin, &*hit.heading), (HitOrigin::Site, "Scratch"));
}

#[test]
fn small_site_answers_only_with_enough_term_coverage() {
    let text = "# Heron\n## Scratch space\nFiles are purged after 30 days.\n## Software\nWe have Gaussian.";
    let pages = parse_page("a.md", MarkupFormat::Markdown, text).pages;
    let site = Pack::from_vec("site", pack::write_pack(None, pages).unwrap()).unwrap();
    let find_site_heading = |question| {
        let hit = find_answer(Some(&site), question)?;
        (hit.origin == HitOrigin::Site).then_some(hit.heading)
    };
    assert_eq!(
        find_site_heading("when is scratch purged").as_deref(),
        Some("Scratch space")
    );
    assert_eq!(
        find_site_heading("do you have gaussian").as_deref(),
        Some("Software")
    );
    assert_eq!(find_site_heading("how do I cite gaussian"), None);
}

#[test]
fn frequent_keyword_answers_only_if_a_section_is_about_it() {
    let mentions = "## Application\nIt runs on the H200 with Lustre.\n".repeat(30);
    let text = format!("# Heron\n{mentions}## H200\nEach H200 has 141 GB.");
    let pages = parse_page("a.md", MarkupFormat::Markdown, &text).pages;
    let site = Pack::from_vec("site", pack::write_pack(None, pages).unwrap()).unwrap();
    assert_eq!(find_answer(Some(&site), "h200").unwrap().heading, "H200");
    assert_ne!(
        find_answer(Some(&site), "lustre").map(|hit| hit.origin),
        Some(HitOrigin::Site)
    );
}

#[test]
fn manual_heading_match_outranks_a_site_body_match() {
    let text = "# Pipelines\n## Restarting\nTo cancel jobs, click Cancel beside the job, or Cancel all jobs.";
    let pages = parse_page("ci.md", MarkupFormat::Markdown, text).pages;
    let site = Pack::from_vec("site", pack::write_pack(None, pages).unwrap()).unwrap();
    for (question, heading) in [
        ("how do I cancel a job?", "Cancel a job"),
        ("how do I hold a job", "Hold and release a job"),
    ] {
        assert_eq!(find_answer(Some(&site), question).unwrap().heading, heading);
    }
}

#[test]
fn corrects_only_words_absent_from_every_index() {
    let site = build_site_pack();
    let list_corrections = |question| search_packs(Some(&site), question).unwrap().corrections;
    assert_eq!(
        list_corrections("trnasferring"),
        [("trnasferring".into(), "transferring".into())]
    );
    // The first is in the manual only, and the second is too short for a substitution.
    assert_eq!(list_corrections("pending quoto"), []);
}

#[test]
fn deduplicates_included_sections() {
    let hits = list_hits(Some(&build_site_pack()), "licence server tokens");
    assert_eq!(
        hits.iter()
            .filter(|hit| hit.heading == "Licence server")
            .count(),
        1
    );
}

#[test]
fn hit_identifies_its_section() {
    let site = build_site_pack();
    let hits = list_hits(Some(&site), "cancel a job array");
    assert!(hits.len() > 1);
    for hit in hits {
        let pack = match hit.origin {
            HitOrigin::Site => &site,
            HitOrigin::Slurm => builtin::get_manual(),
        };
        let id = pack.find_section(&hit.path, |heading| heading.line == hit.line);
        let citation = Citation::new(pack, hit.origin, id.unwrap().unwrap()).unwrap();
        assert_eq!(citation.hit, hit);
    }
}

#[test]
fn punctuation_and_case_do_not_affect_ranking() {
    let (site, mut rng) = (build_site_pack(), fastrand::Rng::with_seed(4));
    let words = [
        "home", "quota", "gpu", "cancel", "job", "rsync", "pasword", "not", "and", "größe", "99",
    ];
    let separators = [
        " ", "\t", "\u{a0}", "\r\n", " -", " +", ":", "\"", "*", "(", "]", "^", "~ ", "\\", "\0",
        "\u{1b}",
    ];
    for _ in 0..100 {
        let query_words: Vec<_> = (0..rng.usize(1..90))
            .map(|_| rng.choice(words).unwrap())
            .collect();
        let question: String = query_words
            .iter()
            .map(|word| word.to_ascii_uppercase() + rng.choice(separators).unwrap())
            .collect();
        assert_eq!(
            list_ranked_sections(&site, &question),
            list_ranked_sections(&site, &query_words.join(" ")),
            "{question:?}"
        );
    }
}
