//! Implements `doctor`, `backup`, `restore` and `reviewer reset`, which work on the home's files without a login.

use std::path::{self, Path};

use airlock_daemon::admin::backup::{self, BackupError, Restored};
use airlock_daemon::admin::{PassphraseHash, Reset};
use airlock_daemon::home::{Home, HomeError};
use airlock_daemon::os::{Clock, SystemClock};
use airlock_proto::text::{safe, safe_json};
use serde_json::json;

use super::login::{NEW_PASSPHRASE_FLAG, new_passphrase};
use super::{Result, runtime, say};
use crate::doctor::{self, ServerLogs};

const STOP_FIRST: &str = "a daemon is serving this home, so nothing was changed. Stop it first.";

pub fn doctor(home: &Home, json: bool) -> Result {
    home.require_config()?;
    let logs = if json {
        ServerLogs::All
    } else {
        ServerLogs::OfFailedStarts
    };
    let checkup = runtime()?.block_on(doctor::examine(home, logs));
    say(if json {
        safe_json(&json!(checkup))
    } else {
        checkup.text()
    })?;
    match checkup.failures() {
        0 if json => Ok(()),
        0 => say("\nNothing failed. Now run `airlock doctor` where the agent runs."),
        failures => Err(format!("{failures} check(s) failed. Each says what to do.").into()),
    }
}

pub fn back_up(home: &Home, to: &Path) -> Result {
    let to = path::absolute(to)?;
    backup::back_up(home, &to, SystemClock.now())?;
    say(safe(&format!(
        "Backed up to {}. It holds the signing key, so keep it where no agent can read it.",
        to.display()
    )))
}

pub fn restore(home: &Home, from: &Path, replace: bool) -> Result {
    let Restored {
        ended,
        reviewers,
        set_aside,
    } = match backup::restore(home, from, replace, SystemClock.now()) {
        Err(BackupError::Home(HomeError::InUse(_))) => return Err(STOP_FIRST.into()),
        restored => restored?,
    };
    say(safe(&format!("Restored {}.", home.root().display())))?;
    say(format!(
        "Cancelled {} pending request(s) and closed {} approved, since they may have been decided after the backup.",
        ended.cancelled, ended.closed
    ))?;
    say(safe(&format!(
        "The reviewers and their passphrases are as they were then: {}.",
        reviewers.join(", ")
    )))?;
    if let Some(folder) = set_aside {
        say(safe(&format!(
            "The files that were there are in {}.",
            folder.display()
        )))?;
    }
    say("Run `airlock-trusted doctor`, then start the daemon.")
}

pub fn reset(home: &Home, name: &str, file: Option<&Path>, remove_factor: bool) -> Result {
    home.require_set_up()?;
    let lock = match home.lock() {
        Err(HomeError::InUse(_)) => return Err(STOP_FIRST.into()),
        lock => lock?,
    };
    let reset = Reset::begin(home, lock, name)?;
    let name = reset.name().to_owned();
    let passphrase = new_passphrase(file, NEW_PASSPHRASE_FLAG, &name)?;
    let passkeys = reset.finish(PassphraseHash::new(&passphrase)?, remove_factor)?;
    if passkeys > 0 {
        say(format!(
            "{name} keeps {passkeys} passkey(s), which log in to the page without the passphrase. --remove-factor removes them."
        ))?;
    }
    say(format!(
        "{name} has a new passphrase, and the ledger says so. Start the daemon again."
    ))
}
