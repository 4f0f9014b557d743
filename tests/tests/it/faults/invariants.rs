//! Checks the invariants that must hold after any fault.

use std::collections::BTreeMap;
use std::sync::Mutex;

use airlock_proto::ledger::Entry;
use airlock_proto::request::{RequestId, State};

use super::clients::{Agent, Observations, Owner};
use super::rig::{PUSH, RUNS_FILE, Rig};
use super::{batch_invariants, vote_invariants};

/// Starts the daemon again, has the reviewers approve all that is left, kills it, and checks the
/// invariants.
pub fn recover_and_check(rig: &mut Rig, observed: &Mutex<Observations>) {
    // Effects are compared with the receipts from before the restart, so that a later approval
    // can't hide a missing one.
    let by_name = rig.effect_counts();
    let ledger = rig.gate.ledger();
    for (name, counts) in by_name {
        let receipts = requests(&ledger)
            .get(name.as_str())
            .map_or(0, |request| request.count(State::Approved));
        assert!(
            receipts > 0,
            "an effect without a receipt: {name}, {counts:?}"
        );
    }

    vote_invariants::check(&ledger, rig.reviewers, &observed.lock().unwrap());

    rig.serve();
    let mut agent = Agent::connect(&rig.gate, observed);
    let log_in = |&name| Owner::log_in_as(name, &rig.gate, observed);
    let mut reviewers: Vec<Owner> = rig.reviewers.iter().map(log_in).collect();
    let queue = reviewers[0].queue();
    vote_invariants::check_tallies(&queue, &observed.lock().unwrap());
    for open in queue {
        assert!(open.phase.awaits_reviewer(), "a run was resumed: {open:?}");
        let nothing_was_acknowledged = observed.lock().unwrap().reported.is_empty();
        // A retry is refused if the verifier finds the effect.
        if !open.summary.contains("hangs") {
            for reviewer in &mut reviewers {
                reviewer.approve(open.id);
            }
        }
        // A commit whose sync failed may be on disk, though its push was refused and its pin removed.
        if open.action == PUSH && nothing_was_acknowledged {
            reviewers[0].deny(open.id);
        }
        let state = reviewers[0].await_attempt(open.id).unwrap().request.state;
        assert!(
            state.is_final() || open.summary.contains("hangs"),
            "it can't be finished: {open:?}"
        );
    }
    let known: BTreeMap<_, _> = observed.lock().unwrap().reported.iter().copied().collect();
    let reported: Vec<_> = known.into_keys().map(|id| (id, agent.state(id))).collect();
    drop((agent, reviewers));
    rig.kill();

    let ledger = audited_ledger(rig);
    batch_invariants::check(&ledger, &rig.marks());
    let requests = requests(&ledger);
    let observed = observed.lock().unwrap();
    vote_invariants::check(&ledger, rig.reviewers, &observed);
    let states_of = |id| {
        requests
            .values()
            .find(|request| request.id == id)
            .map_or(&[][..], |found| &found.states)
    };
    for &(id, state) in &observed.reported {
        assert!(
            states_of(id).contains(&state),
            "an acknowledged state is lost: {id} was {state}"
        );
    }
    for (id, state) in reported {
        assert_eq!(
            state,
            states_of(id).last().copied(),
            "the daemon and its ledger disagree about {id}"
        );
    }
    let mut by_name = rig.effect_counts();
    for (name, request) in &requests {
        let counts = by_name.remove(*name).unwrap_or_default();
        let receipts = request.count(State::Approved);
        let approvals = if request.is_local {
            1
        } else {
            observed.approvals.get(&request.id).copied().unwrap_or(0)
        };
        assert!(
            receipts <= approvals,
            "a receipt without an approval: {name}, {request:?}"
        );
        assert!(
            counts.effects <= receipts,
            "more effects than receipts: {name}, {counts:?}, {request:?}"
        );
        assert!(
            request.count(State::Executed) <= counts.successes,
            "executed without success: {name}, {counts:?}"
        );
        let ends = request.states.iter().position(|state| state.is_final());
        assert!(
            ends.is_none_or(|end| end + 1 == request.states.len()),
            "it went on after its end: {request:?}"
        );
        assert!(
            ends.is_some() || !request.is_local,
            "a local action outlived its daemon: {request:?}"
        );
    }
    assert!(
        by_name.is_empty(),
        "an effect without a request: {by_name:?}"
    );
}

fn audited_ledger(rig: &Rig) -> Vec<Entry> {
    let gate = &rig.gate;
    let export = rig.gate.export();
    gate.airlock(&[
        "audit",
        &gate.file("ledger.jsonl", &export),
        "--key",
        gate.key_file().to_str().unwrap(),
        // With any list of keys, the audit also checks that each run follows its own approval.
        "--reviewer-keys",
        &gate.file("keys.json", r#"{"passkeys": []}"#),
    ])
    .success();
    gate.open_export(&export)
}

#[derive(Debug)]
struct Request {
    id: RequestId,
    is_local: bool,
    states: Vec<State>,
}

impl Request {
    fn count(&self, state: State) -> usize {
        self.states.iter().filter(|found| **found == state).count()
    }
}

/// Returns the requests by the name in their arguments. The clients use each name only once.
fn requests(ledger: &[Entry]) -> BTreeMap<&str, Request> {
    let mut requests = BTreeMap::new();
    for pending in ledger
        .iter()
        .filter(|entry| entry.state() == Some(State::Pending))
    {
        let id = pending.request_id.unwrap();
        let arguments = &pending.details["arguments"];
        let states = ledger
            .iter()
            .filter(|entry| entry.request_id == Some(id))
            .filter_map(Entry::state)
            .collect();
        let reviewed = arguments["name"].as_str().or(arguments["branch"].as_str());
        let name = reviewed.or(arguments["path"].as_str()).unwrap_or(RUNS_FILE);
        let twin = requests.insert(
            name,
            Request {
                id,
                is_local: reviewed.is_none(),
                states,
            },
        );
        assert!(twin.is_none(), "one call made two requests: {name}");
    }
    requests
}
