//! Provides one method for each call to the daemon.
//!
//! A request's state is returned only after its signed receipt has been checked.

use std::fmt::Display;

use airlock_proto::catalog::Catalog;
use airlock_proto::home::PUBLIC_KEY_FILE;
use airlock_proto::ledger::{Envelope, PublicKey, ReceiptError};
use airlock_proto::message::{Ask, Attested, Reply, Status};
use airlock_proto::request::{RequestId, RequestView, State};
use serde::Serialize;
use serde_json::{Map, Value};

use super::supply::{Offer, call_offering};
use super::{Link, LinkError, Session, View};

/// The options that every action takes, as does a batch.
pub const COMMON_OPTIONS: [&str; 4] = ["reason", "idempotency_key", "ttl_seconds", "wait_seconds"];

/// Whether the daemon is running. Its JSON form is the result of the `get_status` tool.
#[derive(Serialize)]
#[serde(tag = "daemon", rename_all = "snake_case")]
pub enum DaemonStatus {
    Up(Status),
    Down { next: String },
}

pub struct Created {
    pub view: View,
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
        self.session().await?.catalog().await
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
                        view: check_receipt(request, &key)?.into(),
                        wait_seconds,
                        is_local,
                    }),
                    _ => Err(LinkError::unreadable()),
                });
        let mut created = created.map_err(LinkError::after_asking)?;
        if created.is_local && created.view.is_final() {
            // Fetch the result, in case the reply had no room for it.
            created.view = self.wait_for_outcome(created.view, 1).await;
        }
        Ok(created)
    }

    /// Returns the request as soon as it is final, or as it is after `wait_seconds`.
    pub async fn get(&self, id: RequestId, wait_seconds: u32) -> Result<RequestView, LinkError> {
        self.call_for_request(id, Ask::Get { id, wait_seconds })
            .await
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
    call_offering(session, ask, &[Some(offer)]).await
}

pub(super) fn check_receipt(request: Attested, key: &PublicKey) -> Result<RequestView, LinkError> {
    let id = request.unchecked_id();
    request.check(key).map_err(|cause| bad_receipt(id, cause))
}

pub(super) fn bad_receipt(id: impl Display, cause: ReceiptError) -> LinkError {
    LinkError::Untrusted(format!(
        "The state of {id} is not known, because its receipt fails the check: {cause}. Tell the daemon's owner; \
         {PUBLIC_KEY_FILE} beside the socket must be this daemon's."
    ))
}
