//! Writes a home in the current store format, for the `stored_homes` tests to open.
//!
//! Run it with `cargo run -p airlock-tests --example stored_home`. Never change a home that has
//! been committed.

use std::fs;
use std::path::Path;

use airlock_proto::reviewer::{Command, Reply};
use airlock_tests::{ADD, Authenticator, Gate, collaborator};
use serde_json::json;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut gate = Gate::with_workspace("actions = ['github.*', 'fs.*']", |config| {
        _ = config.rule("deny", ADD, "user = 'eve'")
    });
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let mut keyed = collaborator("ann");
    keyed["idempotency_key"] = json!("first");
    reviewer.execute(agent.create(ADD, keyed)?.id);
    reviewer.deny(agent.ask_to_add("bob"), "Not now.");
    agent.ask_to_add("eve");
    let withdrawn = agent.ask_to_add("cy");
    agent.cancel(withdrawn);
    agent.run("fs.write_file", json!({"path": "a", "content": "Hello"}));
    agent.run("fs.read_file", json!({"path": "missing"}));
    gate.gh.fail(422);
    reviewer.execute(agent.ask_to_add("dee"));
    agent.ask_to_add("fay");
    let Reply::Enrolment(enrolment) =
        reviewer.call(Command::BeginEnrolment { current_code: None })?
    else {
        return Err("no enrolment".into());
    };
    reviewer.call(Command::FinishEnrolment {
        code: Authenticator::scan(&enrolment.uri).code(),
    })?;
    let requests = serde_json::to_string_pretty(&agent.list())?;
    gate.stop();

    let db = rusqlite::Connection::open(gate.home().join("private/airlock.db"))?;
    let format: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("homes/format-{format}"));
    fs::create_dir(&folder)?;
    db.execute(
        "VACUUM INTO ?",
        [folder.join("airlock.db").to_string_lossy()],
    )?;
    fs::copy(
        gate.home().join("private/signing.key"),
        folder.join("signing.key"),
    )?;
    fs::write(
        folder.join("config.toml"),
        gate.config
            .to_toml()
            .replace(&*gate.folder().to_string_lossy(), "~"),
    )?;
    fs::write(folder.join("ledger.jsonl"), gate.export())?;
    fs::write(folder.join("requests.json"), requests)?;
    Ok(fs::write(folder.join("authenticator"), &*enrolment.uri)?)
}
