//! Tests that one decision runs each step once, in its turn, and what stops the rest.

use airlock_proto::cause::Cause;
use airlock_proto::message::Ask;
use airlock_proto::request::State;
use airlock_proto::reviewer::Phase::{Attention, Deciding, Final};
use airlock_proto::reviewer::{Command, RejectionCode};
use airlock_tests::{Gate, REVIEWER};
use serde_json::json;

use super::{USERS, ask_for_three, execute, ids, lapses, phases, states, users_written};
use crate::checks::rejected;

#[test]
fn one_decision_lists_every_plan_and_each_step_gets_its_receipt_in_its_turn() {
    let gate = Gate::start();
    let batch = ask_for_three(&gate);
    let ids = ids(&batch);
    let plans: Vec<_> = ids
        .iter()
        .map(|id| gate.show(id)["plan_digest"].clone())
        .collect();

    // The order in which a decision names the steps doesn't matter.
    execute(&gate, &[ids[2], ids[0], ids[1]]);

    assert_eq!(users_written(&gate), USERS);
    let ended = gate.requester().get_batch(batch.id, 50);
    assert!(
        ended.next.starts_with("All 3 steps were executed"),
        "{}",
        ended.next
    );
    let ledger = gate.ledger();
    let mut entries = ledger.iter().skip_while(|entry| entry.kind != "decision");
    let decision = entries.next().unwrap();
    assert_eq!(decision.reviewer.as_deref(), Some(REVIEWER));
    for (index, step) in batch.requests.iter().enumerate() {
        assert_eq!(
            decision.details["approves"][index],
            json!({"request_id": step.id, "request_digest": step.digest, "plan_digest": plans[index]})
        );
        let mut receipts = entries.by_ref().filter(|entry| entry.state().is_some());
        let approved = receipts.next().unwrap();
        assert_eq!(
            (approved.request_id, approved.state()),
            (Some(step.id), Some(State::Approved))
        );
        assert_eq!(approved.details["decision"], json!(decision.seq));
        assert_eq!(json!(approved.plan_digest), plans[index]);
        assert_eq!(approved.reviewer, decision.reviewer);
        assert_eq!(receipts.next().unwrap().state(), Some(State::Executed));
    }
}

#[test]
fn a_step_has_no_receipt_and_takes_no_second_approval_while_it_waits_for_its_turn() {
    let gate = Gate::start();
    let batch = ask_for_three(&gate);
    let ids = ids(&batch);
    let mut colleague = gate.reviewer();
    let binding = colleague.read(ids[1]);
    let hold = gate.gh.hold();
    gate.reviewer().approve_together(&ids).unwrap();
    hold.wait_until_started();

    let waiting = gate.requester().get_batch(batch.id, 0);
    assert_eq!(
        states(&waiting),
        [State::Approved, State::Pending, State::Pending]
    );
    assert!(waiting.next.contains("under way"), "{}", waiting.next);
    let again = colleague.call(Command::approve(ids[1], binding));
    rejected(again, RejectionCode::AlreadyDecided);

    hold.release();
    assert_eq!(
        states(&gate.requester().get_batch(batch.id, 50)),
        [State::Executed; 3]
    );
    assert_eq!(users_written(&gate), USERS);
}

#[test]
fn a_reviewer_may_stop_short_but_not_approve_out_of_turn() {
    let gate = Gate::start();
    let ids = ids(&ask_for_three(&gate));
    let mut reviewer = gate.reviewer();

    for out_of_turn in [&ids[1..], &[ids[0], ids[2]]] {
        let message = rejected(
            reviewer.approve_together(out_of_turn),
            RejectionCode::Invalid,
        );
        assert!(message.contains("is not approved"), "{message}");
    }
    gate.approve(ids[1]).exits(1).says("step 1");
    assert_eq!(gate.entries_of_kind("decision"), []);

    reviewer.approve_together(&ids[..2]).unwrap();
    assert_eq!(
        phases(&reviewer.await_together(&ids)),
        [Final, Final, Deciding]
    );
    assert_eq!(users_written(&gate), ["ann", "bob"]);

    gate.approve(ids[2]).success();
    assert_eq!(users_written(&gate), USERS);
}

#[test]
fn a_denied_step_cancels_those_after_it() {
    let gate = Gate::start();
    let batch = ask_for_three(&gate);
    let ids = ids(&batch);

    gate.reviewer().deny(ids[1], "Not bob.");
    gate.approve(ids[0]).success();

    let ended = gate.requester().get_batch(batch.id, 50);
    assert_eq!(
        states(&ended),
        [State::Executed, State::Denied, State::Cancelled]
    );
    assert_eq!(ended.requests[2].cause, Some(Cause::EarlierStep));
    assert!(
        ended.next.contains("Step 2: Not run. It was denied"),
        "{}",
        ended.next
    );
    assert_eq!(
        gate.entries(ids[2]).pop().unwrap().details["cause"],
        "earlier_step"
    );
}

#[test]
fn after_a_failed_attempt_the_rest_need_a_new_decision_even_if_a_retry_succeeds() {
    let gate = Gate::start();
    let batch = ask_for_three(&gate);
    let ids = ids(&batch);
    gate.gh.fail_for_user("bob", 403);

    assert_eq!(phases(&execute(&gate, &ids)), [Final, Attention, Deciding]);
    let told = gate.requester().get_batch(batch.id, 50).next;
    assert!(
        told.contains("Step 2: Not done") && told.contains("need a new decision"),
        "{told}"
    );
    assert_eq!(lapses(&gate), json!(["earlier_step"]));
    gate.approve(ids[2]).exits(1).says("Retry that first");

    gate.gh.succeed();
    let mut reviewer = gate.reviewer();
    let binding = reviewer.read(ids[1]);
    reviewer
        .call(Command::Retry {
            id: ids[1],
            binding,
            checked: false,
            assertion: None,
        })
        .unwrap();
    assert_eq!(
        phases(&reviewer.await_together(&ids)),
        [Final, Final, Deciding]
    );

    gate.approve(batch.id).success();
    assert_eq!(users_written(&gate), ["ann", "bob", "bob", "cy"]);
}

#[test]
fn closing_a_failed_step_cancels_the_rest() {
    let gate = Gate::start();
    let batch = ask_for_three(&gate);
    gate.gh.fail_for_user("ann", 403);
    execute(&gate, &ids(&batch));

    gate.review(&["close", &batch.requests[0].id.to_string()])
        .success();

    let ended = gate.requester().get_batch(batch.id, 50);
    assert_eq!(
        states(&ended),
        [State::Closed, State::Cancelled, State::Cancelled]
    );
    assert_eq!(users_written(&gate), ["ann"]);
}

#[test]
fn a_step_whose_plan_changed_after_the_approval_does_not_run() {
    let mut gate = Gate::start();
    let batch = ask_for_three(&gate);
    let ids = ids(&batch);
    let hold = gate.gh.hold();
    let mut reviewer = gate.reviewer();
    reviewer.approve_together(&ids).unwrap();
    hold.wait_until_started();

    gate.config.timeout_seconds += 1;
    gate.reload();
    hold.release();

    assert_eq!(
        phases(&reviewer.await_together(&ids)),
        [Final, Deciding, Deciding]
    );
    assert_eq!(users_written(&gate), ["ann"]);
    assert_eq!(lapses(&gate), json!(["plan_changed", "earlier_step"]));
    gate.review(&["show", &batch.id.to_string()])
        .says("its plan had changed");
    gate.approve(batch.id).success();
    assert_eq!(users_written(&gate), USERS);
}

#[test]
fn after_a_restart_no_step_runs_without_a_new_decision() {
    let mut gate = Gate::start();
    let batch = ask_for_three(&gate);
    let ids = ids(&batch);
    let hold = gate.gh.hold();
    gate.reviewer().approve_together(&ids).unwrap();
    hold.wait_until_started();

    gate.kill();
    gate.serve();

    let mut reviewer = gate.reviewer();
    assert_eq!(
        phases(&reviewer.await_together(&ids)),
        [Attention, Deciding, Deciding]
    );
    let binding = reviewer.read(ids[0]);
    reviewer
        .call(Command::Retry {
            id: ids[0],
            binding,
            checked: true,
            assertion: None,
        })
        .unwrap();
    assert_eq!(
        phases(&reviewer.await_together(&ids)),
        [Final, Deciding, Deciding]
    );
    assert_eq!(users_written(&gate), ["ann", "ann"]);
}

#[test]
fn withdrawing_an_approved_batch_stops_the_steps_that_have_not_begun() {
    let gate = Gate::start();
    let batch = ask_for_three(&gate);
    let hold = gate.gh.hold();
    gate.reviewer().approve_together(&ids(&batch)).unwrap();
    hold.wait_until_started();
    let mut agent = gate.requester();

    agent.batch(Ask::CancelBatch { id: batch.id }).unwrap();
    hold.release();

    let ended = agent.get_batch(batch.id, 50);
    assert_eq!(
        states(&ended),
        [State::Executed, State::Cancelled, State::Cancelled]
    );
    assert_eq!(users_written(&gate), ["ann"]);
}

#[test]
fn the_steps_of_a_reviewer_who_is_removed_do_not_start() {
    let gate = Gate::start();
    gate.add_reviewer("dana");
    let ids = ids(&ask_for_three(&gate));
    let hold = gate.gh.hold();
    let mut dana = gate.reviewer_named("dana");
    dana.approve_together(&ids).unwrap();
    hold.wait_until_started();

    let mut owner = gate.reviewer();
    owner
        .call(Command::RemoveReviewer {
            name: "dana".to_owned(),
        })
        .unwrap();
    hold.release();

    assert_eq!(
        phases(&owner.await_together(&ids)),
        [Final, Deciding, Deciding]
    );
    assert_eq!(lapses(&gate)[0], "reviewer_changed");
}

#[test]
fn in_an_independent_batch_every_step_is_tried_and_any_may_be_left_out() {
    let gate = Gate::start();
    let users = ["ann", "bob", "cy", "dee", "eve"];
    let ids = ids(&gate
        .requester()
        .ask_to_add_all(&users, json!({"independent": true})));
    gate.gh.fail_for_user("cy", 403);
    let mut reviewer = gate.reviewer();
    reviewer.deny(ids[1], "Not bob.");

    reviewer.approve_together(&ids[2..]).unwrap();

    assert_eq!(
        phases(&reviewer.await_together(&ids)),
        [Deciding, Final, Attention, Final, Final]
    );
    let mut written = users_written(&gate);
    written.sort();
    assert_eq!(written, ["cy", "dee", "eve"]);
}
