//! Tests the verdicts on collaborators who also have access through a team, or a custom role.

use airlock_proto::cause::{Cause, Remark};
use airlock_proto::message::Ask;
use airlock_proto::request::State::{Approved, Executed};
use airlock_proto::request::Verdict::{Confirmed, Unknown};
use airlock_tests::Gate;
use airlock_tests::github::{Fault, GitHub};
use serde_json::json;

use crate::github::{PUT_BOB, ask, state_and_verdict, with_real_gh};

fn with_bob_in_a_team(role: &str) -> (GitHub, Gate) {
    let (github, gate) = with_real_gh();
    github.repo("acme/app", |repo| repo.add_team("core", role, &["bob"]));
    (github, gate)
}

fn give_bob_a_role_of_his_own(github: &GitHub, role: &str) {
    github.repo("acme/app", |repo| {
        repo.collaborators.insert("bob".into(), role.into())
    });
}

#[test]
#[ignore = "needs gh"]
fn a_teams_role_confirms_no_add_that_was_refused_or_is_in_doubt() {
    for (status, cause) in [(403, Cause::Forbidden), (502, Cause::ProviderError)] {
        let (github, gate) = with_bob_in_a_team("write");
        github.fail_once(PUT_BOB, Fault::Status(status));
        let id = gate.requester().ask_to_add("bob");

        assert_eq!(gate.reviewer().execute(id).attempts[0].cause, Some(cause));

        let request = gate.requester().request(Ask::Verify { id }).unwrap();
        assert_eq!(request.state, Approved);
        assert_ne!(request.verification, Some(Confirmed));
    }
}

#[test]
#[ignore = "needs gh"]
fn an_add_that_a_teams_higher_role_hides_is_confirmed_and_says_so() {
    let (_github, gate) = with_bob_in_a_team("admin");
    let id = gate.requester().ask_to_add("bob");

    let review = gate.reviewer().execute(id);

    assert_eq!(state_and_verdict(&review), (Executed, Some(Confirmed)));
    assert!(
        gate.requester()
            .get(id)
            .next
            .contains(Remark::HigherRole.sentence())
    );
}

#[test]
#[ignore = "needs gh"]
fn a_role_that_was_never_lowered_is_not_taken_for_a_teams() {
    let (github, gate) = with_real_gh();
    give_bob_a_role_of_his_own(&github, "admin");
    github.fail_once(PUT_BOB, Fault::Status(502));

    let review = gate.reviewer().execute(gate.requester().ask_to_add("bob"));

    assert_eq!(state_and_verdict(&review), (Approved, Some(Unknown)));
}

#[test]
#[ignore = "needs gh"]
fn both_sides_hear_that_a_removed_collaborator_keeps_access_through_a_team() {
    let (github, gate) = with_bob_in_a_team("write");
    give_bob_a_role_of_his_own(&github, "admin");
    let id = ask(&gate, "remove_collaborator", json!({"user": "bob"}));

    let review = gate.reviewer().execute(id);

    assert_eq!(state_and_verdict(&review), (Executed, Some(Confirmed)));
    assert!(json!(review).to_string().contains("access_remains"));
    assert!(
        gate.requester()
            .get(id)
            .next
            .contains(Remark::AccessRemains.sentence())
    );
}

#[test]
#[ignore = "needs gh"]
fn a_failed_removal_is_not_confirmed_by_a_list_that_has_yet_to_show_the_collaborator() {
    let (github, gate) = with_real_gh();
    github.hold_lists();
    give_bob_a_role_of_his_own(&github, "admin");
    github.fail_once(
        "DELETE /repos/acme/app/collaborators/bob",
        Fault::Status(502),
    );

    let id = ask(&gate, "remove_collaborator", json!({"user": "bob"}));

    assert_eq!(
        state_and_verdict(&gate.reviewer().execute(id)),
        (Approved, Some(Unknown))
    );
}

#[test]
#[ignore = "needs gh"]
fn a_custom_role_is_granted_or_offered_under_its_own_name() {
    let (github, gate) = with_real_gh();
    github.repo("acme/app", |repo| {
        repo.custom_roles.insert("Auditor".into(), "read".into())
    });
    give_bob_a_role_of_his_own(&github, "read");

    for user in ["bob", "newcomer"] {
        let id = ask(
            &gate,
            "add_collaborator",
            json!({"user": user, "permission": "custom:Auditor"}),
        );

        assert_eq!(
            state_and_verdict(&gate.reviewer().execute(id)),
            (Executed, Some(Confirmed))
        );
        assert_eq!(
            github.writes().pop().unwrap().json(),
            json!({"permission": "Auditor"})
        );
    }
}
