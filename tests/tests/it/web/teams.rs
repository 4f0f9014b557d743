//! Tests roles and two-person approval in real browsers.

use airlock_proto::request::State;
use airlock_tests::github::GitHub;
use airlock_tests::{ADD, Browser, Config, Site, run};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{APPROVE, assert_untouched, phone_of, read_to_end};
use crate::github::{PUT_BOB, ask, routes};
use crate::main_job::python;

/// Adding a collaborator takes two of these members, and whatever the last line of the rule says.
fn two_of(config: &mut Config, members: &[&str], last_line: &str) {
    config.line("roles.maintainers", &format!("members = {members:?}"));
    config.rules.push(format!(
        "action = '{ADD}'\neffect = 'review'\napprovals = 2\n{last_line}"
    ));
}

/// The labels of the buttons and links under a review.
fn buttons(browser: &Browser) -> Value {
    browser.value(
        "[...document.querySelectorAll('footer > .buttons > *')]
            .filter((button) => button.checkVisibility()).map((button) => button.innerText)",
    )
}

/// Changes the plan that each statement of an export names.
fn with_another_plan(export: &str, plan: &str) -> String {
    let forge = |line: &str| {
        let mut envelope: Value = line.parse().unwrap();
        let payload = STANDARD.decode(envelope["payload"].as_str().unwrap());
        let payload = String::from_utf8(payload.unwrap()).unwrap();
        envelope["payload"] = json!(STANDARD.encode(payload.replace(plan, &"0".repeat(64))));
        format!("{envelope}\n")
    };
    export.lines().map(forge).collect()
}

#[test]
#[ignore = "needs chromium, chromedriver, gh and the Python environment that .ci/run makes"]
fn two_phones_approve_one_run_and_another_library_verifies_both_signatures() {
    let github = GitHub::start();
    let site = Site::start_with(|config| {
        github.configure(config);
        two_of(config, &["dana", "erin"], "passkey = true");
    });
    let gate = &site.gate;
    let dana = phone_of(gate, "dana");
    let erin = phone_of(gate, "erin");
    let mut agent = gate.requester();
    let id = agent.ask_to_add("bob");
    let plan = gate.reviewer().open(id).plan_digest.unwrap();

    dana.wait_for_in(".votes", "0 of 2. It waits for dana and erin.");
    dana.click(&format!("#to-{id}"));
    read_to_end(&dana);
    dana.wait_for_in("#hint", "Nothing runs until others approve too.");
    assert_eq!(buttons(&dana), json!(["Deny…", "Approve"]));
    dana.press("Approve");
    dana.wait_for_in("footer", "Your approval is stored (1 of 2).");
    assert_eq!(buttons(&dana), json!(["Deny…", "Back to the queue"]));
    dana.wait_until("document.title === 'Airlock'");
    assert_eq!(agent.get(id).state, State::Pending);
    assert!(github.writes().is_empty());

    erin.wait_for_in(".votes", "1 of 2 by dana. It waits for erin.");
    erin.click(&format!("#to-{id}"));
    read_to_end(&erin);
    erin.press(APPROVE);
    for phone in [&erin, &dana] {
        phone.wait_for("It ran and succeeded.");
    }
    assert_eq!(routes(&github), [PUT_BOB]);
    dana.press("History");
    dana.wait_for_in("#found", "Approved by dana, then by erin");

    let export = gate.export();
    let verify = |export: &str| {
        run(python(gate, "verify_passkeys.py").arg(gate.file("ledger.jsonl", export)))
    };
    assert_eq!(
        verify(&export).success().json(),
        json!([
            {"reviewer": "dana", "plans": [[id, plan]]},
            {"reviewer": "erin", "plans": [[id, plan]]},
        ])
    );
    verify(&with_another_plan(&export, &plan.to_string()))
        .exits(1)
        .says("was not expected challenge");

    let keys = gate.review(&["reviewer", "keys"]).success().stdout;
    let mut audit = gate.command("airlock");
    audit.args(["audit", &gate.file("ledger.jsonl", &export)]);
    audit.arg("--key").arg(gate.key_file());
    audit.args(["--reviewer-keys", &gate.file("keys.json", keys)]);
    run(audit.args(["--require-signatures", "2"])).success();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_batch_takes_one_touch_from_each_of_two_people_and_a_passphrase_login_signs_too() {
    let mut site = Site::start_with(|config| two_of(config, &["owner", "dana"], "passkey = true"));
    let dana = phone_of(&site.gate, "dana");
    let owner = phone_of(&site.gate, "owner");
    owner.press("Log out");
    owner.submit_login(&mut site);
    let mut agent = site.gate.requester();
    let batch = agent.ask_to_add_all(&["ann", "bob", "cy"], json!({}));

    dana.press("Batch of 3 steps");
    read_to_end(&dana);
    dana.press("Approve 3");
    dana.wait_for_in("footer", "Your approval is stored");
    assert_eq!(buttons(&dana), json!(["Deny 3…", "Back to the queue"]));
    assert!(site.gate.gh.writes().is_empty());

    owner.wait_for_in(".votes", "1 of 2 by dana");
    owner.press("Batch of 3 steps");
    read_to_end(&owner);
    owner.press("Approve 3");

    dana.wait_for("Of 3: 3 executed.");
    for step in batch.requests {
        assert_eq!(agent.get(step.id).state, State::Executed);
    }
    assert_eq!(site.gate.gh.writes().len(), 3);
    assert_eq!(site.gate.entries_of_kind("assertion").len(), 2);
    // The first touch of each made the passkey.
    assert_eq!([dana.touches(), owner.touches()], [2, 2]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_reviewer_is_offered_only_what_their_roles_allow_and_that_follows_a_reload() {
    let mut site = Site::start_with(|config| {
        let role = "members = ['owner']\nactions = ['github.create_issue']";
        config.line("roles.triage", role);
        config.line("roles.maintainers", "members = ['dana']");
    });
    let theirs = site.gate.requester().ask_to_add("bob");
    let mine = ask(&site.gate, "create_issue", json!({"title": "A typo"}));
    let browser = Browser::log_in(&mut site, "/");
    assert_eq!(browser.text_of("#count"), "1");
    let marks = "[...document.querySelectorAll('.mark input')].map((mark) => mark.value)";
    assert_eq!(browser.value(marks), json!([mine]));

    browser.visit(&format!("{}/requests/{theirs},{mine}", site.origin()));
    read_to_end(&browser);
    assert_eq!(buttons(&browser), json!(["Deny 1…", "Approve 1"]));
    browser.press("Approve 1");
    browser.wait_for("1 executed");
    browser.click(&format!("#step-{theirs} .step-head a"));
    browser.wait_until("document.querySelectorAll('.step').length === 1");
    browser.wait_for_in("footer", "No role of yours covers this");
    assert_eq!(buttons(&browser), json!(["Back to the queue"]));
    assert!(!browser.text().contains("without asking"));

    site.gate.config.line("roles.all", "members = ['owner']");
    site.gate.reload();
    read_to_end(&browser);
    assert_eq!(buttons(&browser), json!(["Deny…", APPROVE]));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_reviewer_with_no_passkey_is_told_so_and_can_still_deny() {
    let mut site = Site::start_with(|config| two_of(config, &["owner", "dana"], "passkey = true"));
    let mut agent = site.gate.requester();
    let id = agent.ask_to_add("bob");
    let browser = Browser::log_in(&mut site, &format!("/requests/{id}"));

    browser.wait_for_in("footer", "you have none for this address");
    assert_eq!(buttons(&browser), json!(["Deny…", "Back to the queue"]));
    browser.press("Get one");
    browser.wait_for("airlock-trusted reviewer invite owner");
    browser.go_back();

    assert_untouched(&site.gate, id);
    browser.press("Deny");
    browser.press("Deny");
    assert_eq!(agent.wait_until_final(id).state, State::Denied);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_retry_waits_for_both_people_again() {
    let mut site = Site::start_with(|config| two_of(config, &["owner", "dana"], ""));
    let dana = phone_of(&site.gate, "dana");
    let id = site.gate.requester().ask_to_add("bob");
    site.gate.gh.fail(401);
    site.gate.reviewer().approve(id);
    dana.click(&format!("#to-{id}"));
    read_to_end(&dana);
    dana.press(APPROVE);
    dana.wait_for("For a retry, 0 of 2");
    site.gate.gh.succeed();

    read_to_end(&dana);
    dana.press("Retry");
    dana.wait_for_in("footer", "Your approval is stored (1 of 2).");
    assert_eq!(buttons(&dana), json!(["Close…", "Back to the queue"]));
    assert_eq!(site.gate.gh.writes().len(), 1);

    let owner = Browser::log_in(&mut site, &format!("/requests/{id}"));
    read_to_end(&owner);
    owner.press("Retry");
    dana.wait_for("It ran and succeeded.");
    assert_eq!(site.gate.gh.writes().len(), 2);
    assert_eq!(site.gate.entries_of_kind("assertion").len(), 2);
}
