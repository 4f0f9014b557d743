//! Tests what a bypass lets through, and what it never does.

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use airlock_proto::reviewer::{
    Bypass, BypassScope, BypassTerms, Command, Rejection, RejectionCode, Reply,
};
use airlock_tests::{ADD, Authenticator, Gate, REMOVE, REVIEWER, Reviewer, collaborator};
use serde_json::json;

use crate::checks::{files_holding, rejected};
use crate::local_files::{put, with_files};

pub fn terms(action: &str, args: &[(&str, &str)]) -> BypassTerms {
    let args = args
        .iter()
        .map(|(name, pattern)| (name.to_string(), pattern.to_string()))
        .collect();
    BypassTerms {
        scope: BypassScope::Stated {
            agent: "default".into(),
            action: action.into(),
            args,
        },
        seconds: 600,
        uses: 10,
    }
}

pub fn for_adding(args: &[(&str, &str)]) -> BypassTerms {
    terms(ADD, args)
}

pub fn grant(
    reviewer: &mut Reviewer,
    terms: BypassTerms,
    code: Option<String>,
) -> Result<Reply, Rejection> {
    reviewer.call(Command::GrantBypass {
        terms,
        code,
        assertion: None,
    })
}

/// Enrols the reviewer's second factor and grants a bypass with these terms.
pub fn granted(gate: &Gate, terms: BypassTerms) -> (Reviewer, Bypass) {
    let mut reviewer = gate.reviewer();
    Authenticator::enrol(&mut reviewer);
    let Reply::Granted(bypass) = grant(&mut reviewer, terms, None).unwrap() else {
        panic!("not granted")
    };
    (reviewer, *bypass)
}

fn state_of_adding(gate: &Gate, user: &str) -> State {
    let mut agent = gate.requester();
    let request = agent.create(ADD, collaborator(user)).unwrap();
    if request.state == State::Approved {
        agent.wait_until_final(request.id).state
    } else {
        request.state
    }
}

#[test]
fn each_use_has_its_own_receipt_in_the_reviewers_name_until_the_uses_are_gone() {
    let gate = Gate::start();
    let (mut reviewer, bypass) = granted(
        &gate,
        BypassTerms {
            uses: 2,
            ..for_adding(&[])
        },
    );

    let states = ["ann", "bob", "cy"].map(|user| state_of_adding(&gate, user));

    assert_eq!(
        (states, gate.gh.writes().len()),
        ([State::Executed, State::Executed, State::Pending], 2)
    );
    let receipts = gate
        .ledger()
        .into_iter()
        .filter(|entry| entry.state() == Some(State::Approved));
    let by: Vec<_> = receipts
        .map(|entry| (entry.source, entry.reviewer, entry.rule))
        .collect();
    assert_eq!(
        by,
        vec![
            (
                Some(Source::Bypass),
                Some(REVIEWER.to_owned()),
                Some(bypass.id)
            );
            2
        ]
    );
    reviewer.wait_for("no bypass", |overview| {
        overview.bypasses.is_empty().then_some(())
    });
}

#[test]
fn it_covers_one_agent_one_action_and_its_patterns_and_no_denial_or_repeat() {
    let gate = Gate::start_with(|config| {
        config
            .agent("other", "actions = ['github.*']")
            .rule("deny", ADD, "user = 'bot-evil'");
    });
    granted(&gate, for_adding(&[("Repo", "ACME/*"), ("user", "bot-*")]));

    assert_eq!(
        gate.requester_of("other")
            .create(ADD, collaborator("bot-1"))
            .unwrap()
            .state,
        State::Pending
    );
    assert_eq!(
        gate.requester()
            .create(REMOVE, collaborator("bot-1"))
            .unwrap()
            .state,
        State::Pending
    );
    assert_eq!(state_of_adding(&gate, "ann"), State::Pending);
    assert_eq!(state_of_adding(&gate, "bot-evil"), State::Denied);
    assert_eq!(state_of_adding(&gate, "bot-1"), State::Executed);
    assert_eq!(state_of_adding(&gate, "bot-1"), State::Pending);
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn it_ends_when_revoked_at_a_restart_and_with_its_reviewers_passphrase() {
    type End = fn(&mut Gate, &mut Reviewer, String);
    let ends: [End; 3] = [
        |_, reviewer, id| {
            drop(
                reviewer
                    .call(Command::RevokeBypass {
                        id: id.to_uppercase(),
                    })
                    .unwrap(),
            )
        },
        |gate, _, _| gate.restart(),
        |_, reviewer, _| {
            drop(
                reviewer
                    .call(Command::ChangePassphrase {
                        passphrase: "a new one".to_owned().into(),
                    })
                    .unwrap(),
            )
        },
    ];
    for end in ends {
        let mut gate = Gate::start();
        let (mut reviewer, bypass) = granted(&gate, for_adding(&[]));
        assert_eq!(state_of_adding(&gate, "ann"), State::Executed);

        end(&mut gate, &mut reviewer, bypass.id);

        assert_eq!(state_of_adding(&gate, "bob"), State::Pending);
    }
}

#[test]
fn a_grant_needs_a_fresh_code_and_one_refused_for_its_terms_uses_none_up() {
    let gate = Gate::start();
    rejected(
        grant(&mut gate.reviewer(), for_adding(&[]), Some("123456".into())),
        RejectionCode::NeedsFactor,
    );
    let mut app = Authenticator::enrol(&mut gate.reviewer());
    let mut reviewer = gate.reviewer();
    let code = app.code();
    for code in [None, Some(app.stale_code()), Some("12345".into())] {
        rejected(
            grant(&mut reviewer, for_adding(&[]), code),
            RejectionCode::NeedsCode,
        );
    }
    for (terms, cause) in [
        (
            BypassTerms {
                seconds: 601,
                ..for_adding(&[])
            },
            "1 to 600",
        ),
        (
            BypassTerms {
                seconds: 0,
                ..for_adding(&[])
            },
            "1 to 600",
        ),
        (
            BypassTerms {
                uses: 0,
                ..for_adding(&[])
            },
            "0 uses",
        ),
        (terms("github.*", &[]), "no action"),
        (terms("fs.delete", &[]), "no action"),
        (for_adding(&[("repository", "acme/*")]), "no parameter"),
        (for_adding(&[("permission", "admn")]), "permission"),
    ] {
        let rejection = grant(&mut reviewer, terms, Some(code.clone())).unwrap_err();
        assert!(rejection.message.contains(cause), "{rejection}");
    }
    assert_eq!(state_of_adding(&gate, "ann"), State::Pending);

    grant(&mut reviewer, for_adding(&[]), Some(code)).unwrap();
}

#[test]
fn one_like_a_pending_request_takes_its_exact_arguments_and_stores_none_of_them() {
    let gate = with_files(|config| _ = config.rule("review", "fs.write_file", ""));
    put(&gate, "a", "");
    let mut agent = gate.requester();
    let write = |content: &str| json!({"path": "a", "content": content});
    let id = agent.create("fs.write_file", write("hunter2*")).unwrap().id;

    let (mut reviewer, bypass) = granted(
        &gate,
        BypassTerms {
            scope: BypassScope::Like(id),
            ..for_adding(&[])
        },
    );

    assert!(bypass.exact && agent.get(id).state == State::Pending);
    agent.cancel(id);
    assert_eq!(
        agent
            .create("fs.write_file", write("hunter22"))
            .unwrap()
            .state,
        State::Pending
    );
    assert_eq!(agent.run("fs.write_file", write("hunter2*"))["size"], 8);
    assert!(files_holding(&gate.home(), "hunter2").is_empty());
    let ended = BypassTerms {
        scope: BypassScope::Like(id),
        ..for_adding(&[])
    };
    rejected(grant(&mut reviewer, ended, None), RejectionCode::Invalid);
}

#[test]
#[ignore = "needs bubblewrap"]
fn one_for_a_command_is_bound_to_its_exact_arguments() {
    let gate = Gate::with_workspace("actions = ['shell.run']", |config| {
        _ = config.rule("review", "shell.run", "")
    });
    let (mut reviewer, bypass) = granted(&gate, terms("shell.run", &[("command", "echo *")]));
    let mut agent = gate.requester();

    assert!(bypass.exact);
    assert!(
        rejected(
            grant(&mut reviewer, terms("shell.run", &[]), None),
            RejectionCode::Invalid
        )
        .contains("exact")
    );
    assert_eq!(
        agent
            .create("shell.run", json!({"command": "echo a; id"}))
            .unwrap()
            .state,
        State::Pending
    );
    assert_eq!(
        agent.run("shell.run", json!({"command": "echo *"}))["stdout"],
        "*\n"
    );
}

#[test]
fn an_agents_argument_is_never_offered_as_a_pattern() {
    let gate = crate::own_actions::serving(
        "name = 'own.sync'\ndescription = 'Sync.'\nparams.repo = { type = 'string', pattern = '.+' }\n\
         run = { executable = '/bin/echo', argv = ['{repo}'] }",
    );
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let mut ask = |repo| {
        agent
            .create("own.sync", json!({"repo": repo, "reason": "it is needed"}))
            .unwrap()
            .id
    };
    let plain = ask("app");
    let wild = ask("*");

    assert_eq!(
        reviewer.open(plain).bypass_offer,
        Some(terms("own.sync", &[("repo", "app")]).scope)
    );
    assert_eq!(
        reviewer.open(wild).bypass_offer,
        Some(BypassScope::Like(wild))
    );
}

#[test]
fn more_like_a_commenting_review_does_not_offer_approvals() {
    let gate = Gate::start();
    let sent = json!({
        "repo": "acme/app", "number": 1, "sha": "0".repeat(40), "event": "comment", "body": "Hi", "reason": "Why",
    });
    let request = gate.requester().create("github.review_pull_request", sent);

    let offer = gate.reviewer().open(request.unwrap().id).bypass_offer;

    let Some(BypassScope::Stated { args, .. }) = offer else {
        panic!("{offer:?}")
    };
    assert!(args.contains(&("event".to_owned(), "comment".to_owned())));
}
