//! Tests that reads reach the real `gh`, that other writes don't, and that nothing suggests a login.

use airlock_tests::github::GhVersion;
use airlock_tests::{Process, Signal};

use super::{Rig, assert_suggests_no_login};

/// Puts a script in the real `gh`'s place, and returns the shell line that selects it.
fn replace_gh(rig: &Rig, script: &str) -> &'static str {
    rig.gate.file("script", format!("#!/bin/bash\n{script}\n"));
    rig.alone("install -D ~/script ~/other/gh").success();
    "PATH=~/shims:~/other:$PATH;"
}

#[test]
#[ignore = "needs gh"]
fn a_read_gives_what_the_real_gh_gives() {
    for gh in GhVersion::both() {
        let rig = Rig::start_with(gh);
        for arguments in [
            "--version",
            "api 'repos/{owner}/{repo}/issues/1' --jq .title",
            "api -X GET repos/acme/app/pulls -f head=acme:fix -q '.[].number'",
            "api repos/acme/app/issues/99 --silent",
            "run view 1",
        ] {
            let real = rig.alone(&format!("'{}' {arguments}", gh.path().display()));
            let passed = rig.alone(&format!("gh {arguments}"));
            assert_eq!((passed.code, passed.text()), (real.code, real.text()));
        }
        assert!(rig.gate.requester().list().is_empty());
    }
}

#[test]
#[ignore = "needs gh"]
fn reads_are_passed_on_as_they_were_typed() {
    let rig = Rig::start();
    let select = replace_gh(&rig, r#"echo "$*"; cat; exit 7"#);
    for arguments in [
        "pr view 2 --json title",
        "-R acme/app pr ls",
        "pr checks --watch",
        "pr checkout 2",
        "issue develop --list 1",
        "repo clone acme/app",
        "repo set-default acme/app",
        "repo deploy-key list",
        "release download v1",
        "search issues create",
        "api graphql -f query={mutation}",
        "api graphql -F query=@-",
        "api graphql --input -",
    ] {
        let input = if arguments.contains("--input") {
            r#"{"query": "query mutation { a }"}"#
        } else {
            "# mutation\nquery Q($a: B = {c: 1}) { d(e: \"} mutation {\") }"
        };
        let output = rig
            .alone(&format!("{select} printf %s '{input}' | gh {arguments}"))
            .exits(7);
        assert_eq!(output.stdout, format!("{arguments}\n{input}"));
    }
}

#[rustfmt::skip]
#[test]
#[ignore = "needs gh"]
fn any_other_write_names_its_action_or_says_that_there_is_none() {
    let rig = Rig::start();
    let select = replace_gh(&rig, "echo reached");
    for (script, text) in [
        ("gh repo fork", "github.fork"),
        ("gh repo sync --force acme/app", "github.push"),
        ("gh repo new x --private", "github.create_repo"),
        ("gh release edit v0 --draft=false", "github.publish_release"),
        ("gh repo delete acme/app --yes", "no built-in action"),
        ("gh label clone acme/other", "no built-in action"),
        ("gh secret set list -b x", "no built-in action"),
        ("gh repo deploy-key add key", "no built-in action"),
        ("gh my-alias", "For an alias"),
        ("gh api -X DELETE repos/acme/app", "No built-in action"),
        ("gh api gists --input -", "No built-in action"),
        ("gh api -XPATCH repos/acme/app/issues/comments/5 -f body=x", "No built-in action"),
        ("gh api repos/acme/app/issues -f title=T -F milestone=1", "The nearest action is github.create_issue"),
        ("gh api --method=put repos/acme/app/contents/a/b", "The nearest action is github.push"),
        ("gh api --hostname enterprise.localhost repos/acme/app/forks -X POST", "acts on github.localhost only"),
        ("gh api graphql -f query='mutation{a}'", "mutation"),
        ("echo 'fragment F on T {a} # x\n mutation M {a}' | gh api graphql -F query=@-", "mutation"),
        (r#"echo '{"query":" mutation {a}"}' | gh api /graphql --input -"#, "mutation"),
    ] {
        rig.assert_refused(&format!("{select} {script}"), text);
    }
}

#[rustfmt::skip]
#[test]
#[ignore = "needs gh"]
fn the_request_that_is_shown_for_an_api_call_works() {
    let rig = Rig::start();
    for (script, write) in [
        (r#"gh api 'repos/{owner}/{repo}/pulls/3/comments/500/replies' -f body=$'It\'s "$done"\n\tnow\\'"#,
         r#"POST pulls/3/comments/500/replies {"body":"It's \"$done\"\n\tnow\\"}"#),
        ("gh api /repos/:owner/:repo/pulls/3/comments -F in_reply_to=500 -f body='a b'",
         r#"POST pulls/3/comments/500/replies {"body":"a b"}"#),
        ("gh api http://api.github.localhost/repos/acme/app/issues/1/labels -f 'labels[]=a' -f 'labels[]=b c'",
         r#"POST issues/1/labels {"labels":["a","b c"]}"#),
        ("gh api -X DELETE repos/acme/app/issues/2/labels/needs%2Ftriage", "DELETE issues/2/labels/needs%2Ftriage"),
        (r#"echo '{"state":"closed"}' | gh api -X PATCH repos/acme/app/issues/1 --input -"#, r#"PATCH issues/1 {"state":"closed"}"#),
        ("gh api repos/acme/app/actions/workflows/ci.yml/dispatches -f ref=main -F 'inputs[n]=1'",
         r#"POST actions/workflows/ci.yml/dispatches {"inputs":{"n":"1"},"ref":"main","return_run_details":true}"#),
        ("gh api -X POST repos/acme/app/actions/runs/7001/rerun", "POST actions/runs/7001/rerun {}"),
    ] {
        let refusal = rig.assert_refused(script, "This asks for the same").stderr;
        rig.assert_writes(&refusal[refusal.find("airlock request").unwrap()..], &[write]);
    }
}

#[test]
#[ignore = "needs gh"]
fn nothing_suggests_logging_in() {
    for gh in GhVersion::both() {
        let rig = Rig::start_with(gh);
        for token in [None, Some("gho_revoked")] {
            rig.set_token(token);
            for (script, succeeds) in [
                ("gh pr list", false),
                ("gh api user", false),
                ("CI=1 gh run list", false),
                ("GITHUB_ACTIONS=true gh issue view 1", false),
                ("gh auth login", false),
                ("gh auth token", false),
                ("gh auth refresh --help", false),
                ("gh auth status", true),
            ] {
                let output = rig.alone(script).says("`airlock-trusted agent token`");
                assert_eq!(output.code == Some(0), succeeds, "{script}");
                assert_suggests_no_login(&output);
            }
        }
        assert_suggests_no_login(
            &rig.alone("gh pr create --help")
                .success()
                .says("--title")
                .says("Refused here: --attach"),
        );
    }
}

#[test]
#[ignore = "needs gh"]
fn the_stand_in_never_takes_itself_for_the_real_gh() {
    let rig = Rig::start();
    let select = replace_gh(&rig, r#"exec gh "$@""#);

    rig.alone(&format!("{select} PATH=~/shims:$PATH; gh --version"))
        .success()
        .says("gh version");
    rig.assert_refused(
        "PATH=~/shims:~/other:~/shims; gh --version",
        "the real gh is not in PATH",
    );
}

#[test]
#[ignore = "needs gh"]
fn stopping_the_stand_in_stops_the_read() {
    let rig = Rig::start();
    let select = replace_gh(
        &rig,
        "trap 'echo stopped; exit 9' TERM; echo started; read -r",
    );
    let watching = Process::spawn(&mut rig.shell(&format!("{select} exec gh run watch 1")));
    watching.wait_for_stdout("gh to start", |said| said.contains("started").then_some(()));

    watching.signal(Signal::TERM);

    watching.wait_for_stdout("gh to stop", |said| said.contains("stopped").then_some(()));
    watching.finish().exits(9);
}
