//! Tests that the reviewers' keys expose ledgers which were forged with the daemon's own key.

use airlock_proto::ledger::Source;
use airlock_proto::passkey::{Approval, Statement};
use airlock_tests::{Flaw, Gate};
use jiff::Timestamp;
use serde_json::json;

use super::forger::{Ledger, Person, Team, first_run, march, other_digest};
use super::{column, csv_rows};

const TWO: &str = "--require-signatures 2";

/// A ledger with one request, and that request's first run.
fn asked(team: &Team) -> (Ledger<'_>, Approval) {
    let mut ledger = team.forge();
    let run = ledger.ask();
    (ledger, run)
}

#[test]
fn a_claim_that_two_people_approved_passes_only_the_plain_audit() {
    let team = Team::at(Gate::start());
    let id = team.gate.requester().ask_to_add("mallory");
    let run = first_run(&team.gate.entries(id)[0]);
    let continued = || {
        let mut ledger = team.forge();
        ledger.entries = team.gate.ledger();
        ledger.now = Timestamp::now();
        ledger
    };

    let mut claimed = continued();
    let votes = ["dana", "erin"].map(|name| claimed.vote(name, run, None));
    let approval = claimed.approve(run, &votes);
    claimed.execute(run);
    claimed.fails_at(approval, TWO, "nobody signed it");
    let without_a_number = claimed.audit_with_keys("").success();
    without_a_number.says("unless you add --require-signatures");
    let report = claimed.audit_with_keys(&format!("{TWO} --report jsonl"));
    assert_eq!(report.exits(1).stdout, "");

    let mut signed = continued();
    signed.approve_by_both(run);
    signed.execute(run);
    let passed = signed.audit_with_keys(TWO).success();
    passed
        .says("Every approval (1) was signed by at least 2")
        .says("only the daemon's key says that the recorded command");
}

#[test]
fn batches_retries_and_votes_that_led_to_nothing_pass_and_are_reported() {
    let team = Team::new();
    let mut ledger = team.forge();
    let steps = [ledger.ask(), ledger.ask()];
    let denied = ledger.ask();
    ledger.signed_vote(&team.dana, denied);
    ledger.end(denied, "denied");
    let mut votes = [Vec::new(), Vec::new()];
    for person in [&team.dana, &team.erin] {
        let touch = ledger.sign(person, &steps);
        for (step, votes) in steps.iter().zip(&mut votes) {
            votes.push(ledger.vote(person.name, *step, Some(touch)));
        }
    }
    votes[0].push(ledger.vote("owner", steps[0], None));
    ledger.approve(steps[0], &votes[0]);
    ledger.execute(steps[0]);
    ledger.approve(steps[1], &votes[1]);
    let retry = ledger.fail(steps[1]);
    ledger.vote("owner", retry, None);
    ledger.approve_by_both(retry);
    ledger.execute(retry);

    let summary = ledger.audit_with_keys(&format!("{TWO} --json"));
    let summary = summary.success().json();
    assert_eq!(summary["passkey_signatures"], 5);
    assert_eq!(summary["selected_approvals"], 3);
    let rows = csv_rows(&ledger.audit_with_keys("--report csv").success().stdout);
    let (two, three) = ("dana; erin", "dana; erin; owner");
    assert_eq!(column(&rows, "reviewer"), ["owner", "erin", ""]);
    assert_eq!(column(&rows, "approvers"), [three, two, ""]);
    assert_eq!(column(&rows, "signed_by"), [two, two, ""]);
    assert_eq!(column(&rows, "ever_approved_by"), [three, three, "dana"]);
}

#[test]
fn a_signature_cannot_be_moved_to_another_request() {
    let team = Team::new();
    let (mut ledger, signed) = asked(&team);
    let other = ledger.ask();
    let touch = ledger.sign(&team.dana, &[signed]);
    let vote = ledger.vote("dana", other, Some(touch));
    ledger.fails_at(vote, "", "which is no signature for attempt 1");

    ledger.line(touch).details["statement"]["requests"][0]["request_id"] = json!(other.request_id);
    ledger.fails_at(touch, "", "for another statement");

    let (mut ledger, signed) = asked(&team);
    let other = ledger.ask();
    let votes = ledger.both_vote(signed);
    let approval = ledger.approve(other, &votes);
    ledger.fails_at(approval, "", "which is no unused vote");
}

#[test]
fn what_was_asked_cannot_be_changed_under_a_signature() {
    let team = Team::new();
    let (mut ledger, run) = asked(&team);
    ledger.approve_by_both(run);
    let pending = ledger.line(1).clone();
    for (field, value) in [
        ("arguments", json!({"repo": "acme/app", "user": "mallory"})),
        ("action", json!("github.remove_collaborator")),
        ("action_version", json!(2)),
    ] {
        *ledger.line(1) = pending.clone();
        ledger.set(1, field, value);
        ledger.fails_at(1, "", "is not that of its action and arguments");
    }

    let mut ledger = team.forge();
    ledger.ask_for("github.remove_collaborator");
    ledger.line(1).request_id = Some(run.request_id);
    let touch = ledger.sign(&team.dana, &[run]);
    ledger.fails_at(touch, "", "another request digest");
}

#[test]
fn a_local_action_is_the_daemons_word_and_runs_no_command() {
    let team = Team::new();
    let (mut ledger, run) = asked(&team);
    ledger.set(1, "action", json!("fs.read_file"));
    ledger.approve_by_both(run);
    let passed = ledger.audit_with_keys(TWO).success();
    passed.says("only the daemon's key says what those asked for");

    let attempt = ledger.attempt(run, "running");
    ledger.fails_at(attempt, "", "asked for as a local action");
}

#[test]
fn a_signature_cannot_be_moved_to_another_plan() {
    let team = Team::new();
    let replanned = |run| Approval {
        plan_digest: other_digest(),
        ..run
    };
    let (mut ledger, run) = asked(&team);
    let touch = ledger.sign(&team.dana, &[run]);
    let vote = ledger.vote("dana", replanned(run), Some(touch));
    ledger.fails_at(vote, "", "another plan");

    let (mut ledger, run) = asked(&team);
    let votes = ledger.both_vote(run);
    let approval = ledger.approve(replanned(run), &votes);
    ledger.fails_at(approval, "", "another plan");

    let (mut ledger, run) = asked(&team);
    ledger.approve_by_both(run);
    let attempt = ledger.attempt(replanned(run), "running");
    ledger.fails_at(attempt, "", "another plan");
    *ledger.line(attempt) = ledger.about(replanned(run), "executed");
    ledger.fails_at(attempt, "", "another plan");
}

#[test]
fn a_signature_cannot_be_moved_to_another_attempt_or_device() {
    let team = Team::new();
    let (mut ledger, run) = asked(&team);
    let spare = ledger.sign(&team.dana, &[run]);
    let votes = ledger.both_vote(run);
    ledger.approve(run, &votes);
    let retry = ledger.fail(run);
    let line = ledger.repeat(spare);
    ledger.fails_at(line, "", "attempt 2 is next");
    ledger.entries.pop();
    ledger.vote("dana", retry, Some(spare));
    ledger.fails_at(line, "", "no signature for attempt 2");
    ledger.entries.pop();
    ledger.approve(retry, &votes);
    ledger.fails_at(line, "", "no unused vote for attempt 2");

    let (mut ledger, run) = asked(&team);
    let elsewhere = Statement::approve(&other_digest().to_string(), vec![run]);
    let touch = ledger.sign_statement(&team.dana, &elsewhere);
    ledger.fails_at(touch, "", "another device");
}

#[test]
fn a_signature_or_a_vote_counts_once() {
    let team = Team::new();
    let (mut ledger, run) = asked(&team);
    let statement = Statement::approve(team.gate.key().id(), vec![run]);
    let touch = ledger.sign_statement(&team.dana, &statement);
    let vote = ledger.vote("dana", run, Some(touch));
    // This signature has the other S, so its bytes are new.
    let line = ledger.sign_statement(&team.dana, &statement);
    assert_ne!(ledger.entries[touch - 1], ledger.entries[line - 1]);
    ledger.fails_at(line, "", "was used before");
    ledger.entries.pop();
    ledger.repeat(vote);
    ledger.fails_at(line, "", "was used before");
    ledger.entries.pop();
    ledger.approve(run, &[vote, vote]);
    ledger.fails_at(line, "", "no unused vote");
    ledger.entries.pop();
    ledger.add(ledger.about(run, "vote_voided").with("vote", vote));
    let approval = ledger.approve(run, &[vote]);
    ledger.fails_at(approval, "", "no unused vote");
}

#[test]
fn one_person_counts_once_with_two_touches_keys_or_accounts() {
    let team = Team::new();
    let laptop = Person::new("Dana");
    let admin = Person::new("admin");
    let mut listed_admin = json!(admin.listed());
    listed_admin["person"] = json!("dana");
    team.list(json!([team.dana.listed(), laptop.listed(), listed_admin]));
    for second in [&team.dana, &laptop, &admin] {
        let (mut ledger, run) = asked(&team);
        let votes = [&team.dana, second].map(|person| ledger.signed_vote(person, run));
        let approval = ledger.approve(run, &votes);
        ledger.fails_at(approval, TWO, r#"only "dana" signed it"#);
        ledger.audit_with_keys("--require-signatures 1").success();
    }
}

#[test]
fn a_key_belongs_to_whom_the_list_says() {
    let team = Team::new();
    let (mut ledger, run) = asked(&team);
    let touch = ledger.sign(&Person::new("erin"), &[run]);
    ledger.fails_at(touch, "", "is not in the list of keys");
    ledger.set(touch, "credential_id", json!(team.erin.key.credential_id()));
    ledger.fails_at(touch, "", "does not match the listed passkey");

    let (mut ledger, run) = asked(&team);
    let touch = ledger.sign(&team.dana, &[run]);
    let vote = ledger.vote("erin", run, Some(touch));
    ledger.fails_at(vote, "", r#""erin" voted, but "dana" signed"#);
    ledger.line(touch).reviewer = Some("erin".to_owned());
    ledger.fails_at(touch, "", r#"listed for "dana""#);

    let (mut ledger, run) = asked(&team);
    let approval = ledger.approve_by_both(run);
    ledger.set(approval, "approvers", json!(["dana", "erin", "owner"]));
    ledger.fails_at(approval, "", "rests on no vote of theirs");
    ledger.set(approval, "approvers", json!(["erin"]));
    ledger.fails_at(approval, "", "hides that name");
}

#[test]
fn a_flawed_or_malformed_assertion_fails() {
    let team = Team::new();
    for flaw in Flaw::all() {
        let (mut ledger, run) = asked(&team);
        let key = team.erin.key.with(flaw);
        let touch = ledger.sign(&Person { name: "erin", key }, &[run]);
        ledger.fails_at(touch, "", "fails at line 2: its ");
    }
    for (field, value) in [("decision", "deny"), ("type", "other"), ("more", "words")] {
        let (mut ledger, run) = asked(&team);
        let touch = ledger.sign(&team.erin, &[run]);
        ledger.line(touch).details["statement"][field] = json!(value);
        ledger.fails_at(touch, "", "not a well-formed assertion entry");
    }
}

#[test]
fn no_source_excuses_an_approval_from_its_signatures() {
    let team = Team::new();
    let sources = Source::NAMES.iter().map(|name| Source::from_name(name));
    for source in sources.chain([None]) {
        let (mut ledger, run) = asked(&team);
        let approval = ledger.approve(run, &[]);
        ledger.line(approval).source = source;
        ledger.fails_at(approval, TWO, "nobody signed it");
    }
}

#[test]
fn nothing_runs_without_an_approval_of_its_own() {
    let team = Team::new();
    for state in ["executed", "manually_executed"] {
        let (mut ledger, run) = asked(&team);
        ledger.both_vote(run);
        let line = ledger.end(run, state);
        ledger.fails_at(line, "", "nothing approved that");
    }
    let (mut ledger, run) = asked(&team);
    let line = ledger.attempt(run, "running");
    ledger.fails_at(line, "", "nothing approved that");

    let (mut ledger, run) = asked(&team);
    ledger.approve_by_both(run);
    let started = ledger.attempt(run, "running");
    let line = ledger.repeat(started);
    ledger.fails_at(line, "", "with no new approval");
    ledger.set(line, "status", json!("uncertain"));
    let line = ledger.attempt(run, "succeeded");
    ledger.fails_at(line, "", "with no new approval");
    ledger.entries.truncate(started);
    ledger.set(started, "attempt", json!(2));
    ledger.fails_at(started, "", "with no new approval");
}

#[test]
fn a_request_is_asked_for_once_and_ends_once() {
    let team = Team::new();
    let (mut ledger, run) = asked(&team);
    let line = ledger.repeat(1);
    ledger.fails_at(line, "", "a second time");
    ledger.entries.pop();
    let votes = ledger.both_vote(run);
    ledger.end(run, "denied");
    let line = ledger.repeat(1);
    ledger.fails_at(line, "", "a second time");
    ledger.entries.pop();
    ledger.approve(run, &votes);
    ledger.fails_at(line, "", "had already ended");

    let mut ledger = team.forge();
    let approval = ledger.approve(run, &[]);
    ledger.fails_at(
        approval,
        "--action other --require-signatures 2",
        "no earlier entry",
    );
    ledger.line(approval).request_id = None;
    ledger.fails_at(approval, "", "names no request");
}

#[test]
fn a_false_date_does_not_take_an_approval_out_of_the_period() {
    let team = Team::new();
    let period = format!("{TWO} --since 2026-03-10 --until 2026-03-20");
    let mut ledger = team.forge();
    let mut unsigned = Vec::new();
    for day in [1, 12, 14, 25] {
        ledger.now = march(day);
        let run = ledger.ask();
        if day == 14 {
            ledger.approve_by_both(run);
        } else {
            unsigned.push(ledger.approve(run, &[]));
        }
    }
    let inside = unsigned[1];
    ledger.fails_at(inside, &period, "nobody signed it");
    ledger.line(inside).at = march(2);
    ledger.fails_at(inside, &period, "dated before --since");
    ledger.line(inside).at = march(28);
    ledger.fails_at(inside, &period, "dated after --until");

    ledger.line(inside).kind = "cancelled".to_owned();
    let passed = ledger.audit_with_keys(&period).success();
    passed
        .says("Every selected approval (1)")
        .says("left out 2");
}

#[test]
fn an_approval_cannot_be_dated_before_the_export_that_lacks_it() {
    let team = Team::new();
    let (mut ledger, run) = asked(&team);
    ledger.now = march(10);
    let old = team.gate.file("old.jsonl", ledger.export());
    let approval = ledger.approve(run, &[]);
    ledger.line(approval).at = march(2);
    let flags = format!("{TWO} --since 2026-03-10");
    let passed = ledger.audit_with_keys(&flags).success();
    passed.says("The filters select no approval");
    ledger.fails_at(
        approval,
        &format!("{flags} --extends {old}"),
        "dated before",
    );
}

#[test]
fn an_approval_in_a_selected_name_must_have_that_persons_signature() {
    let team = Team::new();
    let (mut ledger, run) = asked(&team);
    let votes = [
        ledger.vote("Dana", run, None),
        ledger.signed_vote(&team.erin, run),
    ];
    let approval = ledger.approve(run, &votes);
    let other = ledger.ask();
    ledger.approve(other, &[]);

    let one = "--require-signatures 1 --reviewer";
    ledger.fails_at(approval, &format!("{one} dana"), "who did not sign it");
    let passed = ledger.audit_with_keys(&format!("{one} erin")).success();
    passed.says("the filters left out 1");
}
