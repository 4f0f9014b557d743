//! `fs.*`: reading, writing, moving and deleting inside the workspace.

use std::path::PathBuf;

use airlock_proto::digest::Digest;
use airlock_proto::limits::CONTENT_BYTES;
use airlock_proto::reviewer::Condition;
use airlock_proto::text::quoted;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{Depth, Local, LocalTask, Place, Targets, TaskKind, Traits, action, text};
use crate::actions::{Action, Param, ParamKind};
use crate::model::Arguments;

#[derive(Clone, Serialize)]
pub struct FileTask {
    pub workspace: PathBuf,
    pub operation: Operation,
}

/// Paths are spelt from the workspace.
#[derive(Clone, Serialize)]
pub enum Operation {
    Read {
        path: String,
        offset: u64,
        length: u64,
    },
    Write {
        path: String,
        #[serde(serialize_with = "by_digest")]
        content: Vec<u8>,
        expected: Option<Digest>,
    },
    Move {
        from: String,
        to: String,
    },
    Delete {
        path: String,
        recursive: bool,
    },
}

impl FileTask {
    pub(super) fn targets(&self) -> Targets {
        let (paths, depth) = match &self.operation {
            Operation::Read { path, .. } | Operation::Write { path, .. } => {
                (vec![path.clone()], Depth::Identity)
            }
            Operation::Move { from, to } => (vec![from.clone(), to.clone()], Depth::Identity),
            Operation::Delete { path, recursive } => (
                vec![path.clone()],
                Depth::Removal {
                    recursive: *recursive,
                },
            ),
        };
        Targets {
            workspace: self.workspace.clone(),
            paths,
            depth,
        }
    }
}

fn by_digest<S: Serializer>(content: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    Digest::of_bytes(content).serialize(serializer)
}

pub(super) fn actions() -> [Action; 4] {
    let files = Traits {
        needs_workspace: true,
        ..Traits::default()
    };
    let path = |name| Param::required(name, ParamKind::Path, "Relative to the workspace");
    [
        action(
            "fs.read_file",
            "Read a file in the workspace.",
            vec![
                path("path"),
                Param::optional("offset", ParamKind::Integer(0..=1 << 52), "In bytes"),
                Param::optional(
                    "length",
                    ParamKind::Integer(0..=CONTENT_BYTES as i64),
                    "In bytes",
                ),
            ],
            Local {
                traits: Traits {
                    read_only: true,
                    ..files
                },
                build: read,
            },
        ),
        action(
            "fs.write_file",
            "Create or replace a file in the workspace, and its folders.",
            vec![
                path("path"),
                Param::required("content", ParamKind::Content, ""),
                Param::optional("encoding", ParamKind::choice(&["utf-8", "base64"]), "")
                    .implying("utf-8"),
                Param::optional(
                    "expected_digest",
                    ParamKind::Digest,
                    "Write only if the file still has this digest",
                ),
            ],
            Local {
                traits: Traits {
                    destructive: true,
                    creates: Some("path"),
                    ..files
                },
                build: write,
            },
        ),
        action(
            "fs.move",
            "Move or rename a file or folder in the workspace. It never replaces one.",
            vec![
                path("from"),
                Param::required("to", ParamKind::Path, "The whole new path"),
            ],
            Local {
                traits: Traits {
                    creates: Some("to"),
                    ..files
                },
                build: rename,
            },
        ),
        action(
            "fs.delete",
            "Delete a file or folder in the workspace.",
            vec![
                path("path"),
                Param::optional("recursive", ParamKind::Boolean, "With all that it holds")
                    .implying(false),
            ],
            Local {
                traits: Traits {
                    confirmed: true,
                    destructive: true,
                    ..files
                },
                build: delete,
            },
        ),
    ]
}

fn read(arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let path = entry(arguments, "path")?;
    let number = |name| arguments.get(name).and_then(Value::as_u64);
    let (offset, length) = (
        number("offset").unwrap_or(0),
        number("length").unwrap_or(CONTENT_BYTES as u64),
    );
    new_task(
        format!("Read {}", quoted(&path)),
        Operation::Read {
            path,
            offset,
            length,
        },
        place,
    )
}

fn write(arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let (path, sent) = (entry(arguments, "path")?, text(arguments, "content"));
    let content = match text(arguments, "encoding") {
        "base64" => STANDARD_PAD_INDIFFERENT
            .decode(sent.split_ascii_whitespace().collect::<String>())
            .map_err(|_| "`content` is not base64, though `encoding` says so")?,
        _ => sent.into(),
    };
    if content.len() > CONTENT_BYTES {
        return Err("`content` is over the limit of 1 MiB".to_owned());
    }
    let summary = format!("Write {} bytes to {}", content.len(), quoted(&path));
    new_task(
        summary,
        Operation::Write {
            path,
            content,
            expected: text(arguments, "expected_digest").parse().ok(),
        },
        place,
    )
}

fn rename(arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let (from, to) = (entry(arguments, "from")?, entry(arguments, "to")?);
    if to.starts_with(&format!("{from}/")) {
        return Err("`to` lies inside `from`".to_owned());
    }
    new_task(
        format!("Move {} to {}", quoted(&from), quoted(&to)),
        Operation::Move { from, to },
        place,
    )
}

fn delete(arguments: &Arguments, place: &Place<'_>) -> Result<LocalTask, String> {
    let (path, recursive) = (
        entry(arguments, "path")?,
        arguments.get("recursive") == Some(&true.into()),
    );
    let summary = format!(
        "Delete {}{}",
        quoted(&path),
        if recursive {
            " and all that it holds"
        } else {
            ""
        }
    );
    let mut task = new_task(summary, Operation::Delete { path, recursive }, place)?;
    task.description
        .warnings
        .push("This can't be undone: nothing goes to a wastebasket.".to_owned());
    Ok(task)
}

fn entry(arguments: &Arguments, name: &str) -> Result<String, String> {
    match text(arguments, name) {
        "." => Err(format!(
            "`{name}` is the workspace itself; name something in it"
        )),
        path => Ok(path.to_owned()),
    }
}

fn new_task(summary: String, operation: Operation, place: &Place<'_>) -> Result<LocalTask, String> {
    let workspace = place.folder_access()?.workspace.real.clone();
    Ok(LocalTask {
        conditions: vec![Condition::new("Workspace", workspace.display())],
        ..LocalTask::new(
            summary,
            TaskKind::File(FileTask {
                workspace,
                operation,
            }),
        )
    })
}
