//! A pack is one file with a site's configuration, pages and index. `docs/packs.md` has the format.

pub(crate) mod container;
mod file;
pub mod name_index;
pub(crate) mod pages;
mod storage;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use sask_facts::Site;
use sask_facts::site::SiteFileError;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tantivy::directory::OwnedBytes;

use crate::index::{self, SearchIndex};
use crate::page::Page;
use container::{Container, PackComponent};
pub use container::{MAX_PACK_BYTES, PACK_FORMAT};
pub use file::PackFile;
pub use pages::{PageEntry, PageId, SectionHeading, SectionId};
use storage::Storage;

/// The version of the derived components. Increment it with any change to the fields of [`Site`],
/// to text analysis or weights, or to tantivy's format. Packs of another revision are reindexed.
pub const INDEX_REVISION: u32 = 4;

/// An error in reading the pack called `name`.
#[derive(Debug, thiserror::Error)]
#[error("{name}: {kind}")]
pub struct PackError {
    pub name: String,
    pub kind: PackErrorKind,
}

#[derive(Debug, thiserror::Error)]
pub enum PackErrorKind {
    #[error("{0}")]
    Io(io::Error),
    #[error("this is not a pack; `sask site build DIR -o FILE` makes one")]
    NotAPack,
    #[error("the pack is truncated; copy or build it again")]
    Truncated,
    #[error("the pack is corrupt; copy or build it again")]
    Corrupt,
    #[error("the pack was overwritten while in use; start sask again")]
    Overwritten,
    #[error(
        "the pack has format {0}, which needs a newer sask; this one reads format {PACK_FORMAT}"
    )]
    UnsupportedFormat(u32),
    #[error("a pack can hold at most {} MiB", MAX_PACK_BYTES >> 20)]
    TooLarge,
    #[error("this sask cannot read the site.toml in the pack: line {0}")]
    InvalidSiteToml(SiteFileError),
    #[error("cannot index the pages: {0}")]
    Indexing(tantivy::TantivyError),
}

/// An open pack. Cloning it copies no data.
#[derive(Clone)]
pub struct Pack {
    /// The name in error messages: a path, or a built-in site's id.
    name: Arc<str>,
    pub(crate) container: Container,
    index: Arc<OnceLock<SearchIndex>>,
}

impl fmt::Debug for Pack {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Pack({})", self.name)
    }
}

impl Pack {
    /// Opens bytes that were embedded in the binary.
    pub fn from_static(name: &str, bytes: &'static [u8]) -> Result<Self, PackError> {
        Self::from_storage(name, Storage::Memory(OwnedBytes::new(bytes)))?.into_current()
    }

    /// Opens bytes in memory, such as those that [`write_pack`] returns.
    pub fn from_vec(name: &str, bytes: Vec<u8>) -> Result<Self, PackError> {
        Self::from_storage(name, Storage::Memory(OwnedBytes::new(bytes)))?.into_current()
    }

    /// Opens a pack of any revision. Unless it is [`INDEX_REVISION`], only source components may be
    /// read.
    fn from_storage(name: &str, storage: Storage) -> Result<Self, PackError> {
        let container = Container::open(storage).map_err(|kind| PackError {
            name: name.into(),
            kind,
        })?;
        Ok(Self {
            name: name.into(),
            container,
            index: Arc::default(),
        })
    }

    fn into_current(self) -> Result<Self, PackError> {
        if self.container.revision == INDEX_REVISION {
            Ok(self)
        } else {
            Self::from_vec(&self.name, self.reindex()?)
        }
    }

    /// Returns the bytes of a pack with the same source and [`INDEX_REVISION`].
    fn reindex(&self) -> Result<Vec<u8>, PackError> {
        let pages = (0..self.page_count())
            .map(|id| self.read_page(id))
            .collect::<Result<_, _>>()?;
        write_pack(self.read_site_toml()?.as_deref(), pages).map_err(|kind| self.make_error(kind))
    }

    /// Returns the site's configuration, or the default for a pack without `site.toml`.
    pub fn read_site(&self) -> Result<Site, PackError> {
        self.decode_record(&self.read_component(PackComponent::Site)?)
    }

    /// Returns `Site::base_url` without decoding the whole site.
    pub fn read_base_url(&self) -> Result<Option<String>, PackError> {
        self.decode_record(&self.read_component(PackComponent::BaseUrl)?)
    }

    /// Returns the text of the pack's `site.toml`, if it has one.
    pub fn read_site_toml(&self) -> Result<Option<String>, PackError> {
        self.decode_record(&self.read_component(PackComponent::SiteToml)?)
    }

    /// Returns the full-text index, which is opened on first use.
    pub fn load_index(&self) -> Result<&SearchIndex, PackError> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let index = SearchIndex::open(self)?;
        Ok(self.index.get_or_init(|| index))
    }

    /// Maps large ranges of a pack file instead of copying them, which is faster. Only a process that
    /// exits after one question may call this: reading a mapping raises SIGBUS once the file is truncated.
    pub fn enable_memory_mapping(&self) {
        self.container.enable_memory_mapping();
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn make_error(&self, kind: PackErrorKind) -> PackError {
        self.container.make_error(&self.name, kind)
    }

    pub(crate) fn read_range(
        &self,
        component: PackComponent,
        range: Range<usize>,
    ) -> Result<OwnedBytes, PackError> {
        self.container
            .read_range(component, range)
            .map_err(|kind| self.make_error(kind))
    }

    pub(crate) fn read_component(&self, component: PackComponent) -> Result<OwnedBytes, PackError> {
        self.container
            .read_component(component)
            .map_err(|kind| self.make_error(kind))
    }

    pub(crate) fn decode_record<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, PackError> {
        postcard::from_bytes(bytes).map_err(|_| self.make_error(PackErrorKind::Corrupt))
    }
}

/// Indexes `pages` and returns the bytes of their pack. The same input gives the same bytes.
pub fn write_pack(site_toml: Option<&str>, mut pages: Vec<Page>) -> Result<Vec<u8>, PackErrorKind> {
    let site = site_toml
        .map(Site::from_toml)
        .transpose()
        .map_err(PackErrorKind::InvalidSiteToml)?
        .unwrap_or_default();
    pages.sort_by(|a, b| a.path.cmp(&b.path));
    let mut components = vec![encode_record(&site_toml)];
    components.extend(pages::write_pages(&pages));
    components.extend([
        encode_record(&site),
        encode_record(&site.base_url),
        name_index::write_name_index(&pages),
    ]);
    components.extend(index::write_index(&site, &pages).map_err(PackErrorKind::Indexing)?);
    drop(pages);
    container::write_container(INDEX_REVISION, &components)
}

pub(crate) fn encode_record(value: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(value).expect("every stored sequence has a known length")
}
