//! Parses the `airlock-trusted` command line and runs the command.

mod agent_token;
mod args;
mod bypass;
mod check;
mod config;
mod config_edit;
mod config_layout;
mod confine;
mod decide;
mod decide_batch;
mod explain;
mod invitation;
mod list;
pub(crate) mod login;
mod maintenance;
mod notify;
mod question;
mod reviewer;
mod server;
mod show;
pub(crate) mod start;
mod totp;
mod web;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use airlock_daemon::admin;
use airlock_daemon::home::Home;
use airlock_proto::batch::AnyId;
use airlock_proto::reviewer::{Command, Reply, View};
use airlock_proto::text::safe;
use clap::{CommandFactory, Parser};

use self::args::{AgentVerb, Args, NotifyVerb, Verb, WebVerb};
use self::login::LoginOptions;
use crate::demo;

/// Every failure carries its own advice, so the command line only prints it.
pub(crate) type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Returns the definition from which the man pages and the completions are generated.
pub fn definition() -> clap::Command {
    Args::command()
}

pub fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<decide::MoreApprovalsNeeded>() => ExitCode::from(3),
        Err(error) if is_broken_pipe(&*error) => ExitCode::FAILURE,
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

/// Whether the reader of the output has closed the pipe, as `head` does. That needs no message.
fn is_broken_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    let cause = error
        .downcast_ref::<io::Error>()
        .or_else(|| error.source()?.downcast_ref());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

fn run(args: Args) -> Result {
    let repeated_options = show::RepeatedOptions::of(&args);
    let root = airlock_proto::home::locate(args.home.as_deref())?;
    if root.to_str().is_none() {
        return Err("the home's path is not UTF-8. Choose another with --home.".into());
    }
    let home = Home::new(root);
    let is_usual_home = airlock_proto::home::usual().as_deref() == Some(home.root());
    let socket_override = match args.reviewer_socket {
        None if is_usual_home => login::system_socket(&home),
        given => given,
    };
    let login = LoginOptions {
        home,
        socket_override,
        reviewer: args.reviewer,
        passphrase_file: args.passphrase_file,
    };
    let Some(verb) = args.verb else {
        return start::start_or_attach(&login);
    };
    match verb {
        Verb::Init { reviewer_group } => start::init(&login, reviewer_group.as_deref()),
        Verb::Serve => start::serve(&login.home),
        Verb::Console => start::attach(&login),
        Verb::Confine(options) => confine::run(&login.home, options),
        Verb::Agent(AgentVerb::Token { agent }) => agent_token::save(&login.home, agent),
        Verb::Server(verb) => server::manage(&login.home, verb),
        Verb::Demo => demo::run(),
        Verb::Reload => {
            let (mut client, _) = login.connect(View::Cli)?;
            if let Reply::Overview(overview) = client.call(Command::Reload)? {
                list::print_blocking_notices(&overview);
            }
            check::warn_of_name_clashes(&login.home)?;
            say("The configuration was reloaded.")
        }
        Verb::List {
            all,
            search,
            limit,
            json,
        } => {
            // `--all` is a search for no words.
            let search = match search {
                None if all => Some(String::new()),
                given => given,
            };
            list::list(&login, search, limit, json)
        }
        Verb::Show { id, json, raw } => {
            let format = match (json, raw) {
                (true, _) => show::Format::Json,
                (_, true) => show::Format::Raw,
                _ => show::Format::Text,
            };
            show::show(&login, id, format, &repeated_options)
        }
        Verb::Log { id, limit, json } => list::log(&login, id, limit, json),
        Verb::Approve { id, plan } => match id {
            AnyId::Request(id) => {
                decide::execute(&login, id, plan, |binding| Command::approve(id, binding))
            }
            AnyId::Batch(id) => decide_batch::approve(&login, id, plan),
        },
        Verb::Retry { id, plan, checked } => {
            decide::execute(&login, id, plan, |binding| Command::Retry {
                id,
                binding,
                checked,
                assertion: None,
            })
        }
        Verb::Deny { id, note } => match id {
            AnyId::Request(id) => {
                decide::end(&login, id, |binding| Command::Deny { id, binding, note })
            }
            AnyId::Batch(id) => decide_batch::deny(&login, id, note),
        },
        Verb::Close {
            id,
            note,
            manually_executed,
        } => decide::end(&login, id, |binding| Command::Close {
            id,
            binding,
            note,
            manually_executed,
        }),
        Verb::Verify { id } => decide::verify(&login, id),
        Verb::Doctor { json } => maintenance::doctor(login.own_home()?, json),
        Verb::Backup { to } => maintenance::back_up(login.own_home()?, &to),
        Verb::Restore { from, replace } => maintenance::restore(&login.home, &from, replace),
        Verb::Check => check::check(login.own_home()?),
        Verb::Explain {
            action,
            arguments,
            agent,
            json,
        } => explain::explain(&login.home, agent, &action, arguments, json),
        Verb::Lift { id } => {
            let (mut client, _) = login.connect(View::Cli)?;
            client.call(Command::LiftDenial { id })?;
            say(format!(
                "The denial of {id} is lifted, so the agent may ask again."
            ))
        }
        Verb::Reviewer(verb) => reviewer::manage(&login, verb),
        Verb::Web(WebVerb::Enable { origin, port }) => web::enable(&login, origin, port),
        Verb::Bypass(verb) => bypass::manage(&login, verb),
        Verb::Notify(NotifyVerb::Test) => notify::test(&login.home),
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

/// Makes a runtime for a command that calls the daemon's asynchronous code without a daemon.
fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}
