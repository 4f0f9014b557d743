//! Stands in for `gh`: writes become requests, and reads go to the real program.

use std::ffi::OsString;
use std::process::ExitCode;

use super::asker::Asker;
use super::not_done::NotDone;

pub fn run(_words: Vec<OsString>) -> ExitCode {
    list_actions().unwrap_or_else(|not_done| not_done.report())
}

fn list_actions() -> Result<ExitCode, NotDone> {
    let asker = Asker::new("gh")?;
    let host = asker.github_host()?;
    asker.finish();
    Err(format!("`airlock actions` lists what can be asked for on {host}.").into())
}
