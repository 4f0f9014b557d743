//! Tests what `explain`, `check`, `doctor`, `serve` and `reviewer` say about a team's set-up.

use airlock_tests::{ADD, Gate, REMOVE, free_port};
use serde_json::json;

use super::{add_roles, review_as, team, team_with};
use crate::doctors::assert_has_line;

const NO_ROLES: &str = "each can approve any request alone";

#[test]
fn explain_shows_what_a_request_would_need() {
    let mut gate = Gate::empty();
    add_roles(&mut gate.config);
    gate.config.rules.push(format!(
        "action = '{ADD}'\neffect = 'review'\nrole = 'maintainers'\npasskey = true"
    ));
    gate.write_config();
    let explain = |action, more: &[&str]| {
        gate.trusted(&[&["explain", action, "repo=acme/app", "user=bob"], more].concat())
            .success()
    };

    explain(ADD, &[])
        .says("It would need 2 approvals. Who could approve it: owner, dana and erin.")
        .says("It needs the role maintainers. Only a passkey counts.");
    explain(REMOVE, &[]).says("It would need 1 approval.");
    let explained = explain(ADD, &["--json"]).json();
    assert_eq!(explained["approvals"]["need"], 2);
    assert_eq!(explained["requirements"][1]["role"], json!("maintainers"));
}

#[test]
fn a_member_with_no_account_is_a_warning_until_they_have_one() {
    let mut gate = Gate::empty();
    add_roles(&mut gate.config);
    gate.init();
    let warning = "dana has a role but no account";
    gate.trusted(&["check"]).success().says(warning);
    assert_has_line(&gate.trusted(&["doctor"]), "warning", &[warning]);

    assert!(!gate.add_reviewer("dana").stdout.contains(NO_ROLES));

    for command in ["check", "doctor"] {
        let report = gate.trusted(&[command]).says("erin has a role");
        assert!(!report.stdout.contains(warning));
        assert!(!report.stdout.contains(NO_ROLES));
    }
}

#[test]
fn a_second_reviewer_without_roles_is_told_what_that_means() {
    let gate = Gate::start();
    assert!(!gate.trusted(&["doctor"]).stdout.contains(NO_ROLES));

    gate.add_reviewer("dana").says(NO_ROLES);

    gate.trusted(&["check"]).success().says(NO_ROLES);
    assert_has_line(&gate.trusted(&["doctor"]), "warning", &[NO_ROLES]);
}

#[test]
fn a_name_in_no_role_is_pointed_out() {
    let gate = team_with(|config| {
        config.line("web", &format!("port = {}", free_port()));
    });
    let warning = "dnaa is in no role";
    assert!(!gate.trusted(&["doctor"]).stdout.contains("in no role"));
    let invite = |name| review_as(&gate, "owner", &format!("reviewer invite {name}")).success();
    assert!(!invite("DANA").stdout.contains("in no role"));

    invite("dnaa").says(warning).says("owner, dana, erin");
    gate.add_reviewer("dnaa").says(warning);

    assert_has_line(&gate.trusted(&["doctor"]), "warning", &[warning]);
    gate.trusted(&["reviewer", "list"])
        .success()
        .says("dana (maintainers) has a passphrase.")
        .says("dnaa (no role) has a passphrase.");
    let removed = review_as(&gate, "owner", "reviewer remove dnaa").success();
    assert_eq!(removed.stdout, "Removed dnaa.\n");
}

#[test]
fn removing_a_member_of_a_role_says_what_is_left_to_do() {
    review_as(&team(), "owner", "reviewer remove erin")
        .success()
        .says("erin is still a member of maintainers")
        .says("votes on waiting requests no longer count")
        .says("Take the name out of `members`");
}

#[test]
fn a_missing_folder_for_the_reviewers_socket_is_named_with_its_setting() {
    let mut gate = Gate::empty();
    let socket = gate.folder().join("missing/reviewer.sock");
    gate.config
        .line("reviewers", "group = 1001")
        .line("reviewers", &format!("socket = '{}'", socket.display()));
    gate.init();

    gate.trusted(&["serve"])
        .exits(1)
        .says("missing, which `reviewers.socket` is in, does not exist")
        .says("set `socket` under [reviewers]");
}
