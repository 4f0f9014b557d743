//! Everything that decides what a local action does. It lives in memory only.

use std::path::PathBuf;
use std::sync::LazyLock;

use airlock_proto::digest::{Digest, canonical_json};
use airlock_proto::reviewer::Condition;
use serde::Serialize;

use super::commands::CommandTask;
use super::desktop::DesktopTask;
use super::files::FileTask;
use crate::actions::Description;
use crate::model::CommandSpec;

/// What the executor is to do.
#[derive(Clone, Serialize)]
pub enum TaskKind {
    Command(CommandTask),
    Desktop(DesktopTask),
    File(FileTask),
}

/// What an action makes of its arguments.
#[derive(Clone, Serialize)]
pub struct LocalTask {
    /// Its summary is stored, so it holds paths and lengths, and never a command, content, URL or clipboard text.
    #[serde(skip)]
    pub description: Description,
    pub kind: TaskKind,
    /// Shown in place of the arguments, where a command is what a reviewer should read.
    pub command: Option<CommandSpec>,
    pub conditions: Vec<Condition>,
}

impl LocalTask {
    pub fn new(summary: String, kind: TaskKind) -> Self {
        let description = Description {
            summary,
            ..Description::default()
        };
        Self {
            description,
            kind,
            command: None,
            conditions: Vec::new(),
        }
    }

    /// What must not change between a review and the run. For a long command this takes a while.
    pub fn targets(&self) -> Option<Targets> {
        match &self.kind {
            TaskKind::Command(task) => task.targets(),
            TaskKind::Desktop(_) => None,
            TaskKind::File(task) => Some(task.targets()),
        }
    }
}

#[derive(Clone)]
pub struct Targets {
    pub workspace: PathBuf,
    /// Spelt from the workspace. They need not exist.
    pub paths: Vec<String>,
    pub depth: Depth,
}

/// How closely targets are looked at.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Where each path leads, and which version of a file is there.
    Identity,
    /// Where each path leads, and the bytes of each file.
    Content,
    /// Every entry that a delete would take.
    Removal { recursive: bool },
}

/// What the targets were when the request was made.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TargetSnapshot {
    pub identity: Digest,
    pub findings: Vec<Condition>,
}

#[derive(Clone, Serialize)]
pub struct LocalPlan {
    pub task: LocalTask,
    /// None if no person looked at the request.
    pub snapshot: Option<TargetSnapshot>,
}

impl LocalPlan {
    pub fn conditions(&self) -> Vec<Condition> {
        let findings = self.snapshot.iter().flat_map(|snapshot| &snapshot.findings);
        self.task
            .conditions
            .iter()
            .chain(findings)
            .cloned()
            .collect()
    }
}

/// A digest that may be stored. Its key dies with this process, so nobody can guess at a short value.
pub fn secret_digest(value: &impl Serialize) -> Digest {
    static KEY: LazyLock<[u8; 32]> = LazyLock::new(|| {
        blake3::hash(
            [(); 3]
                .map(|()| uuid::Uuid::new_v4().into_bytes())
                .as_flattened(),
        )
        .into()
    });
    Digest::keyed(&KEY, &canonical_json(value))
}
