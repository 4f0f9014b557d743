//! The files that an agent needs besides its socket: the public key, the boundary and the catalog.

use std::fs;
use std::path::PathBuf;

use airlock_proto::digest::canonical_json;
use airlock_proto::home::{BOUNDARY_FILE, CATALOG_FILE, PUBLIC_KEY_FILE};

use crate::home::{self, Draft, HomeError, Others};
use crate::policy::Settings;

/// New content for an agent's folder. Dropping it leaves the folder as it was.
pub struct AgentFolder {
    drafts: Vec<Draft>,
    /// The folders that were made for it, outermost first.
    new_folders: Vec<PathBuf>,
}

impl AgentFolder {
    pub fn draft(
        settings: &Settings,
        agent: &str,
        public_key_pem: &str,
    ) -> Result<Self, HomeError> {
        let registry = &settings.registry;
        let mut this = Self {
            drafts: Vec::new(),
            new_folders: Vec::new(),
        };
        let folder = registry.home.agent_dir(agent);
        for folder in [folder.parent().unwrap_or(&folder), &folder] {
            if !folder.exists() {
                this.new_folders.push(folder.to_owned());
            }
            home::create_dir(folder, 0o755)?;
            home::open_trusted(folder, Others::MayRead)?;
        }
        for (name, content) in [
            (PUBLIC_KEY_FILE, public_key_pem.as_bytes()),
            (BOUNDARY_FILE, &canonical_json(&registry.boundary(agent))),
            (CATALOG_FILE, &settings.catalog_json(agent)),
        ] {
            this.drafts
                .push(Draft::write(&folder.join(name), content, 0o644)?);
        }
        Ok(this)
    }

    pub fn commit(mut self) -> Result<(), HomeError> {
        self.new_folders.clear();
        self.drafts.drain(..).try_for_each(Draft::commit)
    }
}

impl Drop for AgentFolder {
    fn drop(&mut self) {
        self.drafts.clear();
        for folder in self.new_folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}
