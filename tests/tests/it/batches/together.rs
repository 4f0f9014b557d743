//! Tests decisions on requests that a reviewer has marked.

use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::Phase::{Attention, Deciding, Final, Queued, Running};
use airlock_proto::reviewer::{Bound, Command, RejectionCode};
use airlock_tests::{Gate, REMOVE, Reviewer, collaborator};
use serde_json::json;

use super::{USERS, execute, phases, users_written};
use crate::checks::rejected;
use crate::local_files::put;

fn three_requests(gate: &Gate) -> [RequestId; 3] {
    USERS.map(|user| gate.requester().ask_to_add(user))
}

fn opened(reviewer: &mut Reviewer, id: RequestId) -> Bound {
    reviewer.open(id).bound().unwrap()
}

fn read(reviewer: &mut Reviewer, id: RequestId) -> Bound {
    Bound {
        id,
        binding: reviewer.read(id),
    }
}

#[test]
fn one_decision_tries_every_marked_request() {
    let gate = Gate::start();
    let ids = three_requests(&gate);
    gate.gh.fail_for_user("ann", 403);

    assert_eq!(phases(&execute(&gate, &ids)), [Attention, Final, Final]);

    assert_eq!(users_written(&gate).len(), 3);
    assert_eq!(gate.entries_of_kind("decision").len(), 1);
}

#[test]
fn requests_on_the_same_thing_run_one_at_a_time_in_the_order_of_asking() {
    let gate = Gate::start();
    let add = gate.requester().ask_to_add("bob");
    let remove = gate
        .requester()
        .create(REMOVE, collaborator("bob"))
        .unwrap()
        .id;
    let hold = gate.gh.hold();
    let mut reviewer = gate.reviewer();

    reviewer.approve_together(&[remove, add]).unwrap();
    hold.wait_until_started();

    assert_eq!(
        phases(&[reviewer.open(add), reviewer.open(remove)]),
        [Running, Queued]
    );
    hold.release();
    assert_eq!(
        reviewer.await_attempt(remove).request.state,
        State::Executed
    );
}

#[test]
fn one_binding_that_does_not_count_decides_nothing() {
    let gate = Gate::start();
    let [ann, bob, cy] = three_requests(&gate);
    let mut reviewer = gate.reviewer();
    let withdrawn = read(&mut reviewer, cy);
    gate.requester().cancel(cy);

    for (second, code) in [
        (opened(&mut reviewer, bob), RejectionCode::BindingRefused),
        (
            read(&mut gate.reviewer(), bob),
            RejectionCode::BindingRefused,
        ),
        (withdrawn, RejectionCode::AlreadyDecided),
        (read(&mut reviewer, ann), RejectionCode::Invalid),
    ] {
        let requests = vec![read(&mut reviewer, ann), second];
        let message = rejected(reviewer.call(Command::approve_together(requests)), code);
        assert!(message.contains(&second.id.to_string()), "{message}");
    }
    rejected(reviewer.approve_together(&[]), RejectionCode::Invalid);

    assert_eq!(phases(&reviewer.await_together(&[ann, bob])), [Deciding; 2]);
    assert_eq!(gate.entries_of_kind("decision"), []);
}

#[test]
fn a_decision_that_cannot_be_stored_runs_nothing() {
    let mut gate = Gate::start();
    gate.stop();
    gate.serve_with_breakable_store();
    let ids = three_requests(&gate);
    let mut reviewer = gate.reviewer();

    gate.set_writable(false);
    rejected(reviewer.approve_together(&ids), RejectionCode::Unavailable);
    gate.set_writable(true);

    assert_eq!(phases(&reviewer.await_together(&ids)), [Deciding; 3]);
    assert_eq!(gate.gh.writes().len(), 0);
}

#[test]
fn a_denial_gives_its_one_note_to_all_or_to_none() {
    let gate = Gate::start();
    let [ann, bob, cy] = three_requests(&gate);
    let mut reviewer = gate.reviewer();
    let deny = |requests| Command::DenyTogether {
        requests,
        note: Some("Next week.".to_owned()),
    };
    let foreign = vec![opened(&mut reviewer, ann), opened(&mut gate.reviewer(), cy)];
    rejected(reviewer.call(deny(foreign)), RejectionCode::BindingRefused);

    let requests = vec![opened(&mut reviewer, ann), opened(&mut reviewer, bob)];
    reviewer.call(deny(requests)).unwrap();

    let mut agent = gate.requester();
    for request in [agent.get(ann), agent.get(bob)] {
        assert_eq!(request.state, State::Denied);
        assert_eq!(request.note.as_deref(), Some("Next week."));
    }
    assert_eq!(agent.get(cy).state, State::Pending);
}

#[test]
fn a_marked_local_request_runs_in_its_turn_unless_its_session_has_ended() {
    let gate = Gate::with_workspace("actions = ['github.*', 'fs.*']", |_| {});
    let add = gate.requester().ask_to_add("bob");
    let [(stays, kept), (leaves, abandoned)] = ["a", "b"].map(|path| {
        put(&gate, path, "");
        let mut agent = gate.requester();
        let id = agent.create("fs.delete", json!({"path": path})).unwrap().id;
        (agent, id)
    });
    let hold = gate.gh.hold();
    let mut reviewer = gate.reviewer();
    reviewer.approve_together(&[add, kept, abandoned]).unwrap();
    hold.wait_until_started();

    drop(leaves);
    assert_eq!(
        reviewer.await_attempt(abandoned).request.state,
        State::Cancelled
    );
    hold.release();

    assert_eq!(reviewer.await_attempt(kept).request.state, State::Executed);
    assert!(!gate.workspace().join("a").exists() && gate.workspace().join("b").exists());
    drop(stays);
}
