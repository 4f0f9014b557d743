//! Tests how an agent asks for a batch and follows it, with `airlock-mcp` and `airlock`.

use std::fs;

use airlock_proto::batch::BatchView;
use airlock_proto::request::{RequestId, State, Verdict};
use airlock_tests::github::git;
use airlock_tests::{ADD, Gate, Generation, Output, Process, run};
use serde_json::{Value, json};

use crate::github_actions::{DRAFT_RELEASE, add_sample_data};
use crate::push_sources::{OwnCheckout, commit};

/// Steps that add each of these users.
pub fn adding(users: &[&str]) -> Value {
    let step = |user| json!({"action": ADD, "arguments": {"repo": "acme/app", "user": user}});
    users.iter().map(step).collect()
}

pub fn step_ids(batch: &BatchView) -> Vec<RequestId> {
    batch.requests.iter().map(|step| step.id).collect()
}

fn states(batch: &BatchView) -> Vec<State> {
    batch.requests.iter().map(|step| step.state).collect()
}

#[track_caller]
pub fn batch_in(result: Value) -> BatchView {
    serde_json::from_value(result.clone()).unwrap_or_else(|_| panic!("not a batch: {result}"))
}

fn ask(gate: &Gate, content: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    let file = gate.file("steps.json", content);
    gate.airlock(&[&["batch", &file, "--reason", "New hires"], flags].concat())
}

#[track_caller]
fn ask_to_add(gate: &Gate, users: &[&str]) -> BatchView {
    batch_in(
        ask(gate, adding(users).to_string(), &["--json"])
            .success()
            .json(),
    )
}

/// Runs `airlock batch --wait`, and approves all of it.
fn approved_while_waiting(gate: &Gate, users: &[&str], flags: &[&str]) -> Output {
    let file = gate.file("steps.json", adding(users).to_string());
    let mut command = gate.command("airlock");
    command.args(["batch", &file, "--reason", "New hires", "--wait"]);
    let waiting = Process::spawn(command.args(flags));
    waiting.wait_for_stderr("the wait to begin", |said| said.find("waiting"));
    let steps = gate.requester().list().into_iter().take(users.len()).rev();
    let ids: Vec<RequestId> = steps.map(|step| step.id).collect();
    gate.reviewer().approve_together(&ids).unwrap();
    waiting.finish()
}

#[test]
fn a_waiting_call_returns_every_step_after_one_approval() {
    for generation in Generation::BOTH {
        let gate = Gate::start();
        let mut mcp = gate.mcp(generation);
        let mut reviewer = gate.reviewer();
        reviewer.wait_for("the overview", |_| Some(()));

        let sent = json!({"steps": adding(&["bob", "eve"]), "reason": "New hires"});
        let call = mcp.begin("request_batch", sent);
        let ids = reviewer.wait_for("both steps", |_| {
            let steps = gate.requester().list().into_iter().rev();
            Some(steps.map(|step| step.id).collect::<Vec<_>>()).filter(|ids| !ids.is_empty())
        });
        assert!(gate.gh.writes().is_empty());
        reviewer.approve_together(&ids).unwrap();

        let result = mcp.result(call)["structuredContent"].clone();
        assert_eq!(result["requests"][1]["batch"], result["id"]);
        assert_eq!(states(&batch_in(result)), [State::Executed; 2]);
        assert_eq!(gate.gh.writes().len(), 2);
    }
}

#[test]
fn the_tools_that_follow_a_request_take_a_batch() {
    let gate = Gate::start();
    let mut mcp = gate.mcp(Generation::Handshake);
    let sent = json!({"steps": adding(&["bob", "eve", "joe"]), "reason": "New hires"});
    let batch = batch_in(mcp.call("request_batch", sent.clone()).unwrap());
    assert!(
        batch.next.contains("No reviewer is online"),
        "{}",
        batch.next
    );
    assert_eq!(
        batch_in(mcp.call("request_batch", sent).unwrap()).id,
        batch.id
    );

    gate.reviewer().execute(batch.requests[0].id);
    let seen = mcp.call(
        "get_request",
        json!({"batch_id": batch.id, "wait_seconds": 0}),
    );
    assert_eq!(
        states(&batch_in(seen.unwrap())),
        [State::Executed, State::Pending, State::Pending]
    );
    let withdrawn = mcp.call("cancel_request", json!({"id": batch.id}));
    assert_eq!(
        states(&batch_in(withdrawn.unwrap())),
        [State::Executed, State::Cancelled, State::Cancelled]
    );

    let unknown = mcp.call("get_request", json!({"id": "bat_0123456789abcdef"}));
    assert_eq!(unknown.unwrap_err()["code"], "unknown_request");
}

#[test]
fn the_tool_is_offered_to_an_agent_whose_actions_can_be_steps() {
    let offered = |gate: Gate| {
        let mut tools = gate.mcp(Generation::Handshake).tools().into_iter();
        tools.find(|tool| tool["name"] == "request_batch")
    };

    let tool = offered(Gate::start()).unwrap();
    let options = tool["inputSchema"]["properties"].as_object().unwrap();
    assert_eq!(options.len(), 6, "{tool}");
    assert!(
        tool["description"]
            .as_str()
            .unwrap()
            .contains("whenever you know several steps")
    );
    assert_eq!(
        offered(Gate::with_workspace("actions = ['fs.*']", |_| {})),
        None
    );
}

#[test]
fn steps_are_read_however_a_model_writes_them() {
    let gate = Gate::start();
    let mut mcp = gate.mcp(Generation::Handshake);
    let mut ask = |steps: Value| {
        let sent = json!({"steps": steps, "reason": "New hires", "independent": "false"});
        batch_in(mcp.call("request_batch", sent).unwrap()).id
    };
    let usual = adding(&["bob", "eve"]);
    let bob = &usual[0]["arguments"];
    let id = ask(usual.clone());

    assert_eq!(ask(usual.to_string().into()), id);
    for first in [
        json!({"action": "github_add_collaborator", "arguments": bob.to_string()}),
        json!({"tool": "mcp__airlock__github_add_collaborator", "args": bob, "note": null}),
        json!({"Action": " mcp_airlock_github_add_collaborator", "parameters": bob}),
        usual[0].to_string().into(),
    ] {
        assert_eq!(ask(json!([first, usual[1]])), id, "{first}");
    }
}

#[test]
fn one_wrong_step_is_named_and_nothing_is_stored() {
    let gate = Gate::start();
    let mut mcp = gate.mcp(Generation::Handshake);
    let good = &adding(&["bob"])[0];
    for (steps, text) in [
        (json!(null), "must be a JSON list"),
        (json!([good]), "2 to 50 steps"),
        (json!([good, 7]), "step 2 is not an object"),
        (json!([good, {"arguments": {}}]), "step 2 has no `action`"),
        (
            json!([good, {"action": [ADD]}]),
            "step 2 has an `action` that must",
        ),
        (json!([good, {"action": ADD, "tool": "x"}]), "twice"),
        (
            json!([good, {"action": ADD, "arguments": []}]),
            "step 2 has `arguments` that",
        ),
        (
            json!([good, {"action": ADD, "user": "eve"}]),
            r#"step 2 has "user""#,
        ),
        (
            json!([good, {"action": ADD, "source": {}}]),
            r#"step 2 has "source""#,
        ),
        (json!([good, {"action": ADD}]), "at step 2"),
    ] {
        let sent = json!({"steps": steps, "reason": "New hires"});
        let refusal = mcp.call("request_batch", sent).unwrap_err();
        assert_eq!(refusal["code"], "invalid_arguments", "{refusal}");
        assert!(
            refusal["message"].as_str().unwrap().contains(text),
            "{refusal}"
        );
    }
    let refusal = mcp
        .call("request_batch", json!({"reason": "None"}))
        .unwrap_err();
    assert!(refusal.to_string().contains("`steps` is required"));
    assert_eq!(gate.requester().list(), []);
}

#[test]
fn the_steps_may_come_from_a_windows_file_or_standard_input() {
    let gate = Gate::start();
    let batch = ask_to_add(&gate, &["bob", "eve"]);
    let pretty = format!("{:#}\n", adding(&["bob", "eve"]));

    ask(
        &gate,
        format!("\u{feff}{}", pretty.replace('\n', "\r\n")),
        &[],
    )
    .success()
    .says(&batch.id.to_string())
    .says(&format!("wait with `airlock wait {}`.", batch.id));

    let mut piped = Process::spawn(
        gate.command("airlock")
            .args(["batch", "-", "--reason", "Why"]),
    );
    piped.write(pretty);
    piped.finish().success().says(&batch.id.to_string());
    assert_eq!(gate.requester().list().len(), 2);
}

#[test]
fn a_file_that_holds_no_steps_is_refused_with_what_is_wrong() {
    let gate = Gate::start();
    let cases: [(&[u8], &str); 5] = [
        (b"", "is not JSON"),
        (b"[\n{,]", "line 2"),
        (b"\xff\xfe[\0]\0", "not UTF-8"),
        (br#"{"steps": []}"#, "must be a JSON list"),
        (b"[]", "2 to 50 steps"),
    ];
    for (content, text) in cases {
        ask(&gate, content, &[]).exits(1).says(text);
    }
    gate.airlock(&["batch", "missing.json"])
        .exits(1)
        .says("can't be read");
    assert_eq!(gate.requester().list(), []);
}

#[test]
fn wait_follows_a_batch_through_a_restart_and_succeeds_once_every_step_has_run() {
    let mut gate = Gate::start();
    let batch = ask_to_add(&gate, &["bob", "eve"]);
    let id = batch.id.to_string();
    let waiting = Process::spawn(gate.command("airlock").args(["wait", &id, "--json"]));
    let watching = Process::spawn(gate.command("airlock").args(["status", &id, "--watch"]));
    waiting.wait_for_stderr("the wait to begin", |said| said.find("waiting"));
    gate.airlock(&["status"])
        .says(&format!("step 2 of 2 in {id}"));

    gate.reviewer().execute(batch.requests[0].id);
    gate.restart();
    gate.reviewer().execute(batch.requests[1].id);

    let ended = batch_in(waiting.finish().success().json());
    assert_eq!(states(&ended), [State::Executed; 2]);
    watching
        .finish()
        .success()
        .says("All 2 steps were executed");
}

#[test]
fn a_batch_that_was_denied_or_only_partly_withdrawn_fails_its_command() {
    let gate = Gate::start();
    let denied = ask_to_add(&gate, &["bob", "eve"]);
    gate.reviewer()
        .deny(denied.requests[0].id, "Not\u{1b}[2J bob");
    gate.airlock(&["wait", &denied.id.to_string()])
        .exits(1)
        .says(r"Not\u{001b}[2J bob")
        .says("cancelled (earlier_step)");
    ask(&gate, adding(&["bob", "eve"]).to_string(), &[])
        .exits(1)
        .says("denied");

    let untouched = ask_to_add(&gate, &["ann", "joe"]);
    gate.airlock(&["cancel", &untouched.id.to_string()])
        .success();

    let begun = ask_to_add(&gate, &["kim", "lee"]);
    let first = begun.requests[0].id;
    gate.reviewer().execute(first);
    gate.airlock(&["cancel", &begun.id.to_string()])
        .exits(1)
        .says(&format!("{first} is already executed"));
    assert_eq!(
        gate.requester().get(begun.requests[1].id).state,
        State::Cancelled
    );
}

#[test]
fn the_wait_flag_ends_once_no_step_can_still_run() {
    let gate = Gate::start();
    gate.gh
        .on_write(r#"case "$*" in *bob*) reply 422; exit 1;; esac; reply 201"#);

    let in_turn = approved_while_waiting(&gate, &["bob1", "ann"], &["--json"]).exits(1);
    assert_eq!(
        states(&batch_in(in_turn.json())),
        [State::Approved, State::Pending]
    );

    let flags = ["--independent", "--json"];
    let independent = approved_while_waiting(&gate, &["bob2", "eve"], &flags).exits(1);
    assert_eq!(
        states(&batch_in(independent.json())),
        [State::Approved, State::Executed]
    );

    approved_while_waiting(&gate, &["joe", "kim"], &[]).success();
}

#[test]
#[ignore = "needs git and gh"]
fn each_push_and_upload_is_sent_from_its_own_path() {
    let own = OwnCheckout::start(|_| {});
    let (github, gate) = (&own.github, &own.gate);
    add_sample_data(github);
    let origin = github.git_dir();
    let mut heads = Vec::new();
    for name in ["one", "two"] {
        git(gate.folder(), &["clone", &origin.to_string_lossy(), name]);
        heads.push(commit(&gate.folder().join(name), "notes.txt", name));
    }
    let push = |path| json!({"action": "github.push", "arguments": {"repo": "acme/app", "branch": path, "sha": "HEAD", "path": path}});
    let upload = |name| json!({"action": "github_upload_asset", "arguments": {"repo": "acme/app", "release": DRAFT_RELEASE, "name": name, "path": format!("{name}/notes.txt")}});
    let steps = json!([
        adding(&["bob"])[0],
        push("one"),
        upload("two"),
        push("two"),
        upload("one")
    ]);

    let mut missing = steps.clone();
    missing[4] = upload("three");
    ask(gate, missing.to_string(), &[])
        .exits(1)
        .says("at step 5");
    assert_eq!(gate.requester().list(), []);

    let batch = batch_in(ask(gate, steps.to_string(), &["--json"]).success().json());
    for name in ["one", "two"] {
        fs::remove_dir_all(gate.folder().join(name)).unwrap();
    }
    gate.reviewer().approve_together(&step_ids(&batch)).unwrap();

    let ended = run(gate
        .command("airlock")
        .args(["wait", &batch.id.to_string(), "--json"]));
    for step in batch_in(ended.success().json()).requests {
        assert_eq!(step.verification, Some(Verdict::Confirmed), "{step:?}");
    }
    assert_eq!(git(&origin, &["rev-parse", "one", "two"]), heads.join("\n"));
    let assets = github.repo("acme/app", |repo| repo.assets.clone());
    let contents: Vec<_> = assets.iter().map(|asset| &asset.content[..]).collect();
    assert_eq!(contents, [b"two", b"one"]);
}
