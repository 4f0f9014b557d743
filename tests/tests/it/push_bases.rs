//! Tests what a push is compared with, and that what GitHub has elsewhere never shortens a review.

use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::Condition;
use airlock_tests::github::git;
use serde_json::json;

use crate::push::{Project, noise, pack_bytes};

fn ids(rows: &[Condition]) -> Vec<&str> {
    rows.iter().map(|row| row.label.as_str()).collect()
}

fn with_free_branches() -> Project {
    Project::start(|config| _ = config.rule("allow", "github.push", "branch = 'agent/*'"))
}

#[track_caller]
fn assert_runs_unasked(project: &Project, id: RequestId) {
    let result = project.gate.requester().wait_until_final(id);
    assert_eq!(result.state, State::Executed);
    project.wait_until_no_pins();
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn what_went_unasked_to_one_branch_is_shown_in_full_for_another_and_not_sent_again() {
    let project = with_free_branches();
    project.push_directly("HEAD:refs/heads/release");
    project.commit("large", noise(200_000));
    let commit = project.commit("a", "unasked\n");
    assert_runs_unasked(&project, project.ask("agent/x", &commit));

    for branch in ["main", "release"] {
        let id = project.ask(branch, &commit);

        let review = project.gate.reviewer().open(id);
        let changes = review.changes.unwrap();
        assert!(
            changes.commits.len() == 2 && changes.diff.contains("+unasked"),
            "{changes:?}"
        );
        assert_eq!(
            review.warnings.join(" ").contains("default branch"),
            branch == "main"
        );
        assert!(pack_bytes(&project.cached("pins")[0]) < 2_000);
        project.execute(id);
        project.wait_until_no_pins();
    }
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_new_branch_or_tag_names_the_branch_that_it_leaves_and_what_comes_with_it() {
    let project = with_free_branches();
    let unasked = project.commit("a", "unasked\n");
    assert_runs_unasked(&project, project.ask("agent/x", &unasked));
    project.git(&["tag", "v1"]);

    for id in [
        project.ask("release", "HEAD"),
        project.try_tag("v1").unwrap().id,
    ] {
        let review = project.gate.reviewer().open(id);
        assert_eq!(ids(&review.changes.unwrap().inherited), [&unasked[..10]]);
        let warning = "1 commit from agent/x that the default branch main lacks";
        assert!(
            review.warnings.join(" ").contains(warning),
            "{:?}",
            review.warnings
        );
        project
            .shown(id)
            .says("leaves the branch agent/x")
            .says("Change a (Agent)");
    }
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_workflow_from_another_branch_goes_to_a_person_however_it_arrives() {
    let project = with_free_branches();
    let start = project.git(&["rev-parse", "HEAD"]);
    project.push_directly("HEAD:refs/heads/agent/old");
    let theirs = project.commit(".github/workflows/ci.yml", "on: push\n");
    project.push_directly("HEAD:refs/heads/experiment");
    let on_top = project.commit("a", "one\n");
    // This merge adds a workflow that neither parent has, and the next commit removes it.
    project.git(&["switch", "--detach", &start]);
    let side = project.commit("b", "one\n");
    let tree = format!("{theirs}^{{tree}}");
    let merge = project.git(&[
        "commit-tree",
        &tree,
        "-p",
        &start,
        "-p",
        &side,
        "-m",
        "Merge",
    ]);
    let tree = format!("{side}^{{tree}}");
    let hidden = project.git(&[
        "commit-tree",
        &tree,
        "-p",
        &merge,
        "-p",
        &side,
        "-m",
        "Again",
    ]);

    for (branch, sha) in [
        ("agent/new", &on_top),
        ("agent/old", &on_top),
        ("agent/old", &hidden),
    ] {
        let review = project.gate.reviewer().open(project.ask(branch, sha));
        assert_eq!(review.request.state, State::Pending, "{branch} {sha}");
        assert!(review.warnings[0].contains(".github/workflows/"));
    }
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_new_branch_from_release_is_one_commit_in_a_shallow_clone_and_in_a_full_one() {
    let project = Project::start(|_| {});
    project.commit("large", noise(200_000));
    let fork = project.commit("a", "for the release\n");
    project.push_directly("HEAD:refs/heads/release");
    let remote = format!("file://{}", project.github.git_dir().display());
    project.git(&[
        "clone",
        "--depth=1",
        "--branch=release",
        &remote,
        ".git/shallow-clone",
    ]);
    project.git(&["clone", "--branch=release", &remote, ".git/full-clone"]);
    // The branch moves on, and another one starts later.
    project.commit("b", "later\n");
    project.push_directly("HEAD:refs/heads/release");
    project.commit("c", "later still\n");
    project.push_directly("HEAD:refs/heads/a-later-branch");

    for name in ["shallow-clone", "full-clone"] {
        let path = project.gate.workspace().join(".git").join(name);
        git(&path, &["commit", "--allow-empty", "-m", name]);
        let commit = git(&path, &["rev-parse", "HEAD"]);
        let asked = project.try_push(json!({"branch": name, "sha": "HEAD", "path": path}));

        let id = asked.unwrap().id;
        let review = project.gate.reviewer().open(id);
        assert_eq!(ids(&review.changes.unwrap().commits), [&commit[..10]]);
        let base = &review.conditions[0].text;
        assert_eq!(
            *base,
            format!("{fork}, where this new branch leaves the branch release")
        );
        assert!(pack_bytes(&project.cached("pins")[0]) < 2_000);
        project.gate.requester().cancel(id);
        project.wait_until_no_pins();
    }
    let path = project.gate.workspace().join(".git/shallow-clone");
    let asked = project.try_push(json!({"branch": "hotfix", "sha": "HEAD", "path": path}));
    project.execute(asked.unwrap().id);
}
