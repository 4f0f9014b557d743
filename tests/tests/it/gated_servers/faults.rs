//! Tests that a server that misbehaves gives a clear cause, and harms nothing else.

use airlock_proto::cause::Cause;
use airlock_proto::limits::MIB;
use airlock_proto::message::ErrorCode;
use airlock_proto::request::State;
use airlock_proto::reviewer::AttemptStatus;
use serde_json::json;

use super::{Scripted, ask_to_change, call, look, retry, serving, text_of, untrusted};
use crate::checks::refused;

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn each_fault_during_a_call_has_its_cause_and_the_call_is_sent_once() {
    let (gate, server) = serving("memory_mib = 256");
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let peak_before = gate.daemon().peak_bytes();
    for (how, cause) in [
        ("exit", Cause::ServerExited),
        ("hog", Cause::ServerExited),
        ("garbage", Cause::BadReply),
        ("task", Cause::BadReply),
        ("endless", Cause::ReplyTooLarge),
        ("flood", Cause::Flooded),
        ("pings", Cause::Flooded),
        ("elicit", Cause::NeedsInput),
        ("input_required", Cause::NeedsInput),
    ] {
        let calls = server.calls();
        let id = ask_to_change(&mut agent, how);
        let review = reviewer.execute(id);
        assert_eq!(review.attempts[0].status, AttemptStatus::Uncertain, "{how}");
        let request = agent.get(id);
        assert_eq!(
            (request.state, request.cause),
            (State::Approved, Some(cause)),
            "{how}"
        );
        server.expect(&["started", "gone"]);
        assert_eq!(server.calls(), calls + 1, "{how}");
    }
    assert!(gate.daemon().peak_bytes() < peak_before + 48 * MIB);
    assert_eq!(look(&mut agent, "reverse", "ko"), "ok");
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_fault_at_the_start_sends_nothing_and_a_retry_works_once_it_is_mended() {
    let (gate, server) = serving("");
    let mut agent = gate.requester();
    let id = ask_to_change(&mut agent, "nothing");
    for (how, logged) in [
        ("exit", "ended before it answered"),
        ("garbage", "not an MCP message"),
        ("endless", "too large"),
        ("flood", "flood"),
    ] {
        server.at_start(how);
        assert_eq!(
            call(&mut agent, "db.look", json!({})).cause,
            Some(Cause::ServerNotStarted)
        );
        gate.daemon()
            .wait_for_stderr(logged, |log| log.contains(logged).then_some(()));
        server.expect(&["started", "gone"]);
    }
    assert_eq!(
        gate.reviewer().execute(id).attempts[0].status,
        AttemptStatus::Failed
    );
    assert_eq!(server.calls(), 0);

    server.at_start("");
    retry(&gate, id).success();
    assert_eq!((agent.get(id).state, server.calls()), (State::Executed, 1));
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_server_that_hangs_is_ended_with_all_that_it_started() {
    let (gate, server) = serving("timeout_seconds = 8");
    let mut agent = gate.requester();
    assert_eq!(
        call(&mut agent, "db.look", json!({"do": "hang"})).cause,
        Some(Cause::ServerTimeout)
    );
    server.expect(&["started", "hanging", "gone"]);

    server.at_start("hang");
    assert_eq!(
        call(&mut agent, "db.look", json!({})).cause,
        Some(Cause::ServerNotStarted)
    );
    server.expect(&["started", "hanging", "gone"]);
    assert_eq!(server.calls(), 1);
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_server_that_hangs_holds_up_no_other_action() {
    let (mut gate, slow) = untrusted("timeout_seconds = 600");
    let other = Scripted::add(&mut gate, "other", "");
    gate.config
        .agent("default", "actions = ['*']")
        .limit("max_running", 1);
    gate.config.rule("allow", airlock_tests::ADD, "");
    gate.write_config();
    slow.trust(&gate, "db");
    other.trust(&gate, "other");
    gate.serve();
    let mut agent = gate.requester();

    let stuck = agent.create("db.look", json!({"do": "hang"})).unwrap().id;
    slow.expect(&["started", "hanging"]);
    refused(
        agent.create("db.look", json!({})),
        ErrorCode::LimitReached,
        "calls to this server",
    );
    assert_eq!(
        call(&mut agent, "other.look", json!({})).state,
        State::Executed
    );
    let added = agent.ask_to_add("bob");
    assert_eq!(agent.wait_until_final(added).state, State::Executed);
    assert_eq!(agent.get(stuck).cause, None);
    gate.kill();
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn an_error_that_the_server_reports_closes_the_request_with_its_text() {
    let (gate, server) = serving("");
    let mut agent = gate.requester();
    for (how, text) in [("fail", "it failed"), ("rpc_error", "no such table")] {
        let id = ask_to_change(&mut agent, how);
        gate.reviewer().execute(id);
        let request = agent.get(id);
        assert_eq!(
            (request.state, text_of(&request).as_str()),
            (State::Closed, text)
        );
    }
    server.expect(&["started"]);
    server.expect_nothing();
}
