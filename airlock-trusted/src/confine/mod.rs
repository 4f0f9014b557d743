//! Runs a harness under bubblewrap, with its terminal and the network but none of the owner's credentials.

mod checkout;
mod environment;
mod git;
mod job_control;
mod links;
mod logins;
mod mise;
mod owner_files;
mod programs;
mod scratch;
mod secrets;
mod servers;
mod shims;
mod start;
mod toolchains;
mod warnings;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use airlock_daemon::actions::{Access, Registry};
use airlock_daemon::config::Agent;
use airlock_daemon::exec::confinement::{Mounts, NAMESPACES, NETWORK_FILES, restrictions};
use airlock_daemon::exec::local::sandbox::flags::Flags;
use airlock_daemon::home::{self, HomeError};
use airlock_daemon::os;
use airlock_proto::harness::Harness;
use airlock_proto::home::{DEFAULT_AGENT, USUAL_HOME, agent_dir};
use zeroize::Zeroizing;

pub use self::logins::is_token_char;
use self::owner_files::{in_home, read_text};
use self::scratch::Scratch;
use self::warnings::{list_some, warn};

/// How far down links are looked for. That reaches `skills/NAME/SKILL.md` and `.claude/settings.json`.
const STATE_DEPTH: usize = 3;
const WORKSPACE_DEPTH: usize = 2;

/// Holds the path of a file that is written for the sandbox, and its content. A relative path is in the home folder.
type HomeFile = (PathBuf, Zeroizing<String>);

/// The command line adds these to the agent's configuration.
pub struct Options {
    pub harness: Option<Harness>,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

#[derive(Debug, thiserror::Error)]
pub enum ConfineError {
    #[error("{0}.")]
    Refused(String),
    #[error(transparent)]
    File(#[from] HomeError),
    #[error("the sandbox could not be prepared: {0}. Run `airlock-trusted doctor`.")]
    Io(#[from] io::Error),
}

type Result<T = ()> = std::result::Result<T, ConfineError>;

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(ConfineError::Refused(cause.into()))
}

/// Returns the command's exit status. If a signal ended it, that is 128 plus the signal's number.
pub fn run(registry: &Registry, name: &str, options: &Options) -> Result<u8> {
    let Some(agent) = registry
        .agent(name)
        .filter(|agent| agent.uids.contains(&os::own_uid()))
    else {
        return refuse(format!(
            "your user may not connect as agent {name}. Add {} to its `uids`",
            os::own_uid()
        ));
    };
    let program = programs::find(&options.program)?;
    let harness = options
        .harness
        .or_else(|| Harness::from_name(program.file_name()?.to_str()?));

    let mut mounts = Mounts::new(registry).or_else(refuse)?;
    let start_in = grant_folders(&mut mounts, agent, harness, options)?;
    servers::check(&mounts, registry)?;
    checkout::show_repository(&mut mounts, agent, &start_in);
    toolchains::show(&mut mounts, &start_in);
    programs::show_installation(&mut mounts, &program);
    programs::show_airlock(&mut mounts);
    environment::show_network_files(&mut mounts);
    show_agent_folder(&mut mounts, registry, name)?;
    let mut files = logins::files(&mut mounts, registry, agent)?;
    files.extend(mise::copy_settings(&mut mounts, &start_in));
    files.push(environment::profile());
    files.push(shims::install(&mut mounts, registry, &start_in));

    toolchains::warn_of_what_is_missing(&mounts);
    links::warn_of_broken(&mounts, &start_in, WORKSPACE_DEPTH);
    if let Some(harness) = harness {
        links::warn_of_broken(&mounts, &harness.state_folder(mounts.home()), STATE_DEPTH);
    }

    let scratch = Scratch::create(&registry.home, mounts.real_home())?;
    let mut flags = Flags::default();
    flags.add(NAMESPACES);
    mounts
        .layout()
        .add_to_flags(&mut flags, |flags| scratch.add_to_flags(flags))?;
    let path_inside = |name| mounts.resolve_inside(&mounts.real_home().join(name));
    for (name, content) in &files {
        let path = path_inside(name);
        if !mounts.is_shown(&path) {
            flags.add(["--perms", "0600"]);
            flags.add_descriptor("--file", os::file_in_memory(content.as_bytes())?);
            flags.add([path]);
        }
    }
    flags.add([
        Path::new("--remount-ro"),
        Path::new("/"),
        Path::new("--chdir"),
        &start_in,
    ]);
    environment::set(&mut flags, agent, harness, mounts.home());
    flags.add_descriptor("--seccomp", os::file_in_memory(&restrictions::filter()?)?);
    let status = start::run(
        &registry.config.sandbox.bwrap,
        flags,
        &shims::stand_in_for(&options.program).unwrap_or(program),
        &options.arguments,
    )?;
    scratch.warn_of_changed_settings(&files)?;
    for (name, content) in &files {
        scratch.remove_if_unchanged(&path_inside(name), content)?;
    }
    Ok(status)
}

/// Grants the workspace, the harness's state and the folders that the owner named. Returns the folder to start in.
fn grant_folders(
    mounts: &mut Mounts,
    agent: &Agent,
    harness: Option<Harness>,
    options: &Options,
) -> Result<PathBuf> {
    let current_dir = std::env::current_dir();
    let workspace = match (&agent.workspace, &current_dir) {
        (Some(workspace), _) => workspace.get_ref().to_path_buf(),
        (None, Ok(current_dir)) => current_dir.clone(),
        (None, Err(_)) => {
            return refuse("the current folder is gone. Change to your project's folder");
        }
    };
    let mut grants = vec![(workspace.clone(), Access::Write)];
    if let Err(cause) = mounts.check(&workspace, Access::Write) {
        let source = if agent.workspace.is_some() {
            "agent's `workspace`"
        } else {
            "current folder"
        };
        return refuse(format!("the workspace is the {source}, and {cause}"));
    }
    if let Some(harness) = harness {
        let folder = harness.state_folder(mounts.home());
        home::create_dir(&folder, 0o700)?;
        grants.push((folder, Access::Write));
        if let Some(file) = harness.state_file(mounts.home()) {
            create_empty_json(&file).map_err(home::at(&file))?;
            grants.push((file, Access::Write));
        }
    }
    for (configured, from_flags, access) in [
        (&agent.write, &options.write, Access::Write),
        (&agent.read, &options.read, Access::Read),
    ] {
        for path in configured {
            grants.push((std::path::absolute(&**path)?, access));
        }
        for path in from_flags {
            grants.push((std::path::absolute(path)?, access));
        }
    }
    mounts.grant(&grants).or_else(refuse)?;
    let workspace = fs::canonicalize(&workspace)?;
    match current_dir {
        Ok(current_dir) if current_dir.starts_with(&workspace) => Ok(current_dir),
        _ => {
            warn(format!(
                "Starting in {}, and not in the current folder, because that is the agent's `workspace`. It can push \
                 from there alone. To work in any checkout, remove `workspace` from its table in config.toml.",
                workspace.display()
            ));
            Ok(workspace)
        }
    }
}

fn create_empty_json(path: &Path) -> io::Result<()> {
    match File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)
    {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        created => created?.write_all(b"{}\n"),
    }
}

/// Mounts the agent's whole folder, because a restart replaces the socket in it. The folder also appears where
/// `airlock` looks by default, because harnesses drop environment variables.
fn show_agent_folder(mounts: &mut Mounts, registry: &Registry, name: &str) -> Result {
    let folder = registry.home.agent_dir(name);
    if !folder.is_dir() {
        return refuse(format!(
            "{} is not there yet. Start the daemon with `airlock-trusted`, or run `airlock-trusted reload`",
            folder.display()
        ));
    }
    let real = folder.canonicalize()?;
    mounts.show_at(&real, &folder);
    mounts.show_at(
        &real,
        &agent_dir(&mounts.home().join(USUAL_HOME), DEFAULT_AGENT),
    );
    Ok(())
}
