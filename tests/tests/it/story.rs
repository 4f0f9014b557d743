//! Takes the real Hermes from a bug report to a release, without giving it a token that can write.

use airlock_proto::batch::BatchView;
use airlock_proto::ledger::Entry;
use airlock_proto::request::{RequestId, State, Verdict};
use airlock_tests::github::{Issue, READ_TOKEN, TOKEN, git};
use airlock_tests::{Gate, Hermes, REVIEWER, Reviewer, offline};
use serde_json::{Value, json};

use crate::agent_batches::{batch_in, step_ids};
use crate::push::Project;

const REMOTE: &str = "http://github.localhost/acme/app.git";

fn step(tool: &str, mut arguments: Value) -> Value {
    arguments["repo"] = "acme/app".into();
    json!({"action": tool, "arguments": arguments})
}

/// Asks for a batch, has the reviewer decide while the agent waits, and returns what the agent is
/// then told.
#[track_caller]
fn ask(hermes: &mut Hermes, mut call: Value, decide: impl FnOnce(&[RequestId])) -> BatchView {
    call["reason"] = "The user asked for it.".into();
    let batch = batch_in(hermes.airlock("request_batch", call));
    let is_pending = batch
        .requests
        .iter()
        .all(|step| step.state == State::Pending);
    assert!(is_pending, "{batch:?}");
    let wait = json!({"id": batch.id, "wait_seconds": 50});
    hermes.model.begin_call("get_request", wait);
    decide(&step_ids(&batch));
    batch_in(hermes.airlock_result())
}

#[track_caller]
fn assert_confirmed(batch: &BatchView) {
    for step in &batch.requests {
        assert_eq!(step.state, State::Executed, "{step:?}");
        assert_eq!(step.verification, Some(Verdict::Confirmed), "{step:?}");
    }
}

fn approve(reviewer: &mut Reviewer, ids: &[RequestId]) {
    reviewer.approve_together(ids).unwrap();
}

/// Returns how many requests each approval in the ledger covers. Nothing else may have let one run.
#[track_caller]
fn approvals(gate: &Gate) -> Vec<usize> {
    let ledger = gate.ledger();
    let decisions = ledger.iter().filter(|entry| entry.kind == "decision");
    let sizes: Vec<usize> = decisions
        .filter_map(|entry| Some(entry.details.get("approves")?.as_array()?.len()))
        .collect();
    let runs = ledger
        .iter()
        .filter(|entry| entry.state() == Some(State::Approved));
    assert_eq!(runs.count(), sizes.iter().sum::<usize>());
    sizes
}

fn open_issues(project: &Project, count: usize) {
    project.github.repo("acme/app", |repo| {
        for number in 1..=count {
            repo.open(Issue {
                title: format!("Typo {number} in the greeting"),
                ..Issue::default()
            });
        }
    });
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
        open_issues(&project, 41);
        let mut hermes = Hermes::start(gate, "Fix issue 41 and release it.");
        let mut reviewer = gate.reviewer();
        let mut online = |command: &str| hermes.terminal(&format!("http_proxy={proxy} {command}"));

        online("gh api repos/acme/app/issues/41 --jq .title")
            .success()
            .says("Typo 41");
        online("git fetch origin").success().says("origin/main");
        online("git switch -c fix origin/main && echo Hello > greeting && git commit -am 'Fix the greeting'").success();
        let sha = project.git(&["rev-parse", "fix"]);

        let pull = json!({"head": "fix", "base": "main", "title": "Fix the greeting", "body": "Fixes #41"});
        let propose = [
            step("github_push", json!({"branch": "fix", "sha": "HEAD"})),
            step("github_create_pull_request", pull),
        ];
        let proposed = ask(&mut hermes, json!({"steps": propose}), |ids| {
            let changes = reviewer.open(ids[0]).changes.unwrap();
            assert!(changes.diff.contains("-Helo\n+Hello"));
            approve(&mut reviewer, ids);
        });
        assert_confirmed(&proposed);
        assert_eq!(git(&github.git_dir(), &["rev-parse", "fix"]), sha);

        let number = proposed.requests[1].reference.unwrap();
        let release = |method| {
            let merge = json!({"number": number, "sha": sha, "method": method});
            json!({"steps": [
                step("github_merge_pull_request", merge),
                step("github_delete_branch", json!({"branch": "fix"})),
                step("github_create_release", json!({"tag": "v1.0.1", "body": "Fixes the greeting."})),
            ]})
        };
        let denied = ask(&mut hermes, release("merge"), |ids| {
            reviewer.deny(ids[0], "We squash.")
        });
        assert_eq!(denied.requests[0].note.as_deref(), Some("We squash."));
        assert_eq!(denied.requests[2].state, State::Cancelled);
        let released = ask(&mut hermes, release("squash"), |ids| {
            approve(&mut reviewer, ids)
        });
        assert_confirmed(&released);
        assert_eq!(approvals(gate), [2, 3]);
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
            "/refs/heads/fix",
            "/releases",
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
            "delete_branch",
            "create_release",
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
#[ignore = "needs bubblewrap, gh, git and the Hermes that .ci/run installs"]
fn hermes_labels_twenty_issues_with_one_approval() {
    offline(|| {
        let project = Project::start(|_| {});
        open_issues(&project, 20);
        let mut hermes = Hermes::start(&project.gate, "Label the typos.");
        let mut reviewer = project.gate.reviewer();
        let label = |number| {
            step(
                "github_add_labels",
                json!({"number": number, "labels": ["typo"]}),
            )
        };
        let steps: Value = (1..=20).map(label).collect();

        let call = json!({"steps": steps, "independent": true});
        assert_confirmed(&ask(&mut hermes, call, |ids| approve(&mut reviewer, ids)));

        hermes.finish("Labelled.").success();
        assert_eq!(approvals(&project.gate), [20]);
        project.github.repo("acme/app", |repo| {
            assert!(repo.issues.iter().all(|issue| issue.labels == ["typo"]));
        });
    });
}

#[test]
#[ignore = "needs systemd-analyze"]
fn the_tutorials_unit_is_valid() {
    let gate = airlock_tests::Gate::empty();
    let unit = include_str!("../../../docs/examples/hermes.service");
    let unit = gate.file("hermes.service", unit);
    let mut verify = gate.program("systemd-analyze");
    airlock_tests::run(verify.args(["verify", "--recursive-errors=no", "--man=no", &unit]))
        .success();
}
