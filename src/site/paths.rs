//! The directories in which sask looks for packs, settings and per-user files.

use std::env;
use std::path::{Path, PathBuf};

pub(crate) fn get_binary_directory() -> Option<PathBuf> {
    Some(env::current_exe().ok()?.parent()?.to_owned())
}

/// The directories for an admin's packs and `settings.toml`, in order of precedence.
pub(crate) fn list_system_directories(
    binary_directory: Option<&Path>,
) -> impl Iterator<Item = PathBuf> + use<> {
    let share_directory = binary_directory
        .and_then(Path::parent)
        .map(|prefix| prefix.join("share/sask"));
    share_directory
        .into_iter()
        .chain([PathBuf::from("/etc/sask")])
}

pub(crate) fn get_user_settings_path() -> Option<PathBuf> {
    Some(get_xdg_directory("XDG_CONFIG_HOME", ".config")?.join("settings.toml"))
}

pub(crate) fn get_history_path() -> Option<PathBuf> {
    Some(get_xdg_directory("XDG_STATE_HOME", ".local/state")?.join("history"))
}

/// sask's subdirectory of `$variable`, or else of `$HOME/default`. A static binary cannot look the
/// home directory up in the user database.
pub(super) fn get_xdg_directory(variable: &str, default: &str) -> Option<PathBuf> {
    let base =
        get_absolute_path(variable).or_else(|| Some(get_absolute_path("HOME")?.join(default)))?;
    Some(base.join("sask"))
}

/// The value of the environment variable, if it is an absolute path.
pub(super) fn get_absolute_path(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
}
