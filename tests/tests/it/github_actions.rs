//! Runs each GitHub action through the real `gh` against the stand-in, and verifies its effect.

use airlock_proto::message::Ask;
use airlock_proto::request::RequestId;
use airlock_proto::request::State::{Approved, Executed};
use airlock_proto::request::Verdict::{Confirmed, Contradicted, Unknown};
use airlock_proto::reviewer::AttemptStatus;
use airlock_tests::github::{
    ENTERPRISE_HOST, Fault, GhVersion, GitHub, HOST, Issue, Pull, Release, Repo, ReviewComment, Run,
};
use airlock_tests::{Gate, Generation, Reviewer};
use serde_json::{Value, json};

use crate::github::{ask, routes, state_and_verdict, with_real_gh, with_repo_and_reason};

pub const SHA: &str = "abcdefabcdefabcdefabcdefabcdefabcdefabcd";

const REVIEW_COMMENT: u64 = 500;
pub const DRAFT_RELEASE: u64 = 600;
const FAILED_RUN: u64 = 7001;
/// Any file will do as an asset.
const ASSET: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");

/// Gives `acme/app` something for each action to act on: issue 1, pull request 2, draft 3, pull request 4 into a
/// branch with a merge queue, and so on.
pub fn add_sample_data(github: &GitHub) {
    github.repo("acme/app", |repo| {
        repo.collaborators.insert("carol".into(), "write".into());
        repo.add_team("core", "write", &["dave"]);
        let branches = ["fix", "feature", "stale", "draft", "backport", "stable"];
        repo.branches
            .extend(branches.map(|name| (name.into(), SHA.into())));
        repo.merge_queues.insert("stable".into());
        assert_eq!(repo.add_finished_run("ci.yml", "failure"), FAILED_RUN);
        repo.open(Issue {
            title: "Old".into(),
            labels: vec!["stale".into()],
            ..Issue::default()
        });
        for (head, base) in [("fix", "main"), ("draft", "main"), ("backport", "stable")] {
            let pull = Pull {
                head: head.into(),
                base: base.into(),
                ..Pull::default()
            };
            repo.open(Issue {
                title: "Fix".into(),
                author: "carol".into(),
                labels: vec!["needs/triage".into()],
                pull: Some(pull),
                ..Issue::default()
            });
        }
        repo.pull(3).draft = true;
        repo.pull(3).review_comments.push(ReviewComment {
            id: REVIEW_COMMENT,
            author: "dave".into(),
            ..ReviewComment::default()
        });
        repo.releases.push(Release {
            id: DRAFT_RELEASE,
            tag: "v0".into(),
            target: "main".into(),
            name: None,
            body: None,
            prerelease: false,
            created_at: jiff::Timestamp::UNIX_EPOCH,
            published_at: None,
        });
    });
}

pub fn with_sample_data() -> (GitHub, Gate) {
    let (github, gate) = with_real_gh();
    add_sample_data(&github);
    (github, gate)
}

/// Makes the write of this request go wrong.
pub fn fail_write(github: &GitHub, reviewer: &mut Reviewer, id: RequestId, fault: Fault) {
    let argv = reviewer.open(id).plan.unwrap().argv;
    let mut from_method = argv.iter().skip_while(|argument| *argument != "--method");
    let method = from_method.nth(1).unwrap();
    // An upload names a whole address, with a query.
    let endpoint = argv
        .last()
        .unwrap()
        .trim_start_matches("http://uploads.github.localhost/");
    let path = endpoint.split('?').next().unwrap();
    github.fail_once(&format!("{method} /{path}"), fault);
}

/// Lists a use of each action, for the sample data.
pub fn one_call_of_each_action() -> Vec<(&'static str, Value)> {
    vec![
        (
            "add_collaborator",
            json!({"user": "bob", "permission": "maintain"}),
        ),
        ("remove_collaborator", json!({"user": "carol"})),
        (
            "create_issue",
            json!({"title": "It crashes", "body": "One\r\nTwo\n", "labels": ["bug"]}),
        ),
        ("comment", json!({"number": 1, "body": "Done"})),
        (
            "update_issue",
            json!({"number": 1, "state": "closed", "state_reason": "not planned", "title": "New", "body": "Why", "labels": [], "assignees": ["bob"]}),
        ),
        (
            "create_pull_request",
            json!({"head": "feature", "base": "main", "title": "Add it", "draft": true}),
        ),
        (
            "merge_pull_request",
            json!({"number": 2, "sha": SHA, "method": "squash", "title": "Fix it", "message": "At last"}),
        ),
        (
            "merge_pull_request",
            json!({"number": 4, "sha": SHA, "queue": true}),
        ),
        (
            "add_labels",
            json!({"number": 3, "labels": ["bug", "good first issue"]}),
        ),
        (
            "remove_label",
            json!({"number": 3, "label": "needs/triage"}),
        ),
        ("mark_ready", json!({"number": 3})),
        (
            "request_reviewers",
            json!({"number": 3, "reviewers": ["dave"], "teams": ["acme/core"]}),
        ),
        (
            "review_pull_request",
            json!({
                "number": 3, "sha": SHA, "event": "REQUEST_CHANGES", "body": "Nearly",
                "comments": [{"path": "src/a.rs", "line": 7, "body": "Why?", "side": "LEFT"}],
            }),
        ),
        (
            "reply_to_review",
            json!({"number": 3, "comment": REVIEW_COMMENT, "body": "Fixed"}),
        ),
        ("rerun_workflow", json!({"run": FAILED_RUN})),
        ("fork", json!({})),
        (
            "create_release",
            json!({"tag": "v1", "name": "One", "body": "Notes", "prerelease": true}),
        ),
        (
            "create_release",
            json!({"tag": "v2", "target": "fix", "draft": true}),
        ),
        (
            "upload_asset",
            json!({"release": DRAFT_RELEASE, "path": ASSET}),
        ),
        ("publish_release", json!({"release": DRAFT_RELEASE})),
        (
            "dispatch_workflow",
            json!({"workflow": "ci.yml", "ref": "main", "inputs": ["level=a=b"]}),
        ),
        ("delete_branch", json!({"branch": "stale"})),
        (
            "create_repo",
            json!({"repo": "acme/new", "description": "Next"}),
        ),
        (
            "update_repo",
            json!({"visibility": "public", "archived": true}),
        ),
    ]
}

/// Runs every action through MCP, and checks what is then on GitHub.
fn work_through_mcp(github: &GitHub, gate: &Gate, is_enterprise: bool) {
    add_sample_data(github);
    let mut mcp = gate.mcp(Generation::Handshake);
    let mut reviewer = gate.reviewer();
    let mut references = Vec::new();
    for (action, mut arguments) in one_call_of_each_action() {
        arguments["wait_seconds"] = json!(0);
        let id = mcp
            .call(&format!("github_{action}"), with_repo_and_reason(arguments))
            .unwrap()["id"]
            .clone();
        reviewer.approve(id.as_str().unwrap().parse().unwrap());
        let request = mcp.call("get_request", json!({"id": id})).unwrap();
        let verdict = if action == "dispatch_workflow" && is_enterprise {
            Unknown
        } else {
            Confirmed
        };
        assert_eq!(
            (&request["state"], &request["verification"]),
            (&json!(Executed), &json!(verdict)),
            "{request}"
        );
        references.extend(request["reference"].as_u64());
    }

    assert_eq!(
        github.writes().len(),
        one_call_of_each_action().len(),
        "{:?}",
        routes(github)
    );
    let [app, new] = ["acme/app", "acme/new"].map(|name| github.repo(name, |repo| repo.clone()));
    let ([old, fix, draft, queued, issue, pull], [_, v1, v2]) =
        (&app.issues[..], &app.releases[..])
    else {
        panic!("{app:?}")
    };
    let comment = old.comments.last().unwrap().id;
    let mut made = vec![5, comment, 6, v1.id, v2.id, app.assets[0].id];
    if !is_enterprise {
        made.push(app.workflow_runs[1].id);
    }
    assert_eq!(references, made);
    assert_eq!(app.assets[0].content, std::fs::read(ASSET).unwrap());
    assert_eq!(
        json!([old.state_reason, old.body]),
        json!(["not_planned", "Why"])
    );
    assert_eq!(draft.labels, ["bug", "good first issue"]);
    assert_was_reviewed(draft.pull.as_ref().unwrap());
    let queued = queued.pull.as_ref().unwrap();
    assert!(queued.queued && queued.merged.is_none());
    assert_eq!(app.workflow_runs[0].reruns, [true]);
    let parent = github.repo("owner/app", |fork| fork.parent.clone());
    assert_eq!(parent.as_deref(), Some("acme/app"));
    assert_eq!(
        json!([
            app.collaborators,
            app.invitations[0].user,
            app.invitations[0].role
        ]),
        json!([{}, "bob", "maintain"])
    );
    assert_eq!(
        json!([issue.title, issue.body, issue.labels]),
        json!(["It crashes", "One\r\nTwo\n", ["bug"]])
    );
    assert_eq!(
        json!([
            old.comments[0].body,
            old.closed,
            old.title,
            old.labels,
            old.assignees
        ]),
        json!(["Done", true, "New", [], ["bob"]])
    );
    let fix = fix.pull.as_ref().unwrap();
    let pull = pull.pull.as_ref().unwrap();
    assert_eq!(
        json!([
            pull.head,
            pull.base,
            pull.draft,
            fix.merged,
            fix.merge_title,
            fix.merge_message
        ]),
        json!([
            "feature",
            "main",
            true,
            ["squash", SHA],
            "Fix it",
            "At last"
        ])
    );
    assert_eq!(
        json!([v1.name, v1.prerelease, v2.target, app.tags]),
        json!(["One", true, "fix", ["v0", "v1"]])
    );
    assert_eq!(
        app.runs,
        [Run {
            workflow: "ci.yml".into(),
            on: "main".into(),
            inputs: json!({"level": "a=b"})
        }]
    );
    assert_eq!(
        app.branches.keys().collect::<Vec<_>>(),
        ["backport", "draft", "feature", "fix", "main", "stable"]
    );
    assert_eq!(
        json!([
            app.visibility,
            app.archived,
            new.visibility,
            new.description
        ]),
        json!(["public", true, "private", "Next"])
    );
}

fn assert_was_reviewed(pull: &Pull) {
    assert_eq!(
        json!([pull.draft, pull.requested_reviewers, pull.requested_teams]),
        json!([false, ["dave"], ["core"]])
    );
    let ([review], [_, remark, reply]) = (&pull.reviews[..], &pull.review_comments[..]) else {
        panic!("{pull:?}")
    };
    assert_eq!(
        json!([review.state, review.commit, review.body]),
        json!(["CHANGES_REQUESTED", SHA, "Nearly"])
    );
    assert_eq!(
        json!([remark.path, remark.line, remark.side, remark.body]),
        json!(["src/a.rs", 7, "LEFT", "Why?"])
    );
    assert_eq!(
        json!([reply.in_reply_to, reply.body]),
        json!([REVIEW_COMMENT, "Fixed"])
    );
}

#[test]
#[ignore = "needs gh"]
fn each_action_runs_from_mcp_with_one_write_and_is_confirmed() {
    for gh in GhVersion::both() {
        let github = GitHub::start_with(gh);
        let gate = Gate::start_with(|config| github.configure(config));
        work_through_mcp(&github, &gate, false);
    }
}

#[test]
#[ignore = "needs gh"]
fn each_action_does_the_same_on_an_enterprise_host() {
    let (github, gate) = with_real_gh();
    gate.file(
        ".airlock/config.toml",
        gate.config.to_toml().replace(HOST, ENTERPRISE_HOST),
    );
    gate.hang_up("reloaded the configuration");

    work_through_mcp(&github, &gate, true);

    for write in github.writes() {
        assert!(
            write.header("host") == Some(ENTERPRISE_HOST)
                && (write.path.starts_with("/api/v3/")
                    || write.path.starts_with("/api/uploads/")
                    || write.path == "/api/graphql"),
            "{write:?}"
        );
        if write.path.ends_with("/dispatches") {
            assert_eq!(write.json().get("return_run_details"), None);
        }
    }
}

#[test]
#[ignore = "needs gh"]
fn no_action_is_confirmed_when_github_failed_to_do_it() {
    let (github, gate) = with_sample_data();
    let mut reviewer = gate.reviewer();
    for (action, arguments) in one_call_of_each_action() {
        let is_direct_merge = arguments.get("method").is_some();
        let id = ask(&gate, action, arguments);
        fail_write(&github, &mut reviewer, id, Fault::Status(502));

        // The others need a list, which may still lag, or can't tell an absence from what is hidden.
        let reads_one_object = [
            "update_issue",
            "add_labels",
            "remove_label",
            "mark_ready",
            "publish_release",
            "delete_branch",
            "update_repo",
        ];
        let verdict = if is_direct_merge || reads_one_object.contains(&action) {
            Contradicted
        } else {
            Unknown
        };
        assert_eq!(
            state_and_verdict(&reviewer.execute(id)),
            (Approved, Some(verdict)),
            "{action}"
        );
    }
}

#[test]
#[ignore = "needs gh"]
fn a_name_reaches_exactly_its_ref_whatever_it_holds() {
    let (github, gate) = with_real_gh();
    let mut reviewer = gate.reviewer();
    // These are the branches that would be hit if a name were cut, decoded or expanded.
    let bystanders = ["a", "a/b", "app", "main", "repo"];
    github.repo("acme/app", |repo| {
        repo.branches
            .extend(bystanders.map(|name| (name.into(), "0".repeat(40))))
    });
    for name in [
        "a#b",
        "a%2Fb",
        "{repo}",
        "repo-fix/100%&x=y+z",
        "機能/ветка",
    ] {
        let workflow = format!("{}.yml", name.replace('/', "-"));
        github.repo("acme/app", |repo| {
            repo.branches.insert(name.into(), SHA.into());
            repo.workflows.insert(workflow.clone());
        });
        for (action, arguments, verdict) in [
            (
                "create_pull_request",
                json!({"head": name, "base": "main", "title": "Merge"}),
                Confirmed,
            ),
            (
                "create_release",
                json!({"tag": name, "target": name}),
                Confirmed,
            ),
            (
                "dispatch_workflow",
                json!({"workflow": workflow, "ref": name}),
                Confirmed,
            ),
            ("delete_branch", json!({"branch": name}), Confirmed),
        ] {
            let review = reviewer.execute(ask(&gate, action, arguments));
            assert_eq!(
                state_and_verdict(&review),
                (Executed, Some(verdict)),
                "{action} of {name}"
            );
        }
        let repo = github.repo("acme/app", |repo| repo.clone());
        assert_eq!(
            repo.issues.last().unwrap().pull.as_ref().unwrap().head,
            name
        );
        assert_eq!(repo.releases.last().unwrap().tag, name);
        assert_eq!(
            repo.runs.last(),
            Some(&Run {
                workflow,
                on: name.into(),
                inputs: Value::Null
            })
        );
        assert_eq!(repo.branches.keys().collect::<Vec<_>>(), bystanders);
        let check = github.requests().pop().unwrap();
        assert_eq!(
            check.segments().join("/"),
            format!("repos/acme/app/git/ref/heads/{name}")
        );
    }
}

#[test]
#[ignore = "needs gh"]
fn a_pull_request_whose_head_moved_after_the_request_is_not_merged() {
    let (github, gate) = with_sample_data();
    let id = ask(
        &gate,
        "merge_pull_request",
        json!({"number": 2, "sha": SHA}),
    );
    github.repo("acme/app", |repo| {
        repo.branches.insert("fix".into(), "2".repeat(40))
    });

    let review = gate.reviewer().execute(id);

    assert_eq!(
        (state_and_verdict(&review), review.attempts[0].http_status),
        ((Approved, None), Some(409))
    );
    assert!(github.repo("acme/app", |repo| !repo.issues[1].closed));

    // A later merge of the new head must not count as this request's effect either.
    gate.reviewer().execute(ask(
        &gate,
        "merge_pull_request",
        json!({"number": 2, "sha": "2".repeat(40)}),
    ));
    assert!(github.repo("acme/app", |repo| repo.issues[1].closed));
    gate.review(&["verify", &id.to_string()]);
    assert_eq!(
        state_and_verdict(&gate.reviewer().open(id)),
        (Approved, Some(Contradicted))
    );
}

#[test]
#[ignore = "needs gh"]
fn a_repository_is_created_under_the_owner_that_was_asked_for_or_not_at_all() {
    let (github, gate) = with_real_gh();
    let mut reviewer = gate.reviewer();
    let [own, strangers, late] = ["Owner/notes", "stranger/tool", "owner/late"]
        .map(|repo| ask(&gate, "create_repo", json!({"repo": repo})));

    assert_eq!(
        state_and_verdict(&reviewer.execute(own)),
        (Executed, Some(Confirmed))
    );
    assert_eq!(
        reviewer.execute(strangers).attempts[0].http_status,
        Some(404)
    );
    github.world(|world| world.login = "other".into());
    assert_eq!(
        reviewer.execute(late).attempts[0].status,
        AttemptStatus::Failed
    );

    assert_eq!(
        routes(&github),
        ["POST /user/repos", "POST /orgs/stranger/repos"]
    );
    assert_eq!(
        github.world(|world| world.repos.keys().cloned().collect::<Vec<_>>()),
        ["acme/app", "owner/notes"]
    );
    assert_eq!(
        github.repo("owner/notes", |repo| repo.visibility.clone()),
        "private"
    );
}

#[test]
#[ignore = "needs gh"]
fn a_repository_that_was_there_before_does_not_confirm_its_creation() {
    let (github, gate) = with_real_gh();
    github.world(|world| world.repos.insert("acme/old".into(), Repo::default()));

    let review = gate
        .reviewer()
        .execute(ask(&gate, "create_repo", json!({"repo": "acme/old"})));

    assert_eq!(state_and_verdict(&review), (Approved, None));
    let id = review.request.id;
    let checked = gate.requester().request(Ask::Verify { id }).unwrap();
    assert_eq!(checked.verification, Some(Contradicted));
}

#[test]
#[ignore = "needs gh"]
fn text_that_gh_would_take_for_a_file_a_number_or_a_placeholder_stays_text() {
    let (github, gate) = with_real_gh();
    let file = format!("@{}", gate.file("notes", "what the file holds"));
    let mut reviewer = gate.reviewer();
    for text in [file.as_str(), "@-", "42", "{owner}/{repo}"] {
        let review = reviewer.execute(ask(
            &gate,
            "create_issue",
            json!({"title": text, "body": text}),
        ));

        assert_eq!(state_and_verdict(&review), (Executed, Some(Confirmed)));
        assert_eq!(
            github.writes().pop().unwrap().json(),
            json!({"title": text, "body": text})
        );
    }
}
