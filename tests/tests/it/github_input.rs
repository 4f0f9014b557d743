//! Tests the limits that GitHub is known to have, and the names and forms that `gh` and its MCP server take.

use airlock_daemon::config::Effect::{Allow, Deny, Review};
use airlock_daemon::home::Home;
use airlock_daemon::policy::Settings;
use airlock_proto::message::ErrorCode::InvalidArguments;
use airlock_tests::Gate;
use serde_json::{Value, json};

use crate::checks::refused;
use crate::github::with_repo_and_reason;
use crate::github_actions::SHA;
use crate::values::settings;

const REPO_URL: &str = "https://github.localhost/acme/app";

fn numbered(count: usize, suffix: &str) -> Vec<String> {
    (0..count).map(|n| format!("name{n}{suffix}")).collect()
}

/// The arguments as they would be stored.
#[track_caller]
fn understood(settings: &Settings, action: &str, sent: Value) -> Value {
    let sent = with_repo_and_reason(sent);
    match settings.admit(
        "default",
        &format!("github.{action}"),
        sent.as_object().unwrap(),
    ) {
        Ok(admitted) => admitted.arguments.into(),
        Err(refusal) => panic!("{refusal}"),
    }
}

#[track_caller]
fn assert_refused_with_nothing_stored(cases: Vec<(&str, Value, &str)>) {
    let gate = Gate::start();
    let mut agent = gate.requester();
    for (action, sent, advice) in cases {
        let answer = agent.create(&format!("github.{action}"), with_repo_and_reason(sent));
        refused(answer, InvalidArguments, advice);
    }
    assert!(agent.list().is_empty());
}

#[test]
fn what_github_is_known_to_refuse_is_refused_when_it_is_asked_for() {
    let title = "é".repeat(257);
    let label = "x".repeat(51);
    assert_refused_with_nothing_stored(vec![
        ("create_issue", json!({"title": title}), "at most 256"),
        (
            "update_issue",
            json!({"number": 1, "title": title}),
            "at most 256",
        ),
        (
            "create_pull_request",
            json!({"head": "a", "base": "b", "title": title}),
            "at most 256",
        ),
        (
            "create_pull_request",
            json!({"head": "a", "base": "a", "title": "t"}),
            "the same branch",
        ),
        (
            "dispatch_workflow",
            json!({"workflow": "ci.yml", "ref": "main", "inputs": numbered(26, "=1")}),
            "at most 25",
        ),
        (
            "update_issue",
            json!({"number": 1, "assignees": numbered(11, "")}),
            "at most 10",
        ),
        (
            "create_issue",
            json!({"title": "t", "labels": [label]}),
            "at most 50",
        ),
        (
            "add_labels",
            json!({"number": 1, "labels": [label]}),
            "at most 50",
        ),
        (
            "remove_label",
            json!({"number": 1, "label": ".."}),
            "can't be",
        ),
        (
            "create_release",
            json!({"tag": "v1", "name": title}),
            "at most 255",
        ),
        (
            "create_repo",
            json!({"description": "x".repeat(351)}),
            "at most 350",
        ),
        (
            "create_repo",
            json!({"description": "One\nTwo"}),
            "one line",
        ),
        (
            "review_pull_request",
            json!({"number": 1, "sha": SHA, "event": "comment"}),
            "needs a `body`",
        ),
        (
            "update_issue",
            json!({"number": 1, "state_reason": "completed"}),
            "set to closed",
        ),
        (
            "merge_pull_request",
            json!({"number": 1, "sha": SHA, "queue": true, "method": "squash"}),
            "leave out",
        ),
        (
            "merge_pull_request",
            json!({"number": 1, "sha": SHA, "queue": true, "message": "m"}),
            "leave out",
        ),
        (
            "request_reviewers",
            json!({"number": 1, "reviewers": []}),
            "nobody would be asked",
        ),
    ]);
}

#[test]
fn what_is_just_within_githubs_limits_is_accepted() {
    let (_gate, settings) = settings();
    let issue = json!({
        "number": 1, "title": "é".repeat(256), "labels": ["é".repeat(50)], "assignees": numbered(10, ""),
    });
    understood(&settings, "update_issue", issue);
    let dispatch = json!({"workflow": "ci.yml", "ref": "main", "inputs": numbered(25, "=1")});
    understood(&settings, "dispatch_workflow", dispatch);
}

#[test]
fn a_name_means_what_it_means_to_gh() {
    let (_gate, settings) = settings();
    let pull = format!("{REPO_URL}/pull/7");
    let update = json!({
        "number": format!("{pull}/files"), "state": "closed", "state_reason": "not planned",
        "assignees": ["Helper[bot]", "app/helper", "@bob"],
    });
    let review =
        json!({"number": "acme/app#7", "sha": SHA, "event": "request-changes", "body": "b"});
    let reply = json!({"number": pull, "comment": format!("{pull}#discussion_r55"), "body": "b"});
    for (action, sent, expected) in [
        (
            "update_issue",
            update,
            json!({"number": 7, "state_reason": "not_planned", "assignees": ["helper[bot]", "helper[bot]", "bob"]}),
        ),
        (
            "review_pull_request",
            review,
            json!({"number": 7, "event": "request_changes"}),
        ),
        (
            "review_pull_request",
            json!({"number": 7, "sha": SHA, "event": "APPROVE"}),
            json!({"event": "approve"}),
        ),
        (
            "reply_to_review",
            reply,
            json!({"number": 7, "comment": 55}),
        ),
        (
            "rerun_workflow",
            json!({"run": format!("{REPO_URL}/actions/runs/99/job/3")}),
            json!({"run": 99, "failed_only": true}),
        ),
        (
            "request_reviewers",
            json!({"number": 7, "teams": "@Acme/Core"}),
            json!({"teams": ["core"]}),
        ),
        (
            "add_collaborator",
            json!({"user": "bob", "permission": "Write"}),
            json!({"permission": "push"}),
        ),
        (
            "add_collaborator",
            json!({"user": "bob", "permission": "read"}),
            json!({"permission": "pull"}),
        ),
    ] {
        let arguments = understood(&settings, action, sent);
        for (name, value) in expected.as_object().unwrap() {
            assert_eq!(arguments[name], *value, "{action}");
        }
    }
}

#[test]
fn a_name_that_cannot_mean_the_same_here_is_refused_with_the_right_form() {
    assert_refused_with_nothing_stored(vec![
        (
            "update_issue",
            json!({"number": 1, "assignees": ["@me"]}),
            "give the login itself",
        ),
        (
            "update_issue",
            json!({"number": 1, "assignees": ["@copilot"]}),
            "copilot-swe-agent[bot]",
        ),
        (
            "add_collaborator",
            json!({"user": "bob", "permission": "auditor"}),
            "custom:NAME",
        ),
        (
            "request_reviewers",
            json!({"number": 1, "reviewers": ["acme/core"]}),
            "`teams`",
        ),
        (
            "request_reviewers",
            json!({"number": 1, "teams": ["other/core"]}),
            "the repository's owner",
        ),
        (
            "mark_ready",
            json!({"number": format!("{REPO_URL}-fork/pull/7")}),
            "in `repo`",
        ),
        (
            "mark_ready",
            json!({"number": "https://example.com/acme/app/pull/7"}),
            "in `repo`",
        ),
        (
            "rerun_workflow",
            json!({"run": format!("{REPO_URL}/pull/7")}),
            "that very thing",
        ),
    ]);
}

#[test]
fn line_comments_are_read_however_they_were_sent() {
    let (_gate, settings) = settings();
    let review =
        |comments| json!({"number": 1, "sha": SHA, "event": "approve", "comments": comments});
    let comment = json!({"path": "a.rs", "line": "7", "body": "One, two", "side": ""});
    let as_text = comment.to_string();
    for sent in [
        json!([comment]),
        comment.clone(),
        json!(as_text),
        json!([as_text]),
        json!(format!("[{as_text}]")),
    ] {
        assert_eq!(
            understood(&settings, "review_pull_request", review(sent))["comments"],
            json!([{"path": "a.rs", "line": 7, "body": "One, two"}])
        );
    }
    let long = json!({"path": "a.rs", "line": 1, "body": "x".repeat(40_000)});
    assert_refused_with_nothing_stored(vec![
        (
            "review_pull_request",
            review(json!(["Nice"])),
            "an object with path, line, body, side",
        ),
        (
            "review_pull_request",
            review(json!([{"path": "a.rs", "body": "b"}])),
            "`line` is required",
        ),
        (
            "review_pull_request",
            review(json!([{"position": 3}])),
            "has no field",
        ),
        (
            "review_pull_request",
            review(json!([long, long])),
            "characters in all",
        ),
    ]);
}

#[test]
fn no_new_spelling_slips_past_a_denial_or_widens_an_allowance() {
    let mut gate = Gate::empty();
    gate.config
        .rule("allow", "github.add_collaborator", "user = 'ann'")
        .rule(
            "deny",
            "github.add_collaborator",
            "user = 'ann', permission = '{push,admin}'",
        )
        .rule(
            "allow",
            "github.add_collaborator",
            "user = 'bob', permission = '[!a]*'",
        )
        .rule(
            "allow",
            "github.add_collaborator",
            "user = 'cy', permission = 'custom:auditor'",
        )
        .rule("allow", "github.update_issue", "assignees = 'helper[bot]'")
        .rule("deny", "github.update_issue", "assignees = 'eve'")
        .rule("deny", "github.update_issue", "number = 9");
    gate.write_config();
    let settings = Settings::load(&Home::new(gate.home())).unwrap();
    let role = |user, role| {
        (
            "add_collaborator",
            json!({"user": user, "permission": role}),
        )
    };
    let assign = |login| ("update_issue", json!({"number": 1, "assignees": [login]}));
    let by_link = json!({"number": format!("{REPO_URL}/issues/9"), "state": "closed"});

    for ((action, sent), effect) in [
        (role("ann", "read"), Allow),
        (role("ann", "write"), Deny),
        (role("ann", "custom:Admin"), Deny),
        (role("ann", "custom:auditor"), Deny),
        (role("bob", "custom:auditor"), Review),
        (role("cy", "custom:Auditor"), Allow),
        (assign("app/helper"), Allow),
        (assign("helperb"), Review),
        (assign("eve[bot]"), Deny),
        (("update_issue", by_link), Deny),
    ] {
        let sent = with_repo_and_reason(sent);
        let admitted = settings.admit(
            "default",
            &format!("github.{action}"),
            sent.as_object().unwrap(),
        );
        assert!(admitted.unwrap().ruling.effect == effect, "{sent}");
    }
}
