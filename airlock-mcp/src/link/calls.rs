//! Provides one method for each call to the daemon.
//!
//! A request's state is returned only after its signed receipt has been checked.

use airlock_proto::catalog::Catalog;
use airlock_proto::home::PUBLIC_KEY_FILE;
use airlock_proto::ledger::{Envelope, PublicKey, ReceiptError};
use airlock_proto::message::{Ask, Attested, Reply, Status};
use airlock_proto::request::{RequestId, RequestView, State};
use serde::Serialize;
use serde_json::{Map, Value};

use super::supply::Offer;
use super::{Link, LinkError, Session};

/// Whether the daemon is running. Its JSON form is the result of the `get_status` tool.
#[derive(Serialize)]
#[serde(tag = "daemon", rename_all = "snake_case")]
pub enum DaemonStatus {
    Up(Status),
    Down { next: String },
}

pub struct Created {
    pub request: RequestView,
    /// How long the caller should now wait for the outcome.
    pub wait_seconds: u32,
    /// Whether this is a local action, which is cancelled when the session ends.
    pub is_local: bool,
}

#[derive(Default, Serialize)]
pub struct Page {
    pub requests: Vec<RequestView>,
    pub next_cursor: Option<String>,
}

impl Link {
    pub async fn daemon_status(&self) -> Result<DaemonStatus, LinkError> {
        let status = match self.session().await {
            Ok(session) => session.status().await,
            Err(error) => Err(error),
        };
        match status {
            Ok(status) => Ok(DaemonStatus::Up(status)),
            Err(error) if error.is_outage() => Ok(DaemonStatus::Down {
                next: error.to_string(),
            }),
            Err(error) => Err(error),
        }
    }

    pub async fn catalog(&self) -> Result<Catalog, LinkError> {
        let Reply::Catalog(catalog) = self.call(Ask::Catalog).await? else {
            return Err(LinkError::unreadable());
        };
        Ok(catalog)
    }

    /// Creates a request. The call is never retried, because that could create a second one.
    pub async fn create(
        &self,
        action: String,
        arguments: Map<String, Value>,
    ) -> Result<Created, LinkError> {
        let session = self.session().await?;
        // Read the key first. Without it, the request would be made but its receipt couldn't be
        // checked.
        let key = self.key()?;
        let created =
            ask_to_create(&session, action, arguments)
                .await
                .and_then(|reply| match reply {
                    Reply::Created {
                        request,
                        wait_seconds,
                        is_local,
                    } => Ok(Created {
                        request: check_receipt(request, &key)?,
                        wait_seconds,
                        is_local,
                    }),
                    _ => Err(LinkError::unreadable()),
                });
        let mut created = created.map_err(|error| match error {
            LinkError::Refused(_) => error,
            cause => LinkError::Untrusted(format!(
                "The request may have been stored: look for it (list_requests, or `airlock status`) before \
                 asking again. {cause}"
            )),
        })?;
        if created.is_local && created.request.state.is_final() {
            // Fetch the result, in case the reply had no room for it.
            created.request = self.wait_for_outcome(created.request, 1).await;
        }
        Ok(created)
    }

    /// Returns the request as soon as it is final, or as it is after `wait_seconds`.
    pub async fn get(&self, id: RequestId, wait_seconds: u32) -> Result<RequestView, LinkError> {
        self.call_for_request(id, Ask::Get { id, wait_seconds })
            .await
    }

    /// Waits for the outcome of a request that is known to exist. If the call fails, this returns
    /// the last state seen, with advice in `next`.
    pub async fn wait_for_outcome(&self, last_seen: RequestView, wait_seconds: u32) -> RequestView {
        let awaits_verdict = matches!(last_seen.state, State::Executed | State::Closed)
            && last_seen.verification.is_none()
            && last_seen.result.is_none();
        let is_finished = last_seen.state.is_final() && !awaits_verdict;
        if is_finished || wait_seconds == 0 {
            return last_seen;
        }
        match self.get(last_seen.id, wait_seconds).await {
            Ok(latest) => latest,
            Err(error) => RequestView {
                next: format!(
                    "This is the last state seen, and it may have changed. The request is stored: \
                     don't ask again and don't claim it; check it with get_request. {error}"
                ),
                ..last_seen
            },
        }
    }

    pub async fn verify(&self, id: RequestId) -> Result<RequestView, LinkError> {
        self.call_for_request(id, Ask::Verify { id }).await
    }

    pub async fn cancel(&self, id: RequestId) -> Result<RequestView, LinkError> {
        self.call_for_request(id, Ask::Cancel { id }).await
    }

    pub async fn list(
        &self,
        state: Option<State>,
        limit: u32,
        cursor: Option<String>,
    ) -> Result<Page, LinkError> {
        let ask = Ask::List {
            state,
            limit,
            cursor,
        };
        let Reply::Requests {
            requests,
            next_cursor,
        } = self.call(ask).await?
        else {
            return Err(LinkError::unreadable());
        };
        let key = self.key()?;
        let requests = requests
            .into_iter()
            .map(|request| check_receipt(request, &key))
            .collect::<Result<_, _>>()?;
        Ok(Page {
            requests,
            next_cursor,
        })
    }

    pub async fn receipts(&self, id: RequestId) -> Result<Vec<Envelope>, LinkError> {
        let Reply::Receipts(receipts) = self.call(Ask::Receipts { id }).await? else {
            return Err(LinkError::unreadable());
        };
        let key = self.key()?;
        for receipt in &receipts {
            let (entry, _) = receipt.open(&key).map_err(|cause| bad_receipt(id, cause))?;
            if entry.request_id != Some(id) {
                return Err(bad_receipt(id, ReceiptError::OtherSubject));
            }
        }
        Ok(receipts)
    }

    /// Subscribes to status changes, and returns the session whose `status_changed` reports them.
    pub async fn watch(&self) -> Result<Session, LinkError> {
        let session = self.session().await?;
        session.call(Ask::Watch).await?;
        Ok(session)
    }

    async fn call(&self, ask: Ask) -> Result<Reply, LinkError> {
        self.session().await?.call(ask).await
    }

    async fn call_for_request(&self, id: RequestId, ask: Ask) -> Result<RequestView, LinkError> {
        let Reply::Request(request) = self.call(ask).await? else {
            return Err(LinkError::unreadable());
        };
        if request.unchecked_id() != id {
            return Err(bad_receipt(id, ReceiptError::OtherSubject));
        }
        check_receipt(request, &self.key()?)
    }
}

/// While the call is open, this sends what the daemon needs from its `path`.
async fn ask_to_create(
    session: &Session,
    action: String,
    arguments: Map<String, Value>,
) -> Result<Reply, LinkError> {
    let Some(offer) = Offer::of(&action, &arguments) else {
        return session.call(Ask::Create { action, arguments }).await;
    };
    let ask = Ask::CreateWithSource {
        action,
        arguments,
        working_checkout: offer.working_checkout(),
    };
    let (need_sender, needs) = tokio::sync::mpsc::unbounded_channel();
    let sent = session.send(ask, Some(need_sender))?;
    tokio::select! {
        biased;
        reply = sent.reply() => reply,
        never = offer.serve(session, needs) => never,
    }
}

pub(super) fn check_receipt(request: Attested, key: &PublicKey) -> Result<RequestView, LinkError> {
    let id = request.unchecked_id();
    request.check(key).map_err(|cause| bad_receipt(id, cause))
}

fn bad_receipt(id: RequestId, cause: ReceiptError) -> LinkError {
    LinkError::Untrusted(format!(
        "The state of {id} is not known, because its receipt fails the check: {cause}. Tell the daemon's owner; \
         {PUBLIC_KEY_FILE} beside the socket must be this daemon's."
    ))
}
