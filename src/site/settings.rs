//! Reads the user's and the admin's `settings.toml`, on first use.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use sask_index_build::text;
use toml::{Table, Value};

use super::paths;

const MAX_BYTES: u64 = 64 << 10;

/// The files that exist, the user's first.
#[derive(Default)]
pub(super) struct Settings(Option<Vec<SettingsFile>>);

struct SettingsFile {
    path: PathBuf,
    site: Option<String>,
    call_slurm: bool,
}

impl Settings {
    /// The site that the user names, or else the admin, and the file that names it.
    pub(super) fn find_site_name(&mut self) -> Result<Option<(String, PathBuf)>> {
        Ok(self
            .load_files()?
            .iter()
            .find_map(|file| Some((file.site.clone()?, file.path.clone()))))
    }

    /// Either file can turn automatic calls off, and neither can turn them on again.
    pub(super) fn may_call_slurm(&mut self) -> Result<bool> {
        Ok(self.load_files()?.iter().all(|file| file.call_slurm))
    }

    fn load_files(&mut self) -> Result<&[SettingsFile]> {
        if self.0.is_none() {
            let system_directories =
                paths::list_system_directories(paths::get_binary_directory().as_deref());
            let paths = paths::get_user_settings_path()
                .into_iter()
                .chain(system_directories.map(|directory| directory.join("settings.toml")));
            self.0 = Some(
                paths
                    .filter_map(|path| read_settings_file(&path).transpose())
                    .collect::<Result<_>>()?,
            );
        }
        Ok(self.0.as_deref().unwrap_or_default())
    }
}

fn read_settings_file(path: &Path) -> Result<Option<SettingsFile>> {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    let bytes = match std::fs::File::open(path).and_then(|file| text::read_bytes(file, MAX_BYTES)) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(None),
        // The home directory may be inaccessible, as after `su` or when a Kerberos ticket expires.
        Err(error) if error.kind() == PermissionDenied && !path.exists() => return Ok(None),
        bytes => bytes.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let text =
        text::decode_strict(&bytes).map_err(|error| anyhow!("{}:{error}", path.display()))?;
    parse_settings(path, &text)
        .map(Some)
        .with_context(|| path.display().to_string())
}

fn parse_settings(path: &Path, text: &str) -> Result<SettingsFile> {
    let mut file = SettingsFile {
        path: path.to_owned(),
        site: None,
        call_slurm: true,
    };
    for (key, value) in text.replace(['\u{a0}', '\u{202f}'], " ").parse::<Table>()? {
        match (key.to_lowercase().as_str(), value) {
            ("site", Value::String(name)) => {
                file.site =
                    Some(resolve_site_path(name.trim(), path)).filter(|name| !name.is_empty())
            }
            ("call_slurm", Value::Boolean(is_allowed)) => file.call_slurm = is_allowed,
            ("site", _) => bail!("`site` must be an id or a file, in quotes"),
            ("call_slurm", _) => bail!("`call_slurm` must be true or false"),
            _ => bail!("unknown key `{key}`: the keys are `site` and `call_slurm`"),
        }
    }
    Ok(file)
}

/// A relative path is resolved against the directory of `settings_path`.
fn resolve_site_path(name: &str, settings_path: &Path) -> String {
    let home = name.strip_prefix("~/").zip(std::env::var_os("HOME"));
    match home {
        Some((rest, home)) => Path::new(&home).join(rest).display().to_string(),
        None if super::packs::is_pack_path(name) => settings_path
            .with_file_name("")
            .join(name)
            .display()
            .to_string(),
        None => name.to_owned(),
    }
}
