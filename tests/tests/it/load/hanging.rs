//! A daemon that is suspended, and approvals while GitHub hangs.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};

use airlock_proto::cause::Cause;
use airlock_proto::request::{RequestId, State};
use airlock_tests::{Gate, Process, Signal, run};
use serde_json::json;

use crate::own_actions::serving;

const AT_ONCE: usize = 8;

#[test]
fn commands_give_up_on_a_suspended_daemon_but_wait_for_a_slow_run() {
    let [suspended, slow] = [Gate::start(), Gate::start()];
    let approving = |gate: &Gate| {
        let id = gate.requester().ask_to_add("bob").to_string();
        let shown = gate.show(&id);
        let hold = gate.gh.hold();
        let plan = shown["plan_digest"].as_str().unwrap();
        let command = Process::spawn(&mut gate.review_command(&["approve", &id, "--plan", plan]));
        hold.wait_until_started();
        (command, hold)
    };
    // This one begins first, so it has waited longest when the others give up.
    let (patient, slow_run) = approving(&slow);
    let (cut_off, _run) = approving(&suspended);

    suspended.daemon().signal(Signal::STOP);
    let list = Process::spawn(&mut suspended.review_command(&["list"]));
    suspended.airlock(&["status"]).says("stopped answering");

    for command in [list, cut_off] {
        command
            .finish()
            .exits(1)
            .says("has not answered")
            .says("kill -CONT");
    }
    slow_run.release();
    patient.finish().success();
}

/// A `gh` whose writes hang until they are let go.
struct Hanging {
    started: BufReader<File>,
    release: File,
}

impl Hanging {
    fn new(gate: &Gate) -> Self {
        let [started, release] = ["started", "release"].map(|name| {
            let pipe = gate.gh.folder().join(name);
            run(gate.program("mkfifo").arg(&pipe)).success();
            File::options().read(true).write(true).open(pipe).unwrap()
        });
        gate.gh
            .on_write(r#"echo >"$here/started"; read -r _ <"$here/release"; reply 201"#);
        Self {
            started: BufReader::new(started),
            release,
        }
    }

    /// Approves requests one by one, and waits until as many run as may.
    fn approve(&mut self, gate: &Gate, count: usize) -> Vec<RequestId> {
        let mut agent = gate.requester();
        let mut reviewer = gate.reviewer();
        let ids: Vec<_> = (0..count)
            .map(|n| agent.ask_to_add(&format!("user{n}")))
            .collect();
        for id in &ids {
            reviewer.approve(*id);
        }
        for _ in 0..AT_ONCE {
            self.started.read_line(&mut String::new()).unwrap();
        }
        ids
    }
}

fn children(gate: &Gate) -> usize {
    airlock_daemon::os::children_of(gate.daemon().pid()).count()
}

#[test]
fn fifty_approvals_run_a_few_at_a_time_and_hold_up_no_other_program() {
    let gate = serving(
        "name = 'own.other'\ndescription = 'Do nothing.'\nrun = { executable = '/bin/true', argv = [] }",
    );
    let mut gh = Hanging::new(&gate);
    let mut agent = gate.requester();

    let ids = gh.approve(&gate, 50);

    let other = agent
        .create("own.other", json!({"reason": "Why not"}))
        .unwrap()
        .id;
    assert_eq!(
        gate.reviewer().execute(other).request.state,
        State::Executed
    );
    assert_eq!(
        (children(&gate), gate.gh.writes().len()),
        (AT_ONCE, AT_ONCE)
    );

    gh.release.write_all(&[b'\n'; 50]).unwrap();
    for id in ids {
        assert_eq!(agent.wait_until_final(id).state, State::Executed);
    }
    assert_eq!(gate.gh.writes().len(), 50);
}

#[test]
fn an_approval_that_still_waits_at_a_stop_is_known_not_to_have_started() {
    let mut gate = Gate::start();
    let mut gh = Hanging::new(&gate);
    let ids = gh.approve(&gate, AT_ONCE + 1);

    gate.restart();

    let mut agent = gate.requester();
    let not_started = ids
        .iter()
        .filter(|id| agent.get(**id).cause == Some(Cause::NotStarted));
    assert_eq!((not_started.count(), gate.gh.writes().len()), (1, AT_ONCE));
}

#[test]
fn an_approval_waits_for_a_turn_no_longer_than_its_time_limit_and_stays_open() {
    let mut gate = Gate::start_with(|config| config.timeout_seconds = 600);
    let mut gh = Hanging::new(&gate);
    let running = gh.approve(&gate, AT_ONCE);
    gate.config.timeout_seconds = 1;
    gate.reload();
    let mut agent = gate.requester();

    let late = gate.reviewer().execute(agent.ask_to_add("late"));

    assert_eq!(late.attempts[0].cause, Some(Cause::NotStarted));
    assert!(!late.request.state.is_final());
    gh.release.write_all(&[b'\n'; AT_ONCE]).unwrap();
    for id in running {
        agent.wait_until_final(id);
    }
    assert_eq!(gate.gh.writes().len(), AT_ONCE);
}

#[test]
fn a_burst_of_a_hundred_quick_approvals_all_run() {
    let gate = Gate::start_with(|config| _ = config.limit("max_pending", 100));
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let ids: Vec<_> = (0..100)
        .map(|n| agent.ask_to_add(&format!("user{n}")))
        .collect();

    for id in &ids {
        reviewer.approve(*id);
    }

    for id in ids {
        assert_eq!(agent.wait_until_final(id).state, State::Executed);
    }
}
