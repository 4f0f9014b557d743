//! Tests how the stand-in finds the repository and the branch, with a token and without.

use airlock_tests::github::{Issue, Pull, git};
use serde_json::Value;

use super::{APP, Rig};

/// Returns the arguments with which a pull request would be asked for.
#[track_caller]
fn planned(rig: &Rig, flags: &str) -> Value {
    let output = rig
        .alone(&format!("gh pr create --dry-run {flags}"))
        .success();
    serde_json::from_str(&output.stdout[output.stdout.find('{').unwrap()..]).unwrap()
}

/// Leaves `fix-the_bug` checked out and pushed, two commits ahead of `main`.
fn on_a_branch() -> Rig {
    let rig = Rig::start();
    rig.push("main");
    rig.git("update-ref refs/remotes/origin/main HEAD");
    rig.git("switch -c fix-the_bug --track origin/main");
    rig.git("commit --allow-empty -m One -m Because");
    rig.gate.file("app/file", "text");
    rig.git("add file");
    rig.git("commit -m Two");
    rig.push("fix-the_bug");
    rig
}

#[test]
#[ignore = "needs gh"]
fn the_repository_is_chosen_among_the_remotes_as_gh_chooses_it() {
    let rig = Rig::start();
    for (change, repo) in [
        (
            "remote add a ssh://git@github.localhost:22/a/app",
            "acme/app",
        ),
        (
            "remote add upstream https://enterprise.localhost/far/app",
            "acme/app",
        ),
        (
            "remote add github https://me:secret@github.localhost/hub/app.git/",
            "hub/app",
        ),
        (
            "remote set-url upstream git@github.localhost:up/app.git",
            "up/app",
        ),
        ("config remote.a.gh-resolved base", "a/app"),
        ("config remote.origin.gh-resolved parent/app", "parent/app"),
    ] {
        rig.git(change);
        assert_eq!(planned(&rig, "-t T -H x -B y")["repo"], repo, "{change}");
    }
}

#[test]
#[ignore = "needs gh"]
fn the_head_is_where_the_branch_was_pushed_and_the_base_is_the_default_one() {
    let rig = on_a_branch();
    let ends = |flags| {
        let pull = planned(&rig, flags);
        format!(
            "{} {}",
            pull["head"].as_str().unwrap(),
            pull["base"].as_str().unwrap()
        )
    };
    assert_eq!(ends("-t T"), "fix-the_bug main");

    rig.git("config branch.fix-the_bug.gh-merge-base stable");
    assert_eq!(ends("-t T"), "fix-the_bug stable");
    assert_eq!(ends("-t T -B other"), "fix-the_bug other");

    rig.git("commit --allow-empty -m Three");
    rig.assert_refused("gh pr create -t T", "Push it first");

    rig.git("remote add mine git@github.localhost:bot/app.git");
    rig.git("update-ref refs/remotes/mine/fix-the_bug HEAD");
    assert_eq!(ends("-t T"), "bot:fix-the_bug stable");

    rig.git("switch -c local --track mine/fix-the_bug");
    assert_eq!(ends("-t T"), "bot:fix-the_bug main");

    rig.git("switch --detach");
    rig.assert_refused("gh pr create -t T", "Pass --head BRANCH");
}

#[test]
#[ignore = "needs gh"]
fn fill_takes_the_text_from_the_commits() {
    let rig = on_a_branch();
    rig.git("branch one HEAD^");
    for (flags, title, body) in [
        ("-f", "fix the bug", "- **One**\n- **Two**\n"),
        (
            "--fill-verbose",
            "fix the bug",
            "- **One**\n  Because\n\n- **Two**\n",
        ),
        ("--fill-first", "One", "Because"),
        ("--fill -H one", "One", "Because"),
        ("--fill-first -t Mine", "Mine", "Because"),
        ("--fill-first -b Mine", "One", "Mine"),
    ] {
        let pull = planned(&rig, flags);
        assert_eq!([&pull["title"], &pull["body"]], [title, body], "{flags}");
    }
    rig.assert_refused("gh pr create -f -H main", "has no commits");
}

#[test]
#[ignore = "needs gh"]
fn the_current_branch_names_its_pull_request_and_is_deleted_after_the_merge() {
    let rig = on_a_branch();
    rig.open_to_git();
    // The branch tracks `main`, whose own pull request must not be taken for its.
    let from_main = Pull {
        head: "main".into(),
        base: "stable".into(),
        ..Pull::default()
    };
    rig.app(|repo| {
        repo.open(Issue {
            pull: Some(from_main),
            ..Issue::default()
        })
        .number
    });
    rig.assert_refused("gh pr comment -b Hi", "was not found");

    rig.approving("gh pr create -f && gh pr comment -b Hi")
        .success()
        .says("/pull/6#issuecomment-");
    rig.approving("gh pr merge --rebase --delete-branch")
        .success();

    assert!(
        rig.app(|repo| repo.pull(6).merged.is_some() && !repo.branches.contains_key("fix-the_bug"))
    );
    assert_eq!(rig.git("branch"), "* main");
    let merged = git(&rig.github.git_dir(), &["rev-parse", "main"]);
    assert_eq!(rig.git("rev-parse HEAD"), merged);
}

#[test]
#[ignore = "needs gh"]
fn without_a_token_it_says_what_to_pass_and_that_works() {
    let rig = Rig::start();
    rig.set_token(None);
    for (script, advice) in [
        ("gh pr create -t T -H feature", "Pass --base BRANCH"),
        ("gh pr comment -b Hi", "Pass its number"),
        ("gh pr merge 2 -s", "--match-head-commit"),
        ("gh pr close 2 -d", "Leave out --delete-branch"),
        (
            "gh pr review 2 -a",
            "airlock request github.review_pull_request",
        ),
        ("gh issue create -t T -a @me", "Pass the login itself"),
        (
            "gh issue edit 1 --add-assignee bob",
            "airlock request github.update_issue",
        ),
        ("gh workflow run ci.yml", "Pass --ref BRANCH"),
        ("gh workflow run Deploy -r main", "Pass its file's name"),
        (
            "gh release create v1 --verify-tag",
            "Leave out --verify-tag",
        ),
    ] {
        rig.assert_refused(script, advice)
            .says("`airlock-trusted agent token`");
    }

    let sha = crate::github_actions::SHA;
    rig.approving(&format!(
        "set -e; gh pr create -t T -H feature -B main; gh pr comment 5 -b Hi; gh pr edit 5 --add-label x
         gh pr merge 5 -s --match-head-commit {sha}; gh issue close 1; gh workflow run ci.yml -r main"
    ))
    .success()
    .says(&format!("{APP}/pull/5\n"));
    assert_eq!(rig.writes().len(), 6);
}

#[test]
#[ignore = "needs gh"]
fn in_a_public_repository_git_reads_what_gh_would_need_a_token_for() {
    let rig = on_a_branch();
    rig.set_token(None);
    rig.open_to_git();

    rig.approving("gh pr create --fill")
        .success()
        .says("fix-the_bug into main");
    git(
        &rig.github.git_dir(),
        &["update-ref", "refs/pull/5/head", "fix-the_bug"],
    );
    rig.approving("gh pr merge 5 --squash").success();

    assert_eq!(
        rig.app(|repo| repo.pull(5).merged.clone()).unwrap().1,
        rig.git("rev-parse HEAD")
    );
}
