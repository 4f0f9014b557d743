//! Tests that verdicts stay true while GitHub's lists lag behind its writes, and after an effect is changed.

use airlock_proto::message::Ask;
use airlock_proto::request::RequestId;
use airlock_proto::request::State::{Closed, Executed};
use airlock_proto::request::Verdict::{Confirmed, Unknown};
use airlock_proto::reviewer::RejectionCode::NeedsCheck;
use airlock_tests::Gate;
use airlock_tests::github::{Fault, GitHub};
use serde_json::json;

use crate::checks::{plan_digest, rejected, retry};
use crate::github::{ask, state_and_verdict, with_real_gh};
use crate::github_actions::{fail_write, one_call_of_each_action, with_sample_data};

/// Runs every action while lists lag by 15 s. Gives the requests that can be confirmed in the end.
fn run_each_action(github: &GitHub, gate: &Gate, loses_replies: bool) -> Vec<RequestId> {
    github.lag_lists(15);
    let mut reviewer = gate.reviewer();
    let mut ids = Vec::new();
    for (action, arguments) in one_call_of_each_action() {
        let id = ask(gate, action, arguments);
        if loses_replies {
            fail_write(github, &mut reviewer, id, Fault::Status(502).after_write());
        }
        let verdict = reviewer.execute(id).request.verification;
        if loses_replies && action == "create_issue" {
            assert_eq!(verdict, Some(Unknown));
            rejected(retry(&mut reviewer, id, false), NeedsCheck);
        }
        // Only the reply ties a run to its dispatch.
        if loses_replies && action == "dispatch_workflow" {
            assert_eq!(verdict, Some(Unknown));
        } else {
            ids.push(id);
        }
    }
    ids
}

#[test]
#[ignore = "needs gh"]
fn with_lists_that_lag_no_verdict_is_wrong_and_nothing_is_made_twice() {
    std::thread::scope(|scope| {
        for (loses_replies, state) in [(false, Executed), (true, Closed)] {
            scope.spawn(move || {
                let (github, gate) = with_sample_data();
                let ids = run_each_action(&github, &gate, loses_replies);

                let mut agent = gate.requester();
                let mut reviewer = gate.reviewer();
                for id in ids {
                    reviewer.wait_for("a verdict that is not unknown", |_| {
                        (agent.get(id).verification != Some(Unknown)).then_some(())
                    });
                    let request = agent.get(id);
                    assert_eq!(
                        (request.state, request.verification),
                        (state, Some(Confirmed)),
                        "{request:?}"
                    );
                    assert!(
                        !json!(gate.entries(id)).to_string().contains("contradicted"),
                        "{request:?}"
                    );
                }
                assert_eq!(github.writes().len(), one_call_of_each_action().len());
            });
        }
    });
}

#[test]
#[ignore = "needs gh"]
fn a_draft_release_that_no_list_shows_yet_is_confirmed_with_its_id() {
    let (github, gate) = with_real_gh();
    github.hold_lists();

    let id = ask(&gate, "create_release", json!({"tag": "v1", "draft": true}));
    let review = gate.reviewer().execute(id);

    assert_eq!(state_and_verdict(&review), (Executed, Some(Confirmed)));
    assert_eq!(
        review.reference,
        Some(github.repo("acme/app", |repo| repo.releases[0].id))
    );
}

#[test]
#[ignore = "needs gh"]
fn an_issue_that_was_closed_and_then_reopened_was_confirmed_and_has_changed_since() {
    let (_github, gate) = with_sample_data();
    let [closing, _] = ["closed", "open"].map(|state| {
        let id = ask(&gate, "update_issue", json!({"number": 1, "state": state}));
        gate.reviewer().execute(id).request.id
    });

    let request = json!(
        gate.requester()
            .request(Ask::Verify { id: closing })
            .unwrap()
    );

    assert_eq!(
        json!([request["verification"], request["changed_since"]]),
        json!([Confirmed, true])
    );
}

#[test]
#[ignore = "needs gh"]
fn what_was_made_is_confirmed_however_it_was_edited_since() {
    let (github, gate) = with_sample_data();
    let ids = [
        ("create_issue", json!({"title": "It crashes"})),
        ("comment", json!({"number": 1, "body": "Done"})),
        (
            "create_pull_request",
            json!({"head": "feature", "base": "main", "title": "Add it"}),
        ),
        ("create_release", json!({"tag": "v1", "body": "Notes"})),
    ]
    .map(|(action, arguments)| {
        // The first look fails, so that no earlier confirmation stands.
        github.fail_once("GET /repos/acme/app", Fault::Status(503));
        let review = gate.reviewer().execute(ask(&gate, action, arguments));
        assert_eq!(state_and_verdict(&review), (Executed, Some(Unknown)));
        review.request.id
    });
    github.repo("acme/app", |repo| {
        repo.issues
            .iter_mut()
            .for_each(|issue| issue.title = "Edited".into());
        repo.issues[0].comments[0].body = "Edited".into();
        repo.releases[1].body = None;
    });

    for id in ids {
        let request = gate.requester().request(Ask::Verify { id }).unwrap();
        assert_eq!(request.verification, Some(Confirmed), "{request:?}");
    }
}

#[test]
#[ignore = "needs gh"]
fn a_look_that_github_does_not_answer_is_followed_by_another() {
    let (github, gate) = with_real_gh();
    let id = ask(&gate, "create_issue", json!({"title": "Flaky test"}));
    github.fail_once(
        "POST /repos/acme/app/issues",
        Fault::Status(502).after_write(),
    );
    github.fail_once("GET /repos/acme/app", Fault::Status(502));

    let first = gate.reviewer().execute(id).request.verification;

    assert_eq!(first, Some(Unknown));
    let request = gate.requester().wait_until_final(id);
    assert_eq!(
        (request.state, request.verification),
        (Closed, Some(Confirmed))
    );
}

#[test]
#[ignore = "needs gh"]
fn a_refusal_after_an_attempt_in_doubt_settles_nothing() {
    let (github, gate) = with_real_gh();
    github.hold_lists();
    let id = ask(&gate, "create_issue", json!({"title": "Flaky test"}));
    github.fail_once(
        "POST /repos/acme/app/issues",
        Fault::Status(502).after_write(),
    );
    let mut reviewer = gate.reviewer();
    reviewer.execute(id);
    github.fail_once("POST /repos/acme/app/issues", Fault::Status(422));

    gate.review(&[
        "retry",
        &id.to_string(),
        "--checked",
        "--plan",
        &plan_digest(&gate, id),
    ])
    .exits(1);

    let shown = gate.show(id);
    assert_eq!(shown["attempts"][1]["cause"], "invalid");
    assert!(shown["closes_at"].is_null(), "{shown}");
    assert!(shown["suggested_note"].is_null(), "{shown}");
    gate.review(&["close", &id.to_string()]).success();
    gate.airlock(&["cancel", &id.to_string()]).exits(1);
}

#[test]
#[ignore = "needs gh"]
fn a_write_that_lands_only_after_a_restart_is_confirmed() {
    let (github, mut gate) = with_sample_data();
    github.fail_once(
        "POST /repos/acme/app/issues/1/labels",
        Fault::HangAfterWrite,
    );
    let id = ask(
        &gate,
        "add_labels",
        json!({"number": 1, "labels": ["late"]}),
    );
    gate.reviewer().approve(id);
    github.wait_until_hanging();
    let labels = github.repo("acme/app", |repo| {
        std::mem::take(&mut repo.issues[0].labels)
    });

    gate.restart();

    let mut agent = gate.requester();
    let first = gate
        .reviewer()
        .wait_for("a verdict", |_| agent.get(id).verification);
    assert_eq!(first, Unknown);
    github.repo("acme/app", |repo| repo.issues[0].labels = labels);
    let request = agent.wait_until_final(id);
    assert_eq!(
        (request.state, request.verification),
        (Closed, Some(Confirmed))
    );
}

#[test]
#[ignore = "needs gh"]
fn a_confirmation_stays_when_the_effect_is_undone() {
    let (github, gate) = with_real_gh();
    let id = ask(&gate, "update_repo", json!({"visibility": "public"}));
    gate.approve(id).success().says("confirmed");
    github.repo("acme/app", |repo| repo.visibility = "private".into());

    gate.review(&["verify", &id.to_string()])
        .says("confirmed then, and changed since");

    assert!(gate.requester().get(id).changed_since);
}
