//! Writes weighted postings as a tantivy index with one segment and one field.
//!
//! A posting's term frequency stores the precomputed weight of the term in the document, so a query
//! reads one postings list per term, and no field norms.

use std::path::Path;

use tantivy::directory::{Directory, RamDirectory};
use tantivy::index::SegmentComponent;
use tantivy::postings::InvertedIndexSerializer;
use tantivy::schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{DocId, Index, TantivyDocument, TantivyError};

use super::directory::{INDEX_FILES, META_FILE};

pub(super) const TEXT_FIELD: Field = Field::from_field_id(0);
/// The minimum that tantivy's writer accepts. It only receives empty documents.
const WRITER_MEMORY_BYTES: usize = 15_000_000;

/// Returns the index files in the order of [`INDEX_FILES`]. `terms` and each postings list must be
/// sorted.
pub(super) fn write_segment<'a>(
    document_count: usize,
    terms: impl Iterator<Item = (&'a str, impl ExactSizeIterator<Item = (DocId, u32)>)>,
) -> tantivy::Result<Vec<Vec<u8>>> {
    let indexing = TextFieldIndexing::default()
        .set_tokenizer("raw")
        .set_fieldnorms(false)
        .set_index_option(IndexRecordOption::WithFreqs);
    let mut schema = Schema::builder();
    schema.add_text_field(
        "text",
        TextOptions::default().set_indexing_options(indexing),
    );

    // tantivy's writer cannot store weights. It creates the segment, whose postings are then
    // replaced.
    let directory = RamDirectory::create();
    let builder = Index::builder().schema(schema.build());
    let mut writer = builder.single_segment_index_writer(directory.clone(), WRITER_MEMORY_BYTES)?;
    for _ in 0..document_count.max(1) {
        writer.add_document(TantivyDocument::new())?;
    }
    let segment = writer.finalize()?.searchable_segments()?.remove(0);
    for component in [
        SegmentComponent::Terms,
        SegmentComponent::Postings,
        SegmentComponent::Positions,
    ] {
        let result = directory.delete(&segment.relative_path(component));
        result.map_err(|error| TantivyError::InternalError(error.to_string()))?;
    }
    let mut serializer = InvertedIndexSerializer::open(&segment)?;
    let mut field = serializer.new_field(TEXT_FIELD, 0, None)?;
    for (term, postings) in terms {
        field.new_term(term.as_bytes(), postings.len() as u32, true)?;
        for (document, weight) in postings {
            field.write_doc(document, weight, &[]);
        }
        field.close_term()?;
    }
    field.close()?;
    serializer.close()?;

    let id = segment.id().uuid_string();
    let read_index_file = |suffix: &str| match suffix {
        META_FILE => Ok(zero_segment_id(
            &directory.atomic_read(Path::new(META_FILE))?,
            &id,
        )),
        _ => Ok(directory.atomic_read(Path::new(&format!("{id}{suffix}")))?),
    };
    INDEX_FILES
        .iter()
        .map(|(suffix, _)| read_index_file(suffix))
        .collect()
}

/// Replaces the segment's random id, so that builds are reproducible.
fn zero_segment_id(meta: &[u8], id: &str) -> Vec<u8> {
    let compact = String::from_utf8_lossy(meta).replace(['-', ' ', '\n'], "");
    compact.replace(id, &"0".repeat(id.len())).into_bytes()
}
