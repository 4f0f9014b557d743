//! Tests what a reviewer is shown of a push.

use std::fs;

use airlock_proto::digest::Digest;
use airlock_proto::request::State;
use airlock_review::layout::Layout;
use airlock_tests::Terminal;
use serde_json::json;

use crate::checks::{chmod, first_attempt_entry};
use crate::console::ARMED;
use crate::push::Project;
use crate::show_rows::rows_of;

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

    let shown = project.shown(id);
    assert!(!shown.stdout.contains(['\u{202e}', '\x1b']));
    shown
        .says(&format!("{base}, where this new branch leaves"))
        .says("3 commits")
        .says(&format!("{} Change stowaway (Agent)", &hidden[..10]))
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
    let console = Terminal::spawn(project.gate.review_command(&["console"]), 80, 12);
    console.wait_for("Space ↓");

    console.send("\x1b[F");
    console.wait_for(ARMED);
    console.wait_for(":refs/heads/fix");
    console.send("\x1b[F");
    console.wait_for("+line 500");
    console.wait_for(ARMED);
    assert_eq!(project.gate.requester().get(id).state, State::Pending);

    let second = project.ask("other", &project.git(&["rev-parse", "HEAD"]));
    project.gate.requester().cancel(id);
    drop(console);
    let console = Terminal::spawn(project.gate.review_command(&["console"]), 80, 12);
    console.wait_for("Space ↓");
    console.send("\x1b[F");
    console.wait_for(ARMED);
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

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_pointer_a_binary_and_a_change_of_mode_are_each_named() {
    let project = Project::start(|_| {});
    let pointer = |digit: &str, size: u64| {
        let oid = digit.repeat(64);
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n")
    };
    project.commit("run.sh", "true\n");
    project.commit("old name", "The same text\n");
    project.commit("old.psd", pointer("1", 2_000));
    project.push_directly("HEAD:main");
    let quoting = format!("An example:\n{}", pointer("2", 1));
    let plain = project.commit("notes", quoting);
    let asked = project.try_push(json!({"branch": "plain", "sha": plain}));
    assert!(!asked.unwrap().next.contains("LFS"));

    let workspace = project.gate.workspace();
    chmod(workspace.join("run.sh"), 0o755);
    std::os::unix::fs::symlink("/etc/hostname", workspace.join("link")).unwrap();
    project.git(&["mv", "old name", "new name"]);
    project.git(&["rm", "README"]);
    project.commit("big.bin", vec![0; 20_000_000]);
    project.commit("long", "line\n".repeat(120_000));
    project.commit("old.psd", pointer("3", 2_000));
    project.commit("video.mp4", pointer("4", 734_000_000));
    let asked = project.try_push(json!({"branch": "fix", "sha": "HEAD"}));

    let asked = asked.unwrap();
    assert!(asked.next.contains("Git LFS"), "{}", asked.next);
    let changes = project.gate.reviewer().open(asked.id).changes.unwrap();
    let files = changes.files.iter();
    let files: Vec<String> = files
        .map(|row| format!("{} {}", row.label, row.text))
        .collect();
    assert_eq!(
        files,
        [
            "+0 -1 README (deleted)",
            "binary big.bin, which the diff does not show (new; 20.0 MB)",
            "+1 -0 link (new symbolic link)",
            "+120000 -0 long (new)",
            "+0 -0 old name => new name (renamed)",
            "+4 -0 notes (new)",
            "+1 -1 old.psd (a Git LFS pointer to 2.0 kB, which is not sent)",
            "+0 -0 run.sh (mode 100644 to 100755, from plain file to executable)",
            "+3 -0 video.mp4 (new; a Git LFS pointer to 734.0 MB, which is not sent)",
        ]
    );
    assert!(changes.warnings.join(" ").contains("git lfs push"));
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn the_diff_marks_each_file_and_numbers_its_lines_and_no_line_passes_for_a_header() {
    let project = Project::start(|_| {});
    let numbered: String = (1..=30).map(|n| format!("line {n}\n")).collect();
    project.commit("edited", &numbered);
    project.commit("run.sh", "true\n");
    project.commit("a b/old name", "The same text\n");
    project.commit("becomes a link", "A file\n");
    project.push_directly("HEAD:main");
    let workspace = project.gate.workspace();
    chmod(workspace.join("run.sh"), 0o755);
    fs::remove_file(workspace.join("becomes a link")).unwrap();
    std::os::unix::fs::symlink("edited", workspace.join("becomes a link")).unwrap();
    project.git(&["mv", "a b/old name", "a b/new name"]);
    project.git(&["rm", "README"]);
    project.commit(
        "edited",
        numbered.replace("line 20\n", "twenty\nand a half\n"),
    );
    let forged = "diff --git a/x b/x\ndeleted file mode 100644\n@@ -1 +1 @@\n++ b/x\n";
    let id = project.ask("fix", &project.commit("new\nfile", forged));

    let layout = Layout::of(&project.gate.reviewer().open(id));

    let files = layout.steps[0].diff.iter().map(|file| {
        let marks = file.description();
        format!("{} +{} -{} {marks}", file.path, file.added, file.removed)
    });
    assert_eq!(
        files.collect::<Vec<_>>(),
        [
            "README +0 -1 deleted",
            "a b/new name +0 -0 renamed from a b/old name",
            "becomes a link +1 -1 mode changed, symbolic link",
            "edited +2 -1 ",
            r#""new\nfile" +4 -0 new"#,
            "run.sh +0 -0 mode changed, executable",
        ]
    );
    rows_of(&project.gate, id)
        .has("19 19 line 19\n20 -line 20\n20 +twenty\n21 +and a half\n21 22 line 21");
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn the_ledger_has_the_commits_the_files_and_the_digest_of_the_diff() {
    let project = Project::start(|_| {});
    let commit = project.commit("notes", "onlyInTheDiff\n");
    let id = project.ask("fix", &commit);
    let diff = project.gate.reviewer().open(id).changes.unwrap().diff;

    project.execute(id);

    let entry = first_attempt_entry(&project.gate, id);
    assert_eq!(
        entry["commits"],
        json!([format!("{commit:.10} Change notes (Agent)")])
    );
    assert_eq!(entry["files"], json!(["+1 -0 notes (new)"]));
    assert_eq!(
        entry["diff_digest"],
        json!(Digest::of_bytes(diff.as_bytes()))
    );
    assert!(!entry.to_string().contains("onlyInTheDiff"));
}
