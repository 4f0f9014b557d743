//! Tests where `confine` starts, and what becomes of work outside the workspace.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use airlock_tests::{Gate, Process, Signal, run};

use super::{outside, put, shell, with_checkout};

fn kept_folder(gate: &Gate) -> PathBuf {
    let mut runs = fs::read_dir(gate.home().join("kept")).unwrap();
    let only = runs.next().unwrap().unwrap().path();
    assert!(runs.next().is_none());
    only
}

#[test]
#[ignore = "needs bubblewrap"]
fn from_another_checkout_it_says_that_it_starts_in_the_workspace_and_why() {
    let gate = Gate::with_workspace("", |_| {});
    put(&gate, "other/file", "");
    put(&gate, "workspace/src/file", "");
    let output = run(shell(&gate, "pwd").current_dir(gate.folder().join("other")))
        .success()
        .says(&format!("Starting in {}", gate.workspace().display()))
        .says("remove `workspace`");
    assert_eq!(output.stdout.trim(), gate.workspace().to_str().unwrap());
    let inside = run(shell(&gate, "true").current_dir(gate.workspace().join("src")));
    assert_eq!(inside.success().stderr, "");
}

#[test]
#[ignore = "needs bubblewrap and git"]
fn worktrees_and_files_outside_the_workspace_are_kept_and_named_and_caches_are_not() {
    let gate = with_checkout();
    let script = "set -e; git worktree add -q ../wt; echo unsaved >../wt/new; git worktree add -q /var/tmp/far
                  echo plan >~/notes.md; echo junk >/tmp/junk; git config --global core.abbrev 9
                  mkdir -p ~/.cache/x ~/go/pkg/mod; echo junk | tee ~/.cache/x/y >~/go/pkg/mod/y; chmod -R a-w ~/go";
    let home = gate.folder().display();
    let output = run(&mut shell(&gate, script)).success().says(&format!(
        "wrote {home}/notes.md, {home}/wt, /var/tmp/far outside"
    ));
    let kept = kept_folder(&gate);
    output
        .says(kept.to_str().unwrap())
        .says("changed in ~/.gitconfig lasted only for this run");
    assert_eq!(
        outside(
            &gate,
            "cd .airlock/kept/*; LC_ALL=C ls -d */*; ls ~/.airlock/private/scratch"
        ),
        "home/notes.md\nhome/wt\nvar-tmp/far\n"
    );
    assert_eq!(
        outside(
            &gate,
            "mv .airlock/kept/*/home/wt .; git -C wt status --short"
        ),
        "?? new\n"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_next_run_keeps_what_a_killed_one_left_and_leaves_a_running_one_alone() {
    let gate = Gate::start();
    put(&gate, "src/app/file", "");
    let mut command = shell(
        &gate,
        "mkdir ../copy; echo work >../copy/file; echo ready; read _",
    );
    let harness = Process::spawn(command.current_dir(gate.folder().join("src/app")));
    harness.wait_for_stdout("it to write", |text| text.contains("ready").then_some(()));
    assert_eq!(run(&mut shell(&gate, "true")).success().stderr, "");
    harness.signal(Signal::KILL);
    harness.finish();

    run(&mut shell(&gate, "true"))
        .success()
        .says("/src/copy outside");
    let file = kept_folder(&gate).join("home/src/copy/file");
    assert_eq!(fs::read_to_string(file).unwrap(), "work\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn clearing_away_follows_no_link() {
    let gate = Gate::start();
    let file = put(&gate, "documents/letter", "mine");
    let script = "ln -s ~/documents ~/documents-link; ln -s ~/documents /tmp/link; ln -s ~/documents ~/documents";
    assert_eq!(run(&mut shell(&gate, script)).success().stderr, "");
    assert_eq!(fs::read_to_string(file).unwrap(), "mine");
}

#[test]
#[ignore = "needs bubblewrap and git"]
fn in_a_linked_worktree_git_works_unless_the_repository_does_not_list_it() {
    let mut gate = with_checkout();
    outside(
        &gate,
        "git -C workspace worktree add -q ../wt; mkdir forged; cp wt/.git forged",
    );
    let commit = |gate: &Gate, folder: &str| {
        run(shell(
            gate,
            "git commit -q --allow-empty -m second && ! cat ../workspace/file",
        )
        .current_dir(gate.folder().join(folder)))
    };
    commit(&gate, "wt")
        .success()
        .says("This is a linked worktree");
    assert_eq!(
        outside(&gate, "git -C workspace log -1 --format=%s wt"),
        "second\n"
    );
    commit(&gate, "forged")
        .exits(128)
        .says("git won't work inside");

    gate.config.line("agents.default", "workspace = '~/wt'");
    gate.write_config();
    commit(&gate, "wt")
        .exits(128)
        .says(&format!("`--write {}/.git`", gate.workspace().display()));
}

#[test]
#[ignore = "needs bubblewrap and git"]
fn borrowed_objects_and_a_start_below_the_top_get_a_warning_whose_flag_works() {
    let gate = with_checkout();
    outside(
        &gate,
        "git clone -q --reference workspace \"file://$HOME/workspace\" clone; mkdir workspace/src",
    );
    let top = gate.workspace().display().to_string();
    for (folder, flag, path) in [
        ("clone", "--read", format!("{top}/.git/objects")),
        ("workspace/src", "--write", top),
    ] {
        let log = |flags: &[&str]| {
            let mut command = gate.confine();
            command.args(flags).args(["--", "git", "--no-pager", "log"]);
            run(command.current_dir(gate.folder().join(folder)))
        };
        log(&[]).exits(128).says(&format!("`{flag} {path}`"));
        assert_eq!(log(&[flag, &path]).success().says("first").stderr, "");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_setting_that_links_into_dotfiles_is_not_followed_and_the_warning_names_read() {
    let gate = Gate::start();
    let settings = put(&gate, "dotfiles/claude/settings.json", "deny rules");
    put(
        &gate,
        "bin/claude",
        "#!/bin/sh\ncat ~/.claude/settings.json",
    );
    put(&gate, ".claude/skills/other/SKILL.md", "");
    let link = gate.folder().join(".claude/settings.json");
    symlink("../dotfiles/claude/settings.json", &link).unwrap();
    run(gate.confine().args(["--", "claude"]))
        .exits(1)
        .says(&format!("`--read {}`", settings.display()));
    let shown = run(gate
        .confine()
        .arg("--read")
        .arg(&settings)
        .args(["--", "claude"]));
    assert_eq!(shown.success().text().trim(), "deny rules");

    fs::remove_file(&link).unwrap();
    symlink(gate.home().join("private/signing.key"), &link).unwrap();
    let refused = run(gate.confine().args(["--", "claude"]))
        .exits(1)
        .says("An agent must not reach that");
    assert!(!refused.stderr.contains("--read"), "{}", refused.stderr);
}

#[test]
#[ignore = "needs bubblewrap and git"]
fn a_checkout_whose_settings_never_end_does_not_hold_up_the_start() {
    let gate = with_checkout();
    let include_pipe =
        "cd workspace; mkfifo pipe; printf '[include]\\npath = ../pipe\\n' >>.git/config";
    outside(&gate, include_pipe);
    run(&mut shell(&gate, "echo started"))
        .success()
        .says("started");
}
