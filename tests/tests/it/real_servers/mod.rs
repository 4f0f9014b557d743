//! Puts real MCP servers, which `.ci/run` installs, behind the gate. Each test runs with no network but loopback.

mod hermes;
mod same_results;

use airlock_tests::{Gate, Output, Postgres, Process, installed};

const READER_PASSWORD: &str = "r3ader-only-sees";
const WRITER_PASSWORD: &str = "wr1ter-changes-rows";

/// Like [`installed`], but if the program is a link, it is not followed.
fn program(path: &str) -> String {
    let (folder, name) = path.rsplit_once('/').unwrap();
    format!("{}/{name}", installed(folder).display())
}

/// Runs `server add` as an owner whose Node is outside the system's folders, and who types these answers.
#[track_caller]
fn add(gate: &Gate, arguments: &[&str], answers: &str) -> Output {
    let mut command = gate.command("airlock-trusted");
    command.env("PATH", search_path());
    let mut process = Process::spawn(command.args(["server", "add"]).args(arguments));
    process.write(answers);
    process.finish()
}

fn search_path() -> String {
    format!("{}:/usr/bin:/bin", installed("node/bin").display())
}

/// Starts a database with a table of orders, a role that can only read it and one that can change it.
fn shop() -> Postgres {
    let database = Postgres::start();
    database.sql(&format!(
        "CREATE TABLE orders (id integer PRIMARY KEY, customer text, status text);
         INSERT INTO orders VALUES (1, 'Ann', 'paid'), (2, 'Zoë', 'open');
         CREATE ROLE reader LOGIN PASSWORD '{READER_PASSWORD}';
         CREATE ROLE writer LOGIN PASSWORD '{WRITER_PASSWORD}';
         GRANT SELECT ON orders TO reader;
         GRANT SELECT, UPDATE ON orders TO writer;"
    ));
    database
}
