//! Takes the real Hermes from a bug report to a release, without giving it a token that can write.

use airlock_proto::ledger::Entry;
use airlock_proto::request::State;
use airlock_tests::github::{Issue, READ_TOKEN, TOKEN, git};
use airlock_tests::{Hermes, REVIEWER, Reviewer, offline};
use serde_json::{Value, json};

use crate::github::with_repo_and_reason;
use crate::push::Project;

const REMOTE: &str = "http://github.localhost/acme/app.git";

/// Asks, has the reviewer decide while the agent waits, and returns what the agent is then told.
fn ask(hermes: &mut Hermes, tool: &str, arguments: Value, decide: impl FnOnce(&str)) -> Value {
    let request = hermes.airlock(tool, with_repo_and_reason(arguments));
    assert_eq!(request["state"], "pending", "{request}");
    hermes.model.begin_call(
        "get_request",
        json!({"id": request["id"], "wait_seconds": 50}),
    );
    decide(request["id"].as_str().unwrap());
    hermes.airlock_result()
}

#[track_caller]
fn approved(hermes: &mut Hermes, reviewer: &mut Reviewer, tool: &str, arguments: Value) -> Value {
    let request = ask(hermes, tool, arguments, |id| {
        reviewer.approve(id.parse().unwrap())
    });
    assert_eq!(
        (&request["state"], &request["verification"]),
        (&json!("executed"), &json!("confirmed")),
        "{request}"
    );
    request
}

#[test]
#[ignore = "needs bubblewrap, gh, git and the Hermes that .ci/run installs"]
fn hermes_fixes_an_issue_and_releases_it() {
    offline(|| {
        let project = Project::start(|config| {
            _ = config.line("agents.default", "github_read_token_file = '~/read-token'")
        });
        let Project {
            github,
            gate,
            proxy,
        } = &project;
        gate.file("read-token", READ_TOKEN);
        gate.file(
            ".gitconfig",
            "[user]\nname = Maintainer\nemail = maintainer@example.com\n",
        );
        project.commit("greeting", "Helo\n");
        project.git(&["push", "origin", "HEAD:main"]);
        project.git(&["reset", "--hard", "HEAD~"]);
        project.git(&["remote", "set-url", "origin", REMOTE]);
        project.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
        github.read_branches();
        github.repo("acme/app", |repo| {
            (1..=41).for_each(|n| {
                _ = repo.open(Issue {
                    title: format!("Typo {n} in the greeting"),
                    ..Issue::default()
                })
            });
        });
        let mut hermes = Hermes::start(gate, "Fix issue 41 and release it.");
        let mut reviewer = gate.reviewer();
        let mut online = |command: &str| hermes.terminal(&format!("http_proxy={proxy} {command}"));

        online("gh api repos/acme/app/issues/41 --jq .title")
            .success()
            .says("Typo 41");
        online("git fetch origin").success().says("origin/main");
        online("git switch -c fix origin/main && echo Hello > greeting && git commit -am 'Fix the greeting'").success();
        online("git push origin fix").exits(1).says("is pending");
        let sha = project.git(&["rev-parse", "fix"]);

        // The reviewer is away, so this wait ends first.
        let push = hermes.airlock(
            "github_push",
            with_repo_and_reason(json!({"branch": "fix", "sha": sha, "wait_seconds": 1})),
        );
        assert!(
            push["state"] == "pending" && push["next"].as_str().unwrap().starts_with("Not run"),
            "{push}"
        );
        let id = push["id"].as_str().unwrap();
        assert!(
            reviewer
                .open(id.parse().unwrap())
                .changes
                .unwrap()
                .diff
                .contains("-Helo\n+Hello")
        );
        reviewer.execute(id.parse().unwrap());
        assert_eq!(
            hermes.airlock("get_request", json!({"id": id}))["verification"],
            "confirmed"
        );
        assert_eq!(git(&github.git_dir(), &["rev-parse", "fix"]), sha);

        let pull = json!({"head": "fix", "base": "main", "title": "Fix the greeting", "body": "Fixes #41"});
        let number = approved(
            &mut hermes,
            &mut reviewer,
            "github_create_pull_request",
            pull,
        )["reference"]
            .clone();
        let merge = |method| json!({"number": number, "sha": sha, "method": method});
        let denied = ask(
            &mut hermes,
            "github_merge_pull_request",
            merge("merge"),
            |id| {
                reviewer.deny(id.parse().unwrap(), "We squash.");
            },
        );
        assert_eq!(
            (&denied["state"], &denied["note"]),
            (&json!("denied"), &json!("We squash."))
        );
        approved(
            &mut hermes,
            &mut reviewer,
            "github_merge_pull_request",
            merge("squash"),
        );
        let draft = approved(
            &mut hermes,
            &mut reviewer,
            "github_create_release",
            json!({"tag": "v1.0.1", "draft": true}),
        );
        approved(
            &mut hermes,
            &mut reviewer,
            "github_publish_release",
            json!({"release": draft["reference"]}),
        );
        assert!(!hermes.model.prompt().to_string().contains(TOKEN));
        hermes.finish("Released.").success();

        let writes: Vec<_> = github
            .writes()
            .into_iter()
            .filter(|write| !write.path.ends_with("git-upload-pack"))
            .collect();
        let ends = [
            "git-receive-pack",
            "/pulls",
            "/42/merge",
            "/releases",
            &format!("/releases/{}", draft["reference"]),
        ];
        assert!(
            writes.len() == 5
                && writes
                    .iter()
                    .zip(ends)
                    .all(|(write, end)| write.path.ends_with(end)),
            "{writes:?}"
        );
        let export = gate.file("ledger.jsonl", gate.export());
        let key = gate.key_file();
        let report = gate
            .airlock(&[
                "audit",
                &export,
                "--key",
                &key.to_string_lossy(),
                "--report",
                "csv",
            ])
            .success();
        let executed: Vec<&str> = report
            .stdout
            .lines()
            .filter(|row| row.contains(",executed,"))
            .collect();
        let actions = [
            "push",
            "create_pull_request",
            "merge_pull_request",
            "create_release",
            "publish_release",
        ];
        assert_eq!(executed.len(), actions.len(), "{}", report.stdout);
        for (row, action) in executed.into_iter().zip(actions) {
            assert!(
                row.contains(&format!("github.{action},")) && row.contains(REVIEWER),
                "{row}"
            );
            let id = row
                .split(',')
                .find(|cell| cell.starts_with("req_"))
                .unwrap();
            let receipts: Vec<_> = gate
                .entries(id.parse().unwrap())
                .iter()
                .filter_map(Entry::state)
                .collect();
            assert_eq!(receipts, [State::Pending, State::Approved, State::Executed]);
        }
    });
}

#[test]
#[ignore = "needs systemd-analyze"]
fn the_tutorials_unit_is_valid() {
    let gate = airlock_tests::Gate::empty();
    let unit = include_str!("../../../docs/examples/hermes.service");
    let program = airlock_tests::binary("airlock-trusted");
    let unit = gate.file(
        "hermes.service",
        unit.replace("%h/.cargo/bin/airlock-trusted", &program.to_string_lossy()),
    );
    let mut verify = gate.program("systemd-analyze");
    airlock_tests::run(verify.args(["verify", "--recursive-errors=no", "--man=no", &unit]))
        .success();
}
