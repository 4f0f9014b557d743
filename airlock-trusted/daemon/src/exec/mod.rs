//! This is the only part of the daemon that starts a process or causes an effect. An action needs a [`Permit`]. A
//! probe only reads, and a notification runs one of the owner's commands.

mod child;
pub mod confinement;
mod credentialed;
pub mod local;
pub mod notify;
pub mod probe;
mod pull_lookup;
pub mod push;
pub mod servers;
pub mod source;
pub mod supervisor;
mod turns;
mod upload;

use airlock_proto::reviewer::AttemptCode;
use tokio_util::sync::CancellationToken;

use self::turns::Turns;
use crate::actions::{AnyPlan, Registry};
use crate::model::{Outcome, Output, Plan};
pub use crate::store::Permit;

pub enum Ended {
    Credentialed(Outcome),
    Locally(Output),
}

#[derive(Default)]
pub struct Executor {
    local: local::Runner,
    pub servers: servers::Pool,
    turns: Turns,
}

impl Executor {
    /// Runs the permit's plan once. `stop` ends a credentialed run, and `closing` ends its wait for a turn.
    /// A local run ends with its `session`, and does not begin if that is gone.
    pub async fn run(
        &self,
        permit: Permit,
        registry: &Registry,
        closing: &CancellationToken,
        stop: &CancellationToken,
        session: Option<CancellationToken>,
    ) -> Ended {
        match (permit.into_plan(), session) {
            (AnyPlan::Credentialed(mut plan), _) => {
                Ended::Credentialed(match plan.tool_call.take() {
                    // The future is large, and most runs never need it.
                    Some(call) => Box::pin(self.servers.call(*plan, *call, registry, stop)).await,
                    None => self.run_in_turn(*plan, registry, closing, stop).await,
                })
            }
            (AnyPlan::Local(plan), Some(session)) => {
                Ended::Locally(self.local.run(*plan, &session).await)
            }
            (AnyPlan::Local(_), None) => Ended::Locally(Output::cancelled()),
        }
    }

    async fn run_in_turn(
        &self,
        plan: Plan,
        registry: &Registry,
        closing: &CancellationToken,
        stop: &CancellationToken,
    ) -> Outcome {
        match self
            .turns
            .take(&plan.command, &registry.config.limits, closing)
            .await
        {
            Some(_turn) => credentialed::run(plan, stop).await,
            None => Outcome::failed(AttemptCode::SpawnFailed),
        }
    }
}
