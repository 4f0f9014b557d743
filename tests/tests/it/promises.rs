//! Tests the eight promises of `docs/security.md`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::sync::Barrier;
use std::thread;

use airlock_proto::digest::Digest;
use airlock_proto::ledger::Source;
use airlock_proto::message::{Ask, ErrorCode, Reply};
use airlock_proto::request::State;
use airlock_proto::reviewer::AttemptCode::{Interrupted, NonzeroExit, PersistFailed};
use airlock_proto::reviewer::AttemptStatus::{Succeeded, Uncertain};
use airlock_proto::reviewer::{Answer, Call, Command, RejectionCode};
use airlock_tests::{ADD, DEADLINE, Gate, REVIEWER, binary, collaborator};
use serde_json::json;

use crate::checks::{
    attempts, bob_with, chmod, count, database, files_holding, plan_digest, refused, rejected,
};

fn gate_with_breakable_store() -> Gate {
    let mut gate = Gate::empty();
    gate.init();
    gate.serve_with_breakable_store();
    gate
}

#[test]
fn promise_1_the_child_finds_its_own_receipt_committed() {
    let gate = Gate::start();
    let trusted = binary("airlock-trusted");
    let home = gate.home();
    gate.gh.on_write(&format!(
        "'{}' --home '{}' export >\"$here/seen\"; reply 201",
        trusted.display(),
        home.display()
    ));
    let id = gate.requester().ask_to_add("bob");

    let review = gate.reviewer().execute(id);

    let mut seen = gate.open_export(&fs::read_to_string(gate.gh.folder().join("seen")).unwrap());
    seen.retain(|entry| entry.request_id == Some(id));
    let states: Vec<_> = seen.iter().filter_map(|entry| entry.state()).collect();
    assert_eq!(states, [State::Pending, State::Approved]);
    let receipt = seen
        .iter()
        .find(|entry| entry.state() == Some(State::Approved))
        .unwrap();
    assert_eq!(receipt.plan_digest, Some(review.plan_digest.unwrap()));
    assert!(
        seen.iter()
            .any(|entry| entry.kind == "attempt" && entry.details["status"] == "running"),
        "{seen:?}"
    );
}

#[test]
fn promise_1_a_store_that_cannot_be_written_runs_nothing() {
    let gate = gate_with_breakable_store();
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let id = agent.ask_to_add("bob");
    let binding = reviewer.read(id);

    gate.set_writable(false);
    rejected(
        reviewer.call(Command::approve(id, binding)),
        RejectionCode::Unavailable,
    );
    refused(
        agent.create(ADD, collaborator("carol")),
        ErrorCode::Unavailable,
        "",
    );
    assert_eq!(agent.get(id).state, State::Pending);
    assert_eq!(gate.gh.writes().len(), 0);

    gate.set_writable(true);
    assert_eq!(attempts(&reviewer.execute(id)), [(Succeeded, None)]);
    assert_eq!(
        (
            gate.gh.writes().len(),
            count(&gate, id, "approved_for_execution")
        ),
        (1, 1)
    );
    assert_eq!(agent.list().len(), 1);
}

#[test]
fn promise_2_thirty_two_simultaneous_approvals_give_one_run() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let reviewers = (0..32)
        .map(|_| gate.reviewer())
        .map(|mut reviewer| (reviewer.read(id), reviewer));
    let reviewers = reviewers.collect::<Vec<_>>();
    let start = &Barrier::new(32);

    let results: Vec<_> = thread::scope(|scope| {
        let approvals = reviewers.into_iter().map(|(binding, mut reviewer)| {
            scope.spawn(move || {
                start.wait();
                reviewer.call(Command::approve(id, binding))
            })
        });
        approvals
            .collect::<Vec<_>>()
            .into_iter()
            .map(|approval| approval.join().unwrap())
            .collect()
    });

    let losers: Vec<_> = results
        .into_iter()
        .filter_map(Result::err)
        .map(|rejection| rejection.code)
        .collect();
    assert_eq!(losers, [RejectionCode::AlreadyDecided; 31]);
    assert_eq!(
        attempts(&gate.reviewer().await_attempt(id)),
        [(Succeeded, None)]
    );
    assert_eq!(
        (
            gate.gh.writes().len(),
            count(&gate, id, "approved_for_execution")
        ),
        (1, 1)
    );
}

#[test]
fn promise_2_kill_9_during_a_run_leaves_no_process_and_no_second_run() {
    let mut gate = Gate::start();
    let hold = gate.gh.hold_with_grandchild();
    let id = gate.requester().ask_to_add("bob");
    gate.reviewer().approve(id);
    hold.wait_until_started();

    gate.kill();
    hold.wait_until_gone();
    gate.serve();

    assert_eq!(
        attempts(&gate.reviewer().await_attempt(id)),
        [(Uncertain, Some(Interrupted))]
    );
    assert_eq!(
        gate.entries(id)
            .iter()
            .rfind(|entry| entry.kind == "attempt")
            .unwrap()
            .source,
        Some(Source::Recovery)
    );
    let asked_again = gate.requester().create(ADD, collaborator("bob")).unwrap();
    assert_eq!((asked_again.id, asked_again.state), (id, State::Approved));
    gate.approve(id).exits(1);
    gate.stop();
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn promise_2_no_lock_is_held_while_a_child_runs() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let hold = gate.gh.hold();
    let slow = agent.ask_to_add("bob");
    reviewer.approve(slow);
    hold.wait_until_started();

    let quick = agent.ask_to_add("carol");
    assert_eq!(reviewer.execute(quick).request.state, State::Executed);

    assert_eq!(
        agent.cancel(slow).state,
        State::Approved,
        "withdrawing does not interrupt a run"
    );
    hold.release();
    assert_eq!(agent.wait_until_final(slow).state, State::Executed);
}

#[test]
fn promise_3_what_was_shown_is_what_runs() {
    let gate = Gate::start();
    let id = gate
        .requester()
        .create(ADD, bob_with(json!({"permission": "triage"})))
        .unwrap()
        .id;
    let shown = gate.show(id);

    gate.review(&[
        "approve",
        &id.to_string(),
        "--plan",
        &Digest::of_bytes(b"another plan").to_string(),
    ])
    .exits(1);
    assert_eq!(gate.gh.writes().len(), 0);
    gate.review(&[
        "approve",
        &id.to_string(),
        "--plan",
        shown["plan_digest"].as_str().unwrap(),
    ])
    .success();

    let [ran] = &gate.gh.writes()[..] else {
        panic!("not one run")
    };
    let plan = &shown["plan"];
    assert_eq!(plan["executable"], json!(gate.gh.path()));
    assert_eq!(
        [&plan["argv"], &plan["stdin"], &plan["cwd"]],
        [&json!(ran.argv), &json!(ran.stdin), &json!(ran.cwd)]
    );
    assert!(ran.stdin.contains("triage"));
    assert!(ran.cwd.starts_with(gate.home().join("private")), "{ran:?}");
}

#[test]
fn promise_3_a_request_sets_no_executable_host_directory_or_environment() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    for name in [
        "executable",
        "argv",
        "host",
        "hostname",
        "cwd",
        "env",
        "sandbox",
    ] {
        refused(
            agent.create(ADD, bob_with(json!({name: "x"}))),
            ErrorCode::InvalidArguments,
            name,
        );
    }
    assert_eq!(agent.list(), []);
}

#[test]
fn promise_4_a_requester_cannot_decide_even_with_a_ready_binding() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let id = agent.ask_to_add("bob");
    let binding = reviewer.read(id);
    let approval = json!(Call {
        id: 1,
        command: Command::approve(id, binding)
    });

    for frame in [&approval, &json!({"id": 2, "ask": approval["command"]})] {
        agent.send_bytes(format!("{frame}\n"));
        refused(agent.answer(), ErrorCode::InvalidArguments, "");
    }

    let mut without_login = UnixStream::connect(gate.reviewer_socket()).unwrap();
    without_login.set_read_timeout(Some(DEADLINE)).unwrap();
    without_login
        .write_all(format!("{approval}\n").as_bytes())
        .unwrap();
    let answer = BufReader::new(without_login)
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let Answer::To { result, .. } = serde_json::from_str(&answer).unwrap() else {
        panic!("{answer}")
    };
    rejected(result, RejectionCode::LoginFailed);

    assert_eq!(agent.get(id).state, State::Pending);
    assert_eq!(gate.gh.writes().len(), 0);
}

#[test]
fn promise_4_a_requester_sees_no_binding_plan_or_attempt() {
    let gate = Gate::start();
    gate.gh.fail(500);
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let id = agent.ask_to_add("bob");
    let binding = reviewer.read(id);
    reviewer.call(Command::approve(id, binding)).unwrap();
    assert_eq!(
        attempts(&reviewer.await_attempt(id)),
        [(Uncertain, Some(NonzeroExit))]
    );

    assert_eq!(agent.list()[0].state, State::Approved);
    agent.call(Ask::Catalog).unwrap();
    agent.status();
    let Ok(Reply::Receipts(receipts)) = agent.call(Ask::Receipts { id }) else {
        panic!("no receipts")
    };
    let receipts: Vec<_> = receipts
        .iter()
        .map(|receipt| receipt.open(&gate.key()).unwrap().0)
        .collect();

    assert_eq!(
        receipts.iter().map(|entry| &entry.kind).collect::<Vec<_>>(),
        ["pending", "approved_for_execution"]
    );
    let seen = format!("{} {}", agent.transcript, json!(receipts));
    for hidden in [
        &binding.to_string(),
        gate.gh.path().to_str().unwrap(),
        "--method",
        "uncertain",
        "nonzero_exit",
    ] {
        assert!(!seen.contains(hidden), "the agent saw {hidden}: {seen}");
        assert!(
            files_holding(&gate.home().join("agents"), hidden).is_empty(),
            "the agent's folder holds {hidden}"
        );
    }
}

#[test]
fn promise_4_an_agent_reaches_only_its_own_requests_and_actions() {
    let gate = Gate::start_with(|config| {
        config.agent("other", r#"actions = ["github.remove_collaborator"]"#);
    });
    let id = gate.requester().ask_to_add("bob");
    let mut other = gate.requester_of("other");

    for ask in [
        Ask::Get {
            id,
            wait_seconds: 0,
        },
        Ask::Cancel { id },
        Ask::Receipts { id },
    ] {
        refused(other.call(ask), ErrorCode::UnknownRequest, &id.to_string());
    }
    refused(
        other.create(ADD, collaborator("bob")),
        ErrorCode::NotPermitted,
        ADD,
    );
    assert_eq!(other.list(), []);
    assert_eq!(gate.requester().get(id).state, State::Pending);
}

#[test]
fn promise_5_a_child_that_does_not_return_success_is_not_executed() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    for (user, script) in [
        ("bob", "reply 201; exit 1"),
        ("carol", "reply 201; kill -9 $$"),
    ] {
        gate.gh.on_write(script);
        let id = agent.ask_to_add(user);

        gate.approve(id).exits(1);

        assert_eq!(agent.get(id).state, State::Approved);
        assert_eq!(gate.show(id)["attempts"][0]["status"], "uncertain");
        assert_eq!(count(&gate, id, "executed"), 0);
    }
}

#[test]
fn promise_5_a_success_that_was_not_stored_is_not_executed() {
    let mut gate = gate_with_breakable_store();
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let hold = gate.gh.hold();
    let id = agent.ask_to_add("bob");
    reviewer.approve(id);
    hold.wait_until_started();

    gate.set_writable(false);
    hold.release();

    assert_eq!(
        attempts(&reviewer.await_attempt(id)),
        [(Uncertain, Some(PersistFailed))]
    );
    assert_eq!(agent.get(id).state, State::Approved);
    gate.set_writable(true);
    gate.restart();
    assert_eq!(
        gate.reviewer().await_attempt(id).attempts[0].status,
        Uncertain
    );
    assert_eq!(
        (gate.gh.writes().len(), count(&gate, id, "executed")),
        (1, 0)
    );
}

#[test]
fn promise_6_what_a_child_prints_and_its_environment_appear_nowhere() {
    const PRINTED: &str = "marker-that-the-child-prints";
    const SECRET: &str = "secret-in-the-environment";
    let print = format!(
        "printf 'HTTP/1.1 200 {PRINTED}\\r\\nX-Note: {PRINTED}\\r\\n\\r\\n{{\"login\": \"{PRINTED}\"}}\\n'\n\
         echo {PRINTED} >&2; env; env >&2"
    );
    let mut gate = Gate::empty();
    gate.config
        .line("github.env", &format!("PROXY_PASSWORD = \"{SECRET}\""));
    gate.gh.on_read(&print);
    gate.init();
    gate.serve_with(
        gate.command("airlock-trusted")
            .arg("serve")
            .env("AIRLOCK_LOG", "trace"),
    );

    let mut agent = gate.requester();
    let mut shown = String::new();
    for (user, code) in [("bob", 0), ("carol", 1)] {
        gate.gh.on_write(&format!("{print}\nexit {code}"));
        let id = agent.ask_to_add(user);
        shown += &gate.approve(id).exits(code).text();
        shown += &gate.review(&["show", &id.to_string()]).success().text();
        shown += &format!("{} {:?}", gate.show(id), gate.reviewer().open(id));
        agent.get(id);
    }
    assert_eq!(gate.gh.writes()[0].env["PROXY_PASSWORD"], SECRET);
    shown += &gate
        .reviewer()
        .wait_for("the overview", |overview| Some(format!("{overview:?}")));
    shown += &gate.review(&["log", "--json"]).success().text();
    shown += &format!("{} {}", json!(gate.ledger()), agent.transcript);
    // A clean stop would remove the write-ahead log, and with it whatever it held.
    gate.kill();
    shown += &gate.log();

    assert!(
        !shown.contains(PRINTED) && !shown.contains(SECRET),
        "{shown}"
    );
    assert!(files_holding(&gate.home(), PRINTED).is_empty());
    assert_eq!(
        files_holding(&gate.home(), SECRET),
        [gate.home().join("config.toml")]
    );
}

#[test]
fn promise_7_every_transition_is_signed_chained_and_names_its_source() {
    use {Source::*, State::*};
    let gate = Gate::start();
    let mut agent = gate.requester();
    let expired = agent
        .create(ADD, bob_with(json!({"ttl_seconds": 1})))
        .unwrap()
        .id;
    let [executed, denied, cancelled, closed, by_hand] =
        ["u1", "u2", "u3", "u4", "u5"].map(|u| agent.ask_to_add(u));
    gate.approve(executed).success();
    gate.reviewer().deny(denied, "No.");
    agent.cancel(cancelled);
    gate.gh.fail(500);
    gate.reviewer().execute(closed);
    gate.review(&["close", &closed.to_string()]).success();
    gate.approve(by_hand).exits(1);
    gate.review(&["close", &by_hand.to_string(), "--manually-executed"])
        .success();
    agent.wait_until_final(expired);

    for (id, after_pending) in [
        (executed, &[(Approved, Cli), (Executed, Executor)][..]),
        (denied, &[(Denied, Console)]),
        (cancelled, &[(Cancelled, Requester)]),
        (expired, &[(Expired, Expiry)]),
        (closed, &[(Approved, Console), (Closed, Cli)]),
        (by_hand, &[(Approved, Cli), (ManuallyExecuted, Cli)]),
    ] {
        let receipts: Vec<_> = gate
            .entries(id)
            .into_iter()
            .filter(|entry| entry.state().is_some())
            .collect();
        let story: Vec<_> = receipts
            .iter()
            .map(|entry| (entry.state().unwrap(), entry.source.unwrap()))
            .collect();
        assert_eq!(story, [&[(Pending, Requester)], after_pending].concat());
        for receipt in receipts {
            let by_a_person = matches!(receipt.source, Some(Cli | Console));
            assert_eq!(
                receipt.reviewer.as_deref(),
                by_a_person.then_some(REVIEWER),
                "{receipt:?}"
            );
            assert_eq!(receipt.request_digest, Some(agent.get(id).digest));
        }
    }
    assert_eq!(
        gate.ledger()
            .into_iter()
            .find(|entry| entry.source.is_none()),
        None
    );
}

#[test]
fn promise_8_a_peer_with_another_uid_is_refused() {
    let uid = rustix::process::geteuid().as_raw();
    let gate = Gate::start_with(|config| {
        config.agent(
            "other",
            &format!("actions = [\"github.*\"]\nuids = [{}]", uid + 1),
        );
    });
    let mut stranger = gate.requester_of("other");

    refused(
        stranger.create(ADD, collaborator("bob")),
        ErrorCode::NotPermitted,
        &uid.to_string(),
    );

    assert!(stranger.receive().is_none());
    assert!(gate.ledger().iter().all(|entry| entry.request_id.is_none()));
}

#[test]
fn promise_8_an_approval_after_the_deadline_runs_nothing() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let id = agent
        .create(ADD, bob_with(json!({"ttl_seconds": 5})))
        .unwrap()
        .id;
    let binding = reviewer.read(id);
    assert_eq!(agent.wait_until_final(id).state, State::Expired);

    let message = rejected(
        reviewer.call(Command::approve(id, binding)),
        RejectionCode::AlreadyDecided,
    );

    assert!(message.contains("expired"), "{message}");
    assert_eq!(gate.gh.writes().len(), 0);
}

#[test]
fn promise_8_a_request_that_was_edited_in_the_store_runs_nothing() {
    let mut gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let plan = plan_digest(&gate, id);
    gate.stop();
    let store = database(&gate);
    let edit =
        "UPDATE requests SET record = replace(record, 'bob', 'eve') WHERE instr(record, 'bob')";
    assert_eq!(store.execute(edit, []).unwrap(), 1);
    drop(store);
    gate.serve();

    gate.review(&["show", &id.to_string()]).exits(1);
    gate.review(&["approve", &id.to_string(), "--plan", &plan])
        .exits(1);

    assert_eq!(gate.gh.writes().len(), 0);
}

#[test]
fn promise_8_a_configuration_that_others_can_write_is_refused() {
    let gate = Gate::empty();
    gate.init();
    chmod(gate.home().join("config.toml"), 0o666);

    gate.trusted(&["serve"])
        .exits(1)
        .says("config.toml")
        .says("chmod");
}
