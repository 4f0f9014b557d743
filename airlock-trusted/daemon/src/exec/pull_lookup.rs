//! Asks GitHub about a pull request, before a request is made and again before it runs.

use airlock_proto::message::{ErrorCode, Refusal};
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::probe;
use crate::actions::github::{Pull, PullRef, Stack};
use crate::actions::{Registry, invalid};
use crate::model::{NodeId, Plan, StackProbes};

pub(super) enum LookupError {
    NotFound,
    Moved,
    /// Open pull requests below it in its stack would merge with it.
    Stacked,
    NoAnswer,
}

impl LookupError {
    pub(super) fn refusal(self, pull: &PullRef) -> Refusal {
        match self {
            Self::NotFound => invalid(format!(
                "GitHub has no pull request {pull}, or Airlock's token can't see it"
            )),
            Self::Moved => invalid(format!(
                "the repository of {pull} has moved, and `repo` must be its new name"
            )),
            Self::Stacked => invalid(format!(
                "{pull} is in a stack, so the open pull requests below it would merge with it. Merge those first, from the bottom up"
            )),
            Self::NoAnswer => ErrorCode::Unavailable.because(format!(
                "No request was made: Airlock could not ask GitHub about {pull}. Try again, or tell the user."
            )),
        }
    }
}

pub(super) async fn node_id(
    named: &PullRef,
    registry: &Registry,
    stop: &CancellationToken,
) -> Result<NodeId, LookupError> {
    let pull: Pull = get(&named.probe(registry), stop).await?;
    // `gh` follows a redirect on a read, and the id would then lead the write to a repository that nobody reviewed.
    if !pull.is_in(&named.repo) {
        return Err(LookupError::Moved);
    }
    NodeId::try_from(pull.node_id.unwrap_or_default()).map_err(|_| LookupError::NoAnswer)
}

pub(super) async fn check_merges_alone(
    probes: &StackProbes,
    stop: &CancellationToken,
) -> Result<(), LookupError> {
    let pull: Pull = get(&probes.pull, stop).await?;
    if pull.has_none_below() {
        return Ok(());
    }
    let stacks: Vec<Stack> = match get(&probes.stacks, stop).await {
        Err(LookupError::NotFound) => Vec::new(),
        other => other?,
    };
    if stacks.iter().any(|stack| stack.has_none_open_below(&pull)) {
        Ok(())
    } else {
        Err(LookupError::Stacked)
    }
}

async fn get<T: DeserializeOwned>(plan: &Plan, stop: &CancellationToken) -> Result<T, LookupError> {
    let response = probe::get(plan, stop).await.ok_or(LookupError::NoAnswer)?;
    match response.status {
        200 => serde_json::from_slice(&response.body).map_err(|_| LookupError::NoAnswer),
        404 => Err(LookupError::NotFound),
        _ => Err(LookupError::NoAnswer),
    }
}
