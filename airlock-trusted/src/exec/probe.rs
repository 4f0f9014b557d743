//! Read-only commands that run without a permit. Only a verdict survives of each.

use tokio_util::sync::CancellationToken;

use super::child::{self, End};
use super::http_status;
use crate::registry::Registry;
use crate::registry::github::{ApiCall, Endpoint};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Login {
    Works,
    NoExecutable,
    CannotStart,
    /// There is no token within reach, or GitHub refused it.
    LoggedOut,
    Unreachable,
}

/// Asks GitHub who is logged in, in exactly the environment that an approved action gets.
pub async fn check_login(registry: &Registry, stop: &CancellationToken) -> Login {
    /// How `gh` exits when it knows of no login.
    const NEEDS_AUTHENTICATION: i32 = 4;
    let finished = child::run(&ApiCall::get(Endpoint::root("user")).plan(registry), 64, stop).await;
    match (finished.end, http_status(&finished.output)) {
        // An app's token works, but may not ask who it is.
        (End::Exited(Some(0)), _) | (_, Some(403)) => Login::Works,
        (End::Exited(Some(NEEDS_AUTHENTICATION)), _) | (_, Some(401)) => Login::LoggedOut,
        (End::Missing, _) => Login::NoExecutable,
        (End::NotStarted, _) => Login::CannotStart,
        _ => Login::Unreachable,
    }
}
