//! Tests logging in with a passkey alone.

use airlock_tests::{Flaw, Site, SoftPasskey};
use serde_json::json;

use super::{Phone, challenge, invite, try_log_in};

#[test]
fn a_bad_or_replayed_answer_logs_nobody_in() {
    let site = Site::start();
    let browser = site.stranger();
    let dana = Phone::invited(&site, "dana");
    let log_in = |assertion| browser.post("passkey-login", json!({"assertion": assertion}));

    for flaw in Flaw::all() {
        try_log_in(&browser, &dana.key.with(flaw)).is(401);
        try_log_in(&browser, &dana.key).is(200);
    }
    let unknown = try_log_in(&browser, &SoftPasskey::new(&site.origin()));
    unknown.is(401).says("not enrolled here");
    log_in(dana.touch()).is(401).says("not issued for this");

    let challenge = challenge(browser.post("login-challenge", json!({})));
    let assertion = dana.key.sign(&challenge);
    log_in(assertion.clone()).is(200);
    log_in(assertion).is(401).says("already used");
    log_in(dana.key.sign(&challenge))
        .is(401)
        .says("already used");
}

#[test]
fn failed_logins_lock_no_key_out_and_do_not_fill_the_log() {
    let mut site = Site::start();
    let browser = site.stranger();
    let dana = Phone::invited(&site, "dana");
    let early = challenge(browser.post("login-challenge", json!({})));

    for key in [
        dana.key.with(Flaw::BadSignature),
        SoftPasskey::new(&site.origin()),
    ] {
        for _ in 0..10 {
            try_log_in(&browser, &key).is(401);
        }
    }

    let answer = json!({"assertion": dana.key.sign(&early)});
    browser.post("passkey-login", answer).is(200);
    site.log_in();
    site.gate.stop();
    let warnings = site.gate.log().matches("with a passkey failed").count();
    assert!((1..20).contains(&warnings), "{warnings}");
}

#[test]
fn many_logins_of_one_reviewer_end_only_their_own() {
    let site = Site::start();
    let browser = site.stranger();
    let erin = Phone::invited(&site, "erin");
    let dana = Phone::invited(&site, "dana");

    for _ in 0..64 {
        try_log_in(&browser, &dana.key).is(200);
    }

    assert!(erin.is_logged_in());
    assert!(!dana.is_logged_in());
}

#[test]
fn everything_says_so_when_the_address_has_changed_and_keys_work_again_when_it_is_back() {
    let mut site = Site::start();
    let dana = Phone::invited(&site, "dana");
    let secret = invite(&site.gate, "erin");
    let original = site.gate.config.to_toml();
    let moved = "http://localhost:1";

    site.gate.config.line("web", &format!("origin = '{moved}'"));
    site.gate.reload();

    let browser = site.stranger().with("origin", moved);
    for key in [&dana.key.with(Flaw::Origin(moved.into())), &dana.key] {
        try_log_in(&browser, key)
            .is(401)
            .says("address has changed");
    }
    let opened = browser.post("invitation", json!({"secret": secret}));
    opened.is(403).says("address has changed");
    let overview = site.gate.reviewer().overview();
    let expected = format!("passkeys of dana. They were enrolled at {}", site.origin());
    assert!(
        overview
            .notices
            .iter()
            .any(|notice| notice.advice.contains(&expected))
    );
    site.gate.trusted(&["doctor"]).says(&expected);

    site.gate.file(".airlock/config.toml", original);
    site.gate.review(&["reload"]).success();
    try_log_in(&site.stranger(), &dana.key).is(200);
}

#[test]
fn an_address_that_can_have_no_passkeys_says_why_and_still_takes_a_passphrase() {
    for (origin, cause) in [
        ("http://127.0.0.1:8000", "not to an IP address"),
        ("http://box.example", "only over https"),
    ] {
        let mut site = Site::start_with(|config| {
            config.line("web", &format!("origin = '{origin}'"));
        });
        let browser = site.stranger().with("origin", origin);

        browser
            .post("login-challenge", json!({}))
            .is(400)
            .says(cause);
        site.gate
            .review(&["reviewer", "invite", "dana"])
            .exits(1)
            .says(cause);
        site.gate.review(&["web", "enable"]).exits(1).says(cause);
        site.gate.trusted(&["doctor"]).says(cause);
        browser.log_in(&site.app.code());
    }
}
