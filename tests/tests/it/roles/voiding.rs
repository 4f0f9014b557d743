//! Tests what makes a vote void, and that nothing revives one.

use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::Command;
use serde_json::json;

use super::{EVERYONE, TWO, Team, WITHOUT_DANA, add_account, tally, with_roles};

fn with_danas_vote() -> (Team, RequestId) {
    let team = Team::start(&[EVERYONE], &[TWO]);
    let id = team.ask_to_add("bob");
    team.log_in("dana").approve(id);
    (team, id)
}

/// The owner's approval is then only the first, and Dana can give hers again.
#[track_caller]
fn assert_void(team: &Team, id: RequestId, cause: &str) {
    let mut owner = team.log_in("owner");
    owner.approve(id);
    assert_eq!(tally(&mut owner, id).approved_by, ["owner"]);
    assert_eq!(team.causes("vote_voided"), json!([cause]));
    assert_eq!(team.runs(), 0);

    assert_eq!(
        team.log_in("dana").execute(id).request.state,
        State::Executed
    );
}

#[test]
fn a_vote_does_not_come_back_with_the_role() {
    let (mut team, id) = with_danas_vote();

    team.configure(&[WITHOUT_DANA], &[TWO]);
    team.gate.kill();
    team.gate.config = with_roles(&team.base, &[EVERYONE], &[TWO]);
    team.gate.serve();

    assert_void(&team, id, "role_lost");
}

#[test]
fn a_vote_stays_void_if_the_role_is_back_before_the_store_works() {
    let (mut team, id) = with_danas_vote();

    team.gate.set_writable(false);
    team.configure(&[WITHOUT_DANA], &[TWO]);
    team.configure(&[EVERYONE], &[TWO]);
    team.gate.set_writable(true);

    assert_void(&team, id, "role_lost");
}

#[test]
fn a_vote_does_not_pass_to_a_new_account_of_the_same_name() {
    let (team, id) = with_danas_vote();
    let mut owner = team.log_in("owner");

    let name = "dana".to_owned();
    owner.call(Command::RemoveReviewer { name }).unwrap();
    add_account(&mut owner, "dana");

    assert_void(&team, id, "reviewer_changed");
}

#[test]
fn a_vote_does_not_come_back_with_its_plan() {
    let (mut team, id) = with_danas_vote();

    for seconds in [60, team.gate.config.timeout_seconds] {
        team.gate.config.timeout_seconds = seconds;
        team.gate.reload();
    }

    assert_void(&team, id, "plan_changed");
}

#[test]
fn an_unsigned_vote_is_void_once_a_rule_asks_for_a_passkey() {
    let (mut team, id) = with_danas_vote();

    team.configure(&[EVERYONE], &[TWO, "passkey = true"]);
    team.configure(&[EVERYONE], &[TWO]);

    assert_void(&team, id, "not_signed");
}
