//! Parses the command lines of `airlock` and `airlock-mcp`, and runs the chosen command.

mod actions;
mod audit;
mod batch;
mod describe;
mod doctor;
mod follow;
pub(crate) mod output;
mod requests;
mod shims;
mod status;
mod tool_arguments;

use std::path::PathBuf;
use std::process::ExitCode;

use airlock_proto::batch::AnyId;
use airlock_proto::home;
use airlock_proto::request::RequestId;
use clap::{Args, CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::link::Link;
use output::{Failure, Output};

/// Ask Airlock to run an action, and follow the request. Nothing here can approve one.
#[derive(Parser)]
#[command(
    name = "airlock",
    version,
    after_help = "Exit status: 0 success, 1 a refusal or failure, 2 bad usage."
)]
struct Airlock {
    #[command(subcommand)]
    command: Command,
    /// Print JSON instead of text
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(flatten)]
    paths: PathOptions,
}

/// Airlock's MCP server, on standard input and output. An agent's harness starts it.
#[derive(Parser)]
#[command(
    name = "airlock-mcp",
    version,
    after_help = "AIRLOCK_LOG=debug logs to standard error."
)]
struct AirlockMcp {
    #[command(flatten)]
    paths: PathOptions,
}

#[derive(Args)]
struct PathOptions {
    /// Airlock's home [default: $AIRLOCK_HOME, else ~/.airlock]
    #[arg(long, global = true, value_name = "DIR", display_order = 101)]
    home: Option<PathBuf>,
    /// This agent's socket [default: $AIRLOCK_SOCKET, else agents/default/requester.sock in the home]
    #[arg(long, global = true, value_name = "PATH", display_order = 102)]
    socket: Option<PathBuf>,
}

impl PathOptions {
    fn socket(&self) -> Result<PathBuf, Failure> {
        let socket = home::locate_socket(self.socket.as_deref(), self.home.as_deref());
        socket.map_err(|error| Failure::Other(error.to_string()))
    }

    fn link(&self) -> Result<Link, Failure> {
        self.socket().map(Link::new)
    }
}

#[derive(Subcommand)]
enum Command {
    /// Show the daemon and this agent's requests, or one request or batch
    Status(status::Options),
    /// Wait for a request or a batch to end, and say why each attempt failed; exit 0 only if all of it was executed
    Wait { id: AnyId },
    /// List what this agent may ask for, or one action's parameters with an example
    Actions { action: Option<String> },
    /// Ask for an action; exit 0 if the request was made and is not denied
    Request(requests::Options),
    /// Ask for several actions with one approval; exit 0 if the batch was made and no step is denied
    Batch(batch::Options),
    /// Withdraw a request that is pending or whose attempts all did nothing, or all such steps of a batch
    Cancel { id: AnyId },
    /// Print a request's signed receipts as JSON Lines
    Receipts { id: RequestId },
    /// Check an exported ledger, offline
    Audit(audit::Options),
    /// Check that the agent can't reach keys or credentials from here; exit 0 only if the boundary
    /// holds
    Doctor,
    /// Register the MCP server, and a short skill, with a harness
    Connect(crate::connect::Options),
    /// Install stand-ins through which `gh` and `git push` ask, and print the variables to set
    Shims(shims::Options),
    /// Serve MCP on standard input and output, as airlock-mcp does
    Mcp,
}

/// Returns both command lines, from which the man pages and shell completions are generated.
pub fn definitions() -> [clap::Command; 2] {
    [Airlock::command(), AirlockMcp::command()]
}

pub fn airlock() -> ExitCode {
    if let Some(status) = crate::shims::run_by_name() {
        return status;
    }
    let Airlock {
        command,
        json,
        paths,
    } = Airlock::parse();
    let output = Output {
        json: json && !matches!(command, Command::Mcp),
    };
    run(command, &paths, output)
}

pub fn airlock_mcp() -> ExitCode {
    run(
        Command::Mcp,
        &AirlockMcp::parse().paths,
        Output { json: false },
    )
}

fn run(command: Command, paths: &PathOptions, output: Output) -> ExitCode {
    start_log();
    // With a single blocking thread, the server's messages are written in the order they were sent.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(1)
        .build();
    let runtime = match runtime {
        Ok(runtime) => runtime,
        Err(error) => return output.fail(&Failure::Other(format!("can't start: {error}"))),
    };
    let outcome = runtime.block_on(dispatch(command, paths, output));
    // A write to a client that has stopped reading would otherwise hold up the exit.
    runtime.shutdown_background();
    outcome.unwrap_or_else(|failure| output.fail(&failure))
}

async fn dispatch(
    command: Command,
    paths: &PathOptions,
    output: Output,
) -> Result<ExitCode, Failure> {
    match command {
        Command::Status(options) => status::run(&paths.link()?, &options, output).await,
        Command::Wait { id } => follow::wait(&paths.link()?, id, output).await,
        Command::Actions { action } => actions::run(&paths.link()?, action, output).await,
        Command::Request(options) => requests::request(&paths.link()?, options, output).await,
        Command::Batch(options) => batch::run(&paths.link()?, options, output).await,
        Command::Cancel { id } => requests::cancel(&paths.link()?, id, output).await,
        Command::Receipts { id } => requests::receipts(&paths.link()?, id).await,
        Command::Audit(options) => audit::run(&options, output),
        Command::Doctor => doctor::run(&paths.link()?, output).await,
        Command::Connect(options) => connect(&options, paths, output),
        Command::Shims(options) => shims::run(&paths.link()?, options, output).await,
        Command::Mcp => crate::server::serve(paths.link()?)
            .await
            .map(|()| ExitCode::SUCCESS)
            .map_err(Failure::Other),
    }
}

fn connect(
    options: &crate::connect::Options,
    paths: &PathOptions,
    output: Output,
) -> Result<ExitCode, Failure> {
    let report = crate::connect::run(options, &paths.socket()?).map_err(Failure::Other)?;
    output::print(&output.render(&report, |report| report.text()))?;
    Ok(ExitCode::SUCCESS)
}

/// Logs only this crate's events, because rmcp's own events can contain a call's arguments.
fn start_log() {
    let Ok(setting) = std::env::var("AIRLOCK_LOG") else {
        return;
    };
    match setting.trim().parse::<LevelFilter>() {
        Ok(level) => tracing_subscriber::registry()
            .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr))
            .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level))
            .init(),
        Err(_) => output::print_notice(
            "AIRLOCK_LOG is ignored; set it to off, error, warn, info, debug or trace",
        ),
    }
}
