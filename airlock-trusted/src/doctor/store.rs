//! Checks the ledger, and the rows of requests and reviewers against it.

use std::io;

use airlock_daemon::admin::{self, RowFault};
use airlock_daemon::home::Home;
use airlock_proto::checkup::Checkup;

const MAX_NAMES_SHOWN: usize = 10;
const ALL_AGREE: &str = "Every row agrees with its seal and with the ledger.";

pub fn examine(home: &Home, checkup: &mut Checkup) {
    let ledger_error = admin::export(home, io::sink())
        .err()
        .map(|error| error.to_string());
    checkup.check(
        "ledger",
        "Every entry is signed and follows the one before.",
        ledger_error,
    );
    let faulty = match admin::find_faulty_rows(home) {
        Ok(faulty) => faulty,
        Err(error) => return checkup.check("requests", ALL_AGREE, [error.to_string()]),
    };
    let changed = names(&faulty.requests, RowFault::Tampered).map(|ids| {
        format!(
            "Rows were edited or deleted outside Airlock, {ids}. They can't run as they are, and \
             `airlock-trusted log ID` shows what each did before. Find out who can write to the home, and \
             restore a backup if you have one."
        )
    });
    checkup.check(
        "requests",
        ALL_AGREE,
        changed.into_iter().chain(unreadable(&faulty.requests)),
    );
    let changed = names(&faulty.accounts, RowFault::Tampered).map(|names| {
        format!(
            "Accounts were changed outside Airlock, {names}. They can't log in. Find out who can write to the \
             home. To give an account back, stop the daemon and run `airlock-trusted reviewer reset NAME`. \
             To drop one, run `reviewer remove NAME`."
        )
    });
    checkup.check(
        "reviewers",
        ALL_AGREE,
        changed.into_iter().chain(unreadable(&faulty.accounts)),
    );
}

fn unreadable(rows: &[(String, RowFault)]) -> Option<String> {
    let names = names(rows, RowFault::Unreadable)?;
    Some(format!(
        "This version can't read some rows that Airlock stored, {names}. \
         Install the version that stored them, or a later one."
    ))
}

/// Counts the rows that have this fault and names the first few, as in `2 in all: a, b`.
fn names(rows: &[(String, RowFault)], wanted: RowFault) -> Option<String> {
    let rows = rows.iter().filter(|(_, fault)| *fault == wanted);
    let names: Vec<&str> = rows.map(|(name, _)| name.as_str()).collect();
    let first = names.chunks(MAX_NAMES_SHOWN).next()?;
    Some(format!("{} in all: {}", names.len(), first.join(", ")))
}
