//! Tests what a reviewer is shown of a push.

use airlock_proto::request::State;

use crate::push::Project;

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn the_base_is_the_providers_so_no_commit_rides_along_unseen() {
    let project = Project::start(|_| {});
    let base = project.git(&["rev-parse", "HEAD"]);
    let hidden = project.commit("stowaway", "secret\n");
    project.git(&["update-ref", "refs/remotes/origin/main", &hidden]);
    project.git(&["rm", "stowaway"]);
    project.commit("picture", b"\0\x01");
    let commit = project.commit("a", "\tplain\n\u{202e}\x1b[2K\n");

    let id = project.ask("fix", &commit);

    let shown = project.gate.review(&["show", &id.to_string()]).success();
    assert!(!shown.stdout.contains(['\u{202e}', '\x1b']));
    shown
        .says(&format!("{base}, where this new branch leaves"))
        .says("3 commits")
        .says(&format!("{}  Change stowaway (Agent)", &hidden[..10]))
        .says("not in the diff: stowaway")
        .says("picture, which the diff does not show")
        .says("+2 -0")
        .says("+    plain");
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn the_console_stops_at_the_end_of_the_command_and_approves_without_the_whole_diff() {
    let project = Project::start(|_| {});
    let lines: String = (1..=500).map(|n| format!("line {n}\n")).collect();
    let id = project.ask("fix", &project.commit("long", lines));
    let console = project.gate.console();
    console.wait_for("Commits");

    console.send("\x1b[F");
    console.wait_for(crate::console::ARMED);
    console.wait_for(":refs/heads/fix");
    console.send("\x1b[F");
    console.wait_for("+line 500");
    console.wait_for(crate::console::ARMED);
    assert_eq!(project.gate.requester().get(id).state, State::Pending);

    let second = project.ask("other", &project.git(&["rev-parse", "HEAD"]));
    project.gate.requester().cancel(id);
    drop(console);
    let console = project.gate.console();
    console.wait_for("Commits");
    console.send("\x1b[F");
    console.wait_for(crate::console::ARMED);
    console.send("a");
    assert_eq!(
        project.gate.requester().wait_until_final(second).state,
        State::Executed
    );
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_long_list_of_undone_files_says_that_it_is_cut() {
    let project = Project::start(|_| {});
    for name in ["a".repeat(200), "b".repeat(200), "secret".to_owned()] {
        project.commit(&name, "one\n");
        project.git(&["revert", "--no-edit", "HEAD"]);
    }

    let id = project.ask("fix", &project.git(&["rev-parse", "HEAD"]));

    let warnings = project
        .gate
        .reviewer()
        .open(id)
        .changes
        .unwrap()
        .warnings
        .join(" ");
    assert!(
        warnings.contains("3 files is cut") && warnings.contains("log --patch"),
        "{warnings}"
    );
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn whatever_is_cut_from_a_large_push_is_named_and_a_small_one_is_whole() {
    let project = Project::start(|_| {});
    let changes = |branch, sha: &str| {
        project
            .gate
            .reviewer()
            .open(project.ask(branch, sha))
            .changes
            .unwrap()
    };
    let base = project.commit("a", "one\n");
    let small = changes("small", &base);
    assert!(
        small.warnings.is_empty() && small.messages.contains("Change a"),
        "{small:?}"
    );

    let data = format!("data 600\n{}\n", "x".repeat(600));
    let commit = |n| {
        format!(
            "commit refs/heads/many\ncommitter A <a@example.com> {n} +0000\n{data}M 644 inline {n}\n{data}"
        )
    };
    let commits: String = (0..1000).map(commit).collect();
    project.gate.file(
        "many",
        format!("reset refs/heads/many\nfrom {base}\n{commits}"),
    );
    project.git(&["-c", "alias.many=!git fast-import --quiet <../many", "many"]);

    let warnings = changes("large", &project.git(&["rev-parse", "many"]))
        .warnings
        .join(" ");
    for cut in [
        "1000 of its 1001 commits",
        "first 1000 files",
        "diff is cut at 512 KiB",
        "messages are cut at 64 KiB",
    ] {
        assert!(warnings.contains(cut), "{cut:?} is not in: {warnings}");
    }
}
