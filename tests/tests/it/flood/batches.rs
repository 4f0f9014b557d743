//! An agent that asks for the largest batches on all its connections.

use airlock_proto::limits::{BATCH_STEPS, MIB};
use airlock_proto::message::Ask;
use airlock_proto::message::ErrorCode::LimitReached;
use airlock_proto::request::State;
use airlock_tests::{ADD, Gate, batch_of};
use serde_json::json;

use super::{connections, others_get_their_work_done};
use crate::checks::refused;

const STEPS: usize = *BATCH_STEPS.end();

fn gate_with_limit(name: &str, value: u32) -> Gate {
    Gate::start_with(|config| {
        _ = config
            .agent("rude", "actions = ['github.*']")
            .limit(name, value)
    })
}

fn requests_stored(gate: &Gate) -> usize {
    let ledger = gate.ledger();
    ledger
        .iter()
        .filter(|entry| entry.state() == Some(State::Pending))
        .count()
}

#[test]
fn batches_that_arrive_together_are_stored_whole_up_to_the_limit() {
    for (limit, named) in [
        ("max_pending", "pending"),
        ("requests_per_minute", "a minute"),
    ] {
        let gate = gate_with_limit(limit, STEPS as u32 * 3 / 2);
        let mut rude = connections(&gate);

        for (n, connection) in rude.iter_mut().enumerate() {
            let step = |step| {
                (
                    ADD,
                    json!({"repo": "acme/app", "user": format!("u{n}-{step}")}),
                )
            };
            let steps: Vec<_> = (0..STEPS).map(step).collect();
            connection.send(batch_of(&steps, json!({})));
        }

        let answers = rude.iter_mut().map(|connection| connection.answer());
        let (taken, others): (Vec<_>, Vec<_>) = answers.partition(Result::is_ok);
        for answer in others {
            refused(answer, LimitReached, named);
        }
        assert_eq!((taken.len(), requests_stored(&gate)), (1, STEPS));
        others_get_their_work_done(&gate);
    }
}

#[test]
fn large_batches_that_are_withdrawn_at_once_stop_at_the_daily_limit() {
    let gate = gate_with_limit("stored_mib_per_day", 2);
    let mut rude = gate.requester_of("rude");
    let mut ask = |n| {
        let issue = |step| json!({"repo": "acme/app", "title": format!("{n} {step}"), "body": "x".repeat(60_000)});
        let steps: Vec<_> = (0..8)
            .map(|step| ("github.create_issue", issue(step)))
            .collect();
        let id = rude.create_batch(&steps, json!({}))?.id;
        rude.batch(Ask::CancelBatch { id })
    };

    let taken = (0..20).take_while(|n| ask(*n).is_ok()).count();

    refused(ask(taken), LimitReached, "2 MiB stored a day");
    assert!((1..=2 * MIB / (8 * 60_000)).contains(&taken), "{taken}");
    assert_eq!(requests_stored(&gate), taken * 8);
    others_get_their_work_done(&gate);
}
