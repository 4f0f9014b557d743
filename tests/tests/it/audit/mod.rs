//! Tests `airlock audit` on exported ledgers.

mod filters;
mod forged;
mod forger;
mod keys_file;
mod passkey_checks;

use std::collections::HashMap;
use std::fs;

use airlock_tests::{ADD, Gate, Output, collaborator};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::chance::runner;
use crate::parsers::damage;

/// Returns a gate with one executed request, and the lines of its export.
fn exported() -> (Gate, Vec<String>) {
    let mut gate = Gate::start();
    gate.reviewer().execute(gate.requester().ask_to_add("bob"));
    gate.stop();
    let lines = gate
        .export()
        .lines()
        .map(|line| format!("{line}\n"))
        .collect();
    (gate, lines)
}

fn audit(gate: &Gate, export: impl AsRef<[u8]>, more: &[&str]) -> Output {
    let file = gate.file("ledger.jsonl", export);
    let key = gate.key_file();
    gate.airlock(&[&["audit", &file, "--key", key.to_str().unwrap()], more].concat())
}

type Row = HashMap<String, String>;

fn csv_rows(report: &str) -> Vec<Row> {
    let reader = csv::Reader::from_reader(report.as_bytes());
    reader.into_deserialize().map(Result::unwrap).collect()
}

fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

#[test]
fn an_export_passes_offline_however_an_editor_saved_it() {
    let (gate, lines) = exported();
    let clean = audit(&gate, lines.concat(), &["--json"]).success().json();
    assert_eq!(
        (&clean["passed"], &clean["entries"]),
        (&json!(true), &json!(lines.len() - 1))
    );

    let windows = format!("\u{feff}{}\r\n\r\n", lines.concat().replace('\n', "\r\n"));
    for saved in [windows.as_str(), lines.concat().trim_end()] {
        assert_eq!(audit(&gate, saved, &["--json"]).success().json(), clean);
    }
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    audit(&gate, utf16, &[]).exits(1).says("UTF-16");
}

#[test]
fn a_changed_line_is_named() {
    let (gate, mut lines) = exported();
    let index = gate
        .ledger()
        .iter()
        .position(|entry| entry.kind == "pending")
        .unwrap();
    let mut envelope: Value = serde_json::from_str(&lines[index]).unwrap();
    let payload = String::from_utf8(
        STANDARD
            .decode(envelope["payload"].as_str().unwrap())
            .unwrap(),
    )
    .unwrap();
    envelope["payload"] = STANDARD.encode(payload.replace("bob", "eve")).into();
    lines[index] = format!("{envelope}\n");
    lines.push("a later fault\n".to_owned());

    let failed = audit(&gate, lines.concat(), &["--json"])
        .exits(1)
        .says("signature");
    assert_eq!(
        (&failed.json()["passed"], &failed.json()["line"]),
        (&json!(false), &json!(index + 1))
    );
}

#[test]
fn any_dropped_repeated_or_moved_line_is_named() {
    let (gate, lines) = exported();
    let fails_at = |line: usize, tamper: &dyn Fn(&mut Vec<String>)| {
        let mut tampered = lines.clone();
        tamper(&mut tampered);
        audit(&gate, tampered.concat(), &[])
            .exits(1)
            .says(&format!("at line {line}:"));
    };
    for index in 0..lines.len() {
        fails_at(index + 1, &|lines| drop(lines.remove(index)));
        fails_at(index + 2, &|lines| {
            lines.insert(index, lines[index].clone())
        });
        if index > 0 {
            fails_at(index, &|lines| lines.swap(index - 1, index));
        }
    }
}

#[test]
fn a_line_from_another_ledger_or_none_is_named() {
    let (gate, mut lines) = exported();
    let (_other, foreign) = exported();
    audit(&gate, foreign.concat(), &[])
        .exits(1)
        .says("line 1: it was signed by another key");
    lines[2] = foreign[2].clone();
    audit(&gate, lines.concat(), &[])
        .exits(1)
        .says("line 3: it was signed by another key");
    lines[1] = "{\"hello\": 1}\n".to_owned();
    audit(&gate, lines.concat(), &[])
        .exits(1)
        .says("line 2: it is not an Airlock ledger entry");
    audit(&gate, "x".repeat(17 << 20), &[])
        .exits(1)
        .says("line 1: it is over the limit of 16 MiB");
}

#[test]
fn random_damage_to_a_line_is_named_unless_what_was_signed_is_untouched() {
    let (gate, lines) = exported();
    let signed = |line: &[u8]| {
        let envelope: Value = serde_json::from_slice(line).ok()?;
        Some(
            [
                &envelope["payloadType"],
                &envelope["payload"],
                &envelope["signatures"][0]["sig"],
            ]
            .map(Value::clone),
        )
    };
    let outcome = runner(100).run(&(0..lines.len(), damage()), |(index, damage)| {
        let damaged = damage.to(lines[index].trim_end().as_bytes());
        let before = lines[..index].concat();
        let after = lines[index + 1..].concat();
        let said = audit(
            &gate,
            [before.as_bytes(), &damaged, b"\n", after.as_bytes()].concat(),
            &["--json"],
        );
        if said.code == Some(0) {
            prop_assert_eq!(signed(&damaged), signed(lines[index].as_bytes()));
        } else {
            prop_assert_eq!(&said.exits(1).json()["line"], &json!(index + 1));
        }
        Ok(())
    });
    outcome.unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn a_cut_off_export_fails_wherever_it_was_cut() {
    let (gate, lines) = exported();
    for kept in 0..lines.len() {
        for part in ["", &lines[kept][..40]] {
            let cut = lines[..kept].concat() + part;
            audit(&gate, cut, &[])
                .exits(1)
                .says(&format!("line {}:", kept + 1))
                .says("cut off");
        }
    }
}

#[test]
fn a_fault_far_into_a_file_keeps_its_line_number() {
    let (gate, mut lines) = exported();
    // Padding makes the file span several of the batches that are checked at once.
    lines
        .iter_mut()
        .for_each(|line| line.insert_str(1, &" ".repeat(1 << 20)));
    audit(&gate, lines.concat(), &[]).success();
    lines.remove(lines.len() - 2);
    audit(&gate, lines.concat(), &[])
        .exits(1)
        .says(&format!("line {}:", lines.len()));
}

#[test]
fn a_missing_file_or_an_unusable_key_is_named() {
    let (gate, lines) = exported();
    let file = gate.file("ledger.jsonl", lines.concat());
    let key = gate.key_file();
    gate.airlock(&["audit", "absent", "--key", key.to_str().unwrap()])
        .exits(1)
        .says("absent can't be read");
    gate.airlock(&["audit", &file, "--key", &file])
        .exits(1)
        .says("not an Ed25519 public key");
    let windows = format!(
        "\u{feff}{}",
        fs::read_to_string(key).unwrap().replace('\n', "\r\n")
    );
    gate.airlock(&["audit", &file, "--key", &gate.file("key.pub", windows)])
        .success();
}

#[test]
fn extends_shows_a_store_that_was_rolled_back() {
    let (mut gate, first) = exported();
    let private = gate.home().join("private");
    let files = || {
        fs::read_dir(&private)
            .unwrap()
            .map(|file| file.unwrap().path())
            .filter(|path| path.is_file())
    };
    let backup: Vec<_> = files()
        .map(|path| (fs::read(&path).unwrap(), path))
        .collect();
    gate.serve();
    gate.requester().ask_to_add("carol");
    gate.stop();
    let second = gate.export();
    let first_file = gate.file("first", first.concat());
    let second_file = gate.file("second", &second);
    audit(&gate, &second, &["--extends", &first_file])
        .success()
        .says("continues");
    audit(&gate, &second, &["--extends", &second_file]).success();
    audit(
        &gate,
        &second,
        &["--extends", &gate.file("cut", first[..2].concat())],
    )
    .exits(1)
    .says("cut fails at line 3");

    files().for_each(|path| fs::write(path, "").unwrap());
    backup
        .iter()
        .for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
    audit(&gate, gate.export(), &["--extends", &second_file])
        .exits(1)
        .says("rolled back");

    gate.serve();
    for user in ["dave", "erin", "frank"] {
        gate.requester().ask_to_add(user);
    }
    audit(&gate, gate.export(), &["--extends", &first_file]).success();
    audit(&gate, gate.export(), &["--extends", &second_file])
        .exits(1)
        .says("rewritten");
}

#[test]
fn the_report_has_a_row_for_each_request_and_no_formula() {
    let gate = Gate::start();
    let mut requester = gate.requester();
    let mut reviewer = gate.reviewer();
    let executed = requester.ask_to_add("bob");
    let mut arguments = collaborator("carol");
    arguments["reason"] = json!("=1+1, \"quoted\"\nand more");
    let denied = requester.create(ADD, arguments).unwrap();
    let pending = requester.ask_to_add("dave");
    reviewer.deny(denied.id, "@home");
    let plan = reviewer.execute(executed).plan_digest;

    let export = gate.export();
    let report = audit(&gate, &export, &["--report", "csv"]).success().stdout;
    let rows = csv_rows(&report);
    let column = |name| column(&rows, name);
    assert_eq!(
        column("request_id"),
        [executed, denied.id, pending].map(|id| id.to_string())
    );
    assert_eq!(column("state"), ["executed", "denied", "pending"]);
    assert_eq!(column("action"), [ADD; 3]);
    assert_eq!(column("reviewer"), ["owner", "owner", ""]);
    assert_eq!(column("approvers"), ["owner", "", ""]);
    assert_eq!(column("signed_by"), ["", "", ""]);
    assert!(report.starts_with(
        "request_id,created_at,agent,action,arguments,reason,state,updated_at,decision,decided_at,\
         source,reviewer,rule,note,attempts,attempt_status,attempt_code,http_status,verification,\
         reference,request_digest,plan_digest,"
    ));
    assert_eq!(column("source"), ["console", "console", ""]);
    assert_eq!(column("attempts"), ["1", "", ""]);
    assert_eq!(column("attempt_status"), ["succeeded", "", ""]);
    assert_eq!(column("note"), ["", "'@home", ""]);
    assert_eq!(rows[1]["reason"], r#"'=1+1, "quoted"\nand more"#);
    assert_eq!(rows[1]["request_digest"], denied.digest.to_string());
    assert_eq!(json!(rows[0]["plan_digest"]), json!(plan));
    assert_eq!(
        serde_json::from_str::<Value>(&rows[2]["arguments"]).unwrap()["user"],
        "dave"
    );

    assert_eq!(
        audit(&gate, &export[..export.len() - 9], &["--report", "csv"])
            .exits(1)
            .stdout,
        ""
    );
}
