//! Tests `replaces`, which is a force with a lease on one head.

use airlock_proto::cause::Cause;
use airlock_proto::message::ErrorCode::InvalidArguments;
use airlock_proto::request::{State, Verdict};
use serde_json::{Value, json};

use crate::bypasses::{granted, terms};
use crate::checks::refused;
use crate::push::Project;

fn force(branch: &str, replaces: &str) -> Value {
    json!({"branch": branch, "sha": "HEAD", "replaces": replaces})
}

/// Puts a commit on the branch, amends it in the checkout, and returns the old head.
fn amended(project: &Project, branch: &str) -> String {
    let head = project.commit("a", "one\n");
    project.push_directly(&format!("HEAD:refs/heads/{branch}"));
    project.git(&["commit", "--amend", "-m", "A better message"]);
    head
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_rewritten_branch_is_refused_with_replaces_which_shows_what_goes_and_works() {
    let project = Project::start(|_| {});
    let ours = project.commit("a", "one\n");
    project.commit("theirs", "A colleague's work\n");
    let author = "--author=Dana <dana@example.com>";
    project.git(&["commit", "--amend", "--no-edit", author]);
    let head = project.git(&["rev-parse", "HEAD"]);
    project.push_directly("HEAD:refs/heads/fix");
    project.git(&["reset", "--hard", "HEAD~2"]);
    let new = project.commit("a", "two\n");

    let plain = project.try_push(json!({"branch": "fix", "sha": "HEAD"}));
    let message = refused(plain, InvalidArguments, "`replaces`");
    assert!(!message.contains(&head[..7]), "{message}");
    let id = project.try_push(force("fix", &head)).unwrap().id;

    let changes = project.gate.reviewer().open(id).changes.unwrap();
    let removed: Vec<&str> = changes.removed.iter().map(|row| &*row.label).collect();
    assert_eq!(removed, [&ours[..10], &head[..10]]);
    project
        .shown(id)
        .says(&format!("Force-push {} over {}", &new[..10], &head[..10]))
        .says("It takes 2 commits off the branch")
        .says("Change theirs (Dana)")
        .says("theirs (deleted)")
        .says("-one")
        .says("+two")
        .says(&format!("--force-with-lease=refs/heads/fix:{head}"));
    project.execute(id);
    assert_eq!(project.refs(), format!("refs/heads/fix {new}"));
    let result = project.gate.requester().wait_until_final(id);
    assert_eq!(result.verification, Some(Verdict::Confirmed));
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_lease_whose_branch_has_moved_changes_nothing() {
    let project = Project::start(|_| {});
    let head = amended(&project, "fix");
    let id = project.try_push(force("fix", &head)).unwrap().id;
    let tree = format!("{head}^{{tree}}");
    let theirs = project.git(&["commit-tree", &tree, "-p", &head, "-m", "Theirs"]);
    project.push_directly(&format!("{theirs}:refs/heads/fix"));

    project.gate.reviewer().execute(id);

    let mut agent = project.gate.requester();
    assert_eq!(agent.get(id).cause, Some(Cause::HeadMoved));
    agent.cancel(id);
    for branch in ["fix", "absent"] {
        let again = project.try_push(force(branch, &head));
        let message = refused(again, InvalidArguments, "head_moved");
        assert!(!message.contains(&theirs[..7]), "{message}");
    }
    assert_eq!(project.refs(), format!("refs/heads/fix {theirs}"));
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn the_default_branch_is_never_forced_and_a_head_is_never_guessed_by_its_start() {
    let project = Project::start(|_| {});
    let head = amended(&project, "trunk");
    let default = ["symbolic-ref", "HEAD", "refs/heads/trunk"];
    airlock_tests::github::git(&project.github.git_dir(), &default);

    refused(
        project.try_push(force("trunk", &head)),
        InvalidArguments,
        "default branch",
    );
    let plain = project.try_push(json!({"branch": "trunk", "sha": "HEAD"}));
    assert!(!refused(plain, InvalidArguments, "merge or rebase").contains("`replaces`"));
    refused(
        project.try_push(force("fix", &head[..12])),
        InvalidArguments,
        "full id",
    );
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn no_released_rule_or_bypass_lets_a_force_or_a_tag_through() {
    let project = Project::start(|config| {
        config
            .rule("allow", "github.push", "")
            .rule("allow", "github.push", "branch = '*', sha = '*'")
            .rule("allow", "github.push", "branch = 'mine/*', replaces = '*'");
    });
    let _reviewer = granted(&project.gate, terms("github.push", &[("repo", "acme/app")]));
    let head = amended(&project, "agent/x");
    project.push_directly(&format!("{head}:refs/heads/mine/x"));
    project.git(&["tag", "v1"]);

    let forced = project.try_push(force("agent/x", &head)).unwrap();
    let tagged = project.try_tag("v1").unwrap();
    let named = project.try_push(force("mine/x", &head)).unwrap();

    assert_eq!(
        (forced.state, tagged.state),
        (State::Pending, State::Pending)
    );
    let named = project.gate.requester().wait_until_final(named.id);
    assert_eq!(named.state, State::Executed);
    let new = project.git(&["rev-parse", "HEAD"]);
    assert_eq!(
        project.refs(),
        format!("refs/heads/agent/x {head}\nrefs/heads/mine/x {new}")
    );
}
