//! Measures how long one call takes.

use airlock_proto::message::{Answer, Ask};
use airlock_proto::request::State;
use airlock_proto::reviewer::Command as Decision;
use airlock_tests::Gate;
use airlock_tests::github::GitHub;

use crate::client::{BareStore, Lines, raise_limits, run_bare};
use crate::timing::{compare, target, timed};

pub fn start() {
    let gate = Gate::start();
    let mut cat = || Lines::time_to_greet(&mut gate.program("/bin/cat"));
    let mut ours = || Lines::time_to_greet(&mut gate.command("airlock-mcp"));
    let medians = compare(
        300,
        &mut [("/bin/cat", &mut cat), ("airlock-mcp", &mut ours)],
    );
    target(medians[1], medians[0] * 3);
}

pub fn create() {
    let gate = Gate::start_with(raise_limits);
    let bare = BareStore::new(gate.folder());
    let mut mcp = Lines::connect(&mut gate.command("airlock-mcp"));
    compare(
        1500,
        &mut [
            ("one bare commit", &mut || bare.commit()),
            ("create", &mut || mcp.create()),
        ],
    );
}

pub fn with_a_note() -> Gate {
    let gate = Gate::with_workspace("actions = ['fs.read_file']", raise_limits);
    gate.file("workspace/note", "Hello\n");
    gate
}

pub fn local_call() {
    let gate = with_a_note();
    let bare = BareStore::new(gate.folder());
    let mut mcp = Lines::connect(&mut gate.command("airlock-mcp"));
    let mut twice = || bare.commit() + bare.commit();
    compare(
        1500,
        &mut [
            ("two bare commits", &mut twice),
            ("fs.read_file", &mut || mcp.read_file()),
        ],
    );
}

pub fn decision() {
    let github = GitHub::start();
    let gate = Gate::start_with(|config| {
        github.configure(config);
        raise_limits(config);
    });
    let bare = BareStore::new(gate.folder());
    let mut reviewer = gate.reviewer();
    let mut count = 0;
    let plan = reviewer
        .open(gate.requester().ask_to_add("bare"))
        .plan
        .unwrap();
    let mut alone = || timed(|| run_bare(&gate, &plan)) + bare.commit() + bare.commit();
    let mut approved = || {
        count += 1;
        let mut agent = gate.requester();
        let mut watcher = gate.requester();
        let id = agent.ask_to_add(&format!("user-{count}"));
        let binding = reviewer.read(id);
        watcher.call(Ask::Watch).unwrap();
        let took = timed(|| {
            reviewer.call(Decision::approve(id, binding)).unwrap();
            while agent.get(id).state != State::Executed {
                assert!(matches!(watcher.receive(), Some(Answer::Event(_))));
            }
        });
        // Wait for the verifier, so that its work is not timed as part of the next round.
        agent.wait_until_final(id);
        took
    };
    let medians = compare(
        200,
        &mut [
            ("gh and two bare commits", &mut alone),
            ("decision to executed", &mut approved),
        ],
    );
    target(medians[1], medians[0].mul_f64(1.05));
}
