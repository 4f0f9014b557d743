//! The `airlock-trusted` command line.

mod accounts;
mod args;
mod bypasses;
mod checking;
mod confining;
mod deciding;
mod explaining;
mod factor;
mod listing;
mod loading;
pub(crate) mod login;
mod maintaining;
mod notifying;
pub(crate) mod starting;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use airlock_daemon::admin;
use airlock_daemon::home::Home;
use airlock_proto::reviewer::{Command, Reply, View};
use airlock_proto::text::safe;
use clap::{CommandFactory, Parser};

use self::args::{Args, NotifyVerb, Verb};
use self::login::LoginOptions;
use crate::demo;

/// Every failure carries its own advice, so the command line only prints it.
pub(crate) type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// For the man pages and the completions.
pub fn definition() -> clap::Command {
    Args::command()
}

pub fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if reader_left(&*error) => ExitCode::FAILURE,
        Err(error) => {
            let _ = writeln!(
                io::stderr(),
                "airlock-trusted: {}",
                safe(&error.to_string())
            );
            ExitCode::FAILURE
        }
    }
}

/// As `head` does. That needs no message.
fn reader_left(error: &(dyn std::error::Error + 'static)) -> bool {
    let cause = error
        .downcast_ref::<io::Error>()
        .or_else(|| error.source()?.downcast_ref());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

fn run(args: Args) -> Result {
    let root = airlock_proto::home::locate(args.home.as_deref())?;
    if root.to_str().is_none() {
        return Err("the home's path is not UTF-8. Choose another with --home.".into());
    }
    let home = Home::new(root);
    let is_usual_home = airlock_proto::home::usual().as_deref() == Some(home.root());
    let elsewhere = args
        .reviewer_socket
        .or_else(|| login::system_socket(&home).filter(|_| is_usual_home));
    let login = LoginOptions {
        home,
        elsewhere,
        reviewer: args.reviewer,
        passphrase_file: args.passphrase_file,
    };
    let Some(verb) = args.verb else {
        return starting::everything(&login);
    };
    match verb {
        Verb::Init { reviewer_group } => starting::init(&login, reviewer_group.as_deref()),
        Verb::Serve => starting::serve(&login.home),
        Verb::Console => starting::attach(&login),
        Verb::Confine(options) => confining::run(&login.home, options),
        Verb::Demo => demo::run(),
        Verb::Reload => {
            if let Reply::Overview(overview) = login.connect(View::Cli)?.0.call(Command::Reload)? {
                listing::warn(&overview);
            }
            say("The configuration was reloaded.")
        }
        Verb::List {
            all,
            search,
            limit,
            json,
        } => listing::list(
            &login,
            (all || search.is_some()).then(|| search.unwrap_or_default()),
            limit,
            json,
        ),
        Verb::Show { id, json } => listing::show(&login, id, json),
        Verb::Log { id, limit, json } => listing::log(&login, id, limit, json),
        Verb::Approve { id, plan } => {
            deciding::run(&login, id, plan, |binding| Command::Approve { id, binding })
        }
        Verb::Retry { id, plan, checked } => {
            deciding::run(&login, id, plan, |binding| Command::Retry {
                id,
                binding,
                checked,
            })
        }
        Verb::Deny { id, note } => {
            deciding::end(&login, id, |binding| Command::Deny { id, binding, note })
        }
        Verb::Close {
            id,
            note,
            manually_executed,
        } => deciding::end(&login, id, |binding| Command::Close {
            id,
            binding,
            note,
            manually_executed,
        }),
        Verb::Verify { id } => deciding::verify(&login, id),
        Verb::Doctor { json } => maintaining::doctor(&login.home, json),
        Verb::Backup { to } => maintaining::back_up(&login.home, &to),
        Verb::Restore { from, replace } => maintaining::restore(&login.home, &from, replace),
        Verb::Check => checking::check(&login.home),
        Verb::Explain {
            action,
            arguments,
            agent,
            json,
        } => explaining::explain(&login.home, agent, &action, arguments, json),
        Verb::Lift { id } => {
            login
                .connect(View::Cli)?
                .0
                .call(Command::LiftDenial { id })?;
            say(format!("The agent may ask again for what {id} asked."))
        }
        Verb::Reviewer(verb) => accounts::manage(&login, verb),
        Verb::Bypass(verb) => bypasses::manage(&login, verb),
        Verb::Notify(NotifyVerb::Test) => notifying::test(&login.home),
        Verb::Export => Ok(admin::export(
            &login.home,
            BufWriter::new(io::stdout().lock()),
        )?),
    }
}

/// Prints text that is already safe to show. Unlike `println!`, it doesn't panic on a closed pipe.
pub(crate) fn say(text: impl AsRef<str>) -> Result {
    Ok(writeln!(io::stdout(), "{}", text.as_ref().trim_end())?)
}
