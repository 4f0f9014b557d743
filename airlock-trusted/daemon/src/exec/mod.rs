//! This is the only part of the daemon that starts a process or causes an effect. An action needs a [`Permit`]. A
//! probe only reads, and a notification runs one of the owner's commands.

mod child;
pub mod local;
pub mod notify;
pub mod probe;
pub mod push;
pub mod supervisor;

use airlock_proto::reviewer::AttemptCode;
use tokio_util::sync::CancellationToken;

use self::child::End;
use crate::actions::AnyPlan;
use crate::model::{Outcome, Output, Plan};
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
                Ended::Credentialed(run_credentialed(*plan, stop).await)
            }
            (AnyPlan::Local(plan), Some(session)) => {
                Ended::Locally(self.local.run(*plan, &session).await)
            }
            (AnyPlan::Local(_), None) => Ended::Locally(Output::cancelled()),
        }
    }
}

/// When this returns, the child and all its descendants are gone.
async fn run_credentialed(plan: Plan, stop: &CancellationToken) -> Outcome {
    const STATUS_LINE_BYTES: usize = 64;
    if let Some((login, who_am_i)) = plan.only_as.as_deref()
        && probe::is_logged_in_as(login, who_am_i, stop).await != Some(true)
    {
        tracing::warn!(
            "nothing was started, since GitHub did not confirm that gh is still logged in as {login}"
        );
        return Outcome {
            code: Some(AttemptCode::SpawnFailed),
            http_status: None,
        };
    }
    let keep = if plan.speaks_http {
        STATUS_LINE_BYTES
    } else {
        0
    };
    let finished = child::run(&plan, keep, stop).await;
    let code = match finished.end {
        End::Exited(Some(0)) => None,
        End::Exited(_) => Some(AttemptCode::NonzeroExit),
        End::Missing => Some(AttemptCode::MissingExecutable),
        End::NotStarted => Some(AttemptCode::SpawnFailed),
        End::TimedOut => Some(AttemptCode::Timeout),
        End::Stopped => Some(AttemptCode::Cancelled),
        End::Lost => Some(AttemptCode::Interrupted),
    };
    Outcome {
        code,
        http_status: http_status(&finished.output),
    }
}

/// Parses the status from a first line such as `HTTP/2.0 201 Created`.
fn http_status(output: &[u8]) -> Option<u16> {
    let status = output
        .strip_prefix(b"HTTP/")?
        .split(u8::is_ascii_whitespace)
        .nth(1)?;
    str::from_utf8(status)
        .ok()?
        .parse()
        .ok()
        .filter(|status| (100..600).contains(status))
}
