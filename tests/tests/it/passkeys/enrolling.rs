//! Tests invitations, and what they enrol.

use std::fs;

use airlock_tests::{Flaw, Gate, PASSPHRASE, REVIEWER, Reviewer, Site, SoftPasskey};
use serde_json::json;

use super::{Phone, challenge, invite, keys, try_enrol, try_log_in};

#[track_caller]
fn assert_has_ended(site: &Site, secret: &str) {
    let asked = site
        .stranger()
        .post("invitation", json!({"secret": secret}));
    asked.is(403).says("reviewer invite");
}

#[test]
fn an_invited_colleague_gets_an_account_with_a_passkey_and_no_passphrase() {
    let mut site = Site::start();
    let secret = invite(&site.gate, "Dana");
    assert!(keys(&site.gate).is_empty());

    let dana = Phone::enrol(&site.stranger(), &secret, SoftPasskey::new(&site.origin()));

    assert!(dana.is_logged_in());
    let public = dana.key.public("Dana");
    assert_eq!(keys(&site.gate), std::slice::from_ref(&public));
    let entry = json!(site.gate.entries_of_kind("passkey_enrolled")[0]);
    for (field, value) in json!(public).as_object().unwrap() {
        assert_eq!(entry[field], *value, "{field}");
    }
    assert_eq!(entry["invited_by"], REVIEWER);
    for passphrase in ["", PASSPHRASE] {
        assert!(Reviewer::log_in(&site.gate.reviewer_socket(), "Dana", passphrase).is_err());
    }
    let last = site.gate.review(&["reviewer", "remove", REVIEWER]);
    last.exits(1).says("last reviewer with a passphrase");

    // An invitation changes no account, also when the ledger is read anew.
    invite(&site.gate, "dana");
    site.gate.restart();
    try_log_in(&site.stranger(), &dana.key).is(200);
    site.gate.stop();
    let database = fs::read(site.gate.home().join("private/airlock.db")).unwrap();
    let database = String::from_utf8_lossy(&database).into_owned();
    for kept in [database, site.gate.export(), site.gate.log()] {
        assert!(!kept.contains(&secret));
    }
}

#[test]
fn an_invitation_works_once() {
    let site = Site::start();
    let browser = site.stranger();
    let secret = invite(&site.gate, "dana");
    let early = challenge(browser.post("invitation", json!({"secret": secret})));
    Phone::enrol(&browser, &secret, SoftPasskey::new(&site.origin()));

    let registration = SoftPasskey::new(&site.origin()).register(&early);
    let again = browser.post(
        "enrol",
        json!({"secret": secret, "registration": registration}),
    );

    again.is(403).says("already used");
    let opened = browser.post("invitation", json!({"secret": secret}));
    opened.is(403).says("already used");
    assert_eq!(keys(&site.gate).len(), 1);
}

#[test]
fn an_invitation_ends_with_a_newer_one_with_its_reviewer_and_with_the_daemon() {
    let mut site = Site::start();
    Phone::invited(&site, "erin");
    let replaced = invite(&site.gate, "dana");
    let newer = invite(&site.gate, "DANA");
    let of_removed = invite(&site.gate, "erin");
    site.gate.review(&["reviewer", "remove", "erin"]).success();

    for secret in [&replaced, &of_removed, &newer[1..], ""] {
        assert_has_ended(&site, secret);
    }
    site.stranger()
        .post("invitation", json!({"secret": newer}))
        .is(200);
    site.gate.restart();
    assert_has_ended(&site, &newer);
}

#[test]
fn a_bad_registration_enrols_nothing_and_leaves_the_invitation_open() {
    let site = Site::start();
    let browser = site.stranger();
    let erin = Phone::invited(&site, "erin");
    let secret = invite(&site.gate, "dana");
    let other = invite(&site.gate, "fay");
    let key = SoftPasskey::new(&site.origin());
    let before = site.gate.ledger().len();

    for flaw in Flaw::all() {
        try_enrol(&browser, &secret, &key.with(flaw)).is(403);
    }
    let shared = try_enrol(&browser, &secret, &erin.key);
    shared.is(403).says("one key belongs to one account");
    let for_other = challenge(browser.post("invitation", json!({"secret": other})));
    let body = json!({"secret": secret, "registration": key.register(&for_other)});
    browser
        .post("enrol", body)
        .is(403)
        .says("not issued for this");

    assert_eq!(site.gate.ledger().len(), before);
    try_enrol(&browser, &secret, &key).is(200);
}

#[test]
fn the_agent_gets_no_capture_or_click_while_an_invitation_is_open() {
    let site = Site::start_with(|config| {
        config.agent(
            "helper",
            "actions = ['screen.capture', 'input.click', 'clipboard.read']",
        );
    });
    let mut agent = site.gate.requester_of("helper");
    let mut is_kept_off = |action, arguments| {
        format!("{:?}", agent.create(action, arguments)).contains("an invitation is open")
    };
    let capture = json!({"reason": "To look."});

    let secret = invite(&site.gate, "dana");

    assert!(is_kept_off("screen.capture", capture.clone()));
    assert!(is_kept_off("clipboard.read", capture.clone()));
    assert!(is_kept_off(
        "input.click",
        json!({"x": 1, "y": 1, "reason": "To press."})
    ));
    Phone::enrol(&site.stranger(), &secret, SoftPasskey::new(&site.origin()));
    assert!(!is_kept_off("clipboard.read", capture.clone()));
    assert!(!is_kept_off("screen.capture", capture));
}

#[test]
fn inviting_takes_a_login_a_name_the_page_and_a_daemon() {
    let mut gate = Gate::start();
    let inviting = ["reviewer", "invite", "dana"];
    gate.review(&inviting).exits(1).says("web enable");

    gate.config
        .line("web", &format!("port = {}", airlock_tests::free_port()));
    gate.reload();
    let bad_name = gate.review(&["reviewer", "invite", "da na"]);
    bad_name.exits(1).says("can't be a name");
    gate.file("passphrase", "not the passphrase");
    gate.review(&inviting)
        .exits(1)
        .says("Wrong reviewer name or passphrase");
    gate.stop();
    gate.review(&inviting).exits(1).says("no daemon is running");

    assert!(gate.entries_of_kind("reviewer_invited").is_empty());
}

#[test]
fn inviting_a_colleague_says_what_having_no_roles_means() {
    let site = Site::start();
    let inviting = |name| site.gate.review(&["reviewer", "invite", name]).success();

    inviting("dana").says("each can approve any request alone");
    assert!(!inviting(REVIEWER).text().contains("no roles"));
}

#[test]
fn inviting_warns_of_an_account_whose_passphrase_someone_else_may_know() {
    let mut site = Site::start();
    let file = site.gate.passphrase_file();
    let file = file.to_str().unwrap();
    let review = |gate: &Gate, name: &str, words: &[&str]| {
        gate.review(&[&["--reviewer", name, "reviewer"], words].concat())
            .success()
    };
    for (by, name) in [(REVIEWER, "erin"), ("erin", "dana")] {
        review(
            &site.gate,
            by,
            &["add", name, "--new-passphrase-file", file],
        );
    }
    let warning = "dana already exists, and has a passphrase. It was added by erin.";

    review(&site.gate, REVIEWER, &["invite", "Dana"])
        .says(warning)
        .says("reviewer remove dana");

    review(
        &site.gate,
        "dana",
        &["passwd", "--new-passphrase-file", file],
    );
    site.gate.restart();
    review(&site.gate, REVIEWER, &["invite", "dana"]).says(warning);
    review(&site.gate, REVIEWER, &["remove", "dana"]);
    for name in ["dana", REVIEWER] {
        let shown = review(&site.gate, REVIEWER, &["invite", name]).text();
        assert!(!shown.contains("already exists"), "{shown}");
    }
}
