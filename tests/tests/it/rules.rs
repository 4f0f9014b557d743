//! Tests what rules and `repos` lists decide, how the ledger records it, and which typos are
//! caught.

use airlock_proto::ledger::Source;
use airlock_proto::message::ErrorCode;
use airlock_proto::request::State;
use airlock_tests::{ADD, Gate, Generation, collaborator};
use serde_json::{Value, json};

/// A home with these `[[rules]]` tables and no daemon.
fn with_rules(rules: &[&str]) -> Gate {
    let mut gate = Gate::empty();
    gate.config.rules = rules.iter().map(|rule| rule.to_string()).collect();
    gate.write_config();
    gate
}

#[track_caller]
fn explained(gate: &Gate, request: &str) -> Value {
    let words: Vec<&str> = ["explain", "--json"]
        .into_iter()
        .chain(request.split(' '))
        .collect();
    gate.trusted(&words).success().json()
}

/// Whether a rule with these `args` decides the request.
#[track_caller]
fn decides(effect: &str, args: &str, request: &str) -> bool {
    let action = request.split(' ').next().unwrap();
    let mut gate = Gate::empty();
    gate.config.rule(effect, action, args);
    gate.write_config();
    explained(&gate, request)["rule"].is_string()
}

#[test]
fn an_allowed_request_runs_with_nobody_online_and_the_ledger_names_its_rule() {
    let gate = Gate::start_with(|config| _ = config.rule("allow", ADD, "repo = 'acme/*'"));
    let result = gate
        .mcp(Generation::Handshake)
        .call("github_add_collaborator", collaborator("bob"))
        .unwrap();
    assert_eq!(
        (result["state"].as_str(), gate.gh.writes().len()),
        (Some("executed"), 1)
    );

    let ledger = gate.ledger();
    let receipt = ledger
        .iter()
        .find(|entry| entry.state() == Some(State::Approved))
        .unwrap();
    assert_eq!(
        (receipt.source, receipt.reviewer.as_deref()),
        (Some(Source::Policy), None)
    );
    let loaded = ledger
        .iter()
        .rfind(|entry| entry.kind == "config_loaded")
        .unwrap();
    let rule = json!({"rule": receipt.rule, "agent": "default", "action": ADD, "args": {"repo": "acme/*"}, "effect": "allow"});
    assert_eq!(loaded.details["rules"], json!([rule]));
}

#[test]
fn a_repeat_goes_to_a_person_whatever_allows_it() {
    let gate = Gate::start_with(|config| _ = config.rule("allow", ADD, ""));
    let mut agent = gate.requester();
    let first = agent.ask_to_add("bob");
    assert_eq!(agent.wait_until_final(first).state, State::Executed);
    let second = agent.ask_to_add("BOB");
    assert_eq!(
        (agent.get(second).state, gate.gh.writes().len()),
        (State::Pending, 1)
    );

    agent.cancel(second);
    let third = agent.ask_to_add("bob");
    assert_eq!(
        (agent.get(third).state, gate.gh.writes().len()),
        (State::Pending, 1)
    );
}

#[test]
fn allowed_runs_stop_at_the_limit() {
    let gate = Gate::start_with(|config| _ = config.rule("allow", ADD, "").limit("max_running", 1));
    let mut agent = gate.requester();
    let hold = gate.gh.hold();
    let running = agent.ask_to_add("bob");
    hold.wait_until_started();
    let refusal = agent.create(ADD, collaborator("carol")).unwrap_err();
    assert!(
        refusal.code == ErrorCode::LimitReached && refusal.message.contains("1 commands running"),
        "{refusal}"
    );
    hold.release();
    agent.wait_until_final(running);
    agent.ask_to_add("carol");
}

#[test]
fn a_denied_request_is_a_normal_result_with_its_rule_on_record() {
    let gate = Gate::start_with(|config| _ = config.rule("deny", "github.*", "user = '@Mallory'"));
    let request = gate
        .requester()
        .create(ADD, collaborator("https://github.localhost/MALLORY"))
        .unwrap();
    assert!(
        request.state == State::Denied && request.next.contains("A rule"),
        "{request:?}"
    );
    let denial = gate.entries(request.id).pop().unwrap();
    assert!(
        denial.source == Some(Source::Policy) && denial.rule.unwrap().starts_with("rule 1 (line ")
    );
    assert!(gate.gh.writes().is_empty());
}

#[test]
fn the_strictest_rule_wins_in_any_order() {
    let allow = "agent = 'default'\naction = 'github.add_collaborator'\neffect = 'allow'";
    let review = "args = { permission = '{push,admin}' }\neffect = 'Review'";
    let deny = "action = 'GitHub.add_*'\nargs = { permission = 'admin' }\neffect = 'deny'";
    for rules in [[allow, review, deny], [deny, review, allow]] {
        let gate = with_rules(&rules);
        for (permission, effect) in [("pull", "allow"), ("", "review"), ("ADMIN", "deny")] {
            assert_eq!(
                explained(
                    &gate,
                    &format!("{ADD} repo=a/b user=c permission={permission}")
                )["effect"],
                effect
            );
        }
    }
}

#[test]
fn no_other_spelling_slips_past_a_rule() {
    for (args, request) in [
        (
            "repo = 'ACME/*'",
            "github.delete_branch repo=acme/App branch=x",
        ),
        (
            "repo = 'https://github.localhost/acme/app.git'",
            "github.create_repo repo=Acme/APP",
        ),
        ("visibility = 'private'", "github.create_repo repo=a/b"),
        (
            "labels = 'SÉCURITÉ*'",
            "github.create_issue repo=a/b title=t labels=x labels=sécurité",
        ),
        (
            "ref = 'main'",
            "github.dispatch_workflow repo=a/b workflow=ci.yml ref=refs/heads/main",
        ),
        (
            "ref = 'refs/heads/main'",
            "github.dispatch_workflow repo=a/b workflow=ci.yml ref=main",
        ),
        (
            "workflow = 'deploy.yml'",
            "github.dispatch_workflow repo=a/b workflow=.github/workflows/deploy.yml ref=x",
        ),
        (
            "workflow = 'deploy.yml'",
            "github.dispatch_workflow repo=a/b workflow=161335 ref=x",
        ),
        (
            "head = 'main'",
            "github.create_pull_request repo=a/b head=A:main base=x title=t",
        ),
        (
            "branch = '{main, develop}'",
            "github.delete_branch repo=a/b branch=develop",
        ),
        (
            "branch = 'release{,/*}'",
            "github.delete_branch repo=a/b branch=release",
        ),
        (
            "repo = '{a/{b,c}, d/*}'",
            "github.delete_branch repo=a/c branch=x",
        ),
        (
            "user = '{@Bob,carol}'",
            "github.remove_collaborator repo=a/b user=bob",
        ),
        (
            r"title = '\[WIP]*'",
            "github.create_issue repo=a/b title=[WIP]x",
        ),
        (
            "inputs = 'Env=prod*'",
            "github.dispatch_workflow repo=a/b workflow=ci.yml ref=x inputs=ENV=prod",
        ),
        (
            "inputs = 'Env=prod'",
            "github.dispatch_workflow repo=a/b workflow=ci.yml ref=x inputs=env=prod",
        ),
        ("draft = false", "github.create_release repo=a/b tag=v1"),
        ("number = 41", "github.comment repo=a/b number=#41 body=x"),
        (
            "body = '*secret*'",
            "github.comment repo=a/b number=1 body=a\n/secret/\nb",
        ),
        (
            "branch = 'a/{b}'",
            "github.delete_branch repo=a/b branch=a/{b}",
        ),
    ] {
        assert!(decides("deny", args, request), "{args} let {request} past");
    }
}

#[test]
fn an_allow_rule_covers_no_more_than_it_names() {
    let issue = "github.create_issue repo=a/b title=t";
    assert!(decides(
        "allow",
        "labels = '{bug,docs}'",
        &format!("{issue} labels=bug labels=Docs")
    ));
    for (args, request) in [
        (
            "labels = '{bug,docs}'",
            &*format!("{issue} labels=bug labels=release"),
        ),
        ("labels = '*'", issue),
        (
            "labels = '*'",
            "github.update_issue repo=a/b number=1 labels=[]",
        ),
        (
            "branch = 'agent/*'",
            "github.delete_branch repo=a/b branch=Agent/x",
        ),
        (
            "head = 'agent/*'",
            "github.create_pull_request repo=a/b head=stranger:agent/x base=main title=t",
        ),
        (
            "workflow = 'ci.yml'",
            "github.dispatch_workflow repo=a/b workflow=161335 ref=x",
        ),
    ] {
        assert!(!decides("allow", args, request), "{args} allowed {request}");
    }
}

#[test]
fn a_rule_that_could_never_match_is_an_error_with_its_line() {
    for (line, cause) in [
        ("action = 'github.add_colaborator'", "matches no action"),
        (
            "action = 'github.{comment,delete_brnch}'",
            "\"github.delete_brnch\" matches no action",
        ),
        (
            "args = { permission = '{maintain,admn}' }",
            "can never match \"admn\"",
        ),
        (
            "args = { repo = '{acme/*,widgets}' }",
            "can never match \"widgets\"",
        ),
        ("args = { number = '#4*' }", "whole number"),
        ("args = { title = '[WIP]*' }", "for the bracket"),
        ("agent = 'defualt'", "matches no agent"),
        (
            "args = { permision = 'admin' }",
            "has a parameter \"permision\"",
        ),
        ("args = { permission = 'owner' }", "must be one of pull"),
        ("args = { permission = 'own*' }", "can never match"),
        (
            "args = { repo = 'github.localhost/acme/*' }",
            "write owner/name",
        ),
        ("args = { repo = ['a/b'] }", "not a list"),
        ("args = { branch = 'refs/heads/*' }", "without refs/"),
        (
            "args = { tag = 'v1', user = 'bob' }",
            "has a parameter \"user\"",
        ),
    ] {
        let gate = with_rules(&[&format!("{line}\neffect = 'deny'")]);
        let number = gate
            .config
            .to_toml()
            .lines()
            .position(|found| found == line)
            .unwrap()
            + 1;
        gate.trusted(&["check"])
            .exits(1)
            .says(&format!("config.toml, line {number}: "))
            .says(cause);
    }
    for lines in [
        "action = 'github.comment'",
        "agent = 'default'\naction = 'github.*'",
    ] {
        with_rules(&[&format!("{lines}\neffect = 'allow'")])
            .trusted(&["check"])
            .exits(1)
            .says("without globs");
    }
}

#[test]
fn an_agent_keeps_to_its_repositories_even_under_an_allow_rule() {
    let gate = Gate::start_with(|config| {
        config
            .agent("default", "actions = ['github.*']\nrepos = ['ACME/*']")
            .rule("allow", "github.create_repo", "");
    });
    let mut agent = gate.requester();
    agent.ask_to_add("bob");
    let refusal = agent
        .create(
            "github.create_repo",
            json!({"repo": "acme-evil/app", "reason": "x"}),
        )
        .unwrap_err();
    assert_eq!(
        (refusal.code, agent.list().len()),
        (ErrorCode::NotPermitted, 1)
    );
}

#[test]
fn a_pending_request_is_judged_by_the_configuration_in_force_when_it_is_decided() {
    let mut gate = Gate::start();
    let mut agent = gate.requester();
    let [bob, carol] = ["bob", "carol"].map(|user| agent.ask_to_add(user));
    let approve = |gate: &Gate, id: &str, plan: &Value| {
        gate.review(&["approve", id, "--plan", plan.as_str().unwrap()])
    };
    let plans = [bob, carol].map(|id| gate.show(id)["plan_digest"].clone());

    gate.config
        .rule("deny", ADD, "user = 'bob'")
        .rule("allow", ADD, "user = 'carol'");
    gate.config
        .agent("default", "actions = ['github.*']\nrepos = ['other/*']");
    gate.reload();
    approve(&gate, &bob.to_string(), &plans[0])
        .exits(1)
        .says("rule 1");
    approve(&gate, &carol.to_string(), &plans[1])
        .exits(1)
        .says("may no longer act on acme/app");
    assert_eq!(
        [bob, carol].map(|id| agent.get(id).state),
        [State::Denied, State::Pending]
    );
    assert!(gate.gh.writes().is_empty());
}

#[test]
fn the_examples_in_the_first_configuration_work_when_uncommented() {
    let gate = Gate::empty();
    gate.review(&["init", "--reviewer", "owner"]).success();
    let written = std::fs::read_to_string(gate.home().join("config.toml")).unwrap();
    let is_example = |line: &&str| {
        [
            "[[",
            "agent =",
            "action =",
            "args =",
            "effect =",
            "only =",
            "repos =",
            "command =",
        ]
        .iter()
        .any(|start| line.starts_with(start))
    };
    let lines = written
        .lines()
        .map(|line| line.strip_prefix("# ").filter(is_example).unwrap_or(line));
    gate.file(
        ".airlock/config.toml",
        format!("\u{feff}{}", lines.collect::<Vec<_>>().join("\r\n")),
    );
    assert_eq!(
        explained(&gate, "github.comment repo=acme/app number=1 body=x")["effect"],
        "allow"
    );
    assert_eq!(
        explained(&gate, "github.comment repo=acme/web number=1 body=x")["effect"],
        "review"
    );
    assert_eq!(
        explained(&gate, "github.update_repo repo=acme/app visibility=public")["effect"],
        "deny"
    );
}

#[test]
fn explain_shows_the_plan_that_a_request_would_get_and_runs_nothing() {
    let gate = Gate::start();
    let explanation = explained(&gate, &format!("{ADD} repo=acme/app user=bob"));
    gate.trusted(&["explain", ADD, "repo=acme/app", "user=bob"])
        .success()
        .says("--method PUT")
        .says("A reviewer would be asked");
    gate.trusted(&["explain", ADD, "repo=acme"])
        .exits(1)
        .says("`user` is required");
    assert!(gate.gh.writes().is_empty() && gate.requester().list().is_empty());
    assert_eq!(
        gate.show(gate.requester().ask_to_add("bob"))["plan_digest"],
        explanation["plan_digest"]
    );
}

#[test]
fn a_head_is_denied_however_its_owner_is_spelt_or_left_out() {
    for (pattern, head) in [("Acme:*", "ACME:x"), ("acme:x", "x")] {
        let request =
            format!("github.create_pull_request repo=acme/app base=main title=t head={head}");
        assert!(
            decides("deny", &format!("head = '{pattern}'"), &request),
            "{pattern} {head}"
        );
    }
}

#[test]
fn a_slip_of_the_keyboard_is_named() {
    for (rule, cause) in [
        ("effect = “deny”", "curly quotes"),
        (r#"effect = "\d""#, "single quotes"),
        (
            "effect = 'deny'\nargs = { path = './src/*' }",
            "from the workspace",
        ),
    ] {
        with_rules(&[rule]).trusted(&["check"]).exits(1).says(cause);
    }
}
