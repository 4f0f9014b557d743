//! `approve`, `retry`, `deny` and `close`.

use airlock_proto::digest::Digest;
use airlock_proto::request::{RequestId, State};

use super::login::Login;
use super::{Result, say};
use crate::review::api::{Command, Phase, RejectionCode, View};
use crate::review::client::{Client, ClientError};
use crate::review::layout::outcome;

/// Reports the plan as seen, decides to run it, and waits for the attempt.
pub fn run(login: &Login, id: RequestId, plan_digest: Digest, decision: impl FnOnce(Digest) -> Command) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let review = client.review(Command::Open { id })?;
    if let Some(obstacle) = review.obstacle {
        return Err(obstacle.into());
    }
    let binding = review.binding.ok_or_else(|| review.request.why_not_decidable())?;
    client.call(Command::Ready { id, binding, plan_digest })?;
    match client.call(decision(binding)) {
        Err(ClientError::Rejected(doubt)) if doubt.code == RejectionCode::NeedsCheck => {
            return Err(format!("{doubt} Then retry with --checked.").into());
        }
        other => other?,
    };
    report(&mut client, id)
}

/// Decides that nothing more will run.
pub fn end(login: &Login, id: RequestId, decision: impl FnOnce(Digest) -> Command) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let review = client.review(Command::Open { id })?;
    client.call(decision(review.binding.ok_or_else(|| review.request.why_not_decidable())?))?;
    say(format!("{id} is {}.", client.review(Command::Open { id })?.request.state))
}

fn report(client: &mut Client, id: RequestId) -> Result {
    let review = client.review(Command::AwaitAttempt { id })?;
    let state = review.request.state;
    if state == State::Executed {
        return say(format!("{id} is {state}."));
    }
    let attempt = review.attempts.last().map(outcome).unwrap_or_default();
    let next = match review.request.phase {
        Phase::Attention => {
            "Retry it with `airlock-trusted retry`, or give up with `airlock-trusted close`.".to_owned()
        }
        _ => format!("It is now {state}."),
    };
    Err(format!("the attempt of {id} ended {attempt} {next}").into())
}
