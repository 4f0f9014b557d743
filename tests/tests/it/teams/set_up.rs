//! Tests what `explain`, `check`, `doctor` and `reviewer add` say about roles.

use airlock_tests::{ADD, Gate, REMOVE};
use serde_json::json;

use super::{add_reviewer, add_roles};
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

    assert!(!add_reviewer(&gate, "dana").stdout.contains(NO_ROLES));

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

    add_reviewer(&gate, "dana").says(NO_ROLES);

    gate.trusted(&["check"]).success().says(NO_ROLES);
    assert_has_line(&gate.trusted(&["doctor"]), "warning", &[NO_ROLES]);
}
