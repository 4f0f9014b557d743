//! Tests what rules and bypasses do to the steps of a batch.

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use airlock_proto::reviewer::BypassTerms;
use airlock_proto::reviewer::Phase::{Deciding, Final, Queued};
use airlock_tests::{ADD, Gate};
use serde_json::json;

use super::{USERS, ask_for_three, ids, lapses, phases, states, users_written};
use crate::bypasses::{for_adding, granted};

fn allowing(users: &str) -> Gate {
    Gate::start_with(|config| {
        config.rule("allow", ADD, &format!("user = '{users}'"));
    })
}

#[test]
fn a_step_that_a_rule_allows_is_shown_in_full_and_runs_in_its_turn() {
    let gate = allowing("{ann,cy}");
    let batch = ask_for_three(&gate);
    let steps = gate.reviewer().await_together(&ids(&batch));
    assert_eq!(phases(&steps), [Final, Deciding, Queued]);
    assert!(steps[2].plan.is_some());
    assert_eq!(users_written(&gate), ["ann"]);

    gate.approve(batch.id).success();

    assert_eq!(users_written(&gate), USERS);
    let receipts = gate.entries_of_kind(State::Approved.as_str());
    let sources: Vec<_> = receipts
        .iter()
        .filter_map(|receipt| receipt.source)
        .collect();
    assert_eq!(sources, [Source::Policy, Source::Cli, Source::Policy]);
}

#[test]
fn a_batch_that_rules_allow_needs_nobody_until_it_is_repeated() {
    let gate = allowing("*");
    let batch = ask_for_three(&gate);
    assert_eq!(
        states(&gate.requester().get_batch(batch.id, 50)),
        [State::Executed; 3]
    );

    let repeat = ask_for_three(&gate);

    assert_eq!(
        phases(&gate.reviewer().await_together(&ids(&repeat))),
        [Deciding; 3]
    );
    assert_eq!(users_written(&gate), USERS);
}

#[test]
fn steps_that_rules_allow_wait_for_room_to_run() {
    let gate = Gate::start_with(|config| {
        config.rule("allow", ADD, "").limit("max_running", 1);
    });
    let hold = gate.gh.hold();
    let mut agent = gate.requester();
    let batch = agent.ask_to_add_all(&USERS, json!({"independent": true}));
    hold.wait_until_started();

    assert_eq!(
        states(&agent.get_batch(batch.id, 0)),
        [State::Approved, State::Pending, State::Pending]
    );
    hold.release();
    assert_eq!(states(&agent.get_batch(batch.id, 50)), [State::Executed; 3]);
}

#[test]
fn a_rule_that_is_removed_no_longer_lets_its_step_run() {
    let mut gate = allowing("bob");
    let ids = ids(&ask_for_three(&gate));
    gate.config.rules.clear();
    gate.reload();

    gate.approve(ids[0]).success();

    assert_eq!(
        phases(&gate.reviewer().await_together(&ids)),
        [Final, Deciding, Deciding]
    );
    assert_eq!(lapses(&gate), json!(["no_longer_allowed"]));
}

#[test]
fn a_deny_rule_that_comes_after_the_approval_stops_its_step_and_the_rest() {
    let mut gate = Gate::start();
    let batch = ask_for_three(&gate);
    let hold = gate.gh.hold();
    gate.reviewer().approve_together(&ids(&batch)).unwrap();
    hold.wait_until_started();

    gate.config.rule("deny", ADD, "user = 'bob'");
    gate.reload();
    hold.release();

    let ended = gate.requester().get_batch(batch.id, 50);
    assert_eq!(
        states(&ended),
        [State::Executed, State::Denied, State::Cancelled]
    );
    assert_eq!(users_written(&gate), ["ann"]);
}

#[test]
fn each_step_takes_one_use_of_a_bypass() {
    let gate = Gate::start();
    let (mut reviewer, _) = granted(
        &gate,
        BypassTerms {
            uses: 2,
            ..for_adding(&[])
        },
    );

    let ids = ids(&ask_for_three(&gate));

    assert_eq!(
        phases(&reviewer.await_together(&ids)),
        [Final, Final, Deciding]
    );
    assert_eq!(users_written(&gate), ["ann", "bob"]);
}
