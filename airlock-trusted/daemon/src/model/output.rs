//! What a local action gives the agent.

use std::io::{self, ErrorKind};

use airlock_proto::local::ResultCode;
use airlock_proto::request::RequestId;
use airlock_proto::tty::Run;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

pub struct Output {
    /// This is `None` if the action succeeded.
    pub code: Option<ResultCode>,
    fields: Map<String, Value>,
    /// The run on a terminal, if there was one, with the time that it began.
    terminal: Option<Box<(Run, Timestamp)>>,
}

impl Output {
    pub fn success() -> Self {
        Self {
            code: None,
            fields: Map::new(),
            terminal: None,
        }
    }

    /// `message` says what happened and what to do next.
    pub fn failure(code: ResultCode, message: impl Into<String>) -> Self {
        Self {
            code: Some(code),
            ..Self::success()
        }
        .with("message", message.into())
    }

    pub fn cancelled() -> Self {
        Self::failure(
            ResultCode::Cancelled,
            "It was cancelled. Don't try again unless the user asks.",
        )
    }

    pub fn target_changed() -> Self {
        let message = "The files that this names changed after the request was made, so nothing was touched. Look at them, then ask again.";
        Self::failure(ResultCode::TargetChanged, message)
    }

    /// What a failure says. This is empty for a success.
    pub fn message(&self) -> &str {
        let message = self.fields.get("message");
        message.and_then(Value::as_str).unwrap_or_default()
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(name.to_owned(), value.into());
        self
    }

    pub fn on_terminal(self, run: Run, started_at: Timestamp) -> Self {
        Self {
            terminal: Some(Box::new((run, started_at))),
            ..self
        }
    }

    /// A terminal's receipt names the session and the request.
    pub fn into_result(mut self, session_id: &str, id: RequestId) -> Map<String, Value> {
        if let Some((run, started_at)) = self.terminal.map(|boxed| *boxed)
            && let Value::Object(receipt) = json!(run.receipt(session_id, Some(id), started_at))
        {
            self.fields.extend(receipt);
        }
        if let Some(code) = self.code {
            self.fields.insert("code".to_owned(), code.as_str().into());
        }
        self.fields
    }
}

impl From<io::Error> for Output {
    fn from(error: io::Error) -> Self {
        let (code, message) = match error.kind() {
            ErrorKind::NotFound => (
                ResultCode::NotFound,
                "There is no such file or folder. Check the path.",
            ),
            ErrorKind::NotADirectory => (
                ResultCode::NotFound,
                "Part of the path is not a folder. Check the path.",
            ),
            ErrorKind::AlreadyExists => (
                ResultCode::AlreadyExists,
                "Something already has that name. Choose another.",
            ),
            ErrorKind::DirectoryNotEmpty => (
                ResultCode::NotEmpty,
                "The folder is not empty. To delete all that it holds, set `recursive`.",
            ),
            // When cap-std itself refuses a path, the error has no OS error number.
            ErrorKind::PermissionDenied if error.raw_os_error().is_none() => (
                ResultCode::OutsideWorkspace,
                "A link on this path is absolute or leads out of the workspace. Use a path that stays inside.",
            ),
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => (
                ResultCode::PermissionDenied,
                "Airlock's user may not do this there. Tell the user.",
            ),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                (ResultCode::NoSpace, "The disk is full. Tell the user.")
            }
            _ => {
                return Self::failure(
                    ResultCode::IoError,
                    format!("{error}. Check the path, or tell the user."),
                );
            }
        };
        Self::failure(code, message)
    }
}
