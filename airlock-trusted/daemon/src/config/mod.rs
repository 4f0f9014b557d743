//! Reads what the owner set in `config.toml`.

mod desktop;
mod glob;
mod notify;
mod reviewers;
mod roles;
mod rules;
mod servers;
mod source;
mod toml_hints;
mod values;
mod web;

use std::collections::BTreeMap;

use airlock_proto::named_enum;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::os;
pub use desktop::{App, Desktop, Program, Protocol};
pub use glob::Glob;
pub use notify::{Notify, Occasion};
pub use reviewers::{Reviewers, SYSTEM_REVIEWER_SOCKET};
pub use roles::Role;
pub use rules::{Effect, Rule};
pub use servers::Server;
pub use source::{ConfigError, SourceFile};
pub use values::{AbsolutePath, Count, Environment, Host, Name, Seconds, ServerName, VariableName};
pub use web::{NoPasskeys, Origin, PasskeySite, Web};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    #[serde(default)]
    pub github: GitHub,
    #[serde(default)]
    pub agents: BTreeMap<Name, Agent>,
    #[serde(default)]
    pub rules: Vec<Spanned<Rule>>,
    /// Without any, every reviewer may decide everything.
    #[serde(default)]
    pub roles: BTreeMap<Name, Role>,
    #[serde(default)]
    pub servers: BTreeMap<ServerName, Spanned<Server>>,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub sandbox: Sandbox,
    #[serde(default)]
    pub desktop: Desktop,
    /// Without this table the web page is not served.
    pub web: Option<Web>,
    #[serde(default)]
    pub notify: Vec<Notify>,
    /// This is read only when the daemon starts.
    pub reviewers: Option<Reviewers>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GitHub {
    pub gh: AbsolutePath,
    pub git: AbsolutePath,
    pub host: Host,
    pub config_dir: AbsolutePath,
    pub token_file: Option<AbsolutePath>,
    /// A read-only login for the verifier.
    pub verify_config_dir: Option<AbsolutePath>,
    pub timeout_seconds: Seconds,
    /// What `gh` needs to reach a keyring or a proxy.
    pub env: Environment,
}

impl Default for GitHub {
    fn default() -> Self {
        Self {
            gh: AbsolutePath::fixed("/usr/bin/gh"),
            git: AbsolutePath::fixed("/usr/bin/git"),
            host: Host::default(),
            config_dir: AbsolutePath::fixed("~/.config/gh"),
            token_file: None,
            verify_config_dir: None,
            timeout_seconds: Seconds(30),
            env: Environment::new(),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    pub uids: Vec<u32>,
    pub actions: Vec<Spanned<Glob>>,
    /// Without a list, the agent may name any repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repos: Option<Vec<Spanned<String>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<Spanned<AbsolutePath>>,
    pub sandbox: SandboxMode,
    /// More folders that commands may read, such as a toolchain.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sandbox_read: Vec<Spanned<AbsolutePath>>,
    /// More variables that `confine` lets through.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pass_env: Vec<VariableName>,
    /// More folders that `confine` shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<AbsolutePath>,
    /// More folders that `confine` lets it change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub write: Vec<AbsolutePath>,
    /// A token that can only read, which `confine` hands over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub github_read_token_file: Option<Spanned<AbsolutePath>>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub bwrap: AbsolutePath,
    /// The time limit of `shell.run`.
    pub timeout_seconds: Seconds,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self {
            bwrap: AbsolutePath::fixed("/usr/bin/bwrap"),
            timeout_seconds: Seconds(120),
        }
    }
}

named_enum! {
    /// What a command may do to the workspace.
    SandboxMode { ReadOnly = "read-only", WorkspaceWrite = "workspace-write" }
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            uids: vec![os::own_uid()],
            actions: Vec::new(),
            repos: None,
            workspace: None,
            sandbox: SandboxMode::ReadOnly,
            sandbox_read: Vec::new(),
            pass_env: Vec::new(),
            read: Vec::new(),
            write: Vec::new(),
            github_read_token_file: None,
        }
    }
}

impl Agent {
    pub fn holds(&self, action: &str) -> bool {
        self.actions
            .iter()
            .any(|glob| glob.get_ref().matches(action))
    }
}

/// Each limit applies to every agent separately.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub max_pending: Count,
    pub max_connections: Count,
    pub max_running: Count,
    pub requests_per_minute: Count,
    pub stored_mib_per_day: Count,
    pub max_push_mib: Count,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_pending: Count(100),
            max_connections: Count(64),
            max_running: Count(4),
            requests_per_minute: Count(600),
            stored_mib_per_day: Count(100),
            max_push_mib: Count(512),
        }
    }
}
