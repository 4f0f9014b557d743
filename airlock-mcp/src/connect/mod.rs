//! Registers `airlock-mcp` with a harness, through the harness's own command.

mod recipe;
mod skill;

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use airlock_proto::home::{self, DEFAULT_AGENT, SOCKET_FILE};

use self::recipe::{Server, Target};

#[derive(clap::Args)]
pub struct Options {
    #[arg(ignore_case = true)]
    harness: Target,
    /// Print what would be done, and change nothing
    #[arg(long)]
    print: bool,
    /// Take the server and the skill out again
    #[arg(long)]
    remove: bool,
}

/// Gives the lines to show. An error says what to do next.
pub fn run(options: &Options, socket: &Path) -> Result<String, String> {
    let target = options.harness;
    if options.remove {
        return disconnect(target, options.print);
    }
    let socket = std::path::absolute(socket).map_err(|error| format!("the socket's path is unusable: {error}"))?;
    let server = server(&socket)?;
    let by_hand = format!("this to {}:\n\n{}\n", target.settings_file(), target.snippet(&server));
    let done = match target.add(&server) {
        None => format!("Add {by_hand}"),
        Some(add) if options.print => format!("Run:\n\n{}\n\nOr add {by_hand}", quoted(&add)),
        Some(add) => connect(target, &add)?,
    };
    let advice = match target.harness() {
        Some(_) => "Start it out of reach of your credentials, from your project's folder:",
        None => "An editor needs the display, so it can't be confined. Run it in a container, or confine a harness:",
    };
    Ok(format!("{done}\n{advice}\n\n{}\n", confine_command(target, &socket)))
}

fn connect(target: Target, add: &[String]) -> Result<String, String> {
    // It alone refuses a name that it already has.
    if let Some(remove) = target.remove().filter(|_| target == Target::Claude) {
        ask(&remove)?;
    }
    let (succeeded, said) = ask(add)?;
    if !succeeded || !said.contains(target.sign_of_success()) {
        return Err(failure(add, &said));
    }
    let mut done = format!("Registered the server with `{}`.\n", quoted(add));
    if let Some(folder) = target.harness().and_then(skill::folder) {
        skill::install(&folder).map_err(|error| unwritable(&folder, &error))?;
        done += &format!("Installed the skill in {}.\n", folder.display());
    }
    Ok(done)
}

fn disconnect(target: Target, only_print: bool) -> Result<String, String> {
    let Some(remove) = target.remove() else {
        return Ok(format!("Delete the entry `airlock` from {}.\n", target.settings_file()));
    };
    if only_print {
        return Ok(format!("Run:\n\n{}\n", quoted(&remove)));
    }
    let (succeeded, said) = ask(&remove)?;
    // Claude Code fails when there is nothing to remove.
    if !succeeded && !said.contains("MCP server") {
        return Err(failure(&remove, &said));
    }
    if let Some(folder) = target.harness().and_then(skill::folder) {
        skill::remove(&folder).map_err(|error| unwritable(&folder, &error))?;
    }
    Ok("The server and the skill are removed.\n".to_owned())
}

/// Harnesses drop variables, so any socket but the usual one goes into the arguments.
fn server(socket: &Path) -> Result<Server, String> {
    let text = |path: &Path| {
        path.to_str().map(str::to_owned).ok_or_else(|| format!("{} is not UTF-8. Rename it.", path.display()))
    };
    let beside = std::env::current_exe().map(|own| own.with_file_name("airlock-mcp"));
    let program = beside.ok().filter(|program| program.is_file());
    let program = program.ok_or("airlock-mcp is not beside this program. Install the two together.")?;
    let is_usual = home::usual().is_some_and(|home| socket == home::agent_dir(&home, DEFAULT_AGENT).join(SOCKET_FILE));
    let args = if is_usual { Vec::new() } else { vec!["--socket".to_owned(), text(socket)?] };
    Ok(Server { command: text(&program)?, args })
}

fn confine_command(target: Target, socket: &Path) -> String {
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
    words.extend(["--".to_owned(), target.harness().map_or("COMMAND".to_owned(), |harness| harness.to_string())]);
    quoted(&words)
}

/// Runs a harness's command, and answers yes to what Hermes asks: whether to overwrite, and to enable every tool.
fn ask(words: &[String]) -> Result<(bool, String), String> {
    let [program, arguments @ ..] = words else { return Ok((true, String::new())) };
    let run = || {
        let (answers, mut writer) = io::pipe()?;
        writer.write_all(b"y\ny\n")?;
        drop(writer);
        Command::new(program).args(arguments).stdin(Stdio::from(answers)).output()
    };
    let output = run().map_err(|error| {
        format!("{program} can't be run: {error}. Put it in PATH, or use --print to see what to add by hand.")
    })?;
    Ok((output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()))
}

fn failure(command: &[String], said: &str) -> String {
    let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("`{}` failed: {said}. Use --print to see how to do it by hand.", quoted(command))
}

fn unwritable(folder: &Path, error: &io::Error) -> String {
    format!("the skill in {} can't be changed: {error}. Check the folder's permissions.", folder.display())
}

fn quoted(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
