//! Lists what an agent must not be able to reach, so that the `doctor` commands can test it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use airlock_proto::checkup::{Boundary, token_digest};
use toml::Spanned;

use super::local::commands::Sandbox;
use super::{Access, Action, FolderAccess, Registry};
use crate::config::SandboxMode;
use crate::home::{self, Others};

impl Registry {
    pub fn boundary(&self, agent: &str) -> Boundary {
        let file = self
            .agent(agent)
            .and_then(|agent| agent.github_read_token_file.as_ref());
        let read_token =
            file.and_then(|file| home::read_trusted(file.get_ref(), Others::KeepOut).ok());
        let for_group = self
            .config
            .reviewers
            .as_ref()
            .map(|reviewers| reviewers.socket.to_path_buf());
        Boundary {
            homes: [self.home.root().to_owned()].into(),
            reviewer_sockets: for_group.into_iter().collect(),
            gh_config_dirs: self.gh_config_dirs().map(Path::to_owned).collect(),
            secret_files: self.secret_files(),
            keyring_bus: self
                .config
                .github
                .env
                .get("DBUS_SESSION_BUS_ADDRESS")
                .cloned(),
            read_token_digest: read_token.map(|token| token_digest(&token)),
        }
    }

    pub fn gh_config_dirs(&self) -> impl Iterator<Item = &Path> {
        let github = &self.config.github;
        github
            .verify_config_dir
            .as_deref()
            .into_iter()
            .chain([&*github.config_dir])
    }

    /// The files whose content becomes a variable of a credentialed command.
    pub fn secret_files(&self) -> BTreeSet<PathBuf> {
        self.secret_variables()
            .map(|(_, file)| file.clone())
            .chain(self.config.github.token_file.as_deref().map(Path::to_owned))
            .collect()
    }

    /// The variables that servers and the owner's actions are given from files, each with its file.
    pub fn secret_variables(&self) -> impl Iterator<Item = (&String, &PathBuf)> {
        let of_actions = self
            .actions()
            .filter_map(Action::own)
            .flat_map(|own| own.secret_variables());
        of_actions.chain(self.servers().flat_map(|server| server.secret_variables()))
    }

    /// The configured folders in which an agent can write, with their links resolved.
    pub fn writable_by(&self, agent: &str) -> impl Iterator<Item = PathBuf> {
        let folders = self.agent(agent).into_iter().flat_map(|agent| {
            agent
                .workspace
                .iter()
                .map(Spanned::get_ref)
                .chain(&agent.write)
        });
        folders.filter_map(|folder| folder.canonicalize().ok())
    }

    /// The configured folders that an agent can read or write, with their links resolved.
    pub fn shown_to(&self, agent: &str) -> impl Iterator<Item = PathBuf> {
        let folders = self.agent(agent).into_iter().flat_map(|agent| {
            agent
                .sandbox_read
                .iter()
                .map(Spanned::get_ref)
                .chain(&agent.read)
        });
        folders
            .filter_map(|folder| folder.canonicalize().ok())
            .chain(self.writable_by(agent))
    }

    /// Builds a sandbox that shows only the system's folders.
    pub fn bare_sandbox(&self) -> Result<Sandbox, String> {
        let workspace = self.open_to_agent(Path::new("/usr/bin"), Access::Read)?;
        let folder_access = FolderAccess {
            workspace,
            sandbox: SandboxMode::ReadOnly,
            sandbox_read: Vec::new(),
        };
        Ok(Sandbox {
            bwrap: self.config.sandbox.bwrap.to_path_buf(),
            folder_access,
            secrets: self.secrets.clone(),
        })
    }
}
