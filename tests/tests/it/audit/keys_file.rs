//! Tests how `airlock audit` reads the list of the reviewers' keys.

use airlock_proto::limits::MIB;
use serde_json::json;

use super::forger::{Ledger, Person, Team, march};

fn approved_by_both(team: &Team) -> Ledger<'_> {
    let mut ledger = team.forge();
    let run = ledger.ask();
    ledger.approve_by_both(run);
    ledger
}

#[test]
fn a_colleague_who_left_stays_listed_and_counts_only_until_then() {
    let team = Team::new();
    let mut ledger = approved_by_both(&team);
    let mut erin = json!(team.erin.listed());
    let earlier = json!({"passkeys": [team.dana.listed(), erin]});
    let today = json!({"passkeys": [team.dana.listed()]});
    team.gate.file("keys.json", today.to_string());
    ledger.fails_at(4, "", "a former reviewer, append an earlier listing");
    ledger.fails_at(4, "", "valid_until");
    let appended = format!("\u{feff}{earlier:#}\n\u{feff}{today:#}\n").replace('\n', "\r\n");
    team.gate.file("keys.json", appended);
    ledger.audit_with_keys("--require-signatures 2").success();

    erin["valid_until"] = json!("2026-03-05");
    let former = json!({"passkeys": [erin]}).to_string();
    let former = format!("--reviewer-keys {}", team.gate.file("former.json", former));
    ledger.audit_with_keys(&former).success();
    ledger.now = march(6);
    let run = ledger.ask();
    let late = ledger.sign(&team.erin, &[run]);
    ledger.line(late).at = march(2);
    ledger.fails_at(late, &former, "valid until 2026-03-05T23:59:59Z");
}

#[test]
fn a_list_that_cannot_be_relied_on_is_refused_with_its_cause() {
    let team = Team::new();
    let ledger = approved_by_both(&team);
    let refused = |cause: &str| {
        let failed = ledger.audit_with_keys("").exits(1);
        failed.says("keys.json").says(cause);
    };
    let dana = json!(team.dana.listed());
    let other = json!(Person::new("dana").listed());
    for (field, value, cause) in [
        ("reviewer", json!("erin"), "count as two people"),
        ("public_key", other["public_key"].clone(), "fingerprint"),
        ("public_key", json!("AAAA"), "neither an ES256"),
        ("valid_until", json!("01/02/2026"), "write a date as"),
        ("valid-until", json!("2026-01-02"), "unknown field"),
    ] {
        let mut changed = dana.clone();
        changed[field] = value;
        team.list(json!([dana, changed]));
        refused(cause);
    }
    let mut same_id = other;
    same_id["credential_id"] = dana["credential_id"].clone();
    team.list(json!([dana, same_id]));
    refused("one credential_id");

    for (content, cause) in [
        (Vec::new(), "it is empty"),
        (b"\xff\xfe{\0".to_vec(), "not UTF-8"),
        (
            b"{\"passkeys\": [\n,".to_vec(),
            "not plain JSON (expected value at line 2",
        ),
        (vec![b' '; 2 * MIB + 1], "over 2 MiB"),
    ] {
        team.gate.file("keys.json", content);
        refused(cause);
    }
}

#[test]
fn a_number_of_signatures_needs_the_keys_and_is_at_least_one() {
    let team = Team::new();
    let ledger = team.forge();
    let without_keys = ledger.audit("--require-signatures 1");
    without_keys.exits(2).says("--reviewer-keys");
    ledger
        .audit_with_keys("--require-signatures 0")
        .exits(2)
        .says("1 or more");
}
