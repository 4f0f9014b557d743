//! Runs a guarded TTY command, using only the session that the caller named.

use airlock_proto::ledger::PublicKey;
use airlock_proto::limits::DEFAULT_WAIT_SECONDS;
use airlock_proto::local::ResultCode;
use airlock_proto::message::{Ask, Reply};
use airlock_proto::request::{RequestId, RequestView};
use airlock_proto::tty::{self, Argv, DenialCode, Receipt, Run};
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::calls::check_receipt;
use super::{Link, LinkError, Session};

impl Link {
    /// Returns the current session if it has this id.
    pub async fn session_with_id(&self, id: &str) -> Option<Session> {
        let session = self.session().await.ok()?;
        if session.id.get().is_none() {
            session.status().await.ok()?;
        }
        if session.id.get()? == id {
            Some(session)
        } else {
            None
        }
    }

    /// Runs a command without ever waiting for a reviewer. The command is stopped if `abandoned`
    /// completes first.
    pub async fn exec_on_terminal(
        &self,
        session_id: &str,
        argv: Argv,
        abandoned: impl Future<Output = ()>,
    ) -> Receipt {
        let started_at = Timestamp::now();
        let denied = |code| Run::Denied(code).receipt(session_id, None, started_at);
        let Some(session) = self.session_with_id(session_id).await else {
            return denied(DenialCode::StaleSession);
        };
        // Read the key first. Without it, the command would run but its receipt couldn't be
        // checked.
        let key = match self.key() {
            Ok(key) => key,
            Err(error) => return denied(denial_code(&error)),
        };
        // The request is sent first. The status is needed only to report the working directory if
        // the command's result is lost.
        let (created, status) =
            tokio::join!(biased; create_request(&session, argv), session.status());
        let id = match created {
            Ok(id) => id,
            Err(error) => return denied(denial_code(&error)),
        };
        match wait_for_exit(&session, &key, id, abandoned).await {
            Ok(request) => {
                let result = Value::from(request.result);
                if result["code"] == ResultCode::SpawnFailed.as_str() {
                    tracing::warn!("{}", result["message"].as_str().unwrap_or_default());
                }
                let is_cancelled = result["code"] == ResultCode::Cancelled.as_str();
                let code = if is_cancelled {
                    DenialCode::Cancelled
                } else {
                    DenialCode::AppServerError
                };
                serde_json::from_value(result).unwrap_or_else(|_| denied(code))
            }
            // The command was approved and may have run, so it must not be reported as denied.
            Err(error) => {
                let workspace = status.ok().and_then(|status| status.workspace);
                let run = Run::Started {
                    cwd: workspace.unwrap_or_default(),
                    output: String::new(),
                    exit: Err(denial_code(&error)),
                };
                run.receipt(session_id, Some(id), started_at)
            }
        }
    }
}

async fn create_request(session: &Session, argv: Argv) -> Result<RequestId, LinkError> {
    let arguments = Map::from_iter([("argv".to_owned(), json!(argv))]);
    let ask = Ask::CreateUnattended {
        action: tty::ACTION.to_owned(),
        arguments,
    };
    match session.call(ask).await? {
        Reply::Created { request, .. } => Ok(request.unchecked_id()),
        _ => Err(LinkError::unreadable()),
    }
}

async fn wait_for_exit(
    session: &Session,
    key: &PublicKey,
    id: RequestId,
    abandoned: impl Future<Output = ()>,
) -> Result<RequestView, LinkError> {
    let reply = tokio::select! {
        reply = session.call(Ask::Get { id, wait_seconds: DEFAULT_WAIT_SECONDS }) => reply,
        () = abandoned => session.call(Ask::Cancel { id }).await,
    };
    let Reply::Request(request) = reply? else {
        return Err(LinkError::unreadable());
    };
    let request = check_receipt(request, key)?;
    if request.id == id && request.state.is_final() {
        return Ok(request);
    }
    Err(LinkError::Untrusted(format!(
        "The outcome of {id} is not known. Check it with get_request."
    )))
}

/// Chooses the code for an error, and logs the message because a TTY receipt has no field for it.
fn denial_code(error: &LinkError) -> DenialCode {
    tracing::warn!("{error}");
    if matches!(error, LinkError::Lost) {
        DenialCode::StaleSession
    } else {
        DenialCode::AppServerError
    }
}
