//! Tests `github.push_tag`.

use airlock_proto::cause::Cause;
use airlock_proto::message::ErrorCode::InvalidArguments;
use airlock_proto::request::{State, Verdict};
use airlock_tests::Gate;

use crate::checks::refused;
use crate::push::Project;

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_tag_goes_as_it_was_when_it_was_asked_for_with_its_message_shown() {
    let project = Project::start(|_| {});
    let start = project.git(&["rev-parse", "HEAD"]);
    project.git(&["tag", "light/#1"]);
    project.commit("a", "one\n");
    project.git(&["tag", "-a", "v1", "-m", "Version 1\n\nFiles\n\u{202e}"]);
    let annotated = project.git(&["rev-parse", "v1"]);
    let first = project.try_tag("v1").unwrap();
    let second = project.try_tag("light/#1").unwrap();
    project.git(&["tag", "--force", "v1", &start]);

    let shown = project.shown(first.id);
    assert!(!shown.stdout.contains('\u{202e}'));
    shown
        .says("Push tag v1 to acme/app")
        .says("│ Version 1")
        .says("│ Files")
        .says("tagger Agent <agent@example.com>")
        .says("where this tag leaves the default branch main")
        .says("Change a (Agent)")
        .says("+one");
    project
        .shown(second.id)
        .says("A light tag")
        .says("0 commits");
    for id in [first.id, second.id] {
        project.execute(id);
        let result = project.gate.requester().wait_until_final(id);
        assert_eq!(result.verification, Some(Verdict::Confirmed));
    }
    assert_eq!(
        project.refs(),
        format!("refs/tags/light/#1 {start}\nrefs/tags/v1 {annotated}")
    );
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_tag_is_never_moved_not_even_forward() {
    let project = Project::start(|_| {});
    let theirs = project.git(&["rev-parse", "HEAD"]);
    project.commit("a", "one\n");
    project.git(&["tag", "v1"]);
    let id = project.try_tag("v1").unwrap().id;
    project.push_directly(&format!("{theirs}:refs/tags/v1"));

    project.gate.reviewer().execute(id);

    let mut agent = project.gate.requester();
    assert_eq!(agent.get(id).cause, Some(Cause::AlreadyExists));
    agent.cancel(id);
    let message = refused(project.try_tag("v1"), InvalidArguments, "never moves");
    assert!(!message.contains(&theirs[..7]), "{message}");
    assert_eq!(project.refs(), format!("refs/tags/v1 {theirs}"));
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_tag_that_a_review_could_not_show_in_full_is_refused() {
    let project = Project::start(|_| {});
    project.git(&["tag", "-a", "inner", "-m", "Hidden"]);
    project.git(&["tag", "-a", "outer", "-m", "Shown", "inner"]);
    project.git(&["tag", "blob", "HEAD:README"]);
    let message = project.gate.file("message", "line\n".repeat(14_000));
    project.git(&["tag", "-a", "long", "-F", &message]);

    for (tag, cause) in [
        ("outer", "straight to a commit"),
        ("blob", "straight to a commit"),
        ("long", "64 KiB"),
        ("main", "no tag"),
    ] {
        refused(project.try_tag(tag), InvalidArguments, cause);
    }
    assert!(project.cached("pins").is_empty());
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_tag_that_was_made_anew_is_another_request() {
    let project = Project::start(|_| {});
    project.git(&["tag", "-a", "v1", "-m", "First"]);
    let first = project.try_tag("v1").unwrap().id;
    assert_eq!(project.try_tag("v1").unwrap().id, first);

    project.git(&["tag", "--force", "-a", "v1", "-m", "Second"]);

    let second = project.try_tag("v1").unwrap();
    assert!(second.id != first && second.state == State::Pending);
}

#[test]
fn rules_against_a_push_bind_a_tag() {
    for (effect, args, expected) in [
        ("deny", "repo = 'acme/app'", "deny"),
        ("review", "repo = 'acme/*'", "review"),
        ("deny", "branch = '*'", "deny"),
        ("deny", "branch = 'v1'", "deny"),
        ("deny", "sha = 'abcd*'", "deny"),
        ("deny", "repo = 'acme/other'", "allow"),
        ("deny", "branch = 'main'", "allow"),
        ("deny", "replaces = '*'", "allow"),
    ] {
        let mut gate = Gate::empty();
        gate.config
            .rule("allow", "github.push_tag", "")
            .rule(effect, "github.push", args);
        gate.write_config();
        let explain = [
            "explain",
            "--json",
            "github.push_tag",
            "repo=acme/app",
            "tag=v1",
        ];
        assert_eq!(
            gate.trusted(&explain).success().json()["effect"],
            expected,
            "{args}"
        );
    }
}
