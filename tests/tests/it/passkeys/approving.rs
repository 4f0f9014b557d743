//! Tests signed approvals, and that a bad signature decides nothing.

use airlock_proto::passkey::{Assertion, Challenge, Statement};
use airlock_proto::request::{RequestId, State};
use airlock_tests::{ADD, Flaw, Http, REVIEWER, Response, Site, SoftPasskey};
use serde_json::{Value, json};

use super::{Phone, challenge, invite, keys};

/// Reviews that one login has read, with the challenge that approves them.
struct Reading<'a> {
    page: &'a Http,
    requests: Vec<Value>,
    challenge: Challenge,
}

impl<'a> Reading<'a> {
    #[track_caller]
    fn of(page: &'a Http, ids: &[RequestId]) -> Self {
        let bound = |id: &RequestId| page.read(*id)["approve"].take();
        let requests: Vec<Value> = ids.iter().map(bound).collect();
        Self {
            challenge: challenge(page.post("challenge", json!({"requests": requests}))),
            page,
            requests,
        }
    }

    fn send(&self, assertion: Value) -> Response {
        let decision = json!({"requests": self.requests, "assertion": assertion});
        self.page
            .post("command", json!({"approve_together": decision}))
    }

    fn sign(&self, key: &SoftPasskey) -> Response {
        self.send(json!(key.sign(&self.challenge)))
    }
}

#[track_caller]
fn assert_executed(site: &Site, id: RequestId) {
    let request = site.gate.requester().wait_until_final(id);
    assert_eq!(request.state, State::Executed);
}

#[test]
fn one_touch_of_either_kind_of_key_approves_several_requests_and_the_ledger_proves_it() {
    let site = Site::start();
    let mut agent = site.gate.requester();
    for (name, make) in [
        ("dana", SoftPasskey::new as fn(&str) -> SoftPasskey),
        ("erin", SoftPasskey::ed25519),
    ] {
        let secret = invite(&site.gate, name);
        let phone = Phone::enrol(&site.stranger(), &secret, make(&site.origin()));
        let ids = [1, 2].map(|number| agent.ask_to_add(&format!("{name}{number}")));
        let plan = site.gate.show(ids[0])["plan_digest"].take();

        Reading::of(&phone.page, &ids).sign(&phone.key).is(200);

        for id in ids {
            assert_executed(&site, id);
        }
        let entry = json!(site.gate.entries_of_kind("assertion").pop().unwrap());
        let statement: Statement = serde_json::from_value(entry["statement"].clone()).unwrap();
        let assertion: Assertion = serde_json::from_value(entry.clone()).unwrap();
        let key = keys(&site.gate).pop().unwrap();
        key.verify(&assertion, &statement.challenge()).unwrap();
        assert_eq!(entry["reviewer"], name);
        assert_eq!(statement.device, site.gate.key().id());
        let named: Vec<_> = statement
            .requests
            .iter()
            .map(|one| one.request_id)
            .collect();
        assert_eq!(named, ids);
        let first = statement.requests[0];
        assert_eq!(json!(first.plan_digest), plan);
        assert_eq!(
            Some(first.request_digest),
            site.gate.entries(ids[0])[0].request_digest
        );
    }
    assert_eq!(site.gate.entries_of_kind("assertion").len(), 2);
}

#[test]
fn a_bad_signature_is_refused_with_its_cause_and_leaves_even_the_review_as_it_was() {
    let site = Site::start();
    let dana = Phone::invited(&site, "dana");
    let erin = Phone::invited(&site, "erin");
    let id = site.gate.requester().ask_to_add("bob");
    let other = site.gate.requester().ask_to_add("carol");
    let for_other = Reading::of(&dana.page, &[other]);
    let earlier = Reading::of(&dana.page, &[id]);
    let reading = Reading::of(&dana.page, &[id]);
    let before = site.gate.ledger().len();
    let refused = |response: Response, cause: &str| {
        response.is(403).says("Nothing was decided").says(cause);
    };

    for (flaw, cause) in [
        (Flaw::Origin("http://localhost:1".into()), "counts only at"),
        (
            Flaw::Origin("https://other.example".into()),
            "counts only at",
        ),
        (Flaw::RelyingParty("other.example".into()), "another site"),
        (Flaw::WrongType, "another purpose"),
        (Flaw::CrossOrigin, "in a frame"),
        (Flaw::NotPresent, "without being touched"),
        (Flaw::NotVerified, "did not check who"),
        (Flaw::WrongChallenge, "another challenge"),
        (Flaw::BadSignature, "does not match"),
        (Flaw::ShortData, "malformed"),
        (Flaw::NotJson, "malformed"),
    ] {
        refused(reading.sign(&dana.key.with(flaw)), cause);
    }
    refused(reading.send(Value::Null), "made with a passkey");
    refused(reading.sign(&erin.key), "another passkey");
    refused(
        reading.sign(&SoftPasskey::new(&site.origin())),
        "another passkey",
    );
    for assertion in [
        dana.key.sign(&for_other.challenge),
        dana.key.sign(&earlier.challenge),
        dana.touch(),
    ] {
        refused(reading.send(json!(assertion)), "another challenge");
    }
    for (signature, cause) in [
        ("not base64!".to_owned(), "base64url"),
        ("A".repeat(4000), "limit"),
    ] {
        let mut assertion = json!(dana.key.sign(&reading.challenge));
        assertion["signature"] = json!(signature);
        reading.send(assertion).is(400).says(cause);
    }

    assert_eq!(site.gate.ledger().len(), before);
    assert!(site.gate.gh.writes().is_empty());
    reading.sign(&dana.key).is(200);
    assert_executed(&site, id);
}

#[test]
fn a_signature_for_several_requests_approves_no_other_set_or_order() {
    let site = Site::start();
    let dana = Phone::invited(&site, "dana");
    let ids = ["bob", "carol"].map(|user| site.gate.requester().ask_to_add(user));
    let mut reading = Reading::of(&dana.page, &ids);

    reading.requests.reverse();
    reading.sign(&dana.key).is(403).says("another challenge");
    reading.requests.pop();
    reading.sign(&dana.key).is(403).says("another challenge");

    assert!(site.gate.gh.writes().is_empty());
}

#[test]
fn a_retry_needs_a_signature_of_its_own() {
    let site = Site::start();
    let dana = Phone::invited(&site, "dana");
    site.gate.gh.fail(403);
    let id = site.gate.requester().ask_to_add("bob");
    let first = Reading::of(&dana.page, &[id]);
    let used = json!(dana.key.sign(&first.challenge));
    first.send(used.clone()).is(200);
    site.gate.reviewer().await_attempt(id);
    site.gate.gh.succeed();
    let second = Reading::of(&dana.page, &[id]);
    let retry = |reading: &Reading, assertion: &Value| {
        let binding = &reading.requests[0]["binding"];
        let retry = json!({"id": id, "binding": binding, "checked": true, "assertion": assertion});
        dana.page.post("command", json!({"retry": retry}))
    };

    first.send(used.clone()).is(409).says("no open review");
    retry(&first, &used).is(409).says("no open review");
    retry(&second, &used).is(403).says("another challenge");
    retry(&second, &Value::Null)
        .is(403)
        .says("made with a passkey");
    assert_eq!(site.gate.gh.writes().len(), 1);

    retry(&second, &json!(dana.key.sign(&second.challenge))).is(200);
    assert_executed(&site, id);
    let signed = site.gate.entries_of_kind("assertion");
    assert_eq!(signed[1].details["statement"]["requests"][0]["attempt"], 2);
}

#[test]
fn a_signature_does_not_outlive_its_plan() {
    let mut site = Site::start();
    let dana = Phone::invited(&site, "dana");
    let id = site.gate.requester().ask_to_add("bob");
    let reading = Reading::of(&dana.page, &[id]);

    site.gate.config.timeout_seconds += 1;
    site.gate.reload();

    reading.sign(&dana.key).is(409).says("Nothing was decided");
    assert!(site.gate.gh.writes().is_empty());
    assert!(site.gate.entries_of_kind("assertion").is_empty());
}

#[test]
fn a_login_with_passphrase_and_code_approves_as_before_and_may_sign_too() {
    let mut site = Site::start();
    let phone = Phone::invited(&site, REVIEWER);
    // A colleague who has no passphrase is no reason to ask for a name.
    Phone::invited(&site, "dana");
    let page = site.log_in();
    let [plain, signed] = ["bob", "carol"].map(|user| site.gate.requester().ask_to_add(user));

    page.post("command", page.read(plain)).is(200);
    Reading::of(&page, &[signed]).sign(&phone.key).is(200);

    assert_executed(&site, plain);
    assert_executed(&site, signed);
    assert_eq!(site.gate.entries_of_kind("assertion").len(), 1);
}

#[test]
fn a_rule_that_asks_for_two_passkeys_takes_nothing_else() {
    let mut site = Site::start_with(|config| {
        config.line("roles.all", &format!("members = ['{REVIEWER}', 'dana']"));
        let rule = format!("action = '{ADD}'\neffect = 'review'\napprovals = 2\npasskey = true");
        config.rules.push(rule);
    });
    let id = site.gate.requester().ask_to_add("bob");
    let owner = Phone::invited(&site, REVIEWER);
    let dana = Phone::invited(&site, "dana");
    let page = site.log_in();
    site.gate.approve(id).exits(1).says("passkey");
    page.post("command", page.read(id)).is(403).says("passkey");

    let reading = Reading::of(&dana.page, &[id]);
    reading.sign(&dana.key).is(200);
    reading.sign(&dana.key).is(409);
    assert!(site.gate.gh.writes().is_empty());
    Reading::of(&page, &[id]).sign(&owner.key).is(200);

    assert_executed(&site, id);
    assert_eq!(site.gate.gh.writes().len(), 1);
    assert_eq!(site.gate.entries_of_kind("assertion").len(), 2);
}
