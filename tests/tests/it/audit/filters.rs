//! Tests the JSON Lines report, and the filters of both reports.

use airlock_proto::ledger::Entry;
use airlock_proto::passkey::Approval;
use airlock_proto::text::is_hidden;
use airlock_tests::{ADD, Gate, Output, REMOVE, collaborator};
use serde_json::json;

use super::forger::{Ledger, Team, march};
use super::{audit, column, csv_rows};

fn entries(report: Output) -> Vec<Entry> {
    let report = report.success().stdout;
    let lines = report.lines();
    lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Both reviewers approve an addition on the 1st. A removal is asked for on the 10th, and erin
/// denies it on the 11th. A deployment is asked for on the 20th.
fn three_requests(team: &Team) -> (Ledger<'_>, [Approval; 3]) {
    let mut ledger = team.forge();
    let added = ledger.ask();
    ledger.approve_by_both(added);
    ledger.now = march(10);
    let removed = ledger.ask_for(REMOVE);
    ledger.now = march(11);
    let denial = ledger.end(removed, "denied");
    ledger.line(denial).reviewer = Some("erin".to_owned());
    ledger.now = march(20);
    let deployed = ledger.ask_for("deploy");
    (ledger, [added, removed, deployed])
}

#[test]
fn the_jsonl_report_is_the_ledger_decoded_and_safe_to_show() {
    let gate = Gate::start();
    let mut arguments = collaborator("bob");
    arguments["reason"] = json!("two\nlines \u{202e}turned \u{9b}2J");
    let id = gate.requester().create(ADD, arguments).unwrap().id;
    gate.reviewer().execute(id);
    let export = gate.export();

    let report = audit(&gate, &export, &["--report", "JSONL"]);
    assert!(!report.stdout.contains(|c| c != '\n' && is_hidden(c)));
    assert_eq!(entries(report), gate.open_export(&export));
    let cut = audit(&gate, &export[..export.len() - 9], &["--report", "jsonl"]);
    assert_eq!(cut.exits(1).stdout, "");
}

#[test]
fn the_filters_select_entries_and_the_requests_that_have_them() {
    let team = Team::new();
    let (ledger, requests) = three_requests(&team);
    let cases: [(&str, &[u64], &[usize]); 9] = [
        ("--since 2026-03-11", &[8, 9], &[1, 2]),
        ("--since 2026-03-10 --until 2026-03-10", &[7], &[1]),
        ("--since 2026-03-20T13:00:01+01:00", &[], &[]),
        ("--reviewer DANA", &[2, 3, 6], &[0]),
        (
            "--reviewer dana --reviewer erin --since 2026-03-02",
            &[8],
            &[1],
        ),
        (
            "--action github.add_collaborator",
            &[1, 2, 3, 4, 5, 6],
            &[0],
        ),
        ("--action GitHub_Remove_Collaborator", &[7, 8], &[1]),
        ("--action github.* --reviewer erin", &[4, 5, 6, 8], &[0, 1]),
        ("--action deploy --action *remove*", &[7, 8, 9], &[1, 2]),
    ];
    for (filters, lines, rows) in cases {
        let selected = entries(ledger.audit(&format!("--report jsonl {filters}")));
        let numbers: Vec<u64> = selected.iter().filter_map(|entry| entry.seq).collect();
        assert_eq!(numbers, lines, "{filters}");

        let report = ledger.audit(&format!("--report csv {filters}")).success();
        let id = |row: &usize| requests[*row].request_id.to_string();
        let ids: Vec<String> = rows.iter().map(id).collect();
        let rows = csv_rows(&report.stdout);
        assert_eq!(column(&rows, "request_id"), ids, "{filters}");
    }
}

#[test]
fn the_action_filter_limits_which_approvals_must_be_signed() {
    let team = Team::new();
    let (mut ledger, [.., deployed]) = three_requests(&team);
    let approval = ledger.approve(deployed, &[]);
    let passed = ledger.audit_with_keys("--require-signatures 2 --action github.*");
    passed.success().says("the filters left out 1");
    ledger.fails_at(approval, "--require-signatures 2 --action deploy", "nobody");
}

#[test]
fn a_filter_that_can_select_nothing_is_pointed_out() {
    let team = Team::new();
    let (ledger, _) = three_requests(&team);
    let report = |filters: &str| ledger.audit(&format!("--report csv {filters}"));
    report("--action depoy --reviewer dnaa")
        .success()
        .says(r#"has the action "depoy""#)
        .says(r#"names the reviewer "dnaa""#);
    let spelt_right = report("--action deploy --reviewer dana").success();
    assert!(!spelt_right.text().contains("spelling"));
    report("--since 03/04/2026")
        .exits(2)
        .says("write a date as");
    report("--since 2026-03-02 --until 2026-03-01")
        .exits(1)
        .says("Swap them");
    ledger.audit("--since 2026-03-02").exits(2).says("--report");
}

#[test]
fn required_signatures_fail_on_a_filter_that_matches_nothing_in_the_whole_ledger() {
    let team = Team::new();
    let (ledger, _) = three_requests(&team);
    let require = |filters| ledger.audit_with_keys(&format!("--require-signatures 2 {filters}"));
    require("--action deploy --action github.add_colaborator")
        .exits(1)
        .says(r#"has the action "github.add_colaborator""#);
    require("--reviewer dnaa --since 2026-03-15")
        .exits(1)
        .says(r#"names the reviewer "dnaa""#);
    require("--action github.add_collaborator --reviewer dana --since 2026-03-15")
        .success()
        .says("select no approval");
}
