//! Stands in for `gh`: writes become requests, and reads go to the real program.
//!
//! `routing` finds the command, `flags` parses it, one of `commands` plans its steps, and `steps`
//! asks for them.

mod api;
mod api_actions;
mod commands;
mod context;
mod flags;
mod graphql;
mod input;
mod local_branch;
mod login_advice;
mod reads;
mod real_gh;
mod remotes;
mod repo;
mod routing;
mod selector;
mod steps;

use std::ffi::OsString;
use std::process::ExitCode;

use super::asker::Asker;
use super::not_done::NotDone;
use crate::cli::output::print;
use commands::Command;
use context::Context;

// The fuzz targets call these parsers.
pub use api_actions::advice;
pub use flags::{Flag, Parsed, parse};
pub use graphql::has_mutation;
pub use repo::Repo;
pub use routing::{Route, route};

type Result<T> = std::result::Result<T, NotDone>;

pub fn run(words: Vec<OsString>) -> ExitCode {
    dispatch(&words).unwrap_or_else(|not_done| not_done.report())
}

fn dispatch(typed: &[OsString]) -> Result<ExitCode> {
    let words: Vec<String> = typed
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    match routing::route(&words) {
        Route::Request(..) if typed.iter().any(|word| word.to_str().is_none()) => {
            Err("An argument is not UTF-8 text, which is all that GitHub takes.".into())
        }
        Route::Request(command, arguments) => request(command, &arguments),
        Route::Api(arguments) => api::run(typed, &arguments),
        Route::Read => real_gh::pass_on(typed, None),
        Route::Help(path) => real_gh::help(&path),
        Route::LoginStatus => show(&login_advice::status()),
        Route::Refused(message) => Err(message.into()),
    }
}

fn request(command: &Command, arguments: &[String]) -> Result<ExitCode> {
    let name = format!("gh {}", command.name);
    let parsed = flags::parse(&name, command.flags, arguments)?;
    if parsed.is_on("help") {
        let path: Vec<&str> = command.name.split(' ').collect();
        real_gh::help(&path)?;
        return show(&command.help_note());
    }
    parsed.check_honoured()?;
    command.check_operands(&parsed)?;
    let asker = Asker::new(&name)?;
    let context = Context::new(&asker, parsed.value("repo"))?;
    let plan = (command.plan)(&parsed, &context)?;
    if parsed.is_on("dry-run") {
        return show(&plan.describe());
    }
    plan.run(asker)
}

fn show(text: &str) -> Result<ExitCode> {
    print(text).map_err(|error| format!("the output can't be written: {error}"))?;
    Ok(ExitCode::SUCCESS)
}
