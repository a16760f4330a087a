//! A pack with bytes changed: the input is a list of two-byte offsets, each with its new value.
//!
//! The checksums detect every change that matters. With recomputed checksums the changes reach sask's
//! decoders, which must not panic. The components that tantivy decodes rely on the checksums.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use sask::cli::man::page_set::ManPageSet;
use sask::render::TerminalStyle;
use sask_fuzz::{assert_printable, assert_site_answers, build_selection};
use sask_index_build::markup::PageSelection;
use sask_index_build::site_directory::build_pack;
use sask_index_build::{Pack, PackError};

const BLOCK_BYTES: usize = 4096;
/// The offset of the component count in the header. The end offsets of the components follow it.
const COMPONENT_COUNT_OFFSET: usize = 20;
const OWN_COMPONENT_COUNT: usize = 12;

static PACK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/format-1");
    build_pack(&source, PageSelection::All, |_, _| ())
        .unwrap()
        .bytes
});
static CONTENT: LazyLock<String> = LazyLock::new(|| read_content(PACK.clone()).unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let apply_changes = |bytes: &mut [u8]| {
        for &[low, high, value] in data.as_chunks().0 {
            bytes[usize::from(u16::from_le_bytes([low, high])) % bytes.len()] = value;
        }
    };
    let mut damaged = PACK.clone();
    apply_changes(&mut damaged);
    assert!(
        read_content(damaged)
            .ok()
            .is_none_or(|read| read == *CONTENT),
        "undetected corruption"
    );

    let read_u32 =
        |offset: usize| u32::from_le_bytes(PACK[offset..offset + 4].try_into().unwrap()) as usize;
    let get_end_offset =
        |component_count: usize| read_u32(COMPONENT_COUNT_OFFSET + 4 * component_count);
    let component_count = read_u32(COMPONENT_COUNT_OFFSET);
    let mut forged = PACK.clone();
    let (header, body) = forged.split_at_mut(PACK.len() - get_end_offset(component_count));
    apply_changes(&mut body[..get_end_offset(OWN_COMPONENT_COUNT)]);
    for (checksum, block) in header[COMPONENT_COUNT_OFFSET + 4 * (component_count + 2)..]
        .chunks_mut(4)
        .zip(body.chunks(BLOCK_BYTES))
    {
        checksum.copy_from_slice(&crc32fast::hash(block).to_le_bytes());
    }
    let pack = Pack::from_vec("forged", forged).unwrap();
    let Ok(site) = pack.read_site() else { return };
    let selection = build_selection(site, Some(pack));
    assert_site_answers(&selection);
    let man_pages = ManPageSet::for_site(selection.loaded_site.as_ref().unwrap()).build_all_pages();
    man_pages
        .iter()
        .flatten()
        .for_each(|man_page| assert_printable(&man_page.to_roff(&TerminalStyle::PLAIN)));
});

fn read_content(bytes: Vec<u8>) -> Result<String, PackError> {
    let pack = Pack::from_vec("damaged", bytes)?;
    let pages = (0..pack.page_count())
        .map(|id| pack.read_page(id))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(format!(
        "{:?}",
        (
            pack.read_site()?,
            pages,
            pack.load_index()?.read_postings("marsh")?,
            pack.correct_spelling("sesion")?
        )
    ))
}
