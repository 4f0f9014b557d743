//! Checks that a result's `next` claims no more than its state proves.

use airlock_proto::request::{RequestId, RequestView};
use airlock_proto::reviewer::Command;
use airlock_tests::{Gate, Requester};
use serde_json::json;

use crate::commands::with_commands;
use crate::local_files::{put, with_files};

#[track_caller]
fn advises(request: RequestView, start: &str) {
    assert!(request.next.starts_with(start), "{request:?}");
}

fn ask(agent: &mut Requester, action: &str, path: &str) -> RequestId {
    agent.create(action, json!({"path": path})).unwrap().id
}

#[test]
fn on_a_credentialed_request() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let [withdrawn, denied, ran, failed] =
        ["ann", "bob", "cy", "di"].map(|user| agent.ask_to_add(user));
    advises(agent.get(ran), "Not run. No reviewer is online");
    reviewer.call(Command::Watch).unwrap();
    advises(agent.get(ran), "Not run. Waiting for a reviewer");

    advises(agent.cancel(withdrawn), "Not run. It was withdrawn");
    reviewer.deny(denied, "No.");
    advises(agent.get(denied), "Not run. It was denied");
    gate.gh.on_read("reply 503; exit 1");
    reviewer.execute(ran);
    advises(
        agent.get(ran),
        "The command succeeded; the effect is unverified",
    );
    gate.gh.fail(500);
    reviewer.execute(failed);
    advises(
        agent.get(failed),
        "Not known to have run, but it may have taken effect",
    );
    gate.review(&["close", &failed.to_string()]).success();
    advises(
        agent.get(failed),
        "No more attempts; it may or may not have taken effect",
    );
}

#[test]
fn on_a_file_action() {
    let gate = with_files(|_| {});
    put(&gate, "a", "");
    let mut agent = gate.requester();
    let [read, missing] = ["a", "b"].map(|path| ask(&mut agent, "fs.read_file", path));
    let delete = ask(&mut agent, "fs.delete", "a");

    advises(agent.wait_until_final(read), "Done: see result");
    advises(
        gate.requester().get(read),
        "Done. Its output is kept only for the session that asked",
    );
    advises(agent.wait_until_final(missing), "It did not succeed");
    advises(agent.cancel(delete), "Not run. It was cancelled");
}

#[test]
#[ignore = "needs bubblewrap"]
fn on_a_command_that_was_stopped() {
    let gate = with_commands(|_| {});
    let mut agent = gate.requester();
    let id = agent
        .create(
            "shell.run",
            json!({"command": "sleep 600", "wait_seconds": 0}),
        )
        .unwrap()
        .id;

    agent.cancel(id);

    advises(
        agent.wait_until_final(id),
        "It was stopped, and may have done part of its work",
    );
}
