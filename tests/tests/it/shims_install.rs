//! Tests `airlock shims`.

use std::fs;

use airlock_tests::github::{HOST, git};
use airlock_tests::{Gate, Output, binary, run};

fn shell(gate: &Gate, script: &str) -> Output {
    run(gate
        .program("sh")
        .args(["-ec", script])
        .arg(binary("airlock")))
}

#[test]
#[ignore = "needs git"]
fn the_printed_lines_set_up_a_shell_twice_over_and_keep_its_git_settings() {
    let gate = Gate::start();
    let script = format!(
        r#"export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=user.name GIT_CONFIG_VALUE_0=Kept
        eval "$("$0" shims "it's a \$folder")"
        eval "$("$0" shims "it's a \$folder/")"
        git init -q; git remote add origin git@{HOST}:acme/app.git
        echo $GIT_CONFIG_COUNT; git config user.name
        git remote get-url origin; git remote get-url --push origin
        command -v gh; readlink "$(command -v git-remote-airlock)""#
    );

    let output = shell(&gate, &script).success();

    let expected = format!(
        "2\nKept\ngit@{HOST}:acme/app.git\nairlock::git@{HOST}:acme/app.git\n{}/it's a $folder/gh\n{}\n",
        gate.folder().display(),
        binary("airlock").display()
    );
    assert_eq!(output.stdout, expected);
}

#[test]
fn a_real_gh_is_never_replaced_and_a_link_to_an_older_airlock_is() {
    let gate = Gate::start();
    let before = fs::read(gate.gh.path()).unwrap();
    gate.airlock(&["shims", "bin"])
        .exits(1)
        .says("is not Airlock's");
    assert_eq!(fs::read(gate.gh.path()).unwrap(), before);
    assert!(!gate.folder().join("bin/git-remote-airlock").is_symlink());

    shell(
        &gate,
        "mkdir linked old; ln -s ../bin/gh linked/gh; ln -s /gone/airlock old/gh",
    )
    .success();
    gate.airlock(&["shims", "linked"])
        .exits(1)
        .says("is not Airlock's");
    gate.airlock(&["shims", "old"]).success();
    assert_eq!(
        fs::read_link(gate.folder().join("old/gh")).unwrap(),
        binary("airlock")
    );
}

#[test]
fn it_needs_no_daemon_once_the_host_is_known_and_refuses_what_cannot_work() {
    let gate = Gate::empty();
    gate.airlock(&["shims", "shims"]).exits(1).says("--host");
    let named = [
        "shims",
        "shims",
        "--host",
        "https://Git.Example.com/",
        "--socket",
        "/run/a.sock",
    ];
    gate.airlock(&named)
        .success()
        .says("export AIRLOCK_SOCKET=/run/a.sock");
    let settings = fs::read_to_string(gate.folder().join("shims/airlock.gitconfig")).unwrap();
    assert!(settings.contains("pushInsteadOf = git@git.example.com:\n"));

    gate.airlock(&["shims", "a:b", "--host", HOST])
        .exits(1)
        .says("no colon");
    gate.airlock(&["shims", "passphrase", "--host", HOST])
        .exits(1)
        .says("can't be put in");
    shell(
        &gate,
        r#"GIT_CONFIG_COUNT=x "$0" shims shims --host a.localhost"#,
    )
    .exits(1)
    .says("GIT_CONFIG_COUNT");
}

#[test]
#[ignore = "needs git and bubblewrap"]
fn a_remote_that_git_would_push_to_directly_is_named_without_its_token() {
    let gate = Gate::start();
    fs::create_dir(gate.workspace()).unwrap();
    for words in [
        "init".to_owned(),
        format!("remote add fine https://{HOST}/acme/app"),
        format!("remote add pinned https://{HOST}/acme/app"),
        format!("remote set-url --push pinned git@{HOST}:acme/app"),
        format!("remote add named https://me:secret@{HOST}/acme/app"),
        format!("remote add mended https://me:secret@{HOST}/acme/app"),
        "remote set-url --push mended airlock::acme/app".to_owned(),
    ] {
        git(&gate.workspace(), &words.split(' ').collect::<Vec<_>>());
    }

    for output in [
        shell(&gate, r#"cd workspace; "$0" shims ../shims"#),
        run(gate.confine().args(["--", "true"])),
    ] {
        let said = output
            .success()
            .says("remote.pinned.pushurl")
            .says("remote.named.pushurl")
            .text();
        for word in ["remote.fine", "remote.mended", "secret"] {
            assert!(!said.contains(word), "{said}");
        }
    }
}
