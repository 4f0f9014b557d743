//! Turns the pinned tools of other MCP servers into actions.

mod arguments;
mod launch;
mod ledger;
mod names;
mod pin;
mod schema;
mod summary;
mod tool_action;
mod warnings;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use airlock_proto::digest::Digest;

pub use self::pin::{Difference, Pin, Tool};
pub(super) use self::tool_action::ToolAction;
use super::{Access, Action, Registry};
use crate::config::{self, ConfigError, Glob, SourceFile};
use crate::model::Plan;

pub struct Server {
    pub name: String,
    /// This is `None` until the owner has trusted its tools.
    pub pin: Option<Pin>,
    /// The plan that starts it.
    pub(crate) launch: Arc<Plan>,
    pub(crate) idle_time: Duration,
    offered: Option<Vec<Glob>>,
    read_only: Vec<Glob>,
    rename: BTreeMap<String, String>,
}

impl Server {
    pub fn program(&self) -> &Path {
        &self.launch.command.executable
    }

    pub fn arguments(&self) -> &[String] {
        &self.launch.command.argv
    }

    /// Its variables that are read from files, each with its file.
    pub fn secret_variables(&self) -> impl Iterator<Item = (&String, &PathBuf)> {
        self.launch.secret_files.iter()
    }

    /// The `PATH` in which its interpreter is looked for.
    pub fn search_path(&self) -> &OsStr {
        self.launch.search_path()
    }

    /// The files among its arguments, of which one may be the script that its program runs.
    pub fn argument_files(&self) -> impl Iterator<Item = &Path> {
        self.launch.argument_files()
    }

    /// Like the methods below, this takes the server's own name for the tool.
    pub fn is_read_only(&self, tool: &str) -> bool {
        self.is_read_only_among(tool, self.pinned_tools())
    }

    /// Whether it would be read-only if these were the pinned tools.
    pub fn is_read_only_among(&self, tool: &str, tools: &[Tool]) -> bool {
        names::is_selected(tool, &self.read_only, tools)
    }

    /// Whether the owner's `tools` selects this one.
    pub fn offers(&self, tool: &str) -> bool {
        self.offers_among(tool, self.pinned_tools())
    }

    fn offers_among(&self, tool: &str, tools: &[Tool]) -> bool {
        let patterns = self.offered.as_ref();
        patterns.is_none_or(|patterns| names::is_selected(tool, patterns, tools))
    }

    pub fn action_name(&self, tool: &str) -> String {
        names::action(
            &self.name,
            self.rename.get(tool).map_or(tool, String::as_str),
        )
    }

    /// Names the offered tools that are new in this list, differ from their pins or are missing from it.
    pub fn untrusted_among<'a>(&'a self, listed: &'a BTreeMap<String, Digest>) -> Vec<&'a str> {
        let is_known = |name: &str, digest: Digest| {
            self.pin.as_ref().is_some_and(|pin| {
                pin.left_out.contains_key(name)
                    || pin.tool(name).is_some_and(|tool| tool.digest() == digest)
            })
        };
        let missing = self
            .offered_tools()
            .map(|tool| tool.name.as_str())
            .filter(|name| !listed.contains_key(*name));
        listed
            .iter()
            .filter(|(name, digest)| self.offers(name) && !is_known(name, **digest))
            .map(|(name, _)| name.as_str())
            .chain(missing)
            .collect()
    }

    fn offered_tools(&self) -> impl Iterator<Item = &Tool> {
        let pinned = self.pinned_tools().iter();
        pinned.filter(|tool| self.offers(&tool.name))
    }

    fn pinned_tools(&self) -> &[Tool] {
        self.pin.as_ref().map_or(&[], |pin| &pin.tools)
    }
}

impl Registry {
    pub fn server(&self, name: &str) -> Option<&Server> {
        self.servers.get(name)
    }

    pub fn servers(&self) -> impl Iterator<Item = &Server> {
        self.servers.values()
    }

    /// Makes the pin that would trust these tools. An error says how to mend a name.
    pub fn pin_for(&self, server: &Server, listed: Vec<Tool>) -> Result<Pin, String> {
        let is_offered = |tool: &&Tool| server.offers_among(&tool.name, &listed);
        let pin = Pin::of(listed.iter().filter(is_offered).cloned().collect())?;
        let is_its_own = |action: &&Action| action.server() == Some(&server.name);
        names::check(
            server,
            &pin.tools,
            self.actions().filter(|action| !is_its_own(action)),
        )?;
        Ok(pin)
    }

    /// Adds each configured server, and an action for each tool of the pin that `read_pin` gives.
    pub(super) fn add_servers(
        &mut self,
        source: &SourceFile,
        read_pin: impl Fn(&str) -> Result<Option<Pin>, ConfigError>,
    ) -> Result<(), ConfigError> {
        for (name, written) in &self.config.servers {
            let at_table = |cause| source.error(written.span(), cause);
            let table = written.get_ref();
            names::check_server(name).map_err(at_table)?;
            let server = Server {
                name: name.to_string(),
                pin: read_pin(name)?,
                launch: launch::plan(written, self, source)?.into(),
                idle_time: Duration::from_secs(table.idle_seconds.0.into()),
                offered: table.tools.clone(),
                read_only: table.read_only.clone(),
                rename: table.rename.clone(),
            };
            names::check(&server, server.offered_tools(), self.actions.values())
                .map_err(at_table)?;
            for tool in server.offered_tools() {
                let action = tool_action::action(&server, tool);
                self.actions.insert(action.name.clone(), action);
            }
            self.servers.insert(server.name.clone(), server);
        }
        Ok(())
    }

    /// A server's folders must pass the same check as an agent's. A single file is checked when the server starts.
    pub(super) fn check_server_folders(&self, source: &SourceFile) -> Result<(), ConfigError> {
        for table in self.config.servers.values() {
            let config::Server { read, write, .. } = table.get_ref();
            for (paths, access) in [(read, Access::Read), (write, Access::Write)] {
                for path in paths.iter().filter(|path| !path.get_ref().is_file()) {
                    self.open_to_agent(path.get_ref(), access)
                        .map_err(|cause| source.error(path.span(), cause))?;
                }
            }
        }
        Ok(())
    }
}
