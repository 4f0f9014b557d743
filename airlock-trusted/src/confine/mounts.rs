//! The files that a confined harness sees. Each stays at its own path, so that shebangs and settings keep working.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};

use airlock_daemon::actions::{Access, Registry};
use airlock_daemon::exec::local::sandbox::flags::{Flags, is_system};
use airlock_daemon::os;
use airlock_proto::home::USUAL_HOME;

use super::{Result, refuse};

/// Beside Airlock's own secrets, no shown folder may hold one of these. Relative ones are in the home folder.
const PRIVATE: [&str; 9] = [
    "",
    USUAL_HOME,
    ".config/gh",
    ".ssh",
    ".local/share/keyrings",
    "/run",
    "/proc",
    "/dev",
    "/tmp",
];
const PRIVATE_VARIABLES: [&str; 3] = ["SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "GH_CONFIG_DIR"];
const MOST_LINKS: usize = 40;

pub struct View<'a> {
    registry: &'a Registry,
    home: PathBuf,
    real_home: PathBuf,
    private: BTreeSet<PathBuf>,
    /// By their place inside, so that a folder is mounted before what lies in it.
    mounts: BTreeMap<PathBuf, (PathBuf, Access)>,
    links: BTreeMap<PathBuf, PathBuf>,
    /// Real folders, and a path by which each is also to be found.
    placed: Vec<(PathBuf, PathBuf)>,
}

/// Where a path leads, and the links on the way there.
struct Route {
    real: PathBuf,
    links: Vec<(PathBuf, PathBuf)>,
}

impl Route {
    fn of(path: &Path) -> Self {
        let mut route = Self {
            real: PathBuf::new(),
            links: Vec::new(),
        };
        route.follow(path);
        route
    }

    fn follow(&mut self, path: &Path) {
        for name in path.components().filter(|name| *name != Component::CurDir) {
            if name == Component::ParentDir {
                self.real.pop();
                continue;
            }
            self.real.push(name);
            if let Some(target) = self
                .real
                .read_link()
                .ok()
                .filter(|_| self.links.len() < MOST_LINKS)
            {
                self.links.push((self.real.clone(), target.clone()));
                self.real.pop();
                self.follow(&target);
            }
        }
    }
}

impl<'a> View<'a> {
    pub fn new(registry: &'a Registry) -> Result<Self> {
        let is_own_folder =
            |home: &PathBuf| home.is_absolute() && home.is_dir() && home.parent().is_some();
        let Some(home) = std::env::home_dir().filter(is_own_folder) else {
            return refuse("there is no home folder. Set HOME to yours");
        };
        let named = PRIVATE_VARIABLES
            .iter()
            .filter_map(std::env::var_os)
            .map(PathBuf::from);
        let private = PRIVATE
            .iter()
            .map(|path| home.join(path))
            .chain(named.filter(|path| path.is_absolute()));
        let private = private.map(|path| Route::of(&path).real).collect();
        let Route {
            real: real_home,
            links,
        } = Route::of(&home);
        let links = links.into_iter().collect();
        Ok(Self {
            registry,
            home,
            real_home,
            private,
            mounts: BTreeMap::new(),
            links,
            placed: Vec::new(),
        })
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn real_home(&self) -> &Path {
        &self.real_home
    }

    /// Whether this folder or file may be shown. An error says why not.
    pub fn check(&self, path: &Path, access: Access) -> std::result::Result<(), String> {
        let (shown, real) = (path.display(), Route::of(path).real);
        if !real.is_file() {
            self.registry.open_to_agent(path, access)?;
        } else if self
            .registry
            .secrets
            .iter()
            .any(|secret| real.starts_with(Route::of(secret).real))
        {
            return Err(format!(
                "{shown} is a secret of Airlock's, which an agent must not reach. Leave it out"
            ));
        } else if access == Access::Write
            && self
                .registry
                .executables()
                .iter()
                .any(|run| Route::of(run).real == real)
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

    /// Shows what the owner asked for. Of two grants of one path, the first holds.
    pub fn grant(&mut self, grants: &[(PathBuf, Access)]) -> std::result::Result<(), String> {
        for (path, access) in grants {
            self.check(path, *access)?;
            self.add(Route::of(path), *access);
        }
        match grants
            .iter()
            .find(|(path, _)| self.agent_can_redirect(path))
        {
            Some((path, _)) => Err(format!(
                "{} goes through a link that the agent can change. Name the real folder",
                path.display()
            )),
            None => Ok(()),
        }
    }

    /// Shows something read-only, if it is there and may be shown. Gives its real path, unless the agent can write
    /// there: what it wrote in one run must not choose what the next one shows.
    pub fn offer(&mut self, path: &Path) -> Option<PathBuf> {
        let route = Route::of(path);
        if !path.is_absolute()
            || self.agent_can_redirect(path)
            || self.check(path, Access::Read).is_err()
        {
            return None;
        }
        let real = route.real.clone();
        if self.is_shown(&real) {
            self.links.extend(route.links);
        } else {
            self.add(route, Access::Read);
        }
        (!self.is_writable(&real)).then_some(real)
    }

    /// Shows a folder read-only at any path, with no check.
    pub fn place(&mut self, real: &Path, at: &Path) {
        self.placed.push((real.to_owned(), at.to_owned()));
    }

    pub fn link(&mut self, at: PathBuf, target: PathBuf) {
        self.links.entry(at).or_insert(target);
    }

    pub fn is_shown(&self, real: &Path) -> bool {
        is_system(real) && !real.starts_with(&self.real_home)
            || real.ancestors().any(|up| self.mounts.contains_key(up))
    }

    pub fn mount(&self, flags: &mut Flags) -> io::Result<()> {
        flags.show_system(&self.registry.secrets);
        flags.add([
            "--ro-bind-try",
            "/sys",
            "/sys",
            "--proc",
            "/proc",
            "--dev",
            "/dev",
        ]);
        flags.add(["--tmpfs", "/tmp", "--tmpfs", "/var/tmp", "--tmpfs"]);
        flags.add([&self.real_home]);
        let mut mounts = self.mounts.clone();
        for (real, at) in &self.placed {
            let at = self.resolve_inside(at);
            if !self.is_shown(&at) {
                mounts.insert(at, (real.clone(), Access::Read));
            }
        }
        for (at, (real, access)) in &mounts {
            // By descriptor, since a running agent may have swapped in a link since the check.
            let opened = os::open_exactly(real)
                .map_err(|error| io::Error::other(format!("{}: {error}", real.display())))?;
            flags.add_descriptor(
                if *access == Access::Write {
                    "--bind-fd"
                } else {
                    "--ro-bind-fd"
                },
                opened,
            );
            flags.add([at]);
        }
        for (at, target) in self.links.iter().filter(|(at, _)| !self.is_shown(at)) {
            flags.add([Path::new("--symlink"), target, at]);
        }
        Ok(())
    }

    fn add(&mut self, Route { real, links }: Route, access: Access) {
        self.links.extend(links);
        self.mounts.entry(real.clone()).or_insert((real, access));
    }

    /// Follows only the links that will be there.
    fn resolve_inside(&self, path: &Path) -> PathBuf {
        path.components().fold(PathBuf::new(), |so_far, name| {
            let next = so_far.join(name);
            if self.links.contains_key(&next) || name == Component::ParentDir {
                Route::of(&next).real
            } else {
                next
            }
        })
    }

    fn is_writable(&self, real: &Path) -> bool {
        real.ancestors().any(|up| {
            self.mounts
                .get(up)
                .is_some_and(|(_, access)| *access == Access::Write)
        })
    }

    fn agent_can_redirect(&self, path: &Path) -> bool {
        Route::of(path)
            .links
            .iter()
            .any(|(link, _)| self.is_writable(link))
    }
}
