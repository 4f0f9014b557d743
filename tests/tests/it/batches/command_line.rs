//! Tests `show`, `approve` and `deny` with a batch's id.

use airlock_proto::request::State;
use airlock_tests::Gate;
use serde_json::json;

use super::{USERS, ask_for_three, ids, states, users_written};

#[test]
fn approve_runs_the_batch_that_show_printed_and_the_export_passes_the_audit() {
    let gate = Gate::start();
    let batch = ask_for_three(&gate);
    let shown = gate.show(batch.id);
    assert_eq!(shown["id"], json!(batch.id));
    for (index, id) in ids(&batch).into_iter().enumerate() {
        assert_eq!(shown["steps"][index]["plan"], gate.show(id)["plan"]);
    }

    let last = batch.requests[2].id;
    gate.approve(batch.id)
        .success()
        .says(&format!("Step 3: {last} is executed."));

    assert_eq!(users_written(&gate), USERS);
    let plan = shown["plan_digest"].as_str().unwrap();
    gate.review(&["approve", &batch.id.to_string(), "--plan", plan])
        .exits(1)
        .says("no step");
    let export = gate.file("ledger.jsonl", gate.export());
    let key = gate.key_file();
    let report = gate.airlock(&[
        "audit",
        &export,
        "--key",
        key.to_str().unwrap(),
        "--report",
        "csv",
    ]);
    assert_eq!(report.success().stdout.matches(",cli,owner,").count(), 3);
}

#[test]
fn a_digest_is_good_only_for_the_steps_and_plans_that_were_shown() {
    let mut gate = Gate::start();
    let batch = ask_for_three(&gate);
    let id = batch.id.to_string();
    let digest = |gate: &Gate, id: &str| gate.show(id)["plan_digest"].as_str().unwrap().to_owned();
    let approve = |gate: &Gate, plan: &str| {
        gate.review(&["approve", &id, "--plan", plan])
            .exits(1)
            .says("not those that were shown");
    };

    approve(&gate, &digest(&gate, &batch.requests[0].id.to_string()));

    let before_the_reload = digest(&gate, &id);
    gate.config.timeout_seconds += 1;
    gate.reload();
    approve(&gate, &before_the_reload);

    let with_all_steps = digest(&gate, &id);
    gate.requester().cancel(batch.requests[2].id);
    approve(&gate, &with_all_steps);
    assert_eq!(gate.gh.writes().len(), 0);
}

#[test]
fn approve_fails_and_says_how_each_step_stands_if_one_does_not_succeed() {
    let gate = Gate::start();
    let batch = ask_for_three(&gate);
    gate.gh.fail_for_user("bob", 403);

    let last = batch.requests[2].id;
    gate.approve(batch.id)
        .exits(1)
        .says("1 of the 3")
        .says(&format!("Step 3: {last} is pending."));
}

#[test]
fn deny_ends_the_steps_that_are_left_with_one_note() {
    let gate = Gate::start();
    let batch = ask_for_three(&gate);
    gate.approve(batch.requests[0].id).success();

    gate.review(&["deny", &batch.id.to_string(), "--note", "Only ann."])
        .success()
        .says("is denied");

    let ended = gate.requester().get_batch(batch.id, 50);
    assert_eq!(
        states(&ended),
        [State::Executed, State::Denied, State::Denied]
    );
    assert_eq!(ended.requests[2].note.as_deref(), Some("Only ann."));
    gate.review(&["deny", "bat_0123456789abcdef"])
        .exits(1)
        .says("There is no batch");
}

#[test]
fn show_offers_no_approval_of_a_step_that_a_failed_one_holds_up() {
    for (status, state) in [(422, "partly done"), (403, "needs attention")] {
        let gate = Gate::start();
        let batch = ask_for_three(&gate);
        let last = batch.requests[2].id;
        gate.gh.fail_for_user("bob", status);
        gate.approve(batch.id).exits(1);

        let whole = gate.review(&["show", &batch.id.to_string()]).stdout;
        let step = gate.review(&["show", &last.to_string()]).stdout;

        assert!(
            whole.contains(&format!("State of {}: {state}", batch.id)),
            "{whole}"
        );
        assert!(step.contains("State: pending, until"), "{step}");
        for text in [whole, step] {
            assert!(text.contains("Retry or close step 2 first."), "{text}");
            assert!(!text.contains("To approve"), "{text}");
        }
        let listed = gate.review(&["list", "--json"]).stdout;
        assert_eq!(listed.matches("held_by").count(), 1, "{listed}");
    }
}
