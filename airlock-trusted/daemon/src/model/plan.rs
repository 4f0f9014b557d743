//! The plan of a credentialed command, which holds everything that decides what a run does.
//!
//! A plan's digest is taken over its JSON, so a new field must be left out while it has its default value.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use airlock_proto::digest::Digest;
use airlock_proto::reviewer::ShownPlan;
use serde::{Deserialize, Serialize};

use super::Arguments;
use crate::home::{self, Home, HomeError};

pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// A sandboxed command's home folder, which starts empty.
pub const SANDBOX_HOME: &str = "/home/sandbox";

/// A command without its environment. This part of a plan is stored with the request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandSpec {
    pub executable: PathBuf,
    pub argv: Vec<String>,
    pub stdin: Option<String>,
    pub cwd: PathBuf,
    pub timeout_seconds: u32,
}

impl From<&CommandSpec> for ShownPlan {
    fn from(command: &CommandSpec) -> Self {
        let CommandSpec {
            executable,
            argv,
            stdin,
            cwd,
            timeout_seconds,
        } = command.clone();
        Self {
            executable,
            argv,
            stdin,
            cwd,
            timeout_seconds,
        }
    }
}

/// It has no `Debug`, because the configured environment must not reach a log.
#[derive(Clone, PartialEq, Serialize)]
pub struct Plan {
    #[serde(flatten)]
    pub command: CommandSpec,
    /// The whole environment except the secrets.
    pub env: BTreeMap<String, String>,
    /// Variables that are read from a file at the spawn. The digest covers the paths only.
    pub secret_files: BTreeMap<String, PathBuf>,
    /// Files and folders that the command reads its settings from.
    pub settings: Vec<PathBuf>,
    /// Whether the output starts with an HTTP status line. The executor goes by `output_format`, but this is part
    /// of every released digest and so has to stay.
    pub speaks_http: bool,
    #[serde(flatten)]
    pub precondition: Option<Precondition>,
    /// The most that each of its processes may allocate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
    /// Without this, the command runs outside any sandbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<ServerSandbox>,
    /// With this, the command is a server, which may be running already and is sent one call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call: Option<Box<ToolCall>>,
    /// This decides nothing about the run, so the digest leaves it out.
    #[serde(skip)]
    pub output_format: OutputFormat,
}

/// What a server sees besides the system's folders and its own installation.
#[derive(Clone, PartialEq, Serialize)]
pub struct ServerSandbox {
    pub bwrap: PathBuf,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct ToolCall {
    pub server: String,
    /// The server's own name for the tool.
    pub tool: String,
    /// The digest of the tool as it was pinned. The call is sent only if the server still lists exactly that.
    pub pinned: Digest,
    pub arguments: Arguments,
}

/// Something that GitHub must confirm just before the run. If it doesn't, the command is never started.
#[derive(Clone, PartialEq, Serialize)]
pub enum Precondition {
    /// The account that `gh` must be logged in as, and the probe that asks.
    #[serde(rename = "only_as")]
    LoggedInAs(Box<(String, Plan)>),
    /// No other pull request may merge together with this one.
    #[serde(rename = "only_alone")]
    MergesAlone(Box<StackProbes>),
}

/// The probes that tell whether a pull request is stacked on others that are still open.
#[derive(Clone, PartialEq, Serialize)]
pub struct StackProbes {
    pub pull: Plan,
    /// This one runs only if the pull request is above the bottom of a stack.
    pub stacks: Plan,
}

/// What is read from a command's output before it is dropped.
#[derive(Clone, Default, PartialEq)]
pub enum OutputFormat {
    /// Nothing is read, and only the exit code counts.
    #[default]
    Unknown,
    GitHubReply {
        /// A JSON pointer to the number or id of what was made.
        id_at: Option<&'static str>,
        /// The action's parameters, which are all that `cause_field` can name.
        params: Vec<String>,
    },
    /// What `git` writes to standard error.
    GitMessages,
    /// Both streams go to the agent.
    ForAgent,
}

impl Plan {
    /// A command in the private folder, with the environment that every credentialed child gets.
    pub fn new(home: &Home, executable: &Path, argv: Vec<String>, timeout_seconds: u32) -> Self {
        let cwd = home.run_dir();
        let env = [
            ("PATH", "/usr/bin:/bin"),
            ("LANG", "C.UTF-8"),
            ("HOME", &cwd.to_string_lossy()),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        Self {
            command: CommandSpec {
                executable: executable.to_owned(),
                argv,
                stdin: None,
                cwd,
                timeout_seconds,
            },
            env: env.into(),
            secret_files: BTreeMap::new(),
            settings: Vec::new(),
            speaks_http: false,
            precondition: None,
            memory_bytes: None,
            sandbox: None,
            tool_call: None,
            output_format: OutputFormat::Unknown,
        }
    }

    pub fn set_env<'a>(&mut self, variables: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.env.extend(
            variables
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
    }

    pub fn search_path(&self) -> &OsStr {
        self.env.get("PATH").map(OsStr::new).unwrap_or_default()
    }

    /// The arguments that are the full paths of existing files.
    pub fn argument_files(&self) -> impl Iterator<Item = &Path> {
        let arguments = self.command.argv.iter().map(Path::new);
        arguments.filter(|path| path.is_absolute() && path.is_file())
    }

    /// Checks that no other user, and above all no agent, can change what this plan would do.
    pub fn check_files(&self) -> Result<(), HomeError> {
        let program = &self.command.executable;
        let bwrap = self.sandbox.as_ref().map(|sandbox| &sandbox.bwrap);
        [program]
            .into_iter()
            .chain(bwrap)
            .try_for_each(|program| home::check_program_not_shared(program))?;
        self.settings
            .iter()
            .try_for_each(|path| home::check_not_shared(path))
    }
}
