//! Tests how a local action is tied to its session, and what is stored about it.

use airlock_proto::digest::Digest;
use airlock_proto::ledger::Source;
use airlock_proto::limits::MIB;
use airlock_proto::message::ErrorCode::{LimitReached, Unavailable};
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Command, RejectionCode};
use airlock_tests::{Gate, Generation, Requester};
use serde_json::{Value, json};

use crate::checks::{files_holding, refused, rejected};
use crate::local_files::{put, with_files};

fn ask_to_delete(gate: &Gate, agent: &mut Requester) -> RequestId {
    put(gate, "a", "");
    agent.create("fs.delete", json!({"path": "a"})).unwrap().id
}

#[track_caller]
fn assert_cancelled(gate: &Gate, id: RequestId) {
    let request = gate.requester().wait_until_final(id);
    assert_eq!(
        (request.state, request.result.into()),
        (State::Cancelled, json!({"code": "DESKTOP_TOOL_CANCELLED"}))
    );
    assert!(request.next.contains("unless the user asks") && gate.workspace().join("a").exists());
}

#[test]
fn a_pending_delete_is_cancelled_when_its_agent_disconnects() {
    let gate = with_files(|_| {});
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let id = ask_to_delete(&gate, &mut agent);
    let binding = reviewer.read(id);

    drop(agent);

    assert_cancelled(&gate, id);
    rejected(
        reviewer.call(Command::approve(id, binding)),
        RejectionCode::AlreadyDecided,
    );
    assert_cancelled(&gate, id);
}

#[test]
fn a_pending_delete_is_cancelled_when_the_daemon_restarts() {
    for end in [Gate::stop, Gate::kill] {
        let mut gate = with_files(|_| {});
        let mut agent = gate.requester();
        let id = ask_to_delete(&gate, &mut agent);
        let plan = gate.reviewer().open(id).plan_digest.unwrap().to_string();

        end(&mut gate);
        gate.serve();

        gate.review(&["approve", &id.to_string(), "--plan", &plan])
            .exits(1)
            .says("cancelled");
        assert_cancelled(&gate, id);
    }
}

#[test]
fn a_pending_delete_is_cancelled_with_its_mcp_call() {
    let gate = with_files(|_| {});
    put(&gate, "a", "");
    let mut mcp = gate.mcp(Generation::Handshake);
    let mut reviewer = gate.reviewer();
    let call = mcp.begin("fs_delete", json!({"path": "a", "wait_seconds": 50}));
    let id = reviewer.wait_for("the request", |overview| {
        overview.queue.first().map(|row| row.id)
    });

    mcp.notify("notifications/cancelled", json!({"requestId": call}));

    assert_cancelled(&gate, id);
}

#[test]
fn identical_means_the_same_session_and_what_needs_no_person_runs_anew() {
    let gate = with_files(|_| {});
    let mut agent = gate.requester();
    let mut other = gate.requester();
    let id = ask_to_delete(&gate, &mut agent);
    assert_eq!(ask_to_delete(&gate, &mut agent), id);
    assert_ne!(ask_to_delete(&gate, &mut other), id);

    let mut read = || {
        agent
            .create("fs.read_file", json!({"path": "a"}))
            .unwrap()
            .id
    };
    assert_ne!(read(), read());
}

#[test]
fn content_reaches_its_session_and_no_file_of_the_home() {
    const SECRET: &str = "hunter2-is-the-password";
    let gate = with_files(|config| _ = config.rule("review", "fs.write_file", ""));
    let mut agent = gate.requester();
    let write = agent
        .create("fs.write_file", json!({"path": "a", "content": SECRET}))
        .unwrap()
        .id;
    gate.review(&["show", &write.to_string()])
        .success()
        .says(SECRET);
    gate.approve(write).success();
    let read = agent
        .create("fs.read_file", json!({"path": "a"}))
        .unwrap()
        .id;

    let result = Value::from(agent.wait_until_final(read).result);
    assert_eq!(result["content"], SECRET);
    assert_eq!(gate.requester().get(read).result, None);

    let ledger = json!(gate.ledger()).to_string() + &gate.log();
    for telling in [
        SECRET.to_owned(),
        Digest::of_bytes(SECRET.as_bytes()).to_string(),
    ] {
        assert!(files_holding(&gate.home(), &telling).is_empty() && !ledger.contains(&telling));
    }
    assert_eq!(
        gate.entries(write)[0].details["arguments"],
        json!({"path": "a", "content": {"bytes": SECRET.len()}})
    );
    let entries = gate.entries(read);
    let receipts: Vec<_> = entries
        .iter()
        .map(|entry| (entry.state().unwrap(), entry.source.unwrap()))
        .collect();
    assert_eq!(
        receipts,
        [
            (State::Pending, Source::Requester),
            (State::Approved, Source::Policy),
            (State::Executed, Source::Executor)
        ]
    );
    assert!(entries[2].details["output_digest"].is_string());
    assert_eq!(entries[2].details["output_bytes"], result.to_string().len());
}

#[test]
fn nothing_is_written_to_the_workspace_unless_the_receipt_is_stored() {
    let mut gate = with_files(|_| {});
    gate.stop();
    gate.serve_with_breakable_store();
    put(&gate, "a", "");
    gate.set_writable(false);

    let asked = gate
        .requester()
        .create("fs.move", json!({"from": "a", "to": "b"}));
    refused(asked, Unavailable, "");

    assert!(gate.workspace().join("a").exists());
}

#[test]
fn the_cli_stays_for_a_local_action_and_prints_its_result() {
    let gate = with_files(|_| {});
    put(&gate, "a", "say \"hello\"\r\nstate \x1b[2J\n");
    let read = gate
        .airlock(&["request", "fs.read_file", "path=a"])
        .success();
    read.says("\nresult.content    say \"hello\"\n                  state \\u{001b}[2J\n");
    gate.airlock(&["request", "fs.read_file", "path=b"])
        .exits(1)
        .says("not_found");
}

#[test]
fn one_sessions_end_leaves_anothers_output() {
    let gate = with_files(|_| {});
    let mut staying = gate.requester();
    let mut leaving = gate.requester();
    let pending = ask_to_delete(&gate, &mut leaving);
    let read = staying
        .create("fs.read_file", json!({"path": "a"}))
        .unwrap()
        .id;
    staying.wait_until_final(read);

    drop(leaving);

    assert_cancelled(&gate, pending);
    assert!(staying.get(read).result.is_some());
}

#[test]
fn only_the_last_256_results_or_16_mib_are_kept() {
    for (bytes, kept) in [(1, 256), (MIB, 15)] {
        let gate = with_files(|config| _ = config.limit("requests_per_minute", 100_000));
        put(&gate, "a", "x".repeat(bytes));
        let mut agent = gate.requester();
        let read = |_| {
            let id = agent
                .create("fs.read_file", json!({"path": "a", "length": MIB}))
                .unwrap()
                .id;
            agent.wait_until_final(id).id
        };

        let ids: Vec<_> = (0..=kept).map(read).collect();

        assert_eq!(
            [ids[0], ids[1]].map(|id| agent.get(id).result.is_some()),
            [false, true],
            "of {bytes} bytes"
        );
    }
}

#[test]
fn open_local_requests_hold_at_most_16_mib() {
    let gate = with_files(|config| _ = config.rule("review", "fs.write_file", ""));
    let mut agent = gate.requester();
    let content = "x".repeat(MIB);
    let mut write = |n: usize| {
        agent.create(
            "fs.write_file",
            json!({"path": n.to_string(), "content": content}),
        )
    };

    (0..15).for_each(|n| _ = write(n).unwrap());

    refused(write(15), LimitReached, "16 MiB");
}
