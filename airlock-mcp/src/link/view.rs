//! Lets a request and a batch be followed in the same way.

use std::slice;

use airlock_proto::batch::{AnyId, BatchView};
use airlock_proto::cause::{Cause, CauseKind};
use airlock_proto::request::{Approvals, RequestView, State};
use serde::Serialize;

use super::{Link, LinkError};

/// A request or a batch, whose receipts have been checked.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum View {
    Request(Box<RequestView>),
    Batch(BatchView),
}

impl From<RequestView> for View {
    fn from(request: RequestView) -> Self {
        Self::Request(Box::new(request))
    }
}

impl View {
    pub fn id(&self) -> AnyId {
        match self {
            Self::Request(request) => AnyId::Request(request.id),
            Self::Batch(batch) => AnyId::Batch(batch.id),
        }
    }

    /// Returns the one request, or the batch's steps in order.
    pub fn requests(&self) -> &[RequestView] {
        match self {
            Self::Request(request) => slice::from_ref(request),
            Self::Batch(batch) => &batch.requests,
        }
    }

    pub fn has_any(&self, state: State) -> bool {
        self.requests().iter().any(|request| request.state == state)
    }

    /// The approvals of the first request in it that waits for several.
    pub fn approvals(&self) -> Option<Approvals> {
        self.requests().iter().find_map(|request| request.approvals)
    }

    pub fn is_final(&self) -> bool {
        self.requests()
            .iter()
            .all(|request| request.state.is_final())
    }

    /// Whether it is final, and no first verdict is still on the way.
    pub fn is_finished(&self) -> bool {
        self.is_final() && !self.requests().iter().any(awaits_verdict)
    }

    pub fn is_executed(&self) -> bool {
        self.requests()
            .iter()
            .all(|request| request.state == State::Executed)
    }

    /// Whether anything in it can still run. A step that needs another request stops those after
    /// it, unless the batch is independent.
    pub fn may_still_run(&self) -> bool {
        for request in self
            .requests()
            .iter()
            .filter(|request| !request.state.is_final())
        {
            if !needs_another_request(request) {
                return true;
            }
            if request.place.is_some_and(|place| !place.independent) {
                return false;
            }
        }
        false
    }

    fn set_next(&mut self, next: String) {
        match self {
            Self::Request(request) => request.next = next,
            Self::Batch(batch) => batch.next = next,
        }
    }
}

/// Whether it failed in a way that no retry can mend.
pub fn needs_another_request(request: &RequestView) -> bool {
    request.cause.map(Cause::kind) == Some(CauseKind::NeedsAnotherRequest)
}

/// Whether it has ended, and its first verdict may still be on the way.
pub fn awaits_verdict(request: &RequestView) -> bool {
    matches!(request.state, State::Executed | State::Closed)
        && request.verification.is_none()
        && request.result.is_none()
}

impl Link {
    /// Returns it as soon as it is final or an attempt fails, or as it is after `wait_seconds`.
    pub async fn get_any(&self, id: AnyId, wait_seconds: u32) -> Result<View, LinkError> {
        match id {
            AnyId::Request(id) => self.get(id, wait_seconds).await.map(View::from),
            AnyId::Batch(id) => self.get_batch(id, wait_seconds).await.map(View::Batch),
        }
    }

    pub async fn cancel_any(&self, id: AnyId) -> Result<View, LinkError> {
        match id {
            AnyId::Request(id) => self.cancel(id).await.map(View::from),
            AnyId::Batch(id) => self.cancel_batch(id).await.map(View::Batch),
        }
    }

    /// Waits for the outcome of what is known to exist. If the call fails, this returns the last
    /// state seen, with advice in `next`.
    pub async fn wait_for_outcome(&self, mut last_seen: View, wait_seconds: u32) -> View {
        if last_seen.is_finished() || wait_seconds == 0 {
            return last_seen;
        }
        match self.get_any(last_seen.id(), wait_seconds).await {
            Ok(latest) => latest,
            Err(error) => {
                last_seen.set_next(format!(
                    "This is the last state seen, and it may have changed. The request is stored: \
                     don't ask again and don't claim it; check it with get_request. {error}"
                ));
                last_seen
            }
        }
    }
}
