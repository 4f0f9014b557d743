//! Checks that an earlier version's home opens whole, and that a later version's is left alone.

use std::fs;
use std::path::{Path, PathBuf};

use airlock_daemon::home::{create_dir, write_file};
use airlock_proto::request::{RequestView, State};
use airlock_tests::{ADD, Authenticator, Gate, collaborator};

use crate::bypasses::{for_adding, grant};
use crate::checks::database;

fn homes() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("homes")).unwrap();
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
        .collect()
}

fn restored(stored: &Path) -> Gate {
    let gate = Gate::empty();
    create_dir(&gate.home().join("private"), 0o700).unwrap();
    create_dir(&gate.workspace(), 0o700).unwrap();
    for (name, folder) in [
        ("config.toml", ""),
        ("signing.key", "private"),
        ("airlock.db", "private"),
    ] {
        write_file(
            &gate.home().join(folder).join(name),
            &fs::read(stored.join(name)).unwrap(),
            0o600,
        )
        .unwrap();
    }
    gate
}

fn format_of(gate: &Gate) -> u32 {
    let db = database(gate);
    db.pragma_query_value(None, "user_version", |row| row.get(0))
        .unwrap()
}

#[test]
fn there_is_a_home_of_every_format() {
    let gate = Gate::empty();
    gate.init();
    assert_eq!(
        homes().len(),
        format_of(&gate) as usize,
        "run the example stored_home"
    );
}

#[test]
fn each_keeps_its_requests_keys_reviewer_and_ledger() {
    for stored in homes() {
        let mut gate = restored(&stored);
        gate.serve();
        let then: Vec<RequestView> =
            serde_json::from_slice(&fs::read(stored.join("requests.json")).unwrap()).unwrap();
        let mut agent = gate.requester();
        let mut reviewer = gate.reviewer();
        let now = agent.list();

        assert_eq!(now.len(), then.len());
        for (now, then) in now.iter().zip(&then) {
            let facts = |request: &RequestView| {
                (
                    request.id,
                    request.digest,
                    request.expires_at,
                    request.note.clone(),
                )
            };
            let by_its_deadline = match then.state {
                State::Pending => State::Expired,
                State::Approved => State::Closed,
                ended => ended,
            };
            assert_eq!(facts(now), facts(then));
            assert!(
                [then.state, by_its_deadline].contains(&now.state),
                "{now:?}"
            );
            assert_eq!(reviewer.open(now.id).request.state, now.state);
        }
        let mut keyed = collaborator("ann");
        keyed["idempotency_key"] = "first".into();
        assert_eq!(
            agent.create(ADD, keyed).unwrap().id,
            then.last().unwrap().id
        );
        let mut app =
            Authenticator::scan(&fs::read_to_string(stored.join("authenticator")).unwrap());
        grant(&mut reviewer, for_adding(&[]), Some(app.code())).unwrap();

        let export = gate.file("now.jsonl", gate.export());
        let key = gate.key_file();
        let old = stored.join("ledger.jsonl");
        gate.airlock(&[
            "audit",
            &export,
            "--key",
            &key.to_string_lossy(),
            "--extends",
            &old.to_string_lossy(),
            "--reviewer-keys",
            &gate.file("keys.json", r#"{"passkeys": []}"#),
        ])
        .success();
    }
}

#[test]
fn a_database_from_a_newer_version_is_refused_untouched() {
    let gate = restored(&homes()[0]);
    let file = gate.home().join("private/airlock.db");
    rusqlite::Connection::open(&file)
        .unwrap()
        .pragma_update(None, "user_version", 1000)
        .unwrap();
    let before = fs::read(&file).unwrap();

    for command in ["serve", "export"] {
        gate.trusted(&[command]).exits(1).says("newer");
    }

    assert!(fs::read(&file).unwrap() == before);
}

#[test]
fn a_reviewers_row_of_format_1_can_not_be_put_back_once_it_was_replaced() {
    let mut gate = restored(&Path::new(env!("CARGO_MANIFEST_DIR")).join("homes/format-1"));
    let database = database(&gate);
    database
        .execute("CREATE TEMP TABLE saved AS SELECT * FROM reviewers", [])
        .unwrap();
    gate.serve();
    let file = gate.file("new", "another long phrase");
    gate.review(&["reviewer", "passwd", "--new-passphrase-file", &file])
        .success();

    database
        .execute("REPLACE INTO reviewers SELECT * FROM saved", [])
        .unwrap();

    gate.review(&["list"]).exits(1).says("Wrong");
    gate.restart();
    gate.review(&["list"]).exits(1).says("Wrong");
    gate.trusted(&["doctor"])
        .exits(1)
        .says("Accounts were changed outside Airlock");
}
