//! Runs `airlock` as a stand-in for another program, when it was started under that program's name.
//!
//! A stand-in turns a habitual command into requests. It is as untrusted as the rest of this crate.

mod asker;
mod checkout;
pub mod gh;
pub mod git_remote;
mod not_done;
mod outcome;
mod sequence;
mod unfinished;
mod waiting;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use airlock_proto::shims::{GH, GIT_REMOTE_HELPER};

type StandIn = fn(Vec<OsString>) -> ExitCode;

/// Each is installed under its name, as a link to `airlock`.
const STAND_INS: &[(&str, StandIn)] = &[(GH, gh::run), (GIT_REMOTE_HELPER, git_remote::run)];

/// Runs the stand-in that this process was started as, if it was started as one.
pub fn run_by_name() -> Option<ExitCode> {
    let mut words = std::env::args_os();
    let started_as = words.next()?;
    let name = Path::new(&started_as).file_name()?;
    let (_, run) = STAND_INS.iter().find(|(known, _)| name == *known)?;
    Some(run(words.collect()))
}
