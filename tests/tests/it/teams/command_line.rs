//! Tests what `list`, `show`, `approve`, `retry` and `deny` make of votes and roles.

use airlock_proto::request::State;
use airlock_tests::{ADD, REMOVE, collaborator, free_port};
use serde_json::json;

use super::{review_as, team, team_with, vote};

#[test]
fn the_first_approval_exits_3_and_each_view_says_who_has_approved_and_who_can() {
    let gate = team();
    let id = gate.requester().ask_to_add("bob");
    let show = |name| review_as(&gate, name, &format!("show {id}")).success();
    show("dana")
        .says("0 of 2. It waits for 2 of dana, erin and owner.")
        .says("To add your approval: ");

    vote(&gate, "dana", "approve", id)
        .exits(3)
        .says("Your approval is stored (1 of 2). It waits for erin or owner.");

    assert_eq!(gate.gh.writes().len(), 0);
    review_as(&gate, "erin", "list").says("pending (1 of 2 by dana)");
    review_as(&gate, "ivan", "list").says("(1 of 2 by dana, for others)");
    show("erin").says("To approve and execute: ");
    for (name, note) in [("dana", "You have approved"), ("ivan", "No role of yours")] {
        assert!(!show(name).says(note).stdout.contains("--plan"));
    }
    let shown = review_as(&gate, "dana", &format!("show {id} --json")).json();
    assert_eq!(shown["approvals"]["approved_by"], json!(["dana"]));
    assert_eq!(shown["approvals"]["can_approve"], json!(["erin", "owner"]));
    assert_eq!(shown["restriction"]["kind"], "already_approved");

    vote(&gate, "erin", "approve", id).success();

    assert_eq!(gate.gh.writes().len(), 1);
    review_as(&gate, "ivan", "list --all")
        .says("Approved by dana, then by erin on the command line");
    review_as(&gate, "ivan", &format!("log {id}"))
        .says("by dana have=1 need=2")
        .says(r#"approvers=["dana","erin"]"#);
}

#[test]
fn a_retry_is_offered_only_to_those_who_may_give_it() {
    let gate = team();
    gate.gh.fail(403);
    let id = gate.requester().ask_to_add("bob");
    vote(&gate, "dana", "approve", id).exits(3);
    vote(&gate, "erin", "approve", id).exits(1);
    let show = |name| review_as(&gate, name, &format!("show {id}")).success();
    show("dana").says("To approve a retry: ");

    vote(&gate, "dana", "retry", id)
        .exits(3)
        .says("has not run again yet. Your approval is stored (1 of 2)");

    show("erin")
        .says("For a retry, 1 of 2 by dana.")
        .says("To run it again: ");
    assert!(!show("dana").says("To give up: ").stdout.contains("--plan"));
    assert!(!show("ivan").stdout.contains("To give up"));
}

#[test]
fn each_reviewer_approves_the_steps_of_a_batch_that_they_can() {
    let gate = team();
    let steps = [
        (REMOVE, json!({"repo": "acme/app", "user": "ann"})),
        (ADD, json!({"repo": "acme/app", "user": "bob"})),
        (REMOVE, json!({"repo": "acme/app", "user": "cid"})),
    ];
    let id = gate.requester().create_batch(&steps, json!({})).unwrap().id;
    vote(&gate, "ivan", "approve", id)
        .exits(1)
        .says("No role of yours");
    review_as(&gate, "ivan", &format!("deny {id}"))
        .exits(1)
        .says("No role of yours");

    vote(&gate, "dana", "approve", id)
        .exits(3)
        .says("It has 1 of 2 approvals.")
        .says("One still waits for erin or owner.");
    assert_eq!(gate.gh.writes().len(), 1);
    vote(&gate, "dana", "approve", id)
        .exits(1)
        .says("already approved");

    vote(&gate, "erin", "approve", id).success();
    assert_eq!(gate.gh.writes().len(), 3);
}

#[test]
fn where_a_passkey_is_needed_the_command_line_points_to_the_page_and_can_still_deny() {
    let port = free_port();
    let gate = team_with(|config| {
        config.line("web", &format!("port = {port}"));
        let rule = format!("action = '{REMOVE}'\neffect = 'review'\npasskey = true");
        config.rules.push(rule);
    });
    let mut agent = gate.requester();
    let id = agent.create(REMOVE, collaborator("bob")).unwrap().id;

    let shown = review_as(&gate, "dana", &format!("show {id}"))
        .says("Only a passkey counts.")
        .says(&format!("http://localhost:{port}/requests/{id}"));
    assert!(!shown.stdout.contains("--plan"));
    vote(&gate, "dana", "approve", id).exits(1).says("page");
    assert_eq!(gate.gh.writes().len(), 0);

    review_as(&gate, "dana", &format!("deny {id}")).success();
    assert_eq!(agent.get(id).state, State::Denied);
}
