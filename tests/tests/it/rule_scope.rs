//! Tests how far a rule reaches: `only`, parameters and actions that are newer than the rule, and
//! the first configuration's examples.

use airlock_proto::request::State;
use airlock_tests::Gate;
use serde_json::json;

use crate::bypasses::{granted, terms};

const UPDATE: &str = "github.update_issue";
const MERGE: &str = "github.merge_pull_request";
const SHA: &str = "0123456789abcdef0123456789abcdef01234567";

fn with_rule(effect: &str, action: &str, args: &str, more: &str) -> Gate {
    let mut gate = Gate::empty();
    gate.config.rule(effect, action, args);
    gate.config.rules[0] += &format!("\n{more}");
    gate.write_config();
    gate
}

/// Checks what `explain` says of each request. One that names no repository is in acme/app.
#[track_caller]
fn assert_effects(gate: &Gate, expected: &str, requests: &[&str]) {
    for request in requests {
        let line = format!("explain --json github.{}", request.replace("SHA", SHA));
        let mut words: Vec<&str> = line.split(' ').collect();
        if !request.contains("repo=") {
            words.push("repo=acme/app");
        }
        let effect = gate.trusted(&words).success().json()["effect"].clone();
        assert_eq!(effect, expected, "{request}");
    }
}

#[test]
fn only_keeps_every_other_optional_argument_at_its_default() {
    let mut gate = with_rule("allow", UPDATE, "labels = '{bug,docs}'", "only = true");
    assert_effects(&gate, "allow", &["update_issue number=1 labels=bug"]);
    let closing = "update_issue number=1 labels=bug state=closed";
    assert_effects(&gate, "review", &[closing]);
    let explain = ["explain", UPDATE, "repo=a/b", "number=1", "labels=bug"];
    gate.trusted(&explain).says("which has `only = true`");
    gate.trusted(&[&explain[..], &["title=x"]].concat())
        .says("does not cover `title`");
    assert!(
        !gate
            .trusted(&["check"])
            .success()
            .text()
            .contains("Warning")
    );

    gate.init();
    gate.serve();
    let ledger = gate.ledger();
    let loaded = ledger.iter().rfind(|entry| entry.kind == "config_loaded");
    assert_eq!(loaded.unwrap().details["rules"][0]["only"], true);

    let gate = with_rule("allow", MERGE, "", "only = true");
    let merge = "merge_pull_request number=1 sha=SHA";
    assert_effects(
        &gate,
        "allow",
        &[&format!("{merge} method=merge queue=false")],
    );
    assert_effects(&gate, "review", &[&format!("{merge} mergeMethod=squash")]);
}

#[test]
fn only_on_another_effect_is_an_error_with_its_line() {
    let gate = with_rule("deny", UPDATE, "", "only = true");
    let text = gate.config.to_toml();
    let line = text.lines().position(|line| line == "only = true").unwrap() + 1;
    gate.trusted(&["check"])
        .exits(1)
        .says("`only` is for allow rules")
        .says(&format!("config.toml, line {line}: "));
}

#[test]
fn check_and_doctor_warn_of_a_rule_that_leaves_other_arguments_free() {
    let gate = with_rule("allow", UPDATE, "labels = 'bug'", "");
    gate.init();
    for command in ["check", "doctor"] {
        gate.trusted(&[command])
            .says("any `state`, `title`, `assignees`")
            .says("only = true");
    }
}

#[test]
fn an_allow_rule_covers_a_newer_parameter_or_value_only_by_naming_it() {
    let gate = with_rule("allow", UPDATE, "", "");
    assert_effects(
        &gate,
        "allow",
        &["update_issue number=1 state=closed assignees=bob"],
    );
    assert_effects(
        &gate,
        "review",
        &[
            "update_issue number=1 body=x",
            "update_issue number=1 state=closed stateReason=not_planned",
            "update_issue number=1 assignees=helper[bot]",
            "add_labels number=1 labels=bug",
        ],
    );
    let gate = with_rule("allow", UPDATE, "body = '*'", "");
    assert_effects(&gate, "allow", &["update_issue number=1 body=x"]);
    for (pattern, effect) in [("*", "review"), ("helper[bot]", "allow")] {
        let gate = with_rule("allow", UPDATE, &format!("assignees = '{pattern}'"), "");
        assert_effects(
            &gate,
            effect,
            &["update_issue number=1 assignees=app/helper"],
        );
    }

    let gate = with_rule("allow", MERGE, "", "");
    for extra in ["title=x", "commit_message=x", "queue=true"] {
        assert_effects(
            &gate,
            "review",
            &[&format!("merge_pull_request number=1 sha=SHA {extra}")],
        );
    }

    for (effect, args, expected) in [
        ("allow", "", "review"),
        ("allow", "permission = '*'", "review"),
        ("allow", "permission = 'custom:ops'", "allow"),
        ("deny", "permission = 'admin'", "deny"),
    ] {
        let gate = with_rule(effect, "github.add_collaborator", args, "");
        assert_effects(
            &gate,
            expected,
            &["add_collaborator user=bob permission=custom:ops"],
        );
    }
}

#[test]
fn a_bypass_does_not_cover_a_newer_parameter_that_it_does_not_name() {
    let gate = Gate::start();
    let _bypass = granted(&gate, terms(UPDATE, &[("repo", "acme/app")]));
    let state = |name: &str| {
        let sent = json!({"repo": "acme/app", "number": 1, name: "x", "reason": "Why"});
        gate.requester().create(UPDATE, sent).unwrap().state
    };
    assert_eq!(state("body"), State::Pending);
    assert_ne!(state("title"), State::Pending);
}

#[test]
fn a_deny_rule_binds_a_newer_action_with_the_same_effect() {
    let gate = with_rule("deny", UPDATE, "repo = 'acme/app', labels = 'ship'", "");
    assert_effects(
        &gate,
        "deny",
        &[
            "add_labels number=1 labels=Ship",
            "remove_label number=1 label=hold",
        ],
    );
    assert_effects(
        &gate,
        "review",
        &[
            "add_labels number=1 labels=bug",
            "remove_label repo=a/b number=1 label=ship",
        ],
    );
    let gate = with_rule("deny", UPDATE, "state = 'closed'", "");
    assert_effects(&gate, "review", &["remove_label number=1 label=hold"]);

    let gate = with_rule("deny", "github.create_repo", "repo = 'other/*'", "");
    assert_effects(&gate, "deny", &["fork org=Other", "fork"]);
    assert_effects(&gate, "review", &["fork organization=third"]);

    let gate = with_rule("deny", MERGE, "method = 'rebase'", "");
    assert_effects(
        &gate,
        "deny",
        &["merge_pull_request number=1 sha=SHA queue=true"],
    );
    assert_effects(&gate, "review", &["merge_pull_request number=1 sha=SHA"]);
}

#[test]
fn a_deny_rule_binds_the_newer_ways_to_post_to_run_and_to_ask_for_review() {
    let gate = with_rule("deny", "github.comment", "body = '*ghp_*'", "");
    let review = "review_pull_request number=1 sha=SHA event=comment";
    assert_effects(
        &gate,
        "deny",
        &[
            "reply_to_review number=1 comment=2 body=ghp_x",
            &format!("{review} body=ghp_x"),
            &format!(r#"{review} body=ok comments=[{{"path":"a","line":1,"body":"ghp_x"}}]"#),
        ],
    );
    assert_effects(&gate, "review", &[&format!("{review} body=ok")]);

    let gate = with_rule(
        "deny",
        "github.dispatch_workflow",
        "repo = 'acme/app', workflow = 'deploy.yml'",
        "",
    );
    assert_effects(&gate, "deny", &["rerun_workflow run=7"]);
    assert_effects(&gate, "review", &["rerun_workflow repo=a/b run=7"]);

    for (draft, effect) in [("draft = false", "deny"), ("draft = true", "review")] {
        let gate = with_rule("deny", "github.create_pull_request", draft, "");
        assert_effects(&gate, effect, &["mark_ready number=1"]);
    }
}

#[test]
fn repos_fences_the_destination_of_a_fork() {
    let mut gate = Gate::empty();
    gate.config.agent(
        "default",
        "actions = ['github.*']\nrepos = ['acme/*', 'forks/*', '*/site']",
    );
    gate.write_config();
    assert_effects(
        &gate,
        "review",
        &["fork organization=forks", "fork repo=acme/site"],
    );
    let fork = ["explain", "github.fork", "repo=acme/app"];
    gate.trusted(&fork).exits(1).says("Set `organization`");
    gate.trusted(&[&fork[..], &["organization=other"]].concat())
        .exits(1)
        .says("may not act on other/app");
}

#[test]
fn the_first_examples_carry_a_pull_request_and_nothing_else() {
    let gate = Gate::empty();
    gate.review(&["init", "--reviewer", "owner"]).success();
    let written = std::fs::read_to_string(gate.home().join("config.toml")).unwrap();
    std::fs::create_dir(gate.folder().join("project")).unwrap();
    let keys = [
        "[[rules",
        "agent =",
        "action =",
        "args =",
        "only =",
        "effect =",
        "workspace =",
    ];
    let is_example = |line: &&str| keys.iter().any(|key| line.starts_with(key));
    let lines: Vec<&str> = written
        .lines()
        .map(|line| line.strip_prefix("# ").filter(is_example).unwrap_or(line))
        .collect();
    gate.file(".airlock/config.toml", lines.join("\n"));
    assert!(
        !gate
            .trusted(&["check"])
            .success()
            .text()
            .contains("Warning")
    );

    let steps = [
        "push branch=agent/fix sha=SHA",
        "create_pull_request head=agent/fix base=main title=Fix body=Why draft=true",
        "add_labels number=1 labels=bug",
        "comment number=1 body=Hi",
        "request_reviewers number=1 reviewers=bob",
        "reply_to_review number=1 comment=2 body=Done",
    ];
    assert_effects(&gate, "allow", &steps);
    for step in steps {
        assert_effects(&gate, "review", &[&format!("{step} repo=acme/site")]);
    }
    assert_effects(
        &gate,
        "review",
        &[
            "push branch=main sha=SHA",
            "mark_ready number=1",
            "create_pull_request head=agent/fix base=main title=Fix",
            "create_pull_request head=other:agent/fix base=main title=Fix draft=true",
            "add_labels number=1 labels=bug labels=automerge",
            "request_reviewers number=1 reviewers=bob teams=everyone",
        ],
    );
    assert_effects(&gate, "deny", &["create_repo visibility=public", "fork"]);

    let mut allowed: Vec<&str> = lines
        .split(|line| *line == "[[rules]]")
        .filter(|rule| rule.contains(&r#"effect = "allow""#))
        .filter_map(|rule| {
            rule.iter()
                .find_map(|line| line.strip_prefix("action = \"github.")?.split('"').next())
        })
        .collect();
    let mut needed = steps.map(|step| step.split(' ').next().unwrap());
    allowed.sort_unstable();
    needed.sort_unstable();
    assert_eq!(allowed, needed);
}
