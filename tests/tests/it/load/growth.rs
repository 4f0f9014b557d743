//! What must stay small and quick while the requests pile up.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use airlock_proto::limits::MIB;
use airlock_proto::reviewer::Command;
use airlock_tests::{Gate, Requester};
use rusqlite::Connection;
use serde_json::json;

use super::calls_answered_during;

const LARGEST_LOG: usize = 8 * MIB;

fn database(gate: &Gate) -> Connection {
    Connection::open(gate.home().join("private/airlock.db")).unwrap()
}

fn log_bytes(gate: &Gate) -> usize {
    let log = gate.home().join("private/airlock.db-wal");
    log.metadata().unwrap().len().try_into().unwrap()
}

/// Each request puts about a third of a MiB through the write-ahead log.
fn store_large_requests(agent: &mut Requester, title: &str, count: usize) {
    for n in 0..count {
        let issue = json!({"repo": "acme/app", "title": format!("{title} {n}"), "body": "x".repeat(60_000), "reason": "Big"});
        let id = agent.create("github.create_issue", issue).unwrap().id;
        agent.cancel(id);
    }
}

#[test]
fn an_export_that_nobody_reads_does_not_make_the_write_ahead_log_grow() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    // This is more than a pipe holds.
    store_large_requests(&mut agent, "Before", 5);
    let entries = gate.export().lines().count();
    let mut export = gate.command("airlock-trusted");
    let mut export = export.arg("export").stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(export.stdout.take().unwrap());
    let mut exported = String::new();
    output.read_line(&mut exported).unwrap();

    store_large_requests(&mut agent, "During", 80);

    let bytes = log_bytes(&gate);
    output.read_to_string(&mut exported).unwrap();
    assert!(export.wait().unwrap().success());
    assert!(bytes <= LARGEST_LOG, "{bytes}");
    assert_eq!(gate.open_export(&exported).len() + 1, entries);
}

#[test]
fn the_write_ahead_log_shrinks_after_another_program_has_held_it() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let reader = database(&gate);
    reader
        .execute_batch("BEGIN; CREATE TEMP TABLE seen AS SELECT count(*) FROM ledger")
        .unwrap();
    store_large_requests(&mut agent, "During", 80);
    assert!(log_bytes(&gate) > LARGEST_LOG);

    drop(reader);
    store_large_requests(&mut agent, "After", 2);

    assert!(log_bytes(&gate) <= LARGEST_LOG);
}

#[test]
fn a_search_through_50_000_requests_holds_up_no_agent() {
    let gate = Gate::start();
    // A search reads only these columns, and loads no row that it doesn't find.
    let rows = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 50000)
        INSERT INTO requests (id, agent, state, identity, words, seal, record)
        SELECT n, 'default', 'executed', n, printf('%.500c', 'x') || 'y', '', '' FROM numbers";
    database(&gate).execute_batch(rows).unwrap();

    let answered = calls_answered_during(&gate, || Command::History {
        search: "xy xxy xxxy xxxxy absent".to_owned(),
        before: None,
        limit: 50,
    });

    assert!(answered > 20, "{answered}");
}
