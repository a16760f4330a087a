//! Finds packs: by name, by the cluster that they describe, or all of them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use sask_facts::{Site, find_closest_match};
use sask_index_build::Pack;

use super::cache::UserCache;
use super::paths;
use super::{LIVE_SITE_ID, LoadedSite, SelectionReason};
use crate::site::builtin;
use crate::slurm::import::is_same_cluster;

/// Listing one of these takes longer than answering a question.
const LARGE_DIRECTORIES: [&str; 2] = ["/usr/bin", "/bin"];

pub(super) fn is_pack_path(name: &str) -> bool {
    name.contains('/') || name.ends_with(".sask")
}

/// Loads the pack whose id or path is `name`. With `is_on_cluster`, an installed pack takes
/// precedence over a built-in one with the same id; otherwise the built-in one does.
pub(super) fn load_by_name(name: &str, is_on_cluster: bool) -> Result<Option<LoadedSite>> {
    if is_pack_path(name) {
        return load_pack_file(Path::new(name)).map(Some);
    }
    let builtin_pack = builtin::open_site(name);
    if (is_on_cluster || builtin_pack.is_none())
        && let Some(path) =
            list_installed_packs().find(|path| get_pack_id(path).eq_ignore_ascii_case(name))
    {
        return load_pack_file(&path).map(Some);
    }
    match builtin_pack {
        Some(pack) => load_site(name.to_lowercase(), pack).map(Some),
        None if Path::new(name).is_file() => load_pack_file(Path::new(name)).map(Some),
        None => Ok(None),
    }
}

/// Returns the first pack that describes the `live` cluster. An unreadable pack adds a warning.
pub(super) fn find_matching_cluster(
    live: &Site,
    warnings: &mut Vec<String>,
) -> Option<(LoadedSite, SelectionReason)> {
    let (cluster, file) =
        open_each_pack(warnings).find(|(cluster, _)| is_same_cluster(&cluster.site, live))?;
    Some((
        cluster,
        if file.is_some() {
            SelectionReason::Installed
        } else {
            SelectionReason::BuiltIn
        },
    ))
}

/// Returns each pack with its path, which is `None` if it is built in. Each id appears once.
pub fn load_all(warnings: &mut Vec<String>) -> Vec<(LoadedSite, Option<PathBuf>)> {
    let mut seen_ids = std::collections::HashSet::new();
    open_each_pack(warnings)
        .filter(|(cluster, _)| seen_ids.insert(cluster.id.to_lowercase()))
        .collect()
}

/// Returns the id of each pack, without opening any.
pub fn list_ids() -> Vec<String> {
    list_installed_packs()
        .map(|path| get_pack_id(&path))
        .chain(builtin::list_site_ids().map(str::to_owned))
        .collect()
}

pub(super) fn make_unknown_site_error(name: &str, cause: Option<&String>) -> anyhow::Error {
    if name.eq_ignore_ascii_case(LIVE_SITE_ID) {
        return anyhow!(
            "there is no live cluster: {}",
            cause.map_or("Slurm is not set up here", String::as_str)
        );
    }
    if Path::new(name).is_dir() {
        return make_unbuilt_site_error(Path::new(name));
    }
    let ids: Vec<_> = super::list_known_sites()
        .into_iter()
        .map(|cluster| cluster.id)
        .collect();
    match find_closest_match(name, ids.iter().map(String::as_str)) {
        Some(suggestion) => anyhow!("there is no site `{name}`: did you mean `{suggestion}`?"),
        None if ids.is_empty() => anyhow!("there is no site `{name}`: name the file of a pack"),
        None => anyhow!(
            "there is no site `{name}`: name one of {}, or the file of a pack",
            ids.join(", ")
        ),
    }
}

fn open_each_pack(
    warnings: &mut Vec<String>,
) -> impl Iterator<Item = (LoadedSite, Option<PathBuf>)> {
    let files = list_installed_packs().map(|path| (load_pack_file(&path), Some(path)));
    let builtin_pack =
        builtin::open_all_sites().map(|(id, pack)| (load_site(id.to_owned(), pack), None));
    files.chain(builtin_pack).filter_map(|(result, file)| {
        result
            .map_err(|error| warnings.push(format!("{error:#}")))
            .ok()
            .map(|cluster| (cluster, file))
    })
}

/// Lists the pack directories lazily.
fn list_installed_packs() -> impl Iterator<Item = PathBuf> {
    let binary_directory = paths::get_binary_directory();
    let system_directories = paths::list_system_directories(binary_directory.as_deref());
    let searched_binary_directory = binary_directory.filter(|directory| {
        !LARGE_DIRECTORIES
            .iter()
            .any(|large_directory| directory == Path::new(large_directory))
    });
    searched_binary_directory
        .into_iter()
        .chain(system_directories)
        .flat_map(|directory| {
            let names = fs::read_dir(&directory)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.file_name());
            let mut packs: Vec<_> = names
                .filter(|name| name.as_encoded_bytes().ends_with(b".sask"))
                .map(|name| directory.join(name))
                .collect();
            packs.sort();
            packs
        })
}

fn get_pack_id(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn load_pack_file(path: &Path) -> Result<LoadedSite> {
    let get_cache_directory = || {
        UserCache::for_current_user()
            .create_directories()
            .next()
            .map(Path::to_owned)
    };
    match super::pack_cache::open_pack(path, get_cache_directory) {
        Ok(pack) => Ok(LoadedSite {
            path: Some(path.to_owned()),
            ..load_site(get_pack_id(path), pack)?
        }),
        Err(_) if path.is_dir() => Err(make_unbuilt_site_error(path)),
        Err(_) if path.ends_with("site.toml") && path.is_file() => Err(make_unbuilt_site_error(
            path.parent()
                .filter(|directory| *directory != Path::new(""))
                .unwrap_or(Path::new(".")),
        )),
        Err(error) => bail!(error),
    }
}

fn make_unbuilt_site_error(directory: &Path) -> anyhow::Error {
    anyhow!(
        "a site is used as a pack: make one with `sask site build {} -o site.sask`",
        directory.display()
    )
}

fn load_site(id: String, pack: Pack) -> Result<LoadedSite> {
    let mut site = pack.read_site()?;
    if site.name.is_empty() {
        site.name.clone_from(&id);
    }
    Ok(LoadedSite {
        id,
        site,
        pack: Some(pack),
        path: None,
    })
}
