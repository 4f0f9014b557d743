//! Tests when a server's process starts and ends.

use airlock_proto::request::State;
use airlock_proto::reviewer::AttemptStatus;

use super::{ask_to_change, listed_names, look, serving, untrusted};

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn one_process_starts_at_the_first_call_and_serves_until_the_daemon_stops() {
    let (mut gate, server) = serving("");
    assert_eq!(
        listed_names(&gate),
        serde_json::json!(["db_change", "db_look"])
    );
    server.expect_nothing();

    look(&mut gate.requester(), "nothing", "");
    gate.reload();
    look(&mut gate.requester(), "nothing", "");
    server.expect(&["started"]);
    server.expect_nothing();
    assert_eq!(server.calls(), 2);
    gate.stop();
    server.expect(&["gone"]);
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn an_idle_server_is_stopped_and_started_again() {
    let (gate, server) = serving("idle_seconds = 1");
    for _ in 0..2 {
        look(&mut gate.requester(), "nothing", "");
        server.expect(&["started", "gone"]);
    }
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_new_secret_or_new_settings_replace_the_process() {
    let (mut gate, server) = serving("");
    let mut agent = gate.requester();
    look(&mut agent, "token", "");
    gate.file("db-token", "rotated\n");
    assert_eq!(look(&mut agent, "token", ""), "[secret] has 7 bytes");
    server.expect(&["started", "gone", "started"]);

    gate.config.line("servers.db", "env.MODE = 'strict'");
    gate.reload();
    server.expect(&["gone"]);
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn after_kill_9_no_server_is_left_and_the_call_is_uncertain() {
    for lines in ["", "sandbox = false"] {
        let (mut gate, server) = serving(lines);
        let id = ask_to_change(&mut gate.requester(), "hang");
        gate.reviewer().approve(id);
        server.expect(&["started", "hanging"]);
        gate.kill();
        server.expect(&["gone"]);

        gate.serve();
        let attempts = gate.reviewer().open(id).attempts;
        assert_eq!(
            (attempts.len(), attempts[0].status),
            (1, AttemptStatus::Uncertain)
        );
        assert_eq!(
            (gate.requester().get(id).state, server.calls()),
            (State::Approved, 1)
        );
        server.expect_nothing();
    }
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_server_that_takes_no_initialize_is_reached_with_the_newest_protocol() {
    let (mut gate, server) = untrusted("");
    server.at_start("stateless");
    server.trust(&gate, "db");
    gate.serve();
    assert_eq!(look(&mut gate.requester(), "reverse", "ko"), "ok");
}
