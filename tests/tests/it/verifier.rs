//! Tests the verifier against the stand-in: its verdicts, what they change, and what it reveals.

use airlock_daemon::home::create_dir;
use airlock_proto::message::Ask;
use airlock_proto::message::ErrorCode::{
    InvalidArguments, LimitReached, NotPermitted, Unavailable,
};
use airlock_proto::request::RequestId;
use airlock_proto::request::State::{Approved, Closed, Executed};
use airlock_proto::request::Verdict::{Confirmed, Contradicted, Unknown};
use airlock_proto::reviewer::AttemptCode::Interrupted;
use airlock_proto::reviewer::AttemptStatus;
use airlock_proto::reviewer::RejectionCode::{AlreadyDecided, NeedsCheck};
use airlock_tests::github::{Comment, Fault, GitHub, Issue, READ_TOKEN, REPLY_MARK, TOKEN};
use airlock_tests::{Gate, Generation};
use jiff::SignedDuration;
use serde_json::json;

use crate::checks::{attempts, count, files_holding, refused, rejected, retry};
use crate::github::{PUT_BOB, ask, routes, state_and_verdict, with_real_gh, with_repo_and_reason};
use crate::own_actions::serving;

const POST_ISSUE: &str = "POST /repos/acme/app/issues";
const GET_REPO: &str = "GET /repos/acme/app";

fn ask_for_issue(gate: &Gate) -> RequestId {
    ask(gate, "create_issue", json!({"title": "It crashes"}))
}

fn redirect(github: &GitHub, route: &str) {
    github.fail_once(route, Fault::MovedTo("/repos/acme/app".into()));
}

#[test]
#[ignore = "needs gh"]
fn a_redirect_that_lets_gh_succeed_without_writing_is_contradicted() {
    let (github, gate) = with_real_gh();
    redirect(&github, PUT_BOB);
    let id = gate.requester().ask_to_add("bob");

    assert_eq!(
        state_and_verdict(&gate.reviewer().execute(id)),
        (Executed, Some(Contradicted))
    );

    assert_eq!(github.repo("acme/app", |repo| repo.invitations.len()), 0);
    assert!(gate.requester().get(id).next.contains("it is not done"));
}

#[test]
#[ignore = "needs gh"]
fn a_reset_after_the_write_is_uncertain_is_confirmed_closes_and_cannot_be_retried() {
    let (github, gate) = with_real_gh();
    github.fail_once(POST_ISSUE, Fault::ResetAfterWrite);
    let id = ask_for_issue(&gate);

    let review = gate.reviewer().execute(id);

    assert_eq!(
        (review.attempts[0].status, state_and_verdict(&review)),
        (AttemptStatus::Uncertain, (Closed, Some(Confirmed)))
    );
    let plan = review.plan_digest.unwrap().to_string();
    gate.review(&["retry", &id.to_string(), "--plan", &plan, "--checked"])
        .exits(1)
        .says("closed");
    let request = gate.requester().get(id);
    assert!(
        request.reference == Some(1) && request.next.contains("Don't repeat it"),
        "{request:?}"
    );
    assert_eq!(
        (
            count(&gate, id, "verification"),
            count(&gate, id, "executed")
        ),
        (1, 0)
    );
    assert_eq!(routes(&github), [POST_ISSUE]);
}

#[test]
#[ignore = "needs gh"]
fn an_invitation_on_the_second_page_is_found_and_the_agent_hears_that_it_awaits_acceptance() {
    let (github, gate) = with_real_gh();
    github.repo("acme/app", |repo| {
        (0..100).for_each(|n| drop(repo.invite(&format!("user{n}"), "write")))
    });
    let mut agent = gate.requester();
    let id = agent.ask_to_add("bob");

    assert_eq!(
        state_and_verdict(&gate.reviewer().execute(id)),
        (Executed, Some(Confirmed))
    );

    assert_eq!(
        github.requests().pop().unwrap().query("page").as_deref(),
        Some("2")
    );
    assert!(agent.get(id).next.contains("must still accept"));
    github.repo("acme/app", |repo| {
        (
            repo.invitations.pop(),
            repo.collaborators.insert("bob".into(), "write".into()),
        )
    });
    let accepted = agent.request(Ask::Verify { id }).unwrap();
    assert!(
        accepted.verification == Some(Confirmed) && !accepted.next.contains("accept"),
        "{accepted:?}"
    );
}

#[test]
#[ignore = "needs gh"]
fn a_repository_that_the_token_cannot_see_gives_unknown() {
    let (github, gate) = with_real_gh();
    github.repo("acme/app", |repo| repo.hidden_from.push(TOKEN));
    // If a 404 were believed, it would confirm the first request and contradict the second.
    for id in [
        ask(&gate, "delete_branch", json!({"branch": "fix"})),
        gate.requester().ask_to_add("bob"),
    ] {
        assert_eq!(
            state_and_verdict(&gate.reviewer().execute(id)),
            (Approved, None)
        );
        let checked = gate.requester().request(Ask::Verify { id }).unwrap();
        assert_eq!(checked.verification, Some(Unknown));
    }
}

#[test]
#[ignore = "needs gh"]
fn with_a_login_of_its_own_it_only_reads_and_does_not_deny_a_draft_that_it_cannot_see() {
    let github = GitHub::start();
    let gate = Gate::start_with(|config| {
        github.configure(config);
        github.configure_verifier(config);
    });
    let mut reviewer = gate.reviewer();

    assert_eq!(
        state_and_verdict(&reviewer.execute(ask_for_issue(&gate))),
        (Executed, Some(Confirmed))
    );
    let draft = ask(&gate, "create_release", json!({"tag": "v1", "draft": true}));
    assert_eq!(
        state_and_verdict(&reviewer.execute(draft)),
        (Executed, Some(Unknown))
    );
    github.repo("acme/app", |repo| repo.hidden_from.push(READ_TOKEN));
    assert_eq!(
        state_and_verdict(&reviewer.execute(gate.requester().ask_to_add("bob"))),
        (Executed, Some(Unknown))
    );

    assert_eq!(
        routes(&github),
        [POST_ISSUE, "POST /repos/acme/app/releases", PUT_BOB]
    );
    for request in github
        .requests()
        .iter()
        .filter(|request| request.path != "/user")
    {
        assert_eq!(
            request.token(),
            Some(if request.method == "GET" {
                READ_TOKEN
            } else {
                TOKEN
            }),
            "{request:?}"
        );
    }
}

#[test]
#[ignore = "needs gh"]
fn of_githubs_replies_only_the_reference_is_kept() {
    let (github, gate) = with_real_gh();
    let now = github.world(|world| world.now());
    let others = Issue {
        title: REPLY_MARK.into(),
        created_at: now,
        updated_at: now,
        ..Issue::default()
    };
    github.repo("acme/app", |repo| {
        (0..41).map(|_| repo.open(others.clone()).number).max()
    });
    github.fail_once(POST_ISSUE, Fault::Status(502));
    let id = ask_for_issue(&gate);
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    reviewer.execute(id);
    retry(&mut reviewer, id, true).unwrap();
    reviewer.await_attempt(id);

    assert_eq!(
        agent.request(Ask::Verify { id }).unwrap().reference,
        Some(42)
    );

    let entry = json!(gate.entries(id).pop().unwrap());
    assert_eq!(
        json!([entry["kind"], entry["verdict"], entry["reference"]]),
        json!(["verification", "confirmed", 42])
    );
    for text in [
        agent.transcript,
        json!(gate.ledger()).to_string(),
        gate.log(),
        gate.show(id).to_string(),
    ] {
        assert!(!text.contains(REPLY_MARK), "{text}");
    }
    assert!(files_holding(&gate.home(), REPLY_MARK).is_empty());
}

#[test]
#[ignore = "needs gh"]
fn a_repeat_is_not_confirmed_by_the_issue_of_an_earlier_request() {
    let (github, gate) = with_real_gh();
    let mut reviewer = gate.reviewer();
    let first = reviewer.execute(ask_for_issue(&gate)).request.id;
    github.fail_once(GET_REPO, Fault::Status(503));
    let unsure = gate.requester().request(Ask::Verify { id: first }).unwrap();
    assert_eq!(
        (unsure.verification, unsure.reference),
        (Some(Confirmed), Some(1)),
        "what was confirmed stays so"
    );
    assert_eq!(reviewer.execute(ask_for_issue(&gate)).reference, Some(2));

    for _ in 0..2 {
        redirect(&github, POST_ISSUE);
        let review = reviewer.execute(ask_for_issue(&gate));

        assert_eq!(
            (state_and_verdict(&review), review.reference),
            ((Executed, Some(Contradicted)), None)
        );
    }
}

#[test]
#[ignore = "needs gh"]
fn new_is_judged_by_githubs_clock() {
    for hours in [-1, 1] {
        let (github, gate) = with_real_gh();
        let earlier = github.world(|world| {
            world.clock_ahead = SignedDuration::from_hours(hours);
            world.now() - SignedDuration::from_mins(10)
        });
        let twin = Issue {
            title: "It crashes".into(),
            created_at: earlier,
            updated_at: earlier,
            ..Issue::default()
        };
        github.repo("acme/app", |repo| repo.open(twin).number);
        github.fail_once(POST_ISSUE, Fault::ResetAfterWrite);

        assert_eq!(
            gate.reviewer().execute(ask_for_issue(&gate)).reference,
            Some(2),
            "{hours} h ahead"
        );
    }
}

#[test]
#[ignore = "needs gh"]
fn an_agent_verifies_only_what_has_run_and_twelve_times_a_minute_with_only_gets() {
    let (github, gate) = with_real_gh();
    let id = ask_for_issue(&gate);
    let mut agent = gate.requester();
    refused(
        agent.request(Ask::Verify { id }),
        InvalidArguments,
        "never approved",
    );
    gate.reviewer().execute(id);
    for _ in 0..12 {
        assert_eq!(
            agent.request(Ask::Verify { id }).unwrap().verification,
            Some(Confirmed)
        );
    }
    let sent = github.requests().len();

    refused(
        gate.requester().request(Ask::Verify { id }),
        LimitReached,
        "12",
    );

    assert_eq!(github.requests().len(), sent);
    gate.review(&["verify", &id.to_string()])
        .success()
        .says("confirmed");
    assert_eq!(count(&gate, id, "verification"), 14);
    assert_eq!(routes(&github), [POST_ISSUE]);
}

#[test]
#[ignore = "needs gh"]
fn a_retry_needs_a_fresh_contradiction_or_the_reviewers_word() {
    let (github, gate) = with_real_gh();
    let id = ask(&gate, "update_repo", json!({"archived": true}));
    let mut reviewer = gate.reviewer();
    (0..2).for_each(|_| github.fail_once("PATCH /repos/acme/app", Fault::Status(502)));
    assert_eq!(
        state_and_verdict(&reviewer.execute(id)),
        (Approved, Some(Contradicted))
    );

    (0..2).for_each(|_| github.fail_once(GET_REPO, Fault::Status(503)));
    rejected(retry(&mut reviewer, id, false), NeedsCheck);
    assert_eq!(github.writes().len(), 1);
    retry(&mut reviewer, id, true).unwrap();
    assert_eq!(
        state_and_verdict(&reviewer.await_attempt(id)),
        (Approved, Some(Contradicted))
    );
    retry(&mut reviewer, id, false).unwrap();

    assert_eq!(
        state_and_verdict(&reviewer.await_attempt(id)),
        (Executed, Some(Confirmed))
    );
    assert_eq!(
        (
            github.writes().len(),
            github.repo("acme/app", |repo| repo.archived)
        ),
        (3, true)
    );
}

#[test]
#[ignore = "needs gh"]
fn a_retry_that_finds_the_effect_closes_the_request_despite_the_reviewers_word() {
    let (github, gate) = with_real_gh();
    let id = ask_for_issue(&gate);
    let mut reviewer = gate.reviewer();
    github.fail_once(POST_ISSUE, Fault::ResetAfterWrite);
    github.fail_once(GET_REPO, Fault::Status(503));
    assert_eq!(
        state_and_verdict(&reviewer.execute(id)),
        (Approved, Some(Unknown))
    );

    rejected(retry(&mut reviewer, id, true), AlreadyDecided);

    assert_eq!(
        state_and_verdict(&reviewer.open(id)),
        (Closed, Some(Confirmed))
    );
    assert_eq!(routes(&github), [POST_ISSUE]);
}

#[test]
#[ignore = "needs gh"]
fn a_waiting_call_has_the_first_verdict_and_verify_request_a_fresh_one() {
    let (github, gate) = with_real_gh();
    let mut mcp = gate.mcp(Generation::Stateless);
    let mut reviewer = gate.reviewer();
    let call = mcp.begin(
        "github_create_issue",
        with_repo_and_reason(json!({"title": "It crashes", "wait_seconds": 40})),
    );
    let id = reviewer.wait_for("the request", |overview| {
        overview.queue.first().map(|row| row.id)
    });
    reviewer.approve(id);

    let request = &mcp.result(call)["structuredContent"];
    assert_eq!(
        json!([
            request["state"],
            request["verification"],
            request["reference"]
        ]),
        json!(["executed", "confirmed", 1])
    );
    let sent = github.requests().len();
    assert_eq!(
        mcp.call("verify_request", json!({"id": id})).unwrap()["verification"],
        "confirmed"
    );
    assert!(github.requests().len() > sent);
}

#[test]
#[ignore = "needs gh"]
fn an_attempt_that_the_daemon_did_not_survive_is_verified_by_itself_after_the_restart() {
    let (github, mut gate) = with_real_gh();
    github.fail_once(POST_ISSUE, Fault::HangAfterWrite);
    let id = ask_for_issue(&gate);
    gate.reviewer().approve(id);
    github.wait_until_hanging();

    gate.kill();
    gate.serve();

    let mut agent = gate.requester();
    let request = gate.reviewer().wait_for("the verdict", |_| {
        Some(agent.get(id)).filter(|request| request.verification.is_some())
    });
    assert_eq!(
        (request.state, request.verification, request.reference),
        (Closed, Some(Confirmed), Some(1))
    );
    assert_eq!(
        attempts(&gate.reviewer().open(id)),
        [(AttemptStatus::Uncertain, Some(Interrupted))]
    );
    assert_eq!(
        (
            count(&gate, id, "verification"),
            count(&gate, id, "executed")
        ),
        (1, 0)
    );
    assert_eq!(routes(&github), [POST_ISSUE]);
}

#[test]
#[ignore = "needs gh"]
fn the_same_words_from_somebody_else_confirm_nothing() {
    let (github, gate) = with_real_gh();
    github.fail_once(POST_ISSUE, Fault::Status(502));
    github.fail_once("POST /repos/acme/app/issues/1/comments", Fault::Status(502));
    let ids = [
        ask_for_issue(&gate),
        ask(&gate, "comment", json!({"number": 1, "body": "LGTM"})),
    ];
    let mut reviewer = gate.reviewer();
    ids.iter().for_each(|id| drop(reviewer.execute(*id)));
    let now = github.world(|world| world.now());
    let comments = vec![Comment {
        id: 1,
        author: "eve".into(),
        body: "LGTM".into(),
        created_at: now,
    }];
    let author = "eve".into();
    let title = "It crashes".into();
    let eves = Issue {
        author,
        title,
        comments,
        created_at: now,
        updated_at: now,
        ..Issue::default()
    };
    github.repo("acme/app", |repo| repo.open(eves).number);

    for id in ids {
        let request = gate.requester().request(Ask::Verify { id }).unwrap();
        assert_eq!(
            (request.state, request.verification, request.reference),
            (Approved, Some(Unknown), None)
        );
    }
}

#[test]
#[ignore = "needs gh"]
fn a_repeat_is_not_confirmed_by_the_issues_of_several_unverified_requests() {
    let (github, gate) = with_real_gh();
    let mut reviewer = gate.reviewer();
    for _ in 0..2 {
        github.fail_once(GET_REPO, Fault::Status(503));
        assert_eq!(
            state_and_verdict(&reviewer.execute(ask_for_issue(&gate))),
            (Executed, Some(Unknown))
        );
    }
    redirect(&github, POST_ISSUE);

    assert_eq!(reviewer.execute(ask_for_issue(&gate)).reference, None);
}

#[test]
fn an_agent_cannot_check_what_it_may_no_longer_ask_for() {
    for grant in [
        "actions = ['github.comment']",
        "actions = ['github.*']\nrepos = ['other/*']",
    ] {
        let mut gate = Gate::start();
        let id = gate.requester().ask_to_add("bob");
        gate.reviewer().execute(id);
        gate.config.agent("default", grant);
        gate.reload();

        refused(
            gate.requester().request(Ask::Verify { id }),
            NotPermitted,
            "no longer",
        );
    }
}

#[test]
fn an_own_action_that_now_points_elsewhere_is_not_checked_there() {
    let mut gate = Gate::start();
    create_dir(&gate.home().join("actions"), 0o700).unwrap();
    let save = |gate: &Gate, cluster: &str, timeout: u32| {
        let run = format!(
            "executable = '/bin/true'\nargv = []\nenv.CLUSTER = '{cluster}'\ntimeout_seconds = {timeout}"
        );
        let verify = "executable = '/bin/sh'\nargv = ['-c', 'test $CLUSTER = staging']\ncontradicted_exit_codes = [1]";
        let action = format!(
            "name = 'own.deploy'\ndescription = 'Deploy.'\n[run]\n{run}\n[verify]\n{verify}"
        );
        gate.file(".airlock/actions/deploy.toml", action);
        gate.reload();
    };
    gate.config.agent("default", "actions = ['*']");
    save(&gate, "staging", 30);
    let id = gate
        .requester()
        .create("own.deploy", json!({"reason": "It is ready."}))
        .unwrap()
        .id;
    gate.reviewer().execute(id);

    // A look at production would contradict it, and so report a change.
    for cluster in ["staging", "production"] {
        save(&gate, cluster, 60);
        let request = gate.requester().request(Ask::Verify { id }).unwrap();
        assert_eq!(
            (request.verification, request.changed_since),
            (Some(Confirmed), false),
            "{cluster}"
        );
    }
}

#[test]
fn an_effect_that_shows_late_is_not_contradicted() {
    let verify =
        "executable = '/bin/sh'\nargv = ['-c', '! mkdir looked']\ncontradicted_exit_codes = [1]";
    let run = "executable = '/bin/true'\nargv = []";
    let gate = serving(&format!(
        "name = 'own.deploy'\ndescription = 'Deploy.'\n[run]\n{run}\n[verify]\n{verify}"
    ));
    let id = gate
        .requester()
        .create("own.deploy", json!({"reason": "It is ready."}))
        .unwrap()
        .id;

    assert_eq!(
        state_and_verdict(&gate.reviewer().execute(id)),
        (Executed, Some(Confirmed))
    );
}

#[test]
fn a_reply_that_was_cut_off_is_no_answer() {
    let gate = Gate::start();
    gate.gh.on_read(r#"reply 200 '{"login": "owner"}'; exit 1"#);

    let asked = gate.requester().create(
        "github.create_repo",
        with_repo_and_reason(json!({"repo": "owner/notes"})),
    );

    refused(asked, Unavailable, "its own account");
}
