//! Tests which arguments the GitHub actions accept, and what the real `gh` then sends.

use airlock_proto::message::ErrorCode::InvalidArguments;
use airlock_proto::request::{RequestId, State, Verdict};
use airlock_proto::reviewer::AttemptCode::NonzeroExit;
use airlock_proto::reviewer::AttemptStatus::Uncertain;
use airlock_proto::reviewer::Review;
use airlock_tests::github::{Fault, GitHub, HOST, TOKEN};
use airlock_tests::{ADD, Gate, REMOVE, collaborator};
use serde_json::{Value, json};

use crate::checks::{attempts, bob_with, files_holding, refused};

pub const PUT_BOB: &str = "PUT /repos/acme/app/collaborators/bob";

pub fn with_real_gh() -> (GitHub, Gate) {
    let github = GitHub::start();
    let gate = Gate::start_with(|config| github.configure(config));
    (github, gate)
}

/// Asks for a GitHub action, in `acme/app` unless the arguments name a repository.
#[track_caller]
pub fn ask(gate: &Gate, action: &str, arguments: Value) -> RequestId {
    if action == "upload_asset" {
        return crate::assets::ask_to_upload(gate, gate.folder(), arguments)
            .unwrap()
            .id;
    }
    gate.requester()
        .create(&format!("github.{action}"), with_repo_and_reason(arguments))
        .unwrap()
        .id
}

pub fn with_repo_and_reason(mut arguments: Value) -> Value {
    arguments
        .as_object_mut()
        .unwrap()
        .entry("repo")
        .or_insert(json!("acme/app"));
    arguments["reason"] = json!("The release needs it.");
    arguments
}

pub fn state_and_verdict(review: &Review) -> (State, Option<Verdict>) {
    (review.request.state, review.request.verification)
}

#[track_caller]
pub fn assert_bob_got_triage_once(github: &GitHub) {
    let [put] = &github.writes()[..] else {
        panic!("not one write: {:?}", github.writes())
    };
    assert_eq!(put.route(), PUT_BOB);
    assert_eq!(put.json(), json!({"permission": "triage"}));
}

/// Returns the method and path of each write.
pub fn routes(github: &GitHub) -> Vec<String> {
    github
        .writes()
        .iter()
        .map(|request| request.route())
        .collect()
}

#[test]
fn no_name_adds_a_placeholder_a_segment_or_a_flag() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    for repo in [
        "{owner}/x",
        ":owner/x",
        "a/..",
        "a/.",
        "../a",
        "a/b/c",
        "a/b?x=1",
        "a/b#c",
        "a/%2e%2e",
        "a/b\nc",
        "a",
    ] {
        refused(
            agent.create(ADD, bob_with(json!({"repo": repo}))),
            InvalidArguments,
            "repo",
        );
    }
    for user in [
        "..",
        "bob/..",
        "{owner}",
        "--input=x",
        "bob carol",
        "b\u{43e}b",
        &"b".repeat(40),
    ] {
        refused(
            agent.create(ADD, collaborator(user)),
            InvalidArguments,
            "user",
        );
    }
    assert_eq!(agent.list(), []);
}

#[test]
fn a_pasted_url_and_a_mention_mean_the_plain_names_but_not_on_another_host() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let pasted = |host: &str| {
        bob_with(json!({"repo": format!("https://{host}/acme/app.git"), "user": "@bob"}))
    };

    let id = agent.create(ADD, pasted(HOST)).unwrap().id;

    assert_eq!(agent.ask_to_add("bob"), id);
    assert_eq!(
        gate.reviewer().open(id).plan.unwrap().argv.last().unwrap(),
        "repos/acme/app/collaborators/bob"
    );
    refused(
        agent.create(ADD, pasted("example.test")),
        InvalidArguments,
        HOST,
    );
}

#[test]
fn the_daemons_environment_does_not_reach_gh() {
    let mut gate = Gate::empty();
    gate.init();
    let stray = [
        "GH_REPO",
        "GH_HOST",
        "GH_TOKEN",
        "GH_CONFIG_DIR",
        "GH_DEBUG",
        "XDG_CONFIG_HOME",
        "BASH_ENV",
    ];
    gate.serve_with(
        gate.command("airlock-trusted")
            .arg("serve")
            .envs(stray.map(|name| (name, "stray"))),
    );

    gate.approve(gate.requester().ask_to_add("bob")).success();

    let call = &gate.gh.writes()[0];
    assert!(!format!("{call:?}").contains("stray"), "{call:?}");
    assert!(
        call.argv
            .windows(2)
            .any(|pair| pair == ["--hostname", HOST]),
        "{call:?}"
    );
    assert_eq!(
        call.env["GH_CONFIG_DIR"],
        gate.config.gh_config_dir.to_str().unwrap()
    );
    assert_eq!(call.env["PATH"], "/usr/bin:/bin");
}

#[test]
fn the_review_warns_that_a_role_is_replaced() {
    let gate = Gate::start();
    let id = gate
        .requester()
        .create(ADD, bob_with(json!({"permission": "pull"})))
        .unwrap()
        .id;

    let warnings = gate.reviewer().open(id).warnings;

    assert!(
        warnings.iter().any(|warning| warning.contains("replace")),
        "{warnings:?}"
    );
}

#[test]
#[ignore = "needs gh"]
fn adding_sends_the_role_and_leaves_out_one_that_was_not_named() {
    let (github, gate) = with_real_gh();
    github.repo("acme/app", |repo| {
        repo.collaborators.insert("bob".into(), "admin".into())
    });

    gate.approve(
        gate.requester()
            .create(ADD, bob_with(json!({"permission": "pull"})))
            .unwrap()
            .id,
    )
    .success();
    gate.approve(gate.requester().ask_to_add("carol")).success();

    let [bob, carol] = &github.writes()[..] else {
        panic!("{:?}", routes(&github))
    };
    assert_eq!(
        (bob.json(), carol.json()),
        (json!({"permission": "pull"}), json!({}))
    );
    assert_eq!(bob.header("X-GitHub-Api-Version"), Some("2022-11-28"));
    let repo = github.repo("acme/app", |repo| repo.clone());
    assert_eq!(
        (
            repo.collaborators["bob"].as_str(),
            repo.invitations[0].user.as_str()
        ),
        ("read", "carol")
    );
    assert!(files_holding(&gate.home(), TOKEN).is_empty() && !gate.log().contains(TOKEN));
}

#[test]
#[ignore = "needs gh"]
fn removing_sends_one_delete() {
    let (github, gate) = with_real_gh();
    github.repo("acme/app", |repo| {
        repo.collaborators.insert("bob".into(), "write".into())
    });

    gate.approve(
        gate.requester()
            .create(REMOVE, collaborator("bob"))
            .unwrap()
            .id,
    )
    .success();

    assert_eq!(
        routes(&github),
        ["DELETE /repos/acme/app/collaborators/bob"]
    );
    assert!(github.repo("acme/app", |repo| repo.collaborators.is_empty()));
}

#[test]
#[ignore = "needs gh"]
fn a_refusal_by_github_keeps_its_status_and_is_not_sent_again() {
    let (github, gate) = with_real_gh();
    github.fail_once(PUT_BOB, Fault::Status(422));

    let review = gate.reviewer().execute(gate.requester().ask_to_add("bob"));

    assert_eq!(attempts(&review), [(Uncertain, Some(NonzeroExit))]);
    assert_eq!(review.attempts[0].http_status, Some(422));
    assert_eq!(routes(&github), [PUT_BOB]);
}

#[test]
#[ignore = "needs gh"]
fn a_login_whose_token_is_out_of_reach_is_found_at_start_up() {
    let github = GitHub::start();
    github.move_token_to_keyring();
    let gate = Gate::start_with(|config| github.configure(config));

    let notice = gate.reviewer().wait_for("a notice", |overview| {
        overview.notices.into_iter().find(|n| n.blocking)
    });
    assert!(notice.advice.contains("gh auth login"), "{notice:?}");

    github.log_in(TOKEN);
    gate.reload();
    gate.reviewer().wait_for("the notice to go", |overview| {
        overview.notices.iter().all(|n| !n.blocking).then_some(())
    });
    assert_eq!(routes(&github), [""; 0]);
}

#[test]
#[ignore = "needs gh"]
fn a_passing_trouble_at_start_up_is_named_and_clears_by_itself() {
    for (fault, headline) in [
        (Fault::RateLimited, "GitHub's rate limit was reached"),
        (Fault::Status(503), "GitHub reports an error of its own"),
        (Fault::ResetAfterWrite, "gh could not reach GitHub"),
    ] {
        let github = GitHub::start();
        // The check at start-up and the first one after it both fail. No reviewer comes online to cause another.
        github.fail_once("GET /user", fault.clone());
        github.fail_once("GET /user", fault);
        let gate = Gate::start_with(|config| github.configure(config));

        gate.daemon()
            .wait_for_stderr(headline, |log| log.find(headline));
        gate.daemon()
            .wait_for_stderr("it to clear", |log| log.find("gh's login works again"));

        assert_eq!(github.requests().len(), 3);
        assert!(!gate.review(&["list"]).success().text().contains(headline));
    }
}
