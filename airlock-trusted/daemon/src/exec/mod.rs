//! This is the only part of the daemon that starts a process or causes an effect. An action needs a [`Permit`]. A
//! probe only reads, and a notification runs one of the owner's commands.

mod child;
mod credentialed;
pub mod local;
pub mod notify;
pub mod probe;
mod pull_lookup;
pub mod push;
pub mod source;
pub mod supervisor;
mod upload;

use tokio_util::sync::CancellationToken;

use crate::actions::AnyPlan;
use crate::model::{Outcome, Output};
pub use crate::store::Permit;

pub enum Ended {
    Credentialed(Outcome),
    Locally(Output),
}

#[derive(Default)]
pub struct Executor {
    local: local::Runner,
}

impl Executor {
    /// Runs the permit's plan once. `stop` ends a credentialed run. A local one ends with its `session`, and
    /// does not begin if that is gone.
    pub async fn run(
        &self,
        permit: Permit,
        stop: &CancellationToken,
        session: Option<CancellationToken>,
    ) -> Ended {
        match (permit.into_plan(), session) {
            (AnyPlan::Credentialed(plan), _) => {
                Ended::Credentialed(credentialed::run(*plan, stop).await)
            }
            (AnyPlan::Local(plan), Some(session)) => {
                Ended::Locally(self.local.run(*plan, &session).await)
            }
            (AnyPlan::Local(_), None) => Ended::Locally(Output::cancelled()),
        }
    }
}
