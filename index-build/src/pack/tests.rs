//! Tests of corrupt packs, other index revisions and the format 1 fixture.

use std::fs;

use sask_facts::{Memory, TimeLimit, Walltime};

use super::*;
use crate::page::{Block, Link, Section};

/// Written by the first release. It is never rebuilt.
const FORMAT_1: &[u8] = include_bytes!("../../tests/fixtures/format-1.sask");

fn reindex_fixture() -> Vec<u8> {
    Pack::from_storage("heron", Storage::Memory(OwnedBytes::new(FORMAT_1)))
        .unwrap()
        .reindex()
        .unwrap()
}

/// Returns the same source with another revision and unreadable derived components.
fn change_revision(bytes: Vec<u8>) -> Vec<u8> {
    let pack = Pack::from_vec("old", bytes).unwrap();
    let source = [
        PackComponent::SiteToml,
        PackComponent::PageTable,
        PackComponent::Pages,
        PackComponent::SectionTable,
        PackComponent::Headings,
        PackComponent::Bodies,
    ];
    let mut components: Vec<_> = source
        .iter()
        .map(|component| pack.read_component(*component).unwrap().to_vec())
        .collect();
    components.push(b"an index of another kind".to_vec());
    container::write_container(INDEX_REVISION + 1, &components).unwrap()
}

/// Reads every kind of content from `pack`, and formats it for comparison.
fn dump_pack(pack: &Pack) -> Result<String, PackError> {
    let pages = (0..pack.page_count())
        .map(|id| pack.read_page(id))
        .collect::<Result<Vec<_>, _>>()?;
    let search_results = (
        pack.load_index()?.read_postings("marsh")?,
        pack.correct_spelling("sesion")?,
    );
    Ok(format!(
        "{:?}",
        (
            pack.read_site()?,
            pack.read_site_toml()?,
            pack.read_base_url()?,
            pages,
            search_results
        )
    ))
}

fn make_page(path: &str, sections: u32) -> Page {
    let make_section = |line: u32| Section {
        line,
        level: 2,
        heading: format!("Part {line}"),
        anchor: format!("part-{line}"),
        blocks: vec![Block::Paragraph(
            (0..40)
                .map(|word| format!("{:x} ", (line * 40 + word) * 7919))
                .collect(),
        )],
        links: Vec::new(),
    };
    Page {
        path: path.into(),
        sections: (1..=sections).map(make_section).collect(),
        ..Page::default()
    }
}

#[test]
fn format_1_fixture_opens_with_all_content() {
    for bytes in [FORMAT_1.to_vec(), reindex_fixture()] {
        let pack = Pack::from_vec("heron", bytes).unwrap();
        let site = pack.read_site().unwrap();
        assert_eq!(
            Site::from_toml(&pack.read_site_toml().unwrap().unwrap()).unwrap(),
            site
        );
        assert_eq!(
            site.find_partition("gpu").unwrap().max_time,
            TimeLimit::Max(Walltime::from_hours(12))
        );
        assert_eq!(
            (&*site.name, site.nodes[0].memory.exact()),
            ("Heron", Some(Memory::from_gib(256)))
        );

        let jobs = pack
            .read_page(pack.find_page("jobs.md").unwrap().unwrap())
            .unwrap();
        assert_eq!(
            (&*jobs.title, &*jobs.keywords),
            ("Jobs", &["slurm".to_owned()][..])
        );
        let link = Link {
            text: "the marsh".into(),
            path: "storage.md".into(),
            anchor: Some("the-marsh".into()),
        };
        assert_eq!(jobs.sections[0].links, [link]);
        assert!(
            matches!(&jobs.sections[1].blocks[0], Block::Table { rows, .. } if rows[1] == ["gpu", "12 hours"])
        );
        assert_eq!(
            jobs.sections[2].blocks[1..],
            [
                Block::Item {
                    depth: 0,
                    number: Some(2),
                    text: "Work on it.".into()
                },
                Block::Code {
                    language: "bash".into(),
                    text: "salloc --partition=batch --time=30".into(),
                    line: 21
                },
                Block::Label("Idle sessions".into()),
                Block::Paragraph("A session that is idle for an hour is ended.".into()),
            ]
        );

        let section_id = pack
            .find_source_section(&"storage.md#the-marsh".parse().unwrap())
            .unwrap()
            .unwrap();
        assert_eq!(pack.read_heading(section_id).unwrap().line, 11);
        assert!(
            matches!(pack.load_index().unwrap().read_postings("backup").unwrap()[..], [(id, _)] if id == section_id)
        );
    }
}

#[test]
fn changing_derived_components_requires_a_new_revision() {
    assert_eq!(
        (INDEX_REVISION, crc32fast::hash(&reindex_fixture())),
        (4, 1176322939),
        "the derived components changed: increment INDEX_REVISION and update both expected values"
    );
}

#[test]
fn reindexing_another_revision_preserves_content_and_digest() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("old.sask");
    fs::write(&path, change_revision(reindex_fixture())).unwrap();
    let file = PackFile::open(&path).unwrap();
    assert!(!file.is_current());
    assert_eq!(file.reindex().unwrap(), reindex_fixture());

    let expected = Pack::from_vec("new", reindex_fixture()).unwrap();
    assert_eq!(file.source_digest(), expected.container.source_digest);
    assert_eq!(
        dump_pack(&file.into_pack().unwrap()).unwrap(),
        dump_pack(&expected).unwrap()
    );
}

#[test]
fn overwriting_an_open_pack_yields_the_old_content_or_an_error() {
    let bytes = write_pack(None, vec![make_page("a.md", 1500)]).unwrap();
    let expected = dump_pack(&Pack::from_vec("p", bytes.clone()).unwrap()).unwrap();
    let other_pack = write_pack(None, vec![make_page("b.md", 1501)]).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    for replacement in [&[], &bytes[..bytes.len() / 10], &other_pack, &bytes] {
        fs::write(&file, &bytes).unwrap();
        let pack = PackFile::open(file.path()).unwrap().into_pack().unwrap();
        assert!(pack.container.component_len(PackComponent::Terms) > storage::MIN_MAPPED_BYTES);
        let index = pack.load_index().unwrap();
        fs::write(&file, replacement).unwrap();

        assert_eq!(index.get_doc_freq("part").unwrap(), 1500);
        match dump_pack(&pack) {
            Ok(content) => assert!(content == expected && replacement == bytes),
            Err(error) => assert!(
                matches!(error.kind, PackErrorKind::Overwritten) && replacement != bytes,
                "{error}"
            ),
        }
    }
}

#[test]
fn detects_truncation_and_unsupported_formats() {
    let bytes = reindex_fixture();
    let get_error_kind = |bytes: &[u8]| Pack::from_vec("p", bytes.to_vec()).unwrap_err().kind;
    assert!(
        (0..bytes.len())
            .all(|length| matches!(get_error_kind(&bytes[..length]), PackErrorKind::Truncated))
    );
    assert!(matches!(
        get_error_kind(b"saskpack\x02\0\0\0 and then a layout that is unknown"),
        PackErrorKind::UnsupportedFormat(2)
    ));
    assert!(matches!(
        get_error_kind(b"format = 1\n"),
        PackErrorKind::NotAPack
    ));
}

#[test]
fn bit_flips_never_change_the_content_read() {
    let bytes = reindex_fixture();
    let expected = dump_pack(&Pack::from_vec("p", bytes.clone()).unwrap()).unwrap();
    for offset in (0..200).chain((200..bytes.len()).step_by(7)) {
        let mut corrupted = bytes.clone();
        corrupted[offset] ^= 1 << (offset % 8);
        if let Ok(content) = Pack::from_vec("p", corrupted).and_then(|pack| dump_pack(&pack)) {
            assert_eq!(content, expected, "byte {offset}");
        }
    }
}

#[test]
fn verifies_only_accessed_blocks() {
    let pages = vec![make_page("b.md", 300), make_page("a.md", 3)];
    let mut bytes = write_pack(Some("format = 1\nname = \"Big\""), pages.clone()).unwrap();
    let intact = Pack::from_vec("p", bytes.clone()).unwrap();
    let body_offset = intact.read_component(PackComponent::Bodies).unwrap().len() / 2;
    let needle = intact
        .read_range(PackComponent::Bodies, body_offset..body_offset + 32)
        .unwrap();
    let corrupt_body_offset = bytes
        .windows(32)
        .position(|window| window == &*needle)
        .unwrap();
    let corrupt_index_offset = bytes.len() - 1;
    for offset in [corrupt_body_offset, corrupt_index_offset] {
        bytes[offset] ^= 1;
    }

    let pack = Pack::from_vec("p", bytes).unwrap();
    assert_eq!(pack.read_site().unwrap().name, "Big");
    assert_eq!(
        pack.find_source_section(&"b.md#part-300".parse().unwrap())
            .unwrap(),
        Some(302)
    );
    assert_eq!(pack.read_page(0).unwrap(), pages[1]);
    assert_eq!(
        pack.read_page(1).unwrap_err().to_string(),
        "p: the pack is corrupt; copy or build it again"
    );
    assert!(matches!(
        pack.load_index().map(drop).unwrap_err().kind,
        PackErrorKind::Corrupt
    ));
}

#[test]
fn site_toml_and_pages_are_each_optional() {
    let config_pack =
        Pack::from_vec("p", write_pack(Some("format = 1"), Vec::new()).unwrap()).unwrap();
    assert_eq!(
        (
            config_pack.section_count(),
            config_pack.find_page("a.md").unwrap()
        ),
        (0, None)
    );
    assert_eq!(
        config_pack
            .load_index()
            .unwrap()
            .read_postings("job")
            .unwrap(),
        []
    );
    let pages = Pack::from_vec("p", write_pack(None, vec![make_page("a.md", 2)]).unwrap()).unwrap();
    assert_eq!(
        (pages.read_site().unwrap(), pages.read_site_toml().unwrap()),
        (Site::default(), None)
    );
    assert!(pages.read_heading(2).is_err() && pages.read_page_entry(u32::MAX).is_err());
}
