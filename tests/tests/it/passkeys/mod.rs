//! Tests passkeys through the page's routes and the command line, with a passkey in software.

mod approving;
mod enabling;
mod enrolling;
mod logins;
mod managing;

use airlock_proto::passkey::{Assertion, Challenge, Passkey, PasskeyList};
use airlock_tests::{Gate, Http, Response, Site, SoftPasskey};
use serde_json::{Value, json};

/// A device with a passkey, logged in to the page with it.
struct Phone {
    key: SoftPasskey,
    page: Http,
}

impl Phone {
    #[track_caller]
    fn invited(site: &Site, name: &str) -> Self {
        let key = SoftPasskey::new(&site.origin());
        Self::enrol(&site.stranger(), &invite(&site.gate, name), key)
    }

    #[track_caller]
    fn enrol(browser: &Http, secret: &str, key: SoftPasskey) -> Self {
        let enrolled = json_of(try_enrol(browser, secret, &key));
        let page = browser.with("airlock-login", enrolled["login"].as_str().unwrap());
        Self { key, page }
    }

    /// Answers a new challenge, as proof of a second factor.
    #[track_caller]
    fn touch(&self) -> Assertion {
        self.key
            .sign(&challenge(self.page.post("challenge", json!({}))))
    }

    fn is_logged_in(&self) -> bool {
        self.page.post("challenge", json!({})).status != 401
    }

    fn fingerprint(&self) -> String {
        self.key.public("anyone").fingerprint().to_string()
    }
}

/// Runs `reviewer invite`, and returns the invitation's secret.
#[track_caller]
fn invite(gate: &Gate, name: &str) -> String {
    secret_in(&gate.review(&["reviewer", "invite", name]).success().text())
}

#[track_caller]
fn secret_in(text: &str) -> String {
    let (_, rest) = text.split_once("/invite#").expect(text);
    let is_in_secret = |c: &char| c.is_ascii_alphanumeric() || "-_".contains(*c);
    rest.chars().take_while(is_in_secret).collect()
}

#[track_caller]
fn try_enrol(browser: &Http, secret: &str, key: &SoftPasskey) -> Response {
    let challenge = challenge(browser.post("invitation", json!({"secret": secret})));
    let registration = key.register(&challenge);
    browser.post(
        "enrol",
        json!({"secret": secret, "registration": registration}),
    )
}

#[track_caller]
fn try_log_in(browser: &Http, key: &SoftPasskey) -> Response {
    let challenge = challenge(browser.post("login-challenge", json!({})));
    browser.post("passkey-login", json!({"assertion": key.sign(&challenge)}))
}

#[track_caller]
fn json_of(response: Response) -> Value {
    serde_json::from_str(&response.is(200).body).unwrap()
}

#[track_caller]
fn challenge(prompt: Response) -> Challenge {
    json_of(prompt)["challenge"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap()
}

#[track_caller]
fn keys(gate: &Gate) -> Vec<Passkey> {
    let printed = gate.trusted(&["reviewer", "keys"]).success().json();
    serde_json::from_value::<PasskeyList>(printed)
        .unwrap()
        .passkeys
}
