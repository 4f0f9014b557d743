//! Runs a credentialed plan, and reduces what it prints to a cause and a number, unless it is for the agent.

use airlock_proto::cause::Cause;
use airlock_proto::limits::MIB;
use airlock_proto::reviewer::AttemptCode;
use tokio_util::sync::CancellationToken;

use super::child::{self, End};
use super::probe;
use super::pull_lookup::{self, LookupError};
use crate::actions::github::{Response, push};
use crate::model::{Outcome, OutputFormat, Plan, Precondition};

/// How much of the output is read. A reply that is longer keeps its status, but gives no id.
const MAX_OUTPUT_BYTES: usize = 2 * MIB;

/// When this returns, the child and all its descendants are gone.
pub(super) async fn run(plan: Plan, stop: &CancellationToken) -> Outcome {
    if let Some(precondition) = &plan.precondition
        && let Err(cause) = check(precondition, stop).await
    {
        return Outcome::failed_because(AttemptCode::SpawnFailed, cause);
    }
    let keep = match plan.output_format {
        OutputFormat::ForAgent => return run_for_agent(&plan, stop).await,
        OutputFormat::Unknown => 0,
        OutputFormat::GitHubReply { .. } | OutputFormat::GitMessages => MAX_OUTPUT_BYTES,
    };
    let finished = child::run(&plan, keep, stop).await;
    let mut outcome = attempt_code(finished.end).map_or_else(Outcome::default, Outcome::failed);
    let has_failed = outcome.code.is_some_and(|code| !code.is_before_start());
    let details = &mut outcome.details;
    match &plan.output_format {
        OutputFormat::GitHubReply { id_at, params } => match Response::parse(&finished.output) {
            Some(response) => {
                outcome.http_status = Some(response.status);
                details.made = id_at.and_then(|pointer| response.id_at(pointer));
                if has_failed {
                    details.cause = Some(response.cause());
                }
                if details.cause == Some(Cause::Invalid) {
                    details.cause_field = response.field_at_fault(params);
                }
            }
            None if finished.end == probe::GH_HAS_NO_LOGIN => {
                details.cause = Some(Cause::NotLoggedIn)
            }
            None => {}
        },
        OutputFormat::GitMessages if has_failed => {
            let (cause, http_status) = push::cause_of_failure(&finished.output);
            details.cause = Some(cause);
            outcome.http_status = http_status;
        }
        OutputFormat::Unknown if has_failed && let End::Exited(exit_code) = finished.end => {
            details.cause = Some(Cause::CommandFailed);
            details.exit_code = exit_code;
        }
        OutputFormat::GitMessages | OutputFormat::Unknown | OutputFormat::ForAgent => {}
    }
    outcome
}

async fn run_for_agent(plan: &Plan, stop: &CancellationToken) -> Outcome {
    let (end, answer) = child::run_for_agent(plan, stop).await;
    let mut outcome = match answer {
        Some(answer) => Outcome::answered(answer),
        None => attempt_code(end).map_or_else(Outcome::default, Outcome::failed),
    };
    if let End::Exited(exit_code) = end {
        outcome.details.exit_code = exit_code.filter(|code| *code != 0);
    }
    outcome
}

async fn check(precondition: &Precondition, stop: &CancellationToken) -> Result<(), Cause> {
    match precondition {
        Precondition::LoggedInAs(account) => {
            let (login, who_am_i) = &**account;
            if probe::is_logged_in_as(login, who_am_i, stop).await == Some(true) {
                return Ok(());
            }
            tracing::warn!(
                "nothing was started, since GitHub did not confirm that gh is still logged in as {login}"
            );
            Err(Cause::NotStarted)
        }
        Precondition::MergesAlone(probes) => {
            let checked = pull_lookup::check_merges_alone(probes, stop).await;
            checked.map_err(|error| match error {
                LookupError::Stacked => Cause::Conflict,
                LookupError::NotFound => Cause::NotFound,
                LookupError::Moved => Cause::Moved,
                LookupError::NoAnswer => Cause::NotStarted,
            })
        }
    }
}

fn attempt_code(end: End) -> Option<AttemptCode> {
    match end {
        End::Exited(Some(0)) => None,
        End::Exited(_) => Some(AttemptCode::NonzeroExit),
        End::Missing => Some(AttemptCode::MissingExecutable),
        End::NotStarted => Some(AttemptCode::SpawnFailed),
        End::TimedOut => Some(AttemptCode::Timeout),
        End::Stopped => Some(AttemptCode::Cancelled),
        End::Lost => Some(AttemptCode::Interrupted),
    }
}
