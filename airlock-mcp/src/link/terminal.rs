//! One guarded TTY call, all of it on the one session that the caller named.

use airlock_proto::limits::DEFAULT_WAIT_SECONDS;
use airlock_proto::local::ResultCode;
use airlock_proto::message::{Ask, Reply, Status};
use airlock_proto::request::{RequestId, RequestView};
use airlock_proto::tty::{self, Argv, DenialCode, Receipt, Run};
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::asks::checked;
use super::{Link, LinkError, Session};

impl Link {
    /// The open session, if it is this one.
    pub async fn session_named(&self, id: &str) -> Option<(Session, Status)> {
        let session = self.session().await.ok()?;
        let Ok(Reply::Status(status)) = session.call(Ask::Status).await else { return None };
        (status.session_id == id).then_some((session, status))
    }

    /// Never waits for a person. `abandoned` stops the command.
    pub async fn exec_on_terminal(&self, session_id: &str, argv: Argv, abandoned: impl Future<Output = ()>) -> Receipt {
        let started_at = Timestamp::now();
        let denied = |code| Run::Denied(code).receipt(session_id, None, started_at);
        let Some((session, status)) = self.session_named(session_id).await else {
            return denied(DenialCode::StaleSession);
        };
        let id = match self.begin(&session, argv).await {
            Ok(id) => id,
            Err(error) => return denied(denial(&error)),
        };
        match self.follow(&session, id, abandoned).await {
            Ok(request) => {
                let result = Value::from(request.result);
                if result["code"] == ResultCode::SpawnFailed.as_str() {
                    tracing::warn!("{}", result["message"].as_str().unwrap_or_default());
                }
                let is_cancelled = result["code"] == ResultCode::Cancelled.as_str();
                let code = if is_cancelled { DenialCode::Cancelled } else { DenialCode::AppServerError };
                serde_json::from_value(result).unwrap_or_else(|_| denied(code))
            }
            // It was approved, so it must not pass for one that never started.
            Err(error) => {
                let (cwd, exit) = (status.workspace.unwrap_or_default(), Err(denial(&error)));
                Run::Started { cwd, output: String::new(), exit }.receipt(session_id, Some(id), started_at)
            }
        }
    }

    async fn begin(&self, session: &Session, argv: Argv) -> Result<RequestId, LinkError> {
        // A request that can't be reported must not be made.
        self.key()?;
        let arguments = Map::from_iter([("argv".to_owned(), json!(argv))]);
        match session.call(Ask::CreateUnattended { action: tty::ACTION.to_owned(), arguments }).await? {
            Reply::Created { request, .. } => Ok(request.unchecked_id()),
            _ => Err(LinkError::unreadable()),
        }
    }

    async fn follow(
        &self,
        session: &Session,
        id: RequestId,
        abandoned: impl Future<Output = ()>,
    ) -> Result<RequestView, LinkError> {
        let reply = tokio::select! {
            reply = session.call(Ask::Get { id, wait_seconds: DEFAULT_WAIT_SECONDS }) => reply,
            () = abandoned => session.call(Ask::Cancel { id }).await,
        };
        let Reply::Request(request) = reply? else { return Err(LinkError::unreadable()) };
        let request = checked(request, &self.key()?)?;
        if request.id == id && request.state.is_final() {
            return Ok(request);
        }
        Err(LinkError::Untrusted(format!("The end of {id} is not known. Check it with get_request.")))
    }
}

/// A receipt has no place for the reason, so that goes to the log.
fn denial(error: &LinkError) -> DenialCode {
    tracing::warn!("{error}");
    if matches!(error, LinkError::Lost) { DenialCode::StaleSession } else { DenialCode::AppServerError }
}
