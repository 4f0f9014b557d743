//! Tests that a push of `HEAD` or of a branch is judged as the commit that the name stood for.

use airlock_proto::message::ErrorCode::{IdempotencyConflict, InvalidArguments};
use airlock_proto::request::State;
use airlock_tests::Gate;
use serde_json::json;

use crate::checks::refused;
use crate::push::Project;

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn every_name_of_a_commit_is_one_request_and_the_same_name_of_another_is_not() {
    let project = Project::start(|_| {});
    let first = project.commit("a", "one\n");
    project.git(&["branch", "Topic/x"]);
    project.git(&["branch", "cafe"]);
    let id = project.ask("fix", "HEAD");

    assert_eq!(project.gate.reviewer().open(id).arguments["sha"], first);
    for name in [&first, &first[..9], "head", "Topic/x", "refs/heads/cafe"] {
        assert_eq!(project.ask("fix", name), id, "{name}");
    }
    let absent = project.try_push(json!({"branch": "fix", "sha": "topic/x"}));
    refused(absent, InvalidArguments, "no commit or branch");

    project.gate.reviewer().deny(id, "No");
    assert_eq!(project.ask("fix", "HEAD"), id, "the denial stands");
    let second = project.commit("a", "two\n");
    let review = project.gate.reviewer().open(project.ask("fix", "HEAD"));
    assert_eq!(review.request.state, State::Pending);
    assert_eq!(review.arguments["sha"], second);
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_key_gives_its_request_back_after_the_push_and_never_for_another_commit() {
    let project = Project::start(|_| {});
    let head = project.commit("a", "one\n");
    project.push_directly("HEAD:refs/heads/fix");
    project.git(&["commit", "--amend", "-m", "Better"]);
    let force = json!({"branch": "fix", "sha": "HEAD", "replaces": head, "idempotency_key": "k"});
    let id = project.try_push(force.clone()).unwrap().id;
    project.execute(id);

    assert_eq!(project.try_push(force.clone()).unwrap().id, id);
    project.commit("a", "two\n");
    refused(
        project.try_push(force),
        IdempotencyConflict,
        &id.to_string(),
    );
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_rule_sees_the_commit_and_not_its_name() {
    let mut project = Project::start(|_| {});
    let allowed = project.commit("a", "one\n");
    project.git(&["branch", "good"]);
    let denied = project.commit("a", "two\n");
    let rules = &mut project.gate.config;
    rules.rule("allow", "github.push", &format!("sha = '{allowed}'"));
    rules.rule("deny", "github.push", &format!("sha = '{}'", &denied[..8]));

    project.gate.restart();

    let mut agent = project.gate.requester();
    assert_eq!(agent.get(project.ask("x", "HEAD")).state, State::Denied);
    let good = project.ask("x", "good");
    assert_eq!(agent.wait_until_final(good).state, State::Executed);
}

#[test]
fn a_rule_for_a_name_is_an_error_since_it_could_never_match() {
    let mut gate = Gate::empty();
    gate.config.rule("deny", "github.push", "sha = 'HEAD'");
    gate.write_config();

    gate.trusted(&["check"])
        .exits(1)
        .says("must be a commit's id");
}
