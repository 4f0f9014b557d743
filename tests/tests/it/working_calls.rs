//! Tests that other tools' names for an argument are accepted, and that a refusal shows a call
//! that works.

use airlock_daemon::home::Home;
use airlock_daemon::policy::Settings;
use airlock_tests::{Gate, Generation};
use serde_json::{Value, json};

const OWN: &str = r#"
name = "deploy.site"
version = 1
description = "Deploy the site."
summary = "Deploy {tag}"
params.tag = { type = "string", pattern = 'v\d+\.\d+(-rc)?' }

[run]
executable = "/usr/bin/true"
argv = ["{tag}"]
"#;

fn with_every_action() -> Gate {
    let mut gate = Gate::empty();
    std::fs::create_dir(gate.workspace()).unwrap();
    let lines = format!(
        "actions = ['*']\nrepos = ['{{team,forks}}/*', 'octocat/*']\nworkspace = '{}'",
        gate.workspace().display()
    );
    gate.config
        .agent("default", &lines)
        .line("desktop.apps", "editor = ['/usr/bin/true']");
    gate.init();
    gate.serve();
    gate
}

#[track_caller]
fn call_shown(message: &str) -> Value {
    let (_, advice) = message.split_once("would be accepted").expect(message);
    serde_json::from_str(&advice[advice.find('{').unwrap()..]).unwrap()
}

#[test]
fn every_action_is_refused_with_a_call_that_is_accepted() {
    let gate = with_every_action();
    airlock_daemon::home::create_dir(&gate.home().join("actions"), 0o700).unwrap();
    gate.file(".airlock/actions/own.toml", OWN);
    gate.reload();
    // Some of the calls would run at once, so they go only through the daemon's admission.
    let settings = Settings::load(&Home::new(gate.home().canonicalize().unwrap())).unwrap();
    let mut agent = gate.requester();
    for action in settings.registry.actions() {
        let wrong = action
            .params
            .iter()
            .map(|param| (param.name.clone(), json!({"a": 1})));
        for mut sent in [json!({}), Value::Object(wrong.collect())] {
            sent["colour"] = "red".into();
            let refusal = agent.create(&action.name, sent).unwrap_err();
            let call = call_shown(&refusal.message);
            if let Err(again) = settings.admit("default", &action.name, call.as_object().unwrap()) {
                panic!("{}: {call}: {again}", action.name);
            }
        }
    }
}

#[test]
fn the_call_keeps_what_was_valid_and_names_what_was_made_up() {
    let gate = Gate::start();
    let mut mcp = gate.mcp(Generation::Handshake);
    let sent = json!({"owner": "acme", "repo": "site", "issue_number": "seven", "body": "Hi"});
    let refusal = mcp.call("github_comment", sent).unwrap_err();
    let message = refusal["message"].as_str().unwrap();
    assert!(
        message.contains("own values in `number`, `reason`"),
        "{message}"
    );
    let call = call_shown(message);
    assert_eq!([&call["repo"], &call["body"]], ["acme/site", "Hi"]);
    let request = mcp.call("github_comment", call).unwrap();

    let sent = json!({"requestId": request["id"], "waitSeconds": 0, "colour": "red"});
    let refusal = mcp.call("get_request", sent).unwrap_err();
    let call = call_shown(refusal["message"].as_str().unwrap());
    assert_eq!(mcp.call("get_request", call).unwrap()["state"], "pending");
}

#[test]
fn other_spellings_make_the_same_request_unless_they_disagree() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let mut merge = |mut sent: Value| {
        sent["sha"] = "a".repeat(40).into();
        sent["reason"] = "Why".into();
        agent.create("github.merge_pull_request", sent)
    };
    let usual = merge(json!({"repo": "acme/app", "number": 7, "method": "squash"})).unwrap();
    for sent in [
        json!({"owner": "Acme", "repo": "app", "pullNumber": 7, "merge_method": "squash"}),
        json!({"owner": "acme", "repo": "acme/app", "number": 7, "pull_number": "#7", "mergeMethod": "SQUASH"}),
    ] {
        assert_eq!(merge(sent).unwrap().id, usual.id);
    }
    for sent in [
        json!({"owner": "other", "repo": "acme/app", "number": 7}),
        json!({"repo": "acme/app", "number": 7, "pullNumber": 8}),
        json!({"repo": "acme/app", "pull_number": 7, "pullNumber": 8}),
    ] {
        assert!(merge(sent).unwrap_err().message.contains("disagrees"));
    }
}

#[test]
fn all_built_in_tools_average_under_1000_bytes() {
    let tools = with_every_action().mcp(Generation::Handshake).tools();
    let average = json!(tools).to_string().len() / tools.len();
    assert!(
        average < 1000,
        "{} tools, {average} bytes each",
        tools.len()
    );
}

#[test]
fn a_choice_that_was_cut_short_is_completed_in_the_example() {
    let sent = json!({"repo": "acme/app", "number": 1, "state": "clos", "reason": "Why"});
    let refusal = Gate::start()
        .requester()
        .create("github.update_issue", sent);
    assert!(refusal.unwrap_err().message.contains(r#""state":"closed""#));
}
