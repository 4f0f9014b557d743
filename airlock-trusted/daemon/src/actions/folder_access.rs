//! Checks that no folder given to an agent exposes a secret or a program that Airlock trusts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::Registry;
use crate::config::{AbsolutePath, Agent, ConfigError, SandboxMode, SourceFile};

/// A folder that passed [`Registry::open_to_agent`].
#[derive(Clone, Debug, Serialize)]
pub struct Folder {
    /// The path as it is written in the configuration.
    pub written: PathBuf,
    /// The path with every link resolved.
    pub real: PathBuf,
}

#[derive(Clone, Debug, Serialize)]
pub struct FolderAccess {
    pub workspace: Folder,
    pub sandbox: SandboxMode,
    pub sandbox_read: Vec<Folder>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
}

impl Registry {
    /// Returns `None` for an agent that has no workspace.
    pub fn folder_access(&self, agent: &str) -> Option<&FolderAccess> {
        self.folder_access.get(agent)
    }

    /// Lists each agent that holds an action which works in its workspace, with that folder's real path.
    pub fn workspaces_in_use(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.folder_access.iter().filter_map(|(name, access)| {
            let agent = self.agent(name)?;
            self.actions()
                .any(|action| action.needs_workspace() && agent.holds(&action.name))
                .then_some((name.as_str(), access.workspace.real.as_path()))
        })
    }

    pub(super) fn find_secrets(&self) -> BTreeSet<PathBuf> {
        let credentials = self
            .actions()
            .flat_map(|action| action.trusted_paths(self).credentials);
        let read_tokens = self
            .config
            .agents
            .values()
            .filter_map(|agent| agent.github_read_token_file.as_ref());
        let read_tokens = read_tokens.map(|file| file.get_ref().to_path_buf());
        let console = self
            .config
            .reviewers
            .iter()
            .map(|reviewers| reviewers.socket.to_path_buf());
        credentials
            .chain(self.secret_files())
            .chain(read_tokens)
            .chain(console)
            .chain([self.home.root().to_owned()])
            .collect()
    }

    /// Every program that runs outside a sandbox, or with a secret.
    pub fn executables(&self) -> BTreeSet<PathBuf> {
        let notifiers = self
            .config
            .notify
            .iter()
            .map(|notify| notify.command.executable.clone());
        let servers = self.servers().flat_map(|server| {
            let bwrap = server
                .launch
                .sandbox
                .iter()
                .map(|sandbox| sandbox.bwrap.clone());
            bwrap.chain([server.launch.command.executable.clone()])
        });
        self.actions()
            .flat_map(|action| action.trusted_paths(self).executables)
            .chain(servers)
            .chain(notifiers)
            .collect()
    }

    /// Whether this path, or a link on the way to it, lies in a folder that an agent is configured to write in.
    pub fn is_writable_by_an_agent(&self, path: &Path) -> bool {
        let mut folders = self
            .config
            .agents
            .keys()
            .flat_map(|agent| self.writable_by(agent));
        folders.any(|folder| real_locations(path).any(|location| location.starts_with(&folder)))
    }

    /// Checks that an agent may be given this folder. An error says why not.
    pub fn open_to_agent(&self, written: &Path, access: Access) -> Result<Folder, String> {
        let shown = written.display();
        let real = written
            .canonicalize()
            .map_err(|cause| format!("{shown} can't be opened: {cause}. Create it first"))?;
        if !real.is_dir() {
            return Err(format!(
                "{shown} is not a folder. Name the folder that holds it"
            ));
        }
        // A plan is digested as JSON, which holds only text.
        if real.to_str().is_none() {
            return Err(format!(
                "{shown} resolves to a path that is not UTF-8. Rename the folder that it leads to"
            ));
        }
        // An agent that can replace a link on this path could choose the folder at the daemon's next start.
        let workspaces = self
            .config
            .agents
            .values()
            .filter_map(|agent| agent.workspace.as_ref()?.get_ref().canonicalize().ok());
        for workspace in workspaces.filter(|workspace| !real.starts_with(workspace)) {
            if real_locations(written).any(|name| {
                name.parent()
                    .is_some_and(|folder| folder.starts_with(&workspace))
            }) {
                return Err(format!(
                    "{shown} leads through a workspace and out again. Name the real folder"
                ));
            }
        }
        let holds = |path: &PathBuf| real_locations(path).any(|path| path.starts_with(&real));
        let overlaps = |path: &&PathBuf| holds(path) || real.starts_with(resolved(path));
        if let Some(secret) = self.secrets.iter().find(overlaps) {
            let secret = secret.display();
            return Err(format!(
                "{shown} overlaps {secret}, which an agent must not reach. Choose another folder"
            ));
        }
        if access == Access::Write
            && let Some(program) = self.executables().into_iter().find(holds)
        {
            return Err(format!(
                "{shown} holds {}, which Airlock runs and the agent could replace. Move one of them",
                program.display()
            ));
        }
        Ok(Folder {
            written: written.to_owned(),
            real,
        })
    }

    pub(super) fn check_folder_access(
        &self,
        source: &SourceFile,
    ) -> Result<BTreeMap<String, FolderAccess>, ConfigError> {
        let mut by_agent = BTreeMap::new();
        for (name, agent) in &self.config.agents {
            if let Some(access) = self.check_agent_folders(agent, source)? {
                by_agent.insert(name.to_string(), access);
            }
        }
        Ok(by_agent)
    }

    fn check_agent_folders(
        &self,
        agent: &Agent,
        source: &SourceFile,
    ) -> Result<Option<FolderAccess>, ConfigError> {
        if let (Some(file), Some(own)) = (
            &agent.github_read_token_file,
            &self.config.github.token_file,
        ) && resolved(file.get_ref()) == resolved(own)
        {
            let cause = "this is the daemon's own `token_file`. Give the agent another token, which can only read";
            return Err(source.error(file.span(), cause));
        }
        let open = |path: &Spanned<AbsolutePath>, access| {
            self.open_to_agent(path.get_ref(), access)
                .map_err(|cause| source.error(path.span(), cause))
        };
        let sandbox_read = agent
            .sandbox_read
            .iter()
            .map(|path| open(path, Access::Read))
            .collect::<Result<_, _>>()?;
        if let Some(workspace) = &agent.workspace {
            return Ok(Some(FolderAccess {
                workspace: open(workspace, Access::Write)?,
                sandbox: agent.sandbox,
                sandbox_read,
            }));
        }
        let named = || {
            agent
                .actions
                .iter()
                .filter(|glob| glob.get_ref().as_str() != "*")
        };
        for action in self.actions().filter(|action| action.needs_workspace()) {
            if let Some(glob) = named().find(|glob| glob.get_ref().matches(&action.name)) {
                let cause = format!(
                    "{} needs a folder to work in. Give this agent a `workspace`",
                    action.name
                );
                return Err(source.error(glob.span(), cause));
            }
        }
        Ok(None)
    }
}

/// Lists where a path leads and where each of its components really is. Whoever can replace a link in one of those
/// places can redirect the path.
fn real_locations(path: &Path) -> impl Iterator<Item = PathBuf> {
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let hops = std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS);
    let homes = hops.flat_map(|hop| {
        hop.ancestors()
            .filter_map(|name| Some(resolved(name.parent()?).join(name.file_name()?)))
            .collect::<Vec<_>>()
    });
    homes.chain([resolved(path)])
}

/// Resolves the links in the part of the path that exists.
fn resolved(path: &Path) -> PathBuf {
    let existing = |start: &Path| {
        Some(
            start
                .canonicalize()
                .ok()?
                .join(path.strip_prefix(start).ok()?),
        )
    };
    path.ancestors()
        .find_map(existing)
        .unwrap_or_else(|| path.to_owned())
}
