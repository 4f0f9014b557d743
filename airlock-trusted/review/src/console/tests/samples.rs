//! Builds the requests that the tests show, and changes them as the daemon would.

use std::time::Duration;

use airlock_proto::batch::{BatchId, Place};
use airlock_proto::cause::Cause;
use airlock_proto::digest::Digest;
use airlock_proto::ledger::Source;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::*;
use jiff::Timestamp;
use serde_json::json;

pub const START: Timestamp = Timestamp::constant(1_798_000_000, 0);
pub const CHECKS_FAIL: &str = "Some of its checks have failed.";

pub fn id(number: u64) -> RequestId {
    format!("req_{number:016x}").parse().unwrap()
}

pub fn request(number: u64, user: &str) -> Review {
    let endpoint = format!("repos/acme/app/collaborators/{user}");
    let argv = "api --hostname github.com --method PUT --include --header X-GitHub-Api-Version:2022-11-28 --input -";
    Review {
        request: Summary {
            place: None,
            queued: None,
            held_by: None,
            approvals: None,
            restriction: None,
            id: id(number),
            agent: "default".into(),
            action: "github.add_collaborator".into(),
            summary: format!("Give {user} admin access to acme/app"),
            state: State::Pending,
            phase: Phase::Deciding,
            verification: None,
            cause: None,
            attempt_count: 0,
            may_have_taken_effect: false,
            closes_at: None,
            created_at: START,
            expires_at: START + Duration::from_secs(86_000),
            revision: 1,
            decision: None,
            ended_at: None,
        },
        reason: Some(format!("{user} takes over the releases")),
        arguments: Default::default(),
        link: None,
        warnings: vec![
            "An admin can delete the repository.".into(),
            "Any role they hold now is replaced.".into(),
        ],
        subject: None,
        content: vec![field("permission", "admin", false)],
        earlier: None,
        conditions: Vec::new(),
        changes: None,
        result_code: None,
        plan: Some(ShownPlan {
            executable: "/usr/bin/gh".into(),
            argv: argv
                .split(' ')
                .map(String::from)
                .chain([endpoint])
                .collect(),
            stdin: Some(json!({"permission": "admin"}).to_string()),
            cwd: "/home/me/.airlock/private/run".into(),
            timeout_seconds: 30,
        }),
        plan_digest: Some(Digest::of_bytes(user.as_bytes())),
        obstacle: None,
        warning_if_unread: None,
        attempts: Vec::new(),
        transitions: Vec::new(),
        note: None,
        reference: None,
        remark: None,
        changed_since: false,
        suggested_note: None,
        denial_holds: false,
        bypass_offers: Vec::new(),
        bypass_offer: None,
        binding: None,
    }
}

pub fn end(review: &mut Review, state: State) {
    review.request.state = state;
    review.request.phase = Phase::Final;
}

/// Adds an attempt that leaves the request in doubt.
pub fn fail(review: &mut Review) {
    add_attempt(review, 502, Some(Cause::ProviderError));
    review.request.may_have_taken_effect = true;
    review.suggested_note = Some("GitHub reported an error (502)".into());
}

/// Adds an attempt after which the request closes by itself.
pub fn refuse(review: &mut Review) {
    add_attempt(review, 422, Some(Cause::Invalid));
    review.attempts[0].cause_field = Some("permission".into());
    review.request.closes_at = Some(START + Duration::from_secs(60));
}

pub fn add_attempt(review: &mut Review, http_status: u16, cause: Option<Cause>) {
    review.request.state = State::Approved;
    review.request.phase = Phase::Attention;
    review.request.cause = cause;
    review.request.attempt_count += 1;
    review.attempts.push(Attempt {
        status: AttemptStatus::Uncertain,
        code: Some(AttemptCode::NonzeroExit),
        http_status: Some(http_status),
        cause,
        cause_field: None,
        exit_code: None,
        started_at: START,
    });
}

pub fn decided(review: &mut Review, state: State, source: Source, reviewer: Option<&str>) {
    let transition = Transition {
        at: START,
        state,
        source: Some(source),
        reviewer: reviewer.map(String::from),
        rule: None,
        approvers: Vec::new(),
    };
    review.request.decision = Some(transition);
}

fn field(name: &str, value: &str, is_prose: bool) -> Field {
    Field {
        name: name.into(),
        value: value.into(),
        is_prose,
    }
}

/// A request of another kind, which sends its content to this path.
fn posting(number: u64, action: &str, summary: &str, path: &str, content: Vec<Field>) -> Review {
    let mut review = request(number, summary);
    review.request.action = format!("github.{action}");
    review.request.summary = summary.into();
    review.reason = Some("The release needs it".into());
    review.warnings.clear();
    let plan = review.plan.as_mut().unwrap();
    *plan.argv.last_mut().unwrap() = format!("repos/acme/app/{path}");
    let body = content
        .iter()
        .map(|field| (field.name.clone(), field.value.clone()));
    plan.stdin = Some(serde_json::Value::Object(body.collect()).to_string());
    review.content = content;
    review
}

pub fn issue(number: u64, body: &str) -> Review {
    let content = vec![
        field("title", "Uploads time out", true),
        field("body", body, true),
    ];
    posting(
        number,
        "create_issue",
        "Open an issue in acme/app",
        "issues",
        content,
    )
}

/// Its subject has yet to be fetched.
pub fn merge(number: u64) -> Review {
    let summary = format!("Merge acme/app#{number} by squash");
    let content = vec![field("merge_method", "squash", false)];
    let mut review = posting(
        number,
        "merge_pull_request",
        &summary,
        &format!("pulls/{number}/merge"),
        content,
    );
    review.subject = Some(Subject::Loading);
    review
}

pub fn failing_pull(title: &str) -> Subject {
    let checks = Checks {
        passed: 3,
        failed: vec!["lint".into()],
        ..Checks::default()
    };
    let pull = PullRequest {
        title: title.into(),
        author: Some("dana".into()),
        state: IssueState::Open,
        head: "fix".into(),
        base: "main".into(),
        commits: 2,
        files: 3,
        added: 40,
        removed: 2,
        checks: Some(checks),
    };
    let facts = SubjectFacts {
        target: Target::PullRequest(pull),
        warnings: vec![CHECKS_FAIL.into()],
        edits: Vec::new(),
    };
    Subject::Fetched(Box::new(FetchedSubject { at: START, facts }))
}

/// A push that edits one long file, adds a script, deletes a file and renames another.
pub fn push(number: u64) -> Review {
    let mut review = posting(
        number,
        "push",
        "Push 1 commit to fix in acme/app",
        "",
        Vec::new(),
    );
    let plan = review.plan.as_mut().unwrap();
    plan.executable = "/usr/bin/git".into();
    plan.argv = [
        "push",
        "https://github.com/acme/app.git",
        "1a2b3c4:refs/heads/fix",
    ]
    .map(String::from)
    .into();
    plan.stdin = None;
    let added: String = (1..=60).map(|n| format!("+line {n}\n")).collect();
    let diff = [
        "diff --git a/src/upload.rs b/src/upload.rs\n@@ -98,2 +98,61 @@ fn upload()\n context\n-old\n",
        &added,
        "diff --git a/run.sh b/run.sh\nnew file mode 100755\n@@ -0,0 +1 @@\n+echo hello\n",
        "diff --git a/gone.txt b/gone.txt\ndeleted file mode 100644\n@@ -1 +0,0 @@\n-goodbye\n",
        "diff --git a/old.md b/new.md\nrename from old.md\nrename to new.md\n",
    ];
    review.changes = Some(Changes {
        commits: vec![Condition::new("1a2b3c4", "Retry uploads (Dana)")],
        files: vec![
            Condition::new("+60 -1", "src/upload.rs"),
            Condition::new("+1 -0", "run.sh (new executable)"),
            Condition::new("+0 -1", "gone.txt (deleted)"),
            Condition::new("+0 -0", "old.md => new.md (renamed)"),
        ],
        diff: diff.concat(),
        messages: "commit 1a2b3c4\n\n    Retry uploads\n".into(),
        ..Changes::default()
    });
    review
}

pub fn batch_id() -> BatchId {
    "bat_000000000000000b".parse().unwrap()
}

/// A batch that labels issues 1 to `count`, whose steps have those numbers as their ids.
pub fn labels(count: usize, independent: bool) -> Vec<Review> {
    let step = |step: usize| {
        let content = vec![field("label", "bug", false)];
        let summary = format!("Label acme/app#{step}");
        let mut review = posting(
            step as u64,
            "add_labels",
            &summary,
            &format!("issues/{step}/labels"),
            content,
        );
        review.request.place = Some(Place {
            batch: batch_id(),
            step,
            step_count: count,
            independent,
        });
        review
    };
    (1..=count).map(step).collect()
}
