//! Pins what format 1 fixed: the digest of each plan, the sealed rows and the ledger's payloads.
//!
//! A change to a plan would void the approval that a pending request is waiting for.
//! A change to a row or a payload needs a migration, or must be a field that older rows may lack.

use std::fs;
use std::path::Path;

use airlock_daemon::home::{Home, create_dir};
use airlock_daemon::model::Prepared;
use airlock_daemon::policy::Settings;
use airlock_proto::batch::BatchId;
use airlock_proto::digest::{Digest, canonical_json};
use airlock_tests::{ADD, Authenticator, Gate, collaborator};
use regex::Regex;
use serde_json::{Value, json};

use crate::checks::database;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

const OWN_ACTION: &str = r#"
name = "deploy.restart"
description = "Restart a service."
params.service = { type = "string", pattern = "[a-z]+" }

[run]
executable = "/usr/bin/systemctl"
argv = ["restart", "{service}"]
stdin = "{service}"
env = { SYSTEMD_PAGER = "cat" }
env_files = { TOKEN = "/etc/deploy-token" }
"#;

/// Each released action with every parameter, and what was found when it was asked for.
fn released_requests() -> Vec<(&'static str, Value, Value)> {
    let pinned = json!({"pinned": {
        "pin": "00000000000000aa", "mirror": "bb", "commit": COMMIT, "head": null, "base": null,
        "commits": 1, "touches_workflows": false,
    }});
    let plain = |action, arguments| (action, arguments, json!("nothing"));
    let new_repo = json!({"visibility": "public", "description": "d"});
    vec![
        plain(
            "github.add_collaborator",
            json!({"user": "bob", "permission": "triage"}),
        ),
        plain("github.remove_collaborator", json!({"user": "bob"})),
        plain(
            "github.create_issue",
            json!({"title": "t", "body": "b", "labels": ["bug"]}),
        ),
        plain("github.comment", json!({"number": 7, "body": "b"})),
        plain(
            "github.update_issue",
            json!({"number": 7, "state": "closed", "title": "t", "labels": [], "assignees": ["bob"]}),
        ),
        plain(
            "github.create_pull_request",
            json!({"head": "fix", "base": "main", "title": "t", "body": "b", "draft": true}),
        ),
        plain(
            "github.merge_pull_request",
            json!({"number": 7, "sha": COMMIT, "method": "squash"}),
        ),
        plain(
            "github.create_release",
            json!({"tag": "v1", "target": "main", "name": "n", "body": "b", "draft": true, "prerelease": true}),
        ),
        plain("github.publish_release", json!({"release": 700})),
        plain(
            "github.dispatch_workflow",
            json!({"workflow": "ci.yml", "ref": "main", "inputs": ["a=b"]}),
        ),
        plain("github.delete_branch", json!({"branch": "agent/fix"})),
        plain("github.create_repo", new_repo.clone()),
        ("github.create_repo", new_repo, json!("own_account")),
        plain(
            "github.update_repo",
            json!({"visibility": "private", "archived": true}),
        ),
        (
            "github.push",
            json!({"branch": "fix", "sha": COMMIT}),
            pinned,
        ),
        plain("deploy.restart", json!({"service": "web"})),
    ]
}

#[test]
fn a_released_request_is_still_accepted_and_identical_to_its_twin() {
    let gate = Gate::start();
    let registry = Settings::load(&Home::new(gate.home())).unwrap().registry;
    let beyond_githubs_limit = json!({"repo": "acme/app", "title": "t".repeat(300)});
    let create_issue = registry.action("github.create_issue").unwrap();
    let stored = beyond_githubs_limit.as_object().unwrap();
    assert!(create_issue.accepts(stored, &registry));
    assert!(
        create_issue
            .plan(stored, &Prepared::Nothing, &registry.place("default"))
            .is_ok()
    );
    for (name, mut arguments, _) in released_requests() {
        arguments["repo"] = "acme/app".into();
        // This home has no own action.
        if name.starts_with("github.") {
            let action = registry.action(name).unwrap();
            assert!(
                action.accepts(arguments.as_object().unwrap(), &registry),
                "{name}"
            );
        }
    }

    let mut merge = json!({"repo": "acme/app", "number": 7, "sha": COMMIT, "method": "merge"});
    let released = Digest::of_json(&json!(["default", "github.merge_pull_request", 1, merge]));
    merge["reason"] = "It is ready.".into();
    merge["queue"] = false.into();
    gate.requester()
        .create("github.merge_pull_request", merge)
        .unwrap();
    let db = database(&gate);
    let row: String = db
        .query_row("SELECT record FROM requests", [], |row| row.get(0))
        .unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&row).unwrap()["facts"]["identity"],
        json!(released)
    );
}

fn assert_matches_golden_file(name: &str, found: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("golden")
        .join(name);
    if std::env::var_os("WRITE_GOLDEN").is_some() {
        fs::write(&path, found).unwrap();
    }
    let golden = fs::read_to_string(path).unwrap();
    for (found, golden) in found.lines().zip(golden.lines()) {
        assert_eq!(found, golden);
    }
    assert_eq!(found.lines().count(), golden.lines().count());
}

#[test]
fn every_released_request_has_the_plan_that_it_had() {
    let gate = Gate::empty();
    gate.write_config();
    create_dir(&gate.home().join("actions"), 0o700).unwrap();
    gate.file(".airlock/actions/restart.toml", OWN_ACTION);
    let registry = Settings::load(&Home::new(gate.home())).unwrap().registry;
    let mut lines = String::new();

    for (name, mut arguments, prepared) in released_requests() {
        arguments["repo"] = "acme/app".into();
        let stored: Prepared = serde_json::from_value(prepared.clone()).unwrap();
        assert_eq!(json!(stored), prepared);
        let action = registry.action(name).unwrap();
        let plan = action
            .plan(
                arguments.as_object().unwrap(),
                &stored,
                &registry.place("default"),
            )
            .unwrap();

        // The digest is that of these bytes, which name the scratch folder.
        let bytes = canonical_json(plan.credentialed().unwrap());
        assert_eq!(plan.digest(), Digest::of_bytes(&bytes));
        let text = String::from_utf8(bytes).unwrap();
        let text = text.replace(gate.folder().to_str().unwrap(), "/home/owner");
        lines += &format!("{name} version {} {text}\n", action.version);
    }

    assert_matches_golden_file("plans.txt", &lines);
}

/// Takes requests through every kind of ending that needs no outside program.
fn gate_with_a_history() -> Gate {
    let gate = Gate::with_workspace("actions = ['github.*', 'fs.*']", |config| {
        config.rule("deny", ADD, "user = 'eve'");
    });
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();

    reviewer.execute(agent.ask_to_add("ann"));
    reviewer.deny(agent.ask_to_add("bob"), "No.");
    agent.create(ADD, collaborator("eve")).unwrap();
    let withdrawn = agent.ask_to_add("dan");
    agent.cancel(withdrawn);
    agent.run("fs.write_file", json!({"path": "a", "content": "text"}));
    agent.run("fs.read_file", json!({"path": "missing"}));
    gate.gh.on_write("exit 1");
    reviewer.execute(agent.ask_to_add("fay"));
    agent.ask_to_add("gil");
    Authenticator::enrol(&mut reviewer);
    gate
}

/// Replaces what differs from run to run, and keeps every key in its place.
fn without_what_varies(gate: &Gate, text: &str) -> String {
    let patterns = [
        (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME"),
        (r"\b[0-9a-f]{64}\b", "DIGEST"),
        // A row may lack this field, but has no other form of it.
        (
            r#","timed_from":\{"boot":"[0-9a-f-]{36}","uptime_ms":\d+\}"#,
            "",
        ),
        (r"(req|ses|bat)_[0-9a-f]+", "${1}_ID"),
        (r#"(\$argon2id\$[^$]+\$[^$]+\$)[^"]+"#, "${1}HASH"),
        (r#""(secret|spent|uids)":\[[\d,]+\]"#, r#""$1":[NUMBERS]"#),
    ];
    let mut text = text.replace(gate.folder().to_str().unwrap(), "/home/owner");
    for (pattern, replacement) in patterns {
        text = Regex::new(pattern)
            .unwrap()
            .replace_all(&text, replacement)
            .into_owned();
    }
    text
}

fn stored_column(gate: &Gate, sql: &str) -> String {
    let db = database(gate);
    let mut statement = db.prepare(sql).unwrap();
    let rows = statement
        .query_map([], |row| row.get::<_, String>(0))
        .unwrap();
    let lines: String = rows.map(|row| row.unwrap() + "\n").collect();
    without_what_varies(gate, &lines)
}

#[test]
fn rows_and_payloads_are_written_as_they_were() {
    let gate = gate_with_a_history();
    let column = |sql| stored_column(&gate, sql);

    assert_matches_golden_file(
        "requests.txt",
        &column("SELECT record FROM requests ORDER BY n"),
    );
    assert_matches_golden_file("reviewers.txt", &column("SELECT record FROM reviewers"));
    assert_matches_golden_file(
        "ledger.txt",
        &column("SELECT CAST(payload AS TEXT) FROM ledger ORDER BY seq"),
    );
}

#[test]
fn a_batchs_rows_and_payloads_are_written_as_they_were() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let batch = agent.ask_to_add_all(&["ann", "bob"], json!({}));
    gate.gh.fail(403);
    gate.approve(batch.id).exits(1);
    agent.cancel(batch.requests[0].id);

    let rows = stored_column(&gate, "SELECT record FROM requests ORDER BY n");
    let payloads = stored_column(
        &gate,
        "SELECT CAST(payload AS TEXT) FROM ledger WHERE seq > 2 ORDER BY seq",
    );
    assert_matches_golden_file("batch.txt", &(rows + &payloads));
}

/// A batch has no row, so its stored steps are found only by these ids.
#[test]
fn a_batchs_id_gives_the_ids_of_steps_that_it_gave() {
    let batch: BatchId = "bat_0123456789abcdef".parse().unwrap();
    assert_matches_golden_file(
        "step_ids.txt",
        &format!("{}\n{}\n", batch.step(1), batch.step(50)),
    );
}
