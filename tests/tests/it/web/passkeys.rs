//! Tests enrolling, logging in with and removing passkeys in real browsers.

use airlock_tests::{Gate, Phone, REVIEWER, Site, free_port};
use serde_json::{Value, json};

use super::{APPROVE, invite, phone_of};

/// The fingerprints that `reviewer keys` prints.
fn fingerprints(gate: &Gate) -> Value {
    let keys = gate.review(&["reviewer", "keys"]).success().json();
    let keys = keys["passkeys"].as_array().unwrap();
    keys.iter().map(|key| key["fingerprint"].clone()).collect()
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn an_invitation_outlasts_a_cancelled_touch_and_works_once() {
    let mut site = Site::start();
    let address = invite(&site.gate, "dana");
    let phone = Phone::start();
    phone.visit(address.split_once('#').unwrap().0);
    phone.wait_for("This address lacks the invitation");
    phone.visit(&address[..address.len() - 1]);
    phone.wait_for("was not copied whole");
    phone.visit(&address);
    phone.wait_for("review as dana");
    phone.set_unlocking(false);
    phone.press("Create a passkey");
    phone.wait_for("No passkey was made");
    assert_eq!(fingerprints(&site.gate), json!([]));

    phone.set_unlocking(true);
    let fingerprint = phone.enrol(&address);
    phone.wait_for("You are logged in as dana");
    assert_eq!(phone.value("location.hash"), "");

    phone.visit(&address);
    phone.wait_for("This invitation was already used");
    assert!(!phone.text().contains("Create a passkey"));
    assert_eq!(fingerprints(&site.gate), json!([fingerprint]));

    // The browser still holds dana's login, which the restart has ended.
    site.gate.restart();
    phone.enrol(&invite(&site.gate, "erin"));
    phone.press("Go to the queue");
    phone.wait_for("Connected as erin");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_passkey_logs_in_and_leads_to_the_link_until_the_address_changes() {
    let mut site = Site::start();
    let phone = phone_of(&site.gate, REVIEWER);
    let id = site.gate.requester().ask_to_add("bob");
    site.gate.restart();
    phone.visit(&format!("{}/requests/{id}", site.origin()));
    phone.wait_for("Log in to Airlock");
    phone.set_unlocking(false);
    phone.press("Use a passkey");
    phone.wait_for("No passkey was used");
    phone.set_unlocking(true);
    phone.press("Use a passkey");
    phone.wait_for(APPROVE);

    let old_origin = site.origin();
    let port = free_port().to_string();
    site.gate
        .review(&["web", "enable", "--port", &port])
        .success();
    phone.visit(&format!("http://localhost:{port}/passkeys"));
    phone.press("Use a passkey");
    phone.wait_for_in(".by-passkey", "the page's address has changed");
    phone.submit_login(&mut site);
    phone.wait_for(&format!("It was made for {old_origin}"));
    phone.wait_for("You have no passkey for this address");
}

#[test]
fn an_address_that_can_have_no_passkeys_says_why_and_offers_none() {
    let port = free_port();
    let origin = format!("http://127.0.0.1:{port}");
    let gate = Gate::start_with(|config| {
        config.line("web", &format!("port = {port}\norigin = '{origin}'"));
    });
    let site = Site::of(gate, port);

    let frame = site.stranger().send("GET", "/", "").is(200);

    assert!(
        !frame
            .says("not to an IP address")
            .body
            .contains("Use a passkey")
    );
}

#[test]
#[ignore = "needs chromium, chromedriver and zbarimg"]
fn a_second_device_is_added_by_its_qr_code_and_removes_the_first() {
    let site = Site::start();
    let old = phone_of(&site.gate, "dana");
    old.press("Passkeys");
    old.wait_for("This login");
    let old_key = old.text_of(".fingerprint code");
    old.press("Add a passkey");
    let address = old.scan(".invitation svg");
    old.press("Add it here instead");
    old.press("Create a passkey");
    old.wait_for("This device already has one of your passkeys");
    old.go_back();

    let new = Phone::start();
    let new_key = new.enrol(&address);
    old.wait_for(&new_key);
    assert_eq!(fingerprints(&site.gate), json!([old_key, new_key]));

    new.press("Go to the queue");
    new.press("Passkeys");
    new.click(&format!("#passkey-{old_key} > button"));
    new.press("Remove passkey");
    new.wait_for("Removed.");
    assert!(!new.text().contains(&old_key));
    assert_eq!(fingerprints(&site.gate), json!([new_key]));
    old.press("Use a passkey");
    old.wait_for("This passkey is not enrolled here, or was removed.");

    new.press("Remove…");
    new.press("Remove passkey");
    new.wait_for_in("dialog[open]", "your only way to log in");
    assert_eq!(fingerprints(&site.gate), json!([new_key]));
}
