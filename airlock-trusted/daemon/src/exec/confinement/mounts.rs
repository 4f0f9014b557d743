//! Decides which files a confined program sees. Each keeps its path, so that shebangs and settings still work.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};

use airlock_proto::home::USUAL_HOME;
use serde::{Deserialize, Serialize};

use super::resolve::ResolvedPath;
use crate::actions::{Access, Registry};
use crate::exec::local::sandbox::flags::{Flags, is_system};
use crate::os;

/// A mounted folder may hold none of these, and none of Airlock's secrets. Relative paths are in the home folder.
const PRIVATE: [&str; 7] = [
    "",
    USUAL_HOME,
    ".config/gh",
    "/run",
    "/proc",
    "/dev",
    "/tmp",
];
/// These are private too, and a server isn't even shown a part of one.
const KEY_FOLDERS: [&str; 2] = [".ssh", ".local/share/keyrings"];
const PRIVATE_VARIABLES: [&str; 3] = ["SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "GH_CONFIG_DIR"];

pub struct Mounts<'a> {
    registry: &'a Registry,
    home: PathBuf,
    real_home: PathBuf,
    private: BTreeSet<PathBuf>,
    /// The real path and the access for each path in the sandbox. The order mounts a folder before its contents.
    mounts: BTreeMap<PathBuf, (PathBuf, Access)>,
    /// The target of each link, by its path in the sandbox.
    links: BTreeMap<PathBuf, PathBuf>,
    /// What was asked for and needed no mount of its own, such as a package under `/usr/local`.
    shown_already: BTreeSet<PathBuf>,
    /// Each entry is a real folder and another path at which it also appears.
    extra_paths: Vec<(PathBuf, PathBuf)>,
}

/// What [`Mounts`] decided, in a form that can be sent to a supervisor.
#[derive(Serialize, Deserialize)]
pub struct Layout {
    secrets: BTreeSet<PathBuf>,
    mounts: BTreeMap<PathBuf, (PathBuf, Access)>,
    links: BTreeMap<PathBuf, PathBuf>,
}

impl Layout {
    /// `add_scratch` adds the home and temporary folders, which the other mounts may lie in.
    pub fn add_to_flags(
        &self,
        flags: &mut Flags,
        add_scratch: impl FnOnce(&mut Flags),
    ) -> io::Result<()> {
        flags.show_system(&self.secrets);
        flags.add([
            "--ro-bind-try",
            "/sys",
            "/sys",
            "--proc",
            "/proc",
            "--dev",
            "/dev",
        ]);
        add_scratch(flags);
        for (at, (real, access)) in &self.mounts {
            // The mount is made by descriptor, because a running agent may have swapped in a link since the check.
            let opened = os::open_exactly(real)
                .map_err(|error| io::Error::other(format!("{}: {error}", real.display())))?;
            let flag = if *access == Access::Write {
                "--bind-fd"
            } else {
                "--ro-bind-fd"
            };
            flags.add_descriptor(flag, opened);
            flags.add([at]);
        }
        for (at, target) in &self.links {
            flags.add([Path::new("--symlink"), target, at]);
        }
        Ok(())
    }
}

impl<'a> Mounts<'a> {
    pub fn new(registry: &'a Registry) -> Result<Self, String> {
        let is_own_folder =
            |home: &PathBuf| home.is_absolute() && home.is_dir() && home.parent().is_some();
        let Some(home) = std::env::home_dir().filter(is_own_folder) else {
            return Err("there is no home folder. Set HOME to yours".to_owned());
        };
        let named = PRIVATE_VARIABLES
            .iter()
            .filter_map(std::env::var_os)
            .map(PathBuf::from);
        let private = PRIVATE
            .iter()
            .chain(&KEY_FOLDERS)
            .map(|path| home.join(path))
            .chain(named.filter(|path| path.is_absolute()));
        let private = private.map(|path| ResolvedPath::of(&path).real).collect();
        let ResolvedPath {
            real: real_home,
            links,
        } = ResolvedPath::of(&home);
        let links = links.into_iter().collect();
        Ok(Self {
            registry,
            home,
            real_home,
            private,
            mounts: BTreeMap::new(),
            links,
            shown_already: BTreeSet::new(),
            extra_paths: Vec::new(),
        })
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn real_home(&self) -> &Path {
        &self.real_home
    }

    /// Whether this folder or file may be shown. An error says why not.
    pub fn check(&self, path: &Path, access: Access) -> Result<(), String> {
        let shown = path.display();
        let real = ResolvedPath::of(path).real;
        if !real.is_file() {
            self.registry.open_to_agent(path, access)?;
        } else if self
            .registry
            .secrets
            .iter()
            .any(|secret| real.starts_with(ResolvedPath::of(secret).real))
        {
            return Err(format!(
                "{shown} is a secret of Airlock's, which an agent must not reach. Leave it out"
            ));
        } else if access == Access::Write
            && self
                .registry
                .executables()
                .iter()
                .any(|program| ResolvedPath::of(program).real == real)
        {
            return Err(format!(
                "{shown} is a program that Airlock runs. Leave it out"
            ));
        }
        if let Some(private) = self
            .private
            .iter()
            .find(|private| private.starts_with(&real))
        {
            let private = private.display();
            return Err(format!(
                "{shown} would open {private} to the agent. Choose a narrower folder"
            ));
        }
        if access == Access::Write
            && std::env::current_exe().is_ok_and(|own| own.starts_with(&real))
        {
            return Err(format!(
                "{shown} holds airlock-trusted, which the agent could replace. Install it elsewhere"
            ));
        }
        Ok(())
    }

    /// Shows what the owner asked for. If a path is granted twice, the first grant applies.
    pub fn grant(&mut self, grants: &[(PathBuf, Access)]) -> Result<(), String> {
        for (path, access) in grants {
            self.check(path, *access)?;
            self.add(ResolvedPath::of(path), *access);
        }
        for (path, _) in grants {
            if self.agent_can_redirect(path) {
                return Err(format!(
                    "{} goes through a link that the agent can change. Name the real folder",
                    path.display()
                ));
            }
        }
        Ok(())
    }

    /// Like [`Self::grant`], for a server. Nobody watches its start, and any folder may have been an agent's.
    pub fn grant_exactly(&mut self, path: &Path, access: Access) -> Result<(), String> {
        let resolved = self.resolve_exactly(path)?;
        self.check(&resolved.real, access)?;
        self.add(resolved, access);
        Ok(())
    }

    /// Resolves a path that no agent can have redirected, and that leads to none of the owner's keys. A link that is
    /// swapped in afterwards fails the start, because [`Layout`] opens the result without following any.
    pub(super) fn resolve_exactly(&self, path: &Path) -> Result<ResolvedPath, String> {
        let shown = path.display();
        let resolved = ResolvedPath::of(path);
        if let Some(keys) = self.key_folder_around(&resolved.real) {
            return Err(format!(
                "{shown} leads into {}, which a server must not reach. Leave it out",
                keys.display()
            ));
        }
        if let Some(link) = resolved.replaceable_link() {
            return Err(format!(
                "{shown} goes through the link {}, which an agent may have made. If you mean {}, name that instead",
                link.display(),
                resolved.real.display()
            ));
        }
        Ok(resolved)
    }

    pub(super) fn key_folder_around(&self, real: &Path) -> Option<PathBuf> {
        let mut folders = KEY_FOLDERS.iter().map(|folder| self.home.join(folder));
        folders.find(|folder| real.starts_with(ResolvedPath::of(folder).real))
    }

    /// Shows a path read-only, if it exists and may be shown. Returns its real path unless the agent can write
    /// there, because what the agent wrote in one run must not decide what the next run shows.
    pub fn show_if_allowed(&mut self, path: &Path) -> Option<PathBuf> {
        if !path.is_absolute() {
            return None;
        }
        self.show_resolved(path, ResolvedPath::of(path))
    }

    /// Like [`Self::show_if_allowed`], but mounts exactly what the caller has looked at.
    pub(super) fn show_resolved(&mut self, path: &Path, resolved: ResolvedPath) -> Option<PathBuf> {
        if self.agent_can_redirect(path) || self.check(path, Access::Read).is_err() {
            return None;
        }
        let real = resolved.real.clone();
        if self.is_shown(&real) {
            self.shown_already.insert(real.clone());
            self.links.extend(resolved.links);
        } else {
            self.add(resolved, Access::Read);
        }
        (!self.is_writable(&real)).then_some(real)
    }

    /// Shows a folder read-only at any path, with no check.
    pub fn show_at(&mut self, real: &Path, at: &Path) {
        self.extra_paths.push((real.to_owned(), at.to_owned()));
    }

    pub fn link(&mut self, at: PathBuf, target: PathBuf) {
        self.links.entry(at).or_insert(target);
    }

    pub fn has_link(&self, at: &Path) -> bool {
        self.links.contains_key(at)
    }

    pub fn is_shown(&self, real: &Path) -> bool {
        is_system(real) && !real.starts_with(&self.real_home)
            || real
                .ancestors()
                .any(|ancestor| self.mounts.contains_key(ancestor))
    }

    /// Whether a path leads to the same place inside as it does outside.
    pub fn is_there_inside(&self, path: &Path) -> bool {
        let ResolvedPath { real, links } = ResolvedPath::of(path);
        let is_there = |link: &PathBuf| self.is_shown(link) || self.links.contains_key(link);
        (self.is_shown(&real) || real == Path::new("/dev/null"))
            && links.iter().all(|(link, _)| is_there(link))
    }

    pub fn agent_can_change(&self, path: &Path) -> bool {
        self.agent_can_redirect(path) || self.is_writable(&ResolvedPath::of(path).real)
    }

    /// Finds a path that can be changed in this sandbox, and that is part of what the other one shows.
    pub fn writable_part_of(&self, other: &Mounts) -> Option<PathBuf> {
        let mut parts = other.mounts.keys().chain(other.links.keys());
        let whole = parts.find(|part| self.is_writable(part));
        let inner = self.mounts.keys().find(|path| {
            self.is_writable(path)
                && path
                    .ancestors()
                    .any(|folder| other.mounts.contains_key(folder))
        });
        whole.or(inner).cloned()
    }

    /// Finds something that is shown here, and that whoever can write at this real path could change.
    pub fn part_changed_through<'p>(&'p self, real: &'p Path) -> Option<&'p Path> {
        let shown = || self.mounts.keys().chain(&self.shown_already);
        let whole = shown()
            .chain(self.links.keys())
            .find(|part| part.starts_with(real));
        let is_inside = || shown().any(|part| real.starts_with(part));
        whole
            .map(PathBuf::as_path)
            .or_else(|| is_inside().then_some(real))
    }

    pub fn layout(&self) -> Layout {
        let mut mounts = self.mounts.clone();
        for (real, at) in &self.extra_paths {
            let at = self.resolve_inside(at);
            if !self.is_shown(&at) {
                mounts.insert(at, (real.clone(), Access::Read));
            }
        }
        let mut links = self.links.clone();
        links.retain(|at, _| !self.is_shown(at));
        Layout {
            secrets: self.registry.secrets.clone(),
            mounts,
            links,
        }
    }

    fn add(&mut self, ResolvedPath { real, links }: ResolvedPath, access: Access) {
        self.links.extend(links);
        self.mounts.entry(real.clone()).or_insert((real, access));
    }

    /// Resolves a path as the sandbox will, following only the links that exist there.
    pub fn resolve_inside(&self, path: &Path) -> PathBuf {
        let mut resolved = PathBuf::new();
        for name in path.components() {
            resolved.push(name);
            if self.links.contains_key(&resolved) || name == Component::ParentDir {
                resolved = ResolvedPath::of(&resolved).real;
            }
        }
        resolved
    }

    fn is_writable(&self, real: &Path) -> bool {
        real.ancestors().any(|ancestor| {
            self.mounts
                .get(ancestor)
                .is_some_and(|(_, access)| *access == Access::Write)
        })
    }

    fn agent_can_redirect(&self, path: &Path) -> bool {
        ResolvedPath::of(path)
            .links
            .iter()
            .any(|(link, _)| self.is_writable(link))
    }
}
