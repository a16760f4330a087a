//! Builds the data that the binary embeds: a pack for each directory in `$SASK_SITES` (by default
//! `knowledge/sites`), the manual's pack and message patterns, the synonym table and the word map.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use sask_index_build::index::synonyms;
use sask_index_build::markup::PageSelection;
use sask_index_build::{message_patterns, site_directory};

const BUILTIN_SITES_PATH: &str = "knowledge/sites";
const MANUAL_PATH: &str = "knowledge/slurm";
const QUESTION_WORDS_PATH: &str = "knowledge/words.txt";
const SYNONYMS_PATH: &str = "knowledge/vocabulary.txt";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() {
    // Relocating a position-independent executable takes longer than answering a question.
    let is_dynamic_glibc = env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu"))
        && env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|list| !list.contains("crt-static"));
    if is_dynamic_glibc {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    if let Err(error) = build_embedded_data() {
        for line in error.to_string().lines() {
            println!("cargo::error={line}");
        }
    }
}

fn build_embedded_data() -> Result<()> {
    let output_directory = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    println!("cargo::rerun-if-env-changed=SASK_SITES");
    for path in [MANUAL_PATH, QUESTION_WORDS_PATH, SYNONYMS_PATH] {
        println!("cargo::rerun-if-changed={path}");
    }

    // All of `knowledge/` is public, whatever modes the checkout's umask gave its files.
    let (sites_directory, selection) = match env::var_os("SASK_SITES") {
        Some(path) if !path.is_empty() => (PathBuf::from(path), PageSelection::Published),
        _ => (BUILTIN_SITES_PATH.into(), PageSelection::All),
    };
    build_site_packs(&sites_directory, selection, &output_directory.join("sites"))?;
    write_pack(
        Path::new(MANUAL_PATH),
        PageSelection::All,
        &output_directory.join("manual"),
    )?;

    let patterns = message_patterns::compile_patterns(Path::new(MANUAL_PATH))?;
    fs::write(output_directory.join("message_patterns"), patterns)?;

    let synonym_table = synonyms::compile_rules(&fs::read_to_string(SYNONYMS_PATH)?)
        .map_err(|error| format!("{SYNONYMS_PATH}:{error}"))?;
    fs::write(output_directory.join("synonyms"), synonym_table)?;

    let word_map = generate_word_map(&fs::read_to_string(QUESTION_WORDS_PATH)?)?;
    Ok(fs::write(output_directory.join("words.rs"), word_map)?)
}

fn build_site_packs(
    sites_directory: &Path,
    selection: PageSelection,
    packs_directory: &Path,
) -> Result<()> {
    let sites_path = sites_directory.display();
    println!("cargo::rerun-if-changed={sites_path}");
    if sites_directory.join("site.toml").exists() {
        return Err(
            format!("{sites_path} is one site; SASK_SITES must name a directory of sites").into(),
        );
    }
    // Every file in `packs_directory` is embedded, so the packs of an earlier build are removed.
    if packs_directory.exists() {
        fs::remove_dir_all(packs_directory)?;
    }
    fs::create_dir(packs_directory)?;
    for entry in fs::read_dir(sites_directory).map_err(|error| format!("{sites_path}: {error}"))? {
        let entry = entry?;
        let site_id = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_dir() && !site_id.starts_with('.') {
            write_pack(&entry.path(), selection, &packs_directory.join(site_id))?;
        }
    }
    Ok(())
}

fn write_pack(directory: &Path, selection: PageSelection, pack_path: &Path) -> Result<()> {
    let pack = site_directory::build_pack(directory, selection, |_, _| ())?;
    for warning in pack.warnings {
        println!(
            "cargo::warning={}: {}",
            directory.display(),
            warning.escape_debug()
        );
    }
    Ok(fs::write(pack_path, pack.bytes)?)
}

/// Generates the Rust source of a `phf::Map` from phrase to label, given `Label: phrase, phrase` lines.
fn generate_word_map(text: &str) -> Result<String> {
    let mut map = phf_codegen::Map::new();
    for (line_number, line) in (1..).zip(text.lines()) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (label, phrases) = line.split_once(": ").ok_or_else(|| {
            format!("{QUESTION_WORDS_PATH}:{line_number}: expected `Label: phrase, phrase`")
        })?;
        for phrase in phrases.split(", ") {
            map.entry(phrase, format!("{label:?}"));
        }
    }
    Ok(map.build().to_string())
}
