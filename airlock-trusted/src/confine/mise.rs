//! Copies the parts of mise's settings that choose a tool's version. The rest, such as `[env]`, may hold secrets.

use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::secrets::may_hold_secret;
use super::toolchains::{folders_above, is_owners_file};
use super::{HomeFile, Mounts, in_home, read_text, warn};

/// mise looks for these in the current folder and in each one above it.
const FILES: &str = "mise.toml .mise.toml mise.local.toml .mise.local.toml mise/config.toml .mise/config.toml \
    .config/mise.toml";
const GLOBAL_FOLDER: &str = ".config/mise";
const TRUSTED: &str = ".local/state/mise/trusted-configs";
const TOOL_TABLES: [&str; 3] = ["tools", "alias", "tool_alias"];
const SETTINGS: &str = "idiomatic_version_file_enable_tools legacy_version_file trusted_config_paths disable_tools \
    enable_tools experimental auto_install not_found_auto_install";

pub fn copy_settings(mounts: &mut Mounts, start_in: &Path) -> Vec<HomeFile> {
    let mut files = global_files(mounts.home());
    for folder in folders_above(mounts, start_in) {
        for name in FILES.split_whitespace() {
            let file = folder.join(name);
            if is_owners_file(mounts, &folder, &file) {
                files.push((file.clone(), file));
            }
        }
    }
    copy_trust(mounts, start_in);
    files
        .into_iter()
        .filter(|(_, inside)| !mounts.is_shown(&mounts.real_home().join(inside)))
        .filter_map(|(file, inside)| Some((inside, safe_part(&file)?.into())))
        .collect()
}

/// Lists each file with its path inside, where no variable moves it.
fn global_files(home: &Path) -> Vec<(PathBuf, PathBuf)> {
    let usual = Path::new(GLOBAL_FOLDER);
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let folder = variable("MISE_CONFIG_DIR").unwrap_or_else(|| in_home(home, GLOBAL_FOLDER));
    let main = variable("MISE_GLOBAL_CONFIG_FILE").unwrap_or_else(|| folder.join("config.toml"));
    let mut files = vec![(main, usual.join("config.toml"))];
    for part in ["", "conf.d"] {
        for entry in fs::read_dir(folder.join(part))
            .into_iter()
            .flatten()
            .flatten()
        {
            let inside = usual.join(part).join(entry.file_name());
            if inside.extension().is_some_and(|kind| kind == "toml") && inside != files[0].1 {
                files.push((entry.path(), inside));
            }
        }
    }
    files
}

fn safe_part(file: &Path) -> Option<String> {
    let mut settings: Table = read_text(file)?.parse().ok()?;
    let mut withheld = Vec::new();
    settings.retain(|table, content| {
        let is_safe = |key: &str, value: &Value| {
            let is_listed =
                table != "settings" || SETTINGS.split_whitespace().any(|listed| listed == key);
            is_listed && !may_hold_secret(&format!("{key} {value}"))
        };
        match content.as_table_mut() {
            Some(content) if table == "settings" || TOOL_TABLES.contains(&table) => {
                let before = content.len();
                content.retain(|key, value| is_safe(key, value));
                if content.len() < before {
                    withheld.push(format!("a part of [{table}]"));
                }
                true
            }
            _ => {
                withheld.push(format!("[{table}]"));
                false
            }
        }
    });
    if !withheld.is_empty() {
        warn(format!(
            "Of {}, this doesn't apply inside, since it may hold a secret: {}. If it holds none, add the file with --read.",
            file.display(),
            withheld.join(", ")
        ));
    }
    Some(settings.to_string())
}

/// mise runs no shim in a project that it doesn't trust. It keeps a link to each one that it does.
fn copy_trust(mounts: &mut Mounts, start_in: &Path) {
    let trusted = fs::read_dir(in_home(mounts.home(), TRUSTED));
    for entry in trusted.into_iter().flatten().flatten() {
        if let Ok(project) = entry.path().read_link()
            && (start_in.starts_with(&project) || mounts.is_shown(&project))
        {
            let inside = mounts.real_home().join(TRUSTED).join(entry.file_name());
            mounts.link(inside, project);
        }
    }
}
