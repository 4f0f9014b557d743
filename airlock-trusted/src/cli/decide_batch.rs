//! Implements `approve` and `deny` for a batch.

use airlock_proto::batch::BatchId;
use airlock_proto::digest::Digest;
use airlock_proto::request::State;
use airlock_proto::reviewer::{BatchReview, Bound, Command, Phase, Reply, Review, View};
use airlock_review::client::{Client, ClientError};
use airlock_review::layout::{effect, ending};

use super::login::LoginOptions;
use super::{Result, say};

/// Approves every step that waits for a decision, and waits until nothing more can run.
pub fn approve(login: &LoginOptions, id: BatchId, plan_digest: Digest) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let batch = open(&mut client, id)?;
    let requests = bindings(&batch)?;
    if batch.plan_digest != Some(plan_digest) {
        return Err(format!(
            "nothing was decided: the pending steps of {id} or their plans are not those that were shown. Look at it again with `airlock-trusted show {id}`."
        )
        .into());
    }
    let mut shown = Vec::new();
    for step in undecided(&batch) {
        shown.push(step.shown().ok_or_else(|| {
            let obstacle = step.obstacle.as_deref().unwrap_or_default();
            format!(
                "nothing was decided: {} can't run. {obstacle}",
                step.request.id
            )
        })?);
    }
    client.call(Command::ReadyTogether { requests: shown })?;
    client.call(Command::approve_together(requests))?;

    let pending = batch
        .steps
        .iter()
        .filter(|step| step.request.state == State::Pending);
    let ids = pending.map(|step| step.request.id).collect();
    let Reply::Reviews(steps) = client.call(Command::AwaitTogether { ids })? else {
        return Err(ClientError::Garbled.into());
    };
    report(id, &steps)
}

/// Denies every step that waits for a decision.
pub fn deny(login: &LoginOptions, id: BatchId, note: Option<String>) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let requests = bindings(&open(&mut client, id)?)?;
    client.call(Command::DenyTogether { requests, note })?;
    open(&mut client, id)?.steps.iter().try_for_each(print_step)
}

fn open(client: &mut Client, id: BatchId) -> Result<BatchReview> {
    match client.call(Command::OpenBatch { id })? {
        Reply::Batch(batch) => Ok(batch),
        _ => Err(ClientError::Garbled.into()),
    }
}

fn undecided(batch: &BatchReview) -> impl Iterator<Item = &Review> {
    let steps = batch.steps.iter();
    steps.filter(|step| step.request.phase == Phase::Deciding)
}

fn bindings(batch: &BatchReview) -> Result<Vec<Bound>> {
    let bindings: Vec<Bound> = undecided(batch).filter_map(Review::bound).collect();
    if bindings.is_empty() {
        let id = batch.id;
        return Err(format!(
            "no step of {id} waits to be approved or denied. `airlock-trusted show {id}` says how each stands."
        )
        .into());
    }
    Ok(bindings)
}

fn report(id: BatchId, steps: &[Review]) -> Result {
    steps.iter().try_for_each(print_step)?;
    let executed = steps
        .iter()
        .filter(|step| step.request.state == State::Executed)
        .count();
    if executed == steps.len() {
        return Ok(());
    }
    Err(format!(
        "not every step of {id} was executed: {executed} of the {} that were pending. `airlock-trusted show {id}` says how to go on.",
        steps.len()
    )
    .into())
}

fn print_step(step: &Review) -> Result {
    let request = &step.request;
    let number = request.place.map_or(1, |place| place.step);
    let details = match effect(step) {
        Some(effect) if request.state == State::Executed => format!("Effect: {effect}"),
        _ => ending(step),
    };
    say(format!(
        "Step {number}: {} is {}. {details}",
        request.id, request.state
    ))
}
