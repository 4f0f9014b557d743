//! Edits the database behind the daemon's back, as `audit/` does to an export.

use airlock_proto::digest::Digest;
use airlock_proto::message::Ask;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Command, RejectionCode};
use airlock_tests::{ADD, Gate, Requester};
use base64::prelude::*;
use serde_json::json;

use crate::checks::{database, rejected};
use crate::commands::with_commands;
use crate::doctors::assert_has_line;
use crate::local_files::put;

#[track_caller]
fn assert_is_damaged(agent: &mut Requester, id: RequestId) {
    let wait_seconds = 0;
    let refusal = agent.request(Ask::Get { id, wait_seconds }).unwrap_err();
    assert!(refusal.message.contains("damaged"), "{refusal}");
}

#[test]
fn a_row_edited_during_its_review_neither_runs_nor_passes_for_executed() {
    let mut gate = Gate::start();
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let done = reviewer.execute(agent.ask_to_add("ann")).request.id;
    let edits = [
        "record = replace(record, 'acme/app', 'acme/vault')".to_owned(),
        "state = 'executed', record = replace(record, '\"pending\"', '\"executed\"')".to_owned(),
        "record = replace(record, '\"pending\"', '\"approved_for_execution\"')".to_owned(),
        format!(
            "(state, record, seal) = (SELECT state, record, seal FROM requests WHERE id = '{done}')"
        ),
        "seal = ''".to_owned(),
        "state = 'executed'".to_owned(),
        "agent = 'other'".to_owned(),
        "identity = ''".to_owned(),
        "agent = CAST(x'ff' AS TEXT)".to_owned(),
    ];
    let mut edited = Vec::new();
    for (n, edit) in edits.iter().enumerate() {
        let id = agent.ask_to_add(&format!("user{n}"));
        let binding = reviewer.read(id);

        database(&gate)
            .execute(&format!("UPDATE requests SET {edit} WHERE id = '{id}'"), [])
            .unwrap();

        rejected(
            reviewer.call(Command::approve(id, binding)),
            RejectionCode::Unavailable,
        );
        edited.push(id);
    }
    for _ in ["as it runs", "after a restart"] {
        let mut agent = gate.requester();
        for &id in &edited {
            assert_is_damaged(&mut agent, id);
        }
        assert_eq!(
            agent
                .list()
                .iter()
                .map(|request| request.id)
                .collect::<Vec<_>>(),
            [done]
        );
        gate.restart();
    }
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn the_state_column_is_not_believed() {
    let mut gate = Gate::start();
    let done = gate.requester().ask_to_add("ann");
    let waiting = gate.requester().ask_to_add("bob");
    gate.reviewer().execute(done);
    gate.stop();
    database(&gate)
        .execute(
            "UPDATE requests SET state = iif(state = 'pending', 'executed', 'pending')",
            [],
        )
        .unwrap();
    gate.serve();

    for id in [done, waiting] {
        assert_is_damaged(&mut gate.requester(), id);
        rejected(
            gate.reviewer().call(Command::Open { id }),
            RejectionCode::Unavailable,
        );
    }
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn the_doctor_names_rows_that_were_edited_or_deleted() {
    let gate = Gate::start();
    let [edited, hidden, deleted, whole] =
        ["a", "b", "c", "d"].map(|user| gate.requester().ask_to_add(user));
    gate.trusted(&["doctor"]).says("Every row agrees");

    let edits = format!(
        "UPDATE requests SET record = replace(record, 'acme', 'evil') WHERE id = '{edited}';
         UPDATE requests SET state = 'closed' WHERE id = '{hidden}';
         DELETE FROM requests WHERE id = '{deleted}'"
    );
    database(&gate).execute_batch(&edits).unwrap();

    let told = gate.trusted(&["doctor"]).exits(1).says("3 in all").text();
    assert_eq!(
        [edited, hidden, deleted, whole].map(|id| told.contains(&id.to_string())),
        [true, true, true, false]
    );
    for id in [edited, hidden, deleted] {
        gate.review(&["log", &id.to_string()])
            .success()
            .says("pending");
    }
}

#[test]
fn asking_again_after_an_edit_goes_to_a_person_who_is_warned() {
    let gate = Gate::start_with(|config| _ = config.rule("allow", ADD, "repo = 'acme/app'"));
    let mut agent = gate.requester();
    let edited = agent.ask_to_add("bob");
    gate.reviewer().await_attempt(edited);
    database(&gate)
        .execute("UPDATE requests SET state = 'denied'", [])
        .unwrap();

    for _ in ["at once", "after one that never ran"] {
        let again = agent.ask_to_add("bob");

        let warnings = gate.reviewer().open(again).warnings.concat();
        assert!(
            warnings.contains(&format!("{edited} may have run")),
            "{warnings}"
        );
        assert_eq!(agent.cancel(again).state, State::Cancelled);
    }
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn a_row_put_back_to_pending_does_not_run_again() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let mut reviewer = gate.reviewer();
    let store = database(&gate);
    store
        .execute("CREATE TEMP TABLE kept AS SELECT * FROM requests", [])
        .unwrap();
    let spare = reviewer.read(id);
    reviewer.execute(id);

    store
        .execute("REPLACE INTO requests SELECT * FROM kept", [])
        .unwrap();

    rejected(
        reviewer.call(Command::approve(id, spare)),
        RejectionCode::Unavailable,
    );
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn a_stored_entry_that_was_changed_or_dropped_gives_no_export_that_passes() {
    for edit in [
        "UPDATE ledger SET payload = CAST(replace(payload, 'bob', 'eve') AS BLOB)",
        "UPDATE ledger SET request_id = NULL",
        "DELETE FROM ledger",
    ] {
        let mut gate = Gate::start();
        gate.reviewer().execute(gate.requester().ask_to_add("bob"));
        gate.stop();
        let seq = gate
            .ledger()
            .iter()
            .find(|entry| entry.kind == "pending")
            .unwrap()
            .seq
            .unwrap();

        database(&gate)
            .execute(&format!("{edit} WHERE seq = {seq}"), [])
            .unwrap();

        let export = gate
            .trusted(&["export"])
            .exits(1)
            .says(&format!("ledger entry {seq} "))
            .stdout;
        let file = gate.file("ledger.jsonl", export);
        let key = gate.key_file();
        gate.airlock(&["audit", &file, "--key", key.to_str().unwrap()])
            .exits(1)
            .says(&format!("line {seq}:"));
    }
}

#[test]
fn no_daemon_builds_on_a_last_entry_that_was_changed() {
    for edit in [
        "payload = CAST(replace(payload, 'bob', 'eve') AS BLOB)",
        "digest = (SELECT digest FROM ledger WHERE seq = 1)",
    ] {
        let mut gate = Gate::start();
        gate.requester().ask_to_add("bob");
        gate.stop();

        let last = "seq = (SELECT max(seq) FROM ledger)";
        database(&gate)
            .execute(&format!("UPDATE ledger SET {edit} WHERE {last}"), [])
            .unwrap();

        gate.trusted(&["serve"])
            .exits(1)
            .says("does not match its signature");
    }
}

#[test]
fn a_restore_does_not_believe_the_state_column_either() {
    let mut gate = Gate::start();
    let done = gate
        .reviewer()
        .execute(gate.requester().ask_to_add("bob"))
        .request
        .id;
    gate.stop();
    database(&gate)
        .execute("UPDATE requests SET state = 'pending'", [])
        .unwrap();

    gate.trusted(&["backup", "saved"]).success();
    gate.trusted(&["restore", "saved", "--replace"]).success();

    let last = gate
        .ledger()
        .into_iter()
        .rfind(|entry| entry.request_id == Some(done) && entry.state().is_some());
    assert_eq!(last.unwrap().state(), Some(State::Executed));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_row_edited_while_its_command_runs_is_not_mended_by_the_end() {
    let gate = with_commands(|_| {});
    let mut agent = gate.requester();
    let id = agent
        .create(
            "shell.run",
            json!({"command": "until [ -e go ]; do :; done"}),
        )
        .unwrap()
        .id;

    database(&gate)
        .execute(
            "UPDATE requests SET record = replace(record, 'shell.run', 'shell.which')",
            [],
        )
        .unwrap();
    put(&gate, "go", "");

    gate.daemon()
        .wait_for_stderr("the edit to be noticed", |log| log.find("set aside"));
    assert_is_damaged(&mut agent, id);
}

/// Seals a row as the daemon does, which takes its key.
fn seal(gate: &Gate, record: &str) -> String {
    let pem = std::fs::read_to_string(gate.home().join("private/signing.key")).unwrap();
    let der = BASE64_STANDARD.decode(pem.lines().nth(1).unwrap()).unwrap();
    let key = blake3::derive_key("airlock 2026-12 database seal", &der[der.len() - 32..]);
    Digest::keyed(&key, record.as_bytes()).to_string()
}

#[test]
fn a_sealed_row_that_can_not_be_parsed_is_set_aside_but_not_called_tampered() {
    let mut gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    gate.stop();
    let record: String = database(&gate)
        .query_row("SELECT record FROM requests", [], |row| row.get(0))
        .unwrap();
    let of_a_later_version =
        record.replace(r#""prepared":"nothing""#, r#""prepared":"something_new""#);
    let sealed = [of_a_later_version.clone(), seal(&gate, &of_a_later_version)];
    database(&gate)
        .execute("UPDATE requests SET record = ?, seal = ?", sealed)
        .unwrap();

    let report = gate.trusted(&["doctor"]).exits(1);
    assert_has_line(&report, "failed", &[&id.to_string(), "can't read"]);
    assert!(!report.text().contains("outside Airlock"));
    gate.serve();
    let notices = gate
        .reviewer()
        .wait_for("the overview", |overview| Some(overview.notices));
    let notice = notices
        .iter()
        .find(|notice| notice.advice.contains(&id.to_string()))
        .unwrap();
    assert!(notice.headline.contains("can't read"), "{notice}");
    let refusal = gate
        .requester()
        .request(Ask::Get {
            id,
            wait_seconds: 0,
        })
        .unwrap_err();
    assert!(refusal.message.contains("can't read"), "{refusal}");
    assert!(!gate.log().contains("outside Airlock"));
}
