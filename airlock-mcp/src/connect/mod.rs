//! Registers `airlock-mcp` with a harness, through the harness's own command.

mod harness_config;
mod report;
mod skill;

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use airlock_proto::home::{self, DEFAULT_AGENT};

use self::harness_config::{ServerCommand, Target};
use self::report::{Report, shell_join};

#[derive(clap::Args)]
pub struct Options {
    #[arg(ignore_case = true)]
    harness: Target,
    /// Print what would be done, and change nothing
    #[arg(long)]
    print: bool,
    /// Remove the server and the skill
    #[arg(long)]
    remove: bool,
}

/// Adds or removes the server. An error is a message for the user that says what to do next.
pub fn run(options: &Options, socket: &Path) -> Result<Report, String> {
    let target = options.harness;
    let mut settings = None;
    let mut confine = None;
    let command = if options.remove {
        target.remove_command()
    } else {
        let socket = std::path::absolute(socket)
            .map_err(|error| format!("the socket's path is unusable: {error}"))?;
        let server = server_command(&socket)?;
        settings = Some(target.settings_snippet(&server));
        confine = Some(confine_command(target, &socket));
        target.add_command(&server)
    };
    let to_run = if options.print {
        None
    } else {
        command.as_deref()
    };
    let skill = match to_run {
        Some(remove) if options.remove => disconnect(target, remove)?,
        Some(add) => connect(target, add)?,
        None => None,
    };
    Ok(Report {
        target,
        done: to_run.is_some(),
        command,
        settings_file: target.settings_file(),
        settings,
        skill,
        confine,
    })
}

/// Adds the server and installs the skill. Returns the skill's folder, if the harness has one.
fn connect(target: Target, add: &[String]) -> Result<Option<String>, String> {
    // Only Claude Code refuses to add a name that it already has, so its old entry is removed
    // first.
    if target == Target::Claude
        && let Some(remove) = target.remove_command()
    {
        run_harness_command(&remove)?;
    }
    let (succeeded, printed) = run_harness_command(add)?;
    if !succeeded || !printed.contains(target.success_marker()) {
        return Err(failure_message(add, &printed));
    }
    change_skill(target, skill::install)
}

fn disconnect(target: Target, remove: &[String]) -> Result<Option<String>, String> {
    let (succeeded, printed) = run_harness_command(remove)?;
    // Claude Code fails when there is nothing to remove.
    if !succeeded && !printed.contains("MCP server") {
        return Err(failure_message(remove, &printed));
    }
    change_skill(target, skill::remove)
}

fn change_skill(
    target: Target,
    change: fn(&Path) -> io::Result<()>,
) -> Result<Option<String>, String> {
    let Some(folder) = target.harness().and_then(skill::folder) else {
        return Ok(None);
    };
    change(&folder).map_err(|error| {
        format!(
            "the skill in {} can't be changed: {error}. Check the folder's permissions.",
            folder.display()
        )
    })?;
    Ok(Some(folder.display().to_string()))
}

/// Builds the command that starts `airlock-mcp`. Harnesses don't pass environment variables on, so
/// a socket other than the default is given as an argument.
fn server_command(socket: &Path) -> Result<ServerCommand, String> {
    let text = |path: &Path| {
        path.to_str()
            .map(str::to_owned)
            .ok_or_else(|| format!("{} is not UTF-8. Rename it.", path.display()))
    };
    let sibling = std::env::current_exe().map(|own| own.with_file_name("airlock-mcp"));
    let program = sibling.ok().filter(|program| program.is_file());
    let program =
        program.ok_or("airlock-mcp is not beside this program. Install the two together.")?;
    let args = if home::is_usual_socket(socket) {
        Vec::new()
    } else {
        vec!["--socket".to_owned(), text(socket)?]
    };
    Ok(ServerCommand {
        command: text(&program)?,
        args,
    })
}

fn confine_command(target: Target, socket: &Path) -> Vec<String> {
    let mut words = vec!["airlock-trusted".to_owned(), "confine".to_owned()];
    if let [_, agent, agents, home, ..] = socket.ancestors().collect::<Vec<_>>()[..]
        && agents.ends_with("agents")
    {
        if Some(home) != home::usual().as_deref() {
            words.extend(["--home".to_owned(), home.display().to_string()]);
        }
        if let Some(name) = agent.file_name().filter(|name| *name != DEFAULT_AGENT) {
            words.extend(["--agent".to_owned(), name.display().to_string()]);
        }
    }
    let program = match target.harness() {
        Some(harness) => harness.as_str(),
        None => "COMMAND",
    };
    words.extend(["--".to_owned(), program.to_owned()]);
    words
}

/// Runs a harness's command, and returns whether it succeeded and what it printed.
///
/// It answers yes to both of Hermes's questions: whether to overwrite the entry, and whether to
/// enable every tool.
fn run_harness_command(words: &[String]) -> Result<(bool, String), String> {
    let [program, arguments @ ..] = words else {
        return Ok((true, String::new()));
    };
    let run = || {
        let (answers, mut writer) = io::pipe()?;
        writer.write_all(b"y\ny\n")?;
        drop(writer);
        Command::new(program)
            .args(arguments)
            .stdin(Stdio::from(answers))
            .output()
    };
    let output = run().map_err(|error| {
        format!("{program} can't be run: {error}. Put it in PATH, or use --print to see what to add by hand.")
    })?;
    let printed = [output.stdout, output.stderr].concat();
    let printed = String::from_utf8_lossy(&printed).into_owned();
    Ok((output.status.success(), printed))
}

fn failure_message(command: &[String], printed: &str) -> String {
    let printed = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    format!(
        "`{}` failed: {printed}. Use --print to see how to do it by hand.",
        shell_join(command)
    )
}
