//! Produces each cause through the real `gh` or `git`, and follows it to everyone who should hear of it.

use std::collections::BTreeSet;
use std::fs;

use airlock_proto::cause::{Cause, CauseKind};
use airlock_proto::message::{Ask, Reply};
use airlock_proto::request::{RequestId, State, Verdict};
use airlock_proto::reviewer::Command;
use airlock_tests::github::{FIRST_COMMIT, Fault, GhVersion, GitHub, REPLY_MARK, git};
use airlock_tests::{Gate, Generation, Requester};
use serde_json::{Value, json};

use crate::checks::{files_holding, retry};
use crate::github::{PUT_BOB, ask, with_real_gh};
use crate::own_actions::serving;
use crate::push::Project;

/// GitHub's wording, as its users have published it.
#[rustfmt::skip]
const MERGE_ERRORS: &[(u16, &str, Cause)] = &[
    (409, "Head branch was modified. Review and try the merge again.", Cause::HeadMoved),
    (405, "Pull Request is not mergeable", Cause::Conflict),
    (405, "Squash merges are not allowed on this repository.", Cause::MethodNotAllowed),
    (405, "Repository rule violations found\nMerge method squash is not allowed", Cause::MethodNotAllowed),
    (405, "Repository rule violations found\n\nChanges must be made through the merge queue", Cause::NeedsQueue),
    (405, "Repository rule violations found\n\nCannot update this protected ref.", Cause::Protected),
    (405, "Repository rule violations found\n\nRequired status check \"ci\" is failing.", Cause::ChecksPending),
    (405, "At least 1 approving review is required by reviewers with write access.", Cause::ReviewRequired),
    (405, "Repository rule violations found\n\nNew changes require approval from someone other than the last pusher.", Cause::ReviewRequired),
    (405, "Pull Request is still a draft", Cause::Rejected),
    (409, "Head branch is out of date. Review and try the merge again.", Cause::Rejected),
    (404, "Not Found", Cause::NotFound),
    (403, "Resource not accessible by personal access token", Cause::Forbidden),
    (403, "refusing to allow an OAuth App to create or update workflow `ci.yml` without `workflow` scope", Cause::MissingScope),
    (403, "API rate limit exceeded for user ID 1.", Cause::RateLimited),
    (401, "Bad credentials", Cause::NotLoggedIn),
    // Words alone prove no refusal.
    (502, "Pull Request is not mergeable", Cause::ProviderError),
];

#[rustfmt::skip]
const PUSH_ERRORS: &[(&str, Cause)] = &[
    ("error: GH006: Protected branch update failed for refs/heads/main.", Cause::Protected),
    ("error: GH013: Repository rule violations found for refs/heads/main.\n- Changes must be made through a pull request.", Cause::Protected),
    ("error: GH013: Repository rule violations found for refs/heads/main.\n- Push cannot contain secrets", Cause::SecretDetected),
    ("error: GH001: Large files detected. You may want to try Git Large File Storage.", Cause::TooLarge),
    ("error: GH008: Your push referenced at least 1 unknown Git LFS object:", Cause::LfsMissing),
    ("refusing to allow an OAuth App to create or update workflow `ci.yml` without `workflow` scope", Cause::MissingScope),
    ("error: GH007: Your push would publish a private email address.", Cause::Rejected),
];

/// The causes that have a test of their own below.
const OTHER_CAUSES: [Cause; 6] = [
    Cause::Invalid,
    Cause::AlreadyExists,
    Cause::Moved,
    Cause::NoReply,
    Cause::NotStarted,
    Cause::CommandFailed,
];

/// Starts a call that waits for longer than a test would, and makes sure that the daemon has it.
fn begin_waiting(agent: &mut Requester, id: RequestId) {
    agent.send(Ask::Get {
        id,
        wait_seconds: 50,
    });
    // This panics if the waiting call is answered first.
    agent.status();
}

/// Lets `approve` start the attempt, and checks who hears of its cause. Gives the agent's result and `show`'s text.
#[track_caller]
fn assert_cause_after(
    gate: &Gate,
    id: RequestId,
    cause: Cause,
    approve: impl FnOnce(),
) -> (Value, String) {
    let mut agent = gate.requester();
    begin_waiting(&mut agent, id);

    approve();

    let Ok(Reply::Request(signed)) = agent.answer() else {
        panic!("not a request: {}", agent.transcript)
    };
    let result = signed.check(&gate.key()).unwrap();
    assert_eq!((result.state, result.cause), (State::Approved, Some(cause)));
    assert!(result.next.contains(cause.for_agent()), "{result:?}");
    let shown = gate.show(id);
    assert_eq!(shown["attempts"][0]["cause"], cause.as_str());
    assert_eq!(
        shown["closes_at"].is_string(),
        cause.kind() == CauseKind::NeedsAnotherRequest
    );
    let entries = gate.entries(id);
    let ended = entries
        .iter()
        .rfind(|entry| entry.kind == "attempt")
        .unwrap();
    assert_eq!(ended.details["cause"], cause.as_str());
    let text = gate.review(&["show", &id.to_string()]).success().stdout;
    assert!(text.contains(cause.explanation()), "{text}");
    if cause.shows_nothing_was_done() {
        for said in [&text, &result.next] {
            assert!(
                said.contains("Not done.") && !said.contains("may have"),
                "{said}"
            );
        }
    }
    let seen = format!(
        "{}{shown}{text}{}{}",
        agent.transcript,
        json!(entries),
        gate.log()
    );
    assert!(!seen.contains(REPLY_MARK), "{seen}");
    (json!(result), text)
}

#[track_caller]
fn assert_cause(gate: &Gate, id: RequestId, cause: Cause) -> (Value, String) {
    assert_cause_after(gate, id, cause, || gate.reviewer().approve(id))
}

#[track_caller]
fn assert_no_reply_was_stored(gate: &mut Gate) {
    // A running daemon removes a push's files while they are being read.
    gate.kill();
    let files = files_holding(&gate.home(), REPLY_MARK);
    assert!(files.is_empty(), "{files:?}");
}

/// The tests of batches and of servers bring these about.
const CAUSES_TESTED_ELSEWHERE: [Cause; 9] = [
    Cause::EarlierStep,
    Cause::ServerNotStarted,
    Cause::ToolChanged,
    Cause::ServerExited,
    Cause::ServerTimeout,
    Cause::BadReply,
    Cause::ReplyTooLarge,
    Cause::Flooded,
    Cause::NeedsInput,
];

#[test]
fn every_cause_is_tested_and_is_in_the_manual_with_its_fix() {
    let from_merges = MERGE_ERRORS.iter().map(|(.., cause)| *cause);
    let from_pushes = PUSH_ERRORS.iter().map(|(_, cause)| *cause);
    let tested: BTreeSet<_> = from_merges
        .chain(from_pushes)
        .chain(OTHER_CAUSES)
        .chain(CAUSES_TESTED_ELSEWHERE)
        .map(Cause::as_str)
        .collect();
    let reference = include_str!("../../../docs/reference.md");
    let fixes = include_str!("../../../docs/troubleshooting.md");
    for name in Cause::NAMES {
        assert!(tested.contains(name), "{name}");
        assert!(reference.contains(&format!("`{name}`")), "{name}");
        assert!(fixes.contains(&format!("| `{name}` |")), "{name}");
    }
}

#[test]
#[ignore = "needs gh"]
fn each_error_of_a_merge_has_its_cause() {
    let (github, mut gate) = with_real_gh();
    for (&(status, message, cause), number) in MERGE_ERRORS.iter().zip(1..) {
        let route = format!("PUT /repos/acme/app/pulls/{number}/merge");
        github.fail_once(
            &route,
            Fault::message(status, &format!("{message} {REPLY_MARK}")),
        );
        let id = ask(
            &gate,
            "merge_pull_request",
            json!({"number": number, "sha": FIRST_COMMIT}),
        );

        assert_cause(&gate, id, cause);
    }
    assert_eq!(github.writes().len(), MERGE_ERRORS.len());
    assert_no_reply_was_stored(&mut gate);
}

#[test]
#[ignore = "needs both builds of gh"]
fn errors_headers_redirects_and_lost_replies_have_their_causes_with_either_gh() {
    let failed = |error: Value| {
        Fault::reply(
            422,
            json!({"message": "Validation Failed", "errors": [error]}),
        )
    };
    let exists = format!("A pull request already exists for acme:fix. {REPLY_MARK}");
    let cases = [
        (
            failed(json!({"field": "base", "code": "invalid"})),
            Cause::Invalid,
            Some("base"),
        ),
        (
            failed(json!({"field": REPLY_MARK, "code": "invalid"})),
            Cause::Invalid,
            None,
        ),
        (
            failed(json!({"code": "custom", "message": exists})),
            Cause::AlreadyExists,
            None,
        ),
        (
            Fault::RedirectedTo("/repositories/1/pulls".into()),
            Cause::Moved,
            None,
        ),
        (Fault::SecondaryRateLimited, Cause::RateLimited, None),
        (Fault::ResetAfterWrite, Cause::NoReply, None),
    ];
    for version in GhVersion::both() {
        let github = GitHub::start_with(version);
        let mut gate = Gate::start_with(|config| github.configure(config));
        for ((fault, cause, field), number) in cases.iter().zip(1..) {
            github.fail_once("POST /repos/acme/app/pulls", fault.clone());
            let arguments =
                json!({"head": "fix", "base": "main", "title": format!("Fix {number}")});
            let id = ask(&gate, "create_pull_request", arguments);

            let (result, text) = assert_cause(&gate, id, *cause);

            assert_eq!(result["cause_field"].as_str(), *field);
            assert_eq!(text.contains("The fault is in `base`."), field.is_some());
        }
        assert_eq!(github.writes().len(), cases.len());
        assert_no_reply_was_stored(&mut gate);
    }
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn each_rejection_of_a_push_has_its_cause() {
    let mut project = Project::start(|_| {});
    let commit = project.commit("a", "one\n");
    for (&(message, cause), number) in PUSH_ERRORS.iter().zip(1..) {
        project.github.reject_pushes(message);
        assert_cause(
            &project.gate,
            project.ask(&format!("hook{number}"), &commit),
            cause,
        );
    }
    project.github.accept_pushes();
    for (status, cause) in [
        (403, Cause::Forbidden),
        (404, Cause::NotFound),
        (502, Cause::ProviderError),
    ] {
        let id = project.ask(&format!("http{status}"), &commit);
        project.github.fail_push_once(status);
        assert_cause(&project.gate, id, cause);
    }

    let id = project.ask("main", &commit);
    let remote = project.github.git_dir();
    let colleagues = git(
        &remote,
        &["commit-tree", "main^{tree}", "-p", "main", "-m", "First"],
    );
    git(&remote, &["update-ref", "refs/heads/main", &colleagues]);
    assert_cause(&project.gate, id, Cause::HeadMoved);

    assert_no_reply_was_stored(&mut project.gate);
}

#[test]
fn a_command_that_is_missing_was_not_started() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let mut reviewer = gate.reviewer();
    let binding = reviewer.read(id);
    fs::remove_file(gate.gh.path()).unwrap();

    assert_cause_after(&gate, id, Cause::NotStarted, || {
        reviewer.call(Command::approve(id, binding)).unwrap();
    });
}

#[test]
fn an_own_action_that_fails_shows_its_exit_code_only_to_reviewers() {
    let gate = serving(
        "name = 'own.fail'\ndescription = 'Fail.'\n[run]\nexecutable = '/bin/false'\nargv = []\n",
    );
    let id = gate
        .requester()
        .create("own.fail", json!({"reason": "A test."}))
        .unwrap()
        .id;

    let (result, text) = assert_cause(&gate, id, Cause::CommandFailed);

    assert!(text.contains("Its exit code was 1."), "{text}");
    assert!(!result.to_string().contains("exit"), "{result}");
}

#[test]
#[ignore = "needs gh"]
fn a_refused_request_is_not_confirmed_by_a_role_that_a_team_gives() {
    let (github, gate) = with_real_gh();
    github.repo("acme/app", |repo| repo.add_team("core", "write", &["bob"]));
    github.fail_once(
        PUT_BOB,
        Fault::message(403, "Must have admin rights to Repository."),
    );
    let id = ask(
        &gate,
        "add_collaborator",
        json!({"user": "bob", "permission": "push"}),
    );
    assert_cause(&gate, id, Cause::Forbidden);

    gate.review(&["verify", &id.to_string()]).success();
    let result = gate.requester().request(Ask::Verify { id }).unwrap();

    assert_eq!(
        (result.state, result.cause),
        (State::Approved, Some(Cause::Forbidden))
    );
    assert!(!json!(gate.entries(id)).to_string().contains("confirmed"));
}

#[test]
fn a_tool_call_returns_with_the_cause() {
    let gate = Gate::start();
    gate.gh.fail(403);
    let id = gate.requester().ask_to_add("bob");
    let mut agent = gate.mcp(Generation::Handshake);
    let call = agent.begin("get_request", json!({"id": id, "wait_seconds": 50}));

    gate.reviewer().approve(id);

    let result = &agent.result(call)["structuredContent"];
    assert_eq!(result["state"], "approved_for_execution");
    assert_eq!(result["cause"], "forbidden");
}

#[test]
fn a_second_call_waits_for_something_new() {
    let gate = Gate::start();
    gate.gh.fail(403);
    let mut agent = gate.requester();
    let id = agent.ask_to_add("bob");
    gate.reviewer().execute(id);
    let first = agent
        .request(Ask::Get {
            id,
            wait_seconds: 50,
        })
        .unwrap();
    assert_eq!(first.cause, Some(Cause::Forbidden));

    begin_waiting(&mut agent, id);
    gate.review(&["close", &id.to_string()]).success();

    let Ok(Reply::Request(second)) = agent.answer() else {
        panic!("not a request: {}", agent.transcript)
    };
    assert_eq!(second.check(&gate.key()).unwrap().state, State::Closed);
}

#[test]
fn the_agent_withdraws_what_was_refused_but_not_what_is_in_doubt() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    for (status, state) in [(403, State::Closed), (502, State::Approved)] {
        gate.gh.fail(status);
        let id = agent.ask_to_add(&format!("user{status}"));
        gate.reviewer().execute(id);

        assert_eq!(agent.cancel(id).state, state);
    }
    gate.review(&["list", "--all"])
        .says("closed, not done (forbidden)")
        .says("needs attention: in doubt (provider_error)");
}

#[test]
fn the_reviewer_is_warned_before_the_last_attempt_only() {
    let gate = Gate::start();
    gate.gh.fail(403);
    let id = gate.requester().ask_to_add("bob");
    let mut reviewer = gate.reviewer();
    let mut reviews = vec![reviewer.execute(id)];
    for _ in 2..=5 {
        retry(&mut reviewer, id, false).unwrap();
        reviews.push(reviewer.await_attempt(id));
    }

    let warned: Vec<_> = reviews
        .iter()
        .map(|review| {
            review
                .warnings
                .concat()
                .contains("The next attempt is the last")
        })
        .collect();
    assert_eq!(warned, [false, false, false, true, false]);
}

#[test]
fn doing_it_by_hand_drops_the_note_that_github_refused_it() {
    let gate = Gate::start();
    gate.gh.fail(404);
    let mut agent = gate.requester();
    for (user, added, kept) in [
        ("ann", "", None),
        ("bob", "; I invited him", Some("I invited him")),
    ] {
        let id = agent.ask_to_add(user);
        let note = gate.reviewer().execute(id).suggested_note.unwrap() + added;

        gate.review(&[
            "close",
            &id.to_string(),
            "--manually-executed",
            "--note",
            &note,
        ])
        .success();

        let result = agent.get(id);
        assert_eq!(
            (result.state, result.note.as_deref()),
            (State::ManuallyExecuted, kept)
        );
    }
}

#[test]
#[ignore = "needs gh"]
fn a_closed_request_whose_effect_is_not_there_was_not_done() {
    let (github, gate) = with_real_gh();
    github.fail_once("PATCH /repos/acme/app", Fault::Status(502));
    let id = ask(&gate, "update_repo", json!({"visibility": "public"}));
    gate.approve(id)
        .exits(1)
        .says("Not done: the verifier looked");

    gate.review(&["close", &id.to_string()]).success();

    gate.review(&["show", &id.to_string()])
        .says("Not done: the verifier looked");
    let request = gate.requester().get(id);
    assert_eq!(
        (request.state, request.verification),
        (State::Closed, Some(Verdict::Contradicted))
    );
    assert!(
        request.next.starts_with("Not done: the verifier looked"),
        "{request:?}"
    );
}

#[test]
#[ignore = "needs gh"]
fn a_reply_that_names_no_field_can_still_show_which_is_at_fault() {
    let (github, gate) = with_real_gh();
    let fault = Fault::reply(404, json!({"message": "Label does not exist"}));
    github.fail_once("DELETE /repos/acme/app/issues/1/labels/bug", fault);
    let id = ask(&gate, "remove_label", json!({"number": 1, "label": "bug"}));

    let (result, _) = assert_cause(&gate, id, Cause::Invalid);

    assert_eq!(result["cause_field"], "label");
}
