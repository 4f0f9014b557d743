//! Tests that a script which knows nothing of Airlock works under `confine`, with nothing set up by hand.

use airlock_tests::github::{GitHub, HOST, READ_TOKEN, Review, git};
use airlock_tests::{Machine, PASSPHRASE, Process, Terminal, run};
use regex::Regex;
use sha2::{Digest, Sha256};

use super::{approve, review, set_up, text};

const SCRIPT: &str = include_str!("usual_work.sh");
/// This is git's id for a tree with no files.
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/// Sets up the user `ann`, who has a clone of `acme/app` and a daemon with the first configuration.
fn machine_for(github: &GitHub, proxy: &str) -> Machine {
    let mut machine = Machine::boot_with_shared_loopback();
    machine.install_binaries();
    machine.add_users(&["ann"]);
    // The stand-in serves git through a proxy, and the first configuration names none for plain HTTP.
    let wrap_git = r#"printf '#!/bin/sh\nhttp_proxy=%s exec /usr/bin/git "$@"\n' "$1" >/run/git
        install /run/git /usr/local/bin/git"#;
    run(machine.command("root", wrap_git).arg(proxy)).success();
    set_up(&machine, github, "ann", "");
    machine.start("ann", "airlock-trusted serve", "ready");
    let prepare = format!(
        r#"git config --global user.name Ann
        git config --global user.email ann@example.com
        git -c credential.helper='!echo username=ann; echo password={READ_TOKEN} #' clone http://{HOST}/acme/app.git
        printf %s "$1" >app/.git/work.sh
        echo {READ_TOKEN} | airlock-trusted agent token"#
    );
    run(machine.command("ann", &prepare).arg(SCRIPT)).success();
    machine
}

fn add_commit_to_main(github: &GitHub, parents: &[&str], message: &str) {
    let words = [&["commit-tree", "-m", message], parents, &[EMPTY_TREE]].concat();
    let commit = git(&github.git_dir(), &words);
    git(
        &github.git_dir(),
        &["update-ref", "refs/heads/main", &commit],
    );
    github.read_branches();
}

fn request_changes(github: &GitHub) {
    github.repo("acme/app", |repo| {
        let commit = repo.branches["fix-greeting"].clone();
        repo.pull(1).reviews.push(Review {
            id: 900,
            author: "carol".into(),
            state: "CHANGES_REQUESTED".into(),
            body: "It needs an exclamation mark.".into(),
            commit,
            submitted_at: jiff::Timestamp::now(),
        });
    });
}

#[test]
#[ignore = "needs root, bubblewrap, git and gh"]
fn a_plain_script_goes_from_a_branch_to_a_release_with_an_asset() {
    assert!(!SCRIPT.to_lowercase().contains("airlock"));
    let github = GitHub::start();
    let proxy = github.serve_git();
    add_commit_to_main(&github, &[], "First");
    let machine = machine_for(&github, &proxy);
    // Commands wait only while a reviewer is online.
    let open = format!(
        "echo '{PASSPHRASE}' >passphrase; airlock-trusted console --passphrase-file passphrase"
    );
    let console = Terminal::spawn(machine.command("ann", &open), 120, 50);
    console.wait_for("Nothing");

    let confine = r#"cd app; HTTP_PROXY="$1" airlock-trusted confine -- sh .git/work.sh"#;
    let script = Process::spawn(machine.command("ann", confine).arg(&proxy));
    let waiting = Regex::new("((?:req|bat)_[0-9a-f]{16}) awaits approval").unwrap();
    // Each of these takes one approval.
    let expected = [
        "push",
        "create_pull_request",
        "push",
        "push",
        "comment",
        "merge_pull_request, delete_branch",
        "push_tag",
        "create_release",
        "upload_asset, publish_release",
    ];
    for (index, actions) in expected.into_iter().enumerate() {
        let id = script.wait_for_stderr(actions, |said| {
            Some(waiting.captures_iter(said).nth(index)?[1].to_owned())
        });
        let shown = review(&machine, "ann", &format!("show {id} --json"))
            .success()
            .json();
        let steps = shown["steps"]
            .as_array()
            .cloned()
            .unwrap_or_else(|| vec![shown.clone()]);
        let names: Vec<_> = steps.iter().map(|step| text(step, "action")).collect();
        assert_eq!(names.join(", ").replace("github.", ""), actions);
        assert_eq!(
            shown["arguments"]["replaces"].is_string(),
            index == 2,
            "{shown}"
        );
        match index {
            1 => add_commit_to_main(&github, &["-p", "main"], "A colleague's work"),
            2 => request_changes(&github),
            _ => {}
        }
        approve(&machine, "ann", &id);
    }

    let output = script
        .finish()
        .success()
        .says("/acme/app/pull/1")
        .says("/acme/app/releases/tag/v1.0.0");
    let on_github = |words: &[&str]| git(&github.git_dir(), words);
    assert_eq!(
        on_github(&["log", "--topo-order", "--format=%s", "v1.0.0"]),
        "Merge\nAdd the exclamation mark\nGreet the world\nA colleague's work\nFirst"
    );
    assert_eq!(on_github(&["show", "main:greeting"]), "Hello, world!");
    assert_eq!(
        on_github(&["for-each-ref", "--format=%(refname)"]),
        "refs/heads/main\nrefs/tags/v1.0.0"
    );
    let repo = github.repo("acme/app", |repo| repo.clone());
    assert_eq!(repo.issues[0].comments[0].body, "It has one now.");
    assert!(repo.releases[0].published_at.is_some());
    let sha256: String = Sha256::digest(&repo.assets[0].content)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    output.says(&format!("{sha256}  {}", repo.assets[0].name));
}
