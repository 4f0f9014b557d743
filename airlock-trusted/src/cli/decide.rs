//! Implements `approve`, `retry`, `deny`, `close` and `verify`.

use airlock_proto::digest::Digest;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Command, Phase, RejectionCode, View};
use airlock_review::client::{Client, ClientError};
use airlock_review::layout::{effect, ending, failure, outcome, vote_stored, what_happened};

use super::login::LoginOptions;
use super::{Result, say};

/// The approval was stored and was not the last. This has been said, and only sets the exit status.
#[derive(Debug, thiserror::Error)]
#[error("more approvals are needed")]
pub struct MoreApprovalsNeeded;

/// Reports the plan as seen, decides to run it, and waits for the attempt.
pub fn execute(
    login: &LoginOptions,
    id: RequestId,
    plan_digest: Digest,
    decision: impl FnOnce(Digest) -> Command,
) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let binding = open_to_decide(&mut client, id)?;
    client.call(Command::Ready {
        id,
        binding,
        plan_digest,
    })?;
    match client.call(decision(binding)) {
        Err(ClientError::Rejected(rejection)) if rejection.code == RejectionCode::NeedsCheck => {
            return Err(format!("{rejection} Then retry with --checked.").into());
        }
        other => other?,
    };
    report_attempt(&mut client, id)
}

/// Sends a decision that ends the request without running it.
pub fn end(
    login: &LoginOptions,
    id: RequestId,
    decision: impl FnOnce(Digest) -> Command,
) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let binding = open_to_decide(&mut client, id)?;
    client.call(decision(binding))?;
    say(format!(
        "{id} is {}.",
        client.review(Command::Open { id })?.request.state
    ))
}

pub fn verify(login: &LoginOptions, id: RequestId) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let review = client.review(Command::Verify { id })?;
    say(format!(
        "{id} is {}. Effect: {}",
        review.request.state,
        effect(&review).unwrap_or_default()
    ))
}

/// Opens the request's review and returns its binding, or says why this reviewer can't decide it.
fn open_to_decide(client: &mut Client, id: RequestId) -> Result<Digest> {
    let review = client.review(Command::Open { id })?;
    Ok(review
        .binding
        .ok_or_else(|| review.request.why_not_decidable())?)
}

fn report_attempt(client: &mut Client, id: RequestId) -> Result {
    let review = client.review(Command::AwaitAttempt { id })?;
    let state = review.request.state;
    let effect = effect(&review)
        .map(|effect| format!(" Effect: {effect}"))
        .unwrap_or_default();
    if state == State::Executed {
        return say(format!("{id} is {state}.{effect}"));
    }
    if let Some(stored) = vote_stored(&review.request) {
        if state == State::Pending {
            say(format!("{id} is {state}. {stored}"))?;
        } else {
            say(format!("{id} has not run again yet. {stored}"))?;
        }
        return Err(MoreApprovalsNeeded.into());
    }
    if review.request.phase == Phase::Queued {
        say(format!(
            "{id} has all its approvals, and waits for an earlier step that needs more."
        ))?;
        return Err(MoreApprovalsNeeded.into());
    }
    if review.attempts.is_empty() {
        // A step of a batch starts only in its turn, which may never have come.
        return Err(format!("{id} was not started. {}", ending(&review)).into());
    }
    let attempt = review
        .result_code
        .map(failure)
        .or(review.attempts.last().map(outcome))
        .unwrap_or_default();
    let happened = what_happened(&review)
        .map(|text| format!(" {text}"))
        .unwrap_or_default();
    let next = match review.request.phase {
        Phase::Attention if review.request.needs_attention() => {
            " The commands are `airlock-trusted retry` and `airlock-trusted close`.".to_owned()
        }
        Phase::Attention => String::new(),
        _ => format!(" It is now {state}."),
    };
    Err(format!("the attempt of {id} did not succeed. {attempt}{happened}{effect}{next}").into())
}
