//! Builds bubblewrap's flags, which set the namespaces, the folders and the environment.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use zeroize::Zeroizing;

use super::{IoMode, filter};
use crate::actions::local::commands::Sandbox;
use crate::actions::{Folder, FolderAccess};
use crate::config::SandboxMode;
use crate::model::SANDBOX_HOME as HOME;
pub use crate::model::SYSTEM_PATH;
use crate::os;

const SYSTEM_FOLDERS: [&str; 8] = [
    "/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
];
/// This lists the system folders that exist, each with its real path.
static SYSTEM_LAYOUT: LazyLock<Vec<(&Path, PathBuf)>> = LazyLock::new(|| {
    SYSTEM_FOLDERS
        .iter()
        .map(Path::new)
        .filter_map(|folder| Some((folder, folder.canonicalize().ok()?)))
        .collect()
});

/// Nobody can press a key, so nothing may wait for one.
const ENVIRONMENT: [(&str, &str); 5] = [
    ("HOME", HOME),
    ("LANG", "C.UTF-8"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

#[derive(Default)]
pub struct Flags {
    pub args: Vec<OsString>,
    /// The arguments refer to these descriptors. bubblewrap closes them before the command starts.
    pub descriptors: Vec<OwnedFd>,
}

impl Flags {
    pub fn of(sandbox: &Sandbox, io_mode: IoMode) -> io::Result<Self> {
        let mut flags = Self::default();
        flags.add([
            "--unshare-all",
            "--unshare-user",
            "--disable-userns",
            "--cap-drop",
            "ALL",
            "--die-with-parent",
        ]);
        flags.show_system(&sandbox.secrets);
        flags.add([
            "--proc",
            "/proc",
            "--remount-ro",
            "/proc",
            "--dev",
            "/dev",
            "--tmpfs",
            "/tmp",
            "--tmpfs",
            HOME,
        ]);
        flags.show_agent_folders(&sandbox.folder_access)?;
        flags.add(["--remount-ro", "/"]);
        flags.set_environment(&sandbox.folder_access, io_mode);

        let (program, mut writer) = io::pipe()?;
        writer.write_all(&filter::program()?)?;
        flags.add_descriptor("--seccomp", program.into());
        Ok(flags)
    }

    /// Shows the system's folders read-only, and hides the secrets in them.
    pub fn show_system(&mut self, secrets: &BTreeSet<PathBuf>) {
        let secrets = secrets
            .iter()
            .filter_map(|secret| secret.canonicalize().ok())
            .collect();
        for (folder, real) in &*SYSTEM_LAYOUT {
            if real != folder && is_system(real) {
                self.add([Path::new("--symlink"), real, folder]);
            } else {
                self.add([Path::new("--ro-bind"), real, folder]);
                self.hide_secrets(&secrets, real, folder);
            }
        }
    }

    fn hide_secrets(&mut self, secrets: &BTreeSet<PathBuf>, real: &Path, shown_at: &Path) {
        let outermost = secrets.iter().filter(|secret| {
            !secret
                .ancestors()
                .skip(1)
                .any(|ancestor| secrets.contains(ancestor))
        });
        for secret in outermost {
            let Ok(place) = secret.strip_prefix(real).map(|rest| shown_at.join(rest)) else {
                continue;
            };
            if secret.is_dir() {
                self.add([
                    Path::new("--tmpfs"),
                    &place,
                    Path::new("--remount-ro"),
                    &place,
                ]);
            } else {
                self.add([Path::new("--ro-bind"), Path::new("/dev/null"), &place]);
            }
        }
    }

    /// The workspace comes last, so that its mode holds wherever another folder overlaps it.
    fn show_agent_folders(&mut self, access: &FolderAccess) -> io::Result<()> {
        let folders = || access.sandbox_read.iter().chain([&access.workspace]);
        let is_shown = |path: &Path| {
            let holds = |other: &Folder| {
                path.starts_with(&other.real)
                    || path != other.written && path.starts_with(&other.written)
            };
            is_system(path)
                || folders().any(holds)
                || path.components().any(|name| name == Component::ParentDir)
        };
        for folder in folders().filter(|folder| !is_shown(&folder.written)) {
            self.add([
                Path::new("--symlink"),
                &folder.real,
                folder.written.components().as_path(),
            ]);
        }
        for folder in &access.sandbox_read {
            self.bind("--ro-bind-fd", &folder.real)?;
        }
        let writable = access.sandbox == SandboxMode::WorkspaceWrite;
        let flag = if writable {
            "--bind-fd"
        } else {
            "--ro-bind-fd"
        };
        self.bind(flag, &access.workspace.real)
    }

    /// Mounts a folder by descriptor, because an agent may have swapped it for a link since it was checked.
    fn bind(&mut self, flag: &str, folder: &Path) -> io::Result<()> {
        let cannot_open =
            |error| io::Error::other(format!("{} can't be opened: {error}", folder.display()));
        self.add_descriptor(
            flag,
            os::open_folder_exactly(folder).map_err(cannot_open)?.into(),
        );
        self.add([folder]);
        Ok(())
    }

    fn set_environment(&mut self, access: &FolderAccess, io_mode: IoMode) {
        let mut path = String::new();
        for folder in &access.sandbox_read {
            let bin = if folder.real.ends_with("bin") {
                folder.real.clone()
            } else {
                folder.real.join("bin")
            };
            if let Some(bin) = bin.to_str()
                && !bin.contains(':')
            {
                path += bin;
                path.push(':');
            }
        }
        path += SYSTEM_PATH;
        let terminal = if io_mode == IoMode::Terminal {
            "xterm"
        } else {
            "dumb"
        };
        for (name, value) in ENVIRONMENT
            .into_iter()
            .chain([("PATH", path.as_str()), ("TERM", terminal)])
        {
            self.add(["--setenv", name, value]);
        }
    }

    /// Moves the flags into a file, since every user can read a command line.
    pub fn keep_off_command_line(&mut self) -> io::Result<()> {
        let args = std::mem::take(&mut self.args);
        let args: Vec<u8> = args
            .iter()
            .flat_map(|arg| arg.as_bytes().iter().copied().chain([0]))
            .collect();
        self.add_descriptor("--args", os::file_in_memory(&Zeroizing::new(args))?);
        Ok(())
    }

    pub fn add_descriptor(&mut self, flag: &str, descriptor: OwnedFd) {
        self.add([flag, &descriptor.as_raw_fd().to_string()]);
        self.descriptors.push(descriptor);
    }

    pub fn add(&mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        self.args
            .extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
    }
}

pub fn is_system(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}
