//! Shows the owner's toolchains and the files that choose their versions, and warns of what is left out.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use airlock_daemon::exec::local::sandbox::flags::is_system;
use rustix::fs::{Access, access};

use super::{Mounts, in_home, list_some, programs, warn};

/// Relative paths are in the home folder. No tool keeps a registry token in any of these.
const FOLDERS: &str = "/opt /nix/store /home/linuxbrew/.linuxbrew .nix-profile .local/bin .cargo/bin .rustup go/bin \
    .nvm .volta .bun/bin .deno/bin .fnm .local/share/fnm .local/share/pnpm .pyenv .local/share/uv/python \
    .local/share/uv/tools .local/share/pipx/venvs .local/pipx/venvs .rbenv .sdkman/candidates .asdf \
    .local/share/mise";
/// Each names a toolchain's folder, and is passed on.
const FOLDER_VARIABLES: &str = "RUSTUP_HOME NVM_DIR PYENV_ROOT JAVA_HOME GOROOT VOLTA_HOME RBENV_ROOT ASDF_DIR \
    ASDF_DATA_DIR MISE_DATA_DIR FNM_DIR PNPM_HOME SDKMAN_CANDIDATES_DIR UV_PYTHON_INSTALL_DIR UV_TOOL_DIR";
const VERSION_VARIABLES: &str = "RUSTUP_TOOLCHAIN PYENV_VERSION RBENV_VERSION GOTOOLCHAIN UV_PYTHON VIRTUAL_ENV \
    NVM_BIN FNM_MULTISHELL_PATH MISE_ENV";
/// Their shims run these programs, wherever they are installed.
const MANAGERS: [&str; 7] = ["mise", "asdf", "pyenv", "rbenv", "rustup", "fnm", "volta"];
/// A version manager looks for these in the current folder and in each one above it.
const VERSION_FILES: &str = ".tool-versions .python-version .ruby-version .node-version .nvmrc .java-version \
    .go-version .sdkmanrc rust-toolchain rust-toolchain.toml .asdfrc";
/// These choose a registry or change a build, and often hold a token.
const PRIVATE_SETTINGS: &str = ".npmrc .yarnrc.yml .bunfig.toml .cargo/config.toml .config/pip/pip.conf .pip/pip.conf \
    .config/uv/uv.toml .config/go/env .gemrc .bundle/config .m2/settings.xml .gradle/gradle.properties";

pub fn is_passed_variable(name: &str) -> bool {
    let mut listed = FOLDER_VARIABLES
        .split_whitespace()
        .chain(VERSION_VARIABLES.split_whitespace());
    let is_of_manager = name.starts_with("ASDF_") || name.starts_with("MISE_");
    listed.any(|listed| listed == name) || is_of_manager && name.ends_with("_VERSION")
}

pub fn show(mounts: &mut Mounts, start_in: &Path) {
    let home = mounts.home().to_owned();
    for folder in FOLDERS.split_whitespace() {
        // The variables that move a folder are not passed on, so a link leads from its usual place.
        let moved = in_home(&home, folder);
        if let Some(real) = mounts.show_if_allowed(&moved)
            && moved != home.join(folder)
        {
            mounts.link(mounts.real_home().join(folder), real);
        }
    }
    for folder in FOLDER_VARIABLES
        .split_whitespace()
        .filter_map(std::env::var_os)
    {
        mounts.show_if_allowed(Path::new(&folder));
    }
    for manager in MANAGERS.iter().filter_map(|name| which::which(name).ok()) {
        programs::show_installation(mounts, &manager);
    }
    // mise's shims are links to mise itself, which need not be in `PATH`.
    let data = std::env::var_os("MISE_DATA_DIR")
        .map_or_else(|| in_home(&home, ".local/share/mise"), PathBuf::from);
    let shims = fs::read_dir(data.join("shims"))
        .into_iter()
        .flatten()
        .flatten();
    for shim in shims.take(1) {
        mounts.show_if_allowed(&shim.path());
    }
    for folder in folders_above(mounts, start_in) {
        for name in VERSION_FILES.split_whitespace() {
            let file = folder.join(name);
            if is_owners_file(mounts, &folder, &file) {
                mounts.show_if_allowed(&file);
            }
        }
    }
    // A folder of `PATH` may be a link into a toolchain, as fnm makes one for each shell.
    for folder in search_path() {
        if folder
            .canonicalize()
            .is_ok_and(|real| mounts.is_shown(&real))
        {
            mounts.show_if_allowed(&folder);
        }
    }
}

/// Lists the folders above the workspace, and the home folder, where tools look for their settings.
pub fn folders_above(mounts: &Mounts, start_in: &Path) -> Vec<PathBuf> {
    let home = mounts.real_home();
    let above = start_in.ancestors().filter(|folder| *folder != home);
    above
        .chain([home])
        .filter(|folder| !mounts.is_shown(folder))
        .map(Path::to_owned)
        .collect()
}

/// Any folder but the home may once have been a workspace, where the agent could have made a link to a secret.
pub fn is_owners_file(mounts: &Mounts, folder: &Path, file: &Path) -> bool {
    let Some(real) = file.canonicalize().ok().filter(|real| real.is_file()) else {
        return false;
    };
    if folder != mounts.real_home() && real != file {
        warn(format!(
            "{0} doesn't apply inside, because it is a link. If you made that link, add `--read {0}`.",
            file.display()
        ));
        return false;
    }
    true
}

/// Call this once everything is shown.
pub fn warn_of_what_is_missing(mounts: &Mounts) {
    let mut folders = Vec::new();
    let mut names = Vec::new();
    for folder in search_path() {
        let missing: Vec<String> = missing_programs(mounts, &folder).take(3).collect();
        let folder = folder.display().to_string();
        if !missing.is_empty() && !folders.contains(&folder) {
            folders.push(folder);
            names.extend(missing);
        }
    }
    if !folders.is_empty() {
        warn(format!(
            "Some programs of {} are missing inside, or another version runs there, such as {}. Add the folders where \
             they are installed with --read.",
            folders.join(", "),
            list_some(&names)
        ));
    }
    let settings: Vec<String> = PRIVATE_SETTINGS
        .split_whitespace()
        .map(|name| in_home(mounts.home(), name))
        .filter(|file| file.is_file() && !mounts.is_there_inside(file))
        .map(|file| file.display().to_string())
        .collect();
    if !settings.is_empty() {
        warn(format!(
            "These settings don't apply inside, since they may hold a token: {}. Add any that holds none with --read.",
            settings.join(", ")
        ));
    }
}

fn missing_programs(mounts: &Mounts, folder: &Path) -> impl Iterator<Item = String> {
    // Snaps can't run inside at all, and `gh` and Airlock's own programs are provided in another way.
    let needs_no_look =
        folder.starts_with("/snap") || is_system(folder) && !folder.starts_with("/usr/local");
    let is_provided = |name: &OsStr| name == "gh" || name.to_string_lossy().contains("airlock");
    let entries = fs::read_dir(folder).ok().filter(|_| !needs_no_look);
    entries
        .into_iter()
        .flatten()
        .flatten()
        .filter(move |entry| {
            let path = entry.path();
            !is_provided(&entry.file_name())
                && !mounts.is_there_inside(&path)
                && path.is_file()
                && access(&path, Access::EXEC_OK).is_ok()
        })
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
}

fn search_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .collect()
}
