//! `airlock-trusted doctor`: tries what an approved request would need, before one depends on it.

mod files;
mod grants;
mod programs;

use std::io;

use airlock_proto::checkup::Checkup;

use crate::actions::Registry;
use crate::gate::{Clock, SystemClock};
use crate::home::Home;
use crate::store;

pub async fn examine(home: &Home) -> Checkup {
    let mut checkup = Checkup::default();
    let registry = Registry::load(home);
    checkup.check(
        "files",
        "Their owners and modes are right.",
        files::of_home(home, registry.as_ref().ok()),
    );
    let ledger = store::export(home, SystemClock.now(), io::sink());
    checkup.check(
        "ledger",
        "Every entry is signed and follows the one before.",
        ledger.err().map(|error| error.to_string()),
    );
    checkup.check(
        "requests",
        "Every row agrees with its seal and with the ledger.",
        changed_rows(home),
    );
    let unread = registry
        .as_ref()
        .err()
        .map(|error| format!("{error} (The checks that need it were left out.)"));
    checkup.check("configuration", "It is valid.", unread);
    let Ok(registry) = registry else {
        return checkup;
    };

    checkup.check(
        "executables",
        "They are there, and only this user or root can replace them.",
        files::executables(&registry),
    );
    programs::github(&registry, &mut checkup).await;
    programs::sandbox(&registry, &mut checkup).await;
    programs::desktop(&registry, &mut checkup);
    grants::examine(&registry, &mut checkup);
    checkup
}

fn changed_rows(home: &Home) -> Option<String> {
    const MOST_NAMED: usize = 10;
    let ids = match store::changed_rows(home) {
        Ok(ids) => ids,
        Err(error) => return Some(error.to_string()),
    };
    let named = ids.chunks(MOST_NAMED).next()?.join(", ");
    Some(format!(
        "Rows were edited or deleted outside Airlock, {} in all: {named}. They can't run as they are, and \
         `airlock-trusted log ID` shows what each did before. Find out who can write to the home, and \
         restore a backup if you have one.",
        ids.len()
    ))
}
