//! Tests the actions that look a pull request up first: the merge queue, and marking a draft as ready.

use airlock_proto::cause::{Cause, Remark};
use airlock_proto::message::ErrorCode::{InvalidArguments, Unavailable};
use airlock_proto::message::{Ask, Refusal};
use airlock_proto::request::RequestView;
use airlock_proto::request::State::Executed;
use airlock_proto::request::Verdict::{Confirmed, Unknown};
use airlock_proto::reviewer::AttemptStatus;
use airlock_tests::Gate;
use airlock_tests::github::{Fault, REPLY_MARK};
use serde_json::json;

use crate::checks::{files_holding, refused};
use crate::github::{state_and_verdict, with_repo_and_reason};
use crate::github_actions::{SHA, with_sample_data};

fn ask_to_queue(gate: &Gate) -> Result<RequestView, Refusal> {
    let arguments = json!({"number": 4, "sha": SHA, "queue": true});
    gate.requester()
        .create("github.merge_pull_request", with_repo_and_reason(arguments))
}

fn ask_to_mark_ready(gate: &Gate, number: u64) -> Result<RequestView, Refusal> {
    gate.requester().create(
        "github.mark_ready",
        with_repo_and_reason(json!({"number": number})),
    )
}

#[test]
#[ignore = "needs gh"]
fn queue_says_that_it_only_enqueues_until_the_queue_has_merged_it() {
    let (github, gate) = with_sample_data();
    let id = ask_to_queue(&gate).unwrap().id;
    assert!(
        json!(gate.reviewer().open(id))
            .to_string()
            .contains("only enqueues")
    );

    let review = gate.reviewer().execute(id);

    assert_eq!(state_and_verdict(&review), (Executed, Some(Confirmed)));
    assert_eq!(
        github.writes()[0].json(),
        json!({"sha": SHA, "merge_action": "merge_queue"})
    );
    assert!(
        gate.requester()
            .get(id)
            .next
            .contains(Remark::OnlyQueued.sentence())
    );
    github.repo("acme/app", |repo| {
        repo.pull(4).merged = Some(("merge".into(), SHA.into()));
        repo.issues[3].closed = true;
    });
    let merged = gate.requester().request(Ask::Verify { id }).unwrap();
    assert!(
        merged.next.starts_with("The effect was seen."),
        "{merged:?}"
    );
}

#[test]
#[ignore = "needs gh"]
fn a_pull_request_that_the_queue_did_not_take_is_not_confirmed() {
    let (github, gate) = with_sample_data();
    github.repo("acme/app", |repo| repo.pull(4).checks_pending = true);

    let review = gate.reviewer().execute(ask_to_queue(&gate).unwrap().id);

    assert_eq!(state_and_verdict(&review), (Executed, Some(Unknown)));
}

#[test]
#[ignore = "needs gh"]
fn queue_is_refused_for_as_long_as_another_pull_request_would_merge_with_it() {
    let (github, gate) = with_sample_data();
    github.repo("acme/app", |repo| repo.stacks.push(vec![2, 4, 3]));

    refused(ask_to_queue(&gate), InvalidArguments, "would merge with it");
    assert!(gate.requester().list().is_empty());

    github.repo("acme/app", |repo| repo.issues[1].closed = true);
    let review = gate.reviewer().execute(ask_to_queue(&gate).unwrap().id);
    assert_eq!(state_and_verdict(&review), (Executed, Some(Confirmed)));
}

#[test]
#[ignore = "needs gh"]
fn queue_never_starts_if_the_pull_request_was_stacked_since_or_github_does_not_say() {
    for cause in [Cause::Conflict, Cause::NotStarted] {
        let (github, gate) = with_sample_data();
        let id = ask_to_queue(&gate).unwrap().id;
        if cause == Cause::Conflict {
            github.repo("acme/app", |repo| repo.stacks.push(vec![2, 4]));
        } else {
            github.fail_once("GET /repos/acme/app/pulls/4", Fault::Status(503));
        }

        let attempt = gate.reviewer().execute(id).attempts.remove(0);

        assert_eq!(
            (attempt.status, attempt.cause),
            (AttemptStatus::Failed, Some(cause))
        );
        assert!(github.writes().is_empty());
    }
}

#[test]
#[ignore = "needs gh"]
fn mark_ready_is_refused_unless_github_gives_the_id_of_that_very_pull_request() {
    let (github, gate) = with_sample_data();
    let route = "GET /repos/acme/app/pulls/3";
    refused(
        ask_to_mark_ready(&gate, 1),
        InvalidArguments,
        "no pull request acme/app#1",
    );

    let moved = json!({"node_id": "PR_a", "head": {"sha": SHA}, "base": {"repo": {"full_name": "other/app"}}});
    github.fail_once(route, Fault::reply(200, moved));
    refused(ask_to_mark_ready(&gate, 3), InvalidArguments, "has moved");

    for id in [format!("{REPLY_MARK} and more"), REPLY_MARK.repeat(4)] {
        github.fail_once(
            route,
            Fault::reply(200, json!({"node_id": id, "head": {"sha": SHA}})),
        );
        refused(
            ask_to_mark_ready(&gate, 3),
            Unavailable,
            "could not ask GitHub",
        );
    }

    assert!(gate.requester().list().is_empty());
    assert!(files_holding(&gate.home(), REPLY_MARK).is_empty());
}
