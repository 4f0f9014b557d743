//! Checks that one agent who misbehaves on all its connections can't stop the others.
//!
//! The benchmarks measure how long the others wait.

mod batches;
mod outputs;
mod packs;

use airlock_proto::limits::{AGENT_BUFFER_BYTES, FRAME_BYTES, MIB, REASON_BYTES};
use airlock_proto::message::Ask;
use airlock_proto::message::ErrorCode::LimitReached;
use airlock_proto::request::State;
use airlock_tests::{ADD, Gate, Generation, Requester, collaborator};
use serde_json::json;

use crate::checks::refused;
use crate::local_files::{put, with_files};

const CONNECTIONS: usize = 64;

fn gate() -> Gate {
    Gate::start_with(|config| {
        _ = config
            .agent("rude", "actions = ['github.*']")
            .limit("max_pending", 20)
    })
}

fn connections(gate: &Gate) -> Vec<Requester> {
    (0..CONNECTIONS)
        .map(|_| gate.requester_of("rude"))
        .collect()
}

fn others_get_their_work_done(gate: &Gate) {
    gate.reviewer().execute(gate.requester().ask_to_add("bob"));
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn endless_lines_are_refused_under_the_memory_cap() {
    let gate = gate();
    // A login's hash is the largest block that the daemon ever frees, which changes how an
    // allocator behaves.
    let _reviewer = gate.reviewer();
    let before = gate.daemon().resident_bytes();
    let mut rude = connections(&gate);
    let piece = vec![b'x'; MIB / 4];

    let mut most = 0;
    for _ in 0..2 * FRAME_BYTES / piece.len() {
        rude.iter_mut()
            .for_each(|connection| connection.send_bytes(&piece));
        most = most.max(gate.daemon().resident_bytes());
    }

    // The allocator keeps the small blocks that each line grew through.
    assert!(
        most < before + AGENT_BUFFER_BYTES + CONNECTIONS * MIB / 4,
        "from {before} to {most} bytes"
    );
    rude.iter_mut()
        .for_each(|connection| _ = refused(connection.answer(), LimitReached, "limit of"));
    others_get_their_work_done(&gate);
}

#[test]
fn silence_and_unread_replies_hold_up_nobody_else() {
    let gate = gate();
    let mut rude = connections(&gate);
    (0..20).for_each(|n| _ = rude[0].ask_to_add(&format!("user{n}")));

    // Half of the connections ask for far more than a socket can buffer. The other half send
    // nothing.
    for connection in &mut rude[..CONNECTIONS / 2] {
        (0..20).for_each(|_| {
            connection.send(Ask::List {
                state: None,
                limit: 100,
                cursor: None,
            })
        });
    }

    refused(
        gate.requester_of("rude").call(Ask::Status),
        LimitReached,
        "connections",
    );
    others_get_their_work_done(&gate);
}

#[test]
fn at_the_cap_output_is_held_back_but_its_request_is_still_acknowledged() {
    let gate = with_files(|config| _ = config.limit("requests_per_minute", 100_000));
    let content = "x".repeat(8192);
    let file = json!({"path": "a"});
    put(&gate, "a", &content);
    let mut agent = gate.requester();
    let mut mcp = gate.mcp(Generation::Handshake);
    let first = agent.create("fs.read_file", file.clone()).unwrap().id;
    agent.wait_until_final(first);
    let get = |id| Ask::Get {
        id,
        wait_seconds: 0,
    };

    // If a hoarder's last bytes arrive while a reply is in transit, the hoarder is refused instead.
    let fill = |_| {
        let mut hoarders: Vec<_> = (0..AGENT_BUFFER_BYTES / FRAME_BYTES)
            .map(|_| gate.requester())
            .collect();
        hoarders
            .iter_mut()
            .for_each(|hoarder| hoarder.send_bytes(vec![b'x'; FRAME_BYTES - 100]));
        (0..100)
            .find_map(|_| agent.request(get(first)).err())
            .map(|refusal| (hoarders, refusal))
    };
    let (hoarders, refusal) = (0..20).find_map(fill).expect("a reply to be refused");
    assert!(
        refusal.code == LimitReached && refusal.message.contains("in transit"),
        "{refusal:?}"
    );

    let mut acknowledged = (0..1000).map(|_| agent.create("fs.read_file", file.clone()).unwrap());
    let done = acknowledged
        .find(|request| request.state == State::Executed)
        .expect("one to end at once");
    assert_eq!(done.result, None);
    let told = mcp.call("fs_read_file", file).unwrap();
    assert!(
        told["next"]
            .as_str()
            .unwrap()
            .contains("check it with get_request"),
        "{told}"
    );

    drop(hoarders);
    let fetched = (0..1000)
        .find_map(|_| agent.request(get(done.id)).ok())
        .expect("room again");
    assert_eq!(fetched.result.unwrap()["content"], content);
}

#[test]
fn denials_by_rule_are_stored_only_up_to_the_daily_limit() {
    let gate = Gate::start_with(|config| {
        config
            .rule("deny", ADD, "user = '*'")
            .limit("requests_per_minute", 100_000)
            .limit("stored_mib_per_day", 1);
    });
    let mut agent = gate.requester();
    let mut ask = |n| {
        let arguments = json!({"repo": "acme/app", "user": format!("user{n}"), "reason": "x".repeat(REASON_BYTES)});
        agent.create(ADD, arguments)
    };

    let stored = (0..MIB / REASON_BYTES)
        .take_while(|n| ask(*n).is_ok_and(|new| new.state == State::Denied))
        .count();

    refused(ask(stored), LimitReached, "1 MiB stored a day");
    assert_eq!(
        gate.ledger()
            .iter()
            .filter(|entry| entry.state() == Some(State::Denied))
            .count(),
        stored
    );
}

#[test]
fn refusals_write_neither_to_the_store_nor_to_the_log() {
    let gate = gate();
    let mut rude = connections(&gate);
    (0..20).for_each(|n| _ = rude[0].ask_to_add(&format!("user{n}")));
    let stored = || std::fs::read(gate.home().join("private/airlock.db-wal")).unwrap();
    let before = stored();

    for (n, connection) in rude.iter_mut().enumerate() {
        refused(
            connection.create(ADD, collaborator(&format!("more{n}"))),
            LimitReached,
            "pending",
        );
        connection
            .create("no.such_action", collaborator("bob"))
            .unwrap_err();
        connection.send_bytes("not a frame\n");
        connection.answer().unwrap_err();
        gate.requester_of("rude").call(Ask::Status).unwrap_err();
    }

    assert!(stored() == before, "the store was written to");
    gate.hang_up("reloaded");
    assert!(gate.log().lines().count() < CONNECTIONS, "{}", gate.log());
}
