//! Implements `confine`, which exits with the status of the command that it runs.

use std::ffi::OsString;
use std::path::PathBuf;

use airlock_daemon::home::Home;
use airlock_proto::harness::Harness;

use super::Result;
use super::config::{choose_agent, load};
use crate::confine::{self, Options};

#[derive(clap::Args)]
pub struct Confine {
    /// The agent whose socket and folders it gets; optional when there is one agent, or one called default
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// One more folder that it may read
    #[arg(long, value_name = "DIR")]
    read: Vec<PathBuf>,
    /// One more folder that it may change
    #[arg(long, value_name = "DIR")]
    write: Vec<PathBuf>,
    /// Whose state and model keys it gets: hermes, claude, codex or gemini [default: the command's name]
    #[arg(long, value_name = "NAME", value_parser = parse_harness)]
    harness: Option<Harness>,
    /// The harness and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(
    home: &Home,
    Confine {
        agent,
        read,
        write,
        harness,
        command,
    }: Confine,
) -> Result {
    let registry = load(home)?.registry;
    let agent = choose_agent(&registry, agent)?;
    let mut words = command.into_iter();
    let options = Options {
        harness,
        read,
        write,
        program: words.next().unwrap_or_default(),
        arguments: words.collect(),
    };
    std::process::exit(confine::run(&registry, &agent, &options)?.into())
}

fn parse_harness(name: &str) -> std::result::Result<Harness, String> {
    Harness::from_name(&name.to_ascii_lowercase())
        .ok_or_else(|| format!("use one of {}", Harness::NAMES.join(", ")))
}
