//! A plan: everything that decides what a run does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use airlock_proto::digest::Digest;
use serde::Serialize;

use super::local::{LocalPlan, secret_digest};
use crate::home::{self, Home, HomeError};
use airlock_proto::reviewer::{Condition, ShownPlan};

pub enum AnyPlan {
    Credentialed(Box<Plan>),
    Local(Box<LocalPlan>),
}

impl From<Plan> for AnyPlan {
    fn from(plan: Plan) -> Self {
        Self::Credentialed(Box::new(plan))
    }
}

impl AnyPlan {
    pub fn credentialed(&self) -> Option<&Plan> {
        if let Self::Credentialed(plan) = self {
            Some(plan)
        } else {
            None
        }
    }

    pub fn digest(&self) -> Digest {
        match self {
            Self::Credentialed(plan) => Digest::of_json(plan),
            Self::Local(plan) => secret_digest(plan),
        }
    }

    pub fn command(&self) -> Option<&ShownPlan> {
        match self {
            Self::Credentialed(plan) => Some(&plan.command),
            Self::Local(plan) => plan.errand.command.as_ref(),
        }
    }

    pub fn conditions(&self) -> Vec<Condition> {
        match self {
            Self::Credentialed(_) => Vec::new(),
            Self::Local(plan) => plan.conditions(),
        }
    }

    pub fn check_files(&self) -> Result<(), HomeError> {
        self.credentialed().map_or(Ok(()), Plan::check_files)
    }
}

/// Of a credentialed command. Has no `Debug`, since the configured environment must not reach a log.
#[derive(Clone, Serialize)]
pub struct Plan {
    #[serde(flatten)]
    pub command: ShownPlan,
    /// The whole environment, but for the secrets.
    pub env: BTreeMap<String, String>,
    /// Variables that are read from a file at the spawn. The digest covers the paths only.
    pub secret_files: BTreeMap<String, PathBuf>,
    /// Files and folders that the command reads its settings from.
    pub settings: Vec<PathBuf>,
    /// Whether the output starts with an HTTP status line.
    pub speaks_http: bool,
    /// The account that `gh` must be logged in as, and the probe that asks just before the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_as: Option<Box<(String, Plan)>>,
    /// The most that each of its processes may allocate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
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
            command: ShownPlan {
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
            only_as: None,
            memory_bytes: None,
        }
    }

    pub fn set_env<'a>(&mut self, variables: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.env.extend(
            variables
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
    }

    /// Checks that no other user, an agent's least of all, can change what this plan would do.
    pub fn check_files(&self) -> Result<(), HomeError> {
        let program = &self.command.executable;
        let folder = program.parent().unwrap_or(program);
        [program, folder]
            .into_iter()
            .chain(self.settings.iter().map(PathBuf::as_path))
            .try_for_each(home::check_not_shared)
    }
}
