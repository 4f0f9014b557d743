//! Tests the errors and warnings for roles, and for what rules ask of approvals.

use airlock_tests::{Gate, Reviewer};

use super::{EVERYONE, TWO, Team, add_account, with_roles};

const PAIR: &str = "members = ['owner', 'dana']";

#[test]
fn a_mistake_in_a_role_or_in_what_a_rule_asks_is_an_error_with_its_line() {
    let mut gate = Gate::empty();
    gate.init();
    let base = gate.config.clone();
    let never = "nobody could ever meet this rule";
    let in_acme = "members = ['owner', 'dana']\nrepos = ['acme/*']";
    let for_issues = "members = ['owner', 'dana']\nactions = ['github.create_issue']";

    // Each case is a role, a rule, the start of the faulty line, and the cause.
    for (role, rule, faulty, cause) in [
        (None, TWO, "approvals", "this needs [roles]"),
        (None, "passkey = true", "passkey", "this needs [roles]"),
        (None, "role = 'team'", "role", "this needs [roles]"),
        (Some(PAIR), "role = 'taem'", "role =", "There are: team"),
        (Some(PAIR), "approvals = 0", "approvals", "out of range"),
        (Some(PAIR), "approvals = 3", "approvals", never),
        (Some("members = ['dana', 'Dana']"), TWO, "approvals", never),
        (Some("members = []"), "role = 'team'", "role =", never),
        (Some(for_issues), TWO, "approvals", never),
        (
            Some(in_acme),
            "args.repo = 'other/app'\napprovals = 2",
            "approvals",
            never,
        ),
        (
            Some(in_acme),
            "action = 'fs.delete'\napprovals = 2",
            "approvals",
            never,
        ),
        (Some("members = ['a b']"), "", "members", "can't be a name"),
        (
            Some("members = []\nactions = ['github.psuh']"),
            "",
            "actions = ['github.ps",
            "matches no action",
        ),
        (
            Some("members = []\nrepos = ['acme']"),
            "",
            "repos",
            "a repository",
        ),
    ] {
        let roles = Vec::from_iter(role.map(|lines| ("team", lines)));
        gate.config = with_roles(&base, &roles, &[rule]);
        assert_error(&gate, faulty, cause);
    }
    for (effect, key) in [("allow", "approvals = 2"), ("deny", "role = 'team'")] {
        gate.config = with_roles(&base, &[("team", PAIR)], &[]);
        let rule = format!("agent = 'default'\naction = 'github.fork'\neffect = '{effect}'\n{key}");
        gate.config.rules.push(rule);
        assert_error(&gate, key, "this is for review rules");
    }
}

#[track_caller]
fn assert_error(gate: &Gate, faulty: &str, cause: &str) {
    gate.write_config();
    let text = gate.config.to_toml();
    let line = text.lines().position(|it| it.starts_with(faulty)).unwrap() + 1;
    let printed = gate.trusted(&["check"]).exits(1).text();
    assert!(
        printed.contains(&format!("line {line}:")) && printed.contains(cause),
        "{text}\n{printed}"
    );
}

#[test]
fn check_warns_of_requests_that_nobody_could_approve() {
    let mut gate = Gate::empty();
    gate.init();
    let held = "actions = ['github.create_repo', 'github.fork']";
    gate.config.agent("default", held);
    let role = "members = ['owner']\nactions = ['github.create_repo']";
    let rule = "action = 'github.create_repo'\npasskey = true";
    gate.config = with_roles(&gate.config, &[("team", role)], &[rule]);
    gate.write_config();

    let printed = gate.trusted(&["check"]).success().text();

    for warning in [
        "No reviewer's role covers github.fork, so",
        "can't be met for github.fork, which",
        "asks for a passkey, which works only on the page",
    ] {
        assert!(printed.contains(warning), "{printed}");
    }
}

#[test]
fn one_plain_approval_can_be_written_out_without_roles() {
    let gate = Gate::start_with(|config| {
        *config = with_roles(config, &[], &["approvals = 1\npasskey = false"]);
    });
    let id = gate.requester().ask_to_add("bob");
    let mut owner = gate.reviewer();

    assert_eq!(owner.open(id).request.approvals, None);
    owner.execute(id);

    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn reviewers_are_told_of_a_member_until_the_account_is_there() {
    let team = Team::start(&[("team", "members = ['OWNER', 'fay']")], &[]);
    let mut owner = team.log_in("owner");
    let warnings = |owner: &mut Reviewer| {
        let notices = owner.overview().notices.into_iter();
        let about_roles = notices.filter(|notice| notice.headline.contains("no account"));
        about_roles.map(|notice| notice.advice).collect::<String>()
    };

    let advice = warnings(&mut owner);
    assert!(
        advice.starts_with("fay has a role but no account"),
        "{advice}"
    );
    add_account(&mut owner, "Fay");

    assert_eq!(warnings(&mut owner), "");
}

#[test]
fn the_ledger_has_the_roles_and_what_the_rules_ask() {
    let team = Team::start(&[EVERYONE], &[TWO]);

    let loaded = team.entries("config_loaded");

    assert_eq!(loaded[0].details.get("roles"), None);
    assert_eq!(loaded[1].details["roles"]["team"]["members"][1], "dana");
    assert_eq!(loaded[1].details["rules"][0]["approvals"], 2);
}
