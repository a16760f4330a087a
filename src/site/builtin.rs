//! The packs that `build.rs` embeds. They are read in place, and opening one reads only its header.

use std::sync::OnceLock;

use include_dir::{Dir, include_dir};
use sask_index_build::Pack;

static SITES: Dir = include_dir!("$OUT_DIR/sites");
static MANUAL_BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/manual"));

/// Returns each built-in site's id and pack, sorted by id.
pub fn open_all_sites() -> impl Iterator<Item = (&'static str, Pack)> {
    list_embedded_sites().map(|(id, bytes)| (id, open_embedded_pack(id, bytes)))
}

/// Returns the ids without opening a pack.
pub fn list_site_ids() -> impl Iterator<Item = &'static str> {
    list_embedded_sites().map(|(id, _)| id)
}

/// Opens the built-in site with this `id`, ignoring case.
pub fn open_site(id: &str) -> Option<Pack> {
    list_embedded_sites()
        .find(|(site_id, _)| site_id.eq_ignore_ascii_case(id))
        .map(|(id, bytes)| open_embedded_pack(id, bytes))
}

/// The general Slurm manual, which is searched on every site.
pub fn get_manual() -> &'static Pack {
    static PACK: OnceLock<Pack> = OnceLock::new();
    PACK.get_or_init(|| open_embedded_pack("the Slurm manual", MANUAL_BYTES))
}

fn list_embedded_sites() -> impl Iterator<Item = (&'static str, &'static [u8])> {
    SITES
        .files()
        .filter_map(|file| Some((file.path().to_str()?, file.contents())))
}

fn open_embedded_pack(name: &str, bytes: &'static [u8]) -> Pack {
    Pack::from_static(name, bytes).expect("build.rs writes packs with the code that reads them")
}
