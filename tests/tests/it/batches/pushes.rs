//! Tests batches that push, with the real git and gh against the stand-in.

use airlock_proto::batch::BatchView;
use airlock_proto::message::ErrorCode::InvalidArguments;
use airlock_proto::message::Refusal;
use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::Phase::{Attention, Deciding};
use serde_json::{Value, json};

use super::{execute, ids, phases};
use crate::checks::refused;
use crate::github::state_and_verdict;
use crate::push::Project;

fn push(branch: &str, sha: &str) -> (&'static str, Value) {
    (
        "github.push",
        json!({"repo": "acme/app", "branch": branch, "sha": sha}),
    )
}

fn pull_request() -> (&'static str, Value) {
    (
        "github.create_pull_request",
        json!({"repo": "acme/app", "head": "fix", "base": "main", "title": "Fix it"}),
    )
}

fn ask(project: &Project, steps: &[(&str, Value)]) -> Result<BatchView, Refusal> {
    project.gate.requester().create_batch(steps, json!({}))
}

#[track_caller]
fn assert_all_confirmed(project: &Project, batch: &BatchView) {
    for step in execute(&project.gate, &ids(batch)) {
        assert_eq!(
            state_and_verdict(&step),
            (State::Executed, Some(Verdict::Confirmed)),
            "{step:?}"
        );
    }
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_push_and_a_pull_request_from_its_branch_take_one_approval() {
    let project = Project::start(|_| {});
    let commit = project.commit("a", "one\n");
    let batch = ask(&project, &[push("fix", "HEAD"), pull_request()]).unwrap();
    project.commit("a", "later\n");
    assert!(project.shown(batch.requests[0].id).stdout.contains("one"));

    assert_all_confirmed(&project, &batch);

    assert_eq!(project.refs(), format!("refs/heads/fix {commit}"));
    assert!(
        project
            .github
            .repo("acme/app", |repo| repo.issues[0].pull.is_some())
    );
    project.wait_until_no_pins();
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn no_pull_request_is_opened_after_a_push_that_was_rejected() {
    let project = Project::start(|_| {});
    project.commit("a", "one\n");
    let batch = ask(&project, &[push("fix", "HEAD"), pull_request()]).unwrap();
    project.github.reject_pushes("No.");

    assert_eq!(
        phases(&execute(&project.gate, &ids(&batch))),
        [Attention, Deciding]
    );

    assert!(
        project
            .github
            .repo("acme/app", |repo| repo.issues.is_empty())
    );
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_push_that_cannot_be_prepared_refuses_the_batch_and_leaves_no_copy_of_another() {
    let project = Project::start(|_| {});
    let commit = project.commit("a", "one\n");

    let batch = ask(
        &project,
        &[push("fix", &commit), push("other", &"1".repeat(40))],
    );

    refused(batch, InvalidArguments, "at step 2");
    assert_eq!(project.gate.requester().list(), []);
    project.wait_until_no_pins();
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_branch_can_be_pushed_twice_and_then_tagged() {
    let project = Project::start(|_| {});
    let first = project.commit("a", "one\n");
    let second = project.commit("a", "two\n");
    project.git(&["tag", "v1"]);
    let tag = ("github.push_tag", json!({"repo": "acme/app", "tag": "v1"}));
    let batch = ask(&project, &[push("fix", &first), push("fix", &second), tag]).unwrap();

    assert_all_confirmed(&project, &batch);

    assert_eq!(
        project.refs(),
        format!("refs/heads/fix {second}\nrefs/tags/v1 {second}")
    );
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_push_to_a_branch_that_an_earlier_step_deletes_is_shown_as_a_new_branch() {
    let project = Project::start(|_| {});
    project.commit("a", "one\n");
    project.push_directly("HEAD:refs/heads/fix");
    project.commit("b", "two\n");
    let delete = (
        "github.delete_branch",
        json!({"repo": "acme/app", "branch": "fix"}),
    );

    let batch = ask(&project, &[delete, push("fix", "HEAD")]).unwrap();

    project.shown(batch.requests[1].id).says("2 commits");
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_push_may_go_to_a_repository_that_an_earlier_step_makes() {
    let project = Project::start(|_| {});
    project.commit("a", "one\n");
    let push_to = |repo| {
        (
            "github.push",
            json!({"repo": repo, "branch": "fix", "sha": "HEAD"}),
        )
    };
    assert!(ask(&project, &[pull_request(), push_to("owner/app")]).is_err());

    let fork = ("github.fork", json!({"repo": "acme/app"}));
    let forked = ask(&project, &[fork, push_to("owner/app")]).unwrap();
    project
        .shown(forked.requests[1].id)
        .says("1 commit,")
        .says("compared with acme/app");

    let create = ("github.create_repo", json!({"repo": "acme/new"}));
    let created = ask(&project, &[create, push_to("acme/new")]).unwrap();
    project.shown(created.requests[1].id).says("2 commits");
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_repository_that_cannot_be_read_is_not_taken_for_one_that_is_yet_to_be_made() {
    let project = Project::start(|_| {});
    project.commit("a", "one\n");
    // git finds this repository, and fails to list it.
    std::fs::write(project.github.git_dir().join("packed-refs"), "damaged").unwrap();
    let create = ("github.create_repo", json!({"repo": "acme/app"}));

    let refusal = ask(&project, &[create, push("fix", "HEAD")]).unwrap_err();

    assert!(
        refusal.message.contains("could not read acme/app"),
        "{refusal:?}"
    );
}
