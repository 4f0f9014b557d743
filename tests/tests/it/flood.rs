//! One agent misbehaves on every connection that it gets. How long the others wait is in the benchmarks.

use airlock_proto::limits::{AGENT_BUFFER_BYTES, FRAME_BYTES, MIB};
use airlock_proto::message::Ask;
use airlock_proto::message::ErrorCode::LimitReached;
use airlock_tests::{ADD, Gate, Requester, collaborator};

use crate::checks::refused;

const CONNECTIONS: usize = 64;

fn gate() -> Gate {
    Gate::start_with(|config| _ = config.agent("rude", "actions = ['github.*']").limit("max_pending", 20))
}

fn connections(gate: &Gate) -> Vec<Requester> {
    (0..CONNECTIONS).map(|_| gate.requester_of("rude")).collect()
}

fn others_get_their_work_done(gate: &Gate) {
    gate.reviewer().execute(gate.requester().ask_to_add("bob"));
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn endless_lines_are_refused_under_the_memory_cap() {
    let gate = gate();
    // A login's hash is the largest block that the daemon ever frees, which changes how an allocator behaves.
    let _reviewer = gate.reviewer();
    let before = gate.daemon().resident_bytes();
    let (mut rude, piece) = (connections(&gate), vec![b'x'; MIB / 4]);

    let mut most = 0;
    for _ in 0..2 * FRAME_BYTES / piece.len() {
        rude.iter_mut().for_each(|connection| connection.send_bytes(&piece));
        most = most.max(gate.daemon().resident_bytes());
    }

    // The allocator keeps the small blocks that each line grew through.
    assert!(most < before + AGENT_BUFFER_BYTES + CONNECTIONS * MIB / 4, "from {before} to {most} bytes");
    rude.iter_mut().for_each(|connection| _ = refused(connection.answer(), LimitReached, "limit of"));
    others_get_their_work_done(&gate);
}

#[test]
fn silence_and_unread_replies_hold_up_nobody_else() {
    let gate = gate();
    let mut rude = connections(&gate);
    (0..20).for_each(|n| _ = rude[0].ask_to_add(&format!("user{n}")));

    // Far more than a socket holds, on half of them. The other half say nothing.
    for connection in &mut rude[..CONNECTIONS / 2] {
        (0..20).for_each(|_| connection.send(Ask::List { state: None, limit: 100, cursor: None }));
    }

    refused(gate.requester_of("rude").call(Ask::Status), LimitReached, "connections");
    others_get_their_work_done(&gate);
}

#[test]
fn refusals_write_neither_to_the_store_nor_to_the_log() {
    let gate = gate();
    let mut rude = connections(&gate);
    (0..20).for_each(|n| _ = rude[0].ask_to_add(&format!("user{n}")));
    let stored = || std::fs::read(gate.home().join("private/airlock.db-wal")).unwrap();
    let before = stored();

    for (n, connection) in rude.iter_mut().enumerate() {
        refused(connection.create(ADD, collaborator(&format!("more{n}"))), LimitReached, "pending");
        connection.create("no.such_action", collaborator("bob")).unwrap_err();
        connection.send_bytes("not a frame\n");
        connection.answer().unwrap_err();
        gate.requester_of("rude").call(Ask::Status).unwrap_err();
    }

    assert!(stored() == before, "the store was written to");
    gate.hang_up("reloaded");
    assert!(gate.log().lines().count() < CONNECTIONS, "{}", gate.log());
}
